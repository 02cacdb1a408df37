//! The field, as it is drawn between two frames.

use std::time::Duration;

use framelock::draw::{Canvas, Color, Draw};
use framelock::math::{Fixed, Vec2};
use framelock::rewind::Review;
use framelock::{Seat, Smoother, Update, View};
use framelock_arena::{Arena, Happening, Map};

// In seconds.
const TRACER: f64 = 0.2;
const BLAST: f64 = 0.5;
const REVIEW: f64 = 1.5;

pub(crate) struct Scene {
    own_tank: Smoother<2>,
    /// Each with the second of the match at which it began.
    effects: Vec<(f64, Effect)>,
    review: Option<(f64, Review)>,
}

enum Effect {
    Tracer(Seat, Vec2, Vec2),
    Blast(Seat, Vec2),
}

pub(crate) fn scenery() -> Canvas {
    let mut canvas = Canvas::default();
    Arena::scenery(&Map::standard(), &mut canvas);
    canvas
}

impl Default for Scene {
    fn default() -> Self {
        let own_tank = Smoother::new(Duration::from_millis(60), 5.0);
        Self { own_tank, effects: Vec::new(), review: None }
    }
}

impl Scene {
    pub(crate) fn draw(&mut self, update: &Update<'_, Arena>) -> Canvas {
        let mut canvas = Canvas::default();
        let Some(view) = &update.view else { return canvas };
        let confirmed = view.confirmed;
        let now = confirmed.time.to_f64() / f64::from(confirmed.simulation.tick_rate().hz());
        self.handle_events(now, update, view);
        confirmed.current.kits.iter().for_each(|(_, kit)| kit.draw(&mut canvas));
        self.draw_tanks(view, &mut canvas);
        self.effects.retain(|(began, effect)| effect.draw(now - began, &mut canvas));
        self.review.take_if(|(began, _)| now - *began > REVIEW);
        self.review.iter().for_each(|(_, review)| review.draw(&mut canvas));
        canvas
    }

    /// A flash is a cue, so the player's own shows at once. A death waits until it is final.
    fn handle_events(&mut self, now: f64, update: &Update<'_, Arena>, view: &View<'_, Arena>) {
        for cue in update.cues {
            if let Happening::Fired { shooter, from, to } = cue.what
                && shooter == view.seat
            {
                self.effects.push((now, Effect::Tracer(shooter, from.xy(), to.xy())));
            }
        }
        for event in update.events.iter().filter(|event| !event.is_past) {
            let effect = match event.what {
                // The others are drawn from the confirmed timeline, and so are their shots.
                Happening::Fired { shooter, from, to } if shooter != view.seat => {
                    Effect::Tracer(shooter, from.xy(), to.xy())
                }
                Happening::Destroyed { target, .. } => {
                    Effect::Blast(target, view.confirmed.current.tanks[target.index()].position)
                }
                _ => continue,
            };
            self.effects.push((now, effect));
        }
        if let Some(own) = update.reviews.iter().rfind(|review| review.shooter == view.seat) {
            self.review = Some((now, own.clone()));
        }
    }

    fn draw_tanks(&mut self, view: &View<'_, Arena>, canvas: &mut Canvas) {
        let own_place = self.own_tank.place(view.own(), |arena| {
            let tank = &arena.tanks[view.seat.index()];
            tank.is_alive().then(|| tank.position.to_f32())
        });
        for seat in (0..).map(Seat).take(view.confirmed.current.tanks.len()) {
            let seen = view.of(seat);
            let tank = &seen.current.tanks[seat.index()];
            // These are the very poses that a shot is judged against.
            let Some(poses) = tank.history.poses_at(seen.time) else { continue };
            let mut at = poses[0].center.xy();
            if let Some(place) = own_place.filter(|_| seat == view.seat) {
                at = crate::point(place);
                canvas.circle(at, Fixed::from_ratio(5, 2), Color::of(seat).with_opacity(45));
            }
            tank.draw(canvas, seat, at, poses.map(|pose| pose.rotation.yaw()));
        }
    }
}

impl Effect {
    /// False once it has faded.
    fn draw(&self, age: f64, canvas: &mut Canvas) -> bool {
        let left = 1.0 - age / if matches!(self, Self::Tracer(..)) { TRACER } else { BLAST };
        let color = |seat| Color::of(seat).with_opacity((255.0 * left) as u8);
        match *self {
            Self::Tracer(seat, from, to) => {
                canvas.line(from, to, Fixed::from_ratio(1, 5), color(seat));
                canvas.circle(to, Fixed::HALF, color(seat));
            }
            Self::Blast(seat, at) => {
                canvas.circle(
                    at,
                    Fixed::from_ratio((500.0 - 350.0 * left) as i32, 100),
                    color(seat),
                );
            }
        }
        left > 0.0
    }
}
