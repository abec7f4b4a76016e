//! The information criteria by which response models are compared.

/// A maximised log-likelihood with its penalised forms.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Criteria {
    pub log_likelihood: f64,
    /// The number of free parameters, those estimated on a boundary included.
    pub parameters: usize,
    pub aic: f64,
    pub bic: f64,
}

impl Criteria {
    pub(super) fn new(log_likelihood: f64, parameters: usize, persons: usize) -> Self {
        let penalised = |penalty: f64| -2.0 * log_likelihood + penalty * parameters as f64;
        Self {
            log_likelihood,
            parameters,
            aic: penalised(2.0),
            bic: penalised((persons as f64).ln()),
        }
    }
}
