use framelock::math::Vec2;

use super::*;

#[test]
fn length_does_not_overflow_on_the_way() {
    assert_eq!(Vec2::from_ints(30_000, 40_000).length(), int(50_000));
    assert_eq!((Vec3::from_ints(2, -3, 6) * 300_000_000).length(), int(2_100_000_000));
    assert_eq!(Vec3::new(Fixed::MIN, Fixed::MIN, Fixed::MIN).length(), Fixed::MAX);
    assert_eq!(Vec2::from_ints(1, 1).distance(Vec2::from_ints(4, 5)), int(5));
}

#[test]
fn the_zero_vector_normalizes_to_zero() {
    assert_eq!(Vec2::ZERO.normalize(), Vec2::ZERO);
    assert_eq!(Vec3::ZERO.normalize(), Vec3::ZERO);
    assert_eq!(Vec2::ZERO.angle(), Angle::ZERO);
}

#[test]
fn space_is_right_handed() {
    assert_eq!(Vec3::X.cross(Vec3::Y), Vec3::Z);
    assert_eq!(
        Vec3::from_ints(1, 2, 3).cross(Vec3::from_ints(4, 5, 7)),
        Vec3::from_ints(-1, 5, -3)
    );
    assert_eq!(Vec2::from_angle(degrees(90)), Vec2::Y);
    assert_eq!(Vec2::from_ints(2, 1).rotate(degrees(90)), Vec2::from_ints(-1, 2));
}

#[test]
fn large_terms_cancel_before_they_saturate() {
    let far = Vec2::from_ints(1_000_000, 1_000_000);
    assert_eq!(far.dot(Vec2::from_ints(1_000_000, -999_999)), int(1_000_000));
    let lowest = Vec3::new(Fixed::MIN, Fixed::MIN, Fixed::MIN);
    assert_eq!(lowest.length_squared(), Fixed::MAX);
    assert_eq!(lowest.xy().cross(Vec2::new(Fixed::MIN, Fixed::MAX)), Fixed::MIN);
}

#[test]
fn only_a_longer_vector_is_shortened() {
    let vector = Vec2::from_ints(0, -300_000);
    assert_eq!(vector.clamp_length(int(300_000)), vector);
    assert_eq!(vector.clamp_length(int(100_000)), Vec2::from_ints(0, -100_000));
    assert_eq!(vector.clamp_length(int(-1)), Vec2::ZERO);
}

#[test]
fn clamping_and_lerp_work_on_each_axis() {
    let (low, high) = (Vec2::from_ints(0, 2), Vec2::from_ints(4, 8));
    assert_eq!(Vec2::from_ints(9, -9).clamp(low, high), Vec2::from_ints(4, 2));
    assert_eq!(low.lerp(high, Fixed::HALF).with_z(int(1)).to_f32(), [2.0, 5.0, 1.0]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn length_is_rounded_down(v in any_vec3()) {
        let square = |value: Fixed| u128::from(value.to_bits().unsigned_abs()).pow(2);
        let (exact, length) = (square(v.x) + square(v.y) + square(v.z), v.length());
        prop_assert!(square(length) <= exact);
        prop_assert!(length == Fixed::MAX || exact < square(length + Fixed::EPSILON));
        prop_assert_eq!(v.is_within(length), square(length) == exact);
    }

    #[test]
    fn a_vector_of_any_size_normalizes_within_one_step(v in any_vec3()) {
        let length = dot(floats(v), floats(v)).sqrt().max(STEP);
        for (unit, exact) in floats(v.normalize()).into_iter().zip(floats(v)) {
            prop_assert!((unit - exact / length).abs() <= STEP);
        }
    }

    #[test]
    fn dot_and_cross_round_once(a in vec3_in(-50, 50), b in vec3_in(-50, 50)) {
        let (p, q) = (floats(a), floats(b));
        prop_assert!((a.dot(b).to_f64() - dot(p, q)).abs() <= 1.02 * STEP);
        prop_assert!((a.cross(b).y.to_f64() - (p[2] * q[0] - p[0] * q[2])).abs() <= 1.02 * STEP);
    }

    #[test]
    fn turning_in_the_plane_is_within_its_bound(v in vec3_in(-1000, 1000), angle in any_angle()) {
        let ([x, y, _], (sin, cos)) = (floats(v), radians(angle).sin_cos());
        let turned = floats(v.xy().rotate(angle).with_z(Fixed::ZERO));
        let error = gap(turned, [x * cos - y * sin, x * sin + y * cos, 0.0]);
        prop_assert!(error <= (2.0 + x.hypot(y)) * STEP);
    }
}
