//! The findings and the figure of `invariance`, which name no group.

use super::tables::{Compared, is_flagged, largest_effect};
use crate::ops::prelude::*;
use crate::ops::shared::identification::quoted;
use crate::ops::shared::response_fit::p_value;
use numerics::response::invariance::{LEVEL, Test};
use report::drawing::dots::dots;
use report::drawing::plot::Axis;

pub const FIGURES: &[FigureSpec] = &[FigureSpec {
    name: "dif",
    title: "Differential item functioning",
    section: RESPONSE_MODELS,
    draw: |stage| stage.draw_each(draw),
}];

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub model: String,
    groups: usize,
    same_items: Option<Test>,
    same_distribution: Option<Test>,
    items: Vec<ItemId>,
    /// For each tested item, its largest unsigned effect and whether it is flagged.
    effects: Vec<Option<(f64, bool)>>,
    untested: Vec<usize>,
}

impl Kept {
    pub fn new(
        model: String,
        Compared {
            sample,
            groups,
            found,
            ..
        }: &Compared,
    ) -> Self {
        let is_untested =
            |&item: &usize| found.dif[item].is_none() && sample.patterns.is_answered(item);
        let effects = found.dif.iter().map(|dif| {
            let dif = dif.as_ref()?;
            Some((largest_effect(dif)?.unsigned, is_flagged(dif)))
        });
        Self {
            model,
            groups: groups.len(),
            same_items: found.same_items,
            same_distribution: found.same_distribution,
            items: sample.items().to_vec(),
            effects: effects.collect(),
            untested: (0..found.dif.len()).filter(is_untested).collect(),
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let told = |test: Option<Test>, subject: String| {
            let finding = test.map(
                |Test {
                     statistic,
                     freedom,
                     p,
                 }| {
                    let verdict = if p < LEVEL {
                        "differ"
                    } else {
                        "do not differ beyond chance"
                    };
                    Finding::result(format!(
                        "{subject} {verdict} (χ² = {statistic:.1} on {freedom} df, {}).",
                        p_value(p)
                    ))
                },
            );
            let none = || Finding::caution(format!("{subject} could not be compared as a whole."));
            finding.unwrap_or_else(none).shown_in("summary.csv")
        };
        let mut findings = vec![
            told(
                self.same_items,
                format!(
                    "Between the {} groups, the items of the {} model",
                    self.groups, self.model
                ),
            ),
            told(self.same_distribution, "The groups' distributions".into()),
        ];
        let effect = |item: usize| self.effects[item].filter(|it| it.1).map(|it| it.0);
        let mut flagged = Vec::from_iter((0..self.items.len()).filter(|&it| effect(it).is_some()));
        flagged.sort_by(|&one, &other| {
            effect(other)
                .unwrap_or(0.0)
                .total_cmp(&effect(one).unwrap_or(0.0))
        });
        let tested = self.effects.iter().flatten().count();
        let sentence = match flagged.first().and_then(|&it| effect(it)) {
            None => format!(
                "None of {} is flagged for DIF, after Holm's correction.",
                counted(tested, "item")
            ),
            Some(largest) => format!(
                "DIF is flagged in {} of {}, after Holm's correction, and moves an expected score by up to {largest:.2}: {}.",
                flagged.len(),
                counted(tested, "item"),
                quoted(&self.items, &flagged)
            ),
        };
        findings.push(Finding::result(sentence).shown_in("dif.csv"));
        if 2 * flagged.len() > tested {
            findings.push(Finding::caution(
                "Most items are flagged, so the anchors differ between the groups too, and the data cannot say which items are the fair ones.",
            ));
        }
        if !self.untested.is_empty() {
            findings.push(Finding::caution(format!(
                "These items have no test, since fewer than two groups gave each of their scores and enough answers, or their fit did not settle: {}.",
                quoted(&self.items, &self.untested)
            )));
        }
        findings
    }
}

fn draw(task: TaskView) -> Result<Option<Figure>> {
    let (kept, data) = (task.kept::<Kept>()?, task.table("dif.csv")?);
    let row = |(item, effect): (&ItemId, Option<(f64, bool)>)| {
        let (size, is_flagged) = effect?;
        Some((
            item.to_string(),
            [false, true].map(|it| (it == is_flagged).then_some(size)),
        ))
    };
    let rows = kept.items.iter().zip(kept.effects).filter_map(row);
    let drawing = dots(
        ["not flagged", "flagged"],
        rows,
        Axis::new("difference in expected score", &[0.0]),
        None,
    );
    let caption = "How far each item's expected score is from the reference group's, for persons of equal ability, in the group where it is furthest.";
    Ok(drawing.map(|it| Figure::new(caption, it, data)))
}
