//! Ranks response models by AIC and BIC, and draws how far each is from the best.

use crate::ops::prelude::*;
use crate::values::model_summary::{Family, ModelSummary};
use report::drawing::dots::dots;
use report::drawing::plot::Axis;

/// A fit that is available, with its labels.
pub type Labelled<'a> = (&'a Labels, &'a ModelSummary);
/// Criteria that differ by no more than this are tied, and a lead under `NARROW` can turn with another seed or sample.
const TIE: f64 = 2.0;
const NARROW: f64 = 10.0;

type Criterion = fn(&ModelSummary) -> f64;

pub const AIC: Criterion = |fit| fit.aic;
pub const BIC: Criterion = |fit| fit.bic;

/// The fits that may be ranked. Fits of different responses are refused.
pub fn eligible(members: &[Member<ModelSummary>]) -> Result<Vec<Labelled<'_>>> {
    let available: Vec<Labelled> = members
        .iter()
        .filter_map(|member| Some((&member.labels, member.value.as_ref().ok()?)))
        .collect();
    if let Some(&[one, other]) = available
        .windows(2)
        .find(|pair| pair[0].1.responses != pair[1].1.responses)
    {
        return Err(TaskError::failed(format!(
            "{} and {} were fitted to different responses or weights ({} and {} persons), so their likelihoods cannot be ranked; \
                 give every model the same responses, or leave their axis out of the gathering",
            name(one),
            name(other),
            one.1.persons,
            other.1.persons
        )));
    }
    Ok(available
        .into_iter()
        .filter(|(_, fit)| fit.is_eligible())
        .collect())
}

/// By AIC and by BIC. Fits that tie share a rank.
pub fn ranks(fit: &ModelSummary, eligible: &[Labelled]) -> [Option<usize>; 2] {
    [AIC, BIC].map(|criterion| {
        let better = eligible
            .iter()
            .filter(|(_, other)| criterion(other) < criterion(fit));
        fit.is_eligible().then(|| 1 + better.count())
    })
}

/// As a sentence names a fit: `G-DINA (saturated, depth 4)`.
pub fn spoken((labels, fit): Labelled) -> String {
    name((&Labels::default(), fit))
        + &if labels.is_empty() {
            String::new()
        } else {
            format!(" ({})", labels.spoken())
        }
}

/// As a reference would pick it.
pub fn name((labels, fit): Labelled) -> String {
    match fit.family {
        Family::TwoPl => labels.task_name("the 2PL"),
        Family::Irt(_) => labels.task_name(&format!("the {} model", fit.name())),
        Family::Gdina(_) | Family::Multidimensional(_) => labels.task_name(&fit.name()),
    }
}

/// The name of the fit with the lowest criterion, if there is any fit.
pub fn favourite(fits: &[Labelled], criterion: Criterion) -> Option<String> {
    let best = *fits
        .iter()
        .min_by(|one, other| criterion(one.1).total_cmp(&criterion(other.1)))?;
    let is_tied = |(_, fit): &&Labelled| criterion(fit) == criterion(best.1);
    Some(match fits.iter().filter(is_tied).count() - 1 {
        0 => name(best),
        ties => format!("{} (tied with {ties} more)", name(best)),
    })
}

/// The winner by each criterion with its margin, or the fits that tie.
pub fn verdict(fits: &[Labelled]) -> Option<String> {
    let ((aic, by_aic), (bic, by_bic)) = (winners(fits, AIC)?, winners(fits, BIC)?);
    let margin = |lead: Option<(f64, String)>| {
        lead.map(|(lead, next)| {
            format!(
                ", {}{lead:.1} points ahead of {next}",
                if lead < NARROW { "but only " } else { "" }
            )
        })
        .unwrap_or_default()
    };
    Some(match (by_aic, by_bic) {
        (Some((one, next)), Some((other, also)))
            if aic == bic && next == also && one.min(other) >= NARROW =>
        {
            format!("AIC and BIC favour {aic}, {one:.1} and {other:.1} points ahead of {next}")
        }
        (None, None) if aic == bic => format!("AIC and BIC favour {aic}"),
        (by_aic, by_bic) => format!(
            "AIC favours {aic}{}; BIC favours {bic}{}",
            margin(by_aic),
            margin(by_bic)
        ),
    })
}

/// The names of the best fit and any that tie with it, and its lead over the next with that one's name.
fn winners(fits: &[Labelled], criterion: Criterion) -> Option<(String, Option<(f64, String)>)> {
    let mut ranked = fits.to_vec();
    ranked.sort_by(|one, other| criterion(one.1).total_cmp(&criterion(other.1)));
    let best = criterion(ranked.first()?.1);
    let (tied, rest) = ranked.split_at(ranked.partition_point(|it| criterion(it.1) - best <= TIE));
    let names = Vec::from_iter(tied.iter().copied().map(spoken));
    let ties = (names.len() > 1).then(|| format!(", tied with {}", joined(&names[1..])));
    let lead = rest
        .first()
        .map(|&next| (criterion(next.1) - best, spoken(next)));
    Some((names.first()?.clone() + &ties.unwrap_or_default(), lead))
}

pub const fn figure_spec(draw: Draw) -> FigureSpec {
    RESPONSE_MODELS.figure("models", "Model comparison", draw)
}

/// A model's row in the figure: its name, and its BIC, AIC and any held-out deviance.
pub fn row(
    labels: &Labels,
    fit: Option<&ModelSummary>,
    deviance: Option<f64>,
) -> (String, [Option<f64>; 3]) {
    let parts = fit
        .map(ModelSummary::name)
        .into_iter()
        .chain([labels.spoken()]);
    let ranked = fit.filter(|fit| fit.is_eligible());
    (
        Vec::from_iter(parts.filter(|it| !it.is_empty())).join(": "),
        [ranked.map(BIC), ranked.map(AIC), deviance],
    )
}

pub fn figure(mut rows: Vec<(String, [Option<f64>; 3])>, data: Table) -> Option<Figure> {
    rows.retain(|(_, criteria)| criteria.iter().any(Option::is_some));
    let bic = |row: &(_, [Option<f64>; 3])| row.1[0].unwrap_or(f64::INFINITY);
    rows.sort_by(|a, b| bic(a).total_cmp(&bic(b)));
    let best = [0, 1, 2].map(|at| rows.iter().filter_map(|row| row.1[at]).reduce(f64::min));
    let distances = rows
        .into_iter()
        .map(|(name, values)| (name, [0, 1, 2].map(|at| Some(values[at]? - best[at]?))));
    let x = Axis::new("distance from the best model (lower is better)", &[0.0]);
    let caption =
        "Each criterion less its least value. Fits that could not be ranked are in the table only.";
    Some(Figure::new(
        caption,
        dots(["BIC", "AIC", "held-out deviance"], distances, x, None)?,
        data,
    ))
}
