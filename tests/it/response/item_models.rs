//! Links, a model for each item, hierarchies and classification accuracy, against GDINA.

use super::case::{Case, number, recipe};
use super::ordered::assert_column;
use crate::support::{assert_says, repository};
use serde_json::{Value, json};

fn of_gdina(name: &str) -> Value {
    let path = repository(&format!("tests/fixtures/response/item-models/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn assert_matches(case: &Case, expected: &Value, chain: &str) {
    let fit = |parameters: &str| {
        case.fit(
            "gdina",
            &format!("monotone = false\ntolerance = 1e-8\n{parameters}"),
        )
    };
    let (project, hierarchy) = (&case.project, format!("hierarchy = [{chain}]"));
    for (name, parameters) in [
        ("llm", "model = 'llm'"),
        ("rrum", "model = 'rrum'"),
        ("chain", &hierarchy),
        ("selected", "select_models = true"),
    ] {
        fit(parameters);
        let theirs = &expected[name];
        assert_column(project, "fit/summary", "logL", &theirs["logL"], 0.01);
        assert_column(
            project,
            "fit/summary",
            "n_parameters",
            &theirs["n_parameters"],
            0.0,
        );
        assert_column(
            project,
            "fit/probabilities",
            "probability",
            &theirs["probability"],
            0.005,
        );
        assert_column(
            project,
            "fit/attributes",
            "prevalence",
            &theirs["prevalence"],
            0.005,
        );
    }
    let models = project
        .rows("out/fit/items.csv")
        .into_iter()
        .map(|row| row["model"].replace('-', ""));
    assert_eq!(
        json!(Vec::from_iter(models)),
        expected["selected"]["models"]
    );
    let tests = project.rows("out/fit/selection.csv");
    assert_eq!(tests.len(), expected["wald"].as_array().unwrap().len());
    for (ours, theirs) in tests.iter().zip(expected["wald"].as_array().unwrap()) {
        let theirs = theirs.as_f64().unwrap();
        assert!(
            (number(&ours["wald"]) - theirs).abs() < 0.01 * theirs + 0.005,
            "{ours:?} {theirs}"
        );
    }
    fit("");
    assert_column(
        project,
        "fit/summary",
        "pattern_accuracy",
        &expected["pattern_accuracy"],
        0.001,
    );
    assert_column(
        project,
        "fit/classes",
        "accuracy",
        &expected["accuracy"],
        0.005,
    );
}

#[test]
fn each_matches_gdina() {
    assert_matches(
        &Case::simulated("small-k3"),
        &of_gdina("expected"),
        "['A1', 'A2', 'A3']",
    );
}

#[test]
#[ignore = "needs ../shared"]
fn each_matches_gdina_on_ecpe() {
    assert_matches(
        &Case::real("ecpe"),
        &of_gdina("ecpe"),
        "['lexical', 'cohesive', 'morphosyntactic']",
    );
}

#[test]
fn the_errors_of_prevalences_are_their_spread_over_samples() {
    let case = Case::simulated("small-k3");
    // One sample, cut into parts, has one set of true parameters.
    let (parts, size) = (60, 600);
    case.project.write(
        "p.toml",
        format!(
            "stage.all = {{ op = 'simulate', q = 'q.csv', persons = {} }}",
            parts * size
        ),
    );
    case.project.run(&["p.toml", "--out", "out"]);
    let all = case.project.read("out/all/responses.csv");
    let (header, rows) = all.split_once('\n').unwrap();
    for (part, rows) in Vec::from_iter(rows.lines()).chunks(size).enumerate() {
        case.project.write(
            &format!("{part}.csv"),
            format!("{header}\n{}\n", rows.join("\n")),
        );
    }
    case.project.write("p.toml", format!("[stage]
        fit = {{ op = 'gdina', q = 'q.csv', responses = '${{part}}.csv', starts = 1, each.part = '0:{}', each.distribution = ['saturated', 'higher_order'], publish = false }}
        all = {{ op = 'table', from = '@fit[*]/attributes.csv' }}", parts - 1));
    case.project.run(&["p.toml", "--out", "out"]);
    let rows = case.project.rows("out/all/table.csv");
    for distribution in ["saturated", "higher_order"] {
        let ratio = |attribute: &str| {
            let own = || {
                rows.iter()
                    .filter(|it| it["distribution"] == distribution && it["attribute"] == attribute)
            };
            let mean = |of: &dyn Fn(f64, f64) -> f64| {
                own()
                    .map(|it| of(number(&it["prevalence"]), number(&it["se_prevalence"])))
                    .sum::<f64>()
                    / parts as f64
            };
            (mean(&|it, _| it * it) - mean(&|it, _| it).powi(2)) / mean(&|_, error| error * error)
        };
        let ratio = (["A1", "A2", "A3"].map(ratio).iter().sum::<f64>() / 3.0).sqrt();
        assert!((0.8..1.2).contains(&ratio), "{distribution}: {ratio}");
    }
}

#[test]
fn like_r_sets_defaults_that_a_stage_can_still_change() {
    let case = Case::simulated("small-k3");
    let spelled = "monotone = false\nstarts = 1\naccelerate = false\ntolerance = 1e-4";
    for op in ["gdina", "hull"] {
        let searches = if op == "hull" { "searches = 1" } else { "" };
        assert_eq!(
            case.fit(op, "like_r = true"),
            case.fit(op, &format!("{spelled}\n{searches}"))
        );
    }
    assert_eq!(
        case.fit("gdina", "like_r = true\ntolerance = 1e-6")["tolerance"],
        1e-6
    );
}

#[test]
fn a_wrong_hierarchy_or_list_of_items_is_refused() {
    let case = Case::simulated("small-k3");
    for (parameters, message) in [
        (
            "hierarchy = [['A1', 'A2'], ['A2', 'A3', 'A1']]",
            "its own prerequisite",
        ),
        ("hierarchy = [['A1', 'B']]", "attributes are A1, A2 and A3"),
        (
            "hierarchy = [['A1', 'A2']]\ndistribution = 'higher_order'",
            "needs the saturated",
        ),
        ("item_models.dina = ['I99']", "`I99`"),
        ("item_models = { dina = ['I10'], llm = ['I10'] }", "twice"),
        ("select_models = true\nmodel = 'dina'", "leave `model` out"),
    ] {
        assert_says(&case.refusal("gdina", parameters), &[message]);
    }
}

#[test]
fn the_recipe_runs_and_each_model_has_its_own_degrees_of_freedom() {
    let project = Case::simulated("small-k3").project;
    project.write("p.toml", recipe("A model for each item, and a hierarchy"));
    assert_eq!(project.run(&["p.toml", "--out", "out"])["unavailable"], 0);
    for row in project.rows("out/models/table.csv") {
        // 15 items have 120 moments, which can leave one parameter open.
        let total = number(&row["df"]) + number(&row["n_parameters"]);
        assert!([120.0, 121.0].contains(&total), "{row:?}");
    }
}
