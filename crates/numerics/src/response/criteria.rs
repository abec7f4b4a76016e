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
    /// Weighted persons tell only as much as `effective_persons` would unweighted, so the log-likelihood is scaled to that many.
    /// Otherwise the weights' noise would pass for evidence, and favour the larger model.
    pub fn new(
        log_likelihood: f64,
        parameters: usize,
        persons: usize,
        effective_persons: Option<f64>,
    ) -> Self {
        let size = effective_persons.unwrap_or(persons as f64);
        let deviance = -2.0 * log_likelihood * (size / persons as f64);
        let penalised = |penalty: f64| deviance + penalty * parameters as f64;
        Self {
            log_likelihood,
            parameters,
            aic: penalised(2.0),
            bic: penalised(size.ln()),
        }
    }
}
