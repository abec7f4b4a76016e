//! `itemflow init --items …`: the flags that name a user's own files, and the pipeline for them.

use crate::cli::starter::{Declared, GivenPath, OwnFiles, Starter};
use crate::values::ids::ItemId;
use crate::values::scale::Scale;
use flow::pipeline::{PipelineError, files_matching};
use flow::store::real_path;
use std::path::{Component, Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "A pipeline for your own files")]
pub struct OwnArgs {
    /// Your item bank: a table with the columns `id` and `text`
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// Text from the items' field: files, folders or archives. Without it the study uses the items' text alone
    #[arg(long, value_name = "FILE", num_args = 1, requires = "items")]
    corpus: Vec<PathBuf>,
    /// People's answers: scored, raw or ratings
    #[arg(long, value_name = "FILE", requires = "items")]
    responses: Option<PathBuf>,
    /// The lowest and the highest rating, as in 0:4 [default: as found in the responses]
    #[arg(long, value_name = "LOW:HIGH", value_parser = scale, allow_hyphen_values = true, requires = "responses")]
    scale: Option<Scale>,
    /// Codes in the responses that mean no answer, as in 0,-9 [default: usual ones that lie apart, such as 99]
    #[arg(
        long,
        value_name = "CODE",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "responses"
    )]
    missing: Vec<String>,
    /// Rows of the bank to leave out, such as a codebook's age
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "items")]
    drop: Vec<String>,
    /// The bank's column of categories [default: the likeliest, if any]
    #[arg(long, value_name = "COLUMN", requires = "items")]
    framework: Option<String>,
    /// The bank's sheet, in a workbook
    #[arg(long, value_name = "NAME", requires = "items")]
    sheet: Option<String>,
    /// The bank's name for a column, as in text=Stem; may be repeated
    #[arg(long, value_name = "NAME=THEIRS", value_parser = pair, requires = "items")]
    column: Vec<(String, String)>,
    /// The corpus's field or column with the text [default: text, problem, question and the like]
    #[arg(long, value_name = "NAME", requires = "corpus")]
    field: Option<String>,
}

impl OwnArgs {
    /// The pipeline to be written in `folder`, if a bank was named.
    pub fn starter(&self, folder: &Path) -> Result<Option<Starter>, PipelineError> {
        let Some(items) = &self.items else {
            return Ok(None);
        };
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
            items: one(items),
            sheet: self.sheet.clone(),
            columns: self.column.clone(),
            framework: self.framework.clone(),
            corpus: self
                .corpus
                .iter()
                .map(many)
                .collect::<Result<_, PipelineError>>()?,
            field: self.field.clone(),
            declared: Declared {
                scale: self.scale,
                missing: self.missing.clone(),
            },
            drop: self.drop.iter().map(ItemId::new).collect(),
            responses: self.responses.as_ref().map(one),
        };
        let starter = files.starter().map(Some);
        starter.map_err(|error| PipelineError::new(&error).help(error.help))
    }
}

fn scale(text: &str) -> Result<Scale, &'static str> {
    let ends = text.split_once([':', ',']);
    let scale = ends.and_then(|(low, high)| Some(Scale(low.parse().ok()?, high.parse().ok()?)));
    (scale.filter(|it| it.0 < it.1)).ok_or("write the lowest and the highest rating, as in 0:4")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (ours, theirs) = text.split_once('=').ok_or("write it as in text=Stem")?;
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
