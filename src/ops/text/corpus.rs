//! The `corpus` op: reads and cleans the documents that give words their contexts.

use crate::ops::prelude::*;
use crate::values::corpus::{Arrangement, Documents, Extent, TEXT_FIELD, write_document};
use flow::engine::RawFiles;
use tables::encoding::Encoding;
use tables::sheet::ReadOptions;

/// Reads the documents that give the words their contexts.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Corpus {
    /// Files, folders, glob patterns and pinned downloads: .json, .jsonl, .csv, .tsv, .xlsx, .txt, or a .zip of those.
    files: RawFiles,
    /// The field or column with the text. Of a list, each record gives the first that it has.
    #[serde(default)]
    field: Fields,
    /// What makes one document in a .txt file.
    #[serde(default, skip_serializing_if = "is_line")]
    document: Extent,
    /// The members to read of each .zip file, as names or patterns such as `["*.json"]`. All by default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    members: Vec<String>,
    /// The sheet, if a workbook has several that hold data.
    sheet: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as "windows-1252".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    encoding: Option<Encoding>,
}

fn is_line(extent: &Extent) -> bool {
    *extent == Extent::Line
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(
    untagged,
    into = "Vec<String>",
    expecting = "expected a name, or a list of names"
)]
#[schemars(inline)]
enum Fields {
    One(String),
    FirstOf(Vec<String>),
}

impl Default for Fields {
    fn default() -> Self {
        Self::One(TEXT_FIELD.into())
    }
}

/// One name and a list of it have the same key.
impl From<Fields> for Vec<String> {
    fn from(fields: Fields) -> Self {
        fields.names().into_iter().map(String::from).collect()
    }
}

impl Fields {
    fn names(&self) -> Vec<&str> {
        match self {
            Self::One(name) => vec![name],
            Self::FirstOf(names) => names.iter().map(String::as_str).collect(),
        }
    }
}

impl Op for Corpus {
    const NAME: &'static str = "corpus";
    const REVISION: u32 = 2;
    const COST: f64 = 0.2;
    const RUNS_IN_PREFLIGHT: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Documents>("corpus.jsonl", "The documents, in order.").internal(),
        Output::open_table(
            "summary.csv",
            "Documents, blank records passed over, and bytes of text.",
        ),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] =
        &["field", "document", "members", "sheet", "encoding"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(!self.field.names().is_empty(), "field", "must name a field")
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (mut documents, mut blank, mut bytes) = (0_usize, 0, 0);
        let arrangement = Arrangement {
            fields: &self.field.names(),
            extent: self.document,
            reading: ReadOptions {
                sheet: self.sheet.clone(),
                encoding: self.encoding,
                ..ReadOptions::default()
            },
            members: &self.members,
        };
        task.write_stream("corpus.jsonl", |to| {
            task.stream_each(&self.files, |from, extension| {
                blank += arrangement.read(from, extension, |text| {
                    documents += 1;
                    bytes += text.len();
                    write_document(to, &text)
                })?;
                Ok(())
            })
        })?;
        if documents == 0 {
            return Err(TaskError::failed(
                "the files hold no document with any text; check `files` and `field`",
            ));
        }
        let summary = record![
            "documents" = documents,
            "blank_records" = blank,
            "bytes" = bytes
        ];
        task.save("summary.csv", &Table::single(summary))
    }
}
