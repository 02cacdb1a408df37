//! The commands that need no relay of the user's.

use std::fs;

use crate::golden;
use crate::process::{Desk, ROOT};

fn desk_with_a_match() -> Desk {
    let desk = Desk::new();
    fs::copy(golden::path("ten-players.flk"), desk.path("m.flk")).unwrap();
    desk
}

#[test]
fn the_demo_keeps_a_replay_that_ends_on_the_hash_it_printed() {
    let desk = Desk::new();
    let demo = desk.run("framelock-sim demo --json --out demo.flk").object();
    let verify = format!("framelock-sim replay verify demo.flk --json --to {}", demo["frames"]);
    assert_eq!(desk.run(&verify).object()["hash"], demo["hash"]);
    assert!(demo["reconnects"].as_u64() >= Some(1), "{demo}");
}

#[test]
fn the_drill_rejoins_from_frame_0_and_agrees() {
    let drill =
        Desk::new().run("framelock-sim reconnect --minutes 1 --no-snapshot --json").object();
    assert!(drill["frames"] == 3600 && drill["simulated_from"] == 0, "{drill}");
    assert!(drill["hashes_agree"] == true && drill["rejoin_ms"].is_number(), "{drill}");
}

#[test]
fn info_dump_and_play_tell_of_the_same_match_as_verify() {
    let desk = desk_with_a_match();
    let run = |tool| desk.run(&format!("framelock-sim replay {tool} m.flk --json")).objects();
    let (verified, info) = (run("verify").remove(0), run("info").remove(0));
    assert_eq!((&info["frames"], &info["game"]), (&verified["frames"], &"arena/1".into()));

    let dump = run("dump");
    for (seat, count) in verified["commands"].as_array().unwrap().iter().enumerate() {
        let commands = dump.iter().filter(|it| it["kind"] == "command" && it["seat"] == seat);
        assert_eq!(*count, commands.count());
    }
    let played = run("play --speed 1000");
    assert!(played.len() > 50 && played.last() == Some(&verified));
}

#[test]
fn verify_stops_where_it_is_told_and_refuses_a_frame_past_the_end() {
    let desk = desk_with_a_match();
    let to = |frame| desk.run(&format!("framelock-sim replay verify m.flk --json --to {frame}"));
    assert_eq!(
        (to(0).object()["frames"].as_u64(), to(7).object()["frames"].as_u64()),
        (Some(0), Some(7))
    );
    to(999_999).fails(1, "cannot go to frame 999999");
}

#[test]
fn every_command_has_a_version_and_help_with_an_example() {
    let desk = Desk::new();
    let mut commands = vec!["framelock-relay".to_owned(), "framelock-sim".to_owned()];
    let mut seen = 0;
    while let Some(command) = commands.pop() {
        seen += 1;
        assert!(
            desk.run(&format!("{command} --version")).text().contains(env!("CARGO_PKG_VERSION"))
        );
        let help = desk.run(&format!("{command} --help")).text();
        assert!(help.contains("Example"), "{help}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| format!("{command} {name}")));
    }
    assert!(seen > 10);
}

/// `cargo install` resolves one package alone, and warns of each patch that it does not use.
#[test]
fn an_install_meets_no_patch_and_a_plain_build_none_of_the_benchmarks_peers() {
    let read = |name| fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
    let (manifest, lock) = (read("Cargo.toml"), read("Cargo.lock"));
    assert!(!manifest.contains("[patch") && !manifest.contains("[replace"));
    for peer in ["ggrs", "tokio_kcp", "plotters"] {
        assert!(!lock.contains(&format!("name = \"{peer}\"")), "{peer} belongs in bench/");
    }
}
