//! `itemflow init --items … --responses …`: the flags that name a user's own files, and the pipeline for them.

use crate::cli::starter::{BANK_FILE, Declared, GivenPath, OwnFiles, Starter};
use crate::values::ids::ItemId;
use crate::values::responses::{Answers, Code, Codes, Conditions};
use crate::values::scale::{DeclaredScale, Scale};
use flow::pipeline::{PipelineError, files_matching};
use flow::store::real_path;
use std::path::{Component, Path, PathBuf};
use tables::encoding::Encoding;

#[derive(clap::Args)]
#[command(next_help_heading = "A pipeline for your own files")]
#[command(group = clap::ArgGroup::new("own").args(["items", "responses"]).multiple(true))]
pub struct OwnArgs {
    /// Your item bank: a table with the columns `id` and `text`
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// People's answers: scored, raw or ratings. A survey's export that holds the items' wording needs no --items
    #[arg(long, value_name = "FILE")]
    responses: Option<PathBuf>,
    /// Text from the items' field: files, folders or archives. Without it the study uses the items' text alone
    #[arg(long, value_name = "FILE", num_args = 1, requires = "own")]
    corpus: Vec<PathBuf>,
    /// New items that nobody has answered, to place among the bank's traits: a table with the columns `id` and `text`
    #[arg(long, value_name = "FILE", requires = "own")]
    drafts: Option<PathBuf>,
    /// The lowest and the highest rating, as in 0:4, or their words from the lowest, as in 'Never|Sometimes|Often' [default: as found]
    #[arg(long, value_name = "SCALE", value_parser = scale, allow_hyphen_values = true, requires = "responses")]
    scale: Option<DeclaredScale>,
    /// Codes in the responses that mean no answer, as in 0,-9 [default: usual ones that lie apart, such as 99]
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code, allow_hyphen_values = true, requires = "responses")]
    missing: Vec<Code>,
    /// Codes that score 1, as in 2 or 10:19
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code, allow_hyphen_values = true, requires = "responses", conflicts_with = "scale")]
    full_credit: Vec<Code>,
    /// Codes that score 0
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code, allow_hyphen_values = true, requires = "responses")]
    no_credit: Vec<Code>,
    /// Whether the responses name an option by its `position` or its `text` [default: as found]
    #[arg(long, value_name = "WAY", value_parser = answers, requires = "responses")]
    answers: Option<Answers>,
    /// Read only the responses' rows with this value, as in Finished=1; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = pair, requires = "responses")]
    conditions: Vec<(String, String)>,
    /// The responses' column of person ids [default: person, id, ResponseId and the like]
    #[arg(long, value_name = "COLUMN", requires = "responses")]
    id_column: Option<String>,
    /// Without --items: the items' columns, as in 'Q1_*,Q7' [default: the most that share a scale]
    #[arg(
        long,
        value_name = "ID",
        value_delimiter = ',',
        requires = "responses",
        conflicts_with = "items"
    )]
    select: Vec<String>,
    /// Items to leave out, such as a codebook's age
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "own")]
    drop: Vec<String>,
    /// The bank's column of categories [default: the likeliest, if any]
    #[arg(long, value_name = "COLUMN", requires = "own")]
    framework: Option<String>,
    /// The encoding of the files that are not UTF-8, as in windows-1252
    #[arg(long, value_name = "NAME", requires = "own")]
    encoding: Option<Encoding>,
    /// The bank's sheet, in a workbook; without --items, the responses'
    #[arg(long, value_name = "NAME", requires = "own")]
    sheet: Option<String>,
    /// The responses' sheet, in a workbook
    #[arg(long, value_name = "NAME", requires = "responses")]
    responses_sheet: Option<String>,
    /// The bank's name for a column, as in text=Stem; may be repeated
    #[arg(long, value_name = "NAME=THEIRS", value_parser = pair, requires = "items")]
    column: Vec<(String, String)>,
    /// The corpus's field or column with the text [default: text, problem, question and the like]
    #[arg(long, value_name = "NAME", requires = "corpus")]
    field: Option<String>,
}

impl OwnArgs {
    /// The pipeline to be written in `folder`, if a bank or responses were named.
    pub fn starter(&self, folder: &Path) -> Result<Option<Starter>, PipelineError> {
        if self.items.is_none() && self.responses.is_none() {
            return Ok(None);
        }
        let one = |path: &PathBuf| GivenPath {
            written: as_seen_from(folder, path),
            files: vec![path.clone()],
        };
        let many = |path: &PathBuf| match path.is_file() {
            true => Ok(one(path)),
            false => Ok(GivenPath {
                files: files_matching(path).map_err(PipelineError::new)?,
                ..one(path)
            }),
        };
        let files = OwnFiles {
            items: (self.items.as_ref()).map_or_else(
                || GivenPath {
                    written: BANK_FILE.into(),
                    files: Vec::new(),
                },
                one,
            ),
            encoding: self.encoding,
            sheet: self.sheet.clone(),
            columns: self.column.clone(),
            framework: self.framework.clone(),
            corpus: self
                .corpus
                .iter()
                .map(many)
                .collect::<Result<_, PipelineError>>()?,
            field: self.field.clone(),
            declared: self.declared(),
            drop: self.drop.iter().map(ItemId::new).collect(),
            responses: self.responses.as_ref().map(one),
            drafts: self.drafts.as_ref().map(one),
        };
        let starter = files.starter().map(Some);
        starter.map_err(|error| PipelineError::new(&error).help(error.help))
    }

    fn declared(&self) -> Declared {
        let mut conditions = Conditions::new();
        for (column, value) in &self.conditions {
            let earlier = conditions.get(column).map(Codes::all).unwrap_or_default();
            let values = [earlier, &[Code::Text(value.clone())]].concat();
            conditions.insert(column.clone(), Codes::Several(values));
        }
        Declared {
            sheet: (self.responses_sheet.clone())
                .or(self.sheet.clone().filter(|_| self.items.is_none())),
            encoding: self.encoding,
            id_column: self.id_column.clone(),
            conditions,
            select: self.select.clone(),
            scale: self.scale.clone(),
            missing: self.missing.iter().map(Code::to_string).collect(),
            full_credit: self.full_credit.clone(),
            no_credit: self.no_credit.clone(),
            answers: self.answers,
        }
    }
}

/// Words may hold commas if bars part them.
fn scale(text: &str) -> Result<DeclaredScale, &'static str> {
    let ends = text.split_once([':', ',']);
    let ends = ends.and_then(|(low, high)| Some(Scale(low.parse().ok()?, high.parse().ok()?)));
    let words = text.split(if text.contains('|') { '|' } else { ',' });
    let words = words.map(|word| Code::Text(word.trim().into()));
    let scale = ends.map_or_else(
        || DeclaredScale::Words(words.collect()),
        DeclaredScale::Ends,
    );
    match scale.fault() {
        Some(_) => Err(
            "write the lowest and the highest rating, as in 0:4, or each word once from the lowest, as in 'Never|Sometimes|Often'",
        ),
        None => Ok(scale),
    }
}

fn code(text: &str) -> Result<Code, &'static str> {
    let code = Code::Text(text.into());
    match code.numbers().is_some_and(|it| it.start() > it.end()) {
        true => Err("a range must have the lower number first"),
        false => Ok(code),
    }
}

fn answers(text: &str) -> Result<Answers, serde_json::Error> {
    serde_json::from_value(text.into())
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (ours, theirs) = text
        .split_once('=')
        .ok_or("write a name, `=` and a value")?;
    Ok((ours.into(), theirs.into()))
}

/// A relative path stays relative, so that the project can be moved. It has forward slashes on any system.
fn as_seen_from(folder: &Path, path: &Path) -> String {
    // A link keeps its own name, and so its extension.
    let real = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => real_path(path),
    };
    let folder = real_path(folder);
    let shared = real
        .components()
        .zip(folder.components())
        .take_while(|(a, b)| a == b)
        .count();
    let seen = match shared == 0 || path.is_absolute() && !real.starts_with(&folder) {
        true => std::path::absolute(path).unwrap_or(real),
        false => {
            let up = folder
                .components()
                .skip(shared)
                .map(|_| Component::ParentDir);
            up.chain(real.components().skip(shared)).collect()
        }
    };
    match seen
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
    {
        text if text.is_empty() => ".".into(),
        text => text,
    }
}
