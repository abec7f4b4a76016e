//! A grid as an HTML table, whose rows keep their whole text on a phone and on paper.

use super::Drawing;
use super::grid::{Grid, Tile};
use base::wording::shortened;
use maud::{Markup, html};

const LONGEST_NOTE: usize = 2000;
/// A heading of more characters than this is turned upright.
const WIDEST_HEADING: usize = 3;

impl Tile {
    fn as_html(&self) -> Markup {
        html! {
            span.tile.framed[self.framed].dark[self.fill.is_dark()] style={"background:" (self.fill)} title=[(!self.tip.is_empty()).then(|| shortened(&self.tip, 200))] {
                (self.text)
                @if let Some(share) = self.bar.filter(|it| *it >= 0.05) { i style={"width:" (format!("{:.0}", 100.0 * share)) "%"} {} }
            }
        }
    }
}

impl Grid {
    pub fn draw_with_table(&self) -> Drawing {
        let table = html! {
            p.legend { @for (tile, text) in &self.legend { span { (tile.as_html()) " " (text) } " " } }
            div.across { table.map style={"--columns:" (self.columns.len())} {
                thead { tr { th scope="col" { "item" } @for name in &self.columns {
                    th scope="col" { span.upright[name.chars().count() > WIDEST_HEADING] { (super::label(name)) } }
                } } }
                tbody { @for row in &self.rows { tr {
                    th scope="row" { strong { (shortened(&row.label, LONGEST_NOTE)) } " " (shortened(&row.note, LONGEST_NOTE)) }
                    @for tile in &row.tiles { td { (tile.as_html()) } }
                } } }
            } }
        };
        Drawing {
            table: Some(table),
            ..self.draw()
        }
    }
}
