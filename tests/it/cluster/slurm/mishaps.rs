//! Jobs that are stopped, coordinators that die, and results that come late.

use super::daemons::{CPUS, Slurm};
use crate::cluster::{held_tasks, tally};
use crate::support::{Ended, Project, assert_says};
use std::fs;
use std::time::Duration;

fn release(project: &Project, hold: &str) {
    fs::remove_file(project.path(hold)).unwrap();
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_cancelled_element_is_reported_and_only_its_tasks_run_again() {
    let (slurm, project) = (Slurm::start(), held_tasks(6, ""));
    // Three elements of two tasks: 1 and 4, 2 and 5, 3 and 6.
    project.write("site.toml", "max_jobs = 3");
    project.write("hold-5", "");
    let run = slurm.begin(&project);
    slurm.wait_until(|| tally(&project).len() == 6 && slurm.elements("completed", "%i").len() == 2);
    let element = slurm.elements("running", "%i").concat();
    slurm.call(&["scancel", &element]);
    let ended = run.end().expect(1);
    assert_eq!([&ended.json()["ran"], &ended.json()["failed"]], [5, 1]);
    let said = format!("work[n=5]: Slurm job {element} was cancelled");
    assert_says(&ended.stderr, &[&said, "/1.log", "work[n=5]: started"]);

    release(&project, "hold-5");
    assert_eq!(slurm.begin(&project).end().expect(0).json()["ran"], 1);
    assert_eq!(tally(&project), [1, 2, 3, 4, 5, 5, 6]);
    assert_eq!(slurm.elements("all", "%i").len(), 4);
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn each_way_that_slurm_stops_a_job_is_told_with_its_remedy() {
    let (slurm, project) = (Slurm::start(), held_tasks(1, ""));
    project.write("hold", "");
    let stopped = |stop: &dyn Fn(&str)| {
        let (before, run) = (tally(&project).len(), slurm.begin(&project));
        slurm.wait_until(|| tally(&project).len() > before);
        stop(&slurm.elements("running", "%i").concat());
        run.end().expect(1).stderr
    };
    let urgent = format!("--cpus-per-task={CPUS}");
    let said = stopped(&|_| {
        slurm.call(&[
            "sbatch",
            "-p",
            "urgent",
            &urgent,
            "-o",
            "/dev/null",
            "--wrap=true",
        ]);
    });
    assert_says(&said, &["was pre-empted", "0.log"]);
    slurm.wait_until(|| slurm.is_idle());
    for (state, remedy) in [
        ("TIMEOUT", "`resources.time`"),
        ("OUT_OF_MEMORY", "`resources.memory`"),
    ] {
        slurm.reword_queue(&format!("s/|CANCELLED|/|{state}|/"));
        let said = stopped(&|element| drop(slurm.call(&["scancel", element])));
        assert_says(&said, &[remedy, "0.log"]);
    }

    // One that is cancelled while it waits leaves no trace in the queue.
    let project = held_tasks(3, "");
    project.write("site.toml", "sbatch = ['--hold']");
    slurm.reword_queue("");
    let run = slurm.begin(&project);
    slurm.wait_until(|| slurm.elements("pending", "%i").len() == 3);
    let waiting = slurm.elements("pending", "%i");
    slurm.call(&["scancel", &waiting[1]]);
    slurm.call(&[
        "scontrol",
        "release",
        &format!("{},{}", waiting[0], waiting[2]),
    ]);
    let said = run.end().expect(1).stderr;
    assert_says(&said, &["work[n=2]", "was cancelled", "had not started"]);
    assert_eq!(tally(&project), [1, 3]);
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_script_s_own_failure_comes_back_as_it_would_here() {
    let slurm = Slurm::start();
    let pipeline =
        "stage.slow = { op = 'command', run = ['sleep', '60'], timeout = 0.2, retries = 1 }
                    stage.after = { op = 'command', run = ['true'], inputs.x = '@slow' }";
    let project = Project::with(&[("p.toml", pipeline)]);
    let ended = slurm.begin(&project).end().expect(1);
    assert_eq!([&ended.json()["failed"], &ended.json()["skipped"]], [1, 1]);
    assert_says(
        &ended.stderr,
        &["`timeout` of 0.2 s, in the last of 2 tries"],
    );
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn the_next_run_takes_up_a_dead_coordinator_s_jobs_and_gc_spares_them() {
    let slurm = Slurm::start();
    for signal in [libc::SIGKILL, libc::SIGHUP] {
        let (project, before) = (held_tasks(4, ""), slurm.elements("all", "%i").len());
        for hold in ["hold", "hold-3", "hold-4"] {
            project.write(hold, "");
        }
        let first = slurm.begin(&project);
        slurm.wait_until(|| tally(&project).len() == 4);
        first.signal(signal);
        first.end();
        release(&project, "hold");
        slurm.wait_until(|| slurm.elements("running,completing", "%i").len() == 2);
        assert_says(
            &project.says(&["gc"]),
            &["Removed 0 files", "may have jobs on Slurm"],
        );

        let second = slurm.begin(&project);
        let is_logged = |(path, log): (&String, &Vec<u8>)| {
            path.ends_with(".jsonl") && String::from_utf8_lossy(log).contains("\"done\"")
        };
        slurm.wait_until(|| project.files("cache/runs").iter().any(is_logged));
        release(&project, "hold-3");
        release(&project, "hold-4");
        let ended = second.end().expect(0);
        assert_says(&ended.stderr, &["taking up Slurm job"]);
        assert_eq!([&ended.json()["ran"], &ended.json()["cached"]], [2, 2]);
        assert_eq!(tally(&project), [1, 2, 3, 4]);
        assert_eq!(slurm.elements("all", "%i").len(), before + 4);
        assert!(!project.says(&["gc"]).contains("Slurm"));
        slurm.wait_until(|| slurm.is_idle());
    }
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn ctrl_c_cancels_the_jobs_and_keeps_what_they_finished() {
    let (slurm, project) = (Slurm::start(), held_tasks(4, ""));
    project.write("site.toml", "max_jobs = 2\npoll = '1h'");
    project.write("hold-3", "");
    project.write("hold-4", "");
    let run = slurm.begin(&project);
    slurm.wait_until(|| tally(&project).len() == 4);
    run.signal(libc::SIGINT);
    assert_says(
        &run.end().expect(130).stderr,
        &["Cancelled 1 Slurm job array"],
    );
    slurm.wait_until(|| slurm.elements("cancelled", "%i").len() == 2);
    assert!(!project.says(&["gc"]).contains("Slurm"));
    release(&project, "hold-3");
    release(&project, "hold-4");
    assert_eq!(project.run(&["p.toml"])["ran"], 2);
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_result_that_shows_late_is_waited_for_within_a_bound() {
    let slurm = Slurm::start();
    // Lets the job end while the coordinator is stopped, and hides what it wrote below these folders.
    let hiding = |site: &str, folders: &[&str]| {
        let project = held_tasks(1, "");
        project.write("site.toml", site);
        project.write("hold", "");
        let run = slurm.begin(&project);
        slurm.wait_until(|| tally(&project) == [1]);
        run.signal(libc::SIGSTOP);
        release(&project, "hold");
        slurm.wait_until(|| slurm.is_idle());
        for folder in folders {
            fs::rename(
                project.path(&format!("cache/{folder}")),
                project.path(folder),
            )
            .unwrap();
        }
        run.signal(libc::SIGCONT);
        (project, run)
    };
    for folders in [&["objects"][..], &["jobs", "records"]] {
        let (project, mut run) = hiding("poll = '200ms'", folders);
        for folder in folders {
            std::thread::sleep(Duration::from_secs(1));
            assert!(run.is_running());
            fs::rename(
                project.path(folder),
                project.path(&format!("cache/{folder}")),
            )
            .unwrap();
        }
        assert_eq!(run.end().expect(0).json()["ran"], 1);
        assert_eq!(tally(&project), [1]);
    }
    let (project, run) = hiding("latency = '1s'", &["records"]);
    assert_says(
        &run.end().expect(1).stderr,
        &["did not show in the cache within 1s", "`latency`"],
    );
    fs::rename(project.path("records"), project.path("cache/records")).unwrap();
    project.says(&["gc"]);
    assert_eq!(
        Ended::of(&mut slurm.run(&project, &["p.toml"]))
            .expect(0)
            .json()["cached"],
        1
    );
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_job_that_slurm_starts_again_goes_on_where_it_was() {
    let (slurm, project) = (Slurm::start(), held_tasks(2, ""));
    project.write("site.toml", "max_jobs = 1\npoll = '500ms'");
    project.write("hold-2", "");
    let run = slurm.begin(&project);
    slurm.wait_until(|| tally(&project) == [1, 2]);
    let element = slurm.elements("running", "%i").concat();
    slurm.call(&["scontrol", "requeue", &element]);
    slurm.wait_until(|| slurm.elements("pending", "%i").len() == 1);
    release(&project, "hold-2");
    // Slurm will not start a job again in the second in which it stopped it.
    std::thread::sleep(Duration::from_secs(2));
    slurm.call(&[
        "scontrol",
        "update",
        &format!("JobId={element}"),
        "StartTime=now",
    ]);
    let ended = run.end().expect(0);
    assert_says(&ended.stderr, &["Slurm has started it again", "0.log"]);
    assert_eq!(tally(&project), [1, 2, 2]);
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn an_input_that_a_worker_finds_damaged_is_made_again_in_the_same_run() {
    let copy = "[stage.copy]\nop = 'command'\ninputs.in = '@work'\nrun = ['cp', 'in/n.txt', 'out']\noutputs = ['out']";
    let (slurm, project) = (
        Slurm::start(),
        held_tasks(1, &format!("publish = false\n{copy}")),
    );
    project.run(&["p.toml", "--only", "work"]);
    project.write(&crate::engine::object_path("1\n"), "7\n");
    slurm.begin(&project).end().expect(0);
    assert_eq!(project.read("results/p/copy/n=1/out"), "1\n");
}
