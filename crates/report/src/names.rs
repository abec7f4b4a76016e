//! Names that are safe as a file's, a worksheet's and a link's, whatever text they were made from.

use std::collections::HashSet;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Name(String);

/// Hands out names that differ even where letter case is ignored, as it is by Excel, Windows and macOS.
pub struct Names {
    taken: HashSet<String>,
    longest: usize,
}

impl Names {
    /// `longest` is in UTF-8 bytes.
    pub fn new(longest: usize, reserved: &[&str]) -> Self {
        Self {
            taken: reserved.iter().map(|name| name.to_lowercase()).collect(),
            longest,
        }
    }

    pub fn for_files() -> Self {
        Self::new(120, &["con", "prn", "aux", "nul"])
    }

    pub fn take(&mut self, text: &str) -> Name {
        let words = text.split(|it: char| !(it.is_alphanumeric() || it == '_'));
        let plain = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        let mut suffix = if plain.is_empty() {
            "1".to_owned()
        } else {
            String::new()
        };
        for number in 2_usize.. {
            let kept = plain.floor_char_boundary(self.longest.saturating_sub(suffix.len()));
            let name = format!("{}{suffix}", &plain[..kept]);
            if self.taken.insert(name.to_lowercase()) {
                return Name(name);
            }
            suffix = format!("-{number}");
        }
        Name(plain)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
