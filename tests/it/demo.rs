//! The shipped studies, whole.

use crate::report::presenting::findings_told_alike;
use crate::support::{Ended, Project, assert_says, repository};
use std::collections::BTreeMap;

/// The stages of the main chain, and the tasks that each must have.
const CHAIN: [(&str, u64); 9] = [
    ("Y", 2),
    ("sweep", 276),
    ("persistence", 24),
    ("markers", 4),
    ("step2", 8),
    ("Q", 3),
    ("hull", 3),
    ("cdm", 12),
    ("irt", 1),
];

#[test]
#[ignore = "downloads MiniLM, and needs R and Python"]
fn the_demo_runs_whole_and_every_file_has_its_lineage() {
    let project = Project::new();
    project.says(&["init", "demo"]);
    let ended = project
        .itemflow(&["run", "demo/study.toml", "--json"])
        .expect(0);
    assert_says(
        &ended.stderr,
        &[
            "The adopted map",
            "model_comparison/",
            "Results: demo/results/study",
        ],
    );
    assert_eq!(ended.json()["unavailable"], 0);
    for (stage, tasks) in CHAIN {
        let counts = &ended.json()["stages"][stage];
        assert_eq!(
            counts["ran"].as_u64().unwrap() + counts["cached"].as_u64().unwrap(),
            tasks,
            "{stage}"
        );
    }
    let models = project.rows("demo/results/study/model_comparison/table.csv");
    assert_eq!(
        models
            .iter()
            .filter(|model| model["eligible"] == "TRUE")
            .count(),
        13
    );
    let best = models
        .iter()
        .find(|model| model["BIC_rank"] == "1")
        .unwrap();
    assert_eq!(
        (&*best["origin"], &*best["distribution"]),
        ("framework", "higher_order"),
        "the simulated truth"
    );

    // With its results cached, a study needs neither the model's files nor the network.
    let offline = |more: &[&str]| {
        let mut command = project.command(&[&["run", "demo/study.toml", "--json"], more].concat());
        Ended::of(
            command
                .env("HF_HUB_OFFLINE", "1")
                .env("HF_HUB_CACHE", project.path("no-models")),
        )
        .expect(0)
        .json()
    };
    assert_eq!(offline(&[])["ran"], 0);
    for change in ["vocab.min_df=5", "Y.metric=dot"] {
        let stages = &offline(&["--only", "Y", "--set", change])["stages"];
        assert_eq!(
            [
                &stages["embed"]["ran"],
                &stages["embed_items"]["ran"],
                &stages["Y"]["ran"]
            ],
            [0, 0, 2]
        );
    }

    the_findings_are_the_snapshot(&project);
    every_file_reaches_the_raw_inputs(&project);
    the_example_scripts_run(&project);
}

/// Numbers with decimals are masked, since other processors round otherwise. `ITEMFLOW_PIN=1` writes the snapshot again.
fn the_findings_are_the_snapshot(project: &Project) {
    let page = "demo/results/study/report/report.html";
    let findings = findings_told_alike(project, "demo/study.toml", page).join("\n") + "\n";
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let characters = Vec::from_iter(findings.chars());
    let runs = characters
        .chunk_by(|a, b| is_numeric(*a) == is_numeric(*b))
        .map(String::from_iter);
    let has_decimals =
        |run: &str| run.starts_with(is_numeric) && run.trim_matches('.').contains('.');
    let masked: String = runs
        .map(|run| if has_decimals(&run) { "#".into() } else { run })
        .collect();
    let path = repository("tests/fixtures/demo-findings.txt");
    if std::env::var_os("ITEMFLOW_PIN").is_some() {
        std::fs::write(&path, &masked).unwrap();
    }
    assert_eq!(masked, std::fs::read_to_string(path).unwrap());
}

/// Asks of one file in each task's folder and of each kind in each stage; with `ITEMFLOW_EVERY_FILE` set, of all.
fn every_file_reaches_the_raw_inputs(project: &Project) {
    let items = blake3::hash(project.read("demo/data/items.csv").as_bytes()).to_hex();
    let published = project
        .files("demo/results/study")
        .into_keys()
        .filter(|path| !path.starts_with('.'));
    let mut asked = BTreeMap::new();
    for path in published {
        let (stage, file) = (
            path.split('/').next().unwrap(),
            path.rsplit('/').next().unwrap(),
        );
        let kind = if std::env::var_os("ITEMFLOW_EVERY_FILE").is_some() {
            path.clone()
        } else {
            format!("{stage}/{file}")
        };
        asked.insert(kind, path);
    }
    for _ in ["with the index", "after losing it"] {
        for path in asked.values() {
            let lineage = project.says(&["why", &format!("demo/results/study/{path}")]);
            let only_text = ["corpus/", "vocab/", "embed/"]
                .iter()
                .any(|stage| path.starts_with(stage));
            assert_says(
                &lineage,
                &[
                    &format!("is {path} of"),
                    if only_text { "problems.jsonl" } else { &items },
                ],
            );
        }
        std::fs::remove_file(project.path("cache/index-1.sqlite")).unwrap();
    }
    let lineage = project.says(&["why", "demo/results/study/census/summary.csv"]);
    assert_says(
        &lineage,
        &[
            "sweep, 276 tasks",
            "all-MiniLM-L6-v2, revision ",
            "min_df = 3",
        ],
    );
}

fn the_example_scripts_run(project: &Project) {
    let [r, python] =
        ["r", "python"].map(|it| repository(&format!("pipelines/examples/{it}-script.toml")));
    let counts = project.run(&[
        r.to_str().unwrap(),
        python.to_str().unwrap(),
        "--out",
        "examples",
    ]);
    assert_eq!(counts["ran"], 1 + 12 + 1);

    let squares = project
        .rows("demo/results/study/adopted/map.csv")
        .into_iter();
    let squares: Vec<(bool, f64)> = squares
        .map(|cell| {
            (
                cell["factor"] == "G",
                cell["loading"].parse::<f64>().unwrap().powi(2),
            )
        })
        .collect();
    let share = squares.iter().filter(|it| it.0).map(|it| it.1).sum::<f64>()
        / squares.iter().map(|it| it.1).sum::<f64>();
    let found: f64 =
        project.rows("examples/r-script/reliability/omega.csv")[0]["explained_common_variance"]
            .parse()
            .unwrap();
    assert!((found - share).abs() < 1e-9);
    assert_eq!(
        project
            .rows("examples/python-script/lowest_bic/table.csv")
            .len(),
        12
    );
}

#[test]
#[ignore = "needs ../shared"]
fn the_timss_study_plans_its_whole_chain_on_the_real_data() {
    let data = format!("data={}", repository("../shared/data").display());
    for file in
        ["study", "minilm"].map(|name| repository(&format!("pipelines/timss2011/{name}.toml")))
    {
        let project = Project::new();
        let plan = project
            .itemflow(&["plan", file.to_str().unwrap(), "--set", &data, "--json"])
            .expect(0)
            .json();
        CHAIN.iter().for_each(|(stage, tasks)| {
            assert_eq!(plan["stages"][stage]["will_run"], *tasks, "{stage}")
        });
    }
    let (project, file) = (
        Project::new(),
        repository("pipelines/timss2011/minilm.toml"),
    );
    project.run(&[
        file.to_str().unwrap(),
        "--set",
        &data,
        "--only",
        "vocab,design,irt",
        "--out",
        "out",
    ]);
    assert_eq!(
        project.rows("out/vocab/corpus=E/summary.csv")[0]["documents"],
        "46089"
    );
    assert_eq!(project.rows("out/irt/summary.csv")[0]["converged"], "TRUE");
}
