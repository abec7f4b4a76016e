//! Streams the members of a zip archive, without unpacking it.

use crate::values::prelude::*;
use glob::Pattern;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Cursor};
use tables::archive::{extension, is_data};
use tables::limits::{parsing, unpacked_sizes};
use zip::ZipArchive;

/// Calls `read` with each member and its extension: in the order of the patterns, and then by name.
/// Without patterns, with every member. Hidden files and links are passed over.
pub fn read_members(
    source: &mut dyn BufRead,
    patterns: &[String],
    mut read: impl FnMut(&mut dyn BufRead, &str) -> Result<(), DataError>,
) -> Result<(), DataError> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    parsing(|| unpacked_sizes(&bytes))?;
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let names = archive.file_names().map(|name| name.map(String::from));
    let mut names: Vec<String> = names.collect::<Result<_, _>>().map_err(unreadable)?;
    names.retain(|name| is_data(name));
    names.sort();
    for name in chosen(&names, patterns)? {
        let member = archive.by_name(name).map_err(unreadable)?;
        // A link holds a path, and no text.
        if member.is_symlink() {
            continue;
        }
        read(&mut BufReader::new(member), &extension(name))
            .map_err(|error| DataError::Whole(format!("member {name}: {error}")))?;
    }
    Ok(())
}

/// A pattern may leave out the folders.
fn chosen<'a>(names: &'a [String], patterns: &[String]) -> Result<Vec<&'a str>, DataError> {
    if patterns.is_empty() {
        return Ok(names.iter().map(String::as_str).collect());
    }
    let mut chosen = indexmap::IndexSet::new();
    for written in patterns {
        let pattern = Pattern::new(written).ok();
        let is_match =
            |text: &str| text == written || pattern.as_ref().is_some_and(|it| it.matches(text));
        let matches = names.iter().map(String::as_str);
        let mut matches = (matches
            .filter(|name| is_match(name) || name.rsplit('/').take(1).any(is_match)))
        .peekable();
        if matches.peek().is_none() {
            return Err(DataError::Whole(format!(
                "no member matches `{written}`; correct `members`: the archive has {}",
                first_few(names)
            )));
        }
        chosen.extend(matches);
    }
    Ok(chosen.into_iter().collect())
}

fn unreadable(cause: impl Display) -> DataError {
    DataError::Whole(format!(
        "the zip archive cannot be read: {cause}; download it again, or unpack it and name its files"
    ))
}
