//! About how many bytes each job on responses holds at its peak, so that one too large can be refused before it starts.

use super::gdina::{MAX_JOINT_CLASSES, MAX_JOINT_PARAMETERS, Settings};
use super::goodness::{ClassModel, MAX_MOMENTS};
use super::invariance::Pooled;
use super::irt::{Grid, Item, PATTERNS_AT_ONCE};
use super::{Patterns, Requirements};

const NUMBER: u64 = size_of::<f64>() as u64;
/// For each parameter, the numbers that the accelerator and the model keep.
const NUMBERS_PER_PARAMETER: u64 = 70;
/// A row of a table of results, as cells, as text and as JSON.
const ROW: u64 = 600;

/// Finding the distinct patterns.
pub fn patterns(persons: usize, items: usize, answers: usize) -> u64 {
    persons as u64 * (2 * items as u64 + 100) + 12 * answers as u64
}

/// A G-DINA fit from its starts, with its standard errors, residuals, classification and tables.
pub fn gdina(patterns: &Patterns, q: &Requirements, settings: &Settings) -> u64 {
    let (items, cells) = (patterns.items() as u64, cells(q));
    let parameters = cells + q.classes() as u64;
    // The probabilities, the counts and the probabilities' logarithms; the items' groups take up to half as much as one of them.
    let table = class_table(patterns.items(), q.classes());
    let model = 7 * table / 2 + NUMBER * NUMBERS_PER_PARAMETER * parameters;
    let at_once = settings.starts.clamp(1, rayon::current_num_threads()) as u64;
    let starts = at_once * model + NUMBER * settings.starts as u64 * parameters;

    let of_items = (0..patterns.items()).map(|item| settings.item_parameters(q, item));
    let joint = Some(of_items.sum::<usize>()).filter(|&size| size <= MAX_JOINT_PARAMETERS);
    let joint = joint.map_or(0, |size| size + q.classes().min(MAX_JOINT_CLASSES));
    let matrices = 10 * NUMBER * (joint as u64).max(items).pow(2);
    let results = model + table + matrices + ROW * parameters + scores(patterns, q.attributes());
    plan(patterns) + starts.max(results)
}

/// Classifying persons under given estimates.
pub fn classification(patterns: &Patterns, classes: usize) -> u64 {
    2 * class_table(patterns.items(), classes) + scores(patterns, classes.max(1).ilog2() as usize)
}

/// An IRT fit with its standard errors, on the nodes that slopes of 3 would need.
pub fn irt(patterns: &Patterns, parameters: usize) -> u64 {
    let (items, rows) = (patterns.items(), patterns.answer_rows());
    let nodes = 61 + 30 * (rows - items).isqrt();
    let matrices = 8 * NUMBER * (parameters as u64).pow(2);
    // The scores of each parameter and the counts of each pair of answers, by category, and the posteriors.
    let most = (0..items)
        .map(|item| patterns.categories(item))
        .max()
        .unwrap_or(0);
    let posteriors =
        usize::from(parameters > 2 * items) * patterns.distinct().min(PATTERNS_AT_ONCE);
    let tables = NUMBER * (nodes * ((6 + most) * rows + 2 * most * parameters + posteriors)) as u64;
    plan(patterns) + tables + matrices + scores(patterns, 0)
}

/// An IRT fit of several factors; with no parameters, scoring under one.
pub fn mirt(patterns: &Patterns, factors: usize, parameters: usize) -> u64 {
    let threads = rayon::current_num_threads() as u64;
    let nodes = 4096 * (2 * patterns.items() + 40 * factors) as u64;
    let gradients = (patterns.distinct() * parameters / 128) as u64;
    let matrices = (6 + 2 * threads) * (parameters as u64).pow(2);
    NUMBER * (threads * nodes + gradients + matrices) + scores(patterns, 3 * factors)
}

/// θ under given estimates.
pub fn abilities(patterns: &Patterns, items: &[Item]) -> u64 {
    class_table(patterns.answer_rows(), Grid::for_scoring(items).nodes()) + scores(patterns, 0)
}

/// The residual correlations under given estimates, with their table.
pub fn residual_correlations(patterns: &Patterns, items: &[Item]) -> u64 {
    abilities(patterns, items) + ROW / 3 * (items.len() as u64).pow(2)
}

/// The absolute fit of a model, with its table of pairs.
pub fn goodness(patterns: &Patterns, model: &dyn ClassModel) -> u64 {
    let (items, classes) = (patterns.items() as u64, model.prior().len() as u64);
    let answers = patterns.answer_rows() as u64;
    let in_booklets =
        (patterns.booklets().iter()).map(|it| patterns.items_of(it.start).len().pow(2) as u64);
    let pairs = in_booklets.sum::<u64>().min(items * items) / 2;
    let (moments, parameters) = (
        (answers + pairs).min(MAX_MOMENTS as u64),
        model.size() as u64,
    );
    // An item's derivatives are held together, and under G-DINA it can have 256.
    let tables = classes * (4 * answers + 2 * parameters.min(256));
    let m2 = moments * (3 * moments + 2 * classes + 3 * parameters + 2048);
    plan(patterns) + NUMBER * (tables + 12 * items * items + m2) + ROW * pairs
}

/// The groups' patterns, and a multiple-group fit on each thread.
pub fn invariance(all: &Patterns, pooled: &Pooled, groups: usize) -> u64 {
    let parameters = pooled.start().len() as u64;
    let of_group = 2 * class_table(all.answer_rows(), pooled.classes())
        + NUMBER * NUMBERS_PER_PARAMETER * parameters;
    let fit = groups as u64 * of_group + scores(all, 0);
    let sorting = patterns(all.persons(), all.items(), 0);
    sorting
        + 2 * plan(all)
        + (1 + rayon::current_num_threads() as u64) * fit
        + ROW * groups as u64 * parameters
}

/// Simulated responses as cells and as text, and the table of the true probabilities.
pub fn simulation(q: &Requirements, persons: usize) -> u64 {
    persons as u64 * (6 * q.rows().len() as u64 + 100) + ROW * cells(q)
}

/// The number of success probabilities.
fn cells(q: &Requirements) -> u64 {
    q.rows().iter().map(|row| 1 << row.len()).sum()
}

fn class_table(items: usize, classes: usize) -> u64 {
    NUMBER * 2 * items as u64 * classes as u64
}

/// The plan of shared products, while it is made.
fn plan(patterns: &Patterns) -> u64 {
    let answers = (0..patterns.distinct()).map(|pattern| patterns.answers(pattern).len());
    20 * answers.sum::<usize>() as u64
}

fn scores(patterns: &Patterns, attributes: usize) -> u64 {
    NUMBER * patterns.distinct() as u64 * (attributes as u64 + 4)
}
