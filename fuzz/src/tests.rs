//! Each target on seeded inputs, quickly enough for every change.

use framelock::{FrameNumber, Rng};
use framelock_arena::{Arena, Map};

use crate::files::GOLDEN;

/// Small and extreme bytes get furthest into a parser.
fn inputs(count: u64, longest: u32) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(move |seed| {
        let mut rng = Rng::new(seed, 0);
        let size = rng.below(longest);
        let mut byte = || {
            [0, 1, 2, 4, 0xff, rng.next_u32() as u8, rng.next_u32() as u8][rng.below(7) as usize]
        };
        (0..size).map(|_| byte()).collect()
    })
}

fn damaged(sound: &[u8], count: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(|seed| {
        let (mut rng, mut bytes) = (Rng::new(seed, 1), sound.to_vec());
        bytes[rng.below(sound.len() as u32) as usize] = rng.next_u32() as u8;
        bytes
    })
}

#[test]
fn no_packet_panics() {
    inputs(10_000, 60).for_each(|bytes| crate::packets(&bytes));
}

#[test]
fn no_log_panics() {
    inputs(3000, 40).chain(damaged(GOLDEN.bytes(), 300)).for_each(|bytes| crate::log(&bytes));
}

#[test]
fn no_snapshot_panics() {
    let mut playback = GOLDEN.play::<Arena>(Map::standard()).unwrap();
    playback.seek(FrameNumber(200)).unwrap();
    let state = playback.simulation().save().unwrap();
    inputs(500, 60).chain(damaged(&state, 2000)).for_each(|bytes| crate::snapshot(&bytes));
}

#[test]
fn no_conversation_panics_a_room_or_spoils_its_log() {
    for seed in 0..300 {
        let mut rng = Rng::new(seed, 2);
        let piece =
            |piece: Vec<u8>| [vec![rng.next_u32() as u8, piece.len() as u8], piece].concat();
        let pieces = inputs(60 + seed, 6).skip(seed as usize).map(piece);
        crate::room(&pieces.collect::<Vec<_>>().concat());
    }
}
