//! Fits through the binary against vbpm 0.8.3's, and the rotation against R's.

use super::assert_agrees;
use crate::support::{Project, repository};
use ndarray::array;
use numerics::factor::varimax::varimax;
use serde_json::Value;
use std::fs;

fn assert_cases_agree(folder: &str, cases: usize) {
    let folder = repository(folder);
    let entries = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let found: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert_eq!(found.len(), cases);
    for case in found {
        let mut expected: Value =
            serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        let pipeline = format!(
            "[stage.fit]\nop = 'factor'\nscores = '{}'\ndesign = '{}'\nstructure = {}\nspike_path = {}\nrank = true",
            folder.join("scores.csv").display(),
            case.join("design.csv").display(),
            expected["structure"],
            expected["spike_path"],
        );
        let project = Project::with(&[("p.toml", &pipeline)]);
        project.run(&["p.toml"]);
        let about_the_reference = ["scores", "made_with", "peer_cpu_seconds"];
        expected
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !about_the_reference.contains(&key.as_str()));
        assert_agrees(
            &project.json("results/p/fit/result.json"),
            &expected,
            1e-6,
            &case.display().to_string(),
        );
    }
}

#[test]
fn simulated_scores_give_vbpms_fits() {
    assert_cases_agree("tests/fixtures/factor-simulated", 3);
}

#[test]
#[ignore = "needs ../shared"]
fn real_scores_give_vbpms_fits() {
    assert_cases_agree("../shared/reference/factor", 10);
}

#[test]
fn varimax_gives_rs_loadings() {
    let loadings = array![
        [0.7, 0.6, 0.5, 0.6, 0.4, 0.3],
        [0.3, 0.4, 0.2, -0.4, -0.5, -0.1],
        [0.1, -0.2, 0.4, 0.2, -0.1, -0.6]
    ];
    // From `stats::varimax`, with the last two columns reversed to give them positive sums.
    let expected = array![
        [
            0.744777516,
            0.663232244,
            0.591419076,
            0.276382601,
            -0.000816414,
            0.052386883
        ],
        [
            0.167547202,
            -0.020228864,
            0.186653303,
            0.694908730,
            0.612829521,
            0.148444748
        ],
        [
            0.085055199,
            0.345996796,
            -0.255702994,
            -0.026730417,
            0.210806336,
            0.659711885
        ]
    ];
    let rotated = varimax(loadings.t()).unwrap();
    assert!(
        (&rotated - &expected.t())
            .iter()
            .all(|gap: &f64| gap.abs() < 1e-8),
        "{rotated}"
    );
}
