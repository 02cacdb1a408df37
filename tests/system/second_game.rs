//! Skirmish gets the whole command line from its three lines of `main`.

use crate::process::Desk;

#[test]
fn it_plays_on_the_same_relay_at_its_own_rate_with_two_teams() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let line = relay.bots("--room r --players 4 --frames 100 --strict --predict 4 --rtt 100");
    let bots = desk.run(&line.replace("framelock-sim", "skirmish")).objects();
    let file = desk.match_when(|replay| replay.end_reason().is_some());
    let log = desk.run(&format!("skirmish replay verify {file} --to 100 --json")).object();
    assert!(bots.iter().all(|bot| bot["hash"] == log["hash"] && bot["rollbacks"] != 0), "{bots:?}");

    let replay = framelock::Replay::open(desk.path(&file)).unwrap();
    let teams = replay.header().players.iter().flatten().map(|player| player.team);
    assert_eq!((replay.header().settings.tick_rate.hz(), teams.sum()), (20, 2));
    desk.run(&format!("framelock-sim replay verify {file}")).fails(1, "skirmish/1");
}

#[test]
fn it_passes_the_check_the_soak_and_the_drill_under_its_own_name() {
    let desk = Desk::new();
    assert_eq!(desk.run("skirmish check --frames 300 --json").object()["ok"], true);
    assert_eq!(desk.run("skirmish soak --seeds 3 --json").object()["failures"], 0);
    assert_eq!(
        desk.run("skirmish reconnect --minutes 0.2 --players 2 --json").object()["frames"],
        240
    );
    let help = desk.run("skirmish replay verify --help").text();
    assert!(help.contains("  skirmish replay verify match.flk") && !help.contains("framelock-sim"));
}
