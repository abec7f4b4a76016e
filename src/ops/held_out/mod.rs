//! The ops that cross-validate response models over persons.

mod compare_held_out;
mod score_persons;
mod split_persons;
mod sum_folds;

use crate::data::likelihoods::Likelihoods;
use crate::data::table::Table;
use crate::engine::{Catalog, Halt, Output, Task};

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<split_persons::SplitPersons>()
        .op::<score_persons::ScorePersons>()
        .op::<sum_folds::SumFolds>()
        .op::<compare_held_out::CompareHeldOut>()
}

const LIKELIHOODS: &[Output] = &[
    Output::of::<Table>(
        "summary.csv",
        "One row: the persons and their total log-likelihood.",
    ),
    Output::of::<Likelihoods>("persons.csv", "Each person's log-likelihood.").personal(),
];

fn save_likelihoods(task: &Task, likelihoods: &Likelihoods) -> Result<(), Halt> {
    task.save("summary.csv", &likelihoods.summary())?;
    task.save("persons.csv", likelihoods)
}
