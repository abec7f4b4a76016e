//! What a response model says of each pattern of answers, and the table of that by person.

use numerics::response::gdina::Classification;
use numerics::response::irt::Ability;
use numerics::response::mirt;
use std::io::Write;
use tables::table::{distinct_names, guard};

pub enum PersonScores {
    /// With the attributes' names.
    Mastery(Vec<String>, Classification),
    Theta(Vec<Ability>),
    /// With the factors' names.
    Factors(Vec<String>, mirt::Scores),
}

/// One row of the table.
pub struct Person<'a> {
    pub id: &'a str,
    pub answers: usize,
    /// `None` if no answer says anything of the person, whose score would only be the prior.
    pub pattern: Option<usize>,
}

impl PersonScores {
    pub fn log_likelihood(&self, pattern: usize) -> f64 {
        match self {
            Self::Mastery(_, found) => found.log_likelihoods[pattern],
            Self::Theta(abilities) => abilities[pattern].log_likelihood,
            Self::Factors(_, found) => found.log_likelihoods[pattern],
        }
    }

    /// Writes a row for each person. It builds no `Table`, since there may be millions of persons.
    pub fn write_csv<'a>(
        &self,
        persons: impl Iterator<Item = Person<'a>>,
        to: impl Write,
    ) -> csv::Result<()> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(to);
        match self {
            Self::Mastery(attributes, found) => {
                let names = distinct_names(
                    ["person", "map_class", "answers"]
                        .into_iter()
                        .chain(attributes.iter().map(String::as_str)),
                );
                let names = Vec::from_iter(names[3..].iter().map(|name| guard(name)));
                writer.serialize(("person", names, "map_class", "answers"))?;
                let blanks = vec![""; attributes.len() + 1];
                for person in persons {
                    let (id, answers) = (guard(person.id), person.answers);
                    let Some(pattern) = person.pattern else {
                        writer.serialize((id, &blanks, answers))?;
                        continue;
                    };
                    let mastery = found.mastery.row(pattern).to_slice();
                    let class = found.likeliest[pattern].digits(attributes.len());
                    writer.serialize((id, mastery, class, answers))?;
                }
            }
            Self::Factors(factors, found) => {
                let names = |prefix: &str| {
                    Vec::from_iter(factors.iter().map(|it| format!("{prefix}_{it}")))
                };
                writer.serialize(("person", names("theta"), names("sd"), "answers"))?;
                let blanks = vec![""; 2 * factors.len()];
                for person in persons {
                    let (id, answers) = (guard(person.id), person.answers);
                    match person.pattern {
                        Some(pattern) => writer.serialize((
                            id,
                            found.moments.row(pattern).to_slice(),
                            answers,
                        ))?,
                        None => writer.serialize((id, &blanks, answers))?,
                    }
                }
            }
            Self::Theta(abilities) => {
                writer.serialize(["person", "theta", "sd", "answers"])?;
                for person in persons {
                    let (id, answers) = (guard(person.id), person.answers);
                    let ability = person.pattern.map(|pattern| abilities[pattern]);
                    let (mean, deviation) = ability.map(|it| (it.mean, it.deviation)).unzip();
                    writer.serialize((id, mean, deviation, answers))?;
                }
            }
        }
        Ok(writer.flush()?)
    }
}
