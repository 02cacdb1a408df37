//! The command as a user runs it.

use std::fs;
use std::process::Command;

#[test]
fn the_benchmark_saves_its_method_its_rows_beside_ggrs_and_a_plot() {
    let folder = tempfile::tempdir().unwrap();
    let run = Command::new(env!("CARGO_BIN_EXE_framelock-bench"))
        .args(["engine", "loss", "--effort", "1", "--json", "--out"])
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let saved = read("results.jsonl");
    assert_eq!(run.stdout, saved.as_bytes());
    assert!(saved.contains("\"machine\"") && saved.contains("GGRS"), "{saved}");
    assert!(read("lateness.svg").contains("KCP"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_benchmark_measures_a_folder_of_ended_matches() {
    let run = Command::new(env!("CARGO_BIN_EXE_framelock-bench"))
        .args(["history", "--effort", "1", "--json"])
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let rows = String::from_utf8(run.stdout).unwrap();
    assert_eq!(rows.matches("at most 1.5").count(), 4, "{rows}");
}

#[test]
fn the_toolkit_and_its_float_peers_give_the_same_answers() {
    let run = Command::new(env!("CARGO_BIN_EXE_framelock-bench"))
        .args(["toolkit", "crowd", "--effort", "1", "--json"])
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let rows = String::from_utf8(run.stdout).unwrap();
    assert!(["parry", "rstar", "polyanya"].iter().all(|peer| rows.contains(peer)), "{rows}");
    let stuck: Vec<_> = rows.lines().filter(|row| row.contains("stuck")).collect();
    assert!(stuck.len() == 2 && stuck.iter().all(|row| row.contains("\"met\":true")), "{rows}");
}
