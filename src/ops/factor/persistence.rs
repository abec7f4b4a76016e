//! The `persistence` op: finds the most factors that persist when more are added.

use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::{FitsByCount, usable};
use crate::values::persistence::{FitRecord, Persistence};
use numerics::factor::counts::GAIN_THRESHOLD;
use numerics::factor::persistence::{PROFILES, Profile, Sweep, check_profiles};
use report::drawing::colour::{BLUE, VERMILION};
use report::drawing::grid::{Grid, Row, Tile};
use report::drawing::plot::{Axis, Plot, Series, Vertical};

/// Reads the count evidence of one specification's sweep, and finds the largest K whose factors persist in wider fits.
///
/// A fit that is unavailable or did not converge leaves unresolved whatever needs it.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct FindPersistence {
    /// One specification's fits over K, such as `"@sweep[k=*]"`.
    fits: Gathered<Fit>,
    /// Under a profile, K persists if each of the next `horizon` fits matches it with no collision
    /// and a congruence of at least `cutoff`.
    #[serde_inline_default(PROFILES.to_vec())]
    profiles: Vec<Profile>,
    /// ELBO and BIC each read the first K, after their largest gain, from which one more factor
    /// gains less than this share of it.
    #[serde_inline_default(GAIN_THRESHOLD)]
    gain_threshold: f64,
}

impl Op for FindPersistence {
    const NAME: &'static str = "persistence";
    const REVISION: u32 = 2;
    const METHOD: Option<Method> = Method::new(
        "The number of factors was searched for by the persistence of factors in wider fits, with ELBO and BIC read at a gain of {gain_threshold} of the largest.",
        &[cite::CHEN],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Persistence>(
            "result.json",
            "The fits' criteria, the count readings, the profiles and the comparisons.",
        )
        .open(),
        Output::open_table(
            "summary.csv",
            "One row: the count readings, and K_p and its layer under each profile.",
        ),
        Output::open_table(
            "profiles.csv",
            "A row per profile: the persistent counts, K_p, its layer and g_CP.",
        ),
        Output::open_table(
            "comparisons.csv",
            "Each candidate K against the wider fits: congruence, RMSD and collision.",
        ),
        Output::open_table(
            "path.csv",
            "A row per K: ELBO and BIC, and the gains and agreement of the step to K + 1.",
        ),
        Output::KEPT.open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["profiles", "gain_threshold"];
    const FIGURES: &'static [FigureSpec] = &[
        COUNT.figure("gains", "Gain paths", |stage| {
            StageView::draw_first(featured(stage), gain_paths)
        }),
        COUNT.figure("persistence", "Persistence", |stage| {
            StageView::draw_first(featured(stage), grid)
        }),
    ];

    fn check(&self) -> Result<(), Invalid> {
        check_profiles(&self.profiles).map_err(|error| Invalid::new("profiles", error))?;
        Invalid::unless_share(self.gain_threshold, "gain_threshold")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let gathered = task.gather(&self.fits)?;
        let FitsByCount { members, sweep, .. } = FitsByCount::new(&gathered)?;
        let candidates = sweep.candidates(&self.profiles);
        let counts = sweep.count_evidence(self.gain_threshold);
        let comparisons = sweep.comparisons(candidates.clone(), &self.profiles);
        let result = Persistence {
            fits: sweep
                .counts()
                .map(|k| record(k, members.get(&k).copied()))
                .collect(),
            counts,
            gain_threshold: Some(self.gain_threshold),
            profiles: self
                .profiles
                .iter()
                .map(|profile| profile.evaluate(candidates.clone(), &comparisons, counts))
                .collect(),
            comparisons,
        };
        task.save("summary.csv", &result.summary_table())?;
        task.save("profiles.csv", &result.profiles_table())?;
        task.save("comparisons.csv", &result.comparisons_table())?;
        task.save("path.csv", &path_table(&result.fits, &sweep))?;
        task.keep(&Gains {
            first_k: sweep.counts().start,
            shares: sweep.gains(),
            threshold: self.gain_threshold,
        })?;
        task.save("result.json", &result)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        if !results.is_final {
            return Ok(Vec::new());
        }
        let searches = results.load::<Persistence>("result.json")?;
        let counts = searches
            .iter()
            .flat_map(|(_, it)| &it.profiles)
            .filter_map(|it| Some(it.k? as f64));
        let sentence = match span(counts, 0) {
            Some(counts) => format!("Where a factor count persists in wider fits, it is {counts}."),
            None => "No factor count persists in wider fits.".into(),
        };
        Ok(Vec::from_iter(searches.first().map(|_| {
            Finding::result(sentence).shown_in("profiles.csv")
        })))
    }
}

fn record(k: usize, member: Option<&Member<Fit>>) -> FitRecord {
    let unavailable = member.map_or(Some("the sweep has no such fit".into()), |member| {
        usable(member).err()
    });
    match member.map(|member| &member.value) {
        Some(Ok(Fit { outcome, .. })) => FitRecord {
            k,
            iterations: outcome.iterations.clone(),
            converged: outcome.converged,
            elbo: Some(outcome.elbo),
            bic: Some(outcome.statistics.bic),
            parameters: Some(outcome.statistics.parameters),
            unavailable,
        },
        _ => FitRecord {
            k,
            unavailable,
            ..FitRecord::default()
        },
    }
}

fn path_table(fits: &[FitRecord], sweep: &Sweep) -> Table {
    let mut table = Table::default();
    let gains = sweep.gains();
    for (step, fit) in fits.iter().enumerate() {
        let [elbo_gain, bic_gain] = gains
            .each_ref()
            .map(|gains| Some(100.0 * (*gains.get(step)?)?));
        let next = sweep
            .compare(fit.k, fit.k + 1)
            .map(|comparison| comparison.agreement);
        let (phi, rmsd, collision) = (
            next.map(|next| next.phi),
            next.map(|next| next.rmsd),
            next.map(|next| next.collision),
        );
        table.add(record![
            "k" = fit.k,
            "elbo" = fit.elbo,
            "bic" = fit.bic,
            "parameters" = fit.parameters,
            "elbo_gain_percent" = elbo_gain,
            "bic_gain_percent" = bic_gain,
            "phi" = phi,
            "rmsd" = rmsd,
            "collision" = collision,
            UNAVAILABLE = fit.unavailable.as_ref()
        ]);
    }
    table
}

/// What each step from K to K + 1 gains in ELBO and in BIC, as a share of the largest gain.
#[derive(Serialize, Deserialize)]
struct Gains {
    first_k: usize,
    shares: [Vec<Option<f64>>; 2],
    threshold: f64,
}

/// The specifications that a later stage picks out, or else all.
fn featured(stage: StageView<'_>) -> impl Iterator<Item = TaskView<'_>> {
    let picked = stage.picked();
    stage
        .available()
        .filter(move |task| picked.is_empty() || picked.contains(&task.position()))
}

fn gain_paths(task: TaskView) -> Result<Option<Figure>> {
    let Gains {
        first_k,
        shares,
        threshold,
    } = task.kept()?;
    let line = |(name, shares): (&str, Vec<Option<f64>>)| {
        Series::line(
            name,
            (first_k..).zip(shares.into_iter().map(|it| Some(100.0 * it?))),
        )
    };
    let percent = (threshold * 1e4).round() / 100.0;
    let plot = Plot {
        x: Axis::new("K, for the step to K + 1", &[]),
        y: Vertical::Numbers(Axis::new("gain, % of the largest", &[0.0, 100.0])),
        series: ["ELBO", "BIC"].into_iter().zip(shares).map(line).collect(),
        threshold: Some((percent, format!("{percent}%"))),
    };
    let caption = "What one more factor gains in ELBO and in BIC. A criterion reads its count where its gains fall below the line.";
    task.figure(caption, plot.draw(), "path.csv")
}

fn grid(task: TaskView) -> Result<Option<Figure>> {
    let result: Persistence = task.load("result.json")?;
    let horizon = result
        .comparisons
        .iter()
        .map(|it| it.wider.saturating_sub(it.k))
        .max()
        .unwrap_or_default();
    let tile = |k: usize, wider: usize| match result
        .comparisons
        .iter()
        .find(|it| (it.k, it.wider) == (k, wider))
    {
        None => Tile::blank(),
        Some(found) if found.agreement.collision => Tile::new(VERMILION.at(0.45), "×"),
        Some(found) => Tile::new(
            BLUE.at((found.agreement.phi - 0.5) * 2.0),
            format!("{:.2}", found.agreement.phi),
        ),
    };
    let row = |k: usize| {
        let profiles = result
            .profiles
            .iter()
            .filter(|profile| profile.persistent.contains(&k));
        let names = profiles.map(|it| {
            format!(
                "({}, {}){}",
                it.cutoff,
                it.horizon,
                if it.k == Some(k) { "*" } else { "" }
            )
        });
        Row {
            label: format!("K = {k}"),
            note: Vec::from_iter(names).join(" "),
            tiles: (1..=horizon).map(|more| tile(k, k + more)).collect(),
        }
    };
    let counts = result
        .fits
        .iter()
        .map(|fit| fit.k)
        .filter(|&k| result.comparisons.iter().any(|it| it.k == k));
    let grid = Grid {
        columns: (1..=horizon).map(|more| format!("K + {more}")).collect(),
        rows: counts.map(row).collect(),
        legend: vec![
            (Tile::new(BLUE.at(0.8), "0.90"), "least congruence"),
            (Tile::new(VERMILION.at(0.45), "×"), "collision"),
        ],
    };
    let caption = "How well each fit's factors come back in wider fits. At the right are the profiles (cutoff, horizon) under which that K persists; a star marks the profile's count.";
    Ok((horizon > 0).then(|| Figure::new(caption, grid.draw(), result.comparisons_table())))
}
