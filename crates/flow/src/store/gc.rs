//! Reclaims the space of objects that no kept run needs. Records and logs stay, and with them all lineage.

use super::{
    Content, Damage, Digest, History, Mark, Record, RecordId, RunId, Store, StoreError, Stored,
    real_path,
};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// Without either limit, all that is not needed goes.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// What is not needed goes if it was last used longer ago than this,
    pub age: Option<Duration>,
    /// and, the least recently used first, while the cache is larger than this.
    pub size: Option<u64>,
}

#[derive(Default)]
pub struct Garbage {
    pub files: Vec<Stored>,
    /// The work that made them.
    pub seconds: f64,
    pub bytes: u64,
    pub bytes_kept: u64,
    /// While there is any, what is needed is not known, and every object stays.
    pub damage: BTreeSet<Damage>,
}

/// What the logs account for.
#[derive(Default)]
struct Account {
    uses: HashMap<Digest, Use>,
    /// Of each record that a run has used.
    work: HashMap<RecordId, Work>,
    /// Files in the cache's own folder that kept runs took as inputs.
    inputs: Vec<PathBuf>,
    /// What may hide a need.
    damage: BTreeSet<Damage>,
}

/// What one record holds on to.
struct Work {
    outputs: Vec<Digest>,
    shards: Vec<RecordId>,
    seconds: f64,
}

struct Use {
    last: SystemTime,
    needed: bool,
}

impl Store {
    /// Every run of each pipeline, the newest first, with whether `gc` keeps what it needs: the latest
    /// complete run and all later ones; and any that is pinned or still going.
    pub fn runs_with_keeping(&self) -> impl Iterator<Item = (History, bool)> {
        let mut complete = HashSet::new();
        self.histories()
            .flat_map(History::by_pipeline)
            .map(move |history| {
                let mut is_latest = false;
                for pipeline in &history.start.pipelines {
                    let identity = (pipeline.file.clone(), pipeline.name.clone());
                    is_latest |= !complete.contains(&identity)
                        && !self.is_marked(&history.id, Mark::Forgotten(pipeline));
                    if history.succeeded() && !pipeline.partial {
                        complete.insert(identity);
                    }
                }
                let id = &history.id;
                let kept =
                    is_latest || self.is_marked(id, Mark::Pinned) || self.spared_from(id).is_some();
                (history, kept)
            })
    }

    /// What a live run or its jobs have written may not be in its log yet. Files' times are coarser
    /// than the clock, and a cluster's machines may not agree on the time.
    fn spared_from(&self, run: &RunId) -> Option<SystemTime> {
        let slack = if self.may_have_jobs(run) {
            Some(600)
        } else {
            self.is_running(run).then_some(2)
        };
        slack.map(|seconds| run.started() - Duration::from_secs(seconds))
    }

    pub fn garbage(&self, limits: Limits) -> Garbage {
        let now = SystemTime::now();
        let runs = self.runs();
        let spared_from = runs.iter().filter_map(|(id, _)| self.spared_from(id)).min();
        let Account {
            uses,
            work,
            inputs,
            damage,
        } = self.account();
        let objects = self
            .all_objects()
            .into_iter()
            .map(|(digest, file)| (Some(digest), file));
        let mut garbage = Garbage {
            damage,
            ..Garbage::default()
        };
        let mut unneeded = Vec::new();
        for (digest, file) in objects.chain(self.leftovers().into_iter().map(|file| (None, file))) {
            let used = digest.and_then(|digest| uses.get(&digest));
            garbage.bytes_kept += file.size;
            let is_needed = used.is_some_and(|it| it.needed)
                || digest.is_some() && !garbage.damage.is_empty()
                || inputs
                    .iter()
                    .any(|it| it.starts_with(real_path(&file.path)));
            if !is_needed && spared_from.is_none_or(|start| file.written < start) {
                unneeded.push((used.map_or(file.written, |it| it.last), digest, file));
            }
        }
        unneeded.sort_by_key(|(last_used, ..)| *last_used);
        let mut dropped = HashSet::new();
        for (last_used, digest, file) in unneeded {
            let too_old = limits.age.map(|age| {
                now.duration_since(last_used)
                    .is_ok_and(|since| since >= age)
            });
            let too_large = limits.size.map(|size| garbage.bytes_kept > size);
            if matches!(
                (too_old, too_large),
                (None, None) | (Some(true), _) | (_, Some(true))
            ) {
                garbage.bytes_kept -= file.size;
                garbage.bytes += file.size;
                garbage.files.push(file);
                dropped.extend(digest);
            }
        }
        let lost = work
            .values()
            .filter(|it| it.outputs.iter().any(|output| dropped.contains(output)));
        garbage.seconds = lost.fold(0.0, |sum, it| sum + it.seconds);
        garbage
    }

    pub fn collect_garbage(&self, limits: Limits) -> Result<Garbage, StoreError> {
        let _held = self.begin_collection()?;
        let garbage = self.garbage(limits);
        garbage.files.iter().try_for_each(Stored::remove)?;
        Ok(garbage)
    }

    /// What keeps `gc` from knowing which objects are needed.
    pub fn unaccounted(&self) -> BTreeSet<Damage> {
        self.account().damage
    }

    fn account(&self) -> Account {
        let (mut account, root) = (Account::default(), real_path(&self.root));
        let (mut is_kept, mut unfinished) = (HashMap::new(), HashSet::new());
        let holder = self.locate(&Default::default());
        for (history, needed) in self.runs_with_keeping() {
            *is_kept.entry(history.id.clone()).or_default() |= needed;
            if needed {
                let files = history.sources.values().filter_map(|it| it.path.as_ref());
                let files = files
                    .chain(history.start.files.keys())
                    .map(|it| holder.join(&it.0));
                account
                    .inputs
                    .extend(files.filter(|it| it.starts_with(&root)));
                unfinished.extend(history.end.is_none().then(|| history.id.clone()));
            }
            let mut objects: Vec<Digest> = history
                .start
                .files
                .values()
                .map(|file| file.blake3)
                .collect();
            objects.extend(
                history
                    .sources
                    .values()
                    .filter_map(|source| match source.content {
                        Content::File { blake3, .. } => Some(blake3),
                        _ => None,
                    }),
            );
            let named = history.records();
            let mut waiting = Vec::from_iter(named.iter().copied());
            for sent in self.sent(&history.id) {
                objects.extend(sent.objects);
                waiting.extend(
                    sent.keys
                        .into_iter()
                        .filter_map(|key| Some(self.find(key)?.id)),
                );
            }
            while let Some(id) = waiting.pop() {
                let work = match account.work.entry(id) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => match self.record(id) {
                        Some(record) => new.insert(Work::of(record)),
                        None => {
                            // A merged result may have come from another cache without its shards.
                            let counts =
                                needed && (named.contains(&id) || self.record_path(id).exists());
                            account
                                .damage
                                .extend(self.lost_record(&history.id, id).filter(|_| counts));
                            continue;
                        }
                    },
                };
                objects.extend(&work.outputs);
                waiting.extend(&work.shards);
            }
            account.add(objects, history.id.started(), needed);
        }
        // A log without an end may lack the last of what its run made.
        if !unfinished.is_empty() {
            let records = self.all_records().filter_map(|id| self.record(id));
            for record in records.filter(|it| unfinished.contains(&it.run)) {
                let started = record.run.started();
                account.add(Work::of(record).outputs, started, true);
            }
        }
        let logs = self.damaged_logs().into_iter();
        account
            .damage
            .extend(logs.filter(|it| is_kept.get(it.run()) != Some(&false)));
        account
    }
}

impl Account {
    fn add(&mut self, objects: Vec<Digest>, last: SystemTime, needed: bool) {
        for object in objects {
            self.uses
                .entry(object)
                .or_insert(Use { last, needed })
                .needed |= needed;
        }
    }
}

impl Work {
    fn of(record: Record) -> Self {
        Self {
            outputs: record.outputs().map(|(_, object)| object.blake3).collect(),
            shards: record.shards,
            seconds: record.seconds,
        }
    }
}
