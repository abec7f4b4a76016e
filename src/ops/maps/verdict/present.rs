//! A verdict as tables, findings and a figure.

use crate::ops::prelude::*;
use numerics::statistics::permutation_test::Tested;
use report::drawing::{dots::dots, plot::Axis};

/// From this congruence on, a trait that is beyond chance holds in full.
const HOLDS_FROM: f64 = 0.7;
/// An item whose mean correlation with its own trait is below this seems keyed wrongly.
const AGAINST_BELOW: f64 = -0.1;
const MOST_NAMED: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    pub has_ratings: bool,
    pub overall: Tested,
    pub traits: Vec<(String, Option<Tested>)>,
    pub items: Vec<Placed>,
}

/// An item's own trait, and those that it is nearest to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    pub id: ItemId,
    pub own: Option<usize>,
    pub in_text: Option<usize>,
    pub in_ratings: Option<usize>,
    /// Its mean correlation with its own trait's other items.
    pub own_r: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Holds,
    Partly,
    Chance,
}

impl Grade {
    fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Partly => "holds in part",
            Self::Chance => "no better than chance",
        }
    }
}

impl Found {
    /// A trait is beyond chance only if the whole is, so that testing many does not make one seem so.
    fn grade(&self, test: Option<Tested>) -> Option<Grade> {
        test.map(|test| match test.observed {
            _ if !(test.is_beyond_chance() && self.overall.is_beyond_chance()) => Grade::Chance,
            HOLDS_FROM.. => Grade::Holds,
            _ => Grade::Partly,
        })
    }

    fn name(&self, category: Option<usize>) -> Option<&String> {
        category.map(|at| &self.traits[at].0)
    }

    pub fn summary(&self) -> Table {
        let Tested {
            observed,
            chance,
            chance_95,
            p,
        } = self.overall;
        let against = if self.has_ratings {
            "ratings"
        } else {
            "categories"
        };
        Table::single(record![
            "r" = observed,
            "chance_r" = chance,
            "chance_r_95" = chance_95,
            "p" = p,
            "against" = against,
            "items" = self.items.len()
        ])
    }

    pub fn traits_table(&self) -> Table {
        let mut table = Table::new(["trait", "congruence", "chance", "chance_95", "p", "verdict"]);
        for (name, test) in &self.traits {
            let mut cells = row![name];
            cells.extend(test.iter().flat_map(|it| {
                row![
                    it.observed,
                    it.chance,
                    it.chance_95,
                    it.p,
                    self.grade(*test).map(Grade::name)
                ]
            }));
            table.push(cells);
        }
        table
    }

    pub fn items_table(&self) -> Table {
        let mut table = Table::default();
        for item in &self.items {
            table.add(record![
                "item" = &item.id,
                "trait" = self.name(item.own),
                "in_text" = self.name(item.in_text),
                "in_ratings" = self.name(item.in_ratings),
                "own_trait_r" = item.own_r
            ]);
        }
        table
    }

    pub fn findings(&self) -> Vec<Finding> {
        let findings = [
            Some(
                Finding::result(self.sentence())
                    .answering(DOES_IT_HOLD)
                    .shown_in("traits.csv"),
            ),
            self.strays().map(|it| {
                Finding::result(it)
                    .answering(WHICH_ITEMS)
                    .shown_in("items.csv")
            }),
            self.miskeyed().map(|it| {
                Finding::caution(it)
                    .answering(WHICH_ITEMS)
                    .shown_in("items.csv")
            }),
            self.doubt()
                .map(|it| Finding::caution(it).shown_in("items.csv")),
        ];
        findings.into_iter().flatten().collect()
    }

    fn sentence(&self) -> String {
        let Tested {
            observed,
            chance_95,
            p,
            ..
        } = self.overall;
        let alike = if self.has_ratings {
            "go together in the ratings"
        } else {
            "share a category"
        };
        let figures = format!(
            "r = {observed:.2}, where shuffled texts reach {chance_95:.2} one time in twenty; p = {p:.3}"
        );
        if !self.overall.is_beyond_chance() {
            return format!(
                "Not beyond chance: these data do not show that items alike in text {alike} ({figures})."
            );
        }
        let extent = if observed < 0.3 {
            "Weakly"
        } else if observed < 0.6 {
            "In part"
        } else {
            "Largely"
        };
        let parts = [Grade::Holds, Grade::Partly, Grade::Chance]
            .into_iter()
            .filter_map(|grade| {
                let named = self
                    .traits
                    .iter()
                    .filter(|it| self.grade(it.1) == Some(grade));
                let names = Vec::from_iter(named.map(|it| &it.0));
                (!names.is_empty() && self.traits.len() > 1).then(|| {
                    format!(
                        " For {} the match {}{}.",
                        joined(&names),
                        if grade == Grade::Chance { "is " } else { "" },
                        grade.name()
                    )
                })
            });
        format!(
            "{extent}: items alike in text tend to {alike} ({figures}).{}",
            String::from_iter(parts)
        )
    }

    /// The items that go with another trait in the text than in the ratings or, without ratings, in the bank.
    fn strays(&self) -> Option<String> {
        let stray = |item: &Placed| {
            let other = if self.has_ratings {
                item.in_ratings
            } else {
                item.own
            };
            let (in_text, other) = (self.name(item.in_text)?, self.name(other)?);
            (in_text != other).then(|| format!("{} ({in_text}, not {other})", item.id))
        };
        let strays = Vec::from_iter(self.items.iter().filter_map(stray));
        (!strays.is_empty() && self.overall.is_beyond_chance()).then(|| {
            let than = if self.has_ratings {
                "in the ratings"
            } else {
                "in the bank"
            };
            let named = base::wording::listed(&strays, MOST_NAMED);
            format!("Read as another category in the text than {than}: {named}.")
        })
    }

    fn miskeyed(&self) -> Option<String> {
        let against = self
            .items
            .iter()
            .filter(|it| it.own_r.is_some_and(|r| r < AGAINST_BELOW));
        let ids = Vec::from_iter(against.map(|it| &it.id));
        (!ids.is_empty()).then(|| {
            format!(
                "Rated against their own trait, so check the bank's `keying`: {}.",
                joined(&ids)
            )
        })
    }

    /// Whether the traits are there to be found at all.
    fn doubt(&self) -> Option<String> {
        if self.traits.len() == 1 {
            return Some("The bank has one trait, so the verdict is only on which of its items go together most. It cannot show that the text measures that trait.".into());
        }
        let placed = Vec::from_iter(self.items.iter().filter_map(|it| it.own.zip(it.in_ratings)));
        let elsewhere = placed.iter().filter(|(own, rated)| own != rated).count();
        (3 * elsewhere > placed.len()).then(|| {
            format!("The ratings themselves put {elsewhere} of {} items with another trait than the bank does, so they may hold fewer traits, or others.", placed.len())
        })
    }
}

pub fn figure(task: TaskView) -> Result<Option<Figure>> {
    let found: Found = task.kept()?;
    let rows = found.traits.iter().map(|(name, test)| {
        (
            name.clone(),
            [test.map(|it| it.observed), test.map(|it| it.chance_95)],
        )
    });
    let drawing = dots(
        ["the true texts", "shuffled texts, one time in twenty"],
        rows,
        Axis::new("congruence", &[0.0, 1.0]),
        None,
    );
    let against = if found.has_ratings {
        "the ratings"
    } else {
        "the bank"
    };
    let caption = format!(
        "How alike each category's loadings are in the text and in {against}. A dot well to the right of its square is beyond chance."
    );
    task.figure(&caption, drawing, "traits.csv")
}
