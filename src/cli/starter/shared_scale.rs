//! Finds the columns of a survey that share a rating scale, and the order of its words.

use super::survey::Column;
use crate::values::missing_codes::{Counts, is_usual, pooled, whole};
use crate::values::rating_words::folded;
use crate::values::scale::{Scale, ScaleWords};
use base::wording::{first_few, shortened};
use indexmap::IndexMap;
use std::cmp::Reverse;
use tables::sheet::truth;

/// The points of a scale from 0 to 10, and some codes.
const MOST_VALUES: usize = 14;

/// Columns that are answered alike: a grid, a single question, or several of those that were found to agree.
#[derive(Clone, Default)]
struct Block<'a> {
    columns: Vec<&'a Column>,
    /// By the folded word: its first spelling, and how often it was given.
    words: IndexMap<String, (&'a str, usize)>,
}

/// The largest set of columns on one scale, in no order.
pub fn largest_set<'a>(columns: &[&'a Column]) -> Vec<&'a Column> {
    let is_rated = |column: &&&Column| {
        let is_slider = column.heading.grid.is_some()
            && column
                .values
                .values()
                .all(|it| it.number.is_some_and(|it| it.abs() <= 100.0));
        let is_whole = column
            .values
            .values()
            .all(|it| it.number.is_none_or(|it| whole(it).is_some()));
        column.values.len() > 1 && is_whole && (column.values.len() <= MOST_VALUES || is_slider)
    };
    let blocks = blocks(&Vec::from_iter(columns.iter().filter(is_rated).copied()));
    let (worded, numbered): (Vec<_>, Vec<_>) = blocks.into_iter().partition(Block::has_words);
    let groups = merged(worded);
    let sets = groups
        .iter()
        .map(|group| with_as_many_points(group, &groups).0);
    sets.chain([on_commonest_numbers(&numbered)])
        .max_by_key(Vec::len)
        .unwrap_or_default()
}

/// The words of the scale that the columns share, or none if they hold numbers. The error asks the user.
pub fn words_of(columns: &[&Column]) -> Result<ScaleWords, String> {
    let (blocks, values) = (blocks(columns), || columns.iter().flat_map(|it| &it.values));
    if !blocks.iter().any(Block::has_words) || values().all(|(code, _)| truth(code).is_some()) {
        return Ok(ScaleWords::default());
    }
    let groups = merged(blocks);
    let sets = groups
        .iter()
        .map(|group| with_as_many_points(group, &groups));
    let (covered, words) = sets.max_by_key(|set| set.0.len()).unwrap_or_default();
    let has_codes = values().all(|(_, value)| value.number.is_some());
    match words.filter(|_| covered.len() == columns.len()) {
        // Labelled codes that count up or down with their words are used as they are.
        Some(words) => {
            let pairs = values().filter_map(|(code, value)| {
                Some((value.number?, f64::from(words.point(value.word(code))?)))
            });
            let pairs = Vec::from_iter(pairs);
            let in_step = |sign: f64| {
                pairs
                    .windows(2)
                    .all(|two| two[0].0 + sign * two[0].1 == two[1].0 + sign * two[1].1)
            };
            Ok(if has_codes && (in_step(1.0) || in_step(-1.0)) {
                ScaleWords::default()
            } else {
                words
            })
        }
        None if has_codes => Ok(ScaleWords::default()),
        None => Err(question(&groups, &covered)),
    }
}

fn question(groups: &[Block], covered: &[&Column]) -> String {
    let held = |group: &Block| {
        first_few(&Vec::from_iter(
            group
                .words
                .values()
                .map(|it| format!("`{}`", shortened(it.0, 40))),
        ))
    };
    if let Some(group) = groups
        .iter()
        .filter(|it| it.scale().is_none())
        .max_by_key(|it| it.columns.len())
    {
        return format!(
            "the answers to `{}` are words whose order is not known: {}. If they are ratings, list them from the lowest, as in \
             --scale 'Never|Sometimes|Often', and give any that is no rating as --missing. \
             If they are answers to a test, give a bank with the column `key` as --items",
            shortened(&group.columns[0].name, 60),
            held(group)
        );
    }
    let is_covered = |group: &&Block| covered.iter().any(|it| std::ptr::eq(*it, group.columns[0]));
    let [most, other] =
        [true, false].map(|wanted| groups.iter().find(|it| is_covered(it) == wanted));
    let names = other
        .iter()
        .flat_map(|it| &it.columns)
        .map(|it| shortened(&it.name, 60));
    format!(
        "most items are rated {}, but {} are rated {}, and a study has one scale. Make a study for each, with --select or --drop",
        most.map(held).unwrap_or_default(),
        first_few(&Vec::from_iter(names)),
        other.map(held).unwrap_or_default()
    )
}

fn blocks<'a>(columns: &[&'a Column]) -> Vec<Block<'a>> {
    let mut blocks = IndexMap::<_, Block>::new();
    for (at, &column) in columns.iter().enumerate() {
        let own = Block {
            columns: vec![column],
            words: (column.values.iter())
                .map(|(code, it)| (folded(it.word(code)), (it.word(code), it.count)))
                .collect(),
        };
        blocks
            .entry(column.heading.grid.as_deref().ok_or(at))
            .or_default()
            .take_in(&own);
    }
    blocks.into_values().collect()
}

/// Joins the blocks whose words are of one scale. One that no one answered with all of them is still known by the others.
fn merged(mut blocks: Vec<Block>) -> Vec<Block> {
    blocks.sort_by_key(|it| Reverse(it.words.len()));
    let mut groups = Vec::<Block>::new();
    for block in blocks {
        let fits = |group: &&mut Block| {
            let mut both = Block {
                columns: Vec::new(),
                words: group.words.clone(),
            };
            both.take_in(&block);
            let new = both.words.len() - group.words.len();
            match both.scale() {
                Some(scale) => !block.is_coarser(&block.counts_on(&scale), scale.ends()),
                None => {
                    new == 0
                        || group.scale().is_none()
                            && both.words.len() <= MOST_VALUES
                            && 2 * new < block.words.len()
                }
            }
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.take_in(&block),
            None => groups.push(block),
        }
    }
    groups
}

/// A group's columns and words, with those of the others that have the same points in other words.
fn with_as_many_points<'a>(
    first: &Block<'a>,
    groups: &[Block<'a>],
) -> (Vec<&'a Column>, Option<ScaleWords>) {
    let mut columns = first.columns.clone();
    let Some(mut words) = first.scale() else {
        return (columns, None);
    };
    for group in groups.iter().filter(|it| !std::ptr::eq(*it, first)) {
        let Some(other) = group.scale().filter(|it| it.ends() == words.ends()) else {
            continue;
        };
        if other
            .iter()
            .all(|(word, point)| words.point(word).is_none_or(|it| it == point))
        {
            let new = other.iter().filter(|(word, _)| words.point(word).is_none());
            words = ScaleWords::new(
                words
                    .iter()
                    .chain(new)
                    .map(|(word, point)| (word.to_owned(), point)),
            );
            columns.extend(&group.columns);
        }
    }
    (columns, Some(words))
}

/// Numbers alone do not tell an item from a question about the person. So single questions count only where grids are few.
fn on_commonest_numbers<'a>(blocks: &[Block<'a>]) -> Vec<&'a Column> {
    let counted = blocks.iter().filter_map(|block| {
        let counts = pooled(&Vec::from_iter(block.columns.iter().map(|it| numbers(it))));
        let run = Scale::commonest_run(&counts)?;
        Some((block, counts, run))
    });
    let counted = Vec::from_iter(
        counted.filter(|it| it.0.columns.len() > 1 || !it.0.columns[0].heading.is_demographic()),
    );
    let size = |blocks: &[&Block]| blocks.iter().map(|it| it.columns.len()).sum::<usize>();
    let on = |scale: Scale| {
        let fits = |(block, counts, _): &&(&Block, Counts, _)| {
            let (within, apart): (Counts, Counts) = counts
                .iter()
                .map(|(&code, &count)| (code, count))
                .partition(|it| scale.points().contains(&it.0));
            let strays: usize = apart
                .iter()
                .filter(|it| !is_usual((*it.0).into()))
                .map(|it| it.1)
                .sum();
            // A few slips of the keys are asked about later.
            within.len() > 1
                && 50 * strays <= within.values().sum()
                && !block.is_coarser(&within, scale)
        };
        Vec::from_iter(counted.iter().filter(fits).map(|it| it.0))
    };
    let mut uses = IndexMap::<_, usize>::new();
    for (block, _, run) in &counted {
        *uses.entry((run.0, run.1)).or_default() += block.columns.len();
    }
    let scales = uses
        .iter()
        .filter(|it| *it.1 > 1)
        .map(|(&(low, high), _)| Scale(low, high));
    let best = scales.max_by_key(|&scale| (size(&on(scale)), Reverse(scale.points().len())));
    let chosen = best.map(on).unwrap_or_default();
    let grids = Vec::from_iter(chosen.iter().copied().filter(|it| it.columns.len() > 1));
    let kept = if 3 * size(&grids) >= 2 * size(&chosen) {
        grids
    } else {
        chosen
    };
    kept.into_iter()
        .flat_map(|it| it.columns.iter().copied())
        .collect()
}

fn numbers(column: &Column) -> Counts {
    column
        .values
        .values()
        .filter_map(|it| Some((whole(it.number?)?, it.count)))
        .collect()
}

impl<'a> Block<'a> {
    /// Whether a point was never chosen although its neighbours often were, so that it was likely not offered.
    fn is_coarser(&self, counts: &Counts, scale: Scale) -> bool {
        let total: usize = counts.values().sum();
        // Among many single questions, one would have such a gap by chance.
        let often = if self.columns.len() > 1 { 10 } else { 25 };
        let mut unused = scale.points().filter(|point| !counts.contains_key(point));
        unused.any(|point| {
            match (
                counts.range(..point).next_back(),
                counts.range(point..).next(),
            ) {
                (Some((_, &below)), Some((_, &above))) => {
                    scale.points().len() <= MOST_VALUES && below.min(above) >= often
                }
                (Some((_, &last)), None) | (None, Some((_, &last))) => {
                    last >= 30 && 10 * last >= total
                }
                (None, None) => false,
            }
        })
    }

    fn take_in(&mut self, other: &Self) {
        self.columns.extend(&other.columns);
        for (key, &(word, count)) in &other.words {
            self.words.entry(key.clone()).or_insert((word, 0)).1 += count;
        }
    }

    fn scale(&self) -> Option<ScaleWords> {
        ScaleWords::recognised(&Vec::from_iter(self.words.values().map(|it| it.0)))
    }

    fn counts_on(&self, scale: &ScaleWords) -> Counts {
        self.words
            .values()
            .filter_map(|&(word, count)| Some((scale.point(word)?, count)))
            .collect()
    }

    /// Whether the answers are mostly text, or are the words of a known scale, be they labels of numbers.
    fn has_words(&self) -> bool {
        let values = || self.columns.iter().flat_map(|it| it.values.values());
        let count = |is_text: bool| {
            values()
                .filter(|it| it.number.is_none() == is_text)
                .map(|it| it.count)
                .sum::<usize>()
        };
        count(true) > count(false)
            || values().any(|it| it.number.is_none() || it.label.is_some())
                && self.scale().is_some()
    }
}
