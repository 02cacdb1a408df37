//! The parts of a running match, and how the actions that they return are carried out.
//!
//! [`Parts::apply`] is the one place where a record changes a match. In play it follows the
//! record's push to the log, and after a restart it is given each record of the file.

use framelock_protocol::cache::prefetch;
use framelock_protocol::frame::{Entries, LeaveReason};
use framelock_protocol::log::{Position, Record};
use framelock_protocol::message::Close;
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{Header, Malformed};

use super::action::Action;
use super::context::Context;
use super::delivery::Delivery;
use super::desync::Desync;
use super::log::Log;
use super::place::Place;
use super::roster::{Play, Roster, leave_reason};
use super::snapshots::{Snapshots, Sources};
use super::tick::Tick;

/// Each part may read those above it, and changes only itself.
pub(super) struct Parts {
    pub(super) header: Box<Header>,
    pub(super) log: Log,
    pub(super) roster: Roster,
    pub(super) tick: Tick,
    pub(super) delivery: Delivery,
    pub(super) desync: Desync,
    pub(super) snapshots: Snapshots,
}

impl Parts {
    /// For a log whose first record goes at `start`.
    pub(super) fn new(
        cx: &Context<'_>,
        (header, start): (Header, Position),
        roster: Roster,
        delivery: Delivery,
    ) -> Self {
        Self {
            log: Log::new(cx, &header, start),
            roster,
            tick: Tick::new(cx, &header),
            delivery,
            desync: Desync::new(cx, &header),
            snapshots: Snapshots::new(&header),
            header: Box::new(header),
        }
    }

    /// Each step needs the addresses that the one before has loaded.
    pub(super) fn prefetch(&self, cx: &Context<'_>) {
        prefetch(self);
        self.roster.prefetch();
        self.delivery.prefetch();
        self.desync.cases().prefetch();
        self.tick.prefetch();
        self.delivery.prefetch_links(cx);
    }

    /// Lets each part take in a record that ends at `after`.
    pub(super) fn apply(
        &mut self,
        cx: &mut Context<'_>,
        record: &Record<'_>,
        after: Position,
    ) -> Result<(), Malformed> {
        match record {
            Record::Frame(frame) => {
                let number = after.frames.back(1);
                for entry in Entries::new(number, self.tick.seats(), frame) {
                    let (seat, entry) = entry?;
                    self.roster.apply_entry(number, seat, &entry);
                    self.tick.apply_entry(seat, &entry);
                }
            }
            _ => self.roster.apply(&self.header, record)?,
        }
        self.log.apply(record, after);
        self.tick.apply(cx.now, record, after)?;
        self.desync.apply(&self.roster, record);
        self.snapshots.apply(record, after).map(|actions| self.perform(cx, actions))
    }

    /// Logs a record, and applies it.
    pub(super) fn commit(&mut self, cx: &mut Context<'_>, record: &Record<'_>) {
        if let Record::Desync(report) = record {
            cx.env.storage.save_report(&self.header, report);
        }
        self.log.push(record);
        if let Err(cause) = self.apply(cx, record, self.log.end()) {
            // A fault of the relay's own. It must not end the worker's other matches.
            debug_assert!(false, "a room logged what it cannot apply: {cause}");
            tracing::error!(%cause, "a room logged what it cannot apply");
        }
    }

    pub(super) fn perform(
        &mut self,
        cx: &mut Context<'_>,
        actions: impl IntoIterator<Item = Action>,
    ) {
        actions.into_iter().for_each(|action| self.perform_one(cx, action));
    }

    fn perform_one(&mut self, cx: &mut Context<'_>, action: Action) {
        match action {
            Action::Commit(record) => self.commit(cx, &record),
            Action::CommitKeyframe(label, bytes) => {
                self.commit(cx, &Record::Keyframe(label, &bytes))
            }
            Action::Tell(place, message) => self.roster.tell(cx, place, &message),
            Action::Disconnect(place, reason) => self.disconnect(cx, place, reason),
            Action::ExpectUpload(place, is_expected) => {
                if let Some(link) = self.roster.link(place) {
                    cx.links.expect_upload(link, is_expected);
                }
            }
            Action::SendSnapshot(place, snapshot, purpose) => {
                self.delivery.queue_snapshot(place, snapshot, purpose);
                if purpose == Purpose::Repair {
                    self.desync.handle_repair_sent(place);
                }
            }
            Action::DeclineSnapshot(place) => self.delivery.set_wish(place, None),
            Action::AnswerInquiry { place, witness, evidence } => {
                let actions = self.desync.handle_answer(&self.roster, (place, witness), evidence);
                self.perform(cx, actions);
            }
            Action::DropInquiry(place) => {
                let action = self.desync.handle_no_witness(place);
                self.perform_one(cx, action);
            }
        }
    }

    /// Calls `ask` with what decides which seats are left; `None` once the match has ended, or has
    /// a result that a newcomer must not share in.
    pub(super) fn with_play<T>(&self, ask: impl FnOnce(Option<Play<'_>>) -> T) -> T {
        let has_commands = &|seat| self.tick.seat(seat).has_commands();
        let play = Play { frames: self.log.frames(), has_commands };
        let has_result =
            self.desync.verdict(&self.roster, false).is_some_and(|it| it.outcome.is_some());
        ask((self.tick.end_reason().is_none() && !has_result).then_some(play))
    }

    /// Closes the link that carries a place, if it has one. That opens a spectator's place.
    pub(super) fn disconnect(&mut self, cx: &mut Context<'_>, place: Place, reason: Close) {
        let place = self.roster.first_place(place);
        let Some(link) = self.roster.disconnect(cx.now, place, &reason) else { return };
        self.delivery.unsubscribe(place);
        if leave_reason(&reason) != LeaveReason::TimedOut || place.is_spectator() {
            let actions = self.desync.handle_leave(&self.roster, place);
            self.perform(cx, actions);
        }
        match place {
            Place::Seat(seat) => {
                self.commit(cx, &Record::Note(seat, format!("disconnected: {reason:?}")));
            }
            Place::Spectator(_) => self.roster.vacate(place),
            Place::Referee => {}
        }
        cx.links.close(link, reason);
    }

    /// Runs one step of the snapshots, which read all the other parts.
    pub(super) fn step_snapshots(
        &mut self,
        cx: &mut Context<'_>,
        step: impl FnOnce(&mut Snapshots, &mut Context<'_>, Sources<'_>) -> Vec<Action>,
    ) {
        let Self { log, roster, tick, delivery, desync, snapshots, .. } = self;
        let actions = step(snapshots, cx, Sources { log, roster, tick, delivery, desync });
        self.perform(cx, actions);
    }
}
