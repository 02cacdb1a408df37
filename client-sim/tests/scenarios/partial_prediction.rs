//! A game that does less in a predicted frame.

use framelock::{Events, Frame, Rng, Setup};
use serde::{Deserialize, Serialize};

use crate::story::*;

/// Each seat's counter goes up in each frame. A prediction counts only for its own seats.
#[derive(Clone, Serialize, Deserialize)]
struct Counters<const REBUILD: u32>([u32; 2]);

impl<const REBUILD: u32> Game for Counters<REBUILD> {
    const ID: &'static str = "counters/1";
    const PREDICTION_REBUILD_FRAMES: u32 = REBUILD;
    type Input = ();
    type Command = ();
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self([0; 2])
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        for seat in frame.seats() {
            self.0[seat.index()] +=
                u32::from(frame.predicted_for().is_none_or(|own| own == [seat]));
        }
    }
}

/// The most by which the part that it leaves out is behind the confirmed state, in a minute in
/// which every guess is right; and how often the prediction was replaced.
fn worst_error<const REBUILD: u32>() -> (u32, u32) {
    let mut story =
        Story::<Counters<REBUILD>>::of(()).filled_with(2, rtt(200), |it| it.predict(30));
    story.run_for(secs(2));
    let (mut worst, mut corrections, rollbacks) = (0, 0, story.stats(1).rollbacks);
    story.watch(1, secs(60), |runner| {
        let view = runner.client.view().unwrap();
        let [confirmed, predicted] =
            [view.confirmed, view.predicted].map(|it| (it.current.0, it.simulation.frames().0));
        assert_eq!((confirmed.0, predicted.0[1]), ([confirmed.1; 2], predicted.1));
        worst = worst.max(confirmed.1 - predicted.0[0]);
        corrections += u32::from(view.predicted.correction.is_some());
    });
    assert_eq!(story.stats(1).rollbacks, rollbacks, "a rebuild is no wrong guess");
    story.finish();
    (worst, corrections)
}

#[test]
fn the_error_of_the_predicted_copy_is_bounded_by_the_games_interval() {
    let (error, corrections) = worst_error::<10>();
    assert!(error == 9 && (350..=360).contains(&corrections), "{error} {corrections}");
    assert_eq!(worst_error::<0>().0, 0);
    assert!(worst_error::<{ u32::MAX }>().0 > 3500, "without rebuilding it does not drift");
}
