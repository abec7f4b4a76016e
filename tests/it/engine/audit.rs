//! `why`, `diff`, `log`, `graph`, `verify --recompute` and `export`.

use super::{ITEMS, STUDY, pipeline, scripted, shell_stage, study};
use crate::support::{Ended, Project, assert_says, repository};
use std::collections::BTreeSet;

#[test]
fn why_finds_a_renamed_copy_and_follows_it_to_the_raw_file() {
    let project = study();
    project.run(&["study.toml"]);
    project.write(
        "mail/final (2).csv",
        project.read("results/study/ids/table.csv"),
    );
    let hash = blake3::hash(ITEMS.as_bytes()).to_hex();
    let expected = [
        "is ids/table.csv of the pipeline study",
        "bank, 2 tasks",
        r#"columns = ["id"]"#,
        "data/items.csv",
        &hash,
        base::VERSION,
    ];
    assert_says(&project.says(&["why", "mail/final (2).csv"]), &expected);
    let lineage = project
        .itemflow(&["why", "--json", "mail/final (2).csv"])
        .json();
    assert_eq!(lineage["tasks"].as_object().unwrap().len(), 3);
    assert_eq!(
        lineage["sources"]["0"]["content"]["file"]["blake3"],
        hash.as_str()
    );
    assert_says(
        &project.itemflow(&["why", "study.toml"]).expect(2).stderr,
        &["no run", "--cache"],
    );
}

#[test]
fn why_tells_the_lineage_of_the_place_where_equal_bytes_lie() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("other/items.csv", ITEMS.replace("Halve", "Double"));
    project.write("v.toml", "extends = 'study.toml'\nvars.data = 'other'");
    project.run(&["v.toml"]);
    assert_eq!(
        project.read("results/v/ids/table.csv"),
        project.read("results/study/ids/table.csv")
    );
    assert_says(
        &project.says(&["why", "results/study/ids/table.csv"]),
        &["data/items.csv", "also published as results/v/"],
    );
    assert_says(
        &project.says(&["why", "results/v/ids/table.csv"]),
        &["other/items.csv"],
    );
}

#[test]
fn an_edited_file_is_called_that_in_place_and_once_moved_aside() {
    let project = study();
    project.run(&["study.toml"]);
    let original = blake3::hash(project.read("results/study/ids/table.csv").as_bytes()).to_hex();
    project.write("results/study/ids/table.csv", "edited");
    assert_says(
        &project.says(&["why", "results/study/ids/table.csv"]),
        &["EDITED", &original, "data/items.csv"],
    );
    project.run(&["study.toml"]);
    assert_says(
        &project.says(&["why", "results/study/ids/table.kept-1.csv"]),
        &["EDITED", &original],
    );
    assert!(
        !project
            .says(&["why", "results/study/ids/table.csv"])
            .contains("EDITED")
    );
}

#[test]
fn diff_shows_the_cause_where_it_begins_and_the_cells_that_moved() {
    let project = pipeline(
        "stage.apart = { op = 'items', file = 'items.csv' }\nstage.rows = { op = 'table', from = 't.csv' }\nstage.means = { op = 'table', from = '@rows', by = [] }",
    );
    project.run(&["p.toml"]);
    assert_says(
        &project.says(&["diff", "p.toml", "p.toml"]),
        &["No difference"],
    );
    project.write("v.toml", "extends = 'p.toml'\nstage.rows.columns = ['y']");
    assert_says(
        &project.says(&["diff", "p.toml", "v.toml"]),
        &[
            "first diverge at: rows\n",
            r#"columns unset → ["y"]"#,
            "means: 1 task not run yet",
        ],
    );

    project.write("t.csv", "x,y\n3,30\n2,23\n1,10\n");
    project.run(&["p.toml"]);
    let runs = project.itemflow(&["log", "--json"]).json();
    let [a, b] = [0, 1].map(|run| runs[run]["id"].as_str().unwrap());
    let shown = project.says(&["diff", a, b]);
    assert_says(
        &shown,
        &[
            "first diverge at: rows\n",
            "t.csv changed",
            "x=2, y: 20 → 23 (+3)",
            "1 row only in B",
            "y_mean: 15 → 21 (+6)",
        ],
    );
    assert!(!shown.contains("apart"));
    assert_eq!(
        project.itemflow(&["diff", a, "p.toml", "--json"]).json()["stages"]["rows"]["tables"]["rows/table.csv"]
            ["cells_moved"],
        1
    );
}

#[test]
fn log_lists_runs_and_their_tasks_times() {
    let project = scripted(&[
        shell_stage("slow", "sleep 0.2", ""),
        shell_stage("bad", "exit 3", ""),
    ]);
    project.run_to(1, &["p.toml"]);
    project.run(&["p.toml", "--only", "slow"]);
    assert_says(
        &project.says(&["log", "p.toml"]),
        &[
            "failed",
            "p: 1 ran, 0 cached, 1 failed",
            "done",
            "p: 0 ran, 1 cached",
        ],
    );
    let runs = project.itemflow(&["log", "--json"]).json();
    assert!(runs[0]["tasks"][0]["seconds"].as_f64() >= Some(0.2));
    assert_says(
        &project.says(&["log", runs[0]["id"].as_str().unwrap()]),
        &[" s  slow", "bad: `sh` ended with exit status: 3"],
    );
}

#[test]
fn graph_prints_three_notations() {
    let project = study();
    let printed = |format| project.says(&["graph", "study.toml", "--format", format]);
    assert_eq!(
        printed("text"),
        "bank (items, 2 tasks)\nids (table, 1 task) ← bank\n"
    );
    assert_says(
        &printed("dot"),
        &[
            "digraph",
            r#"s0 [label="bank\nitems, 2 tasks"];"#,
            "s0 -> s1;\n}",
        ],
    );
    assert_says(
        &printed("mermaid"),
        &["flowchart TD", r#"s1["ids<br>table, 1 task"]"#, "s0 --> s1"],
    );
}

#[test]
fn recomputing_finds_the_task_that_is_not_repeatable_and_replaces_nothing() {
    let encoder = repository("tests/fixtures/encoder");
    let project = scripted(&[
        shell_stage("steady", "echo same > o; echo $$", "outputs = ['o']"),
        shell_stage(
            "drifting",
            "echo >> $TALLY; wc -l < $TALLY > o",
            "outputs = ['o']",
        ),
        format!(
            "[stage.sharded]\nop = 'embed_items'\nmodel = '{0}/qwen3-tiny'\nitems = '{0}/items.csv'",
            encoder.display()
        ),
    ]);
    project.run(&["p.toml"]);
    let published = project.files("results");
    let shown = project
        .itemflow(&["verify", "--recompute"])
        .expect(1)
        .stdout;
    assert_says(
        &shown,
        &[
            "drifting: o came out differently",
            "computed 6 results again: 1 problem.",
        ],
    );
    assert_eq!(
        project
            .itemflow(&["verify", "p.toml", "--recompute", "--sample", "2", "--json"])
            .json()["recomputed"],
        2
    );
    project.run(&["p.toml"]);
    assert!(project.files("results") == published);
}

fn exported(more: &[&str]) -> Project {
    let project = study();
    let counts = "stage.model = { op = 'irt', responses = 'answers.csv' }\nstage.persons = { op = 'table', from = '@model/theta.csv' }\n\
                  stage.fit = { op = 'table', from = { 'a b' = '@model' } }\n";
    project.write("sub/v.toml", format!("extends = '../study.toml'\n{counts}"));
    // Every pattern once, and all right and all wrong twice.
    let patterns = (1..).zip((0..8).chain([0, 7]));
    let rows = patterns
        .map(|(id, bits)| format!("secret-{id},{},{},{}\n", bits / 4, bits / 2 % 2, bits % 2));
    project.write(
        "sub/answers.csv",
        format!("person,a,b,c\n{}", String::from_iter(rows)),
    );
    project.run(&[project.path("sub/v.toml").to_str().unwrap()]);
    project.says(&[&["export", "sub/v.toml", "--out", "sent"], more].concat());
    project
}

#[test]
fn an_export_holds_no_item_text_person_or_path_unless_asked() {
    let holds = |project: &Project, text: &str| {
        project
            .files("sent")
            .values()
            .any(|it| String::from_utf8_lossy(it).contains(text))
    };
    let project = exported(&[]);
    assert!(
        !holds(&project, "Halve")
            && !holds(&project, "secret")
            && !holds(&project, project.path("").to_str().unwrap())
    );
    assert!(holds(&project, &blake3::hash(ITEMS.as_bytes()).to_hex()));
    assert_eq!(project.read("sent/pipelines/study.toml"), STUDY);
    assert_says(
        &project
            .itemflow(&["export", "--out", "sent"])
            .expect(2)
            .stderr,
        &["already exists"],
    );

    let project = exported(&["--with-inputs", "--with-private"]);
    assert!(
        project
            .files("sent/inputs")
            .values()
            .any(|it| it == ITEMS.as_bytes())
    );
    assert_says(
        &project.read("sent/results/v/persons/table.csv"),
        &["secret-1"],
    );
}

#[test]
fn a_recipient_can_audit_the_crate_alone() {
    let (files, recipient) = (exported(&[]).files("sent"), Project::new());
    files
        .iter()
        .for_each(|(path, bytes)| recipient.write(path, bytes));
    let there =
        |arguments: &[&str]| Ended::of(recipient.command(arguments).env_remove("ITEMFLOW_CACHE"));
    assert_says(
        &there(&["why", "results/v/fit/table.csv"]).expect(0).stdout,
        &["op irt", "answers.csv"],
    );
    assert_says(&there(&["verify"]).expect(0).stdout, &["0 problems"]);
    assert!(recipient.files("") == files, "auditing changes nothing");
    recipient.write("results/v/fit/table.csv", "x");
    recipient.write("pipelines/study.toml", "x");
    assert_says(
        &there(&["verify"]).expect(1).stdout,
        &[
            "fit/table.csv has been edited",
            "pipelines/study.toml has been edited",
        ],
    );
}

#[test]
fn the_crate_has_what_the_workflow_run_profile_requires() {
    let project = exported(&[]);
    let metadata = project.json("sent/ro-crate-metadata.json");
    let graph = metadata["@graph"].as_array().unwrap();
    let entity = |link: &serde_json::Value| {
        graph
            .iter()
            .find(|it| it["@id"] == link["@id"])
            .unwrap_or_else(|| panic!("{link}"))
    };
    let root = entity(&graph[0]["about"]);
    ["name", "description", "datePublished", "license"]
        .iter()
        .for_each(|field| assert!(root[field].is_string()));
    assert!(
        root["conformsTo"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| entity(it)["name"] == "Workflow Run Crate")
    );
    let (workflow, action) = (entity(&root["mainEntity"]), entity(&root["mentions"][0]));
    assert_eq!(
        (&workflow["@id"], &workflow["@type"][2]),
        (
            &"pipelines/sub/v.toml".into(),
            &"ComputationalWorkflow".into()
        )
    );
    assert_eq!(
        entity(&workflow["programmingLanguage"])["@type"],
        "ComputerLanguage"
    );
    assert_eq!(
        (&action["@type"], entity(&action["instrument"])),
        (&"CreateAction".into(), workflow)
    );
    ["object", "result"]
        .iter()
        .flat_map(|it| action[it].as_array().unwrap())
        .for_each(|it| assert!(entity(it)["identifier"].is_string()));

    let parts = root["hasPart"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| entity(it)["@id"].as_str().unwrap());
    let listed: BTreeSet<String> = parts
        .map(|id| {
            percent_encoding::percent_decode_str(id)
                .decode_utf8_lossy()
                .into()
        })
        .collect();
    let is_payload = |path: &String| {
        !path.starts_with("cache/") && !path.contains(".itemflow/") && !path.starts_with("ro-crate")
    };
    assert_eq!(
        listed,
        project
            .files("sent")
            .into_keys()
            .filter(is_payload)
            .chain(["cache/".into()])
            .collect()
    );
}

#[test]
fn a_pipeline_that_ran_beside_others_is_audited_on_its_own() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("data/items.csv", ITEMS.replace("c,", "d,"));
    project.write(
        "v.toml",
        "extends = 'study.toml'\nstage.ids.columns = ['id', 'text']",
    );
    project.write(
        "bad.toml",
        "extends = 'study.toml'\nstage.ids.columns = ['absent']",
    );
    project.run_to(1, &["study.toml", "v.toml", "bad.toml"]);

    assert_says(
        &project.says(&["diff", "study", "v"]),
        &["first diverge at: ids\n", "only B has text"],
    );
    assert_says(
        &project.says(&["diff", "study", "bad"]),
        &["ids: done → failed"],
    );
    project.says(&["export", "study", "--with-private", "--out", "sent"]);
    assert_eq!(
        project.read("sent/results/study/ids/table.csv"),
        project.read("results/study/ids/table.csv")
    );
    assert!(!project.path("sent/results/v").exists());

    project.says(&["gc", "--forget", "v"]);
    project.says(&["gc"]);
    assert_eq!(project.run(&["study.toml"])["ran"], 0);
    assert_eq!(project.run(&["v.toml"])["ran"], 1);
}

#[test]
fn an_export_with_its_inputs_runs_by_the_command_in_its_readme() {
    let project = Project::with(&[
        ("data/items.csv", "id,text\na,One\nb,Two\n"),
        (
            "study.toml",
            "stage.bank = { op = 'items', file = 'data/items.csv' }\nstage.report.op = 'report'",
        ),
    ]);
    project.run(&["study.toml"]);
    project.says(&["export", "--out", "bare"]);
    assert_says(&project.read("bare/README.md"), &["items.csv"]);
    project.says(&["export", "--out", "sent", "--input", "items.csv"]);
    let readme = project.read("sent/README.md");
    let command = readme
        .lines()
        .find_map(|line| line.trim().strip_prefix("itemflow run "))
        .unwrap();
    let mut again = project.command(&[&["run"], &Vec::from_iter(command.split(' '))[..]].concat());
    crate::support::Ended::of(
        again
            .current_dir(project.path("sent"))
            .env_remove("ITEMFLOW_CACHE"),
    )
    .expect(0);
    assert!(
        project
            .files("sent")
            .keys()
            .any(|it| it.ends_with("report.html"))
    );
}
