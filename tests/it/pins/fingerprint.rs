//! A short form of a file that other processors' rounding leaves alone: its text exactly, its numbers within a tolerance.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{Cursor, Read};
use tables::table::Table;

/// Other processors round otherwise, and the encoder works in f32.
const TOLERANCE: f64 = 1e-3;
/// Where an accelerated search stops depends on the last bits.
const UNSTABLE: &str = "iterations";
/// What comes before a file that a page holds in a link.
const DOWNLOAD: &str = ";base64,";

/// A hash of the text, and the sum of the numbers as vectors in the plane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint(String, f64, f64);

impl Fingerprint {
    /// `name` is the file's, or only its extension.
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        let mut sum = Sum::default();
        if sum.file(name.rsplit('.').next().unwrap(), bytes).is_none() {
            sum = Sum::default();
            match std::str::from_utf8(bytes) {
                Ok(text) => sum.prose(text),
                Err(_) => sum.text(bytes),
            }
        }
        sum.finish()
    }

    pub fn exact(value: &impl Serialize) -> Self {
        let mut sum = Sum::default();
        sum.text(serde_json::to_vec(value).unwrap());
        sum.finish()
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut sum = Sum::default();
        for Self(text, x, y) in parts {
            sum.text(text);
            sum.add(x);
            sum.add(y);
        }
        sum.finish()
    }

    pub fn has_text_of(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        self.has_text_of(other) && (self.1 - other.1).hypot(self.2 - other.2) <= TOLERANCE
    }

    pub fn is_of_nothing(&self) -> bool {
        self.has_text_of(&Sum::default().finish())
    }
}

#[derive(Default)]
struct Sum {
    text: blake3::Hasher,
    count: u32,
    x: f64,
    y: f64,
}

impl Sum {
    fn text(&mut self, text: impl AsRef<[u8]>) {
        self.text.update(text.as_ref());
    }

    /// Each number points another way, so that moves do not cancel and rounding does not add up.
    fn add(&mut self, length: f64) {
        self.count += 1;
        let (sin, cos) = f64::from(self.count).powi(2).sin_cos();
        (self.x, self.y) = (self.x + cos * length, self.y + sin * length);
        self.text([0]);
    }

    fn number(&mut self, number: f64) {
        match number.is_finite() {
            true => self.add(number.asinh()),
            false => self.text(number.to_string()),
        }
    }

    /// Text with numbers in it. A colour is one; a key is left out, since it hashes unrounded results.
    fn prose(&mut self, mut text: &str) {
        while let Some(first) = text.chars().next() {
            let run =
                |from: usize, is: fn(&u8) -> bool| text.bytes().skip(from).take_while(is).count();
            let sign = usize::from(first == '-');
            let mut length = first.len_utf8();
            if run(0, u8::is_ascii_hexdigit) == 64 {
                length = 64;
            } else if text.starts_with(DOWNLOAD) {
                length = text.find('"').unwrap();
                let bytes = BASE64_STANDARD
                    .decode(&text[DOWNLOAD.len()..length])
                    .unwrap();
                self.prose(std::str::from_utf8(&bytes).unwrap());
            } else if first == '#' && run(1, u8::is_ascii_hexdigit) == 6 {
                length = 7;
                self.number(u32::from_str_radix(&text[1..7], 16).unwrap().into());
            } else if run(sign, u8::is_ascii_digit) > 0 {
                let most = run(0, |it| b"0123456789.eE-".contains(it));
                let parsed = |end| Some((end, text[..end].parse::<f64>().ok()?));
                let (end, number) = (1..=most).rev().find_map(parsed).unwrap();
                length = end;
                self.number(number);
            } else {
                self.text(&text[..length]);
            }
            text = &text[length..];
        }
    }

    fn json(&mut self, value: &Value) {
        match value {
            Value::Number(number) => self.number(number.as_f64().unwrap()),
            Value::Array(values) => {
                self.text(format!("[{}", values.len()));
                values.iter().for_each(|it| self.json(it));
            }
            Value::Object(fields) => {
                for (name, value) in fields.iter().filter(|it| !it.0.contains(UNSTABLE)) {
                    self.text(name);
                    self.json(value);
                }
            }
            other => self.text(other.to_string()),
        }
    }

    /// `None` unless the file is a whole one of a kind that has a structure.
    fn file(&mut self, extension: &str, bytes: &[u8]) -> Option<()> {
        match extension {
            "csv" => {
                let table = Table::read(bytes).ok()?;
                self.text(table.columns().join(","));
                let cells = table
                    .rows()
                    .iter()
                    .flat_map(|it| table.columns().iter().zip(it));
                for (_, cell) in cells.filter(|(column, _)| !column.contains(UNSTABLE)) {
                    match cell.number() {
                        Some(number) => self.number(number),
                        None => self.text(format!("{},", cell.text())),
                    }
                }
            }
            // Its numbers cannot be told from its other bytes. They are pinned through findings and figures.
            "postcard" => self.text(bytes.len().to_string()),
            "json" => self.json(&serde_json::from_slice(bytes).ok()?),
            "safetensors" => {
                let (length, _) = safetensors::SafeTensors::read_metadata(bytes).ok()?;
                let (header, data) = bytes[8..].split_at(length);
                let mut header: Value = serde_json::from_slice(header).ok()?;
                header.sort_all_objects();
                self.text(header.to_string());
                if header.to_string().contains("F16") {
                    // Scaled down, since one step of rounding is as large as the tolerance.
                    (data.as_chunks().0.iter())
                        .for_each(|it| self.number(half::f16::from_le_bytes(*it).to_f64() / 100.0));
                } else {
                    (data.as_chunks().0.iter())
                        .for_each(|it| self.number(f32::from_le_bytes(*it).into()));
                }
            }
            "xlsx" | "zip" => {
                let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
                for at in 0..archive.len() {
                    let mut text = String::new();
                    archive.by_index(at).ok()?.read_to_string(&mut text).ok()?;
                    self.prose(&text);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn finish(self) -> Fingerprint {
        let rounded = |sum: f64| (sum * 1e6).round() / 1e6;
        let text = self.text.finalize().to_hex()[..12].into();
        Fingerprint(text, rounded(self.x), rounded(self.y))
    }
}

#[test]
fn every_kind_of_file_shows_a_change_and_hides_rounding() {
    let matrix = |value: f32| {
        let data = [1.0, value].map(f32::to_le_bytes).concat();
        let view = safetensors::tensor::TensorView::new(safetensors::Dtype::F32, vec![1, 2], &data);
        safetensors::serialize([("vectors", view.unwrap())], None).unwrap()
    };
    let files = |word: &str, value: f32| {
        let table = format!("a,b\n{word},{value}\n");
        [
            (
                "link",
                format!(
                    "\"data:text/csv{DOWNLOAD}{}\"",
                    BASE64_STANDARD.encode(&table)
                )
                .into(),
            ),
            ("xlsx", super::samples::workbook(&table)),
            ("csv", table.into()),
            ("json", format!("{{\"{word}\": [1, {value}]}}").into()),
            ("txt", format!("The {word} is {value}.").into()),
            ("html", format!("<td class={word}>{value}</td>").into()),
            ("safetensors", matrix(value)),
        ]
        .map(|(name, bytes)| (name, Fingerprint::of(name, &bytes)))
    };
    let agreeing = |word, value| {
        let pairs = files("x", 0.5).into_iter().zip(files(word, value));
        Vec::from_iter(pairs.filter_map(|(a, b)| a.1.agrees_with(&b.1).then_some(a.0)))
    };
    assert_eq!(agreeing("x", 0.500_001).len(), 7);
    assert!(Fingerprint::of("txt", b"1E-16").agrees_with(&Fingerprint::of("txt", b"0")));
    assert!(agreeing("x", 0.502).is_empty() && agreeing("x", -0.5).is_empty());
    assert_eq!(agreeing("y", 0.5), ["safetensors"]);
}
