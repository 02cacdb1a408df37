//! A disk that fails, and a relay's memory.

use framelock::Download;
use framelock_relay::DiskStore;
use framelock_sim::internals::SimulatedDisk;

use crate::story::*;

fn on_disk(log_buffer: usize) -> (Story, SimulatedDisk) {
    let mut story = Story::new();
    let disk = SimulatedDisk::new(story.store.clone());
    story.world.config.log_buffer = log_buffer;
    story.world.start_relay_on(&disk).unwrap();
    (story, disk)
}

#[test]
fn a_frame_is_in_the_log_before_any_client_has_it() {
    let mut story = Story::live(1, rtt(0));
    let store = story.store.clone();
    story.world.run_until(secs(2), |world| {
        let logged = Replay::from_bytes(store.files().remove(0)).unwrap().frames();
        assert_eq!(u64::from(logged.0), world.relay.counters().frames);
        false
    });
}

#[test]
fn a_frame_waits_for_a_slow_append() {
    let (story, disk) = on_disk(1 << 20);
    disk.state().faults.delay = ms(20);
    let mut story = story.filled(2, rtt(0));
    let (store, mut most_unlogged) = (story.store.clone(), 0);
    story.world.run_until(secs(2), |world| {
        let logged = Replay::from_bytes(store.files().remove(0)).unwrap().frames();
        assert!(world.actors.iter().all(|it| it.runner.client.stats().frames_received <= logged));
        most_unlogged = most_unlogged.max(world.relay.counters().frames - u64::from(logged.0));
        false
    });
    assert!(most_unlogged >= 2 && story.frames(0) > 100);
}

#[test]
fn a_hung_disk_costs_one_wait_of_50_ms_and_frames_wait_for_it_again_once_it_is_back() {
    let (story, disk) = on_disk(1 << 20);
    let mut story = story.filled(2, rtt(0));
    story.run_for(secs(1));
    disk.state().faults.is_hung = true;
    story.run_for(secs(5));
    assert!(story.stats(0).frames_received.since(story.replay().frames()) > 290);
    assert!((ms(50)..ms(90)).contains(&story.stats(0).longest_stall), "{:?}", story.stats(0));

    disk.state().faults.is_hung = false;
    story.run_for(secs(1));
    disk.state().faults.is_hung = true;
    story.run_for(ms(45));
    assert_eq!(story.stats(0).frames_received, story.replay().frames());
    assert!(story.closed() > story.replay().frames().0);
    disk.state().faults.is_hung = false;
    story.finish();
}

#[test]
fn no_room_waits_while_a_slow_disk_is_read_for_a_latecomer_and_a_download() {
    let (story, disk) = on_disk(1 << 20);
    let mut story = story.filled(2, rtt(20));
    story.hold(0, note(1));
    story.run_for(secs(300));
    disk.state().faults.delay = ms(20);
    let other = story.join(Join::new("other", "ada").seats(1), rtt(20));
    story.until_status(other, &Status::Live);

    let late = story.join(player(2, 2).spectate().without_snapshots(), rtt(20));
    assert!(story.until_status(late, &Status::Live) < secs(3));
    assert_eq!(story.stats(late).simulated_from, FrameNumber(0));
    let (wire, size) = (story.world.wire(rtt(20)), story.store.files()[0].len());
    let mut download = Download::new(wire.clone(), "room", None).unwrap();
    let mut file = None;
    story.until(|world| {
        wire.state().now = world.now;
        file = download.poll().unwrap();
        file.is_some()
    });
    assert_eq!(file.unwrap()[..size], story.store.files()[0][..size]);
    assert_eq!(disk.state().blocking_calls, 0);
    assert!(story.stats(other).longest_stall < ms(55), "{:?}", story.stats(other));
}

#[test]
fn a_crowd_that_reads_one_log_keeps_nobody_from_reading_another() {
    let (mut story, disk) = on_disk(1 << 20);
    let join = |room: &str, name: &str| Join::new(room, name).seats(1).without_snapshots();
    for room in ["popular", "quiet"] {
        let player = story.join(join(room, "ada"), rtt(20));
        story.hold(player, note(1));
    }
    story.run_for(secs(120));
    disk.state().faults.delay = ms(40);
    let crowd = (0..60).map(|it| story.join(join("popular", &it.to_string()).spectate(), rtt(20)));
    let crowd: Vec<usize> = crowd.collect();
    story.run_for(ms(300));
    let late = story.join(join("quiet", "bo").spectate(), rtt(20));
    assert!(story.until_status(late, &Status::Live) < secs(1));
    assert!(crowd.iter().any(|&it| story.status(it) != Status::Live));
    crowd.into_iter().for_each(|it| _ = story.until_status(it, &Status::Live));
}

#[test]
fn a_full_disk_stops_neither_the_match_nor_a_rejoin_and_the_log_ends_whole() {
    let (story, disk) = on_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.run_for(secs(20));
    disk.state().faults.is_full = true;
    let written = story.replay().frames();
    story.run_for(secs(30));
    story.crash(0);
    let again = story.join(player(0, 2).without_snapshots(), rtt(50));
    story.until_status(again, &Status::Live);
    assert_eq!(story.replay().frames(), written);

    disk.state().faults.is_full = false;
    story.finish();
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn a_match_whose_file_cannot_be_created_is_refused() {
    let (mut story, disk) = on_disk(1 << 20);
    disk.state().faults.is_full = true;
    story.join(player(0, 1), rtt(50));
    assert_eq!(story.ending(0), Ending::Refused(Refusal::Storage));
    assert_eq!(story.world.relay.rooms(), 0);
}

#[test]
fn a_match_outlasts_its_buffer_and_its_file_says_where_the_recording_stops() {
    let (story, disk) = on_disk(8 * 1024);
    let mut story = story.filled(2, rtt(50));
    story.run_for(secs(20));
    disk.state().faults.is_full = true;
    let written = story.replay().frames();
    story.run_for(secs(120));
    story.crash(0);
    let again = story.join(player(0, 2), rtt(50));
    assert!(story.until_status(again, &Status::Live) < secs(2));
    assert!(story.stats(1).longest_stall < ms(35) && story.world.counters().failed_writes >= 120);

    disk.state().faults.is_full = false;
    story.client_mut(again).command(&note(WIN)).unwrap();
    assert!([1, again].iter().all(|&client| matches!(story.ending(client), Ending::Finished(_))));
    assert_eq!(
        story.world.actors[1].runner.result().unwrap(),
        story.world.actors[again].runner.result().unwrap()
    );
    story.run_for(secs(2));
    let replay = story.replay();
    assert_eq!((replay.frames(), replay.end_reason()), (written, Some(EndReason::StorageFailed)));
}

#[test]
fn a_log_that_cannot_be_read_is_no_bar_to_a_rejoin() {
    let (story, disk) = on_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.run_for(secs(20));
    disk.state().faults.is_unreadable = true;
    story.crash(0);
    let again = story.join(player(0, 2), rtt(50));
    assert!(story.until_status(again, &Status::Live) < secs(3));
    let wary = story.join(player(2, 2).spectate().without_snapshots(), rtt(50));
    assert_eq!(story.ending(wary), Ending::Refused(Refusal::Storage));
    story.finish();
}

#[test]
fn a_joiner_checks_its_snapshot_and_falls_back_on_the_frames() {
    let (story, disk) = on_disk(1 << 20);
    let mut story = story.filled(2, rtt(50));
    story.run_for(secs(20));
    disk.state().faults.garbles_next_read = true;
    story.crash(0);
    let again = story.join(player(0, 2), rtt(50));
    story.finish();
    assert_eq!((story.stats(again).simulated_from.0, story.stats(again).reconnects), (0, 1));
}

#[test]
fn memory_does_not_grow_with_a_matchs_length() {
    let (folder, mut story) = (tempfile::tempdir().unwrap(), Story::new());
    story.world.start_relay(DiskStore::open(folder.path()).unwrap()).unwrap();
    let join = |index| player(index, 2).spectator_delay(secs(60)).desync_memory(0);
    for join in [join(0), join(1), join(2).spectate()] {
        story.world.start(join, lossy()).unwrap().runner.inputs[0] = note(1);
        story.run_for(secs(1));
    }
    story.run_for(secs(300));
    // The relay and the clients all run on this thread.
    let grown = allocation_counter::measure(|| story.run_for(secs(1800))).bytes_current;
    let log = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .sum::<u64>();
    assert!(grown < 8_000 && log > 600_000, "{grown} bytes, beside a log of {log}");
}
