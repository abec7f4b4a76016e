//! The `clusters` op: clusters the items' vectors by k-means.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{check_count, load_item_vectors, load_sorted_bank};
use crate::values::ids::MAX_ITEMS;
use numerics::statistics::kmeans::kmeans;
use numerics::statistics::partitions::CrossTable;

const MAX_STARTS: usize = 1_000_000;

/// Clusters the items' vectors by k-means, and compares the clusters with a framework's categories.
///
/// An item with no category is clustered, and left out of the comparison.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Clusters {
    /// An `embed_items` stage, or a file of item vectors.
    vectors: Input<Vectors>,
    /// The item bank.
    items: Input<ItemBank>,
    /// The column of the bank that holds the categories.
    framework: String,
    /// The number of clusters. By default, that of the categories.
    k: Option<usize>,
    /// Scales each vector to length 1 first.
    #[serde(default)]
    normalize: bool,
    /// The number of k-means++ starts. The one that ends with the least sum of squares is kept.
    #[serde_inline_default(1_000)]
    starts: usize,
    /// Seeds the starts.
    #[serde_inline_default(SEED)]
    seed: u64,
}

impl Op for Clusters {
    const NAME: &'static str = "clusters";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: Cramér's V, the adjusted Rand index, and the share of the sum of squares within clusters.",
        ),
        Output::open_table("items.csv", "Per item: its cluster and its category."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["framework", "k", "normalize", "starts", "seed"];

    fn check(&self) -> Result<(), Invalid> {
        check_count(self.k.unwrap_or(2), "k", 2, MAX_ITEMS)?;
        check_count(self.starts, "starts", 1, MAX_STARTS)
    }

    fn cost(&self) -> f64 {
        5e-4 * self.starts as f64
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = load_sorted_bank(task, &self.items)?;
        let framework = bank.framework(&self.framework).blame(task, &self.items)?;
        let vectors = load_item_vectors(task, &self.vectors, &bank, self.normalize)?;
        let k = self.k.unwrap_or(framework.categories.len());
        if k < 2 {
            let problem = format!("`{}` has one category; set `k`", self.framework);
            return Err(task.blame(&self.items, problem));
        }
        let clustering = kmeans(vectors.view(), k, self.starts, self.seed).ok_or_else(|| {
            TaskError::unavailable(format!("the items have fewer than {k} distinct vectors"))
        })?;

        let mut items = Table::new(["item", "cluster", "category"]);
        let mut compared = Vec::new();
        for (place, item) in bank.items.iter().enumerate() {
            let (cluster, category) = (clustering.cluster_of[place], framework.category_of[place]);
            let name = category.map(|category| &framework.categories[category]);
            items.push(row![&item.id, cluster + 1, name]);
            compared.extend(category.map(|category| (cluster, category)));
        }
        let counts = CrossTable::new(&compared);
        let summary = Table::single(record![
            "k" = k,
            "categories" = framework.categories.len(),
            "items_compared" = compared.len(),
            "cramers_v" = counts.cramers_v(),
            "adjusted_rand_index" = counts.adjusted_rand_index(),
            "within_share" = clustering.within_share
        ]);
        task.save("items.csv", &items)?;
        task.save("summary.csv", &summary)
    }
}
