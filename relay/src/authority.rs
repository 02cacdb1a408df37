//! What a token lets its holder do. Only signatures are left to the keys.

use std::time::Duration;

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::message::Refusal;
use framelock_protocol::token::{Access, Claims, Token, to_base64};
use framelock_protocol::{Header, InvalidValue, MatchId, Player};

use crate::context::Context;
use crate::peer::Peer;

/// Longer than any match with its pauses. A ticket is of no use once its match is over.
const TICKET_LIFE: Duration = Duration::from_secs(48 * 60 * 60);

/// A relay's keys.
pub(crate) trait Authority: Send + Sync {
    /// The secret of the public key that begins with these bytes.
    fn secret(&self, hint: [u8; 4]) -> Option<&[u8; 32]>;

    fn is_genuine(&self, token: &Token) -> bool;

    /// Signs with the newest key, and names it.
    fn sign(&self, claims: Claims) -> Token;

    /// The claims of a token that is genuine, and valid at `unix_time`. There is no leeway.
    fn verify(&self, token: &Token, unix_time: Duration) -> Result<Claims, Refusal> {
        let (claims, now) = (token.claims().map_err(invalid)?, unix_time.as_secs_f64());
        match claims {
            _ if !token.is_hs256() => {
                Err(Refusal::Invalid("the token is not signed with HS256".into()))
            }
            _ if !self.is_genuine(token) => Err(Refusal::BadSignature),
            Claims { exp, .. } if now >= exp => Err(Refusal::TokenExpired),
            Claims { nbf: Some(nbf), .. } if now < nbf => Err(Refusal::TokenNotYetValid),
            claims => Ok(claims),
        }
    }
}

pub(crate) fn invalid(cause: InvalidValue) -> Refusal {
    Refusal::Invalid(cause.to_string())
}

/// The claims that let `peer` into `room`; `None` on a relay with no keys.
fn claims_for(
    cx: &Context,
    peer: &Peer,
    token: Option<&Token>,
    room: &str,
) -> Result<Option<Claims>, Refusal> {
    let Some(authority) = &cx.authority else { return Ok(None) };
    let token = token.filter(|_| peer.is_keyed).ok_or(Refusal::TokenRequired)?;
    match authority.verify(token, cx.unix_time())? {
        claims if claims.room == room || claims.role == Access::Admin => Ok(Some(claims)),
        claims if claims.room.is_empty() => {
            Err(Refusal::Invalid("the token has no `room` claim".into()))
        }
        // It must fit in a datagram.
        claims => Err(Refusal::OtherRoom(claims.room.chars().take(64).collect())),
    }
}

/// Makes a request say of its sender what the token does. Returns the match that it is bound to.
pub(crate) fn authorize_join(
    cx: &Context,
    peer: &Peer,
    request: &mut JoinRequest,
) -> Result<Option<MatchId>, Refusal> {
    let Some(claims) = claims_for(cx, peer, request.token.as_ref(), &request.room)? else {
        return Ok(None);
    };
    if claims.role.role() != Some(request.role) {
        return Err(Refusal::OtherRole);
    }
    claims.impose(&mut request.player).and_then(|()| claims.match_id()).map_err(invalid)
}

/// Who asks for a download.
pub(crate) enum Reader {
    Anonymous,
    Named(String),
    Admin,
}

/// Returns the match to look for, and for whom.
pub(crate) fn authorize_fetch(
    cx: &Context,
    peer: &Peer,
    token: Option<&Token>,
    (room, wanted): (&str, Option<MatchId>),
) -> Result<(Option<MatchId>, Reader), Refusal> {
    let Some(claims) = claims_for(cx, peer, token, room)? else {
        return Ok((wanted, Reader::Anonymous));
    };
    match claims.match_id().map_err(invalid)? {
        Some(bound) if wanted.is_some_and(|wanted| wanted != bound) => Err(Refusal::OtherMatch),
        bound if claims.role == Access::Admin => Ok((bound.or(wanted), Reader::Admin)),
        bound => Ok((bound.or(wanted), Reader::Named(claims.sub))),
    }
}

/// A token for one place in one match; `None` on a relay with no keys.
pub(crate) fn ticket(cx: &Context, header: &Header, holder: &Player, role: Role) -> Option<Token> {
    let role = match role {
        Role::Player => Access::Player,
        Role::Referee => Access::Referee,
        _ => Access::Spectator,
    };
    let exp = (cx.unix_time() + TICKET_LIFE).as_secs() as f64;
    let mut claims = Claims::new(&holder.name, &header.room, exp);
    (claims.role, claims.match_id) = (role, Some(header.match_id.to_string()));
    // A restart forgets a newcomer whom no frame has announced.
    (claims.team, claims.loadout) = (Some(holder.team), Some(to_base64(&holder.loadout)));
    Some(cx.authority.as_ref()?.sign(claims))
}
