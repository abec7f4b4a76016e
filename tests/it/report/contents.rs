//! What a report covers and says, and when it is made again.

use super::{PAGE, PIPELINE, downloads, study};
use crate::support::{Ended, Project, assert_says, wait_until};

#[test]
fn it_states_the_findings_and_traces_them_to_the_files() {
    let project = study();
    let said = project.says(&["run", "p.toml"]);
    assert_says(&said, &["Report: results/p/report/report.html"]);
    let (page, hash) = (
        project.read(PAGE),
        blake3::hash(project.read("responses.csv").as_bytes()).to_string(),
    );
    let finding = project.read("results/p/models/findings.txt");
    assert_says(
        &page,
        &[
            finding.lines().last().unwrap(),
            "is not a cognitive requirement",
            "BIC and the fit indices are descriptive",
            &hash,
        ],
    );
    assert!(!page.contains("simulated") && !page.contains("set by hand"));
    assert!(downloads(&page)["words-fit.csv"].contains("\n<a>,\"beacon, "));
    for target in page
        .split("href=\"#")
        .skip(1)
        .map(|rest| rest.split_once('"').unwrap().0)
    {
        assert_eq!(
            page.matches(&format!(" id=\"{target}\"")).count(),
            1,
            "{target}"
        );
    }
    assert_says(
        &project.says(&["why", "results/p/report/tables/models.tex"]),
        &["op report", "responses.csv"],
    );
}

#[test]
fn only_a_change_that_it_shows_makes_it_again() {
    let project = study();
    project.run(&["p.toml"]);
    let (head, stages) = PIPELINE.split_once("[stage]\n").unwrap();
    let reversed = Vec::from_iter(stages.lines().rev()).join("  # moved\n");
    project.write("elsewhere/q.toml", format!("{head}[stage]\n{reversed}\n"));
    for file in ["items.csv", "scores.csv", "responses.csv"] {
        project.write(&format!("elsewhere/{file}"), project.read(file));
    }
    assert_eq!(project.run(&["elsewhere/q.toml", "p.toml"])["ran"], 0);
    assert_eq!(
        project
            .says(&["verify", "--recompute", "p.toml"])
            .matches("differently")
            .count(),
        0
    );

    project.write("p.toml", PIPELINE.replace("models = ", "ranking = "));
    assert_says(
        &project.says(&["plan", "p.toml"]),
        &["the rest of the pipeline changed"],
    );
    let counts = project.run(&["p.toml"]);
    assert_eq!(
        (&counts["ran"], &counts["stages"]["report"]["ran"]),
        (&1.into(), &1.into())
    );
    assert!(!project.path("results/p/report/tables/models.tex").exists());
}

#[test]
fn it_covers_the_other_targets_and_shows_why_a_result_is_unavailable() {
    let project = study();
    project.write("q.csv", "item,a,b\nx,1,0\ny,1,0\n");
    project.write("r.csv", "x,y\n1,0\n0,1\n1,1\n");
    let variant = "extends = 'p.toml'\ntargets = ['cdm', 'report']\nstage.cdm = { q = 'q.csv', responses = 'r.csv' }";
    project.write("v.toml", variant);
    assert_eq!(project.run(&["v.toml"])["ran"], 2);
    let (page, reason) = (
        project.read("results/v/report/report.html"),
        project.read("results/v/cdm/unavailable.txt"),
    );
    assert_says(
        &page.replace("<code>", "`").replace("</code>", "`"),
        &["has no result", reason.trim()],
    );
    assert!(!page.contains("hull") && !page.contains("cognitive requirement"));
}

#[test]
fn a_stage_may_read_the_report_wherever_it_is_declared() {
    let copy = "stage.copy = { op = 'command', inputs = { r = '@report/report.html' }, run = ['cp', 'r', 'o'], outputs = ['o'] }\n";
    let (report, next) = (
        "stage.report.op = 'report'\n",
        copy.replace("stage.copy", "stage.next")
            .replace("@report/report.html", "@copy/o"),
    );
    for text in [
        format!("{copy}{report}{next}"),
        format!("{report}{next}{copy}"),
    ] {
        let project = Project::with(&[("p.toml", &text)]);
        project.run(&["p.toml"]);
        assert_eq!(project.read("results/p/next/o"), project.read(PAGE));
    }
    let cycle = format!(
        "{report}stage.a = {{ op = 'table', from = '@b' }}\nstage.b = {{ op = 'table', from = '@a' }}"
    );
    assert_says(
        &Project::with(&[("p.toml", &cycle)]).run_to(2, &["p.toml"]),
        &["a → b → a"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn open_hands_the_page_to_the_desktop() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::with(&[
        ("p.toml", "stage.report.op = 'report'"),
        ("none.toml", "stage.t = { op = 'table', from = 't.csv' }"),
        ("t.csv", "a\n1\n"),
    ]);
    project.write(
        "bin/xdg-open",
        format!(
            "#!/bin/sh\necho \"$1\" > '{}'\n",
            project.path("opened").display()
        ),
    );
    std::fs::set_permissions(
        project.path("bin/xdg-open"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    Ended::of(
        project
            .command(&["run", "p.toml", "--open"])
            .env("PATH", project.path("bin")),
    )
    .expect(0);
    wait_until(|| {
        project.path("opened").exists() && project.read("opened").ends_with("report.html\n")
    });
    assert_says(
        &project.run_to(2, &["none.toml", "--open"]),
        &["makes no report", "op = \"report\""],
    );
}

#[test]
fn small_numbers_keep_their_digits_and_a_lone_fit_is_told() {
    let project = study();
    project.write(
        "t.csv",
        "what,value,factor1,small,noise\nn,1500,-0.512345,2e-4,-3e-16\np,0.04,NA,1e-9,0\n",
    );
    project.write("v.toml", "extends = 'p.toml'\ntargets = ['cdm', 't', 'report']\nstage.t = { op = 'table', from = 't.csv' }\nstage.report.reveal = ['t']");
    project.run(&["v.toml"]);
    assert_says(
        &project.read("results/v/report/tables/t.tex"),
        &[
            "1500.00 & $-$0.512 & 2.0e-4 & 0.000 ",
            "0.04 & NA & 1.0e-9 & 0.000 ",
        ],
    );
    assert_says(
        &project.read("results/v/report/report.html"),
        &["The diagnostic model converged"],
    );
}
