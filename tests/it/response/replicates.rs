//! Standard errors from replicate weights, against the survey package around mirt and CDM.

use super::case::{recipe, with_fixtures};
use super::ordered::assert_column;
use super::sample::q_csv;
use crate::support::{Project, assert_says};

const ZONES: &str = "zone_columns = ['zone', 'half'], each.replicate = '1:12'";
const FAY: &str = "weight_prefix = 'W', method = 'brr', fay = 0.5, each.replicate = '1:16'";

fn project(design: &str, model: &str) -> Project {
    let pipeline = format!(
        "[stage]
         r = {{ op = 'responses', file = 'responses.csv', weight_column = 'weight' }}
         fit = {{ {model}, responses = '@r' }}
         weights = {{ op = 'replicate_weights', responses = '@r', design = 'design.csv', {design}, publish = false }}
         refits = {{ {model}, responses = '@weights', publish = false }}
         errors = {{ op = 'replicate_errors', fit = '@fit', refits = '@refits[*]', weights = '@weights[*]' }}
         report = {{ op = 'report' }}"
    );
    let project = with_fixtures("schools", &pipeline);
    project.write("q.csv", q_csv(&["1"; 6]));
    project
}

#[test]
fn each_method_matches_the_survey_package() {
    for (name, design, model) in [
        (
            "jk1",
            "cluster_column = 'school', each.replicate = '1:24'",
            "op = 'irt'",
        ),
        ("jk2", ZONES, "op = 'irt'"),
        ("fay", FAY, "op = 'irt'"),
        ("gdina", FAY, "op = 'gdina', q = 'q.csv'"),
    ] {
        let project = project(design, model);
        project.run(&["p.toml", "--out", "out"]);
        assert_column(
            &project,
            "errors/parameters",
            "se",
            &project.json("expected.json")[name],
            5e-4,
        );
        assert_says(
            &project.read("out/report/report.html"),
            &["replicates, the items", "design effect"],
        );
    }
}

#[test]
fn what_would_give_wrong_errors_is_refused() {
    let refusal = |project: &Project, setting: &str| {
        let ended = project.itemflow(&["run", "p.toml", "--set", setting]);
        assert!(matches!(ended.status, 1 | 2), "{setting}");
        ended.stderr
    };
    let zones = project(ZONES, "op = 'irt'");
    let design = zones.read("design.csv");
    zones.write("short.csv", design.replace("\n600,", "\n601,"));
    zones.write("twice.csv", design.replace("\n600,", "\n599,"));
    zones.write(
        "half.csv",
        design.replace("\n600,24,12,0,", "\n600,24,12,2,"),
    );
    for (setting, phrase) in [
        ("weights.design=short.csv", "`600` has no row"),
        ("weights.design=twice.csv", "`599` has two rows"),
        ("weights.design=half.csv", "0 or 1"),
        ("refits.model=3pl", "same model"),
    ] {
        assert_says(&refusal(&zones, setting), &[phrase]);
    }
    for (design, phrase) in [
        (ZONES.replace("12", "3"), "1:12"),
        (ZONES.replace("1:12", "12:13"), "1:12"),
        (FAY.replace("fay = 0.5,", ""), "PISA"),
        (FAY.replace("'W'", "'V'"), "0 replicates"),
    ] {
        assert_says(
            &refusal(&project(&design, "op = 'irt'"), "fit.model=2pl"),
            &[phrase],
        );
    }
}

#[test]
fn the_recipe_runs() {
    let project = with_fixtures("schools", &recipe("A sample of schools"));
    project.run(&["p.toml", "--out", "out"]);
    assert_column(
        &project,
        "errors/parameters",
        "se",
        &project.json("expected.json")["jk2"],
        5e-4,
    );
}
