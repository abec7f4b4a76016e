//! The text that stands for an item before an encoder: its problem, options and key.

use super::answer_options::spelled_out;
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
