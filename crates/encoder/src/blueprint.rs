//! A model without its weights: enough to refuse it before gigabytes are downloaded or loaded.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use hub::Overrides;

use super::error::Loaded;
use super::hardware::Room;
use super::runner::Runner;
use super::settings::Settings;
use super::tokens::Tokenizer;
use super::weights::Weights;
use super::{Encoder, EncoderError, Hardware, Precision};

/// Besides its weights, a model at work needs this share of them again, and these bytes.
const WORKING_SHARE: f64 = 0.2;
const WORKING_BYTES: f64 = 1e8;

pub struct Blueprint {
    folder: PathBuf,
    settings: Settings,
    tokenizer: Tokenizer,
    hardware: Hardware,
    precision: Precision,
}

impl Blueprint {
    /// Refuses a model that is not supported or would not fit. Its weights need not be there yet.
    pub fn read(
        folder: &Path,
        overrides: &Overrides,
        hardware: Hardware,
        precision: Precision,
    ) -> Loaded<Self> {
        Self::within(hardware.room()?, folder, overrides, hardware, precision)
    }

    /// Refuses as [`Blueprint::read`] will in a job elsewhere, as far as its `memory` is known.
    pub fn vet(folder: &Path, precision: Precision, memory: Option<u64>) -> Loaded<()> {
        let room = Room {
            bytes: memory.unwrap_or(u64::MAX),
            holder: "its job, by the `memory` in the stage's `resources` or the site file,",
        };
        Self::within(
            room,
            folder,
            &Overrides::default(),
            Hardware::Cpu,
            precision,
        )
        .map(drop)
    }

    fn within(
        room: Room,
        folder: &Path,
        overrides: &Overrides,
        hardware: Hardware,
        precision: Precision,
    ) -> Loaded<Self> {
        let settings = Settings::read(folder, overrides)?;
        let blueprint = Self {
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
        let said = blueprint.settings.said_to_be_half;
        blueprint.spare_memory(room, blueprint.weights().map_or(said, |it| it.are_half()))?;
        Ok(blueprint)
    }

    pub fn load(self) -> Loaded<Encoder> {
        let (weights, architecture) = (self.weights()?, &self.settings.architecture);
        let spare = self.spare_memory(self.hardware.room()?, weights.are_half())?;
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

    fn weights(&self) -> Loaded<Weights> {
        Weights::open(&self.folder, &self.hardware, self.precision)
    }

    /// The bytes that the weights leave free, unless that is too few to work in.
    fn spare_memory(&self, room: Room, stored_as_half: bool) -> Loaded<f64> {
        let weights = self.settings.architecture.sizes().weights;
        let half = stored_as_half || self.precision == Precision::Bf16;
        let bytes = weights * if half { 2.0 } else { 4.0 };
        let at_work = |bytes: f64| (bytes * (1.0 + WORKING_SHARE) + WORKING_BYTES) as u64;
        if at_work(bytes) <= room.bytes {
            return Ok(room.bytes as f64 - bytes);
        }
        Err(EncoderError::TooLarge {
            needed: ByteSize(at_work(bytes)),
            holder: room.holder,
            room: ByteSize(room.bytes),
            fits_in_bf16: at_work(weights * 2.0) <= room.bytes,
        })
    }
}
