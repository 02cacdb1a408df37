//! A peer that holds the key and breaks the rules.

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Link, Rejected};
use framelock_protocol::message::ToRelay;
use framelock_protocol::{Malformed, Time};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::network::{at, connect, ms, seal};
use crate::strategies::{bytes, number, seeded};

const STREAM: u8 = 0x80;
const PUSH: u8 = 81;
const ACK: u8 = 82;

/// A KCP segment.
#[derive(Clone, Debug, Default)]
struct Segment {
    command: u8,
    fragment: u8,
    window: u16,
    time: u32,
    sequence: u32,
    acknowledged: u32,
    data: Vec<u8>,
}

impl Segment {
    fn push(sequence: u32, data: &[u8]) -> Self {
        Self { command: PUSH, window: 128, sequence, data: data.into(), ..Self::default() }
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0, 0, 0, 0, self.command, self.fragment];
        bytes.extend(self.window.to_le_bytes());
        let numbers = [self.time, self.sequence, self.acknowledged, self.data.len() as u32];
        bytes.extend(numbers.into_iter().flat_map(u32::to_le_bytes));
        bytes.extend(&self.data);
        bytes
    }
}

/// A relay's link, and the keys to talk to it.
struct Target {
    peer: Link,
    relay: Link,
    now: Time,
}

impl Target {
    fn new() -> Self {
        let (peer, relay) = connect(1, false);
        Self { peer, relay, now: at(0) }
    }

    fn hear(&mut self, plaintext: &[u8]) -> Result<(), Rejected> {
        let datagram = seal(&mut self.peer, plaintext);
        self.relay.open(self.now, &datagram, &mut [0; MAX_DATAGRAM]).map(drop)
    }

    fn hear_segments(&mut self, segments: &[Segment]) -> Result<(), Rejected> {
        let bytes = segments.iter().flat_map(Segment::bytes);
        self.hear(&[STREAM].into_iter().chain(bytes).collect::<Vec<_>>())
    }

    /// Flushes, and returns how many datagrams that sent.
    fn flush(&mut self) -> usize {
        let mut datagrams = 0;
        self.relay.flush(self.now, |_| datagrams += 1);
        datagrams
    }
}

/// Mostly numbers that get past the checks, since those reach KCP.
fn field() -> impl Strategy<Value = u32> {
    prop_oneof![
        12 => 0..40_u32,
        4 => number(),
        1 => select(vec![(1 << 30) - 1, 1 << 30, (1 << 31) - 1, 1 << 31, (1 << 31) + 1]),
    ]
}

prop_compose! {
    fn segment()(
        command in prop_oneof![20 => PUSH..=84, 1 => any::<u8>()],
        fragment in prop_oneof![20 => Just(0), 1 => select(vec![1, 255])],
        window in select(vec![0, 1, 128, u16::MAX]),
        (time, sequence, acknowledged) in (field(), field(), field()),
        data in vec(0..3_u8, 0..12),
    ) -> Segment {
        Segment { command, fragment, window, time, sequence, acknowledged, data }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_segments_make_a_link_panic_flood_or_go_deaf(
        steps in vec((vec(segment(), 1..3), 0..500_u64, 0..4000_usize, bytes(40)), 1..60),
    ) {
        let mut target = Target::new();
        for (segments, wait, size, noise) in steps {
            target.now = target.now + ms(wait);
            target.relay.send_message(&"x".repeat(size));
            let _ = target.hear_segments(&segments);
            let _ = target.hear(&[&[STREAM], &noise[..]].concat());
            let _ = target.relay.next_message::<ToRelay>();
            prop_assert!(target.flush() <= 260);
        }
        prop_assert_eq!(target.hear(&[0]), Ok(()));
    }
}

#[test]
fn numbers_on_which_kcp_would_overflow_are_malformed() {
    let mut target = Target::new();
    for _ in 0..700 {
        target.now = target.now + ms(100);
        target.hear(&[0]).unwrap();
    }
    let good = Segment::push(0, &[]);
    for segment in [
        Segment { fragment: 255, ..good.clone() },
        Segment { time: 1 << 31, ..good.clone() },
        Segment { sequence: 1 << 31, ..good.clone() },
        Segment { acknowledged: 1 << 31, ..good.clone() },
    ] {
        assert_eq!(target.hear_segments(&[good.clone(), segment]), Err(Rejected::Malformed));
    }
    assert_eq!(target.hear_segments(&[Segment { command: ACK, time: 0, ..good }]), Ok(()));
}

#[test]
fn a_plaintext_of_no_known_shape_is_malformed() {
    let mut target = Target::new();
    let cut = [&[STREAM], &Segment::push(0, &[1, 2]).bytes()[..25]].concat();
    for plaintext in [&[STREAM][..], &cut, &[0x81], &[0x81, 99], &[0x82, 1], &[0x83; 6], &[0xff]] {
        assert_eq!(target.hear(plaintext), Err(Rejected::Malformed), "{plaintext:?}");
    }
}

#[test]
fn a_flood_that_nobody_reads_is_kept_only_up_to_two_windows() {
    let mut target = Target::new();
    let ready = [1, 0, 0, 0, 2];
    for sequence in (0..5000).chain((0..5000).rev()) {
        target.hear_segments(&[Segment::push(sequence, &ready)]).unwrap();
    }
    let kept = std::iter::from_fn(|| target.relay.next_message::<ToRelay>().unwrap());
    assert_eq!(kept.count(), 256);
}

#[test]
fn acknowledgements_that_nobody_flushes_do_not_pile_up() {
    for interval in [0, 1] {
        let mut target = Target::new();
        for _ in 0..2000 {
            target.now = target.now + ms(interval);
            target.hear_segments(&vec![Segment::push(0, &[]); 48]).unwrap();
        }
        assert!((1..=256).contains(&target.flush()));
        assert_eq!(target.flush(), 0);
    }
}

#[test]
fn a_huge_length_is_an_error_before_its_message_comes() {
    let mut target = Target::new();
    target.hear_segments(&[Segment::push(0, &[0xff; 4])]).unwrap();
    let expected = Malformed("a message is over the size limit");
    assert_eq!(target.relay.next_message::<ToRelay>(), Err(expected));
}

#[test]
fn a_message_of_an_unknown_kind_is_an_error_and_an_appended_field_is_not() {
    let mut target = Target::new();
    target.hear_segments(&[Segment::push(0, &[2, 0, 0, 0, 2, 0xee, 1, 0, 0, 0, 200])]).unwrap();
    assert_eq!(target.relay.next_message(), Ok(Some(ToRelay::Ready)));
    assert!(target.relay.next_message::<ToRelay>().is_err());
}
