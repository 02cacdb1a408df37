//! The `.flk` file: what reads back, what is a torn tail, and what is damage.

use std::collections::BTreeSet;

use framelock_protocol::FrameNumber;
use framelock_protocol::limits::MAX_FRAME;
use framelock_protocol::log::{
    FORMAT_VERSION, LogError, LogReader, Position, Record, read_header, write_header,
};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::samples;
use crate::strategies::{bytes, damage, seeded};

pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
    /// Where each record begins, and then where the last one ends.
    places: Vec<Position>,
}

impl File {
    pub(crate) fn of(records: &[Record<'_>]) -> Self {
        let mut bytes = Vec::new();
        let mut position = write_header(&samples::header(), &mut bytes);
        let mut places = vec![position];
        for record in records {
            position.write(record, &mut bytes);
            places.push(position);
        }
        Self { bytes, places }
    }

    fn start_of(&self, record: usize) -> usize {
        self.places[record].offset as usize
    }

    /// The index of the record that holds a byte, which is how many whole ones come before it.
    fn record_at(&self, byte: usize) -> usize {
        self.places.partition_point(|place| place.offset as usize <= byte) - 1
    }

    /// Asserts that `bytes` are reported as damaged at this file's record with this index.
    #[track_caller]
    fn assert_damaged_at(&self, record: usize, bytes: &[u8]) {
        let Position { frames, offset: start, .. } = self.places[record];
        match read(bytes) {
            Err(LogError::Damaged { frame, offset, .. }) => {
                assert_eq!((frame, offset), (frames, start));
            }
            other => panic!("damage in record {record} gave {other:?}"),
        }
    }
}

/// The records, and the length of the torn tail.
fn read(file: &[u8]) -> Result<(Vec<Record<'_>>, usize), LogError> {
    let (_, mut reader) = LogReader::open(file)?;
    let records = reader.by_ref().collect::<Result<_, _>>();
    assert!(reader.next().is_none(), "the reader goes on after its end");
    Ok((records?, reader.unread()))
}

/// Every kind of record, and frames of zeros on both sides of the short form's limit.
fn varied() -> Vec<Record<'static>> {
    let mut records = vec![
        Record::Frame(&[0; 254]),
        Record::Unknown(0xf0, b"later"),
        Record::Frame(&[0; 255]),
        Record::Frame(&[0xff]),
    ];
    records.extend(samples::records());
    records
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

#[test]
fn a_log_reads_back_as_it_was_written() {
    let file = File::of(&varied());
    assert_eq!(read_header(&file.bytes), Ok((samples::header(), file.places[0])));
    assert_eq!(read(&file.bytes), Ok((varied(), 0)));
}

#[test]
fn reading_can_begin_at_any_record_and_reaches_the_writers_position() {
    let file = File::of(&varied());
    for (index, &place) in file.places.iter().enumerate() {
        let mut reader = LogReader::new(place, &file.bytes[file.start_of(index)..]);
        assert_eq!(reader.by_ref().map(Result::unwrap).collect::<Vec<_>>(), varied()[index..]);
        assert_eq!(Some(&reader.position()), file.places.last());
    }
}

#[test]
fn a_file_cut_at_any_byte_reads_to_its_last_whole_record() {
    let file = File::of(&varied());
    for cut in file.start_of(0)..=file.bytes.len() {
        let whole = file.record_at(cut);
        let expected = (varied()[..whole].to_vec(), cut - file.start_of(whole));
        assert_eq!(read(&file.bytes[..cut]), Ok(expected), "cut at {cut}");
    }
}

#[test]
fn any_flipped_bit_in_any_record_is_damage_at_its_frame() {
    // Each record takes a turn at being the last, where damage is most like a torn tail.
    for count in 1..=varied().len() {
        let file = File::of(&varied()[..count]);
        for bit in 8 * file.start_of(0)..8 * file.bytes.len() {
            file.assert_damaged_at(file.record_at(bit / 8), &flipped(&file.bytes, bit));
        }
    }
}

#[test]
fn a_last_record_whose_checksum_ends_in_zeros_is_not_taken_for_a_zero_filled_tail() {
    let mut files = (0..=u16::MAX).map(|n| File::of(&[Record::Frame(&n.to_le_bytes())]));
    let file = files.find(|file| file.bytes.ends_with(&[0])).unwrap();
    for bit in 8 * file.start_of(0)..8 * file.bytes.len() {
        file.assert_damaged_at(0, &flipped(&file.bytes, bit));
    }
}

#[test]
fn any_flipped_bit_before_the_first_record_is_an_error_that_names_its_part() {
    let file = File::of(&[]);
    for bit in 0..8 * file.bytes.len() {
        match (bit / 8, read_header(&flipped(&file.bytes, bit))) {
            (..8, Err(LogError::NotAMatch))
            | (8..10, Err(LogError::OtherFormat(_)))
            | (10.., Err(LogError::HeaderDamaged(_))) => {}
            (byte, other) => panic!("a flip in byte {byte} gave {other:?}"),
        }
    }
}

#[test]
fn a_tail_that_a_power_cut_left_as_zeros_is_torn() {
    let mut records = varied();
    records.pop();
    let file = File::of(&records);
    for cut in file.start_of(0)..=file.bytes.len() {
        let mut bytes = file.bytes[..cut].to_vec();
        bytes.resize(4096, 0);
        let intact = bytes.iter().zip(&file.bytes).take_while(|(a, b)| a == b).count();
        let whole = file.record_at(intact);
        let expected = (records[..whole].to_vec(), bytes.len() - file.start_of(whole));
        assert_eq!(read(&bytes), Ok(expected), "zeros from {cut}");
    }
}

#[test]
fn zeros_with_a_record_after_them_are_damage() {
    let file = File::of(&varied());
    for record in 0..varied().len() - 1 {
        let mut bytes = file.bytes.clone();
        bytes[file.start_of(record)..file.start_of(record + 1)].fill(0);
        file.assert_damaged_at(record, &bytes);
    }
}

#[test]
fn a_frame_that_is_missing_or_repeated_is_damage() {
    let file = File::of(&vec![Record::Frame(&[]); 4]);
    let (second, third) = (file.start_of(1), file.start_of(2));
    file.assert_damaged_at(1, &[&file.bytes[..second], &file.bytes[third..]].concat());
    file.assert_damaged_at(2, &[&file.bytes[..third], &file.bytes[second..]].concat());
}

#[test]
fn a_skippable_record_can_be_removed_without_rewriting_the_rest() {
    let (file, mut records) = (File::of(&varied()), varied());
    assert!(matches!(records.remove(1), Record::Unknown(..)));
    let bytes = [&file.bytes[..file.start_of(1)], &file.bytes[file.start_of(2)..]].concat();
    assert_eq!(read(&bytes), Ok((records, 0)));
}

#[test]
fn an_unknown_required_record_asks_for_a_newer_build() {
    let file = File::of(&[Record::Frame(&[]), Record::Unknown(0x7f, b"later")]);
    let expected = LogError::UnknownRecord { frame: FrameNumber(1), kind: 0x7f };
    assert_eq!(read(&file.bytes), Err(expected));
}

#[test]
fn fields_that_a_later_version_appends_to_a_record_are_ignored() {
    let file = File::of(&[Record::Unknown(0x82, &[0, 2, b'h', b'i', 0xee])]);
    assert_eq!(read(&file.bytes), Ok((vec![samples::records().remove(2)], 0)));
}

#[test]
fn a_record_that_breaks_the_rules_is_damage_although_its_checksum_is_right() {
    let oversized = vec![0; MAX_FRAME + 1];
    let (second_header, empty_end) = (Record::Unknown(0, &[]), Record::Unknown(2, &[]));
    for record in [Record::Frame(&oversized), second_header, empty_end] {
        let file = File::of(&[Record::Frame(&oversized[1..]), record]);
        file.assert_damaged_at(1, &file.bytes);
    }
}

#[test]
fn bytes_after_the_end_record_are_damage() {
    let file = File::of(&varied());
    for extra in [&[0][..], &[0; 64], &[0, 0xff, 1, 2]] {
        file.assert_damaged_at(varied().len() - 1, &[&file.bytes, extra].concat());
    }
}

#[test]
fn a_header_cut_at_any_byte_says_so() {
    let bytes = File::of(&[]).bytes;
    for cut in 1..bytes.len() {
        assert_eq!(read_header(&bytes[..cut]), Err(LogError::HeaderCutShort), "cut at {cut}");
    }
}

#[test]
fn each_way_of_being_unreadable_has_its_own_message() {
    let good = File::of(&varied()).bytes;
    let newer = [&good[..8], &(FORMAT_VERSION + 1).to_le_bytes(), &good[10..]].concat();
    let mut invalid = Vec::new();
    let mut seatless = samples::header();
    seatless.players.clear();
    write_header(&seatless, &mut invalid);
    let cases = [
        (&[][..], "empty".to_owned()),
        (&good[..40], "ends inside its header".into()),
        (b"\x89PNG\r\n\x1a\n", "not a Framelock match".into()),
        (&newer, format!("version {}, and this build reads", FORMAT_VERSION + 1)),
        (&invalid, "does not match the seats".into()),
        (&flipped(&good, 8 * good.len() - 1), "damaged at frame 6".into()),
    ];
    let mut messages = BTreeSet::new();
    for (bytes, expected) in cases {
        let message = read(bytes).unwrap_err().to_string();
        assert!(message.contains(&expected), "{message}");
        assert!(messages.insert(message));
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn frames_of_any_length_read_back(frames in vec(bytes(400), 0..6)) {
        let records: Vec<_> = frames.iter().map(|frame| Record::Frame(frame)).collect();
        let file = File::of(&records);
        prop_assert_eq!(read(&file.bytes), Ok((records, 0)));
    }

    #[test]
    fn a_damaged_file_never_reads_as_another_match(damage in damage()) {
        let bytes = damage.done_to(File::of(&varied()).bytes);
        if let Ok((records, _)) = read(&bytes) {
            prop_assert!(varied().starts_with(&records));
        }
    }
}
