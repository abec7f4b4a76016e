//! Users' text is never markup, a formula, a command or a path.

use super::{AWKWARD, PAGE, downloads, ids, sheets, study};
use crate::support::assert_says;
use calamine::Data;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use report::names::Names;
use std::process::Command;

#[test]
fn awkward_names_stay_text_everywhere_and_negative_numbers_stay_numbers() {
    let project = study();
    project.run(&["p.toml"]);
    let (page, files) = (project.read(PAGE), project.files("results/p/report"));
    let map = project.read("results/p/report/figures/map-fit.svg");
    for markup in [&page, &map] {
        assert_says(
            markup,
            &["&lt;script&gt;", "50% &amp; _x_", "&lt;i&gt;π&lt;/i&gt;"],
        );
        assert!(
            ["<script", "<i>", "<b>", "<a>"]
                .iter()
                .all(|tag| !markup.contains(tag))
        );
    }

    let csv = &downloads(&page)["fit-loadings.csv"];
    assert_says(csv, &["\n'=1+1,'=b,-0.", "\n<script>,<a>,0.", "\n../x,"]);
    assert_eq!(*csv, project.read("results/p/fit/loadings.csv"));

    let loadings = &sheets(&project)["fit-loadings"];
    for id in ids() {
        assert!(
            loadings
                .iter()
                .any(|row| row[0] == Data::String(id.clone())),
            "{id}"
        );
    }
    let is_reversed = |row: &&Vec<Data>| row[0] == *AWKWARD[1] && row[1] == *"=b";
    assert!(
        matches!(loadings.iter().find(is_reversed).unwrap()[2], Data::Float(loading) if loading < -0.5)
    );

    let latex = project.read("results/p/report/tables/fit-loadings.tex");
    assert_says(
        &latex,
        &[
            r"\textless{}script\textgreater{}",
            r"50\% \& \_x\_",
            "=1+1 & =b & $-$0.",
            "{[}a{]}",
            r"\textbackslash{}input\{x\}",
        ],
    );

    assert!(files.contains_key("figures/q-hull-origin-x.svg"));
    let written = project.files("");
    let is_expected = |path: &&String| {
        path.starts_with("results/p/") || path.starts_with("cache/") || !path.contains('/')
    };
    assert_eq!(written.keys().filter(is_expected).count(), written.len());
    assert_eq!(written.keys().filter(|path| !path.contains('/')).count(), 4);
}

#[test]
#[ignore = "needs pdflatex"]
fn every_table_compiles() {
    let project = study();
    project.run(&["p.toml"]);
    let tables = project.files("results/p/report/tables").into_keys();
    let inputs: String = tables
        .map(|name| format!("\\input{{results/p/report/tables/{name}}}\\clearpage\n"))
        .collect();
    project.write("all.tex", format!("\\documentclass{{article}}\\usepackage{{booktabs,longtable}}\\begin{{document}}\n{inputs}\\end{{document}}\n"));
    let mut latex = Command::new("pdflatex");
    let output = latex
        .args(["-cause-on-error", "-draftmode", "all.tex"])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn names_are_short_plain_and_distinct(texts in prop::collection::vec(prop::collection::vec(prop::sample::select(vec!['a', 'A', 'é', '字', '/', '.', '\'', '\0']), 0..40), 1..30)) {
        let (mut names, mut seen) = (Names::new(31, &["a"]), std::collections::HashSet::from(["a".to_owned()]));
        for text in texts {
            let name = names.take(&String::from_iter(text)).to_string();
            prop_assert!((1..=31).contains(&name.len()) && name.chars().all(|it| it.is_alphanumeric() || it == '-'));
            prop_assert!(seen.insert(name.to_lowercase()));
        }
    }
}
