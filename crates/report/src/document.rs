//! Everything that a report says.

use super::drawing::Drawing;
use super::finding::{Finding, FindingKind};
use super::methods::Methods;
use super::names::{Name, Names};
use super::terms::Term;
use tables::table::Table;

pub struct Document {
    pub title: String,
    pub findings: Vec<(StageNumber, Finding)>,
    pub sections: Vec<Section>,
    /// Each after those that it reads.
    pub stages: Vec<Stage>,
    pub graph: Figure,
    pub sources: Vec<Source>,
    pub methods: Methods,
    pub terms: &'static [Term],
    /// Each reason for having no result that no finding gives, and the tasks that have it.
    pub unavailable: Vec<(String, Vec<(StageNumber, String)>)>,
}

/// A position in [`Document::stages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StageNumber(pub usize);

/// A position in [`Document::sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceNumber(pub usize);

pub struct Section {
    pub heading: &'static str,
    pub figures: Vec<Figure>,
}

pub struct Figure {
    pub name: Name,
    pub title: &'static str,
    /// The stage or task that is drawn.
    pub subject: String,
    pub caption: String,
    pub drawing: Drawing,
    /// The numbers that were drawn.
    pub data: Table,
    /// A table that goes under the drawing. The report adds the subject to its name and title.
    pub companion: Option<CaptionedTable>,

    pub stage: Option<StageNumber>,
    pub emphasis: Emphasis,
}

/// Whether the page shows a figure at once, or only its title until the reader asks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Emphasis {
    /// The first of its section.
    Leading,
    Plain,
    /// Folded if its section has a leading figure.
    Secondary,
    Folded,
}

pub struct CaptionedTable {
    pub name: Name,
    pub title: String,
    pub about: String,
    pub table: Table,
    /// One for each column.
    pub roles: Vec<Role>,
}

/// What a column holds, which decides how it is set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The labels of tasks, which are never rounded and start each part of a wide table.
    Axis,
    /// Names, even where one reads `12` or `1e5`.
    Name,
    /// A flag that is worth its room only if it is ever TRUE.
    Caveat,
    Value,
}

impl CaptionedTable {
    /// For a figure to carry. Its first column names the rows.
    pub fn companion(name: &str, title: &str, about: &str, table: Table) -> Self {
        let role = |at| if at == 0 { Role::Name } else { Role::Value };
        Self {
            name: Names::for_files().take(name),
            title: title.into(),
            about: about.into(),
            roles: (0..table.columns().len()).map(role).collect(),
            table,
        }
    }
}

impl Figure {
    /// The report gives it its name, title and stage.
    pub fn new(caption: impl Into<String>, drawing: Drawing, data: Table) -> Self {
        Self {
            name: Name::default(),
            title: "",
            subject: String::new(),
            caption: caption.into(),
            drawing,
            data,
            companion: None,

            stage: None,
            emphasis: Emphasis::Plain,
        }
    }
}

pub struct Stage {
    pub name: String,
    pub anchor: Name,
    pub description: Option<String>,
    pub op: &'static str,
    pub tasks: usize,
    /// Whether it is an end of the study, rather than a step on the way.
    pub is_result: bool,
    pub tables: Vec<CaptionedTable>,
    /// Each output that is not shown, and why.
    pub left_out: Vec<(String, String)>,

    pub lineage: Lineage,
}

pub struct Lineage {
    pub revision: u32,
    /// Each parameter and the values that it takes.
    pub parameters: Vec<(String, Vec<String>)>,
    pub inputs: Vec<Input>,
    pub stages_behind: Vec<StageNumber>,
    pub sources_behind: Vec<SourceNumber>,
    /// The first tasks' names and keys.
    pub keys: Vec<(String, String)>,
}

pub struct Input {
    pub name: String,
    pub stages: Vec<StageNumber>,
    pub sources: Vec<SourceNumber>,
}

/// A raw file or a model.
pub struct Source {
    pub name: String,
    /// Each hash, with what it is the hash of.
    pub hashes: Vec<(String, String)>,
}

impl Document {
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        let drawn = self.sections.iter().flat_map(|section| &section.figures);
        drawn.chain([&self.graph])
    }

    /// The ends of the study, or else the steps on the way. Those titled "Table N" come first, in that order, and then those with findings.
    pub fn stages_that_are(&self, is_result: bool) -> Vec<&Stage> {
        let mut stages = Vec::from_iter(
            self.stages
                .iter()
                .enumerate()
                .filter(|(_, stage)| stage.is_result == is_result),
        );
        let told = |at| {
            self.findings.iter().position(|(stage, finding)| {
                is_result && stage.0 == at && finding.kind != FindingKind::Caution
            })
        };
        stages.sort_by_cached_key(|&(at, stage)| {
            [stage.table_number(), told(at)].map(|it| it.unwrap_or(usize::MAX))
        });
        stages.into_iter().map(|(_, stage)| stage).collect()
    }

    /// The results' tables first.
    pub fn tables(&self) -> impl Iterator<Item = &CaptionedTable> {
        let of = |is_result| {
            self.stages_that_are(is_result)
                .into_iter()
                .flat_map(|stage| &stage.tables)
        };
        let companions = self
            .figures()
            .filter_map(|figure| figure.companion.as_ref());
        of(true).chain(companions).chain(of(false))
    }
}

impl Stage {
    fn table_number(&self) -> Option<usize> {
        let (_, rest) = self.title().split_once("Table")?;
        let rest = rest.trim_start_matches(['s', ' ']);
        rest.split(|it: char| !it.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }
    pub fn title(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.name)
    }
}
