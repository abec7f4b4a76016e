//! What can go wrong in loading or running an encoder.

use std::fmt::Display;

use bytesize::ByteSize;

use base::device::{Device, DeviceError};
use hub::HubError;

#[derive(Debug, thiserror::Error)]
pub enum EncoderError {
    #[error(transparent)]
    Files(#[from] HubError),
    #[error("the model's {file} cannot be used: {cause}. Download or save the model again")]
    BadFile { file: String, cause: String },
    #[error(
        "the model uses {feature}, which is not supported (supported: {supported}). \
         Choose another model, or embed elsewhere and give the vectors as files"
    )]
    Unsupported {
        feature: String,
        supported: &'static str,
    },
    #[error(
        "the model's weights do not fit its config.json: {0}. Download or save the model again"
    )]
    BadWeights(String),
    #[error(
        "the model has no 1_Pooling/config.json to say how a text becomes one vector. \
         Set `pooling` to mean, cls or last"
    )]
    NoPooling,
    #[error(
        "a window of {window} tokens is outside this model's range. Set `window` from {least} to {most}{}",
        if least > most { "; first shorten the `prompt`" } else { "" }
    )]
    BadWindow {
        window: usize,
        least: usize,
        most: usize,
    },
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(
        "cannot use the device {device}: {cause}. Check that this machine or job has that GPU \
         and its driver, or leave out --device to use the CPU"
    )]
    NoDevice {
        device: Device,
        cause: candle_core::Error,
    },
    #[error(
        "this GPU cannot work with {} weights: {cause}. Use a newer card (bf16 needs compute \
         capability 8.0), or leave out --device to use the CPU",
        weights.as_str()
    )]
    CannotRun {
        weights: candle_core::DType,
        cause: candle_core::Error,
    },
    #[error(
        "the model needs about {} of memory, and {holder} has {}. {}Choose a smaller model; or \
         encode on a machine or in a job with more memory, and bring the vectors back with \
         `itemflow push` and `itemflow pull`; or embed elsewhere and give the vectors as files",
        needed.display().si(),
        room.display().si(),
        if *fits_in_bf16 { "It would fit with `precision = \"bf16\"`. " } else { "" }
    )]
    TooLarge {
        needed: ByteSize,
        holder: &'static str,
        room: ByteSize,
        fits_in_bf16: bool,
    },
    #[error(
        "the device has no memory left for one text of {0} tokens. Set a smaller `window` or \
         `precision = \"bf16\"`, or use a device with more free memory"
    )]
    OutOfMemory(usize),
    #[error(
        "a text has {}, and the most is {}. Cut it into shorter documents, such as its paragraphs",
        length.display().si(),
        most.display().si()
    )]
    TooLong { length: ByteSize, most: ByteSize },
    #[error(transparent)]
    Memory(#[from] base::memory::TooLarge),
    #[error("the model's tokenizer failed: {0}")]
    Tokenizer(String),
    #[error("the text {0:?} holds nothing that the model's tokenizer reads")]
    NoTokens(String),
    #[error("the model gave values that are not finite; its weights may be damaged")]
    NotFinite,
    #[error("the model failed: {0}")]
    Compute(#[from] candle_core::Error),
}

impl EncoderError {
    pub(super) fn bad_file(file: &str, cause: impl Display) -> Self {
        Self::BadFile {
            file: file.to_owned(),
            cause: cause.to_string(),
        }
    }
}

/// Refuses a model by the name of its feature, unless `allowed`.
pub(super) fn require(
    allowed: bool,
    feature: impl Display,
    supported: &'static str,
) -> Result<(), EncoderError> {
    if allowed {
        return Ok(());
    }
    Err(unsupported(feature, supported))
}

pub(super) fn unsupported(feature: impl Display, supported: &'static str) -> EncoderError {
    EncoderError::Unsupported {
        feature: feature.to_string(),
        supported,
    }
}

/// Named apart from `Result`, which in the models' files is candle's.
pub(super) type EncoderResult<T> = std::result::Result<T, EncoderError>;
