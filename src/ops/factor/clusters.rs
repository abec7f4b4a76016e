//! The `clusters` op: groups the items by their vectors.

use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{
    check_count, load_cosines, load_item_vectors, load_sorted_bank,
};
use crate::values::ids::MAX_ITEMS;
use crate::values::q::MAX_ATTRIBUTES;
use numerics::statistics::communities::{centred, communities};
use numerics::statistics::kmeans::kmeans;
use numerics::statistics::partitions::CrossTable;
use numerics::statistics::permutation_test::{Tested, permutation_tests};

const MAX_STARTS: usize = 1_000_000;

/// Groups the items by their vectors alone, and compares the groups with any framework's categories.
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
    framework: Option<String>,
    /// How the groups are found.
    #[serde(default)]
    method: Grouping,
    /// For k-means: the number of clusters. By default, that of the categories.
    k: Option<usize>,
    /// For k-means: scales each vector to length 1 first.
    #[serde(default)]
    normalize: bool,
    /// The number of starts, of which the best is kept.
    #[serde_inline_default(1_000)]
    starts: usize,
    /// Seeds the starts.
    #[serde_inline_default(SEED)]
    seed: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Grouping {
    /// The least sum of squares within `k` clusters.
    #[default]
    Kmeans,
    /// The highest modularity in the graph of each item's eight nearest, by centred cosine. It finds the number of groups itself, up to 15.
    Communities,
}

#[derive(Clone, Serialize, Deserialize)]
struct Found {
    sizes: Vec<usize>,
    /// The adjusted Rand index against the categories.
    agreement: Option<Tested>,
}

const SHUFFLES: usize = 999;

impl Op for Clusters {
    const NAME: &'static str = "clusters";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "The items' vectors were grouped (method: {method}), from {starts} starts.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "summary.csv",
            "One row: Cramér's V, the adjusted Rand index, and the share of the sum of squares within clusters.",
        ),
        Output::open_table("items.csv", "Per item: its cluster and its category."),
        Output::of::<QMatrix>(
            "q.csv",
            "The clusters as a Q matrix, from which a `design` can start.",
        )
        .open(),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["framework", "method", "k", "normalize", "starts", "seed"];

    fn check(&self) -> Result<(), Invalid> {
        match self.method {
            Grouping::Kmeans => Invalid::unless(
                self.k.is_some() || self.framework.is_some(),
                "k",
                "is needed where there is no `framework`",
            )?,
            Grouping::Communities => {
                Invalid::unless(self.k.is_none(), "k", "needs `method = \"kmeans\"`")?
            }
        }
        check_count(self.k.unwrap_or(2), "k", 2, MAX_ITEMS)?;
        check_count(self.starts, "starts", 1, MAX_STARTS)
    }

    fn cost(&self) -> f64 {
        5e-4 * self.starts as f64
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.items)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = load_sorted_bank(task, &self.items)?;
        let framework = self.framework.as_ref().map(|name| bank.framework(name));
        let framework = framework.transpose().blame(task, &self.items)?;
        let categories = framework.as_ref().map(|it| it.categories.len());
        let (cluster_of, within_share) = self.cluster(task, &bank, categories)?;
        let k = cluster_of.iter().max().map_or(0, |last| last + 1);

        let (mut items, mut labelled) = (Table::default(), Vec::new());
        for (place, (item, cluster)) in bank.items.iter().zip(&cluster_of).enumerate() {
            let category = framework.as_ref().and_then(|it| it.category_of[place]);
            let name = framework
                .as_ref()
                .zip(category)
                .map(|(it, at)| &it.categories[at]);
            items.add(record![
                "item" = &item.id,
                "cluster" = cluster + 1,
                "category" = name
            ]);
            labelled.extend(category.map(|category| (place, category)));
        }
        let crossed = |order: &[usize]| {
            CrossTable::new(&Vec::from_iter(
                labelled
                    .iter()
                    .map(|&(at, category)| (cluster_of[order[at]], category)),
            ))
        };
        let counts = crossed(&Vec::from_iter(0..cluster_of.len()));
        let summary = Table::single(record![
            "k" = k,
            "categories" = categories,
            "items_compared" = labelled.len(),
            "cramers_v" = counts.cramers_v(),
            "adjusted_rand_index" = counts.adjusted_rand_index(),
            "within_share" = within_share
        ]);
        task.save("items.csv", &items)?;
        task.save("summary.csv", &summary)?;
        let rows = cluster_of
            .iter()
            .map(|&own| (0..k).map(|it| it == own).collect());
        let names = (1..=k).map(|number| format!("group {number}")).collect();
        task.save(
            "q.csv",
            &QMatrix::new(names, bank.ids().into_iter().zip(rows))?,
        )?;

        let tests = permutation_tests(cluster_of.len(), SHUFFLES, self.seed, |order| {
            vec![crossed(order).adjusted_rand_index()]
        });
        let size = |cluster| cluster_of.iter().filter(|&&it| it == cluster).count();
        task.keep(&Found {
            sizes: (0..k).map(size).collect(),
            agreement: tests.into_iter().flatten().next(),
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|Found { sizes, agreement }| {
let found = format!("By their text alone the items fall into {}, of {} items.", counted(sizes.len(), "group"), joined(sizes));
let finding = match agreement {
Some(Tested { observed, chance_95, .. }) => Finding::result(format!(
"{found} They agree with the bank's categories at {observed:.2} (adjusted Rand index: 1 is the same grouping, and chance reaches {chance_95:.2})."
)),
None => Finding::result(found).answering(HOW_MANY),
};
vec![finding.shown_in("items.csv")]
})
    }
}

impl Clusters {
    /// Each item's cluster, and for k-means the share of the sum of squares within clusters.
    fn cluster(
        &self,
        task: &Task,
        bank: &ItemBank,
        categories: Option<usize>,
    ) -> Result<(Vec<usize>, Option<f64>)> {
        if self.method == Grouping::Communities {
            let cosines = load_cosines(task, &self.vectors, Some(bank))?.1;
            return Ok((
                communities(
                    centred(cosines.view()).view(),
                    MAX_ATTRIBUTES,
                    self.starts,
                    self.seed,
                ),
                None,
            ));
        }
        let vectors = load_item_vectors(task, &self.vectors, bank, self.normalize)?;
        let Some(k @ 2..) = self.k.or(categories) else {
            let name = self.framework.as_deref().unwrap_or_default();
            return Err(task.blame(&self.items, format!("`{name}` has one category; set `k`")));
        };
        let clustering = kmeans(vectors.view(), k, self.starts, self.seed).ok_or_else(|| {
            TaskError::unavailable(format!("the items have fewer than {k} distinct vectors"))
        })?;
        Ok((clustering.cluster_of, Some(clustering.within_share)))
    }
}
