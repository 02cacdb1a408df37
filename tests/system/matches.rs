//! Matches between processes.

use std::fs;

use serde_json::Value;

use crate::process::{Desk, Process, Relay};

#[track_caller]
pub(crate) fn assert_agree(bots: &[Value], log: &Value) {
    for bot in bots {
        assert_eq!((&bot["frames"], &bot["hash"]), (&log["frames"], &log["hash"]), "{bot}");
        assert_eq!(bot["commands_applied"], bot["commands_sent"], "{bot}");
    }
}

#[test]
fn ten_processes_on_a_bad_network_and_the_log_agree_and_every_command_is_applied_once() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let line = relay.bots("--room r --players 10 --bots 1 --frames 600 --rtt 100 --loss 5");
    let start = |predict| desk.start(&format!("{line} --predict {predict}"));
    let running: Vec<_> = (0..10).map(|index| start(3 * index)).collect();
    let bots: Vec<_> = running.into_iter().map(|bot| bot.finish().object()).collect();

    let log = desk.verified("--to 600");
    assert_agree(&bots, &log);
    for bot in &bots {
        assert_eq!(log["commands"][bot["seat"].as_u64().unwrap() as usize], bot["commands_sent"]);
    }
    assert!(bots.iter().any(|bot| bot["commands_sent"] != 0));
    assert!(bots[0]["rollbacks"] == 0 && bots[9]["rollbacks"] != 0);
}

#[cfg(unix)]
#[test]
fn the_others_play_on_while_one_is_frozen_and_one_is_killed_and_both_come_back() {
    use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
    let desk = Desk::new();
    let relay = desk.relay("");
    let start = |name| {
        desk.start(
            &relay.bots(&format!("--room r --players 3 --bots 1 --frames 720 --name {name}")),
        )
    };
    let [steady, frozen, killed] = ["steady", "frozen", "killed"].map(start);

    desk.wait_for_frame(60);
    frozen.signal(SIGSTOP);
    drop(killed);
    // A relay that waited for either would never get here.
    desk.wait_for_frame(360);
    frozen.signal(SIGCONT);

    let bots = [steady, frozen, start("killed")].map(|bot| bot.finish().object());
    assert_agree(&bots, &desk.verified("--to 720"));
    let stall = |bot: &Value| bot["longest_stall_ms"].as_u64().unwrap();
    assert!(2 * stall(&bots[0]) < stall(&bots[1]), "{bots:?}");
}

#[test]
fn rooms_are_spread_over_the_workers_and_do_not_mix() {
    let desk = Desk::new();
    let relay = desk.relay("--workers 3");
    let bots = desk.run(&relay.bots("--room r --rooms 8 --frames 60 --hz 30")).objects();
    let mut states: Vec<_> =
        bots.iter().map(|it| format!("{} {}", it["room"], it["hash"])).collect();
    states.sort();
    states.dedup();
    assert_eq!((bots.len(), states.len(), desk.matches().len()), (16, 8, 8));
}

#[test]
fn a_room_can_be_used_again_and_each_match_can_be_fetched() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let fetch = format!("framelock-sim replay fetch --json --relay {} --room r", relay.address);
    desk.run(&fetch).fails(1, "does not have that match");

    let fetched = [20, 30].map(|frames| {
        desk.run(&relay.bots(&format!("--room r --frames {frames}"))).objects();
        desk.run(&fetch).object()
    });
    let ids = fetched.each_ref().map(|it| it["match_id"].as_str().unwrap());
    assert_ne!(ids[0], ids[1]);
    desk.run(&format!("{fetch} --match {} --out first.flk", ids[0])).object();
    let [ours, theirs] = ["first.flk".into(), format!("data/r-{}.flk", ids[0])]
        .map(|name| fs::read(desk.path(name)).unwrap());
    assert_eq!(ours, theirs);
}

#[test]
fn odd_names_stay_text_and_inside_the_data_folder() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let long = "é".repeat(31);
    let rooms = ["../x", "<script>", "名前", "-rf", &format!("{long}a"), &format!("{long}b")];
    for room in rooms {
        let flags = format!("--room={room} --name={room} --players 1 --frames 1");
        assert_eq!(desk.run(&relay.bots(&flags)).object()["name"], room);
    }
    assert_eq!((fs::read_dir(desk.path("")).unwrap().count(), desk.matches().len()), (1, 6));
    for room in rooms {
        let fetch = format!("--relay {} --room={room} --out got.flk", relay.address);
        desk.run(&format!("framelock-sim replay fetch {fetch}")).text();
        assert_eq!(desk.run("framelock-sim replay info got.flk --json").object()["room"], room);
    }
}

#[test]
fn a_relay_is_reached_by_name_and_by_ipv6_and_takes_settings_from_the_environment() {
    let has_ipv6 = std::net::UdpSocket::bind("[::1]:0").is_ok();
    for host in ["localhost"].into_iter().chain(has_ipv6.then_some("[::1]")) {
        let desk = Desk::new();
        let mut serve = desk.command("framelock-relay serve");
        serve.env("FRAMELOCK_LISTEN", format!("{host}:0")).env("FRAMELOCK_DATA", "data");
        let mut relay = Relay::of(Process::start(&mut serve));
        relay.address = format!("{host}:{}", relay.address.rsplit_once(':').unwrap().1);
        let bots = desk.run(&relay.bots("--room r --frames 10")).objects();
        assert_agree(&bots, &desk.verified("--to 10"));
    }
}

#[test]
fn a_killed_relay_leaves_a_log_that_plays_and_says_that_it_is_incomplete() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let _bots = desk.start(&relay.bots("--room r"));
    desk.wait_for_frame(70);
    drop(relay);
    let log =
        desk.run(&format!("framelock-sim replay verify {} --json", desk.matches()[0])).object();
    assert!(log["frames"].as_u64() >= Some(70) && log["complete"] == false, "{log}");
}

#[cfg(unix)]
#[test]
fn interrupted_bots_leave_and_report_so_that_their_room_is_free() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let bots = desk.start(&relay.bots("--room r"));
    desk.wait_for_frame(30);
    bots.signal(nix::sys::signal::Signal::SIGINT);
    assert_eq!(bots.finish().objects().len(), 2);
    assert_eq!(desk.verified("")["complete"], true);
    assert_eq!(desk.run(&relay.bots("--room r --frames 1")).objects().len(), 2);
}
