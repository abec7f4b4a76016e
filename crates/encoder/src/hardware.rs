//! What an encoder runs on, in what precision, and how much memory that has.

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use super::error::{EncoderError, EncoderResult};
use base::device::Device;

#[derive(Clone)]
pub enum Hardware {
    /// The CPU, with kernels of our own.
    Cpu,
    /// One of candle's devices. Its CPU runs what a GPU would, only slowly.
    Candle {
        device: candle_core::Device,
        /// The most values in one tensor. A batch that needs more counts as out of memory.
        largest_tensor: usize,
    },
}

/// The numbers that a model works with.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// All arithmetic in 32 bits.
    #[default]
    F32,
    /// Weights rounded to 16 bits. A GPU also computes in 16 bits; the CPU still does in 32.
    Bf16,
}

impl Precision {
    /// The type in memory of weights that are stored as this one.
    pub(super) fn kept_as(self, stored: DType) -> DType {
        match self {
            Self::F32 => stored,
            Self::Bf16 => DType::BF16,
        }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// The memory that a model may take.
pub(super) struct MemoryLimit {
    pub bytes: u64,
    /// Whose memory it is, for messages.
    pub holder: &'static str,
}

impl Hardware {
    pub fn open(device: Device) -> EncoderResult<Self> {
        let opened = match device.built()? {
            Device::Cpu => return Ok(Self::Cpu),
            Device::Cuda(number) => candle_core::Device::new_cuda(number.into()),
            Device::Metal => candle_core::Device::new_metal(0),
        };
        Ok(Self::Candle {
            device: opened.map_err(|cause| EncoderError::NoDevice { device, cause })?,
            // candle's kernels count in 32 bits.
            largest_tensor: i32::MAX as usize,
        })
    }

    /// Where the weights are kept.
    pub(super) fn device(&self) -> &candle_core::Device {
        match self {
            Self::Cpu => &candle_core::Device::Cpu,
            Self::Candle { device, .. } => device,
        }
    }

    /// The type of the tokens' states.
    pub(super) fn arithmetic(&self, precision: Precision) -> DType {
        match (self, precision) {
            (Self::Candle { .. }, Precision::Bf16) => DType::BF16,
            _ => DType::F32,
        }
    }

    /// Tries the operations that weights in this type need. Older cards lack those of bf16.
    pub(super) fn check_runs(&self, weights: DType, precision: Precision) -> EncoderResult<()> {
        let Self::Candle { device, .. } = self else {
            return Ok(());
        };
        let attempt = || {
            let table = Tensor::zeros((2, 2), weights, device)?;
            table.slice_set(&Tensor::ones((1, 2), weights, device)?, 0, 0)?;
            let rows = table.index_select(&Tensor::new(&[0_u32], device)?, 0)?;
            let states = rows.to_dtype(self.arithmetic(precision))?;
            states.silu()?.to_dtype(DType::F32)?.to_vec2::<f32>()
        };
        attempt()
            .map(drop)
            .map_err(|cause| EncoderError::CannotRun { weights, cause })
    }

    /// A CUDA device's free memory, or else the machine's, which Apple's GPUs share.
    pub(super) fn memory_limit(&self) -> EncoderResult<MemoryLimit> {
        #[cfg(feature = "cuda")]
        if let candle_core::Device::Cuda(gpu) = self.device() {
            let memory = gpu.cuda_stream().context().mem_get_info();
            let (free, _) = memory.map_err(candle_core::Error::wrap)?;
            return Ok(MemoryLimit {
                bytes: free as u64,
                holder: "the GPU, besides what is loaded on it,",
            });
        }
        Ok(MemoryLimit {
            bytes: base::memory::limit(),
            holder: "this machine or job",
        })
    }
}
