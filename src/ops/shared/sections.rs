//! The report's headings, under which ops place their figures.

use flow::engine::present::Section;

pub const COUNT: Section = Section(1, "How many factors");
pub const MAP: Section = Section(2, "The map");
pub const TEXT_AGAINST_RATINGS: Section = Section(3, "Text against ratings");
pub const MAPS_COMPARED: Section = Section(4, "Maps compared");
pub const Q_MATRICES: Section = Section(5, "Q matrices");
pub const RESPONSE_MODELS: Section = Section(6, "Response models");
pub const RECOVERY: Section = Section(7, "Recovery");
pub const ROBUSTNESS: Section = Section(8, "Sensitivity and robustness");
