//! Reads a model's safetensors files one tensor at a time, so that they are never held twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Dtype, Metadata};

use super::error::{EncoderError, unsupported};
use crate::hub;

pub(super) struct Weights {
    files: Vec<WeightsFile>,
    prefix: &'static str,
    device: Device,
}

struct WeightsFile {
    name: String,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl Weights {
    /// Opens the weights among a model's `files`.
    pub fn open(folder: &Path, files: &[String]) -> Result<Self, EncoderError> {
        let open = |name: &String| {
            WeightsFile::open(folder, name).map_err(|error| EncoderError::bad_file(name, error))
        };
        let files = files.iter().filter(|name| hub::is_weights(name)).map(open);
        Ok(Self {
            files: files.collect::<Result<_, _>>()?,
            prefix: "",
            device: Device::Cpu,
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

    /// A tensor in the precision that it is stored in.
    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Tensor, EncoderError> {
        let missing = || EncoderError::BadWeights(format!("`{name}` is missing"));
        let (file, info) = self.find(name).ok_or_else(missing)?;
        if info.shape != shape {
            let problem = format!("`{name}` has the shape {:?}, not {shape:?}", info.shape);
            return Err(EncoderError::BadWeights(problem));
        }
        let dtype = match info.dtype {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => return Err(unsupported(format!("{other} weights"), "F32, F16, BF16")),
        };
        let bytes = file.read(info.data_offsets);
        let bytes = bytes.map_err(|error| EncoderError::bad_file(&file.name, error))?;
        Ok(Tensor::from_raw_buffer(&bytes, dtype, shape, &self.device)?)
    }

    pub fn f32(&self, name: &str, shape: &[usize]) -> Result<Tensor, EncoderError> {
        Ok(self.stored(name, shape)?.to_dtype(DType::F32)?)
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
