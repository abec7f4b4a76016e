//! A matrix of coloured cells with labelled rows and columns.

use super::colour::{Colour, PALE};
use super::{Drawing, FAINT, INK, LINE, label, legend, px, row_label, text_width, tip, widest};
use base::wording::shortened;
use maud::{Markup, html};

/// How much of a row's note is printed beside it.
const LONGEST_NOTE: usize = 80;
const LEAST_WIDTH: f64 = 240.0;

#[derive(Clone)]
pub struct Tile {
    pub fill: Colour,
    pub text: String,
    /// A share from 0 to 1, drawn as a line along the foot.
    pub bar: Option<f64>,
    pub framed: bool,
    pub tip: String,
}

pub struct Row {
    pub label: String,
    /// Printed to the right, and shown whole on hovering.
    pub note: String,
    pub tiles: Vec<Tile>,
}

pub struct Grid {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    pub legend: Vec<(Tile, &'static str)>,
}

impl Row {
    pub fn new(label: impl ToString, tiles: impl IntoIterator<Item = Tile>) -> Self {
        Self {
            label: label.to_string(),
            note: String::new(),
            tiles: tiles.into_iter().collect(),
        }
    }

    pub fn with_note(self, note: String) -> Self {
        Self { note, ..self }
    }
}

impl Tile {
    pub fn new(fill: Colour, text: impl Into<String>) -> Self {
        Self {
            fill,
            text: text.into(),
            bar: None,
            framed: false,
            tip: String::new(),
        }
    }

    pub fn blank() -> Self {
        Self::new(PALE, "")
    }

    pub fn framed(self, framed: bool) -> Self {
        Self { framed, ..self }
    }

    pub fn with_bar(self, bar: Option<f64>) -> Self {
        Self { bar, ..self }
    }

    pub fn with_tip(self, tip: String) -> Self {
        Self { tip, ..self }
    }

    fn draw(&self, x: f64, y: f64, width: f64) -> Markup {
        let (x, y, inner) = (px(x + 1.0), px(y + 1.0), width - 2.0);
        let ink = if self.fill.is_dark() { "#fff" } else { INK };
        let bar = self
            .bar
            .map(|share| px(inner * share.clamp(0.0, 1.0)))
            .filter(|length| *length >= 2.0);
        html! {
            g {
                (tip(&self.tip))
                rect x=(x) y=(y) width=(inner) height=(LINE - 2.0) fill=(self.fill)
                    stroke=[self.framed.then_some(INK)] stroke-width=[self.framed.then_some(1.5)] {}
                @if let Some(length) = bar { rect x=(x) y=(px(y + LINE - 4.0)) width=(length) height="2" {} }
                @if !self.text.is_empty() {
                    text x=(px(x + inner / 2.0)) y=(px(y + 11.5)) text-anchor="middle" font-size="10" fill=(ink) { (label(&self.text)) }
                }
            }
        }
    }
}

impl Grid {
    pub fn draw(&self) -> Drawing {
        let tiles = self
            .rows
            .iter()
            .flat_map(|row| &row.tiles)
            .chain(self.legend.iter().map(|(tile, _)| tile));
        let needed = (widest(tiles.map(|tile| &tile.text)) + 12.0)
            .max(24.0)
            .ceil();
        let heading = widest(&self.columns);
        let slanted = heading > needed + 26.0;
        let pitch = if slanted {
            needed
        } else {
            needed.max((heading + 8.0).ceil())
        };
        let left = widest(self.rows.iter().map(|row| &row.label)) + 14.0;
        let right = left + pitch * self.columns.len() as f64;
        let notes = self
            .rows
            .iter()
            .map(|row| text_width(&shortened(&row.note, LONGEST_NOTE)));
        let slant = heading * std::f64::consts::FRAC_1_SQRT_2;
        let width =
            (right + 12.0 + notes.fold(if slanted { slant - pitch / 2.0 } else { 0.0 }, f64::max))
                .max(LEAST_WIDTH);
        let keys = self
            .legend
            .iter()
            .map(|(tile, text)| (tile.draw(0.0, 0.0, needed), *text));
        let (legend, legend_height) = legend(keys, needed, width);
        let top = legend_height + if slanted { slant + 16.0 } else { LINE };
        let body = html! {
            (legend)
            @for (column, at) in self.columns.iter().zip(0_u32..) {
                @let (x, y) = (px(left + pitch * (f64::from(at) + 0.5)), px(top - 5.0));
                text x=(x) y=(y) text-anchor=[(!slanted).then_some("middle")]
                    transform=[slanted.then(|| format!("rotate(-45 {x} {y})"))] { (label(column)) }
            }
            @for (row, number) in self.rows.iter().zip(0_u32..) {
                @let y = top + LINE * f64::from(number);
                (row_label(left - 6.0, y + LINE / 2.0, &row.label, if row.note.is_empty() { &row.label } else { &row.note }))
                @for (tile, at) in row.tiles.iter().zip(0_u32..) { (tile.draw(left + pitch * f64::from(at), y, pitch)) }
                @if !row.note.is_empty() {
                    text x=(px(right + 8.0)) y=(px(y + 13.0)) fill=(FAINT) { (shortened(&row.note, LONGEST_NOTE)) (tip(&row.note)) }
                }
            }
        };
        Drawing {
            table: None,
            width,
            height: top + LINE * self.rows.len() as f64 + 4.0,
            body,
        }
    }
}
