//! `subsample`, and refitting a design without some of its items.

use super::output;
use crate::support::{Project, assert_says, repository};
use std::collections::BTreeSet;
use std::fs;

/// The words that a `subsample` stage keeps, out of w0 to w100, whose scores are their numbers.
fn sample(settings: &str) -> BTreeSet<String> {
    let scores: String = (0..101).rev().map(|n| format!("w{n},{n}\n")).collect();
    let words: String = (0..101).map(|n| format!("w{n}\n")).collect();
    let project = Project::with(&[
        ("scores.csv", &format!("word,i\n{scores}")),
        ("words.txt", &words),
        (
            "p.toml",
            &format!("[stage.s]\nop = 'subsample'\n{settings}"),
        ),
    ]);
    let kept = output(&project, "words.csv").into_iter();
    let kept: BTreeSet<String> = kept.map(|row| row["word"].clone()).collect();
    if settings.contains("scores") {
        let rows = output(&project, "scores.csv");
        assert_eq!(
            kept,
            rows.iter().map(|row| format!("w{}", row["i"])).collect()
        );
    }
    kept
}

#[test]
fn a_sample_depends_on_the_words_and_the_seed_alone() {
    let first = sample("scores = 'scores.csv'\nfraction = 0.8\nseed = 1");
    assert_eq!(first.len(), 81);
    assert_eq!(
        first,
        sample("vocab = 'words.txt'\nfraction = 0.8\nseed = 1")
    );
    // Two independent samples share 65 words on average, with a standard deviation of 1.6.
    let second = sample("vocab = 'words.txt'\nfraction = 0.8\nseed = 2");
    assert!((61..=71).contains(&first.intersection(&second).count()));
}

#[test]
fn the_halves_are_complementary() {
    let first = sample("scores = 'scores.csv'\nfraction = 0.5");
    let second = sample("scores = 'scores.csv'\nfraction = 0.5\ncomplement = true");
    assert_eq!((first.len(), second.len()), (51, 50));
    assert!(first.is_disjoint(&second));
}

#[test]
fn a_sample_of_nothing_is_refused() {
    let stage = "[stage.s]\nop = 'subsample'\nvocab = 'words.txt'\nfraction = 0.1";
    let project = Project::with(&[("words.txt", "one\ntwo\n"), ("p.toml", stage)]);
    assert_says(&project.run_to(1, &["p.toml"]), &["none of the 2 words"]);
    assert_says(
        &project.run_to(2, &["p.toml", "--set", "s.fraction=80"]),
        &["at most 1"],
    );
}

#[test]
fn a_fit_without_a_dropped_item_is_that_of_files_without_it() {
    let fixture = |path| {
        fs::read_to_string(repository("tests/fixtures/factor-simulated").join(path)).unwrap()
    };
    let (scores, design) = (fixture("scores.csv"), fixture("bifactor-k4/design.csv"));
    let bank: String = (1..=20).map(|n| format!("i{n:02},Item\n")).collect();
    let stage = "[stage.s]\nop = 'factor'\nscores = 'scores.csv'\ndesign = 'design.csv'\n";
    let dropping = Project::with(&[
        ("scores.csv", &scores),
        ("design.csv", &design),
        ("items.csv", &format!("id,text\n{bank}")),
        (
            "p.toml",
            &format!(
                "{stage}items = '@items'\n[stage.items]\nop = 'items'\nfile = 'items.csv'\ndrop = ['I20']"
            ),
        ),
    ]);
    let fewer_columns: Vec<_> = scores
        .lines()
        .map(|line| line.rsplit_once(',').unwrap().0)
        .collect();
    let fewer_rows: Vec<_> = design.lines().take(20).collect();
    let edited = Project::with(&[
        ("scores.csv", &fewer_columns.join("\n")),
        ("design.csv", &fewer_rows.join("\n")),
        ("p.toml", stage),
    ]);
    let loadings = output(&dropping, "loadings.csv");
    assert_eq!(loadings.last().unwrap()["item"], "i19");
    assert_eq!(loadings, output(&edited, "loadings.csv"));
}
