//! The generator's results are pinned, because recorded matches depend on them.

use std::collections::BTreeMap;

use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_to_vec};
use framelock::Rng;
use framelock::math::{Angle, Fixed};

fn reference() -> Rng {
    Rng::new(42, 54)
}

#[test]
fn the_sequence_is_pcg32() {
    let mut rng = reference();
    let words = [0xa15c02b7, 0x7b47f409, 0xba1d3330, 0x83d2f293, 0xbfa4784b, 0xcbed606e];
    assert_eq!(words.map(|_| rng.next_u32()), words);
}

#[test]
fn a_range_is_scaled_from_two_words() {
    // The reference words, paired, are 0.6303, 0.7270 and 0.7486 of 2⁶⁴.
    let mut rng = reference();
    assert_eq!([1000; 3].map(|bound| rng.below(bound)), [630, 727, 748]);
    assert_eq!(reference().range(-100..100), 26);
    assert_eq!(reference().fixed(Fixed::ZERO..Fixed::ONE), Fixed::from_bits(0xa15c02b7));
    assert_eq!(reference().angle(), Angle::from_bits(0xa15c02b7));
    assert_eq!((reference().chance(63, 100), reference().chance(64, 100)), (false, true));
    assert_eq!(reference().pick(&['a', 'b', 'c']), Some(&'b'));

    let mut items = ['a', 'b', 'c', 'd'];
    reference().shuffle(&mut items);
    assert_eq!(items, ['a', 'b', 'd', 'c']);
}

#[test]
fn the_widest_ranges_do_not_overflow() {
    assert_eq!(reference().range(i32::MIN..i32::MAX), 0x215c02b6);
    assert_eq!(reference().fixed(Fixed::MIN..Fixed::MAX).to_bits(), 0x215c02b7_7b47f408);
}

#[test]
fn an_empty_range_gives_its_start() {
    let mut rng = reference();
    let (low, high) = (3, 7);
    assert_eq!((rng.below(0), rng.range(low..low), rng.range(high..low)), (0, low, high));
    assert_eq!(rng.fixed(Fixed::MAX..Fixed::MIN), Fixed::MAX);
    assert_eq!(rng.pick::<u8>(&[]), None);
    assert_eq!((rng.chance(0, 0), rng.chance(1, 0)), (false, true));
}

#[test]
fn every_order_of_a_shuffle_is_about_as_likely() {
    let mut rng = reference();
    let mut counts = BTreeMap::new();
    for _ in 0..6000 {
        let mut items = [1, 2, 3];
        rng.shuffle(&mut items);
        *counts.entry(items).or_insert(0) += 1;
    }
    assert_eq!(counts.len(), 6);
    assert!(counts.values().all(|count| (900..1100).contains(count)), "{counts:?}");
}

#[test]
fn a_restored_generator_goes_on_alike() {
    let bytes = encode_to_vec(reference(), standard()).unwrap();
    assert_eq!(bytes, [253, 248, 3, 46, 44, 184, 6, 87, 24, 109]);
    let (mut restored, _): (Rng, _) = decode_from_slice(&bytes, standard()).unwrap();
    assert_eq!(restored.next_u32(), 0xa15c02b7);
}

#[test]
fn a_text_format_has_the_released_field_names() {
    let text = r#"{"state":1753877967969059832,"increment":109}"#;
    assert_eq!(serde_json::to_string(&reference()).unwrap(), text);
    assert_eq!(serde_json::from_str::<Rng>(text).unwrap(), reference());
}

#[test]
fn a_forged_state_that_yields_only_zeros_does_not_hang() {
    let (mut stuck, _): (Rng, _) = decode_from_slice(&[0, 0], standard()).unwrap();
    assert_eq!(stuck.below(3), 0);
}
