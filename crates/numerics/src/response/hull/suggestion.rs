//! The Hull method's choice of a row for one item, from its PVAFs.

use crate::response::AttributeSet;

/// The evidence on one item's row. Lists by size start at size 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Suggestion {
    /// By `AttributeSet::index`.
    pub pvaf: Vec<f64>,
    pub best_by_size: Vec<AttributeSet>,
    /// The slope into a size over the slope out of it; `None` off the hull and at its end.
    pub st_by_size: Vec<Option<f64>>,
    pub suggested: AttributeSet,
}

impl Suggestion {
    /// `candidates` are all the sets of attributes, in class order.
    pub(super) fn new(pvaf: Vec<f64>, candidates: &[AttributeSet]) -> Self {
        let better = |best: AttributeSet, next: AttributeSet| {
            if pvaf[next.index()] > pvaf[best.index()] {
                next
            } else {
                best
            }
        };
        let sizes = candidates
            .chunk_by(|one, other| one.len() == other.len())
            .skip(1);
        let best_by_size: Vec<_> = sizes
            .filter_map(|size| size.iter().copied().reduce(better))
            .collect();
        let st_by_size = scree_ratios(
            &best_by_size
                .iter()
                .map(|best| pvaf[best.index()])
                .collect::<Vec<_>>(),
        );
        let rated = st_by_size
            .iter()
            .enumerate()
            .filter_map(|(place, st)| Some((place, st.as_ref()?.abs())));
        let sharpest = rated.min_by(|one, other| other.1.total_cmp(&one.1));
        let suggested = best_by_size[sharpest.map_or(best_by_size.len() - 1, |(place, _)| place)];
        let mut suggestion = Self {
            pvaf,
            best_by_size,
            st_by_size,
            suggested,
        };
        if sharpest.is_none() {
            suggestion.st_by_size[suggested.len() - 1] = Some(1.0);
        }
        suggestion
    }

    /// The best row of the next size that has an st, going from `row`'s size toward the suggested one.
    pub(super) fn step_from(&self, row: AttributeSet) -> AttributeSet {
        let (from, to) = (row.len(), self.suggested.len());
        let has_st = |size: &usize| self.st_by_size[size - 1].is_some();
        let size = if from < to {
            (from + 1..to).find(has_st)
        } else {
            (to..from).rfind(has_st)
        };
        self.best_by_size[size.unwrap_or(to) - 1]
    }
}

/// st for each size k, on the upper hull of (0, 0) and the points (2^k, PVAF).
fn scree_ratios(pvaf_by_size: &[f64]) -> Vec<Option<f64>> {
    let point = |size: usize| match size {
        0 => (0.0, 0.0),
        _ => (f64::from(1 << size), pvaf_by_size[size - 1]),
    };
    let slope =
        |from: usize, to: usize| (point(to).1 - point(from).1) / (point(to).0 - point(from).0);
    let mut hull = vec![0];
    for size in 1..=pvaf_by_size.len() {
        while let [.., before, last] = hull[..]
            && slope(before, last) < slope(before, size)
        {
            hull.pop();
        }
        hull.push(size);
    }
    let mut ratios = vec![None; pvaf_by_size.len()];
    for sizes in hull.windows(3) {
        let ratio = slope(sizes[0], sizes[1]) / slope(sizes[1], sizes[2]);
        ratios[sizes[1] - 1] = (!ratio.is_nan()).then_some(ratio);
    }
    ratios
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A suggestion in which all candidates of one size tie.
    fn suggestion(pvaf_by_size: &[f64]) -> Suggestion {
        let attributes = pvaf_by_size.len();
        let pvaf = (0..1usize << attributes).map(|set| match set.count_ones() as usize {
            0 => 0.0,
            size => pvaf_by_size[size - 1],
        });
        Suggestion::new(pvaf.collect(), &AttributeSet::all(attributes))
    }

    #[test]
    fn a_flat_leaving_segment_wins_and_two_flat_ones_are_undefined() {
        let flat = suggestion(&[0.75, 1.0, 1.0, 1.0]);
        assert_eq!(
            flat.st_by_size,
            [Some(3.0), Some(f64::INFINITY), None, None]
        );
        assert_eq!(flat.suggested.digits(4), "1100");
    }

    #[test]
    fn the_full_row_is_suggested_only_when_no_interior_point_survives() {
        let convex = suggestion(&[0.1, 0.3, 1.0]);
        assert_eq!(convex.st_by_size, [None, None, Some(1.0)]);
        assert_eq!(convex.suggested.digits(3), "111");
        assert_eq!(suggestion(&[1.0]).suggested.digits(1), "1");
    }

    #[test]
    fn a_step_passes_over_sizes_without_an_st() {
        let gapped = suggestion(&[0.4, 0.45, 0.99, 1.0]);
        let step = |from| gapped.step_from(AttributeSet::from_index(from)).digits(4);
        assert_eq!(
            [step(0), step(0b1000), step(0b1110), step(0b1111)],
            ["1000", "1110", "1110", "1110"]
        );
    }
}
