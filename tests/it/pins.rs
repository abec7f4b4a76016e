//! Pins each op's tables to its revision: a cache would otherwise go on serving what an op used to give.
//!
//! After raising a revision or adding a stage, run this with `ITEMFLOW_PIN=1` to write the pins again.

use crate::support::{Project, repository};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use tables::table::Table;

#[derive(Serialize, Deserialize)]
struct Pins {
    revisions: BTreeMap<String, u32>,
    stages: BTreeMap<String, Pin>,
}

/// A stage's CSV files: their text exactly, and their numbers within a tolerance.
#[derive(Debug, Serialize, Deserialize)]
struct Pin {
    text: String,
    numbers: f64,
}

/// Other processors round otherwise, and the encoder works in f32.
const TOLERANCE: f64 = 1e-3;

fn pin(project: &Project, stage: &str) -> Pin {
    let (mut text, mut numbers, mut count) = (blake3::Hasher::new(), 0.0, 0_u32);
    for (path, bytes) in project
        .files(&format!("out/{stage}"))
        .iter()
        .filter(|(path, _)| path.ends_with(".csv"))
    {
        let table = Table::read(bytes).unwrap();
        text.update(format!("{path} {:?}", table.columns()).as_bytes());
        let cells = table
            .rows()
            .iter()
            .flat_map(|row| table.columns().iter().zip(row));
        // Where an accelerated search stops depends on the last bits.
        for (_, cell) in cells.filter(|(column, _)| !column.contains("iterations")) {
            count += 1;
            match cell.number().filter(|number| number.is_finite()) {
                // Weights of either sign, so that moves do not cancel and rounding does not add up.
                Some(number) => numbers += f64::from(count).sin() * number.asinh(),
                None => _ = text.update(format!("{count} {}", cell.text()).as_bytes()),
            }
        }
    }
    Pin {
        text: text.finalize().to_hex()[..16].into(),
        numbers: (numbers * 1e6).round() / 1e6,
    }
}

#[test]
fn an_op_whose_tables_change_has_a_new_revision() {
    let (project, catalog) = (Project::new(), itemflow::ops::catalog());
    let (pipeline, stored) = (
        repository("tests/fixtures/pins/pipeline.toml"),
        repository("tests/fixtures/pins/pins.json"),
    );
    let counts = project.run(&[pipeline.to_str().unwrap(), "--out", "out"]);
    assert_eq!(counts["unavailable"], 0, "{counts}");
    let declared: toml::Table = fs::read_to_string(pipeline).unwrap().parse().unwrap();
    let stages = declared["stage"].as_table().unwrap();
    let used: BTreeSet<&str> = stages
        .values()
        .map(|stage| stage["op"].as_str().unwrap())
        .chain(["command"])
        .collect();
    assert_eq!(
        used,
        catalog.ops().map(|op| op.name).collect(),
        "every op needs a stage"
    );

    let now = Pins {
        revisions: catalog
            .ops()
            .map(|op| (op.name.into(), op.revision))
            .collect(),
        stages: stages
            .keys()
            .map(|stage| (stage.clone(), pin(&project, stage)))
            .collect(),
    };
    let before: Pins = serde_json::from_slice(&fs::read(&stored).unwrap()).unwrap();
    let has_moved = |(stage, pin): &(&String, &Pin)| {
        before
            .stages
            .get(*stage)
            .is_some_and(|it| it.text != pin.text || (it.numbers - pin.numbers).abs() > TOLERANCE)
    };
    let moved: Vec<_> = now.stages.iter().filter(has_moved).collect();
    let any_raised = before
        .revisions
        .iter()
        .any(|(op, revision)| now.revisions.get(op) > Some(revision));
    assert!(
        moved.is_empty() || any_raised,
        "these stages' tables changed, so raise the REVISION of the op at fault: {moved:?}"
    );
    if std::env::var_os("ITEMFLOW_PIN").is_some() {
        fs::write(stored, serde_json::to_string_pretty(&now).unwrap() + "\n").unwrap();
    } else {
        assert!(
            now.revisions == before.revisions && now.stages.keys().eq(before.stages.keys()),
            "pin again, with ITEMFLOW_PIN=1"
        );
    }
}
