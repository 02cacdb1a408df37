//! What the relay allocates, in virtual time.

use allocation_counter::{AllocationInfo, measure};
use framelock::Replay;
use framelock_relay::DiskStore;
use tempfile::TempDir;

use super::load::{HZ, Work};
use super::stage::Stage;

fn stage(work: Work) -> (Stage, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Stage::new(work, DiskStore::open(folder.path()).unwrap()).unwrap(), folder)
}

fn play(stage: &mut Stage, frames: u32) -> AllocationInfo {
    let mut allocated = AllocationInfo::default();
    stage.play(frames, |work| allocated += measure(work)).unwrap();
    allocated
}

#[test]
fn the_relay_allocates_nothing_for_a_live_datagram_or_a_frame() {
    let (mut stage, _folder) = stage(Work::busy(10));
    assert!(play(&mut stage, 20 * HZ + 5).count_total > 0);
    let before = stage.relay.counters();
    // Up to the next checkpoint, whose hashes come over the stream.
    assert_eq!(play(&mut stage, 21 * HZ - 1).count_total, 0);
    let after = stage.relay.counters();
    assert!(after.datagrams_in - before.datagrams_in >= 500);
    assert!(after.datagrams_out - before.datagrams_out >= 500);
}

#[test]
fn the_load_gives_the_relay_inputs_hashes_and_keyframes_as_real_players_do() {
    let (mut stage, folder) = stage(Work::calm(10));
    play(&mut stage, 60 * HZ);
    let counters = stage.relay.counters();
    assert_eq!((counters.malformed, counters.desyncs, counters.over_rate), (0, 0, 0));
    assert!(counters.snapshots >= 2);
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let size = Replay::open(file).unwrap().bytes().len();
    // The arena's bots leave about 48 KB a minute, with their shots.
    assert!((36_000..48_000).contains(&size), "{size}");
}

#[test]
fn a_match_ten_times_as_long_holds_no_more_memory() {
    let (mut stage, _folder) = stage(Work::calm(10));
    let early = play(&mut stage, 60 * HZ + 5).bytes_current;
    let growth = play(&mut stage, 10 * 60 * HZ + 5).bytes_current;
    assert!(growth < early / 25, "{early} bytes, and then {growth} more");
}
