//! Stopping a match for everyone, and stepping out of one.

use framelock::{PauseError, Pausers};

use crate::story::*;

fn room(who: Pausers, each: Duration) -> Story {
    let change = |join: Join| join.pausing(who, each).countdown(secs(1)).predict(30);
    let mut story = Story::new().filled_with(2, lossy(), change);
    story.run_for(secs(1));
    story
}

fn is_paused_by(story: &Story, client: usize, seat: u8) -> bool {
    matches!(story.status(client), Status::Paused { by, .. } if by == Seat(seat))
}

#[test]
fn a_pause_of_a_minute_is_followed_by_a_countdown_and_no_burst() {
    let mut story = room(Pausers::Anyone, secs(100));
    story.client_mut(1).pause().unwrap();
    story.run_for(secs(1));
    let stopped = story.closed();
    story.client_mut(0).command(&note(1)).unwrap();
    story.run_for(secs(59));
    assert_eq!([story.closed(), story.frames(0), story.frames(1)], [stopped; 3]);
    let Status::Paused { by: Seat(1), at_most: Some(left) } = story.status(0) else { panic!() };
    assert!((secs(39)..secs(41)).contains(&left));

    story.client_mut(1).unpause().unwrap();
    let (mut last, mut has_counted_down) = (None, false);
    story.watch(0, secs(3), |runner| {
        let view = runner.client.view().unwrap();
        let times = [view.confirmed.time, view.predicted.time].map(framelock::ViewTime::to_f64);
        let before = last.replace(times).unwrap_or(times);
        assert!((0..2).all(|it| (0.0..2.0).contains(&(times[it] - before[it]))), "{times:?}");
        has_counted_down |= matches!(runner.client.status(), Status::Starting(_));
    });
    assert!(has_counted_down && (100..=120).contains(&(story.closed() - stopped)));
    story.finish();
    assert_eq!((story.commands(1, 0), story.presences(1, 0).len()), (vec![1], 1));
    assert!(story.client(0).stats().longest_stall < secs(2));
}

#[test]
fn the_rule_says_who_may_and_only_whoever_paused_can_end_it() {
    assert_eq!(room(Pausers::Nobody, secs(9)).client_mut(0).pause(), Err(PauseError::NotAllowed));
    assert_eq!(
        room(Pausers::Only(Seat(0)), secs(9)).client_mut(1).pause(),
        Err(PauseError::NotAllowed)
    );

    let mut story = room(Pausers::Anyone, secs(9));
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(1));
    assert_eq!(story.client_mut(1).unpause(), Err(PauseError::PausedBy(Seat(0))));
}

#[test]
fn a_players_time_runs_out_and_a_restart_does_not_refill_it() {
    let mut story = room(Pausers::Anyone, secs(5));
    story.client_mut(0).pause().unwrap();
    story.run_for(ms(4900));
    assert!(is_paused_by(&story, 1, 0));
    assert!(story.until_status(1, &Status::Live) < secs(2));
    assert_eq!(story.client_mut(0).pause(), Err(PauseError::NoTimeLeft));

    story.crash(0);
    let again = story.join(player(0, 2), lossy());
    story.until_status(again, &Status::Live);
    assert_eq!(story.client_mut(again).pause(), Err(PauseError::NoTimeLeft));
    assert_eq!(story.client_mut(1).pause(), Ok(()));
}

#[test]
fn a_pause_outlasts_its_owners_restart_and_ends_when_they_leave() {
    let mut story = room(Pausers::Anyone, secs(3600));
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(1));
    story.crash(0);
    // Longer than the abandon timeout.
    story.run_for(secs(700));
    let again = story.join(player(0, 2), lossy());
    story.run_for(secs(3));
    assert!(is_paused_by(&story, 1, 0) && is_paused_by(&story, again, 0));
    story.client_mut(again).leave();
    assert!(story.until_status(1, &Status::Live) < secs(2));
}

#[test]
fn a_suspended_client_is_silent_at_once_outlasts_its_patience_and_comes_back() {
    let mut story = Story::live(2, lossy());
    story.run_for(secs(1));
    story.client_mut(1).command(&note(1)).unwrap();
    story.client_mut(1).suspend();
    story.run_for(ms(250));
    assert_eq!(story.presences(0, 1).last().unwrap().1, Presence::Silent);

    let traffic = |story: &Story| {
        let link = story.world.actors[1].link();
        (link.up.bytes, link.down.bytes)
    };
    let before = traffic(&story);
    story.run_for(secs(9));
    assert_eq!((traffic(&story), story.status(1)), (before, Status::Suspended));

    story.run_for(secs(120));
    story.client_mut(1).resume();
    assert!(story.until_status(1, &Status::Live) < secs(3));
    story.finish();
    assert_eq!(story.commands(0, 1), [1]);
}

#[test]
fn a_phone_pauses_on_its_way_to_the_background_and_unpauses_on_its_way_back() {
    let mut story = room(Pausers::Anyone, secs(100));
    story.client_mut(0).say(framelock::Audience::All, "brb").unwrap();
    story.client_mut(0).pause().unwrap();
    story.client_mut(0).suspend();
    story.run_for(secs(20));
    assert!(is_paused_by(&story, 1, 0));
    assert_eq!(story.world.actors[1].runner.trace.as_ref().unwrap().messages[0].bytes, b"brb");

    story.client_mut(0).resume();
    story.client_mut(0).unpause().unwrap();
    assert_eq!(story.status(0), Status::Reconnecting);
    assert!(story.until_status(1, &Status::Live) < secs(3));
    story.finish();
}

#[test]
fn the_last_word_on_a_pause_counts_whatever_the_link_does() {
    let mut story = room(Pausers::Anyone, secs(100));
    story.cut(0, secs(11));
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(14));
    assert!(is_paused_by(&story, 1, 0));

    story.client_mut(0).unpause().unwrap();
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(3));
    assert!(is_paused_by(&story, 1, 0));

    story.cut(0, secs(11));
    story.client_mut(0).unpause().unwrap();
    assert!(story.until_status(1, &Status::Live) < secs(15));
}

#[test]
fn whoever_leaves_during_their_own_pause_ends_it_so_that_their_commands_land() {
    let mut story = room(Pausers::Anyone, secs(100));
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(1));
    story.client_mut(0).command(&note(1)).unwrap();
    story.client_mut(0).leave();
    assert!(story.until_status(1, &Status::Live) < ms(1500));
    assert_eq!((story.ending(0), story.client(0).stats().commands_applied), (Ending::Left, 1));
}
