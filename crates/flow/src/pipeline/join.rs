//! Selects the tasks that a reference names, and finds those whose labels agree with a reader's.

use super::axes::Point;
use super::error::Result;
use super::reference::{Reference, Selector};
use super::tree::Span;
use crate::engine::{Labels, TaskId};
use indexmap::IndexMap;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

/// The tasks that one reading task gets: one, or several that were gathered.
pub struct Group {
    /// The labels that the reading task inherits.
    pub point: Point,
    /// Each task with its labels on the gathered axes.
    pub members: Vec<(Labels, TaskId)>,
}

type GroupsByLabels = HashMap<Vec<String>, Vec<Rc<Group>>>;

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
    lookups: RefCell<HashMap<Vec<String>, GroupsByLabels>>,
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
        tasks: &Tasks,
        file: Option<Arc<str>>,
        at: &Span,
    ) -> Result<Self> {
        let candidates = tasks.candidates(reference, at)?;
        let passes = |point: &Point| {
            point
                .iter()
                .all(|(axis, label)| match reference.selector(axis) {
                    Some(Selector::Labels(wanted)) => wanted.iter().any(|text| label.is(text)),
                    _ => true,
                })
        };
        let mut groups: IndexMap<Labels, Group> = IndexMap::new();
        for (point, task) in candidates
            .into_iter()
            .map(|at| &tasks.all[at])
            .filter(|(point, _)| passes(point))
        {
            let (mut gathered, mut kept) = (Point::default(), Point::default());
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
                members: Vec::with_capacity(1),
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
                let mut lookup = GroupsByLabels::new();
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

/// A stage's tasks, indexed so that picking one label does not look at all of them.
pub struct Tasks {
    all: Vec<(Point, TaskId)>,
    axes: OnceCell<IndexMap<String, AxisIndex>>,
}

/// Positions of tasks.
#[derive(Default)]
struct AxisIndex {
    by_label: IndexMap<String, Vec<usize>>,
    without: Vec<usize>,
}

impl Tasks {
    pub fn new(all: Vec<(Point, TaskId)>) -> Self {
        let axes = OnceCell::new();
        Self { all, axes }
    }

    fn index(all: &[(Point, TaskId)]) -> IndexMap<String, AxisIndex> {
        let mut axes: IndexMap<String, AxisIndex> = IndexMap::new();
        for (at, (point, _)) in all.iter().enumerate() {
            for (axis, label) in point {
                axes.entry(axis.clone())
                    .or_default()
                    .by_label
                    .entry(label.text.clone())
                    .or_default()
                    .push(at);
            }
        }
        for (axis, index) in &mut axes {
            index.without = (0..all.len())
                .filter(|&at| !all[at].0.contains_key(axis))
                .collect();
        }
        axes
    }

    /// Checks the selectors' names, and gives the tasks that pass the narrowest of them.
    fn candidates(&self, reference: &Reference, at: &Span) -> Result<Vec<usize>> {
        let (stage, mut passing) = (reference.stage, Vec::new());
        for (axis, selector) in &reference.selectors {
            let axes = self.axes.get_or_init(|| Self::index(&self.all));
            let index = axes.get(*axis).ok_or_else(|| {
                at.error(format!("the stage `{stage}` has no axis `{axis}`"))
                    .suggest(axis, axes.keys())
            })?;
            let Selector::Labels(wanted) = selector else {
                continue;
            };
            let with_label = |text: &&str| {
                let as_number = || index.by_label.get(&text.parse::<f64>().ok()?.to_string());
                index.by_label.get(*text).or_else(as_number).ok_or_else(|| {
                    let error = at.error(format!(
                        "the axis `{axis}` of `{stage}` has no label `{text}`"
                    ));
                    error.suggest(text, index.by_label.keys())
                })
            };
            passing.push(
                wanted
                    .iter()
                    .map(with_label)
                    .chain([Ok(&index.without)])
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let narrowest = passing
            .into_iter()
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        Ok(match narrowest {
            Some(lists) => lists
                .into_iter()
                .flatten()
                .copied()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            None => (0..self.all.len()).collect(),
        })
    }
}
