//! What a room does with each datagram and message from a member.

use std::net::SocketAddr;

use framelock_protocol::frame::Command;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Packet, Rejected};
use framelock_protocol::live::Uplink;
use framelock_protocol::log::Memo;
use framelock_protocol::message::{Close, StateHash, ToRelay};
use framelock_protocol::{FrameNumber, Malformed, Outcome, Seat};

use super::Room;
use super::member::Place;
use crate::context::Context;

const NOT_A_PLAYER: Malformed = Malformed("only a player may give input, command, pause or talk");

impl Room {
    pub(crate) fn handle(
        &mut self,
        cx: &mut Context,
        place: Place,
        from: SocketAddr,
        datagram: &[u8],
    ) {
        let Some(connection) = self.members.connection(place) else { return };
        let mut plaintext = [0; MAX_DATAGRAM];
        match connection.peer.receive(cx, from, datagram, &mut plaintext) {
            Some(Packet::Live(bytes)) => {
                let lane =
                    self.play.as_mut().zip(place.seat()).map(|(it, seat)| it.sequencer.lane(seat));
                let mut uplink = Uplink::default();
                if uplink
                    .read(bytes, lane.map(|lane| lane.inputs_until).unwrap_or_default())
                    .is_err()
                {
                    cx.counters.reject(Rejected::Malformed);
                } else if let Err(violation) = self.hear(cx, place, &uplink) {
                    self.expel(cx, place, violation);
                }
            }
            Some(Packet::Stream) => {
                if self.read_stream(cx, place) {
                    self.stir(cx, place);
                }
                if let Some(connection) = self.members.connection(place) {
                    connection.send_stream(cx, self.play.as_mut().map(|play| &mut play.journal));
                }
            }
            Some(Packet::Close(Close::Suspended)) => {
                connection.is_suspended = true;
                self.stir(cx, place);
            }
            Some(Packet::Close(_)) => {
                self.say_goodbye(cx, place, None, None);
                self.stir(cx, place);
            }
            Some(Packet::Probe(_) | Packet::ProbeReply(_)) | None => {}
        }
    }

    fn hear(
        &mut self,
        cx: &mut Context,
        place: Place,
        uplink: &Uplink<'_>,
    ) -> Result<(), Malformed> {
        let Some(connection) = self.members.connection(place) else { return Ok(()) };
        // What it sent before it heard of the fork is for frames far ahead of the log.
        if connection.was_forked && uplink.received == FrameNumber(0) && uplink.inputs.is_some() {
            return Ok(());
        }
        connection.hear(cx, uplink, self.play.as_ref().map(|play| play.outlook(cx.now, place)));
        let Place::Seat(seat) = place else {
            let has_inputs = uplink.inputs.as_ref().is_some_and(|it| !it.changes.is_empty());
            return if has_inputs || !uplink.commands.is_empty() {
                Err(NOT_A_PLAYER)
            } else {
                Ok(())
            };
        };
        if let Some((play, inputs)) = self.play.as_mut().zip(uplink.inputs.as_ref())
            && play.sequencer.lane(seat).take_inputs(inputs)
            && let Some(schedule) = play.schedule().filter(|_| inputs.lead_ms > 0)
        {
            connection.time_inputs(inputs.lead_ms, schedule.time_left(cx.now, inputs.through));
        }
        let numbers = uplink.first_command.into_iter().flat_map(|first| first..=u32::MAX);
        for (number, &(frame, command)) in numbers.zip(&uplink.commands) {
            self.take_command(seat, number, frame, command)?;
        }
        if let Some(play) = &mut self.play
            && play.barrier.awaited() == Some(seat)
            && play.sequencer.lane(seat).has_input(play.journal.frames())
        {
            self.advance(cx);
        }
        Ok(())
    }

    /// Acts on the messages that have arrived. True if one should not wait for the next frame.
    pub(super) fn read_stream(&mut self, cx: &mut Context, place: Place) -> bool {
        let mut stirred = false;
        while let Some(connection) = self.members.connection(place)
            && let Some(message) = connection.peer.link.next_message().transpose()
        {
            stirred |= !matches!(
                message,
                Ok(ToRelay::Command { .. }
                    | ToRelay::Hash(_)
                    | ToRelay::Say(..)
                    | ToRelay::Piece(..))
            );
            if let Err(violation) = message.and_then(|message| self.obey(cx, place, message)) {
                self.expel(cx, place, violation);
            }
        }
        stirred
    }

    fn obey(&mut self, cx: &mut Context, place: Place, message: ToRelay) -> Result<(), Malformed> {
        let Some(member) = self.members.get(place) else { return Ok(()) };
        let is_playing = member.is_playing();
        let Some(connection) = &mut member.connection else { return Ok(()) };
        let seat = place.seat().ok_or(NOT_A_PLAYER);
        match message {
            ToRelay::Join(_) | ToRelay::Fetch { .. } => {
                return Err(Malformed("a seated client sent a second request"));
            }
            ToRelay::Ready => member.has_loaded = self.play.is_some(),
            ToRelay::Command { number, frame, sight, payload } => {
                // Nothing on the stream is sent twice, so to ignore this one would be to lose it.
                let command = Command { sight, payload: &payload };
                if self.take_command(seat?, number, frame, command)? < number {
                    return Err(Malformed("a command's number leaves a gap"));
                }
            }
            ToRelay::Hash(state) => self.vote(cx.now, place, state),
            ToRelay::LeaveAt(frame) => connection.leave_at = Some(frame),
            ToRelay::Goodbye { outcome: Some(outcome), .. }
            | ToRelay::Conclude { outcome: Some(outcome), .. }
                if outcome.check().is_err() =>
            {
                return Err(Malformed("the outcome is over its limits"));
            }
            ToRelay::Goodbye { state, outcome } => self.say_goodbye(cx, place, state, outcome),
            ToRelay::SetPaused(is_paused) => {
                if let (seat, Some(play), true) = (seat?, &mut self.play, is_playing) {
                    play.set_paused(cx.now, seat, is_paused);
                }
            }
            ToRelay::Say(audience, bytes) => self.pass_on(cx, seat?, audience, bytes)?,
            ToRelay::Behind(pace) => connection.feed.wish = Some(pace),
            ToRelay::Offer(ticket, found) => {
                let collected = self.play.as_mut().and_then(|play| {
                    play.collector.take_offer(cx.now, &mut self.members, (place, ticket), found)
                });
                self.take_collected(cx, collected);
            }
            ToRelay::Piece(ticket, piece) => {
                let collected = self.play.as_mut().and_then(|play| {
                    play.collector.take_piece(&mut self.members, (place, ticket), &piece)
                });
                self.take_collected(cx, collected);
            }
            ToRelay::Inquire(states) => self.take_inquiry(place, states)?,
            ToRelay::Finding { finding, concedes } => {
                self.take_finding(cx, place, finding, concedes)?
            }
            ToRelay::Repaired => self.take_repair(cx, place),
            ToRelay::Conclude { state, outcome } => self.conclude(cx, place, state, outcome),
        }
        Ok(())
    }

    /// Returns the number of the command that the seat should send next.
    fn take_command(
        &mut self,
        seat: Seat,
        number: u32,
        frame: FrameNumber,
        command: Command<'_>,
    ) -> Result<u32, Malformed> {
        match self.play.as_mut().zip(self.members.get(Place::Seat(seat))) {
            Some((play, member)) if member.is_playing() && play.end_reason().is_none() => {
                let lane = play.sequencer.lane(seat);
                lane.take_command(play.journal.frames(), number, frame, command)?;
                Ok(lane.next_command())
            }
            _ => Ok(number),
        }
    }

    fn say_goodbye(
        &mut self,
        cx: &mut Context,
        place: Place,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
    ) {
        let closed = self.play.as_ref().map(|play| play.journal.frames());
        let state = state.filter(|state| Some(state.frames) <= closed);
        if let Some(state) = state {
            self.vote(cx.now, place, state);
        }
        if let Some(member) = self.members.get(place).filter(|_| !place.is_spectator()) {
            member.is_done = true;
            member.result = state.zip(outcome).or(member.result.take());
            if let Some(play) = &mut self.play {
                let (finished_at, outcome) = member.result.clone().unzip();
                let (seat, state) = (place.seat(), finished_at.or(state));
                play.journal.memo(Memo::Goodbye { seat, state, outcome });
            }
        }
        self.disconnect(cx, place, Close::Done);
    }

    fn expel(&mut self, cx: &mut Context, place: Place, violation: Malformed) {
        cx.counters.reject(Rejected::Malformed);
        self.disconnect(cx, place, Close::Violation(violation.0.into()));
    }
}
