//! The parameters that say which IRT model each item has, with their defaults and checks.

use crate::ops::prelude::*;
use crate::ops::shared::em_controls::EmControls;
use crate::ops::shared::identification::quoted;
use crate::ops::shared::sample::Sample;
use numerics::response::irt::{ItemModel, Normal, Priors, Settings};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct IrtModels {
    /// The model of every item that `item_models` does not list. An item with two scores is a 2PL under `graded` and `gpcm`.
    model: ItemModel,
    /// Items that have another model, such as `{ 3pl = ["I1", "I2"] }`.
    item_models: Exceptions,
    /// The mean and standard deviation of the normal prior on a 3PL item's slope.
    slope_prior: Normal,
    /// The same for the logit of its chance of guessing right. The default centres that chance on 0.2.
    guessing_prior: Normal,
    #[serde(flatten)]
    pub em: EmControls,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Exceptions {
    #[serde(rename = "2pl", skip_serializing_if = "Vec::is_empty")]
    two_pl: Vec<ItemId>,
    #[serde(rename = "3pl", skip_serializing_if = "Vec::is_empty")]
    three_pl: Vec<ItemId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    graded: Vec<ItemId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gpcm: Vec<ItemId>,
}

impl Default for IrtModels {
    fn default() -> Self {
        Self {
            model: ItemModel::default(),
            item_models: Exceptions::default(),
            slope_prior: Priors::default().slope,
            guessing_prior: Priors::default().guessing,
            em: EmControls::default(),
        }
    }
}

impl IrtModels {
    fn exceptions(&self) -> impl Iterator<Item = (&ItemId, ItemModel)> {
        let Exceptions {
            two_pl,
            three_pl,
            graded,
            gpcm,
        } = &self.item_models;
        let models = [
            ItemModel::TwoPl,
            ItemModel::ThreePl,
            ItemModel::Graded,
            ItemModel::Gpcm,
        ];
        let lists = [two_pl, three_pl, graded, gpcm].into_iter().zip(models);
        lists.flat_map(|(items, model)| items.iter().map(move |item| (item, model)))
    }

    /// Whether the responses may have more than two scores.
    pub fn is_ordered(&self) -> bool {
        self.model.is_ordered() || self.exceptions().any(|(_, model)| model.is_ordered())
    }

    /// Whether every item has the graded model, of which the 2PL is the case of two scores.
    pub fn is_graded(&self) -> bool {
        let mut models = self
            .exceptions()
            .map(|(_, model)| model)
            .chain([self.model]);
        models.all(|it| matches!(it, ItemModel::TwoPl | ItemModel::Graded))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        for (name, Normal(mean, deviation)) in [
            ("slope_prior", self.slope_prior),
            ("guessing_prior", self.guessing_prior),
        ] {
            let is_sound = mean.abs() <= 10.0 && (1e-3..=1e6).contains(&deviation);
            Invalid::unless(
                is_sound,
                name,
                "needs a mean within ±10, and a standard deviation from 0.001 to 1,000,000",
            )?;
        }
        let are_distinct = IdIndex::new(self.exceptions().map(|(item, _)| item)).is_ok();
        Invalid::unless(are_distinct, "item_models", "lists an item twice")?;
        self.em.check()
    }

    pub fn settings(&self, sample: &Sample) -> Result<Settings> {
        let (index, mut models) = (
            IdIndex::new(sample.items())?,
            vec![self.model; sample.items().len()],
        );
        for (item, model) in self.exceptions() {
            let place = index.position(item).ok_or_else(|| {
                TaskError::failed(format!(
                    "`item_models` lists `{item}`, which is no item of the responses"
                ))
            })?;
            models[place] = model;
        }
        let is_unfit =
            |&item: &usize| !models[item].is_ordered() && sample.patterns.categories(item) > 2;
        let unfit = Vec::from_iter((0..models.len()).filter(is_unfit));
        if !unfit.is_empty() {
            return Err(TaskError::failed(format!(
                "these items have more than two scores, which the 2PL and the 3PL cannot take: {}; give them `graded` or `gpcm`, in `model` or `item_models`",
                quoted(sample.items(), &unfit)
            )));
        }
        Ok(Settings {
            models,
            priors: Priors {
                slope: self.slope_prior,
                guessing: self.guessing_prior,
            },
            controls: self.em.controls(),
        })
    }
}
