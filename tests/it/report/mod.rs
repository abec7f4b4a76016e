//! The report, on a small study whose names are as awkward as names get.

mod browser;
mod contents;
#[cfg(unix)]
mod planted;
pub mod presenting;
mod privacy;
mod text_stays_text;

use crate::support::Project;
use base64::prelude::{BASE64_STANDARD, Engine};
use calamine::{Data, Reader, Xlsx};
use rand::{Rng, SeedableRng};
use std::collections::BTreeMap;

const AWKWARD: [&str; 4] = ["<script>", "=1+1", "50% & _x_", "../x"];
const PAGE: &str = "results/p/report/report.html";

const PIPELINE: &str = r#"
description = "<b>A study</b> & more"
[stage]
items = { op = "items", file = "items.csv" }
design = { op = "design", items = "@items", framework = "content" }
fit = { op = "factor", scores = "scores.csv", design = "@design", description = "\\input{x} </h3>" }
Q = { op = "q_matrix", items = "@items", framework = "content" }
responses = { op = "responses", file = "responses.csv" }
hull = { op = "hull", q = "@Q", responses = "@responses", each.origin = { "../x" = { max_steps = 50 } } }
cdm = { op = "gdina", q = "@Q", responses = "@responses" }
irt = { op = "irt", responses = "@responses" }
models = { op = "compare_models", fits = "@cdm", irt = "@irt" }
report = { op = "report" }
"#;

fn ids() -> Vec<String> {
    let plain = ["007", "1e5", "[a]", "*b", "e", "f", "g", "h"];
    AWKWARD
        .iter()
        .chain(&plain)
        .map(|id| id.to_string())
        .collect()
}

/// Twelve items on two factors, the second item reversed. The word `beacon` stands highest on the first factor.
fn study() -> Project {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let (ids, mut items) = (ids(), "id,text,key,content\n".to_owned());
    for (at, id) in ids.iter().enumerate() {
        items += &format!(
            "{id},Question {at} asks <i>π</i> of {id},SECRETKEY,{}\n",
            ["<a>", "=b"][at % 2]
        );
    }
    let (mut scores, mut responses) = (
        format!("word,{}\n", ids.join(",")),
        format!("person,{}\n", ids.join(",")),
    );
    for row in 0..300 {
        let mut factors = [(); 2].map(|()| random.random_range(-1.0..1.0));
        factors[0] += if row == 7 { 5.0 } else { 0.0 };
        let score = |at: usize| {
            (if at == 1 { -1.0 } else { 1.0 } * factors[at % 2]
                + random.random_range(-0.5..0.5_f64))
            .to_string()
        };
        let word = if row == 7 {
            "beacon".into()
        } else {
            format!("w{row}")
        };
        scores += &format!("{word},{}\n", Vec::from_iter((0..12).map(score)).join(","));
        let answer = |at: usize| {
            if (factors[at % 2] > 0.0) == random.random_bool(0.85) {
                "1"
            } else {
                "0"
            }
        };
        responses += &format!(
            "PERSON{row},{}\n",
            Vec::from_iter((0..12).map(answer)).join(",")
        );
    }
    Project::with(&[
        ("p.toml", PIPELINE),
        ("items.csv", &items),
        ("scores.csv", &scores),
        ("responses.csv", &responses),
    ])
}

/// The CSV files that a page offers, by name.
fn downloads(page: &str) -> BTreeMap<String, String> {
    let link = |rest: &str| {
        let (name, rest) = rest.split_once('"').unwrap();
        let encoded = rest
            .split_once("base64,")
            .unwrap()
            .1
            .split_once('"')
            .unwrap()
            .0;
        (
            name.into(),
            String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap(),
        )
    };
    page.split("download=\"").skip(1).map(link).collect()
}

/// Each sheet's rows. No sheet may hold a formula.
fn sheets(project: &Project) -> BTreeMap<String, Vec<Vec<Data>>> {
    let mut book: Xlsx<_> =
        calamine::open_workbook(project.path("results/p/report/tables.xlsx")).unwrap();
    let names = book.sheet_names();
    let sheet = |name: String| {
        assert_eq!(
            book.worksheet_formula(&name).unwrap().used_cells().count(),
            0,
            "{name}"
        );
        let rows = book
            .worksheet_range(&name)
            .unwrap()
            .rows()
            .map(<[Data]>::to_vec)
            .collect();
        (name, rows)
    };
    names.into_iter().map(sheet).collect()
}

/// All that a reader of the report's folder could find.
fn everything(project: &Project) -> String {
    let files = project.files("results/p/report").into_values();
    let texts = files.filter_map(|bytes| String::from_utf8(bytes).ok());
    let embedded = downloads(&project.read(PAGE)).into_values();
    texts
        .chain(embedded)
        .chain([format!("{:?}", sheets(project))])
        .collect()
}
