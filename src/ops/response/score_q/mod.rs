//! The `score_q` op, which scores estimated Q matrices against the true one.

mod recovery;

use crate::ops::prelude::*;
use crate::values::q_errors::QErrors;
use numerics::response::hull::Ending;
use recovery::{Recovery, Run};
use report::drawing::dots::dots;
use report::drawing::plot::Axis;
use std::collections::BTreeMap;

/// Scores a Q matrix against the true one, or the Qs of a whole simulation study.
///
/// An unavailable run, such as a Hull loop, stays in every denominator. It is never exact, and in the other
/// rates it has left its `initial` Q as it was or, without one, has nothing right.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ScoreQ {
    /// One Q matrix, or many, such as `"@hull[*]"`.
    q: Gathered<QMatrix>,
    /// The true Q matrix. Items are matched by id and attributes by name.
    truth: Input<QMatrix>,
    /// The Qs that the runs started from, such as `"@wrong_q[*]"`. A run takes the one whose labels it has.
    initial: Option<Gathered<QMatrix>>,
    /// The gathered axes whose labels each get a row of the summary. By default one row holds every run.
    #[serde(default)]
    by: Vec<String>,
}

impl Op for ScoreQ {
    const NAME: &'static str = "score_q";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "Per condition: its runs, loops and other unavailable ones, and the rates of recovery over all its runs.",
        ),
        Output::open_table(
            "runs.csv",
            "Per run: its extra and missing memberships, or why it has no Q.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["by"];
    const FIGURES: &'static [FigureSpec] =
        &[
            RECOVERY.figure("recovery", "Recovery of the true Q", |stage| {
                stage.draw_each(figure)
            }),
        ];

    fn run(&self, task: &Task) -> Result<()> {
        let truth = task.load(&self.truth)?;
        let scored = errors(task, &self.q, "q", &truth)?;
        let initial = self
            .initial
            .as_ref()
            .map(|it| errors(task, it, "initial", &truth))
            .transpose()?;
        let initial: Option<BTreeMap<_, _>> = (initial.as_ref())
            .map(|members| members.iter().map(|it| (&it.labels, &it.value)).collect());

        let empty = Recovery::new(&truth, initial.is_some());
        let (mut all, mut conditions, mut rows) = (empty.clone(), BTreeMap::new(), Vec::new());
        let endings: Vec<Option<Ending>> = task.causes(&self.q)?;
        for (Member { labels, value }, ending) in scored.iter().zip(endings) {
            let run = Run {
                errors: value,
                ending,
                initial: initial
                    .as_ref()
                    .map(|all| start_of(labels, all))
                    .transpose()?
                    .flatten(),
            };
            all.add(&run);
            let condition = conditions.entry(self.condition(labels)?);
            condition.or_insert_with(|| empty.clone()).add(&run);
            rows.push(Member {
                labels: labels.clone(),
                value: run.row(&truth),
            });
        }
        let columns = empty.cells().into_iter().map(|(name, _)| name);
        let mut summary = Table::new(self.by.iter().map(String::as_str).chain(columns));
        for (labels, recovery) in &conditions {
            let labels = self.by.iter().map(|axis| labels.get(axis).into());
            let cells = recovery.cells().into_iter().map(|(_, cell)| cell);
            summary.push(labels.chain(cells).collect());
        }
        task.save("summary.csv", &summary)?;
        task.save("runs.csv", &stack(rows).table)?;
        task.keep(&Study { all, conditions })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|it: &Study| vec![Finding::result(it.all.sentence()).shown_in("summary.csv")])
    }
}

impl ScoreQ {
    /// A run's labels on the axes of `by`.
    fn condition(&self, labels: &Labels) -> Result<Labels> {
        let label = |axis: &String| match labels.get(axis) {
            Some(label) => Ok((axis.clone(), label)),
            None => Err(TaskError::failed(format!(
                "`by` names `{axis}`, which is no gathered axis of {}; gather it in `q`, or leave it out",
                labels.task_name("q")
            ))),
        };
        self.by.iter().map(label).collect()
    }
}

type Scored = Result<QErrors, String>;

fn errors(
    task: &Task,
    input: &Gathered<QMatrix>,
    name: &str,
    truth: &QMatrix,
) -> Result<Vec<Member<QErrors>>> {
    let score = |Member { labels, value }: Member<QMatrix>| {
        let value = match value {
            Ok(q) => Ok(QErrors::new(&q, truth)
                .map_err(|error| format!("{}: {error}", labels.task_name(name)))?),
            Err(reason) => Err(reason),
        };
        Ok(Member { labels, value })
    };
    task.gather(input)?.into_iter().map(score).collect()
}

/// The initial Q whose labels the run has, unless that is unavailable too.
fn start_of<'a>(
    run: &Labels,
    initial: &BTreeMap<&Labels, &'a Scored>,
) -> Result<Option<&'a QErrors>> {
    let on_axes_of = |other: &&Labels| -> Labels {
        run.iter()
            .filter(|(axis, _)| other.get(axis).is_some())
            .collect()
    };
    let found = initial
        .keys()
        .find_map(|other| initial.get(&on_axes_of(other)));
    let found = found.ok_or_else(|| {
        format!(
            "no `initial` Q has the labels of {}; gather in `initial` only axes that `q` gathers",
            run.task_name("q")
        )
    })?;
    Ok(found.as_ref().ok())
}

#[derive(Clone, Serialize, Deserialize)]
struct Study {
    all: Recovery,
    conditions: BTreeMap<Labels, Recovery>,
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let (Study { conditions, .. }, data) = (task.kept()?, task.table("summary.csv")?);
    let rows = conditions
        .iter()
        .map(|(labels, it)| (labels.spoken(), it.rates().map(Some)));
    let x = Axis::new("share that is right", &[0.0, 1.0]);
    let caption =
        "Over all the runs of each condition, those that looped or have no result included.";
    let drawing = dots(["whole Q matrices", "items' rows", "cells"], rows, x, None);
    Ok(drawing.map(|it| Figure::new(caption, it, data)))
}
