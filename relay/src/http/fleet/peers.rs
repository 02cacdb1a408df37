//! Passing a request on to another relay of the fleet.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::Response;

use crate::fleet::{Fleet, Heartbeat};
use crate::http::reply::Failure;

/// On a request that a relay has passed on. The next answers it from what it has itself.
const FORWARDED: &str = "framelock-forwarded";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Longer than ending a match takes.
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(in crate::http) struct Peers {
    pub(super) fleet: Fleet,
    client: reqwest::Client,
}

pub(super) fn is_forwarded(headers: &HeaderMap) -> bool {
    headers.contains_key(FORWARDED)
}

impl Peers {
    pub(in crate::http) fn new(fleet: Fleet) -> io::Result<Self> {
        #[allow(deprecated, reason = "the other provider needs more than Rust to build everywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        // A kept connection to a dead relay fails in a way that does not show that nothing was sent.
        let client =
            client.pool_max_idle_per_host(0).connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT);
        Ok(Self { fleet, client: client.build().map_err(io::Error::other)? })
    }

    /// `None` if the relay could not be reached, so that the request has had no effect.
    pub(super) async fn forward(
        &self,
        to: &Heartbeat,
        head: &Parts,
        body: Bytes,
    ) -> Result<Option<Response>, Failure> {
        let path = head.uri.path_and_query().map_or("", |it| it.as_str());
        let url = format!("{}{path}", to.http.as_deref().unwrap_or_default().trim_end_matches('/'));
        let mut request =
            self.client.request(head.method.clone(), url).header(FORWARDED, "1").body(body);
        for name in [header::AUTHORIZATION, header::CONTENT_TYPE] {
            request = head
                .headers
                .get(&name)
                .into_iter()
                .fold(request, |it, value| it.header(&name, value));
        }
        let lost = |_| {
            Failure::unavailable(
                "the room's relay did not answer; the request may have taken effect",
            )
        };
        let answer = match request.send().await {
            Err(error) if error.is_connect() => return Ok(None),
            answer => answer.map_err(lost)?,
        };
        let reply = Response::builder()
            .status(answer.status())
            .header(header::CONTENT_TYPE, "application/json");
        let reply = reply.body(Body::from(answer.bytes().await.map_err(lost)?));
        Ok(Some(reply.map_err(io::Error::other)?))
    }
}
