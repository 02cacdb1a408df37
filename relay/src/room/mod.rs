//! A room: who sits where, and the match that they play.

mod ballots;
mod barrier;
mod connection;
mod feed;
mod inbound;
mod journal;
mod member;
mod pauses;
mod play;
mod recent;
mod schedule;
mod sequencer;
mod side;

use std::time::Duration;

use framelock_protocol::frame::LeaveReason;
use framelock_protocol::message::{Close, JoinRequest, Refusal, ToClient};
use framelock_protocol::{Allowance, FrameNumber, Header, MatchId, Player, Seat, Time};
use tracing::Span;

use crate::context::Context;
use crate::peer::Peer;
use connection::{Connection, HEARTBEAT};
use feed::Feed;
use journal::Journal;
use member::{Member, Members};
use play::Play;

/// How often a room wakes between frames while a stream is busy. At 60 Hz the frames suffice.
const BUSY_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct Room {
    /// Its `players` are final once the match begins.
    header: Header,
    /// Each seat's owner, with those who came after the header was written.
    players: Vec<Option<Player>>,
    side_allowances: Vec<Allowance>,
    members: Members,
    /// `None` while the seats fill.
    play: Option<Play>,
    gather_until: Time,
    /// `None` once the room can be dropped.
    deadline: Option<Time>,
    span: Span,
}

impl Room {
    pub(crate) fn new(cx: &mut Context, request: &JoinRequest) -> Self {
        let seats = usize::from(request.settings.seats);
        let header = Header {
            match_id: MatchId::new(cx.unix_ms(), &mut cx.entropy),
            room: request.room.clone(),
            game: request.game.clone(),
            assets: request.assets,
            settings: request.settings.clone(),
            seed: request.seed.unwrap_or_else(|| u64::from_le_bytes(cx.entropy.bytes())),
            players: vec![None; seats],
            started_unix_ms: 0,
        };
        Self {
            span: tracing::info_span!("room", name = ?header.room, match_id = %header.match_id),
            header,
            players: vec![None; seats],
            side_allowances: vec![side::allowance(); seats],
            members: Members((0..seats).map(|_| None).collect()),
            play: None,
            gather_until: cx.now + cx.config.ready_timeout,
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

    /// Whether its log is complete.
    #[cfg(feature = "server")]
    pub(crate) fn is_sealed(&self) -> bool {
        self.play.as_ref().is_some_and(Play::is_sealed)
    }

    /// The seat that a request may have. `serial` is that of its connection.
    pub(crate) fn choose_seat(&self, request: &JoinRequest, serial: u64) -> Result<Seat, Close> {
        let Header { game, assets, settings, .. } = &self.header;
        let refuse = |refusal| Err(Close::Refused(refusal));
        if request.game != *game {
            return refuse(Refusal::OtherGame { room: game.clone(), client: request.game.clone() });
        }
        if request.assets != *assets {
            return refuse(Refusal::OtherAssets { room: *assets, client: request.assets });
        }
        let name = Some(&request.player.name);
        let own = self.players.iter().position(|it| it.as_ref().map(|it| &it.name) == name);
        let holder = own.and_then(|index| self.members.0[index].as_ref());
        if let Some((_, frames)) = request.resume {
            let closed = self.play.as_ref().map(|play| play.journal.frames());
            if holder.is_none() || request.room != self.header.room || closed < Some(frames) {
                return refuse(Refusal::NoSuchMatch);
            }
        }
        // A client may take a seat from another by joining, but not take it back by resuming.
        if holder.is_some_and(|holder| {
            serial < holder.serial
                || (request.resume.is_some() && holder.instance != request.instance)
        }) {
            return Err(Close::Replaced);
        }
        match own.or_else(|| self.players.iter().position(Option::is_none)) {
            Some(index) => Ok(Seat(index as u8)),
            None => refuse(Refusal::RoomFull { seats: settings.seats }),
        }
    }

    /// Puts a connection in the seat that [`choose_seat`](Self::choose_seat) gave it.
    pub(crate) fn seat(
        &mut self,
        cx: &mut Context,
        seat: Seat,
        mut peer: Peer,
        request: JoinRequest,
    ) {
        let JoinRequest { player, instance, resume, .. } = request;
        self.disconnect(cx, seat, Close::Replaced);
        let address = peer.address();
        self.span.in_scope(|| tracing::info!(%seat, name = ?player.name, %address, "seated"));
        let owner = &mut self.players[seat.index()];
        let received = resume.map_or(FrameNumber(0), |(_, frames)| frames);
        let mut closed = FrameNumber(0);
        let mut next_command = 0;
        if let Some(play) = &mut self.play {
            let lane = play.sequencer.lane(seat);
            lane.reconnect();
            if owner.is_none() {
                lane.joining = Some(owner.insert(player).clone());
            }
            (closed, next_command) = (play.journal.frames(), lane.next_command());
            play.active_at = cx.now;
        } else {
            *owner = Some(player);
        }
        self.note(seat, format!("connected with {received} frames"));

        peer.link.send_message(&ToClient::Welcome { seat, next_command, closed });
        let member = self.members.0[seat.index()].get_or_insert_with(|| Member::new(instance));
        if member.instance != instance {
            *member =
                Member { has_loaded: member.has_loaded && closed.0 > 0, ..Member::new(instance) };
        }
        member.left.take_if(|reason| *reason != LeaveReason::Quit);
        member.serial = peer.serial;
        let feed = Feed::new(received, closed);
        let connection = member.connection.insert(Connection::new(cx.now, peer, feed));
        if let Some(play) = &self.play {
            if resume.is_none() {
                connection.peer.link.send_message(&ToClient::Header(self.header.clone().into()));
            }
            if let Some(balance) = play.pauses.balance(seat) {
                connection.peer.link.send_message(&balance);
            }
            play.announce_end(connection);
        }
        self.read_stream(cx, seat);
        self.advance(cx);
    }

    /// Does all that is due, and sends each client what it should get.
    pub(crate) fn advance(&mut self, cx: &mut Context) {
        let _entered = self.span.clone().entered();
        for seat in self.seats() {
            if let Some(reason) = self.members.connection(seat).and_then(|it| it.failure(cx)) {
                self.disconnect(cx, seat, reason);
            }
        }
        if cx.has_host_left && self.play.is_none() {
            self.turn_away(cx, Refusal::NoSuchMatch);
        }
        let taken = self.members.iter().count();
        if self.play.is_none()
            && taken > 0
            && (taken == self.players.len() || cx.now >= self.gather_until)
        {
            self.begin(cx);
        }
        if let Some(play) = &mut self.play {
            play.advance(cx, &mut self.members);
        }
        // Every client's frame leaves before anyone's catch-up.
        self.members.connections().for_each(|it| it.send_live(cx, self.play.as_ref()));
        self.seats().for_each(|seat| self.send_stream(cx, seat));

        let is_spent = match &self.play {
            Some(play) => play.is_spent(cx.now, &self.members),
            None => self.members.iter().next().is_none(),
        };
        if is_spent {
            self.seats().for_each(|seat| self.disconnect(cx, seat, Close::TimedOut));
        }
        let is_busy = self.members.connections().any(|it| it.is_busy(cx.now));
        let interval = if is_busy { BUSY_INTERVAL } else { HEARTBEAT };
        let closing = self.play.as_ref().map_or(Time::NEVER, Play::next_closing);
        self.deadline = (!is_spent).then_some(closing.min(cx.now + interval));
    }

    /// Fixes the header, starts the log, and tells the players to load.
    fn begin(&mut self, cx: &mut Context) {
        self.header.started_unix_ms = cx.unix_ms();
        self.header.players.clone_from(&self.players);
        match Journal::create(&mut *cx.store, &self.header) {
            Ok(journal) => {
                tracing::info!(game = ?self.header.game, "the match is loading");
                self.play = Some(Play::new(cx, &self.header.settings, journal));
                let header = ToClient::Header(self.header.clone().into());
                self.members.connections().for_each(|it| it.peer.link.send_message(&header));
            }
            Err(error) => {
                tracing::error!(%error, "cannot create the match's file");
                self.turn_away(cx, Refusal::Storage);
            }
        }
    }

    /// Empties a room whose match will not begin.
    fn turn_away(&mut self, cx: &mut Context, refusal: Refusal) {
        for seat in self.seats() {
            self.disconnect(cx, seat, Close::Refused(refusal.clone()));
            self.vacate(seat);
        }
    }

    fn vacate(&mut self, seat: Seat) {
        (self.members.0[seat.index()], self.players[seat.index()]) = (None, None);
    }

    fn send_stream(&mut self, cx: &mut Context, seat: Seat) {
        if let Some(connection) = self.members.connection(seat)
            && let Err(error) = connection.send_stream(cx, self.play.as_mut())
        {
            tracing::error!(%error, "cannot read the log back for a client that is behind");
            self.disconnect(cx, seat, Close::Refused(Refusal::Storage));
        }
    }

    /// Closes a seat's connection, if it has one. Before the match begins that opens the seat,
    /// unless it is a host's who may come back.
    fn disconnect(&mut self, cx: &mut Context, seat: Seat, reason: Close) {
        let Some(member) = self.members.get(seat) else { return };
        let Some(connection) = member.connection.take() else { return };
        member.left.get_or_insert(match reason {
            Close::Done => LeaveReason::Quit,
            Close::TimedOut | Close::Stalled | Close::Replaced | Close::Suspended => {
                LeaveReason::TimedOut
            }
            Close::Refused(_) | Close::Violation(_) => LeaveReason::Removed,
        });
        tracing::info!(parent: &self.span, %seat, ?reason, "disconnected");
        self.note(seat, format!("disconnected: {reason:?}"));
        let is_kept = cx.config.host.is_some() && seat == Seat(0) && reason != Close::Done;
        if self.play.is_none() && !is_kept {
            self.vacate(seat);
        }
        cx.dismissed.push((connection.peer, reason));
    }

    fn note(&mut self, seat: Seat, text: String) {
        if let Some(play) = self.play.as_mut().filter(|play| !play.is_sealed()) {
            play.journal.note(seat, text);
        }
    }

    fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        (0..self.header.settings.seats).map(Seat)
    }
}
