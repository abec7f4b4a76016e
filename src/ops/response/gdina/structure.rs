//! The parameters that give items their own models, and attributes their order.

use crate::ops::prelude::*;
use crate::ops::shared::sample::Sample;
use numerics::response::gdina::{Fit, Hierarchy, ItemModel, StandardErrors, wald};
use std::collections::BTreeMap;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Structure {
    /// How an item's chance of success depends on its attributes, unless `item_models` lists it.
    pub model: ItemModel,
    /// Items that have another model, such as `{ dina = ["I1", "I2"] }`.
    item_models: BTreeMap<ItemModel, Vec<ItemId>>,
    /// Fits G-DINA first, and then gives each item not in `item_models` the reduced model that its Wald tests favour, if any is not rejected.
    pub select_models: bool,
    /// Chains of attributes, each a prerequisite of the next, such as `[["add", "multiply", "divide"]]`. Other classes are empty.
    pub hierarchy: Vec<Vec<String>>,
}

impl Structure {
    fn listed(&self) -> impl Iterator<Item = (&ItemId, ItemModel)> {
        (self.item_models.iter())
            .flat_map(|(&model, items)| items.iter().map(move |item| (item, model)))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let are_distinct = IdIndex::new(self.listed().map(|(item, _)| item)).is_ok();
        Invalid::unless(are_distinct, "item_models", "lists an item twice")?;
        let problem = "chooses among the reductions of G-DINA, so leave `model` out";
        Invalid::unless(
            !self.select_models || self.model == ItemModel::Gdina,
            "select_models",
            problem,
        )?;
        let are_chains = self.hierarchy.iter().all(|chain| chain.len() > 1);
        Invalid::unless(
            are_chains,
            "hierarchy",
            "needs two or more attributes in each chain, the prerequisite first",
        )
    }

    pub fn item_models(&self, items: &[ItemId]) -> Result<Vec<ItemModel>> {
        let (index, mut models) = (IdIndex::new(items)?, vec![self.model; items.len()]);
        for (item, model) in self.listed() {
            let unknown = || {
                TaskError::failed(format!(
                    "`item_models` lists `{item}`, which is no item of the responses"
                ))
            };
            models[index.position(item).ok_or_else(unknown)?] = model;
        }
        Ok(models)
    }

    pub fn hierarchy(&self, attributes: &[String]) -> Result<Hierarchy> {
        let place = |name: &String| {
            let found = attributes
                .iter()
                .position(|it| it.to_lowercase() == name.to_lowercase());
            found.ok_or_else(|| {
                TaskError::failed(format!(
                    "`hierarchy` names `{name}`, and the Q matrix's attributes are {}",
                    joined(attributes)
                ))
            })
        };
        let pairs = self.hierarchy.iter().flat_map(|chain| chain.windows(2));
        let pairs = pairs.map(|pair| Ok([place(&pair[0])?, place(&pair[1])?]));
        Hierarchy::new(pairs.collect::<Result<_>>()?).map_err(|attribute| {
            TaskError::failed(format!(
                "`hierarchy` makes `{}` its own prerequisite; take one step out of that circle",
                attributes[attribute]
            ))
        })
    }

    /// Each item's model by the Wald tests of a G-DINA fit, and the table of those tests.
    pub fn select(
        &self,
        sample: &Sample,
        fit: &Fit,
        errors: &StandardErrors,
    ) -> (Vec<ItemModel>, Table) {
        let mut table = Table::new(["item", "model", "wald", "df", "p", "chosen"]);
        let select = |(item, id): (usize, &ItemId)| {
            let is_free = self.listed().all(|(listed, _)| listed != id);
            let Some(errors) = errors.items[item].as_ref().filter(|_| is_free) else {
                return fit.model_of(item);
            };
            let tests = fit.wald_tests(item, errors);
            let chosen = wald::choose(&tests);
            for it in tests {
                table.push(row![
                    id,
                    it.model.name(),
                    it.statistic,
                    it.freedom,
                    it.p,
                    it.model == chosen
                ]);
            }
            chosen
        };
        (
            sample.items().iter().enumerate().map(select).collect(),
            table,
        )
    }
}
