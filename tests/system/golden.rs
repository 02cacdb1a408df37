//! The matches in `replays/` must keep the hashes that its README lists.

use std::fs;

use crate::process::{Desk, ROOT};

pub(crate) fn path(name: &str) -> String {
    format!("{ROOT}/replays/{name}")
}

#[test]
fn every_golden_match_ends_on_its_hash() {
    let (desk, index) = (Desk::new(), fs::read_to_string(path("README.md")).unwrap());
    let mut listed = vec!["README.md".to_owned()];
    for row in index.lines().filter(|line| line.contains(".flk` |")) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let [_, name, command, frames, complete, hash, ..] = cells[..] else { panic!("{row}") };
        fs::copy(path(name), desk.path(name)).unwrap();
        let log = desk.run(&format!("{command} replay verify {name} --json")).object();
        assert_eq!(
            (log["frames"].to_string().as_str(), log["hash"].as_str()),
            (frames, Some(hash))
        );
        assert_eq!(log["complete"], complete == "yes", "{name}");
        assert_ne!(log["hashes_checked"], 0, "{name}");
        let sought =
            desk.run(&format!("{command} replay seek {name} --to {frames} --json")).object();
        assert!(sought["hash"] == hash && sought["simulated_from"] != 0, "{sought}");
        listed.push(name.to_owned());
    }
    let files = fs::read_dir(path("")).unwrap().map(|file| file.unwrap().file_name());
    let mut files: Vec<_> = files.map(|name| name.into_string().unwrap()).collect();
    files.sort();
    listed.sort();
    assert_eq!(files, listed);
}
