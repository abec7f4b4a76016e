//! The evidence on the number of factors: gain paths, the persistence grid, the census, and Step 2's verdicts.

use super::{Figures, MOST_DRAWN, MOST_ROWS, Words, dots, lines, tables_of};
use crate::data::persistence::Persistence;
use crate::ops::report::rows::{position, rows};
use crate::ops::report::study::{Stage, Step, Study};
use report::document::Figure;
use report::drawing::colour::{BLUE, GREY, ORANGE, VERMILION};
use report::drawing::grid::{Grid, Row, Tile};
use report::drawing::plot::{Axis, Plot, Vertical};
use tables::table::Table;

const UNFOLDED_DEFINITIONS: usize = 24;

pub fn figures(study: &Study) -> Figures {
    let mut figures = Vec::new();
    for step in study.published(&["persistence"]).flat_map(featured) {
        figures.extend(step.open("path.csv")?.map(|path| gains(step, path)));
        figures.extend(
            step.open("result.json")?
                .and_then(|result| persistence(step, &result)),
        );
    }
    for (step, table) in tables_of(study, &["census"], "summary.csv")? {
        figures.extend(census(step, table));
    }
    for (step, table) in tables_of(study, &["compare_structures"], "summary.csv")? {
        figures.extend(structures(step, table));
    }
    Ok(figures)
}

/// The specifications that a later stage takes its count from, or else the first.
fn featured(stage: Stage) -> Vec<Step> {
    let readers = stage
        .study
        .stages()
        .filter(|reader| reader.op.name == "markers");
    let counts = Vec::from_iter(
        readers
            .flat_map(Stage::steps)
            .flat_map(|reader| reader.reads.get("count").cloned())
            .flatten(),
    );
    let is_read = |step: &Step| counts.iter().any(|&read| step.is(read));
    let any_is_read = stage.available().any(|step| is_read(&step));
    stage
        .available()
        .filter(|step| !any_is_read || is_read(step))
        .take(MOST_DRAWN)
        .collect()
}

fn gains(step: Step, path: Table) -> Figure {
    let threshold = step
        .number_parameter("gain_threshold")
        .map(|share| (share * 1e4).round() / 100.0);
    let plot = Plot {
        x: Axis::new("K, for the step to K + 1", &[]),
        y: Vertical::Numbers(Axis::new("gain, % of the largest", &[0.0, 100.0])),
        series: lines(
            &path,
            "k",
            &[("ELBO", "elbo_gain_percent"), ("BIC", "bic_gain_percent")],
        ),
        threshold: threshold.map(|percent| (percent, format!("{percent}%"))),
    };
    let words = Words {
        name: "gains",
        title: "Gain paths",
        caption: "What one more factor gains in ELBO and in BIC. A criterion reads its count where its gains fall below the line.",
    };
    words.of_step(step, plot.draw(), path)
}

fn persistence(step: Step, result: &Persistence) -> Option<Figure> {
    let horizon = result
        .comparisons
        .iter()
        .map(|it| it.wider.saturating_sub(it.k))
        .max()?;
    let tile = |k: usize, wider: usize| match result
        .comparisons
        .iter()
        .find(|it| (it.k, it.wider) == (k, wider))
    {
        None => Tile::blank(),
        Some(found) if found.agreement.collision => Tile::new(VERMILION.at(0.45), "×"),
        Some(found) => Tile::new(
            BLUE.at((found.agreement.phi - 0.5) * 2.0),
            format!("{:.2}", found.agreement.phi),
        ),
    };
    let row = |k: usize| {
        let profiles = result
            .profiles
            .iter()
            .filter(|profile| profile.persistent.contains(&k));
        let names = profiles.map(|it| {
            format!(
                "({}, {}){}",
                it.cutoff,
                it.horizon,
                if it.k == Some(k) { "*" } else { "" }
            )
        });
        Row {
            label: format!("K = {k}"),
            note: Vec::from_iter(names).join(" "),
            tiles: (1..=horizon).map(|more| tile(k, k + more)).collect(),
        }
    };
    let counts = result
        .fits
        .iter()
        .map(|fit| fit.k)
        .filter(|&k| result.comparisons.iter().any(|it| it.k == k));
    let grid = Grid {
        columns: (1..=horizon).map(|more| format!("K + {more}")).collect(),
        rows: counts.map(row).collect(),
        legend: vec![
            (Tile::new(BLUE.at(0.8), "0.90"), "least congruence"),
            (Tile::new(VERMILION.at(0.45), "×"), "collision"),
        ],
    };
    let words = Words {
        name: "persistence",
        title: "Persistence",
        caption: "How well each fit's factors come back in wider fits. At the right are the profiles (cutoff, horizon) under which that K persists; a star marks the profile's count.",
    };
    Some(words.of_step(step, grid.draw(), result.comparisons_table()))
}

fn census(step: Step, table: Table) -> Option<Figure> {
    let axes = position(&table, "k_bic").filter(|_| table.rows().len() <= MOST_ROWS)?;
    let profiles = Vec::from_iter(
        table
            .columns()
            .iter()
            .filter_map(|name| name.strip_prefix("k_p_")),
    );
    let tile = |layer: &str, k: &str| match layer {
        "L1" => Tile::new(BLUE, k).framed(true),
        "L2" => Tile::new(ORANGE.at(0.7), k),
        "L3" => Tile::new(GREY.at(0.25), "–"),
        _ => Tile::new(GREY.at(0.0), format!("{k}?")),
    };
    let row = |row: crate::ops::report::rows::Row| {
        let counts = ["k_elbo", "k_bic"].map(|column| Tile::new(GREY.at(0.0), row.text(column)));
        let readings = profiles.iter().map(|it| {
            tile(
                &row.text(&format!("layer_{it}")),
                &row.text(&format!("k_p_{it}")),
            )
        });
        Row {
            label: row.label(axes),
            note: row.text("unavailable").into(),
            tiles: counts.into_iter().chain(readings).collect(),
        }
    };
    let headings = profiles
        .iter()
        .map(|profile| format!("({})", profile.replace('_', ", ")));
    let grid = Grid {
        columns: ["ELBO".into(), "BIC".into()]
            .into_iter()
            .chain(headings)
            .collect(),
        rows: rows(&table).map(row).collect(),
        legend: vec![
            (tile("L1", "K"), "L1: persists, and a criterion agrees"),
            (tile("L2", "K"), "L2: persists, beside the criteria"),
            (tile("L3", ""), "L3: none persists"),
            (tile("", ""), "unresolved"),
        ],
    };
    let words = Words {
        name: "census",
        title: "Census",
        caption: "For each specification, the counts that ELBO and BIC read, and the count that persists under each profile (cutoff, horizon).",
    };
    Some(words.of_step(step, grid.draw(), table))
}

fn structures(step: Step, table: Table) -> Option<Figure> {
    let axes = position(&table, "k")?;
    let x = Axis::new("oblique BIC less bifactor BIC", &[]);
    let drawing = dots(
        &table,
        |row| row.label(axes),
        &[("ΔBIC", &|row| row.number("delta_bic"))],
        x,
        Some((0.0, "tie".into())),
    )?;
    let words = Words {
        name: "structures",
        title: "Oblique or bifactor",
        caption: "A dot to the right of the line favours the bifactor model. The direction counts, rather than the size.",
    };
    Some(Figure {
        folded: table.rows().len() > UNFOLDED_DEFINITIONS,
        ..words.of_step(step, drawing, table)
    })
}
