//! What `place_items` says and draws.

use crate::ops::prelude::*;
use report::drawing::dots::dots;
use report::drawing::plot::Axis;
use std::collections::BTreeMap;

/// Under this margin, a placement is called a close call.
const NARROW_MARGIN: f64 = 0.05;

#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    pub verdicts: Vec<Verdict>,
    pub floor: f64,
    /// Of the bank's items that were left out: how many were placed on their own trait, and all.
    pub on_own: Option<(usize, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub draft: ItemId,
    pub placed_on: Option<String>,
    pub margin: Option<f64>,
    pub closeness: f64,
    pub twin: Option<ItemId>,
}

pub fn findings(
    Placed {
        verdicts, on_own, ..
    }: &Placed,
) -> Vec<Finding> {
    let mut counts = BTreeMap::<_, usize>::new();
    verdicts
        .iter()
        .flat_map(|it| &it.placed_on)
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let drafts = |holds: fn(&Verdict) -> bool| {
        Vec::from_iter(verdicts.iter().filter(|it| holds(it)).map(|it| &it.draft))
    };
    let unplaced = drafts(|it| it.placed_on.is_none());
    let narrow = drafts(|it| {
        it.placed_on.is_some() && it.margin.is_some_and(|margin| margin < NARROW_MARGIN)
    });
    let twins = Vec::from_iter(
        verdicts
            .iter()
            .filter_map(|it| Some(format!("{} of {}", it.draft, it.twin.as_ref()?))),
    );

    let mut findings = vec![match counts.is_empty() {
        true => Finding::result("No draft fits a trait of the bank. If that is a surprise, check that one model embedded both."),
        false => Finding::result(format!(
            "Placed {} of {}: {}.",
            verdicts.len() - unplaced.len(),
            counted(verdicts.len(), "draft"),
            joined(&Vec::from_iter(counts.iter().map(|(name, count)| format!("{count} on {name}"))))
        )),
    }
    .shown_in("items.csv")];
    let mut name = |applies: bool, sentence: String, table| {
        findings.extend(applies.then(|| {
            Finding::result(sentence)
                .answering(WHICH_ITEMS)
                .shown_in(table)
        }))
    };
    name(
        !unplaced.is_empty() && !counts.is_empty(),
        format!("Drafts that fit no trait: {}.", joined(&unplaced)),
        "items.csv",
    );
    name(
        !narrow.is_empty(),
        format!(
            "Drafts between two traits, with a margin under {NARROW_MARGIN}: {}.",
            joined(&narrow)
        ),
        "loadings.csv",
    );
    name(
        !twins.is_empty(),
        format!("Drafts that are near-duplicates: {}.", joined(&twins)),
        "nearest.csv",
    );
    findings.extend(on_own.map(|(own, all)| {
        let sentence = format!("Left out one at a time, {own} of {all} of the bank's items ({:.0}%) are placed on their own trait", 100.0 * own as f64 / all as f64);
        match 3 * own < 2 * all {
            true => Finding::caution(sentence + ", so the text tells these traits apart poorly."),
            false => Finding::result(sentence + "."),
        }
        .shown_in("left_out.csv")
    }));
    findings
}

pub fn figure(task: TaskView) -> Result<Option<Figure>> {
    let Placed {
        verdicts, floor, ..
    } = task.kept()?;
    let row = |it: Verdict| {
        (
            format!(
                "{}: {}",
                it.draft,
                it.placed_on.as_deref().unwrap_or(super::FITS_NONE)
            ),
            [Some(it.closeness)],
        )
    };
    let drawing = dots(
        ["closeness"],
        verdicts.into_iter().map(row),
        Axis::new("closeness", &[0.0]),
        Some((floor, "fits none below".into())),
    );
    task.figure("Closeness is the mean of a draft's affinity to its trait and its cosine with the nearest item.", drawing, "items.csv")
}
