//! What a token lets its holder do. Only signatures are left to the keys.

use std::time::Duration;

use framelock_protocol::join::Role;
use framelock_protocol::message::Refusal;
use framelock_protocol::token::{Access, Claims, Token, to_base64};
use framelock_protocol::{Header, InvalidValue, Player};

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

/// Who asks for a download.
pub(crate) enum Downloader {
    Anonymous,
    Named(String),
    Admin,
}

/// The claims of a token for one place in one match.
pub(crate) fn ticket(unix_time: Duration, header: &Header, holder: &Player, role: Role) -> Claims {
    let role = match role {
        Role::Player => Access::Player,
        Role::Referee => Access::Referee,
        _ => Access::Spectator,
    };
    let exp = (unix_time + TICKET_LIFE).as_secs() as f64;
    let mut claims = Claims::new(&holder.name, &header.room, exp);
    (claims.role, claims.match_id) = (role, Some(header.match_id.to_string()));
    // A restart forgets a newcomer whom no frame has announced.
    (claims.team, claims.loadout) = (Some(holder.team), Some(to_base64(&holder.loadout)));
    claims
}
