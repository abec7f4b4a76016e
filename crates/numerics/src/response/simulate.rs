//! Seeded responses from a G-DINA model with correlated attributes and a booklet design.

use std::ops::RangeInclusive;

use rand::Rng;
use rand_distr::StandardNormal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AttributeSet, Requirements};
use crate::statistics::random;

/// How an item's success probability climbs from its guess to one less its slip.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// By an equal part for each required attribute.
    #[default]
    Additive,
    /// Only with all of them (DINA).
    Conjunctive,
    /// With any of them (DINO).
    Disjunctive,
}

/// What to simulate. Each item and attribute draws its parameters uniformly from the ranges.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub persons: usize,
    pub seed: u64,
    pub rule: Rule,
    pub guess: RangeInclusive<f64>,
    pub slip: RangeInclusive<f64>,
    /// An attribute is mastered with probability logistic(slope · θ + intercept), for a standard normal θ.
    pub slope: RangeInclusive<f64>,
    pub intercept: RangeInclusive<f64>,
    pub blocks: usize,
    /// Booklet b holds this many blocks from block b on, wrapping round. Persons take the booklets in turn.
    pub blocks_per_booklet: usize,
}

/// Simulated responses, and the truth behind them.
#[derive(Debug, Clone, PartialEq)]
pub struct Simulated {
    /// A row per person, a cell per item.
    pub cells: Vec<Option<bool>>,
    /// By item, and by group in the order of `AttributeSet::index`.
    pub success: Vec<Vec<f64>>,
    pub block_of_item: Vec<usize>,
    pub slopes: Vec<f64>,
    pub intercepts: Vec<f64>,
    /// Each person's θ and class.
    pub persons: Vec<(f64, AttributeSet)>,
}

/// Draws a sample. More persons under the same seed extend it.
pub fn simulate(q: &Requirements, plan: &Plan) -> Simulated {
    let [mut for_items, mut for_attributes, mut for_persons] =
        [0, 1, 2].map(|index| random::stream("itemflow simulated responses", plan.seed, index));
    let success: Vec<_> = q
        .rows()
        .iter()
        .map(|&row| draw_item(row, plan, &mut for_items))
        .collect();
    let (slopes, intercepts): (Vec<_>, Vec<_>) = (0..q.attributes())
        .map(|_| {
            (
                uniform(&plan.slope, &mut for_attributes),
                uniform(&plan.intercept, &mut for_attributes),
            )
        })
        .unzip();
    let blocks = plan.blocks.max(1);
    let block_of_item = assign_blocks(q, blocks);

    let mut cells = Vec::with_capacity(plan.persons * q.rows().len());
    let draw_person = |person: usize| {
        let ability: f64 = for_persons.sample(StandardNormal);
        let mut class = 0;
        for (attribute, (slope, intercept)) in slopes.iter().zip(&intercepts).enumerate() {
            let mastery = 1.0 / (1.0 + libm::exp(-(slope * ability + intercept)));
            class |= usize::from(for_persons.random::<f64>() < mastery) << attribute;
        }
        for ((row, success), block) in q.rows().iter().zip(&success).zip(&block_of_item) {
            let is_given = (block + blocks - person % blocks) % blocks < plan.blocks_per_booklet;
            cells
                .push(is_given.then(|| for_persons.random::<f64>() < success[row.group_of(class)]));
        }
        (ability, AttributeSet::from_index(class))
    };
    let persons = (0..plan.persons).map(draw_person).collect();
    Simulated {
        cells,
        success,
        block_of_item,
        slopes,
        intercepts,
        persons,
    }
}

fn uniform(range: &RangeInclusive<f64>, generator: &mut impl Rng) -> f64 {
    range.start() + (range.end() - range.start()) * generator.random::<f64>()
}

/// An item with no attribute lies halfway between its guess and one less its slip.
fn draw_item(row: AttributeSet, plan: &Plan, generator: &mut impl Rng) -> Vec<f64> {
    let (guess, slip) = (
        uniform(&plan.guess, generator),
        uniform(&plan.slip, generator),
    );
    let success = |group| {
        let mastered = AttributeSet::from_index(group).len();
        let climb = match plan.rule {
            _ if row.is_empty() => 0.5,
            Rule::Additive => mastered as f64 / row.len() as f64,
            Rule::Conjunctive => f64::from(mastered == row.len()),
            Rule::Disjunctive => f64::from(mastered > 0),
        };
        guess + (1.0 - slip - guess) * climb
    };
    (0..1 << row.len()).map(success).collect()
}

/// Sorts the items by their attributes and assigns them to the blocks in turn, so that every block gets a mix.
fn assign_blocks(q: &Requirements, blocks: usize) -> Vec<usize> {
    let mut items: Vec<usize> = (0..q.rows().len()).collect();
    items.sort_by_key(|&item| q.rows()[item].index());
    let mut block_of_item = vec![0; items.len()];
    for (turn, item) in items.into_iter().enumerate() {
        block_of_item[item] = turn % blocks;
    }
    block_of_item
}
