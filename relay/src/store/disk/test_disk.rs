//! A real folder whose calls a test can count, slow down, hang or fail.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::log::{self, End, EndReason, Record};
use framelock_protocol::{Hash, Header, MatchId, Player, RoomSettings};
use tempfile::TempDir;

pub(crate) use super::device::Call;
use super::device::{Device, Hook};
use super::name::LogName;
use super::{BackendStore, DiskStore};
use crate::store::{Store, lock};

pub(crate) const DAY: Duration = Duration::from_secs(86_400);

pub(crate) struct TestDisk {
    folder: TempDir,
    calls: Arc<Mutex<Vec<(Call, PathBuf)>>>,
    fault: Arc<Mutex<Option<Hook>>>,
}

/// Holds calls until it is dropped.
pub(crate) struct Hang(Arc<Gate>);

#[derive(Default)]
struct Gate {
    /// How many calls have come, and whether they may go on.
    state: Mutex<(usize, bool)>,
    opened: Condvar,
}

impl TestDisk {
    pub(crate) fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), calls: Arc::default(), fault: Arc::default() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn log(&self, header: &Header) -> PathBuf {
        self.path().join(format!("{}.flk", LogName::new(&header.room, header.match_id)))
    }

    pub(crate) fn open(&self) -> DiskStore {
        let (calls, fault) = (Arc::clone(&self.calls), Arc::clone(&self.fault));
        let hook: Hook = Arc::new(move |call, path| {
            lock(&calls).push((call, path.to_owned()));
            let fault = lock(&fault).clone();
            fault.map_or(Ok(()), |fault| fault(call, path))
        });
        DiskStore::open_on(Device { hook: Some(hook) }, self.path().to_owned()).unwrap()
    }

    /// Starts a store as a relay with HTTP does. Also returns the rooms that it takes up.
    pub(crate) fn start(&self) -> (DiskStore, BackendStore, Vec<String>) {
        let mut store = self.open();
        let mut rooms: Vec<_> =
            store.unfinished().unwrap().into_iter().map(|it| it.0.room).collect();
        let backend = BackendStore::new(&store);
        backend.start_feed();
        rooms.sort();
        (store, backend, rooms)
    }

    /// The calls since this was last asked.
    pub(crate) fn take_calls(&self) -> Vec<(Call, PathBuf)> {
        std::mem::take(&mut lock(&self.calls))
    }

    pub(crate) fn set_fault(
        &self,
        fault: impl Fn(Call, &Path) -> io::Result<()> + Send + Sync + 'static,
    ) {
        *lock(&self.fault) = Some(Arc::new(fault));
    }

    pub(crate) fn heal(&self) {
        *lock(&self.fault) = None;
    }

    /// Refuses every write until a log has been deleted.
    pub(crate) fn fill(&self) {
        let (folder, logs) = (self.path().to_owned(), count_logs(self.path()));
        self.set_fault(move |call, _| match call == Call::Write && count_logs(&folder) >= logs {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        });
    }

    pub(crate) fn hang(&self, hangs: impl Fn(Call, &Path) -> bool + Send + Sync + 'static) -> Hang {
        let hang = Hang(Arc::default());
        let gate = Arc::clone(&hang.0);
        self.set_fault(move |call, path| {
            if hangs(call, path) {
                let mut state = lock(&gate.state);
                state.0 += 1;
                drop(gate.opened.wait_while(state, |state| !state.1));
            }
            Ok(())
        });
        hang
    }

    /// Adds a log as a relay that knows no markers or index would, three days ago.
    pub(crate) fn add_old_log(&self, header: &Header, has_ended: bool) {
        let (start, end) = log_bytes(header);
        fs::write(self.log(header), if has_ended { [start, end].concat() } else { start }).unwrap();
        self.backdate(header);
    }

    pub(crate) fn backdate(&self, header: &Header) {
        let file = File::options().write(true).open(self.log(header)).unwrap();
        file.set_modified(SystemTime::now() - 3 * DAY).unwrap();
    }
}

impl Hang {
    pub(crate) fn calls(&self) -> usize {
        lock(&self.0.state).0
    }
}

impl Drop for Hang {
    fn drop(&mut self) {
        lock(&self.0.state).1 = true;
        self.0.opened.notify_all();
    }
}

pub(crate) fn id(number: usize) -> MatchId {
    format!("{number:032x}").parse().unwrap()
}

/// Match `number` of `room`, whose one player is `player-NUMBER`.
pub(crate) fn header(room: &str, number: usize) -> Header {
    let (settings, assets) = (RoomSettings::default(), Hash::of_bytes(&[]));
    let mut header = Header::new(id(number), room.into(), "g".into(), assets, settings, 0);
    header.players[0] = Some(Player { name: format!("player-{number}"), ..Player::default() });
    header
}

/// A log's start and its end record.
pub(crate) fn log_bytes(header: &Header) -> (Vec<u8>, Vec<u8>) {
    let (mut start, mut end) = (Vec::new(), Vec::new());
    let record = Record::End(End { reason: EndReason::Stopped, outcome: None });
    log::write_header(header, &mut start).write(&record, &mut end);
    (start, end)
}

pub(crate) fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "flk")
}

pub(crate) fn count_logs(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().filter(|it| is_log(&it.as_ref().unwrap().path())).count()
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
