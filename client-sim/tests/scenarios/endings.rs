//! How a match ends, and what the log says of it.

use framelock::Outcome;
use framelock_protocol::log::Memo;

use crate::story::*;

#[test]
fn when_everyone_has_left_the_file_is_complete_and_the_name_is_free() {
    let mut story = Story::live(3, lossy());
    story.run_for(secs(3));
    let last = story.closed() + 150;
    story.finish();
    let replay = story.replay();
    assert_eq!((replay.frames().0, replay.end_reason()), (last, Some(EndReason::EveryoneLeft)));
    assert_eq!(story.world.relay.rooms(), 0);

    let next = story.join(player(0, 1), rtt(10));
    story.until_status(next, &Status::Live);
    assert_ne!(story.client(next).header().unwrap().match_id, replay.header().match_id);
}

#[test]
fn a_match_that_nobody_returns_to_ends_as_abandoned() {
    let mut story = Story::live(1, rtt(10));
    story.crash(0);
    story.run_for(secs(605));
    assert_eq!(story.replay().end_reason(), None);
    story.run_for(secs(10));
    assert_eq!(story.replay().end_reason(), Some(EndReason::Abandoned));
    story.run_for(secs(60));
    assert_eq!(story.world.relay.rooms(), 0);
}

#[test]
fn an_outcome_ends_the_match_and_is_in_the_log() {
    let mut story = Story::live(3, lossy());
    story.client_mut(2).command(&note(WIN)).unwrap();
    let outcome = Outcome { winners: vec![Seat(2)], ..Outcome::default() };
    (0..3).for_each(|client| assert_eq!(story.ending(client), Ending::Finished(outcome.clone())));

    let replay = story.replay();
    assert_eq!((replay.end_reason(), replay.outcome()), (Some(EndReason::Agreed), Some(&outcome)));
    let mut playback = replay.play::<Ledger>(0).unwrap();
    playback.seek(replay.frames()).unwrap();
    assert_eq!(playback.simulation().frames().0, story.frames(0));
}

#[test]
fn an_ended_match_frees_its_name_and_still_serves_its_last_frames() {
    let mut story = Story::live(2, rtt(50));
    story.cut(1, secs(20));
    story.client_mut(0).command(&note(WIN)).unwrap();
    story.run_for(secs(13));
    assert_eq!(story.replay().end_reason(), Some(EndReason::Agreed));

    let next = story.join(player(1, 1), rtt(10));
    story.until_status(next, &Status::Live);
    assert!(matches!(story.ending(1), Ending::Finished(_)));
    assert_eq!(story.frames(1), story.frames(0));
    assert_eq!(story.status(next), Status::Live);
}

#[test]
fn a_match_ends_after_a_day() {
    let mut story = Story::new();
    story.join(player(0, 1).tick_rate(1), rtt(0));
    story.world.actors[0].draw_at(3);
    story.run_for(secs(86_395));
    assert_eq!(story.ending(0), Ending::MatchOver(EndReason::TimeLimit));
    assert_eq!((story.frames(0), story.replay().frames().0), (86_400, 86_400));
}

#[test]
fn leaving_before_the_relay_has_answered_waits_for_nothing() {
    let mut story = Story::new();
    story.join(player(0, 2), Conditions::new(0, 0, 100.0));
    story.run_for(secs(1));
    story.client_mut(0).leave();
    assert_eq!(story.status(0), Status::Ended(Ending::Left));
}

#[test]
fn a_game_that_drops_its_client_as_soon_as_it_shows_the_outcome_has_still_reported_it() {
    let mut story = Story::live(2, rtt(50));
    story.client_mut(0).command(&note(WIN)).unwrap();
    story.until_status(1, &Status::Leaving);
    drop(story.world.actors.remove(1));
    story.ending(0);
    let goodbyes = story.records(|it| {
        matches!(it, Record::Memo(Memo::Goodbye { outcome: Some(_), .. })).then_some(())
    });
    assert_eq!((story.replay().end_reason(), goodbyes.len()), (Some(EndReason::Agreed), 2));
}
