//! The two armies from above, for the replay viewer.

use framelock::draw::{Canvas, Color, Draw};
use framelock::math::Fixed;
use framelock::{Presence, Seat};

use crate::Skirmish;

impl Draw for Skirmish {
    fn draw(&self, canvas: &mut Canvas) {
        for (_, unit) in self.units.iter() {
            let color = Color::of(unit.commander.unwrap_or(Seat(unit.team)));
            canvas.circle(unit.position, Fixed::HALF, color);
        }
    }

    fn score(&self, seat: Seat) -> Option<i64> {
        Some(self.kills[usize::from(self.teams[seat.index()])].into())
    }

    fn team(&self, seat: Seat) -> Option<String> {
        Some(format!("Team {}", self.teams[seat.index()]))
    }

    fn is_played_by_ai(&self, _: Seat, presence: Presence) -> bool {
        presence != Presence::Live
    }
}
