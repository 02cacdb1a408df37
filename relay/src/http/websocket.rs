//! `GET /ws`: how a browser connects, or a native client whose UDP is blocked.
//!
//! The first message tells the room's worker, which then takes the socket over.

use std::io;
use std::net::{IpAddr, SocketAddr};

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use tokio::time::timeout;
use tungstenite::handshake::server::create_response_with_body;

use super::Api;
use super::connection::into_tcp;
use super::forwarded::client_address;
use super::reply::Failure;
use super::tunnel::WebSocketTunnel;
use crate::net::Kind;

/// Bytes that the system holds for a slow reader. Its own limit would be minutes of old frames.
#[cfg(any(target_os = "linux", target_os = "android"))]
const MAX_UNSENT: u32 = 16 * 1024;

pub(super) async fn upgrade(
    State(api): State<Api>,
    Extension(peer): Extension<SocketAddr>,
    mut request: Request,
) -> Result<Response, Failure> {
    let response = create_response_with_body(&request, Body::empty);
    let response = response.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error))?;
    let config = &api.config;
    let is_private = api.is_loopback && config.keys.is_none() && config.proxies() == 0;
    if is_private && !has_local_origin(request.headers()) {
        let cause = "a relay with no key serves only pages on localhost";
        return Err(Failure::new(StatusCode::FORBIDDEN, cause));
    }
    let ip = client_address(config, peer.ip(), request.headers())?;
    let permit = api.limits.admit(config, Kind::WebSocket, Some(ip));
    let permit = permit.map_err(|it| Failure::new(StatusCode::TOO_MANY_REQUESTS, it))?;
    let (max_silence, client) = (config.heartbeat_timeout, SocketAddr::new(ip, peer.port()));
    let (upgrade, tunnel) =
        (hyper::upgrade::on(&mut request), WebSocketTunnel::new(permit, max_silence));
    tokio::spawn(
        async move { timeout(max_silence, hand_over(&api, upgrade, client, tunnel)).await },
    );
    Ok(response)
}

/// Any page that the developer visits could otherwise join the relay on their machine.
fn has_local_origin(headers: &HeaderMap) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let origin = Uri::try_from(origin.as_bytes()).unwrap_or_default();
    let host = origin.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

/// Waits for the first message, and gives the socket to the worker that it names.
async fn hand_over(
    api: &Api,
    upgrade: OnUpgrade,
    client: SocketAddr,
    mut tunnel: WebSocketTunnel,
) -> io::Result<()> {
    let (stream, early) = upgrade.await.ok().and_then(into_tcp).ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut found, mut buffer) = (tunnel.find_route(&early)?, [0; 256]);
    let route = loop {
        if let Some(route) = found {
            break route;
        }
        stream.readable().await?;
        match stream.try_read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(size) => found = tunnel.find_route(&buffer[..size])?,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    };
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT);
    tunnel.attach(stream.into_std()?);
    api.workers[usize::from(route) % api.workers.len()].add_tunnel(client, Box::new(tunnel));
    Ok(())
}
