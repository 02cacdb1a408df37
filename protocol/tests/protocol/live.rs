//! Uplinks and downlinks.

use std::time::Duration;

use framelock_protocol::frame::{Command, FrameRun};
use framelock_protocol::live::{
    CLEAN_COPIES, DOWNLINK_OVERHEAD, Downlink, Halt, Inputs, MAX_CHANGES, MAX_COMMANDS, MAX_COPIES,
    MIN_COPIES, Report, Uplink,
};
use framelock_protocol::{FrameNumber, Seat, Time};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

use crate::strategies::{bytes, damage, frame_number, input, number, seeded, sight};

prop_compose! {
    fn inputs()(
        changes in btree_map(frame_number(), input(), 0..=MAX_CHANGES),
        held_for in number(),
        lead_ms in any::<u16>(),
    ) -> Inputs {
        let through = changes.keys().last().copied().unwrap_or_default() + held_for;
        Inputs { through, lead_ms, changes: changes.into_iter().collect() }
    }
}

/// What the generated values borrow their bytes from.
static PAYLOAD: [u8; 256] = {
    let (mut bytes, mut at) = ([0; 256], 0);
    while at < bytes.len() {
        bytes[at] = at as u8;
        at += 1;
    }
    bytes
};

fn payload() -> impl Strategy<Value = &'static [u8]> {
    (0..=PAYLOAD.len()).prop_map(|from| &PAYLOAD[from..])
}

prop_compose! {
    fn uplink()(
        received in frame_number(),
        missing in prop_oneof![Just(0), number()],
        copies in MIN_COPIES..=MAX_COPIES,
        ping in any::<Option<u8>>(),
        inputs in option::of(inputs()),
        first in number(),
        commands in option::of(vec((frame_number(), sight(), payload()), 0..=MAX_COMMANDS)),
    ) -> Uplink<'static> {
        let first_command = commands.is_some().then_some(first);
        let commands = commands.into_iter().flatten();
        let commands = commands.map(|(at, sight, payload)| (at, Command { sight, payload })).collect();
        Uplink { received, missing, copies, ping, inputs, first_command, commands }
    }
}

prop_compose! {
    fn report()(
        (micros, match_time) in any::<(u64, Option<i64>)>(),
        (echo, transit_ms, copies) in any::<(Option<(u8, u32)>, Option<i16>, u8)>(),
        closed in frame_number(),
        (loss, pause) in any::<(u8, Option<(u8, u32)>)>(),
    ) -> Report {
        let halt = pause.map(|(seat, ms)| Halt::Paused(Seat(seat), ms));
        let clock = Time::ZERO + Duration::from_micros(micros);
        Report { clock, match_time, echo, transit_ms, copies, closed, loss, halt }
    }
}

prop_compose! {
    fn downlink()(
        report in option::of(report()),
        first in frame_number(),
        bytes in prop_oneof![Just(&[][..]), payload()],
    ) -> Downlink<'static> {
        let frames = if bytes.is_empty() { FrameRun::default() } else { FrameRun { first, bytes } };
        Downlink { report, frames, tag: None }
    }
}

fn up(uplink: &Uplink<'_>) -> Vec<u8> {
    let mut bytes = vec![0xee];
    uplink.encode(&mut bytes);
    bytes
}

fn down(downlink: &Downlink<'_>) -> Vec<u8> {
    let mut bytes = vec![0xee];
    downlink.encode(&mut bytes);
    bytes
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn an_uplink_reads_back_and_leaves_the_link_its_bit(uplink in uplink()) {
        let bytes = up(&uplink);
        prop_assert!(bytes[0] < 0x80);
        prop_assert_eq!(Uplink::decode(&bytes), Ok(uplink));
    }

    #[test]
    fn a_reused_uplink_keeps_one_change_from_before_the_known_frame(
        (used, mut sent) in (uplink(), uplink()),
        (pick, past) in (0..64_usize, 0..2_u32),
    ) {
        let (bytes, mut known) = (up(&sent), FrameNumber(0));
        if let Some(inputs) = sent.inputs.as_mut().filter(|it| !it.changes.is_empty()) {
            known = inputs.changes[pick % inputs.changes.len()].0 + past;
            let earlier = inputs.changes.iter().filter(|it| it.0 < known).count();
            inputs.changes.drain(..earlier.saturating_sub(1));
        }
        let mut read = used;
prop_assert_eq!(read.read(&bytes, known), Ok(()));
        prop_assert_eq!(read, sent);
    }

    #[test]
    fn a_downlink_reads_back_and_stays_within_its_overhead(downlink in downlink()) {
        let bytes = down(&downlink);
        prop_assert!(bytes[0] < 0x80);
        prop_assert!(bytes.len() <= DOWNLINK_OVERHEAD + downlink.frames.bytes.len());
        prop_assert_eq!(Downlink::decode(&bytes), Ok(downlink));
    }

    #[test]
    fn bad_bytes_are_an_error_or_an_uplink_with_ordered_inputs(
        uplink in uplink(),
        damage in damage(),
        noise in bytes(16),
    ) {
        for bytes in [damage.done_to(up(&uplink)), noise] {
            if let Ok(Uplink { inputs: Some(inputs), .. }) = Uplink::decode(&bytes) {
                prop_assert!(inputs.changes.is_sorted_by(|a, b| a.0 < b.0));
                prop_assert!(inputs.changes.iter().all(|(frame, _)| *frame <= inputs.through));
            }
        }
    }

    #[test]
    fn bad_bytes_are_an_error_or_a_downlink_that_can_be_written(
        downlink in downlink(),
        damage in damage(),
        noise in bytes(16),
    ) {
        for bytes in [damage.done_to(down(&downlink)), noise] {
            if let Ok(read) = Downlink::decode(&bytes) {
                let written = down(&read);
                let again = Downlink::decode(&written).unwrap();
                prop_assert_eq!((again.report, again.frames.bytes), (read.report, read.frames.bytes));
            }
        }
    }
}

#[test]
fn the_longest_report_fits_the_overhead() {
    let report = Report {
        clock: Time::NEVER,
        match_time: Some(i64::MIN),
        echo: Some((u8::MAX, u32::MAX)),
        transit_ms: Some(i16::MIN),
        copies: u8::MAX,
        closed: FrameNumber(u32::MAX),
        loss: u8::MAX,
        halt: Some(Halt::Paused(Seat(u8::MAX), u32::MAX)),
    };
    let frames = FrameRun { first: FrameNumber(u32::MAX), bytes: &[0] };
    assert!(
        down(&Downlink { report: Some(report), frames, tag: None }).len() <= DOWNLINK_OVERHEAD + 1
    );
}

#[test]
fn a_clean_link_is_an_empty_gap_beside_flags_that_ask_for_three_copies() {
    let clean = Uplink { copies: CLEAN_COPIES, received: FrameNumber(9), ..Uplink::default() };
    assert_eq!(up(&clean), [0x01, 9, 0]);
    assert_eq!(Uplink::decode(&up(&clean)).unwrap(), clean);
    assert_eq!(Uplink::decode(&up(&Uplink { missing: 1, ..clean })).unwrap().copies, MIN_COPIES);
}

#[test]
fn copies_outside_their_range_are_clamped() {
    for (asked, sent) in [(0, MIN_COPIES), (u8::MAX, MAX_COPIES)] {
        let bytes = up(&Uplink { copies: asked, ..Uplink::default() });
        assert_eq!(Uplink::decode(&bytes).unwrap().copies, sent);
    }
}

#[test]
fn an_uplink_holds_changes_and_commands_up_to_their_limits() {
    for (excess, fits) in [(0, true), (1, false)] {
        let count = (MAX_CHANGES + excess) as u8;
        let mut changes = vec![0x04, 100, 0, 0, count];
        changes.extend((0..count).rev().flat_map(|age| [age << 1, 0]));
        assert_eq!(Uplink::decode(&changes).is_ok(), fits);

        let commands = [vec![0x08, 0, 0], [0; 4].repeat(MAX_COMMANDS + excess)].concat();
        assert_eq!(Uplink::decode(&commands).is_ok(), fits);
    }
}

#[test]
fn each_fault_in_an_uplink_is_named() {
    let complaint = |bytes| Uplink::decode(bytes).unwrap_err().0;
    assert!(complaint(&[0, 0, 0]).contains("bytes follow"));
    assert!(complaint(&[0, 0x80, 0x80, 0x80, 0x80, 0x10]).contains("out of range"));
    let two_for_one_frame = [0x04, 9, 0, 0, 2, 2, 0, 2, 0];
    assert!(complaint(&two_for_one_frame).contains("not in frame order"));
    let before_frame_0 = [0x04, 0, 0, 0, 1, 2, 0];
    assert!(complaint(&before_frame_0).contains("not in frame order"));
}
