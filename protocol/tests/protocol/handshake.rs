//! Hello, challenge and accept.

use std::cell::RefCell;
use std::net::SocketAddr;

use framelock_protocol::limits::{MAX_DATAGRAM, SMALL_DATAGRAM};
use framelock_protocol::link::{
    Answer, ConnectionId, Dial, Gate, PROTOCOL_VERSION, Packet, ROUTE_OFFSET, Rejected,
    SEAL_OVERHEAD, Screened,
};
use framelock_protocol::message::Refusal;
use framelock_protocol::{Time, link};
use proptest::prelude::*;

use crate::network::{ROUTE, address, at, connect, entropy, reply, seal, until_accept};
use crate::strategies::{bytes, damage, seeded};

fn strangers() -> (Dial, Gate) {
    (Dial::new(ROUTE, false, None, &mut entropy(1)), Gate::new(entropy(2)))
}

/// A hello that holds the cookie given at `now`.
fn proven_at(now: Time) -> (Vec<u8>, Gate) {
    let (mut dial, gate) = strangers();
    assert!(dial.handle(now, &reply(&gate, now, dial.hello())).is_ok());
    (dial.hello().to_vec(), gate)
}

fn is_proven(gate: &Gate, now: Time, from: SocketAddr, hello: &[u8]) -> bool {
    matches!(gate.screen(now, from, hello), Ok(Screened::Proven(_)))
}

#[test]
fn both_ends_agree_on_the_id_and_the_datagram_size() {
    for (small, size) in [(false, MAX_DATAGRAM), (true, SMALL_DATAGRAM)] {
        let (client, relay) = connect(1, small);
        assert_eq!(client.id(), relay.id());
        assert_eq!([client.capacity(), relay.capacity()], [size - SEAL_OVERHEAD; 2]);
    }
}

#[test]
fn every_datagram_holds_the_route_in_the_same_place() {
    let (mut dial, mut gate) = strangers();
    let challenge = reply(&gate, at(0), dial.hello());
    let (mut relay, accept) = until_accept(&mut dial, &mut gate);
    let unsealed = [dial.hello(), &challenge, &accept];
    assert!(unsealed.iter().all(|it| it[ROUTE_OFFSET] == ROUTE && ConnectionId::of(it).is_none()));
    assert_eq!(seal(&mut relay, &[0])[ROUTE_OFFSET], ROUTE);
    assert_eq!(link::route(""), 0xaf, "BLAKE3 of no bytes begins af 13 49");
}

#[test]
fn neither_a_challenge_nor_an_accept_is_longer_than_the_hello() {
    let (mut dial, mut gate) = strangers();
    assert!(reply(&gate, at(0), dial.hello()).len() <= dial.hello().len());
    assert!(until_accept(&mut dial, &mut gate).1.len() <= dial.hello().len());
}

#[test]
fn a_cookie_is_good_only_from_its_address_and_at_its_gate() {
    let (hello, gate) = proven_at(at(0));
    assert!(is_proven(&gate, at(0), address(), &hello));
    assert!(!is_proven(&gate, at(0), ([192, 0, 2, 2], address().port()).into(), &hello));
    assert!(!is_proven(&gate, at(0), (address().ip(), 5001).into(), &hello));
    assert!(!is_proven(&Gate::new(entropy(3)), at(0), address(), &hello));
}

#[test]
fn a_cookie_covers_every_byte_before_the_key() {
    let (hello, gate) = proven_at(at(0));
    for bit in 0..8 * (hello.len() - 32) {
        let mut altered = hello.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        assert!(!is_proven(&gate, at(0), address(), &altered), "bit {bit}");
    }
}

#[test]
fn a_cookie_lasts_between_ten_and_twenty_seconds() {
    for given in [0, 9_999, 10_000, 15_000] {
        let (hello, gate) = proven_at(at(given));
        assert!(is_proven(&gate, at(given + 10_000), address(), &hello));
        assert!(!is_proven(&gate, at(given + 20_000), address(), &hello));
    }
}

#[test]
fn a_dial_whose_cookie_expired_takes_a_new_one_and_ignores_a_repeat() {
    let (mut dial, gate) = strangers();
    for now in [at(0), at(60_000)] {
        let challenge = reply(&gate, now, dial.hello());
        assert!(matches!(dial.handle(now, &challenge), Ok(Answer::Challenged)));
        assert_eq!(dial.handle(now, &challenge).err(), Some(Rejected::Duplicate));
        assert!(is_proven(&gate, now, address(), dial.hello()));
    }
}

#[test]
fn a_hello_of_another_version_is_told_ours_whatever_follows_its_attempt() {
    let (dial, gate) = strangers();
    let mut hello = dial.hello()[..16].to_vec();
    hello[6..8].copy_from_slice(&(PROTOCOL_VERSION + 1).to_le_bytes());
    let versions = reply(&gate, at(0), &hello);
    assert!(versions.len() <= hello.len());
    let ours = PROTOCOL_VERSION;
    let expected = Refusal::OtherProtocol { client: ours, oldest: ours, newest: ours };
    let answer = strangers().0.handle(at(0), &versions);
    assert!(matches!(answer, Ok(Answer::Refused(refusal)) if refusal == expected));
}

#[test]
fn a_refusal_by_a_newer_relay_names_both_versions() {
    let (mut dial, _) = strangers();
    let versions = [&[4, ROUTE], &dial.hello()[8..16], &[70, 0, 90, 0]].concat();
    let Ok(Answer::Refused(refusal)) = dial.handle(at(0), &versions) else { panic!("not refused") };
    assert!(refusal.to_string().ends_with(&format!(
        "protocol version {PROTOCOL_VERSION}, and the relay versions 70 to 90"
    )));
}

#[test]
fn a_hello_of_the_wrong_length_suite_or_datagram_size_gets_no_reply() {
    let (dial, gate) = strangers();
    let hello = dial.hello();
    let with = |at: usize, bytes: &[u8]| [&hello[..at], bytes, &hello[at + bytes.len()..]].concat();
    let size = |size: usize| with(17, &(size as u16).to_le_bytes());
    let mut bad = vec![with(16, &[0]), size(SMALL_DATAGRAM - 1), size(MAX_DATAGRAM + 1)];
    bad.push([hello, &[0]].concat());
    bad.extend((0..hello.len()).map(|cut| hello[..cut].to_vec()));
    for hello in bad {
        assert!(gate.screen(at(0), address(), &hello).is_err(), "{hello:?}");
    }
}

#[test]
fn a_forged_accept_does_not_spoil_the_dial() {
    let (mut dial, mut gate) = strangers();
    let (mut relay, accept) = until_accept(&mut dial, &mut gate);
    for at in 2..accept.len() {
        let mut altered = accept.clone();
        altered[at] ^= 1;
        assert_eq!(dial.handle(Time::ZERO, &altered).err(), Some(Rejected::Forged));
        assert!(dial.handle(Time::ZERO, &accept[..at]).is_err());
    }
    for extra in 1..=MAX_DATAGRAM - accept.len() {
        assert!(dial.handle(at(0), &[&accept[..], &vec![0; extra]].concat()).is_err());
    }

    let Ok(Answer::Accepted(mut client)) = dial.handle(at(0), &accept) else { panic!("spoilt") };
    let datagram = seal(&mut relay, &[1]);
    assert_eq!(client.open(at(0), &datagram, &mut [0; MAX_DATAGRAM]), Ok(Packet::Live(&[1])));
    assert_eq!(dial.handle(at(0), &accept).err(), Some(Rejected::Duplicate));
}

#[test]
fn an_id_that_is_in_use_is_not_given_out() {
    let (hello, mut gate) = proven_at(at(0));
    let Ok(Screened::Proven(hello)) = gate.screen(at(0), address(), &hello) else { panic!() };
    let offered = RefCell::new(Vec::new());
    let third_is_free = |id| {
        offered.borrow_mut().push(id);
        offered.borrow().len() == 3
    };
    let (link, _) = gate.accept(at(0), &hello, None, third_is_free).unwrap();
    assert_eq!(offered.borrow().iter().position(|&id| id == link.id()), Some(2));
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_bytes_draw_a_longer_reply_or_make_a_link(damage in damage(), noise in bytes(80)) {
        let (mut dial, gate) = strangers();
        let challenge = damage.done_to(reply(&gate, at(0), dial.hello()));
        for bytes in [damage.done_to(dial.hello().to_vec()), challenge, noise] {
            match gate.screen(at(0), address(), &bytes) {
                Ok(Screened::Reply(reply)) => prop_assert!(reply.len() <= bytes.len()),
                screened => prop_assert!(screened.is_err()),
            }
            prop_assert!(!matches!(dial.handle(at(0), &bytes), Ok(Answer::Accepted(_))));
        }
    }
}

#[test]
fn only_the_holder_of_the_key_that_a_dial_names_can_answer_it() {
    let (secret, other) = ([5; 32], [6; 32]);
    let key = link::public_key(&secret);
    let mut dial = Dial::new(ROUTE, false, Some(&key), &mut entropy(1));
    let mut gate = Gate::new(entropy(2));
    assert!(dial.handle(at(0), &reply(&gate, at(0), dial.hello())).is_ok());
    let Ok(Screened::Proven(hello)) = gate.screen(at(0), address(), dial.hello()) else { panic!() };
    assert_eq!((dial.hello().len(), hello.key_hint()), (87, key.first_chunk().copied()));

    assert_eq!(gate.accept(at(0), &hello, Some(&other), |_| true).err(), Some(Rejected::Forged));
    // A relay without the key can still answer, as it would to a client that named no key.
    let (_, posing) = gate.accept(at(0), &hello, None, |_| true).unwrap();
    assert_eq!(dial.handle(at(0), &posing).err(), Some(Rejected::Forged));
    for refusal in [Refusal::UnknownKey, Refusal::TooManyConnections, Refusal::RelayFull] {
        assert!(
            matches!(dial.handle(at(0), &hello.refuse(&refusal)), Ok(Answer::Refused(it)) if it == refusal)
        );
    }
    let (_, accept) = gate.accept(at(0), &hello, Some(&secret), |_| true).unwrap();
    assert!(matches!(dial.handle(at(0), &accept), Ok(Answer::Accepted(_))));
}
