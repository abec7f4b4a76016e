//! How often aligned maps select each cell, and how far two of them agree on the free ones.

use super::alignment::{Association, Overlay};
use super::design::Constraint;
use crate::statistics::correlation::pearson;
use ndarray::{Array1, Array2, ArrayView2};

/// How the designs of several maps treat one aligned cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellClass {
    Always(Constraint),
    Mixed,
}

impl CellClass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Always(Constraint::Free) => "always free",
            Self::Always(Constraint::Present) => "always present",
            Self::Always(Constraint::Zero) => "always zero",
            Self::Mixed => "mixed",
        }
    }
}

/// One cell over several maps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// The maps that have this cell. With none it has no class.
    pub maps: usize,
    pub class: Option<CellClass>,
    /// The maps that select it, those that impose it included.
    pub selected: usize,
    pub imposed: usize,
    loading_sum: f64,
}

/// What becomes of a cell that is always free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    Throughout,
    Changing,
    Never,
}

impl Tally {
    fn add(&mut self, cell: &Association) {
        let own = CellClass::Always(cell.constraint);
        let alike = self.class.is_none_or(|class| class == own);
        self.class = Some(if alike { own } else { CellClass::Mixed });
        self.maps += 1;
        self.selected += usize::from(cell.selected);
        self.imposed += usize::from(cell.constraint == Constraint::Present);
        self.loading_sum += cell.loading;
    }

    /// `None` unless the cell is always free: an imposed cell recurs by design.
    pub fn recurrence(&self) -> Option<Recurrence> {
        (self.class == Some(CellClass::Always(Constraint::Free))).then_some(match self.selected {
            0 => Recurrence::Never,
            selected if selected == self.maps => Recurrence::Throughout,
            _ => Recurrence::Changing,
        })
    }

    pub fn selected_share(&self) -> Option<f64> {
        (self.maps > 0).then(|| self.selected as f64 / self.maps as f64)
    }

    pub fn mean_loading(&self) -> Option<f64> {
        (self.maps > 0).then(|| self.loading_sum / self.maps as f64)
    }
}

/// Every overlay must have this shape.
pub fn tally<'a>(
    shape: (usize, usize),
    overlays: impl IntoIterator<Item = &'a Overlay>,
) -> Array2<Tally> {
    let mut tallies = Array2::<Tally>::default(shape);
    for overlay in overlays {
        tallies.zip_mut_with(overlay, |tally, cell| {
            cell.iter().for_each(|cell| tally.add(cell));
        });
    }
    tallies
}

/// Two maps' agreement on the cells that are always free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SupportAgreement {
    pub cells: usize,
    pub pip_correlation: Option<f64>,
    /// The share of the cells that both select or neither does.
    pub agreement: Option<f64>,
    /// Of the cells that either selects, the share that both do.
    pub jaccard: Option<f64>,
}

impl SupportAgreement {
    /// `tallies` is of these two maps and any others.
    pub fn new(first: &Overlay, second: &Overlay, tallies: ArrayView2<Tally>) -> Self {
        let cells: Vec<(Association, Association)> = (tallies.indexed_iter())
            .filter(|(_, tally)| tally.recurrence().is_some())
            .filter_map(|(cell, _)| first[cell].zip(second[cell]))
            .collect();
        let (first_pips, second_pips): (Vec<f64>, Vec<f64>) =
            cells.iter().filter_map(|(a, b)| a.pip.zip(b.pip)).unzip();
        let count = |holds: fn(bool, bool) -> bool| {
            let holding = cells.iter().filter(|(a, b)| holds(a.selected, b.selected));
            holding.count()
        };
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        Self {
            cells: cells.len(),
            pip_correlation: pearson(
                Array1::from(first_pips).view(),
                Array1::from(second_pips).view(),
            ),
            agreement: share(count(|a, b| a == b), cells.len()),
            jaccard: share(count(|a, b| a && b), count(|a, b| a || b)),
        }
    }
}
