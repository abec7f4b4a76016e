//! The `markers` op: gives each added factor its marker items, for a Step-2 design.

mod count;

use crate::ops::factor::design::{DESIGN, DESIGN_TABLE, check_factor_count, save_design};
use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::{FitsByCount, usable};
use crate::values::design::{Design, Marking};
use crate::values::json_bytes;
use crate::values::persistence::Persistence;
use count::Count;
use ndarray::s;
use numerics::factor::markers::{MarkerRule, choose_markers, marked_design};
use numerics::factor::persistence::{MAX_G_CP, PROFILES, Profile, ProfileResult, Sweep};

/// Makes a Step-2 design: the anchors stay, each added factor gets marker items, and every other cell is free.
///
/// Unavailable if no count is eligible, if the fit at that count is not usable, or if there are too few items for the rule.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Markers {
    /// The featured specification's `persistence` result. Of its eligible counts, K is the one that
    /// most profiles give, then the nearest to the count readings, then the smallest.
    count: Option<Input<Persistence>>,
    /// One specification's fits over K. The markers come from the fit at K.
    fits: Gathered<Fit>,
    /// How many markers each added factor gets.
    per_factor: usize,
    /// `overlap` takes each factor's largest absolute loadings. `disjoint` uses no anchor and no
    /// item twice, and maximises the sum of the absolute loadings.
    rule: MarkerRule,
    /// Sets K by hand, in place of `count`. Whatever rests on the design then says so.
    k: Option<usize>,
    /// A persistent count is eligible if it is no further than this from a count reading.
    #[serde_inline_default(MAX_G_CP)]
    max_g_cp: usize,
    /// If no count is eligible, goes on with the one that persists under most profiles, or else with the backbone's own.
    #[serde(default)]
    fallback: bool,
    /// Keeps the backbone's fixed zeros, which otherwise become free.
    #[serde(default)]
    keep_zeros: bool,
}

#[derive(Serialize)]
struct Definition<'a> {
    /// Markers per added factor.
    depth: usize,
    rule: MarkerRule,
    markers: Vec<Vec<&'a ItemId>>,
    k: usize,
    /// Whether K persists in these fits under any profile; unknown if that needs a fit that is missing.
    persists: Option<bool>,
    persists_under: Vec<Profile>,
}

impl Op for Markers {
    const NAME: &'static str = "markers";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "Each added factor got {per_factor} marker items (rule: {rule}).",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        DESIGN,
        DESIGN_TABLE,
        Output::file(
            "result.json",
            "K, the markers, and whether K persists in these fits.",
        )
        .open(),
        Output::open_table("markers.csv", "A row per marker, with its Step-1 loading."),
        Output::open_table(
            "summary.csv",
            "One row: K, how it was set, and under which profiles it persists in these fits.",
        ),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &[
        "per_factor",
        "rule",
        "k",
        "max_g_cp",
        "fallback",
        "keep_zeros",
    ];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.count.is_some() || self.k.is_some(),
            "count",
            "give a `persistence` result here, or set `k` by hand",
        )?;
        Invalid::if_zero(self.per_factor, "per_factor")?;
        check_factor_count(self.k, "k")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let count = task.load_optional(&self.count)?;

        let gathered = task.gather(&self.fits)?;
        let fits = FitsByCount::new(&gathered)?;
        let chosen = self.count_of_factors(count.as_deref(), &fits)?;
        task.keep(&chosen)?;
        let k = chosen.k;
        let member = fits.members.get(&k).ok_or_else(|| {
            format!("K is {k}, and `fits` holds no fit with that many factors; add it to the sweep")
        })?;
        let fit = usable(member).map_err(|reason| {
            TaskError::unavailable(format!(
                "the Step-1 fit at K = {k} gives no markers: {reason}"
            ))
        })?;

        let backbone = fit.design.cells.slice(s![.., ..fits.backbone]);
        let added = fit
            .solution
            .loadings
            .slice(s![.., fit.general_columns() + fits.backbone..]);
        let markers = choose_markers(backbone, added, self.per_factor, self.rule)
            .map_err(TaskError::unavailable)?;
        let design = Design {
            cells: marked_design(backbone, &markers, self.keep_zeros),
            backbone: fits.backbone,
            marking: Some(Marking {
                rule: self.rule,
                per_factor: self.per_factor,
            }),
            k_by_hand: self.k.is_some(),
            ..fit.design.clone()
        };
        save_design(task, &design)?;

        let mut table = Table::new(["factor", "item", "loading", K_BY_HAND.column]);
        for (column, items) in markers.iter().enumerate() {
            for &item in items {
                table.push(row![
                    &design.factors[fits.backbone + column],
                    &design.items[item],
                    added[(item, column)],
                    design.k_by_hand
                ]);
            }
        }
        task.save("markers.csv", &table)?;

        let profiles = count.map_or(PROFILES.to_vec(), |count| {
            count.profiles.iter().map(ProfileResult::profile).collect()
        });
        let (persists, persists_under) = persistence_of(k, &fits.sweep, &profiles);
        let definition = Definition {
            depth: self.per_factor,
            rule: self.rule,
            markers: markers
                .iter()
                .map(|items| items.iter().map(|&item| &design.items[item]).collect())
                .collect(),
            k,
            persists,
            persists_under,
        };
        task.save("summary.csv", &definition.summary(task))?;
        task.write("result.json", &json_bytes(&definition)?)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(Count::findings)
    }
}

impl Markers {
    fn count_of_factors(&self, search: Option<&Persistence>, fits: &FitsByCount) -> Result<Count> {
        let backbone = self.fallback.then_some(fits.backbone);
        let candidates = search
            .into_iter()
            .flat_map(|it| Count::candidates(it, self.max_g_cp, backbone));
        let is_usable = |it: &Count| {
            fits.members
                .get(&it.k)
                .is_some_and(|fit| usable(fit).is_ok())
        };
        let mut candidates = candidates.filter(|it| !self.fallback || is_usable(it));
        self.k.map(Count::by_hand).or_else(|| candidates.next()).ok_or_else(|| TaskError::unavailable(match self.fallback {
true => "no fit of the search converged at a number of factors that could be used",
false => "no number of factors held up when more were added; to go on, set `fallback = true` or `k` on the `markers` stage",
}))
    }
}

/// Whether `k` persists under any of the profiles, and under which.
fn persistence_of(k: usize, sweep: &Sweep, profiles: &[Profile]) -> (Option<bool>, Vec<Profile>) {
    let comparisons = sweep.comparisons(k..k + 1, profiles);
    let verdict = |profile: &Profile| profile.persists(k, &comparisons);
    let under: Vec<Profile> = profiles
        .iter()
        .copied()
        .filter(|profile| verdict(profile) == Some(true))
        .collect();
    let settled = !under.is_empty() || profiles.iter().all(|profile| verdict(profile).is_some());
    (settled.then_some(!under.is_empty()), under)
}

impl Definition<'_> {
    fn summary(&self, task: &Task) -> Table {
        let profiles: Vec<String> = self.persists_under.iter().map(Profile::to_string).collect();
        Table::single(record![
            "k" = self.k,
            (K_BY_HAND.column) = task.has_caveat(K_BY_HAND),
            "added_factors" = self.markers.len(),
            "per_factor" = self.depth,
            "rule" = self.rule.name(),
            "persists" = self.persists,
            "persists_under" = profiles.join(" ")
        ])
    }
}
