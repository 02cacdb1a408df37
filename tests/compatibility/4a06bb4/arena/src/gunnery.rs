//! Judging a shot against what its shooter saw.

use framelock::math::{Fixed, Ray};
use framelock::rewind::Shot;
use framelock::{Events, Frame, Issued, Rng, Seat};

use crate::{Arena, Happening, Order, Part, Tank};

pub(crate) const RANGE: Fixed = Fixed::from_int(60);
/// Shots a second, at most.
const RATE_OF_FIRE: u32 = 3;
const HULL_DAMAGE: i32 = 20;
const TURRET_DAMAGE: i32 = 30;
/// One hit in this many does double damage.
const CRITICAL_ODDS: u32 = 8;

/// Damage that a shot will do.
pub(crate) struct Wound {
    pub(crate) shooter: Seat,
    pub(crate) target: Seat,
    pub(crate) damage: i32,
}

/// Fires a tank's gun, if it can fire.
pub(crate) fn fire(
    tanks: &mut [Tank],
    &Issued { seat: shooter, sight, command, .. }: &Issued<Order>,
    frame: &Frame<'_, Arena>,
    rng: &mut Rng,
    events: &mut Events<Arena>,
) -> Option<Wound> {
    let now = frame.number();
    let tank = &mut tanks[shooter.index()];
    let muzzle = tank.muzzle_at(sight.own).filter(|_| now >= tank.loaded_at)?;
    tank.loaded_at = now + frame.tick_rate().hz().div_ceil(RATE_OF_FIRE);

    let ray = Ray::new(muzzle, command.direction());
    let reach = frame.assets().reach(ray, RANGE);
    let targets = frame.seats().zip(&*tanks).filter(|&(seat, _)| seat != shooter);
    let targets = targets.map(|(seat, tank)| (seat, &tank.history));
    let shot = Shot::new(ray, sight.others, now).max_distance(reach);
    let hit = shot.trace(targets.clone()).result;
    events.review(shooter, &shot, targets);
    let end = hit.as_ref().map_or(ray.at(reach), |hit| hit.point);
    events.emit(Happening::Fired { shooter, from: muzzle, to: end });

    let hit = hit.ok()?;
    let (part, damage) = match hit.box_index {
        0 => (Part::Hull, HULL_DAMAGE),
        _ => (Part::Turret, TURRET_DAMAGE),
    };
    let is_critical = rng.chance(1, CRITICAL_ODDS);
    let damage = if is_critical { 2 * damage } else { damage };
    events.emit(Happening::Hit { shooter, target: hit.key, part, damage, is_critical });
    Some(Wound { shooter, target: hit.key, damage })
}
