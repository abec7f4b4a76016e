//! What stands beside the map: parallel analysis, near-duplicate items, and item pairs in text and in ratings.

use super::{Figures, Words, dots, lines, only_rows, tables_of};
use crate::ops::report::rows::{Row, rows};
use crate::ops::report::study::{Step, Study};
use indexmap::IndexMap;
use report::document::Figure;
use report::drawing::plot::{Axis, Plot, Series, Vertical};
use std::collections::HashSet;
use tables::table::Table;

const MOST_EIGENVALUES: f64 = 20.0;
const MOST_NEIGHBOURS: usize = 15;
/// Of one kind. Beyond this every nth pair is drawn, since a bank of 2,000 items has two million.
const MOST_PAIRS: usize = 2500;

pub fn beside_the_map(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for (step, table) in tables_of(study, &["parallel_analysis"], "eigenvalues.csv")? {
        figures.push(scree(step, &table));
    }
    for (step, table) in tables_of(study, &["near_duplicates"], "nearest.csv")? {
        figures.extend(neighbours(step, &table));
    }
    Ok(figures)
}

fn scree(step: Step, all: &Table) -> Figure {
    let is_early = |row: Row| {
        row.number("number")
            .is_some_and(|number| number <= MOST_EIGENVALUES)
    };
    let table = only_rows(all, |row| row.text("kind") == "factor" && is_early(row));
    let plot = Plot {
        x: Axis::new("factor", &[]),
        y: Vertical::Numbers(Axis::new("eigenvalue", &[0.0])),
        series: lines(
            &table,
            "number",
            &[("observed", "observed"), ("random data", "null_quantile")],
        ),
        threshold: None,
    };
    let caption = format!(
        "Factors are retained until the lines cross: here {}.",
        rows(all)
            .filter(|row| row.text("kind") == "factor" && row.flag("retained"))
            .count()
    );
    Words {
        name: "parallel",
        title: "Parallel analysis",
        caption: &caption,
    }
    .of_step(step, plot.draw(), table)
}

fn neighbours(step: Step, all: &Table) -> Option<Figure> {
    let mut seen = HashSet::new();
    let table = only_rows(all, |row| {
        let mut pair = [
            row.text("item").into_owned(),
            row.text("nearest").into_owned(),
        ];
        pair.sort();
        seen.len() < MOST_NEIGHBOURS && seen.insert(pair)
    });
    let label = |row: Row| format!("{} and {}", row.text("item"), row.text("nearest"));
    let threshold = step
        .number_parameter("threshold")
        .map(|cosine| (cosine, "near-duplicate".into()));
    let drawing = dots(
        &table,
        label,
        &[("cosine", &|row| row.number("cosine"))],
        Axis::new("cosine", &[1.0]),
        threshold,
    )?;
    let words = Words {
        name: "near-duplicates",
        title: "The closest items",
        caption: "A pair of near-duplicates tends to make a factor of its own.",
    };
    Some(words.of_step(step, drawing, table))
}

pub fn text_against_ratings(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for (step, table) in tables_of(study, &["compare_pairs"], "pairs.csv")? {
        figures.push(pairs(step, &table));
        figures.extend(
            step.open("summary.csv")?
                .and_then(|means| direction(step, means)),
        );
    }
    Ok(figures)
}

fn pairs(step: Step, all: &Table) -> Figure {
    let mut kinds: IndexMap<_, Vec<_>> = IndexMap::new();
    rows(all).zip(all.rows()).for_each(|(row, cells)| {
        kinds
            .entry(row.text("kind"))
            .or_default()
            .push((row, cells))
    });
    // The commonest kind goes underneath.
    kinds.sort_by_cached_key(|_, pairs| std::cmp::Reverse(pairs.len()));
    let (mut drawn, mut series) = (Table::new(all.columns()), Vec::new());
    for (kind, pairs) in kinds {
        let sample = pairs
            .iter()
            .step_by(pairs.len().div_ceil(MOST_PAIRS).max(1));
        sample
            .clone()
            .for_each(|(_, cells)| drawn.push(cells.to_vec()));
        let points =
            sample.filter_map(|(row, _)| Some([row.number("text")?, row.number("raw_ratings")?]));
        series.push(Series {
            name: kind.into(),
            points: points.collect(),
            joined: false,
        });
    }
    let plot = Plot {
        x: Axis::new("in the text", &[0.0]),
        y: Vertical::Numbers(Axis::new("in the raw ratings", &[])),
        series,
        threshold: Some((0.0, String::new())),
    };
    let caption = "How alike each two items are in the text, and how people's answers to them correlate. A pair at the lower right shares a topic and differs in direction.";
    Words {
        name: "pairs",
        title: "Item pairs",
        caption,
    }
    .of_step(step, plot.draw(), drawn)
}

fn direction(step: Step, means: Table) -> Option<Figure> {
    let [text, raw, keyed] =
        ["text", "raw_ratings", "keyed_ratings"].map(|column| move |row: Row| row.number(column));
    let measures: [super::Measure; 3] = [
        ("text", &text),
        ("raw ratings", &raw),
        ("keyed ratings", &keyed),
    ];
    let drawing = dots(
        &means,
        |row| row.text("kind").into(),
        &measures,
        Axis::new("mean correlation", &[]),
        Some((0.0, String::new())),
    )?;
    let caption = "If the text carried direction, opposite-keyed items would lie left of the line in the text, as they do in raw ratings.";
    Some(
        Words {
            name: "direction",
            title: "Topic or direction",
            caption,
        }
        .of_step(step, drawing, means),
    )
}
