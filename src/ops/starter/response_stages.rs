//! The sections of a first pipeline that read and model the responses.

use super::answers::{Answers, Kind};
use super::stages::{Study, list, quoted};
use crate::data::q::MAX_ATTRIBUTES;

impl Study<'_> {
    pub fn ratings(&self, answers: &Answers) -> String {
        let (text_fit, text) = match self.text {
            Some(_) if self.grid.framework.is_some() => ("pcfa", "scores = \"@Y\""),
            Some(_) => ("efa", "scores = \"@Y\""),
            None => ("pseudo_factors", "vectors = \"@embed_items\""),
        };
        let framework = self
            .grid
            .framework
            .as_ref()
            .filter(|_| answers.absent.is_empty());
        let fit = match framework {
            Some(_) if self.text.is_some() => {
                "op = \"factor\"\ndesign = \"@pcfa_design\"\nretry_iterations = 20000"
            }
            _ => "op = \"efa\"\nk = \"${k}\"",
        };
        let pairs = framework.map_or_else(String::new, |name| {
            format!(
                "\n[stage.direction]\ttext carries an item's topic, and seldom its direction\nop = \"compare_pairs\"\n\
                 {text}\nratings = \"@responses\"\nitems = \"@items\"\nframework = {}\n",
                quoted(name)
            )
        });
        format!(
            r#"[stage.rating_count]
op = "parallel_analysis"
scores = "@responses"

[stage.rating_map]
{fit}
scores = "@responses"

[stage.text_against_ratings]
op = "compare"
baseline = "@rating_map"
fit = "@{text_fit}"
matching = "one_to_one"
{pairs}"#
        )
    }

    pub fn response_models(&self) -> String {
        let mut origins = String::new();
        if let Some(name) = self
            .grid
            .framework
            .as_ref()
            .filter(|_| self.grid.backbone <= MAX_ATTRIBUTES)
        {
            origins += &format!(
                "each.origin.framework = {{ items = \"@items\", framework = {} }}\n",
                quoted(name)
            );
        }
        if self.text.is_some() && self.grid.largest_k <= MAX_ATTRIBUTES {
            origins += "each.origin.semantic = { fit = \"@adopted\" }\n";
        }
        let irt = "[stage.irt]\nop = \"irt\"\nresponses = \"@responses\"\n";
        if origins.is_empty() {
            return irt.into();
        }
        format!(
            r#"[stage.Q]
op = "q_matrix"
{origins}
[stage.hull]	revises each Q by the responses
op = "hull"
q = "@Q"
responses = "@responses"

[stage.cdm]
op = "gdina"
responses = "@responses"
each.revision = {{ initial = {{ q = "@Q" }}, revised = {{ q = "@hull" }} }}

{irt}
[stage.model_comparison]
op = "compare_models"
fits = "@cdm[*]"
irt = "@irt"
"#
        )
    }
}

pub fn responses(file: &str, answers: &Answers) -> String {
    let mut stage = format!(
        "# ---- The responses\n\n[stage.responses]\nop = \"responses\"\nitems = \"@items\"\nfile = {}\n",
        quoted(file)
    );
    stage += &match answers.kind {
        Kind::Binary => String::new(),
        Kind::Keyed => "key = \"bank\"\tscores the raw answers\n".into(),
        Kind::Ratings(scale) => format!(
            "scale = [{}, {}]\tas found in the file; items whose `keying` is -1 are reversed\n",
            scale.0, scale.1
        ),
    };
    if answers.fault.is_some() {
        stage += "# The file cannot be read as this stands: `itemflow plan` says why.\n";
    }
    stage += &match answers.missing[..] {
        [] => "# missing = [-9]\tcodes for a missing answer, besides blanks and NA\n".into(),
        _ => format!(
            "missing = {:?}\tthese lie apart from the other codes: check that they mean missing\n",
            answers.missing
        ),
    };
    if answers.has_other_columns {
        stage += "ignore_others = true\tthe file has columns that are no items of the bank\n";
    }
    if !answers.absent.is_empty() {
        let absent = list(answers.absent.iter().map(|id| id.as_str()));
        stage += &format!("absent = {absent}\titems that the file lacks\n");
    }
    stage
}
