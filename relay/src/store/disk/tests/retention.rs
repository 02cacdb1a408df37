use super::super::DiskFault;
use super::*;

#[test]
fn on_a_full_disk_old_matches_go_although_the_feed_lacks_them_and_logging_resumes() {
    let disk = TestDisk::new();
    let (mut store, backend, _) = disk.start();
    let mut live = create(&mut store, &header("live", 9));
    let ended = [0, 1, 2].map(|number| header("r", number));
    let mut logs = ended.each_ref().map(|header| create(&mut store, header));
    logs.iter_mut().zip(&ended).for_each(|(log, it)| log.append(&log_bytes(it).1).unwrap());
    disk.fill();
    ended.iter().for_each(|header| backend.handle_ended("r", header.match_id));
    assert!(backend.update_feed().is_err() && live.append(b"frame").is_err());
    eventually("the fault", || backend.status().fault == Some(DiskFault::Full));

    [&ended[0], &ended[1], &header("live", 9)].into_iter().for_each(|it| disk.backdate(it));
    let mut deleted = 0;
    // It passes over a match that is just being tried for the feed again.
    eventually("the deletion", || {
        deleted += store.delete_older_than(DAY).unwrap();
        deleted == 2
    });
    // Windows may list a deleted file until it is closed.
    drop(logs);
    eventually("the free space", || count_logs(disk.path()) == 2);
    live.append(b"frame").unwrap();
    backend.update_feed().unwrap();
    assert_eq!((count_logs(disk.path()), feed(&backend)), (2, [0, 1, 2].map(id).into()));
    eventually("the fault to pass", || backend.status().fault.is_none());
}

#[test]
fn a_relay_starts_on_an_old_folder_on_a_full_disk_and_retention_makes_room() {
    let disk = TestDisk::new();
    (0..3).for_each(|number| disk.add_old_log(&header("old", number), true));
    disk.add_old_log(&header("live", 9), false);
    disk.fill();
    let (store, backend, rooms) = disk.start();
    assert_eq!((rooms, store.delete_older_than(DAY).unwrap()), (vec!["live".into()], 3));
    backend.update_feed().unwrap();
    assert_eq!(feed(&backend), [0, 1, 2].map(id));
}

#[test]
fn a_deleted_match_leaves_the_index_and_keeps_its_line() {
    let disk = indexed_folder(2);
    let (mut store, backend, _) = disk.start();
    assert_eq!(store.delete_older_than(4 * DAY).unwrap(), 0);
    assert_eq!(store.delete_older_than(DAY).unwrap(), 2);
    disk.take_calls();
    assert!(backend.open_log(id(1)).unwrap().is_none() && latest(&mut store, "old").is_none());
    assert!(!disk.take_calls().iter().any(|(_, path)| is_log(path)));
    assert_eq!(feed(&backend), [0, 1].map(id));
}

#[test]
fn the_index_needs_no_new_space_for_a_few_more_matches_or_to_forget_some() {
    let disk = indexed_folder(8);
    let (store, backend, _) = disk.start();
    let size_after_match = |number| {
        play(&mut store.clone(), &header("r", number));
        backend.update_feed().unwrap();
        let files = std::fs::read_dir(disk.path().join(".index")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    let sizes: Vec<_> = (10..20).map(size_after_match).collect();
    assert_eq!(store.delete_older_than(DAY).unwrap(), 8);
    assert_eq!(size_after_match(20), sizes[0], "{sizes:?}");
}
