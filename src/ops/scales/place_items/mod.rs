//! The `place_items` op: places draft items among the traits of a bank, which stays as it is.

mod map;
mod present;

use super::SAME_CONTENT;
use super::rated_scales::check_bank;
use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{check_count, load_item_vectors};
use crate::values::any_fit::AnyFit;
use crate::values::design::wide_table;
use map::FixedMap;
use ndarray::{Array2, ArrayView2};
use numerics::linalg::product;
use numerics::scales::placement::{Bank, Placement, closeness_floor, leader};
use present::{Placed, Verdict};

const FITS_NONE: &str = "fits none";
const MOST_NEAREST: usize = 20;

/// Gives each draft item its loadings, its Q row, its trait or "fits none", and the existing items nearest to it.
///
/// Give `framework`, `q` or `fit` as the map. Nothing is fitted again, and no draft affects another's place.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PlaceItems {
    /// The existing bank.
    items: Input<ItemBank>,
    /// Its `embed_items` stage, or a file of its vectors.
    vectors: Input<Vectors>,
    /// The new items, as a bank of their own.
    drafts: Input<ItemBank>,
    /// Their vectors, by the same model.
    draft_vectors: Input<Vectors>,
    /// A column of the bank, whose categories are the traits. A draft's loadings are then its affinities to them.
    framework: Option<String>,
    /// Or a Q matrix of the bank, whose attributes are.
    q: Option<Input<QMatrix>>,
    /// Or a factor analysis of the bank's text, which is extended to the drafts.
    fit: Option<Input<AnyFit>>,
    /// With a `fit` of words' scores: those scores.
    scores: Option<Input<Scores>>,
    /// And the drafts' scores on the same words.
    draft_scores: Option<Input<Scores>>,
    /// With `fit`: a draft's Q row has its trait, and any other factor on which its absolute loading is above this.
    #[serde_inline_default(0.3)]
    threshold: f64,
    /// A draft fits none below this closeness. By default it is set just under what the bank's own items have.
    min_closeness: Option<f64>,
    /// How many of the bank's items to list for each draft.
    #[serde_inline_default(3)]
    nearest: usize,
    /// From this cosine on, a draft is flagged as a near-duplicate of an item or of another draft.
    #[serde_inline_default(SAME_CONTENT)]
    duplicate_cosine: f64,
}

impl Op for PlaceItems {
    const NAME: &'static str = "place_items";
    const REVISION: u32 = 1;
    const COST: f64 = 0.05;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "items.csv",
            "Per draft: its trait or `fits none`, its margin over the next trait, its closeness, and its nearest item.",
        ),
        Output::open_table("loadings.csv", "A row per draft and a column per trait."),
        Output::of::<QMatrix>(
            "q.csv",
            "The drafts' Q rows. One that fits none has no attribute.",
        )
        .open(),
        Output::of::<Table>(
            "nearest.csv",
            "Each draft's nearest items, and any draft that it nearly duplicates, with their text.",
        )
        .item_text(),
        Output::open_table(
            "left_out.csv",
            "With `framework` or `q`: where the bank's own items are placed, each on the bank without it.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "framework",
        "threshold",
        "min_closeness",
        "nearest",
        "duplicate_cosine",
    ];
    const FIGURES: &'static [FigureSpec] =
        &[SCALES.figure("drafts", "Drafts on the map", |stage| {
            stage.draw_each(present::figure)
        })];

    fn check(&self) -> Result<(), Invalid> {
        let maps = [
            self.framework.is_some(),
            self.q.is_some(),
            self.fit.is_some(),
        ];
        Invalid::unless(
            maps.iter().filter(|&&it| it).count() == 1,
            "framework",
            "give one of `framework`, `q` and `fit`",
        )?;
        Invalid::unless(
            self.scores.is_some() == self.draft_scores.is_some(),
            "scores",
            "give both `scores` and `draft_scores`, or neither",
        )?;
        Invalid::unless(
            self.scores.is_none() || self.fit.is_some(),
            "scores",
            "needs `fit`",
        )?;
        Invalid::unless_share(self.threshold, "threshold")?;
        Invalid::unless_share(self.min_closeness.unwrap_or(0.0), "min_closeness")?;
        Invalid::unless_share(self.duplicate_cosine, "duplicate_cosine")?;
        check_count(self.nearest, "nearest", 1, MOST_NEAREST)
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_bank(
            task,
            &self.items,
            self.framework.as_deref(),
            &[Some((&self.vectors, "the vectors"))],
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (bank, drafts) = (task.load(&self.items)?, task.load(&self.drafts)?);
        let (old, new) = (
            load_item_vectors(task, &self.vectors, &bank, true)?,
            load_item_vectors(task, &self.draft_vectors, &drafts, true)?,
        );
        if old.ncols() != new.ncols() {
            let problem = format!(
                "the drafts' vectors have {} dimensions and the bank's {}; embed both with the same model",
                new.ncols(),
                old.ncols()
            );
            return Err(task.blame(&self.draft_vectors, problem));
        }
        let cosines = |one: &Array2<f64>, other: &Array2<f64>| {
            product(one.view(), other.t()).clamp(-1.0, 1.0)
        };
        let (within, across) = (cosines(&old, &old), cosines(&new, &old));
        let map = self.map(task, &bank, &drafts, across.view())?;
        let reversed = bank.reversed().blame(task, &self.items)?;
        let fixed = Bank {
            cosines: within.view(),
            members: &map.traits.members,
            reversed: &reversed,
        };
        let left_out = fixed.leave_one_out();
        let floor = closeness_floor(left_out.iter().map(|it| it.1.closeness))
            .filter(|_| left_out.len() > 2);
        let floor = floor.ok_or_else(|| {
            TaskError::unavailable("fewer than three of the bank's items have a trait")
        })?;
        let floor = self.min_closeness.unwrap_or(floor);

        let placements = fixed.place(across.view());
        let affinities = || {
            Array2::from_shape_fn((placements.len(), map.traits.names.len()), |(draft, at)| {
                placements[draft].affinities[at]
            })
        };
        let (factors, loadings) = map
            .extension
            .clone()
            .unwrap_or_else(|| (map.traits.names.clone(), affinities()));
        let (nearest, twins) =
            self.neighbours(&bank, &drafts, across.view(), cosines(&new, &new).view());
        let (mut table, mut q_rows, mut verdicts) = (Table::default(), Vec::new(), Vec::new());
        for (at, (draft, twin)) in drafts.items.iter().zip(twins).enumerate() {
            let (strengths, closeness) =
                (map.strengths(loadings.row(at)), placements[at].closeness);
            let (best, margin) = leader(strengths.iter().copied()).unwrap_or_default();
            let (other, _) = leader(across.row(at).iter().copied()).unwrap_or_default();
            let (fits, name) = (closeness >= floor, &map.traits.names[best]);
            table.add(record![
                "item" = &draft.id,
                "trait" = if fits { name.as_str() } else { FITS_NONE },
                "margin" = margin.filter(|_| fits),
                "closeness" = closeness,
                "min_closeness" = floor,
                "nearest_trait" = name,
                "nearest" = &bank.items[other].id,
                "cosine" = across[(at, other)],
                "duplicate_of" = twin.as_ref()
            ]);
            let is_member = |(column, &strength): (usize, &f64)| {
                fits && (column == best || (self.fit.is_some() && strength > self.threshold))
            };
            q_rows.push((
                draft.id.clone(),
                strengths.iter().enumerate().map(is_member).collect(),
            ));
            verdicts.push(Verdict {
                draft: draft.id.clone(),
                placed_on: fits.then(|| name.clone()),
                margin,
                closeness,
                twin,
            });
        }
        let on_own = match self.fit {
            None => Some((
                save_left_out(task, &bank, &map, &left_out, floor)?,
                left_out.len(),
            )),
            Some(_) => None,
        };
        task.save("items.csv", &table)?;
        task.save(
            "loadings.csv",
            &wide_table(&drafts.ids(), &factors, loadings.view()),
        )?;
        task.save("q.csv", &QMatrix::new(map.traits.names, q_rows)?)?;
        task.save("nearest.csv", &nearest)?;
        task.keep(&Placed {
            verdicts,
            floor,
            on_own,
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(present::findings)
    }
}

impl PlaceItems {
    /// The table of nearest items, and the nearest duplicate of each draft.
    fn neighbours(
        &self,
        bank: &ItemBank,
        drafts: &ItemBank,
        across: ArrayView2<f64>,
        among: ArrayView2<f64>,
    ) -> (Table, Vec<Option<ItemId>>) {
        let (mut table, mut twins) = (Table::default(), Vec::new());
        for (at, draft) in drafts.items.iter().enumerate() {
            let closest = |cosines: ArrayView2<f64>, is_listed: &dyn Fn(usize) -> bool| {
                let mut others = Vec::from_iter(
                    cosines
                        .row(at)
                        .iter()
                        .copied()
                        .enumerate()
                        .filter(|it| is_listed(it.0)),
                );
                others.sort_by(|a, b| b.1.total_cmp(&a.1));
                others.into_iter().take(self.nearest)
            };
            let old = closest(across, &|_| true)
                .map(|(other, cosine)| (&bank.items[other], "bank", cosine));
            let new = closest(among, &|other| {
                other != at && self.is_duplicate(among[(at, other)])
            });
            let listed = Vec::from_iter(
                old.chain(new.map(|(other, cosine)| (&drafts.items[other], "drafts", cosine))),
            );
            for &(other, source, cosine) in &listed {
                table.add(record![
                    "item" = &draft.id,
                    "other" = &other.id,
                    "from" = source,
                    "cosine" = cosine,
                    "near_duplicate" = self.is_duplicate(cosine),
                    "text" = &draft.text,
                    "other_text" = &other.text
                ]);
            }
            twins.push(
                listed
                    .iter()
                    .find(|it| self.is_duplicate(it.2))
                    .map(|it| it.0.id.clone()),
            );
        }
        (table, twins)
    }

    /// Equal vectors must reach a threshold of 1, however their cosine rounds.
    fn is_duplicate(&self, cosine: f64) -> bool {
        cosine >= self.duplicate_cosine - 1e-12
    }
}

/// Gives how many were placed on a trait of their own.
fn save_left_out(
    task: &Task,
    bank: &ItemBank,
    map: &FixedMap,
    left_out: &[(usize, Placement)],
    floor: f64,
) -> Result<usize> {
    let (mut table, mut on_own) = (Table::default(), 0);
    for (item, placement) in left_out {
        let best =
            leader(placement.affinities.iter().copied()).filter(|_| placement.closeness >= floor);
        let is_own = best.is_some_and(|(at, _)| map.traits.members[at].contains(item));
        on_own += usize::from(is_own);
        table.add(record![
            "item" = &bank.items[*item].id,
            "trait" = best.map_or(FITS_NONE, |(at, _)| &map.traits.names[at]),
            "is_own" = is_own,
            "margin" = best.and_then(|it| it.1),
            "closeness" = placement.closeness
        ]);
    }
    task.save("left_out.csv", &table)?;
    Ok(on_own)
}
