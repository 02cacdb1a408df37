//! The public harness, with shorthands for the scenarios.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
pub(crate) use std::time::Duration;

pub(crate) use framelock::{
    Client, EndReason, Ending, FrameNumber, Game, Join, LeaveReason, Presence, Refusal, Replay,
    Seat, Status,
};
use framelock::{Hash, Stats};
use framelock_protocol::log::LogReader;
pub(crate) use framelock_protocol::log::Record;
use framelock_sim::internals::Runner;
pub(crate) use framelock_sim::internals::{Actor, Conditions, World};
use framelock_sim::testing::Harness;

pub(crate) use crate::ledger::{Ledger, Line, WIN, note, padded};

pub(crate) fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn rtt(ms: u64) -> Conditions {
    Conditions::new(ms, 0, 0.0)
}

pub(crate) fn lossy() -> Conditions {
    Conditions { duplication: 2.0, reordering: 2.0, ..Conditions::new(100, 20, 5.0) }
}

/// The join of player `index` of `seats`.
pub(crate) fn player(index: usize, seats: usize) -> Join {
    Join::new("room", format!("p{index}")).seats(seats as u8).seed(7)
}

pub(crate) struct Story<G: Game = Ledger> {
    harness: Harness<G>,
    pub assets: Arc<G::Assets>,
}

impl<G: Game> Deref for Story<G> {
    type Target = Harness<G>;

    fn deref(&self) -> &Harness<G> {
        &self.harness
    }
}

impl<G: Game> DerefMut for Story<G> {
    fn deref_mut(&mut self) -> &mut Harness<G> {
        &mut self.harness
    }
}

impl Story {
    pub(crate) fn new() -> Self {
        Self::of(0)
    }

    /// A match that is under way, in which client N has seat N.
    pub(crate) fn live(seats: usize, link: Conditions) -> Self {
        Self::new().filled(seats, link)
    }

    /// The ids of a seat's commands, as a client saw them.
    pub(crate) fn commands(&self, client: usize, seat: u8) -> Vec<u32> {
        let ids = self.events(client).iter().filter_map(|event| match event.what {
            Line::Command(from, id, _) if from == Seat(seat) => Some(id),
            _ => None,
        });
        ids.collect()
    }

    /// A seat's changes of presence with their frames, as a client saw them.
    pub(crate) fn presences(&self, client: usize, seat: u8) -> Vec<(u32, Presence)> {
        let changes = self.events(client).iter().filter_map(|event| match event.what {
            Line::Presence(of, presence) if of == Seat(seat) => Some((event.frame.0, presence)),
            _ => None,
        });
        changes.collect()
    }

    /// The first frame in which a client saw this.
    pub(crate) fn frame_of(&self, client: usize, line: &Line) -> Option<u32> {
        self.events(client).iter().find(|event| event.what == *line).map(|event| event.frame.0)
    }
}

impl<G: Game> Story<G> {
    pub(crate) fn of(assets: G::Assets) -> Self {
        let assets = Arc::new(assets);
        Self { harness: Harness::new(Arc::clone(&assets)), assets }
    }

    pub(crate) fn filled(self, seats: usize, link: Conditions) -> Self {
        self.filled_with(seats, link, |join| join)
    }

    pub(crate) fn filled_with(
        mut self,
        seats: usize,
        link: Conditions,
        change: impl Fn(Join) -> Join,
    ) -> Self {
        for index in 0..seats {
            self.seat(change(player(index, seats)), link);
        }
        (0..seats).for_each(|client| _ = self.until_status(client, &Status::Live));
        self
    }

    pub(crate) fn join(&mut self, join: Join, link: Conditions) -> usize {
        self.harness.join(join, link.into())
    }

    /// Joins, and waits for the seat.
    pub(crate) fn seat(&mut self, join: Join, link: Conditions) -> usize {
        let client = self.join(join, link);
        self.run_until(|it| it.client(client).seat().is_some());
        client
    }

    pub(crate) fn frames(&self, client: usize) -> u32 {
        self.world.actors[client].runner.frames().0
    }

    /// How many frames the relay has closed.
    pub(crate) fn closed(&self) -> u32 {
        self.world.counters().frames as u32
    }

    /// Waits, and calls `look` after each of a client's updates.
    pub(crate) fn watch(
        &mut self,
        client: usize,
        length: Duration,
        mut look: impl FnMut(&mut Runner<G>),
    ) {
        let mut seen = self.world.actors[client].updates;
        self.world.run_until(length, |world| {
            let actor = &mut world.actors[client];
            if std::mem::replace(&mut seen, actor.updates) != actor.updates {
                look(&mut actor.runner);
            }
            false
        });
    }

    /// Runs until `done`, which must happen within two minutes, and returns the time it took.
    #[track_caller]
    pub(crate) fn until(&mut self, done: impl FnMut(&mut World<G>) -> bool) -> Duration {
        let began = self.world.now;
        let happened = self.world.run_until(secs(120), done);
        assert!(
            happened,
            "{:?}",
            (0..self.world.actors.len()).map(|it| self.status(it)).collect::<Vec<_>>()
        );
        self.world.now.since(began)
    }

    #[track_caller]
    pub(crate) fn until_status(&mut self, client: usize, status: &Status) -> Duration {
        self.until(|world| world.actors[client].runner.client.status() == *status)
    }

    #[track_caller]
    pub(crate) fn ending(&mut self, client: usize) -> Ending {
        self.until(|world| world.actors[client].runner.has_ended());
        let Status::Ended(ending) = self.status(client) else { unreachable!() };
        ending
    }

    /// The file of the first match.
    pub(crate) fn replay(&self) -> Replay {
        Replay::from_bytes(self.store.files().remove(0)).unwrap()
    }

    /// What `pick` makes of the first match's records.
    pub(crate) fn records<T>(&self, pick: impl FnMut(Record<'_>) -> Option<T>) -> Vec<T> {
        let file = self.store.files().remove(0);
        LogReader::open(&file).unwrap().1.map(Result::unwrap).filter_map(pick).collect()
    }

    pub(crate) fn stats(&self, client: usize) -> Stats {
        self.world.actors[client].runner.client.stats()
    }

    /// Everyone who is still playing leaves at one frame. They and the log must agree there.
    #[track_caller]
    pub(crate) fn finish(&mut self) -> Hash {
        self.finish_in_agreement()
    }
}
