//! Packing and checking a state.

use framelock_protocol::Hash;
use framelock_protocol::limits::{MAX_MESSAGE_TO_RELAY, MAX_SNAPSHOT};
use framelock_protocol::log::has_end;
use framelock_protocol::snapshot::{Checker, Packer, keyframe_interval, unpack};
use proptest::prelude::*;

use crate::log::File;
use crate::samples;

fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    bytes
}

fn pack(state: &[u8]) -> Vec<u8> {
    Packer::new(state).unwrap().flatten().collect()
}

#[test]
fn a_state_of_any_size_comes_back_and_each_piece_fits_a_message() {
    for size in [0, 1, 15_999, 16_000, 16_001, 32_000, 100_000] {
        for state in [noise(size), vec![7; size]] {
            let (hash, pieces) =
                (Hash::of_bytes(&state), Vec::from_iter(Packer::new(&state).unwrap()));
            let mut checker = Checker::new(hash);
            for (index, piece) in pieces.iter().enumerate() {
                assert!(piece.len() + 16 < MAX_MESSAGE_TO_RELAY);
                assert_eq!(checker.check(piece), Ok(index + 1 == pieces.len()));
            }
            assert_eq!(unpack(&pieces.concat(), hash), Ok(state));
        }
    }
    assert!(pack(&[7; 100_000]).len() < 1000);
    assert_eq!(unpack(samples::SNAPSHOT, Hash::of_bytes(&[])), Ok(Vec::new()));
}

#[test]
fn another_state_a_cut_and_a_tail_are_each_refused() {
    let state = noise(20_000);
    let (hash, packed) = (Hash::of_bytes(&state), pack(&state));
    assert_eq!(
        unpack(&pack(&state[1..]), hash).unwrap_err().0,
        "a snapshot does not hash to its state"
    );
    assert!(unpack(&packed[..packed.len() - 1], hash).is_err());
    assert!(unpack(&[&packed[..], &[0]].concat(), hash).is_err());
    assert!(Checker::new(hash).check(&packed).is_err());
}

#[test]
fn a_small_snapshot_cannot_inflate_past_the_limit() {
    let state = vec![0; MAX_SNAPSHOT + 1];
    assert!(Packer::new(&state).is_none());
    let largest = &state[1..];
    assert_eq!(
        unpack(&pack(largest), Hash::of_bytes(largest)).map(|it| it.len()),
        Ok(MAX_SNAPSHOT)
    );

    let endless = Packer::new(largest).unwrap().next().unwrap().repeat(2000);
    assert_eq!(
        unpack(&endless, Hash::of_bytes(&[])).unwrap_err().0,
        "a snapshot is over the size limit"
    );
    let deflated = miniz_oxide::deflate::compress_to_vec(&state[..16_001], 6);
    let one_piece = [&[deflated.len() as u8], &deflated[..]].concat();
    assert_eq!(
        unpack(&one_piece, Hash::of_bytes(&[])).unwrap_err().0,
        "a snapshot does not decompress"
    );
}

#[test]
fn keyframes_are_spaced_by_their_size() {
    let seconds = [100, 4000, 45_000, 1 << 20].map(|size| keyframe_interval(size).as_secs());
    assert_eq!(seconds, [10, 20, 60, 256]);
}

#[test]
fn only_a_file_with_its_whole_end_record_has_an_end() {
    let file = File::of(&samples::records()).bytes;
    assert_eq!(
        Vec::from_iter((0..=file.len()).filter(|&size| has_end(&file[..size]))),
        [file.len()]
    );
}

proptest! {
    #![proptest_config(crate::strategies::seeded(300))]

    #[test]
    fn a_changed_byte_never_gives_another_state(index in 0..2000_usize, flip in 1..=255_u8) {
        let state: Vec<u8> = noise(40_000).iter().map(|byte| byte % 4).collect();
        let mut packed = pack(&state);
        packed[index] ^= flip;
        prop_assert!(unpack(&packed, Hash::of_bytes(&state)).ok().is_none_or(|it| it == state));
    }
}
