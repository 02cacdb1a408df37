//! The arena from above, for the replay viewer and the browser.

use framelock::Seat;
use framelock::draw::{Canvas, Color, Draw};
use framelock::math::{Angle, Fixed, Vec2};
use framelock::rewind::Target;

use crate::tank::{FULL_HEALTH, HULL_HALF, TURRET_HALF};
use crate::{Arena, Happening, Map, RepairKit, Tank};

const FLOOR: Color = Color::rgb(0x161d29);
const GRID: Color = Color::rgb(0x1f2939);
const WALL: Color = Color::rgb(0x35435a);
const EDGE: Color = Color::rgb(0x55688a);
const SHADE: Color = Color::rgb(0x0b0f16);
const STEEL: Color = Color::rgb(0xe8eef7);
const HEALTH: Color = Color::rgb(0x7fd99a);
const GRID_STEP: usize = 10;

const fn tenths(count: i32) -> Fixed {
    Fixed::from_ratio(count, 10)
}

impl Draw for Arena {
    fn draw(&self, canvas: &mut Canvas) {
        self.kits.iter().for_each(|(_, kit)| kit.draw(canvas));
        for (seat, tank) in (0..).map(Seat).zip(&self.tanks).filter(|(_, it)| it.is_alive()) {
            tank.draw(canvas, seat, tank.position, [tank.heading, tank.aim]);
        }
    }

    fn scenery(map: &Map, canvas: &mut Canvas) {
        let (size, reach) = (map.half_size, map.half_size.to_int());
        canvas.rectangle(Vec2::ZERO, Vec2::new(size, size), Angle::ZERO, FLOOR);
        for at in (-reach..reach).step_by(GRID_STEP).map(Fixed::from_int) {
            canvas.line(Vec2::new(at, -size), Vec2::new(at, size), Fixed::ZERO, GRID);
            canvas.line(Vec2::new(-size, at), Vec2::new(size, at), Fixed::ZERO, GRID);
        }
        canvas.outline(Vec2::ZERO, Vec2::new(size, size), Angle::ZERO, EDGE);
        for wall in &map.walls {
            let half = (wall.max - wall.min).xy() * Fixed::HALF;
            canvas.rectangle(wall.min.xy() + half, half, Angle::ZERO, WALL);
            canvas.outline(wall.min.xy() + half, half, Angle::ZERO, EDGE);
        }
    }

    fn score(&self, seat: Seat) -> Option<i64> {
        Some(self.tanks[seat.index()].kills.into())
    }

    fn caption(event: &Happening, name: &dyn Fn(Seat) -> String) -> Option<String> {
        match *event {
            Happening::Destroyed { shooter, target } => {
                Some(format!("{} destroys {}", name(shooter), name(target)))
            }
            _ => None,
        }
    }

    fn kill(event: &Happening) -> Option<(Seat, Target)> {
        let &Happening::Destroyed { shooter, target } = event else { return None };
        Some((shooter, target.into()))
    }
}

impl Tank {
    /// Draws it at a place and with angles that may lie between two frames.
    pub fn draw(&self, canvas: &mut Canvas, seat: Seat, at: Vec2, [heading, aim]: [Angle; 2]) {
        let (color, hull) = (Color::of(seat), HULL_HALF.xy());
        canvas.rectangle(at, hull, heading, color.with_opacity(110));
        canvas.rectangle(at, Vec2::new(hull.x - tenths(1), tenths(7)), heading, color);
        let nose = at + Vec2::from_angle(heading) * tenths(13);
        canvas.rectangle(nose, Vec2::new(tenths(1), tenths(5)), heading, STEEL);
        canvas.rectangle(at, TURRET_HALF.xy(), aim, SHADE.with_opacity(150));
        canvas.line(at, at + Vec2::from_angle(aim) * tenths(22), tenths(3), STEEL);

        let left = at + Vec2::new(-hull.x, tenths(24));
        let length = hull.x * 2 * Fixed::from_ratio(self.health, FULL_HEALTH);
        canvas.line(left, left + Vec2::X * (hull.x * 2), tenths(3), SHADE);
        canvas.line(left, left + Vec2::X * length, tenths(3), HEALTH);
        canvas.name(at + Vec2::Y * tenths(28), seat);
    }
}

impl RepairKit {
    /// Draws it as a cross.
    pub fn draw(&self, canvas: &mut Canvas) {
        for angle in [Angle::ZERO, Angle::QUARTER_TURN] {
            canvas.rectangle(self.position, Vec2::new(tenths(8), tenths(3)), angle, HEALTH);
        }
    }
}
