//! Draws a map: items on factors, with the items' text and the words that score highest on each factor.

use crate::ops::prelude::*;
use crate::values::exploratory::Exploratory;
use crate::values::fit_matching::NamedMap;
use crate::values::scores::Rows;
use flow::engine::Format;
use numerics::factor::design::Constraint;
use numerics::factor::factor_scores::regression_scores;
use report::document::CaptionedTable;
use report::drawing::colour::Colour;
use report::drawing::grid::{Grid, Row, Tile};
use std::collections::BTreeMap;

const TOP_WORDS: usize = 10;

pub const fn map_spec(title: &'static str, draw: Draw) -> FigureSpec {
    MAP.figure("map", title, draw)
}

/// Each item's text, from the nearest bank that the task was made from.
fn texts(task: TaskView) -> Result<BTreeMap<ItemId, String>> {
    let study = task.stage.study;
    if !study.disclosure.item_text {
        return Ok(BTreeMap::new());
    }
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
    Ok(items.map(|item| (item.id, item.text)).collect())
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
        "Signed loadings of the {} model of {}{}. A number marks a cell that is imposed or has a PIP of at least {}.",
        fit.outcome.structure.name(),
        match (&scores, fit.unit) {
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
    let about =
        "The corpus words with the highest regression scores on each factor, the highest first.";
    let companion = (top.transpose()?.flatten())
        .map(|table| CaptionedTable::companion("words", "Top words", about, table));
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
            map(task, caption, &fit.named_map(), fit.cells_table()).map(Some)
        },
    )
}

fn map(task: TaskView, caption: String, named: &NamedMap, data: Table) -> Result<Figure> {
    let NamedMap {
        items,
        factors,
        map,
        ..
    } = named;
    let (solution, selected, texts) = (map.solution, map.selected(), texts(task)?);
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
        note: texts.get(&items[item]).cloned().unwrap_or_default(),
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
        ..Figure::new(caption, grid.draw(), data)
    })
}

fn top_words(scores: &Scores, fit: &Fit) -> Result<Option<Table>> {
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
