//! The standard normal trait on equally spaced nodes, and the logistic curve over it.

/// `NODES` points on [−6, 6], with weights ∝ exp(−t²/2) that sum to one.
pub struct Quadrature<const NODES: usize> {
    pub nodes: [f64; NODES],
    pub weights: [f64; NODES],
}

impl<const NODES: usize> Quadrature<NODES> {
    pub fn new() -> Self {
        let nodes = std::array::from_fn(|node| -6.0 + 12.0 * node as f64 / (NODES - 1) as f64);
        let density = nodes.map(|node| (-0.5 * node * node).exp());
        let total: f64 = density.iter().sum();
        Self {
            nodes,
            weights: density.map(|density| density / total),
        }
    }

    /// The chances of failure and of success at each node under logistic(slope · t + intercept),
    /// each accurate when the other is near one.
    pub fn curve(&self, slope: f64, intercept: f64) -> [[f64; NODES]; 2] {
        let mut odds = self
            .nodes
            .map(|node| (slope * node + intercept).clamp(-300.0, 300.0));
        crate::linalg::exp_in_place(&mut odds);
        let failure = odds.map(|odds| 1.0 / (1.0 + odds));
        [
            failure,
            std::array::from_fn(|node| odds[node] * failure[node]),
        ]
    }

    /// The derivatives of the logistic regression of `successes` out of `trials` on the nodes.
    pub fn regression(
        &self,
        trials: &[f64],
        successes: &[f64],
        slope: f64,
        intercept: f64,
    ) -> Regression {
        let [failure, success] = self.curve(slope, intercept);
        let mut sums = Regression::default();
        for (node, &trait_value) in self.nodes.iter().enumerate() {
            let residual = successes[node] - trials[node] * success[node];
            let variance = trials[node] * success[node] * failure[node];
            sums.slope_score += residual * trait_value;
            sums.intercept_score += residual;
            sums.slope_information += variance * trait_value * trait_value;
            sums.cross_information += variance * trait_value;
            sums.intercept_information += variance;
        }
        sums
    }
}

/// The score and information of a logistic regression on the trait.
#[derive(Debug, Clone, Copy, Default)]
pub struct Regression {
    pub slope_score: f64,
    pub intercept_score: f64,
    pub slope_information: f64,
    pub cross_information: f64,
    pub intercept_information: f64,
}
