//! Kills, edits in mid-run, full disks and the like lose nothing and mix nothing up.

use super::{object_path, ran, scripted, shell_stage, study};
use crate::support::{Ended, Project, assert_says, repository, wait_until};
use flow::engine::{self, Event, Listener, Op, Output, RunOptions, Task, TaskError};
use flow::pipeline::{Request, build};
use flow::store::Store;
use rand::{Rng, SeedableRng};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

/// Shards, fits, scripts and tables, so that a kill can land in any kind of commit.
fn mixed_study() -> Project {
    let (encoder, factor) = (
        repository("tests/fixtures/encoder"),
        repository("tests/fixtures/factor-simulated"),
    );
    let (encoder, factor) = (encoder.display(), factor.display());
    Project::with(&[(
        "p.toml",
        &format!(
            r#"
            stage.vectors = {{ op = "embed_items", model = '{encoder}/qwen3-tiny', items = '{encoder}/items.csv' }}
            stage.sweep = {{ op = "factor", scores = '{factor}/scores.csv', design = '{factor}/anchor-zero-k4/design.csv', each.k = "4:7", each.tolerance = [1e-2, 1e-3] }}
            stage.copy = {{ op = "command", inputs.i = "@sweep/summary.csv", run = ["cp", "i", "o.csv"], outputs = ["o.csv"] }}
            stage.all = {{ op = "table", from = "@copy[*]" }}
            "#
        ),
    )])
}

fn finished_records(project: &Project) -> usize {
    let is_task = |text: &str| !text.contains(r#""op":"read "#) && !text.contains(r#""shard":"#);
    project
        .files("cache/records")
        .values()
        .filter(|it| is_task(&String::from_utf8_lossy(it)))
        .count()
}

/// `ITEMFLOW_KILLS=200` runs the full round.
#[test]
fn a_run_killed_at_any_moment_resumes_to_the_same_bytes() {
    let kills: usize = std::env::var("ITEMFLOW_KILLS").map_or(30, |count| count.parse().unwrap());
    let (unbroken, started) = (mixed_study(), Instant::now());
    let tasks = unbroken.run(&["p.toml"])["ran"].as_u64().unwrap() as usize;
    let (mut span, expected) = (started.elapsed(), unbroken.files("results"));
    let (mut random, mut killed, mut midway) = (rand_chacha::ChaCha8Rng::seed_from_u64(4), 0, 0);
    while killed < kills {
        let project = mixed_study();
        let mut run = project.spawn(&["run", "p.toml"]);
        std::thread::sleep(span.mul_f64(random.random()));
        run.kill().unwrap();
        // A kill that came too late does not count. The span follows the machine's pace.
        let too_late = run.wait().unwrap().success();
        span = span.mul_f64(if too_late { 0.8 } else { 1.02 });
        let finished = finished_records(&project);
        assert_eq!(
            project.run(&["p.toml"])["ran"],
            tasks - finished,
            "no finished task runs again"
        );
        assert!(
            project.files("results") == expected,
            "after {finished} tasks"
        );
        killed += usize::from(!too_late);
        midway += usize::from(0 < finished && finished < tasks);
    }
    assert!(midway > 0, "no kill came between two tasks");
}

#[test]
fn after_a_script_is_changed_and_the_run_killed_every_result_is_of_the_new_script() {
    let stage = "[stage.s]\nop = 'command'\neach.n = '1:8'\ninputs.s = 's.sh'\nrun = ['sh', 's', '${n}', '${tally}']\noutputs = ['o']\n";
    let project = scripted(&[stage.into()]);
    project.write("s.sh", "echo old $1 > o");
    project.run(&["p.toml"]);
    project.write(
        "s.sh",
        "echo new $1 > o; echo >> $2; while [ $(wc -l < $2) = 4 ]; do sleep 0.01; done",
    );
    let mut run = project.spawn(&["run", "p.toml", "--jobs", "1"]);
    wait_until(|| project.read("tally").len() == 4);
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(ran(&project.run(&["p.toml"])), ["s:5"]);
    for n in 1..=8 {
        let path = format!("results/p/s/n={n}/o");
        assert_eq!(project.read(&path), format!("new {n}\n"));
        assert_says(
            &project.says(&["why", &path]),
            &[&blake3::hash(project.read("s.sh").as_bytes()).to_hex()],
        );
    }
}

#[test]
fn an_input_edited_in_mid_run_is_never_filed_under_its_old_bytes() {
    let project = scripted(&[
        shell_stage(
            "edit",
            "echo edited > $(dirname $TALLY)/t.csv; touch o",
            "outputs = ['o']",
        ),
        shell_stage(
            "read",
            "cp t o",
            "inputs = { t = 't.csv', after = '@edit/o' }\noutputs = ['o']",
        ),
    ]);
    let original = project.read("t.csv");
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["t.csv", "changed during the run"],
    );
    project.write("t.csv", &original);
    project.run(&["p.toml"]);
    assert_eq!(project.read("results/p/read/o"), original);
}

#[test]
fn a_project_moved_or_touched_runs_nothing() {
    let project = study();
    project.run(&["study.toml"]);
    fs::create_dir(project.path("mes données")).unwrap();
    for name in ["study.toml", "data", "cache", "results"] {
        fs::rename(project.path(name), project.path("mes données").join(name)).unwrap();
    }
    let items = fs::File::options()
        .write(true)
        .open(project.path("mes données/data/items.csv"))
        .unwrap();
    items.set_modified(std::time::SystemTime::now()).unwrap();
    let there = |arguments: &[&str]| {
        Ended::of(project.command(arguments).env_remove("ITEMFLOW_CACHE")).expect(0)
    };
    assert_says(
        &there(&["verify", "mes données"]).stdout,
        &["3 published files: 0 problems"],
    );
    assert!(ran(&there(&["run", "--json", "mes données/study.toml"]).json()).is_empty());
}

#[test]
fn model_weights_changed_in_place_rerun_their_dependants_with_that_reason() {
    let project = mixed_study();
    let model = repository("tests/fixtures/encoder/qwen3-tiny");
    project
        .files(model.to_str().unwrap())
        .iter()
        .for_each(|(path, bytes)| project.write(&format!("model/{path}"), bytes));
    project.run(&["p.toml"]);
    let own_model = ["p.toml", "--set", "vectors.model=./model"];
    assert!(
        ran(&project.run(&own_model)).is_empty(),
        "the same files in another folder"
    );
    let mut weights = fs::read(project.path("model/model-00001-of-00002.safetensors")).unwrap();
    let last = weights.len() - 2;
    weights[last] ^= 1;
    project.write("model/model-00001-of-00002.safetensors", weights);
    assert_says(
        &project.says(&[&["plan"], &own_model[..]].concat()),
        &["1 will run: ./model changed"],
    );
    assert_eq!(ran(&project.run(&own_model)), ["vectors:1"]);
}

#[test]
fn a_write_that_fails_is_explained_and_loses_nothing() {
    let project = study();
    project.run(&["study.toml"]);
    let rows: String = (0..9000).map(|row| format!("{row},some text\n")).collect();
    project.write("big.csv", format!("x,y\n{rows}"));
    project.write(
        "v.toml",
        "extends = 'study.toml'\n[stage.big]\nop = 'table'\nfrom = 'big.csv'",
    );
    // A limit on files' size fails a write in the way that a full disk does.
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 100; exec \"$0\" run v.toml",
        env!("CARGO_BIN_EXE_itemflow"),
    ]);
    let ended = Ended::of(
        limited
            .current_dir(project.path(""))
            .env_remove("ITEMFLOW_CACHE"),
    )
    .expect(1);
    assert_says(&ended.stderr, &["cannot write", "free some space"]);
    assert_eq!(ran(&project.run(&["v.toml"])), ["big:1"]);
    project.says(&["verify"]);
}

#[test]
fn a_read_only_cache_is_refused_for_running_and_still_answers_questions() {
    let project = study();
    project.run(&["study.toml"]);
    let before = project.files("cache");
    // Root may write anywhere, so it hands the commands to nobody, who needs a copy of the binary in reach.
    let is_root = fs::metadata(project.path("study.toml")).unwrap().uid() == 0;
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_itemflow"))
            .arg(project.path("itemflow"))
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(project.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let chmod = |mode| {
        Command::new("chmod")
            .args(["-R", mode])
            .arg(project.path("cache"))
            .status()
            .unwrap()
    };
    let as_reader = |arguments: &[&str]| {
        let mut command = Command::new(project.path("itemflow"));
        command
            .args(arguments)
            .current_dir(project.path(""))
            .env_remove("ITEMFLOW_CACHE");
        Ended::of(if is_root {
            command.uid(65534)
        } else {
            &mut command
        })
    };
    chmod("a-w");
    let (run, why) = (
        as_reader(&["run", "study.toml"]),
        as_reader(&["why", "results/study/ids/table.csv"]),
    );
    chmod("u+w");
    assert_says(&run.expect(2).stderr, &["cannot write", "permissions"]);
    assert_says(&why.expect(0).stdout, &["data/items.csv"]);
    assert!(project.files("cache") == before);
}

#[test]
fn a_busy_index_is_waited_for_within_a_bound_and_can_be_put_elsewhere() {
    let project = study();
    project.run(&["study.toml"]);
    let holder = rusqlite::Connection::open(project.path("cache/index-1.sqlite")).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_says(
        &project.run_to(0, &["study.toml"]),
        &["going on without the index", "--index"],
    );
    assert!(
        !project
            .run_to(0, &["study.toml", "--index", "local"])
            .contains("index")
    );
    assert_eq!(project.files("local").len(), 1);
}

#[test]
fn verify_names_the_table_with_a_flipped_byte_and_the_next_run_repairs_only_that() {
    let project = study();
    project.run(&["study.toml"]);
    assert_says(&project.says(&["verify"]), &["0 problems"]);
    let table = project.read("results/study/bank/size=less/items.csv");
    project.write(&object_path(&table), table.replace("Halve", "Halvf"));
    project.write("results/study/ids/table.csv", "edited");
    let expected = [
        "results/study/bank/size=less/items.csv",
        "results/study/ids/table.csv has been edited",
    ];
    assert_says(&project.itemflow(&["verify"]).expect(1).stdout, &expected);
    assert_eq!(ran(&project.run(&["study.toml"])), ["bank:1"]);
    project.says(&["verify"]);
}

/// A cache as each released format left it. Its pipeline runs nothing, and its lineage is whole.
#[test]
fn a_stored_cache_of_each_format_opens() {
    let stored = Project::new().files(repository("tests/fixtures/caches").to_str().unwrap());
    let project = Project::new();
    stored
        .iter()
        .for_each(|(path, bytes)| project.write(path, bytes));
    let formats: Vec<&str> = stored
        .keys()
        .filter_map(|path| path.strip_suffix("/study.toml"))
        .collect();
    assert_eq!(formats, ["format-1"]);
    for format in formats {
        let there = |arguments: &[&str]| {
            Ended::of(
                project
                    .command(arguments)
                    .current_dir(project.path(format))
                    .env_remove("ITEMFLOW_CACHE"),
            )
            .expect(0)
        };
        assert_says(
            &there(&["why", "sent.csv"]).stdout,
            &["ids/table.csv", "data/items.csv"],
        );
        assert_says(&there(&["verify"]).stdout, &["0 problems"]);
        // The old records are read, and what runs again does so only because its op has changed since.
        let planned = there(&["plan", "study.toml"]).stdout;
        let mut stages = planned.lines().filter(|it| it.contains("will run:"));
        assert!(
            stages.all(|it| it.contains("this version of itemflow computes")),
            "{planned}"
        );
        there(&["run", "study.toml"]);
        assert_says(&there(&["verify"]).stdout, &["0 problems"]);
    }
}

/// Panics if it is told to.
#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Fragile {
    breaks: bool,
}

impl Op for Fragile {
    const NAME: &'static str = "fragile";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[];

    fn run(&self, _: &Task) -> Result<(), TaskError> {
        assert!(!self.breaks, "it broke");
        Ok(())
    }
}

struct Unheard;

impl Listener for Unheard {
    fn notify(&mut self, _: Event) {}
}

/// No op of the binary is known to panic, so this one goes through the library.
#[test]
fn a_panic_fails_its_task_alone() {
    let project = Project::with(&[(
        "p.toml",
        "stage.s = { op = 'fragile', each.breaks = [true, false] }",
    )]);
    let request = Request {
        pipelines: vec![project.path("p.toml")],
        ..Default::default()
    };
    let graph = build(&request, &itemflow::ops::catalog().op::<Fragile>()).unwrap();
    let (store, pool) = (
        Store::create(&project.path("cache")).unwrap(),
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap(),
    );
    let options = RunOptions {
        pool: &pool,
        memory: None,
        cluster: None,
        refresh_models: false,
        device: Default::default(),
        invocation: Default::default(),
    };
    let run = engine::run(&graph, &store, options, &mut Unheard).unwrap();
    assert_eq!((run.summary.total.ran, run.summary.total.failed), (1, 1));
    assert!(
        run.ends
            .values()
            .any(|end| matches!(end, engine::End::Failed(message) if message.contains("it broke")))
    );
}
