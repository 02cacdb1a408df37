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
use super::lookup::{Lookup, Purpose};
use super::rooms::RoomTable;
use crate::authority::{Downloader, invalid};

pub(super) enum Destination {
    Room(RoomKey),
    NewRoom(Permit),
    /// The fleet must say where the room is.
    Unknown(Lookup),
}

/// Whether another relay may have a room that this one lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// It may, and the fleet has yet to be asked.
    Fleet,
    /// It does not. The fleet lets this relay create the room only if it has given an id.
    Resolved(Option<MatchId>),
    Alone,
}

impl Scope {
    pub(super) fn of(cx: &NetContext) -> Self {
        if cx.fleet.is_some() { Self::Fleet } else { Self::Alone }
    }
}

/// Checks a join and its tokens, and makes it say of each player what their token does.
pub(super) fn authorize_join(
    cx: &NetContext,
    (rooms, scope): (&RoomTable, Scope),
    connection: &Connection,
    request: &mut JoinRequest,
) -> Result<Destination, Close> {
    let bound = check_join(cx, connection, request).map_err(Close::Refused)?;
    let match_id = request.resume.map(|resume| resume.match_id);
    let key = match_id.map_or_else(|| rooms.by_name(&request.room), |id| rooms.by_match(id));
    let new_room = match (match_id, bound.is_empty()) {
        (Some(_), _) => Err(Close::Refused(Refusal::NoSuchMatch)),
        (None, false) => Err(Close::Refused(Refusal::OtherMatch)),
        (None, true) => check_new_room(cx, request).map_err(Close::Refused),
    };
    match (key, scope) {
        (Some(key), _) if bound.iter().all(|&id| rooms[key].match_id() == id) => {
            Ok(Destination::Room(key))
        }
        (Some(_), _) => Err(Close::Refused(Refusal::OtherMatch)),
        (None, Scope::Fleet) => {
            let purpose = match (match_id, new_room) {
                (Some(_), _) => Purpose::Resume,
                (None, Ok(())) => Purpose::JoinOrCreate,
                (None, Err(_)) => Purpose::Join,
            };
            Ok(Destination::Unknown(Lookup { room: request.room.clone(), match_id, purpose }))
        }
        (None, _) => {
            let permit = new_room.and_then(|()| admit_new_room(cx, rooms, connection, request))?;
            // The room that the fleet found here has ended since. The client asks again.
            (scope != Scope::Resolved(None))
                .then_some(Destination::NewRoom(permit))
                .ok_or(Close::TimedOut)
        }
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

/// Returns the matches to which its tokens are bound.
fn check_join(
    cx: &NetContext,
    connection: &Connection,
    request: &mut JoinRequest,
) -> Result<Vec<MatchId>, Refusal> {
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
    Ok(bound)
}

fn check_new_room(cx: &NetContext, request: &JoinRequest) -> Result<(), Refusal> {
    match request.role == Role::Spectator || cx.env.config.backend_rooms_only {
        true => Err(Refusal::NoSuchRoom),
        false => request.check_seats().map_err(invalid),
    }
}

fn admit_new_room(
    NetContext { env, limits, .. }: &NetContext,
    rooms: &RoomTable,
    connection: &Connection,
    request: &JoinRequest,
) -> Result<Permit, Close> {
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
