//! The ops that score persons under a stored response model, and cross-validate with that.

mod compare_held_out;
mod score_persons;
mod split_persons;
mod sum_folds;

use crate::data::likelihoods::Likelihoods;
use flow::engine::{Catalog, Output};
use tables::table::Table;

pub fn register(catalog: Catalog) -> Catalog {
    catalog
        .op::<split_persons::SplitPersons>()
        .op::<score_persons::ScorePersons>()
        .op::<sum_folds::SumFolds>()
        .op::<compare_held_out::CompareHeldOut>()
}

const SUMMARY: Output = Output::of::<Table>(
    "summary.csv",
    "One row: the persons and their total log-likelihood.",
)
.open();

const LIKELIHOODS: Output = Output::of::<Likelihoods>(
    "persons.csv",
    "Each person's log-likelihood and number of scored answers.",
)
.personal();
