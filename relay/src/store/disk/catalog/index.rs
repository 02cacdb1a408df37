//! The index of ended matches, in SQLite. It holds nothing that the logs and the feed do not.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use framelock_protocol::MatchId;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, TransactionBehavior, params};

use crate::store::disk::device::{Call, Device, if_found};
use crate::store::disk::folder::Folder;
use crate::store::disk::name::LogName;
use crate::store::lock;

/// A change of the schema takes a new name, and the index is then built anew.
const FILE: &str = "matches-1.sqlite";
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    BEGIN;
    -- The ended logs in the folder. One is pending until it is known to be in the feed.
    CREATE TABLE logs (id TEXT, slug TEXT, is_pending INTEGER, PRIMARY KEY (id, slug)) WITHOUT ROWID;
    CREATE INDEX logs_by_room ON logs (slug, id);
    CREATE INDEX pending_logs ON logs (id) WHERE is_pending;
    -- Offsets in the feed: each match's latest line, and each line that names a player.
    CREATE TABLE lines (id TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID;
    CREATE TABLE players (name TEXT, line INTEGER, PRIMARY KEY (name, line)) WITHOUT ROWID;
    CREATE TABLE progress (revision INTEGER, feed_end INTEGER, last_line BLOB);
    INSERT INTO progress VALUES (0, 0, x'');
    COMMIT;";
/// For each connection: a page cache of 512 KiB, and a journal whose space each transaction uses
/// again. One that grew would take the room that retention makes on a full disk.
const SETTINGS: &str =
    "PRAGMA cache_size = -512; PRAGMA wal_autocheckpoint = 1; PRAGMA journal_size_limit = 262144;";
/// Connections that are kept open. Each further thread opens one for its call.
const MAX_IDLE: usize = 4;

/// Each call has a connection to itself, and no read waits for a write.
pub(super) struct Index {
    path: PathBuf,
    device: Device,
    idle: Mutex<Vec<Connection>>,
    is_damaged: AtomicBool,
}

/// How far the index has got.
pub(super) struct Progress {
    /// To compare with the lock file's.
    pub(super) revision: u64,
    /// The feed is indexed up to this offset.
    pub(super) feed_end: u64,
    /// The line before that offset, by which a feed that was replaced is noticed.
    pub(super) last_line: Vec<u8>,
}

/// Some lines of the feed, by their offsets.
#[derive(Default)]
pub(super) struct FeedBatch {
    pub(super) matches: Vec<(MatchId, u64)>,
    pub(super) players: Vec<(String, u64)>,
}

impl Index {
    /// It opens no file yet. The calls of an index that does not exist fail.
    pub(super) fn at(folder: &Folder) -> Self {
        let (path, device) = (folder.path.join(".index").join(FILE), folder.device.clone());
        Self { path, device, idle: Mutex::default(), is_damaged: AtomicBool::new(false) }
    }

    /// Replaces the folder's index with an empty one.
    pub(super) fn create(folder: &Folder) -> io::Result<Self> {
        let (index, home) = (Self::at(folder), folder.path.join(".index"));
        index.device.announce(Call::Write, &index.path)?;
        folder
            .change(|| if_found(fs::remove_dir_all(&home)).and_then(|_| fs::create_dir(&home)))?;
        let connection = index.connect(OpenFlags::SQLITE_OPEN_CREATE);
        let connection = connection.and_then(|it| it.execute_batch(SCHEMA).map(|()| it));
        lock(&index.idle).push(connection.map_err(io::Error::other)?);
        Ok(index)
    }

    /// Whether it was deleted, or a call has found it damaged.
    pub(super) fn is_lost(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed) || !self.path.is_file()
    }

    pub(super) fn progress(&self) -> io::Result<Progress> {
        self.read(|db| {
            let mut query =
                db.prepare_cached("SELECT revision, feed_end, last_line FROM progress")?;
            query.query_row([], |row| {
                let (revision, feed_end) = (number(row, 0)?, number(row, 1)?);
                Ok(Progress { revision, feed_end, last_line: row.get(2)? })
            })
        })
    }

    pub(super) fn logs_with_id(&self, id: MatchId) -> io::Result<Vec<LogName>> {
        self.rows("SELECT id, slug FROM logs WHERE id = ?", [id.to_string()], log_name)
    }

    /// A few of a room's logs, latest first, with ids below `before`.
    pub(super) fn latest_logs(
        &self,
        slug: &str,
        before: Option<MatchId>,
    ) -> io::Result<Vec<LogName>> {
        let query = "SELECT id, slug FROM logs WHERE slug = ? AND id < ? ORDER BY id DESC LIMIT 16";
        // Every id sorts before "g".
        self.rows(query, [slug, &before.map_or("g".into(), |id| id.to_string())], log_name)
    }

    /// Up to `limit` logs that sort after `after`.
    pub(super) fn logs_after(
        &self,
        after: Option<&LogName>,
        limit: usize,
    ) -> io::Result<Vec<LogName>> {
        let query = "SELECT id, slug FROM logs WHERE (id, slug) > (?, ?) ORDER BY id, slug LIMIT ?";
        let (id, slug) = after.map_or((String::new(), ""), |it| (it.id.to_string(), &it.slug));
        self.rows(query, params![id, slug, limit as i64], log_name)
    }

    /// On a relay that keeps no feed, these are all the ended matches.
    pub(super) fn ids_outside_feed(&self) -> io::Result<Vec<MatchId>> {
        let query = "SELECT id, slug FROM logs INDEXED BY pending_logs WHERE is_pending";
        self.rows(query, [], |row| Ok(log_name(row)?.id))
    }

    pub(super) fn count_logs(&self) -> io::Result<u64> {
        self.read(|db| db.query_row("SELECT count(*) FROM logs", [], |row| number(row, 0)))
    }

    /// Up to `limit` of the logs that may be missing from the feed, oldest first.
    pub(super) fn pending_logs(&self, limit: usize) -> io::Result<Vec<LogName>> {
        let query = "SELECT id, slug FROM logs INDEXED BY pending_logs WHERE is_pending ORDER BY id LIMIT ?";
        self.rows(query, [limit as i64], log_name)
    }

    /// For each log, whether it is pending; `None` if the index lacks it.
    pub(super) fn are_pending(&self, logs: &[LogName]) -> io::Result<Vec<Option<bool>>> {
        self.read(|db| {
            let db = db.transaction()?;
            let mut query =
                db.prepare_cached("SELECT is_pending FROM logs WHERE id = ? AND slug = ?")?;
            let ask = |log: &LogName| {
                query
                    .query_map([&log.id.to_string(), &log.slug], |it| it.get(0))?
                    .next()
                    .transpose()
            };
            logs.iter().map(ask).collect()
        })
    }

    /// For each log, the offset of the feed's latest line with its id.
    pub(super) fn lines_of(&self, logs: &[LogName]) -> io::Result<Vec<Option<u64>>> {
        self.read(|db| {
            let db = db.transaction()?;
            let mut query = db.prepare_cached("SELECT line FROM lines WHERE id = ?")?;
            let ask = |log: &LogName| {
                query.query_map([log.id.to_string()], |row| number(row, 0))?.next().transpose()
            };
            logs.iter().map(ask).collect()
        })
    }

    /// The offsets of the first `limit` lines in `range` that name a player.
    pub(super) fn lines_with_player(
        &self,
        name: &str,
        range: std::ops::Range<u64>,
        limit: usize,
    ) -> io::Result<Vec<u64>> {
        let query = "SELECT line FROM players WHERE name = ? AND line >= ? AND line < ? ORDER BY line LIMIT ?";
        let values = params![name, range.start as i64, range.end as i64, limit as i64];
        self.rows(query, values, |row| number(row, 0))
    }

    /// Adds the feed's next lines, of which `last_line` ends at offset `feed_end`.
    pub(super) fn add_lines(
        &self,
        mut batch: FeedBatch,
        feed_end: u64,
        last_line: &[u8],
    ) -> io::Result<()> {
        // In order, each page of a table is written once.
        batch.matches.sort_unstable();
        batch.players.sort_unstable();
        self.write(|db| {
            let mut add = db.prepare_cached("INSERT OR REPLACE INTO lines VALUES (?, ?)")?;
            for (id, line) in &batch.matches {
                add.execute(params![id.to_string(), *line as i64])?;
            }
            let mut add = db.prepare_cached("INSERT OR IGNORE INTO players VALUES (?, ?)")?;
            for (name, line) in &batch.players {
                add.execute(params![name, *line as i64])?;
            }
            let progress = params![feed_end as i64, last_line];
            db.execute("UPDATE progress SET feed_end = ?, last_line = ?", progress).map(drop)
        })
    }

    /// Adds or replaces logs, each with whether it is pending, and sets the revision if given.
    pub(super) fn put_logs(
        &self,
        logs: &[(LogName, bool)],
        revision: Option<u64>,
    ) -> io::Result<()> {
        self.write(|db| {
            let mut put = db.prepare_cached("INSERT OR REPLACE INTO logs VALUES (?, ?, ?)")?;
            for (log, is_pending) in logs {
                put.execute(params![log.id.to_string(), log.slug, is_pending])?;
            }
            let set = |revision| db.execute("UPDATE progress SET revision = ?", [revision as i64]);
            revision.map(set).transpose().map(drop)
        })
    }

    pub(super) fn remove_logs(&self, logs: &[LogName]) -> io::Result<()> {
        self.write(|db| {
            let mut remove = db.prepare_cached("DELETE FROM logs WHERE id = ? AND slug = ?")?;
            logs.iter().try_for_each(|it| remove.execute([&it.id.to_string(), &it.slug]).map(drop))
        })
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        parse: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> io::Result<Vec<T>> {
        self.read(|db| {
            let mut query = db.prepare_cached(query)?;
            let rows = query.query_map(values, parse)?.collect();
            // Tests use this to show that a query's work does not grow with the index.
            #[cfg(test)]
            for _ in 0..query.reset_status(rusqlite::StatementStatus::VmStep) {
                let _ = self.device.announce(Call::Read, &self.path);
            }
            rows
        })
    }

    fn write(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> io::Result<()> {
        self.device.announce(Call::Write, &self.path)?;
        self.read(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction).and_then(|()| transaction.commit());
            if result.is_err() {
                // Gives back the space that it took, in case that filled the disk.
                let _ = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            }
            result
        })
    }

    fn read<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        let idle = lock(&self.idle).pop();
        let result =
            idle.map_or_else(|| self.connect(OpenFlags::empty()), Ok).and_then(|mut db| {
                let result = work(&mut db);
                let mut idle = lock(&self.idle);
                if idle.len() < MAX_IDLE {
                    idle.push(db);
                }
                result
            });
        result.map_err(|error| {
            self.is_damaged.fetch_or(!can_pass(&error), Ordering::Relaxed);
            io::Error::other(error)
        })
    }

    fn connect(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // SQLite would take a relative path that begins with "file:" for a URI.
        let path = std::path::Path::new(".").join(&self.path);
        let connection = Connection::open_with_flags(path, flags)?;
        connection.execute_batch(SETTINGS).map(|()| connection)
    }
}

/// Whether the system is at fault, and not the file.
fn can_pass(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, OutOfMemory, SystemIoFailure};
    let code = error.sqlite_error_code();
    matches!(code, Some(CannotOpen | DatabaseBusy | DiskFull | OutOfMemory | SystemIoFailure))
}

fn number(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    let value: i64 = row.get(column)?;
    value.try_into().map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}

fn log_name(row: &Row<'_>) -> rusqlite::Result<LogName> {
    let (id, slug): (String, String) = (row.get(0)?, row.get(1)?);
    // The name becomes a path, which must stay in the folder.
    let name = LogName::parse(&format!("{slug}-{id}")).filter(|_| !slug.contains(['/', '\\']));
    name.ok_or_else(|| rusqlite::Error::InvalidColumnType(0, "id".into(), Type::Text))
}
