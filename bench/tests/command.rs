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
