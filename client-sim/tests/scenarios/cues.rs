//! Events that are shown at once, and once.

use framelock::Event;
use framelock_arena::Happening;

use crate::story::*;

fn commands(events: &[Event<Line>], seat: u8) -> Vec<(u32, u32)> {
    let given = events.iter().filter_map(|event| match event.what {
        Line::Command(from, id, _) if from == Seat(seat) => Some((id, event.frame.0)),
        _ => None,
    });
    given.collect()
}

#[test]
fn each_cue_fires_once_although_its_frame_is_run_again_or_its_command_lands_late() {
    for predict in [0, 1, 4, 60] {
        let link = Conditions::new(150, 100, 30.0);
        let mut story = Story::new().filled_with(2, link, |join| join.predict(predict));
        for id in 0..600 {
            if id % 50 == 0 {
                story.world.actors[0].link().up.cut_until = story.world.now + ms(300);
            }
            (0..2).for_each(|client| story.client_mut(client).command(&note(id)).unwrap());
            story.run_for(ms(70));
        }
        story.finish();
        for seat in 0..2 {
            let (cued, confirmed) =
                (commands(story.cues(0), seat), commands(story.events(0), seat));
            let ids = |all: &[(u32, u32)]| all.iter().map(|it| it.0).collect::<Vec<_>>();
            assert_eq!(ids(&cued), (0..600).collect::<Vec<_>>(), "predict {predict}");
            assert_eq!(ids(&confirmed), ids(&cued));
            assert!(predict < 60 || seat == 1 || cued != confirmed, "no command was late");
        }
    }
}

#[test]
fn a_cue_comes_at_once_and_its_event_a_round_trip_later() {
    let mut story = Story::new().filled_with(1, rtt(200), |join| join.predict(30));
    story.run_for(secs(1));
    story.client_mut(0).command(&note(1)).unwrap();
    story.run_for(ms(35));
    assert_eq!((commands(story.cues(0), 0).len(), story.commands(0, 0).len()), (1, 0));
    story.run_for(ms(160));
    assert!(story.commands(0, 0).is_empty());
    story.run_for(ms(200));
    assert_eq!(commands(story.cues(0), 0), commands(story.events(0), 0));
}

#[test]
fn a_fast_forward_gives_events_and_no_cues() {
    let mut story = Story::new().filled_with(2, rtt(50), |join| join.predict(30));
    story.freeze(0, secs(3));
    story.client_mut(1).command(&note(1)).unwrap();
    story.run_for(secs(5));
    assert_eq!((commands(story.cues(0), 1), story.commands(0, 1)), (vec![], vec![1]));
}

#[test]
fn a_shot_flashes_once_although_rollbacks_move_where_it_ends() {
    let mut story = super::arena::bots(6, lossy(), |join| join.predict(30));
    story.run_for(secs(90));
    story.finish();
    let seat = story.client(0).seat();
    let own = |events: &[Event<Happening>]| -> Vec<Happening> {
        let all = events.iter().map(|event| event.what.clone());
        all.filter(|it| matches!(it, Happening::Fired { shooter, .. } if Some(*shooter) == seat))
            .collect()
    };
    let (flashes, shots) = (own(story.cues(0)), own(story.events(0)));
    // A tank that was already destroyed, unknown to its player, flashes in vain.
    let deaths =
        story.client(0).view().unwrap().confirmed.current.tanks[seat.unwrap().index()].deaths;
    assert!(shots.len() > 30 && shots.len() <= flashes.len());
    assert!(
        flashes.len() - shots.len() <= deaths as usize / 2,
        "{} {}",
        flashes.len(),
        shots.len()
    );
}

#[test]
fn a_cue_fires_once_although_an_outage_holds_its_command_back() {
    for (predict, outage) in [6, 30].into_iter().flat_map(|it| (3..20).map(move |n| (it, n * 90))) {
        let mut story = Story::new().filled_with(2, rtt(30), |join| join.predict(predict));
        story.run_for(secs(6));
        story.cut(0, ms(outage));
        story.client_mut(0).command(&note(1)).unwrap();
        story.run_for(secs(4));
        assert_eq!(commands(story.cues(0), 0).len(), 1, "predict {predict}, {outage} ms");
    }
}

#[test]
fn a_wrong_cue_is_forgotten_and_does_not_hide_a_later_one_like_it() {
    let mut story = Story::new().filled_with(2, rtt(30), |join| join.predict(30));
    for uplink_outage in [300, 0] {
        story.run_for(secs(2));
        story.world.actors[0].link().up.cut_until = story.world.now + ms(uplink_outage);
        for id in [1, 0] {
            story.hold(0, note(id));
            story.run_for(ms(50));
        }
    }
    story.run_for(secs(1));
    let taps =
        |all: &[Event<Line>]| all.iter().filter(|it| it.what == Line::Held(Seat(0), 1)).count();
    assert_eq!((taps(story.cues(0)), taps(story.events(0))), (2, 1));
}
