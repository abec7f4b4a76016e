//! Ops present their own results, and everything that tells of a run tells the same.

use super::{PAGE, downloads, study};
use crate::support::{Project, assert_says, repository};

/// The sentences of `run --json`, each of which the terminal and the report must have too.
pub fn findings_told_alike(project: &Project, pipeline: &str, page: &str) -> Vec<String> {
    let ended = project.itemflow(&["run", pipeline, "--json"]).expect(0);
    let (json, page) = (ended.json(), project.read(page));
    let findings = json["findings"].as_array().unwrap().iter().map(|finding| {
        let [stage, kind, sentence] =
            ["stage", "kind", "sentence"].map(|it| finding[it].as_str().unwrap());
        let escaped = [
            ("&", "&amp;"),
            ("<", "&lt;"),
            (">", "&gt;"),
            ("\"", "&quot;"),
        ];
        let escaped = escaped
            .iter()
            .fold(sentence.to_owned(), |text, (from, to)| {
                text.replace(from, to)
            });
        assert_says(&ended.stderr, &[sentence]);
        assert!(
            page.replace("<code>", "`")
                .replace("</code>", "`")
                .contains(&escaped),
            "the report lacks: {sentence}"
        );
        format!("{stage} ({kind}): {sentence}")
    });
    findings.collect()
}

#[test]
fn every_figure_that_an_op_promises_is_drawn() {
    let (project, path) = (
        Project::new(),
        repository("tests/fixtures/pins/pipeline.toml"),
    );
    project.run(&[path.to_str().unwrap(), "--out", "out"]);
    let declared: toml::Table = std::fs::read_to_string(path).unwrap().parse().unwrap();
    let drawn = project.files("out/report/figures");
    let catalog = itemflow::ops::catalog();
    let promised = Vec::from_iter(
        catalog
            .ops()
            .flat_map(|op| op.figures.iter().map(|it| (op.name, it.name))),
    );
    assert!(promised.contains(&("compare_held_out", "models")));
    for (op, figure) in promised {
        let stages = declared["stage"].as_table().unwrap().iter();
        let stages = stages.filter(|(_, stage)| stage["op"].as_str() == Some(op));
        let mut names = stages.map(|(stage, _)| match stage.starts_with(figure) {
            true => stage.clone(),
            false => format!("{figure}-{stage}"),
        });
        let is_drawn = |name: String| {
            drawn
                .keys()
                .any(|file| *file == format!("{name}.svg") || file.starts_with(&format!("{name}-")))
        };
        assert!(
            names.any(is_drawn),
            "`{op}` draws no `{figure}`: {:?}",
            drawn.keys()
        );
    }
}

#[test]
fn an_axis_may_have_the_name_of_any_column() {
    let project = study();
    for axis in ["model", "BIC", "eligible"] {
        let pipeline = format!(
            r#"[stage]
            Q = {{ op = "q_matrix", items = "items.csv", framework = "content" }}
            cdm = {{ op = "gdina", q = "@Q", responses = "responses.csv", each.{axis} = {{ a = {{ model = "acdm" }}, b = {{ model = "dina" }} }}, each.distribution = ["saturated", "higher_order"] }}
            ranks = {{ op = "compare_models", fits = "@cdm[*]" }}
            report = {{ op = "report" }}"#
        );
        project.write("p.toml", pipeline);
        project.run(&["p.toml"]);
        let figure = project.read("results/p/report/figures/models-ranks.svg");
        for part in [
            "DINA",
            "saturated",
            "higher_order",
            &format!("{axis} a"),
            &format!("{axis} b"),
        ] {
            assert!(figure.contains(part), "{axis}: {part} is not in {figure}");
        }
    }
}

#[test]
fn few_comparisons_and_many_are_told_alike_everywhere() {
    let project = study();
    for (count, told) in [(2, "For seed 2: On "), (5, "Over 5 comparisons of maps")] {
        let pipeline = format!(
            r#"[stage]
            design = {{ op = "design", items = "items.csv", framework = "content" }}
            fit = {{ op = "factor", scores = "scores.csv", design = "@design" }}
            part = {{ op = "subsample", scores = "scores.csv", fraction = 0.5, each.seed = "1:{count}" }}
            refit = {{ op = "factor", scores = "@part", design = "@design" }}
            agreement = {{ op = "compare", baseline = "@fit", fit = "@refit" }}
            report = {{ op = "report" }}"#
        );
        project.write("p.toml", pipeline);
        assert_says(
            &findings_told_alike(&project, "p.toml", PAGE).concat(),
            &[told],
        );
        assert!(!project.read(PAGE).contains("draws a conclusion"));
        let drawn = &downloads(&project.read(PAGE))["sensitivity-agreement.csv"];
        assert_eq!(drawn.lines().count(), 1 + count);
    }
}

#[test]
fn diff_leads_with_the_findings_that_changed() {
    let project = study();
    project.write(
        "other.toml",
        "extends = \"p.toml\"\nstage.cdm.model = \"dina\"\nstage.models.irt = \"@cdm\"\n",
    );
    let runs = ["p.toml", "other.toml"].map(|it| project.run(&[it]));
    let ranking = |run: &serde_json::Value| {
        let mut findings = run["findings"].as_array().unwrap().iter();
        findings.find(|it| it["stage"] == "models").unwrap().clone()
    };
    let difference = project
        .itemflow(&["diff", "p.toml", "other.toml", "--json"])
        .expect(0)
        .json();
    for (side, run) in ["findings_only_in_a", "findings_only_in_b"]
        .iter()
        .zip(&runs)
    {
        assert!(
            difference[side].as_array().unwrap().contains(&ranking(run)),
            "{difference}"
        );
    }
    let said = project.says(&["diff", "p.toml", "other.toml"]);
    assert!(
        said.lines().nth(1).unwrap().starts_with("Only A finds: "),
        "{said}"
    );
}

#[test]
fn no_name_of_an_attribute_repeats_a_column() {
    let project = study();
    let items = project.read("items.csv");
    project.write("p.toml", super::PIPELINE.replace("hull = ", "# "));
    for (one, other) in [("person", "map_class"), ("answers", "factor")] {
        project.write("items.csv", items.replace("<a>", one).replace("=b", other));
        project.run(&["p.toml"]);
        for (path, bytes) in project
            .files("results/p")
            .iter()
            .filter(|it| it.0.ends_with(".csv"))
        {
            let header = csv::Reader::from_reader(&bytes[..])
                .headers()
                .unwrap()
                .clone();
            let names = std::collections::BTreeSet::from_iter(&header);
            assert_eq!(names.len(), header.len(), "{path}: {header:?}");
        }
        assert_eq!(
            project.rows("results/p/cdm/mastery.csv")[0]["person"],
            "PERSON0"
        );
    }
}

#[test]
fn every_parameter_of_every_op_has_a_type() {
    let text = Project::new().says(&["ops"]);
    for broken in ["of ;", "of )", "(;", "or ;"] {
        assert!(
            !text.contains(broken),
            "{:?}",
            text.lines().find(|it| it.contains(broken))
        );
    }
}
