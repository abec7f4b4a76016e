//! Expands stages on demand, each in the scope of the pipeline that defines it.

use super::MAX_TASKS;
use super::axes::{self, too_many_tasks};
use super::document::Document;
use super::draft::Bound;
use super::error::{PipelineError, Result};
use super::files::{File, Files, Link};
use super::join::{Selection, Tasks, labels_of};
use super::outputs::output_for;
use super::overrides::Override;
use super::reference::Reference;
use super::stage::Declared;
use super::tree::{Node, Span, Table};
use crate::engine::present::OUTLINE_INPUT;
use crate::engine::{self, Binding, Catalog, Graph, InputKind, Stage, StageId, TaskId};
use indexmap::IndexSet;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// How many stages may wait on ones that are declared after them.
const MAX_FORWARD_CHAIN: usize = 200;

/// A pipeline as one file defines it, with the overrides that reach it.
pub struct Scope {
    id: usize,
    name: String,
    /// Whether its stages go by `name:stage` in this run.
    qualified: bool,
    file: Rc<File>,
    pub document: Document,
    vars: Table,
    /// The names that its stages mention.
    used: BTreeSet<String>,
}

pub struct Expanded {
    pub id: StageId,
    tasks: Tasks,
    /// The names of the files that its tasks may write.
    outputs: IndexSet<String>,
}

pub struct Builder<'a> {
    pub graph: Graph,
    /// Tasks whose files are absent, which is an error only if they are needed.
    pub absent: Vec<(TaskId, PipelineError)>,
    pub keeps_values: bool,
    catalog: &'a Catalog,
    files: &'a Files,
    overrides: &'a [Override],
    /// By file, and by whether `--set STAGE.PARAMETER` changed it.
    scopes: HashMap<(PathBuf, bool), Rc<Scope>>,
    expanded: HashMap<(usize, String), Rc<Expanded>>,
    /// The stages being expanded, outermost first, with their titles.
    open: IndexSet<(usize, String)>,
}

impl Scope {
    fn title(&self, stage: &str) -> String {
        if self.qualified {
            format!("{}:{stage}", self.name)
        } else {
            stage.to_owned()
        }
    }

    /// An axis of the vars that no stage uses is a slip, as one of a stage would be.
    pub fn check_var_axes(&self) -> Result<()> {
        let is_used = |name: &&str| self.used.contains(*name);
        let idle = axes::of(&self.vars)?
            .find(|(axis, labels)| !axes::defined_names(axis, labels).iter().any(is_used));
        idle.map_or(Ok(()), |(axis, labels)| Err(axes::idle_axis(axis, labels)))
    }
}

impl<'a> Builder<'a> {
    pub fn new(catalog: &'a Catalog, files: &'a Files, overrides: &'a [Override]) -> Self {
        let (graph, absent, scopes, expanded, open) = Default::default();
        Self {
            graph,
            absent,
            keeps_values: false,
            catalog,
            files,
            overrides,
            scopes,
            expanded,
            open,
        }
    }

    /// The scope of a file. Overrides of stages reach only a pipeline that is run, not what it borrows from.
    pub fn scope(
        &mut self,
        link: &Link,
        stage_overrides: &[&Override],
        qualified: bool,
    ) -> Result<Rc<Scope>> {
        let identity = (link.file.path.clone(), !stage_overrides.is_empty());
        if let Some(scope) = self.scopes.get(&identity) {
            return Ok(Rc::clone(scope));
        }
        let mut document = Document::of(&link.file)?;
        for change in self
            .overrides
            .iter()
            .filter(|it| it.is_of_var())
            .chain(stage_overrides.iter().copied())
        {
            document.overlay(&change.layer)?;
        }
        let (vars, mut used) = (
            document.vars().cloned().unwrap_or_default(),
            BTreeSet::new(),
        );
        for (_, stage) in document.stages() {
            used.extend(axes::uses(stage, &vars)?.0.into_iter().map(str::to_owned));
        }
        let (id, name, file) = (self.scopes.len(), link.name.clone(), Rc::clone(&link.file));
        let scope = Rc::new(Scope {
            id,
            name,
            qualified,
            file,
            document,
            vars,
            used,
        });
        self.scopes.insert(identity, Rc::clone(&scope));
        Ok(scope)
    }

    /// `named_at` is the reference, target or heading that asks for the stage.
    pub fn stage(
        &mut self,
        scope: &Rc<Scope>,
        name: &str,
        named_at: &Span,
    ) -> Result<Rc<Expanded>> {
        let identity = (scope.id, name.to_owned());
        if let Some(expanded) = self.expanded.get(&identity) {
            return Ok(Rc::clone(expanded));
        }
        let node = scope.document.stage(name).ok_or_else(|| {
            let error = named_at.error(format!("{} has no stage `{name}`", scope.file.source.name));
            error.suggest(name, scope.document.stages().map(|(name, _)| name))
        })?;
        if let (start, false) = self.open.insert_full((scope.id, scope.title(name))) {
            let cycle: Vec<&str> = self
                .open
                .iter()
                .skip(start)
                .map(|(_, title)| title.as_str())
                .collect();
            return Err(named_at.error(format!(
                "these stages form a cycle: {} → {}",
                cycle.join(" → "),
                scope.title(name)
            )));
        }
        if self.open.len() > MAX_FORWARD_CHAIN {
            let error = named_at.error(format!(
                "more stages than the limit of {MAX_FORWARD_CHAIN} wait here on later ones"
            ));
            return Err(error.help("declare each stage after those that it reads"));
        }
        let expanded = Rc::new(self.expand(scope, name, node)?);
        self.open.pop();
        self.expanded.insert(identity, Rc::clone(&expanded));
        Ok(expanded)
    }

    fn expand(&mut self, scope: &Rc<Scope>, name: &str, node: &Node) -> Result<Expanded> {
        let declared = Declared::new(name, node, &scope.vars, self.catalog)?;
        let mut selections: HashMap<_, Rc<Selection>> = HashMap::new();
        let unchanged = self.overrides.is_empty().then_some(&*scope.file.source);
        let drafts = declared.drafts(&scope.used, unchanged, &mut |node, text, kind| {
            let identity = (node.at.source.name.clone(), text.to_owned(), kind.clone());
            if let Some(selection) = selections.get(&identity) {
                return Ok(Rc::clone(selection));
            }
            let selection = Rc::new(self.select(scope, text, &node.at, kind)?);
            selections.insert(identity, Rc::clone(&selection));
            Ok(selection)
        })?;
        let outlined = declared.op.reads_outline.then(|| self.outlined(scope));
        let outlined = outlined.transpose()?;
        if self.graph.task_count() + drafts.len() > MAX_TASKS {
            return Err(too_many_tasks(&node.key));
        }
        let id = self.graph.add_stage(Stage {
            name: name.to_owned(),
            pipeline: scope.name.clone(),
            title: scope.title(name),
            op: declared.op.clone(),
            description: declared.description(),
            pipeline_description: scope.document.description(),
            resources: declared.resources()?,
            publish: declared.publishes()?,
            tasks: Vec::new(),
        });
        let (mut tasks, mut previous) = (Vec::with_capacity(drafts.len()), None);
        for draft in drafts {
            let Bound { mut inputs, absent } =
                draft.bind(&declared, self.catalog, &mut self.graph.listings)?;
            inputs.extend(
                outlined
                    .as_ref()
                    .map(|tasks| (OUTLINE_INPUT.into(), Binding::gathering(tasks))),
            );
            let configured = draft.configure(&declared, self.keeps_values, previous.take())?;
            let configured = previous.insert(configured);
            let task = self.graph.add_task(engine::TaskNode {
                stage: id,
                labels: labels_of(&draft.context.labels),
                private_axes: draft.private_axes(&declared)?.into_iter().collect(),
                action: configured.action.clone(),
                values: configured.values.clone(),
                inputs: inputs.into_iter().collect(),
                tool_folders: configured.tool_folders.clone(),
            });
            self.absent.extend(absent.map(|error| (task, error)));
            tasks.push((draft.context.labels, task));
        }
        let names: IndexSet<&str> = tasks
            .iter()
            .flat_map(|(_, task)| self.graph.output_names(*task))
            .collect();
        let outputs = names.into_iter().map(String::from).collect();
        Ok(Expanded {
            id,
            tasks: Tasks::new(tasks),
            outputs,
        })
    }

    /// The tasks that a report covers: those of the pipeline's other targets, or else of all its stages,
    /// and what they need. A stage that reads the report itself comes after it.
    fn outlined(&mut self, scope: &Rc<Scope>) -> Result<BTreeSet<TaskId>> {
        let mut targets = Vec::new();
        for node in scope.document.targets().unwrap_or_default() {
            targets.push((node.string("a target")?, &node.at));
        }
        let all = scope
            .document
            .stages()
            .map(|(name, node)| (name.as_str(), &node.key));
        let mut tasks = Vec::new();
        for candidates in [targets, all.collect()] {
            for (name, at) in candidates {
                if !self.reads_open_stage(scope, name)? {
                    let id = self.stage(scope, name, at)?.id;
                    if !self.graph[id].op.reads_outline {
                        tasks.extend(&self.graph[id].tasks);
                    }
                }
            }
            if !tasks.is_empty() {
                break;
            }
        }
        Ok(self.graph.with_ancestors(tasks))
    }

    /// Whether a stage is being expanded, or refers to one that is, directly or through others.
    fn reads_open_stage(&mut self, scope: &Rc<Scope>, name: &str) -> Result<bool> {
        let (mut waiting, mut seen) = (vec![(Rc::clone(scope), name.to_owned())], HashSet::new());
        while let Some((scope, name)) = waiting.pop() {
            if self.open.contains(&(scope.id, scope.title(&name))) {
                return Ok(true);
            }
            let identity = (scope.id, name.clone());
            if !self.expanded.contains_key(&identity)
                && seen.insert(identity)
                && let Some(node) = scope.document.stage(&name)
            {
                let declared = Declared::new(&name, node, &scope.vars, self.catalog)?;
                for (text, at) in declared.references()? {
                    let reference = Reference::parse(&text, &at)?;
                    let home = self.scope_of(&reference, &scope, &at)?;
                    waiting.push((home, reference.stage.to_owned()));
                }
            }
        }
        Ok(false)
    }

    /// The scope of the stage that a reference names.
    fn scope_of(
        &mut self,
        reference: &Reference,
        from: &Rc<Scope>,
        at: &Span,
    ) -> Result<Rc<Scope>> {
        match reference.pipeline {
            Some(name) => self.scope(&self.reach(from, name, at)?, &[], true),
            None => Ok(Rc::clone(from)),
        }
    }

    fn select(
        &mut self,
        scope: &Rc<Scope>,
        text: &str,
        at: &Span,
        kind: &InputKind,
    ) -> Result<Selection> {
        let reference = Reference::parse(text, at)?;
        if *kind == InputKind::Model {
            return Err(at.error("a model is a hub name or a folder, not a reference"));
        }
        if reference.gathers() && !matches!(kind, InputKind::Gathered { .. } | InputKind::Named) {
            let error = at.error("this input takes one task, so it cannot gather");
            return Err(error.help("leave out the `*`, and this stage gets a task for each label"));
        }
        let scope = self.scope_of(&reference, scope, at)?;
        let stage = self.stage(&scope, reference.stage, at)?;
        let file = output_for(
            self.catalog,
            &self.graph[stage.id].op,
            &stage.outputs,
            &reference,
            kind,
            at,
        )?;
        Selection::new(&reference, &stage.tasks, file, at)
    }

    /// A name means what it does to the file that wrote it, or else to the pipeline that is run.
    fn reach(&self, scope: &Scope, name: &str, at: &Span) -> Result<Link> {
        let writer = self
            .files
            .all()
            .find(|file| Rc::ptr_eq(&file.source, &at.source));
        let links = || {
            writer
                .into_iter()
                .chain([&scope.file])
                .flat_map(File::reachable)
        };
        links().find(|link| link.name == name).ok_or_else(|| {
            let error = at.error(format!(
                "`{name}` is not a file that this pipeline extends or lists in `uses`"
            ));
            error.suggest(name, links().map(|link| link.name))
        })
    }
}
