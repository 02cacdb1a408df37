//! Lag compensation: a shot is tested against what its shooter saw.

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
pub(crate) struct Damage {
    pub(crate) shooter: Seat,
    pub(crate) target: Seat,
    pub(crate) amount: i32,
}

/// Fires a tank's gun, if it can fire.
pub(crate) fn fire(
    tanks: &mut [Tank],
    &Issued { seat: shooter, sight, command, .. }: &Issued<Order>,
    frame: &Frame<'_, Arena>,
    rng: &mut Rng,
    events: &mut Events<Arena>,
) -> Option<Damage> {
    let now = frame.number();
    let tank = &mut tanks[shooter.index()];
    let muzzle = tank.muzzle_at(sight.own).filter(|_| now >= tank.loaded_at)?;
    tank.loaded_at = now + frame.tick_rate().hz().div_ceil(RATE_OF_FIRE);

    let ray = Ray::new(muzzle, command.direction());
    let targets = frame.seats().zip(&*tanks).filter(|&(seat, _)| seat != shooter);
    let targets = targets.map(|(seat, tank)| (seat, &tank.history));
    let shot =
        Shot::new(ray, sight.others, now).max_distance(RANGE).wall_at(frame.assets().wall_on(ray));
    let hit = shot.trace(targets.clone()).result;
    events.review_named(shooter, &shot, targets, ["hull", "turret"]);
    let end = hit.as_ref().map_or(ray.at(shot.reach()), |hit| hit.point);
    events.emit(Happening::Fired { shooter, from: muzzle, to: end });

    let hit = hit.ok()?;
    let (part, damage) = match hit.box_index {
        0 => (Part::Hull, HULL_DAMAGE),
        _ => (Part::Turret, TURRET_DAMAGE),
    };
    let is_critical = rng.chance(1, CRITICAL_ODDS);
    let damage = if is_critical { 2 * damage } else { damage };
    events.emit(Happening::Hit { shooter, target: hit.key, part, damage, is_critical });
    Some(Damage { shooter, target: hit.key, amount: damage })
}
