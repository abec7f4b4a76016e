//! The files on which the readers are pinned: a table of each kind, saved in many ways, good and bad.

use crate::support::repository;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Workbook};
use serde_json::{Value, json};
use std::io::{Cursor, Write};

const ANSWERS: &str = "person,i1,i2,i3\nZoë,1,0,1\nb,0,1,1\nc,1,1,0\nd,0,0,1\ne,1,0,0\n";
const RATINGS: &str = "person,i1,i2,i3\nZoë,1,5,3\nb,2,4,4\nc,5,1,2\nd,3,3,5\ne,4,2,1\n";
const CHOICES: &str = "person,i1,i2,i3\nZoë,A,B,C\nb,B,B,A\nc,A,C,C\nd,C,A,B\ne,A,B,A\n";
const LONG: &str = "person,item,score\nZoë,i1,1\nZoë,i2,0\nb,i1,0\nb,i2,1\n";
const TEXTS: &str = "id,text,topic\ni1,A café.,x\ni2,Two cats ran.,y\ni3,It is 1.5 m.,x\n";
const WORDS: &str = "word,lemma\ncafés,café\nran,run\ncats,cat\n";

#[derive(Clone)]
pub struct Sample {
    pub name: String,
    pub bytes: Vec<u8>,
    pub settings: Option<Value>,
}

fn sample(name: &str, bytes: impl Into<Vec<u8>>) -> Sample {
    Sample {
        name: name.into(),
        bytes: bytes.into(),
        settings: None,
    }
}

pub fn fixture(name: &str) -> Sample {
    let path = repository("tests/fixtures/files").join(name);
    sample(name, std::fs::read(path).unwrap())
}

pub fn whole_and_cut(name: &str, bytes: Vec<u8>) -> Vec<Sample> {
    let cut = sample(&format!("cut-{name}"), &bytes[..9]);
    vec![sample(name, bytes), cut]
}

pub fn workbook(table: &str) -> Vec<u8> {
    let (mut book, date) = (
        Workbook::new(),
        ExcelDateTime::from_ymd(2000, 1, 1).unwrap(),
    );
    book.set_properties(&DocProperties::new().set_creation_datetime(&date));
    let sheet = book.add_worksheet();
    for (row, line) in (0..).zip(table.lines()) {
        for (column, cell) in (0..).zip(line.split(',')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
    book.save_to_buffer().unwrap()
}

/// One comma-separated table, as people save it and as they spoil it.
fn savings(table: &str) -> Vec<Sample> {
    let lines = Vec::from_iter(table.lines());
    let (header, last) = (lines[0], lines[lines.len() - 1]);
    let (body, cells) = (&table[header.len()..], last.split_once(',').unwrap().1);
    let last_cell = |cell: &str| format!("{},{cell}\n", table.rsplit_once(',').unwrap().0);
    let each_line = |edit: &dyn Fn(usize, &str) -> String| {
        String::from_iter(lines.iter().enumerate().map(|(at, it)| edit(at, it) + "\n"))
    };
    let noted = each_line(&|at, line| format!("{line},{}", if at == 0 { "note" } else { "seen" }));
    let texts = [
        ("plain", table.to_owned()),
        ("empty", String::new()),
        ("header-only", format!("{header}\n")),
        (
            "bom-crlf",
            format!("\u{feff}{}", table.replace('\n', "\r\n")),
        ),
        ("cr", table.replace('\n', "\r")),
        ("tabs", table.replace(',', "\t")),
        ("semicolons", table.replace(',', ";").replace('.', ",")),
        ("mixed-marks", table.replace(',', ";").replacen('.', ",", 1)),
        ("spaces", table.replace(',', " , ")),
        ("capitals", header.to_uppercase() + body),
        ("title", format!("Autumn wave\n\n{table}\n\n")),
        ("two-headers", format!("{header}\n{table}")),
        (
            "row-names",
            each_line(&|at, line| match at {
                0 => format!("\"\",{line}"),
                _ => format!("\"{at}\",{line}"),
            }),
        ),
        ("more-columns", noted.clone()),
        ("row-twice", format!("{table}{last}\n")),
        ("total", format!("{table}Total,{cells}\n")),
        ("average", format!("{table}Overall average,{cells}\n")),
        ("short-row", format!("{table}z\n")),
        ("long-row", last_cell("1,1")),
        ("open-quote", last_cell("\"1")),
        ("blank", last_cell("")),
        ("na", last_cell("NA")),
        ("zero", last_cell("0")),
        ("code", last_cell("-9")),
        ("high-code", last_cell("99")),
        ("error-cell", last_cell("#N/A")),
        ("formula", last_cell("'=1+1")),
    ];
    let utf16 = "\u{feff}".encode_utf16().chain(table.encode_utf16());
    let others = [
        sample(
            "latin-1.csv",
            Vec::from_iter(table.chars().map(|it| it as u8)),
        ),
        sample(
            "utf-16.csv",
            Vec::from_iter(utf16.flat_map(u16::to_le_bytes)),
        ),
        sample("book.xlsx", workbook(table)),
        fixture("survey.sav"),
        fixture("bank.sav"),
        Sample {
            settings: Some(json!({ "ignore": ["note"] })),
            ..sample("ignoring.csv", noted)
        },
    ];
    let texts = texts.map(|(name, text)| sample(&format!("{name}.csv"), text));
    texts.into_iter().chain(others).collect()
}

fn texts() -> Vec<Sample> {
    let lines = "One café.\n\n Two cats\nran. \n";
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive
        .start_file("a.txt", zip::write::SimpleFileOptions::default())
        .unwrap();
    archive.write_all(lines.as_bytes()).unwrap();
    let others = [
        sample("lines.txt", lines),
        sample("latin-1.txt", *b"One caf\xe9.\n"),
        sample(
            "records.jsonl",
            "{\"text\": \"One.\"}\n\"Two.\"\n{\"text\": \" \"}\n",
        ),
        sample("records.json", "[{\"text\": \"One.\"}, {\"text\": 2}]"),
        sample("no-field.jsonl", "{\"body\": \"One.\"}\n"),
        sample("texts.zip", archive.finish().unwrap().into_inner()),
    ];
    savings(TEXTS).into_iter().chain(others).collect()
}

/// None for a format that only itemflow writes.
pub fn of_format(name: &str) -> Vec<Sample> {
    match name {
        "corpus" => texts(),
        "items" | "table" => savings(TEXTS),
        "words" | "lemmas" => savings(WORDS),
        "responses" => [savings(ANSWERS), vec![sample("long.csv", LONG)]].concat(),
        "scores" => {
            let words = "word,i1,i2\ncafé,0.125,1.5\nb,-1.25,2\nc,0.5,0.25\nd,2,-1\n";
            [savings(words), vec![sample("ratings.csv", RATINGS)]].concat()
        }
        "vectors" => savings("word,v1,v2\ncafé,0.125,1.5\nb,-1.25,2\n"),
        "q" => savings("item,Área,B\ni1,1,0\ni2,0,1\ni3,1,1\n"),
        "design" => savings("item,Área,B\ni1,1,0\ni2,-1,1\ni3,1,-1\n"),
        "anchors" => savings("framework,category,rank,item\ntopic,é,1,i1\ntopic,y,1,i2\n"),
        _ => Vec::new(),
    }
}

/// Ops that take a file as it was saved, each with parameters in which `FILE` stands for the sample.
pub fn raw_stages() -> Vec<(&'static str, &'static str, Sample)> {
    let matrices = ["f2.npy", "f4.npy", "f8-fortran.npy"].map(fixture);
    let script = "run = ['cp', 'in', 'out.txt'], inputs.in = FILE, outputs = ['out.txt']";
    let stages = [
        ("responses", "file = FILE", of_format("responses")),
        ("responses", "file = FILE, scale = [1, 5]", savings(RATINGS)),
        (
            "responses",
            "file = FILE, key = { i1 = 'A', i2 = 'B', i3 = 'C' }",
            savings(CHOICES),
        ),
        ("corpus", "files = [FILE]", texts()),
        (
            "vectors",
            "file = FILE, labels = 'labels.txt'",
            matrices.into(),
        ),
        ("vectors", "file = 'f4.npy', labels = FILE", savings(WORDS)),
        ("command", script, vec![sample("plain.csv", WORDS)]),
    ];
    let each = stages.into_iter().flat_map(|(op, parameters, samples)| {
        samples.into_iter().map(move |it| (op, parameters, it))
    });
    each.collect()
}
