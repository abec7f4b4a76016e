//! A whole `itemflow run` on an empty cache, in CPU seconds, beside one call of the peer on data that it has already read.

use super::bank::Bank;
use crate::measure::{Outcome, Usage, itemflow, measure, quickest, r_package, repository, rscript};
use crate::tables::{Goal, Races};
use serde_json::Value;
use std::fs;
use std::path::Path;

const TRIES: usize = 7;

pub fn race(races: &mut Races) -> Outcome<()> {
    let [vbpm, psych] = ["vbpm", "psych"].map(|package| {
        let found = r_package(package).map(|version| Peer(format!("{package} {version}")));
        if found.is_none() {
            races.absent(package);
        }
        found
    });
    let shared = repository("../shared");
    if shared.join("reference/factor").is_dir() {
        reference_fits(races, &shared.join("reference/factor"), vbpm.as_ref())?;
        sweep(races, &shared)?;
    } else {
        races.absent("the reference scores in ../shared");
    }
    pseudo_factors(races, psych.as_ref())?;
    parallel_analysis(races, psych.as_ref())
}

/// An R package's name and version.
struct Peer(String);

impl Peer {
    /// Runs a job of `peers.R`, whose result must be within this share of ours.
    fn time(&self, folder: &Path, job: &[&str], ours: f64, share: f64) -> Outcome<(String, f64)> {
        let script = repository("benches/speed/factor/peers.R");
        let printed = measure(rscript().arg(script).args(job).current_dir(folder))?.stdout;
        let numbers = printed.split_whitespace().map(str::parse::<f64>);
        match numbers.collect::<Result<Vec<_>, _>>()?[..] {
            [seconds, theirs] if (theirs - ours).abs() <= share * ours => {
                Ok((self.0.clone(), seconds))
            }
            _ => Err(format!("{job:?}: we found {ours}, and {} printed {printed}", self.0).into()),
        }
    }
}

/// The quickest run of a pipeline from nothing. It leaves its results in `out`.
fn cold(folder: &Path, pipeline: &str, jobs: &str, tries: usize) -> Outcome<Usage> {
    fs::write(folder.join("p.toml"), pipeline)?;
    quickest(tries, || {
        let earlier = ["cache", "out"].map(|name| folder.join(name));
        earlier
            .iter()
            .filter(|path| path.exists())
            .try_for_each(fs::remove_dir_all)?;
        measure(&mut itemflow(
            folder,
            &["run", "p.toml", "--out", "out", "--jobs", jobs],
        ))
    })
}

/// The sum of some function of every number under a key of a JSON file.
fn total(file: &Path, key: &str, term: fn(f64) -> f64) -> Outcome<f64> {
    fn sum(value: &Value, term: fn(f64) -> f64) -> f64 {
        match value {
            Value::Array(members) => members.iter().map(|member| sum(member, term)).sum(),
            _ => value.as_f64().map_or(f64::NAN, term),
        }
    }
    Ok(sum(
        &serde_json::from_slice::<Value>(&fs::read(file)?)?[key],
        term,
    ))
}

fn iterations(file: &Path) -> Outcome<f64> {
    total(file, "iterations", |count| count)
}

fn reference_fits(races: &mut Races, reference: &Path, vbpm: Option<&Peer>) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let scores = reference.join("scores.csv").display().to_string();
    let (mut stages, mut peer_total) = (String::new(), None);
    for k in [4, 7, 14] {
        let case = reference.join(format!("content-ao-depth4-k{k}"));
        let design = case.join("design.csv").display().to_string();
        let stage =
            format!("stage.k{k} = {{ op = 'factor', scores = '{scores}', design = '{design}' }}\n");
        let ours = cold(folder, &stage, "1", TRIES)?;
        let taken = iterations(&folder.join(format!("out/k{k}/result.json")))?;
        if taken != iterations(&case.join("expected.json"))? {
            return Err(format!("K = {k} took {taken} iterations, unlike its reference").into());
        }
        let job = ["factor", &scores, &design];
        let peer = vbpm
            .map(|it| it.time(folder, &job, taken, 0.0))
            .transpose()?;
        if let Some((name, seconds)) = &peer {
            peer_total.get_or_insert((name.clone(), 0.0)).1 += seconds;
        }
        let work = format!("a factor fit of the reference scores, K = {k}, CPU");
        races.add(&work, ours.cpu, peer, Goal::TimesPeer(500.0));
        stages += &stage;
    }
    let ours = cold(folder, &stages, "1", TRIES)?;
    races.add(
        "those three fits in one run, CPU",
        ours.cpu,
        peer_total,
        Goal::TimesPeer(500.0),
    );
    Ok(())
}

/// The study's designs and counts. A sample of the words stands in for its second corpus.
fn sweep(races: &mut Races, shared: &Path) -> Outcome<()> {
    let pipeline = format!(
        r#"
        [stage]
        items = {{ op = "items", file = '{shared}/data/timss2011_g8/items.csv' }}
        Y = {{ op = "subsample", scores = '{shared}/reference/factor/scores.csv', each.fraction = [1.0, 0.9] }}

        [stage.design]
        op = "design"
        items = "@items"
        anchors = '{shared}/data/timss2011_g8/anchors.csv'
        each.framework = ["content", "cognitive"]
        each.depth = [2, 4, 6]
        each.anchor_zeros = [false, true]

        [stage.sweep]
        op = "factor"
        scores = "@Y"
        design = "@design"
        each.k = "3:14"
        exclude = [{{ framework = "content", k = 3 }}]
        "#,
        shared = shared.display()
    );
    let folder = tempfile::tempdir()?;
    let [one, two] = ["1", "2"].map(|jobs| cold(folder.path(), &pipeline, jobs, 1));
    let peer = Some(("itemflow on one core".into(), one?.wall));
    races.add(
        "the 276-fit sweep on two cores, wall",
        two?.wall,
        peer,
        Goal::TimesPeer(1.85),
    );
    Ok(())
}

/// Such a job has a goal only if its peer takes over a second.
fn add_short_job(races: &mut Races, work: &str, ours: &Usage, peer: Option<(String, f64)>) {
    let is_slow = peer.as_ref().is_some_and(|(_, seconds)| *seconds > 1.0);
    let goal = if is_slow {
        Goal::TimesPeer(20.0)
    } else {
        Goal::None
    };
    races.add(work, ours.cpu, peer, goal);
}

fn pseudo_factors(races: &mut Races, psych: Option<&Peer>) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    Bank::write(folder, 300, 30)?;
    let stage = "stage.s = { op = 'pseudo_factor', vectors = 'vectors.csv', k = 30 }";
    let ours = cold(folder, stage, "1", 3)?;
    let squares = total(&folder.join("out/s/result.json"), "loadings", |it| it * it)?;
    let job = ["pseudo_factor", "vectors.csv", "30"];
    let peer = psych
        .map(|it| it.time(folder, &job, squares, 1e-4))
        .transpose()?;
    add_short_job(
        races,
        "pseudo factor analysis of 300 items, K = 30, CPU",
        &ours,
        peer,
    );
    Ok(())
}

fn parallel_analysis(races: &mut Races, psych: Option<&Peer>) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    Bank::write(folder, 70, 5)?.write_ratings(&folder.join("ratings.csv"), 2_000)?;
    let stage = "stage.s = { op = 'parallel_analysis', scores = 'ratings.csv', replications = 20 }";
    let ours = cold(folder, stage, "1", 3)?;
    // `factors` is the summary's first column.
    let summary = fs::read_to_string(folder.join("out/s/summary.csv"))?;
    let factors = summary.lines().nth(1).and_then(|row| row.split(',').next());
    let factors = factors.ok_or("the summary is empty")?.parse()?;
    let job = ["parallel_analysis", "ratings.csv", "20"];
    let peer = psych
        .map(|it| it.time(folder, &job, factors, 0.0))
        .transpose()?;
    let work = "parallel analysis of 2,000 × 70 ratings, 5% missing, 20 replications, CPU";
    add_short_job(races, work, &ours, peer);
    Ok(())
}
