//! The finding of any op that fits a model: whether its fits converged.

use crate::ops::prelude::*;

/// A failure is always told, and success only where the study ends with these fits. `bic` is that of a stage's only fit.
pub fn convergence(
    results: &Results,
    model: &str,
    converged: &[bool],
    bic: Option<f64>,
) -> Option<Finding> {
    let (fits, failed) = (converged.len(), converged.iter().filter(|it| !**it).count());
    let finding = match (failed, fits, bic) {
        (1, 1, _) => Finding::problem(format!("The {model} did not converge.")),
        (1.., ..) if failed < fits && !results.is_final => Finding::caution(format!(
            "{failed} of {} did not converge, and later stages pass over them.",
            counted(fits, model)
        )),
        (1.., ..) => Finding::problem(format!(
            "{failed} of {} did not converge.",
            counted(fits, model)
        )),
        _ if fits == 0 || !results.is_final => return None,
        (_, 1, Some(bic)) => {
            Finding::result(format!("The {model} converged, with a BIC of {bic:.1}."))
        }
        _ => Finding::result(format!("All {} converged.", counted(fits, model))),
    };
    Some(finding.shown_in("summary.csv"))
}
