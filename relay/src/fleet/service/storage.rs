//! The database and the archive together: where any relay finds any match's log.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::MatchId;
use tokio::runtime::{Builder, Runtime};

use super::archive::Archive;
use super::postgres::catalog::{self, Location};
use super::postgres::{Connection, Connections, Target, migrate};
use crate::store::{LogFile, TemporaryLog};

/// Each call blocks.
pub(crate) struct SharedStorage {
    pub(crate) connections: Connections,
    pub(super) archive: Option<Archive>,
    pub(super) secret: [u8; 32],
    target: Arc<Target>,
    /// Where a log is kept while it is being read.
    folder: PathBuf,
    runtime: Option<Runtime>,
}

impl SharedStorage {
    /// Connects, and makes or migrates the tables.
    pub(super) fn open(database: &str, archive: Option<&str>, folder: PathBuf) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("fleet-io")
            .enable_all()
            .build()?;
        let target = Target::new(database, runtime.handle().clone())?;
        let archive =
            archive.map(|url| Archive::open(url, runtime.handle().clone())).transpose()?;
        let secret = migrate(&mut Connection::new(&target))?;
        Ok(Self {
            connections: Connections::new(&target),
            archive,
            secret,
            target,
            folder,
            runtime: Some(runtime),
        })
    }

    /// One for a thread of its own.
    pub(super) fn connection(&self) -> Connection {
        Connection::new(&self.target)
    }

    /// The log of the match with this id, or else of the room's latest, as far as the database
    /// has it.
    pub(crate) fn open_log(
        &self,
        room: Option<&str>,
        id: Option<MatchId>,
    ) -> io::Result<Option<Box<dyn LogFile>>> {
        let locate = |id| self.connections.with(|it| catalog::locate(it, room, id));
        let Some((id, location)) = locate(id)? else { return Ok(None) };
        let mut file = tempfile::tempfile_in(&self.folder)?;
        if location == Location::Database {
            let log = self.connections.with(|it| catalog::read_log(it, id))?;
            file.write_all(&log)?;
            // If it is empty, it has just moved to the archive or been deleted.
            if !log.is_empty() || self.archive.is_none() {
                return Ok(
                    Some(Box::new(TemporaryLog::new(file)?) as _).filter(|_| !log.is_empty())
                );
            }
        }
        let archive = self.archive.as_ref();
        let archive = archive.ok_or_else(|| {
            io::Error::other("the match is in an archive, and this relay has no --archive")
        })?;
        archive
            .copy_to(id, &mut file)?
            .then(|| Ok(Box::new(TemporaryLog::new(file)?) as _))
            .transpose()
    }

    /// Deletes the logs of the matches that ended over `age` ago, and returns how many.
    pub(super) fn delete_older_than(&self, age: Duration) -> io::Result<usize> {
        let (mut database, mut deleted) = (self.connection(), 0);
        while let expired @ [_, ..] =
            &catalog::expired(&mut database, age, self.archive.is_some())?[..]
        {
            for &(id, location) in expired {
                if let (Location::Archive, Some(archive)) = (location, &self.archive) {
                    archive.delete(id)?;
                }
                deleted += usize::from(catalog::forget_log(&mut database, id, age)?);
            }
        }
        Ok(deleted)
    }
}

impl Drop for SharedStorage {
    /// Waiting for the runtime would panic on another runtime's thread.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
