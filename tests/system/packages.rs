//! What a game gets when it depends on our crates.

use std::process::Command;

use crate::process::ROOT;

/// Cargo builds a dependency once, with every feature that anyone asks for. Each of these changes
/// what the game's own calls to that crate do.
const INTRUSIVE: [(&str, &[&str], &str); 6] = [
    ("jsonwebtoken", &["rust_crypto", "aws_lc_rs"], "it panics if the game chose the other"),
    ("rustls", &["ring", "aws_lc_rs", "fips"], "`builder()` panics if the game chose another"),
    ("serde_json", &["preserve_order"], "it changes the order of keys"),
    ("serde_json", &["arbitrary_precision", "float_roundtrip"], "it changes how numbers are read"),
    ("toml", &["preserve_order"], "it changes the order of keys"),
    ("tracing-subscriber", &["env-filter"], "`fmt::init()` then logs only errors"),
];

fn cargo(line: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.current_dir(ROOT).args(line.split(' ')).arg("--offline").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The intrusive features that depending on these packages turns on.
fn intrusions(packages: &str) -> Vec<String> {
    let tree = cargo(&format!("tree {packages} -e normal --prefix none -f {{p}}|{{f}}|"));
    let mut found = Vec::new();
    for line in tree.lines().filter(|line| !line.is_empty()) {
        let (package, features) = line.split_once('|').unwrap();
        let name = package.split(' ').next().unwrap();
        for feature in features.split([',', '|']) {
            let listed = INTRUSIVE.iter().find(|it| it.0 == name && it.1.contains(&feature));
            found.extend(listed.map(|(_, _, harm)| format!("{name}/{feature}: {harm}")));
            if name == "tracing" || name == "log" {
                let is_cap = feature.contains("max_level");
                found.extend(is_cap.then(|| format!("{name}/{feature}: it drops log lines")));
            }
        }
    }
    found.dedup();
    found
}

#[test]
fn our_features_do_not_change_what_a_games_dependencies_do() {
    assert_eq!(intrusions("-p framelock -p framelock-toolkit -p framelock-viewer"), [""; 0]);
    assert_eq!(intrusions("-p framelock-sim --no-default-features"), [""; 0]);
    assert_eq!(intrusions("-p framelock-relay --no-default-features --features http"), [""; 0]);
    // The relay's command is a program of its own, and shows that such a feature is found.
    let of_command = intrusions("-p framelock-relay");
    assert!(of_command.iter().any(|it| it.starts_with("tracing-subscriber/env-filter")));
}

#[test]
fn each_published_crate_carries_the_licences_and_a_readme() {
    let workspace: serde_json::Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    let packages = workspace["packages"].as_array().unwrap();
    let published: Vec<_> = packages.iter().filter(|it| it["publish"].is_null()).collect();
    assert!(published.iter().any(|it| it["name"] == "framelock"));
    for name in published.iter().map(|it| it["name"].as_str().unwrap()) {
        let files = cargo(&format!("package --list --allow-dirty -p {name}"));
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
            assert!(files.lines().any(|it| it == file), "{name} lacks {file}");
        }
    }
}
