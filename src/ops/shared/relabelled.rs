//! For `diff`: the second of two fits, with its factors under the names and signs of the first's.

use crate::ops::prelude::*;
use crate::values::exploratory::Exploratory;
use flow::engine::Format;

fn both<T: Format + Clone>(results: &Results) -> Result<[T; 2]> {
    let fits = results.load::<T>("result.json")?.into_iter().map(|it| it.1);
    <[T; 2]>::try_from(Vec::from_iter(fits)).map_err(|_| TaskError::unavailable("a fit is missing"))
}

pub fn fit(results: &Results) -> Result<Fit> {
    let [baseline, other] = both::<Fit>(results)?;
    let (mut names, solution) = baseline.named_map().relabelled(&other.named_map())?;
    Ok(Fit {
        names: names.split_off(other.general_columns()),
        solution,
        ..other
    })
}

pub fn exploratory(results: &Results) -> Result<Exploratory> {
    let [baseline, other] = both::<Exploratory>(results)?;
    let (factors, solution) = baseline.named_map().relabelled(&other.named_map())?;
    Ok(Exploratory {
        factors,
        solution,
        ..other
    })
}
