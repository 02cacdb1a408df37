use super::*;

fn bits(value: Fixed) -> i128 {
    value.to_bits().into()
}

fn saturated(bits: i128) -> Fixed {
    Fixed::from_bits(bits.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

#[test]
fn overflow_saturates_in_every_build() {
    assert_eq!(Fixed::MAX + Fixed::ONE, Fixed::MAX);
    assert_eq!(Fixed::MIN - Fixed::ONE, Fixed::MIN);
    assert_eq!(int(100_000) * int(100_000), Fixed::MAX);
    assert_eq!(int(100_000) * -100_000, Fixed::MIN);
    assert_eq!(Fixed::ONE / Fixed::EPSILON, Fixed::MAX);
    assert_eq!(Fixed::MIN / -1, Fixed::MAX);
    assert_eq!(Fixed::from_ratio(i32::MIN, -1), Fixed::MAX);
}

#[test]
fn dividing_by_zero_saturates_by_the_sign_of_the_dividend() {
    for (dividend, quotient) in [(3, Fixed::MAX), (0, Fixed::ZERO), (-3, Fixed::MIN)] {
        assert_eq!(int(dividend) / Fixed::ZERO, quotient);
        assert_eq!(int(dividend) / 0, quotient);
        assert_eq!(Fixed::from_ratio(dividend, 0), quotient);
    }
}

#[test]
fn the_ends_of_the_range_can_be_negated_and_rounded() {
    assert_eq!([-Fixed::MIN, Fixed::MIN.abs()], [Fixed::MAX; 2]);
    assert_eq!([Fixed::MIN.floor(), Fixed::MIN.ceil(), Fixed::MIN.round()], [Fixed::MIN; 3]);
    assert_eq!([Fixed::MAX.ceil(), Fixed::MAX.round()], [Fixed::MAX; 2]);
    assert_eq!(Fixed::MAX.floor(), int(i32::MAX));
}

#[test]
fn a_negative_half_rounds_as_stated() {
    let value = Fixed::from_ratio(-5, 2);
    assert_eq!([value.floor(), value.ceil(), value.round()], [int(-3), int(-2), int(-3)]);
    assert_eq!((value.to_int(), value.signum(), value.to_f32()), (-3, int(-1), -2.5));
}

#[test]
fn friction_brings_either_sign_to_rest() {
    for mut speed in [int(5), int(-5)] {
        (0..300).for_each(|_| speed *= Fixed::from_ratio(9, 10));
        assert_eq!(speed, Fixed::ZERO);
    }
}

#[test]
fn senseless_arguments_have_stated_results() {
    assert_eq!(int(-4).sqrt(), Fixed::ZERO);
    assert_eq!(int(0).clamp(int(2), int(1)), int(1));
}

#[test]
fn numbers_are_shown_in_decimal() {
    let (exact, third) = (Fixed::from_ratio(-5, 4), Fixed::from_ratio(1, 3));
    assert_eq!(format!("{exact} {exact:?} {third:.3}"), "-1.25 -1.25 0.333");
    assert_eq!(serde_json::to_string(&exact).unwrap(), r#""-1.25""#);
    assert!(serde_json::from_str::<Fixed>(r#""9999999999""#).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn arithmetic_is_the_exact_result_cut_toward_zero(a in any_fixed(), b in any_fixed()) {
        prop_assert_eq!(a + b, saturated(bits(a) + bits(b)));
        prop_assert_eq!(a - b, saturated(bits(a) - bits(b)));
        prop_assert_eq!(a * b, saturated(bits(a) * bits(b) / (1 << 32)));
        if b != Fixed::ZERO {
            prop_assert_eq!(a / b, saturated((bits(a) << 32) / bits(b)));
        }
    }

    #[test]
    fn an_integer_operand_acts_as_its_fixed_value(a in any_fixed(), n in any::<i32>()) {
        prop_assert_eq!((a * n, a / n), (a * int(n), a / int(n)));
    }

    #[test]
    fn a_square_root_is_rounded_down(a in any_fixed()) {
        let (root, square) = (bits(a.abs().sqrt()), bits(a.abs()) << 32);
        prop_assert!(root * root <= square && square < (root + 1) * (root + 1));
    }

    #[test]
    fn lerp_runs_between_its_ends(a in any_fixed(), b in any_fixed(), t in fixed_in(0, 1)) {
        prop_assert_eq!((a.lerp(b, Fixed::ZERO), a.lerp(b, Fixed::ONE)), (a, b));
        let exact = bits(a) * ((1 << 32) - bits(t)) + bits(b) * bits(t);
        prop_assert!(((bits(a.lerp(b, t)) << 32) - exact).abs() < 1 << 32);
    }

    #[test]
    fn a_number_survives_text_and_binary_formats(a in any_fixed()) {
        let text = serde_json::to_string(&a).unwrap();
        prop_assert_eq!(serde_json::from_str::<Fixed>(&text).unwrap(), a);
        let format = bincode::config::standard();
        let bytes = bincode::serde::encode_to_vec(a, format).unwrap();
        let (loaded, _): (Fixed, _) = bincode::serde::decode_from_slice(&bytes, format).unwrap();
        prop_assert_eq!(loaded, a);
    }
}
