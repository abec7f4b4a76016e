//! The scales on which an additive item's effects add up.

/// Turns a probability p into η, and back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Identity,
    Logit,
    Log,
}

impl Link {
    pub fn of(self, probability: f64) -> f64 {
        match self {
            Self::Identity => probability,
            Self::Logit => (probability / (1.0 - probability)).ln(),
            Self::Log => probability.ln(),
        }
    }

    pub fn inverse(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Logit => 1.0 / (1.0 + (-value).exp()),
            Self::Log => value.exp(),
        }
    }

    /// dp/dη.
    pub fn rate(self, probability: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Logit => probability * (1.0 - probability),
            Self::Log => probability,
        }
    }

    /// The first derivative of right · ln p + wrong · ln(1 − p) in η, and its second negated.
    pub fn derivatives(self, wrong: f64, right: f64, p: f64) -> (f64, f64) {
        let (up, down) = (right / p, wrong / (1.0 - p));
        let curvature = match self {
            Self::Identity => up / p + down / (1.0 - p),
            Self::Logit => (right + wrong) * p * (1.0 - p),
            // Right answers alone give a straight line, on which Newton's step has no end.
            Self::Log => down * p / (1.0 - p) + 1e-9 * right,
        };
        ((up - down) * self.rate(p), curvature)
    }
}
