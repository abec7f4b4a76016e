//! Which maximum G-DINA reports: a monotone one, the right way up, and the highest that it can confirm.

use super::case::{Case, number, with_fixtures};
use super::definitions::{assert_close, data, gdina_e_step, settings};
use crate::support::assert_says;
use numerics::response::gdina::{self, Distribution, Fit, ItemModel};
use std::collections::BTreeMap;

fn summary(case: &Case) -> BTreeMap<String, String> {
    case.project.rows("out/fit/summary.csv").remove(0)
}

#[test]
fn the_default_is_monotone_and_an_easy_fit_is_not_restarted() {
    let case = Case::simulated("small-k3");
    case.fit("gdina", "");
    let summary = summary(&case);
    assert_eq!(
        [
            "decreases",
            "restarts",
            "times_reached",
            "maximum_confirmed"
        ]
        .map(|it| &*summary[it]),
        ["0", "0", "5", "TRUE"]
    );
    assert!(!case.project.path("out/fit/findings.txt").exists());
}

#[test]
fn turning_attributes_changes_no_likelihood_and_keeps_the_form() {
    for distribution in [Distribution::Saturated, Distribution::HigherOrder] {
        let mut turned = 0;
        for model in [
            ItemModel::Gdina,
            ItemModel::Acdm,
            ItemModel::Dina,
            ItemModel::Dino,
        ] {
            for seed in 0..40 {
                let data = data(4, 6, 15, 0.2, seed);
                let mut settings = settings(distribution, 40, true);
                settings.form.model = model;
                let fit = gdina::fit(&data.patterns, &data.q, &settings).unwrap();
                let (items, log_likelihood) = (fit.items(), fit.criteria.log_likelihood);
                let fit: Fit = fit.oriented();
                assert_close(gdina_e_step(&data, &fit).1, log_likelihood, 1e-8);
                turned += usize::from(fit.items() != items);
                for (before, after) in items.iter().zip(fit.items()) {
                    let has_rule = matches!(model, ItemModel::Dina | ItemModel::Dino);
                    assert!(!has_rule || before.required.len() < 2 || *before == after);
                }
                assert_eq!(fit.items(), fit.oriented().items());
            }
        }
        assert!(turned > 0);
    }
}

#[test]
fn restarts_find_higher_maxima_and_one_that_is_never_reached_again_is_a_finding() {
    let case = Case::simulated("small-k3");
    let study = "
        stage.s = { op = 'simulate', q = 'q.csv', guess = [0.3, 0.4], slip = [0.3, 0.4], persons = 60, each.seed = '1:6', publish = false }
        stage.cdm = { op = 'gdina', q = 'q.csv', responses = '@s', monotone = false, each.restarts = [0, 20] }";
    case.project.write("p.toml", study);
    case.project.run(&["p.toml", "--out", "out", "-j1"]);
    let mut fits = BTreeMap::<String, Vec<(f64, bool)>>::new();
    let files = case.project.files("out/cdm");
    for folder in files.keys().filter_map(|it| it.strip_suffix("summary.csv")) {
        let row = case
            .project
            .rows(&format!("out/cdm/{folder}summary.csv"))
            .remove(0);
        let is_confirmed = row["maximum_confirmed"] == "TRUE";
        assert_eq!(is_confirmed, number(&row["times_reached"]) > 1.0);
        let findings = files.get(&format!("{folder}findings.txt"));
        let is_told =
            findings.is_some_and(|it| String::from_utf8_lossy(it).contains("only one of 5 starts"));
        assert_eq!(is_told, !is_confirmed);
        let kind = if folder.contains("restarts=0") {
            "plain"
        } else {
            "restarted"
        };
        fits.entry(kind.into())
            .or_default()
            .push((number(&row["logL"]), is_confirmed));
    }
    let gains = || {
        fits["restarted"]
            .iter()
            .zip(&fits["plain"])
            .map(|(one, other)| one.0 - other.0)
    };
    assert!(gains().all(|gain| gain > -0.05) && gains().any(|gain| gain > 0.5));
    let confirmed = |kind: &str| fits[kind].iter().filter(|fit| fit.1).count();
    assert!(confirmed("restarted") > confirmed("plain"));

    let other = Case::simulated("small-k3");
    other.project.write("p.toml", study);
    other.project.run(&["p.toml", "--out", "out", "-j3"]);
    assert!(other.project.files("out/cdm") == files);
}

#[test]
fn an_item_with_too_many_attributes_is_refused_with_its_size() {
    let case = Case::simulated("small-k3");
    case.edit("q.csv", |rows| {
        rows[0].extend((4..=12).map(|attribute| format!("A{attribute}")));
        (rows[1..].iter_mut()).for_each(|row| row.resize(13, "0".into()));
        rows[2][1..].fill("1".into());
    });
    for op in ["gdina", "hull"] {
        assert_says(
            &case.refusal(op, ""),
            &["`I02`", "4,096", "limit is 8", "acdm"],
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn perfect_scorers_of_the_fractions_master_every_attribute() {
    let case = Case::real("fractions");
    let persons = case.project.rows("responses.csv");
    let best = persons
        .iter()
        .position(|row| row.values().all(|it| it == "1"));
    for parameters in [
        "restarts = 2",
        "restarts = 20\nseed = 2",
        "restarts = 0\nmonotone = false",
    ] {
        case.fit("gdina", parameters);
        let mastery = case.project.rows("out/fit/mastery.csv");
        assert_eq!(mastery[best.unwrap()]["map_class"], "11111111");
        for item in case.project.rows("out/fit/items.csv") {
            assert!(number(&item["guess"]) + number(&item["slip"]) < 0.9);
        }
    }
    // The maximum at which an attribute is upside down unless it is turned.
    assert_close(number(&summary(&case)["logL"]), -4150.82, 0.01);
}

#[test]
fn fits_converge_past_the_point_where_rounding_hides_their_gains() {
    let project = with_fixtures(
        "groups",
        "[stage]
         r = { op = 'responses', file = 'responses.csv', scale = [0, 3], group_column = 'group' }
         c = { op = 'responses', file = 'cdm.csv', group_column = 'group' }
         irt = { op = 'irt', responses = '@r', model = 'graded', each.n = '1:7', item_models = { 3pl = ['I${n}'], gpcm = ['I8'] }, tolerance = 1e-12, max_iterations = 200 }
         cdm = { op = 'gdina', responses = '@c', q = 'q.csv', each.model = ['gdina', 'dina', 'acdm', 'llm', 'rrum'], starts = 1, tolerance = 1e-11, max_iterations = 200 }
         irts = { op = 'table', from = '@irt[*]/summary.csv' }
         cdms = { op = 'table', from = '@cdm[*]/summary.csv' }",
    );
    project.run(&["p.toml", "--out", "out"]);
    let fits = ["irts", "cdms"].map(|it| project.rows(&format!("out/{it}/table.csv")));
    let converged = Vec::from_iter(fits.iter().flatten().map(|fit| &fit["converged"]));
    assert_eq!(converged, ["TRUE"; 12]);
}
