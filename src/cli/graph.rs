//! `itemflow graph`: draws a pipeline's stages and what each reads.

use super::prelude::*;
use super::study::Overrides;
use flow::engine::StageId;
use indexmap::IndexMap;
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct GraphArgs {
    /// Pipeline files
    #[arg(required = true, value_name = "PIPELINE")]
    pipelines: Vec<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    #[arg(long, value_enum, default_value = "text")]
    format: Notation,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Notation {
    Text,
    Dot,
    Mermaid,
}

pub fn graph(args: &GraphArgs) -> Result<Status, Refusal> {
    let graph = args.overrides.graph(&args.pipelines)?;
    let mut stages: IndexMap<StageId, (usize, BTreeSet<StageId>)> = IndexMap::new();
    for task in graph.needed() {
        let (tasks, reads) = stages.entry(graph[task].stage).or_default();
        *tasks += 1;
        reads.extend(graph.reads(task).map(|read| graph[read].stage));
    }
    match args.format {
        Notation::Text => {}
        Notation::Dot => say("digraph pipeline {\n  node [shape=box];"),
        Notation::Mermaid => say("flowchart TD"),
    }
    for (number, (&stage, (tasks, reads))) in stages.iter().enumerate() {
        let (title, about) = (
            &graph[stage].title,
            format!("{}, {}", graph[stage].op.name, counted(*tasks, "task")),
        );
        let numbers = reads.iter().filter_map(|read| stages.get_index_of(read));
        match args.format {
            Notation::Text => {
                let reads: Vec<&str> = reads
                    .iter()
                    .map(|&read| graph[read].title.as_str())
                    .collect();
                say(format!(
                    "{title} ({about}){}{}",
                    if reads.is_empty() { "" } else { " ← " },
                    reads.join(", ")
                ));
            }
            // A title can hold a file's name, and so any character.
            Notation::Dot => {
                say(format!(
                    "  s{number} [label=\"{}\\n{about}\"];",
                    title.replace('\\', "\\\\").replace('"', "\\\"")
                ));
                numbers.for_each(|read| say(format!("  s{read} -> s{number};")));
            }
            Notation::Mermaid => {
                let plain = |it: char| {
                    if it.is_alphanumeric() || "_-:".contains(it) {
                        it.into()
                    } else {
                        format!("#{};", u32::from(it))
                    }
                };
                say(format!(
                    "  s{number}[\"{}<br>{about}\"]",
                    title.chars().map(plain).collect::<String>()
                ));
                numbers.for_each(|read| say(format!("  s{read} --> s{number}")));
            }
        }
    }
    if let Notation::Dot = args.format {
        say("}");
    }
    Ok(Status::Done)
}
