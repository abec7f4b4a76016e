//! Tells a file's format by its first bytes, whatever its name, and gives its table as UTF-8 text.

use super::{Kind, ReadOptions, split_start, spss, stata, workbook};
use crate::DataError;
use crate::archive::is_data;
use crate::encoding::decoded;
use crate::limits::{Text, parsing, unpacked_sizes, unwritten};
use base::wording::first_few;
use std::io::{self, Cursor, Read};

const SIGNATURE_BYTES: u64 = 64;
const ZIP: &[u8] = b"PK\x03\x04";

const EXPORT: &str = "save the table as .csv or .xlsx";
const FROM_R: &str = "save the table from R with `write.csv`";
const UNPACK: &str = "unpack it";
/// How the formats that are not read begin, what they are called, and what to do.
const OTHER_FORMATS: [(&[u8], &str, &str); 24] = [
    (
        b"\xd0\xcf\x11\xe0",
        "an .xls or .doc file, or a workbook with a password",
        "save it as .xlsx, with no password",
    ),
    (
        b"\x1f\x8b",
        "compressed by gzip, as R's .rds and .RData files are",
        "unpack it, or save the table from R with `write.csv`",
    ),
    (b"RDX2\n", "an .RData file", FROM_R),
    (b"RDX3\n", "an .RData file", FROM_R),
    (b"X\n\0\0", "an .rds file", FROM_R),
    (b"BZh91AY&SY", "compressed by bzip2", UNPACK),
    (b"\xfd7zXZ", "compressed by xz", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (b"Rar!\x1a", "a RAR archive", UNPACK),
    (b"PAR1\x15", "a Parquet file", EXPORT),
    (b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (
        b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60",
        "a SAS data set",
        EXPORT,
    ),
    (b"HEADER RECORD*******LIB", "a SAS transport file", EXPORT),
    (b"SQLite format 3\0", "an SQLite database", EXPORT),
    (b"\x89HDF", "an HDF5 file", EXPORT),
    (b"MATLAB 5.0 MAT", "a MATLAB file", EXPORT),
    (b"%PDF-", "a PDF document", EXPORT),
    (b"{\\rtf", "an RTF document", EXPORT),
    (b"<?xml", "XML", EXPORT),
    (b"<!DOCTYPE html", "a web page", "download the file itself"),
    (b"<html", "a web page", "download the file itself"),
    (b"{\"", "JSON", EXPORT),
    (b"[{", "JSON", EXPORT),
    (
        b"version https://git-lfs",
        "a pointer of Git LFS",
        "fetch the file with `git lfs pull`",
    ),
];
/// The members by which other programs' zipped formats are known.
const OTHER_PACKAGES: [(&str, &str); 6] = [
    ("content.xml", "an OpenDocument file (.ods)"),
    ("xl/workbook.bin", "a binary workbook (.xlsb)"),
    ("word/document.xml", "a Word document"),
    ("Index/Document.iwa", "a file of Apple's Numbers"),
    ("xdata.json", "a file of jamovi or JASP"),
    ("internal.sqlite", "a file of JASP"),
];

type Source<'a> = Box<dyn Read + 'a>;

pub(super) fn as_text<'a>(
    source: Source<'a>,
    options: &ReadOptions,
) -> Result<(Kind, Source<'a>), DataError> {
    let (mut bytes, mut rest) = split_start(source, SIGNATURE_BYTES)?;
    if is_binary(&bytes) {
        rest.read_to_end(&mut bytes)?;
        if let Some(member) = parsing(|| only_member(&bytes))? {
            bytes = member;
        }
    }
    if !is_binary(&bytes) {
        let text = plain_text(Cursor::new(bytes).chain(rest), options)?;
        return Ok((Kind::Text, text));
    }
    let (kind, text) = parsing(|| {
        if bytes.starts_with(ZIP) {
            let (text, formats) = workbook::to_csv(&bytes, options.sheet.as_deref())?;
            return Ok((Kind::Workbook(formats), text));
        }
        let (text, variables) = match spss::is_spss(&bytes) {
            true => spss::to_csv(&bytes)?,
            false => stata::to_csv(&bytes, options.encoding)?,
        };
        Ok((Kind::Labelled(variables), text))
    })?;
    Ok((kind, Box::new(Cursor::new(text))))
}

fn is_binary(start: &[u8]) -> bool {
    start.starts_with(ZIP) || spss::is_spss(start) || stata::is_stata(start)
}

fn plain_text<'a>(source: impl Read + 'a, options: &ReadOptions) -> Result<Source<'a>, DataError> {
    let (start, rest) = split_start(source, SIGNATURE_BYTES)?;
    let begins = |signature: &[u8]| {
        start
            .get(..signature.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(signature))
    };
    if let Some((_, name, remedy)) = OTHER_FORMATS.iter().find(|format| begins(format.0)) {
        return Err(not_read(name, remedy));
    }
    let text = decoded(Cursor::new(start).chain(rest), options.encoding);
    let (start, rest) = split_start(text, SIGNATURE_BYTES)?;
    if start.contains(&0) {
        return Err(DataError::Whole(format!(
            "this is neither text nor an Excel, SPSS or Stata file; {EXPORT}. \
             If it is UTF-16 with no byte-order mark, declare `encoding = \"utf-16le\"`"
        )));
    }
    Ok(Box::new(Cursor::new(start).chain(rest)))
}

/// Qualtrics and Google Forms zip their exports. `None` for what is no archive, or is a workbook.
fn only_member(bytes: &[u8]) -> Result<Option<Vec<u8>>, DataError> {
    if !bytes.starts_with(ZIP) {
        return Ok(None);
    }
    let mut names = Vec::from_iter(unpacked_sizes(bytes)?.into_iter().map(|(name, _)| name));
    names.retain(|name| is_data(name));
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    if let Some((_, name)) = OTHER_PACKAGES.iter().find(|package| has(package.0)) {
        return Err(not_read(name, EXPORT));
    }
    match &names[..] {
        [] => Ok(None),
        _ if has("[Content_Types].xml") => Ok(None),
        [only] => {
            let damaged = |cause: &dyn std::fmt::Display| {
                unwritten(format!("the zip archive cannot be read: {cause}"))
            };
            let mut archive =
                zip::ZipArchive::new(Cursor::new(bytes)).map_err(|it| damaged(&it))?;
            let mut member = archive.by_name(only).map_err(|it| damaged(&it))?;
            let mut text = Text::default();
            io::copy(&mut member, &mut text).map_err(|it| damaged(&it))?;
            Ok(Some(text.0))
        }
        several => Err(not_read(
            &format!("a zip archive of several files ({})", first_few(several)),
            "unpack it, and name the one with the table",
        )),
    }
}

fn not_read(name: &str, remedy: &str) -> DataError {
    DataError::Unreadable(format!(
        "this is {name}, which cannot be read as a table; {remedy}"
    ))
}
