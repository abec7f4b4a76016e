//! Workbooks, SPSS files, NumPy's matrices, other column names, and corpora in folders and archives.

use super::{fixture, refusal, run};
use crate::support::{Project, assert_says, repository};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use std::io::{Cursor, Write};
use tables::sheet::Sheet;

/// Ids that a page, a spreadsheet, LaTeX or a path could take for something else.
const IDS: [&str; 4] = ["<script>", "=1+1", "50% & _x_", "../x"];

/// Each sheet's comma-separated rows start at B3, below a title.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut book = Workbook::new();
    for (name, rows) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (2..).zip(rows.lines()) {
            sheet.write(0, 1, "Autumn wave").unwrap();
            for (column, cell) in (1..).zip(line.split(',')) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(row, column, number).unwrap(),
                    Err(_) => sheet.write(row, column, cell).unwrap(),
                };
            }
        }
    }
    book.save_to_buffer().unwrap()
}

fn tables() -> [(&'static str, String); 7] {
    let [a, b, c, d] = IDS;
    let numbers = |rows: usize, cell: fn(usize, usize) -> String| {
        let row = |row| {
            format!(
                "w{row},{}\n",
                [0, 1, 2, 3].map(|column| cell(row, column)).join(",")
            )
        };
        String::from_iter((0..rows).map(row))
    };
    let scores = numbers(12, |row, column| {
        (((row * row + 3) * (column + 2) % 17) as f64 / 8.0 - 1.0).to_string()
    });
    let answers = numbers(16, |row, column| (row >> column & 1).to_string());
    [
        (
            "items",
            format!("id,text,topic\n{a},One,x\n{b},Two,x\n{c},Three,y\n{d},Four,y\n"),
        ),
        (
            "anchors",
            format!("framework,category,rank,item\ntopic,x,1,{b}\ntopic,y,1,{d}\n"),
        ),
        (
            "design",
            format!("item,F,G\n{a},1,0\n{b},1,0\n{c},-1,1\n{d},0,1\n"),
        ),
        (
            "q",
            format!("item,A,B\n{a},1,0\n{b},1,0\n{c},0,1\n{d},1,1\n"),
        ),
        (
            "vectors",
            format!("id,v1,v2\n{a},1,0.5\n{b},-1,2\n{c},0.25,1\n{d},3,1\n"),
        ),
        ("scores", format!("word,{a},{b},{c},{d}\n{scores}")),
        ("responses", format!("person,{a},{b},{c},{d}\n{answers}")),
    ]
}

/// `file` gives what stands for each table.
fn study(file: impl Fn(&str) -> String, responses: &str) -> String {
    let [items, anchors, design, q, vectors, scores, _] = tables().map(|(name, _)| file(name));
    format!(
        "[stage]\n\
         items = {{ op = 'items', file = {items} }}\n\
         responses = {{ op = 'responses', items = '@items', {responses} }}\n\
         design = {{ op = 'design', items = '@items', framework = 'topic', anchors = {anchors} }}\n\
         fit = {{ op = 'factor', scores = {scores}, design = {design}, max_iterations = 3 }}\n\
         Y = {{ op = 'scores', words = {vectors}, items = {vectors} }}\n\
         cdm = {{ op = 'gdina', q = {q}, responses = '@responses', starts = 1, max_iterations = 2 }}\n\
         again = {{ op = 'permute_q', seed = 1, q = {q} }}\n"
    )
}

#[test]
fn the_same_tables_in_another_format_rerun_nothing_past_their_reading() {
    let project = Project::new();
    for (name, text) in tables() {
        project.write(&format!("{name}.csv"), &text);
        project.write(
            &format!("{name}.xlsx"),
            workbook(&[("Data", &text), ("Empty", "")]),
        );
        project.write(
            &format!("{name}.tsv"),
            text.replace(',', "\t").replace('\n', "\r"),
        );
        let european = text
            .replace(',', " ; ")
            .replace("0.", "0,")
            .replace('\n', "\r\n");
        project.write(
            &format!("{name}.txt"),
            format!("\u{feff}Title\r\n\r\n{european}"),
        );
        let (_, rest) = text.split_once(',').unwrap();
        let remarked = format!("Code,{rest}").replace('\n', ",Remarks\n");
        project.write(&format!("{name}.other.csv"), remarked);
    }
    let all = tables();
    project.write(
        "all.xlsx",
        workbook(&all.each_ref().map(|(name, text)| (*name, text.as_str()))),
    );
    let plain = |extension: &str| {
        study(
            |name| format!("'{name}.{extension}'"),
            &format!("file = 'responses.{extension}'"),
        )
    };
    run(&project, &plain("csv"));
    let results = project.files("out");

    let in_sheets = study(
        |name| format!("{{ path = 'all.xlsx', sheet = '{name}' }}"),
        "file = 'all.xlsx', sheet = 'Responses'",
    );
    let renamed = study(
        |name| {
            let (_, text) = all.iter().find(|table| table.0 == name).unwrap();
            let first = text.split(',').next().unwrap();
            format!(
                "{{ path = '{name}.other.csv', columns = {{ {first} = 'code' }}, ignore = ['remarks'] }}"
            )
        },
        "file = 'responses.other.csv', id_column = 'Code', ignore = ['Remarks']",
    );
    for pipeline in [
        plain("xlsx"),
        plain("tsv"),
        plain("txt"),
        in_sheets,
        renamed,
    ] {
        let counts = run(&project, &pipeline);
        assert_eq!(
            [&counts["ran"], &counts["stages"]["responses"]["ran"]],
            [1, 1],
            "{pipeline}"
        );
        assert!(project.files("out") == results);
    }

    // What was written holds the ids as text, and reads back as it was.
    for (file, column) in [
        ("items/items.csv", "id"),
        ("design/design.csv", "item"),
        ("fit/loadings.csv", "item"),
    ] {
        let rows = project.rows(&format!("out/{file}"));
        assert!(
            IDS.iter()
                .all(|id| rows.iter().any(|row| row[column] == *id)),
            "{file}"
        );
    }
    for (path, bytes) in results.iter().filter(|(path, _)| path.ends_with(".csv")) {
        let text = String::from_utf8_lossy(bytes);
        assert!(!text.contains(",=") && !text.contains("\n="), "{path}");
    }
    let written = |name: &str| match name {
        "items" => "'out/items/items.csv'".into(),
        "anchors" => "'out/design/anchors.csv'".into(),
        _ => format!("'{name}.csv'"),
    };
    let pipeline = study(written, "file = 'out/responses/responses.csv'");
    project.write("p.toml", pipeline);
    assert_eq!(project.run(&["p.toml", "--out", "again"])["ran"], 1);
}

#[test]
fn a_workbook_is_never_guessed_at() {
    let project = Project::new();
    let bank = "id,text\na,One\nb,Two\n";
    project.write(
        "two.xlsx",
        workbook(&[("Notes", "read,me"), ("Bank", bank)]),
    );
    project.write(
        "twice.xlsx",
        workbook(&[("Bank", "id,text\na,One\nA,Two\n")]),
    );
    project.write("failed.xlsx", workbook(&[("Bank", "id,text\na,#NAME?\n")]));
    project.write("old.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    project.write("cut.xlsx", &workbook(&[("Bank", bank)])[..900]);
    for (file, phrases) in [
        (
            "'two.xlsx'",
            &["several sheets", "Notes, Bank", "sheet = "][..],
        ),
        (
            "{ path = 'two.xlsx', sheet = 'Items' }",
            &["no sheet named `Items`", "Notes, Bank"],
        ),
        (
            "{ path = 'two.xlsx', shet = 'Bank' }",
            &["`shet`", "`sheet`"],
        ),
        (
            "{ path = 'two.xlsx', sheet = 'Notes' }",
            &["row 3", "no column named `text`", "columns = "],
        ),
        ("'twice.xlsx'", &["row 5", "first in row 4"]),
        ("'failed.xlsx'", &["row 4", "a formula that failed"]),
        ("'old.xls'", &["save it as .xlsx"]),
        ("'cut.xlsx'", &["cut.xlsx", "cannot be read as an .xlsx"]),
    ] {
        let pipeline = format!("stage.items = {{ op = 'items', file = {file} }}");
        assert_says(&refusal(&project, &pipeline), phrases);
    }
    let raw = "stage.r = { op = 'responses', file = { path = 'two.xlsx', sheet = 'Bank' } }";
    assert_says(&refusal(&project, raw), &["stage's own parameters"]);
}

#[test]
fn merged_cells_count_in_each_row_and_dates_are_no_numbers() {
    let mut book = Workbook::new();
    book.add_worksheet()
        .set_hidden(true)
        .write(0, 0, "lists")
        .unwrap();
    let sheet = book.add_worksheet().set_active(true);
    sheet
        .merge_range(0, 0, 0, 3, "Bank", &Format::new())
        .unwrap();
    sheet
        .write_row(1, 0, ["topic", "id", "text", "key"])
        .unwrap();
    sheet
        .merge_range(2, 0, 3, 0, "number", &Format::new())
        .unwrap();
    sheet.write_column(2, 1, [1, 2, 3]).unwrap();
    sheet
        .write_column(2, 2, ["Two\nlines", "\"Quoted\", too", "Last"])
        .unwrap();
    let (date, format) = (
        ExcelDateTime::from_ymd(2024, 7, 6).unwrap(),
        Format::new().set_num_format("d/m"),
    );
    sheet.write_with_format(2, 3, &date, &format).unwrap();
    let project = Project::new();
    project.write("bank.xlsx", book.save_to_buffer().unwrap());
    run(
        &project,
        "stage.items = { op = 'items', file = 'bank.xlsx' }",
    );
    assert_eq!(
        project.read("out/items/items.csv"),
        "id,text,options,key,topic\n1,\"Two\nlines\",,2024-07-06,number\n\
         2,\"\"\"Quoted\"\", too\",,,number\n3,Last,,,\n"
    );
}

#[test]
fn a_file_in_the_coding_of_timss_is_scored_by_the_shipped_stage() {
    let project = Project::with(&[(
        "timss2011_g8/items.csv",
        "id,text,options,key\nM000001,a,A) 1 | B) 2 | C) 3 | D) 4,B\nM000002,b,,70\nM000003,c,,n/2\n\
         M000004,d,A) 1 | B) 2 | C) 3 | D) 4,A\n",
    )]);
    project.write("timss2011_g8/bsausam5.sav", fixture("survey.sav"));
    // The corpora are not read, and need not be there.
    let pipeline = repository("pipelines/timss2011/iea.toml");
    let scored = |sets: &[&str]| {
        let fixed = [
            pipeline.to_str().unwrap(),
            "--set",
            "data=.",
            "--only",
            "responses",
            "--out",
            "out",
        ];
        project.run(&[&fixed, sets].concat());
        project.read("out/responses/responses.csv")
    };
    let expected = "person,M000001,M000002,M000003,M000004\n\
        10101,1,1,1,1\n10102,0,0,1,0\n10103,,1,0,1\n10104,1,,1,\n10106,0,0,,1\n";
    assert_eq!(scored(&[]), expected);
    let by_label = [
        "--set",
        "responses.missing=['Not reached']",
        "--set",
        "responses.full_credit=['correct response']",
    ];
    assert_eq!(scored(&by_label), expected);
    let omitted_as_wrong = [
        "--set",
        "responses.missing=[6]",
        "--set",
        "responses.no_credit=['70:79', 'omitted']",
    ];
    assert_says(
        &scored(&omitted_as_wrong),
        &["10103,0,1,0,1\n10104,1,0,1,\n"],
    );
    assert_says(
        &scored(&["--set", "responses.weight_column=totwgt"]),
        &["10106,0,0,,1,55.125\n"],
    );

    let undeclared = format!(
        "extends = {pipeline:?}\ntargets = ['responses']\nvars.data = '.'\nstage.responses.missing = []"
    );
    assert_says(
        &refusal(&project, &undeclared),
        &["row 4", "`M000004`", "`6` (NOT REACHED)"],
    );
}

#[test]
fn a_bank_from_spss_takes_its_categories_from_the_labels() {
    let project = Project::new();
    project.write("bank.sav", fixture("bank.sav"));
    let pipeline = "stage.items = { op = 'items', file = 'bank.sav' }";
    run(&project, pipeline);
    assert_eq!(
        project.read("out/items/items.csv"),
        "id,text,options,key,content,keying\na,Zoë adds,,,number,1\nb,\"Cut, then fold\",,,geometry,-1\nc,Third,,,,1\n"
    );
    let whole = fixture("bank.sav");
    project.write("bank.sav", &whole[..whole.len() - 40]);
    assert_says(
        &refusal(&project, pipeline),
        &["bank.sav", "SPSS file cannot be read"],
    );
}

#[test]
fn numpy_matrices_give_the_scores_that_a_table_does() {
    let project = Project::with(&[
        ("v.csv", "word,1,2\nNA,1,0.5\nice cream,-2,0\n=x,0.25,4\n"),
        ("labels.txt", "\u{feff}NA\r\nice cream\r\n=x\r\n\r\n"),
        ("labels.csv", "word,documents\nNA,3\nice cream,4\n'=x,5\n"),
        ("short.txt", "one\ntwo\n"),
    ]);
    for name in ["f4.npy", "f8-fortran.npy", "f2.npy"] {
        project.write(name, fixture(name));
    }
    project.write("cut.npy", &fixture("f4.npy")[..140]);
    let scores = |words: &str| {
        format!("stage.Y = {{ op = 'scores', words = '{words}', items = 'v.csv' }}\n")
    };
    let staged = |file: &str, labels: &str| {
        scores("@v")
            + &format!("stage.v = {{ op = 'vectors', file = '{file}', labels = '{labels}' }}")
    };
    run(&project, &scores("v.csv"));
    for (file, labels) in [("f4.npy", "labels.txt"), ("f8-fortran.npy", "labels.csv")] {
        assert_eq!(
            run(&project, &staged(file, labels))["stages"]["Y"]["cached"],
            1
        );
    }
    for (pipeline, phrase) in [
        (scores("f4.npy"), "a `vectors` stage"),
        (
            staged("f4.npy", "short.txt"),
            "3 rows of 2 numbers, and there are 2 labels",
        ),
        (staged("f2.npy", "labels.txt"), "<f2"),
        (
            staged("cut.npy", "labels.txt"),
            "cut.npy: this is not an .npy matrix",
        ),
        (
            staged("v.csv", "labels.txt"),
            "v.csv: this is not an .npy matrix",
        ),
    ] {
        assert_says(&refusal(&project, &pipeline), &[phrase]);
    }
}

#[test]
fn a_corpus_is_the_same_from_a_folder_an_archive_or_one_column() {
    let (first, second) = ("Add 2, 3; then stop", "Cut, fold; glue");
    let project = Project::with(&[
        ("lines.txt", &format!("{first}\n{second}\n")),
        ("one.tsv", &format!("Text\n{first}\n{second}\n")),
        (
            "one.csv",
            &format!("My corpus\n\"text\"\n\"{first}\"\n{second}\n"),
        ),
        ("te[x]ts/a.txt", &format!("\n{first}\n")),
        ("te[x]ts/sub/b.txt", second),
        ("te[x]ts/.DS_Store", "hidden"),
        ("wrapped.txt", "\nAdd 2,\r\nthen stop\r\n \r\n\r\nCut\r\n"),
    ]);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("set/b.txt", second.into()),
        ("set/a.jsonl", format!("{{\"text\": \"{first}\"}}")),
        ("__MACOSX/set/._b.txt", "hidden".into()),
        ("set/README.pdf", "no corpus".into()),
    ] {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    project.write("set.zip", archive.finish().unwrap().into_inner());
    let pipeline = |parameters: &str| {
        format!(
            "stage.c = {{ op = 'corpus', {parameters} }}\nstage.v = {{ op = 'vocab', corpus = '@c', min_df = 1 }}"
        )
    };
    run(&project, &pipeline("files = 'lines.txt'"));
    for parameters in [
        "files = 'one.tsv'",
        "files = 'one.csv'",
        "files = 'te[x]ts'",
        "files = ['te[x]ts/'], document = 'file'",
        "files = 'set.zip', members = ['*.jsonl', 'b.txt', 'set/b*']",
    ] {
        assert_eq!(
            run(&project, &pipeline(parameters))["stages"]["v"]["cached"],
            1,
            "{parameters}"
        );
    }
    for (document, count) in [("line", "3"), ("paragraph", "2"), ("file", "1")] {
        run(
            &project,
            &pipeline(&format!("files = 'wrapped.txt', document = '{document}'")),
        );
        assert_eq!(project.rows("out/c/summary.csv")[0]["documents"], count);
    }
    for (parameters, phrases) in [
        ("files = 'set.zip'", ["member set/README.pdf", "`members`"]),
        (
            "files = 'set.zip', members = ['c.txt']",
            ["no member matches `c.txt`", "set/b.txt"],
        ),
    ] {
        assert_says(&refusal(&project, &pipeline(parameters)), &phrases);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_spss_file_is_read_or_refused(at in 4..1500_usize, byte in any::<u8>()) {
        let mut bytes = fixture("survey.sav");
        let at = at % bytes.len();
        bytes[at] = byte;
        let rows = Sheet::open(&bytes[..]).and_then(|mut sheet| {
            let mut rows = 0;
            while sheet.next_row()?.is_some() {
                rows += 1;
            }
            Ok(rows)
        });
        prop_assert!(rows.is_err() || rows.is_ok_and(|rows| rows >= 5));
    }
}
