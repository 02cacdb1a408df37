//! Sealed datagrams: what opens, what is rejected, and what the packet numbers tell.

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Link, PROBE_SIZE, Packet, Rejected, SEAL_OVERHEAD};
use framelock_protocol::live::{CLEAN_COPIES, MAX_COPIES, MIN_COPIES};

use crate::network::{at, connect, entropy, ms, seal};
use crate::samples;

fn open(link: &mut Link, millis: u64, datagram: &[u8]) -> Result<Vec<u8>, Rejected> {
    match link.open(at(millis), datagram, &mut [0; MAX_DATAGRAM])? {
        Packet::Live(plaintext) => Ok(plaintext.to_vec()),
        other => panic!("{other:?} is not a live datagram"),
    }
}

#[test]
fn a_live_datagram_of_any_size_opens_and_does_not_show_its_plaintext() {
    let (mut client, mut relay) = connect(1, false);
    for size in 1..=client.capacity() {
        let datagram = seal(&mut client, &vec![0x55; size]);
        assert_eq!(datagram.len(), size + SEAL_OVERHEAD);
        assert!(!datagram.windows(8).any(|bytes| bytes == [0x55; 8]));
        assert_eq!(open(&mut relay, 0, &datagram), Ok(vec![0x55; size]));
    }
}

#[test]
fn closes_and_probes_arrive_as_what_they_are() {
    let (mut client, mut relay) = connect(1, true);
    let mut expect = |packet, datagram: &[u8]| {
        assert_eq!(client.open(at(0), datagram, &mut [0; MAX_DATAGRAM]), Ok(packet));
    };
    for reason in samples::closes() {
        relay.send_close(&reason.clone(), |sealed| expect(Packet::Close(reason), sealed));
    }
    relay.send_probe([1, 2, 3, 4], |sealed| expect(Packet::Probe([1, 2, 3, 4]), sealed));
    relay.send_probe_reply([5; 4], |sealed| expect(Packet::ProbeReply([5; 4]), sealed));
    relay.send_probe([0; 4], |sealed| assert_eq!(sealed.len(), PROBE_SIZE));
}

#[test]
fn an_altered_or_cut_datagram_is_rejected_and_leaves_no_trace() {
    let (mut client, mut relay) = connect(1, false);
    let datagram = seal(&mut client, b"hello");
    for bit in 0..8 * datagram.len() {
        let mut altered = datagram.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(open(&mut relay, 900, &altered), Err(Rejected::Forged), "bit {bit}");
    }
    for length in (0..MAX_DATAGRAM + 2).filter(|&length| length != datagram.len()) {
        let mut resized = datagram.clone();
        resized.resize(length, 0);
        assert!(open(&mut relay, 900, &resized).is_err(), "length {length}");
    }
    assert_eq!(relay.silence(at(900)), ms(900));
    assert_eq!(open(&mut relay, 900, &datagram), Ok(b"hello".to_vec()));
}

#[test]
fn a_datagram_opens_neither_at_its_sender_nor_on_another_link() {
    let (mut client, _) = connect(1, false);
    let (mut other_client, mut other_relay) = connect(2, false);
    let mut datagram = seal(&mut client, &[1]);
    assert_eq!(open(&mut client, 0, &datagram), Err(Rejected::Forged));
    datagram[..4].copy_from_slice(&seal(&mut other_client, &[1])[..4]);
    assert_eq!(open(&mut other_relay, 0, &datagram), Err(Rejected::Forged));
}

#[test]
fn a_replayed_datagram_is_rejected_and_is_no_sign_of_life() {
    let (mut client, mut relay) = connect(1, false);
    let datagram = seal(&mut client, &[1]);
    assert_eq!(open(&mut relay, 100, &datagram), Ok(vec![1]));
    assert_eq!(open(&mut relay, 900, &datagram), Err(Rejected::Duplicate));
    assert_eq!(relay.silence(at(900)), ms(800));
}

#[test]
fn a_datagram_may_be_overtaken_by_127_others() {
    let (mut client, mut relay) = connect(1, false);
    let sent: Vec<_> = (0..=128).map(|_| seal(&mut client, &[1])).collect();
    assert_eq!(open(&mut relay, 0, &sent[128]), Ok(vec![1]));
    assert_eq!(open(&mut relay, 0, &sent[0]), Err(Rejected::Duplicate));
    assert_eq!(open(&mut relay, 0, &sent[1]), Ok(vec![1]));
    assert_eq!(open(&mut relay, 0, &sent[1]), Err(Rejected::Duplicate));
}

#[test]
fn packet_numbers_wrap_under_loss_and_reordering() {
    let (mut client, mut relay) = connect(1, false);
    let mut dice = entropy(2);
    let first = seal(&mut client, &[1]);
    assert_eq!(open(&mut relay, 0, &first), Ok(vec![1]));
    for _ in 0..140_000 / 50 {
        let mut batch: Vec<_> = (0..50).map(|_| (dice.bytes(), seal(&mut client, &[1]))).collect();
        batch.retain(|&([lost, _], _)| lost >= 50);
        batch.sort_by_key(|&([_, place], _)| place);
        for (_, datagram) in &batch {
            assert_eq!(open(&mut relay, 0, datagram), Ok(vec![1]));
        }
        assert_eq!(open(&mut relay, 0, &batch[0].1), Err(Rejected::Duplicate));
        // Its low 16 bits wrap around twice, and it must still count as a duplicate.
        assert!(open(&mut relay, 0, &first).is_err());
    }
}

#[test]
fn a_link_survives_32_767_losses_in_a_row() {
    let (mut client, mut relay) = connect(1, false);
    for _ in 0..3 {
        let last = (0..32_768).map(|_| seal(&mut client, &[1])).reduce(|_, next| next).unwrap();
        assert_eq!(open(&mut relay, 0, &last), Ok(vec![1]));
    }
}

#[test]
fn the_copies_wanted_follow_the_longest_recent_run_of_losses() {
    let (mut client, mut relay) = connect(1, false);
    let mut lose = |count, millis| {
        (0..count).for_each(|_| client.send_live(&[1], |_| {}));
        open(&mut relay, millis, &seal(&mut client, &[1])).unwrap();
        relay.copies_wanted()
    };
    assert_eq!(lose(0, 0), MIN_COPIES);
    assert_eq!(lose(100, 0), MIN_COPIES, "copies do not bridge an outage");
    assert_eq!(lose(4, 0), 6);
    assert_eq!(lose(15, 0), MAX_COPIES);
    assert_eq!(lose(0, 5_000), MAX_COPIES);
    assert_eq!(lose(0, 10_000), MIN_COPIES);
}

#[test]
fn a_link_is_clean_after_a_long_run_without_loss_and_a_longer_one_after_a_burst() {
    let (mut client, mut relay) = connect(1, false);
    let mut until_clean_after_losing = |count| {
        (0..count).for_each(|_| client.send_live(&[1], |_| {}));
        (1..).find(|_| {
            open(&mut relay, 0, &seal(&mut client, &[1])).unwrap();
            relay.copies_wanted() == CLEAN_COPIES
        })
    };
    assert_eq!([0, 1, 2].map(&mut until_clean_after_losing), [512, 512, 8192].map(Some));
}

#[test]
fn the_loss_counts_what_never_came_and_leaves_out_outages_and_latecomers() {
    let (mut client, mut relay) = connect(1, false);
    let sealed: Vec<_> = (0..200).map(|_| seal(&mut client, &[1])).collect();
    for index in (0..64).filter(|index| index % 4 != 0) {
        open(&mut relay, 0, &sealed[index]).unwrap();
    }
    assert_eq!(relay.loss(), 64);
    (0..32).step_by(4).for_each(|index| drop(open(&mut relay, 0, &sealed[index]).unwrap()));
    assert_eq!(relay.loss(), 32);
    open(&mut relay, 0, &sealed[199]).unwrap();
    assert_eq!(relay.loss(), 32);
}
