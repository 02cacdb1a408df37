//! A real server on a disk that misbehaves. The system tests have the routes on a sound one.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::num::NonZero;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::scheduler::DISK_THREADS;
use super::*;
use crate::store::test_disk::{Call, TestDisk, eventually, header, id, is_log};

struct Backend {
    address: SocketAddr,
    http: Http,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    _server: Server,
}

impl Backend {
    fn start(disk: &TestDisk) -> Self {
        let (store, any_port) = (disk.open(), SocketAddr::from(([127, 0, 0, 1], 0)));
        let server = Server::start(any_port, NonZero::<usize>::MIN, &Config::default(), &store);
        let (server, listener) = (server.unwrap(), TcpListener::bind(any_port).unwrap());
        let (address, http) = (listener.local_addr().unwrap(), Http::new(&server, &store));
        let ((stop, stopped), serve) = (oneshot::channel(), http.clone().serve(listener));
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                tokio::select! { error = serve => panic!("{error}"), _ = stopped => {} }
            });
        });
        Self { address, http, serving: Some((stop, thread)), _server: server }
    }

    /// A POST if there is a body. HTTP/1.0, so that no reply comes in chunks.
    fn send(&self, path: &str, body: Option<Value>) -> TcpStream {
        let method = if body.is_some() { "POST" } else { "GET" };
        let body = body.map_or(String::new(), |it| it.to_string());
        let head = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let request = format!("{method} {path} HTTP/1.0\r\n{head}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn get(&self, path: &str) -> (u16, String) {
        reply(self.send(path, None))
    }

    fn post(&self, path: &str, body: Value) -> u16 {
        reply(self.send(path, Some(body))).0
    }

    fn send_booking(&self, room: &str, number: usize) -> TcpStream {
        let booking = json!({ "room": room, "game": "g", "match_id": id(number).to_string() });
        self.send("/v1/rooms", Some(booking))
    }

    fn has_metric(&self, sample: &str) -> bool {
        self.get("/metrics").1.contains(&format!("\nframelock_{sample}\n"))
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        let (stop, thread) = self.serving.take().unwrap();
        drop((stop.send(()), thread.join()));
    }
}

fn reply(mut stream: TcpStream) -> (u16, String) {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.to_owned())
}

#[test]
fn on_a_full_disk_healthz_stays_200_and_says_so_and_readyz_gives_503() {
    let disk = TestDisk::new();
    let backend = Backend::start(&disk);
    assert_eq!(
        [backend.get("/healthz"), backend.get("/readyz")],
        [0; 2].map(|_| (200, "ok\n".into()))
    );
    disk.fill();
    eventually("the fault", || backend.get("/readyz").0 == 503);
    assert_eq!(backend.get("/readyz").1, r#"{"error":"the disk is full"}"#);
    assert_eq!(backend.get("/healthz"), (200, "degraded: the disk is full\n".into()));
    assert!(backend.has_metric("disk_fault 1"));
    assert_eq!(reply(backend.send_booking("r", 1)).0, 500);
    disk.heal();
    eventually("the recovery", || backend.get("/readyz").0 == 200);
    assert_eq!(reply(backend.send_booking("r", 1)).0, 201);
}

#[test]
fn a_match_is_counted_as_undurable_while_its_fsync_hangs_and_once_one_has_failed() {
    let disk = TestDisk::new();
    disk.add_old_log(&header("r", 1), false);
    let (backend, mut is_muted) = (Backend::start(&disk), false);
    let mut wait_until_durable = |is_durable: bool| {
        eventually("the room", || {
            // Each mute is a record in the log.
            is_muted = !is_muted;
            let mute = json!({ "name": "ada", "muted": is_muted });
            let room = reply(backend.send("/v1/rooms/r/mute", Some(mute))).1;
            serde_json::from_str::<Value>(&room).unwrap()["durable"] == is_durable
                && backend.has_metric(&format!("undurable_rooms {}", u8::from(!is_durable)))
        });
    };
    let hang = disk.hang(|call, _| call == Call::Sync);
    wait_until_durable(false);
    drop(hang);
    wait_until_durable(true);
    disk.set_fault(|call, _| match call {
        Call::Sync => Err(io::Error::other("bad sector")),
        _ => Ok(()),
    });
    wait_until_durable(false);
    eventually("the count", || !backend.has_metric("log_syncs_total{result=\"failed\"} 0"));
}

#[test]
fn booking_with_an_id_costs_the_same_among_many_ended_matches_as_among_two() {
    let [few, many] = [2, 300].map(|count| {
        let disk = TestDisk::new();
        (0..count).for_each(|number| disk.add_old_log(&header("old", number), true));
        let backend = Backend::start(&disk);
        (0..2).for_each(|_| backend.http.update_feed().unwrap());
        disk.take_calls();
        let statuses = [("new", 1000), ("new", 1000), ("old", 0), ("other", 0)]
            .map(|(room, number)| reply(backend.send_booking(room, number)).0);
        assert_eq!(statuses, [201, 200, 200, 409]);
        let is_lookup = |(call, path): &(Call, std::path::PathBuf)| {
            *call == Call::List
                || is_log(path)
                || *call == Call::Read && path.ends_with("matches-1.sqlite")
        };
        disk.take_calls().into_iter().filter(is_lookup).count()
    });
    // The store's own round of each second may fall among them, with a few calls.
    assert!(many <= few + 20, "{many} calls against {few}");
}

#[test]
fn one_id_that_is_booked_for_many_rooms_at_once_goes_to_one() {
    let disk = TestDisk::new();
    let backend = Backend::start(&disk);
    disk.set_fault(|_, _| {
        thread::sleep(Duration::from_millis(5));
        Ok(())
    });
    let requests: Vec<_> =
        (0..8).map(|room| backend.send_booking(&format!("r{room}"), 1)).collect();
    let mut statuses: Vec<_> = requests.into_iter().map(|it| reply(it).0).collect();
    statuses.sort();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409, 409, 409]);
}

#[test]
fn a_booking_that_hangs_holds_up_no_other() {
    let disk = TestDisk::new();
    let backend = Backend::start(&disk);
    let hang = disk.hang(|_, path| path.ends_with(format!("slow-{}.booking", id(1))));
    let slow = backend.send_booking("slow", 1);
    eventually("the write", || hang.calls() == 1);
    assert_eq!(reply(backend.send_booking("quick", 2)).0, 201);
    assert_eq!(backend.post("/v1/rooms/quick/kick", json!({ "name": "ada" })), 200);
    drop(hang);
    assert_eq!(reply(slow).0, 201);

    let hang = disk.hang(|call, path| call == Call::Write && path.ends_with(".lock"));
    let slow = backend.send_booking("slower", 3);
    eventually("the write", || hang.calls() == 1);
    assert_eq!(reply(backend.send_booking("quicker", 4)).0, 201);
    drop(hang);
    assert_eq!(reply(slow).0, 201);
}

#[test]
fn a_kick_in_a_filling_room_does_not_wait_for_an_earlier_one_to_be_saved() {
    let disk = TestDisk::new();
    let backend = Backend::start(&disk);
    let players = json!([{ "name": "ada" }, { "name": "bo" }]);
    assert_eq!(
        backend.post("/v1/rooms", json!({ "room": "r", "game": "g", "players": players })),
        201
    );
    let hang = disk.hang(|_, path| path.extension().is_some_and(|it| it == "booking"));
    let kicks =
        ["ada", "bo"].map(|name| backend.send("/v1/rooms/r/kick", Some(json!({ "name": name }))));
    eventually("both kicks", || {
        backend.get("/v1/rooms/r").1.matches("\"kicked\":true").count() == 2
    });
    drop(hang);
    assert_eq!(kicks.map(|it| reply(it).0), [200; 2]);
}

#[test]
fn the_health_checks_are_answered_while_a_log_that_is_being_reopened_hangs() {
    let disk = TestDisk::new();
    disk.add_old_log(&header("r", 1), false);
    let hang =
        disk.hang(|call, _| call == Call::Read && thread::current().name() == Some("worker-0"));
    let backend = Backend::start(&disk);
    eventually("the read", || hang.calls() == 1);
    assert_eq!(
        (backend.get("/healthz"), backend.get("/readyz").0),
        ((200, "starting\n".into()), 503)
    );
    drop(hang);
    eventually("the start", || backend.get("/readyz").0 == 200);
}

#[test]
fn while_the_disk_hangs_its_requests_are_bounded_and_the_rest_are_answered() {
    let disk = TestDisk::new();
    disk.add_old_log(&header("old", 0), true);
    disk.add_old_log(&header("live", 1), false);
    let backend = Backend::start(&disk);
    backend.http.update_feed().unwrap();
    let hang = disk.hang(|_, _| true);
    let requests = |number| {
        [backend.send_booking(&format!("r{number}"), number), backend.send("/v1/outcomes", None)]
    };
    let stuck: Vec<_> = (10..10 + DISK_THREADS).flat_map(requests).collect();
    eventually("the requests", || hang.calls() >= 2 * DISK_THREADS);
    eventually("the stall", || backend.get("/healthz").1 == "degraded: the disk has stalled\n");

    let live_match = format!("/v1/matches/{}", id(1));
    for path in ["/healthz", "/metrics", "/v1/rooms", "/v1/rooms/live", &live_match] {
        assert_eq!(backend.get(path).0, 200, "{path}");
    }
    assert_eq!(backend.post("/v1/rooms/live/kick", json!({ "name": "ada" })), 200);
    assert_eq!(backend.post("/v1/rooms/live/pause", json!({ "paused": true })), 200);
    assert_eq!(reply(backend.send_booking("live", 1)).0, 200);
    let refusal = (503, r#"{"error":"the disk has stalled"}"#.to_owned());
    assert_eq!(requests(1000).map(reply), [refusal.clone(), refusal]);
    drop(hang);
    assert!(stuck.into_iter().all(|it| matches!(reply(it).0, 200 | 201)));
}

#[test]
fn a_long_list_is_read_from_the_disk_only_as_fast_as_its_client_reads() {
    const LINES: usize = 1000;
    let disk = TestDisk::new();
    let line = json!({ "outcome": "x".repeat(8000) });
    std::fs::write(disk.path().join("outcomes.jsonl"), format!("{line}\n").repeat(LINES)).unwrap();
    let backend = Backend::start(&disk);
    backend.http.update_feed().unwrap();
    let stream = backend.send("/v1/outcomes?limit=1000", None);
    stream.peek(&mut [0]).unwrap();
    let reads = || disk.take_calls().iter().filter(|(call, _)| *call == Call::Read).count();
    thread::sleep(Duration::from_millis(500));
    reads();
    let page: Value = serde_json::from_str(&reply(stream).1).unwrap();
    assert!(reads() > LINES / 4, "the relay held most of the page for a client that did not read");
    assert_eq!(page, json!({ "matches": vec![line; LINES], "next": "8015000", "more": false }));
}

#[test]
fn a_request_waits_for_an_outcome_that_it_selects_and_only_so_many_may_wait() {
    let disk = TestDisk::new();
    let backend = Backend::start(&disk);
    let page = |(status, body): (u16, String)| {
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()
    };
    let play = |room: &str, player: &str| {
        let booking = json!({ "room": room, "game": "g", "players": [{ "name": player }] });
        assert_eq!(backend.post("/v1/rooms", booking), 201);
        assert_eq!(backend.post(&format!("/v1/rooms/{room}/end"), json!({})), 200);
    };
    assert_eq!(
        page(backend.get("/v1/outcomes?wait=0.05")),
        json!({ "matches": [], "next": "0", "more": false })
    );
    for wait in ["-1", "301", "NaN"] {
        assert_eq!(backend.get(&format!("/v1/outcomes?wait={wait}")).0, 422);
    }
    let places = &backend.http.0.waiting_requests;
    let _others = places.try_acquire_many(MAX_WAITING_REQUESTS as u32 - 2).unwrap();
    let [any, bo] =
        ["", "&player=bo"].map(|it| backend.send(&format!("/v1/outcomes?wait=300{it}"), None));
    eventually("both to wait", || places.available_permits() == 0);
    assert_eq!([backend.get("/v1/outcomes?wait=300").0, backend.get("/v1/outcomes").0], [503, 200]);
    play("first", "ada");
    assert_eq!(page(reply(any))["matches"][0]["room"], "first");
    play("second", "bo");
    let found = page(reply(bo));
    assert_eq!(found["matches"][0]["room"], "second");
    let after = format!("/v1/outcomes?wait=300&after={}", found["next"].as_str().unwrap());
    let abandoned = backend.send(&after, None);
    eventually("it to wait", || places.available_permits() == 1);
    drop(abandoned);
    eventually("its place to be free", || places.available_permits() == 2);
}

#[test]
fn beside_pages_it_has_its_admin_routes_only_on_loopback() {
    use hyper::service::Service;

    let backend = Backend::start(&TestDisk::new());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let statuses = [true, false].map(|is_loopback| {
        let routes = router_beside_pages(Api { is_loopback, ..backend.http.0.clone() });
        let request = axum::http::Request::get("/v1/rooms").body(axum::body::Body::empty());
        runtime.block_on(TowerToHyperService::new(routes).call(request.unwrap())).unwrap().status()
    });
    assert_eq!(statuses, [StatusCode::OK, StatusCode::NOT_FOUND]);
}
