//! Jobs too large for the address space are refused with their size, as failures.

use super::sample::{q_csv, responses_csv, two_pl};
use crate::support::{Ended, Project, assert_says};
use serde_json::json;
use std::process::Command;

#[test]
fn a_job_past_the_address_space_fails_at_once_with_its_size() {
    let rows = Vec::from_iter((0..2000).map(|item| format!("{:015b}", 1 << (item % 15))));
    let item = |item| {
        (
            format!("I{item}"),
            json!({ "required": 1, "success": [0.2, 0.8] }),
        )
    };
    let items = serde_json::Map::from_iter((1..=2000).map(item));
    let estimates = json!({ "gdina": { "attributes": Vec::from_iter((1..=15).map(|it| format!("A{it}"))), "items": items, "class_proportions": vec![0.5f64.powi(15); 1 << 15] } });
    let project = Project::with(&[
        ("full.csv", &q_csv(&["111111111111111"; 500])),
        (
            "wide.csv",
            &q_csv(&Vec::from_iter(rows.iter().map(String::as_str))),
        ),
        ("long.csv", &responses_csv(&two_pl(200, 140, 1.0))),
        ("r.csv", &responses_csv(&two_pl(40, 2000, 1.0))),
        (
            "fit.json",
            &json!({ "converged": true, "estimates": estimates }).to_string(),
        ),
    ]);
    for (stage, size) in [
        (
            "op = 'simulate', q = 'full.csv', persons = 10",
            "16,384,000",
        ),
        (
            "op = 'simulate', q = 'wide.csv', persons = 500000",
            "500,000",
        ),
        (
            "op = 'gdina', q = 'wide.csv', responses = 'r.csv'",
            "32,768",
        ),
        ("op = 'hull', q = 'wide.csv', responses = 'r.csv'", "32,768"),
        (
            "op = 'score_persons', fit = 'fit.json', responses = 'r.csv'",
            "2,000",
        ),
        (
            "op = 'model_fit', fit = '@irt', responses = 'long.csv' }\nstage.irt = { op = 'irt', responses = 'long.csv'",
            "140 items",
        ),
    ] {
        project.write("p.toml", format!("stage.s = {{ {stage} }}"));
        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            "ulimit -v 2500000; exec \"$0\" run p.toml -j1 --cache cache",
        ]);
        capped
            .arg(env!("CARGO_BIN_EXE_itemflow"))
            .current_dir(project.path(""));
        assert_says(&Ended::of(&mut capped).expect(1).stderr, &[size, "GB"]);
    }
}
