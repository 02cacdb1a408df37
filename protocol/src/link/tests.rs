//! The golden handshake. It is a unit test because only this crate can choose a dial's cipher.

#[path = "../../tests/protocol/manual.rs"]
mod manual;

use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

use super::noise::Suite;
use super::*;
use crate::Entropy;
use crate::message::ToRelay;

const PROTOCOL: &str = include_str!("../../../docs/protocol.md");
const CLIENT_SEED: [u8; 32] = [1; 32];

/// Each datagram of a short conversation, checked by the end that receives it.
fn conversation(suite: Suite) -> Vec<(&'static str, Vec<u8>)> {
    let (now, address) = (Time::ZERO, ([192, 0, 2, 1], 5000).into());
    let mut dial =
        Dial::with_suite(suite, route("den"), false, None, &mut Entropy::new(CLIENT_SEED));
    let mut gate = Gate::new(Entropy::new([2; 32]));
    let Ok(Screened::Reply(challenge)) = gate.screen(now, address, dial.hello()) else {
        panic!("no challenge");
    };
    assert!(matches!(dial.handle(now, &challenge), Ok(Answer::Challenged)));
    let Ok(Screened::Proven(hello)) = gate.screen(now, address, dial.hello()) else {
        panic!("the cookie was not taken");
    };
    let (mut relay, accept) = gate.accept(now, &hello, None, |_| true).unwrap();
    let Ok(Answer::Accepted(mut client)) = dial.handle(now, &accept) else { panic!("no link") };

    let (mut up, mut down, mut plaintext) = (Vec::new(), Vec::new(), [0; MAX_DATAGRAM]);
    client.send_live(&[0, 0], |_| {});
    client.send_message(&ToRelay::Ready);
    client.flush(now, |sealed| up.extend(sealed));
    assert_eq!(relay.open(now, &up, &mut plaintext), Ok(Packet::Stream));
    assert_eq!(relay.next_message(), Ok(Some(ToRelay::Ready)));
    let stream = plaintext[..up.len() - SEAL_OVERHEAD].to_vec();
    relay.send_close(&Close::Done, |sealed| down.extend(sealed));
    assert_eq!(client.open(now, &down, &mut plaintext), Ok(Packet::Close(Close::Done)));

    let hello = dial.hello().to_vec();
    let mut datagrams = vec![("hello", hello), ("accept", accept), ("up", up), ("down", down)];
    if suite == Suite::ChaChaPoly {
        let secret = secret_behind(dial.hello());
        datagrams.extend([("challenge", challenge), ("stream", stream), ("secret", secret)]);
    }
    datagrams
}

/// The client's private key, with which another implementation can follow the example.
fn secret_behind(hello: &[u8]) -> Vec<u8> {
    let mut entropy = Entropy::new(CLIENT_SEED);
    let _attempt: [u8; 8] = entropy.bytes();
    let secret: [u8; 32] = entropy.fork().fork().bytes();
    let mut pair = DefaultResolver.resolve_dh(&DHChoice::Curve25519).unwrap();
    pair.set(&secret);
    assert!(hello.ends_with(pair.pubkey()));
    secret.into()
}

#[test]
fn both_suites_give_the_bytes_that_the_manual_shows() {
    let mut produced = Vec::new();
    for (suite, label) in [(Suite::ChaChaPoly, "chacha"), (Suite::AesGcm, "aes")] {
        let datagrams = conversation(suite).into_iter();
        produced.extend(datagrams.map(|(name, bytes)| (format!("link.{label}.{name}"), bytes)));
    }
    manual::assert_shows(PROTOCOL, |name| name.starts_with("link."), produced);
}
