//! Figures as SVG. Colour never carries a meaning alone: a shape, a sign or a number goes with it.

pub mod colour;
pub mod dots;
pub mod graph;
pub mod grid;
mod grid_table;
pub mod plot;

use base::wording::shortened;
use maud::{Markup, html};

const INK: &str = "#1f2328";
const FAINT: &str = "#59636e";
const RULE: &str = "#d8dee4";
/// Labels longer than this are cut, and shown whole on hovering.
const LONGEST_LABEL: usize = 48;
const LINE: f64 = 18.0;

pub struct Drawing {
    pub width: f64,
    height: f64,
    body: Markup,
    /// What a page shows in its place, since a table can wrap its text and repeat its headings.
    pub(crate) table: Option<Markup>,
}

impl Drawing {
    /// An element for a page, and a whole SVG file as well.
    pub fn svg(&self, title: &str) -> Markup {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
                role="img" aria-label=(shortened(title, 200))
                font-family="Helvetica, Arial, sans-serif" font-size="11" fill=(INK) {
                rect width=(width) height=(height) fill="#fff" {}
                (self.body)
            }
        }
    }
}

/// A coordinate, to a tenth of a pixel.
fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// About how wide a label is in Helvetica at 11 pixels.
fn text_width(text: &str) -> f64 {
    let width = |it: char| match it {
        'i' | 'l' | 'j' | 't' | 'f' | ' ' | '.' | ',' | ':' | ';' | '\'' => 3.4,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 9.8,
        '\u{2e80}'.. => 11.0,
        _ if it.is_uppercase() => 7.8,
        _ => 6.2,
    };
    text.chars().map(width).sum()
}

fn label(text: &str) -> String {
    shortened(text, LONGEST_LABEL)
}

fn widest<'a>(labels: impl IntoIterator<Item = &'a String>) -> f64 {
    labels
        .into_iter()
        .map(|text| text_width(&label(text)))
        .fold(0.0, f64::max)
}

fn tip(text: &str) -> Markup {
    html! { @if !text.is_empty() { title { (shortened(text, 1500)) } } }
}

/// A label that ends at `x`, with its middle at `y`.
fn row_label(x: f64, y: f64, text: &str, whole: &str) -> Markup {
    html! { text x=(px(x)) y=(px(y + 4.0)) text-anchor="end" { (label(text)) (tip(whole)) } }
}

/// Keys of `key_width` with their labels, wrapped to `room`, and the height that they take.
fn legend<'a>(
    entries: impl Iterator<Item = (Markup, &'a str)>,
    key_width: f64,
    room: f64,
) -> (Markup, f64) {
    let (mut x, mut y, mut placed) = (4.0, 2.0, Vec::new());
    for (key, text) in entries {
        let width = key_width + text_width(&label(text)) + 20.0;
        if x > 4.0 && x + width > room + 14.0 {
            (x, y) = (4.0, y + LINE + 4.0);
        }
        placed.push(html! { g transform={"translate(" (px(x)) " " (y) ")"} { (key) text x=(key_width + 5.0) y="13" { (label(text)) } } });
        x += width;
    }
    let height = if placed.is_empty() {
        0.0
    } else {
        y + LINE + 8.0
    };
    (html! { @for entry in placed { (entry) } }, height)
}
