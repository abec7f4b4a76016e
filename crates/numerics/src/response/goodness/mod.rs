//! The absolute fit of any latent class model: how well it reproduces the items and their pairs.
//!
//! Each item and pair is taken over the persons who answered it, so booklets need nothing more.

mod m2;
mod moments;
mod pairs;
mod sequential;

use ndarray::{Array1, Array2, ArrayView1, Axis};

pub use m2::{M2, MAX_MOMENTS, NoM2};
pub use pairs::PairFit;
pub use sequential::Sequential;

use super::expectation::Expectation;
use super::{Patterns, ResponseError, selection};

/// An item is routed if its persons differ from the sample by more than chance, and by this many standard deviations.
const ROUTED: f64 = 0.1;

/// A model at its estimates. A continuous trait's classes are its quadrature nodes.
pub trait ClassModel {
    /// π_c.
    fn prior(&self) -> &[f64];

    /// The chance of each answer to an item, categories × classes.
    fn probabilities(&self, item: usize) -> Array2<f64>;

    /// The derivative of `probabilities` in each of the item's parameters.
    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>>;

    fn prior_derivatives(&self) -> PriorDerivatives;

    /// At least the number of parameters.
    fn size(&self) -> usize;
}

/// How the class proportions depend on parameters.
pub enum PriorDerivatives {
    /// Each is free.
    Saturated,
    /// ∂π_c, parameters × classes.
    Of(Array2<f64>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Goodness {
    pub m2: Result<M2, NoM2>,
    /// The root mean square of the pairs' observed less implied correlations.
    pub srmsr: Option<f64>,
    pub items: Vec<ItemFit>,
    /// Those that enough persons answered both of, among the items that vary and are not routed.
    pub pairs: Vec<PairFit>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ItemFit {
    /// The root mean square, over its persons' classes and its categories, of the observed less the model's chance.
    pub rmsd: Option<f64>,
    /// Whether who answered it depends on ability, so that its persons' answers are not what the model implies for all.
    pub is_routed: bool,
}

/// What a model says of the items' scores, which count their categories from 0.
struct Scores {
    prior: Array1<f64>,
    probabilities: Vec<Array2<f64>>,
    means: Vec<f64>,
}

impl Scores {
    /// (score − the item's mean)ᵖᵒʷᵉʳ for each category.
    fn centred(&self, item: usize, power: i32) -> Array1<f64> {
        let categories = 0..self.probabilities[item].nrows();
        Array1::from_iter(categories.map(|score| (score as f64 - self.means[item]).powi(power)))
    }

    /// The mean of `centred` in each class, items × classes.
    fn by_class(&self, power: i32) -> Array2<f64> {
        let mut means = Array2::zeros((self.means.len(), self.prior.len()));
        for (item, mut row) in means.rows_mut().into_iter().enumerate() {
            row.assign(&self.centred(item, power).dot(&self.probabilities[item]));
        }
        means
    }
}

/// The fit of a model to the responses that it was estimated from.
pub fn assess(model: &dyn ClassModel, patterns: &Patterns) -> Result<Goodness, ResponseError> {
    let (prior, all) = (ArrayView1::from(model.prior()), 0..patterns.items());
    let probabilities = Vec::from_iter(all.clone().map(|item| model.probabilities(item)));
    let mut expectation = Expectation::new(patterns, prior.len());
    expectation.prior[..prior.len()].copy_from_slice(model.prior());
    for (item, chances) in probabilities.iter().enumerate() {
        if chances.nrows() != patterns.rows(item).len() {
            return Err(ResponseError::Shape);
        }
        expectation.set_item(item, chances);
    }
    if !expectation.run().is_finite() {
        return Err(ResponseError::Breakdown);
    }
    let shifts = selection::shifts(patterns, &expectation);
    let items = Vec::from_iter(all.clone().map(|item| ItemFit {
        rmsd: (patterns.is_answered(item)).then(|| rmsd(patterns, &expectation, item)),
        is_routed: shifts[item].is_some_and(|shift| shift > ROUTED),
    }));
    drop(expectation);

    let mean = |chances: &Array2<f64>| {
        let shares = chances.axis_iter(Axis(0)).map(|row| row.dot(&prior));
        shares
            .enumerate()
            .map(|(score, share)| score as f64 * share)
            .sum()
    };
    let scores = Scores {
        prior: prior.to_owned(),
        means: probabilities.iter().map(mean).collect(),
        probabilities,
    };
    let is_used =
        Vec::from_iter(all.map(|item| !patterns.is_constant(item) && !items[item].is_routed));
    let pairs = pairs::assess(&scores, patterns, &is_used);
    let residuals = Array1::from_iter(pairs.iter().filter_map(PairFit::residual));
    Ok(Goodness {
        m2: m2::test(model, &scores, patterns, &pairs),
        srmsr: residuals.pow2().mean().map(f64::sqrt),
        items,
        pairs,
    })
}

/// √(Σ_c Σ_k n_c (n_kc / n_c − P_kc)² / (n · categories)), from the expected counts.
fn rmsd(patterns: &Patterns, expectation: &Expectation, item: usize) -> f64 {
    let (sizes, mut sum) = (expectation.answered_by_class(item), 0.0);
    for row in patterns.rows(item) {
        let cells = (expectation.counts.row(row).iter()).zip(expectation.probabilities.row(row));
        for ((count, chance), size) in cells.zip(&sizes).filter(|(_, size)| **size > 0.0) {
            sum += size * (count / size - chance).powi(2);
        }
    }
    (sum / sizes.iter().sum::<f64>() / patterns.rows(item).len() as f64).sqrt()
}
