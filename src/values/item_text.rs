//! The text that stands for an item before an encoder: its problem, options and key.

use super::items::Item;
use tables::DataError;

pub const DEFAULT_TEMPLATE: &str = "{text}\nOptions: {options}\nAnswer: {key}";

/// Lines of literal text and the fields `{text}`, `{options}` and `{key}`.
pub struct Template<'a>(Vec<Vec<Piece<'a>>>);

#[derive(PartialEq)]
enum Piece<'a> {
    Literal(&'a str),
    Text,
    Options,
    Key,
}

impl<'a> Template<'a> {
    pub fn parse(template: &'a str) -> Result<Self, DataError> {
        let lines: Vec<_> = template.lines().map(parse_line).collect::<Result<_, _>>()?;
        let shown_always = |line: &Vec<Piece>| {
            line.contains(&Piece::Text)
                && !line.contains(&Piece::Options)
                && !line.contains(&Piece::Key)
        };
        if !lines.iter().any(shown_always) {
            return Err(DataError::Whole(
                "the template needs {text}, on a line without {options} and {key}".into(),
            ));
        }
        Ok(Self(lines))
    }

    /// Leaves out each line with a field that the item lacks.
    pub fn fill(&self, item: &Item, spell_out_key: bool) -> Result<String, DataError> {
        let shows_key = self.0.iter().flatten().any(|piece| *piece == Piece::Key);
        let key = match (&item.key, &item.options) {
            (Some(key), Some(options)) if spell_out_key && shows_key => {
                Some(spelled_out(key, options).ok_or_else(|| {
                    DataError::Whole(format!(
                        "item {}: the key `{key}` names none of its options; write them as \
                         `A) … | B) …`, or set spell_out_key = false",
                        item.id
                    ))
                })?)
            }
            (key, _) => key.as_deref(),
        };
        let fill_line = |line: &Vec<Piece>| {
            let pieces = line.iter().map(|piece| match piece {
                Piece::Literal(literal) => Some(*literal),
                Piece::Text => Some(item.text.as_str()),
                Piece::Options => item.options.as_deref(),
                Piece::Key => key,
            });
            pieces.collect::<Option<String>>()
        };
        Ok(self
            .0
            .iter()
            .filter_map(fill_line)
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

fn parse_line(mut line: &str) -> Result<Vec<Piece<'_>>, DataError> {
    let mut pieces = Vec::new();
    while let Some((literal, rest)) = line.split_once('{') {
        let (field, rest) = match rest.split_once('}') {
            Some(("text", rest)) => (Piece::Text, rest),
            Some(("options", rest)) => (Piece::Options, rest),
            Some(("key", rest)) => (Piece::Key, rest),
            _ => {
                return Err(DataError::Whole(format!(
                    "`{{{rest}` starts with no field; the fields are {{text}}, {{options}} and {{key}}"
                )));
            }
        };
        pieces.extend([Piece::Literal(literal), field]);
        line = rest;
    }
    pieces.push(Piece::Literal(line));
    Ok(pieces)
}

/// The option that a one-letter key names. Any other key is an answer already.
fn spelled_out<'a>(key: &'a str, options: &'a str) -> Option<&'a str> {
    let letter = match key.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => letter.to_ascii_uppercase(),
        _ => return Some(key),
    };
    let lettered = lettered_options(options);
    let plain = plain_options(options);
    // A letter that is skipped leaves the options after it inside the one before.
    let is_labelled = |text: &str| ('A'..='J').any(|letter| after_label(text, letter).is_some());
    if lettered
        .last()
        .is_some_and(|last| last.split(SEPARATORS).skip(1).any(is_labelled))
    {
        return None;
    }
    let position = usize::from(letter - b'A');
    match (lettered.len(), plain.len()) {
        (2.., _) => lettered
            .get(position)
            .or(lettered.iter().find(|text| **text == key))
            .copied(),
        _ if plain.contains(&key) => Some(key),
        (0, 2..) => plain.get(position).copied(),
        _ => None,
    }
}

const SEPARATORS: [char; 2] = ['|', '\n'];

/// The options, if they can be told apart.
pub(super) fn option_texts(options: &str) -> Option<Vec<&str>> {
    [lettered_options(options), plain_options(options)]
        .into_iter()
        .find(|texts| texts.len() > 1)
}

fn plain_options(options: &str) -> Vec<&str> {
    let texts = options.split(SEPARATORS).map(str::trim);
    texts.filter(|text| !text.is_empty()).collect()
}

/// The texts of `A) … | B) …`. A bar that no next letter follows is part of a text, as in |x|.
fn lettered_options(options: &str) -> Vec<&str> {
    let mut texts = Vec::new();
    let mut rest = after_label(options, 'A');
    for letter in 'B'..='[' {
        let Some(text) = rest else { break };
        let mut bars = text.match_indices(SEPARATORS);
        let next = bars.find_map(|(at, _)| Some((at, after_label(&text[at + 1..], letter)?)));
        texts.push(text[..next.map_or(text.len(), |(end, _)| end)].trim());
        rest = next.map(|(_, rest)| rest);
    }
    texts
}

/// What follows `A)`, `(A)`, `A.` or `A:`, in either case.
fn after_label(text: &str, letter: char) -> Option<&str> {
    let text = text.trim_start().trim_start_matches('(');
    let rest = text.strip_prefix([letter, letter.to_ascii_lowercase()])?;
    rest.trim_start().strip_prefix([')', '.', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_finds_its_option_or_nothing() {
        for (key, options, wanted) in [
            ("B", "A) 8 m | B) 12 m | C) 3 m", Some("12 m")),
            ("a", "A) |x| + 1 | B) |x|", Some("|x| + 1")),
            ("B", "A) |x| + 1 | B) |x|", Some("|x|")),
            ("B", "(a) B\n(b) A", Some("A")),
            ("x", "A. x | B. y", Some("x")),
            ("C", "red | green | blue", Some("blue")),
            ("C", "C | B | A", Some("C")),
            ("12 m", "A) 8 m | B) 12 m", Some("12 m")),
            ("E", "A) 8 m | B) 12 m", None),
            ("B", "| red | green | blue |", Some("green")),
            ("B", "red\n\ngreen\n\nblue", Some("green")),
            ("B", "A) 1 | B) 2 | D) 4", None),
            ("B", "A) |x| | B) 2(|y|)", Some("2(|y|)")),
            ("A", "A) 8 m; B) 12 m", None),
        ] {
            assert_eq!(spelled_out(key, options), wanted, "{key} of {options}");
        }
    }
}
