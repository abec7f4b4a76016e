//! How well the map and the count come back under variants.

use super::map::by_strongest;
use super::{Figures, Words, dots, tables_of};
use crate::ops::report::rows::{self, position, rows};
use crate::ops::report::study::{Stage, Step, Study};
use flow::engine::Halt;
use indexmap::{IndexMap, IndexSet};
use report::document::Figure;
use report::drawing::colour::{BLUE, GREY};
use report::drawing::grid::{Grid, Row, Tile};
use report::drawing::plot::Axis;
use tables::table::Table;

pub fn figures(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for stage in study.published(&["table", "compare"]) {
        figures.extend(agreement_table(stage)?.and_then(|table| agreement(stage, table)));
    }
    for (step, table) in tables_of(study, &["count_stability"], "summary.csv")? {
        figures.extend(counts(step, table));
    }
    for (step, table) in tables_of(study, &["cell_stability"], "cells.csv")? {
        figures.extend(cells(step, table));
    }
    Ok(figures)
}

/// The comparisons of maps that a `compare` stage makes, or that a `table` stage stacks.
pub fn agreement_table(stage: Stage) -> Result<Option<Table>, Halt> {
    let file = match stage.op.name {
        "compare" => "summary.csv",
        "table" if stage.withheld("table.csv").is_none() => "table.csv",
        _ => return Ok(None),
    };
    let table = stage.stacked(file)?.map(|stacked| stacked.table);
    Ok(table.filter(|table| position(table, "min_group_phi").is_some() && table.rows().len() > 1))
}

fn agreement(stage: Stage, table: Table) -> Option<Figure> {
    let axes = crate::ops::report::tables::gathered_axes(stage, &table);
    let label = |row: rows::Row| {
        let bare = |column| {
            Vec::from_iter(
                row.text(column)
                    .split(", ")
                    .filter_map(|it| Some(it.split_once('=')?.1)),
            )
            .join(" ")
        };
        let name = if row.text("second").is_empty() {
            row.label(axes)
        } else {
            format!("{} against {}", bare("first"), bare("second"))
        };
        name + if row.flag("collision") { " ×" } else { "" }
    };
    let (general, groups) = (
        |row: rows::Row| row.number("general_r"),
        |row: rows::Row| row.number("min_group_phi"),
    );
    let measures: [super::Measure; 2] = [
        ("general factor's r", &general),
        ("least group congruence", &groups),
    ];
    let drawing = dots(
        &table,
        label,
        &measures,
        Axis::new("agreement", &[1.0]),
        None,
    )?;
    let words = Words {
        name: "sensitivity",
        title: "Agreement between maps",
        caption: "A row for each comparison. A cross marks a collision, where two group factors take the same partner.",
    };
    Some(words.of_stage(stage, drawing, table))
}

/// For a stage that makes one comparison. Those of many are drawn together, by [`agreement`].
pub fn congruences(study: &Study) -> Figures {
    let tables = tables_of(study, &["compare"], "factors.csv")?.into_iter();
    Ok(tables
        .filter(|(step, _)| step.stage.tasks.len() == 1)
        .filter_map(|(step, table)| congruence(step, table))
        .collect())
}

fn congruence(step: Step, table: Table) -> Option<Figure> {
    let label = |row: rows::Row| {
        ["baseline_factor", "factor"]
            .map(|it| {
                Some(row.text(it))
                    .filter(|it| !it.is_empty())
                    .unwrap_or("none".into())
            })
            .join(" and ")
    };
    let drawing = dots(
        &table,
        label,
        &[("congruence", &|row| row.number("phi"))],
        Axis::new("Tucker's congruence", &[0.0, 1.0]),
        None,
    )?;
    let words = Words {
        name: "congruence",
        title: "Congruence",
        caption: "Each factor of the baseline, and its partner in the other fit.",
    };
    Some(words.of_step(step, drawing, table))
}

fn counts(step: Step, table: Table) -> Option<Figure> {
    let axes = position(&table, "cutoff")?;
    let mut specifications: IndexMap<String, Vec<Tile>> = IndexMap::new();
    let mut profiles = IndexSet::new();
    for row in rows(&table) {
        profiles.insert(format!("({}, {})", row.text("cutoff"), row.text("horizon")));
        let tile = match row.number("same_k_p").zip(row.number("repeats")) {
            Some((same, repeats)) if repeats > 0.0 => {
                let baseline = Some(row.text("baseline_k_p"))
                    .filter(|k| !k.is_empty())
                    .unwrap_or("–".into());
                Tile::new(
                    BLUE.at(same / repeats),
                    format!("{baseline}: {same}/{repeats}"),
                )
            }
            _ => Tile::blank(),
        };
        specifications
            .entry(row.label(axes))
            .or_default()
            .push(tile);
    }
    let grid = Grid {
        columns: profiles.into_iter().collect(),
        rows: specifications
            .into_iter()
            .map(|(label, tiles)| Row {
                label,
                note: String::new(),
                tiles,
            })
            .collect(),
        legend: Vec::new(),
    };
    let words = Words {
        name: "count-recurrence",
        title: "Does the count come back",
        caption: "For each specification and profile: the baseline's persistent count (a dash if it has none), and how many of the repeats give the same.",
    };
    (!grid.rows.is_empty()).then(|| words.of_step(step, grid.draw(), table))
}

fn cells(step: Step, table: Table) -> Option<Figure> {
    let factors: IndexSet<_> = rows(&table)
        .map(|row| row.text("factor").into_owned())
        .collect();
    let all = Vec::from_iter(rows(&table));
    let items = Vec::from_iter(all.chunk_by(|a, b| a.text("item") == b.text("item")));
    let tile = |row: &rows::Row| {
        let (selected, is_imposed) = (row.text("selected"), row.text("class") == "always present");
        let fill = if is_imposed {
            GREY.at(0.45)
        } else {
            BLUE.at(row.number("selected_share").unwrap_or(0.0))
        };
        Tile::new(fill, if selected == "0" { "" } else { &selected })
            .framed(row.flag("baseline_selected"))
    };
    let strongest = |item: usize| {
        let selected = items[item]
            .iter()
            .enumerate()
            .filter(|(_, row)| row.flag("baseline_selected"));
        selected
            .filter_map(|(at, row)| Some((at, row.number("baseline_loading")?.abs())))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let row = |item: usize| Row {
        label: items[item][0].text("item").into(),
        note: String::new(),
        tiles: items[item].iter().map(tile).collect(),
    };
    let grid = Grid {
        columns: factors.into_iter().collect(),
        rows: by_strongest(items.len(), strongest)
            .into_iter()
            .map(row)
            .collect(),
        legend: vec![
            (Tile::blank().framed(true), "in the baseline"),
            (Tile::new(GREY.at(0.45), ""), "always imposed"),
        ],
    };
    let caption = format!(
        "In how many of the {} aligned maps each cell is selected.",
        all.first()?.text("fits")
    );
    let words = Words {
        name: "cell-recurrence",
        title: "Do the cells come back",
        caption: &caption,
    };
    Some(words.of_step(step, grid.draw(), table.clone()))
}
