//! The `design` op: says which loadings are present, zero or free.

use crate::ops::prelude::*;
use crate::ops::shared::preflight::{check_framework, check_same_items};
use crate::values::anchors::Anchors;
use crate::values::design::Design;
use crate::values::ids::id_order;
use crate::values::items::Item;
use flow::engine::{InputOr, Keywords};
use ndarray::Axis;
use numerics::factor::central::{NEAR_DUPLICATE, central_anchors};
use numerics::factor::design::{MAX_FACTORS, backbone};

/// Makes a design, which says of each loading whether it is present, fixed at zero or free.
///
/// Give one of `framework`, `q`, `factors` and `factors_of`.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MakeDesign {
    /// The item bank.
    items: Input<ItemBank>,
    /// A column of the bank. Each of its categories, in alphabetical order, becomes a factor.
    framework: Option<String>,
    /// A Q matrix, whose attributes serve as the categories.
    q: Option<Input<QMatrix>>,
    /// A CSV file with the columns `framework`, `category`, `rank` and `item`. A factor is present at
    /// its anchors and free elsewhere. Without anchors it is present at every item of its category.
    /// `"central"` ranks a category's items by their mean cosine to its items, those in fewer categories first.
    anchors: Option<InputOr<Anchors, AnchorRule>>,
    /// For central anchors: an `embed_items` stage, or a file of item vectors.
    vectors: Option<Input<Vectors>>,
    /// For central anchors: an item is passed over if its cosine to an anchor of the same category is at least this.
    #[serde_inline_default(NEAR_DUPLICATE)]
    near_duplicate: f64,
    /// Takes each category's first so many anchors, or all that it has. All by default.
    depth: Option<usize>,
    /// Fixes an anchor at zero on the framework's other factors.
    #[serde(default)]
    anchor_zeros: bool,
    /// Makes this many factors, each present at every item.
    factors: Option<usize>,
    /// As `factors`, with as many as this fit has, its general factor included.
    factors_of: Option<Input<Fit>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum AnchorRule {
    Central,
}

impl Keywords for AnchorRule {
    const ALL: &'static [Self] = &[Self::Central];
}

pub const DESIGN: Output = Output::of::<Design>(
    "design.json",
    "The design, its backbone and where its markers came from.",
)
.open();
pub const DESIGN_TABLE: Output = Output::open_table(
    "design.csv",
    "A row per item and a column per factor: 1 present, 0 fixed at zero, -1 free.",
);

pub fn save_design(task: &Task, design: &Design) -> Result<()> {
    task.save(DESIGN.file, design)?;
    task.save(DESIGN_TABLE.file, &design.to_table())
}

impl Op for MakeDesign {
    const NAME: &'static str = "design";
    const REVISION: u32 = 3;
    const RUNS_IN_PREFLIGHT: bool = true;
    const METHOD: Option<Method> = Method::new(
        "Factors were anchored on {depth} items of each category.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        DESIGN,
        DESIGN_TABLE,
        Output::of::<Anchors>(
            "anchors.csv",
            "With `anchors`: those that were taken, as an anchors file.",
        )
        .open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "framework",
        "anchors",
        "near_duplicate",
        "depth",
        "anchor_zeros",
        "factors",
    ];

    fn check(&self) -> Result<(), Invalid> {
        let has_categories = self.framework.is_some() || self.q.is_some();
        let given = [
            self.framework.is_some(),
            self.q.is_some(),
            self.factors.is_some(),
            self.factors_of.is_some(),
        ];
        Invalid::unless(
            given.iter().filter(|&&given| given).count() == 1,
            "framework",
            "give exactly one of `framework`, `q`, `factors` and `factors_of`",
        )?;
        match self.anchors {
            Some(InputOr::Input(_)) => {
                Invalid::unless(self.framework.is_some(), "anchors", "needs `framework`")?
            }
            Some(InputOr::Keyword(AnchorRule::Central)) => Invalid::unless(
                has_categories && self.vectors.is_some(),
                "anchors",
                "needs `framework` or `q`, and the items' `vectors`, such as \"@embed_items\"",
            )?,
            None => Invalid::unless(
                self.vectors.is_none(),
                "vectors",
                "needs `anchors = \"central\"`",
            )?,
        }
        Invalid::unless(
            (-1.0..=1.0).contains(&self.near_duplicate),
            "near_duplicate",
            "must be a cosine, from -1 to 1",
        )?;
        Invalid::unless(
            has_categories || !self.anchor_zeros,
            "anchor_zeros",
            "needs `framework` or `q`",
        )?;
        Invalid::unless(
            self.anchors.is_some() || self.depth.is_none(),
            "depth",
            "needs `anchors`",
        )?;
        Invalid::unless(self.depth != Some(0), "depth", "must be at least 1")?;
        check_factor_count(self.factors, "factors")
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        if let Some(name) = &self.framework {
            check_framework(task, &self.items, name)?;
        }
        let Some(q) = &self.q else { return Ok(()) };
        check_same_items(task, (&self.items, "the bank"), (q, "the Q matrix"), |_| {
            true
        })
    }

    fn items_from(&self) -> Option<&dyn Handle> {
        Some(&self.items)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = task.load(&self.items)?;
        let design = match (
            self.categories(task, &bank)?,
            task.load_optional(&self.factors_of)?,
        ) {
            (Some(categories), _) => self.of_categories(task, &bank, categories)?,
            (None, Some(fit)) => Design {
                k_by_hand: fit.design.k_by_hand,
                ..Design::all_present(bank.ids(), fit.factors().len())?
            },
            (None, None) => Design::all_present(bank.ids(), self.factors.unwrap_or_default())?,
        };
        save_design(task, &design)
    }
}

/// The names of the factors, and the positions in the bank of each one's items.
type Categories = (Vec<String>, Vec<Vec<usize>>);

impl MakeDesign {
    fn categories(&self, task: &Task, bank: &ItemBank) -> Result<Option<Categories>> {
        if let Some(name) = &self.framework {
            let framework = bank.framework(name).blame(task, &self.items)?;
            let members = (0..framework.categories.len()).map(|category| {
                (0..bank.items.len())
                    .filter(|&item| framework.category_of[item] == Some(category))
                    .collect()
            });
            let members = members.collect();
            return Ok(Some((framework.categories, members)));
        }
        let Some(input) = &self.q else {
            return Ok(None);
        };
        let q = task.load(input)?;
        let kept = bank.kept(q.items());
        let ids: Vec<ItemId> = kept.iter().map(|&row| q.items()[row].clone()).collect();
        let rows =
            match_ids((&bank.ids(), "the bank"), (&ids, "the Q matrix")).blame(task, input)?;
        let members = |attribute: usize| {
            let items: Vec<usize> = (0..rows.len())
                .filter(|&item| q.rows()[kept[rows[item]]][attribute])
                .collect();
            if items.is_empty() {
                let name = &q.attributes()[attribute];
                return Err(TaskError::unavailable(format!(
                    "the Q matrix has no item for {name}"
                )));
            }
            Ok(items)
        };
        let members = (0..q.attributes().len())
            .map(members)
            .collect::<Result<_, _>>()?;
        Ok(Some((q.attributes().to_vec(), members)))
    }

    fn of_categories(
        &self,
        task: &Task,
        bank: &ItemBank,
        (names, members): Categories,
    ) -> Result<Design> {
        let framework = self.framework.as_deref().unwrap_or("q");
        let ids = |members: &Vec<usize>| {
            members
                .iter()
                .map(|&at| bank.items[at].id.clone())
                .collect()
        };
        let categories = members.iter().map(ids).collect();
        let mut present = match (&self.anchors, &self.vectors) {
            (Some(InputOr::Input(anchors)), _) => task
                .load(anchors)?
                .positions(bank, framework, &names)
                .blame(task, anchors)?,
            (Some(InputOr::Keyword(AnchorRule::Central)), Some(vectors)) => self
                .central(bank, &*task.load(vectors)?, members)
                .blame(task, vectors)?,
            _ => members,
        };
        present
            .iter_mut()
            .for_each(|anchors| anchors.truncate(self.depth.unwrap_or(usize::MAX)));
        if self.anchors.is_some() {
            let mut table = Table::new(["framework", "category", "rank", "item"]);
            for (name, anchors) in names.iter().zip(&present) {
                for (rank, &item) in (1_usize..).zip(anchors) {
                    table.push(row![framework, name, rank, &bank.items[item].id]);
                }
            }
            task.save("anchors.csv", &table)?;
        }
        let cells = backbone(bank.items.len(), &present, self.anchor_zeros);
        Ok(Design {
            categories,
            ..Design::new(bank.ids(), names, cells)?
        })
    }

    fn central(
        &self,
        bank: &ItemBank,
        vectors: &Vectors,
        mut members: Vec<Vec<usize>>,
    ) -> Result<Vec<Vec<usize>>, DataError> {
        let labels: Vec<ItemId> = vectors.labels().iter().map(ItemId::new).collect();
        let index = IdIndex::new(&labels)?;
        let rows = bank.items.iter().map(|Item { id, .. }| {
            index.position(id).ok_or_else(|| {
                DataError::Whole(format!(
                    "there is no vector for the item {id}; embed the same bank"
                ))
            })
        });
        let rows: Vec<usize> = rows.collect::<Result<_, _>>()?;
        // So that the order of the bank's rows decides no tie.
        for items in &mut members {
            items.sort_by_cached_key(|&item| id_order(&bank.items[item].id));
        }
        let directions = vectors.directions()?.select(Axis(0), &rows);
        Ok(central_anchors(
            directions.view(),
            &members,
            self.near_duplicate,
        ))
    }
}

pub fn check_factor_count(count: Option<usize>, parameter: &str) -> Result<(), Invalid> {
    let within = count.is_none_or(|count| (1..=MAX_FACTORS).contains(&count));
    Invalid::unless(
        within,
        parameter,
        format!("must be from 1 to the limit of {MAX_FACTORS} factors"),
    )
}
