//! Each Q matrix before and after Hull, and the comparison of response models.

use super::{Figures, Words, dots, tables_of};
use crate::ops::report::rows::{self, numbers, position, rows};
use crate::ops::report::study::{Step, Study};
use report::document::Figure;
use report::drawing::colour::{BLUE, GREY, VERMILION};
use report::drawing::grid::{Grid, Row, Tile};
use report::drawing::plot::Axis;
use std::collections::HashSet;
use tables::row;
use tables::table::Table;

pub fn revisions(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for (step, q) in tables_of(study, &["hull"], "q.csv")? {
        figures.extend(
            step.open("edits.csv")?
                .map(|edits| revision(step, &q, &edits)),
        );
    }
    Ok(figures)
}

fn revision(step: Step, q: &Table, edits: &Table) -> Figure {
    let edited: HashSet<_> = rows(edits)
        .map(|row| (row.text("item"), row.text("attribute")))
        .collect();
    let tile = |before: bool, after: bool| match (before, after) {
        (true, true) => Tile::new(GREY.at(0.45), "1"),
        (false, true) => Tile::new(BLUE, "+"),
        (true, false) => Tile::new(VERMILION, "−"),
        (false, false) => Tile::blank(),
    };
    let attributes = Vec::from_iter(q.columns().iter().skip(1).cloned());
    let (mut data, mut grid_rows) = (
        Table::new(["item", "attribute", "before", "after"]),
        Vec::new(),
    );
    for (item, cells) in q.rows().iter().filter_map(|cells| cells.split_first()) {
        let tiles = attributes.iter().zip(cells).map(|(attribute, cell)| {
            let after = cell.text() == "1";
            let before = after != edited.contains(&(item.text(), attribute.into()));
            data.push(row![
                item.clone(),
                attribute,
                usize::from(before),
                usize::from(after)
            ]);
            tile(before, after)
        });
        grid_rows.push(Row {
            label: item.text().into(),
            note: String::new(),
            tiles: tiles.collect(),
        });
    }
    let legend = vec![
        (tile(true, true), "kept"),
        (tile(false, true), "added"),
        (tile(true, false), "removed"),
    ];
    let words = Words {
        name: "q",
        title: "Before and after Hull",
        caption: "Each item's attributes.",
    };
    words.of_step(
        step,
        Grid {
            columns: attributes,
            rows: grid_rows,
            legend,
        }
        .draw(),
        data,
    )
}

pub fn comparisons(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for (step, table) in tables_of(study, &["compare_models", "compare_held_out"], "table.csv")? {
        figures.extend(comparison(step, &table));
    }
    Ok(figures)
}

fn comparison(step: Step, all: &Table) -> Option<Figure> {
    const CRITERIA: [&str; 3] = ["BIC", "AIC", "held_out_deviance"];
    let mut order = Vec::from_iter(
        rows(all)
            .zip(all.rows())
            .filter(|(row, _)| row.text("eligible") != "FALSE"),
    );
    let bic = |row: &rows::Row| row.number("BIC").unwrap_or(f64::INFINITY);
    order.sort_by(|a, b| bic(&a.0).total_cmp(&bic(&b.0)));
    let mut table = Table::new(all.columns());
    order
        .into_iter()
        .for_each(|(_, cells)| table.push(cells.clone()));

    let [bic, aic, held_out] = CRITERIA.map(|column| {
        let best = numbers(&table, column).reduce(f64::min);
        move |row: rows::Row| Some(row.number(column)? - best?)
    });
    let named = position(&table, "model")?;
    let label = |row: rows::Row| {
        let parts = [
            row.text("model").into(),
            row.label(named),
            row.text("unavailable").into(),
        ];
        Vec::from_iter(parts.into_iter().filter(|part: &String| !part.is_empty())).join(": ")
    };
    let x = Axis::new("distance from the best model (lower is better)", &[0.0]);
    let drawing = dots(
        &table,
        label,
        &[
            ("BIC", &bic),
            ("AIC", &aic),
            ("held-out deviance", &held_out),
        ],
        x,
        None,
    )?;
    let words = Words {
        name: "models",
        title: "Model comparison",
        caption: "Each criterion less its least value. Fits that could not be ranked are in the table only.",
    };
    Some(words.of_step(step, drawing, table))
}

pub fn recoveries(study: &Study) -> Figures {
    let tables = tables_of(study, &["score_q"], "summary.csv")?.into_iter();
    Ok(tables
        .filter_map(|(step, table)| recovery(step, table))
        .collect())
}

fn recovery(step: Step, table: Table) -> Option<Figure> {
    let conditions = position(&table, "runs").filter(|&axes| axes > 0)?;
    let [exact, items, cells] = ["exact_rate", "row_accuracy", "cell_accuracy"]
        .map(|column| move |row: rows::Row| row.number(column));
    let measures: [super::Measure; 3] = [
        ("whole Q matrices", &exact),
        ("items' rows", &items),
        ("cells", &cells),
    ];
    let drawing = dots(
        &table,
        |row| row.label(conditions),
        &measures,
        Axis::new("share that is right", &[0.0, 1.0]),
        None,
    )?;
    let caption =
        "Over all the runs of each condition, those that looped or have no result included.";
    Some(
        Words {
            name: "recovery",
            title: "Recovery of the true Q",
            caption,
        }
        .of_step(step, drawing, table),
    )
}
