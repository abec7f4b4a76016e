//! The report's headings, under which ops place their figures, and the questions that their findings answer.

use flow::engine::present::Section;
use report::finding::Question;

pub const COUNT: Section = Section(1, "How many factors");
pub const MAP: Section = Section(2, "The map");
pub const TEXT_AGAINST_RATINGS: Section = Section(3, "Text against ratings");
pub const MAPS_COMPARED: Section = Section(4, "Maps compared");
pub const Q_MATRICES: Section = Section(5, "Q matrices");
pub const RESPONSE_MODELS: Section = Section(6, "Response models");
pub const RECOVERY: Section = Section(7, "Recovery");
pub const ROBUSTNESS: Section = Section(8, "Sensitivity and robustness");

pub const SCALES: Section = Section(9, "Scales and drafts");

pub const HOW_MANY: Question = Question(1, "How many factors?");
pub const HOW_SURE: Question = Question(2, "How sure is that?");
pub const DOES_IT_HOLD: Question = Question(3, "Does the text's structure hold?");
pub const WHICH_MODEL: Question = Question(4, "Which response model won?");
pub const WHICH_ITEMS: Question = Question(5, "Which items need a look?");
