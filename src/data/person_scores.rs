//! What a response model says of each pattern of answers, and the table of that by person.

use numerics::response::gdina::Classification;
use numerics::response::irt::Ability;
use std::io::Write;
use tables::table::guard;

pub enum PersonScores {
    /// With the attributes' names.
    Mastery(Vec<String>, Classification),
    Theta(Vec<Ability>),
}

impl PersonScores {
    pub fn log_likelihood(&self, pattern: usize) -> f64 {
        match self {
            Self::Mastery(_, found) => found.log_likelihoods[pattern],
            Self::Theta(abilities) => abilities[pattern].log_likelihood,
        }
    }

    /// Writes a row for each person's id and pattern. It makes no cells, since there may be millions.
    pub fn write_csv<'a>(
        &self,
        persons: impl Iterator<Item = (&'a str, usize)>,
        to: impl Write,
    ) -> csv::Result<()> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(to);
        match self {
            Self::Mastery(attributes, found) => {
                let names: Vec<_> = attributes.iter().map(|name| guard(name)).collect();
                writer.serialize(("person", names, "map_class"))?;
                for (person, pattern) in persons {
                    let mastery = found.mastery.row(pattern).to_slice();
                    let class = found.likeliest[pattern].digits(attributes.len());
                    writer.serialize((guard(person), mastery, class))?;
                }
            }
            Self::Theta(abilities) => {
                writer.serialize(["person", "theta", "sd"])?;
                for (person, pattern) in persons {
                    let Ability {
                        mean, deviation, ..
                    } = abilities[pattern];
                    writer.serialize((guard(person), mean, deviation))?;
                }
            }
        }
        Ok(writer.flush()?)
    }
}
