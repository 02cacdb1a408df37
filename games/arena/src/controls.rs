//! What a player can do. Both types are small, because their bytes are the game's traffic.

use framelock::math::{Angle, Fixed, OrientedBox, Ray, Rotation, Vec2, Vec3};
use serde::{Deserialize, Serialize};

/// What a player holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// From −127, full reverse, to 127, full ahead.
    pub throttle: i8,
    /// From −127, hard right, to 127, hard left.
    pub steer: i8,
    /// Where the turret should point, as [`Angle::to_u16`] gives it.
    pub aim: u16,
}

/// What a player does once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Fires the gun, if it is loaded. The shot has its own aim, since the held one may be late.
    Fire {
        /// The bearing, as [`Angle::to_u16`] gives it.
        yaw: u16,
        /// The elevation, in 1,024ths of a turn.
        pitch: i8,
    },
}

/// From a 16-bit angle to a pitch.
const PITCH_STEP: i16 = 64;

impl Order {
    /// A shot from `muzzle` toward `target`.
    pub fn fire(muzzle: Vec3, target: Vec3) -> Self {
        let line = target - muzzle;
        let elevation = Angle::atan2(line.z, line.xy().length()).to_u16().cast_signed();
        let pitch = (elevation + PITCH_STEP / 2).div_euclid(PITCH_STEP).clamp(-127, 127);
        Self::Fire { yaw: line.xy().angle().to_u16(), pitch: pitch as i8 }
    }

    /// A shot for a player who sees the field from above, and so cannot aim in height. It flies
    /// level toward `place`, or dips into the first of these upright `hulls` on that line.
    pub fn fire_along(muzzle: Vec3, place: Vec2, hulls: impl Iterator<Item = OrientedBox>) -> Self {
        let yaw = (place - muzzle.xy()).angle().to_u16();
        let level = Self::Fire { yaw, pitch: 0 }.direction();
        let entries = hulls.filter_map(|hull| {
            let ray = Ray::new(muzzle.xy().with_z(hull.center.z), level);
            ray.hit_box(&hull).map(|distance| (distance, ray.at(distance.max(Fixed::HALF))))
        });
        let Some((_, entry)) = entries.min_by_key(|&(distance, _)| distance) else {
            return Self::Fire { yaw, pitch: 0 };
        };
        let Self::Fire { pitch, .. } = Self::fire(muzzle, entry);
        Self::Fire { yaw, pitch }
    }

    /// The direction in which the shot flies.
    pub fn direction(self) -> Vec3 {
        let Self::Fire { yaw, pitch } = self;
        let pitch = Angle::from_u16((i16::from(pitch) * PITCH_STEP).cast_unsigned());
        Rotation::from_yaw_pitch(Angle::from_u16(yaw), pitch).rotate(Vec3::X)
    }
}
