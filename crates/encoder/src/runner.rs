//! Cuts passages into batches that suit the hardware, and takes them through the network.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::backend::batched::{Batched, SCORES_PER_TOKEN};
use super::backend::fused::Fused;
use super::batch::{Batch, Passage};
use super::config::Sizes;
use super::error::{EncoderError, EncoderResult};
use super::hardware::{Hardware, Precision};
use super::network::Network;

/// Enough rows to run matrix products at full rate, and few enough to stay in the CPU's cache.
const CPU_BATCH_TOKENS: usize = 800;
/// Little work is cut finer, so that every thread has some, but no finer than this.
const LEAST_CPU_BATCH_TOKENS: usize = 200;
/// More than a GPU needs to be kept busy.
const MOST_DEVICE_BATCH_TOKENS: usize = 16_384;

pub(super) enum Runner {
    /// A token's state owes no bit to the rest of its batch, nor so to the number of threads.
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

    /// Gives `take` each passage's place, in order, with the states of its wanted tokens. Idle threads help.
    pub fn run(
        &self,
        network: &Network,
        passages: &[&Passage],
        take: impl FnMut(usize, &[f32]) -> EncoderResult<()> + Send,
    ) -> EncoderResult<()> {
        let in_order = Mutex::new(InOrder {
            next: 0,
            early: BTreeMap::new(),
            take,
        });
        let hand_over = |first, encoded| {
            let mut in_order = in_order.lock().unwrap_or_else(PoisonError::into_inner);
            in_order.add(first, encoded)
        };
        let mut next = 0;
        match self {
            Self::Cpu(backend) => {
                let tokens: usize = passages.iter().map(|passage| passage.ids.len()).sum();
                let room = tokens.div_ceil(rayon::current_num_threads());
                let room = room.clamp(LEAST_CPU_BATCH_TOKENS, CPU_BATCH_TOKENS);
                let batches = std::iter::from_fn(|| {
                    let (first, batch) = (
                        next,
                        Batch::pack(&passages[next..], room, network.is_causal()),
                    );
                    next += batch.passages();
                    (next > first).then_some((first, batch))
                });
                batches.par_bridge().try_for_each(|(first, batch)| {
                    let states = network.states(backend, &batch)?;
                    hand_over(first, (batch, states))
                })
            }
            // One thread hands a batch over while another keeps the device busy.
            Self::Device(queue) => {
                let batches = std::iter::from_fn(|| {
                    let (first, rest) = (next, passages.get(next..).filter(|it| !it.is_empty())?);
                    let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                    let encoded = queue.first_batch(network, rest);
                    next += encoded.as_ref().map_or(rest.len(), |it| it.0.passages());
                    Some((first, encoded))
                });
                (batches.par_bridge()).try_for_each(|(first, encoded)| hand_over(first, encoded?))
            }
        }
    }
}

type Encoded = (Batch, Vec<f32>);

/// Holds back the batches that end before an earlier one.
struct InOrder<F> {
    next: usize,
    /// By the place of their first passages.
    early: BTreeMap<usize, Encoded>,
    take: F,
}

impl<F: FnMut(usize, &[f32]) -> EncoderResult<()>> InOrder<F> {
    fn add(&mut self, first: usize, encoded: Encoded) -> EncoderResult<()> {
        self.early.insert(first, encoded);
        while let Some((batch, states)) = self.early.remove(&self.next) {
            let width = states.len() / batch.wanted_rows.len();
            for rows in batch.wanted.passages {
                (self.take)(self.next, &states[rows.start * width..rows.end * width])?;
                self.next += 1;
            }
        }
        Ok(())
    }
}

impl Queue {
    /// Encodes the first batch. If it runs out of memory it is halved, and so are all after it.
    fn first_batch(&mut self, network: &Network, passages: &[&Passage]) -> EncoderResult<Encoded> {
        loop {
            let batch = Batch::pack(passages, self.batch_tokens, network.is_causal());
            match network.states(&self.backend, &batch) {
                Ok(states) => return Ok((batch, states)),
                Err(error) if !is_out_of_memory(&error.to_string()) => return Err(error.into()),
                Err(_) if batch.passages() == 1 => {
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
