//! `GET /ws`: how a browser connects. Each binary message is one datagram of the usual protocol.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::Response;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{ConnectionId, ROUTE_OFFSET};
use framelock_protocol::{Time, TokenBucket};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Api;
use super::forwarded::client_address;
use super::metered::Credit;
use super::reply::Failure;
use crate::net::Kind;
use crate::server::Tunnel;

/// Datagrams that wait for a slow socket. More are dropped, as a slow path would drop them.
const MAX_WAITING: usize = 256;
/// Messages that are read in a second, and at once. The rest wait in the client's own socket.
const MESSAGE_RATE: u32 = 1000;
const MESSAGE_BURST: u32 = 256;
/// Until the relay has a link on a socket, each of its messages counts as this many.
const UNLINKED_COST: usize = 10;
const BUFFER: usize = 4096;
/// Bytes that may be read ahead of the last whole message, and what each message earns beside
/// its own. The library reads empty fragments for as long as they come.
const READ_AHEAD: usize = 4 * BUFFER;
const FRAMING: usize = 32;

pub(super) async fn upgrade(
    State(api): State<Api>,
    Extension((peer, credit)): Extension<(SocketAddr, Credit)>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Failure> {
    let config = &api.config;
    let is_private = api.is_loopback && config.keys.is_none() && config.proxies() == 0;
    if is_private && !has_local_origin(&headers) {
        let cause = "a relay with no key serves only pages on localhost";
        return Err(Failure::new(StatusCode::FORBIDDEN, cause));
    }
    let ip = client_address(config, peer.ip(), &headers)?;
    let permit = api.limits.admit(config, Kind::WebSocket, Some(ip));
    let permit = permit.map_err(|it| Failure::new(StatusCode::TOO_MANY_REQUESTS, it))?;
    let upgrade = upgrade.max_message_size(MAX_DATAGRAM).max_frame_size(MAX_DATAGRAM);
    Ok(upgrade
        .read_buffer_size(BUFFER)
        .max_write_buffer_size(BUFFER)
        .write_buffer_size(0)
        .on_upgrade(async move |socket| {
            credit.set(READ_AHEAD);
            forward_datagrams(&api, socket, &credit, SocketAddr::new(ip, peer.port())).await;
            drop(permit);
        }))
}

/// Any page that the developer visits could otherwise join the relay on their machine.
fn has_local_origin(headers: &HeaderMap) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let origin = Uri::try_from(origin.as_bytes()).unwrap_or_default();
    let host = origin.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

/// Returns when the socket fails, or either end has been silent for the heartbeat timeout.
async fn forward_datagrams(
    api: &Api,
    mut socket: WebSocket,
    credit: &Credit,
    client: SocketAddr,
) -> Option<()> {
    let (max_silence, began) = (api.config.heartbeat_timeout, Instant::now());
    let Message::Binary(first) = timeout(max_silence, socket.recv()).await.ok()??.ok()? else {
        return None;
    };
    let worker = &api.workers[usize::from(*first.get(ROUTE_OFFSET)?) % api.workers.len()];
    let (exit, mut waiting) = mpsc::channel(MAX_WAITING);
    let exit = Box::new(move |datagram: &[u8]| exit.try_send(datagram.to_vec()).is_ok());
    let tunnel = Tunnel::open(Arc::clone(worker), client, exit);
    tunnel.deliver(first.into());

    let mut limit = TokenBucket::new(MESSAGE_RATE, MESSAGE_BURST);
    let mut answered_at = None;
    loop {
        let is_open = limit.is_open(Time::ZERO + began.elapsed());
        tokio::select! {
            biased;
            datagram = waiting.recv() => {
                let datagram = datagram?;
                answered_at = ConnectionId::of(&datagram).map(|_| Instant::now()).or(answered_at);
                timeout(max_silence, socket.send(Message::Binary(datagram.into()))).await.ok()?.ok()?;
            }
            // Only a sealed answer counts, since anyone can get a challenge.
            () = tokio::time::sleep_until((answered_at.unwrap_or(began) + max_silence).into()) => {
                return None;
            }
            message = socket.recv(), if is_open => {
                let (message, cost) = (message?.ok()?, answered_at.map_or(UNLINKED_COST, |_| 1));
                limit.spend(Time::ZERO + began.elapsed(), cost);
                let earned = FRAMING + message.clone().into_data().len();
                credit.set(READ_AHEAD.min(credit.left() + earned));
                match message {
                    Message::Binary(datagram) => tunnel.deliver(datagram.into()),
                    Message::Text(_) => return None,
                    // The library answers these at the next call.
                    Message::Ping(_) | Message::Pong(_) | Message::Close(_) => {}
                }
            }
            () = tokio::time::sleep(Duration::from_millis(10)), if !is_open => {}
        }
    }
}
