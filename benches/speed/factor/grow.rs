//! The ops of `grow.toml` through the real binary: at ten times the rows, and then at ten times the items and factors too.

use super::bank::Bank;
use crate::measure::{Outcome, Usage, itemflow, measure};
use crate::tables::Growths;
use serde_json::Value;
use std::fs;
use std::path::Path;

/// Words, items and factors. There are a fifth as many persons as words.
const SIZES: [[usize; 3]; 3] = [[2_000, 40, 3], [20_000, 40, 3], [20_000, 400, 30]];
const MORE_ROWS: &str = "2,000 → 20,000 words, 400 → 4,000 persons";
const MORE_ITEMS: &str = "40 → 400 items, K = 3 → 30";

/// Stages of `grow.toml` that share a row of the table, and what to call them. The first reads the file of scores in.
const READING_ROWS: [(&str, &[&str]); 10] = [
    ("reading scores in, and `subsample`", &["subsample"]),
    ("`factor`, 400 iterations", &["capped"]),
    (
        "`factor` on incomplete ratings, 40 iterations",
        &["capped_ratings"],
    ),
    (
        "`marginal_shape`, `profile_concentration`",
        &["marginal_shape", "profile_concentration"],
    ),
    ("`efa`", &["efa"]),
    (
        "`parallel_analysis`, 20 replications",
        &["parallel_analysis"],
    ),
    ("`compare_pairs`", &["compare_pairs"]),
    ("`verdict`", &["verdict"]),
    ("`item_analysis`", &["item_analysis"]),
    ("`short_form`", &["short_form"]),
];

/// Rows that are timed at the two numbers of items alone. One with no name only makes what later ones read.
const OTHER_ROWS: [(&str, &[&str]); 22] = [
    ("`design`, with central anchors", &["central"]),
    ("`pseudo_factor`", &["pseudo_factor"]),
    ("`near_duplicates`", &["near_duplicates"]),
    ("`clusters`, 20 starts", &["clusters"]),
    ("`factor`, three fits to convergence", &["sweep"]),
    (
        "`persistence`, `census`, `count_stability`",
        &["persistence", "census", "count_stability"],
    ),
    ("`markers`", &["markers"]),
    ("`factor`, four fits with the rank count", &["step2"]),
    (
        "`compare_structures`, `adopt`, `q_matrix`",
        &["compare_structures", "adopt", "q_matrix"],
    ),
    (
        "`compare`, `cell_stability`",
        &["compare", "cell_stability"],
    ),
    (
        "`composition`, `examples`, `q_screen`",
        &["composition", "examples", "q_screen"],
    ),
    ("`covariance_residuals`", &["covariance_residuals"]),
    ("", &["irt", "own_model"]),
    (
        "`residual_geometry`, 1,000 permutations",
        &["residual_geometry"],
    ),
    ("`predict_parameters`, 2 repeats", &["predict_parameters"]),
    (
        "`item_statistics`, `permute_q` with two fits, `compare_null`",
        &["item_statistics", "compare_null"],
    ),
    (
        "`split_persons`, `sum_folds`, `compare_held_out`, `compare_models`, with two fits",
        &["compare_held_out", "compare_models"],
    ),
    (
        "`replicate_weights`, `replicate_errors`, with five fits",
        &["replicate_errors"],
    ),
    ("`misspecify_q` 20 times, `score_q`", &["score_q"]),
    ("`place_items`, as many drafts as items", &["place_items"]),
    ("`calibrate`", &["calibrate"]),
    ("`predict_correlations`", &["predict_correlations"]),
];

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    let root = tempfile::tempdir()?;
    let folders = ["few", "long", "wide"].map(|name| root.path().join(name));
    for (folder, size) in folders.iter().zip(SIZES) {
        write_study(folder, size)?;
    }
    let [few, long, wide] = &folders;
    for (work, stages) in READING_ROWS {
        let (few, long, wide) = (run(few, stages)?, run(long, stages)?, run(wide, stages)?);
        growths.add(work, MORE_ROWS, &few, &long);
        growths.add(work, MORE_ITEMS, &long, &wide);
    }
    for (work, stages) in OTHER_ROWS {
        let (long, wide) = (run(long, stages)?, run(wide, stages)?);
        if !work.is_empty() {
            growths.add(work, MORE_ITEMS, &long, &wide);
        }
    }
    Ok(())
}

fn write_study(folder: &Path, [words, items, k]: [usize; 3]) -> Outcome<()> {
    fs::create_dir(folder)?;
    let mut bank = Bank::write(folder, items, k)?;
    bank.write_scores(&folder.join("scores.csv"), words)?;
    bank.write_ratings(&folder.join("ratings.csv"), words / 5)?;
    bank.write_answers(&folder.join("answers.csv"), 1_000)?;
    let schools = (0..1_000).map(|person| format!("r{person},{}\n", person % 5));
    fs::write(
        folder.join("schools.csv"),
        format!("person,school\n{}", String::from_iter(schools)),
    )?;
    let vars = format!(
        "[vars]\ngroups = {k}\nwider = {}\nwidest = {}\n",
        k + 1,
        k + 2
    );
    Ok(fs::write(
        folder.join("p.toml"),
        vars + include_str!("grow.toml"),
    )?)
}

/// Runs these stages, each of which must have work to do and must give its results.
fn run(folder: &Path, stages: &[&str]) -> Outcome<Usage> {
    let only = stages.iter().flat_map(|&stage| ["--only", stage]);
    let usage = measure(itemflow(folder, &["run", "p.toml", "--json"]).args(only))?;
    let counts: Value = serde_json::from_str(&usage.stdout)?;
    if counts["unavailable"] != 0 || stages.iter().any(|&it| counts["stages"][it]["ran"] == 0) {
        return Err(format!("{stages:?} did not all run to a result: {counts}").into());
    }
    Ok(usage)
}
