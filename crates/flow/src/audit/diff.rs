//! What differs between two pipelines or runs, where that begins, and how the results moved.

use super::Snapshot;
use super::cells::{TableChange, compare_tables};
use super::snapshot::{TaskSnapshot, Upstream};
use crate::engine::present::{Finished, Notes, Results, StageFinding};
use crate::engine::{AlignedTables, Catalog};
use crate::store::{Change, Ingredients, Labels, Record, Store};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default, Serialize)]
pub struct Difference {
    /// Of the stages that differ.
    pub findings_only_in_a: Vec<StageFinding>,
    pub findings_only_in_b: Vec<StageFinding>,
    /// The stages that differ although nothing that they read does.
    pub first_diverge: Vec<String>,
    /// Only the stages that differ.
    pub stages: IndexMap<String, StageDifference>,
}

#[derive(Default, Serialize)]
pub struct StageDifference {
    /// In its own parameters, files and wiring.
    pub changes: IndexSet<Change>,
    pub only_in_a: usize,
    pub only_in_b: usize,
    /// Tasks of both that one side has no result for.
    pub not_run: usize,
    /// By path below the results folder.
    pub tables: BTreeMap<String, TableChange>,
    /// How results differ that are not tables, or cannot be compared cell by cell.
    pub others: BTreeMap<String, String>,
}

pub fn diff(store: &Store, catalog: &Catalog, a: &Snapshot, b: &Snapshot) -> Difference {
    let (mut difference, no_tasks) = (Difference::default(), BTreeMap::new());
    let mut diverged = BTreeSet::new();
    for title in a.0.keys().chain(b.0.keys()).collect::<IndexSet<_>>() {
        let [tasks_a, tasks_b] = [a, b].map(|side| side.0.get(title).unwrap_or(&no_tasks));
        let mut stage = compare_stage(store, catalog, title, tasks_a, tasks_b);
        let mut reads = tasks_a
            .values()
            .chain(tasks_b.values())
            .flat_map(|task| task.reads.values().flatten());
        let follows =
            reads.any(|read| matches!(read, Upstream::Stage(read) if diverged.contains(read)));
        let moved = !stage.tables.is_empty() || !stage.others.is_empty();
        let all_done = tasks_a
            .values()
            .chain(tasks_b.values())
            .all(|task| task.fault().is_none());
        if moved && all_done && !follows && stage.changes.is_empty() {
            stage.changes.insert(Change::Unexplained);
        }
        let differs = moved || !stage.changes.is_empty() || stage.only_in_a + stage.only_in_b > 0;
        if differs || follows {
            diverged.insert(title.clone());
        }
        // A stage that one side lacks altogether is not where the stages of both part ways.
        if differs && !follows && !tasks_a.is_empty() && !tasks_b.is_empty() {
            difference.first_diverge.push(title.clone());
        }
        if differs
            || stage.not_run > 0
                && (follows
                    || [tasks_a, tasks_b]
                        .iter()
                        .any(|tasks| tasks.values().all(TaskSnapshot::is_done)))
        {
            difference.stages.insert(title.clone(), stage);
        }
    }
    if difference.stages.is_empty() {
        return difference;
    }
    let [of_a, of_b] = [a, b].map(|side| side.findings(store, catalog));
    let only = |own: &[StageFinding], theirs: &[StageFinding]| {
        let is_compared = |stage: &String| {
            difference
                .stages
                .get(stage)
                .is_some_and(|it| it.not_run == 0)
        };
        Vec::from_iter(
            own.iter()
                .filter(|it| {
                    is_compared(&it.stage)
                        && !theirs.iter().any(|other| other.finding == it.finding)
                })
                .cloned(),
        )
    };
    (difference.findings_only_in_a, difference.findings_only_in_b) =
        (only(&of_a, &of_b), only(&of_b, &of_a));
    difference
}

fn compare_stage(
    store: &Store,
    catalog: &Catalog,
    title: &str,
    a: &BTreeMap<Labels, TaskSnapshot>,
    b: &BTreeMap<Labels, TaskSnapshot>,
) -> StageDifference {
    let mut stage = StageDifference {
        only_in_b: b.keys().filter(|it| !a.contains_key(it)).count(),
        ..Default::default()
    };
    for (labels, before) in a {
        let Some(now) = b.get(labels) else {
            stage.only_in_a += 1;
            continue;
        };
        // One record has one set of ingredients and outputs.
        if before.is_done() && before.state == now.state {
            continue;
        }
        let [a, b] = [before, now].map(|task| task.record(store));
        if let Some(ingredients) = before
            .ingredients(a.as_ref())
            .zip(now.ingredients(b.as_ref()))
        {
            stage
                .changes
                .extend(own_changes((before, now), ingredients));
        }
        match (&a, &b) {
            (Some(a), Some(b)) => compare_results(
                store,
                &labels.task_folder(title),
                (a, b),
                &now.internal,
                aligned(store, catalog, [a, b]),
                &mut stage,
            ),
            _ if before.fault() != now.fault() => {
                let state = |it: &TaskSnapshot| {
                    it.fault()
                        .unwrap_or(if it.is_done() { "done" } else { "not run" })
                };
                stage.others.insert(
                    labels.task_folder(title),
                    format!("{} → {}", state(before), state(now)),
                );
            }
            _ => stage.not_run += 1,
        }
    }
    stage
}

fn own_changes(
    (a, b): (&TaskSnapshot, &TaskSnapshot),
    (before, now): (Ingredients, Ingredients),
) -> Vec<Change> {
    let mut changes = now.changes_since(&before);
    for name in a
        .reads
        .keys()
        .chain(b.reads.keys())
        .collect::<BTreeSet<_>>()
    {
        let (members_a, members_b) = (before.inputs.get(name), now.inputs.get(name));
        if members_a.is_some() && members_a == members_b {
            continue;
        }
        let (reads_a, reads_b) = (
            a.reads.get(name).map(Box::as_ref),
            b.reads.get(name).map(Box::as_ref),
        );
        if named(reads_a) != named(reads_b) {
            changes.push(Change::setting(name, named(reads_a), named(reads_b)));
        } else if let (Some(reads), Some(members_a), Some(members_b)) =
            (reads_b, members_a, members_b)
        {
            let members = reads
                .iter()
                .zip(members_a.iter().zip(members_b))
                .filter(|(_, (a, b))| a != b);
            changes.extend(members.filter_map(|(read, _)| match read {
                Upstream::External(file) => Some(Change::content(file.clone())),
                Upstream::Stage(_) => None,
            }));
        }
    }
    changes
}

fn named(reads: Option<&[Upstream]>) -> String {
    let names = reads.into_iter().flatten().map(|read| match read {
        Upstream::Stage(title) => format!("@{title}"),
        Upstream::External(name) => name.clone(),
    });
    let names = Vec::from_iter(names.collect::<IndexSet<_>>());
    if names.is_empty() {
        "unset".into()
    } else {
        names.join(", ")
    }
}

/// Nothing, where the op cannot align these two.
fn aligned(store: &Store, catalog: &Catalog, [a, b]: [&Record; 2]) -> AlignedTables {
    let labels = &Labels::default();
    let tasks = [a, b]
        .map(|it| Finished {
            labels,
            outcome: &it.outcome,
        })
        .into();
    let results = Results {
        store,
        tasks,
        is_final: false,
    };
    let op = catalog
        .find_op(&b.ingredients.op)
        .filter(|_| a.outcome != b.outcome);
    op.and_then(|op| (op.aligned)(&results).ok())
        .unwrap_or_default()
}

fn compare_results(
    store: &Store,
    folder: &str,
    (a, b): (&Record, &Record),
    internal: &[String],
    aligned: AlignedTables,
    stage: &mut StageDifference,
) {
    if a.unavailable() != b.unavailable() {
        let state = |it: &Record| {
            it.unavailable().map_or("available".into(), |reason| {
                format!("unavailable ({reason})")
            })
        };
        stage
            .others
            .insert(folder.into(), format!("{} → {}", state(a), state(b)));
        return;
    }
    let files: BTreeSet<&String> = a
        .outputs()
        .chain(b.outputs())
        .map(|(file, _)| file)
        .collect();
    for file in files.into_iter().filter(|file| {
        !internal.contains(file) && *file != Notes::FILE && a.output(file) != b.output(file)
    }) {
        let path = format!("{folder}/{file}");
        let note = match (a.output(file), b.output(file)) {
            (None, _) => "only in B",
            (_, None) => "only in A",
            (Some(a), Some(b)) if file.ends_with(".csv") => {
                match (store.get(a.blake3), store.get(b.blake3)) {
                    (Ok(a), Ok(b)) => {
                        let relabelled = aligned
                            .iter()
                            .find(|it| it.0 == file)
                            .and_then(|it| it.1.to_csv().ok())
                            .filter(|it| *it != b);
                        let change = compare_tables(
                            &a,
                            relabelled.as_ref().unwrap_or(&b),
                            relabelled.is_some(),
                        );
                        stage.tables.insert(path, change);
                        continue;
                    }
                    _ => "differs, but is no longer in the cache",
                }
            }
            _ => "differs",
        };
        stage.others.insert(path, note.into());
    }
}
