//! Cuts passages into batches that suit the hardware, and takes them through the network.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::backend::batched::{Batched, SCORES_PER_TOKEN};
use super::backend::fused::Fused;
use super::batch::{Batch, Passage, fitting};
use super::config::Sizes;
use super::error::{EncoderError, EncoderResult};
use super::hardware::{Hardware, Precision};
use super::network::Network;

/// Enough rows to run matrix products at full rate, and few enough to stay in the CPU's cache.
const CPU_BATCH_TOKENS: usize = 800;
/// Batches in flight at once, which bounds the memory that a very long document takes.
const CPU_BATCHES_AT_ONCE: usize = 64;
/// More than most shards have, and than a GPU needs to be kept busy.
const MOST_DEVICE_BATCH_TOKENS: usize = 16_384;

pub(super) enum Runner {
    /// Batches are cut by content alone and handed over in order, so the threads change no bit.
    Cpu(Fused),
    /// One batch at a time, whichever thread brings it.
    Device(Mutex<Queue>),
}

pub(super) struct Queue {
    backend: Batched,
    batch_tokens: usize,
}

impl Runner {
    pub fn new(hardware: Hardware, precision: Precision, sizes: &Sizes, spare_bytes: f64) -> Self {
        let arithmetic = hardware.arithmetic(precision);
        let Hardware::Candle {
            device,
            largest_tensor,
        } = hardware
        else {
            return Self::Cpu(Fused::default());
        };
        // A layer's matrices are all held at once, some of them padded, and the scores in three forms.
        let values = 16 * sizes.hidden + 4 * sizes.inner + 3 * sizes.heads * SCORES_PER_TOKEN;
        let tokens = spare_bytes / 2.0 / (values * arithmetic.size_in_bytes()) as f64;
        Self::Device(Mutex::new(Queue {
            backend: Batched {
                device,
                arithmetic,
                largest_tensor,
            },
            batch_tokens: (tokens as usize).min(MOST_DEVICE_BATCH_TOKENS),
        }))
    }

    /// Gives `take` each batch, in order, with the states of its wanted tokens.
    pub fn run(
        &self,
        network: &Network,
        mut passages: &[Passage],
        mut take: impl FnMut(Batch, Vec<f32>),
    ) -> EncoderResult<()> {
        while !passages.is_empty() {
            let encoded = match self {
                Self::Cpu(backend) => encode_in_parallel(backend, network, passages)?,
                Self::Device(queue) => {
                    let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                    vec![queue.first_batch(network, passages)?]
                }
            };
            for (batch, states) in encoded {
                passages = &passages[batch.all.passages.len()..];
                take(batch, states);
            }
        }
        Ok(())
    }
}

type Encoded = (Batch, Vec<f32>);

/// Encodes the first few batches, on whichever threads are idle.
fn encode_in_parallel(
    on: &Fused,
    network: &Network,
    mut passages: &[Passage],
) -> EncoderResult<Vec<Encoded>> {
    let mut batches = Vec::new();
    while !passages.is_empty() && batches.len() < CPU_BATCHES_AT_ONCE {
        let (batch, rest) = passages.split_at(fitting(passages, CPU_BATCH_TOKENS));
        batches.push(batch);
        passages = rest;
    }
    let encode = |passages| {
        let batch = Batch::pack(passages);
        let states = network.states(on, &batch)?;
        Ok((batch, states))
    };
    batches.into_par_iter().map(encode).collect()
}

impl Queue {
    /// Encodes the first batch. If it runs out of memory it is halved, and so are all after it.
    fn first_batch(&mut self, network: &Network, passages: &[Passage]) -> EncoderResult<Encoded> {
        loop {
            let batch = Batch::pack(&passages[..fitting(passages, self.batch_tokens)]);
            match network.states(&self.backend, &batch) {
                Ok(states) => return Ok((batch, states)),
                Err(error) if !is_out_of_memory(&error.to_string()) => return Err(error.into()),
                Err(_) if batch.all.passages.len() == 1 => {
                    return Err(EncoderError::OutOfMemory(batch.ids.len()));
                }
                Err(_) => self.batch_tokens = batch.ids.len() / 2,
            }
            let tokens = self.batch_tokens;
            tracing::warn!(
                "the device ran out of memory; going on with batches of {tokens} tokens"
            );
            // The failed batch's memory is free once the device has caught up.
            self.backend.device.synchronize()?;
        }
    }
}

/// candle passes on its libraries' errors as text.
fn is_out_of_memory(message: &str) -> bool {
    let signs = [
        "out of memory",
        "CUDA_ERROR_OUT_OF_MEMORY",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "Failed to create metal resource",
        "Insufficient Memory",
    ];
    signs.iter().any(|sign| message.contains(sign))
}
