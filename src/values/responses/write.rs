//! Writes responses in canonical form, and ratings as scores.

use super::{ABSENT_PREFIX, GROUP_COLUMN, Responses, SCALE_COLUMN, WEIGHT_COLUMN};
use std::io::{self, Write};
use tables::table::{Cell, guard};

impl Responses {
    pub fn to_csv(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_canonical(&mut bytes)?;
        Ok(bytes)
    }

    /// The canonical form: `person` and the items, then any columns for the absent items, the scale, the weights and the groups.
    pub fn write_canonical(&self, to: &mut dyn Write) -> io::Result<()> {
        let absent = (self.absent.iter()).map(|id| (format!("{ABSENT_PREFIX}{id}"), String::new()));
        let scale = Some(self.scale).filter(|scale| !scale.is_binary());
        let scale = scale.map(|scale| (SCALE_COLUMN.to_owned(), scale.to_string()));
        self.write_with(
            to,
            &Vec::from_iter(absent.chain(scale)),
            self.weights(),
            self.groups(),
        )
    }

    /// Only `person`, the items and any weights, by which a factor model knows to refuse them.
    pub fn write_scores(&self, to: &mut dyn Write) -> io::Result<()> {
        self.write_with(to, &[], self.weights(), None)
    }

    /// `constants` are columns with one value, which needs no quotes.
    fn write_with(
        &self,
        to: &mut dyn Write,
        constants: &[(String, String)],
        weights: Option<&[f64]>,
        groups: Option<&[Option<String>]>,
    ) -> io::Result<()> {
        let mut line = Vec::from(b"person");
        let names = (self.items.iter().map(|item| item.as_str()))
            .chain(constants.iter().map(|(name, _)| name.as_str()))
            .chain(weights.map(|_| WEIGHT_COLUMN))
            .chain(groups.map(|_| GROUP_COLUMN));
        for name in names {
            line.push(b',');
            push_text(&mut line, name);
        }
        line.push(b'\n');
        to.write_all(&line)?;
        for (at, (person, row)) in self.persons.iter().zip(self.rows()).enumerate() {
            line.clear();
            push_text(&mut line, person);
            for cell in row {
                line.push(b',');
                match cell {
                    None => {}
                    Some(digit @ 0..=9) => line.push(b'0' + digit as u8),
                    Some(points) => write!(line, "{points}")?,
                }
            }
            for (_, value) in constants {
                write!(line, ",{value}")?;
            }
            if let Some(weights) = weights {
                write!(line, ",{}", Cell::from(weights[at]).text())?;
            }
            if let Some(groups) = groups {
                line.push(b',');
                push_text(&mut line, groups[at].as_deref().unwrap_or_default());
            }
            line.push(b'\n');
            to.write_all(&line)?;
        }
        Ok(())
    }
}

/// Quotes as the csv crate does, whose writer is too slow for cells of one digit.
fn push_text(line: &mut Vec<u8>, text: &str) {
    let text = guard(text);
    if text.contains([',', '"', '\n', '\r']) {
        line.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        line.extend_from_slice(text.as_bytes());
    }
}
