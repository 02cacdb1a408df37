//! Logs and snapshots. Most inputs get their checksums put right, or few would get past those.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use framelock::{FrameNumber, Hash, Origin, Replay};
use framelock_arena::{Arena, Map};
use framelock_protocol::Time;
use framelock_protocol::log::{self, Record};
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{self, Checker, Label, Packer, Trust};
use framelock_relay::{Config, MemoryStore, Relay, Store};

pub(crate) static GOLDEN: LazyLock<Replay> = LazyLock::new(|| {
    let bytes = include_bytes!("../../replays/comings-and-goings.flk");
    Replay::from_bytes(bytes.into()).expect("the golden match opens")
});
static MAP: LazyLock<Arc<Map>> = LazyLock::new(|| Map::standard().into());

/// A match's file, for a replay and for a relay that restarts.
pub fn log(bytes: &[u8]) {
    const KINDS: [u8; 12] = [1, 1, 1, 2, 0x80, 0x81, 0x82, 0x83, 0x84, 0x85, 0x86, 0xff];
    let mut file = Vec::new();
    if bytes.starts_with(b"\x89FLK") {
        file.extend(bytes);
    } else {
        let mut end = log::write_header(GOLDEN.header(), &mut file);
        for (kind, payload) in crate::pieces(bytes) {
            match KINDS[usize::from(kind) % KINDS.len()] {
                1 => end.write(&Record::Frame(payload), &mut file),
                kind => end.write(&Record::Unknown(kind, payload), &mut file),
            }
        }
    }
    log::has_end(&file);
    reopen(&file);
    if let Ok(replay) = Replay::from_bytes(file)
        && let Ok(mut playback) = replay.play::<Arena>(Arc::clone(&MAP))
    {
        drop((playback.seek(replay.frames()), playback.seek(FrameNumber(1))));
    }
}

fn reopen(file: &[u8]) {
    let mut store = MemoryStore::default();
    let file = store.create(GOLDEN.header(), file).expect("memory takes any file");
    let mut relay = Relay::new(Config::default(), store.clone(), [0; 32], Duration::ZERO);
    if relay.reopen(Time::ZERO, file).is_ok() {
        for seconds in [0, 11, 601, 640] {
            relay.advance(Time::ZERO + Duration::from_secs(seconds));
            relay.send(|_| ());
        }
    }
}

/// The bytes as a snapshot, and as the state in one.
pub fn snapshot(bytes: &[u8]) {
    let hash = Hash::of_bytes(bytes);
    drop((snapshot::unpack(bytes, hash), Checker::new(hash).check(bytes)));
    let packed: Vec<u8> = Packer::new(bytes).into_iter().flatten().flatten().collect();
    assert_eq!(snapshot::unpack(&packed, hash).as_deref(), Ok(bytes));

    let frames = framelock_protocol::codec::decode(bytes).map(|(it, _)| it).unwrap_or_default();
    let state = StateHash { frames, hash };
    let origin = Some(Origin { match_id: GOLDEN.header().match_id, state });
    let mut file = Vec::new();
    let mut header = GOLDEN.header().clone();
    header.origin = origin;
    let mut end = log::write_header(&header, &mut file);
    end.write(&Record::Keyframe(Label { state, trust: Trust::Agreed }, &packed), &mut file);
    // Stepping a state that no match can reach is the game's own business.
    if let Ok(replay) = Replay::from_bytes(file)
        && let Ok(mut playback) = replay.play::<Arena>(Arc::clone(&MAP))
    {
        playback.reload().expect("a state that loaded can be saved and loaded again");
    }
}
