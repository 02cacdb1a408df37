//! A relay that is killed, and another that takes up its matches.

use framelock::Pausers;
use framelock_relay::Store;

use crate::story::*;

/// Cuts the log back to `frames`, as a power cut may.
fn lose_frames_from(story: &mut Story, frames: u32) {
    let bytes = story.store.files().remove(0);
    let (_, mut reader) = framelock_protocol::log::LogReader::open(&bytes).unwrap();
    while reader.position().frames.0 < frames {
        reader.next();
    }
    story.store.unfinished().unwrap()[0].1.truncate(reader.position().offset + 1).unwrap();
}

#[test]
fn after_each_of_100_kills_play_resumes_within_a_second_and_one_file_holds_the_match() {
    let mut story = Story::new().filled_with(4, rtt(100), |join| join.predict(10));
    let (mut given, mut slowest) = (0, ms(0));
    for _ in 0..100 {
        for _ in 0..3 {
            let pause = ms(story.world.rng.below(300).into());
            story.run_for(pause);
            (0..4).for_each(|client| story.client_mut(client).command(&note(given)).unwrap());
            given += 1;
        }
        let outage = ms(story.world.rng.below(3000).into());
        story.restart_relay(outage);
        let closed = story.closed();
        let has_more =
            |actor: &Actor<Ledger>| actor.runner.client.stats().frames_received.0 > closed;
        slowest = slowest.max(story.until(|world| world.actors.iter().all(has_more)));
    }
    story.finish();
    assert!(slowest < secs(1), "{slowest:?}");
    assert_eq!((story.store.files().len(), story.world.counters().reopened), (1, 100));
    for seat in 0..4 {
        assert_eq!(story.commands(0, seat), Vec::from_iter(0..given));
        // Nobody looks gone, which in many games would cost them their body.
        let presences = story.presences(0, seat);
        assert!(presences.iter().rev().skip(1).all(|it| !matches!(it.1, Presence::Left(_))));
    }
    assert!((0..4).all(|client| story.stats(client).simulated_from.0 == 0));
}

#[test]
fn a_kill_at_any_moment_around_the_start_or_the_end_loses_nothing() {
    for step in 0..40 {
        let mut story = Story::new();
        (0..2).for_each(|index| _ = story.join(player(index, 2), rtt(60)));
        story.run_for(ms(20 * step));
        story.restart_relay(ms(300));
        story.until_status(0, &Status::Live);
        story.client_mut(0).command(&note(WIN)).unwrap();
        story.run_for(ms(20 * step));
        story.restart_relay(ms(300));
        assert!((0..2).all(|client| matches!(story.ending(client), Ending::Finished(_))), "{step}");
        story.run_for(secs(15));
        assert_eq!(story.store.files().len(), 1, "{step}");
        assert_eq!(story.replay().end_reason(), Some(EndReason::Agreed), "{step}");
    }
}

#[test]
fn a_client_that_is_ahead_of_the_log_after_a_power_cut_is_resynchronized() {
    // With the longer outage, the other player has already played on past the fork.
    for outage in [0, 8] {
        let mut story = Story::live(2, rtt(50));
        story.client_mut(0).command(&note(1)).unwrap();
        story.run_for(secs(20));
        let kept = story.closed();
        story.client_mut(0).command(&note(2)).unwrap();
        story.run_for(secs(1));
        story.world.kill_relay();
        lose_frames_from(&mut story, kept);
        story.client_mut(0).command(&note(3)).unwrap();
        story.cut(0, secs(outage));
        story.restart_relay(ms(500));
        story.run_for(secs(outage + 2));
        story.hold(0, note(9));
        story.client_mut(0).command(&note(4)).unwrap();
        story.run_for(ms(400));
        assert!(story.frame_of(1, &Line::Held(Seat(0), 9)).is_some());
        story.finish();

        // What landed in the lost frames is gone with them.
        let mut playback = story.replay().play::<Ledger>(0).unwrap();
        let steps =
            std::iter::from_fn(|| playback.step().unwrap().then(|| playback.events().to_vec()));
        let ids = steps
            .flatten()
            .filter_map(|it| if let Line::Command(_, id, _) = it.what { Some(id) } else { None });
        assert_eq!(ids.collect::<Vec<_>>(), [1, 3, 4]);
        assert_eq!(
            (story.stats(0).simulated_from.0, story.world.counters().desyncs),
            (900 + 600 * u32::from(outage > 0), 0)
        );
    }
}

#[test]
fn a_restart_keeps_a_pause_its_cost_who_has_left_and_who_came_late() {
    let mut story = Story::new();
    let join = |index| player(index, 3).pausing(Pausers::Anyone, secs(10));
    (0..2).for_each(|index| _ = story.seat(join(index), rtt(50)));
    story.until_status(0, &Status::Live);
    story.seat(join(2), rtt(50));
    story.client_mut(1).leave();
    for length in [4, 1] {
        story.until_status(0, &Status::Live);
        story.client_mut(0).pause().unwrap();
        story.run_for(secs(length));
        if length == 4 {
            story.client_mut(0).unpause().unwrap();
        }
    }
    story.restart_relay(secs(1));
    story.run_for(secs(2));
    let status = story.status(2);
    assert!(
        matches!(status, Status::Paused { by: Seat(0), at_most: Some(left) } if left < secs(5)),
        "{status:?}"
    );
    let stranger = story.join(join(7), rtt(50));
    assert_eq!(story.ending(stranger), Ending::Refused(Refusal::RoomFull { seats: 3 }));
    story.finish();
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn a_restarted_process_finds_its_match_on_a_restarted_relay_by_its_room_and_a_keyframe() {
    let mut story = Story::live(2, rtt(50));
    story.run_for(secs(20));
    (0..2).for_each(|client| story.crash(client));
    story.restart_relay(secs(60));
    let again = story.join(player(1, 2), rtt(50));
    story.until_status(again, &Status::Live);
    story.run_for(secs(11));
    assert_eq!(
        (story.client(again).seat(), story.stats(again).simulated_from.0),
        (Some(Seat(1)), 900)
    );
    let presences: Vec<_> = story.presences(again, 0).into_iter().map(|it| it.1).collect();
    assert_eq!(presences, [Presence::Silent, Presence::Left(LeaveReason::TimedOut)]);
    story.finish();
}

#[test]
fn a_reopened_match_that_nobody_returns_to_ends_as_abandoned() {
    let mut story = Story::live(1, rtt(10));
    story.crash(0);
    story.restart_relay(secs(1));
    story.run_for(secs(700));
    assert_eq!(
        (story.replay().end_reason(), story.world.relay.rooms()),
        (Some(EndReason::Abandoned), 0)
    );
}

#[test]
fn a_damaged_log_is_not_reopened_and_not_changed() {
    let mut story = Story::live(1, rtt(10));
    story.run_for(secs(5));
    let mut bytes = story.store.files().remove(0);
    *bytes.iter_mut().nth_back(200).unwrap() ^= 1;
    let mut store = framelock_relay::MemoryStore::default();
    store.create(story.replay().header(), &bytes).unwrap();
    let error = story.world.start_relay(store.clone()).unwrap_err().to_string();
    assert!(error.starts_with("the file is damaged at frame"), "{error}");
    assert_eq!(store.files(), [bytes]);
}

#[test]
fn a_log_with_a_keyframe_larger_than_the_window_or_a_tail_of_zeros_is_reopened() {
    let mut story = Story::colony(600_000).filled_with(1, rtt(10), |join| join.desync_memory(0));
    story.run_for(secs(12));
    story.world.kill_relay();
    story.store.unfinished().unwrap()[0].1.append(&vec![0; 400_000]).unwrap();
    story.restart_relay(secs(1));
    let spectator = story.join(player(1, 1).spectate().desync_memory(0), rtt(10));
    story.finish();
    assert_eq!((story.world.counters().snapshots, story.stats(spectator).simulated_from.0), (1, 0));
}

#[test]
fn a_result_outlasts_a_long_outage_at_the_last_frame_and_a_dead_relay_does_not_spoil_it() {
    for (delay, outage) in [(0, 20), (120, 20), (0, 40)] {
        let mut story = Story::live(2, rtt(100));
        story.client_mut(0).command(&note(WIN)).unwrap();
        story.until_status(0, &Status::Leaving);
        story.run_for(ms(delay));
        story.restart_relay(secs(outage));
        assert!(matches!(story.ending(0), Ending::Finished(_)));
        story.run_for(secs(15));
        assert_eq!(story.replay().outcome().is_some(), outage < 30, "{delay}");
    }
}

#[test]
fn a_latecomer_whom_no_frame_has_announced_keeps_the_seat() {
    let mut story = Story::new();
    story.join(player(0, 2).pausing(framelock::Pausers::Anyone, secs(100)), rtt(10));
    story.until_status(0, &Status::Live);
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(1));
    let late = story.seat(player(1, 2).team(5), rtt(10));
    story.cut(late, secs(3));
    story.restart_relay(ms(0));
    let other = story.join(player(2, 2), rtt(10));
    assert_eq!(story.ending(other), Ending::Refused(Refusal::RoomFull { seats: 2 }));
    story.client_mut(0).unpause().unwrap();
    story.until_status(late, &Status::Live);
    story.restart_relay(ms(0));
    story.finish();
    let joins = story.events(0).iter().filter(|it| it.what == Line::Joined(Seat(1), "p1".into()));
    assert_eq!(joins.count(), 1);
}
