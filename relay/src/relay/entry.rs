//! From a join to the room that it is for.

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::MAX_NAME;
use framelock_protocol::link;
use framelock_protocol::message::{Close, Refusal};

use super::{Relay, RoomKey};
use crate::authority::{authorize_join, invalid};
use crate::census::Kind;
use crate::peer::Peer;
use crate::room::Room;

impl Relay {
    pub(super) fn join(&mut self, peer: Peer, mut request: JoinRequest) {
        let key = match self.find_room(&peer, &mut request) {
            Ok(Some(key)) => Ok(key),
            Ok(None) => self.create_room(&peer, &request),
            Err(refusal) => Err(Close::Refused(refusal)),
        };
        let key = match key {
            Ok(key) => key,
            Err(reason) => return self.refuse(peer, &request, reason),
        };
        let room = &mut self.rooms[key].room;
        match room.choose_place(&self.cx, &request, peer.serial) {
            Ok(place) => {
                self.places.insert(peer.link.id(), (key, place));
                room.admit(&mut self.cx, place, peer, request);
            }
            Err(reason) => self.refuse(peer, &request, reason),
        }
        self.tidy(key);
    }

    fn refuse(&mut self, peer: Peer, request: &JoinRequest, reason: Close) {
        // They may be refused for their length.
        let [room, player] = [&request.room, &request.player.name]
            .map(|name| &name[..name.floor_char_boundary(MAX_NAME)]);
        tracing::info!(room, player, address = %peer.address(), ?reason, "refused a join");
        self.lobby.dismiss(&mut self.cx, peer, reason);
    }

    /// Checks the request and its token. `None` if it may ask for a new room.
    fn find_room(
        &self,
        peer: &Peer,
        request: &mut JoinRequest,
    ) -> Result<Option<RoomKey>, Refusal> {
        request.check().map_err(invalid)?;
        // Otherwise two workers could each hold a room of this name.
        if peer.link.id().route() != link::route(&request.room) {
            return Err(Refusal::Invalid("the handshake's route is not the room's".into()));
        }
        let bound = authorize_join(&self.cx, peer, request)?;
        let key = match request.resume {
            Some(resume) => Some(*self.by_match.get(&resume.match_id).ok_or(Refusal::NoSuchMatch)?),
            None => self.by_name.get(&request.room).copied(),
        };
        match bound.is_none() || bound == key.map(|key| self.rooms[key].room.match_id()) {
            true => Ok(key),
            false => Err(Refusal::OtherMatch),
        }
    }

    fn create_room(&mut self, peer: &Peer, request: &JoinRequest) -> Result<RoomKey, Close> {
        let cx = &mut self.cx;
        if request.role == Role::Spectator || cx.config.backend_rooms_only {
            return Err(Close::Refused(Refusal::NoSuchRoom));
        }
        if cx.is_draining {
            return Err(Close::Refused(Refusal::Draining));
        }
        if let Some((room, host)) = &cx.config.host {
            if *room != request.room || self.has_had_a_room || cx.has_host_left {
                return Err(Close::Refused(Refusal::NoSuchMatch));
            }
            // A guest who is quicker than the host tries again.
            if *host != request.player.name {
                return Err(Close::TimedOut);
            }
        }
        let permit = cx.census.admit(&cx.config, Kind::Room, Some(peer.address().ip()));
        let (permit, room) = (permit.map_err(Close::Refused)?, Room::new(cx, request));
        self.has_had_a_room = true;
        Ok(self.insert(room, permit))
    }
}
