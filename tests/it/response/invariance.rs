//! `invariance`: against mirt and CDM, and by how often it flags items that work alike.

use super::case::{number, recipe, with_fixtures};
use super::ordered::assert_column;
use super::sample::{logistic, q_csv, weights};
use crate::support::{Project, assert_says};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

const IRT: &str = "[stage]
    r = { op = 'responses', file = 'responses.csv', scale = [0, 3], group_column = 'group' }
    irt = { op = 'irt', responses = '@r', model = 'graded' }
    groups = { op = 'invariance', fit = '@irt', responses = '@r', each.purify = [false, true] }
    report = { op = 'report' }";

#[test]
fn irt_matches_mirt_and_the_report_names_no_group() {
    let project = with_fixtures("groups", IRT);
    project.run(&["p.toml", "--out", "out"]);
    let theirs = &project.json("expected.json")["irt"];
    for column in ["logL", "items_chi_square", "distribution_chi_square"] {
        assert_column(
            &project,
            "groups/purify=false/summary",
            column,
            &theirs[column],
            0.01,
        );
    }
    assert_column(
        &project,
        "groups/purify=false/dif",
        "chi_square",
        &theirs["chi_square"],
        0.01,
    );
    assert_column(
        &project,
        "groups/purify=false/groups",
        "estimate",
        &theirs["groups"],
        1e-3,
    );
    assert_column(
        &project,
        "groups/purify=true/groups",
        "estimate",
        &theirs["purified_groups"],
        1e-3,
    );
    let parameters = project.rows("out/groups/purify=false/parameters.csv");
    let slopes = parameters.iter().filter(|row| row["parameter"] == "a");
    for (ours, theirs) in slopes.zip(theirs["slopes"].as_array().unwrap()) {
        assert!((number(&ours["estimate"]) - theirs.as_f64().unwrap()).abs() < 1e-3);
    }

    let dif = project.rows("out/groups/purify=true/dif.csv");
    assert_eq!(
        Vec::from_iter(dif.iter().map(|row| &row["df"])),
        ["4", "4", "4", "4", "4", "4", "2", "6", "8"]
    );
    assert!((-0.3..-0.1).contains(&number(&dif[1]["signed_effect"])));
    let report = project.read("out/report/report.html");
    assert_says(
        &report,
        &[
            "DIF is flagged in 1 of 9 items",
            "Differential item functioning",
        ],
    );
    assert!(!report.contains("south"));
}

#[test]
fn gdina_matches_cdm() {
    let project = with_fixtures(
        "groups",
        "[stage]
         r = { op = 'responses', file = 'cdm.csv', group_column = 'group' }
         cdm = { op = 'gdina', responses = '@r', q = 'q.csv' }
         groups = { op = 'invariance', fit = '@cdm', responses = '@r' }",
    );
    project.run(&["p.toml", "--out", "out"]);
    let theirs = &project.json("expected.json")["gdina"];
    assert_column(&project, "groups/summary", "logL", &theirs["logL"], 0.01);
    // CDM lists the shares that lack each attribute first.
    let prevalences = theirs["groups"].as_array().unwrap()[6..].into();
    assert_column(&project, "groups/groups", "estimate", &prevalences, 1e-3);
    assert_column(
        &project,
        "groups/parameters",
        "estimate",
        &theirs["probability"],
        1e-3,
    );
    assert_says(
        &project.read("out/groups/findings.txt"),
        &["distributions differ", "None of 10 items"],
    );
}

#[test]
fn groups_that_cannot_be_compared_are_named_as_the_cause() {
    let project = with_fixtures("groups", IRT);
    let said = |setting: &str| project.itemflow(&["run", "p.toml", "--set", setting]);
    assert_says(
        &said("groups.reference=east").expect(1).stderr,
        &["north, south, west"],
    );
    let all = project.read("responses.csv");
    project.write("one.csv", all.replace("south", "north").replace("west", ""));
    assert_says(
        &said("r.file=one.csv").expect(1).stderr,
        &["1 group", "group_column"],
    );
    project.write("tiny.csv", all.replacen("west", "east", 5));
    let ended = said("r.file=tiny.csv").expect(0);
    assert_says(
        &(ended.stdout + &ended.stderr),
        &["1 of the 4 groups", "fewer than 30"],
    );
}

/// Two groups of 600, the second lower, on 8 items of one trait or of two attributes. The first `biased` items are harder for it.
fn sample(seed: u64, has_attributes: bool, biased: usize) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let mut text = "group,weight,I1,I2,I3,I4,I5,I6,I7,I8\n".to_owned();
    for (person, weight) in weights(1200, seed).into_iter().enumerate() {
        let group = person % 2;
        let ability = random.sample::<f64, _>(StandardNormal) - 0.5 * group as f64;
        let mastery = [(); 2].map(|()| f64::from(random.random_bool(logistic(ability))));
        // Only the second group's weights vary, and they have another scale.
        text += &format!("{group},{}", if group == 0 { 1.0 } else { 50.0 * weight });
        for item in 0..8 {
            let logit = match has_attributes {
                true => 3.0 * mastery[item % 2] - 1.5,
                false => 1.5 * ability + 0.2 * item as f64 - 0.7,
            };
            let bias = f64::from(item < biased && group == 1);
            text += &format!(
                ",{}",
                u8::from(random.random_bool(logistic(logit - 1.5 * bias)))
            );
        }
        text += "\n";
    }
    text
}

fn run_samples(samples: u64, model: &str, weighting: &str, biased: usize, tested: &str) -> Project {
    let project = Project::with(&[("q.csv", &q_csv(&["10", "01"].repeat(4)))]);
    (1..=samples).for_each(|seed| {
        project.write(
            &format!("{seed}.csv"),
            sample(seed, model.contains("gdina"), biased),
        )
    });
    project.write(
        "p.toml",
        format!(
            "[stage]
             r = {{ op = 'responses', file = '${{seed}}.csv', each.seed = '1:{samples}', group_column = 'group', {weighting}, publish = false }}
             fit = {{ {model}, responses = '@r', publish = false }}
             groups = {{ op = 'invariance', fit = '@fit', responses = '@r', {tested} publish = false }}
             dif = {{ op = 'table', from = '@groups[*]/dif.csv' }}
             overall = {{ op = 'table', from = '@groups[*]/summary.csv' }}"
        ),
    );
    project.run(&["p.toml", "--out", "out"]);
    project
}

/// The items' and the overall statistics have their degrees of freedom as their mean, to 3.5 standard errors.
fn assert_size(samples: u64) {
    for model in ["op = 'irt'", "op = 'gdina', q = 'q.csv', starts = 1"] {
        for weighting in ["ignore = ['weight']", "weight_column = 'weight'"] {
            let project = run_samples(samples, model, weighting, 0, "");
            for (table, prefix) in [("dif", ""), ("overall", "items_")] {
                let rows = project.rows(&format!("out/{table}/table.csv"));
                let column = |name: &str| {
                    Vec::from_iter(
                        rows.iter()
                            .map(|row| number(&row[&format!("{prefix}{name}")])),
                    )
                };
                let [total, freedom] =
                    ["chi_square", "df"].map(|name| column(name).iter().sum::<f64>());
                let rejected =
                    column("p").iter().filter(|&&p| p < 0.05).count() as f64 / rows.len() as f64;
                let found = format!(
                    "{model}, {weighting}, {table}: mean / df {:.3}, rejects {rejected:.3}",
                    total / freedom
                );
                println!("{found}");
                assert!(
                    (total / freedom - 1.0).abs() < 3.5 * (2.0 / freedom).sqrt(),
                    "{found}"
                );
            }
        }
    }
}

#[test]
fn items_that_work_alike_are_rejected_as_often_as_the_level_says() {
    assert_size(super::case::samples(10));
}

#[test]
fn purification_keeps_biased_items_from_accusing_the_rest() {
    let project = run_samples(
        3,
        "op = 'irt'",
        "ignore = ['weight']",
        2,
        "each.purify = [false, true],",
    );
    let rows = project.rows("out/dif/table.csv");
    let is_biased = |item: &str| ["I1", "I2"].contains(&item);
    let mistakes = |purify: &str| {
        let own = rows
            .iter()
            .filter(|row| row["purify"].eq_ignore_ascii_case(purify));
        own.filter(|row| (row["flagged"] == "TRUE") != is_biased(&row["item"]))
            .count()
    };
    assert!(mistakes("true") == 0 && mistakes("false") > 0, "{rows:?}");
}

#[test]
fn the_recipe_runs() {
    let project = with_fixtures("groups", &recipe("Groups and DIF"));
    project.run(&["p.toml", "--out", "out"]);
    assert_says(
        &project.read("out/groups/findings.txt"),
        &["flagged in 1 of 9", "`I2`"],
    );
}
