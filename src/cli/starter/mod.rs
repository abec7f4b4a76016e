//! Looks at a user's own files, and writes a first pipeline for them.

mod answers;
mod grid;
mod response_stages;
mod stages;

use crate::values::corpus::{Arrangement, Extent, TEXT_FIELD};
use crate::values::ids::ItemId;
use crate::values::items::ItemBank;
use answers::Answers;
pub use answers::Declared;
use encoder::text::{DocumentCounts, Lemmatizer};
use grid::Grid;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use tables::DataError;
use tables::sheet::{ReadOptions, Sheet};

/// The cutoff of Chen & Chen (2026), which a large corpus gets.
const USUAL_CUTOFF: usize = 20;
const WORDS_PER_ITEM: usize = 10;
/// What the field with the text is often called.
const USUAL_FIELDS: [&str; 8] = [
    TEXT_FIELD,
    "Text",
    "problem",
    "Problem",
    "question",
    "Question",
    "statement",
    "sentence",
];
/// In a folder of this many text files, each is taken for a document.
const MANY_FILES: usize = 100;

/// A file, a folder or a pattern that the user named.
pub struct GivenPath {
    /// As the pipeline is to write it.
    pub written: String,
    pub files: Vec<PathBuf>,
}

pub struct OwnFiles {
    pub items: GivenPath,
    pub sheet: Option<String>,
    pub columns: Vec<(String, String)>,
    pub framework: Option<String>,
    pub corpus: Vec<GivenPath>,
    pub field: Option<String>,
    pub responses: Option<GivenPath>,
    pub declared: Declared,
    pub drop: BTreeSet<ItemId>,
}

pub struct Starter {
    pub pipeline: String,
    /// What was found and chosen, for the user to check.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct StarterError {
    file: PathBuf,
    cause: DataError,
    /// The flags of `init` that could mend it.
    pub help: &'static str,
}

/// The corpus as the `corpus` and `vocab` stages are to read it.
struct Text<'a> {
    fields: Vec<&'a str>,
    extent: Extent,
    documents: usize,
    cutoff: usize,
    words: usize,
}

impl OwnFiles {
    pub fn starter(&self) -> Result<Starter, StarterError> {
        let (bank, grid) = self.items.read(
            "`init` takes --sheet NAME, --column text=THEIRS and --framework COLUMN for the items",
            |file| {
                let bank = ItemBank::from_sheet(Sheet::open_as(file, &self.reading())?)?
                    .without(&self.drop)?;
                let grid = Grid::of(&bank, self.framework.as_deref())?;
                Ok((bank, grid))
            },
        )?;
        let text = (!self.corpus.is_empty())
            .then(|| self.text(bank.items.len()))
            .transpose()?;
        let answers = self.responses.as_ref().map(|named| {
            named.read(
                "`init` takes --scale LOW:HIGH, --missing CODE and --drop ID for the responses",
                |mut file| Answers::of(&mut file, &bank, &self.declared),
            )
        });
        let answers = answers.transpose()?;
        let study = stages::Study {
            files: self,
            grid: &grid,
            text: text.as_ref(),
            answers: answers.as_ref(),
        };
        let mut notes = vec![grid.note()];
        notes.extend(text.as_ref().map(|text| text.note(grid.items)));
        notes.extend(answers.as_ref().map(Answers::note));
        Ok(Starter {
            pipeline: study.pipeline(),
            notes,
        })
    }

    fn reading(&self) -> ReadOptions {
        ReadOptions {
            sheet: self.sheet.clone(),
            columns: self.columns.iter().cloned().collect(),
            ..ReadOptions::default()
        }
    }

    fn text(&self, items: usize) -> Result<Text<'_>, StarterError> {
        const HELP: &str = "`init` takes --field NAME for the corpus's field or column, and several --corpus files";
        let mut files = Vec::from_iter(self.corpus.iter().flat_map(|named| &named.files));
        let mut seen = BTreeSet::new();
        files.retain(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        let extent = if files.len() < MANY_FILES {
            Extent::Line
        } else {
            Extent::File
        };
        let (mut lemmatizer, mut counts) = (Lemmatizer::english(), DocumentCounts::default());
        let mut fields = Vec::new();
        for &path in &files {
            let field = self.field.as_deref().or_else(|| usual_field(path));
            fields.extend(field.filter(|field| !fields.contains(field)));
            let arrangement = Arrangement {
                fields: if fields.is_empty() {
                    &[TEXT_FIELD]
                } else {
                    &fields
                },
                extent,
                ..Arrangement::default()
            };
            read(path, HELP, |mut file| {
                arrangement.read(&mut file, &extension(path), |text| {
                    counts.add(&lemmatizer.analyze(text));
                    Ok(())
                })
            })?;
        }
        let words_at = |cutoff: usize| counts.at_least(cutoff).len();
        let mut cutoffs = (1..=USUAL_CUTOFF).rev();
        let cutoff = cutoffs
            .find(|&it| words_at(it) >= WORDS_PER_ITEM * items)
            .unwrap_or(1);
        let words = words_at(cutoff);
        if words <= items {
            return Err(StarterError {
                file: files.first().map(PathBuf::from).unwrap_or_default(),
                cause: DataError::Whole(format!(
                    "there are {words} words for {items} items, and a fit needs more words than items"
                )),
                help: "use a larger corpus, or leave out --corpus to work from the items' text alone",
            });
        }
        Ok(Text {
            fields,
            extent,
            documents: counts.documents(),
            cutoff,
            words,
        })
    }
}

impl GivenPath {
    fn read<T>(
        &self,
        help: &'static str,
        with: impl FnOnce(BufReader<File>) -> Result<T, DataError>,
    ) -> Result<T, StarterError> {
        read(
            self.files.first().map_or(Path::new(&self.written), |it| it),
            help,
            with,
        )
    }
}

impl Text<'_> {
    fn note(&self, items: usize) -> String {
        let Self {
            documents,
            cutoff,
            words,
            ..
        } = self;
        let warning = match *words < WORDS_PER_ITEM * items {
            true => " That is under ten words an item: a larger corpus would give a steadier map.",
            false => "",
        };
        format!(
            "Corpus: {documents} documents; a cutoff of {cutoff} leaves {words} words.{warning}"
        )
    }
}

fn read<T>(
    path: &Path,
    help: &'static str,
    with: impl FnOnce(BufReader<File>) -> Result<T, DataError>,
) -> Result<T, StarterError> {
    let file = File::open(path).map_err(DataError::from);
    file.and_then(|file| with(BufReader::new(file)))
        .map_err(|cause| StarterError {
            file: path.to_owned(),
            cause,
            help,
        })
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The first of the usual names under which a file gives a document.
fn usual_field(path: &Path) -> Option<&'static str> {
    USUAL_FIELDS.into_iter().find(|&field| {
        let (arrangement, mut found) = (
            Arrangement {
                fields: &[field],
                ..Arrangement::default()
            },
            false,
        );
        let stopped = read(path, "", |mut file| {
            arrangement.read(&mut file, &extension(path), |_| {
                found = true;
                Err(DataError::Whole("one document is enough".into()))
            })
        });
        stopped.is_err() && found
    })
}
