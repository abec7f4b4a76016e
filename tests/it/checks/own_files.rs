//! Published files stand for their stages, and a dropped item is passed over in each.

use crate::support::{Project, repository};

#[test]
fn a_dropped_item_is_ignored_in_every_file_of_a_stage_that_knows_the_bank() {
    let (project, pins) = (
        Project::new(),
        repository("tests/fixtures/pins/pipeline.toml"),
    );
    project.run(&[
        pins.to_str().unwrap(),
        "--only",
        "responses,embed_items",
        "--out",
        "whole",
    ]);
    project.run(&[
        pins.to_str().unwrap(),
        "--set",
        "items.drop=['i03']",
        "--set",
        "responses.file=whole/responses/responses.csv",
        "--set",
        "responses.items=@items",
        "--only",
        "gdina,irt",
        "--out",
        "less",
    ]);
    let (items, scores) = (
        repository("tests/fixtures/pins/items.csv"),
        repository("tests/fixtures/factor-simulated/scores.csv"),
    );
    let text = format!(
        r#"
        vars = {{ r = "whole/responses/responses.csv", q = "whole/q_matrix/q.csv", irt = "less/irt/estimates.json" }}
        [stage]
        items = {{ op = "items", file = '{}', drop = ["i03"] }}
        gdina = {{ op = "gdina", items = "@items", q = "${{q}}", responses = "${{r}}", tolerance = 1e-9, starts = 1 }}
        hull = {{ op = "hull", items = "@items", q = "${{q}}", responses = "${{r}}" }}
        statistics = {{ op = "item_statistics", items = "@items", responses = "${{r}}", irt = "${{irt}}" }}
        clusters = {{ op = "clusters", items = "@items", vectors = "whole/embed_items/vectors.csv", framework = "content", k = 4 }}
        ridge = {{ op = "predict_parameters", items = "@items", scores = '{}', irt = "${{irt}}", target = "b" }}
        models = {{ op = "compare_models", fits = "@gdina", irt = "less/irt/summary.json" }}
        "#,
        items.display(),
        scores.display()
    );
    project.write("p.toml", text);
    assert_eq!(project.run(&["p.toml", "--out", "own"])["unavailable"], 0);
    assert_eq!(
        project.read("own/gdina/probabilities.csv"),
        project.read("less/gdina/probabilities.csv")
    );
    assert_eq!(project.rows("own/statistics/items.csv").len(), 19);
}

#[test]
fn the_estimates_that_0_2_0_wrote_score_persons() {
    let file = |name: &str| repository(&format!("tests/fixtures/models-0.2.0/{name}"));
    let project = Project::with(&[("r.csv", "i1,i2,i3,i4\n1,0,1,1\n0,0,1,0\n")]);
    let text = format!(
        "[stage]\n\
         theta = {{ op = 'score_persons', fit = {:?}, responses = 'r.csv' }}\n\
         mastery = {{ op = 'score_persons', fit = {:?}, responses = 'r.csv' }}",
        file("irt-estimates.json"),
        file("gdina-estimates.json"),
    );
    project.write("p.toml", text);
    assert_eq!(project.run(&["p.toml", "--out", "out"])["unavailable"], 0);
    assert_eq!(project.rows("out/theta/theta.csv").len(), 2);
    assert_eq!(project.rows("out/mastery/mastery.csv").len(), 2);
}
