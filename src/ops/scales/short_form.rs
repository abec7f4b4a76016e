//! The `short_form` op: chooses a few items of each scale, and judges them on persons who had no part in the choice.

use super::SAME_CONTENT;
use super::rated_scales::{Ratings, Scales, check_bank};
use crate::ops::prelude::*;
use crate::ops::shared::bank_inputs::{check_count, load_cosines, load_sorted_bank};
use ndarray::{Array2, Axis};
use numerics::scales::keying::block;
use numerics::scales::reliability::{PairSums, alpha};
use numerics::scales::short_form::Scale;
use numerics::statistics::random::{permutation, stream};

const MOST_ITEMS: usize = 100;
/// On either side of the split.
const LEAST_PERSONS: usize = 20;

/// Chooses `n` items of each scale whose sum follows the whole scale's best, balanced in keying and without near-duplicates.
///
/// Give `ratings`, `vectors` or both. With ratings, the form is judged on persons who did not choose it.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ShortForm {
    /// The item bank, with `keying` if any item is reversed.
    items: Input<ItemBank>,
    /// The bank's column of scales. By default all the items are one.
    framework: Option<String>,
    /// The items to keep of each scale.
    n: usize,
    /// A `responses` stage with a `scale`.
    ratings: Option<Input<Scores>>,
    /// The items' vectors, which tell near-duplicates and can choose the form.
    vectors: Option<Input<Vectors>>,
    /// What chooses the items. By default the ratings, if there are any.
    by: Option<Evidence>,
    /// The share of the persons who judge a form that the others' ratings chose. All of them judge one that text chose.
    #[serde_inline_default(0.5)]
    held_out: f64,
    /// Whether the ratings are reverse-scored already. By default their correlations tell.
    keyed: Option<bool>,
    /// No two items of a scale's form reach this cosine or, without `vectors`, this correlation.
    #[serde_inline_default(SAME_CONTENT)]
    duplicate_cosine: f64,
    /// Seeds the split of the persons, and the random forms to compare with.
    #[serde_inline_default(SEED)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    /// The covariances of some persons' ratings.
    Ratings,
    /// The cosines of the items' vectors.
    Text,
}

#[derive(Clone, Serialize, Deserialize)]
struct Chosen {
    by: Evidence,
    n: usize,
    judges: usize,
    forms: Vec<Form>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Form {
    name: String,
    items: usize,
    alpha: Option<f64>,
    full_alpha: Option<f64>,
    r_full: Option<f64>,
    random_r_full: Option<f64>,
}

impl Op for ShortForm {
    const NAME: &'static str = "short_form";
    const REVISION: u32 = 1;
    const COST: f64 = 0.05;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table(
            "items.csv",
            "The chosen items, with their scale and keying.",
        ),
        Output::open_table(
            "scales.csv",
            "Per scale, among the judges: the form's α, the whole scale's, and how the form and random forms correlate with the whole.",
        ),
        Output::of::<Table>("form.csv", "The chosen items with their text.").item_text(),
        Output::of::<ItemBank>(
            "items.json",
            "The bank with all other items dropped, for later stages.",
        )
        .internal(),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "framework",
        "n",
        "by",
        "held_out",
        "keyed",
        "duplicate_cosine",
        "seed",
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_count(self.n, "n", 1, MOST_ITEMS)?;
        Invalid::unless(
            self.ratings.is_some() || self.vectors.is_some(),
            "ratings",
            "give `ratings`, `vectors` or both",
        )?;
        match self.evidence() {
            Evidence::Ratings => Invalid::unless(self.ratings.is_some(), "by", "needs `ratings`")?,
            Evidence::Text => Invalid::unless(self.vectors.is_some(), "by", "needs `vectors`")?,
        }
        Invalid::unless(
            self.held_out > 0.0 && self.held_out < 1.0,
            "held_out",
            "must be above 0 and below 1",
        )?;
        Invalid::unless_share(self.duplicate_cosine, "duplicate_cosine")
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        let ratings = self
            .ratings
            .as_ref()
            .map(|it| (it as &dyn Handle, "the ratings"));
        let vectors = self
            .vectors
            .as_ref()
            .map(|it| (it as &dyn Handle, "the vectors"));
        check_bank(
            task,
            &self.items,
            self.framework.as_deref(),
            &[ratings, vectors],
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let bank = load_sorted_bank(task, &self.items)?;
        let scales = Scales::of(&bank, self.framework.as_deref()).blame(task, &self.items)?;
        let reversed = bank.reversed().blame(task, &self.items)?;
        let cosines = self
            .vectors
            .as_ref()
            .map(|input| load_cosines(task, input, Some(&bank)))
            .transpose()?
            .map(|it| it.1);
        let load = |input| {
            Ratings::new(
                task,
                (input, &*task.load(input)?),
                &bank,
                &scales,
                self.keyed,
            )
        };
        let ratings = self.ratings.as_ref().map(load).transpose()?;
        let (choosers, judges) = self.split(ratings.as_ref().map_or(0, |it| it.given.nrows()))?;

        let (mut chosen, mut summary, mut forms) = (Table::default(), Table::default(), Vec::new());
        let mut dropped = std::collections::BTreeSet::from_iter(bank.ids());
        for (name, members) in scales.iter() {
            let keyed = ratings.as_ref().map(|it| it.keyed(members));
            let sums_of = |persons: &[usize]| {
                keyed
                    .as_ref()
                    .filter(|_| !persons.is_empty())
                    .map(|it| PairSums::new(it.select(Axis(0), persons).view()))
            };
            let is_reversed = Vec::from_iter(members.iter().map(|&item| reversed[item]));
            let places = self.choose(
                name,
                sums_of(&choosers),
                cosines.as_ref().map(|it| block(it.view(), members)),
                &is_reversed,
            )?;
            let mut form = Form {
                name: name.clone(),
                items: places.len(),
                ..Form::default()
            };
            if let Some(covariances) = sums_of(&judges).map(|it| it.covariances()) {
                let scale = Scale::new(covariances.view());
                (form.alpha, form.full_alpha) = (
                    alpha(block(covariances.view(), &places).view()),
                    alpha(covariances.view()),
                );
                (form.r_full, form.random_r_full) = (
                    scale.agreement(&places),
                    scale.random_agreement(places.len(), self.seed),
                );
            }
            for &at in &places {
                let item = &bank.items[members[at]];
                dropped.remove(&item.id);
                chosen.add(record![
                    "item" = &item.id,
                    "trait" = name,
                    "keying" = if is_reversed[at] { -1i64 } else { 1 },
                    "text" = &item.text
                ]);
            }
            summary.add(record![
                "trait" = name,
                "items" = form.items,
                "reversed" = places.iter().filter(|&&at| is_reversed[at]).count(),
                "full_items" = members.len(),
                "judges" = judges.len(),
                "alpha" = form.alpha,
                "full_alpha" = form.full_alpha,
                "r_full" = form.r_full,
                "random_r_full" = form.random_r_full
            ]);
            forms.push(form);
        }
        task.save("items.csv", &chosen.without(|column| column == "text"))?;
        task.save("form.csv", &chosen)?;
        task.save("scales.csv", &summary)?;
        task.save("items.json", &bank.without(&dropped)?)?;
        task.keep(&Chosen {
            by: self.evidence(),
            n: self.n,
            judges: judges.len(),
            forms,
        })
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Chosen::findings)
    }
}

impl ShortForm {
    fn evidence(&self) -> Evidence {
        self.by.unwrap_or(if self.ratings.is_some() {
            Evidence::Ratings
        } else {
            Evidence::Text
        })
    }

    /// The persons who choose, and those who judge.
    fn split(&self, persons: usize) -> Result<(Vec<usize>, Vec<usize>)> {
        if self.evidence() == Evidence::Text {
            return Ok((Vec::new(), (0..persons).collect()));
        }
        let mut judges = permutation(persons, stream("itemflow short form", self.seed, 0));
        let choosers = judges.split_off((persons as f64 * self.held_out).round() as usize);
        if choosers.len().min(judges.len()) < LEAST_PERSONS {
            let (choosers, judges) = (choosers.len(), judges.len());
            return Err(TaskError::unavailable(format!(
                "{choosers} persons would choose the form and {judges} judge it, and each takes {LEAST_PERSONS}; change `held_out`, or use `by = \"text\"`"
            )));
        }
        Ok((choosers, judges))
    }

    /// Among one scale's items.
    fn choose(
        &self,
        name: &str,
        choosers: Option<PairSums>,
        cosines: Option<Array2<f64>>,
        reversed: &[bool],
    ) -> Result<Vec<usize>> {
        let likeness = cosines
            .or_else(|| Some(choosers.as_ref()?.correlations()))
            .ok_or("there are neither ratings nor vectors")?;
        let covariances = choosers.map_or_else(|| likeness.clone(), |it| it.covariances());
        // An item that does not vary would cost a form nothing, and add nothing.
        let usable =
            Vec::from_iter((0..reversed.len()).filter(|&item| covariances[(item, item)] > 1e-12));
        let covariances = block(covariances.view(), &usable);
        if usable.is_empty() || covariances.iter().any(|it| it.is_nan()) {
            return Err(TaskError::unavailable(format!(
                "in {name}, no item varies, or too few persons rated some pair of items; use `by = \"text\"`"
            )));
        }
        let are_twins = |one: usize, other: usize| {
            likeness[(usable[one], usable[other])] >= self.duplicate_cosine
        };
        let reversed = Vec::from_iter(usable.iter().map(|&item| reversed[item]));
        let form = Scale::new(covariances.view()).choose(self.n, &reversed, are_twins);
        Ok(form.into_iter().map(|at| usable[at]).collect())
    }
}

impl Chosen {
    fn findings(&self) -> Vec<Finding> {
        let range = |of: fn(&Form) -> Option<f64>| span(self.forms.iter().filter_map(of), 2);
        let by = if self.by == Evidence::Text {
            "Text alone"
        } else {
            "Ratings"
        };
        let mut sentence = format!(
            "{by} chose a short form of {}.",
            counted(self.forms.iter().map(|it| it.items).sum(), "item")
        );
        sentence += &match range(|it| it.r_full).zip(range(|it| it.random_r_full)) {
            Some((own, random)) => format!(
                " Among {} persons who had no part in that, it correlates with the whole scales at {own}, and random forms at {random}.",
                grouped(self.judges)
            ),
            None => " No ratings have judged it.".into(),
        };
        sentence.extend(
            range(|it| it.alpha)
                .zip(range(|it| it.full_alpha))
                .map(|(own, full)| format!(" Its α is {own}, against {full}.")),
        );
        let short = Vec::from_iter(
            self.forms
                .iter()
                .filter(|it| it.items < self.n)
                .map(|it| format!("{} has {}", it.name, it.items)),
        );
        let caution = (!short.is_empty()).then(|| {
            Finding::caution(format!(
                "Without near-duplicates, some scales cannot give {} items: {}.",
                self.n,
                joined(&short)
            ))
        });
        Vec::from_iter(
            [Finding::result(sentence)]
                .into_iter()
                .chain(caution)
                .map(|it| it.shown_in("scales.csv")),
        )
    }
}
