//! Steps 1 and 2 on real scores, against an independent program's 138 fits and their readings.

use super::assert_agrees;
use crate::support::{Project, repository};
use serde_json::{Value, json};

const PIPELINE: &str = r#"
[stage.items]
op = "items"
file = "${shared}/data/timss2011_g8/items.csv"

[stage.design]
op = "design"
items = "@items"
anchors = "${shared}/data/timss2011_g8/anchors.csv"
each.framework = ["content", "cognitive"]
each.depth = [2, 4, 6]
each.spec = { AO = { anchor_zeros = false }, AZ = { anchor_zeros = true } }

[stage.sweep]
op = "factor"
scores = "${shared}/reference/factor/scores.csv"
design = "@design"
each.k = "3:14"
exclude = [{ framework = "content", k = 3 }]

[stage.persistence]
op = "persistence"
fits = "@sweep[k=*]"

[stage.markers]
op = "markers"
count = "@persistence[framework=content, spec=AO, depth=4]"
fits = "@sweep[framework=content, spec=AO, depth=2|4, k=*]"
per_factor = "${depth}"
each.rule = ["overlap", "disjoint"]

[stage.step2]
op = "factor"
scores = "${shared}/reference/factor/scores.csv"
design = "@markers"
rank = true
each.structure = ["oblique", "bifactor"]

[stage.each_map]
op = "adopt"
fits = "@step2[structure=*]"

[stage.adopted]
op = "adopt"
fits = "@step2[depth=4, rule=*, structure=bifactor]"
"#;

#[test]
#[ignore = "needs ../shared"]
fn the_search_gives_the_expected_readings_and_definitions() {
    let shared = repository("../shared");
    let expected = std::fs::read(shared.join("reference/factor/study-expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let project = Project::with(&[(
        "p.toml",
        &format!("vars.shared = '{}'\n{PIPELINE}", shared.display()),
    )]);
    assert_eq!(project.run(&["p.toml"])["stages"]["sweep"]["ran"], 138);
    let result = |task: String| project.json(&format!("results/p/{task}/result.json"));

    for step1 in expected["step1"].as_array().unwrap() {
        let spec = if step1["anchor_zeros"] == true {
            "AZ"
        } else {
            "AO"
        };
        let labels = format!(
            "depth={},framework={},spec={spec}",
            step1["depth"],
            step1["framework"].as_str().unwrap()
        );
        let found = result(format!("persistence/{labels}"));
        for (key, tolerance) in [
            ("fits", 1e-3),
            ("counts", 0.0),
            ("profiles", 0.0),
            ("comparisons", 1e-6),
        ] {
            assert_agrees(
                &found[key],
                &step1[key],
                tolerance,
                &format!("{labels}: {key}"),
            );
        }
    }

    for step2 in expected["step2"].as_array().unwrap() {
        let labels = format!(
            "depth={},rule={}",
            step2["depth"],
            step2["rule"].as_str().unwrap()
        );
        let mut found = result(format!("markers/{labels}"));
        assert_eq!(found["k"], expected["featured_k"]);
        for structure in ["oblique", "bifactor"] {
            let fit = result(format!("step2/{labels},structure={structure}"));
            found[format!("{structure}_bic")] = fit["bic"].clone();
            found[format!("{structure}_nominal")] = fit["parameters"].clone();
        }
        let map = &project.rows(&format!("results/p/each_map/{labels}/summary.csv"))[0];
        for count in ["selected_group_cells", "largest_row"] {
            found[count] = json!(map[count].parse::<usize>().unwrap());
        }
        found["items_without_group"] = json!(
            map["items_without_group"]
                .split_whitespace()
                .collect::<Vec<_>>()
        );
        assert_agrees(&found, step2, 1e-3, &labels);
    }
    assert_eq!(
        project.rows("results/p/adopted/summary.csv")[0]["rule"],
        "overlap"
    );
}
