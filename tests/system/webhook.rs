//! A real relay that posts to a backend.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use serde_json::{Value, json};

use crate::http::Backend;
use crate::process::{Desk, Process, Relay, wait_for};

const KEYS: [&str; 2] = ["the first key, long enough", "the second key, long enough"];

pub(crate) fn secret(key: usize) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(KEYS[key]))
}

#[derive(Clone)]
pub(crate) struct Post {
    pub(crate) id: String,
    pub(crate) body: Value,
    /// Which of the keys have signed it.
    keys: [bool; 2],
    status: u16,
}

pub(crate) struct Receiver {
    pub(crate) address: String,
    /// The status with which it answers, and the posts so far.
    state: Arc<Mutex<(u16, Vec<Post>)>>,
}

impl Receiver {
    pub(crate) fn new(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (
            listener.local_addr().unwrap().to_string(),
            Arc::new(Mutex::new((status, Vec::new()))),
        );
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            listener.incoming().take(500).flatten().for_each(|it| _ = answer(it, &shared))
        });
        Self { address, state }
    }

    pub(crate) fn posts_when(&self, is_so: impl Fn(&Post) -> bool) -> Vec<Post> {
        wait_for("a post", || {
            Some(self.state.lock().unwrap().1.clone()).filter(|it| it.iter().any(&is_so))
        })
    }
}

fn answer(stream: TcpStream, state: &Mutex<(u16, Vec<Post>)>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let headers: BTreeMap<_, _> = head.iter().filter_map(|it| it.split_once(": ")).collect();
    let size = headers.get("content-length").ok_or(io::ErrorKind::UnexpectedEof)?;
    let text = io::read_to_string(reader.take(size.parse().unwrap()))?;
    let (id, body) = (headers["webhook-id"].to_owned(), serde_json::from_str(&text)?);
    let signed = format!("{id}.{}.{text}", headers["webhook-timestamp"]);
    let keys = KEYS.map(|key| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), signed.as_bytes());
        headers["webhook-signature"]
            .split(' ')
            .any(|it| it == format!("v1,{}", BASE64_STANDARD.encode(tag)))
    });
    let mut state = state.lock().unwrap();
    let status = state.0;
    state.1.push(Post { id, body, keys, status });
    write!(
        &stream,
        "HTTP/1.1 {status} X\r\nlocation: /b\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
    )
}

fn relay(desk: &Desk, flags: &str, variables: &[(&str, &str)]) -> Relay {
    let line = format!("framelock-relay serve --listen 127.0.0.1:0 --data data {flags}");
    Relay::of(Process::start(desk.command(&line).envs(variables.iter().copied())))
}

#[test]
fn a_match_is_posted_in_order_although_the_backend_fails_and_the_relay_is_killed() {
    let (desk, receiver) = (Desk::new(), Receiver::new(302));
    let flags = format!("--webhook http://me:hunter2@{}/hunter2?hunter2", receiver.address);
    let variables = [("FRAMELOCK_WEBHOOK_SECRET", &*secret(0)), ("RUST_LOG", "trace")];
    let first = relay(&desk, &flags, &variables);
    desk.run(&first.bots("--room <b>\"é --players 3 --frames 240 --corrupt-at 30")).objects();
    desk.verified("");
    let log = wait_for("the warning", || {
        Some(first.process.read("err")).filter(|it| it.contains("answered 302"))
    });
    assert!(!log.contains("hunter2") && !log.contains(&secret(0)[6..]), "{log}");
    drop(first);

    receiver.state.lock().unwrap().0 = 204;
    let _second = relay(&desk, &flags, &variables);
    let posts = receiver.posts_when(|it| it.body["type"] == "match.ended");
    let (accepted, refused): (Vec<_>, Vec<_>) = posts.iter().partition(|it| it.status == 204);
    assert!(refused.iter().all(|it| (&it.id, &it.body) == (&accepted[0].id, &accepted[0].body)));
    let kinds: Vec<_> = accepted.iter().map(|it| it.body["type"].as_str().unwrap()).collect();
    let expected = [
        &["match.started"][..],
        &["player.joined"; 3],
        &["match.desynced"],
        &["player.left"; 3],
        &["match.ended"],
    ];
    assert_eq!(kinds, expected.concat());
    for (number, Post { id, body, keys, .. }) in accepted.iter().enumerate() {
        assert_eq!(
            *id,
            format!(
                "msg_{}_{}_{number}",
                body["match_id"].as_str().unwrap(),
                accepted[0].body["started_unix_ms"]
            )
        );
        assert_eq!(
            (&body["room"], &body["number"], *keys),
            (&json!("<b>\"é"), &json!(number), [true, false])
        );
    }
    assert_eq!(accepted[4].body["desync"]["at_fault"], true);
    assert_eq!(accepted[8].body["players"].as_array().unwrap().len(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_secret_in_a_file_is_rotated_by_sighup_and_https_needs_a_trusted_certificate() {
    let (desk, receiver) = (Desk::new(), Receiver::new(200));
    let (port, certificate) = crate::networks::tls::proxy(receiver.address.clone());
    fs::write(desk.path("hook.key"), format!("{}\r\n", secret(0))).unwrap();
    let flags = format!(
        "--http 127.0.0.1:0 --webhook https://localhost:{port} --webhook-secret-file hook.key"
    );
    let play = |backend: &Backend, room: &str| {
        backend.expect(201, "/v1/rooms", Some(json!({ "room": room, "game": "g" })));
        backend.post(&format!("/v1/rooms/{room}/end"), json!({}));
    };
    let wait_for_metric = |backend: &Backend, sample: &str| {
        wait_for(sample, || {
            String::from_utf8(backend.raw("/metrics", None).1)
                .unwrap()
                .contains(sample)
                .then_some(())
        });
    };
    let distrustful = Backend::of(relay(&desk, &flags, &[]), "");
    play(&distrustful, "a");
    wait_for_metric(&distrustful, "\nframelock_webhook_retrying_matches 1\n");
    assert!(receiver.state.lock().unwrap().1.is_empty());
    drop(distrustful);

    fs::write(desk.path("roots.pem"), certificate).unwrap();
    let backend = Backend::of(relay(&desk, &flags, &[("SSL_CERT_FILE", "roots.pem")]), "");
    receiver.posts_when(|it| it.body["room"] == "a" && it.keys == [true, false]);
    fs::write(desk.path("hook.key"), format!("{}\n{}\n", secret(1), secret(0))).unwrap();
    backend.relay.process.signal(nix::sys::signal::SIGHUP);
    wait_for("the signal", || {
        backend.relay.process.read("err").contains("secrets again").then_some(())
    });
    play(&backend, "b");
    receiver.posts_when(|it| it.body["room"] == "b" && it.keys == [true, true]);
    wait_for_metric(&backend, "\nframelock_webhook_posts_total{result=\"ok\"} 2\n");
}

#[test]
fn a_wrong_webhook_setting_is_named_and_no_secret_is_shown() {
    let desk = Desk::new();
    let serve = "framelock-relay serve --listen 127.0.0.1:0 --data data --config relay.toml";
    for (settings, flag, code, cause) in [
        ("webhook = 'http://localhost/hunter2'", "", 2, "needs --webhook-secret"),
        ("webhook_secret = 'whsec_hunter2A'", "", 2, "needs --webhook,"),
        (
            "webhook = 'http://localhost'\nwebhook_secret = 'hunter2'",
            "",
            1,
            "whsec_ and then base64",
        ),
        ("webhook = 'localhost/hunter2'\nwebhook_secret = 'whsec_hunter2A'", "", 1, "must be like"),
        (
            "webhook = 'http://localhost'\nwebhook_secret_file = 'none'",
            "",
            1,
            "--webhook-secret-file: ",
        ),
        ("", "--webhook-secret whsec_AAAA whsec_hunter2A", 2, "out of place"),
        ("\nwebhook_secret = whsec_hunter2A", "", 2, "line 2, column 18"),
        (
            "webhook = 'http://localhost/hunter2'\nwebhook_secret = 'whsec_hunter2A'",
            "--help",
            0,
            "",
        ),
    ] {
        fs::write(desk.path("relay.toml"), settings).unwrap();
        let finished = desk.run(&format!("{serve} {flag}"));
        assert!(!format!("{finished:?}").contains("hunter2"), "{finished:?}");
        finished.fails(code, cause);
    }
}
