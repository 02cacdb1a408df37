//! Bad packets, files and flags.

use std::fs;

use framelock_protocol::log;

use crate::golden;
use crate::process::{Desk, Process, Relay};

#[cfg(unix)]
#[test]
fn garbage_is_counted_and_no_match_suffers() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let bots = desk.start(&relay.bots("--room r --players 3 --frames 240"));
    desk.wait_for_frame(10);
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut rng = framelock::Rng::new(1, 1);
    for index in 0..5000 {
        let size = [0, 1, 5, 23, 67, 1200, 1201, 9000][index % 8];
        let garbage: Vec<u8> = (0..size).map(|_| rng.next_u32() as u8).collect();
        socket.send_to(&garbage, &relay.address).unwrap();
        std::thread::sleep(std::time::Duration::from_micros(100));
    }

    let bots = bots.finish().objects();
    let log = desk.verified("--to 240");
    assert!(bots.len() == 3 && bots.iter().all(|bot| bot["hash"] == log["hash"]));
    relay.process.signal(nix::sys::signal::Signal::SIGINT);
    let stopped = relay.process.finish();
    let totals = stopped.err.lines().last().unwrap();
    for counter in ["malformed", "unauthenticated"] {
        let is_counted = totals.contains(counter) && !totals.contains(&format!("{counter}=0"));
        assert!(stopped.code == Some(0) && is_counted, "{stopped:?}");
    }
}

#[test]
fn each_kind_of_bad_file_gets_its_own_message() {
    let good = fs::read(golden::path("ten-players.flk")).unwrap();
    let changed = |at: usize, mask: u8| {
        let mut bytes = good.clone();
        bytes[at] ^= mask;
        bytes
    };
    let (mut header, _) = log::read_header(&good).unwrap();
    header.game = "arena/0".into();
    let mut other_rules = Vec::new();
    log::write_header(&header, &mut other_rules);

    let desk = Desk::new();
    for (bytes, cause) in [
        (Vec::new(), "the file is empty"),
        (good[..60].to_vec(), "the file ends inside its header"),
        (b"PK\x03\x04 an archive".to_vec(), "this is not a Framelock match"),
        (changed(8, 0x40), "the file is in format version 65"),
        (other_rules, r#"the match was played with "arena/0", and this build plays "arena/1""#),
        (changed(good.len() / 2, 0x10), "the file is damaged at frame"),
    ] {
        fs::write(desk.path("bad.flk"), bytes).unwrap();
        for tool in ["verify", "play"] {
            let run = desk.run(&format!("framelock-sim replay {tool} bad.flk --json"));
            assert_eq!(run.out, "");
            run.fails(1, &format!("bad.flk: {cause}"));
        }
    }
    for tool in ["verify", "play", "info", "dump"] {
        desk.run(&format!("framelock-sim replay {tool} bad.flk")).fails(1, "damaged at frame");
        desk.run(&format!("framelock-sim replay {tool} missing.flk")).fails(1, "missing.flk");
    }
}

#[test]
fn bad_usage_exits_2_and_names_the_cause() {
    let desk = Desk::new();
    let bots = "framelock-sim bots --relay 127.0.0.1:1 --room r";
    let serve = "framelock-relay serve --data data --listen";
    for (line, cause) in [
        (format!("{bots} --players 0"), "--players"),
        (format!("{bots} --players 129"), "128"),
        (format!("{bots} --hz 0"), "--hz"),
        (format!("{bots} --predict 256"), "--predict"),
        (format!("{bots} --send-interval 13"), "1 to 12 frames"),
        (format!("{bots} --loss 101"), "from 0 to 100"),
        (format!("{bots} --loss NaN"), "from 0 to 100"),
        (format!("{bots} --frames many"), "--frames"),
        (format!("{bots} --name {}", "n".repeat(65)), "the limit is 64"),
        (format!("{bots} --name {}", "n".repeat(64)), "66 bytes long"),
        (format!("{bots} --palyers 2"), "--players"),
        ("framelock-sim bots --relay localhost --room r".into(), "HOST:PORT"),
        ("framelock-sim replay dump m.flk --from 7 --to 6".into(), "--to 6 is before --from 7"),
        ("framelock-sim soak --seeds 0".into(), "--seeds"),
        ("framelock-sim reconnect --minutes 0".into(), "--minutes"),
        (format!("{serve} 127.0.0.1"), "HOST:PORT"),
        (format!("{serve} 0.0.0.0:0"), "--open"),
        (format!("{serve} 127.0.0.1:0 --heartbeat-timeout 0"), "from 0.2 to 86400"),
    ] {
        desk.run(&line).fails(2, cause);
    }
}

#[test]
fn a_relay_that_cannot_have_its_port_or_its_folder_says_so() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let serve = format!("framelock-relay serve --listen {} --data other", relay.address);
    desk.run(&serve).fails(1, "cannot listen on");
    fs::write(desk.path("file"), "").unwrap();
    let serve = "framelock-relay serve --listen 127.0.0.1:0 --data file";
    desk.run(serve).fails(1, "cannot keep matches in file");
}

#[test]
fn a_refusal_ends_the_run_with_its_reason() {
    let desk = Desk::new();
    let relay = desk.relay("");
    desk.run(&relay.bots("--room r --players 2 --bots 3")).fails(1, "the room is full");
}

#[test]
fn a_standard_error_that_is_closed_or_never_read_stops_no_match() {
    for is_closed in [true, false] {
        let desk = Desk::new();
        let (reader, writer) = std::io::pipe().unwrap();
        let _unread = (!is_closed).then_some(reader);
        let mut serve = desk.command("framelock-relay serve --listen 127.0.0.1:0 --data data");
        let relay = Relay::of(Process::start_with(&mut serve, Some(writer.into())));
        // Their joins and leaves log more than a pipe holds.
        let line =
            relay.bots(&format!("--room {} --rooms 20 --players 10 --frames 1", "r".repeat(60)));
        assert_eq!(desk.run(&line).objects().len(), 200);

        let (_, closed) = std::io::pipe().unwrap();
        let mut verify = desk.command("framelock-sim replay verify missing.flk");
        assert_eq!(Process::start_with(&mut verify, Some(closed.into())).finish().code, Some(1));
    }
}
