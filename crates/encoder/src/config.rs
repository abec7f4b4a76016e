//! What the architectures' settings have in common: how a file of them is read, and the sizes that they give.

use std::path::Path;

use hub::read_json;
use serde::de::DeserializeOwned;

use super::error::EncoderError;

pub(super) struct Sizes {
    /// The numbers in its matrices. A float, since config.json may claim any size.
    pub weights: f64,
    pub vocabulary: usize,
    /// The most tokens in a passage.
    pub positions: usize,
    pub hidden: usize,
    pub inner: usize,
    pub heads: usize,
}

pub(super) fn read<T: DeserializeOwned>(folder: &Path, file: &str) -> Result<T, EncoderError> {
    read_json(folder, file)?.ok_or_else(|| EncoderError::bad_file(file, "it is missing"))
}
