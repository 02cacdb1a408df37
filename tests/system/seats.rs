//! Local players, substitutes and saved games, through the commands and the HTTP API.

use std::fs;

use framelock_protocol::token::to_base64;
use serde_json::{Value, json};

use crate::http::{Backend, assert_has_the_fields_of, spec, token};
use crate::process::Desk;

#[test]
fn bots_with_local_players_print_a_line_for_each() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let bots =
        relay.bots("--room r --players 4 --local-players 2 --name n --frames 200 --predict 8");
    let lines = desk.run(&bots).objects();
    let log = desk.verified("--to 200");
    let mut names: Vec<_> = lines.iter().map(|it| it["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["n-0", "n-1", "n-2", "n-3"]);
    for line in &lines {
        let seat = line["seat"].as_u64().unwrap() as usize;
        assert_eq!(
            (&line["hash"], &line["commands_applied"]),
            (&log["hash"], &log["commands"][seat])
        );
    }
    desk.run(&relay.bots("--room s --local-players 3 --bots 1"))
        .fails(1, "3 local players do not fit 2 seats");
    desk.run(&relay.bots("--room s --players 3 --local-players 2")).fails(2, "cannot fill 3 seats");
    desk.run(&relay.bots("--room s --local-players 9")).fails(2, "9 is not in 1..=8");
    desk.run(&relay.bots("--room s --local-players 2 --token t")).fails(2, "one --token for each");
}

#[test]
fn the_feed_and_replay_info_say_who_held_each_seat_and_who_never_played() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--ready-timeout 1");
    let assets = desk.run("framelock-sim assets").text();
    let players = ["ada", "bo", "cy", "absent"].map(|name| json!({ "name": name }));
    let booking =
        json!({ "room": "r", "game": "arena/1", "assets": assets.trim(), "players": players });
    backend.expect(201, "/v1/rooms", Some(booking));
    let second =
        format!("--local-players 2 --hz 30 --token {}", token(&desk, "--room r --name bo"));
    let _couch = desk.start(&backend.bot(&desk, "ada", &second));
    let cy = desk.start(&backend.bot(&desk, "cy", "--hz 30"));
    let is_live = |seat: usize| {
        move |room: &Value| room["players"][seat]["presence"] == "live" && room["frames"] != 0
    };
    let room = backend.room_when(|room| is_live(1)(room) && is_live(2)(room));
    assert_eq!(
        (&room["tick_rate"], &room["players"][1]["shares_link_of"]),
        (&json!(30), &json!(0))
    );

    let (path, order) = ("/v1/rooms/r/substitute", json!({ "seat": 2, "name": "di", "team": 1 }));
    backend.expect(409, path, Some(order.clone()));
    backend.expect(422, path, Some(json!({ "seat": 2, "name": "" })));
    let frames = room["frames"].as_u64();
    backend.room_when(|room| room["frames"].as_u64() > frames);
    backend.post("/v1/rooms/r/kick", json!({ "name": "cy" }));
    cy.finish().fails(1, "kicked");
    backend.room_when(|room| room["players"][2]["replaceable"] == true);
    assert_eq!(backend.post(path, order)["substitutes"], json!([{ "seat": 2, "name": "di" }]));
    let _di = desk.start(&backend.bot(&desk, "di", ""));
    let frames =
        backend.room_when(|it| is_live(2)(it) && it["players"][2]["name"] == "di")["frames"]
            .as_u64();
    backend.room_when(|room| room["frames"].as_u64() > frames);
    backend.post("/v1/rooms/r/end", json!({}));

    let entry = backend.outcomes("player=cy", 1)["matches"][0].clone();
    assert_has_the_fields_of(&entry, &spec()["components"]["schemas"]["Match"]);
    let played = |list: &str| {
        let all = entry[list].as_array().unwrap().iter();
        all.filter(|it| it["played"] == true)
            .map(|it| it["name"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (played("players"), played("holders")),
        (vec!["ada", "bo", "di"], vec!["ada", "bo", "cy", "di"])
    );
    let (holders, file) = (&entry["holders"], &desk.matches()[0]);
    assert_eq!(
        (&holders[2]["until_frame"], &entry["assets"]),
        (&holders[4]["from_frame"], &assets.trim().into())
    );
    assert_eq!(
        &desk.run(&format!("framelock-sim replay info {file} --json")).object()["holders"],
        holders
    );
    let info = desk.run(&format!("framelock-sim replay info {file}")).text();
    let swap = format!("seat 2   \"cy\", then \"di\" from frame {}\n", holders[4]["from_frame"]);
    assert!(info.contains(&swap) && info.contains("\"absent\" (did not play)"), "{info}");
}

#[test]
fn a_booking_goes_on_from_a_saved_file_or_a_keyframe_and_outlasts_a_restart() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    desk.run(&backend.bot(&desk, "ada", "--players 1 --hz 20 --frames 150")).text();
    let file = desk.match_when(|replay| replay.end_reason().is_some());
    let saved =
        desk.run(&format!("framelock-sim replay save {file} --at 33 --out s.flk --json")).object();
    desk.run(&format!("framelock-sim replay save {file} --out {file}"))
        .fails(1, "the match itself");
    let id = backend.outcomes("", 1)["matches"][0]["match_id"].clone();

    let book = |status, room: &str, origin: Value| {
        let booking = json!({ "room": room, "game": "arena/1", "origin": origin });
        backend.expect(status, "/v1/rooms", Some(booking))
    };
    assert_eq!(
        book(201, "k", json!({ "match_id": id }))["origin"],
        json!({ "match_id": id, "frame": 100 })
    );
    book(404, "x", json!({ "match_id": "0".repeat(32) }));
    book(422, "x", json!({ "file": "A".repeat(1 << 20) }));
    book(413, &"x".repeat(1 << 17), json!({ "match_id": id }));
    book(201, "r", json!({ "file": to_base64(&fs::read(desk.path("s.flk")).unwrap()) }));

    drop(backend);
    fs::remove_file(desk.path(&file)).unwrap();
    // As if the relay had died while it wrote the saved state into the new match's log.
    let booked = fs::read_dir(desk.path("data")).unwrap().map(|it| it.unwrap().path());
    let booked =
        booked.filter(|it| it.extension().is_some_and(|it| it == "booking")).max().unwrap();
    let save = fs::read(desk.path("s.flk")).unwrap();
    fs::write(booked.with_extension("flk"), &save[..save.len() - 40]).unwrap();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    assert_eq!(backend.room_when(|_| true)["origin"]["frame"], saved["frames"]);
    let bot = desk.run(&backend.bot(&desk, "ada", "--frames 60")).object();
    assert_eq!(
        (&bot["simulated_from"], &bot["hash"]),
        (&json!(33), &desk.verified("--to 60")["hash"])
    );
    let other = format!("--room k --resume s.flk --token {}", token(&desk, "--room k --name ada"));
    desk.run(&backend.relay.bots(&other)).fails(1, "does not go on from this saved game");
}
