//! A model's tokenizer, and which of its tokens a word lies on.

use std::ops::Range;
use std::path::Path;

use tokenizers::PostProcessor;
use tokenizers::normalizers::{Lowercase, NormalizerWrapper, Sequence};

use super::EncoderError;
use crate::text::Span;
use hub::TOKENIZER;

pub(super) struct Tokenizer(tokenizers::Tokenizer);

/// One whole text's tokens.
pub(super) struct Tokens {
    /// Special tokens that open every window, such as `[CLS]`.
    pub opening: Vec<u32>,
    pub text: Vec<u32>,
    /// Special tokens that close every window, such as `[SEP]` or `<|endoftext|>`.
    pub closing: Vec<u32>,
    /// The bytes that each of the text's tokens stands for.
    spans: Vec<Span>,
}

impl Tokenizer {
    pub fn read(folder: &Path, lower_case: bool) -> Result<Self, EncoderError> {
        let bad = |error| EncoderError::bad_file(TOKENIZER, error);
        let mut tokenizer =
            tokenizers::Tokenizer::from_file(folder.join(TOKENIZER)).map_err(bad)?;
        // The file may ask for both; MiniLM's would cut every text to 128 tokens.
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(bad)?;
        if lower_case {
            let mut steps = vec![NormalizerWrapper::from(Lowercase)];
            steps.extend(tokenizer.get_normalizer().cloned());
            tokenizer
                .with_normalizer(Some(Sequence::new(steps)))
                .map_err(bad)?;
        }
        Ok(Self(tokenizer))
    }

    /// How many special tokens go around a text.
    pub fn special_tokens(&self) -> usize {
        self.0
            .get_post_processor()
            .map_or(0, |processor| processor.added_tokens(false))
    }

    pub fn tokenize(&self, text: &str) -> Result<Tokens, EncoderError> {
        let encoding = self.0.encode(text, true);
        let encoding = encoding.map_err(|error| EncoderError::Tokenizer(error.to_string()))?;
        let (ids, special) = (encoding.get_ids(), encoding.get_special_tokens_mask());
        let start = special.iter().position(|&flag| flag == 0).unwrap_or(0);
        let end = special
            .iter()
            .rposition(|&flag| flag == 0)
            .map_or(0, |last| last + 1);
        Ok(Tokens {
            opening: ids[..start].to_vec(),
            text: ids[start..end].to_vec(),
            closing: ids[end..].to_vec(),
            spans: encoding.get_offsets()[start..end].to_vec(),
        })
    }
}

impl Tokens {
    /// The text's tokens that overlap these bytes. Several tokens can share one character.
    pub fn overlapping(&self, (from, to): Span) -> Range<usize> {
        let first = self.spans.partition_point(|&(_, end)| end <= from);
        let count = self.spans[first..].partition_point(|&(start, _)| start < to);
        first..first + count
    }
}
