//! The match from above, for the replay viewer.

use framelock::Seat;
use framelock::draw::{Canvas, Color, Draw};
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::draw::CanvasExt;

use crate::{Content, Happening, Moba, Team, Unit};

const GROUND: Color = Color::rgb(0x16211b);
const WALL: Color = Color::rgb(0x3c4f43);
const HEALTH: Color = Color::rgb(0x7ddc84);
const IMPACT: Color = Color::rgb(0xffe066);
const BAR_WIDTH: Fixed = Fixed::from_ratio(2, 5);

fn color(team: Team) -> Color {
    match team {
        Team::Blue => Color::rgb(0x5ab0ff),
        Team::Red => Color::rgb(0xff6b6b),
    }
}

impl Draw for Moba {
    fn scenery(content: &Content, canvas: &mut Canvas) {
        let corner = Vec2::from_ints(1, 1) * i32::from(content.map.half_size.get());
        canvas.rectangle(Vec2::ZERO, corner, Angle::ZERO, GROUND);
        content.map.walls.iter().for_each(|wall| canvas.shape(wall, WALL));
        for team in Team::BOTH {
            canvas.shape(&content.map.base(team).fountain, color(team).with_opacity(50));
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        for (_, unit) in self.units.iter() {
            canvas.shape(&unit.shape(), color(unit.team));
            if unit.is_building() {
                health_bar(unit, canvas);
            }
        }
        for (hero, body) in self.heroes.iter().filter_map(|hero| Some((hero, self.body_of(hero)?)))
        {
            canvas.path(body.position, &body.path, color(hero.team).with_opacity(90));
            let top = health_bar(body, canvas);
            match hero.seat {
                Some(seat) => canvas.name(top, seat),
                None => canvas.text(top, "AI", color(hero.team)),
            }
        }
        for bolt in &self.bolts {
            match &bolt.impact {
                Some(hit) => canvas.hit(hit, IMPACT),
                None => canvas.shape(&bolt.shape, IMPACT),
            }
        }
    }

    fn score(&self, seat: Seat) -> Option<i64> {
        self.hero_of(seat).map(|hero| hero.kills.into())
    }

    fn caption(event: &Happening, name: &dyn Fn(Seat) -> String) -> Option<String> {
        let hero = |team: Team, seat: Option<Seat>| seat.map_or(format!("A {team:?} hero"), name);
        Some(match *event {
            Happening::Shop(..) => return None,
            Happening::HeroDied(team, seat, None) => format!("{} dies", hero(team, seat)),
            Happening::HeroDied(team, seat, Some(killer)) => {
                format!("{} is killed by {}", hero(team, seat), name(killer))
            }
            Happening::TowerLost(team) => format!("{team:?} loses a tower"),
            Happening::CoreLost(team) => format!("{team:?} loses its core"),
        })
    }
}

/// Gives the place above the bar's middle.
fn health_bar(unit: &Unit, canvas: &mut Canvas) -> Vec2 {
    let middle = unit.position + Vec2::Y * (unit.stats.radius + Fixed::HALF);
    let half = Vec2::X * (unit.stats.radius + Fixed::HALF);
    canvas.line(
        middle - half,
        (middle - half).lerp(middle + half, unit.health_share()),
        BAR_WIDTH,
        HEALTH,
    );
    middle
}
