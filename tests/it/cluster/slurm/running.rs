//! What goes to Slurm, in what shape, and that it comes back the same.

use super::daemons::Slurm;
use crate::cluster::{held_tasks, tally};
use crate::encoding::fixtures::{assert_scores, expected, reference_project};
use crate::encoding::mock_hub::MockHub;
use crate::support::{Ended, Project, assert_says};
use std::collections::BTreeSet;

/// The stages that have had jobs.
fn stages_sent(slurm: &Slurm) -> BTreeSet<String> {
    let names = slurm.elements("all", "%j");
    let stages = names.iter().flat_map(|name| name.split_once("-itemflow-"));
    stages.map(|(stage, _)| stage.into()).collect()
}

#[test]
#[ignore = "needs Slurm's daemons, and downloads MiniLM"]
fn the_demo_on_slurm_gives_a_local_run_s_bytes() {
    let (slurm, project) = (Slurm::start(), Project::new());
    project.says(&["init", "demo"]);
    // So low that every op which does real work goes to a worker.
    project.write("site.toml", "trivial = '50ms'\npack = '3s'\npoll = '1s'");
    let counts = Ended::of(&mut slurm.run(&project, &["demo/study.toml"]))
        .expect(0)
        .json();
    let sent = stages_sent(&slurm);
    for stage in ["Y", "embed", "embed_items", "sweep", "hull", "cdm"] {
        assert!(sent.contains(stage), "{stage} is not among {sent:?}");
    }
    assert!(
        !sent.contains("items") && !sent.contains("report"),
        "{sent:?}"
    );
    assert_eq!(project.run(&["demo/study.toml"])["ran"], 0);

    let local = project.run(&["demo/study.toml", "--cache", "other", "--out", "local"]);
    for part in ["stages", "findings"] {
        assert_eq!(counts[part], local[part]);
    }
    let (there, here) = (project.files("demo/results/study"), project.files("local"));
    assert!(there.keys().eq(here.keys()));
    for (path, bytes) in &here {
        assert!(there[path] == *bytes, "{path} differs");
    }
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn more_tasks_than_an_array_holds_are_split_or_packed() {
    let (slurm, project) = (Slurm::start(), held_tasks(30, ""));
    project.write("site.toml", "max_jobs = 6\ntime = '10h'");
    let ended = Ended::of(&mut slurm.run(&project, &["p.toml", "--index", "index"])).expect(0);
    assert_eq!(ended.json()["ran"], 30);
    assert_eq!(tally(&project), Vec::from_iter(1..=30));
    assert_eq!(project.read("results/p/work/n=17/n.txt"), "17\n");
    // Six elements, where an array holds four.
    assert_eq!(slurm.elements("all", "%K"), ["0", "0", "1", "1", "2", "3"]);
    let in_cache = project.files("cache");
    assert!(
        !in_cache.keys().any(|it| it.contains("sqlite")),
        "a worker opened the index"
    );

    // Now that such tasks are known to be quick, they share one job.
    Ended::of(&mut slurm.run(&project, &["p.toml", "--set", "work.each.n=1:60"])).expect(0);
    assert_eq!(tally(&project), Vec::from_iter(1..=60));
    assert_eq!(slurm.elements("all", "%K").len(), 7);
    project.says(&["gc"]);
    assert!(project.files("cache/jobs").is_empty());
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_worker_hands_back_what_it_has_no_time_for() {
    let (slurm, project) = (Slurm::start(), held_tasks(1, ""));
    project.run(&["p.toml"]);
    project.write("p.toml", project.read("p.toml").replace("1:1", "1:4"));
    project.write("site.toml", "pack = '1s'\nmax_jobs = 1");
    project.write("hold", "");
    let run = slurm.begin(&project);
    slurm.wait_until(|| tally(&project).len() == 2);
    let patience = |project: &Project| {
        let files = project.files("cache/jobs");
        let (_, batch) = files
            .iter()
            .find(|it| it.0.ends_with("batch.json"))
            .unwrap();
        serde_json::from_slice::<serde_json::Value>(batch).unwrap()["patience"]["secs"].as_u64()
    };
    std::thread::sleep(std::time::Duration::from_secs(
        patience(&project).unwrap() + 1,
    ));
    std::fs::remove_file(project.path("hold")).unwrap();
    assert_eq!(run.end().expect(0).json()["ran"], 3);
    assert_eq!(tally(&project), [1, 2, 3, 4]);
    assert!(slurm.elements("all", "%i").len() > 1);
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn jobs_ask_for_their_stage_s_resources_and_users_text_stays_text() {
    let (slurm, project) = (Slurm::start(), Project::new());
    let place = "50%a %% 'it' \"$(touch x)\" é";
    let pipeline = r#"
        vars.show = ["sh", "-c", 'echo "$OMP_NUM_THREADS ${label} $CUDA_VISIBLE_DEVICES" | cat in.txt - > out']
        vars.label = "-"
        stage.plain = { op = "command", run = "${show}", inputs."in.txt" = "in.txt", outputs = ["out"], env.A = 1 }
        stage.gpu = { op = "command", run = "${show}", inputs."in.txt" = "in.txt", outputs = ["out"], env.A = 2 }
        stage.here = { op = "command", run = ["true"], resources.local = true }
        stage.table = { op = "table", from = "t.csv" }
        stage."größe-1" = { op = "command", each.x = ["%j; `b` | $c"], run = ["echo", "${x}"] }
    "#;
    let variant = "extends = 'p.toml'\nstage.gpu.resources = { gpus = 1, cores = 2, memory = '1GiB', time = '90m' }";
    for (file, text) in [
        ("p.toml", pipeline),
        ("v.toml", variant),
        ("in.txt", "in\n"),
        ("t.csv", "x\n1\n"),
    ] {
        project.write(&format!("{place}/{file}"), text);
    }
    project.write(
        "site.toml",
        "memory = '100MiB'\ntime = '10m'\nsbatch = ['--comment=a b; c']\ngpu.partition = 'other'",
    );
    let (file, cache) = (format!("{place}/v.toml"), format!("{place}/cache"));
    let mut run = slurm.run(&project, &[&file, "--cache", &cache, "--out", "out"]);
    // A profile's defaults must neither hide our jobs nor give them GPUs.
    run.env("SQUEUE_PARTITION", "urgent")
        .env("SBATCH_GRES", "gpu:1")
        .env("SBATCH_EXPORT", "NONE");
    assert_eq!(Ended::of(&mut run).expect(0).json()["ran"], 5);
    assert_eq!(project.read("out/plain/out"), "in\n1 - \n");
    assert_eq!(project.read("out/gpu/out"), "in\n2 - 0\n");
    let printed = Vec::from_iter(project.files("out/größe-1").into_values());
    assert_eq!(printed, [b"%j; `b` | $c\n"]);
    assert_eq!(
        stages_sent(&slurm),
        ["gpu", "größe-1", "plain"].map(String::from).into()
    );
    assert_eq!(
        slurm.elements("all", "%P %c %m %l %k"),
        [
            "main 1 100M 10:00 a b; c",
            "main 1 100M 10:00 a b; c",
            "other 2 1G 1:30:00 a b; c"
        ]
    );
    let logs = project.files(&format!("{cache}/jobs"));
    assert_eq!(logs.keys().filter(|it| it.ends_with("/0.log")).count(), 3);

    project.write("site.toml", "partition = 'none'");
    let refused = Ended::of(&mut slurm.run(&project, &[&file])).expect(1);
    assert_says(
        &refused.stderr,
        &["`sbatch` failed", "nvalid partition", "site file"],
    );
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn the_coordinator_fetches_the_model_and_the_workers_encode() {
    let (slurm, project, hub) = (Slurm::start(), reference_project(), MockHub::start());
    // The nodes have no network.
    project.write(
        "site.toml",
        "cores = 2\nsbatch = ['--export=ALL,HF_HUB_OFFLINE=1']",
    );
    let run = |more: &[&str]| {
        let arguments = [
            &["study.toml", "--set", "model=org/tiny", "--out", "out"],
            more,
        ]
        .concat();
        Ended::of(hub.serve(&mut slurm.run(&project, &arguments), &project.path("hf")))
    };
    let counts = run(&[]).expect(0).json();
    assert_scores(&project, "out/Y/scores.csv", &expected("qwen3-tiny").cosine);
    assert_eq!(
        stages_sent(&slurm),
        ["embed", "embed_items"].map(String::from).into()
    );
    assert_eq!(counts["stages"]["embed_items"]["shards_cached"], 0);

    if !cfg!(feature = "cuda") {
        let on_gpu = run(&[
            "--set",
            "embed.window=64",
            "--set",
            "embed.resources.gpus=1",
        ]);
        assert_says(
            &on_gpu.expect(1).stderr,
            &["asks for a GPU", "--features cuda"],
        );
    }
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_model_too_large_for_its_job_is_refused_before_it_is_downloaded() {
    let (slurm, project, hub) = (Slurm::start(), reference_project(), MockHub::start());
    project.write("site.toml", "memory = '50MB'");
    let mut run = slurm.run(&project, &["study.toml", "--set", "model=org/tiny"]);
    let ended = Ended::of(hub.serve(&mut run, &project.path("hf"))).expect(1);
    assert_says(&ended.stderr, &["of memory", "the site file, has 50.0 MB"]);
    let requests = hub.take_requests();
    assert!(!requests.iter().any(|it| it.path.ends_with(".safetensors")));
    assert!(stages_sent(&slurm).is_empty());
}

#[test]
#[ignore = "needs Slurm's daemons"]
fn a_profile_s_cluster_and_a_site_s_unit_of_memory_are_followed() {
    let pipeline = "stage.plain = { op = 'command', run = ['echo', 'a'] }\n\
        stage.large = { op = 'command', run = ['echo', 'b'], resources = { cores = 2, memory = '600MiB' } }";
    let (slurm, project) = (Slurm::start(), Project::with(&[("p.toml", pipeline)]));
    let run = |cache: &str, variable: (&str, &str)| {
        let mut run = slurm.run(&project, &["p.toml", "--cache", cache]);
        Ended::of(run.env(variable.0, variable.1))
    };
    project.write(
        "site.toml",
        "memory = '70MiB'\nsbatch = ['--mem-per-cpu=50M']",
    );
    run("a", ("SBATCH_MEM_PER_NODE", "10M")).expect(0);
    assert_eq!(slurm.elements("all", "%c %m"), ["1 50M", "2 300M"]);
    project.write("site.toml", "");
    run("b", ("SBATCH_MEM_PER_CPU", "40M")).expect(0);
    assert_eq!(
        slurm.elements("all", "%c %m"),
        ["1 40M", "1 50M", "2 300M", "2 600M"]
    );

    slurm.be_one_of_several("far");
    assert_eq!(
        run("c", ("SBATCH_CLUSTERS", "far")).expect(0).json()["ran"],
        2
    );
    assert_says(
        &run("d", ("SBATCH_CLUSTERS", "far,near")).expect(2).stderr,
        &["SBATCH_CLUSTERS is `far,near`"],
    );
}
