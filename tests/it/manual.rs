//! The manual's examples work, and what is generated from the ops is current.

use crate::support::{Ended, Project, assert_says, repository};
use std::fs;

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

/// A `toml` block that starts with `# NAME.toml` is saved in a fresh `itemflow init` folder, and a `sh` block of
/// itemflow commands is run there. Gives how many commands ran.
fn run_examples(name: &str, page: &str, cache: &Project) -> usize {
    let (project, mut ran) = (Project::new(), 0);
    project.says(&["init"]);
    for (language, text) in blocks(page) {
        let file = text
            .strip_prefix("# ")
            .and_then(|rest| rest.split([':', ' ', '\n']).next());
        if let Some(file) = file.filter(|file| language == "toml" && file.ends_with(".toml")) {
            project.write(file, format!("{text}\n"));
        } else if language == "toml" {
            assert!(text.parse::<toml::Table>().is_ok(), "{name}: {text}");
        }
        if language == "sh" && text.lines().all(|line| line.starts_with("itemflow ")) {
            for line in text.lines() {
                let words = shlex::split(line).unwrap();
                let arguments = Vec::from_iter(
                    words[1..]
                        .iter()
                        .map(String::as_str)
                        .filter(|word| *word != "--open"),
                );
                let ended = Ended::of(
                    project
                        .command(&arguments)
                        .env("ITEMFLOW_CACHE", cache.path("cache")),
                );
                assert_eq!(
                    ended.status, 0,
                    "{name}: {line}\n{}{}",
                    ended.stdout, ended.stderr
                );
                ran += 1;
            }
        }
    }
    ran
}

fn pages() -> Vec<(String, String)> {
    let docs = Project::new().files(repository("docs").to_str().unwrap());
    let docs = docs
        .into_keys()
        .filter(|name| name.ends_with(".md"))
        .map(|name| format!("docs/{name}"));
    docs.chain(["README.md".into()])
        .map(|name| (name.clone(), fs::read_to_string(repository(&name)).unwrap()))
        .collect()
}

#[test]
#[ignore = "downloads all-MiniLM-L6-v2"]
fn the_examples_run() {
    let cache = Project::new();
    for (name, page) in pages() {
        let ran = run_examples(&name, &page, &cache);
        let teaches = [
            "README",
            "tutorial",
            "recipes",
            "from-r",
            "pipelines",
            "variants",
            "report",
        ]
        .iter()
        .any(|part| name.contains(part));
        assert!(ran > 0 || !teaches, "{name} has no example that runs");
    }
}

#[test]
fn links_lead_somewhere() {
    for (name, page) in pages() {
        let targets = page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.starts_with("http")) {
            assert!(
                repository(&name).with_file_name("").join(target).exists(),
                "{name} links to {target}"
            );
        }
    }
}

#[test]
fn the_page_of_ops_is_what_the_binary_says() {
    let page = format!(
        "# Ops\n\nThis page is what `itemflow ops` prints.\n\n{}",
        Project::new().says(&["ops"])
    );
    if std::env::var_os("ITEMFLOW_PIN").is_some() {
        fs::write(repository("docs/ops.md"), &page).unwrap();
    }
    assert!(
        fs::read_to_string(repository("docs/ops.md")).unwrap() == page,
        "write docs/ops.md again, with ITEMFLOW_PIN=1"
    );
}

#[test]
fn every_command_has_examples_and_completions() {
    let project = Project::new();
    let (help, completions) = (
        project.says(&["--help"]),
        ["bash", "zsh", "fish", "powershell"].map(|it| project.says(&["completions", it])),
    );
    let listed = help
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .map_while(|line| line.split_whitespace().next());
    for command in listed.filter(|command| *command != "help") {
        assert_says(
            &project.says(&[command, "--help"]),
            &["Examples:", &format!("itemflow {command}")],
        );
        completions
            .iter()
            .for_each(|script| assert_says(script, &[command]));
    }
}

#[test]
#[ignore = "needs Python with jsonschema"]
fn the_schema_takes_every_shipped_pipeline_and_no_slip() {
    const CHECK: &str = "import json, jsonschema\n\
        schema = json.load(open('schema.json')); jsonschema.Draft7Validator.check_schema(schema)\n\
        for name, it in json.load(open('all.json')).items(): print(name, jsonschema.Draft7Validator(schema).is_valid(it))";
    let slips = [
        "stage.a = { op = 'facter' }",
        "stage.a = { op = 'vocab', mindf = 3 }",
        "stage.a = { op = 'vocab', min_df = 'many' }",
        "stage.a = { op = 'factor', structure = 'bifocal' }",
        "extend = 'a.toml'",
    ];
    let project = Project::new();
    let mut shipped = project.files(repository("pipelines").to_str().unwrap());
    shipped.retain(|name, _| {
        name.ends_with(".toml") && !name.contains("/results/") && !name.contains("/cache/")
    });
    shipped.insert(
        "pins".into(),
        fs::read(repository("tests/fixtures/pins/pipeline.toml")).unwrap(),
    );
    shipped.insert(
        "vars".into(),
        "stage.a = { op = 'factor', k = '${k}', spike_path = ['${v}', 0.1], resources.cores = 2 }"
            .into(),
    );
    let all = shipped
        .iter()
        .map(|(name, bytes)| (name.as_str(), &bytes[..]))
        .chain(slips.map(|slip| (slip, slip.as_bytes())));
    let all: indexmap::IndexMap<_, toml::Table> = all
        .map(|(name, bytes)| (name, toml::from_slice(bytes).unwrap()))
        .collect();
    project.write("all.json", serde_json::to_vec(&all).unwrap());
    project.write("schema.json", project.says(&["schema"]));
    let said = Ended::of(
        std::process::Command::new("/usr/bin/python3")
            .args(["-c", CHECK])
            .current_dir(project.path("")),
    )
    .expect(0)
    .stdout;
    let refused = Vec::from_iter(said.lines().filter_map(|line| line.strip_suffix(" False")));
    assert_eq!(refused, slips);
}
