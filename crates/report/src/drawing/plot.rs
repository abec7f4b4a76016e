//! Points and lines over a numeric horizontal axis, against numbers or named rows.

use super::colour::SERIES;
use super::{Drawing, FAINT, LINE, RULE, label, legend, px, row_label, tip, widest};
use maud::{Markup, html};

const WIDTH: f64 = 380.0;
const HEIGHT: f64 = 230.0;
/// With more points than this they are drawn small and translucent, and have no tips.
const CROWD: usize = 400;

pub struct Axis {
    pub title: String,
    /// Values that the axis must show, besides the points'.
    pub covers: Vec<f64>,
}

pub enum Vertical {
    Numbers(Axis),
    /// A point's `y` is then its row's position.
    Rows(Vec<String>),
}

pub struct Series {
    pub name: String,
    /// x and y. A line breaks at a point that is not finite.
    pub points: Vec<[f64; 2]>,
    pub joined: bool,
}

pub struct Plot {
    pub x: Axis,
    pub y: Vertical,
    pub series: Vec<Series>,
    /// A dashed line at this value of the measured axis: `y`, or `x` beside rows.
    pub threshold: Option<(f64, String)>,
}

impl Series {
    /// A line that breaks where a value is missing.
    pub fn line(name: &str, points: impl Iterator<Item = (usize, Option<f64>)>) -> Self {
        let points = points
            .map(|(x, y)| [x as f64, y.unwrap_or(f64::NAN)])
            .collect();
        Self {
            name: name.into(),
            points,
            joined: true,
        }
    }
}

impl Axis {
    pub fn new(title: &str, covers: &[f64]) -> Self {
        Self {
            title: title.into(),
            covers: covers.to_vec(),
        }
    }
}

/// Maps values to pixels, with ticks at round numbers.
struct Scale {
    values: [f64; 2],
    pixels: [f64; 2],
    ticks: Vec<(f64, String)>,
}

impl Scale {
    fn new(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> Self {
        let values = values.filter(|value| value.is_finite());
        let least = values.clone().reduce(f64::min).unwrap_or(0.0);
        let most = values.clone().fold(least, f64::max);
        let range = if most > least {
            most - least
        } else {
            least.abs().max(1.0)
        };
        let mut power = 10_f64.powf((range / 11.0).log10().floor());
        if values.clone().all(|value| value.fract() == 0.0) && range > 1.0 {
            power = power.max(1.0);
        }
        let most_ticks = if most.abs().max(least.abs()) < 100.0 {
            11.0
        } else {
            7.0
        };
        let mut steps = [1.0, 2.0, 5.0, 10.0].into_iter().map(|step| step * power);
        let step = steps
            .find(|step| range / step <= most_ticks)
            .unwrap_or(20.0 * power);
        let ends = [least - 0.04 * range, most + 0.04 * range];
        let places = (-step.log10().floor()).max(0.0) as usize;
        let ticks = (0..20).map(|at| ((ends[0] / step).ceil() + f64::from(at)) * step + 0.0);
        let ticks = ticks
            .filter(|tick| *tick <= ends[1])
            .map(|tick| (tick, format!("{tick:.places$}")));
        Self {
            values: ends,
            pixels,
            ticks: ticks.collect(),
        }
    }

    fn of(&self, value: f64) -> f64 {
        let share = (value - self.values[0]) / (self.values[1] - self.values[0]);
        px(self.pixels[0] + share * (self.pixels[1] - self.pixels[0]))
    }
}

/// A circle, a square, a diamond or a triangle, hollow for every other series so that one cannot hide another.
fn marker(series: usize, [x, y]: [f64; 2], size: f64, about: &str) -> Markup {
    let (half, wide) = (px(size * 0.9), px(size * 1.25));
    let shape = match series % 4 {
        0 => format!(
            "m-{size} 0a{size} {size} 0 1 0 {0} 0a{size} {size} 0 1 0-{0} 0",
            2.0 * size
        ),
        1 => format!("m-{half}-{half}h{0}v{0}h-{0}z", 2.0 * half),
        2 => format!("m0-{wide}l{wide} {wide}l-{wide} {wide}l-{wide}-{wide}z"),
        _ => format!("m0-{wide}l{wide} {0}h-{1}z", 2.0 * size, 2.0 * wide),
    };
    html! { path d={"M" (x) " " (y) (shape)} { (tip(about)) } }
}

fn in_style(series: usize, opacity: f64, marks: Markup) -> Markup {
    let colour = SERIES[series % SERIES.len()];
    let filled = if series.is_multiple_of(2) {
        opacity
    } else {
        0.0
    };
    html! { g fill=(colour) fill-opacity=(filled) stroke=(colour) stroke-opacity=(opacity) stroke-width="1.4" { (marks) } }
}

impl Plot {
    pub fn draw(&self) -> Drawing {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let threshold = self.threshold.as_ref().map(|(value, _)| *value);
        let (left, height, has_rows) = match &self.y {
            Vertical::Numbers(_) => (58.0, HEIGHT, false),
            Vertical::Rows(rows) => (widest(rows) + 14.0, LINE * rows.len() as f64, true),
        };
        let (right, width) = (left + WIDTH, left + WIDTH + 16.0);
        let named = self
            .series
            .iter()
            .enumerate()
            .filter(|_| self.series.len() > 1);
        let keys = named.map(|(at, series)| {
            (
                in_style(at, 1.0, marker(at, [6.0, 9.0], 4.0, "")),
                series.name.as_str(),
            )
        });
        let (legend, legend_height) = legend(keys, 12.0, width);
        let top = legend_height
            + if has_rows && threshold.is_some() {
                16.0
            } else {
                6.0
            };
        let bottom = top + height;
        let across = points()
            .map(|point| point[0])
            .chain(self.x.covers.iter().copied());
        let x = Scale::new(across.chain(threshold.filter(|_| has_rows)), [left, right]);
        let y = match &self.y {
            Vertical::Numbers(axis) => {
                let upward = points()
                    .map(|point| point[1])
                    .chain(axis.covers.iter().copied());
                Scale::new(upward.chain(threshold), [bottom, top])
            }
            Vertical::Rows(rows) => Scale {
                values: [-0.5, rows.len() as f64 - 0.5],
                pixels: [top, bottom],
                ticks: rows
                    .iter()
                    .zip(0_u32..)
                    .map(|(row, at)| (at.into(), row.clone()))
                    .collect(),
            },
        };
        let is_crowded = points().count() > CROWD;
        let body = html! {
            (legend)
            @for (value, text) in &y.ticks {
                path d={"M" (px(left)) " " (y.of(*value)) "H" (px(right))} stroke=(RULE) {}
                (row_label(left - 6.0, y.of(*value), text, if has_rows { text } else { "" }))
            }
            path d={"M" (px(left)) " " (px(bottom)) "H" (px(right))} stroke=(FAINT) {}
            @for (value, text) in &x.ticks {
                path d={"M" (x.of(*value)) " " (px(bottom)) "v4"} stroke=(FAINT) {}
                text x=(x.of(*value)) y=(px(bottom + 16.0)) text-anchor="middle" { (text) }
            }
            text x=(px(left + WIDTH / 2.0)) y=(px(bottom + 33.0)) text-anchor="middle" fill=(FAINT) { (self.x.title) }
            @if let Vertical::Numbers(axis) = &self.y {
                text transform={"translate(13 " (px(top + height / 2.0)) ") rotate(-90)"} text-anchor="middle" fill=(FAINT) { (label(&axis.title)) }
            }
            @if let Some((value, text)) = &self.threshold {
                @let (line, [text_x, text_y], anchor) = match has_rows {
                    true => (format!("M{} {}V{}", x.of(*value), px(top), px(bottom)), [x.of(*value), top - 4.0], "middle"),
                    false => (format!("M{} {}H{}", px(left), y.of(*value), px(right)), [right, y.of(*value) - 4.0], "end"),
                };
                path d=(line) stroke=(FAINT) stroke-dasharray="5 4" stroke-width="1.3" {}
                text x=(px(text_x)) y=(px(text_y)) text-anchor=(anchor) fill=(FAINT) { (text) }
            }
            @for (at, series) in self.series.iter().enumerate() {
                (in_style(at, if is_crowded { 0.45 } else { 1.0 }, self.marks(at, series, [&x, &y], is_crowded)))
            }
        };
        Drawing {
            table: None,
            width,
            height: bottom + 40.0,
            body,
        }
    }

    fn marks(&self, at: usize, series: &Series, [x, y]: [&Scale; 2], is_crowded: bool) -> Markup {
        let runs = || {
            series
                .points
                .split(|point| !point.iter().all(|value| value.is_finite()))
        };
        let place = |point: &[f64; 2]| [x.of(point[0]), y.of(point[1])];
        let about = |point: &[f64; 2]| match &self.y {
            _ if is_crowded => String::new(),
            Vertical::Rows(_) => format!("{}: {:.3}", series.name, point[0]),
            Vertical::Numbers(_) => format!(
                "{} at {}: {:.3}",
                series.name,
                (point[0] * 1e3).round() / 1e3,
                point[1]
            ),
        };
        html! {
            @for run in runs().filter(|run| series.joined && run.len() > 1) {
                polyline fill="none" points={ @for [x, y] in run.iter().map(place) { (x) "," (y) " " } } {}
            }
            @for point in runs().flatten() { (marker(at, place(point), if is_crowded { 2.0 } else { 4.0 }, &about(point))) }
        }
    }
}
