//! Whether a new name may take a seat that was left: by the room's rule, or the backend's order.

use std::collections::BTreeMap;
use std::time::Duration;

use framelock_protocol::limits::MAX_LATE_JOINS;
use framelock_protocol::log::Record;
use framelock_protocol::{FrameNumber, Player, Seat, TickRate};

#[derive(Default)]
pub(in crate::room) struct Substitutes {
    /// Set if the room's rule lets anyone take a seat that was left so many milliseconds ago.
    wait_ms: Option<u32>,
    /// The substitutes that the backend has named, until they come.
    reservations: BTreeMap<Seat, Player>,
    late_joins: u32,
}

/// What the roster must be told of a match in play to know which seats are left.
#[derive(Clone, Copy)]
pub(in crate::room) struct Play<'a> {
    pub(in crate::room) frames: FrameNumber,
    /// Whether a seat has commands that have yet to land. They are not a substitute's.
    pub(in crate::room) has_commands: &'a dyn Fn(Seat) -> bool,
}

/// For how long a seat has been without its player. A longer absence is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::room) enum Absence {
    Frames(u32),
    /// They left on purpose, or were kicked.
    ForGood,
}

impl Substitutes {
    pub(super) fn new(wait_ms: Option<u32>) -> Self {
        Self { wait_ms, ..Self::default() }
    }

    pub(in crate::room) fn reservations(&self) -> impl Iterator<Item = (Seat, &Player)> {
        self.reservations.iter().map(|(&seat, player)| (seat, player))
    }

    pub(super) fn reserved(&self, seat: Seat) -> Option<&Player> {
        self.reservations.get(&seat)
    }

    /// False once the match has had as many late joins as it may.
    pub(super) fn has_room(&self) -> bool {
        self.late_joins < MAX_LATE_JOINS
    }

    /// Whether the room's rule gives a seat away after this absence.
    pub(super) fn rule_allows(&self, absence: Absence, rate: TickRate) -> bool {
        let wait = |ms: u32| Absence::Frames(rate.frames_in(Duration::from_millis(ms.into())));
        self.has_room() && self.wait_ms.is_some_and(|ms| absence >= wait(ms))
    }

    /// What a new log must say of the rule.
    pub(super) fn record(&self) -> Option<Record<'static>> {
        self.wait_ms.map(Record::SubstituteWait)
    }

    pub(super) fn apply_wait(&mut self, ms: u32) {
        self.wait_ms = Some(ms);
    }

    /// `None` gives the seat back to its holder.
    pub(super) fn apply_reservation(&mut self, seat: Seat, player: Option<&Player>) {
        self.reservations.remove(&seat);
        self.reservations.extend(player.map(|player| (seat, player.clone())));
    }

    pub(super) fn apply_seated(&mut self, seat: Seat) {
        self.reservations.remove(&seat);
        self.late_joins = self.late_joins.saturating_add(1);
    }
}
