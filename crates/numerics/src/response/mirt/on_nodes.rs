//! The model as latent classes, which are nodes that all persons share, for tests of its fit.

use ndarray::{Array1, Array2, ArrayView1};

use super::Model;
use super::rule::{self, Nodes};
use crate::response::goodness::{ClassModel, PriorDerivatives};

pub struct OnNodes {
    model: Model,
    nodes: Nodes,
    /// Factors × nodes.
    theta: Array2<f64>,
}

impl Model {
    pub fn on_nodes(self) -> OnNodes {
        let nodes = rule::common(self.factors);
        let theta = Array2::from_shape_fn((self.factors, self.factors), |(row, column)| {
            self.root[row][column]
        })
        .dot(&nodes.points);
        OnNodes {
            model: self,
            nodes,
            theta,
        }
    }
}

impl OnNodes {
    /// The chance of passing each step, steps × nodes.
    fn passing(&self, item: usize) -> Array2<f64> {
        let item = &self.model.items[item];
        let mut values = Array1::zeros(self.theta.ncols());
        item.slopes
            .iter()
            .for_each(|&(factor, slope)| values.scaled_add(slope, &self.theta.row(factor)));
        Array2::from_shape_fn((item.intercepts.len(), values.len()), |(step, node)| {
            1.0 / (1.0 + (-values[node] - item.intercepts[step]).exp())
        })
    }
}

/// Each category's part: that of its own step less the next one's. The lowest has `whole` for its own.
fn by_category(by_step: &Array2<f64>, whole: f64) -> Array2<f64> {
    Array2::from_shape_fn(
        (by_step.nrows() + 1, by_step.ncols()),
        |(category, node)| {
            let own = category
                .checked_sub(1)
                .map_or(whole, |step| by_step[(step, node)]);
            own - by_step.get((category, node)).unwrap_or(&0.0)
        },
    )
}

impl ClassModel for OnNodes {
    fn prior(&self) -> &[f64] {
        &self.nodes.weights
    }

    fn probabilities(&self, item: usize) -> Array2<f64> {
        by_category(&self.passing(item), 1.0).mapv(|it| it.max(1e-30))
    }

    fn item_derivatives(&self, item: usize) -> Vec<Array2<f64>> {
        let rates = self.passing(item).mapv(|it| it * (1.0 - it));
        let of_slopes = self.model.items[item]
            .slopes
            .iter()
            .map(|it| &rates * &self.theta.row(it.0));
        let of_step =
            |own| Array2::from_shape_fn(rates.dim(), |cell| f64::from(cell.0 == own) * rates[cell]);
        let by_step = of_slopes.chain((0..rates.nrows()).map(of_step));
        by_step.map(|it| by_category(&it, 0.0)).collect()
    }

    /// Correlations of z. With the slopes they span the same changes as those of θ do.
    fn prior_derivatives(&self) -> PriorDerivatives {
        let (pairs, z) = (
            Vec::from_iter(self.model.correlations.pairs()),
            &self.nodes.points,
        );
        let products = Array2::from_shape_fn((pairs.len(), z.ncols()), |(pair, node)| {
            z[(pairs[pair].0, node)] * z[(pairs[pair].1, node)]
        });
        PriorDerivatives::Of(products * ArrayView1::from(self.prior()))
    }

    fn size(&self) -> usize {
        self.model.correlations.values.len()
            + self
                .model
                .items
                .iter()
                .map(super::Item::parameters)
                .sum::<usize>()
    }
}
