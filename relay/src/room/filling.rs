//! A room whose seats are filling. It has no log yet, so a restart forgets it.

use std::time::Duration;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::live::Uplink;
use framelock_protocol::log::{EndReason, Memo, SavedGame};
use framelock_protocol::message::{Close, Refusal, ToRelay};
use framelock_protocol::{FrameNumber, Hash, Header, Malformed, MatchId, Time};

use super::context::Context;
use super::delivery::Delivery;
use super::order::{Booking, Order, OrderError, check_sanction};
use super::phase::Phase;
use super::place::Place;
use super::roster::{Arrival, Roster};
use super::running::Running;

pub(super) struct Filling {
    /// Its `players` are those for whom the backend reserved a seat.
    header: Header,
    /// Whether the header names the assets. A backend may leave that to the first client.
    knows_assets: bool,
    /// The same for the tick rate.
    knows_tick_rate: bool,
    /// The state that the backend gave for the match to go on from.
    origin: Option<SavedGame>,
    roster: Roster,
    delivery: Delivery,
    /// When the match begins even with open seats.
    begin_at: Time,
    /// For a room that the backend created or kicked from: until when it waits while empty.
    kept_until: Option<Time>,
}

/// What becomes of a filling room.
pub(super) enum Next {
    /// It goes on filling, and should be advanced again by then.
    Wait(Time),
    Run(Box<Running>),
    Drop,
}

impl Filling {
    /// A room that a client's join creates.
    pub(super) fn create(cx: &mut Context<'_>, request: &JoinRequest, id: Option<MatchId>) -> Self {
        let (origin, former_names) = request.origin.clone().unzip();
        let JoinRequest { room, game, assets, settings, seed, .. } = request;
        let id = id.unwrap_or_else(|| MatchId::new(cx.env.unix_ms(cx.now), &mut cx.env.entropy));
        let seed = seed.unwrap_or_else(|| u64::from_le_bytes(cx.env.entropy.bytes()));
        let mut header =
            Header::new(id, room.clone(), game.clone(), *assets, settings.clone(), seed);
        header.origin = origin;
        let wait = request.extension.substitute_wait_ms;
        Self::new(header, former_names.unwrap_or_default(), wait)
    }

    /// A room that the backend booked `age` ago.
    pub(super) fn book(cx: &mut Context<'_>, booking: Booking, age: Duration) -> Self {
        let Booking { room, match_id, game, assets, settings, seed, players, origin, .. } = booking;
        let seed = seed.unwrap_or_else(|| u64::from_le_bytes(cx.env.entropy.bytes()));
        let hash = assets.unwrap_or(Hash::of_bytes(&[]));
        let mut header = Header::new(match_id, room, game, hash, settings, seed);
        header.players = players;
        let kept_until = Some(cx.now + cx.env.config.abandon_timeout.saturating_sub(age));
        header.origin = origin.as_ref().and_then(|saved| saved.header().origin);
        let former = origin.iter().flat_map(|saved| &saved.header().players);
        let former_names = former.map(|player| Some(player.as_ref()?.name.clone())).collect();
        Self {
            knows_assets: assets.is_some(),
            knows_tick_rate: booking.has_tick_rate,
            origin,
            kept_until,
            ..Self::new(header, former_names, booking.substitute_wait_ms)
        }
    }

    fn new(
        header: Header,
        former_names: Vec<Option<String>>,
        substitute_wait_ms: Option<u32>,
    ) -> Self {
        Self {
            knows_assets: true,
            knows_tick_rate: true,
            origin: None,
            roster: Roster::new(header.settings.seats, former_names, substitute_wait_ms),
            delivery: Delivery::new(&header),
            begin_at: Time::NEVER,
            kept_until: None,
            header,
        }
    }

    /// Begins the match if it is time, or empties a room whose match cannot begin.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>) -> Next {
        for (place, reason) in self.delivery.failures(cx) {
            self.disconnect(cx, place, reason);
        }
        let taken = self.roster.players().count();
        let has_lost_origin = self.header.origin.is_some()
            && self.origin.is_none()
            && self.roster.origin_holders().next().is_none()
            && cx.env.config.host.is_none();
        let refusal = if cx.env.has_host_left {
            Refusal::NoSuchMatch
        } else if has_lost_origin {
            Refusal::NoOrigin
        } else if taken > 0 && (taken == self.header.players.len() || cx.now >= self.begin_at) {
            return Next::Run(self.begin(cx));
        } else if taken == 0 && self.kept_until.is_some_and(|until| cx.now >= until) {
            // Even a match that never began gets a log, so that its backend hears how it ended.
            let mut running = self.begin(cx);
            running.close(cx, EndReason::Abandoned);
            return Next::Run(running);
        } else {
            let deadline = self.delivery.send(cx, None);
            if self.roster.voters().next().is_some() || self.kept_until.is_some() {
                return Next::Wait(deadline);
            }
            Refusal::NoSuchRoom
        };
        self.disconnect_all(cx, &Close::Refused(refusal));
        Next::Drop
    }

    /// Fixes the header, and hands the clients over to the match. This room is then empty.
    pub(super) fn begin(&mut self, cx: &mut Context<'_>) -> Box<Running> {
        let mut header = self.header.clone();
        header.started_unix_ms = cx.env.unix_ms(cx.now);
        for (seat, holder) in self.roster.seated() {
            header.players[seat.index()] = Some(holder.player().clone());
        }
        let roster = std::mem::replace(&mut self.roster, Roster::new(0, Vec::new(), None));
        let delivery = std::mem::replace(&mut self.delivery, Delivery::new(&header));
        Box::new(Running::begin(cx, header, roster, delivery, self.origin.take()))
    }

    /// Takes from the first player what the booking left open.
    fn complete_header(&mut self, request: &JoinRequest) {
        if !std::mem::replace(&mut self.knows_assets, true) {
            self.header.assets = request.assets;
        }
        if !std::mem::replace(&mut self.knows_tick_rate, true) {
            self.header.settings.set_tick_rate(request.settings.tick_rate);
            self.delivery.handle_header(&self.header);
        }
    }

    /// Only a kick and a mute make sense before the match begins.
    pub(super) fn handle_order(
        &mut self,
        cx: &mut Context<'_>,
        order: Order,
    ) -> Result<(), OrderError> {
        match order {
            Order::Kick(name) => {
                self.roster
                    .apply_sanction(&check_sanction(&self.roster, Memo::Kicked(name.clone()))?);
                // A room that this empties must stay, or the same token would create it anew.
                self.kept_until.get_or_insert(cx.now + cx.env.config.abandon_timeout);
                for place in self.roster.places_of(&name).collect::<Vec<_>>() {
                    self.disconnect(cx, place, Close::Refused(Refusal::Kicked));
                }
            }
            Order::Mute(name, is_muted) => {
                self.roster
                    .apply_sanction(&check_sanction(&self.roster, Memo::Muted(name, is_muted))?);
            }
            _ => return Err(OrderError::Conflict("the match has not begun")),
        }
        Ok(())
    }
}

impl Phase for Filling {
    fn header(&self) -> &Header {
        &self.header
    }

    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn inputs_until(&self, _: Place) -> FrameNumber {
        FrameNumber(0)
    }

    fn handle_join(&mut self, cx: &mut Context<'_>, arrival: &Arrival) -> Result<Place, Close> {
        if arrival.request.resume.is_some() {
            return Err(Close::Refused(Refusal::NoSuchMatch));
        }
        let assets = self.knows_assets.then_some(self.header.assets);
        let places = self.roster.choose_places(cx, (&self.header, assets, None), arrival)?;
        places.iter().for_each(|&place| self.disconnect(cx, place, Close::Replaced));
        if self.roster.players().next().is_none() {
            self.begin_at = cx.now + cx.env.config.ready_timeout;
        }
        // A spectator could otherwise keep the players out.
        if !places[0].is_spectator() {
            self.complete_header(&arrival.request);
        }
        // A host who comes back may have chosen another team.
        places.iter().for_each(|&place| self.roster.vacate(place));
        if let Some(shared) = self.roster.connect(cx.now, (&self.header, false), &places, arrival) {
            let applied = self.roster.apply(&self.header, &shared);
            debug_assert!(applied.is_ok());
        }
        self.delivery.subscribe(cx, (&self.header, None), &places, arrival);
        Ok(places[0])
    }

    fn handle_uplink(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        uplink: &Uplink<'_>,
    ) -> Result<bool, Malformed> {
        self.roster.handle_uplink(cx.now, place, uplink);
        self.delivery.handle_uplink(cx, None, place, uplink);
        Ok(false)
    }

    fn handle_message(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        message: ToRelay,
    ) -> Result<(), Malformed> {
        match (message, place) {
            (ToRelay::Goodbye { .. }, _) => self.disconnect(cx, place, Close::Done),
            (ToRelay::LeaveAt(frame), _) => self.roster.handle_leave_at(place, frame),
            (ToRelay::Behind(pace), _) => self.delivery.set_wish(place, Some(pace)),
            (ToRelay::Say(audience, bytes), Place::Seat(seat)) => {
                self.roster.handle_side_message(cx, seat, audience, bytes);
            }
            // The rest is about a match.
            _ => {}
        }
        Ok(())
    }

    fn handle_suspend(&mut self, place: Place) {
        self.roster.handle_suspend(place);
        self.delivery.handle_suspend(place);
    }

    fn send_stream(&mut self, cx: &mut Context<'_>, place: Place) {
        self.delivery.send_stream(cx, None, place);
    }

    /// That opens the link's places, except that of a host who may come back.
    fn disconnect(&mut self, cx: &mut Context<'_>, place: Place, reason: Close) {
        let place = self.roster.first_place(place);
        let extras = self.roster.extra_seats(place);
        let Some(link) = self.roster.disconnect(cx.now, place, &reason) else { return };
        extras.into_iter().for_each(|seat| self.roster.vacate(Place::Seat(seat)));
        self.delivery.unsubscribe(place);
        let is_host = self.roster.get(place).is_some_and(|it| cx.env.is_host(&it.player().name));
        if !is_host || reason == Close::Done || place.is_spectator() {
            self.roster.vacate(place);
        }
        cx.links.close(link, reason);
    }
}
