//! The figures, each drawn if the pipeline has the stage that it shows.

mod count;
mod map;
mod other_methods;
mod responses;
mod robustness;

pub use robustness::agreement_table;

use super::rows::{Row, rows};
use super::study::{Stage, Step, Study};
use flow::engine::Halt;
use report::document::{Figure, Section};
use report::drawing::Drawing;
use report::drawing::plot::{Axis, Plot, Series, Vertical};
use tables::table::Table;

/// A stage with more tasks than this is drawn for its first ones, and its tables have the rest.
const MOST_DRAWN: usize = 4;
/// A figure with more rows than this says no more than its table.
const MOST_ROWS: usize = 120;

type Figures = Result<Vec<Figure>, Halt>;

pub fn sections(study: &Study) -> Result<Vec<Section>, Halt> {
    let sections = [
        ("How many factors", count::figures(study)?),
        (
            "The map",
            map::figures(study)?
                .into_iter()
                .chain(other_methods::beside_the_map(study)?)
                .collect(),
        ),
        (
            "Text against ratings",
            other_methods::text_against_ratings(study)?,
        ),
        ("Maps compared", robustness::congruences(study)?),
        ("Q matrices", responses::revisions(study)?),
        ("Response models", responses::comparisons(study)?),
        ("Recovery", responses::recoveries(study)?),
        ("Sensitivity and robustness", robustness::figures(study)?),
    ];
    Ok(sections
        .into_iter()
        .map(|(heading, figures)| Section { heading, figures })
        .collect())
}

/// What a figure is called, and what it says.
struct Words<'a> {
    name: &'a str,
    title: &'static str,
    caption: &'a str,
}

impl Words<'_> {
    fn of_stage(&self, stage: Stage, drawing: Drawing, data: Table) -> Figure {
        self.figure(stage, &stage.name, drawing, data)
    }

    fn of_step(&self, step: Step, drawing: Drawing, data: Table) -> Figure {
        self.figure(step.stage, &step.name(), drawing, data)
    }

    fn figure(&self, stage: Stage, subject: &str, drawing: Drawing, data: Table) -> Figure {
        Figure {
            name: stage.study.name(&if subject.starts_with(self.name) {
                subject.into()
            } else {
                format!("{}-{subject}", self.name)
            }),
            title: self.title,
            subject: subject.into(),
            texts: Vec::new(),
            caption: self.caption.into(),
            drawing,
            data,
            companion: None,
            stage: Some(stage.number()),
            folded: false,
        }
    }
}

/// The first tasks of each published stage of this op, each with one of its tables.
fn tables_of<'a>(
    study: &'a Study<'a>,
    ops: &'a [&str],
    file: &str,
) -> Result<Vec<(Step<'a>, Table)>, Halt> {
    let mut found = Vec::new();
    for step in study
        .published(ops)
        .flat_map(|stage| stage.available().take(MOST_DRAWN))
    {
        found.extend(step.open::<Table>(file)?.map(|table| (step, table)));
    }
    Ok(found)
}

fn only_rows(all: &Table, mut is_kept: impl FnMut(Row) -> bool) -> Table {
    let mut table = Table::new(all.columns());
    rows(all)
        .zip(all.rows())
        .filter(|(row, _)| is_kept(*row))
        .for_each(|(_, cells)| table.push(cells.clone()));
    table
}

/// A series' name, and its value in a row.
type Measure<'a> = (&'a str, &'a dyn Fn(Row) -> Option<f64>);

/// A dot per row and measure. `None` if there is nothing to draw, or too much.
fn dots(
    table: &Table,
    label: impl Fn(Row) -> String,
    measures: &[Measure],
    x: Axis,
    threshold: Option<(f64, String)>,
) -> Option<Drawing> {
    let series = measures.iter().map(|(name, value)| Series {
        name: (*name).into(),
        points: rows(table)
            .zip(0_u32..)
            .filter_map(|(row, at)| Some([value(row)?, at.into()]))
            .collect(),
        joined: false,
    });
    let series = Vec::from_iter(series.filter(|series| !series.points.is_empty()));
    let is_worth = !series.is_empty() && table.rows().len() <= MOST_ROWS;
    is_worth.then(|| {
        Plot {
            x,
            y: Vertical::Rows(rows(table).map(label).collect()),
            series,
            threshold,
        }
        .draw()
    })
}

/// A line per column, over the column `x`.
fn lines(table: &Table, x: &str, columns: &[(&str, &str)]) -> Vec<Series> {
    let line = |&(name, column): &(&str, &str)| Series {
        name: name.into(),
        points: rows(table)
            .map(|row| [x, column].map(|column| row.number(column).unwrap_or(f64::NAN)))
            .collect(),
        joined: true,
    };
    columns.iter().map(line).collect()
}
