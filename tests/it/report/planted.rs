//! Plants a secret in every column, id and parameter, runs every op, and searches all that is shared.

use super::downloads;
use crate::encoding::mock_hub::MockHub;
use crate::support::{Ended, Project, assert_says, repository};
use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, Read};

const WEIGHT: &str = "7.6543219";

/// A variant of the pipeline that has every op.
const PLANTED: &str = r#"
# The key is SECRET-comment.
[vars]
y = "scores.csv"
demo = "."
token = "SECRET-replaced"
unused = "SECRET-unused"
password = "${token}"

[stage]
items.file = "items.csv"
examples.stem = "STEM"
item_statistics.frameworks = ["content"]
report.item_text = false
weighted_irt = { op = "irt", responses = "@weighted" }
weighted_statistics = { op = "item_statistics", items = "@items", responses = "@weighted", irt = "@weighted_irt" }
bank = { op = "table", from = "@items/items.csv" }
persons = { op = "table", from = "@irt/theta.csv" }
codes = { op = "table", from = "@swept[*]/summary.csv" }
one_code = { op = "table", from = "@swept[code=SECRET-right]/summary.csv" }
copies = { op = "table", from = "@script[*]/copy.csv" }

[stage.responses]
file = "answers.csv"
id_column = "SECRET-id-column"
ignore = ["SECRET-remarks", "SECRET-weight-column"]
missing = ["SECRET-omitted"]
key = { i01 = ["SECRET-right", "SECRET-key"] }
full_credit = ["SECRET-right", "SECRET-credit"]
no_credit = ["SECRET-wrong"]

[stage.weighted]
op = "responses"
file = "answers.csv"
id_column = "SECRET-id-column"
weight_column = "SECRET-weight-column"
ignore = ["SECRET-remarks"]
full_credit = ["SECRET-right"]

[stage.swept]
op = "responses"
file = "answers.csv"
id_column = "SECRET-id-column"
ignore = ["SECRET-remarks", "SECRET-weight-column"]
each.code = ["SECRET-right", "SECRET-wrong", "SECRET-excluded"]
exclude = [{ code = "SECRET-excluded" }]
full_credit = ["${code}"]

[stage.script]
op = "command"
each.pin = ["SECRET-pin-1", "SECRET-pin-2"]
inputs = { "data.R" = "data.R" }
run = ["sh", "-c", "cp data.R copy.csv; echo $TOKEN > token.csv; echo $TOKEN; echo $0 >&2", "${pin}"]
versions = [["echo", "SECRET-version"]]
env = { TOKEN = "${password}" }
outputs = ["copy.csv", "token.csv"]
"#;

const SETS: [&str; 4] = [
    "--set",
    "token=SECRET-set",
    "--set",
    "script.env.B=SECRET-env",
];

fn rewritten(text: &str, header: impl Fn(&str) -> String, row: impl Fn(&str) -> String) -> String {
    let (first, rest) = text.split_once('\n').unwrap();
    let lines = [header(first)].into_iter().chain(rest.lines().map(row));
    lines.map(|line| line + "\n").collect()
}

fn planted() -> Project {
    let read = |path: &str| fs::read_to_string(repository(path)).unwrap();
    let (project, every_op) = (
        Project::new(),
        repository("tests/fixtures/pins/pipeline.toml"),
    );
    let every_op = every_op.to_str().unwrap();
    project.run(&[
        every_op, "--only", "simulate", "--out", "drawn", "--cache", "other",
    ]);

    let (mut items, mut stem) = (
        "id,text,options,key,content,stem,rationale\n".to_owned(),
        None,
    );
    project.write("items.csv", read("tests/fixtures/pins/items.csv"));
    for row in project.rows("items.csv") {
        let own = Some(format!("SECRET-stem-{}", row["stem"])).filter(|_| !row["stem"].is_empty());
        items += &format!(
            "{},\"SECRET-text {}\",A) SECRET-option | B) 2,SECRET-answer,{},{},SECRET-why\n",
            row["id"],
            row["text"],
            row["content"],
            own.as_deref().unwrap_or_default()
        );
        stem = stem.or(own);
    }
    project.write("items.csv", items);
    let answer = |row: &str| {
        let (person, cells) = row.split_once(',').unwrap();
        let cells = cells
            .replace('1', "SECRET-right")
            .replace('0', "SECRET-wrong");
        format!("SECRET-person-{person},SECRET-remark,{WEIGHT},{cells}")
    };
    let columns = "SECRET-id-column,SECRET-remarks,SECRET-weight-column";
    let answers = project.read("drawn/simulate/responses.csv");
    project.write(
        "answers.csv",
        rewritten(&answers, |it| it.replacen("person", columns, 1), answer),
    );
    // As R's write.csv saves persons' slider ratings, under ids that look like words.
    let scores = read("tests/fixtures/factor-simulated/scores.csv");
    let pupil = |row: &str| {
        let (label, scores) = row.split_once(',').unwrap();
        let letters = label.bytes().map(|it| {
            char::from(if it.is_ascii_digit() {
                it - b'0' + b'a'
            } else {
                it
            })
        });
        format!("secretpupil{},{scores}", String::from_iter(letters))
    };
    project.write(
        "scores.csv",
        rewritten(&scores, |it| it.replacen("word", "\"\"", 1), pupil),
    );
    let ratings = read("pipelines/demo/data/ratings.csv");
    project.write(
        "ratings.csv",
        rewritten(&ratings, str::to_owned, |row| format!("SECRET-rater-{row}")),
    );
    let rated = read("pipelines/demo/data/rating-items.csv");
    project.write(
        "rating-items.csv",
        rewritten(
            &rated,
            |it| format!("{it},note"),
            |row| format!("{row},SECRET-note"),
        ),
    );
    project.write("data.R", "person,score\nSECRET-data,3\n");
    let pipeline = PLANTED.replace("STEM", &stem.unwrap());
    project.write("p.toml", format!("extends = '{every_op}'\n{pipeline}"));
    project
}

/// The names and contents of a folder's files, with archives and embedded tables opened, in lower case.
fn contents(project: &Project, folder: &str) -> String {
    let mut found = String::new();
    for (name, bytes) in project.files(folder) {
        let text = String::from_utf8_lossy(&bytes);
        found += &format!("\n{name}\n{text}");
        if name.ends_with(".html") {
            found.extend(downloads(&text).into_values());
        } else if let Ok(mut zip) = zip::ZipArchive::new(Cursor::new(&bytes)) {
            for member in 0..zip.len() {
                let mut bytes = Vec::new();
                zip.by_index(member)
                    .unwrap()
                    .read_to_end(&mut bytes)
                    .unwrap();
                found += &String::from_utf8_lossy(&bytes);
            }
        }
    }
    found.to_ascii_lowercase()
}

fn assert_lacks(project: &Project, folder: &str, secrets: &[String]) {
    let found = contents(project, folder);
    for secret in secrets {
        if let Some(at) = found.find(secret) {
            let around = &found.as_bytes()[at.saturating_sub(200)..found.len().min(at + 80)];
            panic!(
                "{folder} holds {secret}: {}",
                String::from_utf8_lossy(around)
            );
        }
    }
}

#[test]
fn no_op_lets_a_secret_into_a_report_an_export_or_a_push() {
    let project = planted();
    let counts = project.run(&[&["p.toml", "--out", "out"], &SETS[..]].concat());
    assert_eq!(counts["unavailable"], 0, "{counts}");

    // A plain hash of a private value confirms a guess at it.
    let hash = |text: &str| blake3::hash(text.as_bytes()).to_hex().to_string();
    let mut secrets = vec![
        "secret".into(),
        WEIGHT.into(),
        hash(&project.read("p.toml")),
        hash("SECRET-set\n"),
    ];
    for file in [
        "responses/summary.csv",
        "script/pin=SECRET-pin-1/token.csv",
        "codes/table.csv",
    ] {
        let lineage = project
            .itemflow(&["why", "--json", &format!("out/{file}")])
            .json();
        let record = &lineage["tasks"][lineage["task"].to_string()]["record"];
        secrets.push(record.as_str().unwrap()[..64].into());
    }

    project.says(&["export", "--out", "sent"]);
    for place in ["pushed", "zipped/a.zip"] {
        project.says(&[&["push", "p.toml", "--to", place], &SETS[..]].concat());
    }
    for folder in ["out/report", "sent", "pushed", "zipped"] {
        assert_lacks(&project, folder, &secrets);
        assert!(contents(&project, folder).contains("i01"), "{folder}");
    }
    for folder in ["out/report", "sent"] {
        let found = contents(&project, folder);
        for open in [
            "has_options,content,answers",
            "stem_share",
            "without the stem of",
            "private-2",
        ] {
            assert!(found.contains(open), "{folder}: {open}");
        }
    }
    let (catalog, lineage) = (
        itemflow::ops::catalog(),
        contents(&project, "sent/cache/records"),
    );
    let unused = (catalog.ops().map(|op| op.name))
        .filter(|op| !lineage.contains(&format!("\"op\":\"{op}\"")));
    assert_eq!(BTreeSet::from_iter(unused), BTreeSet::new());

    let in_crate = |arguments: &[&str]| {
        let mut command = project.command(arguments);
        let command = command
            .current_dir(project.path("sent"))
            .env_remove("ITEMFLOW_CACHE");
        Ended::of(command).expect(0).stdout
    };
    assert_says(&in_crate(&["verify"]), &["0 problems"]);
    assert_says(
        &in_crate(&["why", "results/p+overrides/item_statistics/statistics.csv"]),
        &[
            "op responses",
            "key = \"(private)\"",
            "min_answers = 2",
            "answers.csv",
        ],
    );
    project.says(&["pull", "--from", "zipped/a.zip", "--cache", "pulled"]);
    project.says(&["verify", "--cache", "pulled"]);

    // The search does find them, when they are asked for.
    project.says(&["export", "--with-private", "--out", "all"]);
    let kinds = [
        "comment", "set", "env", "pin-1", "key", "credit", "version", "data", "person", "why",
        "stem",
    ];
    let found = contents(&project, "all");
    kinds
        .iter()
        .for_each(|kind| assert!(found.contains(&format!("secret-{kind}")), "{kind}"));
    assert!(secrets.iter().all(|secret| found.contains(secret)));
}

#[test]
fn a_log_that_does_not_say_which_axes_are_open_has_none_of_a_script_s_shown() {
    let project = Project::with(&[
        (
            "p.toml",
            "stage.a = { op = 'command', each.pin = ['SECRET'], run = ['echo', '${pin}'] }\n\
         stage.b = { op = 'command', run = ['sh', '-c', 'echo SECRET; false'] }\n\
         stage.q = { op = 'misspecify_q', q = 'q.csv', rate = 0.1, each.seed = [7] }",
        ),
        ("q.csv", "item,A,B\na,1,0\nb,0,1\nc,1,1\nd,1,0\n"),
    ]);
    project.run_to(1, &["p.toml"]);
    let mut files = project.files("cache/runs").into_keys();
    let name = files.find(|it| it.ends_with(".jsonl")).unwrap();
    // Logs of 0.2.0 have no checksums either.
    let log = project.read(&format!("cache/runs/{name}"));
    let lines = log.split_inclusive('\n');
    let log = String::from_iter(lines.filter(|it| !it.starts_with("{\"checksum\":")))
        .replace("open_axes", "private");
    project.write(&format!("cache/runs/{name}"), log);
    project.says(&["export", name.trim_end_matches(".jsonl"), "--out", "sent"]);
    assert_lacks(&project, "sent", &["secret".into()]);
    assert!(project.path("sent/results/p/q/seed=7/q.csv").exists());
}

#[test]
fn a_download_and_the_password_in_its_address_stay() {
    let (project, hub) = (Project::new(), MockHub::start());
    let host = hub.endpoint.trim_start_matches("http://");
    let scores = fs::read_to_string(repository("pipelines/demo/data/ratings.csv")).unwrap();
    let scores = rewritten(&scores, str::to_owned, |row| format!("SECRET-{row}"));
    // A download that the cache has is not fetched.
    project.write("y.csv", &scores);
    project.write(
        "copy.toml",
        "stage.a = { op = 'command', inputs.y = 'y.csv', run = ['cat', 'y'] }",
    );
    project.run(&["copy.toml"]);
    project.write(
        "p.toml",
        format!(
            "stage.report.op = 'report'\nstage.shape = {{ op = 'marginal_shape', scores = {{ \
             url = 'http://me:SECRET@{host}/SECRET/y.csv?SECRET', blake3 = '{}' }} }}",
            blake3::hash(scores.as_bytes())
        ),
    );
    project.run(&["p.toml"]);
    project.says(&["export", "--out", "sent"]);
    project.says(&["push", "p.toml", "--to", "pushed"]);
    for folder in ["results/p/report", "sent", "pushed"] {
        assert_lacks(&project, folder, &["secret".into()]);
        assert_says(&contents(&project, folder), &["y.csv", "skewness"]);
    }
}

#[test]
fn open_parameters_are_the_op_s_own_and_hold_its_numbers_and_flags() {
    for op in itemflow::ops::catalog().ops() {
        for name in op.open_parameters.iter().chain(op.open_names) {
            assert!(op.parameter(name).is_some(), "{}: {name}", op.name);
        }
        // One that is left out by mistake would keep all of the op's results from being pushed.
        let is_plain = |schema: &serde_json::Value| {
            let kind = schema["type"].to_string();
            ["number", "integer", "boolean"]
                .iter()
                .any(|it| kind.contains(it))
        };
        for parameter in op.parameters.iter().filter(|it| is_plain(&it.schema)) {
            assert!(
                op.is_open(&parameter.name),
                "{}: add {} to OPEN_PARAMETERS",
                op.name,
                parameter.name
            );
        }
    }
}
