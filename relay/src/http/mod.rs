//! The HTTP interface, for the operator and for browsers. `openapi.json` describes it.

mod booking;
mod catalog;
mod matches;
mod metrics;
mod pending;
mod reply;
mod rooms;
#[cfg(test)]
mod tests;
mod websocket;
mod wire;

use std::io;
use std::net::{IpAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};
use framelock_protocol::link;
use framelock_protocol::token::{Access, Token};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tower_layer::Layer;

use crate::authority::Authority;
use crate::net::{ConnectionLimits, Kind};
use crate::server::Worker;
use crate::{Config, DiskStore, Server};
pub(crate) use pending::Pending;
use reply::Failure;

/// Bytes in a request's body: a booking of 128 seats with their loadouts fits.
const MAX_BODY: usize = 64 * 1024;
/// Connections at once, not counting WebSockets. More wait in the system's queue.
const MAX_CONNECTIONS: usize = 1024;
/// Jobs that wait for a worker or the disk. More wait in their connection.
const MAX_JOBS: usize = 64;
/// For a request's head, and for a connection that is kept open to begin the next.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// No connection lasts longer, however slowly it sends or reads.
const CONNECTION_LIFE: Duration = Duration::from_secs(600);

/// What every handler has.
#[derive(Clone)]
struct Api {
    workers: Arc<[Arc<Worker>]>,
    folder: Arc<PathBuf>,
    limits: ConnectionLimits,
    /// As it was at the start, so its keys may be old.
    config: Arc<Config>,
    /// Held from looking for a match's id until its room is made, so that no id is used twice.
    booking: Arc<tokio::sync::Mutex<()>>,
    /// A job outlives a client that hangs up, so the limit on connections does not bound them.
    jobs: Arc<Semaphore>,
    /// Held while the feed is added to. Until it is set, the whole folder is looked through.
    is_feed_whole: Arc<Mutex<bool>>,
    is_loopback: bool,
}

impl Api {
    fn new(server: &Server, folder: PathBuf) -> Self {
        let (limits, config) = server.workers[0].with_relay(|relay, _| relay.limits());
        Self {
            limits,
            config: config.into(),
            workers: server.workers.clone().into(),
            folder: folder.into(),
            booking: Arc::default(),
            jobs: Semaphore::new(MAX_JOBS).into(),
            is_feed_whole: Arc::default(),
            is_loopback: false,
        }
    }

    fn worker_of(&self, room: &str) -> &Worker {
        &self.workers[usize::from(link::route(room)) % self.workers.len()]
    }

    /// Runs what may wait for a worker or for the disk.
    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let place = Arc::clone(&self.jobs).acquire_owned().await.map_err(io::Error::other)?;
        let job = tokio::task::spawn_blocking(move || {
            let _place = place;
            work(&self)
        });
        job.await.map_err(io::Error::other)?
    }
}

/// A server's HTTP interface, and the feed of outcomes behind it.
#[derive(Clone)]
pub struct Http(Api);

impl Http {
    /// `store` is the one with which `server` was started.
    pub fn new(server: &Server, store: &DiskStore) -> Self {
        Self(Api::new(server, store.folder.clone()))
    }

    /// Serves until the future is dropped, which needs a tokio runtime.
    ///
    /// If the server has no keys, whoever can reach `listener` may do anything.
    pub async fn serve(self, listener: TcpListener) -> io::Error {
        let is_loopback = listener.local_addr().is_ok_and(|it| it.ip().is_loopback());
        let api = Api { is_loopback, ..self.0 };
        match listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpListener::from_std(listener))
        {
            Ok(listener) => tokio::join!(accept(listener, api.clone()), catalog::keep(api)).0,
            Err(error) => error,
        }
    }

    /// Brings the feed up to date, as serving does ten times a second. Call it before deleting
    /// logs, and after stopping the server. It may block.
    pub fn update_feed(&self) -> io::Result<()> {
        catalog::update(&self.0)
    }
}

fn router(api: Api) -> Router {
    let spec = ([(header::CONTENT_TYPE, "application/json")], include_str!("../../openapi.json"));
    // With places of their own, so that a busy backend does not make the relay look dead.
    let probes = Api { jobs: Semaphore::new(MAX_JOBS).into(), ..api.clone() };
    Router::new()
        .route("/v1/rooms", get(rooms::list).post(booking::create))
        .route("/v1/rooms/{room}", get(rooms::inspect))
        .route("/v1/rooms/{room}/kick", post(rooms::kick))
        .route("/v1/rooms/{room}/mute", post(rooms::mute))
        .route("/v1/rooms/{room}/pause", post(rooms::pause))
        .route("/v1/rooms/{room}/end", post(rooms::end))
        .route("/v1/rooms/{room}/commands", post(rooms::command))
        .route("/v1/outcomes", get(matches::list))
        .route("/v1/matches", get(matches::list))
        .route("/v1/matches/{id}", get(matches::inspect))
        .route("/v1/matches/{id}/log", get(matches::log))
        .route("/v1/matches/{id}/desyncs", get(matches::desyncs))
        .route_layer(middleware::from_fn_with_state(api.clone(), guard))
        .route("/ws", get(websocket::upgrade))
        .route("/healthz", get(metrics::health).with_state(probes.clone()))
        .route("/metrics", get(metrics::metrics).with_state(probes))
        .route("/openapi.json", get(async move || spec))
        .fallback(async || Failure(StatusCode::NOT_FOUND, "there is no such route".into()))
        .layer(middleware::map_response(reply::finish))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(api)
}

async fn guard(State(api): State<Api>, request: Request, next: Next) -> Result<Response, Failure> {
    let is_loopback = api.is_loopback;
    let authority = api.run(|api| Ok(api.workers[0].with_relay(|relay, _| relay.authority())));
    admit(authority.await?.as_deref(), request.headers(), is_loopback)?;
    Ok(next.run(request).await)
}

fn admit(
    authority: Option<&dyn Authority>,
    headers: &HeaderMap,
    is_loopback: bool,
) -> Result<(), Failure> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let forbid = |cause: &str| Err(Failure(StatusCode::FORBIDDEN, cause.into()));
    let Some(authority) = authority else {
        // Any page that the operator visits could otherwise drive a relay on their machine.
        // One whose own name leads here sends no origin, but it does send that name.
        let is_rebound = is_loopback && text(header::HOST).is_some_and(|host| !is_local(host));
        return match text(header::ORIGIN).is_some() || is_rebound {
            true => forbid("a relay with no key serves no web page, and no name but localhost"),
            false => Ok(()),
        };
    };
    let refuse = |cause: String| Failure(StatusCode::UNAUTHORIZED, cause);
    let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let (_, token) = bearer
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refuse("send an admin token as `Authorization: Bearer TOKEN`".into()))?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match authority.verify(&Token(token.trim().to_owned()), now) {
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

/// `axum::serve` would set no limit on connections or on time.
async fn accept(listener: tokio::net::TcpListener, api: Api) -> io::Error {
    let router = router(api.clone());
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = match Arc::clone(&places).acquire_owned().await {
            Ok(place) => place,
            Err(closed) => return io::Error::other(closed),
        };
        let Ok((stream, peer)) = listener.accept().await else {
            // Most likely the process is out of files for the moment.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let from = (!api.config.behind_proxy).then_some(peer.ip());
        let Ok(permit) = api.limits.admit(&api.config, Kind::Http, from) else { continue };
        let stream = wire::Wire::new(stream);
        let service = TowerToHyperService::new(
            Extension((peer, stream.credit.clone())).layer(router.clone()),
        );
        tokio::spawn(async move {
            let mut http = hyper::server::conn::http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_BODY);
            let _ = tokio::time::timeout(
                CONNECTION_LIFE,
                http.serve_connection(TokioIo::new(stream), service).with_upgrades(),
            )
            .await;
            drop((place, permit));
        });
    }
}
