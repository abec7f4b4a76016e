//! Looks at a user's own files, and writes a first pipeline for them.

mod answers;
mod draft_stages;
mod found_items;
mod grid;
mod headings;
mod map_stages;
mod model;
mod response_stages;
mod shared_scale;
mod stages;
mod survey;

use crate::values::corpus::{Arrangement, Extent, TEXT_FIELD, is_plain_text};
use crate::values::ids::ItemId;
use crate::values::item_text::{DEFAULT_TEMPLATE, Template};
use crate::values::items::ItemBank;
pub use answers::Declared;
use answers::{Answers, Kind};
use encoder::text::{DocumentCounts, Lemmatizer};
pub use found_items::BANK_FILE;
use found_items::FoundItems;
use grid::Grid;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use survey::Survey;
use tables::DataError;
use tables::archive;
use tables::encoding::Encoding;
use tables::limits::unpacked_sizes;
use tables::sheet::{ReadOptions, Sheet};

/// The cutoff of Chen & Chen (2026), which a large corpus gets.
const USUAL_CUTOFF: usize = 20;
/// No model fits fewer.
const FEWEST_ITEMS: usize = 3;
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
/// Each text file of a folder or an archive is taken for a document if there are many, or several of an essay's length.
const MANY_FILES: usize = 100;
const SEVERAL_FILES: usize = 10;
const ESSAY_BYTES: usize = 50_000;

const BANK_HELP: &str = "`init` takes --sheet NAME, --encoding NAME, --column text=THEIRS and --framework COLUMN for the items";
const RESPONSES_HELP: &str = "`init` takes a `responses` stage's settings as flags: --scale, --missing, --full-credit, --no-credit, --answers, \
    --where, --id-column, --select, --encoding and --responses-sheet; --drop ID leaves out an item";

/// A file, a folder or a pattern that the user named.
pub struct GivenPath {
    /// As the pipeline is to write it.
    pub written: String,
    pub files: Vec<PathBuf>,
}

pub struct OwnFiles {
    /// With no file, the items are to be found in the responses.
    pub items: GivenPath,
    pub sheet: Option<String>,
    pub encoding: Option<Encoding>,
    pub columns: Vec<(String, String)>,
    pub framework: Option<String>,
    pub corpus: Vec<GivenPath>,
    pub field: Option<String>,
    pub responses: Option<GivenPath>,
    pub drafts: Option<GivenPath>,
    pub declared: Declared,
    pub drop: BTreeSet<ItemId>,
}

pub struct Starter {
    pub pipeline: String,
    /// The content of [`BANK_FILE`], where the items' wording was taken from the responses.
    pub bank: Option<String>,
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
    encoding: Option<Encoding>,
    documents: usize,
    bytes: usize,
    cutoff: usize,
    words: usize,
}

impl OwnFiles {
    pub fn starter(mut self) -> Result<Starter, StarterError> {
        let bytes = (self.responses.as_ref())
            .map(|it| it.read(RESPONSES_HELP, all_bytes))
            .transpose()?;
        let file = self
            .responses
            .as_ref()
            .map(|it| it.path().to_owned())
            .unwrap_or_default();
        let blame = |cause| StarterError {
            file: file.clone(),
            cause,
            help: RESPONSES_HELP,
        };
        let survey = (bytes.as_ref())
            .map(|it| Survey::read(it, &self.declared))
            .transpose()
            .map_err(blame)?;
        let (bank, found) = match survey.as_ref().filter(|_| self.items.files.is_empty()) {
            Some(survey) => {
                let dropped = std::mem::take(&mut self.drop);
                let found = FoundItems::of(survey, &self.declared, &dropped).map_err(blame)?;
                (self.sheet, self.encoding) = (None, None);
                (found.bank().map_err(blame)?, Some(found))
            }
            None => (self.bank()?, None),
        };
        let grid = Grid::of(&bank, self.framework.as_deref());
        let mut grid = grid.map_err(|cause| StarterError {
            file: self.items.path().into(),
            cause,
            help: BANK_HELP,
        })?;
        let answers = bytes.as_ref().zip(survey.as_ref()).map(|(bytes, survey)| {
            let columns = found
                .as_ref()
                .map_or_else(|| survey.columns_of(&bank), |it| it.columns.clone());
            Answers::of(bytes, survey, (&bank, &columns), &self.declared)
        });
        let answers = answers.transpose().map_err(blame)?;
        if let Some(ratings) = answers
            .as_ref()
            .filter(|it| matches!(it.kind, Kind::Ratings(_)))
        {
            grid.rated_items = ratings.items.len();
        }
        let mut notes = vec![found.as_ref().map_or_else(|| grid.note(), FoundItems::note)];
        notes.extend(answers.as_ref().map(Answers::note));
        if let (Some(found), Some(answers), Some(named)) = (&found, &answers, &self.responses)
            && !found.has_wording()
        {
            if !self.corpus.is_empty() || self.drafts.is_some() {
                let problem = "the file does not hold the items' wording, which a study with a corpus or drafts needs; give a bank as --items";
                return Err(blame(DataError::Whole(problem.into())));
            }
            let pipeline = response_stages::without_bank(&named.written, answers, grid.plain_k());
            return Ok(Starter {
                pipeline,
                bank: None,
                notes,
            });
        }
        let text = (!self.corpus.is_empty())
            .then(|| self.text(bank.items.len()))
            .transpose()?;
        let model = model::Model::for_bank(&bank, text.as_ref().map_or(0, |it| it.bytes));
        let drafts = self.read_drafts()?;
        notes.extend(drafts.as_ref().map(|it| it.note()));
        notes.push(model.note());
        let study = stages::Study {
            files: &self,
            model: model.name,
            grid: &grid,
            text: text.as_ref(),
            answers: answers.as_ref(),
            drafts: drafts.as_ref(),
        };
        notes.splice(1..1, text.as_ref().map(|text| text.note(grid.items)));
        let table = found.map(|it| it.to_csv()).transpose().map_err(blame)?;
        Ok(Starter {
            pipeline: study.pipeline(),
            bank: table.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            notes,
        })
    }

    fn bank(&mut self) -> Result<ItemBank, StarterError> {
        self.items.read(BANK_HELP, |file| {
            let bytes = all_bytes(file)?;
            self.encoding = self.encoding.filter(|_| needs_encoding(&bytes));
            let reading = ReadOptions {
                sheet: self.sheet.clone(),
                encoding: self.encoding,
                columns: self.columns.iter().cloned().collect(),
                ..ReadOptions::default()
            };
            let bank = ItemBank::from_sheet(Sheet::open_as(bytes.as_slice(), &reading)?)?
                .without(&self.drop)?;
            if bank.items.len() < FEWEST_ITEMS {
                let problem = format!(
                    "a study needs {FEWEST_ITEMS} items or more, and the bank has {}",
                    bank.items.len()
                );
                return Err(DataError::Whole(problem));
            }
            // `embed_items` would refuse a key that names no option.
            let template = Template::parse(DEFAULT_TEMPLATE)?;
            (bank.items.iter()).try_for_each(|item| template.fill(item, true).map(drop))?;
            Ok(bank)
        })
    }

    fn text(&self, items: usize) -> Result<Text<'_>, StarterError> {
        const HELP: &str = "`init` takes --field NAME for the corpus's field or column, --encoding NAME, and several --corpus files";
        let mut files = Vec::from_iter(self.corpus.iter().flat_map(|named| &named.files));
        let mut seen = BTreeSet::new();
        files.retain(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        let extent = extent(&files);
        let is_needed = |_: &Encoding| {
            files
                .iter()
                .any(|path| std::fs::read(path).is_ok_and(|it| needs_encoding(&it)))
        };
        let encoding = self.declared.encoding.filter(is_needed);
        let (mut lemmatizer, mut counts) = (Lemmatizer::english(), DocumentCounts::default());
        let (mut fields, mut bytes) = (Vec::new(), 0);
        for &path in &files {
            let field = self
                .field
                .as_deref()
                .or_else(|| usual_field(path, encoding));
            fields.extend(field.filter(|field| !fields.contains(field)));
            let arrangement = Arrangement {
                fields: if fields.is_empty() {
                    &[TEXT_FIELD]
                } else {
                    &fields
                },
                extent,
                reading: ReadOptions {
                    encoding,
                    ..ReadOptions::default()
                },
                ..Arrangement::default()
            };
            read(path, HELP, |mut file| {
                arrangement.read(&mut file, &extension(path), |text| {
                    bytes += text.len();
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
            encoding,
            documents: counts.documents(),
            bytes,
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
        read(self.path(), help, with)
    }

    fn path(&self) -> &Path {
        self.files.first().map_or(Path::new(&self.written), |it| it)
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

fn all_bytes(mut file: impl Read) -> Result<Vec<u8>, DataError> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `--encoding` is for those of the files that are not UTF-8, since a bank and an export seldom come from one program.
fn needs_encoding(bytes: &[u8]) -> bool {
    bytes.contains(&0) || str::from_utf8(bytes).is_err()
}

/// By the number and the length of the text files, those in archives among them.
fn extent(files: &[&PathBuf]) -> Extent {
    let mut sizes = Vec::new();
    for path in files {
        let kind = extension(path);
        if kind == "zip" {
            let members = std::fs::read(path)
                .ok()
                .and_then(|it| unpacked_sizes(&it).ok());
            let is_text = |(name, _): &(String, usize)| {
                archive::is_data(name) && is_plain_text(&archive::extension(name))
            };
            sizes.extend(
                members
                    .into_iter()
                    .flatten()
                    .filter(is_text)
                    .map(|(_, size)| size),
            );
        } else if is_plain_text(&kind) {
            sizes.extend(path.metadata().map(|it| it.len() as usize));
        }
    }
    let are_essays = sizes.len() >= SEVERAL_FILES && sizes.iter().all(|&size| size <= ESSAY_BYTES);
    match are_essays || sizes.len() >= MANY_FILES {
        true => Extent::File,
        false => Extent::Line,
    }
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The first of the usual names under which a file gives a document.
fn usual_field(path: &Path, encoding: Option<Encoding>) -> Option<&'static str> {
    USUAL_FIELDS.into_iter().find(|&field| {
        let (arrangement, mut found) = (
            Arrangement {
                fields: &[field],
                reading: ReadOptions {
                    encoding,
                    ..ReadOptions::default()
                },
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
