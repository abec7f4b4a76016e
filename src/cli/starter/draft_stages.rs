//! The sections of a first pipeline that screen the bank's items, and place drafts among them.

use super::answers::Kind;
use super::stages::{Study, encoding_line, quoted};
use super::{OwnFiles, StarterError, all_bytes, needs_encoding};
use crate::values::item_text::{DEFAULT_TEMPLATE, Template};
use crate::values::items::ItemBank;
use base::wording::counted;
use tables::sheet::{ReadOptions, Sheet};

const HELP: &str = "the drafts are a table with the columns `id` and `text`, or with the bank's names for them; `init` takes --encoding NAME";

pub struct Drafts {
    /// As the pipeline is to write it.
    file: String,
    count: usize,
}

impl Drafts {
    pub fn note(&self) -> String {
        format!(
            "Drafts: {} to place. Editing their file changes none of the bank's results.",
            counted(self.count, "item")
        )
    }
}

impl OwnFiles {
    pub(super) fn read_drafts(&self) -> Result<Option<Drafts>, StarterError> {
        let Some(given) = &self.drafts else {
            return Ok(None);
        };
        given.read(HELP, |file| {
            let bytes = all_bytes(file)?;
            let encoding = self.declared.encoding.filter(|_| needs_encoding(&bytes));
            let mut reading = ReadOptions {
                encoding,
                ..ReadOptions::default()
            };
            let header = Sheet::open_as(bytes.as_slice(), &reading)?
                .header()
                .to_vec();
            let renamed = self
                .columns
                .iter()
                .filter(|(_, theirs)| header.iter().any(|it| it.eq_ignore_ascii_case(theirs)));
            reading.columns = renamed.clone().cloned().collect();
            let drafts = ItemBank::from_sheet(Sheet::open_as(bytes.as_slice(), &reading)?)?;
            let template = Template::parse(DEFAULT_TEMPLATE)?;
            (drafts.items.iter()).try_for_each(|item| template.fill(item, true).map(drop))?;

            let mut settings = Vec::from_iter(encoding.map(encoding_line));
            let pairs = Vec::from_iter(
                renamed.map(|(ours, theirs)| format!("{} = {}", quoted(ours), quoted(theirs))),
            );
            settings.extend(
                (!pairs.is_empty()).then(|| format!("columns = {{ {} }}", pairs.join(", "))),
            );
            let file = match settings.is_empty() {
                true => quoted(&given.written),
                false => format!(
                    "{{ path = {}, {} }}",
                    quoted(&given.written),
                    settings.join(", ")
                ),
            };
            Ok(Some(Drafts {
                file,
                count: drafts.items.len(),
            }))
        })
    }
}

impl Study<'_> {
    /// `None` unless every item has ratings.
    pub fn item_analysis(&self) -> Option<String> {
        self.answers
            .filter(|it| matches!(it.kind, Kind::Ratings(_)) && it.absent.is_empty())?;
        Some(format!(
            "[stage.item_analysis]\tα, ω and weak items\nop = \"item_analysis\"\nratings = \"@responses\"\nitems = \"@items\"\n{}",
            self.framework_line()
        ))
    }

    pub fn draft_stages(&self, Drafts { file, .. }: &Drafts) -> String {
        let traits = match self.grid.framework {
            Some(_) => self.framework_line(),
            None => "q = \"@groups/q.csv\"\n".into(),
        };
        let inputs = "op = \"place_items\"\nitems = \"@items\"\nvectors = \"@embed_items\"\ndrafts = \"@drafts\"\ndraft_vectors = \"@embed_drafts\"\n";
        let scores = self.text.map_or("", |_| {
            "scores = \"@Y\"\ndraft_scores = \"@draft_scores\"\n\n\
             [stage.draft_scores]\nop = \"scores\"\nwords = \"@embed\"\nvocab = \"@vocab\"\nitems = \"@embed_drafts\"\n"
        });
        let has_two_pl = self
            .answers
            .is_some_and(|it| !matches!(it.kind, Kind::Ratings(_)) && it.absent.is_empty());
        let parameters = match has_two_pl {
            true => {
                "\n[stage.draft_parameters]\ttheir difficulty and slope, if text can tell\nop = \"predict_parameters\"\nirt = \"@irt\"\nitems = \"@items\"\n\
                     vectors = \"@embed_items\"\ndraft_vectors = \"@embed_drafts\"\neach.target = [\"b\", \"log_a\"]\n"
            }
            false => "",
        };
        format!(
            r#"# ---- Drafts: new items, which change nothing above

[stage.drafts]
op = "items"
file = {file}

[stage.embed_drafts]
op = "embed_items"
model = "${{model}}"
items = "@drafts"

[stage.placed]
description = "The drafts among the bank's traits"
{inputs}{traits}
[stage.placed_on_map]
description = "The drafts on the map"
{inputs}fit = "@adopted"
{scores}{parameters}"#
        )
    }
}
