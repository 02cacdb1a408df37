//! A room whose match has begun. It only routes: each event goes to the parts that it concerns.

use std::io;

use framelock_protocol::frame::{Command, Presence};
use framelock_protocol::join::Epoch;
use framelock_protocol::live::Uplink;
use framelock_protocol::log::{self, End, EndReason, Memo, Record, SavedGame};
use framelock_protocol::message::{Close, Refusal, StateHash, ToClient, ToRelay};
use framelock_protocol::{FrameNumber, Header, Malformed, Outcome, Seat, Time};

use super::action::Action;
use super::context::Context;
use super::delivery::{Delivery, Feed};
use super::ending;
use super::log::{Clearance, Hold};
use super::order::{Order, OrderError, check_sanction};
use super::parts::Parts;
use super::phase::Phase;
use super::place::Place;
use super::roster::{Arrival, Holder, Roster};
use super::snapshots::Snapshots;
use crate::store::scan::{header_of, scan};
use crate::store::{Append, LogFile, SharedFile};

pub(super) struct Running(Parts);

impl Running {
    /// Starts the log, and tells the clients to load. `origin` is the state that a backend gave.
    pub(super) fn begin(
        cx: &mut Context<'_>,
        header: Header,
        roster: Roster,
        delivery: Delivery,
        origin: Option<SavedGame>,
    ) -> Self {
        tracing::info!(game = header.game, "the match is loading");
        let start = log::write_header(&header, &mut Vec::new());
        let message = ToClient::Header(header.clone().into());
        roster.everyone().for_each(|(place, _)| roster.tell(cx, place, &message));
        let records = roster.records();
        let mut parts = Parts::new(cx, (header, start), roster, delivery);
        origin.iter().for_each(|saved| parts.commit(cx, &saved.keyframe()));
        parts.perform(cx, records.into_iter().map(Action::Commit));
        Self(parts)
    }

    /// Applies a log's records again. A torn tail is cut off. A file with any other flaw is an
    /// error, and is left as it is.
    pub(super) fn recover(cx: &mut Context<'_>, mut file: Box<dyn LogFile>) -> io::Result<Self> {
        let (header, start) = header_of(&mut *file)?;
        let (roster, delivery) = (Roster::of(&header), Delivery::new(&header));
        let mut parts = Parts::new(cx, (header, start), roster, delivery);
        let end = scan(&mut *file, start, |record, after| parts.apply(cx, &record, after))?;
        let Parts { header, log, roster, tick, desync, .. } = &mut parts;
        let (room, match_id, frames) = (&header.room, header.match_id, end.frames.0);
        if let bytes @ 1.. = file.size() - end.offset {
            tracing::warn!(room, %match_id, bytes, frames, "dropped the log's torn tail");
            file.truncate(end.offset)?;
        }
        log.resume(cx, header, SharedFile::new(file), end);
        roster.resume(cx, desync.hashed(), |it| tick.seat(it).presence() != Presence::NotArrived);
        tick.resume(cx, log.has_frames());
        if !log.is_sealed() {
            tracing::info!(room, %match_id, frames, "reopened the match");
            cx.env.counters.reopened += 1;
            let epoch = Epoch(u64::from_le_bytes(cx.env.entropy.bytes()));
            parts.commit(cx, &Record::Memo(Memo::Reopened(epoch)));
        }
        Ok(Self(parts))
    }

    pub(super) fn parts(&self) -> &Parts {
        &self.0
    }

    pub(super) fn clear(&mut self, now: Time, hold: Hold) -> Option<Clearance> {
        self.0.log.clear(now, hold)
    }

    pub(super) fn take_append(&mut self, now: Time) -> Option<Append> {
        self.0.log.take_append(now)
    }

    pub(super) fn finish_append(&mut self, cx: &mut Context<'_>, append: Append) {
        self.0.log.finish_append(cx, append);
    }

    /// Does all that is due, and sends each client what it should get. Returns when to do so
    /// again; `None` once the room can be dropped.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>) -> Option<Time> {
        let it = &mut self.0;
        it.log.advance(cx, &it.header);
        if it.log.cannot_begin() {
            self.disconnect_all(cx, &Close::Refused(Refusal::Storage));
            return None;
        }
        for (place, reason) in it.delivery.failures(cx) {
            it.disconnect(cx, place, reason);
        }
        it.roster.time_out_absent(cx.now);
        self.close_frames(cx);
        self.0.delivery.advance(cx, &mut self.0.log, &self.0.tick, &self.0.roster);

        self.settle_ballots(cx, cx.now);
        let actions = self.0.desync.advance(cx.now, &self.0.roster);
        self.0.perform(cx, actions);
        self.seal_if_due(cx);

        let it = &mut self.0;
        it.step_snapshots(cx, Snapshots::check_donor);
        it.step_snapshots(cx, Snapshots::seek_evidence);
        it.step_snapshots(cx, Snapshots::repair);
        it.step_snapshots(cx, Snapshots::serve);
        // A ticket is of no use for a match that a restart would forget.
        if it.log.has_file() {
            let actions = it.roster.issue_tickets(cx, &it.header);
            it.perform(cx, actions);
        }

        let next_send = it.delivery.send(cx, Some((&mut it.log, &it.tick)));
        if ending::can_drop(cx, it) {
            self.disconnect_all(cx, &Close::TimedOut);
            return None;
        }
        Some(next_send.min(it.tick.deadline()).min(it.delivery.deadline(&it.log)))
    }

    pub(super) fn handle_order(
        &mut self,
        cx: &mut Context<'_>,
        order: Order,
    ) -> Result<(), OrderError> {
        let it = &mut self.0;
        let memo = match order {
            Order::Kick(name) => {
                let memo = check_sanction(&it.roster, Memo::Kicked(name.clone()))?;
                let kick = |place| Action::Disconnect(place, Close::Refused(Refusal::Kicked));
                let kicks: Vec<Action> = it.roster.places_of(&name).map(kick).collect();
                it.perform(cx, [memo.into()].into_iter().chain(kicks));
                return Ok(());
            }
            Order::Mute(name, is_muted) => {
                Some(check_sanction(&it.roster, Memo::Muted(name, is_muted))?)
            }
            Order::Substitute(seat, player, team) => {
                let seating = it.roster.seating(&it.header);
                let player = seating.on_team(seat, player, team);
                let record = it.with_play(|play| {
                    seating.reserve((seat, player), play.ok_or("the match has ended")?)
                });
                it.perform(cx, record.map_err(OrderError::Conflict)?.map(Action::Commit));
                return Ok(());
            }
            Order::Hold(is_held) => it.tick.hold(is_held),
            Order::End => {
                it.desync.handle_last_frame(cx.now, &it.roster, it.log.end());
                Some(Memo::Stopped)
            }
            Order::Command(number, payload) => {
                it.tick.system_command(number, payload).map_err(OrderError::Conflict)?
            }
        };
        it.perform(cx, memo.map(Action::from));
        Ok(())
    }

    /// There will be no more frames.
    pub(super) fn close(&mut self, cx: &Context<'_>, reason: EndReason) {
        self.0.tick.close(cx.now, reason);
        self.0.desync.handle_last_frame(cx.now, &self.0.roster, self.0.log.end());
    }

    /// Whether the match has ended, now or before.
    fn close_if_due(&mut self, cx: &Context<'_>) -> bool {
        self.0.tick.end_reason().is_some()
            || ending::reason_to_end(cx, &self.0).map(|reason| self.close(cx, reason)).is_some()
    }

    /// Closes the frames that are due, and moves to the next stage if it is time.
    fn close_frames(&mut self, cx: &mut Context<'_>) {
        self.0.tick.slip_if_late(cx);
        if !self.close_if_due(cx) {
            let it = &mut self.0;
            let actions = it.tick.change_stage(cx, &it.roster, it.snapshots.lacks_origin());
            it.perform(cx, actions);
        }
        while self.0.tick.is_frame_due(cx, &self.0.roster) {
            self.0.roster.handle_frame_due(cx, self.0.log.frames());
            if !self.close_if_due(cx) {
                let (it, mut frame) = (&mut self.0, std::mem::take(&mut cx.env.scratch));
                it.tick.write_frame(cx, &it.roster, &mut frame);
                it.commit(cx, &Record::Frame(&frame));
                it.desync.handle_frame(cx, &it.roster, it.log.end());
                cx.env.scratch = frame;
            }
        }
    }

    /// Acts on the ballots that can be decided by `time`.
    fn settle_ballots(&mut self, cx: &mut Context<'_>, time: Time) {
        let it = &mut self.0;
        let is_downloading = |place| it.delivery.feed(place).is_some_and(Feed::is_sending_snapshot);
        it.desync.handle_transfers(cx.now, it.snapshots.uploaded_at(), is_downloading);
        let (hashes, mut rulings) = it.desync.settle(time);
        it.perform(cx, hashes);
        rulings.extend(it.desync.check_spectators());
        for ruling in rulings {
            let actions = it.desync.handle_ruling(cx, &it.roster, ruling);
            it.perform(cx, actions);
        }
    }

    /// Logs the end record, once nobody has anything to add to it.
    fn seal_if_due(&mut self, cx: &mut Context<'_>) {
        let Some(reason) = ending::reason_to_seal(cx, &self.0) else { return };
        self.settle_ballots(cx, Time::NEVER);
        let it = &mut self.0;
        let reports = it.desync.report_all(&it.roster);
        it.perform(cx, reports);
        let end = it.desync.verdict(&it.roster, true).unwrap_or(End { reason, outcome: None });
        let winners = end.outcome.as_ref().map(|(_, it)| serde_json::json!(it.winners).to_string());
        tracing::info!(frames = it.log.frames().0, reason = %end.reason, winners, "the match ended");
        it.commit(cx, &Record::End(end));
    }

    /// Nothing on the stream is sent twice, so to ignore a command from it would be to lose it.
    fn handle_command(
        &mut self,
        seat: Seat,
        numbers: (u32, FrameNumber),
        command: Command<'_>,
    ) -> Result<(), Malformed> {
        let is_taken = self.0.tick.handle_command((seat, &self.0.roster), numbers, command)?;
        is_taken.then_some(()).ok_or(Malformed("a command's number leaves a gap"))
    }

    fn handle_hash(&mut self, place: Place, state: StateHash) {
        let it = &mut self.0;
        if state.frames <= it.delivery.visible(&it.log, place) {
            it.roster.handle_state(place, state.frames);
            it.desync.handle_hash(&it.roster, place, state);
        }
    }

    fn handle_conclude(
        &mut self,
        cx: &Context<'_>,
        place: Place,
        state: StateHash,
        outcome: Option<Outcome>,
    ) {
        let it = &mut self.0;
        // It counts at once, since a game may drop its client as soon as it shows the outcome.
        let counts = !place.is_spectator() && state.frames <= it.log.frames();
        it.roster.handle_result(place, outcome.filter(|_| counts).map(|outcome| (state, outcome)));
        it.desync.handle_conclude(cx, &it.roster, place, state.frames);
        self.handle_hash(place, state);
    }

    fn handle_goodbye(
        &mut self,
        place: Place,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
    ) -> Vec<Action> {
        let state = state.filter(|state| state.frames <= self.0.log.frames());
        if let Some(state) = state {
            self.handle_hash(place, state);
        }
        let memos = self.0.roster.goodbye(place, state, outcome).into_iter().map(Action::from);
        memos.chain([Action::Disconnect(place, Close::Done)]).collect()
    }
}

impl Phase for Running {
    fn header(&self) -> &Header {
        &self.0.header
    }

    fn roster(&self) -> &Roster {
        &self.0.roster
    }

    fn inputs_until(&self, place: Place) -> FrameNumber {
        place.seat().map(|seat| self.0.tick.seat(seat).inputs_until()).unwrap_or_default()
    }

    fn handle_join(&mut self, cx: &mut Context<'_>, arrival: &Arrival) -> Result<Place, Close> {
        let (it, request) = (&mut self.0, &arrival.request);
        // First, since the other refusals tell of the room.
        if request.room != it.header.room {
            return Err(Close::Refused(Refusal::NoSuchMatch));
        }
        let places = it.with_play(|play| {
            it.roster.choose_places(cx, (&it.header, Some(it.header.assets), play), arrival)
        })?;
        let place = places[0];
        let is_back =
            |it: &Holder| place.seat().is_none() || it.player().name == request.player.name;
        places.iter().for_each(|&place| it.disconnect(cx, place, Close::Replaced));
        cx.env.counters.reconnects += u64::from(it.roster.get(place).is_some_and(is_back));
        for (&place, player) in places.iter().zip(request.players()) {
            let mut actions =
                it.desync.handle_join(&it.roster, place, it.roster.is_takeover(place, request));
            actions
                .extend(it.roster.memo_for(&it.header, (place, player), request).map(Action::from));
            it.perform(cx, actions);
        }
        let shared = it.roster.connect(cx.now, (&it.header, it.log.has_frames()), &places, arrival);
        it.perform(cx, shared.map(Action::Commit));
        let from =
            it.delivery.subscribe(cx, (&it.header, Some((&it.log, &it.tick))), &places, arrival);
        if request.resume.is_none() {
            it.roster.tell(cx, place, &ToClient::Header(it.header.clone()));
        }
        for seat in places.iter().filter_map(|place| place.seat()) {
            // Only a link's first player can pause.
            let pause_left = it.tick.handle_connect(cx.now, seat);
            it.perform(cx, pause_left.filter(|_| Place::Seat(seat) == place));
            it.commit(cx, &Record::Note(seat, format!("connected with {from} frames")));
        }
        Ok(place)
    }

    fn handle_uplink(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        uplink: &Uplink<'_>,
    ) -> Result<bool, Malformed> {
        let Parts { log, roster, tick, delivery, .. } = &mut self.0;
        if delivery.predates_fork(roster.first_place(place), uplink) {
            return Ok(false);
        }
        roster.handle_uplink(cx.now, place, uplink);
        delivery.handle_uplink(cx, Some((log, tick)), place, uplink);
        let Place::Seat(seat) = place else { return Ok(false) };
        if let Some(ms) = uplink.inputs.as_ref().and_then(|it| tick.handle_inputs(cx.now, seat, it))
        {
            delivery.handle_transit(place, ms);
        }
        let numbers = uplink.first_command.into_iter().flat_map(|first| first..=u32::MAX);
        for (number, &(frame, command)) in numbers.zip(&uplink.commands) {
            tick.handle_command((seat, roster), (number, frame), command)?;
        }
        Ok(tick.is_unblocked_by(seat))
    }

    fn handle_message(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        message: ToRelay,
    ) -> Result<(), Malformed> {
        let Parts { log, roster, tick, delivery, desync, snapshots, .. } = &mut self.0;
        let mut actions = Vec::new();
        match (message, place) {
            (ToRelay::Ready, _) => roster.handle_ready(place),
            (ToRelay::LeaveAt(frame), _) => roster.handle_leave_at(place, frame),
            (ToRelay::Say(audience, bytes), Place::Seat(seat)) => {
                roster.handle_side_message(cx, seat, audience, bytes);
            }
            (ToRelay::Command { number, frame, sight, payload }, Place::Seat(seat)) => {
                self.handle_command(seat, (number, frame), Command { sight, payload: &payload })?;
            }
            (ToRelay::ExtraCommand { player, number, frame, sight, payload }, _) => {
                let seat =
                    roster.extra_seats(place).get(usize::from(player).wrapping_sub(1)).copied();
                let seat = seat.ok_or(Malformed("a command is of a player that the link lacks"))?;
                self.handle_command(seat, (number, frame), Command { sight, payload: &payload })?;
            }
            (ToRelay::Panic(panic), _) => {
                actions.extend(desync.panics().handle_report(roster, place, panic));
            }
            (ToRelay::SetPaused(is_paused), Place::Seat(seat)) => {
                actions
                    .extend(tick.handle_pause(cx.now, (seat, roster), is_paused).map(Action::from));
            }
            (ToRelay::Behind(pace), _) => delivery.set_wish(place, Some(pace)),
            (ToRelay::Hash(state), _) => self.handle_hash(place, state),
            (ToRelay::Conclude { state, outcome }, _) => {
                self.handle_conclude(cx, place, state, outcome)
            }
            (ToRelay::Goodbye { state, outcome }, _) => {
                actions = self.handle_goodbye(place, state, outcome)
            }
            (ToRelay::Inquire(states), _) => desync.handle_inquiry(place, states),
            (ToRelay::Finding { finding, concedes }, _) => {
                actions = desync.handle_finding(cx.now, (roster, place), finding, concedes);
            }
            (ToRelay::Repaired, _) => actions = desync.handle_repaired(roster, place),
            (ToRelay::Offer(request, found), _) => {
                actions = snapshots.handle_offer(cx, log, (place, request), found);
            }
            (ToRelay::Piece(request, piece), _) => {
                actions = snapshots.handle_piece(cx, log, (place, request), &piece);
            }
            // These are for the fleet, which no longer needs them.
            (ToRelay::Tail(_) | ToRelay::ReadyToMove, _) => {}
            // `check_message` has refused these.
            (ToRelay::Join(_) | ToRelay::Fetch { .. }, _)
            | (ToRelay::Say(..) | ToRelay::Command { .. } | ToRelay::SetPaused(_), _) => {}
        }
        self.0.perform(cx, actions);
        Ok(())
    }

    fn handle_suspend(&mut self, place: Place) {
        self.0.roster.handle_suspend(place);
        self.0.delivery.handle_suspend(place);
    }

    fn send_stream(&mut self, cx: &mut Context<'_>, place: Place) {
        self.0.delivery.send_stream(cx, Some(&mut self.0.log), place);
    }

    fn disconnect(&mut self, cx: &mut Context<'_>, place: Place, reason: Close) {
        self.0.disconnect(cx, place, reason);
    }
}
