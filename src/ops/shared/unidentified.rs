//! Says why the data cannot identify a factor model, and what to do about it.

use crate::ops::prelude::*;
use crate::values::design::Design;
use crate::values::fit::fitted_factors;
use numerics::factor::design::Structure;
use numerics::factor::identification::{Parameter, Unidentified};

pub fn unavailable(
    cause: Unidentified,
    design: &Design,
    structure: Structure,
    unit: Unit,
) -> TaskError {
    let (ids, names) = (&design.items, fitted_factors(&design.factors, structure));
    let named = |parameter| match parameter {
        Parameter::Loading { item, factor } => {
            format!("the loading of {} on {}", ids[item], names[factor])
        }
        Parameter::Correlation { factors: (k, l) } => {
            format!("the correlation of {} and {}", names[k], names[l])
        }
    };
    let cause = match cause {
        Unidentified::FewItems {
            factor,
            items,
            needed,
        } => format!(
            "the factor {} needs at least {needed} items that may load on it, and has {items}; give it more, or remove it",
            names[factor]
        ),
        Unidentified::FewRows {
            item,
            rows,
            parameters,
        } => format!(
            "the item {} has {parameters} parameters, and only {rows} {}; drop the item, or use fewer factors",
            ids[item],
            unit.plural()
        ),
        Unidentified::SameItems { factors: (k, l) } => format!(
            "the factors {} and {} have the same items; remove one",
            names[k], names[l]
        ),
        Unidentified::TooManyParameters {
            parameters,
            moments,
        } => format!(
            "it has {parameters} parameters, and the data give {moments} variances and covariances; use fewer factors, or fix loadings at zero"
        ),
        Unidentified::Confounded(parameter) => format!(
            "{} cannot be told from the other parameters; fix more loadings at zero, or give each factor items of its own",
            named(parameter)
        ),
        Unidentified::NeverTogether(parameter) => format!(
            "{} rests on items that no person rated together; fit each set of items apart, or add persons who link them",
            named(parameter)
        ),
    };
    TaskError::unavailable(format!("the factor model is not identified: {cause}"))
}
