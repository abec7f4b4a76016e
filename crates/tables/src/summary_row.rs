//! Tells a row of totals or means, which someone added below a matrix, from a row of data.

use ndarray::{ArrayView2, Axis};

const NAMES: [&str; 24] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "mean",
    "average",
    "median",
    "sd",
    "n",
    "count",
    "all",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "somme",
    "means",
    "averages",
    "overall average",
    "group average",
    "class average",
    "mittelwert",
    "durchschnitt",
    "gemiddelde",
];
/// Allows for a spreadsheet's rounding, as a share of a column's range.
const ROUNDING: f64 = 0.01;

fn is_name(label: &str) -> bool {
    let label = label.trim_end_matches(':');
    NAMES.iter().any(|name| name.eq_ignore_ascii_case(label))
}

/// Whether a label says that its row sums up others, and is unlikely to be someone's initials.
pub fn names_summary(label: &str) -> bool {
    (label.len() > 3 || label.eq_ignore_ascii_case("sum")) && is_name(label)
}

/// Most of the names are also words of a corpus. So the last row must also be the only one
/// with a capital, or hold the sums or the means of the others.
pub fn ends_in_summary(labels: &[String], values: ArrayView2<f64>) -> bool {
    let Some((last, others)) = labels.split_last().filter(|_| !values.is_empty()) else {
        return false;
    };
    let has_capital = |label: &String| label.starts_with(char::is_uppercase);
    if !is_name(last) || others.len() < 2 {
        return false;
    }
    let (above, summary) = values.split_at(Axis(0), others.len());
    let holds = |divisor: f64| {
        above
            .columns()
            .into_iter()
            .zip(summary)
            .all(|(column, found)| {
                let range = column.fold(f64::MIN, |it, x| it.max(*x))
                    - column.fold(f64::MAX, |it, x| it.min(*x));
                (column.sum() / divisor - found).abs() <= ROUNDING * range
            })
    };
    has_capital(last) && others.iter().all(|it| is_name(it) || !has_capital(it))
        || holds(1.0)
        || holds(others.len() as f64)
}
