//! Reclaims the space of objects that no kept run needs. Records and logs stay, and with them all lineage.

use super::{Content, Digest, History, Mark, RecordId, RunId, Store, StoreError, Stored};
use std::collections::{HashMap, HashSet};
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
}

/// What one record holds on to.
#[derive(Default)]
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
        let (uses, work) = self.uses();
        let objects = self
            .all_objects()
            .into_iter()
            .map(|(digest, file)| (Some(digest), file));
        let mut garbage = Garbage::default();
        let mut unneeded = Vec::new();
        for (digest, file) in objects.chain(self.leftovers().into_iter().map(|file| (None, file))) {
            let used = digest.and_then(|digest| uses.get(&digest));
            garbage.bytes_kept += file.size;
            if !used.is_some_and(|it| it.needed)
                && spared_from.is_none_or(|start| file.written < start)
            {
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

    /// How each object is used, and the work of each record that a run has used.
    fn uses(&self) -> (HashMap<Digest, Use>, HashMap<RecordId, Work>) {
        let mut uses: HashMap<Digest, Use> = HashMap::new();
        let mut records: HashMap<RecordId, Work> = HashMap::new();
        for (history, needed) in self.runs_with_keeping() {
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
            let mut waiting = Vec::from_iter(history.records());
            for sent in self.sent(&history.id) {
                objects.extend(sent.objects);
                waiting.extend(
                    sent.keys
                        .into_iter()
                        .filter_map(|key| Some(self.find(key)?.id)),
                );
            }
            while let Some(id) = waiting.pop() {
                let work = records.entry(id).or_insert_with(|| {
                    let Some(record) = self.record(id) else {
                        return Work::default();
                    };
                    let outputs = record.outputs().map(|(_, object)| object.blake3).collect();
                    Work {
                        outputs,
                        shards: record.shards,
                        seconds: record.seconds,
                    }
                });
                objects.extend(&work.outputs);
                waiting.extend(&work.shards);
            }
            let last = history.id.started();
            objects.into_iter().for_each(|object| {
                uses.entry(object).or_insert(Use { last, needed }).needed |= needed
            });
        }
        (uses, records)
    }
}
