//! A room: who is in it, and the match that they play.

mod ballots;
mod barrier;
mod cases;
mod collector;
mod connection;
#[cfg(feature = "http")]
mod description;
mod ending;
mod epochs;
mod feed;
mod gallery;
mod gathering;
mod inbound;
mod journal;
mod member;
#[cfg(feature = "http")]
mod operator;
mod pauses;
mod play;
mod recent;
mod reopen;
mod rulings;
mod sanctions;
mod schedule;
mod seating;
mod sequencer;
mod shelf;
mod side;
mod snapshots;
mod stage;
mod standing;
mod system;
mod tickets;
mod voting;

use std::time::Duration;

use framelock_protocol::frame::LeaveReason;
use framelock_protocol::join::JoinRequest;
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::{Allowance, Header, MatchId, Time};
use tracing::Span;

pub(crate) use ending::LINGER;
pub(crate) use journal::Write;
pub(crate) use member::Place;
#[cfg(feature = "http")]
pub(crate) use operator::{Booking, Order, OrderError};

use crate::authority::Reader;
use crate::context::Context;
use connection::{Connection, HEARTBEAT};
use member::Members;
use play::Play;
use sanctions::Sanctions;

/// How often a room wakes between frames while a stream is busy. At 60 Hz the frames suffice.
const BUSY_INTERVAL: Duration = Duration::from_millis(20);
/// How long what spectators say waits for the room, so that a crowd costs it few wakings.
const CROWD_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) struct Room {
    /// Until the match begins, its `players` are those for whom the backend reserved a seat.
    header: Header,
    /// For a match with an origin: who had each seat there.
    former_names: Vec<Option<String>>,
    /// Whether the header names the assets. A backend may leave that to the first client.
    knows_assets: bool,
    /// For a room that the backend created or kicked from: until when it waits while empty.
    kept_until: Option<Time>,
    sanctions: Sanctions,
    side_allowances: Vec<Allowance>,
    members: Members,
    /// `None` while the seats fill.
    play: Option<Play>,
    gather_until: Time,
    /// After a restart, the players who are not back by then have timed out.
    expected_until: Time,
    /// `None` once the room can be dropped.
    deadline: Option<Time>,
    span: Span,
}

impl Room {
    pub(crate) fn new(cx: &mut Context, request: &JoinRequest) -> Self {
        let (origin, former_names) = request.origin.clone().unzip();
        let JoinRequest { room, game, assets, settings, seed, .. } = request;
        let id = MatchId::new(cx.unix_ms(), &mut cx.entropy);
        let seed = seed.unwrap_or_else(|| u64::from_le_bytes(cx.entropy.bytes()));
        let mut header =
            Header::new(id, room.clone(), game.clone(), *assets, settings.clone(), seed);
        header.origin = origin;
        let room = Self::with(cx, header, Members::new(request.settings.seats));
        Self { former_names: former_names.unwrap_or_default(), ..room }
    }

    fn with(cx: &Context, header: Header, members: Members) -> Self {
        Self {
            span: tracing::info_span!("room", room = header.room, match_id = %header.match_id),
            former_names: Vec::new(),
            knows_assets: true,
            kept_until: None,
            sanctions: Sanctions::default(),
            side_allowances: vec![side::allowance(); header.players.len()],
            header,
            members,
            play: None,
            gather_until: Time::NEVER,
            expected_until: Time::NEVER,
            deadline: Some(cx.now),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.header.room
    }

    pub(crate) fn match_id(&self) -> MatchId {
        self.header.match_id
    }

    /// When to call [`advance`](Self::advance); `None` once the room can be dropped.
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// Whether its name is free for a new match.
    pub(crate) fn has_ended(&self) -> bool {
        self.deadline.is_none() || self.play.as_ref().and_then(Play::end_reason).is_some()
    }

    /// Whether its log is not yet complete, and it is ending or has a player connected.
    pub(crate) fn is_in_use(&self) -> bool {
        !self.is_sealed()
            && (self.has_ended() || self.members.iter().any(|it| it.connection.is_some()))
    }

    /// The log of a match in play is not for one who was kicked, nor a way around the delay.
    pub(crate) fn check_reader(&self, reader: &Reader) -> Result<(), Refusal> {
        match reader {
            Reader::Admin => Ok(()),
            _ if self.has_ended() => Ok(()),
            Reader::Named(name) if self.sanctions.kicked.contains(name) => Err(Refusal::Kicked),
            _ if self.header.settings.spectator_delay_ms > 0 => Err(Refusal::Delayed),
            _ => Ok(()),
        }
    }

    /// Whether its log has its end record, in the file or on the way there.
    pub(crate) fn is_sealed(&self) -> bool {
        self.play.as_ref().is_some_and(|play| play.journal.is_sealed)
    }

    pub(crate) fn wants_write(&self, now: Time) -> bool {
        self.play.as_ref().is_some_and(|play| play.journal.wants_write(now))
    }

    /// What must reach the file before anything that the room has said is sent.
    pub(crate) fn take_write(&mut self, now: Time) -> Option<Write> {
        self.play.as_mut()?.journal.take_write(now)
    }

    pub(crate) fn finish_write(&mut self, now: Time, write: Write) {
        if let Some(play) = &mut self.play {
            play.journal.finish_write(now, write);
        }
    }

    /// Does all that is due, and sends each client what it should get.
    pub(crate) fn advance(&mut self, cx: &mut Context) {
        let _entered = self.span.clone().entered();
        self.drop_failures(cx);
        if self.play.is_none() {
            self.gather(cx);
        }
        if let Some(play) = &mut self.play {
            play.advance(cx, &mut self.members);
        }
        self.judge(cx);
        self.seal_if_due(cx);
        self.serve_snapshots(cx);
        self.hand_out_tickets(cx);

        // The players' frames leave first, and every client's before anyone's catch-up.
        for (place, connection) in self.members.connections() {
            connection.send_live(cx, self.play.as_ref().map(|play| play.outlook(cx.now, place)));
        }
        for (_, connection) in self.members.connections() {
            connection.send_stream(cx, self.play.as_mut().map(|play| &mut play.journal));
        }

        let spent = match &self.play {
            Some(play) => play.is_spent(cx, &self.members).then_some(Close::TimedOut),
            None if self.members.voters().next().is_none() && self.kept_until.is_none() => {
                Some(Close::Refused(Refusal::NoSuchRoom))
            }
            None => None,
        };
        if let Some(reason) = &spent {
            self.turn_away(cx, reason);
        }
        let is_busy = self.members.connections().any(|(_, it)| it.is_busy(cx.now));
        let interval = if is_busy { BUSY_INTERVAL } else { HEARTBEAT };
        let closing = self.play.as_ref().map_or(Time::NEVER, Play::deadline);
        self.deadline = spent.is_none().then_some(closing.min(cx.now + interval));
    }

    /// Acts on what the client in `place` has done: at once, unless it is a spectator.
    fn stir(&mut self, cx: &mut Context, place: Place) {
        match place {
            Place::Spectator(_) => self.deadline = self.deadline.min(Some(cx.now + CROWD_INTERVAL)),
            _ => self.advance(cx),
        }
    }

    fn drop_failures(&mut self, cx: &mut Context) {
        for place in self.members.places() {
            if let Some(reason) = self.members.connection(place).and_then(|it| it.failure(cx)) {
                self.disconnect(cx, place, reason);
            }
        }
        if cx.now >= self.expected_until {
            self.expected_until = Time::NEVER;
            for (_, member) in self.members.seated().filter(|(_, it)| it.connection.is_none()) {
                member.left.get_or_insert(LeaveReason::TimedOut);
            }
        }
    }

    /// Empties a room that has no more use.
    fn turn_away(&mut self, cx: &mut Context, reason: &Close) {
        self.kept_until = None;
        for place in self.members.places() {
            self.disconnect(cx, place, reason.clone());
            *self.members.slot(place) = None;
        }
    }

    /// Closes a place's connection, if it has one. That opens a spectator's place, and before the
    /// match begins any other, unless it is a host's who may come back.
    fn disconnect(&mut self, cx: &mut Context, place: Place, reason: Close) {
        let Some(member) = self.members.get(place) else { return };
        let Some(connection) = member.connection.take() else { return };
        let left = match reason {
            Close::Done => LeaveReason::Quit,
            Close::TimedOut | Close::Stalled | Close::Replaced | Close::Suspended => {
                LeaveReason::TimedOut
            }
            Close::Refused(_) | Close::Violation(_) => LeaveReason::Removed,
            Close::Diverged => LeaveReason::Diverged,
        };
        member.left.get_or_insert(left);
        let player = member.player.name.clone();
        let is_kept = cx.is_host(&player) && reason != Close::Done;
        if place.seat().is_none() && left == LeaveReason::TimedOut && reason != Close::Replaced {
            self.members.onlooker_lost_at = Some(cx.now);
        }
        if left != LeaveReason::TimedOut || place.is_spectator() {
            self.report(cx, place, None);
        }
        if !place.is_spectator() {
            tracing::info!(parent: &self.span, %place, player, ?reason, "disconnected");
        }
        self.note(place, format!("disconnected: {reason:?}"));
        if place.is_spectator() || (self.play.is_none() && !is_kept) {
            *self.members.slot(place) = None;
        }
        cx.dismissed.push((connection.peer, reason));
    }

    fn note(&mut self, place: Place, text: String) {
        if let Some((play, seat)) = self.play.as_mut().zip(place.seat()) {
            play.journal.note(seat, text);
        }
    }
}
