//! Rooms whose frames wait for everyone.

use framelock_sim::testing::Harness;

use crate::story::*;

fn strict(seats: usize, link: Conditions) -> Story {
    let mut story = Story::new().filled_with(seats, link, |join| join.strict().predict(60));
    story.run_for(secs(2));
    story
}

/// The frames that close in `length`.
fn closing(story: &mut Story, length: Duration) -> u32 {
    let before = story.closed();
    story.run_for(length);
    story.closed() - before
}

#[test]
fn idle_players_do_not_slow_it() {
    assert!(closing(&mut strict(4, lossy()), secs(60)) >= 3595);
}

#[test]
fn no_input_is_ever_late_even_on_a_terrible_link() {
    let mut story = strict(2, Conditions::new(200, 150, 40.0));
    let mut id = 0;
    story.watch(0, secs(60), |runner| {
        id += 1;
        runner.inputs[0] = note(id / 5);
    });
    story.finish();
    let held = |events: &[framelock::Event<Line>]| -> Vec<_> {
        events.iter().filter(|it| matches!(it.what, Line::Held(Seat(0), 1..))).cloned().collect()
    };
    let (meant, landed) = (held(story.cues(0)), held(story.events(1)));
    let is_meant = |it: &framelock::Event<Line>| {
        meant.iter().any(|cue| (cue.frame, &cue.what) == (it.frame, &it.what))
    };
    assert!(landed.len() > 500 && landed.iter().all(is_meant), "{}", landed.len());
}

#[test]
fn it_waits_through_a_freeze_or_an_outage_and_says_for_whom_and_then_sends_no_burst() {
    for fault in [Harness::freeze, Harness::cut] {
        let mut story = strict(3, rtt(80));
        // Until the link has been measured, the delay is longer.
        story.run_for(secs(6));
        fault(&mut story, 2, secs(3));
        story.run_for(ms(500));
        assert_eq!(closing(&mut story, ms(2400)), 0);
        assert_eq!(story.status(0), Status::WaitingFor(Seat(2)));
        assert!(closing(&mut story, ms(1100)) <= 63);
        assert!((59..=61).contains(&closing(&mut story, secs(1))));
        assert!(story.client(0).stats().confirm_delay < ms(180));
        story.finish();
        assert_eq!(story.presences(0, 2), [(0, Presence::Live)]);
    }
}

#[test]
fn it_gives_up_after_the_timeout_and_waits_again_once_the_player_is_back() {
    let mut story = strict(2, rtt(80));
    story.freeze(1, secs(8));
    story.run_for(ms(500));
    assert_eq!(closing(&mut story, ms(4400)), 0);
    assert!(closing(&mut story, ms(2200)) >= 115);
    assert_eq!(story.presences(0, 1).last().unwrap().1, Presence::Silent);

    story.run_for(secs(3));
    assert_eq!(story.presences(0, 1).last().unwrap().1, Presence::Live);
    story.freeze(1, secs(2));
    assert!(closing(&mut story, ms(1900)) < 15);
    story.finish();
}

#[test]
fn it_does_not_wait_for_one_who_leaves_or_goes_to_sleep() {
    let mut story = strict(3, rtt(80));
    story.client_mut(1).command(&note(1)).unwrap();
    story.client_mut(1).leave();
    story.client_mut(2).suspend();
    assert!(closing(&mut story, secs(2)) >= 118);
    assert_eq!((story.ending(1), story.commands(0, 1)), (Ending::Left, vec![1]));
}
