//! A parcel as one zip file: `parcel-1.json`, then `objects/HASH`. The zip's comment, which is the
//! file's last bytes, is the BLAKE3 hash of all before it. No member's name is ever used as a path.

use super::{Parcel, Supply, TransferError};
use crate::store::{Digest, IoContext, Object, real_path, temporary_file};
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

/// The format's version is in the name.
const PARCEL: &str = "parcel-1.json";
const SEAL_LENGTH: usize = 64;

pub struct Archive {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
}

fn member(object: Object) -> String {
    format!("objects/{}", object.blake3)
}

/// The hash of all but the seal of a file just opened, which is left at the seal's start.
fn hash_sealed(file: &File) -> io::Result<Digest> {
    let sealed = file.metadata()?.len().saturating_sub(SEAL_LENGTH as u64);
    Digest::of_reader(file.take(sealed))
}

/// The archive appears whole or not at all, and replaces nothing.
pub fn write_archive(
    parcel: &Parcel,
    mut from: impl Supply,
    path: &Path,
) -> Result<(), TransferError> {
    if path.symlink_metadata().is_ok() {
        return Err(TransferError::Refused(format!(
            "{} already exists; delete it, or name another file",
            path.display()
        )));
    }
    let folder = real_path(path).with_file_name("");
    fs::create_dir_all(&folder).doing("create", &folder)?;
    let file = temporary_file(&folder)?;
    let mut zip = ZipWriter::new(BufWriter::new(file.as_file()));
    let options = SimpleFileOptions::default().compression_level(Some(1));
    let mut begin = || {
        zip.set_comment("0".repeat(SEAL_LENGTH))?;
        zip.start_file(PARCEL, options.large_file(true))?;
        let mut json = BufWriter::new(&mut zip);
        serde_json::to_writer(&mut json, parcel)?;
        json.flush()
    };
    begin().doing("write", path)?;
    for &object in &parcel.objects {
        let started = zip.start_file(member(object), options.large_file(object.size >= 1 << 31));
        started.map_err(io::Error::from).doing("write", path)?;
        from.copy(object, &mut zip)?;
    }
    let seal = || {
        zip.finish()?.flush()?;
        let (hash, mut file) = (hash_sealed(&File::open(&file)?)?, file.as_file());
        file.seek(SeekFrom::End(-(SEAL_LENGTH as i64)))?;
        file.write_all(hash.to_string().as_bytes())?;
        file.sync_all()
    };
    seal().doing("write", path)?;
    let placed = file.persist_noclobber(path).map_err(|it| it.error);
    Ok(placed.map(drop).doing("write", path)?)
}

impl Archive {
    /// Checks every byte of the file before anything is read from it.
    pub fn open(path: &Path) -> Result<(Self, Parcel), TransferError> {
        let unsound = |problem: String| TransferError::Unsound {
            path: path.to_owned(),
            problem,
        };
        let mut file = File::open(path).doing("read", path)?;
        let (hash, mut seal) = (hash_sealed(&file).doing("read", path)?, Vec::new());
        file.read_to_end(&mut seal).doing("read", path)?;
        if seal != hash.to_string().as_bytes() {
            return Err(unsound(
                "it is damaged or cut short, or `itemflow push` did not write it; copy it again"
                    .into(),
            ));
        }
        let mut zip =
            ZipArchive::new(BufReader::new(file)).map_err(|it| unsound(it.to_string()))?;
        let newer =
            |cause: String| unsound(format!("{cause}; a newer itemflow may have written it"));
        let listing = zip
            .by_name(PARCEL)
            .map_err(|_| newer(format!("it has no {PARCEL}")))?;
        let parcel = serde_json::from_reader(BufReader::new(listing));
        let parcel = parcel.map_err(|error| newer(error.to_string()))?;
        let path = path.to_owned();
        Ok((Self { path, zip }, parcel))
    }
}

impl Supply for Archive {
    fn place(&self) -> PathBuf {
        self.path.clone()
    }

    /// Reads no further than it takes to see that a member is longer than stated.
    fn copy(&mut self, object: Object, to: &mut dyn Write) -> Result<(), TransferError> {
        let copied = (self.zip.by_name(&member(object)).map_err(io::Error::from))
            .and_then(|from| io::copy(&mut from.take(object.size.saturating_add(1)), to));
        copied.map(drop).map_err(|error| TransferError::Unsound {
            path: self.path.clone(),
            problem: format!("{}: {error}", member(object)),
        })
    }
}
