//! Cross-validation over persons, and the null of permuted Q matrices.

use super::{assert_close, edit, fixture, numbers};
use crate::support::{Project, assert_says, repository};
use serde_json::Value;
use std::collections::BTreeMap;

/// Stands in for the study that the shipped `held-out.toml` extends.
const STUDY: &str = r#"
[stage.responses]
op = "responses"
file = "responses.csv"

[stage.hull]
op = "hull"
q = "q.csv"
responses = "@responses"

[stage.cdm]
op = "gdina"
monotone = false
responses = "@responses"
each.revision = { initial = { q = "q.csv" }, revised = { q = "@hull" } }
each.distribution = ["saturated", "higher_order"]

[stage.irt]
op = "irt"
responses = "@responses"

[stage.in_sample]
op = "score_persons"
responses = "@responses"
each.model = { cdm = { fit = "@cdm[revision=initial]" }, irt = { fit = "@irt" } }

[stage.permuted]
op = "permute_q"
q = "q.csv"
each.seed = "1:4"

[stage.permuted_cdm]
op = "gdina"
monotone = false
q = "@permuted"
responses = "@responses"

[stage.null]
op = "compare_null"
fit = "@cdm[revision=initial, distribution=saturated]"
null = "@permuted_cdm[*]"
"#;

fn project() -> Project {
    let shipped = std::fs::read_to_string(repository("pipelines/demo/held-out.toml")).unwrap();
    let held_out = (shipped.replace("\"@Q\"", "\"q.csv\"")).replace(", \"report\"", "");
    Project::with(&[
        ("q.csv", &fixture("response/small-k3/q.csv")),
        ("responses.csv", &fixture("response/small-k3/responses.csv")),
        ("study.toml", STUDY),
        ("held-out.toml", &held_out.replace("publish = false", "")),
    ])
}

fn by_person(project: &Project, file: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let rows = project.rows(&format!("out/{file}")).into_iter();
    rows.map(|row| (row["person"].clone(), row)).collect()
}

#[test]
fn scoring_the_fitted_sample_gives_the_log_likelihoods_of_gdina_and_mirt() {
    let project = project();
    project.run(&["study.toml", "--out", "out", "--only", "in_sample"]);
    let in_r: Value = serde_json::from_str(&fixture("response/small-k3/expected.json")).unwrap();
    for (task, model) in [
        ("distribution=saturated,model=cdm", "saturated"),
        ("distribution=higher_order,model=cdm", "higher_order"),
        ("model=irt", "two_pl"),
    ] {
        let total = numbers(
            &project,
            &format!("in_sample/{task}/summary.csv"),
            &["logL"],
        );
        assert_close(&total, &[in_r[model]["logL"].as_f64().unwrap()], 1e-3);
    }
}

/// ln Σ_c π_c Π_j P(answer_j | c), straight from a fit's `result.json`.
fn literal_log_likelihood(fit: &Value, answers: &BTreeMap<String, String>) -> f64 {
    let joint = |(class, proportion): (&String, &Value)| {
        let chance = |(item, estimates): (&String, &Value)| {
            let digit = |attribute: &Value| {
                let number: usize = attribute.as_str().unwrap()[1..].parse().unwrap();
                &class[number - 1..number]
            };
            let attributes = estimates["attributes"].as_array().unwrap();
            let group: String = attributes.iter().map(digit).collect();
            let success = estimates["probability"][group].as_f64().unwrap();
            match &*answers[item] {
                "1" => success,
                "0" => 1.0 - success,
                _ => 1.0,
            }
        };
        let items = fit["items"].as_object().unwrap();
        proportion.as_f64().unwrap() * items.iter().map(chance).product::<f64>()
    };
    let classes = fit["class_proportions"].as_object().unwrap();
    classes.iter().map(joint).sum::<f64>().ln()
}

#[test]
fn each_person_is_scored_once_by_a_search_and_a_fit_that_never_saw_them() {
    let project = project();
    edit(&project, "responses.csv", |rows| {
        (1..rows.len()).for_each(|person| rows[person][person * 7 % 15].clear())
    });
    let counts = project.run(&["held-out.toml", "--out", "out", "--set", "folds=3"]);
    assert_eq!(counts["stages"]["fold_hull"]["ran"], 3);

    let scored = |task: &str| by_person(&project, &format!("held_out/{task}/persons.csv"));
    let revised = scored("distribution=saturated,revision=revised,source=cdm");
    let mut seen = 0;
    for fold in 1..=3 {
        let [training, held_out] = ["training", "held_out"]
            .map(|part| by_person(&project, &format!("split/fold={fold}/{part}.csv")));
        let task = format!("out/fold_cdm/distribution=saturated,fold={fold},revision=revised");
        let fitted_to = &project.rows(&format!("{task}/summary.csv"))[0]["persons"];
        assert_eq!(*fitted_to, (500 - held_out.len()).to_string());
        let fit = project.json(&format!("{task}/result.json"));
        for (person, answers) in &held_out {
            assert!(!training.contains_key(person));
            let found = revised[person]["logL"].parse().unwrap();
            assert_close(&[found], &[literal_log_likelihood(&fit, answers)], 1e-10);
        }
        seen += held_out.len();
    }
    assert_eq!((seen, revised.len()), (500, 500));

    // The 2PL's row comes last, and the data were simulated from G-DINA.
    let table = |column| numbers(&project, "held_out_comparison/table.csv", &[column]);
    assert!((table("held_out_logL").iter().zip(table("logL"))).all(|(out, within)| *out < within));
    assert_eq!(table("held_out_rank")[4], 5.0);
    let rows = project.rows("out/held_out_comparison/table.csv");
    let best = rows.iter().find(|row| row["held_out_rank"] == "1").unwrap();
    assert_eq!(best["revision"], "revised");
    let best = scored(&format!(
        "distribution={},revision=revised,source=cdm",
        best["distribution"]
    ));
    let number = |row: &BTreeMap<String, String>| row["logL"].parse::<f64>().unwrap();
    let gaps: ndarray::Array1<f64> = (scored("source=irt").iter())
        .map(|(person, row)| number(row) - number(&best[person]))
        .collect();
    assert_close(
        &[table("from_best")[4], table("from_best_se")[4]],
        &[gaps.sum(), (500.0 * gaps.var(1.0)).sqrt()],
        1e-8,
    );
    assert_says(
        &project.read("out/held_out_comparison/findings.txt"),
        &[
            "predicted best by G-DINA (",
            ", revised, cdm) (log-likelihood",
            "5 of 5",
        ],
    );
}

#[test]
fn one_unavailable_fold_makes_a_model_unavailable_and_keeps_its_criteria() {
    let project = project();
    let variant = r#"
        extends = "held-out.toml"
        [stage.fold_irt]
        longer_run = false
        each.fold = { 1 = {}, 2 = { max_iterations = 1 }, 3 = {}, 4 = {}, 5 = {} }
    "#;
    project.write("broken.toml", variant);
    project.run(&["broken.toml", "--out", "out"]);
    let row = &project.rows("out/held_out_comparison/table.csv")[4];
    let cells = ["source", "held_out_logL", "held_out_rank", "AIC_rank"].map(|it| &row[it]);
    assert_eq!(cells, ["irt", "", "", "5"]);
    assert_says(
        &row["unavailable"],
        &["1 of 5 folds", "fold=2", "did not converge"],
    );
}

#[test]
fn folds_that_are_not_the_whole_sample_are_refused() {
    let project = project();
    for (setting, phrase) in [
        (
            "held_out.folds=@fold_scores[source=irt, fold=1|2, *]",
            "not the 500",
        ),
        ("fold_scores.responses=@split/training.csv", "2000 persons"),
        ("held_out_comparison.fits=@cdm[*]", "the same labels"),
    ] {
        assert_says(
            &project.run_to(1, &["held-out.toml", "--set", setting]),
            &[phrase],
        );
    }
}

#[test]
fn permuted_rows_fit_worse_and_more_seeds_extend_the_null() {
    let project = project();
    let arguments = ["study.toml", "--out", "out", "--only", "null"];
    project.run(&arguments);
    let rows_of = |file: &str| {
        let rows = project.rows(file).into_iter();
        Vec::from_iter(rows.map(|row| ["A1", "A2", "A3"].map(|it| row[it].clone())))
    };
    let [mut own, mut first] = ["q.csv", "out/permuted/seed=1/q.csv"].map(rows_of);
    assert_ne!(own, first);
    own.sort();
    first.sort();
    assert_eq!(own, first);

    let null = ndarray::Array1::from(numbers(&project, "null/null.csv", &["logL"]));
    let summary = |column| numbers(&project, "null/summary.csv", &[column])[0];
    let z = (summary("logL") - null.mean().unwrap()) / null.std(1.0);
    assert_close(
        &["null_fits", "null_as_good", "z"].map(summary),
        &[4.0, 0.0, z],
        1e-8,
    );

    let other_size = ["--set", "permuted_cdm.distribution=higher_order"];
    let said = project.run_to(1, &[&arguments[..], &other_size].concat());
    assert_says(&said, &["number of parameters (56 and 57)"]);
    project.write("study.toml", STUDY.replace("1:4", "1:5"));
    assert_eq!(project.run(&arguments)["stages"]["permuted_cdm"]["ran"], 1);
}
