use std::io;
use std::thread::sleep;

use super::super::DiskFault;
use super::*;

fn rooms(store: &mut DiskStore, count: usize) -> Vec<Box<dyn LogFile>> {
    (0..count).map(|number| create(store, &header(&format!("r{number}"), number))).collect()
}

fn syncs_of_logs(disk: &TestDisk) -> impl Iterator<Item = std::path::PathBuf> {
    let calls = disk.take_calls().into_iter();
    calls.filter(|(call, path)| *call == Call::Sync && is_log(path)).map(|(_, path)| path)
}

#[test]
fn each_of_200_logs_is_synced_about_as_often_with_a_20_ms_fsync_as_one_log_on_a_quick_disk() {
    let (slow, quick) = (TestDisk::new(), TestDisk::new());
    slow.set_fault(|call, _| {
        sleep(Duration::from_millis(if call == Call::Sync { 20 } else { 0 }));
        Ok(())
    });
    let mut stores = [slow.open(), quick.open()];
    let mut logs = rooms(&mut stores[0], 200);
    logs.append(&mut rooms(&mut stores[1], 1));
    let mut rounds = 0;
    eventually("six rounds", || {
        logs.iter_mut().for_each(|log| log.append(&[0]).unwrap());
        rounds += syncs_of_logs(&quick).count();
        rounds >= 6
    });
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    syncs_of_logs(&slow).for_each(|path| *counts.entry(path).or_default() += 1);
    // One after another, each would have had two at most.
    assert_eq!((counts.len(), counts.values().find(|&&count| count < 4)), (200, None));
}

#[test]
fn a_failed_fsync_marks_its_log_for_good_and_no_other() {
    let disk = TestDisk::new();
    let (mut store, backend, _) = disk.start();
    let bad = disk.log(&header("r0", 0));
    disk.set_fault(move |call, path| match call == Call::Sync && path == bad {
        true => Err(io::Error::other("bad sector")),
        false => Ok(()),
    });
    let mut logs = rooms(&mut store, 2);
    eventually("the failure", || backend.status().fault == Some(DiskFault::Failing));
    logs[0].append(&[0]).unwrap();
    assert_eq!(store.flush().unwrap_err().to_string(), "a sync has failed");
    disk.heal();
    logs[0].append(&[0]).unwrap();
    store.flush().unwrap();
    assert_eq!([logs[0].is_syncing(), logs[1].is_syncing()], [false, true]);
}

#[test]
fn hung_fsyncs_take_a_bounded_number_of_threads_and_hold_up_no_read_append_or_search() {
    let disk = TestDisk::new();
    let (mut store, backend, _) = disk.start();
    let hang = disk.hang(|call, path| call == Call::Sync && is_log(path));
    let mut logs = rooms(&mut store, 100);
    eventually("the logs to be overdue", || logs.iter().all(|log| !log.is_syncing()));
    eventually("the metric", || backend.status().syncs.lag >= Duration::from_secs(2));
    eventually("every thread", || hang.calls() >= 64);
    assert_eq!((hang.calls(), backend.status().fault), (64, Some(DiskFault::Stalled)));

    let (mut reader, end, mut bytes) = (logs[7].reader().unwrap(), logs[7].size(), [0; 3]);
    logs[7].append(b"new").unwrap();
    reader.read_at(end, &mut bytes).unwrap();
    assert_eq!((&bytes, latest(&mut store, "r7")), (b"new", Some(id(7))));

    drop(hang);
    eventually("the logs to be synced", || logs.iter().all(|log| log.is_syncing()));
    eventually("the fault to pass", || backend.status().fault.is_none());
}

#[test]
fn a_hung_read_holds_up_no_append() {
    let disk = TestDisk::new();
    let mut store = disk.open();
    let mut log = create(&mut store, &header("r", 0));
    let (hang, mut reader) = (disk.hang(|call, _| call == Call::Read), log.reader().unwrap());
    let read = std::thread::spawn(move || reader.read_at(0, &mut [0; 4]));
    eventually("the read", || hang.calls() == 1);
    log.append(b"new").unwrap();
    drop(hang);
    read.join().unwrap().unwrap();
}
