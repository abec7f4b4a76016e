//! The `command` op.

use super::{column, pipeline, ran, scripted, shell_stage};
use crate::support::{Project, assert_says, wait_until};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

#[test]
fn a_command_gets_copies_of_its_inputs_its_arguments_as_they_are_and_only_its_env() {
    let project = pipeline(
        r#"
        [stage.s]
        op = "command"
        each.seed = [7]
        inputs = { "run.sh" = "scripts/run.sh", "data/t.csv" = "t.csv" }
        run = ["./run.sh", "${seed}", "$HOME; two words"]
        outputs = ["out/seen.txt"]
        env.DECLARED = "${seed}"
        "#,
    );
    project.write("scripts/run.sh", "#!/bin/sh\nmkdir out\necho \"$1|$2|$DECLARED|$ITEMFLOW_CACHE|$(ls | xargs)\" > out/seen.txt\necho spoilt > data/t.csv\necho hello");
    project.run(&["p.toml"]);
    assert_eq!(
        project.read("results/p/s/seed=7/out/seen.txt"),
        "7|$HOME; two words|7||data out run.sh\n"
    );
    assert_eq!(project.read("results/p/s/seed=7/stdout.log"), "hello\n");
    assert!(project.read("t.csv").starts_with("x,y"));
}

#[test]
fn a_gathered_input_is_a_folder_with_a_list_of_its_tasks() {
    let q = "[stage.q]\nop = 'gdina'\nresponses = 'r.csv'\neach.which = { good.q = 'good.csv', empty.q = 'empty.csv' }\n";
    let project = scripted(&[
        q.into(),
        shell_stage(
            "all",
            "cat in/tasks.csv > tasks.csv; find in one -type f | sort > files.txt",
            "inputs = { in = '@q[*]/summary.csv', one = '@each[which=good]' }\noutputs = ['tasks.csv', 'files.txt']",
        ),
        shell_stage(
            "each",
            "cp s.csv copy.csv; echo noise",
            "inputs.'s.csv' = '@q/summary.csv'\noutputs = ['copy.csv']",
        ),
    ]);
    project.write(
        "r.csv",
        format!("a,b,c\n{}", "1,0,1\n0,0,0\n1,1,1\n".repeat(3)),
    );
    project.write("good.csv", "item,A\na,1\nb,1\nc,1\n");
    project.write("empty.csv", "item,A,B\na,1,0\nb,1,0\nc,1,0\n");
    let counts = project.run(&["p.toml"]);
    assert_eq!(
        (
            &counts["unavailable"],
            &counts["stages"]["each"]["unavailable"]
        ),
        (&2.into(), &1.into())
    );
    assert_eq!(
        column(&project, "results/p/all/tasks.csv", "status"),
        ["unavailable", "ok"]
    );
    assert_eq!(
        column(&project, "results/p/all/tasks.csv", "folder"),
        ["", "which=good"]
    );
    assert_eq!(
        project.read("results/p/all/files.txt"),
        "in/tasks.csv\nin/which=good/summary.csv\none/copy.csv\n"
    );
    assert_says(
        &project.read("results/p/each/which=empty/unavailable.txt"),
        &["B"],
    );
    assert!(
        ran(&project.run(&["p.toml"])).is_empty(),
        "an unavailable result is cached"
    );
}

#[test]
fn a_command_that_writes_half_and_dies_leaves_nothing_and_skips_only_its_dependants() {
    let project = scripted(&[
        shell_stage(
            "half",
            "echo x > o.csv; seq 100; echo the cause >&2; kill -9 $$",
            "outputs = ['o.csv']",
        ),
        shell_stage("after", "true", "inputs.i = '@half/o.csv'"),
        shell_stage("apart", "echo y > o.csv", "outputs = ['o.csv']"),
        shell_stage("idle", "true", "outputs = ['promised.csv']"),
    ]);
    for _ in 0..2 {
        let ended = project.itemflow(&["run", "p.toml", "--json"]).expect(1);
        assert_eq!(
            (&ended.json()["failed"], &ended.json()["skipped"]),
            (&2.into(), &1.into())
        );
        assert_says(
            &ended.stderr,
            &[
                "SIGKILL",
                "| the cause",
                "| 100",
                "did not write its output `promised.csv`",
            ],
        );
        assert!(!ended.stderr.contains("| 50"), "only the tail");
    }
    assert_eq!(
        Vec::from_iter(
            project
                .files("results/p")
                .into_keys()
                .filter(|it| !it.starts_with('.'))
        ),
        ["apart/o.csv"]
    );
}

#[test]
fn retries_start_afresh_and_neither_they_nor_the_timeout_are_in_the_key() {
    let script = "test ! -e mark && touch mark && echo >> $TALLY && test $(wc -l < $TALLY) -ge 4";
    let project = scripted(&[shell_stage("s", script, "retries = 1")]);
    assert_says(&project.run_to(1, &["p.toml"]), &["the last of 2 tries"]);
    assert_eq!(ran(&project.run(&["p.toml"])), ["s:1"]);
    assert!(
        ran(&project.run(&["p.toml", "--set", "s.retries=5", "--set", "s.timeout=9"])).is_empty()
    );
}

/// A zombie, which a container's first process may never reap, is not alive.
fn is_alive(pid: &str) -> bool {
    let is_zombie = fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|it| it.contains(") Z "));
    let probe = Command::new("sh")
        .args(["-c", &format!("kill -0 {pid}")])
        .output();
    probe.unwrap().status.success() && !is_zombie
}

const WITH_A_GRANDCHILD: &str = "sleep 600 & echo $! > $TALLY; wait";

#[test]
fn a_timeout_ends_the_command_and_all_that_it_started() {
    let project = scripted(&[shell_stage("s", WITH_A_GRANDCHILD, "timeout = 1")]);
    assert_says(&project.run_to(1, &["p.toml"]), &["`timeout` of 1 s"]);
    wait_until(|| !is_alive(&project.read("tally")));
}

#[test]
fn children_end_when_the_run_does_and_ctrl_c_says_how_to_go_on() {
    for signal in ["INT", "TERM", "KILL"] {
        let project = scripted(&[
            shell_stage("first", "touch o", "outputs = ['o']"),
            shell_stage("s", WITH_A_GRANDCHILD, "inputs.i = '@first'"),
        ]);
        let run = project
            .command(&["run", "p.toml"])
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        wait_until(|| project.read("tally").ends_with('\n'));
        assert!(is_alive(&project.read("tally")));
        assert_says(&project.says(&["log"]), &["running"]);
        Command::new("sh")
            .args(["-c", &format!("kill -s {signal} {}", run.id())])
            .status()
            .unwrap();
        let ended = run.wait_with_output().unwrap();
        if signal == "INT" {
            assert_eq!(ended.status.code(), Some(130));
            assert_says(
                &String::from_utf8_lossy(&ended.stderr),
                &["run the same command"],
            );
        }
        wait_until(|| !is_alive(&project.read("tally")));
        assert_says(&project.says(&["log"]), &["interrupted", "1 ran"]);
        assert!(ran(&project.run(&["p.toml", "--only", "first"])).is_empty());
    }
}

#[test]
fn a_changed_program_or_version_reruns_exactly_its_dependants_with_that_reason() {
    let project = scripted(&[
        "[stage.tool]\nop = 'command'\nrun = ['bin/tool']\nversions = [['cat', 'version.txt']]\noutputs = ['o']\n".into(),
        shell_stage("after", "true", "inputs.i = '@tool/o'"),
        shell_stage("apart", "true", ""),
    ]);
    let install = |output: &str| install(&project, "bin/tool", &format!("echo {output} > o"));
    assert_says(
        &project.itemflow(&["plan", "p.toml"]).expect(2).stderr,
        &["cannot find a program `bin/tool`"],
    );
    install("one");
    project.write("version.txt", "1.0");
    project.run(&["p.toml"]);

    project.write("version.txt", "1.1");
    assert_says(
        &project.says(&["plan", "p.toml"]),
        &[
            "what `cat version.txt` prints changed",
            "may run",
            "takes up to about",
        ],
    );
    assert_eq!(ran(&project.run(&["p.toml"])), ["tool:1"]);
    install("two");
    assert_says(
        &project.says(&["plan", "p.toml"]),
        &["the program `bin/tool` changed"],
    );
    assert_eq!(ran(&project.run(&["p.toml"])), ["tool:1", "after:1"]);
}

#[test]
fn names_cannot_leave_the_folder() {
    for more in [
        "outputs = ['../x']",
        "outputs = ['/etc/x']",
        "inputs.'../x' = 't.csv'",
    ] {
        assert_says(
            &scripted(&[shell_stage("s", "true", more)]).run_to(2, &["p.toml"]),
            &["plain relative path"],
        );
    }
}

fn install(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_program_edited_in_mid_run_is_never_filed_under_its_old_bytes() {
    let project = scripted(&[
        shell_stage(
            "edit",
            "echo 'echo new > o' >> $(dirname $TALLY)/fit; touch o",
            "outputs = ['o']",
        ),
        "[stage.s]\nop = 'command'\nrun = ['./fit']\ninputs.after = '@edit/o'\noutputs = ['o']"
            .into(),
    ]);
    install(&project, "fit", "echo old > o");
    assert_says(&project.run_to(1, &["p.toml"]), &["changed during the run"]);
    install(&project, "fit", "echo old > o");
    project.run(&["p.toml"]);
    assert_eq!(project.read("results/p/s/o"), "old\n");
}

#[test]
fn a_programs_path_starts_where_it_or_its_var_was_written() {
    let project = pipeline("");
    project.write(
        "a/p.toml",
        "vars.d = '.'\nstage.s = { op = 'command', run = ['${d}/fit'], outputs = ['o'] }",
    );
    project.write(
        "b/v.toml",
        "extends = '../a/p.toml'\nstage.s.run = ['./fit']",
    );
    ["a", "b", "."].iter().for_each(|folder| {
        install(
            &project,
            &format!("{folder}/fit"),
            &format!("echo {folder} > o"),
        )
    });
    for (arguments, folder) in [
        (&["a/p.toml"][..], "a"),
        (&["b/v.toml"], "b"),
        (&["a/p.toml", "--set", "d=."], "."),
    ] {
        project.run(&[arguments, &["--out", "out"]].concat());
        assert_eq!(project.read("out/s/o").trim(), folder);
    }
}

#[test]
fn a_member_without_labels_and_an_empty_stream_can_be_gathered() {
    let project = scripted(&[
        shell_stage("one", "echo x > o", "outputs = ['o']"),
        shell_stage(
            "all",
            "cat g/o e/stderr.log > o",
            "inputs = { g = '@one[*]', e = '@one[*]/stderr.log' }\noutputs = ['o']",
        ),
    ]);
    project.run(&["p.toml"]);
    assert_eq!(
        project
            .files("results/p/all")
            .into_iter()
            .collect::<Vec<_>>(),
        [("o".into(), b"x\n".into())]
    );
}

#[test]
fn a_command_runs_where_tmpdir_names_no_folder() {
    let project = Project::with(&[(
        "p.toml",
        "stage.a = { op = 'command', run = ['true'], versions = [['true']] }",
    )]);
    crate::support::Ended::of(
        project
            .command(&["run", "p.toml"])
            .env("TMPDIR", project.path("gone")),
    )
    .expect(0);
}
