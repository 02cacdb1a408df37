//! Runs the `sh` blocks of the README and `docs/`.

use std::fs;

use crate::process::{Desk, ROOT, Relay};

/// The address in the manual, for which a free port stands in.
const ADDRESS: &str = "127.0.0.1:7777";

/// A page's command lines, without comments, and with each `cargo run` as the binary it runs.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let lines = blocks.flat_map(str::lines).filter_map(|line| line.split('#').next());
    let lines = lines.map(str::trim).filter(|line| !line.is_empty());
    let binary = |line: &str| {
        let line = line.replace("cargo run --release --bin ", "").replace(" -- ", " ");
        line.replace("cargo run --example ", "examples/")
    };
    lines.map(binary).collect()
}

/// Runs them in order in one folder, and returns how many there were.
fn follow(page: &str) -> usize {
    let (desk, mut relay) = (Desk::new(), None::<Relay>);
    let commands = commands(page);
    for line in &commands {
        if line.starts_with("cargo test") {
            let checks = fs::read_to_string(format!("{ROOT}/.ci/run")).unwrap();
            assert!(checks.lines().any(|check| check == line), "nothing runs {line:?}");
        } else if let Some(serve) = line.strip_suffix(" &") {
            relay = Some(Relay::of(desk.start(&serve.replace(ADDRESS, "127.0.0.1:0"))));
        } else {
            let address = relay.as_ref().map_or("no relay", |relay| &relay.address);
            desk.run(&line.replace(ADDRESS, address)).text();
        }
    }
    commands.len()
}

#[test]
fn the_commands_in_the_readme_work() {
    assert!(follow(&fs::read_to_string(format!("{ROOT}/README.md")).unwrap()) >= 2);
}

#[test]
fn the_commands_in_the_docs_work() {
    let files = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|it| it == "md"));
    assert!(pages.map(|path| follow(&fs::read_to_string(path).unwrap())).sum::<usize>() >= 5);
}
