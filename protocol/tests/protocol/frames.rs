//! A frame's entries, and runs of frames.

use framelock_protocol::frame::{Command, Entries, Entry, FrameRun, FrameWriter, Presence};
use framelock_protocol::limits::{MAX_COMMAND, MAX_FRAME, MAX_INPUT, MAX_SEATS};
use framelock_protocol::{FrameNumber, InputBytes, Malformed, Player, Seat, Sight};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::samples;
use crate::strategies::{self, bytes, damage, frame_number, seeded};

/// An entry as a game sees it: a patch counts as the input that it gives.
#[derive(Clone, Debug, PartialEq)]
enum Happening {
    Join(Player),
    Presence(Presence),
    Input(InputBytes),
    Command(Sight, Vec<u8>),
}

fn happenings() -> impl Strategy<Value = Vec<(Seat, Happening)>> {
    let happening = prop_oneof![
        1 => strategies::player().prop_map(Happening::Join),
        1 => strategies::presence().prop_map(Happening::Presence),
        4 => strategies::input().prop_map(Happening::Input),
        2 => (strategies::sight(), bytes(200)).prop_map(|(at, it)| Happening::Command(at, it)),
    ];
    vec((prop_oneof![0..2_u8, 0..MAX_SEATS].prop_map(Seat), happening), 0..16).prop_map(
        |mut all| {
            all.sort_by_key(|&(seat, _)| seat);
            all
        },
    )
}

fn write(number: FrameNumber, happenings: &[(Seat, Happening)]) -> Vec<u8> {
    let mut held = vec![InputBytes::default(); MAX_SEATS.into()];
    let mut bytes = Vec::new();
    let mut frame = FrameWriter::new(number, &mut bytes);
    for &(seat, ref happening) in happenings {
        match happening {
            Happening::Join(player) => frame.join(seat, player),
            Happening::Presence(presence) => frame.presence(seat, *presence),
            Happening::Input(new) => {
                frame.input(seat, &std::mem::replace(&mut held[seat.index()], new.clone()), new);
            }
            Happening::Command(sight, payload) => {
                frame.command(seat, Command { sight: *sight, payload });
            }
        }
    }
    bytes
}

fn read(number: FrameNumber, seats: u8, bytes: &[u8]) -> Result<Vec<(Seat, Happening)>, Malformed> {
    let mut held = vec![InputBytes::default(); seats.into()];
    let happenings = Entries::new(number, seats, bytes).map(|entry| {
        let (seat, entry) = entry?;
        let happening = match entry {
            Entry::Join(player) => Happening::Join(player),
            Entry::Presence(presence) => Happening::Presence(presence),
            Entry::Input(change) => {
                held[seat.index()].apply(change);
                Happening::Input(held[seat.index()].clone())
            }
            Entry::Command(command) => Happening::Command(command.sight, command.payload.into()),
            Entry::System(payload) => Happening::Command(Default::default(), payload.into()),
        };
        Ok((seat, happening))
    });
    happenings.collect()
}

fn complaint(bytes: &[u8]) -> &'static str {
    read(FrameNumber(0), 2, bytes).unwrap_err().0
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_frame_reads_back_as_it_was_written(number in frame_number(), all in happenings()) {
        prop_assert_eq!(read(number, MAX_SEATS, &write(number, &all)), Ok(all));
    }

    #[test]
    fn a_patch_is_never_longer_than_the_whole_input(
        old in strategies::input(),
        new in strategies::input(),
    ) {
        let mut bytes = Vec::new();
        FrameWriter::new(FrameNumber(0), &mut bytes).input(Seat(0), &old, &new);
        prop_assert!(bytes.len() <= 2 + new.len());
    }

    #[test]
    fn bad_bytes_are_an_error_or_a_frame_that_can_be_written(
        number in frame_number(),
        all in happenings(),
        damage in damage(),
        noise in bytes(24),
    ) {
        for bytes in [damage.done_to(write(number, &all)), noise] {
            match read(number, MAX_SEATS, &bytes) {
                Ok(all) => prop_assert_eq!(read(number, MAX_SEATS, &write(number, &all)), Ok(all)),
                Err(_) => {
                    let mut rest = Entries::new(number, MAX_SEATS, &bytes).skip_while(Result::is_ok);
                    prop_assert!(rest.nth(1).is_none(), "entries follow an error");
                }
            }
        }
    }

    #[test]
    fn a_run_gives_back_its_frames_in_order(first in 0..1_u32 << 24, all in vec(bytes(200), 0..8)) {
        let mut bytes = Vec::new();
        all.iter().for_each(|frame| FrameRun::push(&mut bytes, frame));
        let read: Vec<_> = FrameRun { first: FrameNumber(first), bytes: &bytes }.frames().collect();
        let numbered = (first..).map(FrameNumber).zip(all.iter().map(Vec::as_slice));
        prop_assert_eq!(read, numbered.map(Ok).collect::<Vec<_>>());
    }

    #[test]
    fn a_run_of_noise_ends_at_its_first_error(first in frame_number(), bytes in vec(0..6_u8, 0..24)) {
        let frames = FrameRun { first, bytes: &bytes }.frames();
        prop_assert!(frames.skip_while(Result::is_ok).take(2).count() <= 1);
    }
}

#[test]
fn each_fault_in_a_frame_is_named() {
    assert!(complaint(&[0x0b, 1]).contains("a seat that the match does not have"));
    assert!(complaint(&[0x07, 1, 0x03, 1]).contains("not in seat order"));
    assert!(complaint(&[0x03, 0xfe]).contains("unknown kind"));
    assert!(complaint(&[0x00, 3, 1, 2]).contains("end inside a field"));
    assert!(complaint(&[0xff; 11]).contains("out of range"));
    let nameless = [(Seat(0), Happening::Join(samples::player("")))];
    assert!(complaint(&write(FrameNumber(0), &nameless)).contains("no valid player"));
}

#[test]
fn a_patch_past_the_end_of_the_input_is_ignored_there() {
    let read = read(FrameNumber(0), 1, &[0x00, 2, 10, 20, 0x01, 0b110, 21, 31]).unwrap();
    assert_eq!(read[1], (Seat(0), Happening::Input(samples::input(&[10, 21]))));
}

#[test]
fn inputs_commands_and_frames_are_read_up_to_their_limits() {
    for (excess, fits) in [(0, true), (1, false)] {
        let input = [vec![0, (MAX_INPUT + excess) as u8], vec![0; MAX_INPUT + excess]].concat();
        assert_eq!(read(FrameNumber(0), 1, &input).is_ok(), fits);
        assert_eq!(InputBytes::new(&input[2..]).is_some(), fits);

        let command = Happening::Command(Sight::default(), vec![0; MAX_COMMAND + excess]);
        let frame = write(FrameNumber(0), &[(Seat(0), command)]);
        assert_eq!(read(FrameNumber(0), 1, &frame).is_ok(), fits);

        let mut bytes = Vec::new();
        FrameRun::push(&mut bytes, &vec![0; MAX_FRAME + excess]);
        let run = FrameRun { first: FrameNumber(0), bytes: &bytes };
        assert_eq!(run.frames().next().unwrap().is_ok(), fits);
    }
}
