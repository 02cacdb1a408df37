//! The math's stated results and error bounds, checked against `i128` and `f64` arithmetic.

mod angles;
mod numbers;

mod rays;
mod rotations;
mod vectors;

use framelock::math::{Angle, Fixed, Rotation, Vec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The step of a `Fixed`.
const STEP: f64 = 1.0 / 4_294_967_296.0;

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn int(value: i32) -> Fixed {
    Fixed::from_int(value)
}

fn degrees(value: i32) -> Angle {
    Angle::from_degrees(value)
}

fn radians(angle: Angle) -> f64 {
    f64::from(angle.to_bits()) * STEP * std::f64::consts::TAU
}

fn floats(vector: Vec3) -> [f64; 3] {
    [vector.x, vector.y, vector.z].map(Fixed::to_f64)
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn gap(a: [f64; 3], b: [f64; 3]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2])
}

/// Every magnitude about equally often, and the ends of the range.
fn any_fixed() -> impl Strategy<Value = Fixed> {
    let edges = vec![Fixed::MIN, -Fixed::ONE, Fixed::ZERO, Fixed::EPSILON, Fixed::ONE, Fixed::MAX];
    prop_oneof![
        4 => (any::<i64>(), 0..64).prop_map(|(bits, shift)| Fixed::from_bits(bits >> shift)),
        1 => prop::sample::select(edges),
    ]
}

fn fixed_in(low: i64, high: i64) -> impl Strategy<Value = Fixed> {
    (low << 32..=high << 32).prop_map(Fixed::from_bits)
}

fn any_vec3() -> impl Strategy<Value = Vec3> {
    (any_fixed(), any_fixed(), any_fixed()).prop_map(|(x, y, z)| Vec3::new(x, y, z))
}

fn vec3_in(low: i64, high: i64) -> impl Strategy<Value = Vec3> {
    let axis = || fixed_in(low, high);
    (axis(), axis(), axis()).prop_map(|(x, y, z)| Vec3::new(x, y, z))
}

/// Any angle, and often one beside a multiple of 45°, where the series change over.
fn any_angle() -> impl Strategy<Value = Angle> {
    let seams = (0..8_u32, -3..=3).prop_map(|(n, off)| (n << 29).wrapping_add_signed(off));
    prop_oneof![4 => any::<u32>(), 1 => seams].prop_map(Angle::from_bits)
}

fn any_rotation() -> impl Strategy<Value = Rotation> {
    (vec3_in(-1, 1), any_angle()).prop_map(|(axis, angle)| Rotation::from_axis_angle(axis, angle))
}
