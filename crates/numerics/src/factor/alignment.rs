//! Lays one fitted map over another: which columns pair, and what the other says at each cell.

use super::design::Constraint;
use super::map::Solution;
use super::matching::{Agreement, Match, Matching, congruence, match_columns};
use crate::statistics::correlation::pearson;
use ndarray::{Array2, Axis, s};

/// A solution, with what is needed to tell its selected cells and its group factors.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    pub solution: &'a Solution,
    pub general_columns: usize,
    pub selection: Selection,
}

/// Which cells of a map are selected.
#[derive(Clone, Copy)]
pub enum Selection {
    /// The present ones, and the free ones from this inclusion probability on.
    PipFrom(f64),
    /// Those whose absolute loading is above this.
    LoadingAbove(f64),
}

/// A column of the baseline with its partner in the other map. Columns are counted with the general one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub baseline: usize,
    pub other: usize,
    pub flipped: bool,
    pub congruence: f64,
    pub rmsd: f64,
    /// The centred correlation, at the better sign. A constant column has none.
    pub correlation: Option<f64>,
}

pub struct Alignment {
    /// Each shared item's row in the baseline and in the other map.
    pub rows: Vec<(usize, usize)>,
    /// If both maps have a general column.
    pub general: Option<Pair>,
    /// One for each group column of the narrower map, or of the baseline if they are equally wide.
    pub groups: Vec<Pair>,
    /// Of the group columns.
    pub agreement: Agreement,
    /// Tucker's congruence of each of the baseline's columns with each of the other's, with its sign.
    pub congruences: Array2<f64>,
}

/// What a map says of one item and factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Association {
    pub constraint: Constraint,
    pub loading: f64,
    pub pip: Option<f64>,
    pub selected: bool,
}

/// A map's group cells at the baseline's rows and columns, with the baseline's signs. It has none at
/// a general column, or where it lacks the item or the factor.
pub type Overlay = Array2<Option<Association>>;

impl Map<'_> {
    pub fn selected(self) -> Array2<bool> {
        match self.selection {
            Selection::PipFrom(least) => self.solution.selected(least),
            Selection::LoadingAbove(size) => self.solution.loadings.mapv(|it| it.abs() > size),
        }
    }

    /// The map laid over itself.
    pub fn cells(self) -> Overlay {
        let (solution, selected) = (self.solution, self.selected());
        Array2::from_shape_fn(selected.dim(), |cell| {
            (cell.1 >= self.general_columns).then(|| Association {
                constraint: solution.constraints[cell],
                loading: solution.loadings[cell],
                pip: solution.pip[cell],
                selected: selected[cell],
            })
        })
    }
}

impl Alignment {
    /// General columns pair. Each group column of the narrower map takes a group column of the other, with
    /// either sign. `None` if there are no shared rows.
    pub fn new(
        baseline: Map,
        other: Map,
        rows: Vec<(usize, usize)>,
        matching: Matching,
    ) -> Option<Self> {
        rows.first()?;
        let (own_rows, other_rows): (Vec<usize>, Vec<usize>) = rows.iter().copied().unzip();
        let own = baseline.solution.loadings.select(Axis(0), &own_rows);
        let theirs = other.solution.loadings.select(Axis(0), &other_rows);
        let pair = |baseline: usize, other: usize, found: &Match| Pair {
            baseline,
            other,
            flipped: found.flipped,
            congruence: found.congruence,
            rmsd: found.rmsd,
            correlation: pearson(own.column(baseline), theirs.column(other))
                .map(|r| if found.flipped { -r } else { r }),
        };

        let (own_start, their_start) = (baseline.general_columns, other.general_columns);
        let both = s![.., ..own_start.min(their_start)];
        let general = match_columns(own.slice(both), theirs.slice(both), 1)?;
        let own_groups = own.slice(s![.., own_start..]);
        let their_groups = theirs.slice(s![.., their_start..]);
        let from_baseline = own_groups.ncols() <= their_groups.ncols();
        let matches = if from_baseline {
            matching.of(own_groups, their_groups)?
        } else {
            matching.of(their_groups, own_groups)?
        };
        let groups = matches.iter().enumerate().map(|(column, found)| {
            if from_baseline {
                pair(own_start + column, their_start + found.column, found)
            } else {
                pair(own_start + found.column, their_start + column, found)
            }
        });
        Some(Self {
            rows,
            general: general.first().map(|found| pair(0, 0, found)),
            groups: groups.collect(),
            agreement: Agreement::of(&matches),
            congruences: Array2::from_shape_fn((own.ncols(), theirs.ncols()), |(a, b)| {
                congruence(own.column(a), theirs.column(b))
            }),
        })
    }

    /// The groups' least congruence. A collision is not repaired, and leaves none.
    pub fn least_congruence(&self) -> Option<f64> {
        (!self.agreement.collision).then_some(self.agreement.phi)
    }

    /// The other map laid over the baseline, unless columns collide.
    pub fn overlay(&self, baseline: Map, other: Map) -> Option<Overlay> {
        self.least_congruence()?;
        let cells = other.cells();
        let mut overlay = Array2::from_elem(baseline.solution.loadings.dim(), None);
        for pair in &self.groups {
            for &(row, other_row) in &self.rows {
                let mut cell = cells[(other_row, pair.other)];
                if let Some(cell) = cell.as_mut().filter(|_| pair.flipped) {
                    cell.loading = 0.0 - cell.loading;
                }
                overlay[(row, pair.baseline)] = cell;
            }
        }
        Some(overlay)
    }
}
