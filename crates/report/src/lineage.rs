//! The part of the page that says where each stage's results came from.

use super::document::{Document, SourceNumber, Stage, StageNumber};
use base::wording::{counted, listed};
use maud::{Markup, html};

/// A corpus may be thousands of files, and `itemflow why` lists them all.
const MOST_LINKS: usize = 30;
const MOST_SOURCES: usize = 500;

pub fn all(document: &Document) -> Markup {
    html! {
        p.faint { "A key is the BLAKE3 hash of a task's op, parameters and inputs. " code { "itemflow why FILE" } " tells the same story for any published file, with each task's run and time." }
        @for stage in &document.stages { (of_stage(document, stage)) }
        @if !document.sources.is_empty() { h3 { "Raw inputs" } }
        @for (number, source) in document.sources.iter().enumerate().take(MOST_SOURCES) {
            article.lineage id={"source-" (number)} {
                h4 { (source.name) }
                dl { @for (what, hash) in &source.hashes { dt { (what) } dd { code { (hash) } } } }
            }
        }
        (more(document.sources.len(), MOST_SOURCES))
    }
}

fn more(count: usize, shown: usize) -> Markup {
    html! { @if count > shown { span.faint { "and " (count - shown) " more" } } }
}

fn links(document: &Document, stages: &[StageNumber], sources: &[SourceNumber]) -> Markup {
    html! {
        @for stage in stages.iter().take(MOST_LINKS).map(|at| &document.stages[at.0]) {
            a.chip href={"#lineage-" (stage.anchor)} { (stage.name) } " "
        }
        (more(stages.len(), MOST_LINKS))
        @for SourceNumber(at) in sources.iter().take(MOST_LINKS) {
            @let source = &document.sources[*at];
            a.chip href=[(*at < MOST_SOURCES).then(|| format!("#source-{at}"))] {
                (source.name) @if let Some((_, hash)) = source.hashes.first() { " " code { (format!("{hash:.8}")) } }
            } " "
        }
        (more(sources.len(), MOST_LINKS))
    }
}

fn of_stage(document: &Document, stage: &Stage) -> Markup {
    let lineage = &stage.lineage;
    let parameters = lineage
        .parameters
        .iter()
        .map(|(name, values)| format!("{name} = {}", listed(values, 4).replace("; ", " | ")));
    html! {
        article.lineage id={"lineage-" (stage.anchor)} {
            h4 {
                (stage.name) " " span.faint { (stage.op) ", revision " (lineage.revision) ", " (counted(stage.tasks, "task")) }
                @if !stage.tables.is_empty() { " " a.small.links href={"#tables-" (stage.anchor)} { "Tables" } }
            }
            dl {
                @if !lineage.parameters.is_empty() { dt { "parameters" } dd { @for parameter in parameters { code.chip { (parameter) } " " } } }
                @for input in &lineage.inputs { dt { (input.name) } dd { (links(document, &input.stages, &input.sources)) } }
                @if !lineage.stages_behind.is_empty() { dt.behind { "stages behind it" } dd.behind { (links(document, &lineage.stages_behind, &[])) } }
                @if !lineage.sources_behind.is_empty() { dt { "raw inputs" } dd { (links(document, &[], &lineage.sources_behind)) } }
                @if let [(_, key)] = &lineage.keys[..] { dt { "key" } dd { code { (key) } } }
            }
            @if lineage.keys.len() > 1 {
                details {
                    summary { "Keys" }
                    @for (task, key) in &lineage.keys { p.small { (task) br; code { (key) } } }
                    (more(stage.tasks, lineage.keys.len()))
                }
            }
        }
    }
}
