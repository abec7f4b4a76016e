//! What runs again, and what does not.

use super::{ITEMS, STUDY, column, pipeline, ran, study};
use crate::support::{Ended, Project, assert_says};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use std::time::Duration;

const NOTHING: [&str; 0] = [];

#[test]
fn cosmetic_changes_run_nothing() {
    let project = study();
    assert_eq!(ran(&project.run(&["study.toml"])), ["bank:2", "ids:1"]);
    project.write(
        "study.toml",
        r#"# Reordered, renamed, and with a default spelled out.
        stage.listing = { columns = ["id"], from = "@source[size=*]/items.csv", op = "table" }
        stage.source = { op = "items", file = "a é/bank.CSV", each.size = { less.drop = ["a"], whole.drop = [] } }"#,
    );
    project.write(
        "a é/bank.CSV",
        format!(
            "\u{feff}My bank;;\r\n\r\n{}",
            ITEMS.replace(',', ";").replace('\n', "\r\n")
        ),
    );
    assert_eq!(ran(&project.run(&["study.toml", "--jobs", "1"])), NOTHING);
}

#[test]
fn a_task_whose_inputs_came_out_the_same_does_not_run() {
    let project = study();
    project.write(
        "study.toml",
        format!("{STUDY}[stage.last]\nop = 'table'\nfrom = '@ids'\nby = []"),
    );
    project.run(&["study.toml"]);
    project.write("data/items.csv", ITEMS.replace("Halve", "Double"));
    assert_eq!(ran(&project.run(&["study.toml"])), ["bank:2", "ids:1"]);
    project.write("data/items.csv", ITEMS);
    assert_eq!(
        ran(&project.run(&["study.toml"])),
        NOTHING,
        "an input put back"
    );
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_noticed() {
    let project = study();
    // Old enough for its hash to be remembered.
    std::thread::sleep(Duration::from_millis(3100));
    project.run(&["study.toml"]);
    let path = project.path("data/items.csv");
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    project.write("data/items.csv", ITEMS.replace("c,", "d,"));
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    project.run(&["study.toml"]);
    assert_eq!(
        column(&project, "results/study/ids/table.csv", "id"),
        ["b", "d", "a", "b", "d"]
    );
}

#[test]
fn equal_keys_run_once() {
    let project =
        pipeline("[stage.s]\nop = 'table'\nfrom = 't.csv'\ndescription = '${n}'\neach.n = '1:5'");
    let counts = project.run(&["p.toml"]);
    assert_eq!((&counts["ran"], &counts["cached"]), (&1.into(), &4.into()));
}

#[test]
fn a_failure_skips_its_dependants_alone_and_is_not_cached() {
    let project = study();
    project.write(
        "v.toml",
        "extends = 'study.toml'\nstage.bank.each.size.less.drop = ['zz']",
    );
    for (ran, cached) in [(1, 0), (0, 1)] {
        let ended = project.itemflow(&["run", "v.toml", "--json"]).expect(1);
        let counts =
            ["ran", "cached", "failed", "skipped"].map(|name| ended.json()[name].as_u64().unwrap());
        assert_eq!(counts, [ran, cached, 1, 1]);
        assert_says(&ended.stderr, &["bank[size=less]", "data/items.csv", "zz"]);
    }
    assert!(project.path("results/v/bank/size=whole/items.csv").exists());
}

#[test]
fn damage_to_any_file_of_the_cache_is_repaired() {
    let project = study();
    project.run(&["study.toml"]);
    let (published, cache) = (project.files("results"), project.files("cache"));
    let has_content =
        |(path, bytes): &(&String, &Vec<u8>)| !path.ends_with(".toml") && !bytes.is_empty();
    for (path, bytes) in cache.iter().filter(has_content) {
        let mut flipped = bytes.clone();
        flipped[bytes.len() / 2] ^= 1;
        for damaged in [flipped, Vec::new(), b"garbled".repeat(100)] {
            let copy = study();
            cache
                .iter()
                .for_each(|(path, bytes)| copy.write(&format!("cache/{path}"), bytes));
            copy.write(&format!("cache/{path}"), damaged);
            assert!(
                copy.run(&["study.toml"])["ran"].as_u64() <= Some(1),
                "{path}"
            );
            assert_eq!(copy.files("results"), published, "{path}");
            assert_eq!(ran(&copy.run(&["study.toml"])), NOTHING, "{path}");
        }
    }
}

#[test]
fn two_runs_share_a_cache_and_a_results_folder() {
    let project = pipeline("[stage.s]\nop = 'table'\nfrom = '${n}.csv'\neach.n = '1:60'");
    (1..=60).for_each(|n| project.write(&format!("{n}.csv"), format!("x\n{n}\n")));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| project.run(&["p.toml"]));
        }
    });
    assert_eq!(project.files("results/p/s").len(), 60);
    assert_eq!(column(&project, "results/p/s/n=42/table.csv", "x"), ["42"]);
    assert_eq!(ran(&project.run(&["p.toml"])), NOTHING);
}

#[test]
fn the_cache_is_the_nearest_of_ours_or_a_new_one_beside_the_pipeline() {
    let run = |project: &Project, file| {
        Ended::of(
            project
                .command(&["run", "--json", file])
                .env_remove("ITEMFLOW_CACHE"),
        )
    };
    let project = study();
    project.write("deep/v.toml", "extends = '../study.toml'");
    run(&project, "study.toml").expect(0);
    assert_eq!(ran(&run(&project, "deep/v.toml").expect(0).json()), NOTHING);
    assert!(!project.path("deep/cache").exists());

    project.write("cache/itemflow-cache.toml", "format = 99");
    assert_says(
        &run(&project, "study.toml").expect(2).stderr,
        &["format 99", "upgrade"],
    );

    let project = study();
    project.write("cache/objects/theirs.rds", "");
    assert_says(
        &run(&project, "study.toml").expect(2).stderr,
        &["not itemflow's", "--cache"],
    );
}

/// A change in how keys are made would orphan every cache.
#[test]
fn keys_are_pinned() {
    let project = pipeline("[stage.s]\nop = 'table'\nfrom = { only = 't.csv' }\nby = ['x']");
    project.run(&["p.toml"]);
    let table = blake3::hash(project.read("t.csv").as_bytes());
    let ingredients = format!(
        r#"{{"op":"table","revision":2,"parameters":{{"by":["x"]}},"inputs":{{"from":[{{"labels":{{"source":"only"}},"content":{{"file":{{"blake3":"{table}","extension":"csv"}}}}}}]}}}}"#
    );
    let key = blake3::hash(ingredients.as_bytes()).to_hex();
    assert_says(
        &project.read(&format!("cache/records/{}/{key}.0", &key[..2])),
        &[&ingredients],
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    /// Each version is a random graph over random files. A run after all the earlier ones must
    /// publish what a run from an empty cache does, and no key may be computed twice.
    #[test]
    fn incremental_runs_equal_fresh_ones(
        versions in prop::collection::vec((prop::collection::vec((0..9_usize, 0..9_usize, any::<bool>()), 1..6), [0..3_u8, 0..3_u8]), 2..5),
    ) {
        let (kept, mut computed) = (Project::new(), 0);
        for (stages, values) in versions {
            let mut text = String::new();
            for (at, (first, second, summarise)) in stages.into_iter().enumerate() {
                let source = |pick: usize| match pick % (at + 2) {
                    file @ ..2 => format!("{file}.csv"),
                    stage => format!("@s{}", stage - 2),
                };
                let by = if summarise { "by = []" } else { "" };
                text += &format!("[stage.s{at}]\nop = 'table'\nfrom = {{ a = '{}', b = '{}' }}\n{by}\n", source(first), source(second));
            }
            let fresh = Project::new();
            let [counts, _] = [&kept, &fresh].map(|project| {
                project.write("p.toml", &text);
                (0..2).for_each(|file| project.write(&format!("{file}.csv"), format!("x\n{}\n", values[file])));
                project.run(&["p.toml"])
            });
            computed += counts["ran"].as_u64().unwrap() as usize;
            let is_of_a_task = |record: &&Vec<u8>| String::from_utf8_lossy(record).contains(r#""op":"table""#);
            prop_assert_eq!(computed, kept.files("cache/records").values().filter(is_of_a_task).count());
            prop_assert!(kept.files("cache/records").keys().all(|name| name.ends_with(".0")));
            prop_assert_eq!(kept.files("results"), fresh.files("results"));
        }
    }
}

#[test]
#[cfg(unix)]
fn what_is_recalled_of_many_small_files_hides_no_change() {
    let project = pipeline("stage.t = { op = 'table', each.n = '100:499', from = 'in/${n}.csv' }");
    (100..500).for_each(|n| project.write(&format!("in/{n}.csv"), format!("x\n{n}\n")));
    assert_eq!(project.run(&["p.toml"])["ran"], 400);
    std::thread::sleep(flow::store::FileStamp::SETTLING);
    assert_eq!(project.run(&["p.toml"])["ran"], 0);
    let index = rusqlite::Connection::open(project.path("cache/index-1.sqlite")).unwrap();
    let mut block: Vec<u8> =
        (index.query_row("SELECT block FROM recalls", [], |row| row.get(0))).unwrap();

    let overwrite = |path: &str, bytes: &[u8]| {
        let modified = project.path(path).metadata().unwrap().modified().unwrap();
        let mut file = fs::File::options()
            .write(true)
            .open(project.path(path))
            .unwrap();
        std::io::Write::write_all(&mut file, bytes).unwrap();
        file.set_modified(modified).unwrap();
    };
    let result = |n: usize| format!("results/p/t/n={n}/table.csv");
    let [edited, lost, damaged] = [101, 102, 103].map(|n| project.read(&result(n)));
    overwrite("in/100.csv", b"x\n999\n");
    overwrite(&result(101), b"y");
    fs::remove_file(project.path(&super::object_path(&lost))).unwrap();
    let output = format!(
        r#""table.csv":{{"blake3":"{}""#,
        blake3::hash(damaged.as_bytes())
    );
    let mut records = project.files("cache/records").into_iter();
    let (record, _) =
        (records.find(|(_, it)| String::from_utf8_lossy(it).contains(&output))).unwrap();
    overwrite(&format!("cache/records/{record}"), b"[");
    assert_eq!(project.run(&["p.toml"])["ran"], 3);
    assert!(project.read(&result(100)).contains("999"));
    assert_eq!(project.read(&result(101)), edited);

    block.iter_mut().step_by(97).for_each(|byte| *byte ^= 1);
    index
        .execute("UPDATE recalls SET block = ?1", [block])
        .unwrap();
    assert_eq!(project.run(&["p.toml"])["ran"], 0);
}
