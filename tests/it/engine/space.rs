//! `gc`.

use super::{ITEMS, object_path, ran, scripted, shell_stage, study};
use crate::support::{Project, assert_says, wait_until};
use flow::store::{Ingredients, Outcome, Record, RunEntry, RunId, Store};

const TABLE: &str = "results/study/bank/size=whole/items.csv";

/// A study that was run, edited and run again, with the table from before the edit.
fn edited_study() -> (Project, String) {
    let project = study();
    project.run(&["study.toml"]);
    let old = project.read(TABLE);
    project.write("data/items.csv", ITEMS.replace("Halve", "Double"));
    project.run(&["study.toml"]);
    (project, old)
}

#[test]
fn gc_drops_what_no_latest_run_needs_and_keeps_its_lineage() {
    let (project, old) = edited_study();
    let variant = ["study.toml", "--set", "bank.each.size.less.drop=['b']"];
    project.run(&variant);
    project.write("sent.csv", &old);
    assert_says(&project.says(&["gc", "--dry-run"]), &["Would remove"]);
    assert_says(
        &project.says(&["gc", "--older-than", "1h"]),
        &["Removed 0 files"],
    );
    assert_says(
        &project.says(&["gc", "--max-size", "1GB"]),
        &["Removed 0 files"],
    );
    assert!(project.path(&object_path(&old)).exists());

    assert_says(
        &project.says(&["gc", "--max-size", "1B"]),
        &["kept runs need it"],
    );
    assert!(!project.path(&object_path(&old)).exists());
    assert!(
        ran(&project.run(&["study.toml"])).is_empty() && ran(&project.run(&variant)).is_empty()
    );
    assert_says(
        &project.says(&["why", "sent.csv"]),
        &[&blake3::hash(ITEMS.as_bytes()).to_hex()],
    );
    project.says(&["verify"]);

    project.write("data/items.csv", ITEMS);
    project.run(&["study.toml"]);
    assert_eq!(
        project.read(TABLE),
        old,
        "what was dropped is computed again"
    );
}

#[test]
fn a_pinned_run_is_kept_and_a_forgotten_pipeline_is_not() {
    let (project, old) = edited_study();
    let runs = project.itemflow(&["log", "--json"]).json();
    let first = runs[0]["id"].as_str().unwrap();
    project.says(&["gc", "--pin", first]);
    project.says(&["gc", "--forget", "study.toml"]);
    project.says(&["gc"]);
    assert!(
        project.path(&object_path(&old)).exists()
            && !project.path(&object_path(&project.read(TABLE))).exists()
    );
    project.says(&["gc", "--unpin", first]);
    project.says(&["gc"]);
    assert!(project.files("cache/objects").is_empty());
}

#[test]
fn a_failed_or_partial_run_does_not_displace_the_last_complete_one() {
    let project = study();
    project.run(&["study.toml"]);
    project.write("data/items.csv", "id,text\nz,Zero\n");
    project.run_to(1, &["study.toml"]);
    project.write("data/items.csv", "id,text\na,One\nz,Zero\n");
    project.run(&["study.toml", "--only", "bank"]);
    project.says(&["gc"]);
    assert_eq!(ran(&project.run(&["study.toml"])), ["ids:1"]);
    project.write("data/items.csv", ITEMS);
    assert!(ran(&project.run(&["study.toml"])).is_empty());
}

#[test]
fn gc_during_a_run_takes_nothing_from_it() {
    let project = scripted(&[
        shell_stage("first", "echo made > o", "outputs = ['o']"),
        shell_stage(
            "held",
            "echo >> $TALLY; until [ -e $TALLY.go ]; do sleep 0.01; done; cp i o",
            "inputs.i = '@first/o'\noutputs = ['o']",
        ),
    ]);
    // An old object that nothing needs, which must go even now.
    project.run(&["p.toml", "--only", "first"]);
    project.write(&object_path("stray"), "stray");
    let stray = std::fs::File::options()
        .write(true)
        .open(project.path(&object_path("stray")))
        .unwrap();
    stray.set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut run = project.spawn(&["run", "p.toml"]);
    wait_until(|| !project.read("tally").is_empty());
    assert_says(&project.says(&["gc"]), &["Removed 1 file "]);
    project.write("tally.go", "");
    assert!(run.wait().unwrap().success());
    assert_eq!(project.read("results/p/held/o"), "made\n");
    assert!(ran(&project.run(&["p.toml"])).is_empty());
    assert_eq!(project.read("tally"), "\n");
}

#[test]
fn dropping_hours_of_work_needs_a_yes() {
    let project = study();
    project.run(&["study.toml"]);
    {
        // An earlier run of the same pipeline, with a shard that took three hours.
        let store = Store::create(&project.path("cache")).unwrap();
        let (start, ingredients) = (
            store.histories().next().unwrap().start,
            Ingredients::default(),
        );
        let log = store.create_log(RunId::now()).unwrap();
        let outcome = Outcome::Outputs([("result".into(), store.put(b"vectors").unwrap())].into());
        let shard = store.add_record(
            ingredients.key().unwrap(),
            Record::new(ingredients, outcome, 10_800.0, log.id()),
        );
        [RunEntry::Start(start), RunEntry::Shard(shard.unwrap().id)]
            .iter()
            .try_for_each(|it| log.append(it))
            .unwrap();
    }
    assert_says(&project.says(&["gc"]), &["Removed 0 files"]);
    project.run(&["study.toml"]);
    assert_says(
        &project.itemflow(&["gc"]).expect(2).stderr,
        &["3 h 0 min of work", "--yes"],
    );
    assert!(project.path(&object_path("vectors")).exists());
    project.says(&["gc", "--yes"]);
    assert!(!project.path(&object_path("vectors")).exists());
}
