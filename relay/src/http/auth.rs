//! Who may use the routes under `/v1`.

use std::net::IpAddr;
use std::time::SystemTime;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use framelock_protocol::token::{Access, Token};

use super::Api;
use super::reply::Failure;
use super::scheduler::Work;
use crate::authority::Authority;

pub(super) async fn require_admin(
    api: State<Api>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let authority = api.run(Work::Rooms, |control| control.authority()).await?;
    let audience = api.config.audience.as_deref();
    check(authority.as_deref(), audience, request.headers(), api.is_loopback)?;
    Ok(next.run(request).await)
}

fn check(
    authority: Option<&dyn Authority>,
    audience: Option<&str>,
    headers: &HeaderMap,
    is_loopback: bool,
) -> Result<(), Failure> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let forbid = |cause: &str| Err(Failure::new(StatusCode::FORBIDDEN, cause));
    let Some(authority) = authority else {
        // Any page that the operator visits could otherwise drive a relay on their machine.
        // One whose own name leads here sends no origin, but it does send that name.
        let is_rebound = is_loopback && text(header::HOST).is_some_and(|host| !is_local(host));
        return match text(header::ORIGIN).is_some() || is_rebound {
            true => forbid("a relay with no key serves no web page, and no name but localhost"),
            false => Ok(()),
        };
    };
    let refuse = |cause: String| Failure::new(StatusCode::UNAUTHORIZED, cause);
    let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let (_, token) = bearer
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refuse("send an admin token as `Authorization: Bearer TOKEN`".into()))?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match authority.verify(&Token(token.trim().to_owned()), now, audience) {
        Ok(claims) if claims.role == Access::Admin => Ok(()),
        Ok(_) => forbid("the token is not an admin's"),
        Err(refusal) => Err(refuse(refusal.to_string())),
    }
}

fn is_local(host: &str) -> bool {
    host.parse::<axum::http::uri::Authority>().is_ok_and(|it| {
        let name = it.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}
