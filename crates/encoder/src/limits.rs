//! The sizes of text and of vocabulary that are refused, since they would exhaust the memory.

use base::memory::{Reservation, reserve};
use bytesize::ByteSize;

use super::error::EncoderError;

/// Five times a very long novel.
const LONGEST_TEXT: ByteSize = ByteSize::mb(16);
/// A token has its span, its place in two windows, and its share in a word's mean.
const BYTES_PER_TOKEN: u64 = 100;
/// A value is held as a sum, as a mean and as the bytes that are stored.
const BYTES_PER_VALUE: u64 = 24;

/// Refuses a document or an item that is too long.
pub fn check_length(text: &str) -> Result<(), EncoderError> {
    match ByteSize(text.len() as u64) {
        length if length > LONGEST_TEXT => Err(EncoderError::TooLong {
            length,
            most: LONGEST_TEXT,
        }),
        _ => Ok(()),
    }
}

pub(super) fn reserve_tokens(tokens: usize) -> Result<Reservation, EncoderError> {
    let bytes = tokens as u64 * BYTES_PER_TOKEN;
    Ok(reserve(
        format_args!("a document of {tokens} tokens"),
        bytes,
    )?)
}

pub(super) fn reserve_vectors(
    lemmas: usize,
    dimension: usize,
) -> Result<Reservation, EncoderError> {
    let bytes = lemmas as u64 * dimension as u64 * BYTES_PER_VALUE;
    Ok(reserve(
        format_args!("a corpus of {lemmas} lemmas or more"),
        bytes,
    )?)
}
