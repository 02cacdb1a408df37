use super::*;

/// The most that two rotations disagree on an axis, which is about their angle in radians.
fn disagreement(a: Rotation, b: Rotation) -> f64 {
    let on = |axis| gap(floats(a.rotate(axis)), floats(b.rotate(axis)));
    on(Vec3::X).max(on(Vec3::Y)).max(on(Vec3::Z))
}

/// Rodrigues' formula.
fn turned(v: [f64; 3], axis: [f64; 3], radians: f64) -> [f64; 3] {
    let k = axis.map(|c| c / dot(axis, axis).sqrt());
    let (sin, cos) = radians.sin_cos();
    std::array::from_fn(|i| {
        let cross = k[(i + 1) % 3] * v[(i + 2) % 3] - k[(i + 2) % 3] * v[(i + 1) % 3];
        v[i] * cos + cross * sin + k[i] * dot(k, v) * (1.0 - cos)
    })
}

#[test]
fn yaw_turns_left_and_pitch_looks_up() {
    let aim = Rotation::from_yaw_pitch(degrees(90), degrees(30)).rotate(Vec3::X);
    assert!(gap(floats(aim), [0.0, 0.75_f64.sqrt(), 0.5]) < 1e-8);
    assert_eq!(Rotation::from_yaw(degrees(180)).to_f32(), [0.0, 0.0, 1.0, 0.0]);
}

#[test]
fn a_zero_axis_is_no_rotation() {
    assert_eq!(Rotation::from_axis_angle(Vec3::ZERO, degrees(40)), Rotation::IDENTITY);
}

#[test]
fn a_rotation_has_one_form() {
    let half_turn = Rotation::from_yaw(degrees(180));
    assert_eq!(half_turn.inverse(), half_turn);
    assert_eq!(half_turn * half_turn, Rotation::IDENTITY);
}

#[test]
fn many_small_turns_do_not_stretch_a_vector() {
    let step = Rotation::from_axis_angle(Vec3::from_ints(1, 2, 3), degrees(1));
    let total = (0..100_000).fold(Rotation::IDENTITY, |total, _| total * step);
    assert!((total.rotate(Vec3::X).length().to_f64() - 1.0).abs() < 1e-8);
}

#[test]
fn a_quaternion_of_another_length_does_not_load() {
    for text in ["[0,0,0,0]", "[2147483647,-2147483648,2147483647,2147483647]"] {
        let error = serde_json::from_str::<Rotation>(text).unwrap_err();
        assert!(error.to_string().contains("length 1"));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rotating_is_within_its_bound(
        v in vec3_in(-1000, 1000), axis in vec3_in(-9, 9), angle in any_angle(),
    ) {
        let bound = 1e-8 * v.length().to_f64() + STEP;
        let exact = |axis| turned(floats(v), floats(axis), radians(angle));
        let about_axis = Rotation::from_axis_angle(axis, angle).rotate(v);
        prop_assert!(gap(floats(about_axis), exact(axis)) <= bound);
        let yawed = Rotation::from_yaw(angle).rotate(v);
        prop_assert!(gap(floats(yawed), exact(Vec3::Z)) <= bound);
        prop_assert_eq!(yawed.z, v.z);
        prop_assert!(radians(Rotation::from_yaw(angle).yaw().distance(angle)) <= 1e-8);
    }

    #[test]
    fn a_product_applies_its_right_side_first(a in any_rotation(), b in any_rotation()) {
        let in_turn = a.rotate(b.rotate(Vec3::X));
        prop_assert!(gap(floats((a * b).rotate(Vec3::X)), floats(in_turn)) <= 2e-8);
        prop_assert!(disagreement(a * a.inverse(), Rotation::IDENTITY) <= 2e-8);
        prop_assert_eq!(a * Rotation::IDENTITY, a);
    }

    #[test]
    fn slerp_turns_the_shorter_way_at_an_even_rate(
        start in any_rotation(), axis in vec3_in(-1, 1), turn in fixed_in(-179, 179),
        shrink in 0..32, t in fixed_in(0, 1),
    ) {
        let turn = Angle::from_fixed_degrees(Fixed::from_bits(turn.to_bits() >> shrink));
        let after = |turn| Rotation::from_axis_angle(axis, turn) * start;
        let end = after(turn);
        prop_assert!(disagreement(start.slerp(end, t), after(turn * t)) <= 2e-8);
        prop_assert_eq!((start.slerp(end, int(-1)), start.slerp(end, int(1))), (start, end));
    }

    #[test]
    fn every_computed_rotation_loads_again(
        a in any_rotation(), b in any_rotation(), yaw in any_angle(), t in any_fixed(),
    ) {
        for rotation in [a, a * b, a.slerp(b, t), Rotation::from_yaw(yaw)] {
            let text = serde_json::to_string(&rotation).unwrap();
            prop_assert_eq!(serde_json::from_str::<Rotation>(&text).unwrap(), rotation);
        }
    }
}
