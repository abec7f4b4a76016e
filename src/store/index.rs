//! The SQLite index: the runs' logs in a form to query, and the hashes of unchanged files.
//! It holds nothing that cannot be worked out again, so a broken one is simply replaced.

use super::{Digest, Labels, RecordId, RunEntry, Store, StoreError};
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(5);

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS file_hashes (
        stamp TEXT, algorithm TEXT, hash TEXT NOT NULL, PRIMARY KEY (stamp, algorithm)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, log_size INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS recipes (digest TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS latest_tasks (
        stage TEXT, labels TEXT, pipeline TEXT, run TEXT NOT NULL, record TEXT NOT NULL,
        PRIMARY KEY (stage, labels, pipeline)) WITHOUT ROWID;
";

pub struct Index(Connection);

/// A file's device, inode, size, mtime and ctime. An edit that keeps them all can only happen
/// within the clock tick of the last one, so a file changed more recently than that has no stamp.
#[derive(Debug, PartialEq)]
pub struct FileStamp(String);

impl FileStamp {
    #[cfg(unix)]
    pub fn of(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        const COARSEST_TICK_SECONDS: i64 = 2;
        let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let times = [
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ];
        (file.ctime().saturating_add(COARSEST_TICK_SECONDS) < i64::try_from(now).ok()?).then(|| {
            Self(format!(
                "{} {} {} {times:?}",
                file.dev(),
                file.ino(),
                file.len()
            ))
        })
    }

    /// Without a ctime an edit can be hidden, so every file is hashed every time.
    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

impl Store {
    /// The cache's index, or one in memory if that cannot be had.
    pub fn index(&self) -> Result<Index, StoreError> {
        let path = self.root.join("index.sqlite");
        if self.root.join("runs").is_dir() {
            let opened = Index::open(&path).or_else(|error| match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                    tracing::info!("rebuilding the damaged index");
                    fs::remove_file(&path).map_or(Err(error), |()| Index::open(&path))
                }
                _ => Err(error),
            });
            match opened {
                Ok(index) => return Ok(index),
                Err(error) => tracing::warn!("going on without {}: {error}", path.display()),
            }
        }
        Ok(Index::open(Path::new(":memory:"))?)
    }
}

impl Index {
    fn open(path: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(LONGEST_WAIT)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    pub fn file_hash(&self, stamp: &FileStamp, algorithm: &str) -> Option<String> {
        let sql = "SELECT hash FROM file_hashes WHERE stamp = ?1 AND algorithm = ?2";
        self.0
            .prepare_cached(sql)
            .ok()?
            .query_row([&stamp.0, algorithm], |row| row.get(0))
            .ok()
    }

    pub fn add_file_hashes(
        &mut self,
        hashes: &[(FileStamp, &str, String)],
    ) -> Result<(), StoreError> {
        let transaction = self.0.transaction()?;
        for (stamp, algorithm, hash) in hashes {
            let sql = "INSERT OR REPLACE INTO file_hashes VALUES (?1, ?2, ?3)";
            transaction
                .prepare_cached(sql)?
                .execute(params![stamp.0, algorithm, hash])?;
        }
        Ok(transaction.commit()?)
    }

    /// Takes in the logs that are new or have grown.
    pub fn catch_up(&mut self, store: &Store) -> Result<(), StoreError> {
        let transaction = self
            .0
            .transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        for (run, size) in store.runs() {
            let sql = "INSERT INTO runs VALUES (?1, ?2)
                       ON CONFLICT DO UPDATE SET log_size = ?2 WHERE log_size != ?2";
            if transaction
                .prepare_cached(sql)?
                .execute(params![run.0, size as i64])?
                == 0
            {
                continue;
            }
            for entry in store.run_entries(&run) {
                let RunEntry::Task {
                    pipeline,
                    stage,
                    labels,
                    record,
                    recipe,
                } = entry
                else {
                    continue;
                };
                let sql = "INSERT OR IGNORE INTO recipes VALUES (?1)";
                transaction
                    .prepare_cached(sql)?
                    .execute([recipe.to_string()])?;
                let sql = "INSERT INTO latest_tasks VALUES (?1, ?2, ?3, ?4, ?5)
                           ON CONFLICT DO UPDATE SET run = ?4, record = ?5 WHERE run <= ?4";
                let record = serde_json::to_string(&record)?;
                let row = params![stage, labels.to_string(), pipeline, run.0, record];
                transaction.prepare_cached(sql)?.execute(row)?;
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn has_recipe(&self, recipe: Digest) -> Result<bool, StoreError> {
        let mut query = self
            .0
            .prepare_cached("SELECT 1 FROM recipes WHERE digest = ?1")?;
        Ok(query.exists([recipe.to_string()])?)
    }

    /// The record that this task last had: in this pipeline if it has been run, else in any.
    pub fn latest_record(
        &self,
        pipeline: &str,
        stage: &str,
        labels: &Labels,
    ) -> Result<Option<RecordId>, StoreError> {
        let sql = "SELECT record FROM latest_tasks WHERE stage = ?1 AND labels = ?2
                   ORDER BY pipeline = ?3 DESC, run DESC LIMIT 1";
        let mut query = self.0.prepare_cached(sql)?;
        let record: Option<String> = query
            .query_row([stage, &labels.to_string(), pipeline], |row| row.get(0))
            .optional()?;
        Ok(record.and_then(|json| serde_json::from_str(&json).ok()))
    }
}
