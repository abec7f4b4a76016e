//! What the response models' ops ask before a fit: whether the data identify it, and whether it fits in memory.

use super::sample::Sample;
use base::memory::{self, Reservation};
use base::wording::{counted, first_few, grouped};
use flow::engine::{FINDINGS_FILE, Halt, Task};
use numerics::response::gdina::Settings;
use numerics::response::identification::{self, Caution, FEW, Unidentified};
use numerics::response::{Requirements, footprint};

/// The names of a model's items and attributes, for its reasons and cautions.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    pub sample: &'a Sample,
    pub attributes: &'a [String],
}

impl Named<'_> {
    /// The cautions on a G-DINA fit of this Q. Unavailable if the fit would mean nothing.
    pub fn identify(self, q: &Requirements, settings: &Settings) -> Result<Vec<Caution>, Halt> {
        identification::gdina(&self.sample.patterns, q, settings).map_err(|it| self.unavailable(it))
    }

    /// As `identify`, for a Q that is yet to be revised, which may give an attribute more items.
    pub fn identify_start(self, q: &Requirements, settings: &Settings) -> Result<(), Halt> {
        match identification::gdina(&self.sample.patterns, q, settings) {
            Ok(_) | Err(Unidentified::OneItem { .. }) => Ok(()),
            Err(cause) => Err(self.unavailable(cause)),
        }
    }

    /// Sets aside the memory of a G-DINA fit.
    pub fn reserve(self, q: &Requirements, settings: &Settings) -> Result<Reservation, Halt> {
        let job = format!(
            "a fit of {} with {} ({} classes)",
            self.sample.size(),
            counted(q.attributes(), "attribute"),
            grouped(q.classes())
        );
        let bytes = footprint::gdina(&self.sample.patterns, q, settings);
        Ok(memory::reserve(job, bytes)?)
    }

    pub fn unavailable(self, cause: Unidentified) -> Halt {
        Halt::unavailable(format!(
            "the model is not identified: {}",
            self.cause(&cause)
        ))
    }

    /// Writes these cautions, and then the op's other findings, if there are any.
    pub fn save_findings(
        self,
        task: &Task,
        cautions: &[Caution],
        others: Option<String>,
    ) -> Result<(), Halt> {
        let lines = cautions.iter().map(|it| self.caution(it) + "\n");
        match lines.chain(others).collect::<String>() {
            text if text.is_empty() => Ok(()),
            text => task.write(FINDINGS_FILE, text.as_bytes()),
        }
    }

    fn cause(self, cause: &Unidentified) -> String {
        match cause {
            &Unidentified::TooFewPersons {
                persons,
                parameters,
            } => format!(
                "there are too few persons, {persons} for {}",
                counted(parameters, "parameter")
            ),
            &Unidentified::TooFewAnswers {
                answers,
                parameters,
            } => format!(
                "there are too few answers, {} for {}; it needs more persons, or fewer parameters",
                grouped(answers),
                counted(parameters, "parameter")
            ),
            Unidentified::NoVariation => {
                "every item is constant: all who answered it got it right, or all got it wrong"
                    .into()
            }
            Unidentified::TooFewItems {
                items,
                parameters,
                freedom,
            } => format!(
                "too few items were answered together: the response patterns of {} can determine at most {}, and the model has {}",
                self.items(items),
                counted(*freedom, "parameter"),
                grouped(*parameters)
            ),
            &Unidentified::NoItem(attribute) => format!(
                "no item that anyone answered has the Q matrix's attribute {}",
                self.attributes(&[attribute])
            ),
            &Unidentified::OnlyConstantItems(attribute) => format!(
                "every item of the attribute {} is constant: all who answered it got it right, or all got it wrong",
                self.attributes(&[attribute])
            ),
            &Unidentified::OneItem { attribute, item } => format!(
                "only one item, {}, measures the attribute {}, so its mastery cannot be told from guessing and slipping; \
                 give the attribute more items, or remove it from the Q matrix",
                self.items(&[item]),
                self.attributes(&[attribute])
            ),
            &Unidentified::SameColumn([one, other]) => format!(
                "the attributes {} and {} have the same column in the Q matrix, over the items whose answers vary, \
                 so nothing tells them apart; merge them, or add items that require only one",
                self.attributes(&[one]),
                self.attributes(&[other])
            ),
            Unidentified::NoFiniteSlope => {
                "every slope grows without bound, since the items order the persons without error"
                    .into()
            }
        }
    }

    fn caution(self, caution: &Caution) -> String {
        match caution {
            Caution::ConstantItems(items) => format!(
                "All or none got these items right, so they measure nothing and their estimates are only bounds: {}.",
                self.items(items)
            ),
            Caution::FewAnswers(items) => format!(
                "Fewer than {FEW} persons answered these items, so their estimates are rough: {}.",
                self.items(items)
            ),
            &Caution::MoreParametersThanPersons { parameters, persons } => format!(
                "The model has {} parameters for {} persons, so many of its estimates are rough.",
                grouped(parameters),
                grouped(persons)
            ),
            Caution::FewItems(attributes) => format!(
                "Fewer than three items measure these attributes, so their prevalence and mastery are weakly determined: {}.",
                self.attributes(attributes)
            ),
            Caution::NeverAlone(attributes) => format!(
                "No item requires these attributes alone, so under this model some classes answer alike, and the answers cannot say who masters them there: {}.",
                self.attributes(attributes)
            ),
            &Caution::NeverTogether([one, other]) => format!(
                "No one answered items of both {} and {}, so the answers do not say how the two go together, in a class or in a person.",
                self.attributes(&[one]),
                self.attributes(&[other])
            ),
            Caution::HigherOrderOfFew => {
                "Fewer than three attributes do not identify the higher-order slopes and intercepts. Use the saturated distribution, which fits as well with fewer parameters.".into()
            }
            &Caution::LowRank { rank, size } => format!(
                "The answers determine only {} of the {} item parameters. Probabilities of groups that almost no one is in (`expected_n`) are arbitrary, whatever their standard errors.",
                grouped(rank),
                grouped(size)
            ),
            Caution::RunawaySlopes(items) => format!(
                "The slopes of these items grow without bound and were stopped, so θ may look surer than it is: {}. Look for duplicate items, or too few persons.",
                self.items(items)
            ),
            Caution::NoStandardErrors => {
                "The likelihood is flat in some direction, so some estimates are arbitrary and there are no standard errors.".into()
            }
        }
    }

    fn items(self, places: &[usize]) -> String {
        quoted(self.sample.items(), places)
    }

    fn attributes(self, places: &[usize]) -> String {
        quoted(self.attributes, places)
    }
}

fn quoted(names: &[impl std::fmt::Display], places: &[usize]) -> String {
    first_few(&Vec::from_iter(
        places.iter().map(|&at| format!("`{}`", names[at])),
    ))
}
