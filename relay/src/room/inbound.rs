//! What a room does with each datagram and message from a seated client.

use std::net::SocketAddr;

use framelock_protocol::frame::Command;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Packet, Rejected};
use framelock_protocol::live::Uplink;
use framelock_protocol::message::{Close, StateHash, ToRelay};
use framelock_protocol::{FrameNumber, Malformed, Outcome, Seat};

use super::Room;
use crate::context::Context;

impl Room {
    pub(crate) fn handle(
        &mut self,
        cx: &mut Context,
        seat: Seat,
        from: SocketAddr,
        datagram: &[u8],
    ) {
        let Some(connection) = self.members.connection(seat) else { return };
        let mut plaintext = [0; MAX_DATAGRAM];
        match connection.peer.receive(cx, from, datagram, &mut plaintext) {
            Some(Packet::Live(bytes)) => match Uplink::decode(bytes) {
                Ok(uplink) => self.hear(cx, seat, &uplink),
                Err(_) => cx.counters.reject(Rejected::Malformed),
            },
            Some(Packet::Stream) => {
                if self.read_stream(cx, seat) {
                    self.advance(cx);
                }
                self.send_stream(cx, seat);
            }
            Some(Packet::Close(Close::Suspended)) => {
                connection.is_suspended = true;
                self.advance(cx);
            }
            Some(Packet::Close(_)) => {
                self.say_goodbye(cx, seat, None, None);
                self.advance(cx);
            }
            Some(Packet::Probe(_) | Packet::ProbeReply(_)) | None => {}
        }
    }

    fn hear(&mut self, cx: &mut Context, seat: Seat, uplink: &Uplink<'_>) {
        let Some(connection) = self.members.connection(seat) else { return };
        connection.hear(cx, uplink, self.play.as_ref());
        if let Some((play, inputs)) = self.play.as_mut().zip(uplink.inputs.as_ref())
            && play.sequencer.lane(seat).take_inputs(inputs)
            && let Some(schedule) = play.schedule().filter(|_| inputs.lead_ms > 0)
        {
            connection.time_inputs(inputs.lead_ms, schedule.time_left(cx.now, inputs.through));
        }
        let numbers = uplink.first_command.into_iter().flat_map(|first| first..=u32::MAX);
        for (number, &(frame, command)) in numbers.zip(&uplink.commands) {
            if let Err(violation) = self.take_command(seat, number, frame, command) {
                return self.expel(cx, seat, violation);
            }
        }
        if let Some(play) = &mut self.play
            && play.barrier.awaited() == Some(seat)
            && play.sequencer.lane(seat).has_input(play.journal.frames())
        {
            self.advance(cx);
        }
    }

    /// Acts on the messages that have arrived. True if one may change the match's stage.
    pub(super) fn read_stream(&mut self, cx: &mut Context, seat: Seat) -> bool {
        let mut stirred = false;
        while let Some(connection) = self.members.connection(seat)
            && let Some(message) = connection.peer.link.next_message().transpose()
        {
            stirred |= matches!(
                message,
                Ok(ToRelay::Ready | ToRelay::Goodbye { .. } | ToRelay::SetPaused(_))
            );
            if let Err(violation) = message.and_then(|message| self.obey(cx, seat, message)) {
                self.expel(cx, seat, violation);
            }
        }
        stirred
    }

    fn obey(&mut self, cx: &mut Context, seat: Seat, message: ToRelay) -> Result<(), Malformed> {
        let Some(member) = self.members.get(seat) else { return Ok(()) };
        match message {
            ToRelay::Join(_) | ToRelay::Fetch { .. } => {
                return Err(Malformed("a seated client sent a second request"));
            }
            ToRelay::Ready => member.has_loaded = self.play.is_some(),
            ToRelay::Command { number, frame, sight, payload } => {
                // Nothing on the stream is sent twice, so to ignore this one would be to lose it.
                if self.take_command(seat, number, frame, Command { sight, payload: &payload })?
                    < number
                {
                    return Err(Malformed("a command's number leaves a gap"));
                }
            }
            ToRelay::Hash(state) => self.vote(seat, state),
            ToRelay::LeaveAt(frame) => {
                if let Some(connection) = &mut member.connection {
                    connection.leave_at = Some(frame);
                }
            }
            ToRelay::Goodbye { outcome: Some(outcome), .. } if outcome.check().is_err() => {
                return Err(Malformed("the outcome is over its limits"));
            }
            ToRelay::Goodbye { state, outcome } => self.say_goodbye(cx, seat, state, outcome),
            ToRelay::SetPaused(is_paused) => {
                if let Some(play) = self.play.as_mut().filter(|_| member.is_playing()) {
                    play.set_paused(cx.now, seat, is_paused);
                }
            }
            ToRelay::Say(audience, bytes) => self.pass_on(cx, seat, audience, bytes)?,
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
        match self.play.as_mut().zip(self.members.get(seat)) {
            Some((play, member)) if member.is_playing() && play.end_reason().is_none() => {
                let lane = play.sequencer.lane(seat);
                lane.take_command(play.journal.frames(), number, frame, command)?;
                Ok(lane.next_command())
            }
            _ => Ok(number),
        }
    }

    fn vote(&mut self, seat: Seat, state: StateHash) {
        if let Some((play, member)) = self.play.as_mut().zip(self.members.get(seat)) {
            member.reached = member.reached.max(state.frames);
            play.ballots.vote(seat, state);
        }
    }

    fn say_goodbye(
        &mut self,
        cx: &mut Context,
        seat: Seat,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
    ) {
        let closed = self.play.as_ref().map(|play| play.journal.frames());
        let state = state.filter(|state| Some(state.frames) <= closed);
        if let Some(state) = state {
            self.vote(seat, state);
        }
        if let Some(member) = self.members.get(seat) {
            member.is_done = true;
            member.result = state.zip(outcome).or(member.result.take());
        }
        self.disconnect(cx, seat, Close::Done);
    }

    fn expel(&mut self, cx: &mut Context, seat: Seat, violation: Malformed) {
        cx.counters.reject(Rejected::Malformed);
        self.disconnect(cx, seat, Close::Violation(violation.0.into()));
    }
}
