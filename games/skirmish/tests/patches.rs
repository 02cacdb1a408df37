//! Yesterday's replay, after a change to the map.

use std::fs;
use std::path::Path;
use std::process::Command;

use framelock::{AssetStore, Join, assets_hash};
use framelock_sim::testing::{Harness, Network};
use skirmish::{General, Ground, SIZE, Skirmish, Terrain};

/// Standard output, or else standard error.
fn skirmish(folder: &Path, line: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skirmish"));
    let output = command.args(line.split(' ')).current_dir(folder).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    if output.status.success() { Ok(out) } else { Err(err) }
}

#[test]
fn the_tools_find_its_assets_in_their_store_or_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, run) = (folder.path(), |line| skirmish(folder.path(), line));
    let elsewhere = AssetStore::new(path.join("old"));
    let hash = elsewhere.put(&vec![Ground::Grass; (SIZE * SIZE) as usize]).unwrap();
    let mut game = Harness::<Skirmish>::new(elsewhere.get::<Terrain>(hash).unwrap().unwrap());
    game.join_bot::<General>(Join::new("field", "ada").seats(1), Network::new());
    game.finish();
    ["replays", "saves"].iter().for_each(|it| fs::create_dir(path.join(it)).unwrap());
    fs::write(path.join("replays/m.flk"), game.replay().bytes()).unwrap();

    let refusal = run("replay verify replays/m.flk").unwrap_err();
    assert!(refusal.contains(&hash.to_string()) && refusal.contains("--asset-store"), "{refusal}");
    run("replay verify replays/m.flk --asset-store old").unwrap();
    run("replay view replays/m.flk --out m.html --to 5 --asset-store old").unwrap();
    run("replay save replays/m.flk --at 50 --out saves/s.flk --asset-store old").unwrap();
    run("replay verify saves/s.flk").unwrap();
    fs::rename(path.join("saves/framelock-assets"), path.join("replays/framelock-assets")).unwrap();
    run("replay seek replays/m.flk --to 100").unwrap();

    let today = assets_hash(&Terrain::standard()).unwrap();
    assert_eq!(run("assets --store"), Ok(format!("{today}\n")));
    assert!(
        AssetStore::new(path.join("framelock-assets")).get::<Terrain>(today).unwrap().is_some()
    );
}
