//! `resources` on one machine, and what else of running on a cluster needs no Slurm.

use super::{held_tasks, tally};
use crate::support::{Ended, Project, assert_says, wait_until};
use std::process::{Command, Stdio};

/// The most of eight tasks that ran at once on four threads, and the threads that each was told it had.
fn crowd(resources: &str, more: &[&str]) -> (usize, String) {
    let project = Project::new();
    let script =
        r#"echo + >> "$LOG"; sleep 0.2; echo $OMP_NUM_THREADS > threads; echo - >> "$LOG""#;
    let pipeline = format!(
        "[stage.work]\nop = 'command'\neach.n = '1:8'\nrun = ['sh', '-c', '{script}', '${{n}}']\n\
         env.LOG = '{}'\noutputs = ['threads']\nresources = {resources}",
        project.path("log").display()
    );
    project.write("p.toml", pipeline);
    assert_eq!(
        project.run(&[&["p.toml", "-j", "4"], more].concat())["ran"],
        8
    );
    let (mut running, mut most) = (0, 0);
    for line in project.read("log").lines() {
        running = if line == "+" {
            running + 1
        } else {
            running - 1
        };
        most = running.max(most);
    }
    (
        most,
        project.read("results/p/work/n=1/threads").trim().into(),
    )
}

#[test]
fn tasks_run_side_by_side_only_as_far_as_cores_and_memory_go() {
    assert_eq!(crowd("{ cores = 2 }", &[]), (2, "2".into()));
    assert_eq!(crowd("{ cores = 99 }", &[]), (1, "4".into()));
    assert_eq!(
        crowd("{ memory = '4GB' }", &["--memory", "9GB"]),
        (2, "1".into())
    );
    assert_eq!(crowd("{ memory = '900TB' }", &[]).0, 1);
}

#[test]
fn resources_are_in_no_key() {
    let project = held_tasks(2, "");
    project.run(&["p.toml"]);
    let all =
        "work.resources={ cores = 2, memory = '1GB', time = '1h 30m', gpus = 1, local = true }";
    assert_eq!(project.run(&["p.toml", "--set", all])["ran"], 0);
    assert_eq!(tally(&project), [1, 2]);
}

#[test]
fn resources_that_cannot_be_meant_are_refused_at_their_place() {
    for (written, cause) in [
        ("{ cores = 0 }", "`resources.cores`"),
        ("{ core = 2 }", "unknown field `core`"),
        ("{ memory = 16000 }", "`resources.memory`"),
        ("{ memory = '16000000' }", "not an amount of memory"),
        ("{ time = '1:00:00' }", "not a time"),
        ("{ time = '0s' }", "not a time"),
        ("{ gpus = -1 }", "`resources.gpus`"),
        ("4", "must be a table"),
    ] {
        let project = held_tasks(1, &format!("resources = {written}"));
        assert_says(&project.run_to(2, &["p.toml"]), &[cause, "p.toml:7"]);
    }
}

#[test]
fn a_bad_site_file_or_a_machine_without_slurm_is_refused_before_any_task() {
    let project = held_tasks(1, "");
    let run = |site: &str| {
        project.write("site.toml", site);
        let arguments = [
            "run",
            "p.toml",
            "--executor",
            "slurm",
            "--site",
            "site.toml",
        ];
        let mut command = project.command(&arguments);
        Ended::of(command.env("PATH", project.path("nothing")))
            .expect(2)
            .stderr
    };
    for (site, cause) in [
        ("partiton = 'x'", "unknown field `partiton`"),
        ("sbatch = ['--qos', 'long']", "as one long option"),
        ("sbatch = ['--qos long']", "as one long option"),
        ("gpu.sbatch = ['--out=x']", "could not follow its jobs"),
        ("max_jobs = 0", "nonzero"),
    ] {
        assert_says(&run(site), &["site.toml", "line 1", cause]);
    }
    assert_says(&run(""), &["cannot start Slurm's `scontrol`", "login node"]);
    assert!(tally(&project).is_empty());
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let project = held_tasks(1, "");
    project.write("hold", "");
    let mut run = Command::new("nohup");
    run.args([
        env!("CARGO_BIN_EXE_itemflow"),
        "run",
        "p.toml",
        "--cache",
        "cache",
    ]);
    run.current_dir(project.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut run = run.spawn().unwrap();
    wait_until(|| tally(&project) == [1]);
    // SAFETY: `kill` takes two integers, and the child has not been waited for.
    assert_eq!(
        unsafe { libc::kill(run.id().try_into().unwrap(), libc::SIGHUP) },
        0
    );
    std::fs::remove_file(project.path("hold")).unwrap();
    assert!(run.wait().unwrap().success());
}
