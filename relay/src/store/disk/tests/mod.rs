mod indexing;
mod retention;
mod starting;
mod syncing;

use std::sync::mpsc;
use std::time::Duration;

use framelock_protocol::{Header, MatchId};
use serde_json::Value;

use super::test_disk::*;
use super::{BackendStore, DiskStore};
use crate::store::scan::header_of;
use crate::store::{LogFile, Store};

fn create(store: &mut DiskStore, header: &Header) -> Box<dyn LogFile> {
    store.create(header, &log_bytes(header).0).unwrap()
}

/// Plays a match to its end, as far as the store can tell.
fn play(store: &mut DiskStore, header: &Header) {
    create(store, header).append(&log_bytes(header).1).unwrap();
    BackendStore::new(store).handle_ended(&header.room, header.match_id);
}

fn latest(store: &mut DiskStore, room: &str) -> Option<MatchId> {
    let (sender, answer) = mpsc::channel();
    store.find(room, None, Box::new(move |found| _ = sender.send(found)));
    let found = answer.recv_timeout(Duration::from_secs(60)).unwrap().unwrap();
    found.map(|mut log| header_of(&mut *log).unwrap().0.match_id)
}

/// The match ids on a page of the feed, and the next cursor if there is more.
fn page(
    backend: &BackendStore,
    (after, limit): (u64, usize),
    player: Option<&str>,
) -> (Vec<MatchId>, Option<u64>) {
    let page = backend.outcomes(after, limit, player).unwrap().unwrap();
    let next = page.has_more.then_some(page.next);
    let outcomes = page.map(|line| serde_json::from_slice::<Value>(&line.unwrap()).unwrap());
    (outcomes.map(|it| it["match_id"].as_str().unwrap().parse().unwrap()).collect(), next)
}

fn feed(backend: &BackendStore) -> Vec<MatchId> {
    let mut ids = page(backend, (0, 1000), None).0;
    ids.sort();
    ids
}

/// A folder of `count` ended matches in the room "old", with their feed and their index.
fn indexed_folder(count: usize) -> TestDisk {
    let disk = TestDisk::new();
    (0..count).for_each(|number| disk.add_old_log(&header("old", number), true));
    let (_store, backend, _) = disk.start();
    (0..2).for_each(|_| backend.update_feed().unwrap());
    disk
}
