//! A player without a person. It knows only what its own screen shows.

use framelock::math::{Angle, Fixed, Ray, Vec3};
use framelock::{Bot, Rng, View};

use crate::gunnery::RANGE;
use crate::{Arena, Controls, Order, Tank};

/// It moves its hands in one frame of this many, as a person does.
const REACTION_ODDS: u32 = 10;
/// It keeps about this far from its target.
const STANDOFF: Fixed = Fixed::from_int(14);
/// Its shots land within this many units of where it means them to.
const UNSTEADINESS: Fixed = Fixed::from_ratio(5, 4);

/// A bot that hunts the nearest tank, and fires about once a second.
pub struct ArenaBot {
    rng: Rng,
    controls: Controls,
}

impl Bot for ArenaBot {
    type Game = Arena;

    // Unlike health, no step resets it, so the next hash is sure to show it.
    fn corrupt(arena: &mut Arena) {
        arena.tanks[0].deaths += 1;
    }

    fn new(rng: Rng) -> Self {
        Self { rng, controls: Controls::default() }
    }

    fn act(&mut self, view: &View<'_, Arena>, commands: &mut Vec<Order>) -> Controls {
        let (seen, seat) = (view.own(), view.seat.index());
        let reacts = self.rng.chance(1, REACTION_ODDS);
        let fires = self.rng.chance(1, seen.simulation.tick_rate().hz());
        let own = &seen.current.tanks[seat];
        let Some(muzzle) = own.muzzle_at(seen.time).filter(|_| reacts || fires) else {
            return self.controls;
        };
        let target = self.choose_target(view, muzzle);
        if reacts {
            let is_stuck = seen.previous.tanks[seat].position == own.position;
            self.controls = self.drive(own, target, is_stuck);
        }
        if fires {
            let mut slip = || self.rng.fixed(-UNSTEADINESS..UNSTEADINESS);
            commands.push(Order::fire(muzzle, target + Vec3::new(slip(), slip(), Fixed::ZERO)));
        }
        self.controls
    }
}

impl ArenaBot {
    /// A hull or turret of the nearest tank as it is drawn, best of all one in plain sight.
    /// With nobody about, any place.
    fn choose_target(&mut self, view: &View<'_, Arena>, muzzle: Vec3) -> Vec3 {
        let seen = view.others();
        let (map, part) = (seen.simulation.assets(), usize::from(self.rng.chance(1, 3)));
        let others =
            seen.current.tanks.iter().enumerate().filter(|&(at, _)| at != view.seat.index());
        let drawn =
            others.filter_map(|(_, tank)| Some(tank.history.poses_at(seen.time)?[part].center));
        let nearest = drawn.min_by_key(|&place| {
            let distance = muzzle.distance(place);
            let is_hidden = map.reach(Ray::new(muzzle, place - muzzle), RANGE) < distance;
            (is_hidden, distance)
        });
        nearest.unwrap_or_else(|| {
            let mut anywhere = || self.rng.fixed(-map.half_size..map.half_size);
            Vec3::new(anywhere(), anywhere(), Fixed::ONE)
        })
    }

    fn drive(&mut self, own: &Tank, target: Vec3, is_stuck: bool) -> Controls {
        let line = target.xy() - own.position;
        let aim = line.angle().to_u16();
        if is_stuck {
            let throttle = if self.controls.throttle > 0 { -127 } else { 127 };
            return Controls {
                throttle,
                steer: if self.rng.chance(1, 2) { 127 } else { -127 },
                aim,
            };
        }
        // From afar it closes in; up close it circles.
        let sidestep = if line.is_within(STANDOFF) { Angle::QUARTER_TURN } else { Angle::ZERO };
        let turn = (line.angle() + sidestep - own.heading).to_signed_degrees().to_int();
        let steer = (2 * turn + self.rng.range(-40..41)).clamp(-127, 127) as i8;
        Controls { throttle: 127, steer, aim }
    }
}
