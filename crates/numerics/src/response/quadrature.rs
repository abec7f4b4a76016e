//! The standard normal trait on equally spaced nodes, and the logistic curve over it.

/// Points on [−reach, reach], with weights ∝ exp(−t²/2) that sum to one.
pub struct Quadrature {
    pub nodes: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Quadrature {
    pub fn new(count: usize, reach: f64) -> Self {
        let node = |node| -reach + 2.0 * reach * node as f64 / (count - 1) as f64;
        let nodes: Vec<f64> = (0..count).map(node).collect();
        let mut weights = Vec::from_iter(nodes.iter().map(|node| (-0.5 * node * node).exp()));
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        Self { nodes, weights }
    }

    /// The probabilities of failure and of success at each node under logistic(slope · t + intercept),
    /// each accurate when the other is near one.
    pub fn curve(&self, slope: f64, intercept: f64) -> [Vec<f64>; 2] {
        let logit = |node: &f64| (slope * node + intercept).clamp(-300.0, 300.0);
        let mut odds: Vec<f64> = self.nodes.iter().map(logit).collect();
        crate::linalg::exp_in_place(&mut odds);
        let failure: Vec<f64> = odds.iter().map(|odds| 1.0 / (1.0 + odds)).collect();
        (odds.iter_mut().zip(&failure)).for_each(|(odds, failure)| *odds *= failure);
        [failure, odds]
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
