//! Desyncs, spectators, restarts and a full disk, with real processes.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::matches::assert_agree;
use crate::process::{Desk, Process, Relay, wait_for};

#[test]
fn a_planted_desync_is_reported_saved_explained_and_repaired() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let bots = desk
        .run(&relay.bots("--room r --players 3 --name bot --frames 660 --corrupt-at 500 --hz 120"));
    let bots = bots.objects();
    assert_agree(&bots, &desk.verified("--to 660"));
    let (faulty, sound): (Vec<_>, Vec<_>) = bots.iter().partition(|bot| bot["name"] == "bot-0");
    assert!(sound.iter().all(|bot| bot["desyncs"] == json!([])));
    let desync = &faulty[0]["desyncs"][0];
    assert_eq!((&desync["frame"], &desync["repaired"]), (&json!(500), &json!(true)));
    let field = desync["fields"][0].as_str().unwrap();
    assert!(field.starts_with("tanks[0].deaths: "), "{field}");

    let log = &desk.matches()[0];
    let report = log.replace(".flk", ".desync-1.json");
    wait_for("the report", || desk.path(&report).exists().then_some(()));
    let [from_log, from_report] =
        [log, &report].map(|it| desk.run(&format!("framelock-sim desync explain {it}")).text());
    assert_eq!(from_log, from_report);
    assert!(
        ["\"bot-0\"", "frame   500:", field].iter().all(|it| from_log.contains(it)),
        "{from_log}"
    );
    fs::write(desk.path("other.json"), "{}").unwrap();
    desk.run("framelock-sim desync explain other.json").fails(1, "neither a desync report nor");
}

#[test]
fn a_referee_and_a_late_spectator_end_on_the_players_hash_and_a_seek_agrees() {
    let desk = Desk::new();
    let relay = desk.relay("");
    desk.run(&relay.bots("--room r --spectate")).fails(1, "no match is being played");
    let start = |flags| desk.start(&relay.bots(&format!("--room r --frames 720 {flags}")));
    let [referee, players] = ["--referee", ""].map(start);
    desk.wait_for_frame(400);
    let spectators = start("--spectate --bots 3").finish().objects();
    assert!(spectators.iter().all(|it| it["simulated_from"] != 0 && it["seat"].is_null()));

    let log = desk.verified("--to 720");
    assert_agree(
        &[spectators, referee.finish().objects(), players.finish().objects()].concat(),
        &log,
    );
    let seek = format!("framelock-sim replay seek {} --json", desk.matches()[0]);
    let sought = desk.run(&format!("{seek} --to 720 --to 10")).objects();
    assert!(sought[0]["hash"] == log["hash"] && sought[0]["simulated_from"] != 0);
    assert_eq!(sought[1]["hash"], desk.verified("--to 10")["hash"]);
    desk.run(&format!("{seek} --to 9000")).fails(1, "the match has 72");
}

#[test]
fn bots_play_on_through_three_kills_of_the_relay_and_one_file_holds_the_match() {
    let desk = Desk::new();
    let mut relay = desk.relay("--workers 2");
    let bots = desk.start(&relay.bots("--room r --players 3 --frames 600 --predict 8 --loss 2"));
    for (frame, workers) in [(50, 1), (200, 3), (350, 2)] {
        desk.wait_for_frame(frame);
        let Relay { process, address } = relay;
        drop(process);
        let serve =
            format!("framelock-relay serve --listen {address} --data data --workers {workers}");
        relay = Relay::of(desk.start(&serve));
    }
    desk.run("framelock-relay serve --listen 127.0.0.1:0 --data data")
        .fails(1, "another relay is using");
    let bots = bots.finish().objects();
    let log = desk.verified("--to 600");
    assert_agree(&bots, &log);
    for bot in &bots {
        assert_eq!(log["commands"][bot["seat"].as_u64().unwrap() as usize], bot["commands_sent"]);
    }
    let info =
        desk.run(&format!("framelock-sim replay info {} --json", desk.matches()[0])).object();
    assert_eq!(info["restarts"], 3);
}

#[test]
fn a_relay_starts_beside_files_that_it_cannot_reopen_and_leaves_them_alone() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let bots = desk.start(&relay.bots("--room r"));
    desk.wait_for_frame(70);
    drop((relay, bots));
    let name = desk.matches().remove(0);
    let whole = fs::read(desk.path(&name)).unwrap();
    let mut damaged = whole.clone();
    *damaged.iter_mut().nth_back(100).unwrap() ^= 1;
    let files = [(&*name, damaged), ("data/copy.flk", whole), ("data/empty.flk", Vec::new())];
    files.iter().for_each(|(name, bytes)| fs::write(desk.path(name), bytes).unwrap());

    let relay = desk.relay("");
    assert_eq!(desk.run(&relay.bots("--room r --frames 1")).objects().len(), 2);
    files.iter().for_each(|(name, bytes)| assert_eq!(&fs::read(desk.path(name)).unwrap(), bytes));
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_no_match_and_a_relay_that_is_stopped_then_names_what_it_lost() {
    let desk = Desk::new();
    let serve = desk.command("framelock-relay");
    let mut limited = Command::new("sh");
    let line = r#"ulimit -f 2 && RUST_LOG=off exec "$0" serve --listen 127.0.0.1:0 --data data --drain-timeout 3"#;
    limited.args(["-c", line]).arg(serve.get_program()).current_dir(desk.path(""));
    let relay = Relay::of(Process::start(&mut limited));
    let bots = desk.run(&relay.bots("--room r --players 4 --frames 600 --hz 144")).objects();
    assert!(bots.iter().all(|bot| bot["hash"] == bots[0]["hash"]));
    let log =
        desk.run(&format!("framelock-sim replay verify {} --json", desk.matches()[0])).object();
    assert!(log["frames"].as_u64() < Some(600) && log["torn_bytes"] == 0, "{log}");

    let began = std::time::Instant::now();
    relay.process.signal(nix::sys::signal::Signal::SIGTERM);
    let id = framelock::Replay::open(desk.path(&desk.matches()[0])).unwrap().header().match_id;
    relay.process.finish().fails(1, &format!("the whole log of these matches: {id} in room \"r\""));
    assert!(began.elapsed().as_secs() >= 3, "it did not wait for the drain's time");
}
