//! Turns text into UTF-8, by its byte-order mark or by a declared encoding. Nothing is guessed.

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::str::FromStr;

pub const NOT_UTF_8: &str = "the text is not UTF-8. Save the file as UTF-8 or as .xlsx, or declare its `encoding`, beside its \
    `path` or on its `responses` or `corpus` stage: Excel's plain CSV in western languages has `encoding = \"windows-1252\"`";

/// One of the WHATWG Encoding Standard, by any of its labels.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    fn from_str(label: &str) -> Result<Self, String> {
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| {
            format!("`{label}` is no known encoding; write one such as windows-1252, windows-1251, gbk, shift_jis, macintosh or utf-16le")
        })
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        label.parse()
    }
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.0.name().to_lowercase()
    }
}

/// A byte-order mark is dropped, and comes before what was declared. UTF-8 passes unchecked, so that its reader can name the faulty line.
pub fn decoded(source: impl Read, declared: Option<Encoding>) -> impl Read {
    let other = declared.map(|it| it.0).filter(|&it| it != UTF_8);
    DecodeReaderBytesBuilder::new()
        .encoding(other)
        .utf8_passthru(other.is_none())
        .bom_override(true)
        .strip_bom(true)
        .build(source)
}
