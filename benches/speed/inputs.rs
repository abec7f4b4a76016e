//! Reading users' files, at the size of the paper's study and at ten times it.

use crate::measure::{Outcome, Usage, itemflow, measure};
use crate::tables::Growths;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_xlsxwriter::Workbook;
use std::fs::{self, File};
use std::io::{BufWriter, Cursor, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

/// As many documents as MathQA has, of its mean length.
const DOCUMENTS: usize = 37_297;
const WORDS_PER_DOCUMENT: usize = 38;
const ITEMS: usize = 40;
const SHEET_PART: &str = "xl/worksheets/sheet1.xml";

type Rows = fn(&mut dyn Write, usize, &mut ChaCha8Rng) -> Outcome<()>;

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    let corpus = "stage.corpus = { op = 'corpus', files = 'in.json', field = 'Problem' }";
    let vocab = format!("{corpus}\nstage.vocab = {{ op = 'vocab', corpus = '@corpus' }}");
    let [small, large] = at_both_sizes("in.json", documents, DOCUMENTS, &[corpus, &vocab])?;
    growths.add(
        "`corpus`",
        "37,297 → 372,970 documents",
        &small[0],
        &large[0],
    );
    growths.add(
        "`vocab`",
        "37,297 → 372,970 documents",
        &small[1],
        &large[1],
    );

    let responses = |file: &str| format!("stage.r = {{ op = 'responses', file = '{file}' }}");
    // A plain file is read into canonical form, and then as the op's input.
    let scores = "stage.shape = { op = 'marginal_shape', scores = 'in.csv' }".to_owned();
    let cases: [(_, _, _, Rows, _, _); 4] = [
        (
            "`responses`, CSV",
            "60,000 → 600,000 persons × 40 items",
            "in.csv",
            wide,
            60_000,
            responses("in.csv"),
        ),
        (
            "`responses`, long form",
            "60,000 → 600,000 persons × 16 answers",
            "in.csv",
            long,
            60_000,
            responses("in.csv"),
        ),
        (
            "`responses`, xlsx",
            "6,000 → 60,000 persons × 40 items",
            "in.xlsx",
            workbook,
            6_000,
            responses("in.xlsx"),
        ),
        (
            "a scores file, to `marginal_shape`",
            "2,000 → 20,000 words × 400 items",
            "in.csv",
            word_scores,
            2_000,
            scores,
        ),
    ];
    for (work, sizes, file, write, size, pipeline) in cases {
        let [small, large] = at_both_sizes(file, write, size, &[&pipeline])?;
        growths.add(work, sizes, &small[0], &large[0]);
    }
    Ok(())
}

/// For each size, the usage of each pipeline, run in turn on one cache.
fn at_both_sizes(
    file: &str,
    write: Rows,
    size: usize,
    pipelines: &[&str],
) -> Outcome<[Vec<Usage>; 2]> {
    let at = |size: usize| {
        let folder = tempfile::tempdir()?;
        let mut to = BufWriter::new(File::create(folder.path().join(file))?);
        write(&mut to, size, &mut ChaCha8Rng::seed_from_u64(1))?;
        to.flush()?;
        pipelines
            .iter()
            .map(|pipeline| run(folder.path(), pipeline))
            .collect::<Outcome<_>>()
    };
    Ok([at(size)?, at(10 * size)?])
}

fn run(folder: &Path, pipeline: &str) -> Outcome<Usage> {
    fs::write(folder.join("p.toml"), pipeline)?;
    measure(&mut itemflow(folder, &["run", "p.toml"]))
}

/// Words follow Zipf's law, and the rare ones go on growing in number.
fn documents(to: &mut dyn Write, count: usize, random: &mut ChaCha8Rng) -> Outcome<()> {
    const COMMON: [&str; 8] = ["the", "of", "is", "a", "12", "numbers", "what", "?"];
    for document in 0..count {
        write!(
            to,
            "{}{{\"Problem\": \"",
            if document == 0 { "[" } else { ",\n" }
        )?;
        for _ in 0..WORDS_PER_DOCUMENT {
            let mut rank = (count as f64 / 3.0).powf(random.random::<f64>().powi(3)) as usize - 1;
            match COMMON.get(rank) {
                Some(word) => to.write_all(word.as_bytes())?,
                None => {
                    while rank > 0 {
                        to.write_all(&[b"bcdfgklmnprstvz"[rank % 15], b"aeiou"[rank % 5]])?;
                        rank /= 15;
                    }
                }
            }
            to.write_all(b" ")?;
        }
        write!(
            to,
            "\", \"options\": \"a ) 38 , b ) 27 , c ) 30\", \"correct\": \"a\"}}"
        )?;
    }
    Ok(to.write_all(b"]")?)
}

/// Each person has a booklet of 16 of the items.
fn answer(person: usize, item: usize, random: &mut ChaCha8Rng) -> Option<u8> {
    ((item + 8 * person) % ITEMS < 16).then(|| random.random_range(0..2))
}

fn wide(to: &mut dyn Write, persons: usize, random: &mut ChaCha8Rng) -> Outcome<()> {
    write!(
        to,
        "id{}",
        String::from_iter((0..ITEMS).map(|item| format!(",I{item}")))
    )?;
    for person in 0..persons {
        write!(to, "\nP{}", person * 7919 % persons)?;
        for item in 0..ITEMS {
            match answer(person, item, random) {
                Some(score) => to.write_all(&[b',', b'0' + score])?,
                None => to.write_all(b",NA")?,
            }
        }
    }
    Ok(())
}

fn long(to: &mut dyn Write, persons: usize, random: &mut ChaCha8Rng) -> Outcome<()> {
    writeln!(to, "person,item,score")?;
    for person in 0..persons {
        for item in 0..ITEMS {
            if let Some(score) = answer(person, item, random) {
                writeln!(to, "P{person},I{item},{score}")?;
            }
        }
    }
    Ok(())
}

/// Streamed, since a child's peak memory starts from this process's, and a workbook library would raise that.
fn workbook(to: &mut dyn Write, persons: usize, random: &mut ChaCha8Rng) -> Outcome<()> {
    let mut blank = Workbook::new();
    blank.add_worksheet();
    let mut blank = ZipArchive::new(Cursor::new(blank.save_to_buffer()?))?;
    let mut book = ZipWriter::new(Cursor::new(Vec::new()));
    for part in 0..blank.len() {
        let part = blank.by_index(part)?;
        if part.name()? != SHEET_PART {
            book.raw_copy_file(part)?;
        }
    }
    book.start_file(SHEET_PART, SimpleFileOptions::default())?;
    let mut sheet = BufWriter::new(&mut book);
    write!(sheet, "<worksheet><sheetData><row>")?;
    (0..ITEMS)
        .try_for_each(|item| write!(sheet, "<c t=\"inlineStr\"><is><t>I{item}</t></is></c>"))?;
    for person in 0..persons {
        write!(sheet, "</row><row r=\"{}\">", person + 2)?;
        for item in 0..ITEMS {
            if let Some(score) = answer(person, item, random) {
                let cell = rust_xlsxwriter::row_col_to_cell(person as u32 + 1, item as u16);
                write!(sheet, "<c r=\"{cell}\"><v>{score}</v></c>")?;
            }
        }
    }
    write!(sheet, "</row></sheetData></worksheet>")?;
    sheet.flush()?;
    drop(sheet);
    Ok(to.write_all(&book.finish()?.into_inner())?)
}

fn word_scores(to: &mut dyn Write, words: usize, random: &mut ChaCha8Rng) -> Outcome<()> {
    write!(
        to,
        "word{}",
        String::from_iter((0..400).map(|item| format!(",I{item}")))
    )?;
    for word in 0..words {
        write!(to, "\nw{word}")?;
        // Fifteen digits, as R writes them.
        (0..400)
            .try_for_each(|_| write!(to, ",0.{:015}", random.random_range(0..10_u64.pow(15))))?;
    }
    Ok(())
}
