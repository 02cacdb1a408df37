//! The relays of one server, each of which owns a share of the rooms.

use std::sync::Arc;

use framelock_protocol::{MatchId, Time, link};
use serde_json::Value;

use super::relay::{Gauges, Relay};
use crate::counters::Counters;

/// A relay that runs on another thread.
pub(crate) trait RelayHandle: Send + Sync {
    /// Calls `work` once, between two turns of the relay's loop. It waits for the disk only
    /// while the relay [is starting](Self::is_starting).
    fn lend(&self, work: &mut dyn FnMut(&mut Relay, Time));

    fn is_starting(&self) -> bool;

    /// The relay's totals, with those of its socket.
    fn totals(&self) -> Counters;
}

#[derive(Clone)]
pub(crate) struct Relays(Arc<[Arc<dyn RelayHandle>]>);

/// An iterator over rooms. It describes each when it is asked to, so no frame waits for a whole
/// page, and it holds only their names.
pub(crate) struct RoomPage {
    relays: Relays,
    names: std::vec::IntoIter<String>,
    /// The cursor of the next page, if there is one.
    pub(crate) next: Option<String>,
}

impl Relays {
    pub(crate) fn new(relays: impl IntoIterator<Item = Arc<dyn RelayHandle>>) -> Self {
        Self(relays.into_iter().collect())
    }

    /// Runs `work` on the relay that owns `room`.
    pub(crate) fn with_owner<T>(&self, room: &str, work: impl FnOnce(&mut Relay, Time) -> T) -> T {
        with(&*self.0[usize::from(link::route(room)) % self.0.len()], work)
    }

    /// Runs `work` on one relay, for what they all have alike.
    pub(crate) fn with_any<T>(&self, work: impl FnOnce(&mut Relay) -> T) -> T {
        with(&*self.0[0], |relay, _| work(relay))
    }

    /// Runs `work` on each relay in turn.
    pub(crate) fn with_each<T>(
        &self,
        mut work: impl FnMut(&mut Relay) -> T,
    ) -> impl Iterator<Item = T> {
        self.0.iter().map(move |handle| with(&**handle, |relay, _| work(relay)))
    }

    pub(crate) fn describe_room(&self, room: &str) -> Option<Value> {
        self.with_owner(room, |relay, _| relay.describe_room(room))
    }

    pub(crate) fn describe_match(&self, id: MatchId) -> Option<Value> {
        self.with_each(|relay| relay.describe_match(id)).flatten().next()
    }

    pub(crate) fn page(&self, after: &str, player: Option<&str>, limit: usize) -> RoomPage {
        let names = self.with_each(|relay| relay.room_table().names(after, player, limit + 1));
        let mut names: Vec<String> = names.flatten().collect();
        names.sort_unstable();
        let next = (names.len() > limit).then(|| names[limit - 1].clone());
        names.truncate(limit);
        names.shrink_to_fit();
        RoomPage { relays: self.clone(), names: names.into_iter(), next }
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.0.iter().any(|relay| relay.is_starting())
    }

    pub(crate) fn counters(&self) -> Counters {
        let mut sum = Counters::default();
        self.0.iter().for_each(|relay| sum += relay.totals());
        sum
    }

    pub(crate) fn gauges(&self) -> Gauges {
        let mut sum = Gauges::default();
        for gauges in self.with_each(|relay| relay.gauges()) {
            sum.rooms += gauges.rooms;
            sum.connections += gauges.connections;
            sum.undurable += gauges.undurable;
            sum.is_draining |= gauges.is_draining;
        }
        sum
    }
}

impl Iterator for RoomPage {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.names.find_map(|name| self.relays.describe_room(&name))
    }
}

fn with<T>(handle: &dyn RelayHandle, work: impl FnOnce(&mut Relay, Time) -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    handle.lend(&mut |relay, now| result = work.take().map(|work| work(relay, now)));
    result.expect("a handle calls its work once")
}
