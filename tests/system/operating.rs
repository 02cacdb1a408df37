//! Running a relay: its settings, its keys, its logs, and stopping it.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use framelock_relay::{Access, Claims, Keys};

use crate::http::{Backend, token};
use crate::matches::assert_agree;
use crate::process::{Desk, Process, Relay, wait_for};

#[test]
fn a_flag_overrides_a_variable_which_overrides_the_file() {
    let desk = Desk::new();
    fs::create_dir(desk.path("etc")).unwrap();
    let file = "\u{feff}listen = \"127.0.0.1:0\"\r\ndata = \"filed\"\r\nready-timeout = 0.5\r\nopen = false\r\n";
    fs::write(desk.path("etc/relay.toml"), file).unwrap();
    for (variable, flags, used) in
        [(None, "", "etc/filed"), (Some("env"), "", "env"), (Some("env"), "--data flag", "flag")]
    {
        let mut serve =
            desk.command(&format!("framelock-relay serve --config etc/relay.toml {flags}"));
        let relay =
            Relay::of(Process::start(serve.envs(variable.map(|it| ("FRAMELOCK_DATA", it)))));
        desk.run(&relay.bots("--room r --players 2 --bots 1 --frames 1")).object();
        let files = fs::read_dir(desk.path(used)).unwrap().map(|file| file.unwrap().path());
        assert_eq!(files.filter(|path| path.extension().is_some_and(|it| it == "flk")).count(), 1);
    }
}

#[test]
fn a_wrong_setting_is_named_before_anything_starts() {
    let desk = Desk::new();
    for (line, cause) in [
        (
            "hartbeat_timeout = 5",
            r#"no setting "hartbeat_timeout"; the nearest is "heartbeat_timeout""#,
        ),
        ("max_rooms = -1", "invalid value '-1' for max_rooms"),
        ("ready_timeout = \"soon\"", "for ready_timeout: expected a number of seconds"),
        ("max_rooms = 1\nmax-rooms = 2", "max_rooms is set twice"),
        ("[relay]\nworkers = 1", "there is no section [relay]"),
        ("workers = [1]", "workers takes one value"),
        ("workers 1", "line 1"),
        ("http = \"192.0.2.1:80\"", "pass --open"),
        ("backend_rooms_only = true", "needs --http"),
        ("audience = \"relay\"", "--audience needs --key"),
        ("behind_proxy = true\ntrusted_proxies = 0", "--trusted-proxies is 0"),
    ] {
        fs::write(desk.path("relay.toml"), line).unwrap();
        desk.run("framelock-relay serve --listen 127.0.0.1:0 --data data --config relay.toml")
            .fails(2, cause);
    }
    desk.run("framelock-relay serve --config none.toml").fails(2, "none.toml: No such file");
    desk.run("framelock-relay serve --listen 127.0.0.1:0 --data data --key relay.toml")
        .fails(1, "it is not a key file");
    assert!(!desk.path("data").exists());
}

#[test]
fn a_file_in_another_encoding_is_refused_with_its_name() {
    let (desk, text) = (Desk::new(), "\u{feff}# Zoë\nworkers = 1\n");
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let serve = "framelock-relay serve --listen 127.0.0.1:0 --data data";
    for (bytes, cause) in [
        (&little[..], "is UTF-16; save it as UTF-8"),
        (&little[2..], "is UTF-16"),
        (&big, "is UTF-16"),
        (b"\n# Zo\xeb", "line 2 is not UTF-8"),
    ] {
        fs::write(desk.path("file"), bytes).unwrap();
        desk.run(&format!("{serve} --config file")).fails(2, cause);
        desk.run(&format!("{serve} --key file")).fails(1, cause);
    }
}

#[test]
fn a_tilde_is_the_home_folder_unless_a_folder_of_that_name_holds_the_data() {
    for flags in ["--config etc/relay.toml", "--data=~/matches"] {
        let desk = Desk::new();
        fs::create_dir(desk.path("etc")).unwrap();
        fs::write(desk.path("etc/relay.toml"), "data = '~/matches'").unwrap();
        let start = || {
            let mut serve =
                desk.command(&format!("framelock-relay serve --listen 127.0.0.1:0 {flags}"));
            serve.envs(["HOME", "USERPROFILE"].map(|name| (name, desk.path("home"))));
            Relay::of(Process::start(&mut serve))
        };
        let literal = desk.path(if flags.contains("config") { "etc/~" } else { "~" });
        drop(start());
        assert!(desk.path("home/matches/.lock").exists() && !literal.exists());

        fs::rename(desk.path("home"), &literal).unwrap();
        let relay = start();
        wait_for("the warning", || relay.process.read("err").contains("named ~").then_some(()));
        assert!(!desk.path("home").exists());
    }
}

#[test]
fn an_audience_applies_to_players_and_admins() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--audience relay");
    assert_eq!(backend.raw("/v1/rooms", None).0, 401);
    let admin = token(&desk, "--name ops --role admin --audience relay");
    let backend = Backend::of(backend.relay, &admin);
    assert_eq!(backend.raw("/v1/rooms", None).0, 200);
    let play = |audience: &str| {
        let token = token(&desk, &format!("--room r --name ada --audience {audience}"));
        desk.run(&backend.relay.bots(&format!("--room r --players 1 --frames 1 --token {token}")))
    };
    play("shop").fails(1, "names another service");
    play("relay").object();
}

#[test]
fn an_exp_in_milliseconds_is_accepted_with_one_warning() {
    let desk = Desk::new();
    let relay = Backend::start(&desk, "127.0.0.1:0", "").relay;
    let keys = Keys::parse(&fs::read_to_string(desk.path("relay.key")).unwrap()).unwrap();
    let mut claims = Claims::new("ops", "", 1.8e12);
    claims.role = Access::Admin;
    let backend = Backend::of(relay, &keys.token(claims));
    assert_eq!([0; 3].map(|_| backend.raw("/v1/rooms", None).0), [200; 3]);
    // The log is in order, so once it has this join it has every warning.
    desk.run(&backend.bot(&desk, "ada", "--players 1 --frames 1")).object();
    let log = wait_for("the log", || {
        Some(backend.relay.process.read("err")).filter(|log| log.contains("seated"))
    });
    assert_eq!(log.matches("`exp` is in milliseconds").count(), 1, "{log}");
}

#[cfg(unix)]
#[test]
fn keys_are_rotated_under_a_running_match_and_no_secret_is_logged() {
    use std::os::unix::fs::PermissionsExt;
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--log-format json");
    desk.run("framelock-relay keygen --out relay.key").fails(1, "pass --rotate");
    let (old_file, old_token) =
        (fs::read_to_string(desk.path("relay.key")).unwrap(), token(&desk, "--room r --name cy"));
    let bots = ["ada", "bo"].map(|name| desk.start(&backend.bot(&desk, name, "--frames 400")));
    desk.wait_for_frame(10);

    let mode = || fs::metadata(desk.path("relay.key")).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(), 0o600);
    fs::set_permissions(desk.path("relay.key"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("relay.key", desk.path("link.key")).unwrap();
    desk.run("framelock-relay keygen --out link.key --rotate --keep 0").text();
    assert_eq!(mode(), 0o640);
    backend.relay.process.signal(nix::sys::signal::Signal::SIGHUP);
    wait_for("the keys", || {
        backend.relay.process.read("err").contains("read the keys again").then_some(())
    });
    desk.run(&backend.relay.bots(&format!("--room r --token {old_token}")))
        .fails(1, "not for this relay");
    desk.run(&backend.relay.bots("--room r")).fails(1, "demands a token");
    desk.wait_for_frame(200);

    // Their tickets have the new key, or they could not come back to this one.
    let (log, address) = (backend.relay.process.read("err"), backend.relay.address.clone());
    drop(backend);
    let backend = Backend::start(&desk, &address, "");
    assert_agree(&bots.map(|bot| bot.finish().object()), &desk.verified("--to 400"));
    let fetch = format!("framelock-sim replay fetch --relay {} --room r", backend.relay.address);
    desk.run(&format!("{fetch} --token {}", token(&desk, "--room s --name ada")))
        .fails(1, "another room");
    desk.run(&format!("{fetch} --token {}", token(&desk, "--room r --name ada"))).text();

    let old: serde_json::Value = serde_json::from_str(&old_file).unwrap();
    let secrets =
        ["token_secret", "relay_secret"].map(|name| old["keys"][0][name].as_str().unwrap());
    assert!(secrets.iter().chain(&["eyJ"]).all(|secret| !log.contains(secret)));
    let lines: Vec<serde_json::Value> =
        log.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let has = |message: &str, at: &str, value: &str| {
        lines.iter().any(|it| it["message"] == message && it.pointer(at).unwrap() == value)
    };
    assert!(has("seated", "/player", "ada") && has("seated", "/span/room", "r"), "{log}");
    assert!(has("refused a join", "/room", "r"), "{log}");
}

#[cfg(unix)]
#[test]
fn sigterm_lets_a_match_finish_and_one_that_does_not_resumes_after_the_restart() {
    use nix::sys::signal::Signal::SIGTERM;
    for (timeout, is_finished) in [(100, true), (0, false)] {
        let desk = Desk::new();
        let backend = Backend::start(&desk, "127.0.0.1:0", &format!("--drain-timeout {timeout}"));
        let bot = desk.start(&backend.bot(&desk, "ada", "--players 1 --frames 300"));
        backend.room_when(|room| room["state"] == "playing");
        backend.relay.process.signal(SIGTERM);
        if is_finished {
            wait_for("the drain", || (backend.raw("/healthz", None).0 == 503).then_some(()));
            let other = format!("--room s --token {}", token(&desk, "--room s --name bo"));
            desk.run(&backend.relay.bots(&other)).fails(1, "shutting down");
        }
        let Relay { process, address } = backend.relay;
        process.finish().text();
        let replay = framelock::Replay::open(desk.path(&desk.matches()[0])).unwrap();
        assert_eq!((replay.end_reason().is_some(), replay.torn_bytes()), (is_finished, 0));
        let _next = Backend::start(&desk, &address, "");
        assert_agree(&[bot.finish().object()], &desk.verified("--to 300"));
    }
}

#[test]
fn old_matches_are_deleted_only_if_a_setting_asks_and_only_if_they_have_ended() {
    let desk = Desk::new();
    let relay = desk.relay("");
    let _unfinished = desk.start(&relay.bots("--room unfinished"));
    desk.wait_for_frame(1);
    for flags in ["--room old --corrupt-at 1 --frames 70", "--room new --frames 1"] {
        desk.run(&relay.bots(flags)).objects();
    }
    let names = || {
        let names = fs::read_dir(desk.path("data"))
            .unwrap()
            .map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut rooms: Vec<_> =
            names.filter_map(|name| Some(name.split_once('-')?.0.to_owned())).collect();
        rooms.sort();
        rooms
    };
    let has_ended =
        |name: &&String| framelock::Replay::open(desk.path(name)).unwrap().end_reason().is_some();
    wait_for("the ends", || {
        (desk.matches().iter().filter(has_ended).count() == 2 && names().len() == 4).then_some(())
    });
    drop(relay);
    for name in desk.matches().iter().filter(|name| !name.contains("/new-")) {
        let file = File::options().append(true).open(desk.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3 * 86_400)).unwrap();
    }
    for (flags, left) in [("", 4), ("--retention-days 4", 4), ("--retention-days 2", 2)] {
        let relay = desk.relay(flags);
        desk.run(&format!(
            "framelock-sim replay fetch --relay {} --room new --out got.flk",
            relay.address
        ))
        .text();
        wait_for("the deletion", || (names().len() == left).then_some(()));
    }
    assert_eq!(names(), ["new", "unfinished"]);
}

#[test]
fn the_settings_file_in_the_manual_works() {
    let (desk, page) = (Desk::new(), include_str!("../../docs/operating.md"));
    let file = page.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    fs::write(desk.path("relay.toml"), file).unwrap();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--config relay.toml");
    desk.run(&backend.bot(&desk, "ada", "")).fails(1, "no match is being played");
}
