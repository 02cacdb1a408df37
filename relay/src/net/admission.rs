//! Who may join which room, create one, or download a match.

use framelock_protocol::MatchId;
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::link::route;
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::token::{Access, Claims, Token};

use super::RoomKey;
use super::connection::Connection;
use super::context::NetContext;
use super::limits::{Kind, Permit};
use super::rooms::RoomTable;
use crate::authority::{Downloader, invalid};

pub(super) enum Destination {
    Room(RoomKey),
    NewRoom(Permit),
}

/// Checks a join and its tokens, and makes it say of each player what their token does.
pub(super) fn authorize_join(
    cx: &NetContext,
    rooms: &RoomTable,
    connection: &Connection,
    request: &mut JoinRequest,
) -> Result<Destination, Close> {
    match find_room(cx, rooms, connection, request).map_err(Close::Refused)? {
        Some(key) => Ok(Destination::Room(key)),
        None => authorize_new_room(cx, rooms, connection, request).map(Destination::NewRoom),
    }
}

/// Returns the match to look for.
pub(super) fn authorize_download(
    cx: &NetContext,
    rooms: &RoomTable,
    (connection, token): (&Connection, Option<&Token>),
    (room, wanted): (&str, Option<MatchId>),
) -> Result<Option<MatchId>, Refusal> {
    let (match_id, downloader) = match claims_for(cx, connection, token, room)? {
        None => (wanted, Downloader::Anonymous),
        Some(claims) => match claims.match_id().map_err(invalid)? {
            Some(bound) if wanted.is_some_and(|it| it != bound) => return Err(Refusal::OtherMatch),
            bound if claims.role == Access::Admin => (bound.or(wanted), Downloader::Admin),
            bound => (bound.or(wanted), Downloader::Named(claims.sub)),
        },
    };
    if let Some(key) = match_id.map_or(rooms.by_name(room), |id| rooms.by_match(id)) {
        rooms[key].check_download(&downloader)?;
    }
    Ok(match_id)
}

/// `None` if the join may ask for a new room.
fn find_room(
    cx: &NetContext,
    rooms: &RoomTable,
    connection: &Connection,
    request: &mut JoinRequest,
) -> Result<Option<RoomKey>, Refusal> {
    request.check().map_err(invalid)?;
    // Otherwise two workers could each hold a room of this name.
    if connection.link().id().route() != route(&request.room) {
        return Err(Refusal::Invalid("the handshake's route is not the room's".into()));
    }
    let JoinRequest { room, role, player, token, extension, .. } = &mut *request;
    let extras = extension.extra_players.iter_mut().map(|it| (&mut it.player, &it.token));
    let mut bound = Vec::new();
    for (player, token) in [(player, &*token)].into_iter().chain(extras) {
        match claims_for(cx, connection, token.as_ref(), room)? {
            None => {}
            Some(claims) if claims.role.role() != Some(*role) => return Err(Refusal::OtherRole),
            Some(it) => {
                bound.extend(it.impose(player).and_then(|()| it.match_id()).map_err(invalid)?)
            }
        }
    }
    // Two tokens may have given one name.
    request.check().map_err(invalid)?;
    let key = match request.resume {
        Some(resume) => Some(rooms.by_match(resume.match_id).ok_or(Refusal::NoSuchMatch)?),
        None => rooms.by_name(&request.room),
    };
    match bound.into_iter().all(|id| key.is_some_and(|key| rooms[key].match_id() == id)) {
        true => Ok(key),
        false => Err(Refusal::OtherMatch),
    }
}

fn authorize_new_room(
    NetContext { env, limits, .. }: &NetContext,
    rooms: &RoomTable,
    connection: &Connection,
    request: &JoinRequest,
) -> Result<Permit, Close> {
    if request.role == Role::Spectator || env.config.backend_rooms_only {
        return Err(Close::Refused(Refusal::NoSuchRoom));
    }
    request.check_seats().map_err(|cause| Close::Refused(invalid(cause)))?;
    if rooms.is_draining() {
        return Err(Close::Refused(Refusal::Draining));
    }
    if let Some((room, host)) = &env.config.host {
        if *room != request.room || rooms.has_had_a_created_room() || env.has_host_left {
            return Err(Close::Refused(Refusal::NoSuchMatch));
        }
        // A guest who is quicker than the host tries again.
        if *host != request.player.name {
            return Err(Close::TimedOut);
        }
    }
    limits.admit(&env.config, Kind::Room, Some(connection.address().ip())).map_err(Close::Refused)
}

/// The claims that let `connection` into `room`; `None` on a relay with no keys.
fn claims_for(
    cx: &NetContext,
    connection: &Connection,
    token: Option<&Token>,
    room: &str,
) -> Result<Option<Claims>, Refusal> {
    let Some(authority) = &cx.env.authority else { return Ok(None) };
    let token = token.filter(|_| connection.handshake().is_keyed).ok_or(Refusal::TokenRequired)?;
    match authority.verify(token, cx.env.unix_time(cx.now), cx.env.config.audience.as_deref())? {
        claims if claims.room == room || claims.role == Access::Admin => Ok(Some(claims)),
        claims if claims.room.is_empty() => {
            Err(Refusal::Invalid("the token has no `room` claim".into()))
        }
        // It must fit in a datagram.
        claims => Err(Refusal::OtherRoom(claims.room.chars().take(64).collect())),
    }
}
