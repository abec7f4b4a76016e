//! Keeps a damaged or an enormous file from ending the process.

use crate::DataError;
use std::io::{self, Cursor, Write};

pub const MIB: usize = 1 << 20;
/// What a workbook, an SPSS or a Stata file may hold, as comma-separated text.
pub(crate) const MAX_TEXT_BYTES: usize = 1024 * MIB;
/// Real tables and texts shrink 5 to 30 times in an archive.
const MAX_EXPANSION: usize = 200;

/// Runs a library's parser, and takes its panic for a sign of damage.
pub fn parsing<T>(parse: impl FnOnce() -> Result<T, DataError>) -> Result<T, DataError> {
    crate::panics::caught(parse).unwrap_or_else(|cause| {
        Err(DataError::Unreadable(format!(
            "the file is damaged ({cause}); download or save it again"
        )))
    })
}

/// The size of each member of a zip archive, unpacked, as it states; the library reads no more than that.
/// Refuses an archive that expands as no real data do, and leaves other faults to its reader.
pub fn unpacked_sizes(bytes: &[u8]) -> Result<Vec<(String, usize)>, DataError> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else {
        return Ok(Vec::new());
    };
    let sizes = Vec::from_iter((0..archive.len()).filter_map(|at| {
        let member = archive.by_index_raw(at).ok()?;
        let name = member.name().map(String::from).unwrap_or_default();
        Some((name, usize::try_from(member.size()).unwrap_or(usize::MAX)))
    }));
    let total = sizes.iter().map(|it| it.1).fold(0, usize::saturating_add);
    if total > 64 * MIB + MAX_EXPANSION * bytes.len() {
        return Err(DataError::Unreadable(format!(
            "the file has {} kB and unpacks to {} MiB, over {MAX_EXPANSION} times as much; \
             if it is sound, give its content as plain files",
            bytes.len() / 1000,
            total / MIB
        )));
    }
    Ok(sizes)
}

/// A table's text, which fails to grow past the limit, or past the memory that there is.
#[derive(Default)]
pub(crate) struct Text(pub Vec<u8>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = self.0.len() + bytes.len();
        if size > MAX_TEXT_BYTES || self.0.try_reserve(bytes.len()).is_err() {
            return Err(io::Error::other(too_much_text(size)));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn too_much_text(bytes: usize) -> DataError {
    DataError::Unreadable(format!(
        "the table holds {} MiB of text or more, which is too much to hold in memory (the limit is {} MiB); save it as CSV",
        bytes / MIB,
        MAX_TEXT_BYTES / MIB
    ))
}

/// Why a [`Text`] took no more.
pub(crate) fn unwritten(cause: impl ToString) -> DataError {
    DataError::Unreadable(cause.to_string())
}
