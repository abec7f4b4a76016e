//! The SQLite index: the runs' logs in a form to query, and the hashes of unchanged files.
//! It holds nothing that cannot be worked out again, so a broken one is simply replaced.

use super::{
    Digest, FileStamp, History, Labels, LoggedEnd, LoggedPath, Recall, RecordId, RunId, Store,
    StoreError,
};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior, params};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// The schema's version is in the name, so that another version of itemflow keeps an index of its own.
const FILE: &str = "index-1.sqlite";

/// The oldest of more recalls than this are dropped.
const MOST_RECALLS: u32 = 16;

/// All that a run needs.
const HASHES_SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS file_hashes (
        stamp TEXT, algorithm TEXT, hash TEXT, checksum TEXT, PRIMARY KEY (stamp, algorithm)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS recalls (name TEXT UNIQUE, block BLOB);
";
const LOGS_SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, log_size INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS recipes (digest TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS latest_tasks (
        stage TEXT, labels TEXT, pipeline TEXT, run TEXT, record TEXT,
        PRIMARY KEY (stage, labels, pipeline)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS publications (
        digest TEXT, out TEXT, path TEXT, run TEXT, task INTEGER, PRIMARY KEY (digest, out, path)) WITHOUT ROWID;
";

pub struct Index {
    connection: Connection,
    /// Empty, unless a run has asked for its own.
    pub recall: Arc<Recall>,
}

/// The latest time that some bytes were published at one place.
pub struct Publication {
    pub out: LoggedPath,
    pub path: String,
    pub run: RunId,
    pub task: usize,
}

impl Store {
    /// The index as it stands, for the hashes of files.
    pub fn index(&self) -> Result<Index, StoreError> {
        self.index_after(|_| Ok(()))
    }

    /// The index with every run's log taken in.
    pub fn current_index(&self) -> Result<Index, StoreError> {
        self.index_after(|index| index.catch_up(self))
    }

    /// As [`Store::current_index`], with every log read again, since SQLite does not notice a changed digit.
    pub fn rebuilt_index(&self) -> Result<Index, StoreError> {
        self.index_after(|index| {
            index.connection.execute_batch(
                "BEGIN IMMEDIATE; DROP TABLE IF EXISTS runs; DROP TABLE IF EXISTS recipes;
                 DROP TABLE IF EXISTS latest_tasks; DROP TABLE IF EXISTS publications; COMMIT",
            )?;
            index.catch_up(self)
        })
    }

    /// Replaces an index that is damaged, and does without one that is busy or cannot be written.
    fn index_after(
        &self,
        prepare: impl Fn(&mut Index) -> rusqlite::Result<()>,
    ) -> Result<Index, StoreError> {
        let open = |path: &Path| {
            Index::open(path).and_then(|mut index| prepare(&mut index).map(|()| index))
        };
        if let Some(path) = self.index_path() {
            let opened = open(&path).or_else(|error| match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::ReadOnly) => {
                    Err(error)
                }
                _ => fs::remove_file(&path).map_or(Err(error), |()| open(&path)),
            });
            match opened {
                Ok(index) => return Ok(index),
                Err(error) => tracing::warn!(
                    "going on without the index {}: {error}; if another process holds it, or it is on a network \
                     share, put it on a local disk with --index",
                    path.display()
                ),
            }
        }
        Ok(open(Path::new(":memory:"))?)
    }

    /// `None` for a cache that does not exist or is to stay as it is.
    fn index_path(&self) -> Option<PathBuf> {
        let root = self
            .root
            .canonicalize()
            .ok()
            .filter(|root| root.join("runs").is_dir() && !self.lineage_only)?;
        let Some(folder) = &self.index_folder else {
            return Some(root.join(FILE));
        };
        fs::create_dir_all(folder).ok();
        let cache = Digest::of(root.as_os_str().as_encoded_bytes()).short(16);
        Some(folder.join(format!("{cache}-{FILE}")))
    }
}

/// SQLite would not notice a changed digit of a hash, and a wrong one would make a wrong key.
fn checksum(stamp: &FileStamp, hash: &str) -> String {
    Digest::of(format!("{}{hash}", stamp.as_str()).as_bytes()).to_string()
}

impl Index {
    fn open(path: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(LONGEST_WAIT)?;
        connection.execute_batch(HASHES_SCHEMA)?;
        Ok(Self {
            connection,
            recall: Arc::default(),
        })
    }

    pub fn file_hash(&self, stamp: &FileStamp, algorithm: &str) -> Option<String> {
        let sql = "SELECT hash, checksum FROM file_hashes WHERE stamp = ?1 AND algorithm = ?2";
        let mut query = self.connection.prepare_cached(sql).ok()?;
        let (hash, stated): (String, String) = query
            .query_row([stamp.as_str(), algorithm], |row| row.try_into())
            .ok()?;
        (checksum(stamp, &hash) == stated).then_some(hash)
    }

    pub fn add_file_hashes(
        &mut self,
        hashes: &[(FileStamp, &str, String)],
    ) -> Result<(), StoreError> {
        let transaction = self.connection.transaction()?;
        for (stamp, algorithm, hash) in hashes {
            let mut insert = transaction
                .prepare_cached("INSERT OR REPLACE INTO file_hashes VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute(params![
                stamp.as_str(),
                algorithm,
                hash,
                checksum(stamp, hash)
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Takes up the recall that was last saved under this name.
    pub fn load_recall(&mut self, name: &str) {
        let sql = "SELECT block FROM recalls WHERE name = ?1";
        let block = self.connection.query_row(sql, [name], |row| row.get(0));
        self.recall = Arc::new(Recall::of(block.unwrap_or_default()));
    }

    pub fn save_recall(&mut self, name: &str) -> Result<(), StoreError> {
        let Some(block) = std::mem::take(&mut self.recall).renewed() else {
            return Ok(());
        };
        let transaction = self.connection.transaction()?;
        transaction.execute(
            "INSERT OR REPLACE INTO recalls VALUES (?1, ?2)",
            params![name, block],
        )?;
        let sql = "DELETE FROM recalls WHERE rowid NOT IN (SELECT rowid FROM recalls ORDER BY rowid DESC LIMIT ?1)";
        transaction.execute(sql, [MOST_RECALLS])?;
        Ok(transaction.commit()?)
    }

    /// Takes in the logs that are new or have grown.
    fn catch_up(&mut self, store: &Store) -> rusqlite::Result<()> {
        if self
            .connection
            .query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?
            != "ok"
        {
            return Err(rusqlite::Error::InvalidQuery);
        }
        let transaction = self
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(LOGS_SCHEMA)?;
        let mut known: HashMap<String, i64> = transaction
            .prepare("SELECT * FROM runs")?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (run, size) in store.runs() {
            if known.remove(run.as_str()) != Some(size as i64) {
                transaction.execute(
                    "INSERT OR REPLACE INTO runs VALUES (?1, ?2)",
                    params![run.as_str(), size as i64],
                )?;
                store
                    .history(&run)
                    .iter()
                    .try_for_each(|history| take_in(&transaction, store, history))?;
            }
        }
        // An index that knows of runs which the cache lacks is another cache's.
        if known.is_empty() {
            transaction.commit()
        } else {
            Err(rusqlite::Error::InvalidQuery)
        }
    }

    pub fn has_recipe(&self, recipe: Digest) -> Result<bool, StoreError> {
        let mut query = self
            .connection
            .prepare_cached("SELECT 1 FROM recipes WHERE digest = ?1")?;
        Ok(query.exists([recipe.to_string()])?)
    }

    /// The record that this task last had in this pipeline or, if it has had none, in each of the last few others.
    pub fn latest_records(
        &self,
        pipeline: &str,
        stage: &str,
        labels: &Labels,
    ) -> Result<Vec<RecordId>, StoreError> {
        let values = [stage, &labels.to_string(), pipeline];
        let own = self.records(
            "SELECT record FROM latest_tasks WHERE stage = ?1 AND labels = ?2 AND pipeline = ?3",
            values,
        )?;
        if !own.is_empty() {
            return Ok(own);
        }
        let sql = "SELECT record FROM latest_tasks WHERE stage = ?1 AND labels = ?2 GROUP BY record ORDER BY max(run) DESC LIMIT 20";
        self.records(sql, [values[0], values[1]])
    }

    /// The record of some task of a stage of this name.
    pub fn any_record(&self, stage: &str) -> Result<Option<RecordId>, StoreError> {
        Ok(self
            .records(
                "SELECT record FROM latest_tasks WHERE stage = ?1 LIMIT 1",
                [stage],
            )?
            .pop())
    }

    fn records(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<RecordId>, StoreError> {
        let names: Vec<String> = self
            .connection
            .prepare_cached(sql)?
            .query_map(values, |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// Wherever these bytes have been published, the latest first.
    pub fn publications(&self, digest: Digest) -> Result<Vec<Publication>, StoreError> {
        let sql = "SELECT out, path, run, task FROM publications WHERE digest = ?1 ORDER BY run DESC, task";
        let mut query = self.connection.prepare_cached(sql)?;
        let rows = query.query_map([digest.to_string()], |row| {
            let (out, path, run, task): (String, String, String, u32) = row.try_into()?;
            Ok(Publication {
                out: LoggedPath(out),
                path,
                run: RunId(run),
                task: task as usize,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

fn take_in(transaction: &Transaction, store: &Store, history: &History) -> rusqlite::Result<()> {
    let run = history.id.as_str();
    let mut add_recipe = transaction.prepare_cached("INSERT OR IGNORE INTO recipes VALUES (?1)")?;
    let mut add_task = transaction.prepare_cached(
        "INSERT INTO latest_tasks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET run = ?4, record = ?5 WHERE run <= ?4",
    )?;
    let mut add_publication = transaction.prepare_cached(
        "INSERT INTO publications VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET run = ?4, task = ?5 WHERE run <= ?4",
    )?;
    for task in history.tasks.values() {
        if let LoggedEnd::Done { record, recipe, .. } = task.end {
            add_recipe.execute([recipe.to_string()])?;
            add_task.execute([
                &task.stage,
                &task.labels.to_string(),
                &task.pipeline,
                run,
                &record.to_string(),
            ])?;
        }
    }
    for (pipeline, task) in history.published_tasks() {
        let out = &history.start.pipelines[pipeline].out.0;
        for file in task
            .record()
            .and_then(|id| store.record(id))
            .iter()
            .flat_map(|it| task.published_files(it))
        {
            add_publication.execute(params![
                file.digest.to_string(),
                out,
                file.path,
                run,
                task.id as i64
            ])?;
        }
    }
    Ok(())
}
