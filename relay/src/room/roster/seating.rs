//! Which places a join is given.

use std::cmp::Reverse;

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::log::Record;
use framelock_protocol::message::Refusal;
use framelock_protocol::{Header, Player, Seat};

use super::holder::Holder;
use super::sanctions::Sanctions;
use super::substitutes::{Absence, Play, Substitutes};
use crate::room::context::Environment;
use crate::room::place::{Place, PlaceMap};

/// All that the choice depends on.
pub(in crate::room) struct Seating<'a> {
    pub(super) header: &'a Header,
    pub(super) holders: &'a PlaceMap<Holder>,
    /// For a match with an origin: who had each seat there.
    pub(super) former_names: &'a [Option<String>],
    pub(super) sanctions: &'a Sanctions,
    pub(super) substitutes: &'a Substitutes,
}

impl<'a> Seating<'a> {
    /// One place for each of the join's players. `play` is `None` unless a match is being played.
    pub(super) fn find(
        &self,
        env: &Environment,
        request: &JoinRequest,
        play: Option<Play<'_>>,
    ) -> Result<Vec<Place>, Refusal> {
        let seats = match request.role {
            Role::Player if request.resume.is_some() => self.find_again(request)?,
            Role::Player => self.find_seats(request, play)?,
            Role::Referee => return self.find_referee_place(env, request).map(|it| vec![it]),
            _ => return self.find_spectator_place(env, request).map(|it| vec![it]),
        };
        Ok(seats.into_iter().map(Place::Seat).collect())
    }

    /// Who has a seat, or for whom the booking reserved it.
    pub(in crate::room) fn owner(&self, seat: Seat) -> Option<&'a Player> {
        let holder = self.holders.get(Place::Seat(seat)).map(Holder::player);
        holder.or(self.header.players[seat.index()].as_ref())
    }

    /// The seat that a name would get back, or that is reserved for it.
    pub(in crate::room) fn seat_of(&self, name: &str) -> Option<Seat> {
        self.seats().find(|&seat| self.claimant(seat).is_some_and(|it| it.name == name))
    }

    /// `None` unless the seat has an owner who is gone, and could go to a substitute.
    pub(in crate::room) fn absence(&self, seat: Seat, play: Play<'_>) -> Option<Absence> {
        match self.holders.get(Place::Seat(seat)) {
            _ if (play.has_commands)(seat) => None,
            Some(holder) => holder.absence(play.frames),
            None if self.sanctions.is_kicked(&self.owner(seat)?.name) => Some(Absence::ForGood),
            None => Some(Absence::Frames(play.frames.since(self.header.first_frame()))),
        }
    }

    /// A newcomer to `seat`. Unless `team` says otherwise, a substitute takes the seat's side too.
    pub(in crate::room) fn on_team(&self, seat: Seat, player: Player, team: Option<u8>) -> Player {
        let owner = self.seats().find(|&it| it == seat).and_then(|seat| self.owner(seat));
        Player { team: team.or(owner.map(|it| it.team)).unwrap_or(player.team), ..player }
    }

    /// The record of the backend's order to give `seat` to `player`; `None` if it is theirs.
    pub(in crate::room) fn reserve(
        &self,
        (seat, player): (Seat, Player),
        play: Play<'_>,
    ) -> Result<Option<Record<'static>>, &'static str> {
        Err(match self.seat_of(&player.name) {
            _ if seat.0 >= self.header.settings.seats => "the room has no such seat",
            Some(own) if own == seat => return Ok(None),
            Some(_) => "that name has another seat",
            None if self.sanctions.is_kicked(&player.name) => "that name was kicked",
            None if (play.has_commands)(seat) => {
                "the seat has commands that wait for a frame; try again when the match is running"
            }
            None if self.owner(seat).is_some() && self.absence(seat, play).is_none() => {
                "the seat has not been left; kick its player, or wait until it is replaceable"
            }
            None if !self.substitutes.has_room() => "the match has had too many substitutes",
            None => return Ok(Some(Record::Reservation(seat, player))),
        })
    }

    fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        (0..self.header.settings.seats).map(Seat)
    }

    /// Who may take a seat by name.
    fn claimant(&self, seat: Seat) -> Option<&'a Player> {
        self.substitutes.reserved(seat).or(self.owner(seat))
    }

    /// The seats that a reconnecting client names, if they are still its players'.
    fn find_again(&self, request: &JoinRequest) -> Result<Vec<Seat>, Refusal> {
        let extras = request.extension.extra_players.iter().map(|extra| extra.seat);
        let claimed = request.resume.map(|resume| resume.seat).into_iter().chain(extras);
        let mut seats = Vec::new();
        for (player, seat) in request.players().zip(claimed) {
            let seat = seat.filter(|it| it.0 < self.header.settings.seats && !seats.contains(it));
            let seat = seat.ok_or(Refusal::NoSuchMatch)?;
            match (self.seat_of(&player.name), self.claimant(seat)) {
                (Some(own), _) if own != seat => return Err(Refusal::NoSuchMatch),
                (None, Some(_)) => return Err(Refusal::SeatTaken),
                // Its numbers for commands are from before someone else had the seat.
                _ if self.owner(seat).is_some_and(|it| it.name != player.name) => {
                    return Err(Refusal::SeatTaken);
                }
                // A power cut can take a latecomer out of the log, which leaves the seat open.
                _ => seats.push(seat),
            }
        }
        Ok(seats)
    }

    /// Each name's own seat, or else its seat in the origin, an open one, or one that was left.
    fn find_seats(
        &self,
        request: &JoinRequest,
        play: Option<Play<'_>>,
    ) -> Result<Vec<Seat>, Refusal> {
        let is_replaced = |Player { name, .. }: &Player| {
            self.seat_of(name).is_none()
                && self.seats().any(|seat| self.owner(seat).is_some_and(|it| it.name == *name))
        };
        if request.players().any(is_replaced) {
            return Err(Refusal::SeatTaken);
        }
        let open = || self.seats().filter(|&seat| self.claimant(seat).is_none());
        let former = |seat: &Seat| self.former_names.get(seat.index()).and_then(Option::as_ref);
        let own = |Player { name, .. }: &Player| {
            self.seat_of(name).or_else(|| open().find(|seat| former(seat) == Some(name)))
        };
        let owned: Vec<Option<Seat>> = request.players().map(own).collect();
        let mut free = (open().filter(|seat| former(seat).is_none()))
            .chain(open().filter(|seat| former(seat).is_some()))
            .chain(play.into_iter().flat_map(|play| self.left_seats(play)))
            .filter(|&seat| !owned.contains(&Some(seat)));
        let seats: Option<Vec<Seat>> =
            owned.iter().map(|own| own.or_else(|| free.next())).collect();
        seats.ok_or(Refusal::RoomFull { seats: self.header.settings.seats })
    }

    /// Those that the room's rule gives to anyone, the longest left first.
    fn left_seats(&self, play: Play<'_>) -> Vec<Seat> {
        let rate = self.header.settings.tick_rate;
        let is_free = |&seat: &Seat| {
            self.substitutes.reserved(seat).is_none()
                && self.absence(seat, play).is_some_and(|it| self.substitutes.rule_allows(it, rate))
        };
        let mut seats: Vec<Seat> = self.seats().filter(is_free).collect();
        seats.sort_by_key(|&seat| Reverse(self.absence(seat, play)));
        seats
    }

    fn find_referee_place(
        &self,
        env: &Environment,
        request: &JoinRequest,
    ) -> Result<Place, Refusal> {
        let is_taken = self.holders.get(Place::Referee).is_some_and(|referee| {
            referee.is_connected() && referee.player().name != request.player.name
        });
        match is_taken || env.config.host.is_some() {
            true => Err(Refusal::NoMoreReferees),
            false => Ok(Place::Referee),
        }
    }

    fn find_spectator_place(
        &self,
        env: &Environment,
        request: &JoinRequest,
    ) -> Result<Place, Refusal> {
        let most = self.header.settings.spectators;
        // One token is good for one place.
        let is_own = |holder: &Holder| match env.authority {
            Some(_) => holder.player().name == request.player.name,
            None => holder.is_instance(request.instance),
        };
        let own = self.holders.iter().find(|(place, it)| place.is_spectator() && is_own(it));
        let open = || (0..most).map(Place::Spectator).find(|&it| self.holders.get(it).is_none());
        own.map(|(place, _)| place).or_else(open).ok_or(Refusal::NoMoreSpectators(most))
    }
}
