//! Losing the relay, and coming back.

use crate::story::*;

#[test]
fn a_frozen_or_killed_player_never_delays_the_others() {
    let mut story = Story::live(4, rtt(100));
    story.freeze(0, secs(5));
    story.crash(1);
    let before = story.closed();
    story.run_for(secs(20));
    assert_eq!(story.closed() - before, 20 * 60);
    story.join(player(1, 4), rtt(100));
    story.finish();
    assert!([2, 3].into_iter().all(|other| story.client(other).stats().longest_stall < ms(35)));
    let presences: Vec<_> =
        story.presences(2, 1).into_iter().map(|(_, presence)| presence).collect();
    let (live, timed_out) = (Presence::Live, Presence::Left(LeaveReason::TimedOut));
    assert_eq!(presences, [live, Presence::Silent, timed_out, Presence::CatchingUp, live]);
}

#[test]
fn a_restart_before_the_timeout_has_its_seat_in_a_second_and_the_old_packets_are_ignored() {
    let mut story = Story::live(2, lossy());
    story.run_for(secs(5));
    // The old process's last words are held up in the network until the new one is playing.
    story.world.actors[0].link().conditions = rtt(4000);
    story.client_mut(0).command(&note(13)).unwrap();
    story.hold(0, note(13));
    story.run_for(ms(100));
    story.crash(0);
    story.run_for(ms(200));

    let again = story.join(player(0, 2), lossy());
    assert!(story.until_status(again, &Status::Live) < secs(1));
    assert_eq!(story.client(again).seat(), Some(Seat(0)));
    story.run_for(secs(3));
    story.client_mut(again).command(&note(1)).unwrap();
    story.finish();
    assert_eq!(story.commands(1, 0), [1]);
    assert_eq!(story.frame_of(1, &Line::Held(Seat(0), 13)), None);
}

#[test]
fn a_restarted_process_numbers_its_commands_after_those_still_queued_at_the_relay() {
    let mut story = Story::live(2, rtt(20));
    (0..3).for_each(|id| story.client_mut(0).command(&padded(id, 8000)).unwrap());
    story.run_for(ms(600));
    story.crash(0);
    let again = story.join(player(0, 2), rtt(20));
    story.client_mut(again).command(&note(100)).unwrap();
    story.finish();
    assert_eq!(story.commands(1, 0), [0, 1, 100]);
    assert_eq!(story.client(again).stats().commands_applied, 1);
}

#[test]
fn a_client_that_lost_its_link_rejoins_and_gets_only_the_frames_it_lacks() {
    let mut story = Story::live(2, rtt(100));
    story.world.actors[1]
        .runner
        .play(Box::new(|view, _| padded(view.confirmed.simulation.game().steps % 200, 20)));
    story.run_for(secs(600));
    story.cut(0, secs(12));
    story.until_status(0, &Status::WeakSignal);
    story.until_status(0, &Status::Reconnecting);
    let before = story.world.actors[0].link().down.bytes;
    story.until_status(0, &Status::Live);
    story.run_for(ms(200));

    let (sent, log) =
        (story.world.actors[0].link().down.bytes - before, story.replay().bytes().len() as u64);
    assert!(sent < log / 20, "{sent} of {log}");
    assert_eq!(story.client(0).stats().reconnects, 1);
    story.finish();
}

#[test]
fn play_resumes_soon_after_an_outage_of_any_length() {
    for length in [300, 900, 3_000, 9_900, 25_000] {
        let mut story = Story::live(2, rtt(100));
        story.cut(0, ms(length));
        story.run_for(ms(length));
        let behind = story.closed();
        let took = story.until(|world| world.actors[0].runner.frames().0 >= behind);
        assert!(took < ms(700), "{took:?} after {length} ms");
        story.finish();
    }
}

#[test]
fn a_client_whose_uplink_alone_is_dead_finds_out() {
    let mut story = Story::live(2, rtt(100));
    story.world.actors[0].link().up.cut_until = story.world.now + secs(5);
    assert!(story.until_status(0, &Status::WeakSignal) < secs(2));
    story.finish();
}

#[test]
fn when_everyone_drops_the_match_goes_on_from_the_next_frame() {
    let mut story = Story::live(2, rtt(50));
    story.world.actors.iter_mut().for_each(|actor| actor.kill());
    story.run_for(secs(11));
    let stopped_at = story.closed();
    story.run_for(secs(60));
    assert_eq!(story.closed(), stopped_at);

    story.join(player(1, 2), rtt(50));
    story.until(|world| world.relay.counters().frames > u64::from(stopped_at));
    story.run_for(secs(1));
    assert_eq!(story.closed(), stopped_at + 61, "no burst makes up for the minute");
    story.finish();
}

#[test]
fn the_client_that_lost_its_seat_stops_and_does_not_take_it_back() {
    for outage in [secs(0), secs(15)] {
        let mut story = Story::live(2, rtt(50));
        story.cut(0, outage);
        let second = story.join(player(0, 2), rtt(50));
        assert_eq!(story.ending(0), Ending::Replaced);
        story.finish();
        assert_eq!(story.client(second).stats().reconnects, 0);
    }
}

fn long_match() -> Story {
    let mut story = Story::live(2, rtt(20));
    story.run_for(secs(54_000 / 60));
    story.crash(0);
    story
}

#[test]
fn a_rejoin_at_frame_54000_reports_progress_keeps_the_window_alive_and_marks_events_past() {
    let mut story = long_match();
    story.client_mut(1).command(&note(1)).unwrap();
    story.run_for(secs(1));
    let again = story.join(player(0, 2).without_snapshots(), rtt(20));
    story.world.actors[again].link().step_cost = Duration::from_micros(20);
    let mut progress = vec![0];
    story.until(|world| match world.actors[again].runner.client.status() {
        Status::CatchingUp { done, total } => {
            assert!(done <= total && total.0 > 54_000);
            progress.push(done.0);
            false
        }
        status => status == Status::Live,
    });
    // 8 ms hold 400 steps of 20 µs.
    assert!(progress.is_sorted() && progress.windows(2).all(|pair| pair[1] - pair[0] <= 400));
    assert!(*progress.last().unwrap() > 53_000);

    story.client_mut(1).command(&note(2)).unwrap();
    story.finish();
    let commands =
        story.events(again).iter().filter(|event| matches!(event.what, Line::Command(..)));
    assert_eq!(commands.map(|event| event.is_past).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_client_too_slow_ever_to_catch_up_is_told_so() {
    let mut story = long_match();
    let again = story.join(player(0, 2).without_snapshots(), rtt(20));
    story.world.actors[again].link().step_cost = ms(20);
    assert_eq!(story.ending(again), Ending::TooSlow);
    assert_eq!(story.presences(1, 0).last().unwrap().1, Presence::CatchingUp);
}

#[test]
fn a_slow_client_is_not_outrun_by_a_match_that_stands_still() {
    let mut story = Story::new()
        .filled_with(2, rtt(20), |join| join.pausing(framelock::Pausers::Anyone, secs(100)));
    story.run_for(secs(20));
    story.client_mut(1).pause().unwrap();
    story.crash(0);
    let again = story.join(player(0, 2).without_snapshots(), rtt(20));
    story.world.actors[again].link().step_cost = ms(20);
    story
        .until(|world| matches!(world.actors[again].runner.client.status(), Status::Paused { .. }));
    assert_eq!(story.frames(again), story.closed());
}

#[test]
fn a_link_gets_longer_than_a_machine_before_it_counts_as_too_slow() {
    let mut story = Story::live(2, rtt(20));
    let busy = |view: &framelock::View<'_, Ledger>, _: &mut _| {
        padded(view.confirmed.current.steps % 200, 50)
    };
    story.world.actors[1].runner.play(Box::new(busy));
    story.run_for(secs(60));
    story.crash(0);
    let again = story.join(
        player(0, 2).without_snapshots(),
        Conditions { bytes_per_second: Some(3_000), ..rtt(100) },
    );
    assert!(story.until_status(again, &Status::Ended(Ending::TooSlow)) > secs(30));
}

#[test]
fn a_long_catch_up_over_a_slow_link_arrives_because_progress_counts_as_life() {
    let mut story = Story::live(2, rtt(20));
    story.world.actors[1]
        .runner
        .play(Box::new(|view, _| padded(view.confirmed.simulation.game().steps % 200, 50)));
    story.run_for(secs(320));
    story.world.actors[1].runner.play(Box::new(|_, _| note(0)));
    assert!(story.replay().bytes().len() > 1_000_000);

    story.crash(0);
    let again = story.join(
        player(0, 2).without_snapshots(),
        Conditions { bytes_per_second: Some(20_000), ..rtt(100) },
    );
    assert!(story.until_status(again, &Status::Live) < secs(70));
    assert_eq!(story.client(again).stats().reconnects, 0);
    story.finish();
}

#[test]
fn a_client_gives_up_on_a_relay_that_never_answers() {
    let mut story = Story::new();
    story.join(player(0, 1), Conditions::new(0, 0, 100.0));
    story.run_for(ms(29_900));
    assert_eq!(story.status(0), Status::Connecting);
    story.run_for(ms(200));
    assert_eq!(story.status(0), Status::Ended(Ending::Unreachable(secs(30))));
}

#[test]
fn a_client_notices_a_relay_that_restarted_without_its_match() {
    let mut story = Story::live(1, rtt(50));
    story.world.start_relay(framelock_relay::MemoryStore::default()).unwrap();
    let took = story.until(|world| world.is_over());
    assert_eq!(story.ending(0), Ending::Refused(Refusal::NoSuchMatch));
    assert!(took < secs(1));
}

#[test]
fn a_lone_player_who_was_frozen_while_the_room_stopped_can_act_at_once() {
    let mut story = Story::live(1, rtt(50));
    story.freeze(0, secs(60));
    story.run_for(secs(61));
    story.hold(0, note(4));
    story.run_for(ms(500));
    assert!(story.frame_of(0, &Line::Held(Seat(0), 4)).is_some());
}
