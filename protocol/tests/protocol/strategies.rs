//! Random values and random damage, the same on every run.

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::limits::{MAX_INPUT, MAX_LOADOUT};
use framelock_protocol::{FrameNumber, InputBytes, Player, Sight};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Every width about equally often, and both ends of the range.
pub(crate) fn number() -> impl Strategy<Value = u32> {
    prop_oneof![
        8 => (any::<u32>(), 0..32).prop_map(|(bits, shift)| bits >> shift),
        1 => select(vec![0, 1 << 31, u32::MAX]),
    ]
}

pub(crate) fn frame_number() -> impl Strategy<Value = FrameNumber> {
    number().prop_map(FrameNumber)
}

pub(crate) fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..=most)
}

pub(crate) fn sight() -> impl Strategy<Value = Sight> {
    (number(), number()).prop_map(|(others, own)| {
        Sight::from_stamp((u64::from(own) << 32 | u64::from(others)).to_le_bytes())
    })
}

/// Few lengths and mostly equal bytes, so that one input is often a patch away from the next.
pub(crate) fn input() -> impl Strategy<Value = InputBytes> {
    select(vec![0, 1, 9, 9, MAX_INPUT, MAX_INPUT])
        .prop_flat_map(|length| vec(prop_oneof![4 => Just(0), 1 => any::<u8>()], length))
        .prop_map(|bytes| InputBytes::new(&bytes).unwrap())
}

pub(crate) fn player() -> impl Strategy<Value = Player> {
    ("[a-zé語]{1,21}", any::<u8>(), bytes(MAX_LOADOUT)).prop_map(|(name, team, loadout)| Player {
        name,
        team,
        loadout,
    })
}

pub(crate) fn presence() -> impl Strategy<Value = Presence> {
    select(vec![
        Presence::NotArrived,
        Presence::Live,
        Presence::Silent,
        Presence::CatchingUp,
        Presence::Left(LeaveReason::Quit),
        Presence::Left(LeaveReason::TimedOut),
        Presence::Left(LeaveReason::Removed),
    ])
}

/// A few edits to valid bytes, which reach deeper into a decoder than noise does.
#[derive(Clone, Debug)]
pub(crate) struct Damage(Vec<(Index, Edit)>);

#[derive(Clone, Copy, Debug)]
enum Edit {
    Replace(u8),
    Insert(u8),
    Remove,
    Cut,
}

pub(crate) fn damage() -> impl Strategy<Value = Damage> {
    let byte = || prop_oneof![any::<u8>(), 0xfa_u8..];
    let edit = prop_oneof![
        4 => byte().prop_map(Edit::Replace),
        2 => byte().prop_map(Edit::Insert),
        2 => Just(Edit::Remove),
        1 => Just(Edit::Cut),
    ];
    vec((any::<Index>(), edit), 1..4).prop_map(Damage)
}

impl Damage {
    pub(crate) fn done_to(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for &(place, edit) in &self.0 {
            if bytes.is_empty() {
                break;
            }
            let at = place.index(bytes.len());
            match edit {
                Edit::Replace(byte) => bytes[at] = byte,
                Edit::Insert(byte) => bytes.insert(at, byte),
                Edit::Remove => drop(bytes.remove(at)),
                Edit::Cut => bytes.truncate(at),
            }
        }
        bytes
    }
}
