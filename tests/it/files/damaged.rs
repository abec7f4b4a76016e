//! Files that are damaged, or far larger than they look, get an error that names them.

use super::{fixture, refusal};
use crate::support::{Project, assert_says};
use rust_xlsxwriter::Workbook;
use std::io::{Cursor, Write};

fn zipped(name: &str, mebibytes: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(2));
    archive.start_file(name, options).unwrap();
    archive.write_all(&vec![b'a'; mebibytes << 20]).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_panic_of_a_parser_is_an_error() {
    let parsed = tables::limits::parsing::<()>(|| panic!("index {} is out of range", 7));
    assert_says(&parsed.unwrap_err().to_string(), &["damaged", "index 7"]);
}

#[test]
fn every_command_names_a_table_that_cannot_be_read() {
    let mut sparse = Workbook::new();
    let sheet = sparse.add_worksheet();
    for row in 0..2000 {
        sheet.write(row, 16_383, 1).unwrap();
    }
    let mut blocks = fixture("survey.sav");
    let end = blocks
        .windows(8)
        .position(|it| it == b"\xe7\x03\0\0\0\0\0\0")
        .unwrap()
        + 8;
    blocks.truncate(end);
    (blocks[3], blocks[72]) = (b'3', 2);
    // The offsets of a .zsav file's data and trailer, and a trailer with one block of 2 GiB.
    let words = [end, end + 24, 48, 100, 0, 1 << 32, end, end, (1 << 31) - 1];
    blocks.extend(words.iter().flat_map(|&word| (word as u64).to_le_bytes()));
    for (name, bytes, cause) in [
        (
            "sparse.xlsx",
            sparse.save_to_buffer().unwrap(),
            "nearly all empty",
        ),
        ("blocks.zsav", blocks, "a block of 2047 MiB"),
        ("other.ods", zipped("content.xml", 0), "OpenDocument"),
    ] {
        let project = Project::with(&[("i.csv", "id,text\na,A\n")]);
        project.write(name, bytes);
        project.write(
            "p.toml",
            format!("stage.r = {{ op = 'responses', file = '{name}' }}"),
        );
        project.write(
            "q.toml",
            format!("stage.i = {{ op = 'items', file = '{name}' }}"),
        );
        let commands = [
            &["run", "p.toml"][..],
            &["plan", "q.toml"],
            &["init", "s", "--items", "i.csv", "--responses", name],
        ];
        // The sparse sheet takes a moment.
        for command in commands
            .iter()
            .take(if name == "sparse.xlsx" { 1 } else { 3 })
        {
            let ended = project.itemflow(command);
            let said = (ended.stdout + &ended.stderr).replace('│', " ");
            assert!(matches!(ended.status, 1 | 2), "{said}");
            assert_says(
                &Vec::from_iter(said.split_whitespace()).join(" "),
                &[name, cause],
            );
        }
    }
}

#[test]
fn sizes_that_a_file_only_claims_or_hides_are_refused() {
    let (corpus, vectors) = (
        "op = 'corpus', files = 'x.zip'",
        "op = 'vectors', file = 'x.zip', labels = 'l.txt'",
    );
    let stating = |size: u32| {
        let mut archive = zipped("a.txt", 1);
        let entry = archive
            .windows(4)
            .rposition(|it| it == b"PK\x01\x02")
            .unwrap();
        archive[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        archive
    };
    for (bytes, stage, cause) in [
        (stating(3 << 30), corpus, "unpacks to 3072 MiB"),
        (stating(9), corpus, "larger than its declared"),
        (zipped("a.txt", 33), corpus, "limit of 32 MiB"),
        (
            b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(),
            vectors,
            "4294967295 bytes",
        ),
        (
            [&b"\x93NUMPY\x01\0\xff\x0f"[..], &[b'('; 4095]].concat(),
            vectors,
            "no plain matrix",
        ),
    ] {
        let project = Project::with(&[("l.txt", "a\n")]);
        project.write("x.zip", bytes);
        assert_says(
            &refusal(&project, &format!("stage.x = {{ {stage} }}")),
            &["x.zip", cause],
        );
    }
}
