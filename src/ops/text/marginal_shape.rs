//! The `marginal_shape` op: gives the skewness and kurtosis of each item's scores.

use crate::ops::prelude::*;
use crate::ops::shared::preflight::check_responses;
use crate::ops::shared::sample::load_unweighted;
use ndarray::Array1;
use numerics::statistics::moments::{Shape, Spread};

/// Gives the skewness and excess kurtosis of each item's scores or answers, from the plain moments.
///
/// Give `scores` or `responses`. A constant item has neither, and is counted.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MarginalShape {
    /// Scores or ratings, with a column per item. Missing ratings are left out.
    scores: Option<Input<Scores>>,
    /// Responses without sampling weights. Missing answers are left out.
    responses: Option<Input<Responses>>,
}

impl Op for MarginalShape {
    const NAME: &'static str = "marginal_shape";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: the median and range of both, over the items.",
        ),
        Output::open_table("items.csv", "Per item: skewness and excess kurtosis."),
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::either(("scores", &self.scores), ("responses", &self.responses))
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        check_responses(task, self.responses.as_ref())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut shapes: Vec<(ItemId, Option<Shape>)> = Vec::new();
        if let Some(scores) = task.load_optional(&self.scores)? {
            let values = scores.values();
            let columns = values.columns().into_iter().map(|column| {
                let observed = column.iter().copied().filter(|score| !score.is_nan());
                Shape::of(Array1::from_iter(observed).view())
            });
            shapes.extend(scores.items().iter().cloned().zip(columns));
        }
        if let Some(input) = &self.responses {
            let responses = load_unweighted(task, input)?;
            let columns = (0..).map(|item| Shape::of(responses.answers_to(item).view()));
            shapes.extend(responses.items.iter().cloned().zip(columns));
        }
        let mut items = Table::new(["item", "skewness", "excess_kurtosis"]);
        for (item, shape) in &shapes {
            items.push(row![
                item,
                shape.map(|shape| shape.skewness),
                shape.map(|shape| shape.excess_kurtosis)
            ]);
        }
        let varying = || shapes.iter().filter_map(|(_, shape)| *shape);
        let skewness = Spread::of(varying().map(|shape| shape.skewness));
        let kurtosis = Spread::of(varying().map(|shape| shape.excess_kurtosis));
        let summary = Table::single(record![
            "items" = shapes.len(),
            "constant_items" = shapes.len() - varying().count(),
            "skewness_median" = skewness.map(|it| it.median),
            "skewness_min" = skewness.map(|it| it.min),
            "skewness_max" = skewness.map(|it| it.max),
            "excess_kurtosis_median" = kurtosis.map(|it| it.median),
            "excess_kurtosis_min" = kurtosis.map(|it| it.min),
            "excess_kurtosis_max" = kurtosis.map(|it| it.max)
        ]);
        task.save("items.csv", &items)?;
        task.save("summary.csv", &summary)
    }
}
