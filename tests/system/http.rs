//! A backend, talking to a real relay.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::process::{Desk, Process, ROOT, Relay, wait_for};

const ID: &str = "0123456789abcdef0123456789abcdef";

pub(crate) struct Backend {
    pub(crate) relay: Relay,
    pub(crate) http: String,
    authorization: String,
}

pub(crate) fn token(desk: &Desk, flags: &str) -> String {
    desk.run(&format!("framelock-relay token --key relay.key {flags}")).text().trim().to_owned()
}

pub(crate) fn address_of(relay: &Process) -> String {
    wait_for("the HTTP address", || {
        Some(relay.read("out").split_once("http on ")?.1.strip_suffix('\n')?.to_owned())
    })
}

impl Backend {
    pub(crate) fn start(desk: &Desk, listen: &str, flags: &str) -> Self {
        if !desk.path("relay.key").exists() {
            desk.run("framelock-relay keygen --out relay.key").text();
        }
        let line = format!(
            "framelock-relay serve --listen {listen} --data data --key relay.key --http 127.0.0.1:0 {flags}"
        );
        Self::of(Relay::of(desk.start(&line)), &token(desk, "--name ops --role admin"))
    }

    pub(crate) fn of(relay: Relay, token: &str) -> Self {
        let http = address_of(&relay.process);
        Self { relay, http, authorization: format!("Bearer {token}") }
    }

    /// A POST if there is a body.
    pub(crate) fn raw(&self, path: &str, body: Option<&Value>) -> (u16, Vec<u8>) {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("http://{}{path}", self.http))
            .header("authorization", &self.authorization)
            .header("content-type", "application/json");
        let request = request.body(body.map(Value::to_string).unwrap_or_default()).unwrap();
        let mut response = config.build().new_agent().run(request).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_vec().unwrap())
    }

    #[track_caller]
    pub(crate) fn expect(&self, status: u16, path: &str, body: Option<Value>) -> Value {
        let (got, bytes) = self.raw(path, body.as_ref());
        let answer: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(got, status, "{path}: {answer}");
        answer
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.expect(200, path, None)
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Value {
        self.expect(200, path, Some(body))
    }

    pub(crate) fn room_when(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        wait_for("the room", || {
            serde_json::from_slice(&self.raw("/v1/rooms/r", None).1).ok().filter(&is_so)
        })
    }

    pub(crate) fn outcomes(&self, query: &str, count: usize) -> Value {
        let has_all = |page: &Value| page["matches"].as_array().unwrap().len() == count;
        wait_for("the outcomes", || {
            Some(self.get(&format!("/v1/outcomes?{query}"))).filter(has_all)
        })
    }

    pub(crate) fn bot(&self, desk: &Desk, name: &str, flags: &str) -> String {
        self.relay.bots(&format!(
            "--room r --token {} {flags}",
            token(desk, &format!("--room r --name {name}"))
        ))
    }
}

pub(crate) fn spec() -> Value {
    serde_json::from_slice(&fs::read(format!("{ROOT}/relay/openapi.json")).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn assert_has_the_fields_of(value: &Value, schema: &Value) {
    let names = |of: &Value| of.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    // A lone relay has neither.
    let mut expected = names(&schema["properties"]);
    expected.retain(|name| !name.starts_with("relay") || value.get("relay").is_some());
    assert_eq!(names(value), expected);
    assert_eq!(
        names(&value["players"][0]),
        names(&schema["properties"]["players"]["items"]["properties"])
    );
}

#[test]
fn a_backend_books_a_room_runs_its_match_through_a_restart_and_reads_how_it_ended() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--backend-rooms-only");
    desk.run(&backend.bot(&desk, "ada", "")).fails(1, "no match is being played");
    let players = json!([{ "name": "bo", "team": 4, "loadout": "bWFnZQ==" }, { "name": "ada" }, { "name": "cy" }]);
    let room = json!({ "room": "r", "game": "arena/1", "match_id": ID, "players": players, "tick_rate": 30 });
    let created = backend.expect(201, "/v1/rooms", Some(room.clone()));
    assert_eq!(backend.post("/v1/rooms", room.clone()), created);
    backend.expect(409, "/v1/rooms", Some(json!({ "room": "r", "game": "arena/1" })));
    backend.expect(
        409,
        "/v1/rooms",
        Some(json!({ "room": "s", "game": "arena/1", "match_id": ID })),
    );
    desk.run(&backend.bot(&desk, "eve", "")).fails(1, "the room is full");
    desk.run(&backend.bot(&desk, "ada", "--bots 2")).fails(2, "a token is for one client");

    let [ada, bo, cy] = [("ada", "--corrupt-at 10"), ("bo", "--frames 99999 --team 1"), ("cy", "")]
        .map(|it| desk.start(&backend.bot(&desk, it.0, it.1)));
    let live = backend.room_when(|room| room["desync_reports"] == 1);
    assert_has_the_fields_of(&live, &spec()["components"]["schemas"]["Room"]);
    let warning = "keeps its booking's team and loadout";
    wait_for("the warning", || backend.relay.process.read("err").find(warning));
    let seats = &live["players"];
    assert_eq!(
        (&seats[0]["team"], &seats[1]["desyncs"], &live["tick_rate"]),
        (&json!(4), &json!(1), &json!(30))
    );
    assert!(
        seats[0]["round_trip_ms"].is_u64()
            && backend.get("/v1/rooms?player=cy")["rooms"][0]["room"] == "r"
    );

    let command = |backend: &Backend, number| {
        backend.post("/v1/rooms/r/commands", json!({ "text": "storm", "number": number }))
    };
    [0, 0].iter().for_each(|&number| _ = command(&backend, number));
    backend.expect(409, "/v1/rooms/r/commands", Some(json!({ "text": "", "number": 5 })));
    backend.room_when(|room| room["system_commands"] == 1);
    backend.post("/v1/rooms/r/kick", json!({ "name": "cy" }));
    cy.finish().fails(1, "kicked");
    backend.post("/v1/rooms/r/mute", json!({ "name": "bo", "muted": true }));
    let paused = backend.post("/v1/rooms/r/pause", json!({ "paused": true }));
    command(&backend, 1);
    desk.run(&backend.bot(&desk, "cy", "")).fails(1, "kicked");
    let (relay, cy) = (&backend.relay.address, token(&desk, "--room r --name cy"));
    let fetch = format!("framelock-sim replay fetch --relay {relay} --room r --out cy.flk");
    desk.run(&format!("{fetch} --token {cy}")).fails(1, "kicked");

    let address = backend.relay.address.clone();
    drop(backend);
    let backend = Backend::start(&desk, &address, "");
    desk.run(&backend.bot(&desk, "cy", "")).fails(1, "kicked");
    let back = backend
        .room_when(|room| room["state"] == "paused" && room["players"][1]["presence"] == "live");
    assert_eq!((&back["frames"], &back["players"][0]["muted"]), (&paused["frames"], &json!(true)));
    command(&backend, 0);
    backend.post("/v1/rooms/r/pause", json!({ "paused": false }));
    backend
        .room_when(|room| room["system_commands"] == 2 && room["players"][0]["presence"] == "live");
    backend.post("/v1/rooms/r/end", json!({}));
    let ended = backend.get("/v1/outcomes?player=ada")["matches"][0].clone();
    let last = ada.finish().object();
    bo.finish().fails(1, "the operator ended it");

    assert_has_the_fields_of(&ended, &spec()["components"]["schemas"]["Match"]);
    assert_eq!(
        (&ended["status"], &backend.get(&format!("/v1/matches/{ID}"))),
        (&json!("stopped"), &ended)
    );
    assert_eq!(backend.post("/v1/rooms", room), ended);
    let desync = &backend.get(&format!("/v1/matches/{ID}/desyncs"))["reports"][0]["desync"];
    assert!(desync["client"] == "ada" && desync["at_fault"] == true, "{desync}");
    fs::write(desk.path("got.flk"), backend.raw(&format!("/v1/matches/{ID}/log"), None).1).unwrap();
    let tool = |name| desk.run(&format!("framelock-sim replay {name} got.flk --json")).object();
    let (verified, info) = (tool("verify"), tool("info"));
    assert_eq!((&verified["complete"], &verified["hash"]), (&json!(true), &last["hash"]));
    assert_eq!((&info["end"], &info["tick_rate"]), (&ended["status"], &json!(30)));
    assert_eq!(
        desk.run("framelock-sim replay dump got.flk").text().matches("\"storm\"").count(),
        2
    );
}

#[test]
fn the_requests_in_the_manual_work() {
    let (desk, page) = (Desk::new(), include_str!("../../docs/http.md"));
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let send = |request: &str| {
        let (method, path) = request.lines().next().unwrap().split_once(' ').unwrap();
        let body = request.split_once("\n\n").map_or("null", |(_, body)| body);
        let body = (method == "POST").then(|| serde_json::from_str(body).unwrap());
        backend.raw(path, body.as_ref()).0
    };
    let requests = page.split("```").filter_map(|block| block.strip_prefix("http\n"));
    assert_eq!(requests.map(send).collect::<Vec<_>>(), [201, 200, 200]);
    assert_eq!(backend.get("/v1/matches?player=bo")["matches"][0]["room"], "final");
}

#[test]
fn a_booked_match_that_nobody_came_to_verifies() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    backend.expect(201, "/v1/rooms", Some(json!({ "room": "r", "game": "arena/1" })));
    backend.post("/v1/rooms/r/end", json!({}));
    let verify = format!("framelock-sim replay verify {} --json", desk.matches()[0]);
    assert_eq!(desk.run(&verify).object()["frames"], 0);
}

#[test]
fn the_feed_can_be_resumed_and_gets_what_a_crash_kept_out_of_it() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--abandon-timeout 0.2");
    for room in ["a", "b", "c"] {
        backend.expect(201, "/v1/rooms", Some(json!({ "room": room, "game": "g" })));
    }
    let all = backend.outcomes("", 3)["matches"].clone();
    let first = backend.get("/v1/outcomes?limit=1");
    assert_eq!(
        (&first["matches"][0]["status"], &first["more"]),
        (&json!("abandoned"), &json!(true))
    );
    drop(backend);
    let catalog = fs::read(desk.path("data/outcomes.jsonl")).unwrap();
    fs::write(desk.path("data/outcomes.jsonl"), &catalog[..catalog.len() - 9]).unwrap();

    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let rest = backend.outcomes(&format!("after={}", first["next"].as_str().unwrap()), 2);
    assert_eq!(rest["matches"].as_array().unwrap()[..], all.as_array().unwrap()[1..]);
    backend.outcomes(&format!("after={}", rest["next"].as_str().unwrap()), 0);
    for query in ["after=3", "after=x", "after=18446744073709551615", "limit=0", "limit=1001"] {
        backend.expect(422, &format!("/v1/outcomes?{query}"), None);
    }
}

#[test]
fn the_feed_gets_a_match_that_ended_while_it_could_not_be_written() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--abandon-timeout 0.2");
    let feed = desk.path("data/outcomes.jsonl");
    wait_for("the feed", || fs::remove_file(&feed).ok());
    fs::create_dir(&feed).unwrap();
    backend.expect(201, "/v1/rooms", Some(json!({ "room": "r", "game": "g" })));
    wait_for("the error", || backend.relay.process.read("err").find("cannot add to"));
    fs::remove_dir(&feed).unwrap();
    assert_eq!(backend.outcomes("", 1)["matches"][0]["room"], "r");
}

#[test]
fn a_match_that_was_ended_stays_so_if_the_relay_dies_before_its_end_record() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let bot = desk.start(&backend.bot(&desk, "ada", "--players 1"));
    backend.room_when(|room| room["state"] == "playing");
    backend.post("/v1/rooms/r/end", json!({}));
    backend.outcomes("", 1);
    drop((backend, bot));
    let log = fs::File::options().write(true).open(desk.path(&desk.matches()[0])).unwrap();
    log.set_len(log.metadata().unwrap().len() - 1).unwrap();
    fs::remove_file(desk.path("data/outcomes.jsonl")).unwrap();

    let backend = Backend::start(&desk, "127.0.0.1:0", "--abandon-timeout 1");
    assert_eq!(backend.outcomes("", 1)["matches"][0]["status"], "stopped");
}

#[test]
fn every_route_in_the_openapi_file_is_served_and_all_but_the_public_ones_need_an_admin() {
    let desk = Desk::new();
    let mut backend = Backend::start(&desk, "127.0.0.1:0", "");
    let bearer = |flags| format!("Bearer {}", token(&desk, flags));
    let cases = [
        (String::new(), 401),
        (bearer("--name a --role admin --ttl 0"), 401),
        (bearer("--room r --name a"), 403),
    ];
    let (spec, mut operations) = (backend.get("/openapi.json"), 0);
    for (authorization, refused) in cases {
        backend.authorization = authorization;
        for (path, methods) in spec["paths"].as_object().unwrap() {
            for (method, operation) in methods.as_object().unwrap() {
                let path = path.replace("{room}", "r").replace("{id}", ID);
                let (status, _) = backend.raw(&path, (method == "post").then_some(&json!({})));
                assert_eq!(
                    status,
                    match path.as_str() {
                        "/ws" => 400,
                        _ if operation["security"] == json!([]) => 200,
                        _ => refused,
                    },
                    "{path}"
                );
                operations += 1;
            }
        }
    }
    assert_eq!(operations, 3 * 19);
}

#[test]
fn odd_names_stay_text_and_input_just_past_a_limit_is_refused() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--max-rooms 5");
    let book = |status, room: &str| {
        backend.expect(
            status,
            "/v1/rooms",
            Some(json!({ "room": room, "game": "g", "players": [{ "name": room }] })),
        )
    };
    for (room, path) in
        [("../x", "..%2Fx"), ("<script>", "%3Cscript%3E"), ("名前", "%E5%90%8D%E5%89%8D")]
    {
        book(201, room);
        assert_eq!(backend.get(&format!("/v1/rooms/{path}"))["players"][0]["name"], room);
    }
    assert!(book(422, &"x".repeat(10_000))["error"].as_str().unwrap().ends_with("the limit is 64"));
    [(422, "a\nb"), (422, &"x".repeat(65)), (201, &"x".repeat(64)), (201, "r"), (503, "s")]
        .iter()
        .for_each(|it| _ = book(it.0, it.1));
    book(413, &"x".repeat(33_000));
    let misspelt =
        backend.expect(422, "/v1/rooms", Some(json!({ "room": "t", "game": "g", "seets": 2 })));
    assert!(misspelt["error"].as_str().unwrap().contains("seets"));
    backend.expect(422, "/v1/rooms/r/commands", Some(json!({ "text": "x".repeat(8193) })));
    backend.expect(409, "/v1/rooms/r/commands", Some(json!({ "text": "x".repeat(8192) })));

    let page = backend.get("/v1/rooms?limit=3");
    assert_eq!(
        (&page["next"], &backend.get("/v1/rooms?after=r")["rooms"][1]["room"]),
        (&json!("r"), &json!("名前"))
    );
    backend.post("/v1/rooms/..%2Fx/end", json!({}));
    assert_eq!(backend.outcomes("", 1)["matches"][0]["room"], "../x");
    assert_eq!((fs::read_dir(desk.path("")).unwrap().count(), desk.matches().len()), (2, 1));
    let metrics = String::from_utf8(backend.raw("/metrics", None).1).unwrap();
    assert!(metrics.contains("\nframelock_rooms 4\n") && !metrics.contains("script"), "{metrics}");
}

#[test]
fn a_booking_and_its_kicks_outlast_a_restart_while_the_room_fills() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let players = json!([{ "name": "bo", "team": 4 }, { "name": "ada" }]);
    let booking = json!({ "room": "r", "game": "arena/1", "players": players, "tick_rate": 30 });
    let id = backend.expect(201, "/v1/rooms", Some(booking))["match_id"].clone();
    backend.post("/v1/rooms/r/kick", json!({ "name": "cy" }));
    backend.expect(409, &format!("/v1/matches/{}/log", id.as_str().unwrap()), None);
    let ada = desk.start(&backend.bot(&desk, "ada", "--players 5 --frames 30"));
    backend.room_when(|room| room["players"][1]["presence"] == "waiting");
    let address = backend.relay.address.clone();
    drop(backend);
    fs::write(desk.path("data/torn.booking"), "{\"room\":").unwrap();

    let backend = Backend::start(&desk, &address, "");
    desk.run(&backend.bot(&desk, "cy", "")).fails(1, "kicked");
    let bo = desk.run(&backend.bot(&desk, "bo", "--frames 30")).object();
    assert_eq!((&bo["seat"], &bo["hash"]), (&json!(0), &ada.finish().object()["hash"]));
    let ended = &backend.outcomes("", 1)["matches"][0];
    assert_eq!((&ended["match_id"], &ended["tick_rate"]), (&id, &json!(30)));
    assert!(!desk.path(&desk.matches()[0]).with_extension("booking").exists());
    assert!(backend.relay.process.read("err").contains("cannot restore a booking"));
}

#[cfg(unix)]
#[test]
fn the_feed_gets_a_match_before_a_stop_and_before_retention_deletes_it() {
    let desk = Desk::new();
    let feed = || fs::read_to_string(desk.path("data/outcomes.jsonl")).unwrap().lines().count();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let bot = desk.start(&backend.bot(&desk, "ada", "--players 1 --frames 60"));
    backend.room_when(|room| room["state"] == "playing");
    backend.relay.process.signal(nix::sys::signal::Signal::SIGTERM);
    bot.finish().text();
    backend.relay.process.finish().text();
    assert_eq!(feed(), 1);

    fs::remove_file(desk.path("data/outcomes.jsonl")).unwrap();
    let log = fs::File::options().write(true).open(desk.path(&desk.matches()[0])).unwrap();
    log.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    let _backend = Backend::start(&desk, "127.0.0.1:0", "--retention-days 1");
    wait_for("the deletion", || desk.matches().is_empty().then_some(()));
    assert_eq!(feed(), 1);
}

#[test]
fn a_restored_booking_outranks_its_rooms_last_match_and_an_old_one_ends_as_abandoned() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let bot = desk.start(&backend.bot(&desk, "ada", "--players 1"));
    backend.room_when(|room| room["state"] == "playing");
    drop((backend, bot));
    let book = |room: &str, id: &str| {
        let path = desk.path(format!("data/{room}-{id}.booking"));
        fs::write(&path, json!({ "room": room, "game": "g", "match_id": id }).to_string()).unwrap();
        fs::File::options().write(true).open(path).unwrap()
    };
    book("r", ID);
    fs::write(desk.path(format!("data/r-{ID}.flk")), "").unwrap();
    book("old", &"1".repeat(32)).set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();

    let backend = Backend::start(&desk, "127.0.0.1:0", "--max-rooms 1");
    assert_eq!(backend.get("/v1/rooms/r")["match_id"], ID);
    let ended = &backend.outcomes("", 1)["matches"][0];
    assert_eq!((&ended["room"], &ended["status"]), (&json!("old"), &json!("abandoned")));
}
