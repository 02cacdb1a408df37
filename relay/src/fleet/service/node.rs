//! Joining a fleet, running its threads, and leaving it.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::{MatchId, Time};
use tokio::sync::watch;

use super::archiver::Archiver;
use super::folder::LocalFolder;
use super::postgres::catalog;
use super::storage::SharedStorage;
use super::wakeup::Wakeup;
use crate::fleet::coordinator::Coordinator;
use crate::fleet::database::{Heartbeat, RelayId};
use crate::fleet::leases::{Leases, MAX_BATCH, Stage};
use crate::fleet::member::{Member, SYNC_INTERVAL};
use crate::fleet::store::FleetStore;
use crate::fleet::view::has_room;
use crate::net::{Relay, Relays};
use crate::store::{BackendStore, DiskStore, Store, lock};

/// The least time between two heartbeats, however many requests wait for one.
const MIN_SYNC_INTERVAL: Duration = Duration::from_millis(50);
/// The bytes of logs in a heartbeat after one has failed. They double with each that is quick, so
/// that a backlog does not hold the heartbeats up on a narrow link.
const MIN_BATCH: u64 = 64 * 1024;
/// How long a reply or a webhook's post waits for the database to have what it tells of.
const REPLICATION_WAIT: Duration = Duration::from_secs(1);
/// How long a relay that stops tries to send the rest of its logs.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// One relay's membership of a fleet. It is for the `framelock-relay` command, and no part of the
/// API. Its clones are the same member.
#[derive(Clone)]
pub struct Fleet(Arc<Shared>);

/// Where others reach a relay.
pub struct FleetAddresses {
    /// For clients: `HOST:PORT`.
    pub udp: String,
    /// For clients: a `ws://` or `wss://` URL.
    pub websocket: Option<String>,
    /// For the other relays: an `http://` or `https://` URL.
    pub http: String,
}

struct Shared {
    storage: Arc<SharedStorage>,
    disk: DiskStore,
    store: FleetStore,
    region: String,
    /// Set once the relay's port is known.
    member: OnceLock<Arc<Member>>,
    leftovers: Mutex<Vec<(String, MatchId)>>,
    replicator: Arc<Wakeup>,
    coordinator: Arc<Wakeup>,
    /// The feed's last position, while someone waits for it.
    feed: watch::Sender<()>,
    is_stopping: AtomicBool,
}

impl Fleet {
    /// Connects to the database, migrates it, and claims `disk`, which is at `folder`. It blocks.
    pub fn connect(
        (database, archive): (&str, Option<&str>),
        region: &str,
        (disk, folder): (&DiskStore, &Path),
    ) -> io::Result<Self> {
        let storage = Arc::new(SharedStorage::open(database, archive, folder.to_owned())?);
        let (replicator, leases) = (Arc::new(Wakeup::default()), Arc::<Leases>::default());
        let logs = Arc::new(LocalFolder::new(disk.clone(), storage.clone(), leases.clone()));
        let store =
            FleetStore { logs, leases: leases.clone(), replicate: replicator.clone().into() };
        let waker = replicator.clone();
        disk.webhook_cursors().set_gate(move |id| wait_for_database(&leases, &waker, id));
        drop(disk.clone().unfinished()?);
        Ok(Self(Arc::new(Shared {
            leftovers: BackendStore::new(disk).all_logs()?.into(),
            storage,
            disk: disk.clone(),
            store,
            region: region.to_owned(),
            member: OnceLock::new(),
            replicator,
            coordinator: Arc::default(),
            feed: watch::Sender::default(),
            is_stopping: false.into(),
        })))
    }

    pub(crate) fn store(&self) -> &FleetStore {
        &self.0.store
    }

    pub(crate) fn storage(&self) -> &SharedStorage {
        &self.0.storage
    }

    pub(crate) fn disk(&self) -> &DiskStore {
        &self.0.disk
    }

    /// Call [`register`](Self::register) first.
    pub(crate) fn member(&self) -> &Arc<Member> {
        self.0.member.get().expect("its server has started")
    }

    /// Sends its first heartbeat.
    pub(crate) fn register(&self, addresses: FleetAddresses, max_rooms: usize) -> io::Result<()> {
        let address = RelayAddress { udp: addresses.udp, websocket: addresses.websocket };
        address.check().map_err(io::Error::other)?;
        let own = Heartbeat {
            // Odd, so that it is not `NOBODY`.
            id: RelayId((getrandom::u64().map_err(io::Error::other)? >> 1 | 1) as i64),
            address,
            http: Some(addresses.http),
            region: self.0.region.clone(),
            rooms: 0,
            max_rooms: max_rooms.try_into().unwrap_or(u32::MAX),
            is_draining: false,
        };
        let member = self
            .0
            .member
            .get_or_init(|| Member::new(own, self.0.storage.secret, self.0.store.clone()).into());
        outside_runtime(|| member.sync(&mut self.0.storage.connection(), MIN_BATCH));
        Ok(())
    }

    /// Makes a relay a member, before it handles anything.
    pub(crate) fn prepare(&self, relay: &mut Relay) {
        let member = self.member();
        relay.join_fleet(member.secret, member.view().routes(), self.0.coordinator.clone().into());
    }

    /// Starts the threads. They end with [`stop`](Self::stop).
    pub(crate) fn start(&self, relays: Relays) -> io::Result<()> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(io::Error::other)?;
        let leftovers = std::mem::take(&mut *lock(&self.0.leftovers));
        let coordinator = Coordinator::new(self.member().clone(), relays, seed, leftovers);
        self.spawn("fleet-sync", Self::replicate)?;
        self.spawn("fleet", |fleet| fleet.coordinate(coordinator))?;
        self.spawn("fleet-archive", Self::archive)
    }

    fn spawn(&self, name: &str, run: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        let fleet = self.clone();
        let run = move || {
            // A relay that went on without one of these threads would look sound to the others.
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&fleet)));
            fleet.0.is_stopping.store(true, Ordering::Release);
        };
        thread::Builder::new().name(name.into()).spawn(run).map(drop)
    }

    /// Whether its threads have ended: by [`stop`](Self::stop), or because one has failed.
    pub fn has_stopped(&self) -> bool {
        self.0.is_stopping.load(Ordering::Acquire)
    }

    fn replicate(&self) {
        let (mut database, mut last_outcome) = (self.0.storage.connection(), 0);
        let (member, folder, mut batch) =
            (self.member(), BackendStore::new(&self.0.disk), MIN_BATCH);
        while !self.has_stopped() {
            let (began, fault) = (Instant::now(), folder.status().fault);
            member.view().has_disk_fault = fault.is_some();
            member.sync(&mut database, batch);
            let has_database = member.view().has_database();
            batch = match began.elapsed() {
                _ if !has_database => MIN_BATCH,
                taken if taken < SYNC_INTERVAL => (batch * 2).min(MAX_BATCH),
                taken if taken < 3 * SYNC_INTERVAL => batch,
                _ => (batch / 2).max(MIN_BATCH),
            };
            if self.0.feed.receiver_count() > 0
                && has_database
                && let Ok(last) = catalog::last_outcome(&mut database)
                && std::mem::replace(&mut last_outcome, last) != last
            {
                self.0.feed.send_replace(());
            }
            thread::sleep(MIN_SYNC_INTERVAL.saturating_sub(began.elapsed()));
            self.0.replicator.sleep(SYNC_INTERVAL.saturating_sub(began.elapsed()));
        }
    }

    fn coordinate(&self, mut coordinator: Coordinator) {
        let (mut database, zero) = (self.0.storage.connection(), Instant::now());
        while !self.has_stopped() {
            let unix_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            self.0.coordinator.sleep(coordinator.advance(
                Time::ZERO + zero.elapsed(),
                unix_ms,
                &mut database,
            ));
        }
    }

    fn archive(&self) {
        let mut archiver = Archiver {
            member: self.member(),
            shared: &self.0.storage,
            folder: &BackendStore::new(&self.0.disk),
            database: self.0.storage.connection(),
            cleaned_at: Instant::now(),
            failed: None,
        };
        while !self.has_stopped() {
            thread::sleep(archiver.advance());
        }
    }

    /// It changes soon after the feed has grown.
    pub(crate) fn watch_feed(&self) -> watch::Receiver<()> {
        self.0.feed.subscribe()
    }

    /// Has the coordinator take a turn now.
    pub(crate) fn wake(&self) {
        self.0.coordinator.wake_by_ref();
    }

    /// Blocks until the database has what a match's file has now, or for a second.
    pub(crate) fn wait_for_database(&self, id: MatchId) -> io::Result<()> {
        wait_for_database(&self.0.store.leases, &self.0.replicator, id)
    }

    /// From now on it moves its matches to other relays. Returns how many it still has work on:
    /// to move, to finish or to archive.
    pub fn drain(&self) -> usize {
        let mut view = self.member().view();
        if !std::mem::replace(&mut view.own.is_draining, true) {
            self.0.replicator.wake_by_ref();
            self.wake();
        }
        let can_move = view.peers.iter().any(has_room);
        drop(view);
        let leases = &self.0.store.leases;
        leases.select(|held| can_move || held.stage != Stage::Live || held.backlog() > 0).len()
    }

    /// Ends its threads. Call [`flush`](Self::flush) once the server has stopped too.
    pub fn stop(&self) {
        self.0.is_stopping.store(true, Ordering::Release);
    }

    /// Sends the rest of its logs to the database. It blocks.
    pub fn flush(&self) -> io::Result<()> {
        let (mut database, deadline) =
            (self.0.storage.connection(), Instant::now() + FLUSH_TIMEOUT);
        outside_runtime(|| {
            while let behind @ [_, ..] =
                &self.0.store.leases.select(|it| it.backlog() > 0 && it.stage != Stage::Deposed)[..]
            {
                self.member().replicate(&mut database, behind)?;
                if Instant::now() >= deadline {
                    return Err(io::ErrorKind::TimedOut.into());
                }
            }
            Ok(())
        })
    }

    /// Deletes the fleet's logs of matches that ended over `age` ago, and returns how many. It
    /// blocks.
    pub fn delete_older_than(&self, age: Duration) -> io::Result<usize> {
        self.0.storage.delete_older_than(age)
    }
}

/// A call to the database cannot block a thread that runs a runtime of its own.
fn outside_runtime<T: Send>(call: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(call).join())
        .unwrap_or_else(|it| std::panic::resume_unwind(it))
}

fn wait_for_database(leases: &Leases, replicator: &Arc<Wakeup>, id: MatchId) -> io::Result<()> {
    let (deadline, mut size) = (Instant::now() + REPLICATION_WAIT, None);
    while let Some(held) =
        leases.get(id).filter(|it| it.stage != Stage::Deposed && Instant::now() < deadline)
    {
        if held.replicated() >= *size.get_or_insert(held.replicated() + held.backlog()) {
            return Ok(());
        }
        replicator.wake_by_ref();
        thread::sleep(Duration::from_millis(10));
    }
    Err(io::Error::new(io::ErrorKind::NotConnected, "the fleet's database does not have it yet"))
}
