//! How well two maps agree: as columns, and over many comparisons as a finding and a figure.

use crate::ops::prelude::*;
use numerics::factor::alignment::Alignment;
use numerics::factor::stability::SupportAgreement;
use report::drawing::dots::dots;
use report::drawing::plot::Axis;

const GENERAL_R: &str = "general_r";
const LEAST_CONGRUENCE: &str = "min_group_phi";
const COLLISION: &str = "collision";
/// Where a row compares two gathered fits, these name them.
pub const PAIR_COLUMNS: [&str; 2] = ["first", "second"];
pub const AGREEMENT_COLUMNS: [&str; 9] = [
    GENERAL_R,
    "general_phi",
    LEAST_CONGRUENCE,
    "max_group_rmsd",
    COLLISION,
    "free_cells",
    "pip_r",
    "agreement",
    "jaccard",
];

/// Each of [`AGREEMENT_COLUMNS`] with its value. A collision leaves the groups' empty.
pub fn agreement_columns(
    alignment: &Alignment,
    support: Option<SupportAgreement>,
) -> impl Iterator<Item = (&'static str, Cell)> + use<> {
    let (general, least) = (alignment.general, alignment.least_congruence());
    AGREEMENT_COLUMNS.into_iter().zip(row![
        general.and_then(|pair| pair.correlation),
        general.map(|pair| pair.congruence),
        least,
        least.map(|_| alignment.agreement.rmsd),
        alignment.agreement.collision,
        support.map(|it| it.cells),
        support.and_then(|it| it.pip_correlation),
        support.and_then(|it| it.agreement),
        support.and_then(|it| it.jaccard),
    ])
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MapAgreement {
    pub general_r: Option<f64>,
    pub least_congruence: Option<f64>,
    collision: bool,
}

/// Each comparison with its name.
pub type Comparisons = Vec<(String, MapAgreement)>;

impl MapAgreement {
    pub fn of(alignment: &Alignment) -> Self {
        Self {
            general_r: alignment.general.and_then(|pair| pair.correlation),
            least_congruence: alignment.least_congruence(),
            collision: alignment.agreement.collision,
        }
    }

    /// The rows of a table that has [`AGREEMENT_COLUMNS`], as a stack of comparisons does.
    pub fn rows_of(table: &Table) -> impl Iterator<Item = (Option<String>, Self)> {
        let at = |name| table.columns().iter().position(|it| it == name);
        let [general, least, collision] = [GENERAL_R, LEAST_CONGRUENCE, COLLISION].map(at);
        let pair = PAIR_COLUMNS.map(at);
        table
            .rows()
            .iter()
            .filter(move |_| least.is_some())
            .map(move |row| {
                let number = |at: Option<usize>| row[at?].number();
                let [first, second] = pair.map(|at| Some(row[at?].text().replace('=', " ")));
                let agreement = Self {
                    general_r: number(general),
                    least_congruence: number(least),
                    collision: number(collision) == Some(1.0),
                };
                (
                    first.zip(second).map(|(a, b)| format!("{a} against {b}")),
                    agreement,
                )
            })
    }
}

pub fn finding(all: &[MapAgreement]) -> Option<Finding> {
    let general = span(all.iter().filter_map(|it| it.general_r), 2)
        .map(|r| format!("the general factors correlate at {r}"));
    let groups = span(all.iter().filter_map(|it| it.least_congruence), 2)
        .map(|phi| format!("the least congruence of a group factor is {phi}"));
    let parts = Vec::from_iter(general.into_iter().chain(groups)).join(", and ");
    let mut text = format!("Over {} of maps", counted(all.len(), "comparison"));
    text += &match all.iter().filter(|it| it.collision).count() {
        0 if parts.is_empty() => return None,
        0 => format!(", {parts}."),
        count if parts.is_empty() => format!(", two factors take the same partner in {count}."),
        count => format!(", {parts}. In {count} of them two factors take the same partner."),
    };
    Some(Finding::result(text))
}

pub const fn figure_spec(draw: Draw) -> FigureSpec {
    ROBUSTNESS.figure("sensitivity", "Agreement between maps", draw)
}

/// `None` for fewer than two.
pub fn figure(comparisons: Comparisons) -> Option<Figure> {
    let mut data = Table::new(["comparison", GENERAL_R, LEAST_CONGRUENCE, COLLISION]);
    let rows = comparisons.into_iter().map(|(name, it)| {
        data.push(row![&name, it.general_r, it.least_congruence, it.collision]);
        (
            name + if it.collision { " ×" } else { "" },
            [it.general_r, it.least_congruence],
        )
    });
    let measures = ["general factor's r", "least group congruence"];
    let drawing = dots(measures, rows, Axis::new("agreement", &[1.0]), None)?;
    let caption = "A row for each comparison. A cross marks a collision, where two group factors take the same partner.";
    (data.rows().len() > 1).then(|| Figure::new(caption, drawing, data))
}
