//! The item × factor map, with the items' text and the words that score highest on each factor.

use super::{Figures, MOST_DRAWN, Words};
use crate::data::exploratory::Exploratory;
use crate::data::fit::Fit;
use crate::data::fit_reading::NamedMap;
use crate::data::ids::{IdIndex, ItemId};
use crate::data::items::ItemBank;
use crate::data::scores::{Rows, Scores, Unit};
use crate::ops::report::study::{Step, Study};
use flow::engine::{Format, Halt, InputKind};
use numerics::factor::design::Constraint;
use numerics::factor::factor_scores::regression_scores;
use report::document::{Exhibit, Figure};
use report::drawing::colour::Colour;
use report::drawing::grid::{Grid, Row, Tile};
use std::collections::BTreeMap;
use tables::row;
use tables::table::Table;

const TOP_WORDS: usize = 10;

pub fn figures(study: &Study) -> Figures {
    let mut figures = Vec::new();
    let adopted = study
        .published(&["adopt"])
        .flat_map(|stage| stage.available().take(MOST_DRAWN));
    let few = |ops| {
        study
            .published(ops)
            .filter(|stage| stage.tasks.len() <= MOST_DRAWN)
            .flat_map(|stage| stage.available())
    };
    let has_adopted = adopted.clone().next().is_some();
    for step in adopted.chain(few(&["factor"])) {
        if let Some(fit) = step.open::<Fit>("result.json")? {
            let folded = has_adopted && step.stage.op.name != "adopt" && fit.unit() == Unit::Word;
            figures.push(Figure {
                folded,
                ..fitted(step, &fit)?
            });
        }
    }
    for step in few(&["pseudo_factor", "efa"]) {
        if let Some(fit) = step.open::<Exploratory>("result.json")? {
            figures.push(exploratory(step, &fit)?);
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

fn fitted(step: Step, fit: &Fit) -> Result<Figure, Halt> {
    let scores = word_scores(step, fit)?;
    let caption = format!(
        "Signed loadings of the {} model of {}{}. A number marks a cell that is imposed or has a PIP of at least {}.",
        fit.outcome.structure.name(),
        match (&scores, fit.unit()) {
            (Some(_), _) => "the words' scores",
            (None, Unit::Word) => "the scores",
            (None, Unit::Person) => "people's ratings",
        },
        if fit.outcome.converged {
            ""
        } else {
            ", which did NOT converge"
        },
        fit.outcome.pip_threshold
    );
    let top = scores.map(|scores| top_words(&scores, fit));
    let companion = top.transpose()?.flatten().map(|table| Exhibit {
        name: step.stage.study.name(&format!("words-{}", step.name())),
        title: format!("Top words: {}", step.name()),
        about:
            "The corpus words with the highest regression scores on each factor, the highest first."
                .into(),
        table,
        axes: 1,
    });
    let words = Words {
        name: "map",
        title: "Items on factors",
        caption: &caption,
    };
    Ok(Figure {
        companion,
        ..map(step, &words, &fit.named_map(), fit.cells_table())?
    })
}

fn exploratory(step: Step, fit: &Exploratory) -> Result<Figure, Halt> {
    let (title, of) = match fit.rows {
        Some(_) => ("Exploratory factors", "correlations"),
        None => ("Pseudo factor analysis", "cosines"),
    };
    let caption = format!(
        "Rotated loadings from the items' {of}. A number marks a loading beyond ±{}.",
        fit.threshold
    );
    map(
        step,
        &Words {
            name: "map",
            title,
            caption: &caption,
        },
        &fit.named_map(),
        fit.cells_table(),
    )
}

fn map(step: Step, words: &Words, named: &NamedMap, data: Table) -> Result<Figure, Halt> {
    let NamedMap {
        items,
        factors,
        map,
        ..
    } = named;
    let (solution, selected, texts) = (map.solution, map.selected(), Texts::behind(step)?);
    let tile = |cell @ (item, factor): (usize, usize)| {
        let (loading, pip, constraint) = (
            solution.loadings[cell],
            solution.pip[cell],
            solution.constraints[cell],
        );
        let support = match (pip, constraint) {
            (Some(pip), _) => format!(", PIP {pip:.2}"),
            (None, Constraint::Present) => ", imposed".into(),
            (None, Constraint::Free) => String::new(),
            (None, _) => ", fixed at zero".into(),
        };
        Tile::new(
            Colour::signed(loading),
            if selected[cell] {
                short(loading)
            } else {
                String::new()
            },
        )
        .with_bar(pip)
        .framed(constraint == Constraint::Present)
        .with_tip(format!(
            "{} on {}: {loading:.3}{support}",
            items[item], factors[factor]
        ))
    };
    let strongest = |item: usize| {
        let groups =
            (map.general_columns..factors.len()).filter(|&factor| selected[(item, factor)]);
        groups
            .map(|factor| (factor, solution.loadings[(item, factor)].abs()))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let row = |item: usize| Row {
        label: items[item].to_string(),
        note: texts.of(&items[item]),
        tiles: (0..factors.len())
            .map(|factor| tile((item, factor)))
            .collect(),
    };
    let sample = |loading| Tile::new(Colour::signed(loading), short(loading));
    let keys = [
        (true, sample(0.6), "selected, positive"),
        (true, sample(-0.6), "selected, negative"),
        (
            solution
                .constraints
                .iter()
                .any(|it| *it == Constraint::Present),
            sample(0.6).framed(true),
            "imposed",
        ),
        (
            solution.pip.iter().any(Option::is_some),
            Tile::blank().with_bar(Some(0.4)),
            "the line is the PIP, here .4",
        ),
    ];
    let grid = Grid {
        rows: by_strongest(items.len(), strongest)
            .into_iter()
            .map(row)
            .collect(),
        columns: factors.clone(),
        legend: keys
            .into_iter()
            .filter_map(|(is_used, tile, text)| is_used.then_some((tile, text)))
            .collect(),
    };
    let told = grid.rows.iter().filter(|row| !row.note.is_empty());
    let texts = told
        .map(|row| (row.label.clone(), row.note.clone()))
        .collect();
    Ok(Figure {
        texts,
        ..words.of_step(step, grid.draw(), data)
    })
}

/// The scores that a fit was made from, if their rows are known to be words.
fn word_scores(step: Step, fit: &Fit) -> Result<Option<Scores>, Halt> {
    let cited = fitter(step, fit)?.and_then(|fitter| fitter.input("scores"));
    let cited = cited.filter(|_| fit.unit() == Unit::Word);
    let scores = cited.map(|cited| step.stage.study.task.open::<Scores>(&cited));
    Ok(scores.transpose()?.filter(|it| it.rows() == Rows::Words))
}

fn top_words(scores: &Scores, fit: &Fit) -> Result<Option<Table>, Halt> {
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
