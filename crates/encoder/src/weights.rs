//! Reads a model's safetensors files onto its device a few megabytes at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Dtype, Metadata};

use super::error::{EncoderError, unsupported};
use super::hardware::{Hardware, Precision};

const BYTES_AT_ONCE: usize = 4 << 20;

pub(super) struct Weights {
    files: Vec<WeightsFile>,
    prefix: &'static str,
    device: Device,
    precision: Precision,
    arithmetic: DType,
}

struct WeightsFile {
    name: String,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl Weights {
    pub fn open(
        folder: &Path,
        hardware: &Hardware,
        precision: Precision,
    ) -> Result<Self, EncoderError> {
        let open = |name: &String| {
            WeightsFile::open(folder, name).map_err(|error| EncoderError::bad_file(name, error))
        };
        let files = hub::model_files(folder)?;
        let files = files.iter().filter(|name| hub::is_weights(name)).map(open);
        Ok(Self {
            files: files.collect::<Result<_, _>>()?,
            prefix: "",
            device: hardware.device().clone(),
            precision,
            arithmetic: hardware.arithmetic(precision),
        })
    }

    /// A model saved with a task's head has this prefix on the names of its own weights.
    pub fn with_optional_prefix(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }

    fn find(&self, name: &str) -> Option<(&WeightsFile, &safetensors::tensor::TensorInfo)> {
        let prefixed = format!("{}{name}", self.prefix);
        self.files.iter().find_map(|file| {
            let info = file
                .header
                .info(name)
                .or_else(|| file.header.info(&prefixed));
            Some((file, info?))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Whether most of the weights are stored in 16 bits.
    pub fn are_half(&self) -> bool {
        let tensors = self.files.iter().flat_map(|file| file.header.tensors());
        let largest = tensors.max_by_key(|(_, info)| info.data_offsets.1 - info.data_offsets.0);
        largest.is_some_and(|(_, info)| info.dtype.bitsize() == 16)
    }

    /// A tensor in as few bits as it is stored in, or as the precision leaves of it.
    pub fn compact(&self, name: &str, shape: &[usize]) -> Result<Tensor, EncoderError> {
        let missing = || EncoderError::BadWeights(format!("`{name}` is missing"));
        let (file, info) = self.find(name).ok_or_else(missing)?;
        if info.shape != shape {
            let problem = format!("`{name}` has the shape {:?}, not {shape:?}", info.shape);
            return Err(EncoderError::BadWeights(problem));
        }
        let stored = match info.dtype {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => return Err(unsupported(format!("{other} weights"), "F32, F16, BF16")),
        };
        let kept = self.precision.kept_as(stored);
        let ((start, end), size) = (info.data_offsets, stored.size_in_bytes());
        let tensor = Tensor::zeros((end - start) / size, kept, &self.device)?;
        for from in (start..end).step_by(BYTES_AT_ONCE) {
            let bytes = file.read((from, end.min(from + BYTES_AT_ONCE)));
            let bytes = bytes.map_err(|error| EncoderError::bad_file(&file.name, error))?;
            let part =
                Tensor::from_raw_buffer(&bytes, stored, &[bytes.len() / size], &self.device)?;
            tensor.slice_set(&part.to_dtype(kept)?, 0, (from - start) / size)?;
        }
        Ok(tensor.reshape(shape)?)
    }

    /// A small tensor, in the type of the tokens' states.
    pub fn for_arithmetic(&self, name: &str, shape: &[usize]) -> Result<Tensor, EncoderError> {
        Ok(self.compact(name, shape)?.to_dtype(self.arithmetic)?)
    }
}

impl WeightsFile {
    fn open(folder: &Path, name: &str) -> io::Result<Self> {
        let mut file = File::open(folder.join(name))?;
        let size = file.metadata()?.len();
        let damaged = || io::Error::other("it is cut short, or is not a safetensors file");
        let mut length = [0; 8];
        file.read_exact(&mut length).map_err(|_| damaged())?;
        let length = u64::from_le_bytes(length);
        let data_start = length.saturating_add(8);
        let data_length = size.checked_sub(data_start).ok_or_else(damaged)?;
        let header: Metadata = serde_json::from_reader(io::BufReader::new((&file).take(length)))?;
        if header.data_len() as u64 != data_length {
            return Err(damaged());
        }
        Ok(Self {
            name: name.to_owned(),
            file,
            header,
            data_start,
        })
    }

    fn read(&self, (start, end): (usize, usize)) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; end - start];
        (&self.file).seek(SeekFrom::Start(self.data_start + start as u64))?;
        (&self.file).read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
