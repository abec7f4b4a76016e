//! The figures that an op promises.

use super::StageView;
use crate::engine::TaskError;
use report::document::Figure;

/// A heading in the report. Sections stand in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Section(pub u8, pub &'static str);

#[derive(Clone, Copy)]
pub struct FigureSpec {
    /// What its file's name starts with.
    pub name: &'static str,
    pub title: &'static str,
    pub section: Section,
    pub draw: Draw,
}

/// The report task calls this, so a change in it refits nothing.
pub type Draw = fn(StageView) -> Result<Vec<Figure>, TaskError>;

impl Section {
    pub const fn figure(self, name: &'static str, title: &'static str, draw: Draw) -> FigureSpec {
        FigureSpec {
            name,
            title,
            section: self,
            draw,
        }
    }
}
