//! The `near_duplicates` op: finds pairs of items whose vectors are almost the same.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::load_cosines;
use numerics::factor::central::NEAR_DUPLICATE;
use numerics::statistics::correlation::pairs;
use report::drawing::dots::dots;
use report::drawing::plot::Axis;

/// Equal vectors must be listed at a threshold of 1, however their cosine rounds.
const ROUNDING: f64 = 1e-12;
const MOST_DRAWN: usize = 15;
/// Of a row in the table of pairs, apart from the items' text.
const BYTES_PER_PAIR: usize = 400;

/// Lists the pairs of items whose vectors point almost the same way.
///
/// A statement and its negation are often such a pair. Near-duplicates tend to make a factor of their own.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct NearDuplicates {
    /// An `embed_items` stage, or a file of item vectors.
    vectors: Input<Vectors>,
    /// The item bank, to show the pairs' text and to leave out the items that it dropped.
    items: Option<Input<ItemBank>>,
    /// A pair is listed from this cosine on.
    #[serde_inline_default(NEAR_DUPLICATE)]
    threshold: f64,
}

impl Op for NearDuplicates {
    const NAME: &'static str = "near_duplicates";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Table>(
            "pairs.csv",
            "The near-duplicate pairs, the closest first, with their text if `items` is given.",
        )
        .item_text(),
        Output::open_table(
            "nearest.csv",
            "Each item's nearest other item, the closest first, whatever the threshold.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["threshold"];
    const FIGURES: &'static [FigureSpec] =
        &[MAP.figure("near-duplicates", "The closest items", |stage| {
            stage.draw_each(figure)
        })];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.threshold > 0.0 && self.threshold <= 1.0,
            "threshold",
            "must be above 0 and at most 1",
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load_optional(&self.items)?;
        let (items, cosines) = load_cosines(task, &self.vectors, bank.as_deref())?;
        let closer = |a: &(usize, usize), b: &(usize, usize)| cosines[*b].total_cmp(&cosines[*a]);
        let nearest_to = |item| {
            let others = (0..items.len()).filter(|&other| other != item);
            others.map(|other| (item, other)).min_by(closer)
        };
        let mut nearest: Vec<_> = (0..items.len()).filter_map(nearest_to).collect();
        nearest.sort_by(closer);
        if nearest.is_empty() {
            return Err(TaskError::unavailable("one item has no pairs"));
        }
        let mut close: Vec<_> = pairs(items.len())
            .filter(|&pair| cosines[pair] >= self.threshold - ROUNDING)
            .collect();
        close.sort_by(closer);

        let texts = bank
            .as_ref()
            .map(|bank| bank.index().map(|index| (bank, index)));
        let texts = texts.transpose()?;
        let text = |item: usize| {
            let (bank, index) = texts.as_ref()?;
            Some(&bank.items[index.position(&items[item])?].text)
        };
        // Each text is held in the table, and in the file as it grows.
        let of_text = |item| 3 * text(item).map_or(0, |text| text.len());
        let lengths = Vec::from_iter((0..items.len()).map(of_text));
        let bytes = close
            .iter()
            .map(|&(one, other)| (BYTES_PER_PAIR + lengths[one] + lengths[other]) as u64);
        let job = format!(
            "a table of the {} pairs that reach `threshold`",
            close.len()
        );
        let _memory = base::memory::reserve(job, bytes.sum())?;
        let mut table = Table::new(["item", "other", "cosine", "text", "other_text"]);
        for &pair @ (one, other) in &close {
            table.push(row![
                &items[one],
                &items[other],
                cosines[pair],
                text(one),
                text(other)
            ]);
        }
        task.save("pairs.csv", &table)?;
        let mut table = Table::new(["item", "nearest", "cosine"]);
        for &pair @ (one, other) in &nearest {
            table.push(row![&items[one], &items[other], cosines[pair]]);
        }
        task.save("nearest.csv", &table)?;
        let mut closest = Vec::from_iter(pairs(items.len()));
        closest.sort_by(closer);
        closest.truncate(MOST_DRAWN);
        let named = |pair @ (one, other): (usize, usize)| {
            (items[one].clone(), items[other].clone(), cosines[pair])
        };
        task.keep(&Closest {
            threshold: self.threshold,
            count: close.len(),
            pairs: closest.into_iter().map(named).collect(),
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|Closest { threshold, count, pairs }| {
            let twins = Vec::from_iter(pairs.iter().take(*count).take(5).map(|it| format!("{} with {}", it.0, it.1)));
            let finding = pairs.first().map(|(one, other, cosine)| match count {
                0 => Finding::result(format!("No two items are near-duplicates, with a cosine of {threshold} or more. The closest are {one} and {other}, at {cosine:.3}.")),
                _ => Finding::result(format!("Near-duplicate pairs, with a cosine of {threshold} or more: {count}. The closest: {}.", joined(&twins))).answering(WHICH_ITEMS),
            });
            Vec::from_iter(finding.map(|it| it.shown_in("nearest.csv")))
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Closest {
    threshold: f64,
    count: usize,
    /// The closest pairs and their cosines.
    pairs: Vec<(ItemId, ItemId, f64)>,
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let kept: Closest = task.kept()?;
    let row = |(one, other, cosine)| (format!("{one} and {other}"), [Some(cosine)]);
    let mut data = Table::new(["item", "other", "cosine"]);
    kept.pairs
        .iter()
        .for_each(|it| data.push(row![&it.0, &it.1, it.2]));
    let rows = kept.pairs.into_iter().map(row);
    let line = Some((kept.threshold, "near-duplicate".into()));
    let drawing = dots(["cosine"], rows, Axis::new("cosine", &[1.0]), line);
    let caption = "A pair of near-duplicates tends to make a factor of its own.";
    Ok(drawing.map(|it| Figure::new(caption, it, data)))
}
