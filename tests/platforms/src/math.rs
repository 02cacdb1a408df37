//! One checksum over every kind of operation. It must be the same on each platform and in each
//! build profile; a change to it changes the outcome of recorded matches.

use framelock::Rng;
use framelock::math::{Aabb, Angle, Fixed, OrientedBox, Ray, Rotation, Sphere, Vec3};

use crate::checksum::Checksum;

const PINNED: u64 = 0x82da_7f48_ace9_951c;

/// A number of any magnitude, so that many results saturate.
fn number(rng: &mut Rng) -> Fixed {
    Fixed::from_bits(rng.fixed(Fixed::MIN..Fixed::MAX).to_bits() >> rng.below(64))
}

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(number(rng), number(rng), number(rng))
}

pub(crate) fn check() -> Result<(), String> {
    let mut sum = Checksum::new();
    let rng = &mut Rng::new(2024, 1);
    for _ in 0..5000 {
        let (a, b, t) = (number(rng), number(rng), rng.fixed(Fixed::ZERO..Fixed::ONE));
        sum.add([a + b, a - b, a * b, a / b, a * b.to_int(), a / b.to_int(), a.lerp(b, t)]);
        sum.add([-a, a.abs(), a.floor(), a.ceil(), a.round(), a.sqrt()]);

        let (p, q) = (rng.angle(), rng.angle());
        sum.add((
            p.sin_cos(),
            p.tan(),
            p.to_u16(),
            p.lerp(q, t),
            p.turn_toward(q, Angle::from_degrees(60)),
        ));
        sum.add([Angle::atan2(a, b), Angle::asin(t), Angle::acos(-t)]);
        sum.add([Angle::from_radians(a), Angle::from_fixed_degrees(a), p * a]);

        let (u, v) = (vector(rng), vector(rng));
        sum.add((u.dot(v), u.cross(v), u.length(), u.normalize(), u.clamp_length(a)));
        sum.add((u.xy().rotate(p), u.xy().normalize()));

        let (r, s) = (Rotation::from_axis_angle(u, p), Rotation::from_yaw_pitch(p, q));
        sum.add((r * s, r.inverse(), r.slerp(s, t), r.rotate(v), s.yaw()));

        let (ray, half_extents) = (Ray::new(u, v - u), Vec3::new(a.abs(), b.abs(), t));
        sum.add(ray.hit_aabb(&Aabb::around(v, half_extents)));
        sum.add(ray.hit_box(&OrientedBox { center: v, rotation: r, half_extents }));
        sum.add(ray.hit_sphere(&Sphere { center: v, radius: a }));
    }
    sum.expect(PINNED, "the math vector")
}
