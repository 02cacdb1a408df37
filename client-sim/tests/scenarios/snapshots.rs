//! Joining from a snapshot, and getting one from the players.

use framelock_protocol::message::{StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::{Found, Packer, Wanted};

use crate::colony::Colony;
use crate::raw_client::RawClient;
use crate::story::*;

fn keyframes<G: Game>(story: &Story<G>) -> Vec<u32> {
    story.records(|it| {
        if let Record::Keyframe(label, _) = it { Some(label.state.frames.0) } else { None }
    })
}

fn large(bytes: u32, players: usize, link: Conditions) -> Story<Colony> {
    Story::colony(bytes).filled_with(players, link, |join| join.desync_memory(0))
}

#[test]
fn a_restarted_process_starts_from_a_snapshot_and_its_commands_still_land_once() {
    let mut story = Story::live(2, lossy());
    (0..5).for_each(|id| story.client_mut(0).command(&note(id)).unwrap());
    story.run_for(secs(60));
    story.crash(0);
    let again = story.join(player(0, 2), lossy());
    (5..8).for_each(|id| story.client_mut(again).command(&note(id)).unwrap());
    story.until_status(again, &Status::Live);
    story.finish();

    assert_eq!(keyframes(&story)[..6], [300, 900, 1500, 2100, 2700, 3300]);
    assert_eq!(
        (story.stats(again).simulated_from.0, story.stats(again).is_unverified),
        (3300, false)
    );
    assert_eq!(story.commands(1, 0), Vec::from_iter(0..8));
    assert_eq!((story.commands(again, 0), story.stats(again).commands_applied), (vec![5, 6, 7], 3));
}

#[test]
fn a_new_player_joins_a_running_match_from_a_snapshot_which_is_marked_if_one_player_gave_it() {
    let mut story = Story::new();
    story.join(player(0, 2), lossy());
    story.run_for(secs(50));
    let late = story.join(player(1, 2), lossy());
    story.until_status(late, &Status::Live);
    story.finish();
    assert_eq!((story.stats(late).simulated_from.0, story.stats(late).is_unverified), (900, true));
    assert!(story.frame_of(0, &Line::Joined(Seat(1), "p1".into())).is_some());
}

#[test]
fn a_gap_that_is_cheaper_by_frames_misses_no_event_and_a_long_one_jumps() {
    for (outage, jumps) in [(25, false), (200, true)] {
        let mut story = Story::colony(0).filled_with(2, rtt(50), |join| join.patience(secs(300)));
        story.run_for(secs(1));
        story.cut(0, secs(outage));
        story.run_for(secs(outage + 2));
        story.finish();
        assert_eq!(story.stats(0).simulated_from.0 > 0, jumps);
        assert_eq!(story.events(0).len() < story.events(1).len(), jumps);
    }
}

#[test]
fn a_large_state_is_not_fetched_to_skip_a_few_frames() {
    let mut story = large(100_000, 2, rtt(50));
    story.run_for(secs(10));
    assert_eq!(keyframes(&story), [300]);
    let spectator = story.join(player(2, 2).spectate(), rtt(50));
    story.until_status(spectator, &Status::Live);
    assert_eq!(story.stats(spectator).simulated_from.0, 0);
}

#[test]
fn a_client_that_finds_its_steps_slow_asks_for_a_newer_snapshot() {
    let mut story = large(100_000, 2, rtt(50));
    story.run_for(secs(50));
    let slow = story.join(player(2, 2).spectate().desync_memory(0), rtt(50));
    story.world.actors[slow].link().step_cost = ms(2);
    let took = story.until_status(slow, &Status::Live);
    assert!(took < secs(3) && story.stats(slow).simulated_from.0 >= 2940, "{took:?}");
    story.finish();
}

#[test]
fn a_1_mb_snapshot_arrives_over_a_20_kb_link_and_an_outage_does_not_restart_it() {
    let mut story =
        Story::colony(1_000_000).filled_with(1, rtt(20), |it| it.tick_rate(144).desync_memory(0));
    story.run_for(secs(560));
    let link = Conditions { bytes_per_second: Some(20_000), ..Conditions::new(100, 10, 2.0) };
    let slow = story.join(player(1, 1).spectate().desync_memory(0), link);
    let progress = |world: &mut World<Colony>| match world.actors[slow].runner.client.status() {
        Status::Downloading { done, total } => (done, total),
        _ => (0, 0),
    };
    story.until(|world| progress(world).0 > 500_000);
    assert!(progress(&mut story.world).1 > 1_000_000);
    story.cut(slow, secs(11));
    let took = story.until(|world| {
        assert!(!(1..500_000).contains(&progress(world).0));
        world.actors[slow].runner.client.stats().simulated_from.0 > 0
    });
    assert!(took < secs(11 + 60) && story.stats(slow).reconnects == 1, "{took:?}");
    story.until_status(slow, &Status::Live);
    story.finish();
}

#[test]
fn giving_a_snapshot_takes_a_piece_an_update_and_makes_no_input_late() {
    let mut story = large(1_000_000, 1, rtt(60));
    story.world.actors[0].link().conditions.bytes_per_second = Some(500_000);
    story.run_for(secs(3));
    let (mut sent, mut most) = (story.world.actors[0].link().up.bytes, 0);
    let (wire, mut input) = (story.world.actors[0].wire.clone(), 0);
    story.watch(0, secs(9), |runner| {
        let now = wire.state().up.bytes;
        most = most.max(now - std::mem::replace(&mut sent, now));
        input += 1;
        runner.inputs[0] = input;
        assert_eq!(runner.client.status(), Status::Live);
    });
    assert!(story.world.counters().snapshots == 1 && most < 40_000, "{most}");
    let held: Vec<u32> =
        story.events(0).iter().map(|event| event.what).skip_while(|&it| it == 0).collect();
    let repeats = held.windows(2).filter(|pair| pair[0] == pair[1]).count();
    assert!(repeats < held.len() / 50, "{repeats} of {}", held.len());
}

#[test]
fn a_donor_that_is_slow_or_leaves_is_replaced() {
    for is_killed in [false, true] {
        let mut story = large(300_000, 3, rtt(50));
        let sent = |world: &World<Colony>, it: usize| world.actors[it].link().up.bytes;
        story.until(|world| (0..3).any(|it| sent(world, it) > 50_000));
        let donor = (0..3).max_by_key(|&it| sent(&story.world, it)).unwrap();
        match is_killed {
            true => story.crash(donor),
            false => story.world.actors[donor].link().conditions.bytes_per_second = Some(4000),
        }
        let took = story.until(|world| world.counters().snapshots == 1);
        assert!(
            took < secs(8) && (0..3).any(|it| it != donor && sent(&story.world, it) > 300_000),
            "{took:?}"
        );
        story.finish();
    }
}

#[test]
fn a_donor_that_sends_wrong_bytes_is_replaced_and_never_asked_again() {
    let (mut story, mut raw) = RawClient::among(2);
    let (mut voted, mut asked) = (0, 0);
    while story.closed() < 3600 {
        raw.hold(&mut story, &[]);
        if story.closed() >= voted + 60 {
            voted += 60;
            let mut playback = story.replay().play::<Ledger>(0).unwrap();
            playback.seek(FrameNumber(voted)).unwrap();
            let state = StateHash {
                frames: FrameNumber(voted),
                hash: playback.simulation().hash().unwrap(),
            };
            raw.say(&mut story, &ToRelay::Hash(state));
        }
        for message in std::mem::take(&mut raw.heard) {
            if let ToClient::Want(ticket, Some(Wanted::State(state))) = message {
                asked += 1;
                raw.say(&mut story, &ToRelay::Offer(ticket, Some(Found { state, same: None })));
                let forged = Packer::new(b"forged").unwrap().next().unwrap();
                raw.say(&mut story, &ToRelay::Piece(ticket, forged));
            }
        }
    }
    assert_eq!((asked, keyframes(&story).len()), (1, 6));
    let spectator = story.join(player(3, 3).spectate(), rtt(20));
    story.finish();
    assert_eq!(story.stats(spectator).simulated_from.0, 3300);
}

#[test]
fn with_no_snapshot_to_be_had_a_joiner_starts_from_frame_0() {
    let mut story =
        Story::new().filled_with(2, rtt(50), |join| join.voting(framelock::Voting::Referee));
    story.run_for(secs(60));
    story.crash(0);
    let again = story.join(player(0, 2), rtt(50));
    story.finish();
    assert_eq!((story.stats(again).simulated_from.0, story.world.counters().snapshots), (0, 0));
}

#[test]
fn a_client_that_will_stop_at_an_earlier_frame_is_not_sent_past_it() {
    let mut story = Story::live(1, rtt(50));
    story.run_for(secs(30));
    let spectator = story.join(player(1, 1).spectate(), rtt(50));
    story.world.actors[spectator].runner.until(FrameNumber(700));
    assert_eq!((story.ending(spectator), story.frames(spectator)), (Ending::Left, 700));
}

#[test]
fn a_client_that_gets_there_by_frames_first_does_not_wait_for_the_snapshot_that_it_asked_for() {
    let mut story = large(200_000, 1, rtt(20));
    story.run_for(secs(30));
    let link = Conditions { bytes_per_second: Some(10_000), ..rtt(50) };
    let slow = story.join(player(1, 1).spectate().desync_memory(0), link);
    story.world.actors[slow].link().step_cost = ms(1);
    assert!(story.until_status(slow, &Status::Live) < secs(10));
    story.finish();
    let sent = story.world.actors[slow].link().down.bytes;
    assert!(story.stats(slow).simulated_from.0 == 0 && (40_000..200_000).contains(&sent), "{sent}");
}
