use std::f64::consts::TAU;

use super::*;

/// The difference, in the 2³² steps of a turn.
fn steps_between(angle: Angle, exact_radians: f64) -> f64 {
    let turns = (radians(angle) - exact_radians) / TAU;
    (turns - turns.round()).abs() / STEP
}

#[test]
fn the_four_axes_are_exact() {
    for (angle, sin, cos) in [(0, 0, 1), (90, 1, 0), (180, 0, -1), (270, -1, 0)] {
        assert_eq!(degrees(angle).sin_cos(), (int(sin), int(cos)));
        assert_eq!(Angle::atan2(int(sin), int(cos)), degrees(angle));
    }
}

#[test]
fn the_edges_of_each_domain_have_stated_results() {
    assert_eq!([Angle::asin(int(1)), Angle::asin(Fixed::MAX)], [degrees(90); 2]);
    assert_eq!([Angle::asin(int(-1)), Angle::asin(Fixed::MIN)], [degrees(-90); 2]);
    assert_eq!([Angle::acos(int(1)), Angle::acos(int(-1))], [degrees(0), degrees(180)]);
    assert_eq!(Angle::atan2(Fixed::ZERO, Fixed::ZERO), Angle::ZERO);
    assert_eq!(Angle::atan2(Fixed::MIN, Fixed::MIN), degrees(225));
    assert_eq!([degrees(90).tan(), degrees(270).tan()], [Fixed::MAX, Fixed::MIN]);
}

#[test]
fn angles_wrap() {
    assert_eq!(degrees(315) + degrees(90), degrees(45));
    assert_eq!([degrees(-90), degrees(630), degrees(90) * 7], [degrees(270); 3]);
    assert_eq!(degrees(270).to_signed_degrees(), int(-90));
    assert_eq!(degrees(180).to_signed_degrees(), int(180));
    assert_eq!(format!("{:?} {:.1}", degrees(-90), degrees(1)), "270° 1.0°");
    assert_eq!(degrees(180).to_radians_f32(), std::f32::consts::PI);
}

#[test]
fn interpolation_takes_the_shorter_way() {
    assert_eq!(degrees(359).lerp(degrees(1), Fixed::HALF), Angle::ZERO);
    assert_eq!(degrees(1).lerp(degrees(359), Fixed::HALF), Angle::ZERO);
    assert_eq!(degrees(0).lerp(degrees(180), Fixed::HALF), degrees(90));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn sine_and_cosine_are_within_one_step(angle in any_angle()) {
        prop_assert!((angle.sin().to_f64() - radians(angle).sin()).abs() <= STEP);
        prop_assert!((angle.cos().to_f64() - radians(angle).cos()).abs() <= STEP);
    }

    #[test]
    fn a_mirrored_angle_has_a_mirrored_sine(angle in any_angle()) {
        prop_assert_eq!((-angle).sin_cos(), (-angle.sin(), angle.cos()));
    }

    #[test]
    fn the_tangent_is_within_its_bound(angle in any_angle()) {
        let exact = radians(angle).tan();
        if exact.abs() < 1e9 {
            let error = (angle.tan().to_f64() - exact).abs();
            prop_assert!(error <= 2.0 * STEP * (1.0 + exact * exact));
        }
    }

    #[test]
    fn the_arctangent_is_within_one_step(y in any_fixed(), x in any_fixed()) {
        prop_assert!(steps_between(Angle::atan2(y, x), y.to_f64().atan2(x.to_f64())) <= 1.0);
    }

    #[test]
    fn arcsine_and_arccosine_are_within_one_step(x in fixed_in(-1, 1), shift in 0..32) {
        let near_one = Fixed::ONE - Fixed::from_bits(x.abs().to_bits() >> shift);
        for x in [x, near_one, -near_one] {
            prop_assert!(steps_between(Angle::asin(x), x.to_f64().asin()) <= 1.0);
            prop_assert!(steps_between(Angle::acos(x), x.to_f64().acos()) <= 1.0);
        }
    }

    #[test]
    fn degrees_and_radians_convert_within_one_step(x in fixed_in(-1000, 1000)) {
        prop_assert!(steps_between(Angle::from_radians(x), x.to_f64()) <= 1.0);
        let angle = Angle::from_fixed_degrees(x);
        prop_assert!(steps_between(angle, x.to_f64().to_radians()) <= 1.0);
        prop_assert_eq!(Angle::from_fixed_degrees(angle.to_degrees()), angle);
    }

    #[test]
    fn the_compact_form_is_near_and_stable(angle in any_angle()) {
        let received = Angle::from_u16(angle.to_u16());
        prop_assert!(received.distance(angle).to_degrees() < Fixed::from_ratio(3, 1000));
        prop_assert_eq!(received.to_u16(), angle.to_u16());
    }

    #[test]
    fn turning_closes_the_gap_by_the_limit(a in any_angle(), b in any_angle(), max in any_angle()) {
        let (turned, expected) = (a.turn_toward(b, max), a.distance(b).min(max));
        prop_assert_eq!(a.distance(turned), expected);
        prop_assert_eq!(turned.distance(b), a.distance(b) - expected);
    }
}
