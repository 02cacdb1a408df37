//! A room: who is in it, and the match that they play. It does no I/O.
//!
//! A room is first [`Filling`] and then [`Running`]. A running one is made of six parts, each with
//! private state: `log`, `roster`, `tick`, `delivery`, `desync` and `snapshots`. A part may read
//! those before it in this list. It takes an event and returns the actions that should follow.

mod action;
mod context;
mod delivery;
mod description;
mod desync;
mod ending;
mod filling;
mod log;
mod order;
mod parts;
mod phase;
mod place;
mod roster;
mod running;
mod snapshots;
mod tick;

use std::io;
use std::time::Duration;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::link::Rejected;
use framelock_protocol::live::{Uplink, shared};
use framelock_protocol::message::{Close, Refusal, ToRelay};
use framelock_protocol::{Malformed, MatchId, Time};
use serde_json::Value;
use tracing::Span;

pub(crate) use context::{Context, Environment, LinkId, LinkQuality, LinkStatus, Links};
pub(crate) use log::{Clearance, Hold};
pub(crate) use order::{Booking, Order, OrderError};
pub(crate) use place::Place;
pub(crate) use roster::Arrival;

use crate::authority::Downloader;
use crate::store::{Append, LogFile};
use delivery::BUSY_INTERVAL;
use filling::{Filling, Next};
use parts::Parts;
use phase::{Phase, check_message, check_uplink};
use running::Running;

/// How long what spectators say waits for the room, so that a crowd costs it few wakings.
const CROWD_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) struct Room {
    state: State,
    /// `None` once the room can be dropped.
    deadline: Option<Time>,
    span: Span,
}

enum State {
    Filling(Box<Filling>),
    Running(Box<Running>),
}

impl Room {
    /// The room that a client's join asks for. The client has yet to join it. A fleet gives
    /// the match's `id`.
    pub(crate) fn create(cx: &mut Context<'_>, request: &JoinRequest, id: Option<MatchId>) -> Self {
        Self::new(cx.now, State::Filling(Box::new(Filling::create(cx, request, id))))
    }

    /// A room that the backend booked `age` ago.
    pub(crate) fn book(cx: &mut Context<'_>, booking: Booking, age: Duration) -> Self {
        Self::new(cx.now, State::Filling(Box::new(Filling::book(cx, booking, age))))
    }

    /// Takes a match up from its log. This waits for the disk.
    pub(crate) fn recover(cx: &mut Context<'_>, file: Box<dyn LogFile>) -> io::Result<Self> {
        Ok(Self::new(cx.now, State::Running(Box::new(Running::recover(cx, file)?))))
    }

    fn new(now: Time, state: State) -> Self {
        let header = state.phase().header();
        let span = tracing::info_span!("room", room = header.room, match_id = %header.match_id);
        Self { state, deadline: Some(now), span }
    }

    pub(crate) fn name(&self) -> &str {
        &self.state.phase().header().room
    }

    pub(crate) fn match_id(&self) -> MatchId {
        self.state.phase().header().match_id
    }

    /// When to call [`advance`](Self::advance); `None` once the room can be dropped.
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// Whether its match has a file.
    pub(crate) fn has_begun(&self) -> bool {
        self.state.parts().is_some_and(|it| it.log.has_file())
    }

    /// Whether its name is free for a new match.
    pub(crate) fn has_ended(&self) -> bool {
        self.deadline.is_none()
            || self.state.parts().is_some_and(|it| it.tick.end_reason().is_some())
    }

    /// Whether its log has its end record, in the file or on the way there.
    pub(crate) fn is_sealed(&self) -> bool {
        self.state.parts().is_some_and(|it| it.log.is_sealed())
    }

    /// Whether its log has bytes that the file should get and does not have yet.
    pub(crate) fn has_unwritten(&self) -> bool {
        self.state.parts().is_some_and(|it| !it.log.is_written())
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.state.parts().is_none_or(|it| it.log.is_durable())
    }

    /// Whether stopping the relay now would cost something: a player is connected, or the end of
    /// the match is not yet in its file.
    pub(crate) fn is_in_use(&self) -> bool {
        let has_player = || self.state.phase().roster().players().any(|it| it.is_connected());
        match self.is_sealed() {
            true => self.has_unwritten(),
            false => self.has_ended() || self.has_unwritten() || has_player(),
        }
    }

    /// One for each connected client.
    pub(crate) fn links(&self) -> impl Iterator<Item = LinkId> {
        self.state.phase().roster().everyone().filter_map(|(_, holder)| holder.link())
    }

    /// Gives the room up to another relay. It logs nothing more, and can be dropped.
    pub(crate) fn evict(&mut self, cx: &mut Context<'_>, reason: &Close) {
        self.links().for_each(|link| cx.links.close(link, reason.clone()));
        self.deadline = None;
    }

    /// Whether a seat is this name's, or is reserved for it.
    pub(crate) fn has_seat_for(&self, name: &str) -> bool {
        let phase = self.state.phase();
        phase.roster().seating(phase.header()).seat_of(name).is_some()
    }

    /// The log of a match in play is not for one who was kicked, nor a way around the delay.
    pub(crate) fn check_download(&self, by: &Downloader) -> Result<(), Refusal> {
        let phase = self.state.phase();
        match by {
            Downloader::Admin => Ok(()),
            _ if self.has_ended() => Ok(()),
            Downloader::Named(name) if phase.roster().sanctions().is_kicked(name) => {
                Err(Refusal::Kicked)
            }
            _ if phase.header().settings.spectator_delay_ms > 0 => Err(Refusal::Delayed),
            _ => Ok(()),
        }
    }

    pub(crate) fn describe(&self, cx: &Context<'_>) -> Value {
        description::describe(cx, self.state.phase(), self.state.parts())
    }

    /// What the datagrams that it has made so far must wait for, if anything.
    pub(crate) fn hold(&self, now: Time) -> Option<Hold> {
        self.state.parts()?.log.hold(now)
    }

    /// `None` while the datagrams of `hold` must wait.
    pub(crate) fn clear(&mut self, now: Time, hold: Hold) -> Option<Clearance> {
        self.state.running()?.clear(now, hold)
    }

    pub(crate) fn wants_append(&self, now: Time) -> bool {
        self.state.parts().is_some_and(|it| it.log.wants_append(now))
    }

    /// What is new in its log. Run it on any thread, and give it back.
    pub(crate) fn take_append(&mut self, now: Time) -> Option<Append> {
        self.state.running()?.take_append(now)
    }

    pub(crate) fn finish_append(&mut self, cx: &mut Context<'_>, append: Append) {
        if let Some(running) = self.state.running() {
            running.finish_append(cx, append);
        }
        // Its end record may be all that it was waiting for.
        if self.is_sealed() {
            self.advance(cx);
        }
    }

    /// Gives a client a place, or says why not.
    pub(crate) fn handle_join(
        &mut self,
        cx: &mut Context<'_>,
        arrival: &Arrival,
    ) -> Result<Place, Close> {
        let entered = self.span.clone().entered();
        let place = self.state.phase_mut().handle_join(cx, arrival)?;
        let (player, address) =
            (&arrival.request.player.name, cx.links.quality(arrival.link).address);
        match place {
            Place::Spectator(_) => tracing::debug!(player, %address, "watching"),
            _ => tracing::info!(%place, player, %address, "seated"),
        }
        drop(entered);
        self.read_stream(cx, place);
        self.advance_for(cx, place);
        Ok(place)
    }

    /// Whether a strict room's frame waits for an input. Otherwise only an uplink that reports a
    /// gap is answered at once, and any other may be kept until the room's next call.
    pub(crate) fn awaits_input(&self) -> bool {
        self.state.parts().is_some_and(|it| it.tick.awaits_input())
    }

    /// Starts loading what uplinks and the next frame need into the CPU's cache.
    pub(crate) fn prefetch(&self, cx: &Context<'_>) {
        self.state.parts().into_iter().for_each(|parts| parts.prefetch(cx));
    }

    /// Takes the plaintext of a live datagram.
    pub(crate) fn handle_live(&mut self, cx: &mut Context<'_>, place: Place, mut bytes: &[u8]) {
        let extras = self.state.phase().roster().extra_seats(place);
        if extras.is_empty() {
            return self.handle_uplink(cx, place, bytes);
        }
        let mut below = extras.len() + 1;
        while !bytes.is_empty() {
            let Ok((player, uplink)) = shared::pop(&mut bytes, below) else {
                return cx.env.counters.reject(Rejected::Malformed);
            };
            let extra = player.checked_sub(1).map(|index| Place::Seat(extras[index]));
            self.handle_uplink(cx, extra.unwrap_or(place), uplink);
            below = player;
        }
    }

    fn handle_uplink(&mut self, cx: &mut Context<'_>, place: Place, bytes: &[u8]) {
        if !self.is_connected(place) {
            return;
        }
        let (phase, mut uplink) = (self.state.phase_mut(), Uplink::default());
        if uplink.read(bytes, phase.inputs_until(place)).is_err() {
            return cx.env.counters.reject(Rejected::Malformed);
        }
        match check_uplink(place, &uplink).and_then(|()| phase.handle_uplink(cx, place, &uplink)) {
            Ok(true) => self.advance(cx),
            Ok(false) => {}
            Err(violation) => self.span.in_scope(|| remove(cx, phase, place, violation)),
        }
    }

    /// Something has come on a client's stream: messages, or acknowledgements.
    pub(crate) fn handle_stream(&mut self, cx: &mut Context<'_>, place: Place) {
        if self.read_stream(cx, place) {
            self.advance_for(cx, place);
        }
        self.span.in_scope(|| self.state.phase_mut().send_stream(cx, place));
    }

    /// A client has closed its link.
    pub(crate) fn handle_close(&mut self, cx: &mut Context<'_>, place: Place, reason: &Close) {
        if !self.is_connected(place) {
            return;
        }
        let (phase, goodbye) =
            (self.state.phase_mut(), ToRelay::Goodbye { state: None, outcome: None });
        match reason {
            Close::Suspended => phase.handle_suspend(place),
            _ => self.span.in_scope(|| _ = phase.handle_message(cx, place, goodbye)),
        }
        self.advance_for(cx, place);
    }

    pub(crate) fn handle_order(
        &mut self,
        cx: &mut Context<'_>,
        order: Order,
    ) -> Result<(), OrderError> {
        let (entered, (action, player)) = (self.span.clone().entered(), order.summary());
        // Even a match that never began gets a log, so that its backend hears how it ended.
        if let (State::Filling(filling), Order::End) = (&mut self.state, &order) {
            self.state = State::Running(filling.begin(cx));
        }
        match &mut self.state {
            State::Filling(filling) => filling.handle_order(cx, order)?,
            State::Running(running) => running.handle_order(cx, order)?,
        }
        tracing::info!(action, player, "the operator acted");
        drop(entered);
        self.advance(cx);
        Ok(())
    }

    /// Does all that is due, and sends each client what it should get.
    pub(crate) fn advance(&mut self, cx: &mut Context<'_>) {
        let _entered = self.span.enter();
        self.deadline = loop {
            match &mut self.state {
                State::Running(running) => break running.advance(cx),
                State::Filling(filling) => match filling.advance(cx) {
                    Next::Wait(deadline) => break Some(deadline),
                    Next::Run(running) => self.state = State::Running(running),
                    Next::Drop => break None,
                },
            }
        };
    }

    /// An earlier datagram that was kept for the same call may have closed the link.
    fn is_connected(&self, place: Place) -> bool {
        self.state.phase().roster().link(place).is_some()
    }

    /// Acts on what the client in `place` has done: at once, unless it is a spectator.
    fn advance_for(&mut self, cx: &mut Context<'_>, place: Place) {
        match place {
            Place::Spectator(_) => self.advance_by(cx.now + CROWD_INTERVAL),
            _ => self.advance(cx),
        }
    }

    fn advance_by(&mut self, time: Time) {
        self.deadline = self.deadline.map(|deadline| deadline.min(time));
    }

    /// Acts on the messages that have come. True if one should not wait for the next frame.
    fn read_stream(&mut self, cx: &mut Context<'_>, place: Place) -> bool {
        let (entered, phase) = (self.span.enter(), self.state.phase_mut());
        let (mut is_urgent, mut has_side_message) = (false, false);
        while let Some(link) = phase.roster().link(place)
            && let Some(message) = cx.links.next_message(link).transpose()
        {
            match message {
                Ok(ToRelay::Say(..)) => has_side_message = true,
                Ok(ToRelay::Command { .. } | ToRelay::ExtraCommand { .. }) => {}
                Ok(ToRelay::Hash(_) | ToRelay::Piece(..)) => {}
                _ => is_urgent = true,
            }
            let checked = message.and_then(|it| check_message(place, &it).map(|()| it));
            if let Err(violation) = checked.and_then(|it| phase.handle_message(cx, place, it)) {
                remove(cx, phase, place, violation);
            }
        }
        drop(entered);
        // Not at once: a room of talkers then shares datagrams.
        if has_side_message {
            self.advance_by(cx.now + BUSY_INTERVAL);
        }
        is_urgent
    }
}

impl State {
    fn phase(&self) -> &dyn Phase {
        match self {
            Self::Filling(filling) => &**filling,
            Self::Running(running) => &**running,
        }
    }

    fn phase_mut(&mut self) -> &mut dyn Phase {
        match self {
            Self::Filling(filling) => &mut **filling,
            Self::Running(running) => &mut **running,
        }
    }

    fn parts(&self) -> Option<&Parts> {
        match self {
            Self::Filling(_) => None,
            Self::Running(running) => Some(running.parts()),
        }
    }

    fn running(&mut self) -> Option<&mut Running> {
        match self {
            Self::Filling(_) => None,
            Self::Running(running) => Some(running),
        }
    }
}

/// Disconnects a client that has broken the protocol.
fn remove(cx: &mut Context<'_>, phase: &mut dyn Phase, place: Place, violation: Malformed) {
    cx.env.counters.reject(Rejected::Malformed);
    phase.disconnect(cx, place, Close::Violation(violation.0.into()));
}
