//! Messages, and the serde encoding under them.

use std::fmt::Debug;

use framelock_protocol::message::{Close, Refusal, ToRelay};
use framelock_protocol::{Entropy, MatchId, codec};
use proptest::prelude::*;
use proptest::sample::Index;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::samples;
use crate::strategies::{Damage, bytes, damage, seeded};

trait Message: Serialize + DeserializeOwned + PartialEq + Debug {}
impl<T: Serialize + DeserializeOwned + PartialEq + Debug> Message for T {}

/// Calls a function with the samples of each enum that travels.
macro_rules! for_each_enum {
    ($check:ident $(, $argument:expr)*) => {
        $check(samples::to_relay() $(, $argument)*);
        $check(samples::to_client() $(, $argument)*);
        $check(samples::closes() $(, $argument)*);
        $check(samples::refusals() $(, $argument)*);
        $check(samples::end_reasons() $(, $argument)*);
    };
}

#[test]
fn every_variant_has_a_sample_in_the_order_of_its_tag() {
    fn check<T: Message>(all: Vec<T>) {
        for (tag, message) in all.iter().enumerate() {
            assert_eq!(usize::from(codec::encode(message).unwrap()[0]), tag, "{message:?}");
        }
        let next = codec::decode::<T>(&[all.len() as u8]).map(|(message, _)| message);
        let is_unknown = next.is_err_and(|error| error.to_string().contains("variant index"));
        assert!(is_unknown, "{} has a variant with no sample", std::any::type_name::<T>());
    }
    for_each_enum!(check);
}

#[test]
fn a_message_reads_back_with_what_follows_it_and_not_when_cut() {
    fn check<T: Message>(all: Vec<T>) {
        for message in all {
            let bytes = codec::encode(&message).unwrap();
            assert!((0..bytes.len()).all(|cut| codec::decode::<T>(&bytes[..cut]).is_err()));
            // What follows these is read as their extension. A fetch's is whole in one byte.
            let has_extension = ["Join(", "Welcome(", "Fetch "]
                .iter()
                .any(|it| format!("{message:?}").starts_with(it));
            let next = if format!("{message:?}").starts_with("Fetch ") { 0 } else { 7 };
            let longer = [&bytes[..], &[next]].concat();
            let expected = (message, if has_extension { &[][..] } else { &[7] });
            assert_eq!(codec::decode::<T>(&longer).unwrap(), expected);
        }
    }
    for_each_enum!(check);
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn bad_bytes_are_an_error_or_a_message_that_can_be_written(
        which in any::<Index>(),
        damage in damage(),
        noise in bytes(40),
    ) {
        fn check<T: Message>(all: Vec<T>, which: Index, damage: &Damage, noise: &[u8]) {
            for bytes in [&damage.done_to(codec::encode(which.get(&all)).unwrap()), noise] {
                if let Ok((message, _)) = codec::decode::<T>(bytes) {
                    let written = codec::encode(&message).unwrap();
                    assert_eq!(codec::decode(&written), Ok((message, &[][..])));
                }
            }
        }
        for_each_enum!(check, which, &damage, &noise);
    }
}

#[test]
fn nine_bytes_that_ask_for_a_terabyte_are_an_error() {
    let terabyte = codec::encode(&(1_u64 << 40)).unwrap();
    assert_eq!(terabyte.len(), 9);
    assert!(codec::decode::<String>(&terabyte).is_err());
    assert!(codec::decode::<Vec<u8>>(&terabyte).is_err());
    assert!(codec::decode_state::<String>(&terabyte).is_err());
    assert!(codec::decode_state::<Vec<u64>>(&terabyte).is_err());
    assert!(codec::decode::<ToRelay>(&[&[1], &terabyte[..]].concat()).is_err());
    assert!(codec::decode::<Close>(&[&[4], &terabyte[..]].concat()).is_err());
}

#[test]
fn a_state_may_be_larger_than_a_message() {
    let bytes = codec::encode(&"x".repeat(16 << 20)).unwrap();
    assert!(codec::decode::<String>(&bytes).is_err());
    assert_eq!(codec::decode_state::<String>(&bytes).unwrap().0.len(), 16 << 20);
}

#[test]
fn a_refusal_from_the_network_prints_on_one_line() {
    assert_eq!(Refusal::Invalid("a\nb\x1b".into()).to_string(), "a b ");
    let other = Refusal::OtherGame { room: "a\n".into(), client: "b\x1b".into() };
    assert!(!other.to_string().contains(char::is_control));
}

#[test]
fn match_ids_sort_by_time_and_parse_as_they_print() {
    let mut entropy = Entropy::new([0; 32]);
    let ids: Vec<_> = (250..270).map(|unix_ms| MatchId::new(unix_ms, &mut entropy)).collect();
    assert!(ids.is_sorted() && ids.is_sorted_by_key(MatchId::to_string));
    assert!(ids.iter().all(|id| id.to_string().parse() == Ok(*id)));
    for text in ["0".repeat(31), "0".repeat(33), format!("+{}", "0".repeat(31))] {
        assert!(text.parse::<MatchId>().is_err(), "{text}");
    }
}
