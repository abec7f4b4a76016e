//! What an encoder runs on, and how much memory that has.

use candle_core::DType;

use super::error::Loaded;
use super::{EncoderError, Precision};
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

/// The memory that a model may take.
pub(super) struct Room {
    pub bytes: u64,
    /// Whose it is, for messages.
    pub holder: &'static str,
}

impl Hardware {
    pub fn open(device: Device) -> Loaded<Self> {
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

    /// Apple's GPUs share the machine's memory.
    pub(super) fn room(&self) -> Loaded<Room> {
        #[cfg(feature = "cuda")]
        if let candle_core::Device::Cuda(gpu) = self.device() {
            let memory = gpu.cuda_stream().context().mem_get_info();
            let (free, _) = memory.map_err(candle_core::Error::wrap)?;
            return Ok(Room {
                bytes: free as u64,
                holder: "the GPU, besides what is loaded on it,",
            });
        }
        Ok(Room {
            bytes: base::memory::limit(),
            holder: "this machine or job",
        })
    }
}
