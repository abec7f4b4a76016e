//! The text of a first pipeline, section by section.

use super::answers::{Answers, Kind};
use super::grid::Grid;
use super::response_stages::responses;
use super::{OwnFiles, Text};
use crate::values::corpus::Extent;
use tables::encoding::Encoding;

const COMMENT_COLUMN: usize = 38;

pub struct Study<'a> {
    pub files: &'a OwnFiles,
    pub grid: &'a Grid,
    pub text: Option<&'a Text<'a>>,
    pub answers: Option<&'a Answers>,
}

impl Study<'_> {
    pub fn pipeline(&self) -> String {
        let mut sections = vec![self.bank()];
        if let Some(text) = self.text {
            sections.extend([self.scores(text), self.search()]);
        }
        if let (Some(answers), Some(file)) = (self.answers, &self.files.responses) {
            sections.push(responses(&file.written, answers));
            sections.push(match answers.kind {
                Kind::Ratings(_) => self.ratings(answers),
                _ => self.response_models(),
            });
        }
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
        let (count, k) = (self.grid.items, self.grid.plain_k());
        format!(
            r#"# Edit this file and run it again: only what changed is computed. `itemflow ops OP` describes an op.
description = "A bank of {count} items"

[vars]
model = "sentence-transformers/all-MiniLM-L6-v2"	a hub name, or a folder; this one is small, and English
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

[stage.pseudo_factors]	a rotated EFA of the items' cosines
op = "pseudo_factor"
vectors = "@embed_items"
k = "${{k}}"
"#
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

    fn search(&self) -> String {
        let Grid {
            backbone,
            largest_k,
            depths,
            ..
        } = self.grid;
        let (depth, k) = (
            self.grid.featured_depth(),
            self.grid.plain_k().max(*backbone),
        );
        let (design, featured, plain) = match &self.grid.framework {
            Some(name) => (
                format!(
                    "framework = {}{}\nanchors = \"central\"\teach category's most typical items; or a file of your own\n\
                     vectors = \"@embed_items\"\neach.depth = {depths:?}\tanchors a category\n\
                     each.spec = {{ AO = {{ anchor_zeros = false }}, AZ = {{ anchor_zeros = true }} }}",
                    quoted(name),
                    match &self.grid.alternatives[..] {
                        [] => String::new(),
                        others => format!("\tor {}", list(others.iter().map(String::as_str))),
                    }
                ),
                format!("spec=AO, depth={depth}, "),
                format!(
                    "[stage.pcfa_design]\teach item on its own category, and free on the others\n\
                     op = \"design\"\nitems = \"@items\"\nframework = {}\n\n\
                     [stage.pcfa]\nop = \"factor\"\nscores = \"@Y\"\ndesign = \"@pcfa_design\"\nretry_iterations = 20000",
                    quoted(name)
                ),
            ),
            None => (
                "factors = 1\twith no framework, one factor holds every item and the others are free".into(),
                String::new(),
                "[stage.efa]\nop = \"efa\"\nscores = \"@Y\"\nk = \"${k}\"".into(),
            ),
        };
        // Disjoint markers are never anchors, and a general factor has every item for one.
        let rules = match self.grid.framework {
            Some(_) => list(["overlap", "disjoint"].into_iter()),
            None => list(["overlap"].into_iter()),
        };
        let count = match featured.strip_suffix(", ") {
            Some(labels) => format!("@persistence[{labels}]"),
            None => "@persistence".into(),
        };
        format!(
            r#"# ---- Step 1: how many factors persist?

[stage.design]
op = "design"
items = "@items"
{design}

[stage.sweep]
op = "factor"
scores = "@Y"
design = "@design"
each.k = "{backbone}:{largest_k}"

[stage.persistence]
op = "persistence"
fits = "@sweep[k=*]"

[stage.census]
op = "census"
counts = "@persistence[*]"

# ---- Step 2: the map, at the count that persists

[stage.markers]
op = "markers"
count = "{count}"
# k = {k}	if no count persists, there is no map until you set one here
fits = "@sweep[{featured}k=*]"
per_factor = {depth}
each.rule = {rules}

[stage.step2]
op = "factor"
scores = "@Y"
design = "@markers"
rank = true
each.structure = ["oblique", "bifactor"]

[stage.step2_comparison]
op = "compare_structures"
fits = "@step2[*]"

[stage.adopted]
op = "adopt"
fits = "@step2[rule=*, structure=bifactor]"

[stage.factor_composition]
op = "composition"
fit = "@adopted"
items = "@items"

# ---- A map that needs no search

{plain}
"#
        )
    }
}

/// Text as a pipeline must write it, on one line and with no tab.
pub fn quoted(text: &str) -> String {
    let escape = if text.starts_with('@') { "@" } else { "" };
    // Each of JSON's escapes is TOML's too.
    serde_json::Value::from(format!("{escape}{}", text.replace("${", "$${"))).to_string()
}

fn encoding_line(encoding: Encoding) -> String {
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
