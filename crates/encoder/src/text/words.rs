//! Splitting text into words, and the form in which words are compared.

use tokenizers::NormalizedString;
use unicode_segmentation::UnicodeSegmentation;

/// Possessives and contracted verbs, which are no part of the word that they lean on.
const CLITICS: [&str; 6] = ["s", "ll", "re", "ve", "d", "m"];
const APOSTROPHES: [char; 4] = ['\'', '’', '‘', 'ʼ'];

/// The words of `text` by Unicode's rules (UAX #29) that hold a letter, each with its byte offset.
///
/// These rules split at a hyphen, and not at an apostrophe or a full stop between letters.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.unicode_word_indices()
        .filter(|(_, word)| word.chars().any(|c| c.is_alphabetic() && !c.is_numeric()))
}

/// `Mary` of `Mary's`.
pub(super) fn without_clitic(word: &str) -> &str {
    match word.rsplit_once(APOSTROPHES) {
        Some((host, clitic))
            if !host.is_empty() && CLITICS.iter().any(|c| c.eq_ignore_ascii_case(clitic)) =>
        {
            host
        }
        _ => word,
    }
}

/// Lower case, composed (NFC), with straight apostrophes.
pub(super) fn normal_form(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let lower = word.to_lowercase().replace(APOSTROPHES, "'");
    NormalizedString::from(lower).nfc().get().to_owned()
}
