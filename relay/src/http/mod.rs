//! The HTTP interface, for the operator and for browsers. `openapi.json` describes it.

mod auth;
mod connection;
#[cfg(feature = "fleet")]
mod fleet;
mod forwarded;
mod matches;
mod metrics;
mod reply;
mod rooms;
mod scheduler;
mod streaming;
#[cfg(test)]
mod tests;
mod tunnel;
mod websocket;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tower_layer::Layer;

use crate::config::Config;
use crate::control::{Control, Records, StepResult};
use crate::net::{ConnectionLimits, Kind};
use crate::server::{Server, Worker};
use crate::store::{BackendStore, DiskStore};
use connection::Timeouts;
use reply::Failure;
use scheduler::{Scheduler, Work};

/// Bytes in a request's body: a booking of 128 seats with their loadouts fits.
const MAX_BODY: usize = 64 * 1024;
/// Further bytes in a booking, for its origin's file: the largest state fits, in base64.
const MAX_ORIGIN: usize = 24 << 20;
/// Connections at once, not counting WebSockets. More wait in the system's queue.
const MAX_CONNECTIONS: usize = 1024;
/// With fewer places than this left, idle connections give theirs up.
const FEW_PLACES: usize = MAX_CONNECTIONS / 4;
/// Downloads and long lists being read at once. One more gets 503, so that slow readers leave
/// connections for other requests.
const MAX_LONG_REPLIES: usize = 512;
/// Requests that wait for an outcome at once. One more gets 503, for the same reason.
const MAX_WAITING_REQUESTS: usize = 256;
/// How often the matches that have ended are handed to the feed.
const FEED_INTERVAL: Duration = Duration::from_millis(100);

/// What every handler has.
#[derive(Clone)]
struct Api {
    control: Control,
    scheduler: Arc<Scheduler>,
    long_replies: Arc<Semaphore>,
    waiting_requests: Arc<Semaphore>,
    /// For the datagrams of WebSockets.
    workers: Arc<[Arc<Worker>]>,
    limits: ConnectionLimits,
    /// As it was at the start, so its keys may be old.
    config: Arc<Config>,
    is_loopback: bool,
    #[cfg(feature = "fleet")]
    peers: Option<fleet::Peers>,
}

impl Api {
    fn new(server: &Server, store: &DiskStore) -> Self {
        let store = BackendStore::new(store);
        store.start_feed();
        Self::with_records(server, Arc::new(store))
    }

    fn with_records(server: &Server, records: Arc<dyn Records>) -> Self {
        Self {
            control: Control::new(server.relays(), records),
            scheduler: Scheduler::new().into(),
            long_replies: Semaphore::new(MAX_LONG_REPLIES).into(),
            waiting_requests: Semaphore::new(MAX_WAITING_REQUESTS).into(),
            workers: server.workers.clone().into(),
            limits: server.limits.clone(),
            config: server.config.clone().into(),
            is_loopback: false,
            #[cfg(feature = "fleet")]
            peers: None,
        }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: Work,
        call: impl FnOnce(Control) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let control = self.control.clone();
        self.scheduler.run(work, || call(control)).await
    }

    async fn run_steps<T: Send + 'static>(
        &self,
        call: impl FnOnce(Control) -> StepResult<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let control = self.control.clone();
        self.scheduler.run_steps(|| call(control)).await
    }
}

/// A server's HTTP interface, and the feed of outcomes behind it.
#[derive(Clone)]
pub struct Http(Api);

impl Http {
    /// `store` is the one with which `server` was started.
    pub fn new(server: &Server, store: &DiskStore) -> Self {
        Self(Api::new(server, store))
    }

    /// One that answers for a whole fleet. `server` was started in it.
    #[cfg(feature = "fleet")]
    #[doc(hidden)]
    pub fn in_fleet(server: &Server, fleet: &crate::Fleet) -> io::Result<Self> {
        BackendStore::new(fleet.disk()).start_probing();
        let peers = Some(fleet::Peers::new(fleet.clone())?);
        Ok(Self(Api { peers, ..Api::with_records(server, Arc::new(fleet.clone())) }))
    }

    /// Serves until the future is dropped, which needs a tokio runtime.
    ///
    /// If the server has no keys, whoever can reach `listener` may do anything.
    pub async fn serve(self, listener: TcpListener) -> io::Error {
        self.serve_routes(listener, router).await
    }

    /// For `framelock-web`: also serves `pages`. Beyond loopback, `/ws` is its only route besides.
    #[doc(hidden)]
    pub async fn serve_with_pages(self, listener: TcpListener, pages: Router) -> io::Error {
        self.serve_routes(listener, |api| router_beside_pages(api).merge(pages)).await
    }

    /// For `framelock-web`: what `GET /v1/rooms/{room}` gives, if the room exists.
    #[doc(hidden)]
    pub async fn room(&self, room: &'static str) -> Option<serde_json::Value> {
        self.0.run(Work::Rooms, |control| control.room(room)).await.ok()?.ok()
    }

    async fn serve_routes(
        self,
        listener: TcpListener,
        routes: impl FnOnce(Api) -> Router,
    ) -> io::Error {
        let is_loopback = listener.local_addr().is_ok_and(|it| it.ip().is_loopback());
        let api = Api { is_loopback, ..self.0 };
        match listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpListener::from_std(listener))
        {
            Ok(listener) => {
                let accepting = accept(listener, routes(api.clone()), api.clone());
                tokio::join!(accepting, collect_ended(api)).0
            }
            Err(error) => error,
        }
    }

    /// Returns once the feed has every ended match in the folder, which serving brings about in
    /// the background. Call it before deleting logs by other means than
    /// [`DiskStore::delete_older_than`]. It blocks, and waits for an index that is being built.
    pub fn update_feed(&self) -> io::Result<()> {
        self.0.control.update_feed()
    }
}

fn router(api: Api) -> Router {
    let spec = ([(header::CONTENT_TYPE, "application/json")], include_str!("../../openapi.json"));
    let book = post(rooms::book).layer(DefaultBodyLimit::max(MAX_BODY + MAX_ORIGIN));
    let admin = Router::new()
        .route("/v1/rooms", book.get(rooms::list))
        .route("/v1/rooms/{room}", get(rooms::inspect))
        .route("/v1/rooms/{room}/kick", post(rooms::kick))
        .route("/v1/rooms/{room}/mute", post(rooms::mute))
        .route("/v1/rooms/{room}/substitute", post(rooms::substitute))
        .route("/v1/rooms/{room}/pause", post(rooms::pause))
        .route("/v1/rooms/{room}/end", post(rooms::end))
        .route("/v1/rooms/{room}/commands", post(rooms::command))
        .route("/v1/outcomes", get(matches::list))
        .route("/v1/matches", get(matches::list))
        .route("/v1/matches/{id}", get(matches::inspect))
        .route("/v1/matches/{id}/log", get(matches::log))
        .route("/v1/matches/{id}/desyncs", get(matches::desyncs));
    #[cfg(feature = "fleet")]
    let admin = admin.route_layer(middleware::from_fn_with_state(api.clone(), fleet::route));
    admin
        .route_layer(middleware::from_fn_with_state(api.clone(), auth::require_admin))
        .route("/ws", get(websocket::upgrade))
        .route("/healthz", get(metrics::health))
        .route("/readyz", get(metrics::readiness))
        .route("/metrics", get(metrics::metrics))
        .route("/openapi.json", get(async move || spec))
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "there is no such route"))
        .layer(middleware::map_response(reply::finish))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(api)
}

fn router_beside_pages(api: Api) -> Router {
    match api.is_loopback {
        true => router(api),
        false => Router::new().route("/ws", get(websocket::upgrade)).with_state(api),
    }
}

async fn collect_ended(api: Api) {
    loop {
        // It fails only by a panic, which has been logged.
        let _ = api.run(Work::Rooms, |control| control.collect_ended()).await;
        tokio::time::sleep(FEED_INTERVAL).await;
    }
}

/// `axum::serve` would set no limit on connections or on time.
async fn accept(listener: tokio::net::TcpListener, router: Router, api: Api) -> io::Error {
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
        let from = (api.config.proxies() == 0).then_some(peer.ip());
        let Ok(permit) = api.limits.admit(&api.config, Kind::Http, from) else { continue };
        // It works without this.
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(Extension(peer).layer(router.clone()));
        let (timeouts, places) = (Timeouts::new(api.config.http_idle_timeout), places.clone());
        tokio::spawn(async move {
            let is_crowded = || places.available_permits() < FEW_PLACES;
            connection::serve(stream, service, timeouts, is_crowded).await;
            drop((place, permit));
        });
    }
}
