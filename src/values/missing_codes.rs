//! Tells the codes that stand for a missing answer from the answers among which they stand.

use super::rating_words::folded;
use super::scale::Scale;
use ndarray::{ArrayView1, ArrayView2, Axis, Slice};
use std::collections::BTreeMap;

/// How often each whole number was given.
pub type Counts = BTreeMap<i16, usize>;

/// What programs and people write where there is no answer.
const MARKS: [&str; 17] = [
    ".", "..", "-", "--", "–", "—", "?", "*", "_", "na", "n/a", "n.a.", "nan", "null", "missing",
    "omitted", "skipped",
];
/// No rating scale but a slider has more points.
const MOST_POINTS: usize = 11;

pub fn is_mark(text: &str) -> bool {
    MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// Whether a rating's text, or a code's label, says that no rating was given.
pub fn means_no_answer(text: &str) -> bool {
    const PHRASES: [&str; 26] = [
        "prefer not",
        "rather not",
        "decline to",
        "wish to answer",
        "want to answer",
        "refused",
        "refusal",
        "don't know",
        "dont know",
        "do not know",
        "can't say",
        "cannot say",
        "not applicable",
        "inapplicable",
        "no answer",
        "no response",
        "not answered",
        "unanswered",
        "not asked",
        "not reached",
        "not administered",
        "omitted",
        "missing",
        "keine angabe",
        "weiß nicht",
        "no sabe",
    ];
    let text = folded(text);
    is_mark(&text) || PHRASES.iter().any(|phrase| text.contains(phrase))
}

/// Whether surveys often use this number for a missing answer: 0, 8, 9, -1 to -9, 77, -99, 998 and the like.
pub fn is_usual(number: f64) -> bool {
    let size = number.abs();
    number.fract() == 0.0
        && ((-9.0..=0.0).contains(&number)
            || [
                8.0, 9.0, 66.0, 77.0, 88.0, 666.0, 777.0, 888.0, 7777.0, 8888.0,
            ]
            .contains(&size)
            || [99.0, 999.0, 9999.0, 99999.0]
                .iter()
                .any(|nines| (nines - 3.0..=*nines).contains(&size)))
}

/// Whether it is such a code, and hardly ever an answer.
pub fn is_unmistakable(number: f64) -> bool {
    is_usual(number) && (number <= -9.0 || number == 99.0 || number > 990.0)
}

pub fn whole(number: f64) -> Option<i16> {
    Some(number as i16).filter(|&whole| f64::from(whole) == number)
}

impl Scale {
    /// The run of numbers that holds the most answers. Only a long scale, or a midpoint, may have points that no one chose.
    pub fn commonest_run(counts: &Counts) -> Option<Self> {
        let counts = Vec::from_iter(counts.iter().map(|(&code, &count)| (code, count)));
        let is_long = counts.len() > 20;
        let is_next = |one: i16, next: i16| match next.abs_diff(one) {
            1 => true,
            2 if one >= 1 && next <= 5 => true,
            2 if (one, next) == (-1, 1) => counts
                .iter()
                .all(|&(code, _)| code > 7 || counts.iter().any(|it| it.0 == -code) || code < -7),
            gap => is_long && gap <= 5 && one >= 0,
        };
        // In a booklet design the code for "not given" is the commonest of all.
        let run = (counts.chunk_by(|one, next| is_next(one.0, next.0))).max_by_key(|run| {
            (
                run.len() > 1 && run[0].0.unsigned_abs() <= 5,
                run.iter().map(|(_, count)| count).sum::<usize>(),
            )
        })?;
        Some(Self(run.first()?.0, run.last()?.0))
    }

    /// The scale of most columns, and the columns that are mostly off it, as one of ages is.
    pub fn of_columns(columns: &[Counts]) -> Option<(Self, Vec<usize>)> {
        let is_answer = |code: &i16| !is_usual((*code).into()) || code.unsigned_abs() < 9;
        let highest = |counts: &Counts| counts.keys().copied().rfind(is_answer);
        let mut tops = Vec::from_iter(columns.iter().filter_map(highest));
        tops.sort_unstable();
        // Far above what the typical column reaches.
        let bound = tops
            .get(tops.len().saturating_sub(1) / 2)
            .map_or(i16::MAX, |top| (*top).max(5).saturating_mul(2));
        let is_off = |counts: &Counts| {
            let answers = counts.iter().filter(|(code, _)| is_answer(code));
            let (above, within): (Vec<_>, Vec<_>) = answers.partition(|(code, _)| **code > bound);
            let total = |part: Vec<(_, &usize)>| part.into_iter().map(|it| it.1).sum::<usize>();
            total(above) > total(within)
        };
        let (off, on): (Vec<_>, Vec<_>) = (0..columns.len()).partition(|&at| is_off(&columns[at]));
        Some((
            Self::commonest_run(&pooled(on.iter().map(|&at| &columns[at])))?,
            off,
        ))
    }

    /// An end that may be a code instead of a point, as 0 beside 1 to 4 may. `ratings` has a row per person, with none reversed.
    ///
    /// Persons who choose a true end answer related items as those who choose its neighbour do, only more so.
    /// Where that does not settle it, an end is in doubt if it is a usual code, and rare.
    pub fn doubtful_end(self, counts: &Counts, ratings: ArrayView2<f64>) -> Option<i16> {
        let Self(low, high) = self;
        let points = self.points().len();
        if points < 3 {
            return None;
        }
        let total: usize = counts.range(self.points()).map(|it| it.1).sum();
        let is_in_doubt = |&(end, neighbour): &(i16, i16)| {
            let count = |point: i16| counts.get(&point).copied().unwrap_or_default();
            let is_rare = count(end) > 0 && 5 * points * count(end) < total;
            // Both ends of a long scale are rare, and then less evidence will do.
            let is_like_other_end = 3 * count(end) >= count(if end == low { high } else { low });
            let is_suspect = match points > MOST_POINTS {
                true => end < 0 && low != -high,
                false => is_usual(end.into()) && (end == -1 || low != -high),
            };
            match Leaning::of(self, end, neighbour, ratings) {
                Some(it) if it.is_ample && it.end + 3.0 * it.error < it.neighbour / 2.0 => true,
                Some(it) if it.is_ample && it.shows_a_point(3.5) => false,
                Some(it) if is_like_other_end && it.shows_a_point(2.0) => false,
                _ => is_suspect && is_rare,
            }
        };
        [(low, low + 1), (high, high - 1)]
            .into_iter()
            .find(is_in_doubt)
            .map(|(end, _)| end)
    }
}

pub fn pooled<'a>(columns: impl IntoIterator<Item = &'a Counts>) -> Counts {
    let mut all = Counts::new();
    for (&code, count) in columns.into_iter().flatten() {
        *all.entry(code).or_default() += count;
    }
    all
}

/// How far towards an end of the scale, in standard deviations of a related item, those lie who chose it, and those who chose its neighbour.
struct Leaning {
    end: f64,
    /// The standard error of `end`.
    error: f64,
    neighbour: f64,
    /// Whether ten or more chose each.
    is_ample: bool,
}

impl Leaning {
    /// Whether those at the end lean as they would at a true point, by so many standard errors.
    fn shows_a_point(&self, errors: f64) -> bool {
        self.end > (errors * self.error).max(0.75 * self.neighbour).max(0.1)
    }

    fn of(scale: Scale, end: i16, neighbour: i16, ratings: ArrayView2<f64>) -> Option<Self> {
        // A part of a large file is enough.
        let every = |most: usize, length: usize| Slice::new(0, None, (length / most + 1) as isize);
        let ratings = ratings.slice_axis(Axis(0), every(1500, ratings.nrows()));
        let items = ratings.ncols().min(24);
        let (end, neighbour, others) =
            (f64::from(end), f64::from(neighbour), scale.without_end(end));
        let others = f64::from(others.0)..=f64::from(others.1);
        let standardized = |column: ArrayView1<f64>| {
            let kept = Vec::from_iter(column.iter().copied().filter(|it| others.contains(it)));
            let mean = kept.iter().sum::<f64>() / kept.len() as f64;
            let variance =
                kept.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / kept.len() as f64;
            let z = |it: &f64| {
                if others.contains(it) && variance > 0.0 {
                    (it - mean) / variance.sqrt()
                } else {
                    0.0
                }
            };
            Vec::from_iter(column.iter().map(z))
        };
        let z = Vec::from_iter((0..items).map(|item| standardized(ratings.column(item))));
        let (mut at_end, mut at_neighbour) = (Vec::new(), Vec::new());
        for item in 0..items {
            let product = |other: usize| {
                (
                    other,
                    z[item]
                        .iter()
                        .zip(&z[other])
                        .map(|(a, b)| a * b)
                        .sum::<f64>(),
                )
            };
            let related = (0..items).filter(|&other| other != item).map(product);
            let (other, product) = related.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            // The closest of several items is related a little by chance alone.
            if product.abs() < 3.5 * (ratings.nrows() as f64).sqrt() {
                continue;
            }
            for (&rating, &z) in ratings
                .column(item)
                .iter()
                .zip(&z[other])
                .filter(|it| *it.1 != 0.0)
            {
                let towards = z * product.signum() * (end - neighbour);
                if rating == end {
                    at_end.push(towards);
                } else if rating == neighbour {
                    at_neighbour.push(towards);
                }
            }
        }
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let fewest = at_end.len().min(at_neighbour.len());
        (fewest > 0).then(|| Self {
            is_ample: fewest >= 10,
            end: mean(&at_end),
            error: (at_end.len() as f64).sqrt().recip(),
            neighbour: mean(&at_neighbour),
        })
    }
}
