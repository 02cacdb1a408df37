//! Today's commands on the files that release 4a06bb4 wrote. See `tests/compatibility/README.md`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use framelock::{Pausers, Replay, Voting};
use serde_json::{Value, json};

use crate::http::Backend;
use crate::process::{Desk, Process, ROOT, Relay, wait_for};

/// How long a relay may take to read the folder's five matches, which it can do while it serves.
const READING_TIME: Duration = Duration::from_secs(20);

fn fixture(name: &str) -> PathBuf {
    [ROOT, "tests/compatibility/4a06bb4", name].iter().collect()
}

fn read(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// The copies are new files, because a booking and an ended match expire by their file's time.
fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_file() {
            fs::write(to.join(path.file_name().unwrap()), fs::read(&path).unwrap()).unwrap();
        }
    }
}

fn desk_with_released_files() -> Desk {
    let desk = Desk::new();
    copy_files(&fixture(""), &desk.path(""));
    copy_files(&fixture("data"), &desk.path("data"));
    copy_files(&Path::new(ROOT).join("replays"), &desk.path(""));
    desk
}

/// It runs in another folder, so the paths in the settings must start from their file's.
fn serve(desk: &Desk) -> Backend {
    let mut command = desk.command("framelock-relay serve --config ../relay.toml");
    let process = Process::start(command.current_dir(desk.path("data")));
    Backend::of(Relay::of(process), read("tokens/ops-admin").trim())
}

fn bot(backend: &Backend, name: &str, room: &str, frames: u32) -> String {
    let token = read(&format!("tokens/{name}-{room}"));
    backend.relay.bots(&format!("--room {room} --frames {frames} --token {token}"))
}

/// Each command that the release ran or path that it served, with its answer.
fn released_answers(kind: &str) -> Vec<(String, Value)> {
    let parse = |line| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        Some((entry[kind].as_str()?.to_owned(), entry["answer"].take()))
    };
    let text = read("answers.jsonl");
    let answers: Vec<_> = text.lines().filter_map(parse).collect();
    assert!(!answers.is_empty());
    answers
}

/// Whether the two are equal, but for keys that only today's has.
fn includes(today: &Value, released: &Value) -> bool {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            released.iter().all(|(key, value)| today.get(key).is_some_and(|it| includes(it, value)))
        }
        (Value::Array(today), Value::Array(released)) => {
            today.len() == released.len() && today.iter().zip(released).all(|(a, b)| includes(a, b))
        }
        _ => today == released,
    }
}

#[track_caller]
fn wait_for_answer(backend: &Backend, path: &str, expected: &Value) {
    let began = Instant::now();
    wait_for(path, || {
        let answer = serde_json::from_slice(&backend.raw(path, None).1).unwrap();
        let is_right = includes(&answer, expected);
        assert!(is_right || began.elapsed() < READING_TIME, "{path}: {answer}\nnot {expected}");
        is_right.then_some(())
    });
}

#[test]
fn the_tools_say_of_released_files_what_the_release_said() {
    let desk = desk_with_released_files();
    for (command, released) in released_answers("run") {
        let today = desk.run(&command).object();
        assert!(includes(&today, &released), "{command}: {today}\nnot {released}");
    }
}

#[test]
fn the_relay_says_of_a_released_folder_what_the_release_said() {
    let desk = desk_with_released_files();
    // The second start meets whatever the first has added to the folder.
    for _ in 0..2 {
        let backend = serve(&desk);
        for (path, released) in released_answers("get") {
            wait_for_answer(&backend, &path, &released);
        }
        let id = format!("{:032x}", 1);
        let log = fs::read(fixture(&format!("data/%C3%A9%2Ffinal-{id}.flk"))).unwrap();
        assert_eq!(backend.raw(&format!("/v1/matches/{id}/log"), None), (200, log.clone()));

        let (relay, token) = (&backend.relay.address, read("tokens/ada-final"));
        let flags = format!("--relay {relay} --room é/final --token {token}");
        desk.run(&format!("framelock-sim replay fetch {flags} --out fetched.flk")).text();
        assert_eq!(fs::read(desk.path("fetched.flk")).unwrap(), log);
        fs::remove_file(desk.path("fetched.flk")).unwrap();

        let repeated = json!({ "room": "é/final", "game": "arena/1", "match_id": id });
        assert_eq!(backend.post("/v1/rooms", repeated)["state"], "ended");
        desk.run(&format!("framelock-sim bots {flags}")).fails(1, "no match is being played");
    }
}

/// Ada and Bo play up to `frames`, and Cy is still kicked. Returns the file of the room's match.
fn finish(desk: &Desk, backend: &Backend, room: &str, frames: u32, meanwhile: impl Fn()) -> String {
    desk.run(&bot(backend, "cy", room, frames)).fails(1, "kicked");
    let bots = ["ada", "bo"].map(|name| desk.start(&bot(backend, name, room, frames)));
    meanwhile();
    let [ada, bo] = bots.map(|bot| bot.finish().object());
    assert!(ada["frames"] == frames && ada["hash"] == bo["hash"], "{ada} {bo}");
    backend.raw(&format!("/v1/rooms/{room}/end"), Some(&json!({})));

    // A backend that has read the released feed to its end is given this match alone.
    let cursor = read("data/outcomes.jsonl").len();
    let page = json!({ "matches": [{ "room": room }] });
    wait_for_answer(backend, &format!("/v1/outcomes?after={cursor}"), &page);
    let file = desk.matches().into_iter().find(|name| name.contains(room)).unwrap();
    let verified = desk.run(&format!("framelock-sim replay verify {file} --to {frames} --json"));
    assert_eq!(verified.object()["hash"], ada["hash"]);
    file
}

#[test]
fn a_match_that_the_release_left_unfinished_goes_on() {
    let desk = desk_with_released_files();
    let backend = serve(&desk);
    let file = finish(&desk, &backend, "running", 120, || {
        wait_for_answer(&backend, "/v1/rooms/running", &json!({ "state": "paused" }));
        backend.post("/v1/rooms/running/pause", json!({ "paused": false }));
    });
    assert!(fs::read(desk.path(&file)).unwrap().starts_with(&fs::read(fixture(&file)).unwrap()));
    // The first system command was in a frame, and the second was waiting for one.
    let dump = desk.run(&format!("framelock-sim replay dump {file}")).text();
    assert_eq!(["\"storm\"", "\"calm\""].map(|text| dump.matches(text).count()), [1, 1]);
}

#[test]
fn a_room_that_the_release_booked_plays_as_it_was_booked() {
    let desk = desk_with_released_files();
    let backend = serve(&desk);
    // Too few frames for a kill, which with these options would end the game.
    let replay = Replay::open(desk.path(finish(&desk, &backend, "booked", 10, || ()))).unwrap();
    let (header, settings) = (replay.header(), &replay.header().settings);
    assert_eq!((header.match_id.to_string(), header.seed), (format!("{:032x}", 5), 77));
    let bo = header.players[1].as_ref().unwrap();
    assert_eq!((&*bo.name, bo.team, &*bo.loadout), ("bo", 1, &b"mage"[..]));
    assert_eq!((settings.send_interval, settings.countdown_ms), (2, 100));
    assert_eq!((settings.pausers, settings.pause_ms), (Pausers::Anyone, 5000));
    assert_eq!((&*settings.options, settings.voting), (&[1, 2][..], Voting::Teams));
    assert_eq!((settings.spectators, settings.spectator_delay_ms), (9, 1000));
}

#[test]
fn every_released_flag_variable_and_metric_is_still_there() {
    let desk = desk_with_released_files();
    for line in read("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = desk.run(&format!("{command} --help")).text();
        let words: Vec<_> = help.split([' ', '\n', ',', '=', '[', ']']).collect();
        for flag in flags.split_whitespace() {
            assert!(words.contains(&flag), "{command} has lost {flag}");
        }
    }
    let metrics = String::from_utf8(serve(&desk).raw("/metrics", None).1).unwrap();
    for metric in read("metrics.txt").lines() {
        assert!(metrics.contains(&format!("# TYPE {metric}\n")), "{metric} is lost");
    }
}
