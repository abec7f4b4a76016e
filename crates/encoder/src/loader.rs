//! Loads a model, its settings first: they are enough to refuse it before gigabytes are downloaded or read.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use hub::Overrides;

use super::encoder::Encoder;
use super::error::{EncoderError, EncoderResult};
use super::hardware::{Hardware, MemoryLimit, Precision};
use super::runner::Runner;
use super::settings::Settings;
use super::tokens::Tokenizer;
use super::weights::Weights;

/// Besides its weights, a model at work needs this share of them again, and these bytes.
const WORKING_SHARE: f64 = 0.2;
const WORKING_BYTES: f64 = 1e8;

/// A model whose settings and tokenizer have been read, but not yet its weights.
pub struct Loader {
    folder: PathBuf,
    settings: Settings,
    tokenizer: Tokenizer,
    hardware: Hardware,
    precision: Precision,
}

impl Loader {
    /// Refuses a model that is not supported, would not fit, or is beyond the device. Its weights need not be there yet.
    pub fn read(
        folder: &Path,
        overrides: &Overrides,
        hardware: Hardware,
        precision: Precision,
    ) -> EncoderResult<Self> {
        Self::read_within(
            hardware.memory_limit()?,
            folder,
            overrides,
            hardware,
            precision,
        )
    }

    /// Makes the checks of [`Loader::read`] for a job that will run elsewhere, with this `memory` if it is known.
    pub fn check(folder: &Path, precision: Precision, memory: Option<u64>) -> EncoderResult<()> {
        let limit = MemoryLimit {
            bytes: memory.unwrap_or(u64::MAX),
            holder: "its job, by the `memory` in the stage's `resources` or the site file,",
        };
        Self::read_within(
            limit,
            folder,
            &Overrides::default(),
            Hardware::Cpu,
            precision,
        )
        .map(drop)
    }

    fn read_within(
        limit: MemoryLimit,
        folder: &Path,
        overrides: &Overrides,
        hardware: Hardware,
        precision: Precision,
    ) -> EncoderResult<Self> {
        let settings = Settings::read(folder, overrides)?;
        let loader = Self {
            folder: folder.to_owned(),
            tokenizer: Tokenizer::read(
                folder,
                settings.lower_case,
                overrides.tokenizer.unwrap_or_default(),
            )?,
            settings,
            hardware,
            precision,
        };
        let stated = loader.settings.stated_type;
        loader
            .hardware
            .check_runs(precision.kept_as(stated), precision)?;
        let stated = stated.size_in_bytes() == 2;
        loader.spare_memory(limit, loader.weights().map_or(stated, |it| it.are_half()))?;
        Ok(loader)
    }

    pub fn load(self) -> EncoderResult<Encoder> {
        let (weights, architecture) = (self.weights()?, &self.settings.architecture);
        let spare = self.spare_memory(self.hardware.memory_limit()?, weights.are_half())?;
        let network = architecture.load(weights)?;
        // Other threads will use the weights, and each has its own queue on a GPU.
        self.hardware.device().synchronize()?;
        Ok(Encoder {
            network,
            runner: Runner::new(self.hardware, self.precision, &architecture.sizes(), spare),
            tokenizer: self.tokenizer,
            settings: self.settings,
        })
    }

    fn weights(&self) -> EncoderResult<Weights> {
        Weights::open(&self.folder, &self.hardware, self.precision)
    }

    /// The bytes that the weights leave free, unless that is too few to work in.
    fn spare_memory(&self, limit: MemoryLimit, stored_as_half: bool) -> EncoderResult<f64> {
        let weights = self.settings.architecture.sizes().weights;
        let half = stored_as_half || self.precision == Precision::Bf16;
        let bytes = weights * if half { 2.0 } else { 4.0 };
        let at_work = |bytes: f64| (bytes * (1.0 + WORKING_SHARE) + WORKING_BYTES) as u64;
        if at_work(bytes) <= limit.bytes {
            return Ok(limit.bytes as f64 - bytes);
        }
        Err(EncoderError::TooLarge {
            needed: ByteSize(at_work(bytes)),
            holder: limit.holder,
            room: ByteSize(limit.bytes),
            fits_in_bf16: at_work(weights * 2.0) <= limit.bytes,
        })
    }
}
