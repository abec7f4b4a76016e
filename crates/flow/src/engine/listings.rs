//! Tells plain files from folders and links by listing their folder, where that is quicker than asking of each.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

/// A folder is listed once this many of its files have been asked about.
const WORTH_LISTING: usize = 128;

/// By folder: how often it has been asked about, and then its plain files.
#[derive(Default)]
pub struct Listings(HashMap<OsString, (usize, HashSet<OsString>)>);

impl Listings {
    /// As [`Path::is_file`].
    pub fn is_file(&mut self, path: &Path) -> bool {
        if self.shows_plain_file(path) {
            return true;
        }
        let folder = path.parent().unwrap_or(path);
        let (asked, files) = self.0.entry(folder.into()).or_default();
        *asked += 1;
        if *asked == WORTH_LISTING {
            let entries = Path::new(".")
                .join(folder)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten();
            let plain = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
            files.extend(plain.map(|entry| entry.file_name()));
        }
        path.is_file()
    }

    /// Whether it is known to be a file, and no link.
    pub fn shows_plain_file(&self, path: &Path) -> bool {
        let listing = path.parent().and_then(|it| self.0.get(it.as_os_str()));
        (listing.zip(path.file_name())).is_some_and(|((_, files), name)| files.contains(name))
    }
}
