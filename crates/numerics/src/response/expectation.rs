//! The E-step of any latent class model; an IRT model's classes are its quadrature nodes.
//!
//! It takes one tile of classes at a time, twice over: first to sum each pattern's likelihood, then to
//! hand its posterior back to its terms. So nothing of size persons × classes is stored, and the
//! working set stays in the CPU's cache however many classes there are.

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::patterns::Patterns;
use super::posterior::Posterior;
use super::sharing::{Batch, Term};
use super::tiles::{self, ClassTable, LANES, Tile, tiles, tiles_mut};

/// Below this a likelihood may have lost terms to underflow.
const LEAST_LIKELIHOOD: f64 = 1e-280;

/// A model's class probabilities, the expected counts that they imply, and the workspace between them.
pub struct Expectation<'a> {
    patterns: &'a Patterns,
    /// π_c, zero in the padding.
    pub prior: Vec<f64>,
    /// The chance of each answer in each class, by `Answer::row`.
    pub probabilities: ClassTable,
    /// The expected number of persons in each class who gave each answer.
    pub counts: ClassTable,
    /// The expected number of persons in each class.
    pub class_sizes: Vec<f64>,
    /// One tile of each term's value, and of the posterior mass of the persons who have that term.
    values: ClassTable,
    masses: ClassTable,
    /// Each pattern's likelihood, and later its frequency over that; in the order of the batches.
    scales: Vec<f64>,
    /// Present once a likelihood has underflowed.
    in_logarithms: Option<Posterior>,
}

impl<'a> Expectation<'a> {
    pub fn new(patterns: &'a Patterns, classes: usize) -> Self {
        let answers = patterns.answer_rows();
        let terms = answers + patterns.products().shared.len();
        let probabilities = ClassTable::zeros(answers, classes);
        Self {
            patterns,
            prior: vec![0.0; probabilities.width()],
            class_sizes: vec![0.0; probabilities.width()],
            probabilities,
            counts: ClassTable::zeros(answers, classes),
            values: ClassTable::zeros(terms, LANES),
            masses: ClassTable::zeros(terms, LANES),
            scales: vec![0.0; patterns.distinct()],
            in_logarithms: None,
        }
    }

    /// Fills `counts` and `class_sizes` from `prior` and `probabilities`, and returns the log-likelihood.
    pub fn run(&mut self) -> f64 {
        pulp::Arch::new().dispatch(Run(self))
    }

    /// Sets an item's `probabilities`, from categories × classes.
    pub fn set_item(&mut self, item: usize, chances: &Array2<f64>) {
        self.probabilities
            .set_rows(self.patterns.rows(item), chances);
    }

    /// An item's expected score in each class.
    pub fn expected_scores(&self, item: usize) -> Vec<f64> {
        let mut scores = vec![0.0; self.prior.len()];
        for (score, row) in self.patterns.rows(item).enumerate() {
            tiles::add_scaled(&mut scores, score as f64, self.probabilities.row(row));
        }
        scores
    }

    /// An item's `counts`, categories × classes.
    pub fn item_counts(&self, item: usize, classes: usize) -> Array2<f64> {
        let mut counts = Array2::zeros((self.patterns.categories(item), classes));
        for (row, mut counts) in self.patterns.rows(item).zip(counts.rows_mut()) {
            counts.assign(&ndarray::aview1(&self.counts.row(row)[..classes]));
        }
        counts
    }

    /// The expected number of persons in each class who answered an item.
    pub fn answered_by_class(&self, item: usize) -> Vec<f64> {
        let mut sizes = vec![0.0; self.class_sizes.len()];
        (self.patterns.rows(item)).for_each(|row| tiles::add(&mut sizes, self.counts.row(row)));
        sizes
    }

    #[inline(always)]
    fn load_terms(&mut self, tile: usize) {
        let values = tiles_mut(self.values.values_mut());
        let answers = self.probabilities.rows();
        for (row, value) in values[..answers].iter_mut().enumerate() {
            *value = tiles(self.probabilities.row(row))[tile];
        }
        for (product, &[left, right]) in self.patterns.products().shared.iter().enumerate() {
            values[answers + product] = multiply(values[left as usize], &[right], values);
        }
    }

    /// L_i = Σ_c π_c f_ic.
    #[inline(always)]
    fn sum_likelihoods(&mut self, simd: impl Simd) {
        self.scales.fill(0.0);
        for tile in 0..self.prior.len() / LANES {
            self.load_terms(tile);
            let (prior, values) = (tiles(&self.prior)[tile], tiles(self.values.values()));
            for_each_pattern(
                &self.patterns.products().batches,
                &mut self.scales,
                #[inline(always)]
                |terms, likelihood| {
                    *likelihood += tiles::total(simd, &multiply(prior, terms, values))
                },
            );
        }
    }

    #[inline(always)]
    fn weigh_patterns(&mut self) -> f64 {
        let frequencies = self
            .patterns
            .products()
            .batches
            .iter()
            .flat_map(|batch| &batch.frequencies);
        let mut log_likelihood = CompensatedSum::default();
        for (frequency, scale) in frequencies.zip(&mut self.scales) {
            log_likelihood.add(frequency * scale.ln());
            *scale = frequency / *scale;
        }
        log_likelihood.sum
    }

    /// Adds each pattern's posterior to its terms, and each product's mass to its two factors.
    #[inline(always)]
    fn distribute_posteriors(&mut self) {
        let products = self.patterns.products();
        let answers = self.probabilities.rows();
        let last = self.prior.len() / LANES - 1;
        for tile in (0..=last).rev() {
            // The first pass left the last tile loaded.
            if tile != last {
                self.load_terms(tile);
            }
            self.masses.values_mut().fill(0.0);
            let (values, masses) = (
                tiles(self.values.values()),
                tiles_mut(self.masses.values_mut()),
            );
            let mut sizes = [0.0; LANES];
            for_each_pattern(
                &products.batches,
                &mut self.scales,
                #[inline(always)]
                |terms, scale| {
                    let mass = multiply([*scale; LANES], terms, values);
                    tiles::add(&mut sizes, &mass);
                    for &term in terms {
                        tiles::add(&mut masses[term as usize], &mass);
                    }
                },
            );
            for (product, factors) in products.shared.iter().enumerate().rev() {
                let mass = masses[answers + product];
                for &factor in factors {
                    tiles::add(&mut masses[factor as usize], &mass);
                }
            }
            // The prior is common to all patterns, so it enters once, here.
            let prior = tiles(&self.prior)[tile];
            tiles_mut(&mut self.class_sizes)[tile] = multiply(prior, &[0], &[sizes]);
            for row in 0..answers {
                tiles_mut(self.counts.row_mut(row))[tile] = multiply(prior, &[row as Term], masses);
            }
        }
    }

    #[inline(always)]
    fn run_in_logarithms(&mut self) -> f64 {
        let posterior = self
            .in_logarithms
            .get_or_insert_with(|| Posterior::new(&self.prior, &self.probabilities));
        posterior.set_model(&self.prior, &self.probabilities);
        self.counts.values_mut().fill(0.0);
        self.class_sizes.fill(0.0);
        let mut total = CompensatedSum::default();
        for (pattern, &frequency) in self.patterns.frequencies().iter().enumerate() {
            let answers = self.patterns.answers(pattern);
            let (shares, log_likelihood) = posterior.of_pattern(self.patterns, pattern);
            total.add(frequency * log_likelihood);
            tiles::add_scaled(&mut self.class_sizes, frequency, shares);
            for answer in answers {
                tiles::add_scaled(self.counts.row_mut(answer.row()), frequency, shares);
            }
        }
        total.sum
    }
}

struct Run<'a, 'b>(&'a mut Expectation<'b>);

impl WithSimd for Run<'_, '_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(step) = self;
        if step.in_logarithms.is_none() {
            step.sum_likelihoods(simd);
            if step
                .scales
                .iter()
                .all(|&likelihood| likelihood >= LEAST_LIKELIHOOD)
            {
                let log_likelihood = step.weigh_patterns();
                step.distribute_posteriors();
                return log_likelihood;
            }
        }
        step.run_in_logarithms()
    }
}

#[inline(always)]
fn multiply(mut product: Tile, terms: &[Term], values: &[Tile]) -> Tile {
    for &term in terms {
        for (product, value) in product.iter_mut().zip(&values[term as usize]) {
            *product *= value;
        }
    }
    product
}

/// Visits each pattern's terms and scale. The usual numbers of terms get unrolled loops.
#[inline(always)]
fn for_each_pattern(
    batches: &[Batch],
    scales: &mut [f64],
    mut visit: impl FnMut(&[Term], &mut f64),
) {
    #[inline(always)]
    fn unrolled<const TERMS: usize>(
        batch: &Batch,
        scales: &mut [f64],
        visit: &mut impl FnMut(&[Term], &mut f64),
    ) {
        for (terms, scale) in batch.terms.as_chunks::<TERMS>().0.iter().zip(scales) {
            visit(terms, scale);
        }
    }

    let mut first = 0;
    for batch in batches {
        let scales = &mut scales[first..][..batch.frequencies.len()];
        first += scales.len();
        match batch.terms_each {
            2 => unrolled::<2>(batch, scales, &mut visit),
            3 => unrolled::<3>(batch, scales, &mut visit),
            4 => unrolled::<4>(batch, scales, &mut visit),
            each => {
                for (pattern, scale) in scales.iter_mut().enumerate() {
                    visit(&batch.terms[pattern * each..][..each], scale);
                }
            }
        }
    }
}

/// Kahan's sum. Near a maximum, steps differ by less than a plain sum's rounding.
#[derive(Default)]
struct CompensatedSum {
    sum: f64,
    excess: f64,
}

impl CompensatedSum {
    #[inline(always)]
    fn add(&mut self, value: f64) {
        let corrected = value - self.excess;
        let sum = self.sum + corrected;
        self.excess = (sum - self.sum) - corrected;
        self.sum = sum;
    }
}
