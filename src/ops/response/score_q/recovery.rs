//! How much of a true Q matrix one run recovered, and many.

use crate::ops::prelude::*;
use crate::values::q_errors::QErrors;
use numerics::response::hull::Ending;

pub struct Run<'a> {
    /// Or why the run has no Q.
    pub errors: &'a Result<QErrors, String>,
    /// How Hull ended, if that is why.
    pub ending: Option<Ending>,
    pub initial: Option<&'a QErrors>,
}

impl Run<'_> {
    pub fn row(&self, truth: &QMatrix) -> Result<Table, String> {
        let errors = self.errors.as_ref()?;
        let mut cells = record![
            "exact" = errors.wrong_cells() == 0,
            "extra" = errors.extra(),
            "missing" = errors.missing(),
            "wrong_rows" = truth.items().len() - errors.right_rows()
        ];
        if let Some(initial) = self.initial {
            cells.extend(record![
                "initial_errors" = initial.wrong_cells(),
                "corrected" = initial.not_in(errors),
                "introduced" = errors.not_in(initial)
            ]);
        }
        Ok(Table::single(cells))
    }
}

/// Counts summed over runs.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Recovery {
    items: usize,
    attributes: usize,
    has_initial: bool,
    runs: usize,
    available: usize,
    loops: usize,
    exact: usize,
    right_cells: usize,
    right_rows: usize,
    /// The initial Qs' cells, and how many of each kind are right in the end.
    initially_wrong: usize,
    initially_right: usize,
    corrected: usize,
    kept: usize,
}

impl Recovery {
    pub fn new(truth: &QMatrix, has_initial: bool) -> Self {
        Self {
            items: truth.items().len(),
            attributes: truth.attributes().len(),
            has_initial,
            ..Self::default()
        }
    }

    pub fn add(&mut self, run: &Run) {
        self.runs += 1;
        match run.errors {
            Ok(errors) => {
                self.available += 1;
                self.exact += usize::from(errors.wrong_cells() == 0);
            }
            Err(_) => self.loops += usize::from(matches!(run.ending, Some(Ending::Loop { .. }))),
        }
        let Some(last) = run.errors.as_ref().ok().or(run.initial) else {
            return;
        };
        self.right_cells += last.right_cells();
        self.right_rows += last.right_rows();
        if let Some(initial) = run.initial {
            self.initially_wrong += initial.wrong_cells();
            self.initially_right += initial.right_cells();
            self.corrected += initial.not_in(last);
            self.kept += initial.right_cells() - last.not_in(initial);
        }
    }

    /// The shares that are right of whole Q matrices, of rows and of cells.
    pub fn rates(&self) -> [f64; 3] {
        [
            share(self.exact, self.runs),
            share(self.right_rows, self.runs * self.items),
            share(self.right_cells, self.all_cells()),
        ]
    }

    /// A rate of nothing is empty.
    pub fn cells(&self) -> Vec<(&'static str, Cell)> {
        let [exact, rows, right_cells] = self.rates();
        let mut cells = record![
            "runs" = self.runs,
            "available" = self.available,
            "loops" = self.loops,
            "other_unavailable" = self.other_unavailable(),
            "exact" = self.exact,
            "exact_rate" = exact,
            "exact_rate_se" = (exact * (1.0 - exact) / self.runs as f64).sqrt(),
            "row_accuracy" = rows,
            "cell_accuracy" = right_cells
        ];
        if self.has_initial {
            cells.extend(record![
                "initial_cell_accuracy" = share(self.initially_right, self.all_cells()),
                "errors_corrected" = share(self.corrected, self.initially_wrong),
                "right_cells_kept" = share(self.kept, self.initially_right)
            ]);
        }
        cells
    }

    pub fn sentence(&self) -> String {
        let percent = |cells: usize| 100.0 * share(cells, self.all_cells());
        let mut text = format!(
            "The true Q is recovered exactly in {} of {} runs, and {:.1}% of the cells are right",
            self.exact,
            self.runs,
            percent(self.right_cells)
        );
        if self.has_initial {
            text += &format!(
                ", against {:.1}% at the start",
                percent(self.initially_right)
            );
        }
        if self.available < self.runs {
            text += &format!(
                ". That counts the runs with no result: {} that looped and {} more",
                self.loops,
                self.other_unavailable()
            );
        }
        text + "."
    }

    fn other_unavailable(&self) -> usize {
        self.runs - self.available - self.loops
    }

    fn all_cells(&self) -> usize {
        self.runs * self.items * self.attributes
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole as f64
}
