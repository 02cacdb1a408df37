//! Passing a request on to another relay of the fleet.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use crate::fleet::{Fleet, Heartbeat};
use crate::http::reply::Failure;

/// On a request that a relay has passed on, with the id of the relay that it is for. That one
/// answers it from what it has itself.
const FORWARDED: &str = "framelock-forwarded";
/// The answer of a relay that leaves such a request to another, and has done nothing.
pub(super) const MISDIRECTED: StatusCode = StatusCode::MISDIRECTED_REQUEST;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Longer than ending a match takes.
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(in crate::http) struct Peers {
    pub(super) fleet: Fleet,
    /// One that leaves a path as it is, since a room may be named `..`.
    client: Client<HttpsConnector<HttpConnector>, Body>,
}

impl Peers {
    pub(in crate::http) fn new(fleet: Fleet) -> io::Result<Self> {
        let provider = crate::tls::provider();
        let tls = HttpsConnectorBuilder::new().with_provider_and_platform_verifier(provider)?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
        // A kept connection to a dead relay fails in a way that does not show that nothing was sent.
        let client =
            Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector);
        Ok(Self { fleet, client })
    }

    /// Whether a request that was passed on is for this relay; `None` if it was not passed on.
    pub(super) fn is_addressee(&self, headers: &HeaderMap) -> Option<bool> {
        headers.get(FORWARDED).map(|id| *id == self.fleet.member().id.0.to_string())
    }

    /// `None` if the relay was not reached or has declined, so that the request has had no effect.
    pub(super) async fn forward(
        &self,
        to: &Heartbeat,
        head: &Parts,
        body: Bytes,
    ) -> Result<Option<Response>, Failure> {
        let path = head.uri.path_and_query().map_or("", |it| it.as_str());
        let url = format!("{}{path}", to.http.as_deref().unwrap_or_default().trim_end_matches('/'));
        let mut request =
            Request::builder().method(&head.method).uri(url).header(FORWARDED, to.id.0);
        for name in [header::AUTHORIZATION, header::CONTENT_TYPE] {
            if let Some(value) = head.headers.get(&name) {
                request = request.header(name, value);
            }
        }
        let request = request.body(body.into()).map_err(io::Error::other)?;
        let answer = tokio::time::timeout(TIMEOUT, self.exchange(request)).await;
        let cause = "the room's relay did not answer; the request may have taken effect";
        answer.ok().and_then(Result::ok).ok_or_else(|| Failure::unavailable(cause))
    }

    async fn exchange(&self, request: Request<Body>) -> Result<Option<Response>, axum::BoxError> {
        let (head, body) = match self.client.request(request).await {
            Err(error) if error.is_connect() => return Ok(None),
            answer => answer?.into_parts(),
        };
        let body = to_bytes(Body::new(body), usize::MAX).await?;
        let answer = (head.status, [(header::CONTENT_TYPE, "application/json")], body);
        Ok((head.status != MISDIRECTED).then(|| answer.into_response()))
    }
}

/// For a relay that is alive by its heartbeats, and was not reached.
pub(super) fn unreachable(relay: &Heartbeat) -> Failure {
    let url = relay.http.as_deref().unwrap_or_default();
    Failure::unavailable(format!(
        "a relay of the fleet does not answer at {url}; try again, or check its --advertise-http"
    ))
}
