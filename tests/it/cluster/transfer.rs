//! `push` and `pull`.

use super::{held_tasks, tally};
use crate::encoding::fixtures::{fixture, reference_project};
use crate::encoding::mock_hub::MockHub;
use crate::support::{Ended, Project, assert_says};
use serde_json::{Value, json};
use std::fs;
use std::io::{Cursor, Read, Write};

const RESPONSES: &str = "[stage.answers]\nop = 'responses'\nitems = '@bank'\nfile = 'answers.csv'\n
[stage.bank]\nop = 'items'\nfile = 'bank.csv'\n
[stage.q]\nop = 'q_matrix'\nitems = '@bank'\nframework = 'area'\n
[stage.rows]\nop = 'command'\ninputs.x = '@answers/responses.csv'\nrun = ['sort', '-o', 'y', 'x', 'x']\noutputs = ['y']";

/// The reference study on a hub model, with a cutoff variant.
fn study() -> Project {
    let project = reference_project();
    fs::remove_dir_all(project.path("model")).unwrap();
    let study = project.read("study.toml").replace("./model", "org/tiny");
    project.write("study.toml", study);
    project.write(
        "cutoff.toml",
        "extends = 'study.toml'\nstage.vocab.min_df = 1",
    );
    project
}

fn encoded() -> Project {
    let (project, hub) = (study(), MockHub::start());
    let mut run = project.command(&["run", "study.toml"]);
    Ended::of(hub.serve(&mut run, &project.path("hf"))).expect(0);
    project
}

/// With no model on disk and no network.
fn run_offline(project: &Project, more: &[&str]) -> Value {
    let mut run = project.command(&[&["run", "--json"], more].concat());
    run.env("HF_HUB_OFFLINE", "1")
        .env("HF_HUB_CACHE", project.path("no-models"));
    Ended::of(&mut run).expect(0).json()
}

fn path(project: &Project, name: &str) -> String {
    project.path(name).to_str().unwrap().into()
}

fn holds(files: impl IntoIterator<Item = Vec<u8>>, text: &str) -> bool {
    files
        .into_iter()
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[test]
fn a_laptop_without_the_model_runs_variants_of_what_it_pulled() {
    let cluster = encoded();
    let stages = ["--only", "embed,embed_items"];
    for place in ["vectors.zip", "shared"] {
        cluster.says(&[&["push", "study.toml", "--to", place], &stages[..]].concat());
    }
    let own_cache = cluster.files("cache");
    for (place, more) in [
        ("vectors.zip", &[][..]),
        (
            "vectors.zip",
            &["study.toml", "--only", "embed,embed_items"],
        ),
        ("shared", &["study.toml"]),
        ("cache", &["study.toml", "--only", "embed,embed_items"]),
    ] {
        let laptop = study();
        laptop.says(&[&["pull", "--from", &path(&cluster, place)], more].concat());
        laptop.says(&["gc"]);
        laptop.says(&["verify"]);
        let vectors = path(&cluster, "results/study/embed/vectors.safetensors");
        assert_says(
            &laptop.says(&["why", &vectors]),
            &["org/tiny, revision aaaa", "corpus.txt"],
        );

        let stages = &run_offline(&laptop, &["cutoff.toml"])["stages"];
        let ran = ["vocab", "embed", "embed_items", "Y"].map(|stage| &stages[stage]["ran"]);
        // The items' texts hold their keys, so only their shards are pushed.
        let merges = u64::from(place != "cache");
        assert_eq!(ran, [1, 0, merges, 1], "{place}");
        assert_eq!(stages["embed_items"]["shards_ran"], 0);
        let item = laptop.rows("items.csv")[0]["id"].clone();
        let fewer = run_offline(
            &laptop,
            &["study.toml", "--set", &format!("items.drop=['{item}']")],
        );
        assert_eq!(fewer["stages"]["embed_items"]["shards_ran"], 0);
        run_offline(&laptop, &["study.toml"]);
        assert_eq!(
            laptop.files("results/study/Y"),
            cluster.files("results/study/Y")
        );
    }
    assert!(
        own_cache == cluster.files("cache"),
        "a pull wrote to its source"
    );
}

#[test]
fn a_damaged_archive_is_refused_whole() {
    let project = held_tasks(3, "");
    project.run(&["p.toml"]);
    project.says(&["push", "p.toml", "--with-private", "--to", "a.zip"]);
    let whole = fs::read(project.path("a.zip")).unwrap();
    let flipped = (0..whole.len())
        .step_by(whole.len() / 40)
        .chain([whole.len() - 1])
        .map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            bytes
        });
    let others = [
        whole[..whole.len() - 1].into(),
        whole[..100].into(),
        [&whole[..], b"x"].concat(),
        vec![],
    ];
    for bytes in flipped.chain(others) {
        project.write("b.zip", bytes);
        let ended = project
            .itemflow(&["pull", "--from", "b.zip", "--cache", "new"])
            .expect(2);
        assert_says(&ended.stderr, &["b.zip", "damaged"]);
        assert!(!project.path("new").exists());
    }
    let again = project
        .itemflow(&["push", "p.toml", "--with-private", "--to", "a.zip"])
        .expect(2);
    assert_says(&again.stderr, &["already exists"]);
}

/// The archive with its members changed, and sealed again.
fn resealed(archive: &[u8], edit: impl Fn(&str, String) -> (String, String)) -> Vec<u8> {
    let mut from = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut to = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for position in 0..from.len() {
        let (mut member, mut text) = (from.by_index(position).unwrap(), String::new());
        member.read_to_string(&mut text).unwrap();
        let (name, text) = edit(&String::from_utf8_lossy(member.name_raw()), text);
        to.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        to.write_all(text.as_bytes()).unwrap();
    }
    to.set_comment("0".repeat(64)).unwrap();
    let mut bytes = to.finish().unwrap().into_inner();
    bytes.truncate(bytes.len() - 64);
    bytes.extend(blake3::hash(&bytes).to_hex().as_bytes());
    bytes
}

#[test]
fn a_sealed_archive_is_still_checked_and_its_names_are_never_paths() {
    let project = held_tasks(2, "");
    project.run(&["p.toml"]);
    project.says(&["push", "p.toml", "--with-private", "--to", "a.zip"]);
    let archive = fs::read(project.path("a.zip")).unwrap();
    let run = project.itemflow(&["log", "--json"]).json()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let pull = |edit: &dyn Fn(&str, String) -> (String, String)| {
        project.write("b.zip", resealed(&archive, edit));
        project.itemflow(&["pull", "--from", "b.zip", "--cache", "deep/new"])
    };
    for (old, new, cause) in [
        ("2\n", "3\n", "does not have that hash"),
        ("\"n.txt\":", "\"../../n.txt\":", "the record"),
        ("\"revision\":", "\"revision\":1", "the record"),
        ("\"stage\":\"work\"", "\"stage\":\"../work\"", "the log"),
        (&run, "../../escaped", "the log"),
    ] {
        let ended = pull(&|name, text| (name.into(), text.replace(old, new))).expect(2);
        assert_says(&ended.stderr, &[cause, "no result was taken"]);
    }
    pull(&|name, text| (name.replace("objects", "../.."), text)).expect(2);
    assert!(
        project
            .files("deep")
            .keys()
            .all(|it| it.starts_with("new/objects/") || it.ends_with(".toml"))
    );
    pull(&|name, text| (name.into(), text)).expect(0);
}

#[test]
fn a_damaged_object_in_a_folder_is_not_copied() {
    let project = held_tasks(1, "");
    project.run(&["p.toml"]);
    for to in ["a.zip", "shared"] {
        project.write(&crate::engine::object_path("1\n"), "7\n");
        assert_says(
            &project
                .itemflow(&["push", "p.toml", "--with-private", "--to", to])
                .expect(2)
                .stderr,
            &["damaged"],
        );
    }
    assert!(!project.path("a.zip").exists() && project.files("shared/records").is_empty());
}

#[test]
fn persons_data_travels_only_when_asked_for() {
    let project = Project::with(&[
        ("p.toml", RESPONSES),
        ("bank.csv", "id,text,area\na,Add 2 and 3,x\nb,Halve 8,y\n"),
        ("answers.csv", "person,a,b\nP-4711,1,0\nP-4712,0,1\n"),
    ]);
    project.run(&["p.toml"]);
    assert!(holds(
        project.files("cache/objects").into_values(),
        "P-4711"
    ));
    let pushed = project
        .itemflow(&["push", "p.toml", "--to", "open"])
        .expect(0);
    assert_says(
        &pushed.stderr,
        &["left out", "bank; answers; rows", "--with-private"],
    );
    assert!(!holds(project.files("open").into_values(), "P-4711"));
    project.says(&["verify", "--cache", "open"]);
    assert_eq!(project.run(&["p.toml", "--cache", "open"])["ran"], 3);
    // What came masked can come again whole.
    project.says(&["push", "p.toml", "--to", "twice"]);
    project.says(&["push", "p.toml", "--with-private", "--to", "twice"]);
    project.says(&["gc", "--cache", "twice"]);
    assert_eq!(project.run(&["p.toml", "--cache", "twice"])["ran"], 0);

    project.says(&[
        "push",
        "p.toml",
        "--only",
        "bank",
        "--with-private",
        "--to",
        "bank",
    ]);
    assert!(!holds(project.files("bank").into_values(), "answers"));
    // A second part of the same run adds to the first.
    project.says(&["push", "p.toml", "--with-private", "--to", "bank"]);
    project.says(&["gc", "--cache", "bank"]);
    assert_eq!(project.run(&["p.toml", "--cache", "bank"])["ran"], 0);
}

#[test]
fn a_lock_on_other_files_moves_only_on_request_and_is_not_lost() {
    let (cluster, laptop) = (encoded(), study());
    let (name, commit) = ("cache/models/org%2Ftiny.json", "b".repeat(40));
    laptop.says(&["run", "study.toml", "--only", "items"]);
    let mut own = cluster.json(name);
    own["commit"] = json!(commit);
    own["files"]["config.json"] = json!("c".repeat(64));
    laptop.write(name, own.to_string());
    let (from, before) = (path(&cluster, "cache"), laptop.files("cache/records"));
    let refused = laptop
        .itemflow(&["pull", "study.toml", "--from", &from])
        .expect(2);
    assert_says(&refused.stderr, &["org/tiny", &commit, "--move-locks"]);
    assert_eq!(
        (laptop.json(name), laptop.files("cache/records")),
        (own.clone(), before)
    );

    laptop.says(&["pull", "study.toml", "--from", &from, "--move-locks"]);
    assert_eq!(
        laptop.json(&format!("cache/models/org%2Ftiny%40{commit}.json")),
        own
    );
    assert_eq!(run_offline(&laptop, &["study.toml"])["ran"], 0);
}

#[test]
fn a_cache_s_own_result_stands_and_each_keeps_its_lineage() {
    let pipeline =
        "stage.draw = { op = 'command', run = ['sh', '-c', 'echo $$ > x'], outputs = ['x'] }";
    let project = Project::with(&[("p.toml", pipeline)]);
    project.run(&["p.toml", "--cache", "theirs", "--out", "there"]);
    project.run(&["p.toml", "--out", "here"]);
    for _ in 0..2 {
        let said = project.says(&["pull", "p.toml", "--from", "theirs"]);
        assert_says(&said, &["1 result that came out differently"]);
    }
    project.run(&["p.toml"]);
    assert_eq!(
        project.read("results/p/draw/x"),
        project.read("here/draw/x")
    );
    let lineage = project
        .itemflow(&["why", "there/draw/x", "--json"])
        .expect(0)
        .json();
    assert!(
        lineage["tasks"]["0"]["record"]
            .as_str()
            .unwrap()
            .ends_with(".1")
    );
}

#[test]
fn a_transfer_that_would_copy_nothing_is_refused() {
    let project = held_tasks(1, "");
    project.run(&["p.toml"]);
    for (arguments, cause) in [
        (
            &["push", "p.toml", "--with-private", "--to", "cache"][..],
            "both ends",
        ),
        (&["push", "p.toml", "--to", "x"], "--with-private"),
        (
            &["push", "p.toml", "--to", "x", "--set", "work.env.B=1"],
            "nothing to copy",
        ),
        (
            &["pull", "p.toml", "--from", "nowhere"],
            "no cache or archive",
        ),
        (
            &["pull", "--from", "cache", "--cache", "x"],
            "name the pipeline",
        ),
    ] {
        assert_says(&project.itemflow(arguments).expect(2).stderr, &[cause]);
    }
    assert!(!project.path("x").exists() && tally(&project) == [1]);
}

#[test]
fn the_vectors_of_a_downloaded_corpus_are_pulled_without_it() {
    let (hub, file) = (MockHub::start(), fixture("qwen3-tiny/config.json"));
    let text = fs::read_to_string(file).unwrap();
    let pipeline = format!(
        "[stage]\ncorpus = {{ op = 'corpus', files = {{ url = '{}/storage/config.json', blake3 = '{}' }}, field = 'hidden_act' }}\n\
         vocab = {{ op = 'vocab', corpus = '@corpus', min_df = 1 }}\n\
         embed = {{ op = 'embed_words', model = '{}', vocab = '@vocab' }}",
        hub.endpoint,
        blake3::hash(text.as_bytes()),
        fixture("qwen3-tiny").display()
    );
    let project = Project::with(&[("p.toml", &pipeline)]);
    let run = |cache: &str| {
        let mut run = project.command(&["run", "p.toml", "--json", "--cache", cache]);
        let ended = Ended::of(hub.serve(&mut run, &project.path("hf")));
        ended.expect(0).json()["stages"]["embed"]["ran"].clone()
    };
    assert_eq!(run("cache"), 1);
    project.says(&["push", "p.toml", "--to", "shared"]);
    assert!(!holds(project.files("shared").into_values(), &text));
    project.says(&["pull", "p.toml", "--from", "shared", "--cache", "laptop"]);
    assert_eq!(run("laptop"), 0);
}

#[test]
fn a_download_travels_with_what_read_it() {
    let (hub, file) = (MockHub::start(), fixture("qwen3-tiny/config.json"));
    let pipeline = format!(
        "stage.look = {{ op = 'command', run = ['wc', 'x'], inputs.x = {{ url = '{}/storage/config.json', blake3 = '{}' }} }}",
        hub.endpoint,
        blake3::hash(&fs::read(file).unwrap())
    );
    let project = Project::with(&[("p.toml", &pipeline)]);
    let run = |cache: &str| {
        let mut run = project.command(&["run", "p.toml", "--json", "--cache", cache]);
        Ended::of(hub.serve(&mut run, &project.path("hf")))
            .expect(0)
            .json()
    };
    run("cache");
    assert_eq!(hub.take_requests().len(), 1);
    project.says(&["push", "p.toml", "--with-private", "--to", "other"]);
    project.says(&["gc", "--cache", "other"]);
    assert_eq!(run("other")["ran"], 0);
    assert!(hub.take_requests().is_empty());
}
