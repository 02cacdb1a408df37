use std::fs;

use super::*;

/// The folder's entries that were listed, and the calls on logs, since this was last asked.
fn work_done(disk: &TestDisk) -> (usize, usize) {
    let calls = disk.take_calls();
    let listed = calls.iter().filter(|(call, _)| *call == Call::List).count();
    (listed, calls.iter().filter(|(_, path)| is_log(path)).count())
}

#[test]
fn a_start_costs_the_same_with_many_ended_matches_as_with_none() {
    let [none, many] = [0, 300].map(|count| {
        let disk = indexed_folder(count);
        let (mut store, ..) = disk.start();
        let live = create(&mut store, &header("live", 1000));
        drop((live, store, work_done(&disk)));

        let mut store = disk.open();
        let found = store.unfinished().unwrap();
        assert_eq!((found.len(), found[0].0.match_id), (1, id(1000)));
        eventually("the index", || BackendStore::new(&store).status().is_index_complete);
        work_done(&disk)
    });
    assert_eq!(many, none);
}

#[test]
fn the_first_start_on_an_old_folder_opens_no_log_that_is_long_in_the_feed() {
    let (disk, mut feed) = (TestDisk::new(), String::new());
    for number in 0..500 {
        disk.add_old_log(&header("old", number), true);
        // Long lines, so that few are in the part of the feed that counts as recent.
        let line =
            serde_json::json!({ "match_id": id(number).to_string(), "": "x".repeat(20_000) });
        feed += &format!("{line}\n");
    }
    fs::write(disk.path().join("outcomes.jsonl"), feed).unwrap();
    disk.add_old_log(&header("live", 1000), false);
    let (_store, _, rooms) = disk.start();
    assert_eq!(rooms, ["live"]);
    let early = |path: &std::path::Path| (0..400).any(|it| path == disk.log(&header("old", it)));
    assert!(!disk.take_calls().iter().any(|(_, path)| is_log(path) && early(path)));
}

#[test]
fn matches_that_an_older_relay_added_in_between_are_taken_up_and_indexed() {
    let disk = indexed_folder(3);
    // A folder's modification time moves in steps of a few milliseconds.
    std::thread::sleep(Duration::from_millis(30));
    disk.add_old_log(&header("old", 10), true);
    disk.add_old_log(&header("live", 11), false);
    let (mut store, backend, rooms) = disk.start();
    assert_eq!(rooms, ["live"]);
    assert_eq!(latest(&mut store, "old"), Some(id(10)));
    backend.update_feed().unwrap();
    assert_eq!(feed(&backend), [0, 1, 2, 10].map(id));
}

#[test]
fn a_live_match_is_taken_up_although_its_marker_or_the_lock_file_was_deleted() {
    for lost in [".live", ".lock"] {
        let disk = TestDisk::new();
        drop(create(&mut disk.start().0, &header("live", 1)));
        let path = disk.path().join(lost);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        assert_eq!(disk.start().2, ["live"], "{lost}");
    }
}

#[test]
fn an_ended_match_loses_its_marker_and_is_in_the_feed_once() {
    let (disk, header) = (TestDisk::new(), header("r", 1));
    let (mut store, backend, _) = disk.start();
    play(&mut store, &header);
    drop((store, backend));
    // A client may still want the last frames of a match that has just ended.
    assert_eq!(disk.start().2, ["r"]);
    disk.backdate(&header);
    let (mut store, backend, rooms) = disk.start();
    let marker = disk.path().join(format!(".live/r-{}", id(1)));
    eventually("the marker to go", || !marker.exists());
    assert_eq!(
        (rooms.len(), feed(&backend), latest(&mut store, "r")),
        (0, vec![id(1)], Some(id(1)))
    );
}

#[test]
fn what_is_copied_in_while_the_relay_runs_is_taken_up_at_the_next_start() {
    for lets_the_scan_finish in [false, true] {
        let disk = indexed_folder(1);
        let (store, backend, _) = disk.start();
        backend.update_feed().unwrap();
        if !lets_the_scan_finish {
            let fails = |call| {
                if call == Call::List { Err(std::io::ErrorKind::Other.into()) } else { Ok(()) }
            };
            disk.set_fault(move |call, _| fails(call));
        }
        let stamp = || fs::read_to_string(disk.path().join(".lock")).unwrap();
        let before = stamp();
        std::thread::sleep(Duration::from_millis(30));
        disk.add_old_log(&header("live", 5), false);
        fs::write(disk.path().join(format!("booked-{}.booking", id(6))), "{}").unwrap();
        let is_trusted = || !stamp().starts_with(&"0".repeat(20));
        eventually("a look", || stamp() != before && is_trusted() == lets_the_scan_finish);
        drop((store, backend));
        disk.heal();
        let (_store, backend, rooms) = disk.start();
        assert_eq!((rooms, backend.bookings().len()), (vec!["live".to_owned()], 1));
    }
}
