//! The parameters of EM that the response models' ops flatten into their own, with their defaults, checks and openness.

use crate::ops::prelude::*;
use numerics::response::Controls;
use numerics::response::gdina::{Form, ItemModel, Settings};

const MAX_STARTS: usize = 1_000;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct EmControls {
    /// EM has converged when a plain step moves no probability, or in `irt` no slope or intercept, by this much.
    pub tolerance: f64,
    /// The most EM steps.
    max_iterations: usize,
    /// Lets a fit that has not converged by then go on, to five times as many steps.
    longer_run: bool,
    /// Extrapolates EM, never lowering the likelihood. `false` is plain EM.
    accelerate: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct GdinaControls {
    /// Takes R's defaults in place of ours: no monotonicity, one start and one search, no restarts, and plain EM to 1e-4 or 2,000 steps.
    like_r: bool,
    /// Holds each item's chance of success from falling when one more attribute is mastered. `false` is R's model.
    monotone: bool,
    #[serde(flatten)]
    pub em: EmControls,
    /// The number of starts of a fit: a fixed one (in `hull`, only in the first search), and the rest seeded.
    /// The best at a tolerance of 1e-4 is carried on.
    pub starts: usize,
    /// Seeds the starts after the first, and any restarts.
    seed: u64,
}

/// The `OPEN_PARAMETERS` of an op: those of the controls that it flattens, and its own.
macro_rules! open_parameters {
    (EmControls $(, $own:literal)*) => {
        &["tolerance", "max_iterations", "longer_run", "accelerate" $(, $own)*]
    };
    (IrtModels $(, $own:literal)*) => {
        open_parameters!(EmControls, "model", "item_models", "slope_prior", "guessing_prior" $(, $own)*)
    };
    (GdinaControls $(, $own:literal)*) => {
        open_parameters!(EmControls, "like_r", "monotone", "starts", "seed" $(, $own)*)
    };
}
pub(crate) use open_parameters;

/// The `PRESET` of an op that flattens `GdinaControls`, with R's default for a parameter of its own.
macro_rules! like_r {
    ($own:literal) => {
        Some(Preset {
            switch: "like_r",
            defaults: concat!(
                "monotone = false\nstarts = 1\naccelerate = false\n",
                "tolerance = 1e-4\nmax_iterations = 2000\nlonger_run = false\n",
                $own
            ),
        })
    };
}
pub(crate) use like_r;

impl Default for EmControls {
    fn default() -> Self {
        let controls = Controls::default();
        Self {
            tolerance: controls.tolerance,
            max_iterations: controls.max_iterations,
            longer_run: controls.longer_run,
            accelerate: controls.accelerate,
        }
    }
}

impl EmControls {
    pub fn controls(&self) -> Controls {
        Controls {
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            longer_run: self.longer_run,
            accelerate: self.accelerate,
        }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let in_range = self.tolerance > 0.0 && self.tolerance < 1.0;
        Invalid::unless(in_range, "tolerance", "must be above 0 and below 1")?;
        Invalid::if_zero(self.max_iterations, "max_iterations")
    }
}

impl Default for GdinaControls {
    fn default() -> Self {
        let settings = Settings::default();
        Self {
            like_r: false,
            monotone: settings.form.monotone,
            em: EmControls::default(),
            starts: settings.starts,
            seed: settings.seed,
        }
    }
}

impl GdinaControls {
    /// With the saturated distribution, and no restarts.
    pub fn settings(&self, model: ItemModel) -> Settings {
        let monotone = self.monotone;
        Settings {
            form: Form { model, monotone },
            controls: self.em.controls(),
            starts: self.starts,
            restarts: 0,
            seed: self.seed,
            ..Settings::default()
        }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        self.em.check()?;
        check_starts(self.starts, "starts")
    }
}

/// Checks a parameter that says how often a fit or a search starts afresh.
pub fn check_starts(count: usize, parameter: &str) -> Result<(), Invalid> {
    let problem = format!("must be from 1 to the limit of {MAX_STARTS}");
    Invalid::unless((1..=MAX_STARTS).contains(&count), parameter, problem)
}
