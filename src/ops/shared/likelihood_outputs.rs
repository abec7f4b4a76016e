//! The outputs of the ops that give persons' log-likelihoods.

use crate::values::likelihoods::Likelihoods;
use flow::engine::Output;
use tables::table::Table;

pub const SUMMARY: Output = Output::of::<Table>(
    "summary.csv",
    "One row: the persons and their total log-likelihood.",
)
.open();

pub const LIKELIHOODS: Output = Output::of::<Likelihoods>(
    "persons.csv",
    "Each person's log-likelihood and number of scored answers.",
)
.personal();
