//! A disk that fails, and a relay's memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use framelock::{Header, MatchId};
use framelock_relay::{Answer, DiskStore, LogFile, MemoryStore, Store};

use super::story::*;

#[derive(Default)]
struct Faults {
    is_full: AtomicBool,
    is_unreadable: AtomicBool,
    garbles_next_read: AtomicBool,
}

/// Wraps a store or a file.
struct Flaky<T>(T, Arc<Faults>);

fn fail_if(flag: &AtomicBool) -> io::Result<()> {
    if flag.load(Ordering::Relaxed) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}

impl Store for Flaky<MemoryStore> {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        fail_if(&self.1.is_full)?;
        Ok(Box::new(Flaky(self.0.create(header, start)?, Arc::clone(&self.1))))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        self.0.find(room, match_id, answer);
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        self.0.unfinished()
    }
}

impl LogFile for Flaky<Box<dyn LogFile>> {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        fail_if(&self.1.is_full).and_then(|()| self.0.append(bytes))
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.0.truncate(size)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        fail_if(&self.1.is_unreadable).and_then(|()| self.0.read_at(offset, buffer))?;
        buffer[9] ^= u8::from(self.1.garbles_next_read.swap(false, Ordering::Relaxed));
        Ok(())
    }
}

fn on_flaky_disk(log_buffer: usize) -> (Story, Arc<Faults>) {
    let (mut story, faults) = (Story::new(), Arc::<Faults>::default());
    let store = Flaky(story.store.clone(), Arc::clone(&faults));
    story.config.log_buffer = log_buffer;
    story.start_relay(store).unwrap();
    (story, faults)
}

#[test]
fn a_frame_is_in_the_log_before_any_client_has_it() {
    let mut story = Story::live(1, rtt(0));
    let store = story.store.clone();
    story.run_until(secs(2), |world| {
        let logged = Replay::from_bytes(store.files().remove(0)).unwrap().frames();
        assert_eq!(u64::from(logged.0), world.relay.counters().frames);
        false
    });
}

#[test]
fn a_full_disk_stops_neither_the_match_nor_a_rejoin_and_the_log_ends_whole() {
    let (story, faults) = on_flaky_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.wait(secs(20));
    faults.is_full.store(true, Ordering::Relaxed);
    let written = story.replay().frames();
    story.wait(secs(30));
    story.actors[0].kill();
    let again = story.join(player(0, 2).without_snapshots(), rtt(50));
    story.until_status(again, &Status::Live);
    assert_eq!(story.replay().frames(), written);

    faults.is_full.store(false, Ordering::Relaxed);
    story.finish();
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn a_match_whose_file_cannot_be_created_is_refused() {
    let (mut story, faults) = on_flaky_disk(1 << 20);
    faults.is_full.store(true, Ordering::Relaxed);
    story.join(player(0, 1), rtt(50));
    assert_eq!(story.ending(0), Ending::Refused(Refusal::Storage));
    assert_eq!(story.relay.rooms(), 0);
}

#[test]
fn a_match_outlasts_its_buffer_and_its_file_says_where_the_recording_stops() {
    let (story, faults) = on_flaky_disk(8 * 1024);
    let mut story = story.filled(2, rtt(50));
    story.wait(secs(20));
    faults.is_full.store(true, Ordering::Relaxed);
    let written = story.replay().frames();
    story.wait(secs(120));
    story.actors[0].kill();
    let again = story.join(player(0, 2), rtt(50));
    assert!(story.until_status(again, &Status::Live) < secs(2));
    assert!(story.stats(1).longest_stall < ms(35) && story.counters().failed_writes >= 120);

    faults.is_full.store(false, Ordering::Relaxed);
    story.client(again).command(&note(WIN)).unwrap();
    assert!([1, again].iter().all(|&client| matches!(story.ending(client), Ending::Finished(_))));
    assert_eq!(
        story.actors[1].runner.result().unwrap(),
        story.actors[again].runner.result().unwrap()
    );
    story.wait(secs(2));
    let replay = story.replay();
    assert_eq!((replay.frames(), replay.end_reason()), (written, Some(EndReason::StorageFailed)));
}

#[test]
fn a_log_that_cannot_be_read_is_no_bar_to_a_rejoin() {
    let (story, faults) = on_flaky_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.wait(secs(20));
    faults.is_unreadable.store(true, Ordering::Relaxed);
    story.actors[0].kill();
    let again = story.join(player(0, 2), rtt(50));
    assert!(story.until_status(again, &Status::Live) < secs(3));
    let wary = story.join(player(2, 2).spectate().without_snapshots(), rtt(50));
    assert_eq!(story.ending(wary), Ending::Refused(Refusal::Storage));
    story.finish();
}

#[test]
fn a_joiner_checks_its_snapshot_and_falls_back_on_the_frames() {
    let (story, faults) = on_flaky_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.wait(secs(20));
    faults.garbles_next_read.store(true, Ordering::Relaxed);
    story.actors[0].kill();
    let again = story.join(player(0, 2), rtt(50));
    story.finish();
    assert_eq!((story.stats(again).simulated_from.0, story.stats(again).reconnects), (0, 1));
}

#[test]
fn memory_does_not_grow_with_a_matchs_length() {
    let (folder, mut story) = (tempfile::tempdir().unwrap(), Story::new());
    story.start_relay(DiskStore::open(folder.path()).unwrap()).unwrap();
    let join = |index| player(index, 2).spectator_delay(secs(60)).desync_memory(0);
    for join in [join(0), join(1), join(2).spectate()] {
        story.start(join, lossy()).unwrap().runner.input = note(1);
        story.wait(secs(1));
    }
    story.wait(secs(300));
    // The relay and the clients all run on this thread.
    let grown = allocation_counter::measure(|| story.wait(secs(1800))).bytes_current;
    let log = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .sum::<u64>();
    assert!(grown < 8_000 && log > 600_000, "{grown} bytes, beside a log of {log}");
}
