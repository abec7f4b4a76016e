//! The findings and figures of `model_fit`.

use super::{LEVEL, misfits};
use crate::ops::prelude::*;
use crate::ops::shared::identification::quoted;
use crate::ops::shared::response_fit::p_value;
use crate::ops::shared::sample::Sample;
use crate::values::absolute_fit::AbsoluteFit;
use numerics::response::goodness::{Goodness, MAX_MOMENTS, NoM2};
use numerics::response::identification::FEW;
use report::drawing::dots::dots;
use report::drawing::plot::Axis;
use report::finding::FindingKind;

pub const FIGURES: &[FigureSpec] = &[
    FigureSpec {
        name: "absolute-fit",
        title: "Absolute fit",
        section: RESPONSE_MODELS,
        draw: draw_models,
    },
    FigureSpec {
        name: "item-fit",
        title: "Item fit",
        section: RESPONSE_MODELS,
        draw: |stage| stage.draw_each(draw_items),
    },
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub fit: AbsoluteFit,
    pub pairs: usize,
    pub misfitting: usize,
    /// The pair that misfits most, and its z.
    worst: Option<([usize; 2], f64)>,
    items: Vec<ItemId>,
    rmsd: Vec<Option<f64>>,
    routed: Vec<usize>,
}

/// More fits than this are told together, and their table has each.
const MOST_TOLD: usize = 3;

pub fn findings(results: &Results) -> Result<Vec<Finding>> {
    let fits = results.kept::<Kept>()?;
    if fits.len() <= MOST_TOLD {
        return results.each(Kept::findings);
    }
    let tests = Vec::from_iter(fits.iter().filter_map(|it| it.1.fit.m2.ok()));
    let overall = span(tests.iter().map(|it| it.rmsea), 3).map(|rmsea| {
        let rejected = tests.iter().filter(|it| it.p < LEVEL).count();
        Finding::result(format!(
            "M2 rejects {rejected} of the {} that it can test, and their RMSEA2 is {rmsea}.",
            counted(tests.len(), "model")
        ))
        .shown_in("summary.csv")
    });
    let worst = fits
        .iter()
        .filter_map(|(_, it)| Some(it.worst?.0.map(|item| &it.items[item])));
    let mut times = indexmap::IndexMap::<_, usize>::new();
    worst.for_each(|pair| *times.entry(pair).or_default() += 1);
    let pair = times.into_iter().max_by_key(|&(pair, count)| (count, pair)).map(|([one, other], count)| {
        Finding::result(format!("The pair of items that is missed most is `{one}` and `{other}`, in {count} of {} models.", fits.len())).shown_in("pairs.csv")
    });
    let cautions = fits.iter().map(|(labels, it)| {
        (
            *labels,
            Vec::from_iter(
                it.findings()
                    .into_iter()
                    .filter(|it| it.kind != FindingKind::Result),
            ),
        )
    });
    Ok(overall
        .into_iter()
        .chain(pair)
        .chain(results.labelled(cautions))
        .collect())
}

impl Kept {
    pub fn new(fit: AbsoluteFit, sample: &Sample, found: &Goodness) -> Self {
        let misfitting = || found.pairs.iter().filter(|pair| misfits(pair));
        let worst = misfitting().max_by(|one, other| one.z.abs().total_cmp(&other.z.abs()));
        Self {
            fit,
            pairs: found.pairs.len(),
            misfitting: misfitting().count(),
            worst: worst.map(|pair| (pair.items, pair.z)),
            items: sample.items().to_vec(),
            rmsd: found.items.iter().map(|item| item.rmsd).collect(),
            routed: Vec::from_iter((0..found.items.len()).filter(|&it| found.items[it].is_routed)),
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let pairs = self.worst.map(|(items, z)| {
            let [one, other] = items.map(|item| &self.items[item]);
            Finding::result(format!(
                "It misses {} of {}, after Holm's correction. The worst is `{one}` and `{other}`, which go together {} than it implies (z = {z:.1}).",
                grouped(self.misfitting),
                counted(self.pairs, "item pair"),
                if z > 0.0 { "more" } else { "less" },
            ))
            .shown_in("pairs.csv")
        });
        let routed = (!self.routed.is_empty()).then(|| {
            Finding::caution(format!(
                "Who answered these items depends on ability, so they are left out of M2, SRMSR and the pairs, and only their `rmsd` judges them: {}.",
                quoted(&self.items, &self.routed)
            ))
            .shown_in("items.csv")
        });
        let overall = self.overall().shown_in("summary.csv");
        [overall].into_iter().chain(pairs).chain(routed).collect()
    }

    fn overall(&self) -> Finding {
        let model = &self.fit.origin.model;
        let srmsr = (self.fit.srmsr).map_or(String::new(), |it| format!(" SRMSR is {it:.3}."));
        let cause = match self.fit.m2 {
            Ok(m2) => {
                let [low, high] = m2.rmsea_interval;
                return Finding::result(format!(
                    "M2 {} the {model} model: {:.1} on {} of freedom, {}. RMSEA2 is {:.3} (90% interval {low:.3} to {high:.3}).{srmsr}",
                    if m2.p < LEVEL {
                        "rejects"
                    } else {
                        "does not reject"
                    },
                    m2.statistic,
                    counted(m2.freedom, "degree"),
                    p_value(m2.p),
                    m2.rmsea,
                ));
            }
            Err(NoM2::NoPairs) => {
                format!("no two items that it could test were answered together by {FEW} persons")
            }
            Err(NoM2::NoFreedom) => "it has enough parameters to match every item and pair".into(),
            Err(NoM2::TooManyMoments(count)) => format!(
                "its items and pairs make {} moments, and the limit is {}",
                grouped(count),
                grouped(MAX_MOMENTS)
            ),
            Err(NoM2::Singular) => "under it, some answers follow from others without error".into(),
        };
        Finding::caution(format!(
            "The {model} model has no M2, since {cause}.{srmsr}"
        ))
    }
}

fn draw_models(stage: StageView) -> Result<Vec<Figure>> {
    let mut data = Table::new(
        ["fit"]
            .into_iter()
            .chain(AbsoluteFit::cells(None).into_iter().map(|it| it.0)),
    );
    let mut rows = Vec::new();
    for task in stage.available() {
        let fit = task.kept::<Kept>()?.fit;
        let name = match task.labels.is_empty() {
            true => fit.origin.model.clone(),
            false => format!("{}: {}", fit.origin.model, task.labels.spoken()),
        };
        let cells = AbsoluteFit::cells(Some(&fit)).into_iter().map(|it| it.1);
        data.push([Cell::from(&name)].into_iter().chain(cells).collect());
        let m2 = fit.m2.ok();
        let high = m2.map(|it| it.rmsea_interval[1]);
        rows.push((name, [m2.map(|it| it.rmsea), high, fit.srmsr]));
    }
    let measures = ["RMSEA2", "top of its 90% interval", "SRMSR"];
    let drawing = dots(
        measures,
        rows,
        Axis::new("misfit (lower is better)", &[0.0]),
        None,
    );
    let caption = "How far each model is from the items and their pairs. RMSEA2 allows for sampling error, and SRMSR includes it.";
    Ok(Vec::from_iter(
        drawing.map(|it| Figure::new(caption, it, data)),
    ))
}

fn draw_items(task: TaskView) -> Result<Option<Figure>> {
    let (kept, data) = (task.kept::<Kept>()?, task.table("items.csv")?);
    let rows = (kept.items.iter().zip(kept.rmsd)).map(|(item, rmsd)| (item.to_string(), [rmsd]));
    let drawing = dots(
        ["RMSD"],
        rows,
        Axis::new("RMSD (lower is better)", &[0.0]),
        None,
    );
    let caption = "The distance between each item's observed chances and the model's.";
    Ok(drawing.map(|it| Figure::new(caption, it, data)))
}
