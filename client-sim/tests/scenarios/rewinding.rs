//! Shots over a real link, at a target that is narrower than its step.

use framelock::math::{Fixed, Ray, Rotation, Vec3};
use framelock::rewind::{History, Pose, Shot};
use framelock::{Events, Frame, Rng, Setup, Sight, View, ViewTime};
use serde::{Deserialize, Serialize};

use crate::story::*;

/// A target 0.5 wide that moves 1 unit a frame along X. A shot is the X that it is fired along.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MovingTarget {
    x: Fixed,
    history: History<1>,
}

/// Whether a shot hits as stamped, a frame earlier, a frame later, and with no rewind.
type Verdicts = [bool; 4];

impl Game for MovingTarget {
    const ID: &'static str = "gallery/1";
    type Input = Option<Fixed>;
    type Command = Fixed;
    type Event = Verdicts;
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self { x: Fixed::ZERO, history: History::new([Vec3::from_ints(1, 1, 1) / 4]) }
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        let held = frame.input(Seat(0)).map(|x| (x, frame.sight(Seat(0))));
        for (x, sight) in frame.commands().iter().map(|it| (it.command, it.sight)).chain(held) {
            events.emit(self.judge(x, sight, frame.number()));
        }
        self.x += Fixed::ONE;
        let pose = Pose::new(Vec3::X * self.x, Rotation::IDENTITY);
        self.history.record(frame.number() + 1, [pose]);
    }

    fn is_firing(input: &Option<Fixed>) -> bool {
        input.is_some()
    }
}

impl MovingTarget {
    fn judge(&self, x: Fixed, Sight { others, .. }: Sight, now: FrameNumber) -> Verdicts {
        let ray = Ray::new(Vec3::X * x - Vec3::Y * 10, Vec3::Y);
        let at = |frame| ViewTime::new(frame, others.fraction());
        [others, at(others.frame().back(1)), at(others.frame() + 1), ViewTime::new(now, 0)]
            .map(|time| Shot::new(ray, time, now).trace([((), &self.history)]).result.is_ok())
    }
}

fn drawn(view: &View<MovingTarget>) -> Fixed {
    let others = view.others();
    others.previous.x.lerp(others.current.x, others.alpha)
}

/// One for each way of drawing: the frames of prediction, dead reckoning, and interpolation.
fn matches(link: Conditions) -> [Story<MovingTarget>; 5] {
    let ways =
        [(0, false, true), (60, false, true), (4, true, true), (60, true, true), (9, false, false)];
    ways.map(|way| {
        let mut story = Story::of(()).filled(1, link);
        let drawing = story.client_mut(0).drawing_mut();
        (drawing.predict, drawing.dead_reckon, drawing.interpolate) = way;
        story.world.actors[0].draw_at(144);
        story.run_for(secs(2));
        story
    })
}

#[test]
fn a_shot_at_what_is_drawn_hits_at_any_round_trip_in_any_mode_and_only_by_exact_rewind() {
    for round_trip in [0, 100, 200, 500] {
        for mut story in matches(Conditions::new(round_trip, round_trip / 5, 5.0)) {
            for _ in 0..100 {
                let aim = drawn(&story.client(0).view().unwrap());
                story.client_mut(0).command(&aim).unwrap();
                story.run_for(ms(53));
            }
            story.finish();
            // What is dead-reckoned is nearly the present, so it may be hit without rewinding.
            let judged = if story.client_mut(0).drawing_mut().dead_reckon { 3 } else { 4 };
            let verdicts: Vec<_> = story.events(0).iter().map(|it| &it.what[..judged]).collect();
            assert_eq!(verdicts, [&[true, false, false, false][..judged]; 100], "{round_trip} ms");
        }
    }
}

#[test]
fn held_fire_is_stamped_too() {
    for mut story in matches(rtt(100)) {
        // While the lead changes, an unblended picture can last for two inputs. The second is
        // then the first one held, whose stamp ages.
        if !story.client_mut(0).drawing_mut().interpolate {
            story.run_for(secs(15));
        }
        story.watch(0, secs(5), |runner| {
            runner.inputs[0] = Some(drawn(&runner.client.view().unwrap()))
        });
        assert!(story.events(0).len() > 280);
        let odd = story.events(0).iter().find(|event| event.what[..3] != [true, false, false]);
        assert_eq!(odd, None);
    }
}
