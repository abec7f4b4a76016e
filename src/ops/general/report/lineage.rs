//! What each stage was made from.

use crate::ops::prelude::*;
use base::wording::shortened;
use flow::engine::present::{OutlineSource, Read, Study};
use flow::store::Content;
use indexmap::{IndexMap, IndexSet};
use report::document::{self, Input, Lineage, Source, SourceNumber, StageNumber};
use std::collections::{BTreeMap, BTreeSet};

const MOST_KEYS: usize = 300;

pub fn of(stage: StageView) -> Result<Lineage> {
    let mut parameters: BTreeMap<&String, IndexSet<String>> = BTreeMap::new();
    let mut inputs: BTreeMap<&String, BTreeSet<Read>> = BTreeMap::new();
    for task in &stage.tasks {
        for (name, value) in &task.ingredients().parameters {
            let values = parameters.entry(name).or_default();
            values.insert(shortened(&value.to_string(), 200));
        }
        for (name, reads) in &task.reads {
            inputs.entry(name).or_default().extend(reads);
        }
    }
    let input = |(name, reads): (&String, BTreeSet<Read>)| {
        let (stages, sources) = numbered(stage, reads);
        Input {
            name: name.clone(),
            stages,
            sources,
        }
    };
    let (stages_behind, sources_behind) = numbered(stage, stage.study.behind(stage.all_tasks()));
    Ok(Lineage {
        revision: stage.op.revision,
        parameters: parameters
            .into_iter()
            .map(|(name, values)| (name.clone(), Vec::from_iter(values)))
            .collect(),
        inputs: inputs.into_iter().map(input).collect(),
        stages_behind,
        sources_behind,
        keys: stage
            .all_tasks()
            .take(MOST_KEYS)
            .map(|task| Ok((task.name(), task.key()?.to_string())))
            .collect::<Result<_>>()?,
    })
}

/// The nearest stages first.
fn numbered(
    reader: StageView,
    reads: impl IntoIterator<Item = Read>,
) -> (Vec<StageNumber>, Vec<SourceNumber>) {
    let (mut stages, mut sources) = (BTreeSet::new(), BTreeSet::new());
    for read in reads {
        stages.extend(reader.study.task(read).map(|task| task.stage.number()));
        if let Read::Source(at) = read {
            sources.insert(SourceNumber(at));
        }
    }
    (
        stages.into_iter().rev().collect(),
        sources.into_iter().collect(),
    )
}

pub fn source(source: &OutlineSource) -> Source {
    let mut hashes = Vec::from_iter(
        source
            .revision
            .clone()
            .map(|commit| ("revision".into(), commit)),
    );
    match &source.content {
        Content::File { blake3, .. } => hashes.push(("BLAKE3".into(), blake3.to_string())),
        Content::Model(files) => hashes.extend(
            files
                .iter()
                .map(|(file, hash)| (format!("SHA-256 of {file}"), hash.clone())),
        ),
        Content::Folder(_) | Content::Unavailable(_) => {}
    }
    Source {
        name: source.name.clone(),
        hashes,
    }
}

/// Each reason for having no result, and the tasks that have it.
pub fn unavailable(study: &Study) -> Vec<(String, Vec<(StageNumber, String)>)> {
    let mut reasons = IndexMap::<String, Vec<_>>::new();
    for task in study.stages().flat_map(StageView::all_tasks) {
        if let Some(reason) = task.unavailable() {
            reasons
                .entry(reason.into())
                .or_default()
                .push((task.stage.number(), task.name()));
        }
    }
    reasons.into_iter().collect()
}

pub fn graph_table(stages: &[document::Stage]) -> Table {
    let mut table = Table::new(["stage", "op", "tasks", "input", "reads"]);
    for stage in stages {
        let inputs = stage.lineage.inputs.iter();
        let reads = inputs.flat_map(|input| {
            input
                .stages
                .iter()
                .map(|read| (&input.name, &stages[read.0].name))
        });
        let mut reads = Vec::from_iter(reads.map(Some));
        reads.resize(reads.len().max(1), None);
        for (input, read) in reads.into_iter().map(Option::unzip) {
            table.push(row![&stage.name, stage.op, stage.tasks, input, read]);
        }
    }
    table
}
