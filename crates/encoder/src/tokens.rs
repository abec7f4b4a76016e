//! A model's tokenizer, and which of its tokens a word lies on.

use std::ops::Range;
use std::path::Path;

use tokenizers::Encoding;
use tokenizers::normalizers::{Lowercase, NormalizerWrapper, Sequence};

use super::error::EncoderError;
use super::limits::check_length;
use crate::text::Span;
use hub::{TOKENIZER, TokenizerOverrides};

/// The most bytes that are tokenized at once, since the tokenizer needs hundreds for each.
const LONGEST_PIECE: usize = 1 << 19;

pub(super) struct Tokenizer(tokenizers::Tokenizer);

/// One whole text's tokens.
#[derive(Default)]
pub(super) struct Tokens {
    /// What opens every window: special tokens such as `[CLS]`, and then the prompt.
    pub opening: Vec<u32>,
    pub text: Vec<u32>,
    /// Special tokens that close every window, such as `[SEP]` or `<|endoftext|>`.
    pub closing: Vec<u32>,
    /// The bytes that each of the text's tokens stands for.
    spans: Vec<Span>,
}

impl Tokenizer {
    pub fn read(
        folder: &Path,
        lower_case: bool,
        overrides: TokenizerOverrides,
    ) -> Result<Self, EncoderError> {
        let bad = |error| EncoderError::bad_file(TOKENIZER, error);
        let mut tokenizer =
            tokenizers::Tokenizer::from_file(folder.join(TOKENIZER)).map_err(bad)?;
        // The file may ask for both; MiniLM's would cut every text to 128 tokens.
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(bad)?;
        tokenizer.set_encode_special_tokens(overrides.split_special_tokens);
        if let Some(wanted) = overrides.normalizer
            && let Some(NormalizerWrapper::BertNormalizer(mut bert)) =
                tokenizer.get_normalizer().cloned()
        {
            bert.lowercase = wanted.lowercase;
            bert.strip_accents = wanted.strip_accents;
            bert.handle_chinese_chars = wanted.handle_chinese_chars;
            tokenizer.with_normalizer(Some(bert)).map_err(bad)?;
        }
        if lower_case || overrides.lower_case {
            let mut steps = vec![NormalizerWrapper::from(Lowercase)];
            steps.extend(tokenizer.get_normalizer().cloned());
            tokenizer
                .with_normalizer(Some(Sequence::new(steps)))
                .map_err(bad)?;
        }
        Ok(Self(tokenizer))
    }

    /// The two are tokenized as one. A token that lies on both, such as a word with the prompt's
    /// last space, is the text's.
    pub fn tokenize(&self, prompt: &str, text: &str) -> Result<Tokens, EncoderError> {
        check_length(text)?;
        let whole = [prompt, text].concat();
        let (mut tokens, mut offset) = (Tokens::default(), 0);
        while offset < whole.len() {
            let piece = first_piece(&whole[offset..]);
            let encoding = self.encode(piece)?;
            let (ids, special) = (encoding.get_ids(), encoding.get_special_tokens_mask());
            if let Some(start) = special.iter().position(|&flag| flag == 0)
                && let Some(last) = special.iter().rposition(|&flag| flag == 0)
            {
                (tokens.opening, tokens.closing) = (ids[..start].into(), ids[last + 1..].into());
                tokens.text.extend(&ids[start..=last]);
                let spans = encoding.get_offsets()[start..=last].iter();
                (tokens.spans).extend(spans.map(|(from, to)| (offset + from, offset + to)));
            }
            offset += piece.len();
        }
        if !prompt.is_empty() {
            tokens.set_prompt_apart(prompt.len());
        }
        Ok(tokens)
    }

    /// How many of a window's first tokens sentence-transformers takes for the prompt: as many as
    /// the prompt has alone, but for a special token at its end.
    pub fn prompt_length(&self, prompt: &str) -> Result<usize, EncoderError> {
        let encoding = self.encode(prompt)?;
        let added = self.0.get_added_vocabulary();
        let ends_special = encoding.get_special_tokens_mask().last() == Some(&1)
            || (encoding.get_tokens().last()).is_some_and(|token| added.is_special_token(token));
        Ok(encoding.len() - usize::from(ends_special))
    }

    fn encode(&self, text: &str) -> Result<Encoding, EncoderError> {
        (self.0.encode(text, true)).map_err(|error| EncoderError::Tokenizer(error.to_string()))
    }
}

/// Ends before a single space between two words if it can, where every tokenizer starts a token anyway.
fn first_piece(text: &str) -> &str {
    if text.len() <= LONGEST_PIECE {
        return text;
    }
    let last = (0..=LONGEST_PIECE).rfind(|&at| text.is_char_boundary(at));
    let most = &text[..last.unwrap_or(LONGEST_PIECE)];
    let mut spaces = most.rmatch_indices(' ').map(|(at, _)| at);
    let between_words = spaces.find(|&at| {
        most[..at].ends_with(char::is_alphanumeric)
            && most[at + 1..].starts_with(char::is_alphanumeric)
    });
    between_words.map_or(most, |at| &most[..at])
}

impl Tokens {
    /// Moves the tokens of the first `bytes` to the opening, and counts the others' spans from there.
    fn set_prompt_apart(&mut self, bytes: usize) {
        let count = self.spans.iter().take_while(|span| span.1 <= bytes).count();
        self.opening.extend(self.text.drain(..count));
        self.spans.drain(..count);
        for (from, to) in &mut self.spans {
            (*from, *to) = (from.saturating_sub(bytes), to.saturating_sub(bytes));
        }
    }

    /// The text's tokens that overlap these bytes. Several tokens can share one character.
    pub fn overlapping(&self, (from, to): Span) -> Range<usize> {
        let first = self.spans.partition_point(|&(_, end)| end <= from);
        let count = self.spans[first..].partition_point(|&(start, _)| start < to);
        first..first + count
    }
}
