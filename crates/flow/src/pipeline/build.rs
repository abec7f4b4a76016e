//! Builds one graph from the pipelines, overrides and targets that a command names.

use super::axes;
use super::document::Document;
use super::error::{PipelineError, Result};
use super::files::{Files, Link};
use super::overrides::{self, Override, Target};
use super::scope::{Builder, Scope};
use super::tree::Node;
use crate::engine::{Catalog, Graph, Pipeline, StageId, TaskId};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub struct Request {
    pub pipelines: Vec<PathBuf>,
    /// Each as typed after `--set`.
    pub sets: Vec<String>,
    pub base: Option<PathBuf>,
    pub only: Vec<String>,
    pub out: Option<PathBuf>,
    /// Keeps what each task was configured with, for workers on other machines.
    pub keeps_values: bool,
}

pub fn build(request: &Request, catalog: &Catalog) -> Result<Graph> {
    let overrides: Vec<Override> = request
        .sets
        .iter()
        .map(|it| Override::parse(it))
        .collect::<Result<_>>()?;
    let mut files = Files::default();
    request
        .base
        .iter()
        .try_for_each(|base| files.set_base(base))?;
    let links: Vec<Link> = request
        .pipelines
        .iter()
        .map(|path| files.load(path, None))
        .collect::<Result<_>>()?;
    files.check_base_was_used()?;
    let documents: Vec<Document> = links
        .iter()
        .map(|link| Document::of(&link.file))
        .collect::<Result<_>>()?;
    check_names(&overrides, &request.only, &files, &documents)?;

    let mut builder = Builder::new(catalog, &files, &overrides);
    builder.keeps_values = request.keeps_values;
    // Every scope first, so that a pipeline which another borrows from is expanded once.
    let mut scopes = Vec::new();
    for (link, document) in links.iter().zip(&documents) {
        let reaches = |it: &&Override| matches!(&it.target, Target::Stage(stage) if document.stage(stage).is_some());
        let own: Vec<&Override> = overrides.iter().filter(reaches).collect();
        let all = overrides
            .iter()
            .filter(|it| it.is_of_var())
            .chain(own.iter().copied());
        let name = format!(
            "{}{}",
            link.name,
            overrides::short_form(all, files.base_name())
        );
        let named = if own.is_empty() {
            link.clone()
        } else {
            Link {
                name: name.clone(),
                ..link.clone()
            }
        };
        scopes.push((builder.scope(&named, &own, links.len() > 1)?, name));
    }
    for ((scope, name), path) in scopes.into_iter().zip(&request.pipelines) {
        let out = match &request.out {
            Some(out) if links.len() == 1 => out.clone(),
            Some(out) => out.join(&name),
            None => path
                .parent()
                .unwrap_or(Path::new(""))
                .join("results")
                .join(&name),
        };
        if builder.graph.pipelines.iter().any(|other| other.out == out) {
            let error = PipelineError::new(format!(
                "two pipelines would both publish to {}",
                out.display()
            ));
            return Err(
                error.help("name each pipeline once, and give different ones different file names")
            );
        }
        let (tasks, own_stages) = expand(&mut builder, &scope, &request.only, &name)?;
        let pipeline = Pipeline {
            name,
            file: path.clone(),
            out,
            tasks,
            own_stages,
            partial: !request.only.is_empty(),
        };
        if cfg!(any(target_os = "macos", windows)) {
            check_letter_case(&builder.graph, &pipeline)?;
        }
        builder.graph.pipelines.push(pipeline);
    }
    if let Some(idle) = overrides
        .iter()
        .find(|it| it.at.source.shadowed.get() && !it.at.source.read.get())
    {
        let error = idle.at.error(
            "this changes nothing: wherever the var is used, an axis of its name comes first",
        );
        return Err(error.help("narrow the axis instead, as `--set STAGE.each.NAME=[…]`"));
    }
    builder.graph.files = files
        .all()
        .map(|file| (file.path.clone(), file.source.text.clone()))
        .collect();
    let needed = builder.graph.needed();
    match builder
        .absent
        .into_iter()
        .find(|(task, _)| needed.contains(task))
    {
        Some((_, error)) => Err(error),
        None => Ok(builder.graph),
    }
}

/// Checks every stage of the pipeline, and finds the tasks that its targets need.
fn expand(
    builder: &mut Builder,
    scope: &Rc<Scope>,
    only: &[String],
    name: &str,
) -> Result<(BTreeSet<TaskId>, BTreeSet<StageId>)> {
    let stages = scope
        .document
        .stages()
        .map(|(name, node)| Ok(builder.stage(scope, name, &node.key)?.id));
    let own_stages: BTreeSet<_> = stages.collect::<Result<_>>()?;
    if own_stages.is_empty() {
        let error = PipelineError::new(format!("the pipeline `{name}` has no stages"));
        return Err(error.help("add a `[stage.NAME]` table, or start from `itemflow init`"));
    }
    scope.check_var_axes()?;
    let target = |node: &Node| Ok(builder.stage(scope, node.string("a target")?, &node.at)?.id);
    let targets = scope
        .document
        .targets()
        .map(|targets| targets.iter().map(target).collect::<Result<_>>());
    let mut targets: BTreeSet<_> = targets.transpose()?.unwrap_or_else(|| own_stages.clone());
    if !only.is_empty() {
        targets = own_stages
            .iter()
            .copied()
            .filter(|&stage| only.contains(&builder.graph[stage].name))
            .collect();
    }
    let wanted: Vec<TaskId> = targets
        .iter()
        .flat_map(|&stage| &builder.graph[stage].tasks)
        .copied()
        .collect();
    Ok((builder.graph.with_ancestors(wanted), own_stages))
}

/// A name on the command line that nothing has would otherwise change nothing, in silence.
fn check_names(
    overrides: &[Override],
    only: &[String],
    files: &Files,
    documents: &[Document],
) -> Result<()> {
    let stages: Vec<&String> = documents
        .iter()
        .flat_map(Document::stages)
        .map(|(name, _)| name)
        .collect();
    let mut vars = BTreeSet::new();
    for table in files
        .all()
        .filter_map(|file| file.table.get("vars")?.as_table())
    {
        vars.extend(
            table
                .keys()
                .map(String::as_str)
                .filter(|name| *name != axes::EACH),
        );
        vars.extend(axes::of(table)?.flat_map(|(axis, labels)| axes::defined_names(axis, labels)));
    }
    for change in overrides {
        match &change.target {
            Target::Var(name) if !vars.contains(name.as_str()) => {
                let message = format!(
                    "there is no var `{name}` in [vars]; a stage's parameter is set as STAGE.{name}"
                );
                return Err(change.at.error(message).suggest(name, &vars));
            }
            Target::Stage(name) if !stages.contains(&name) => {
                return Err(change
                    .at
                    .error(format!("there is no stage `{name}`"))
                    .suggest(name, &stages));
            }
            _ => {}
        }
    }
    match only.iter().find(|name| !stages.contains(name)) {
        Some(name) => Err(
            PipelineError::new(format!("--only: there is no stage `{name}`"))
                .suggest(name, &stages),
        ),
        None => Ok(()),
    }
}

/// Where file names ignore letter case, one task's tables would be published over another's.
fn check_letter_case(graph: &Graph, pipeline: &Pipeline) -> Result<()> {
    let mut taken = std::collections::HashMap::new();
    for &task in (pipeline.tasks.iter()).filter(|&&task| pipeline.publishes(graph, task)) {
        if let Some(other) = taken.insert(graph.task_folder(task).to_lowercase(), task) {
            let error = PipelineError::new(format!(
                "`{}` and `{}` differ only in letter case, so on this system their results would share a folder",
                graph.task_name(other),
                graph.task_name(task)
            ));
            return Err(error.help("rename one of them"));
        }
    }
    Ok(())
}
