//! The covariance of estimates whose information may be singular.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::linalg::{self, product};

/// The pseudo-inverse discards eigenvalues up to this share of the largest.
const RANK_TOLERANCE: f64 = 1.0 / (1u64 << 26) as f64;

/// The pseudo-inverse of an information matrix, which says nothing of the directions that it discards.
pub struct Covariance {
    pub matrix: Array2<f64>,
    /// The unit vectors along which the likelihood is flat, as columns.
    pub flat: Array2<f64>,
}

impl Covariance {
    /// Nothing is discarded from a matrix that is well conditioned, and its plain inverse costs far less.
    pub fn of(information: ArrayView2<f64>) -> Option<Self> {
        // No eigenvalue is above the largest absolute row sum.
        let norm = |matrix: ArrayView2<f64>| {
            let sums = matrix
                .rows()
                .into_iter()
                .map(|row| row.fold(0.0, |sum, it| sum + it.abs()));
            sums.fold(0.0, f64::max)
        };
        if let Some(matrix) = linalg::inverse_positive_definite(information)
            && norm(information) * norm(matrix.view()) * RANK_TOLERANCE < 1.0
        {
            let flat = Array2::zeros((matrix.nrows(), 0));
            return Some(Self { matrix, flat });
        }
        let eigen = linalg::symmetric_eigen(information)?;
        let least = (RANK_TOLERANCE * eigen.values.last()?).max(0.0);
        let discarded = eigen.values.iter().take_while(|&&it| it <= least).count();
        let root =
            &eigen.vectors.slice(s![.., discarded..]) / eigen.values.slice(s![discarded..]).sqrt();
        Some(Self {
            matrix: product(root.view(), root.t()),
            flat: eigen.vectors.slice(s![.., ..discarded]).to_owned(),
        })
    }

    /// Under sampling weights, A⁻¹ B A⁻¹, where `squares` is B = Σ weight² · scoreᵀ score.
    pub fn sandwich(self, squares: Option<ArrayView2<f64>>) -> Self {
        match squares {
            Some(squares) => Self {
                matrix: sandwich(&self.matrix, squares),
                ..self
            },
            None => self,
        }
    }

    pub fn rank(&self) -> usize {
        self.flat.nrows() - self.flat.ncols()
    }
}

/// `outer · inner · outerᵀ`.
pub fn sandwich(outer: &Array2<f64>, inner: ArrayView2<f64>) -> Array2<f64> {
    product(product(outer.view(), inner).view(), outer.t())
}

/// An information [A, B; Bᵀ, D], split into its first parameters and the others.
pub struct Efficient {
    /// T = [I, −B D⁻], which takes from the first scores what the others explain.
    /// T · information · Tᵀ is then the information of the first parameters when the others are estimated too.
    pub transform: Array2<f64>,
    /// D⁻.
    inverse: Array2<f64>,
}

impl Efficient {
    pub fn of(information: &Array2<f64>, kept: usize) -> Option<Self> {
        let mut transform = Array2::zeros((kept, information.nrows()));
        transform.diag_mut().fill(1.0);
        let others = information.slice(s![kept.., kept..]);
        let mut inverse = Array2::zeros((0, 0));
        if !others.is_empty() {
            // Brought to a unit diagonal, so that which directions count as flat does not depend on the parameters' units.
            let scales = (others.diag()).mapv(|it| if it > 0.0 { it.sqrt().recip() } else { 0.0 });
            let scales = &scales * &scales.view().insert_axis(Axis(1));
            inverse = Covariance::of((&others * &scales).view())?.matrix * scales;
            let explained = product(information.slice(s![..kept, kept..]), inverse.view());
            transform.slice_mut(s![.., kept..]).assign(&-explained);
        }
        Some(Self { transform, inverse })
    }

    /// For a function of the other parameters with this gradient g: information⁻ (0, g), by which the scores move it,
    /// and the squared length of its change along `first`'s flat directions. `None` if it changes along one of D's.
    pub fn influence(
        &self,
        information: &Array2<f64>,
        first: &Covariance,
        gradient: &Array1<f64>,
    ) -> Option<(Array1<f64>, f64)> {
        let kept = self.transform.nrows();
        let own = self.inverse.dot(gradient);
        let unexplained = information.slice(s![kept.., kept..]).dot(&own) - gradient;
        let through_first = self.transform.slice(s![.., kept..]).dot(gradient);
        let mut influence = first.matrix.dot(&through_first).dot(&self.transform);
        influence.slice_mut(s![kept..]).scaled_add(1.0, &own);
        let is_determined = unexplained.pow2().sum() <= 1e-4 * gradient.pow2().sum();
        is_determined.then(|| (influence, through_first.dot(&first.flat).pow2().sum()))
    }
}
