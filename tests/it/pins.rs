//! Pins what each op and reader gives to its revision: a cache would otherwise go on serving what it used to give.
//!
//! `ITEMFLOW_PIN=1` writes the pins again. It accepts another result for the same parameters and inputs only under
//! a revision that has not been released, so one raise covers all changes up to the next release.

mod fingerprint;
mod ledger;
mod samples;

use crate::support::{Project, repository};
use fingerprint::Fingerprint;
use flow::engine::Catalog;
use flow::store::{Content, History, Outcome, Record, Store};
use ledger::{Ledger, Pin};
use std::collections::{BTreeMap, BTreeSet};

/// The pins of each op, or of each reader, by its name.
type Pins = BTreeMap<String, Vec<Pin>>;

/// A run's log, and the cache that holds its results.
struct Ran {
    store: Store,
    history: History,
    _project: Project,
}

impl Ran {
    fn of(project: Project, pipeline: &str) -> Self {
        let ended = project.itemflow(&["run", pipeline, "--out", "out"]);
        assert!(matches!(ended.status, 0 | 1), "{}", ended.stderr);
        let store = Store::open(&project.path("cache")).unwrap();
        let history = store.histories().next().unwrap();
        Self {
            store,
            history,
            _project: project,
        }
    }

    fn records(&self) -> impl Iterator<Item = (String, Option<Record>)> {
        let tasks = self.history.tasks.values();
        tasks.map(|task| {
            (
                task.name(),
                task.record().and_then(|id| self.store.record(id)),
            )
        })
    }

    /// Every output, whether or not it is published.
    fn outputs(&self, record: &Record) -> BTreeMap<String, Fingerprint> {
        if let Outcome::Unavailable(reason) = &record.outcome {
            return [(
                "unavailable".into(),
                Fingerprint::of("", reason.as_str().as_bytes()),
            )]
            .into();
        }
        let outputs = record.outputs().map(|(name, object)| {
            let bytes = self.store.get(object.blake3).unwrap();
            (name.clone(), Fingerprint::of(name, &bytes))
        });
        outputs.collect()
    }

    /// What its key holds besides the revision, with room for rounding in the results that it read.
    fn given(&self, record: &Record) -> Fingerprint {
        let it = &record.ingredients;
        let mut parts = vec![Fingerprint::exact(&(&it.parameters, &it.built_in))];
        let object = |name: &str, digest| match self.store.get(digest) {
            Ok(bytes) => Fingerprint::of(name, &bytes),
            Err(_) => Fingerprint::exact(&digest),
        };
        for (name, members) in &it.inputs {
            for member in members {
                parts.push(Fingerprint::exact(&(name, &member.labels, member.reader)));
                match &member.content {
                    Content::File { blake3, extension } => parts.push(object(extension, *blake3)),
                    Content::Folder(files) => {
                        parts.extend(files.iter().map(|(name, digest)| object(name, *digest)));
                    }
                    other => parts.push(Fingerprint::exact(other)),
                }
            }
        }
        Fingerprint::all(parts)
    }
}

fn pins_of_tasks(catalog: &Catalog, ran: &Ran) -> Pins {
    let mut pins = Pins::new();
    for (case, record) in ran.records() {
        let record = record.unwrap_or_else(|| panic!("{case} has no result"));
        assert_eq!(record.unavailable(), None, "{case}");
        let op = catalog.find_op(&record.ingredients.op).unwrap();
        let mut pin = Pin::new(case, op.revision, ran.given(&record), ran.outputs(&record));
        let is_empty = pin.gave.values().all(Fingerprint::is_of_nothing);
        assert!(!is_empty, "`{}` pins nothing", op.name);
        if op.reads_outline {
            let it = &record.ingredients;
            let covered = pins.values().flatten();
            let covered = covered.flat_map(|it| {
                let own = [Fingerprint::exact(&it.revision), it.given.clone()];
                own.into_iter().chain(it.gave.values().cloned())
            });
            let own = Fingerprint::exact(&(&it.parameters, &it.built_in));
            let sources = ran.history.sources.values().map(|it| &it.content);
            let sources = sources.map(Fingerprint::exact);
            pin.given = Fingerprint::all(covered.chain(sources).chain([own]));
            pin.rounds = Some(it.key().unwrap());
        }
        pins.entry(op.name.into()).or_default().push(pin);
    }
    pins
}

fn refused() -> BTreeMap<String, Fingerprint> {
    [("refused".into(), Fingerprint::exact(&true))].into()
}

/// The ops that read files as users saved them, on each sample.
fn add_pins_of_raw_readers(catalog: &Catalog, pins: &mut Pins) {
    let (project, stages) = (Project::new(), samples::raw_stages());
    let mut pipeline = "[stage]\n".to_owned();
    for (at, (op, parameters, sample)) in stages.iter().enumerate() {
        let file = format!("{at}-{}", sample.name);
        project.write(&file, &sample.bytes);
        let parameters = parameters.replace("FILE", &format!("'{file}'"));
        pipeline += &format!("s{at} = {{ op = '{op}', {parameters} }}\n");
    }
    project.write("labels.txt", "a\nb\nc\n");
    project.write("f4.npy", samples::fixture("f4.npy").bytes);
    project.write("p.toml", pipeline);
    let ran = Ran::of(project, "p.toml");
    let records = BTreeMap::from_iter(ran.records());
    for (at, (op, parameters, sample)) in stages.iter().enumerate() {
        let record = records[&format!("s{at}")].as_ref();
        pins.entry(op.to_string()).or_default().push(Pin::new(
            parameters.replace("FILE", &sample.name),
            catalog.find_op(op).unwrap().revision,
            Fingerprint::of(&sample.name, &sample.bytes),
            record.map_or_else(refused, |it| ran.outputs(it)),
        ));
    }
}

/// A format that users do not write themselves is tried on a result that has it.
fn pins_of_formats(catalog: &Catalog, ran: &Ran) -> Pins {
    let result_in = |formats: &[&str]| {
        let mut records = ran.records().filter_map(|(_, record)| record);
        records.find_map(|record| {
            let op = catalog.find_op(&record.ingredients.op)?;
            let has_format = |file| op.output(file)?.format.filter(|it| formats.contains(it));
            let (file, object) = record.outputs().find(|it| has_format(it.0).is_some())?;
            Some(samples::whole_and_cut(
                file,
                ran.store.get(object.blake3).unwrap(),
            ))
        })
    };
    let mut pins = Pins::new();
    for format in catalog.formats() {
        let mut samples = samples::of_format(format.name);
        if samples.is_empty() {
            samples = result_in(&[&[format.name], format.also_reads].concat()).unwrap_or_default();
        }
        let pin = |sample: &samples::Sample| {
            let (mut canonical, settings) = (Vec::new(), sample.settings.as_ref());
            let extension = sample.name.rsplit('.').next().unwrap();
            let read = (format.import)(&mut &*sample.bytes, extension, settings, &mut canonical);
            let gave = read.map_or_else(
                |_| refused(),
                |()| [("read".into(), Fingerprint::of(format.extension, &canonical))].into(),
            );
            let given = Fingerprint::of(&sample.name, &sample.bytes);
            Pin::new(sample.name.clone(), format.revision, given, gave)
        };
        let own = Vec::from_iter(samples.iter().map(pin));
        let outcomes = BTreeSet::from_iter(own.iter().flat_map(|it| it.gave.keys()));
        assert_eq!(
            outcomes.len(),
            2,
            "`{}` needs a sample that it reads and one that it refuses",
            format.name
        );
        pins.insert(format.name.replace(' ', "-"), own);
    }
    pins
}

#[test]
fn an_op_or_a_reader_whose_results_change_has_a_new_revision() {
    let (catalog, folder) = (itemflow::ops::catalog(), repository("tests/fixtures/pins"));
    let ran = Ran::of(
        Project::new(),
        folder.join("pipeline.toml").to_str().unwrap(),
    );
    let mut ops = pins_of_tasks(&catalog, &ran);
    add_pins_of_raw_readers(&catalog, &mut ops);
    let unpinned = catalog.ops().find(|op| !ops.contains_key(op.name));
    assert_eq!(unpinned.map(|op| op.name), None, "every op needs a stage");
    let writes = std::env::var_os("ITEMFLOW_PIN").is_some();
    let faults = [("ops", ops), ("readers", pins_of_formats(&catalog, &ran))].map(|(kind, now)| {
        let ledger = Ledger {
            folder: folder.join(kind),
            version: base::VERSION,
            writes,
        };
        ledger.check(&now)
    });
    assert!(faults.concat().is_empty(), "{}", faults.concat().join("\n"));
}

#[test]
#[cfg(unix)]
fn a_readers_revision_is_in_the_key_of_a_users_file_and_of_a_scripts() {
    let project = Project::with(&[
        ("r.csv", "person,a,b,c\n1,1,0,1\n2,0,1,1\n3,1,1,0\n"),
        (
            "p.toml",
            "[stage]\n\
             own = { op = 'irt', responses = 'r.csv' }\n\
             copy = { op = 'command', run = ['cp', 'a', 'r.csv'], inputs.a = 'r.csv', outputs = ['r.csv'] }\n\
             scripted = { op = 'irt', responses = '@copy/r.csv' }",
        ),
    ]);
    let (ran, catalog) = (Ran::of(project, "p.toml"), itemflow::ops::catalog());
    let revision = catalog.find_format("responses").unwrap().revision;
    let read = ran.history.sources.values().find_map(|it| it.record);
    let ingredients = ran.store.record(read.unwrap()).unwrap().ingredients;
    assert_eq!(ingredients.revision, revision);
    assert_eq!(ingredients.key().unwrap(), read.unwrap().key);
    let records = BTreeMap::from_iter(ran.records());
    let inputs = &records["scripted"].as_ref().unwrap().ingredients.inputs;
    assert_eq!(inputs["responses"][0].reader, Some(revision));
}
