//! The sections of a first pipeline that read and model the responses.

use super::answers::{Answers, Kind};
use super::stages::{Study, list, quoted};
use crate::values::q::MAX_ATTRIBUTES;

/// Each attribute doubles the classes, and Hull fits the model many times. A first run goes no further than this.
const QUICK_ATTRIBUTES: usize = 8;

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
        // Each Q's origin, its parameters, and the most attributes that it can have.
        let framework = self.grid.framework.as_ref().map(|name| {
            let parameters = format!("items = \"@items\", framework = {}", quoted(name));
            ("framework", parameters, self.grid.backbone)
        });
        let semantic =
            (self.text).map(|_| ("semantic", "fit = \"@adopted\"".into(), self.grid.largest_k));
        let mut qs = Vec::from_iter(framework.into_iter().chain(semantic));
        qs.retain(|&(.., attributes)| attributes <= MAX_ATTRIBUTES);
        let irt = "[stage.irt]\nop = \"irt\"\nresponses = \"@responses\"\n";
        let origins = qs
            .iter()
            .map(|(origin, parameters, _)| format!("each.origin.{origin} = {{ {parameters} }}\n"));
        let origins = String::from_iter(origins);
        let is_quick = Vec::from_iter(
            qs.iter()
                .map(|&(.., attributes)| attributes <= QUICK_ATTRIBUTES),
        );
        let hull = "[stage.hull]\trevises each Q by the responses\nop = \"hull\"\nq = \"@Q\"\nresponses = \"@responses\"\n";
        let both = "each.revision = { initial = { q = \"@Q\" }, revised = { q = \"@hull\" } }";
        let (hull, q) = match is_quick[..] {
            [] => return irt.into(),
            [true, false] => (
                format!("{hull}exclude = [{{ origin = \"semantic\" }}]\twith a large K this one takes minutes\n"),
                both,
            ),
            [true, ..] => (hull.to_owned(), both),
            [false, ..] => (
                "# `op = \"hull\"` revises a Q by the responses. With this many attributes it can take minutes.\n".into(),
                "q = \"@Q\"",
            ),
        };
        format!(
            r#"[stage.Q]
op = "q_matrix"
{origins}
{hull}
[stage.cdm]
op = "gdina"
responses = "@responses"
{q}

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
            "scale = [{}, {}]\titems whose `keying` is -1 are reversed\n",
            scale.0, scale.1
        ),
    };
    if answers.fault.is_some() {
        stage += "# The file cannot be read as this stands: `itemflow plan` says why.\n";
    }
    stage += &match answers.missing.len() {
        0 => "# missing = [-9]\tcodes for a missing answer, besides blanks and NA\n".into(),
        _ => format!(
            "missing = {}\tcheck that these mean a missing answer\n",
            answers.missing_list()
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
