//! One relay's place in its fleet: what all of the fleet's parts in it share.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::database::{Database, Heartbeat, Peer, RelayId, WARM_UP};
use super::leases::{Held, Stage, next_chunks};
use super::store::FleetStore;
use crate::net::{Lookup, Routes};
use crate::store::lock;

/// Between heartbeats. Each carries all that is new in the logs.
pub(crate) const SYNC_INTERVAL: Duration = Duration::from_millis(250);
/// The relays that one relay's rooms fall back to.
const MAX_FALLBACK_PEERS: usize = 16;

pub(crate) struct Member {
    pub(crate) id: RelayId,
    /// For the tags of frames.
    pub(crate) secret: [u8; 32],
    pub(crate) store: FleetStore,
    view: Mutex<View>,
    moves: Mutex<Moves>,
    /// The rooms that HTTP requests wait for. The limit on connections bounds them.
    requests: Mutex<BTreeSet<Lookup>>,
}

/// Matches that have changed owners since the relay started.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moves {
    /// From a relay that was dead.
    pub(crate) adopted: u64,
    pub(crate) handed_over: u64,
    /// To a relay that took this one for dead.
    pub(crate) lost: u64,
}

pub(crate) struct FleetStatus {
    pub(crate) has_database: bool,
    /// With this one.
    pub(crate) relays: usize,
    /// Bytes of logs that the database lacks.
    pub(crate) backlog: u64,
    /// Matches in the feed that wait for the archive or the webhook.
    pub(crate) unarchived: usize,
    pub(crate) moves: Moves,
}

/// The fleet as of the last heartbeat.
pub(crate) struct View {
    pub(crate) own: Heartbeat,
    /// The others that are alive.
    pub(crate) peers: Vec<Heartbeat>,
    /// For how long it has reached the database; `None` while it does not.
    uptime: Option<Duration>,
}

impl Member {
    pub(crate) fn new(own: Heartbeat, secret: [u8; 32], store: FleetStore) -> Self {
        let (id, view) = (own.id, View { own, peers: Vec::new(), uptime: Some(Duration::ZERO) });
        Self {
            id,
            secret,
            store,
            view: view.into(),
            moves: Mutex::default(),
            requests: Mutex::default(),
        }
    }

    pub(crate) fn moves(&self) -> MutexGuard<'_, Moves> {
        lock(&self.moves)
    }

    /// The coordinator looks each up once, as if a client had asked.
    pub(crate) fn requests(&self) -> MutexGuard<'_, BTreeSet<Lookup>> {
        lock(&self.requests)
    }

    pub(crate) fn status(&self) -> FleetStatus {
        let (all, view) = (self.store.leases.select(|_| true), self.view());
        FleetStatus {
            has_database: view.has_database(),
            relays: view.peers.len() + 1,
            backlog: all.iter().map(Held::backlog).sum(),
            unarchived: all.iter().filter(|held| held.stage == Stage::Ended).count(),
            moves: *self.moves(),
        }
    }

    pub(crate) fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.view)
    }

    /// Sends a heartbeat with the new part of every log, and looks at the other relays. Call it
    /// every [`SYNC_INTERVAL`].
    pub(crate) fn sync(&self, database: &mut dyn Database) {
        let live = self.store.leases.select(|it| matches!(it.stage, Stage::Live | Stage::Leaving));
        let own = Heartbeat { rooms: live.len() as u32, ..self.view().own.clone() };
        let peers = self.replicate(database, Some(&own), &live).and_then(|()| database.peers());
        let mut view = self.view();
        view.own.rooms = own.rooms;
        match (peers, view.uptime.take()) {
            (Ok(peers), before) => {
                let (me, others): (Vec<Peer>, _) =
                    peers.into_iter().partition(|it| it.heartbeat.id == self.id);
                view.uptime = Some(me.first().map_or(Duration::ZERO, |it| it.uptime));
                view.peers = others.into_iter().map(|peer| peer.heartbeat).collect();
                if before.is_none() {
                    tracing::info!("the database answers again");
                }
            }
            (Err(error), Some(_)) => {
                tracing::error!(%error, "cannot reach the database; matches play on, and their logs wait");
            }
            (Err(_), None) => {}
        }
    }

    /// Sends the next chunk of each of these logs, and marks the matches that others have taken.
    pub(crate) fn replicate(
        &self,
        database: &mut dyn Database,
        heartbeat: Option<&Heartbeat>,
        matches: &[Held],
    ) -> io::Result<()> {
        let (leases, chunks) = (&self.store.leases, next_chunks(matches));
        let lost = database.sync(heartbeat, &chunks)?;
        // First, so that nobody takes a log that was refused for one that is stored.
        lost.into_iter().for_each(|lease| leases.set_stage(lease, Stage::Deposed));
        for chunk in chunks {
            leases.handle_replicated(chunk.lease, chunk.offset + chunk.bytes.len() as u64);
        }
        Ok(())
    }
}

impl View {
    pub(crate) fn has_database(&self) -> bool {
        self.uptime.is_some()
    }

    pub(crate) fn may_adopt(&self) -> bool {
        self.uptime >= Some(WARM_UP)
    }

    /// The relay for a booking, which may be this one, counted as having one more room. With no
    /// `region` it prefers its own.
    pub(crate) fn place(&mut self, region: Option<&str>) -> Option<Heartbeat> {
        let near = self.own.region.clone();
        let all = [&mut self.own].into_iter().chain(&mut self.peers);
        let open = all.filter(|it| has_room(it) && region.is_none_or(|region| it.region == region));
        let chosen = open.min_by_key(|it| (it.region != near, load(it)))?;
        chosen.rooms += 1;
        Some(chosen.clone())
    }

    /// The same among the others alone, in its own region if one there has room.
    pub(crate) fn assign_near_peer(&mut self) -> Option<Heartbeat> {
        let open = self.peers.iter_mut().filter(|peer| has_room(peer));
        let peer = open.min_by_key(|peer| (peer.region != self.own.region, load(peer)))?;
        peer.rooms += 1;
        Some(peer.clone())
    }

    /// Its rooms fall back to the relays of its region that follow it by id, so that each relay's
    /// rooms go to other ones. Other regions count only if its own has no other relay.
    pub(crate) fn routes(&self) -> Routes {
        let mut peers: Vec<_> = self.peers.iter().filter(|peer| !peer.is_draining).collect();
        if peers.iter().any(|peer| peer.region == self.own.region) {
            peers.retain(|peer| peer.region == self.own.region);
        }
        peers.sort_by_key(|peer| peer.id.0.wrapping_sub(self.own.id.0) as u64);
        let peers = peers.into_iter().take(MAX_FALLBACK_PEERS).map(|peer| peer.address.clone());
        Routes { own: self.own.address.clone(), peers: peers.collect() }
    }
}

pub(crate) fn has_room(relay: &Heartbeat) -> bool {
    !relay.is_draining && relay.rooms < relay.max_rooms
}

/// The share of its rooms that are in use, in fixed point.
pub(crate) fn load(relay: &Heartbeat) -> u64 {
    (u64::from(relay.rooms) << 32) / u64::from(relay.max_rooms.max(1))
}
