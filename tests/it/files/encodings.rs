//! Text in any encoding, Stata's files, zipped exports, and the formats that are not read.

use super::{archive, fixture, refusal, run, utf16};
use crate::support::{Project, assert_says};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tables::sheet::Sheet;

const BANK: &str = "id\ttext\r\na\tWhat is 3 × 4, José?\r\n";
const ANSWERS: &str = "id,a,b\nJosé,1,0\n";
const CORPUS: &str = "Un café\r\nDeux thés\r\n";

fn windows_1252(text: &str) -> Vec<u8> {
    text.chars().map(|it| u8::try_from(it).unwrap()).collect()
}

fn study(setting: &str) -> String {
    format!(
        "stage.i = {{ op = 'items', file = {{ path = 'i.txt'{setting} }} }}\n\
         stage.r = {{ op = 'responses', file = 'r.csv'{setting} }}\n\
         stage.c = {{ op = 'corpus', files = 'c.txt'{setting} }}"
    )
}

fn saved(save: impl Fn(&str) -> Vec<u8>) -> Project {
    let project = Project::new();
    for (name, text) in [("i.txt", BANK), ("r.csv", ANSWERS), ("c.txt", CORPUS)] {
        project.write(name, save(text));
    }
    project
}

#[test]
fn every_encoding_gives_what_utf_8_does() {
    let plain = saved(|text| text.into());
    run(&plain, &study(""));
    let western = ", encoding = 'windows-1252'";
    for (project, setting) in [
        (saved(|text| utf16(text, u16::to_le_bytes)), ""),
        (saved(|text| utf16(text, u16::to_be_bytes)), western),
        (
            saved(|text| utf16(text, u16::to_le_bytes)[2..].into()),
            ", encoding = 'UTF-16LE'",
        ),
        (saved(|text| format!("\u{feff}{text}").into()), western),
        (saved(windows_1252), western),
    ] {
        run(&project, &study(setting));
        for file in [
            "out/i/items.csv",
            "out/r/responses.csv",
            "out/c/summary.csv",
        ] {
            assert_eq!(project.read(file), plain.read(file), "{setting}");
        }
    }
}

#[test]
fn an_encoding_is_asked_for_and_never_guessed() {
    for project in [
        saved(windows_1252),
        saved(|text| utf16(text, u16::to_le_bytes)[2..].into()),
    ] {
        for stage in study("").lines() {
            assert_says(&refusal(&project, stage), &["encoding"]);
        }
    }
    let project = saved(windows_1252);
    assert_says(
        &refusal(&project, &study(", encoding = 'ansi'")),
        &["`ansi` is no known encoding"],
    );

    // The flag is for the files that need it.
    project.write("r.csv", "id,a,b\nJosé,1,0\nAnn,0,1\n");
    project.write(
        "i.txt",
        windows_1252(&format!("{BANK}b\tTwo\r\nc\tSix\r\n")),
    );
    project.says(&[
        "init",
        "s",
        "--items",
        "i.txt",
        "--responses",
        "r.csv",
        "--encoding",
        "latin1",
    ]);
    project.run(&["s/study.toml", "--only", "responses", "--out", "out"]);
    assert_says(&project.read("out/responses/responses.csv"), &["José"]);
    assert_says(&project.read("out/items/items.csv"), &["3 × 4"]);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let package = |member: &str| archive(&[("[Content_Types].xml", b""), (member, b"")]);
    for (bytes, name) in [
        (b"\x1f\x8b\x08\0\0\0\0\0".to_vec(), ".rds"),
        (b"PAR1\x15\x04\x15".into(), "Parquet"),
        ([&[0; 12][..], b"\xc2\xea\x81\x60\xb3\x14"].concat(), "SAS"),
        (b"%PDF-1.7\n".into(), "PDF"),
        (
            b"<!doctype html>\n<title>Sign in</title>".into(),
            "a web page",
        ),
        (b"[{\"id\": 1, \"a\": 0}]".into(), "JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r".into(), "neither text nor"),
        (package("word/document.xml"), "Word"),
        (package("xl/workbook.bin"), ".xlsb"),
        (
            archive(&[("a.csv", b""), ("b.csv", b"")]),
            "several files (a.csv, b.csv)",
        ),
    ] {
        let project = Project::new();
        project.write("r.csv", bytes);
        assert_says(
            &refusal(&project, "stage.r = { op = 'responses', file = 'r.csv' }"),
            &[name],
        );
    }
}

#[test]
fn stata_files_have_their_labels_and_missing_values() {
    let project = Project::new();
    let read = |bytes: Vec<u8>, parameters: &str| {
        project.write("r.dta", bytes);
        run(
            &project,
            &format!(
                "stage.r = {{ op = 'responses', file = 'r.dta', min_answers = 1, {parameters} }}"
            ),
        );
        project.read("out/r/responses.csv")
    };
    let ratings = "scale = [1, 5], missing = [\"don't know\"]";
    let old = read(fixture("labelled-114.dta"), ratings);
    assert_says(&old, &["é1,1,2,1,", "é3,3,4,,", "é8,3,,3,"]);
    assert_eq!(read(fixture("labelled-118.dta"), ratings), old);
    assert_eq!(
        read(
            archive(&[("__MACOSX/x", b""), ("x.dta", &fixture("labelled-118.dta"))]),
            ratings
        ),
        old
    );
    assert_eq!(
        read(fixture("missing.dta"), "no_credit = ['omitted']"),
        "person,a,b\n1,1,0\n2,0,1\n3,0,1\n4,1,\n"
    );
}

#[test]
fn a_length_that_a_stata_file_only_claims_is_refused() {
    let sound = fixture("labelled-118.dta");
    // The last bytes of the lengths of the first long text and of the first set of labels.
    for (tag, offset) in [("GSO", 19), ("<lbl>", 8)] {
        let mut bytes = sound.clone();
        let start = sound.windows(tag.len()).position(|it| it == tag.as_bytes());
        bytes[start.unwrap() + offset] = 0xf0;
        let error = Sheet::open(&bytes[..]).err().unwrap();
        assert_says(&error.to_string(), &["it states a length"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_stata_file_that_is_cut_short_is_never_read_in_part(length in 12..4000_usize, is_old in any::<bool>()) {
        let bytes = fixture(if is_old { "labelled-114.dta" } else { "labelled-118.dta" });
        let rows = Sheet::open(&bytes[..length.min(bytes.len())]).and_then(|mut sheet| {
            let mut rows = 0;
            while sheet.next_row()?.is_some() {
                rows += 1;
            }
            Ok(rows)
        });
        prop_assert!(rows.is_err() || rows.is_ok_and(|rows| rows == 8));
    }
}
