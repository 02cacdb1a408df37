use std::fs;

use super::*;

#[test]
fn lookups_cost_the_same_among_many_ended_matches_as_among_few() {
    let [few, many] = [20, 400].map(|count| {
        let disk = indexed_folder(count);
        let (mut store, backend, _) = disk.start();
        backend.update_feed().unwrap();
        // Each step of a query counts as a read of the index.
        disk.take_calls();
        assert!(
            crate::store::summarize(backend.open_log(id(7)).unwrap().unwrap()).unwrap().has_ended
        );
        assert!(backend.open_log(id(9999)).unwrap().is_none());
        assert_eq!(page(&backend, (0, 100), Some("player-7")), (vec![id(7)], None));
        assert_eq!(page(&backend, (0, 100), Some("nobody")), (vec![], None));
        assert_eq!(page(&backend, (0, 2), None).0, [id(0), id(1)]);
        assert_eq!(latest(&mut store, "old"), Some(id(count - 1)));
        let calls = disk.take_calls();
        assert!(calls.iter().all(|(call, _)| *call != Call::List));
        calls.len()
    });
    // The store's own round of each second may fall among them, with a few calls.
    assert!(many <= few + 20, "{many} calls against {few}");
}

#[test]
fn an_old_folder_is_served_while_its_index_is_built() {
    let disk = TestDisk::new();
    (0..5).for_each(|number| disk.add_old_log(&header("old", number), true));
    let hang = disk.hang(|call, path| call == Call::Write && path.ends_with("matches-1.sqlite"));
    let (mut store, backend, _) = disk.start();
    eventually("the build", || hang.calls() == 1);
    play(&mut store, &header("new", 10));
    eventually("the outcome", || page(&backend, (0, 10), Some("player-10")).0 == [id(10)]);
    assert!(backend.open_log(id(3)).unwrap().is_some() && !backend.status().is_index_complete);
    assert_eq!(latest(&mut store, "old"), Some(id(4)));
    drop(hang);
    eventually("the old outcomes", || feed(&backend) == [0, 1, 2, 3, 4, 10].map(id));
    assert!(backend.status().is_index_complete);
}

#[test]
fn an_index_that_is_deleted_or_damaged_is_rebuilt_and_the_feed_stays_as_it_was() {
    for damage in [None, Some(&b""[..]), Some(&[7; 9000])] {
        let disk = indexed_folder(5);
        let read_feed = || fs::read(disk.path().join("outcomes.jsonl")).unwrap();
        let (index, before) = (disk.path().join(".index/matches-1.sqlite"), read_feed());
        damage.map_or_else(|| fs::remove_file(&index), |it| fs::write(&index, it)).unwrap();
        fs::remove_file(disk.log(&header("old", 1))).unwrap();

        let (_store, backend, _) = disk.start();
        backend.update_feed().unwrap();
        disk.take_calls();
        assert!(backend.open_log(id(2)).unwrap().is_some());
        assert!(disk.take_calls().iter().all(|(call, _)| *call != Call::List));
        // A line outlives its log.
        assert_eq!(page(&backend, (0, 10), Some("player-1")).0, [id(1)]);
        assert_eq!(read_feed(), before);
    }
}

#[test]
fn a_players_pages_have_each_match_once_across_the_end_of_the_index() {
    let disk = TestDisk::new();
    let (mut store, backend, _) = disk.start();
    let mut play_all = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let mut header = header("r", number);
            header.players[0].as_mut().unwrap().name = ["ada", "bo"][number % 2].into();
            play(&mut store, &header);
            eventually("the outcome", || !backend.is_adding_to_feed("r", id(number)));
        }
    };
    play_all(0..6);
    backend.update_feed().unwrap();
    let _hang = disk.hang(|call, path| call == Call::Write && path.ends_with("matches-1.sqlite"));
    play_all(6..10);
    for limit in 1..7 {
        let (mut all, mut after) = (Vec::new(), Some(0));
        while let Some(cursor) = after {
            let ids;
            (ids, after) = page(&backend, (cursor, limit), Some("ada"));
            assert!(ids.len() <= limit);
            all.extend(ids);
        }
        assert_eq!(all, [0, 2, 4, 6, 8].map(id), "{limit} a page");
    }
}

#[test]
fn a_log_that_is_copied_in_while_the_relay_runs_is_found() {
    let disk = indexed_folder(1);
    let (_store, backend, _) = disk.start();
    backend.update_feed().unwrap();
    std::thread::sleep(Duration::from_millis(30));
    disk.add_old_log(&header("restored", 5), true);
    eventually("the match", || backend.open_log(id(5)).unwrap().is_some());
}

#[test]
fn a_match_that_the_index_could_not_take_is_still_found() {
    let (disk, header) = (indexed_folder(1), header("r", 5));
    let (mut store, backend, _) = disk.start();
    backend.update_feed().unwrap();
    disk.set_fault(|call, path| match call == Call::Write && path.ends_with("matches-1.sqlite") {
        true => Err(std::io::ErrorKind::StorageFull.into()),
        false => Ok(()),
    });
    let mut log = create(&mut store, &header);
    log.append(&log_bytes(&header).1).unwrap();
    disk.backdate(&header);
    drop(log);
    eventually("the marker to go", || !disk.path().join(format!(".live/r-{}", id(5))).exists());
    assert!(backend.open_log(id(5)).unwrap().is_some() && !backend.status().is_index_complete);
    assert_eq!(latest(&mut store, "r"), Some(id(5)));
}
