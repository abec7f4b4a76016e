//! The sections of a first pipeline that read and model the responses.

use super::answers::{Answers, Kind};
use super::stages::{Study, aligned, list, quoted};
use crate::values::q::MAX_ATTRIBUTES;
use crate::values::responses::{Code, Codes, Key};

/// Each attribute doubles the classes, and Hull fits the model many times. A first run goes no further than this.
const QUICK_ATTRIBUTES: usize = 8;
const TOO_FEW_RATINGS: &str = "# A factor model of the ratings needs three items or more, and more persons than items. Run `init` again once there are.\n";

impl Study<'_> {
    pub fn ratings(&self, answers: &Answers) -> String {
        if !answers.can_be_factored() {
            return TOO_FEW_RATINGS.into();
        }
        let (named, framework) = (
            self.framework_line(),
            self.grid.traits().filter(|_| answers.absent.is_empty()),
        );
        let pairs = framework.map_or_else(String::new, |name| {
            format!(
                "\n[stage.direction]\ttext carries an item's topic, and seldom its direction\nop = \"compare_pairs\"\n\
                 vectors = \"@embed_items\"\nratings = \"@responses\"\nitems = \"@items\"\nframework = {}\n",
                quoted(name)
            )
        });
        format!(
            r#"[stage.rating_count]
op = "parallel_analysis"
scores = "@responses"

[stage.rating_map]
op = "efa"
scores = "@responses"
items = "@items"
{named}k = "${{k}}"
{pairs}"#
        )
    }

    pub fn response_models(&self) -> String {
        // Each Q's origin, its parameters, and the most attributes that it can have.
        let framework = self.grid.framework.as_ref().map(|name| {
            let parameters = format!("items = \"@items\", framework = {}", quoted(name));
            ("framework", parameters, self.grid.backbone)
        });
        let most = framework
            .as_ref()
            .map_or(MAX_ATTRIBUTES, |_| self.grid.largest_k);
        let semantic = [("semantic", "fit = \"@adopted\"".into(), most)];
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
            r#"[stage.diagnostic_screen]
op = "q_screen"
fits = "@adopted"
items = "@items"

[stage.Q]
op = "q_matrix"
max_attributes = {MAX_ATTRIBUTES}	the most that a diagnostic model takes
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

/// A whole pipeline, for a file that does not hold its items' wording.
pub fn without_bank(file: &str, answers: &Answers, k: usize) -> String {
    let models = match answers.kind {
        Kind::Ratings(_) if !answers.can_be_factored() => TOO_FEW_RATINGS.into(),
        Kind::Ratings(_) => format!(
            "[stage.rating_count]\nop = \"parallel_analysis\"\nscores = \"@responses\"\n\n\
             [stage.rating_map]\nop = \"efa\"\nscores = \"@responses\"\nk = {k}\tthe number of factors; `rating_count` suggests one\n"
        ),
        _ => "[stage.irt]\nop = \"irt\"\nresponses = \"@responses\"\n\n\
              # With a Q matrix, which says what skills each item needs:\n\
              # [stage.cdm]\n# op = \"gdina\"\n# q = \"q.csv\"\n# responses = \"@responses\"\n"
            .into(),
    };
    let selected = format!(
        "select = {}\n",
        list(answers.items.iter().map(|id| id.as_str()))
    );
    let text = format!(
        "# Edit this file and run it again: only what changed is computed. `itemflow ops OP` describes an op.\n\
         description = \"Responses to {} items\"\n\n{}\n{models}\n[stage.report]\nop = \"report\"\n",
        answers.items.len(),
        reading_stage(file, answers, &selected)
    );
    String::from_iter(text.lines().map(aligned))
}

pub fn responses(file: &str, answers: &Answers) -> String {
    let mut items = String::from("items = \"@items\"\n");
    if answers.has_other_columns {
        items += "ignore_others = true\tthe file has columns that are no items of the bank\n";
    }
    if !answers.absent.is_empty() {
        let absent = list(answers.absent.iter().map(|id| id.as_str()));
        items += &format!("absent = {absent}\titems that the file lacks\n");
    }
    reading_stage(file, answers, &items)
}

/// `items` are the lines that say which columns are items.
fn reading_stage(file: &str, answers: &Answers, items: &str) -> String {
    let Answers {
        declared, reading, ..
    } = answers;
    let codes = |codes: &[Code]| (!codes.is_empty()).then(|| code_list(codes));
    let table = |entries: Vec<String>| format!("{{ {} }}", entries.join(", "));
    let entry = |name: &str, codes: &Codes| format!("{} = {}", key(name), code_list(codes.all()));
    let scale = match answers.kind {
        _ if !answers.words.is_empty() => Some(answers.words.written(quoted, key)),
        Kind::Ratings(scale) => Some(format!("[{}, {}]", scale.0, scale.1)),
        _ => None,
    };
    let right = match &answers.kind {
        Kind::Keyed | Kind::Credited { by_keys_too: true } => {
            Some("\"bank\"\tscores the raw answers".into())
        }
        Kind::Marked(Key::ByItem(marks)) => Some(
            table(
                marks
                    .iter()
                    .map(|(id, it)| entry(id.as_str(), it))
                    .collect(),
            ) + "\tfull marks",
        ),
        _ => None,
    };
    let conditions = Vec::from_iter(declared.conditions.iter().map(|(name, it)| entry(name, it)));
    let parameters = [
        ("sheet", reading.sheet.as_deref().map(quoted)),
        (
            "encoding",
            reading.encoding.map(|it| quoted(&String::from(it))),
        ),
        ("id_column", declared.id_column.as_deref().map(quoted)),
        (
            "weight_column",
            answers.weight_column.as_deref().map(quoted),
        ),
        (
            "ignore",
            reading
                .ignore
                .first()
                .map(|name| format!("[{}]\tfactor models take no weights", quoted(name))),
        ),
        (
            "where",
            (!conditions.is_empty()).then(|| table(conditions) + "\tonly these rows are read"),
        ),
        (
            "scale",
            scale.map(|it| it + "\titems whose `keying` is -1 are reversed"),
        ),
        ("key", right),
        (
            "answers",
            declared.answers.map(|it| serde_json::json!(it).to_string()),
        ),
        ("full_credit", codes(&declared.full_credit)),
        ("no_credit", codes(&declared.no_credit)),
    ];
    let mut stage = format!(
        "# ---- The responses\n\n[stage.responses]\nop = \"responses\"\nfile = {}\n{items}",
        quoted(file)
    );
    stage.extend(
        parameters
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} = {}\n", value?))),
    );
    stage += &match answers.missing.len() {
        0 => "# missing = [-9]\tcodes for a missing answer, besides blanks and NA\n".into(),
        _ => format!(
            "missing = {}\tcheck that these mean a missing answer\n",
            answers.missing_list()
        ),
    };
    stage.extend(
        reading
            .columns
            .iter()
            .map(|(id, name)| format!("columns.{} = {}\n", key(id), quoted(name))),
    );
    stage
}

/// A key is never a reference or a template, and so needs none of their escapes.
fn key(name: &str) -> String {
    match name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !name.is_empty()
    {
        true => name.into(),
        false => serde_json::Value::from(name).to_string(),
    }
}

pub fn code_list(codes: &[Code]) -> String {
    let written = |code: &Code| match code {
        Code::Text(text) if text.parse::<i32>().is_ok_and(|it| it.to_string() == *text) => {
            text.clone()
        }
        Code::Text(text) => quoted(text),
        Code::Number(number) => number.to_string(),
    };
    format!("[{}]", Vec::from_iter(codes.iter().map(written)).join(", "))
}
