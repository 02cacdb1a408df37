//! Which place a join is given.

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::message::Refusal;
use framelock_protocol::{Header, Player, Seat};

use super::holder::Holder;
use crate::room::context::Environment;
use crate::room::place::{Place, PlaceMap};

/// All that the choice depends on.
pub(super) struct Seating<'a> {
    pub(super) header: &'a Header,
    pub(super) holders: &'a PlaceMap<Holder>,
    /// For a match with an origin: who had each seat there.
    pub(super) former_names: &'a [Option<String>],
}

impl<'a> Seating<'a> {
    pub(super) fn find(&self, env: &Environment, request: &JoinRequest) -> Result<Place, Refusal> {
        match request.role {
            Role::Player => self.find_seat(request).map(Place::Seat),
            Role::Referee => {
                let is_taken = self.holders.get(Place::Referee).is_some_and(|referee| {
                    referee.is_connected() && referee.player().name != request.player.name
                });
                match is_taken || env.config.host.is_some() {
                    true => Err(Refusal::NoMoreReferees),
                    false => Ok(Place::Referee),
                }
            }
            _ => self.find_spectator_place(env, request),
        }
    }

    /// Who has a seat, or for whom it is reserved.
    pub(super) fn owner(&self, seat: Seat) -> Option<&'a Player> {
        let holder = self.holders.get(Place::Seat(seat)).map(Holder::player);
        holder.or(self.header.players[seat.index()].as_ref())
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
