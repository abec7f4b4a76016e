//! The item × factor map, with the items' text and the words that score highest on each factor.

use super::{Figures, MOST_DRAWN, Words};
use crate::data::fit::Fit;
use crate::data::ids::{IdIndex, ItemId};
use crate::data::items::ItemBank;
use crate::data::scores::{Scores, Unit};
use crate::data::table::Table;
use crate::engine::{Format, Halt, InputKind};
use crate::factor::factor_scores::regression_scores;
use crate::ops::report::study::{Step, Study};
use crate::report::document::{Exhibit, Figure};
use crate::report::drawing::colour::Colour;
use crate::report::drawing::grid::{Grid, Row, Tile};
use crate::row;
use std::collections::BTreeMap;

const TOP_WORDS: usize = 10;

pub fn figures(study: &Study) -> Figures {
    let mut figures = Vec::new();
    let adopted = study
        .published(&["adopt"])
        .flat_map(|stage| stage.available().take(MOST_DRAWN));
    let few = study
        .published(&["factor"])
        .filter(|stage| stage.tasks.len() <= MOST_DRAWN);
    let has_adopted = adopted.clone().next().is_some();
    for step in adopted.chain(few.flat_map(|stage| stage.available())) {
        if let Some(fit) = step.open::<Fit>("result.json")? {
            let folded = has_adopted && step.stage.op.name != "adopt";
            figures.push(Figure {
                folded,
                ..map(step, &fit)?
            });
        }
    }
    Ok(figures)
}

/// A row's text for each item id, from the banks that a task was made from.
pub struct Texts(BTreeMap<ItemId, String>);

impl Texts {
    pub fn behind(step: Step) -> Result<Self, Halt> {
        let study = step.stage.study;
        let mut steps = Vec::from_iter(study.behind([step].into_iter()));
        steps.sort();
        let steps = steps
            .into_iter()
            .filter_map(|read| study.step(read))
            .chain([step]);
        // Scores brought as a file have no bank behind them, but the pipeline may have just one.
        let banks = Vec::from_iter(
            study
                .stages()
                .filter(|stage| stage.op.name == "items")
                .flat_map(|stage| stage.steps()),
        );
        let only = banks.first().copied().filter(|_| banks.len() == 1);
        let cited = steps.chain(only).filter(|_| study.settings.item_text).find_map(|step| {
            let is_bank = |kind: &InputKind| matches!(kind, InputKind::One { format } if format == ItemBank::NAME);
            let mut inputs = step.stage.op.parameters.iter().filter(|it| it.input.as_ref().is_some_and(is_bank));
            inputs.find_map(|parameter| step.input(&parameter.name))
        });
        let bank: Option<ItemBank> = cited.map(|cited| study.task.open(&cited)).transpose()?;
        Ok(Self(
            bank.into_iter()
                .flat_map(|bank| bank.items)
                .map(|item| (item.id, item.text))
                .collect(),
        ))
    }

    pub fn of(&self, item: &ItemId) -> String {
        self.0.get(item).cloned().unwrap_or_default()
    }
}

/// The scores that a `factor` task read.
pub fn fitted_scores(step: Step) -> Result<Option<Scores>, Halt> {
    step.input("scores")
        .map(|cited| step.stage.study.task.open(&cited))
        .transpose()
}

/// The task that made a fit: this one, or the one that it adopted.
fn fitter<'a>(step: Step<'a>, fit: &Fit) -> Result<Option<Step<'a>>, Halt> {
    for member in step.read_as("fits") {
        if member
            .open::<Fit>("result.json")?
            .is_some_and(|it| it.outcome == fit.outcome)
        {
            return fitter(member, fit);
        }
    }
    Ok((step.stage.op.name == "factor").then_some(step))
}

/// `.42`, `−.07`: a loading as tables of them are printed.
pub fn short(loading: f64) -> String {
    format!("{loading:.2}")
        .replace("-0.00", "0.00")
        .replace('-', "−")
        .replacen("0.", ".", usize::from(loading.abs() < 0.995))
}

/// Items under the column on which each loads most, the strongest first. An item with no such column comes last.
pub fn by_strongest(items: usize, strongest: impl Fn(usize) -> Option<(usize, f64)>) -> Vec<usize> {
    let mut order =
        Vec::from_iter((0..items).map(|item| (strongest(item).unwrap_or((usize::MAX, 0.0)), item)));
    order.sort_by(|((a, a_size), _), ((b, b_size), _)| a.cmp(b).then(b_size.total_cmp(a_size)));
    order.into_iter().map(|(_, item)| item).collect()
}

fn map(step: Step, fit: &Fit) -> Result<Figure, Halt> {
    let (solution, selected, factors, texts) = (
        &fit.solution,
        fit.selected(),
        fit.factors(),
        Texts::behind(step)?,
    );
    let tile = |item: usize, factor: usize| {
        let (loading, pip, is_selected) = (
            solution.loadings[(item, factor)],
            solution.pip[(item, factor)],
            selected[(item, factor)],
        );
        let support = match pip {
            Some(pip) => format!("PIP {pip:.2}"),
            None => (if is_selected {
                "imposed"
            } else {
                "fixed at zero"
            })
            .into(),
        };
        Tile::new(
            Colour::signed(loading),
            if is_selected {
                short(loading)
            } else {
                String::new()
            },
        )
        .with_bar(pip)
        .framed(is_selected && pip.is_none())
        .with_tip(format!(
            "{} on {}: {loading:.3}, {support}",
            fit.items()[item],
            factors[factor]
        ))
    };
    let strongest = |item: usize| {
        let groups =
            (fit.general_columns()..factors.len()).filter(|&factor| selected[(item, factor)]);
        groups
            .map(|factor| (factor, solution.loadings[(item, factor)].abs()))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let row = |item: usize| Row {
        label: fit.items()[item].to_string(),
        note: texts.of(&fit.items()[item]),
        tiles: (0..factors.len())
            .map(|factor| tile(item, factor))
            .collect(),
    };
    let grid = Grid {
        rows: by_strongest(fit.items().len(), strongest)
            .into_iter()
            .map(row)
            .collect(),
        columns: factors.clone(),
        legend: vec![
            (
                Tile::new(Colour::signed(0.6), short(0.6)),
                "selected, positive",
            ),
            (
                Tile::new(Colour::signed(-0.6), short(-0.6)),
                "selected, negative",
            ),
            (
                Tile::new(Colour::signed(0.6), short(0.6)).framed(true),
                "imposed",
            ),
            (
                Tile::blank().with_bar(Some(0.4)),
                "the line is the PIP, here .4",
            ),
        ],
    };
    let caption = format!(
        "Signed loadings of the {} model{}. A number marks a cell that is imposed or has a PIP of at least {}. Hover over a cell or a text for more.",
        fit.outcome.structure.name(),
        if fit.outcome.converged {
            ""
        } else {
            ", which did NOT converge"
        },
        fit.outcome.pip_threshold
    );
    let words = Words {
        name: "map",
        title: "Items on factors",
        caption: &caption,
    };
    let companion = top_words(step, fit)?.map(|table| Exhibit {
        name: step.stage.study.name(&format!("words-{}", step.name())),
        title: format!("Top words: {}", step.name()),
        about:
            "The corpus words with the highest regression scores on each factor, the highest first."
                .into(),
        table,
        axes: 1,
    });
    let texts = grid
        .rows
        .iter()
        .filter(|row| !row.note.is_empty())
        .map(|row| (row.label.clone(), row.note.clone()))
        .collect();
    Ok(Figure {
        companion,
        texts,
        ..words.of_step(step, grid.draw(), fit.cells_table())
    })
}

fn top_words(step: Step, fit: &Fit) -> Result<Option<Table>, Halt> {
    let scores = fitter(step, fit)?.map(fitted_scores).transpose()?.flatten();
    let Some(scores) = scores.filter(|scores| scores.unit() == Unit::Word) else {
        return Ok(None);
    };
    let index = IdIndex::new(scores.items())?;
    let columns: Option<Vec<usize>> = fit
        .items()
        .iter()
        .map(|item| index.position(item))
        .collect();
    let scores = scores.only(&columns.ok_or("the fit has an item that its scores lack")?)?;
    Ok(
        regression_scores(&fit.solution, scores.standardized()?).map(|standing| {
            let mut table = Table::new(["factor", "top_words"]);
            for (factor, standing) in fit.factors().into_iter().zip(standing.columns()) {
                let mut words = Vec::from_iter(scores.words().iter().zip(standing));
                words.sort_by(|a, b| b.1.total_cmp(a.1));
                table.push(row![
                    factor,
                    Vec::from_iter(words.iter().take(TOP_WORDS).map(|(word, _)| word.as_str()))
                        .join(", ")
                ]);
            }
            table
        }),
    )
}
