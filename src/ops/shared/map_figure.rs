//! Draws a map: items on factors, with the items' text and the words that score highest on each factor.

use crate::ops::prelude::*;
use crate::values::cell_support::CellSupport;
use crate::values::exploratory::Exploratory;
use crate::values::fit_matching::NamedMap;
use crate::values::items::Item;
use crate::values::scores::Rows;
use flow::engine::Format;
use numerics::factor::composition::{Composition, compose};
use numerics::factor::design::Constraint;
use numerics::factor::factor_scores::regression_scores;
use report::document::CaptionedTable;
use report::drawing::colour::Colour;
use report::drawing::grid::{Grid, Row, Tile};
use std::collections::BTreeMap;

const TOP_WORDS: usize = 10;
const TOP_ITEMS: usize = 4;
const ON_TEXT: &str = " A loading says that an item's text goes with a factor, and is not a cognitive requirement. Rows of scores are no independent sample, so BIC and the fit indices are descriptive.";

pub const fn map_spec(title: &'static str, draw: Draw) -> FigureSpec {
    MAP.figure("map", title, draw)
}

/// The items of the nearest bank that the task was made from.
fn bank_items(task: TaskView) -> Result<BTreeMap<ItemId, Item>> {
    let study = task.stage.study;
    let mut behind = Vec::from_iter(study.behind([task].into_iter()));
    behind.sort();
    let tasks = behind.into_iter().filter_map(|read| study.task(read));
    let mut bank = tasks
        .chain([task])
        .find_map(|it| it.input::<ItemBank>().transpose());
    // Scores brought as a file have no bank behind them, but the pipeline may have just one.
    let makes_banks = |stage: &StageView| {
        stage
            .op
            .outputs
            .iter()
            .any(|it| it.format == Some(ItemBank::NAME))
    };
    let mut makers = study
        .stages()
        .filter(makes_banks)
        .flat_map(StageView::all_tasks);
    if let (None, Some(only), None) = (&bank, makers.next(), makers.next()) {
        bank = only.input::<ItemBank>().transpose();
    }
    let items = bank.transpose()?.into_iter().flat_map(|bank| bank.items);
    Ok(items.map(|item| (item.id.clone(), item)).collect())
}

/// `.42`, `−.07`: a loading as tables of them are printed.
fn short(loading: f64) -> String {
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

/// `fitter` is the task that read the scores: this one, or the one whose fit it adopted.
pub fn fitted(task: TaskView, fit: &Fit, fitter: Option<TaskView>) -> Result<Figure> {
    let fitter = fitter.filter(|_| fit.unit == Unit::Word);
    let scores = fitter.map(TaskView::input::<Scores>).transpose()?;
    let scores = scores.flatten().filter(|it| it.rows() == Rows::Words);
    let caption = format!(
        "Signed loadings of the {} model of {}{}. A number marks a cell that is imposed or has a PIP of at least {}.{}",
        fit.outcome.structure.name(),
        match (&scores, fit.unit) {
            (Some(_), _) => "the words' scores",
            (None, Unit::Word) => "the scores",
            (None, Unit::Dimension) => "the items' vectors",
            (None, Unit::Person) => "people's ratings",
        },
        if fit.outcome.converged {
            ""
        } else {
            ", which did NOT converge"
        },
        fit.outcome.pip_threshold,
        if fit.unit == Unit::Person {
            ""
        } else {
            ON_TEXT
        }
    );
    let words = scores
        .map(|scores| top_words(&scores, fit))
        .transpose()?
        .flatten();
    let about = match words {
        Some(_) => {
            "What each factor is: the corpus words with the highest regression scores on it, its leading items, and the categories of all its items."
        }
        None => "What each factor is: its leading items, and the categories of all its items.",
    };
    let companion = Some(CaptionedTable::companion(
        "words",
        "What each factor is",
        about,
        described(fit, words)?,
    ));
    Ok(Figure {
        companion,
        ..map(task, caption, &fit.named_map(), fit.cells_table())?
    })
}

/// For the ops that rotate exploratory factors. A stage of many tasks is left to its tables.
pub fn exploratory(stage: StageView) -> Result<Vec<Figure>> {
    StageView::draw_first(
        stage.available().filter(|_| stage.has_few_tasks()),
        |task| {
            let fit: Exploratory = task.load("result.json")?;
            let of = fit.rows.map_or("cosines", |_| "correlations");
            let caption = format!(
                "Rotated loadings from the items' {of}. A number marks a loading beyond ±{}.",
                fit.threshold
            );
            let emphasis = if matches!(fit.rows, Some((Unit::Person, _))) {
                Emphasis::Plain
            } else {
                Emphasis::Secondary
            };
            Ok(Some(Figure {
                emphasis,
                ..map(task, caption, &fit.named_map(), fit.cells_table())?
            }))
        },
    )
}

fn map(task: TaskView, mut caption: String, named: &NamedMap, data: Table) -> Result<Figure> {
    let NamedMap {
        items,
        factors,
        map,
        ..
    } = named;
    let (solution, selected, bank) = (map.solution, map.selected(), bank_items(task)?);
    let supports = task.readers().filter_map(|it| it.output::<CellSupport>());
    let recurrence = supports
        .filter(|it| it.selected.dim() == selected.dim())
        .max_by_key(|it| it.fits)
        .filter(|it| it.fits > 1);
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
        let share = recurrence
            .as_ref()
            .and_then(|it| it.share(cell))
            .filter(|_| pip.is_some());
        let text = match share {
            _ if !selected[cell] => String::new(),
            Some(..CellSupport::RECURS_FROM) => format!("({})", short(loading)),
            _ => short(loading),
        };
        Tile::new(Colour::signed(loading), text)
            .with_bar(share.or(pip))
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
    let is_reversed = |id: &ItemId| {
        bank.get(id)
            .is_some_and(|it| it.is_reversed().unwrap_or(false))
    };
    let row = |item: usize| {
        let (id, tiles) = (
            &items[item],
            (0..factors.len()).map(|factor| tile((item, factor))),
        );
        let text = bank
            .get(id)
            .filter(|_| task.stage.study.disclosure.item_text);
        let label = format!("{id}{}", if is_reversed(id) { " (R)" } else { "" });
        Row::new(label, tiles).with_note(text.map(|it| it.text.clone()).unwrap_or_default())
    };
    if items.iter().any(is_reversed) {
        caption += " (R) marks a reversed item.";
    }
    if let Some(CellSupport { fits, .. }) = recurrence {
        caption += &format!(
            " The map was fitted again {fits} times, and a number in brackets came back in under {:.0}% of them.",
            100.0 * CellSupport::RECURS_FROM
        );
    }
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
            recurrence.as_ref().map_or(
                "the line is the PIP, here .4",
                |_| "the line is the share of refits that select it, here .4",
            ),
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
    Ok(Figure::new(caption, grid.draw_with_table(), data))
}

/// A row for each factor, by which one that has only a number can be known.
fn described(fit: &Fit, words: Option<Vec<String>>) -> Result<Table> {
    let (mut table, design, index) = (Table::default(), &fit.design, IdIndex::new(fit.items())?);
    for (factor, (name, Composition { mapped, .. })) in
        fit.factors().iter().zip(compose(fit.map())).enumerate()
    {
        let count = |members: &Vec<ItemId>| {
            members
                .iter()
                .filter_map(|it| index.position(it))
                .filter(|it| mapped.contains(it))
                .count()
        };
        let mut counts = Vec::from_iter(
            design
                .factors
                .iter()
                .zip(design.categories.iter().map(count))
                .filter(|it| it.1 > 0),
        );
        counts.sort_by_key(|it| std::cmp::Reverse(it.1));
        let leading = Vec::from_iter(mapped.iter().take(TOP_ITEMS).map(|&it| &fit.items()[it]));
        let mut cells = record!["factor" = name];
        cells.extend(
            words
                .as_ref()
                .map(|it| ("top_words", Cell::from(&it[factor]))),
        );
        cells.extend(record![
            "leading_items" = first_few(&leading),
            "categories" = first_few(&Vec::from_iter(
                counts
                    .iter()
                    .map(|(name, count)| format!("{name}: {count}"))
            ))
        ]);
        table.add(cells);
    }
    Ok(table)
}

/// For each factor, the highest first.
fn top_words(scores: &Scores, fit: &Fit) -> Result<Option<Vec<String>>> {
    let index = IdIndex::new(scores.items())?;
    let columns: Option<Vec<usize>> = fit
        .items()
        .iter()
        .map(|item| index.position(item))
        .collect();
    let scores = scores.only(&columns.ok_or("the fit has an item that its scores lack")?)?;
    let top = |standing: ndarray::ArrayView1<f64>| {
        let mut words = Vec::from_iter(scores.words().iter().zip(standing));
        words.sort_by(|a, b| b.1.total_cmp(a.1));
        Vec::from_iter(words.iter().take(TOP_WORDS).map(|(word, _)| word.as_str())).join(", ")
    };
    let standing = regression_scores(&fit.solution, scores.standardized()?);
    Ok(standing.map(|it| it.columns().into_iter().map(top).collect()))
}
