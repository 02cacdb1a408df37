//! What the eye sees of a correction.

use framelock::{Events, Frame, Rng, Setup, Smoother};
use serde::{Deserialize, Serialize};

use crate::story::*;

/// A cart that rolls a unit a frame. A command moves it at once by that much.
#[derive(Clone, Serialize, Deserialize)]
struct Cart(i32);

impl Game for Cart {
    const ID: &'static str = "cart/1";
    type Input = bool;
    type Command = i32;
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(0)
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        self.0 += 1 + frame.commands().iter().map(|it| it.command).sum::<i32>();
    }
}

/// How far the cart is drawn from where it would be unpushed, on each screen after a push.
fn drawn_after(pusher: usize, push: i32, fps: u32) -> Vec<f32> {
    let mut story = Story::<Cart>::of(()).filled_with(2, rtt(200), |join| join.predict(30));
    story.world.actors[0].draw_at(fps);
    story.run_for(secs(2));
    story.client_mut(pusher).command(&push).unwrap();
    let (mut smoother, mut offsets) = (Smoother::new(ms(100), 50.0), Vec::new());
    story.watch(0, secs(2), |runner| {
        let own = runner.client.view().unwrap().own();
        let [place, again] = [(); 2].map(|()| smoother.place(own, |cart| Some([cart.0 as f32])));
        assert_eq!(place, again);
        offsets.push(place.unwrap()[0] - own.time.to_f64() as f32);
    });
    offsets
}

#[test]
fn a_correction_glides_in_at_the_same_pace_at_any_drawing_rate() {
    for fps in [20, 60, 240] {
        let offsets = drawn_after(1, 20, fps);
        let first = offsets.iter().position(|&offset| offset > 0.01).unwrap();
        for (index, offset) in offsets[first..].iter().enumerate() {
            let expected = 20.0 * (1.0 - 0.5_f32.powf((index + 1) as f32 * 10.0 / fps as f32));
            assert!((offset - expected).abs() < 0.5, "{offset} for {expected} at {fps} fps");
        }
    }
}

#[test]
fn a_teleport_is_not_smoothed_whether_it_was_predicted_or_came_as_a_correction() {
    for pusher in [0, 1] {
        let offsets = drawn_after(pusher, 1000, 240);
        let is_at = |offset: &f32, place: f32| (offset - place).abs() <= 1.0;
        assert!(offsets.iter().all(|it| is_at(it, 0.0) || is_at(it, 1000.0)), "{offsets:?}");
        assert!(is_at(offsets.last().unwrap(), 1000.0));
    }
}
