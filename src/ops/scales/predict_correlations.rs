//! The `predict_correlations` op: predicts from text how items' ratings will correlate, and what follows for their scales.

use super::rated_scales::{Scales, check_bank};
use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{load_cosines, load_item_vectors};
use crate::values::calibration::{BUILT_IN, BUILT_IN_ENCODER, CalibrationFile};
use crate::values::items::KEYING;
use flow::engine::Format;
use ndarray::{Array1, Array2};
use numerics::scales::calibration::{Calibration, Kinship};
use numerics::scales::keying::{
    block, first_component, keyed_mean_correlation, mean_correlation, rescaled, signs,
};
use numerics::scales::reliability::standardized_alpha;
use numerics::statistics::correlation::pairs;
use std::sync::Arc;
use tables::table::write_csv;

/// Predicts the signed correlation of each two items' raw ratings from their vectors, with a 90% interval.
///
/// From those come each item's likely keying, each scale's reliability, and the overlap between scales.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PredictCorrelations {
    /// An `embed_items` stage, or a file of item vectors. Those of another encoder than the calibration's are refused.
    vectors: Input<Vectors>,
    /// A `calibrate` stage, or its file. By default the built-in one, for English questionnaires and sentence-transformers/all-mpnet-base-v2.
    calibration: Option<Input<CalibrationFile>>,
    /// The item bank, for its scales and any `keying`, and to leave out the items that it dropped.
    items: Option<Input<ItemBank>>,
    /// The bank's column of scales. By default all the items are one.
    framework: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Predicted {
    pairs: usize,
    mean_reach: f64,
    is_other_text: bool,
    alphas: Vec<Reliability>,
    /// Those that point against the bank's keying or, without one, against most of their scale.
    against: Vec<ItemId>,
    has_keying: bool,
    /// The two scales whose sums correlate most.
    closest: Option<(String, String, f64)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Reliability {
    name: String,
    alpha: f64,
    bounds: Option<(f64, f64)>,
}

impl Op for PredictCorrelations {
    const NAME: &'static str = "predict_correlations";
    const REVISION: u32 = 1;
    const COST: f64 = 0.05;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "scales.csv",
            "Per scale: the α to expect once its items are rightly keyed, with a 90% interval, and the α of the predicted pairs as they are.",
        ),
        Output::open_table(
            "items.csv",
            "Per item: its likely keying, its loading on its scale's first component, and the bank's keying.",
        ),
        Output::open_table(
            "overlap.csv",
            "Per pair of scales: the predicted correlation of their sums, also corrected for unreliability.",
        ),
        Output::open_table(
            "pairs.csv",
            "Per pair of items: `r`, its interval from `lower` to `upper`, and the cosine.",
        ),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["framework"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.framework.is_none() || self.items.is_some(),
            "framework",
            "needs `items`",
        )
    }

    fn built_in(&self) -> Vec<(&'static str, String)> {
        Vec::from_iter(
            self.calibration
                .is_none()
                .then(|| ("calibration", blake3::hash(BUILT_IN).to_string())),
        )
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        (self.items.iter()).try_for_each(|items| {
            check_bank(
                task,
                items,
                self.framework.as_deref(),
                &[Some((&self.vectors, "the vectors"))],
            )
        })
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load_optional(&self.items)?;
        let (items, cosines) = load_cosines(task, &self.vectors, bank.as_deref())?;
        let directions = match &bank {
            Some(bank) => load_item_vectors(task, &self.vectors, bank, true)?,
            None => task.load(&self.vectors)?.directions()?,
        };
        let file = match task.load_optional(&self.calibration)? {
            Some(file) => file,
            None => Arc::new(CalibrationFile::read(BUILT_IN, CalibrationFile::EXTENSION)?),
        };
        let (calibration, kinship) = (&file.0, file.0.kinship(directions.view()));
        self.refuse_strangers(task, kinship)?;
        if items.len() < 2 {
            return Err(TaskError::unavailable("one item has no pairs"));
        }
        let correlations = calibration.correlations(directions.view());
        let reach = |pair: (usize, usize)| calibration.pairs.reach_at(cosines[pair], items.len());
        let rows = pairs(items.len()).map(|pair| {
            let [lower, upper] =
                [-reach(pair), reach(pair)].map(|it| (correlations[pair] + it).clamp(-1.0, 1.0));
            row![
                &items[pair.0],
                &items[pair.1],
                correlations[pair],
                lower,
                upper,
                cosines[pair]
            ]
        });
        task.write_stream("pairs.csv", |to| {
            Ok(write_csv(
                &["item_1", "item_2", "r", "lower", "upper", "cosine"],
                rows,
                to,
            )?)
        })?;

        let count = pairs(items.len()).count();
        let mut predicted = Predicted {
            pairs: count,
            mean_reach: pairs(items.len()).map(reach).sum::<f64>() / count as f64,
            is_other_text: kinship == Kinship::OtherText,
            ..Predicted::default()
        };
        let (scales, stated) = match bank.as_deref().zip(self.items.as_ref()) {
            Some((bank, input)) => {
                let reversed = bank.reversed().blame(task, input)?;
                (
                    Scales::of(bank, self.framework.as_deref()).blame(task, input)?,
                    bank.label_columns()
                        .contains(&KEYING)
                        .then(|| signs(reversed)),
                )
            }
            None => (Scales::single(items.len()), None),
        };
        let keying = predicted.key_items(task, &items, &scales, &correlations, stated)?;
        predicted.describe_scales(
            task,
            calibration,
            &scales,
            &rescaled(correlations.view(), &keying),
        )?;
        task.keep(&predicted)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Predicted::findings)
    }
}

impl PredictCorrelations {
    fn refuse_strangers(&self, task: &Task, kinship: Kinship) -> Result<()> {
        let cause = match kinship {
            Kinship::Alike | Kinship::OtherText => return Ok(()),
            Kinship::OtherEncoder => "are from another encoder than the calibration's",
            Kinship::OtherEncoderOrText => {
                "are from another encoder than the calibration's, or of text quite unlike its items"
            }
        };
        let model = if self.calibration.is_some() {
            "the model that it was made with"
        } else {
            BUILT_IN_ENCODER
        };
        Err(task.blame(&self.vectors, format!("these vectors {cause}; embed the items with {model}, or give as `calibration` a `calibrate` stage for your encoder")))
    }
}

impl Predicted {
    /// Gives each item's sign: the bank's if it states them, and else the predicted one.
    fn key_items(
        &mut self,
        task: &Task,
        items: &[ItemId],
        scales: &Scales,
        correlations: &Array2<f64>,
        stated: Option<Array1<f64>>,
    ) -> Result<Array1<f64>> {
        let (mut table, mut likely) = (Table::default(), Array1::ones(items.len()));
        let expected = |item: usize| stated.as_ref().map_or(1.0, |it| it[item]);
        for (name, members) in scales.iter() {
            let loadings = first_component(block(correlations.view(), members).view())
                .ok_or("the predicted correlations have no first component")?;
            // Text cannot tell which end of a scale its name stands for.
            let agreement: f64 = members
                .iter()
                .zip(&loadings)
                .map(|(&item, loading)| expected(item) * loading.signum())
                .sum();
            for (&item, loading) in members
                .iter()
                .zip(loadings * if agreement < 0.0 { -1.0 } else { 1.0 })
            {
                likely[item] = loading.signum();
                self.against
                    .extend((likely[item] != expected(item)).then(|| items[item].clone()));
                table.add(record![
                    "item" = &items[item],
                    "trait" = name,
                    "keying" = likely[item] as i64,
                    "loading" = loading,
                    "bank_keying" = stated.as_ref().map(|it| it[item] as i64)
                ]);
            }
        }
        self.has_keying = stated.is_some();
        task.save("items.csv", &table)?;
        Ok(stated.unwrap_or(likely))
    }

    fn describe_scales(
        &mut self,
        task: &Task,
        calibration: &Calibration,
        scales: &Scales,
        keyed: &Array2<f64>,
    ) -> Result<()> {
        let (mut table, mut plain) = (Table::default(), Vec::new());
        for (name, members) in scales.iter() {
            let own = block(keyed.view(), members);
            let alpha_at = |mean: f64| standardized_alpha(members.len(), mean);
            let of_pairs = alpha_at(mean_correlation(own.view()));
            let [alpha, lower, upper] =
                match calibration.scales.zip(keyed_mean_correlation(own.view())) {
                    Some((link, mean)) => link.apply(mean).map(alpha_at),
                    None => [of_pairs, None, None],
                };
            table.add(record![
                "trait" = name,
                "items" = members.len(),
                "alpha" = alpha,
                "alpha_lower" = lower,
                "alpha_upper" = upper,
                "alpha_of_pairs" = of_pairs
            ]);
            self.alphas.extend(alpha.map(|alpha| Reliability {
                name: name.clone(),
                alpha,
                bounds: lower.zip(upper),
            }));
            plain.push(of_pairs.filter(|&it| it > 0.0));
        }
        task.save("scales.csv", &table)?;

        let covariance = |one: usize, other: usize| {
            scales.members[one]
                .iter()
                .flat_map(|&a| scales.members[other].iter().map(move |&b| keyed[(a, b)]))
                .sum::<f64>()
        };
        let variances = Vec::from_iter((0..plain.len()).map(|scale| covariance(scale, scale)));
        let mut table = Table::new(["trait_1", "trait_2", "r", "corrected_r"]);
        for (one, other) in pairs(plain.len()) {
            let r = covariance(one, other) / (variances[one] * variances[other]).sqrt();
            let corrected = plain[one]
                .zip(plain[other])
                .map(|(a, b)| (r / (a * b).sqrt()).clamp(-1.0, 1.0));
            table.push(row![&scales.names[one], &scales.names[other], r, corrected]);
            if self.closest.as_ref().is_none_or(|it| r.abs() > it.2.abs()) {
                self.closest = Some((scales.names[one].clone(), scales.names[other].clone(), r));
            }
        }
        task.save("overlap.csv", &table)
    }

    fn findings(&self) -> Vec<Finding> {
        let sentence = format!(
            "Text predicts the correlations of {}, each to within about {:.2} nine times in ten.",
            counted(self.pairs, "item pair"),
            self.mean_reach
        );
        let mut findings = vec![match self.is_other_text {
            true => Finding::caution("These items are unlike those that the calibration learned from, so neither the predicted correlations nor their intervals can be trusted."),
            false => Finding::result(sentence),
        }
        .shown_in("pairs.csv")];
        let alphas = Vec::from_iter(self.alphas.iter().map(
            |Reliability {
                 name,
                 alpha,
                 bounds,
             }| {
                format!(
                    "{alpha:.2}{} for {name}",
                    String::from_iter(
                        bounds.map(|(lower, upper)| format!(" ({lower:.2} to {upper:.2})"))
                    )
                )
            },
        ));
        findings.extend((!alphas.is_empty()).then(|| {
            Finding::result(format!("The predicted α is {}.", joined(&alphas)))
                .shown_in("scales.csv")
        }));
        let against = match self.has_keying {
            true => Finding::result(format!(
                "The text suggests another keying than the bank's for {}.",
                joined(&self.against)
            ))
            .answering(WHICH_ITEMS),
            false => Finding::result(format!(
                "Likely reversed, against most of their scale: {}.",
                joined(&self.against)
            )),
        };
        findings.extend((!self.against.is_empty()).then(|| against.shown_in("items.csv")));
        let overlap = |(one, other, r): &(String, String, f64)| {
            Finding::result(format!(
                "The scales that overlap most are {one} and {other}, at a predicted r of {r:.2}."
            ))
            .shown_in("overlap.csv")
        };
        findings.extend(self.closest.iter().map(overlap));
        findings
    }
}
