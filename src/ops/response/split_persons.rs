//! The `split_persons` op, which splits the persons into a training set and a held-out fold.

use crate::ops::prelude::*;
use numerics::statistics::random::{assign_folds, stream};

/// Deals the persons to folds of equal size at random, and holds one fold out.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct SplitPersons {
    /// The responses. From a plain file, persons with fewer than two answers are dropped.
    responses: Input<Responses>,
    /// The number of folds.
    folds: usize,
    /// The fold to hold out, from 1. Sweep it, as in `each.fold = "1:5"`.
    fold: usize,
    /// Seeds the deal, which is the same for every `fold`.
    #[serde_inline_default(SEED)]
    seed: u64,
}

impl Op for SplitPersons {
    const NAME: &'static str = "split_persons";
    const REVISION: u32 = 1;
    const METHOD: Option<Method> = Method::new(
        "Models were cross-validated over {folds} folds of the persons.",
        &[],
    );
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Responses>("training.csv", "The persons of the other folds.").personal(),
        Output::of::<Responses>("held_out.csv", "The persons of this fold.").personal(),
        Output::open_table("summary.csv", "One row: the size of each part."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["folds", "fold", "seed"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.folds >= 2, "folds", "must be at least 2")?;
        Invalid::unless(
            (1..=self.folds).contains(&self.fold),
            "fold",
            format!("must be from 1 to `folds`, which is {}", self.folds),
        )
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let responses = task.load(&self.responses)?;
        let (persons, folds) = (responses.persons.len(), self.folds);
        if persons < folds {
            let problem = format!("{persons} persons cannot fill {folds} folds; lower `folds`");
            return Err(task.blame(&self.responses, problem));
        }
        let fold_of = assign_folds(
            persons,
            folds,
            stream("itemflow person folds", self.seed, 0),
        );
        let is_held_out = |person: usize| fold_of[person] + 1 == self.fold;
        let training = responses.of_persons(|person| !is_held_out(person));
        let held_out = responses.of_persons(is_held_out);
        let summary = Table::single(record![
            "training_persons" = training.persons.len(),
            "held_out_persons" = held_out.persons.len()
        ]);
        task.save("training.csv", &training)?;
        task.save("held_out.csv", &held_out)?;
        task.save("summary.csv", &summary)
    }
}
