//! A disk that fails.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use framelock::{Header, MatchId};
use framelock_relay::{LogFile, Lookup, MemoryStore, Store};

use super::story::*;

/// Wraps a store or a file, and fails its writes while the flag is set.
struct Flaky<T>(T, Arc<AtomicBool>);

impl<T> Flaky<T> {
    fn check(&self) -> io::Result<()> {
        if self.1.load(Ordering::Relaxed) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Store for Flaky<MemoryStore> {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        self.check()?;
        Ok(Box::new(Flaky(self.0.create(header, start)?, Arc::clone(&self.1))))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>) -> Lookup {
        self.0.find(room, match_id)
    }
}

impl LogFile for Flaky<Box<dyn LogFile>> {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.check().and_then(|()| self.0.append(bytes))
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }
}

fn on_flaky_disk() -> (Story, Arc<AtomicBool>) {
    let (mut story, is_full) = (Story::new(), Arc::new(AtomicBool::new(false)));
    let store = Flaky(story.store.clone(), Arc::clone(&is_full));
    story.relay = crate::world::new_relay(&mut story.rng, store);
    (story, is_full)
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
    let (story, is_full) = on_flaky_disk();
    let mut story = story.filled(2, rtt(50));
    story.wait(secs(20));
    is_full.store(true, Ordering::Relaxed);
    let written = story.replay().frames();
    story.wait(secs(30));
    story.actors[0].kill();
    let again = story.join(player(0, 2), rtt(50));
    story.until_status(again, &Status::Live);
    assert_eq!(story.replay().frames(), written);

    is_full.store(false, Ordering::Relaxed);
    story.finish();
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn a_match_whose_file_cannot_be_created_is_refused() {
    let (mut story, is_full) = on_flaky_disk();
    is_full.store(true, Ordering::Relaxed);
    story.join(player(0, 1), rtt(50));
    assert_eq!(story.ending(0), Ending::Refused(Refusal::Storage));
    assert_eq!(story.relay.rooms(), 0);
}
