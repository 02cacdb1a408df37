//! Relays that die, freeze and are replaced, and a database that stops.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Fleet, files_in};
use crate::process::wait_for;
use crate::webhook::{Receiver, secret};

const ADOPTED: &str = "fleet_moves_total{kind=\"adopted\"}";

#[test]
#[ignore = "it needs PostgreSQL"]
fn matches_outlive_a_relay_and_its_folder_over_udp_and_websocket() {
    for is_websocket in [false, true] {
        let receiver = Receiver::new(200);
        let mut fleet = Fleet::of_three(&format!(
            "--webhook http://{} --webhook-secret {}",
            receiver.address,
            secret(0)
        ));
        let first = &fleet.relays[0];
        let address = if is_websocket {
            format!("ws://{}/ws", first.http)
        } else {
            first.relay.address.clone()
        };
        let bots = fleet.desk.start(&format!(
            "framelock-sim bots --json --relay {address} --room r --rooms 3 --frames 400"
        ));
        wait_for("play", || (fleet.metric(0, "frames_total") > 300).then_some(()));
        fleet.relays.remove(0);
        fs::remove_dir_all(fleet.desk.path("data0")).unwrap();
        let bots = fleet.verify(bots, 3);
        assert!(
            bots.iter()
                .all(|bot| bot["transport"] == if is_websocket { "websocket" } else { "udp" })
        );
        assert_eq!(fleet.metric(0, ADOPTED) + fleet.metric(1, ADOPTED), 3);
        for room in ["r-0", "r-1", "r-2"] {
            receiver
                .posts_when(|post| post.body["type"] == "match.ended" && post.body["room"] == room);
        }
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn replacing_every_relay_in_turn_ends_no_match_and_keeps_a_booking_with_its_kick() {
    let mut fleet = Fleet::of_three("--drain-timeout 100");
    fleet.relays[0].expect(
        201,
        "/v1/rooms",
        Some(json!({ "room": "later", "game": "g/1", "players": [{ "name": "a" }] })),
    );
    fleet.relays[1].post("/v1/rooms/later/kick", json!({ "name": "a" }));
    let bots = fleet.bots(0, "--room r --frames 450");
    for frame in [30, 90, 150] {
        fleet.wait_for_frame(frame);
        fleet.add("");
        let old = fleet.relays.remove(0).relay.process;
        old.signal(Signal::SIGTERM);
        old.finish().text();
    }
    fleet.verify(bots, 1);
    assert_eq!((0..3).map(|relay| fleet.metric(relay, ADOPTED)).sum::<u64>(), 0);
    assert_eq!(fleet.relays[0].get("/v1/rooms/later")["players"][0]["kicked"], true);
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_frozen_owner_that_wakes_writes_nothing() {
    let fleet = Fleet::of_three("");
    let bots = fleet.bots(2, "--room r --frames 400");
    let owner = fleet.wait_for_frame(60)["relay"].clone();
    fleet.relays[2].relay.process.signal(Signal::SIGSTOP);
    wait_for("an adoption", || {
        (fleet.metric(0, ADOPTED) + fleet.metric(1, ADOPTED) > 0).then_some(())
    });
    fleet.relays[0].room_when(|room| room["relay"].is_string() && room["relay"] != owner);
    let written =
        || fleet.database.count("SELECT sum(length(bytes)) FROM framelock_chunks WHERE lease = 0");
    let before = written();
    fleet.relays[2].relay.process.signal(Signal::SIGCONT);
    wait_for("it to notice", || {
        (fleet.metric(2, "fleet_moves_total{kind=\"lost\"}") == 1).then_some(())
    });
    assert_eq!((written(), fleet.metric(2, "rooms")), (before, 0));
    fleet.verify(bots, 1);
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_relay_that_returns_deletes_its_copy_of_a_match_that_others_have_finished() {
    let mut fleet = Fleet::of_three("");
    let bots = fleet.bots(0, "--room r --frames 120");
    fleet.wait_for_frame(30);
    fleet.relays.remove(0);
    fleet.verify(bots, 1);
    let has_log = || !files_in(&fleet.desk.path("data0"), "flk").is_empty();
    assert!(has_log());
    let _again = fleet.serve("data0", "");
    wait_for("the copy to go", || (!has_log()).then_some(()));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_match_plays_to_its_end_without_the_database_and_is_stored_even_after_a_restart() {
    let mut fleet = Fleet::of_three("");
    let bots = fleet.bots(0, "--room r --frames 240");
    fleet.wait_for_frame(30);
    fleet.database.stop();
    wait_for("it to notice", || (fleet.metric(1, "fleet_database_up") == 0).then_some(()));
    fleet.bots(1, "--room other").finish().fails(1, "cannot reach its fleet's database");
    let refusal =
        fleet.relays[1].expect(503, "/v1/rooms", Some(json!({ "room": "x", "game": "g/1" })));
    assert!(refusal["error"].as_str().unwrap().contains("database"), "{refusal}");
    wait_for("the end", || {
        fleet.relays[0].relay.process.read("err").contains("the match ended").then_some(())
    });
    let old = fleet.relays.remove(0).relay.process;
    old.signal(Signal::SIGINT);
    old.finish().fails(1, "the last frames are only in");
    fleet.database.start();
    let _again = fleet.serve("data0", "");
    assert!(fleet.verify(bots, 1).iter().all(|bot| bot["reconnects"] == 0));
}
