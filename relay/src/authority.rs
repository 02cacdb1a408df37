//! What a token lets its holder do. Only signatures are left to the keys.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use framelock_protocol::join::Role;
use framelock_protocol::message::Refusal;
use framelock_protocol::token::{Access, Claims, Token, to_base64};
use framelock_protocol::{Header, InvalidValue, Player};

/// Longer than any match with its pauses. A ticket is of no use once its match is over.
const TICKET_LIFE: Duration = Duration::from_secs(48 * 60 * 60);
/// Seconds by which the backend's clock may be ahead of the relay's. One that is behind only
/// shortens a token's life, so `exp` needs no leeway.
const CLOCK_LEEWAY: f64 = 60.0;
/// The year 2001 in milliseconds, and beyond the year 33,000 in seconds.
const LEAST_MILLISECONDS: f64 = 1e12;

/// A relay's keys.
pub(crate) trait Authority: Send + Sync {
    /// The secret of the public key that begins with these bytes.
    fn secret(&self, hint: [u8; 4]) -> Option<&[u8; 32]>;

    fn is_genuine(&self, token: &Token) -> bool;

    /// Signs with the newest key, and names it.
    fn sign(&self, claims: Claims) -> Token;

    /// The claims of a token that is genuine, valid at `unix_time`, and for `audience` if the relay
    /// has one.
    fn verify(
        &self,
        token: &Token,
        unix_time: Duration,
        audience: Option<&str>,
    ) -> Result<Claims, Refusal> {
        let (claims, now) = (token.claims().map_err(invalid)?, unix_time.as_secs_f64());
        if !token.is_hs256() {
            return Err(Refusal::Invalid("the token is not signed with HS256".into()));
        }
        if !self.is_genuine(token) {
            return Err(Refusal::BadSignature);
        }
        warn_of_milliseconds(&claims, unix_time);
        audience.map_or(Ok(()), |audience| check_audience(&claims, audience))?;
        match claims {
            Claims { exp, .. } if now >= exp => Err(Refusal::TokenExpired),
            Claims { nbf: Some(nbf), .. } if now + CLOCK_LEEWAY < nbf => {
                Err(Refusal::TokenNotYetValid)
            }
            claims => Ok(claims),
        }
    }
}

fn check_audience(claims: &Claims, audience: &str) -> Result<(), Refusal> {
    match &claims.aud {
        Some(names) if names.iter().any(|name| name == audience) => Ok(()),
        Some(_) => Err(Refusal::Invalid("the token's `aud` claim names another service".into())),
        // A ticket names none, so that it outlasts a restart that sets or changes the audience.
        // Its match's id ties it to this relay.
        None if has_form_of_ticket(claims) => Ok(()),
        None => Err(Refusal::Invalid("the token has no `aud` claim".into())),
    }
}

/// Once an hour at most, since a backend that makes the mistake makes it in every token.
fn warn_of_milliseconds(claims: &Claims, unix_time: Duration) {
    static QUIET_UNTIL: AtomicU64 = AtomicU64::new(0);
    let mistake = match claims.nbf {
        Some(nbf) if nbf >= LEAST_MILLISECONDS => "`nbf` is in milliseconds, so it is never valid",
        _ if claims.exp >= LEAST_MILLISECONDS => "`exp` is in milliseconds, so it never expires",
        _ => return,
    };
    let now = unix_time.as_secs();
    let renew = |until| (now >= until).then_some(now + 3600);
    if QUIET_UNTIL.fetch_update(Ordering::Relaxed, Ordering::Relaxed, renew).is_ok() {
        tracing::warn!("a token's {mistake}; the backend must give seconds since 1970");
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

fn has_form_of_ticket(claims: &Claims) -> bool {
    let Claims { role, match_id, team, loadout, .. } = claims;
    *role != Access::Admin && match_id.is_some() && team.is_some() && loadout.is_some()
}
