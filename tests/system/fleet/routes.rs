//! A backend and its players, who may ask any relay.

use std::collections::BTreeSet;
use std::process::Command;
use std::{fs, thread};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::Fleet;
use super::services::{PASSWORD, agent};
use crate::http::{Backend, assert_has_the_fields_of, spec, token};
use crate::process::{Desk, Process, ROOT, Relay, wait_for};

fn booking(room: &str, region: &str) -> Option<Value> {
    Some(json!({ "room": room, "game": "g/1", "region": region }))
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn bookings_go_to_a_relay_with_room_in_their_region_and_any_relay_lists_them_all() {
    let mut fleet = Fleet::empty();
    ["--region eu", "--region us --max-rooms 2", "--region us --max-rooms 2"]
        .iter()
        .for_each(|it| fleet.add(it));
    wait_for("the others", || (fleet.metric(0, "fleet_relays") == 3).then_some(()));
    let [eu, a, b] = &fleet.relays[..] else { unreachable!() };
    let owners = ["r1", "r2", "r/3", "r4"]
        .map(|room| eu.expect(201, "/v1/rooms", booking(room, "us"))["relay"].clone());
    assert!(
        [a, b]
            .iter()
            .all(|it| owners.iter().filter(|owner| **owner == it.relay.address).count() == 2)
    );
    eu.expect(503, "/v1/rooms", booking("r5", "us"));
    assert!(
        a.expect(503, "/v1/rooms", booking("r5", "mars"))["error"]
            .as_str()
            .unwrap()
            .contains("mars")
    );
    a.expect(409, "/v1/rooms", booking("r1", "eu"));
    let repeatable =
        json!({ "room": "r0", "game": "g/1", "region": "eu", "match_id": "1".repeat(32) });
    assert_eq!(a.expect(201, "/v1/rooms", Some(repeatable.clone()))["relay"], eu.relay.address);
    b.post("/v1/rooms", repeatable);
    assert_eq!(b.get(&format!("/v1/matches/{}", "1".repeat(32)))["room"], "r0");
    let seated = json!({ "room": "z", "game": "g/1", "players": [{ "name": "ann" }] });
    assert_has_the_fields_of(
        &eu.expect(201, "/v1/rooms", Some(seated)),
        &spec()["components"]["schemas"]["Room"],
    );
    assert_eq!(eu.get("/v1/rooms/r%2F3")["relay"], owners[2]);
    let page = |query: &str| {
        let page = b.get(&format!("/v1/rooms?limit=3&{query}"));
        json!([
            Vec::from_iter(page["rooms"].as_array().unwrap().iter().map(|it| &it["room"])),
            page["next"]
        ])
    };
    assert_eq!(
        [page(""), page("after=r1")],
        [json!([["r/3", "r0", "r1"], "r1"]), json!([["r2", "r4", "z"], null])]
    );
    for (status, path) in [
        (404, "/v1/rooms/none"),
        (404, "/v1/rooms/%00"),
        (200, "/v1/outcomes?player=%00"),
        (422, "/v1/outcomes?after=9"),
        (422, "/v1/rooms?limit=0"),
    ] {
        eu.expect(status, path, None);
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_room_can_be_booked_again_as_soon_as_its_match_has_ended_whatever_its_name() {
    let mut fleet = Fleet::empty();
    ["--region eu", "--region us"].iter().for_each(|it| fleet.add(it));
    wait_for("the other", || (fleet.metric(0, "fleet_relays") == 2).then_some(()));
    let [eu, us] = &fleet.relays[..] else { unreachable!() };
    eu.expect(201, "/v1/rooms", booking("..", "us"));
    assert_eq!(eu.get("/v1/rooms/%2E%2E")["room"], "..");
    for (room, asked) in [("a", eu), ("b", us)] {
        let bots = fleet.bots(1, &format!("--room {room} --frames 20"));
        let ended =
            |line: &str| line.contains("the match ended") && line.contains(&format!("\"{room}\""));
        wait_for("the end", || us.relay.process.read("err").lines().any(ended).then_some(()));
        assert_eq!(asked.expect(201, "/v1/rooms", booking(room, "eu"))["relay"], eu.relay.address);
        bots.finish().text();
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_relay_whose_advertised_url_leads_to_another_is_named_and_gets_no_booking() {
    let mut fleet = Fleet::empty();
    fleet.add("--region eu");
    fleet.add(&format!("--region us --advertise-http http://{}", fleet.relays[0].http));
    wait_for("the other", || (fleet.metric(0, "fleet_relays") == 2).then_some(()));
    for body in [booking("r", "us"), None] {
        let refusal = fleet.relays[0].expect(503, "/v1/rooms", body);
        assert!(refusal["error"].as_str().unwrap().contains("--advertise-http"), "{refusal}");
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn tokens_tickets_and_orders_work_through_any_relay_and_outlast_the_owner() {
    let mut fleet = Fleet::empty();
    fleet.desk.run("framelock-relay keygen --out relay.key").text();
    let admin = token(&fleet.desk, "--name ops --role admin");
    let start = |it| Backend::of(Relay::of(fleet.serve(it, "--key relay.key")), &admin);
    fleet.relays = ["a", "b", "c"].map(start).into();
    let ann = fleet.desk.start(&fleet.relays[2].bot(&fleet.desk, "ann", ""));
    fleet.relays[0].room_when(|room| room["players"][0]["name"] == "ann");
    let bob = fleet.desk.start(&fleet.relays[1].bot(&fleet.desk, "bob", ""));
    fleet.wait_for_frame(30);
    let download = format!(
        "framelock-sim replay fetch --relay {} --room r --out live.flk --token {admin}",
        fleet.relays[0].relay.address
    );
    fleet.desk.run(&download).text();
    fleet.relays[0].post("/v1/rooms/r/kick", json!({ "name": "bob" }));
    fleet.relays.pop();
    bob.finish().fails(1, "kicked");
    fleet.relays[1].room_when(|room| room["players"][0]["presence"] == "live");
    fleet.desk.run(&fleet.relays[0].bot(&fleet.desk, "bob", "")).fails(1, "kicked");
    thread::scope(|scope| {
        let waiting = scope.spawn(|| fleet.relays[0].get("/v1/outcomes?wait=100&player=ann"));
        fleet.relays[1].post("/v1/rooms/r/end", json!({}));
        assert_eq!(fleet.relays[1].get("/v1/outcomes")["matches"][0]["status"], "stopped");
        assert_eq!(waiting.join().unwrap()["matches"][0]["room"], "r");
    });
    assert_eq!(ann.finish().object()["reconnects"], 1);
    fleet.desk.run(&download.replace("live.flk", "ended.flk")).text();
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_reader_of_the_feed_misses_none_of_the_matches_that_end_at_once_on_three_relays() {
    let fleet = Fleet::of_three("");
    let all = [0, 1, 2].map(|relay| {
        fleet.bots(relay, &format!("--room r{relay} --rooms 12 --players 1 --frames 20"))
    });
    let (mut rooms, mut after) = (Vec::new(), String::new());
    wait_for("36 outcomes", || {
        let page =
            fleet.relays[rooms.len() % 3].get(&format!("/v1/outcomes?limit=5&after={after}"));
        rooms.extend(page["matches"].as_array().unwrap().iter().map(|it| it["room"].to_string()));
        after = page["next"].as_str().unwrap().to_owned();
        (rooms.len() >= 36).then_some(())
    });
    all.into_iter().for_each(|bots| _ = bots.finish().text());
    rooms.sort();
    rooms.dedup();
    assert_eq!((rooms.len(), after.as_str()), (36, "36"));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn the_databases_certificate_is_checked_and_its_password_is_never_shown() {
    let mut fleet = Fleet::empty();
    let (url, root) = (fleet.database.url(), fleet.database.desk.path("root.pem"));
    let other = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(fleet.desk.path("other.pem"), other.cert.pem()).unwrap();
    let secure = format!("{url}?sslmode=verify-full&sslrootcert={}", root.display());
    fleet.variables = vec![("RUST_LOG", "trace".into())];
    for (url, cause) in [
        (format!("{url}?sslmode=require"), "certificate"),
        (format!("{url}?sslrootcert=other.pem"), "certificate"),
        (secure.replace("localhost", "127.0.0.1"), "certificate"),
        (url.replace("@localhost", "x@localhost"), "password authentication failed"),
    ] {
        let failed = fleet.serve("data", &format!("--fleet {url}")).finish();
        assert!(!failed.err.contains(&PASSWORD[4..]));
        failed.fails(1, cause);
    }
    fleet.add(&format!("--fleet {secure}"));
    fleet.verify(fleet.bots(0, "--room r --frames 30"), 1);
    let of_relay = "SELECT count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'framelock-relay' AND";
    assert!(
        fleet.database.count(&format!("{of_relay} ssl")) > 0
            && fleet.database.count(&format!("{of_relay} NOT ssl")) == 0
    );
    assert!(!fleet.relays[0].relay.process.read("err").contains(&PASSWORD[4..]));
}

#[test]
fn settings_that_cannot_work_in_a_fleet_are_refused_with_their_cause() {
    let desk = Desk::new();
    let fleet = "--fleet postgres://u:hunter2@127.0.0.1:1/d";
    for (flags, code, cause) in [
        (format!("--listen 127.0.0.1:0 {fleet}"), 2, "needs --http"),
        (format!("--listen 0.0.0.0:0 --open --http 127.0.0.1:0 {fleet}"), 2, "--advertise"),
        ("--listen 127.0.0.1:0 --region eu".into(), 2, "need --fleet"),
        ("--listen 127.0.0.1:0 --advertise host".into(), 2, "HOST:PORT"),
        ("--listen 127.0.0.1:0 --advertise-websocket http://host".into(), 2, "ws://"),
        (format!("--listen 127.0.0.1:0 {}", &fleet[8..]), 2, "give it to --fleet"),
        (
            format!("--listen 127.0.0.1:0 --http 127.0.0.1:0 {fleet} --archive bucket"),
            1,
            "s3://BUCKET",
        ),
    ] {
        let failed = desk.run(&format!("framelock-relay serve --data data {flags}"));
        assert!(!failed.err.contains("hunter2"));
        failed.fails(code, cause);
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn the_local_fleet_plays_and_has_each_metric_that_the_alerts_and_the_dashboard_name() {
    let desk = Desk::new();
    let mut script = Command::new(format!("{ROOT}/deploy/local-fleet"));
    let script = Process::start(
        script.env("RELAY", desk.command("framelock-relay").get_program()).env("PORT", "0"),
    );
    let addresses = |prefix: &str| {
        wait_for("three relays", || {
            let all = Vec::from_iter(
                script
                    .read("out")
                    .lines()
                    .filter_map(|it| Some(it.strip_prefix(prefix)?.to_owned())),
            );
            (all.len() == 3).then_some(all)
        })
    };
    let bots = addresses("listening on ").into_iter().map(|it| {
        desk.start(&format!(
            "framelock-sim bots --json --relay {it} --room r --players 3 --bots 1 --frames 30"
        ))
    });
    let bots = Vec::from_iter(bots).into_iter().map(Process::finish).collect::<Vec<_>>();
    let metrics = agent()
        .get(format!("http://{}/metrics", addresses("http on ")[0]))
        .call()
        .map(|mut it| it.body_mut().read_to_string());
    script.signal(Signal::SIGTERM);
    script.finish().text();
    let (hashes, metrics) = (
        BTreeSet::from_iter(bots.into_iter().map(|it| it.object()["hash"].to_string())),
        metrics.unwrap().unwrap(),
    );
    let names = |text: &str| {
        let words = text.split(|it: char| it != '_' && !it.is_ascii_lowercase());
        BTreeSet::from_iter(words.filter(|it| it.starts_with("framelock_")).map(str::to_owned))
    };
    assert_eq!(hashes.len(), 1);
    for file in ["deploy/alerts.yml", "deploy/dashboard.json"] {
        let used = names(&fs::read_to_string(format!("{ROOT}/{file}")).unwrap());
        assert!(!used.is_empty() && used.is_subset(&names(&metrics)), "{file}");
    }
}
