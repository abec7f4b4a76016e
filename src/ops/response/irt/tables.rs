//! The tables of an IRT fit, its `result.json`, and its figure.

use crate::ops::prelude::*;
use crate::ops::shared::fit_findings::FitStatus;
use crate::ops::shared::response_fit::FitStatistics;
use crate::ops::shared::sample::Sample;
use indexmap::IndexMap;
use numerics::response::irt::{self, Item, ItemErrors};
use report::drawing::plot::{Axis, Plot, Series, Vertical};

pub const INFORMATION: &str = "information.csv";

#[derive(Serialize)]
pub struct FitResult<'a> {
    #[serde(flatten)]
    pub statistics: FitStatistics,
    pub items: IndexMap<&'a ItemId, Option<&'a Estimates>>,
}

/// An item's estimates as they are reported.
#[derive(Serialize)]
pub struct Estimates {
    a: f64,
    pub se_a: Option<f64>,
    /// A binary item's only step.
    #[serde(flatten)]
    pub step: Option<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    g: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    se_g: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step>,
}

/// From one score to the next.
#[derive(Clone, Copy, Serialize)]
pub struct Step {
    d: f64,
    b: Option<f64>,
    se_d: Option<f64>,
    pub se_b: Option<f64>,
}

impl Estimates {
    pub fn new(item: &Item, errors: Option<&ItemErrors>) -> Self {
        let difficulties = item.difficulties();
        let step = |(at, d): (usize, f64)| Step {
            d,
            b: difficulties.get(at).copied(),
            se_d: errors.map(|it| it.intercepts[at]),
            se_b: errors.and_then(|it| it.difficulties.get(at).copied()),
        };
        let mut steps = Vec::from_iter(item.intercepts().into_iter().enumerate().map(step));
        Self {
            a: item.slope,
            se_a: errors.map(|it| it.slope),
            step: steps.pop_if(|_| item.categories() == 2),
            g: item.guessing(),
            se_g: errors.and_then(|it| it.guessing),
            steps,
        }
    }
}

/// The items with their estimates, which one that no one answered lacks.
pub struct FittedItems<'a> {
    pub sample: &'a Sample,
    pub curves: &'a [Item],
    pub estimates: &'a [Option<Estimates>],
}

impl FittedItems<'_> {
    pub fn items(&self) -> Table {
        let mut table = Table::new([
            "item", "answers", "a", "d", "b", "se_a", "se_d", "se_b", "boundary", "model", "g",
            "se_g",
        ]);
        for (place, id) in self.sample.items().iter().enumerate() {
            let mut cells = row![id, self.sample.patterns.answered(place)];
            if let Some(it) = &self.estimates[place] {
                let (step, curve) = (it.step, &self.curves[place]);
                cells.extend(row![
                    it.a,
                    step.map(|it| it.d),
                    step.and_then(|it| it.b),
                    it.se_a
                ]);
                cells.extend(row![
                    step.and_then(|it| it.se_d),
                    step.and_then(|it| it.se_b)
                ]);
                cells.extend(row![curve.on_boundary, curve.model.name(), it.g, it.se_g]);
            }
            table.push(cells);
        }
        table
    }

    /// `None` for binary responses.
    pub fn steps(&self) -> Option<Table> {
        let scores = self.sample.categories.as_ref()?.of(self.sample.items());
        let mut table = Table::new(["item", "score", "d", "b", "se_d", "se_b"]);
        for ((id, estimates), scores) in self.sample.items().iter().zip(self.estimates).zip(scores)
        {
            let steps = estimates
                .iter()
                .flat_map(|it| it.step.iter().chain(&it.steps));
            for (it, &score) in steps.zip(&scores[1..]) {
                table.push(row![id, i64::from(score), it.d, it.b, it.se_d, it.se_b]);
            }
        }
        Some(table)
    }

    /// The test's information, and each item's.
    pub fn information(&self) -> [Table; 2] {
        let (patterns, (points, by_item)) = (&self.sample.patterns, irt::information(self.curves));
        let mut of_test = Table::new(["theta", "information", "mean_information", "se"]);
        for (at, &theta) in points.iter().enumerate() {
            let of_items = by_item.iter().map(|information| information[at]);
            let share = |item: usize| patterns.answered(item) as f64 / patterns.persons() as f64;
            let mean: f64 = of_items
                .clone()
                .enumerate()
                .map(|(item, it)| share(item) * it)
                .sum();
            let error = Some(mean.sqrt().recip()).filter(|it| it.is_finite());
            of_test.push(row![theta, of_items.sum::<f64>(), mean, error]);
        }
        let mut of_items = Table::new(["item", "theta", "information"]);
        for (place, id) in self.sample.items().iter().enumerate() {
            let cells = points
                .iter()
                .zip(&by_item[place])
                .filter(|_| patterns.is_answered(place));
            cells.for_each(|(&theta, &information)| of_items.push(row![id, theta, information]));
        }
        [of_test, of_items]
    }
}

pub fn draw_information(task: TaskView) -> Result<Option<Figure>> {
    if task.kept::<FitStatus>()?.has_design() {
        return Ok(None);
    }
    let data = task.table(INFORMATION)?;
    let line = |name: &str, column: usize| Series {
        name: name.into(),
        points: Vec::from_iter(
            data.rows()
                .iter()
                .map(|row| [0, column].map(|at| row[at].number().unwrap_or(f64::NAN))),
        ),
        joined: true,
    };
    let mut series = vec![
        line("all items", 1),
        line("a person's items, on average", 2),
    ];
    series.dedup_by(|one, other| one.points == other.points);
    let plot = Plot {
        x: Axis::new("θ", &[]),
        y: Vertical::Numbers(Axis::new("information", &[0.0])),
        series,
        threshold: None,
    };
    let caption = "How precisely the test measures at each θ. The standard error is 1 over the root of the information.";
    Ok(Some(Figure::new(caption, plot.draw(), data)))
}
