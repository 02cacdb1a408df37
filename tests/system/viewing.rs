//! What a debug view is given. The tests in `web/` look at the pages.

use std::fs;

use framelock::{FrameNumber, Replay};
use framelock_arena::{Arena, Happening, Map};

use crate::golden;
use crate::process::Desk;

#[test]
fn each_shot_has_a_review_that_agrees_with_the_game_and_only_when_it_is_asked_for() {
    let replay = Replay::open(golden::path("ten-players.flk")).unwrap();
    let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
    while playback.step().unwrap() {
        assert!(playback.reviews().is_empty());
    }
    playback.review_shots(true);
    playback.seek(FrameNumber(10)).unwrap();
    let mut verdicts = [0; 2];
    while playback.step().unwrap() {
        let events = || playback.events().iter().map(|event| &event.what);
        let fired = events().filter_map(|event| match *event {
            Happening::Fired { shooter, from, to } => Some((shooter, [from, to])),
            _ => None,
        });
        assert!(fired.eq(playback.reviews().iter().map(|it| (it.shooter, it.ray))));
        for review in playback.reviews() {
            let is_its_hit = |it: &Happening| matches!(it, Happening::Hit { shooter, .. } if *shooter == review.shooter);
            assert_eq!(events().any(is_its_hit), review.miss.is_none());
            verdicts[usize::from(review.miss.is_none())] += 1;
            if review.miss.is_none() {
                assert!(
                    review.rewound.iter().any(|it| it.center.distance(review.ray[1]) < 2.into())
                );
                assert_eq!(review.history.last().unwrap().len(), 2);
            }
        }
    }
    assert!(verdicts[0] > 20 && verdicts[1] > 20, "{verdicts:?}");
}

#[test]
fn a_page_is_refused_a_bad_range_and_never_replaces_its_match() {
    let desk = Desk::new();
    let size = fs::copy(golden::path("cut-short.flk"), desk.path("m.flk")).unwrap();
    let view = |flags| desk.run(&format!("framelock-sim replay view m.flk --json {flags}"));
    view("--out ./m.flk").fails(1, "the match itself");
    view("--out p.html --from 200").fails(1, "the match has 154 frames");
    view("--out p.html --from 20 --to 10").fails(2, "--to 10 is before --from 20");
    assert_eq!(fs::metadata(desk.path("m.flk")).unwrap().len(), size);
    assert_eq!(view("--out p.html --from 154 --to 999").object()["to"], 154);
}
