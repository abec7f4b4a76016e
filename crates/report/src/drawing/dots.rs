//! A dot chart: a named row for each thing, with a dot for each measure of it.

use super::Drawing;
use super::plot::{Axis, Plot, Series, Vertical};

/// A figure with more rows than this says no more than its table.
pub const MOST_ROWS: usize = 120;

/// `None` if there is nothing to draw, or too much. `threshold` is a dashed line and its label.
pub fn dots<const N: usize>(
    measures: [&str; N],
    rows: impl IntoIterator<Item = (String, [Option<f64>; N])>,
    x: Axis,
    threshold: Option<(f64, String)>,
) -> Option<Drawing> {
    let (labels, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let series = measures.iter().enumerate().map(|(measure, &name)| Series {
        name: name.into(),
        points: (values.iter().zip(0_u32..))
            .filter_map(|(row, at)| Some([row[measure].filter(|it| it.is_finite())?, at.into()]))
            .collect(),
        joined: false,
    });
    let series = Vec::from_iter(series.filter(|series| !series.points.is_empty()));
    let is_worth = !series.is_empty() && labels.len() <= MOST_ROWS;
    let y = Vertical::Rows(labels);
    is_worth.then(|| {
        Plot {
            x,
            y,
            series,
            threshold,
        }
        .draw()
    })
}
