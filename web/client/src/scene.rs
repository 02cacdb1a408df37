//! The field, as it is drawn between two frames.

use std::time::Duration;

use framelock::draw::{Canvas, Color, Draw};
use framelock::math::{Fixed, Vec2};
use framelock::rewind::Review;
use framelock::{Event, Seat, Smoother, Update, View};
use framelock_arena::{Arena, Happening, Map};

// In seconds.
const TRACER: f64 = 0.2;
const BLAST: f64 = 0.5;
const REVIEW: f64 = 1.5;
const ARRIVAL: f64 = 1.2;

const MARKER: Color = Color::rgb(0xffffff);

pub(crate) struct Scene {
    own_tank: Smoother<2>,
    /// Each with the second of the match at which it began.
    effects: Vec<(f64, Effect)>,
    review: Option<(f64, Review)>,
    /// When the player's own tank came on the field; `None` while it is off.
    arrived_at: Option<f64>,
}

enum Effect {
    Tracer { shooter: Seat, ray: [Vec2; 2], is_hit: bool },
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
        Self { own_tank, effects: Vec::new(), review: None, arrived_at: None }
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
        self.draw_tanks(now, view, &mut canvas);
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
                self.effects
                    .push((now, Effect::tracer(shooter, [from.xy(), to.xy()], cue, update.cues)));
            }
        }
        for event in update.events.iter().filter(|event| !event.is_past) {
            let effect = match event.what {
                // The others are drawn from the confirmed timeline, and so are their shots.
                Happening::Fired { shooter, from, to } if shooter != view.seat => {
                    Effect::tracer(shooter, [from.xy(), to.xy()], event, update.events)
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

    fn draw_tanks(&mut self, now: f64, view: &View<'_, Arena>, canvas: &mut Canvas) {
        let own_place = self.own_tank.place(view.own(), |arena| {
            let tank = &arena.tanks[view.seat.index()];
            tank.is_alive().then(|| tank.position.to_f32())
        });
        self.arrived_at = own_place.and(self.arrived_at.or(Some(now)));
        for seat in (0..).map(Seat).take(view.confirmed.current.tanks.len()) {
            let seen = view.of(seat);
            let tank = &seen.current.tanks[seat.index()];
            // These are the very poses that a shot is judged against.
            let Some(poses) = tank.history.poses_at(seen.time) else { continue };
            let mut at = poses[0].center.xy();
            if let Some(place) = own_place.filter(|_| seat == view.seat) {
                at = crate::point(place);
                draw_marker(at, now - self.arrived_at.unwrap_or(now), canvas);
            }
            tank.draw(canvas, seat, at, poses.map(|pose| pose.rotation.yaw()));
        }
    }
}

/// Shows the player their own tank: a halo, which begins large, and an arrow from below.
fn draw_marker(at: Vec2, age: f64, canvas: &mut Canvas) {
    let radius = 3.0 + 14.0 * (1.0 - age / ARRIVAL).clamp(0.0, 1.0);
    canvas.circle(at, Fixed::from_ratio((100.0 * radius) as i32, 100), MARKER.with_opacity(60));
    let arrow = [(0, -3), (-2, -6), (2, -6)].map(|(x, y)| at + Vec2::from_ints(x, y));
    canvas.polygon(arrow, MARKER);
}

impl Effect {
    /// Whether it hit is told by another of the events that came with it.
    fn tracer(
        shooter: Seat,
        ray: [Vec2; 2],
        fired: &Event<Happening>,
        all: &[Event<Happening>],
    ) -> Self {
        let mut same_frame = all.iter().filter(|it| it.frame == fired.frame);
        let is_hit = same_frame
            .any(|it| matches!(it.what, Happening::Hit { shooter: by, .. } if by == shooter));
        Self::Tracer { shooter, ray, is_hit }
    }

    /// False once it has faded.
    fn draw(&self, age: f64, canvas: &mut Canvas) -> bool {
        let left = 1.0 - age / if matches!(self, Self::Tracer { .. }) { TRACER } else { BLAST };
        let color = |seat| Color::of(seat).with_opacity((255.0 * left) as u8);
        match *self {
            Self::Tracer { shooter, ray: [from, to], is_hit: true } => {
                canvas.line(from, to, Fixed::from_ratio(1, 3), color(shooter));
                canvas.circle(to, Fixed::from_ratio(4, 5), color(shooter));
            }
            // A bot's shot can pass over a tank, and must not look like a hit.
            Self::Tracer { shooter, ray: [from, to], is_hit: false } => {
                let faint = Color::of(shooter).with_opacity((130.0 * left) as u8);
                canvas.line(from, to, Fixed::ZERO, faint);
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
