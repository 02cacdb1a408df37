//! Clocks, tick rates and rate limits.

use std::time::Duration;

use framelock_protocol::limits::{MAX_MATCH_LENGTH, MAX_TICK_RATE};
use framelock_protocol::{FrameNumber, TickRate, Time, TokenBucket, ViewTime, codec};

use crate::network::{at, ms};

#[test]
fn time_saturates_at_both_ends() {
    assert_eq!(at(5).since(at(2)), ms(3));
    assert_eq!(at(2).since(at(5)), Duration::ZERO);
    assert_eq!(at(1) + Duration::MAX, Time::NEVER);
}

#[test]
fn a_tick_rate_outside_its_range_can_be_neither_made_nor_decoded() {
    for (hz, valid) in [(0, false), (1, true), (MAX_TICK_RATE, true), (MAX_TICK_RATE + 1, false)] {
        assert_eq!(TickRate::try_from(hz).is_ok(), valid);
        assert_eq!(codec::decode::<TickRate>(&codec::encode(&hz).unwrap()).is_ok(), valid);
    }
}

#[test]
fn the_longest_match_does_not_drift_and_fits_a_view_time_at_any_rate() {
    for rate in (1..=MAX_TICK_RATE).map(|hz| TickRate::try_from(hz).unwrap()) {
        let frames = rate.frames_in(MAX_MATCH_LENGTH);
        assert_eq!(frames, rate.hz() * 86_400);
        assert_eq!(rate.duration_of(frames), MAX_MATCH_LENGTH);
        assert_eq!(ViewTime::new(FrameNumber(frames), 255).frame(), FrameNumber(frames));
    }
}

#[test]
fn only_whole_frames_are_counted() {
    let rate = TickRate::default();
    assert_eq!([16, 17, 999, 1000].map(|millis| rate.frames_in(ms(millis))), [0, 1, 59, 60]);
    assert_eq!(rate.frames_in(Duration::MAX), u32::MAX);
}

/// Spends 10 units at a time for as long as it may, and returns the total.
fn drain(bucket: &mut TokenBucket, now: Time) -> usize {
    let mut spent = 0;
    while bucket.is_open(now) {
        bucket.spend(now, 10);
        spent += 10;
    }
    spent
}

#[test]
fn a_token_bucket_gives_its_burst_and_then_its_rate() {
    let mut bucket = TokenBucket::new(1000, 100);
    assert_eq!(drain(&mut bucket, at(0)), 110);
    assert_eq!((1..=5000).map(|now| drain(&mut bucket, at(now))).sum::<usize>(), 5000);
}

#[test]
fn an_idle_token_bucket_saves_up_no_more_than_its_burst() {
    assert_eq!(drain(&mut TokenBucket::new(1000, 100), at(3_600_000)), 110);
}

#[test]
fn an_item_larger_than_the_burst_passes_and_is_paid_off() {
    let mut bucket = TokenBucket::new(1000, 100);
    assert!(bucket.is_open(at(0)));
    bucket.spend(at(0), 2000);
    assert!(!bucket.is_open(at(1899)));
    assert!(bucket.is_open(at(1900)));
}
