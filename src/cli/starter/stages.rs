//! The text of a first pipeline, section by section.

use super::answers::{Answers, Kind};
use super::draft_stages::Drafts;
use super::grid::Grid;
use super::response_stages::responses;
use super::{OwnFiles, Text};
use crate::values::corpus::Extent;
use tables::encoding::Encoding;

const COMMENT_COLUMN: usize = 38;

pub struct Study<'a> {
    pub files: &'a OwnFiles,
    pub model: &'a str,
    pub grid: &'a Grid,
    pub text: Option<&'a Text<'a>>,
    pub answers: Option<&'a Answers>,
    pub drafts: Option<&'a Drafts>,
}

impl Study<'_> {
    pub fn pipeline(&self) -> String {
        let mut sections = vec![self.bank()];
        sections.push(
            self.text
                .map_or_else(|| self.dimensions(), |text| self.scores(text)),
        );
        sections.extend([self.search(), self.support()]);
        if let (Some(answers), Some(file)) = (self.answers, &self.files.responses) {
            sections.push(responses(&file.written, answers));
            sections.push(match answers.kind {
                Kind::Ratings(_) => self.ratings(answers),
                _ => self.response_models(),
            });
        }
        sections.extend(self.item_analysis());
        sections.extend(self.verdict());
        sections.extend(self.drafts.map(|drafts| self.draft_stages(drafts)));
        sections.push("[stage.report]\nop = \"report\"\n".into());
        String::from_iter(sections.join("\n").lines().map(aligned))
    }

    fn bank(&self) -> String {
        let OwnFiles {
            items,
            sheet,
            columns,
            encoding,
            ..
        } = self.files;
        let mut settings = Vec::from_iter(
            sheet
                .iter()
                .map(|sheet| format!("sheet = {}", quoted(sheet))),
        );
        settings.extend(encoding.map(encoding_line));
        if !columns.is_empty() {
            let pairs = columns
                .iter()
                .map(|(ours, theirs)| format!("{} = {}", quoted(ours), quoted(theirs)));
            settings.push(format!(
                "columns = {{ {} }}",
                Vec::from_iter(pairs).join(", ")
            ));
        }
        let file = match settings.is_empty() {
            true => quoted(&items.written),
            false => format!(
                "{{ path = {}, {} }}",
                quoted(&items.written),
                settings.join(", ")
            ),
        };
        let drop = match self.files.drop.is_empty() {
            true => "# drop = [\"ID\"]".into(),
            false => format!(
                "drop = {}",
                list(self.files.drop.iter().map(|id| id.as_str()))
            ),
        };
        let (count, k, model, framework) = (
            self.grid.items,
            self.grid.plain_k(),
            self.model,
            self.framework_line(),
        );
        format!(
            r#"# Edit this file and run it again: only what changed is computed. `itemflow ops OP` describes an op.
description = "A bank of {count} items"

[vars]
model = "{model}"	a hub name, or a folder
k = {k}	the number of factors where it is not searched for

# ---- The items, and what their text alone shows

[stage.items]
op = "items"
file = {file}
{drop}	removes items from the whole study

[stage.embed_items]
op = "embed_items"
model = "${{model}}"
items = "@items"

[stage.near_duplicates]
op = "near_duplicates"
vectors = "@embed_items"
items = "@items"

[stage.groups]	the items that go together, by their text alone
op = "clusters"
method = "communities"
vectors = "@embed_items"
items = "@items"
{framework}"#
        )
    }

    fn scores(&self, text: &Text) -> String {
        let files = list(self.files.corpus.iter().map(|named| named.written.as_str()));
        let mut settings = match text.fields[..] {
            [] | [super::TEXT_FIELD] => String::new(),
            _ => format!("field = {}\n", list(text.fields.iter().copied())),
        };
        settings.extend(text.encoding.map(|it| encoding_line(it) + "\n"));
        if text.extent == Extent::File {
            settings += "document = \"file\"\tor \"paragraph\", or \"line\"\n";
        }
        let Text { cutoff, words, .. } = text;
        format!(
            r#"# ---- From the corpus to the scores Y: each word against each item

[stage.corpus]
op = "corpus"
files = {files}
{settings}
[stage.vocab]
op = "vocab"
corpus = "@corpus"
min_df = {cutoff}	leaves {words} words; changing it encodes nothing

[stage.embed]	the one slow stage
op = "embed_words"
model = "${{model}}"
vocab = "@vocab"

[stage.Y]
op = "scores"
words = "@embed"
vocab = "@vocab"
items = "@embed_items"

[stage.parallel]	a second opinion on the number of factors
op = "parallel_analysis"
scores = "@Y"
"#
        )
    }

    fn dimensions(&self) -> String {
        let framework = self.framework_line();
        format!(
            r#"[stage.pseudo_factors]	a rotated EFA of the items' cosines
op = "pseudo_factor"
vectors = "@embed_items"
items = "@items"
{framework}k = "${{k}}"

[stage.Y]	with no corpus, the encoder's dimensions stand in for words
op = "scores"
items = "@embed_items"
"#
        )
    }

    /// The parameter that names the framework, or nothing.
    pub fn framework_line(&self) -> String {
        String::from_iter(
            self.grid
                .framework
                .iter()
                .map(|name| format!("framework = {}\n", quoted(name))),
        )
    }
}

/// Text as a pipeline must write it, on one line and with no tab.
pub fn quoted(text: &str) -> String {
    let escape = if text.starts_with('@') { "@" } else { "" };
    // Each of JSON's escapes is TOML's too.
    serde_json::Value::from(format!("{escape}{}", text.replace("${", "$${"))).to_string()
}

pub fn encoding_line(encoding: Encoding) -> String {
    format!("encoding = {}", quoted(&String::from(encoding)))
}

pub fn list<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", Vec::from_iter(texts.map(quoted)).join(", "))
}

/// What follows a tab becomes a comment, in line with the others.
pub fn aligned(line: &str) -> String {
    match line.split_once('\t') {
        Some((code, comment)) => format!("{code:COMMENT_COLUMN$} # {comment}\n"),
        None => format!("{line}\n"),
    }
}
