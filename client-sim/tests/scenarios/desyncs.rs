//! A client whose state goes wrong: what is reported, and how it is repaired.

use crate::colony::{Colony, hurt};
use crate::story::*;

const SOUND: std::ops::Range<u32> = 0..0;
const AT_500: &str = "a desync in frame 500 (tanks[3].health: 70, expected 75), repaired";

fn three(change: impl Fn(Join) -> Join) -> Story<Colony> {
    Story::of_builds(&[SOUND; 3], |_, join| change(join))
}

fn third_is_wrong_in(frames: std::ops::Range<u32>, change: impl Fn(Join) -> Join) -> Story<Colony> {
    Story::of_builds(&[SOUND, SOUND, frames], |_, join| change(join))
}

#[test]
fn a_desync_planted_at_frame_500_is_reported_as_frame_500_and_repaired_while_all_play_on() {
    let mut story = three(|join| join.predict(12));
    story.client_mut(1).plant_desync(FrameNumber(500), hurt);
    story.until_frame(500);
    story.watch(1, secs(2), |runner| assert_eq!(runner.client.status(), Status::Live));
    assert_eq!(story.world.actors[1].runner.trace.as_ref().unwrap().jumps, 1);
    assert_eq!(story.desyncs(1), [AT_500]);
    let [report] = story.reports().try_into().unwrap();
    assert_eq!((&*report.client, report.seat, report.is_at_fault), ("p1", Some(Seat(1)), true));
    assert_eq!(report.finding, story.client(1).desyncs()[0].finding);

    story.finish();
    assert!(story.desyncs(0).is_empty() && story.desyncs(2).is_empty());
    // The frames that were run again gave no event twice.
    assert_eq!(story.events(1).len() as u32, story.frames(1));
}

#[test]
fn a_build_that_always_gets_frame_500_wrong_is_shown_a_witnesss_state_and_repaired_by_snapshot() {
    let mut story = third_is_wrong_in(500..501, |join| join);
    story.until_frame(500 + 120);
    assert_eq!(story.reports()[0].finding.frame, FrameNumber(500));
    story.finish();
    assert_eq!(story.desyncs(2), [AT_500]);
    assert_eq!(story.reports().len(), 1);
}

#[test]
fn with_too_little_memory_for_every_state_the_report_gives_a_range() {
    for (memory, frames) in [(0, "480 to 539"), (6000, "496 to 503")] {
        let mut story = third_is_wrong_in(500..501, |join| join.desync_memory(memory));
        story.until_frame(700);
        story.finish();
        let expected = AT_500.replace("frame 500", &format!("one of the frames from {frames}"));
        assert_eq!(story.desyncs(2), [expected]);
    }
}

#[test]
fn a_client_that_keeps_diverging_is_removed_with_that_reason() {
    let mut story = third_is_wrong_in(100..u32::MAX, |join| join);
    assert_eq!(story.ending(2), Ending::KeptDiverging);
    assert_eq!((story.desyncs(2).len(), story.reports().len()), (3, 4));
    story.finish();
    let presence = story.client(0).view().unwrap().confirmed.simulation.presence(Seat(2));
    assert_eq!(presence, Presence::Left(LeaveReason::Diverged));
}

#[test]
fn desyncs_that_are_minutes_apart_are_repaired_for_ever() {
    let mut story = three(|join| join);
    for _ in 0..5 {
        let frame = FrameNumber(story.frames(0) + 10);
        story.client_mut(0).plant_desync(frame, hurt);
        story.run_for(secs(62));
    }
    story.finish();
    assert_eq!(story.desyncs(0).len(), 5);
}

#[test]
fn a_desync_after_the_last_checkpoint_is_still_repaired_before_the_client_leaves() {
    let mut story = three(|join| join);
    story.client_mut(0).plant_desync(FrameNumber(500), hurt);
    story.until_frame(510 - 150);
    story.finish();
    assert_eq!((story.frames(0), story.desyncs(0)), (510, vec![AT_500.into()]));
    assert_eq!(story.reports().len(), 1);
}

#[test]
fn a_desync_that_ends_the_game_on_one_machine_does_not_make_that_player_leave() {
    for players in [2, 3] {
        let mut story = Story::of_builds(&vec![SOUND; players], |_, join| join);
        story.client_mut(0).plant_desync(FrameNumber(500), |colony| colony.has_won = true);
        story.until_status(0, &Status::Leaving);
        story.until_status(0, &Status::Live);
        story.finish();
        let expected = "a desync in frame 500 (has_won: true, expected false), repaired";
        assert_eq!(story.desyncs(0), [expected]);
        assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
    }
}

#[test]
fn a_repair_survives_a_lost_link_or_a_relay_restart_at_any_point() {
    for (delay, is_restart) in (0..12).map(|step| (ms(80 * step), step % 2 == 0)) {
        let mut story = third_is_wrong_in(500..501, |join| join);
        story.until_frame(540);
        story.run_for(delay);
        if is_restart {
            story.restart_relay(ms(500))
        } else {
            story.cut(2, secs(1))
        }
        story.run_for(secs(6));
        story.finish();
        let [desync] = story.client(2).desyncs().to_vec().try_into().unwrap();
        let frames = desync.finding.frame.0..=desync.finding.last_frame.0;
        assert!(desync.is_repaired && frames.contains(&500), "{delay:?}: {desync}");
    }
}

#[test]
fn a_large_state_that_takes_longer_to_fetch_than_the_history_lasts_still_repairs() {
    let mut story = Story::colony(200_000)
        .with_builds(&[SOUND, SOUND, 100..101], |_, join| join.desync_memory(0));
    story.world.actors[2].link().conditions.bytes_per_second = Some(20_000);
    story.until(|world| world.actors[2].runner.client.desyncs().iter().any(|it| it.is_repaired));
    story.finish();
    assert_eq!((story.desyncs(2).len(), story.stats(2).reconnects), (1, 0));
}

#[test]
fn a_spectator_is_checked_and_repaired_but_has_no_vote() {
    let mut story = Story::of_builds(&[SOUND; 2], |_, join| join);
    story.use_build(500..501);
    let wrong = [0, 1, 2].map(|_| story.join(player(9, 1).spectate(), lossy()));
    story.use_build(SOUND);
    story.until_frame(1200);
    story.finish();
    assert!(story.desyncs(0).is_empty());
    for spectator in wrong {
        let expected = AT_500.replace("frame 500", "one of the frames from 480 to 539");
        assert_eq!(story.desyncs(spectator), [expected]);
    }
}

#[test]
fn what_a_player_said_alone_is_taken_back_when_the_others_return_and_outvote_it() {
    for (players, silence) in [(3, 1600), (3, 6000), (2, 2000), (2, 5000)] {
        let mut story = Story::of_builds(&vec![SOUND; players], |_, join| join);
        let fan = story.join(player(9, 1).spectate(), rtt(20));
        story.client_mut(0).plant_desync(FrameNumber(260), hurt);
        story.until_frame(250);
        (1..players).for_each(|client| story.freeze(client, ms(silence)));
        story.until_frame(1500);
        // It checks the replay, by its frames alone.
        story.finish();
        assert_eq!(story.desyncs(0), [AT_500.replace("500", "260")], "{players} {silence}");
        assert!((1..=fan).all(|client| story.desyncs(client).is_empty()));

        let replay = story.replay();
        assert_eq!(replay.end_reason(), Some(EndReason::EveryoneLeft));
        let mut playback = replay.play::<Colony>(story.assets.clone()).unwrap();
        playback.seek(FrameNumber(310)).unwrap();
        assert_eq!(playback.simulation().game().tanks[3].health, 75);
    }
}
