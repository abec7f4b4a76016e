//! Selects the tasks that a reference names, and finds those whose labels agree with a reader's.

use super::axes::Point;
use super::error::Result;
use super::reference::{Reference, Selector};
use super::tree::Span;
use crate::engine::{Labels, TaskId};
use indexmap::IndexMap;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// The tasks that one reading task gets: one, or several that were gathered.
pub struct Group {
    /// The labels that the reading task inherits.
    pub point: Point,
    /// Each task with its labels on the gathered axes.
    pub members: Vec<(Labels, TaskId)>,
}

type Lookup = HashMap<Vec<String>, Vec<Rc<Group>>>;

/// A reference, resolved to tasks and one of their outputs.
pub struct Selection {
    /// The tasks of one stage may differ in their axes.
    shapes: Vec<Shape>,
    /// Without one, all of them.
    pub file: Option<Arc<str>>,
    pub gathers: bool,
}

struct Shape {
    axes: Vec<String>,
    groups: Vec<Rc<Group>>,
    /// For each set of axes that a reader shares, the groups by their labels on it.
    lookups: RefCell<HashMap<Vec<String>, Lookup>>,
}

pub fn labels_of(point: &Point) -> Labels {
    point
        .iter()
        .map(|(axis, label)| (axis, &label.text))
        .collect()
}

impl Selection {
    /// A task that lacks an axis passes any selector on it.
    pub fn new(
        reference: &Reference,
        tasks: &[(Point, TaskId)],
        file: Option<Arc<str>>,
        at: &Span,
    ) -> Result<Self> {
        check_selectors(reference, tasks, at)?;
        let passes = |point: &Point| {
            point
                .iter()
                .all(|(axis, label)| match reference.selector(axis) {
                    Some(Selector::Labels(wanted)) => wanted.iter().any(|text| label.is(text)),
                    _ => true,
                })
        };
        let mut groups: IndexMap<Labels, Group> = IndexMap::new();
        for (point, task) in tasks.iter().filter(|(point, _)| passes(point)) {
            let (mut gathered, mut kept) = (Point::new(), Point::new());
            for (axis, label) in point {
                let side = match reference.selector(axis) {
                    Some(Selector::Labels(picked)) if picked.len() == 1 => continue,
                    Some(Selector::Gather) => &mut gathered,
                    _ if reference.gathers_rest => &mut gathered,
                    _ => &mut kept,
                };
                side.insert(axis.clone(), Rc::clone(label));
            }
            let group = groups.entry(labels_of(&kept)).or_insert(Group {
                point: kept,
                members: Vec::new(),
            });
            group.members.push((labels_of(&gathered), *task));
        }
        if groups.is_empty() {
            return Err(at.error(format!(
                "no task of `{}` has all of these labels",
                reference.stage
            )));
        }
        let mut shapes: IndexMap<Vec<String>, Vec<Rc<Group>>> = IndexMap::new();
        for group in groups.into_values() {
            shapes
                .entry(group.point.keys().cloned().collect())
                .or_default()
                .push(Rc::new(group));
        }
        let shapes = shapes.into_iter().map(|(axes, groups)| Shape {
            axes,
            groups,
            lookups: RefCell::default(),
        });
        Ok(Self {
            shapes: shapes.collect(),
            file,
            gathers: reference.gathers(),
        })
    }

    /// Shows `visit` the groups that agree with `point` on every axis that both have.
    pub fn matching(&self, point: &Point, mut visit: impl FnMut(&[Rc<Group>])) {
        for shape in &self.shapes {
            let shared: Vec<String> = shape
                .axes
                .iter()
                .filter(|axis| point.contains_key(*axis))
                .cloned()
                .collect();
            let on_shared = |point: &Point| -> Vec<String> {
                shared
                    .iter()
                    .filter_map(|axis| Some(point.get(axis)?.text.clone()))
                    .collect()
            };
            let mut lookups = shape.lookups.borrow_mut();
            let lookup = lookups.entry(shared.clone()).or_insert_with(|| {
                let mut lookup = Lookup::new();
                for group in &shape.groups {
                    lookup
                        .entry(on_shared(&group.point))
                        .or_default()
                        .push(Rc::clone(group));
                }
                lookup
            });
            visit(lookup.get(&on_shared(point)).map_or(&[], Vec::as_slice));
        }
    }
}

fn check_selectors(reference: &Reference, tasks: &[(Point, TaskId)], at: &Span) -> Result<()> {
    let stage = reference.stage;
    for (axis, selector) in &reference.selectors {
        let labels = || tasks.iter().filter_map(|(point, _)| point.get(*axis));
        if labels().next().is_none() {
            let axes = tasks.iter().flat_map(|(point, _)| point.keys());
            return Err(at
                .error(format!("the stage `{stage}` has no axis `{axis}`"))
                .suggest(axis, axes));
        }
        if let Selector::Labels(wanted) = selector
            && let Some(absent) = wanted
                .iter()
                .find(|text| !labels().any(|label| label.is(text)))
        {
            let error = at.error(format!(
                "the axis `{axis}` of `{stage}` has no label `{absent}`"
            ));
            return Err(error.suggest(absent, labels().map(|label| &label.text)));
        }
    }
    Ok(())
}
