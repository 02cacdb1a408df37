//! Who gets which place in a room, and what they are told on taking it.

use framelock_protocol::frame::LeaveReason;
use framelock_protocol::join::{JoinRequest, Role, Welcome};
use framelock_protocol::log::Memo;
use framelock_protocol::message::{Close, Refusal, ToClient};
use framelock_protocol::{FrameNumber, Header, Player, Seat};

use super::Room;
use super::connection::Connection;
use super::feed::Feed;
use super::member::{Member, Place};
use super::standing::Stage;
use crate::context::Context;
use crate::peer::Peer;

impl Room {
    /// The place that a request may have. `serial` is that of its connection.
    pub(crate) fn choose_place(
        &mut self,
        cx: &Context,
        request: &JoinRequest,
        serial: u64,
    ) -> Result<Place, Close> {
        let place = self.find_place(cx, request).map_err(Close::Refused)?;
        let Some(holder) = self.members.get(place) else { return Ok(place) };
        let is_another = holder.instance.is_some_and(|instance| instance != request.instance);
        // A client may take a seat from another by joining, but not take it back by resuming.
        if serial < holder.serial || (request.resume.is_some() && is_another) {
            return Err(Close::Replaced);
        }
        match request.resume.is_some() && holder.left == Some(LeaveReason::Diverged) {
            true => Err(Close::Diverged),
            false => Ok(place),
        }
    }

    fn find_place(&self, cx: &Context, request: &JoinRequest) -> Result<Place, Refusal> {
        let Header { room, game, assets, .. } = &self.header;
        // First, since the other refusals tell of the room.
        if request.resume.is_some() && (request.room != *room || self.play.is_none()) {
            return Err(Refusal::NoSuchMatch);
        }
        if request.game != *game {
            return Err(Refusal::OtherGame { room: game.clone(), client: request.game.clone() });
        }
        if self.sanctions.kicked.contains(&request.player.name) {
            return Err(Refusal::Kicked);
        }
        if request.assets != *assets && self.knows_assets {
            return Err(Refusal::OtherAssets { room: *assets, client: request.assets });
        }
        match request.role {
            Role::Player => self.find_seat(request).map(Place::Seat),
            Role::Referee => {
                let is_taken = self.members.referee.as_ref().is_some_and(|referee| {
                    referee.connection.is_some() && referee.player.name != request.player.name
                });
                match is_taken || cx.config.host.is_some() {
                    true => Err(Refusal::NoMoreReferees),
                    false => Ok(Place::Referee),
                }
            }
            _ => self.find_stand(cx, request).map(Place::Spectator),
        }
    }

    /// Who has a seat, or for whom it is reserved.
    pub(super) fn owner(&self, seat: Seat) -> Option<&Player> {
        let member = self.members.seats[seat.index()].as_ref().map(|member| &member.player);
        member.or(self.header.players[seat.index()].as_ref())
    }

    fn find_seat(&self, request: &JoinRequest) -> Result<Seat, Refusal> {
        let name = &request.player.name;
        let seats = || (0..self.header.settings.seats).map(Seat);
        let owner = |seat: &Seat| self.owner(*seat).map(|player| &player.name);
        let own = seats().find(|seat| owner(seat) == Some(name));
        let open = || seats().filter(|seat| owner(seat).is_none());
        if let Some(resume) = request.resume {
            // A power cut can take a latecomer out of the log.
            let seat = own.or_else(|| open().find(|&seat| Some(seat) == resume.seat));
            return seat.filter(|&seat| Some(seat) == resume.seat).ok_or(Refusal::NoSuchMatch);
        }
        let former = |seat: &Seat| self.former_names.get(seat.index()).and_then(Option::as_ref);
        own.or_else(|| open().find(|seat| former(seat) == Some(name)))
            .or_else(|| open().find(|seat| former(seat).is_none()))
            .or_else(|| open().next())
            .ok_or(Refusal::RoomFull { seats: self.header.settings.seats })
    }

    fn find_stand(&self, cx: &Context, request: &JoinRequest) -> Result<u16, Refusal> {
        let (stands, most) = (&self.members.spectators, self.header.settings.spectators);
        // One token is good for one place.
        let is_own = |it: &Member| match cx.authority {
            Some(_) => it.player.name == request.player.name,
            None => it.instance == Some(request.instance),
        };
        let own = stands.iter().position(|it| it.as_ref().is_some_and(is_own));
        let index = own.or_else(|| stands.iter().position(Option::is_none)).unwrap_or(stands.len());
        (index < most.into()).then_some(index as u16).ok_or(Refusal::NoMoreSpectators(most))
    }

    /// Puts a connection in the place that [`choose_place`](Self::choose_place) gave it.
    pub(crate) fn admit(
        &mut self,
        cx: &mut Context,
        place: Place,
        peer: Peer,
        request: JoinRequest,
    ) {
        self.disconnect(cx, place, Close::Replaced);
        let (player, address) = (&request.player.name, peer.address());
        match place {
            Place::Spectator(_) => {
                tracing::debug!(parent: &self.span, player, %address, "watching")
            }
            _ => tracing::info!(parent: &self.span, %place, player, %address, "seated"),
        }
        if self.members.iter().next().is_none() {
            self.gather_until = cx.now + cx.config.ready_timeout;
        }
        // A spectator could otherwise keep the players out.
        if !place.is_spectator() && !std::mem::replace(&mut self.knows_assets, true) {
            self.header.assets = request.assets;
        }
        self.enroll(cx, place, &request);
        let (welcome, feed) = self.welcome(cx, place, &request);
        self.note(place, format!("connected with {} frames", feed.streamed()));

        let Some(member) = self.members.get(place) else { return };
        member.serial = peer.serial;
        member.standing.since = member.standing.since.max(self.header.first_frame());
        let connection = member.connection.insert(Connection::new(cx.now, peer, feed));
        connection.has_origin = brings_origin(&request, &self.header);
        connection.was_forked = welcome.is_forked && welcome.closed > FrameNumber(0);
        member.tell(&ToClient::Welcome(welcome));
        if let Some(play) = &self.play {
            if request.resume.is_none() {
                member.tell(&ToClient::Header(self.header.clone().into()));
            }
            if let Some(balance) = place.seat().and_then(|seat| play.pauses.balance(seat)) {
                member.tell(&balance);
            }
        }
        self.read_stream(cx, place);
        self.stir(cx, place);
    }

    /// Makes the request's sender the place's member.
    fn enroll(&mut self, cx: &mut Context, place: Place, request: &JoinRequest) {
        let is_new = self.members.get(place).is_none();
        let is_same =
            |it: &Member| it.instance.map_or(request.resume.is_some(), |it| it == request.instance);
        let is_retaken = self.members.get(place).is_some_and(|member| !is_same(member));
        if is_retaken {
            self.close_case(cx, place);
        }
        let listed = place.seat().and_then(|seat| self.header.players[seat.index()].as_ref());
        let player = listed.unwrap_or(&request.player);
        let Player { team, loadout, .. } = &request.player;
        let is_overruled = (*team != 0 && *team != player.team)
            || (!loadout.is_empty() && *loadout != player.loadout);
        if is_new && is_overruled {
            let news = "a reserved seat keeps its booking's team and loadout, and not the join's";
            tracing::warn!(parent: &self.span, %place, player = player.name, "{news}");
        }
        let member = self.members.slot(place).get_or_insert_with(|| Member::new(player.clone()));
        member.instance = Some(request.instance);
        if self.play.is_none() || place == Place::Referee {
            member.player = player.clone();
        }
        let standing = &mut member.standing;
        standing.concluding = None;
        standing.case.iter_mut().for_each(|case| case.stage = Stage::Untold);
        let has_returned = is_retaken && member.left.take() == Some(LeaveReason::Quit);
        member.left.take_if(|reason| *reason != LeaveReason::Quit);
        let Some(play) = &mut self.play else { return };
        cx.counters.reconnects += u64::from(!is_new);
        if is_retaken {
            member.is_done = false;
            member.has_loaded &= play.journal.frames() > play.journal.first_frame();
            // What the last process voted says nothing of this one.
            member.standing.pardoned = member.reached;
        }
        if let Place::Seat(seat) = place {
            let lane = play.sequencer.lane(seat);
            lane.reconnect();
            if is_new && listed.is_none() {
                lane.joining = Some(member.player.clone());
                play.journal.memo(Memo::Seated(seat, member.player.clone()));
            }
            if has_returned {
                play.journal.memo(Memo::Returned(seat));
            }
            play.active_at = cx.now;
        }
    }

    /// What a joiner is told, and where its frames begin.
    fn welcome(&mut self, cx: &Context, place: Place, request: &JoinRequest) -> (Welcome, Feed) {
        let (seat, first) = (place.seat(), self.header.first_frame());
        let mut welcome = Welcome {
            seat,
            next_command: 0,
            closed: first,
            epoch: Default::default(),
            is_forked: false,
        };
        let (mut received, mut pace) = (request.resume.and_then(|it| it.received), request.pace);
        if let Some(play) = &mut self.play {
            welcome.next_command = seat.map_or(0, |seat| play.sequencer.lane(seat).next_command());
            welcome.closed = play.outlook(cx.now, place).closed;
            welcome.epoch = play.epochs.current();
            if let Some((resume, frames)) = request.resume.zip(received)
                && !play.epochs.has(resume.epoch, frames, play.journal.frames())
            {
                tracing::warn!(parent: &self.span, %place, frames = frames.0, "a client saw frames that the log has lost");
                (welcome.is_forked, received) = (true, None);
                pace.iter_mut().for_each(|pace| pace.simulated = first);
            }
        }
        let from = received.unwrap_or(first).clamp(first, welcome.closed);
        let mut feed = Feed::new(from, welcome.closed, pace);
        feed.has_state = received.is_some()
            || self.header.origin.is_none()
            || brings_origin(request, &self.header);
        feed.partial = request.partial;
        (welcome, feed)
    }
}

fn brings_origin(request: &JoinRequest, header: &Header) -> bool {
    request.origin.as_ref().is_some_and(|(origin, _)| Some(*origin) == header.origin)
}
