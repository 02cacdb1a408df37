//! Written logs and a real socket. The system tests have real matches.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread;

use framelock_protocol::frame::{FrameWriter, LeaveReason, Presence};
use framelock_protocol::log::{self, End, EndReason, Memo, Position, Record};
use framelock_protocol::{Header, Player, Seat};
use serde_json::Value;

use super::*;
use crate::store::test_disk::{Call, DAY, TestDisk, eventually, header, is_log, log_bytes};
use crate::store::{LogFile, Store};

const SECRET: &str = "whsec_ZnJhbWVsb2NrJ3Mgc2VjcmV0IGZvciB0ZXN0cw==";

#[derive(Default)]
struct Received {
    is_down: bool,
    /// Whether each post was accepted, and its body.
    posts: Vec<(bool, Value)>,
}

struct Backend(String, Arc<Mutex<Received>>);

impl Backend {
    fn new() -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::default());
        let backend =
            Self(format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&state));
        thread::spawn(move || {
            listener.incoming().take(1000).flatten().for_each(|it| _ = answer(it, &state))
        });
        backend
    }

    fn start(&self, disk: &TestDisk) -> (DiskStore, Webhook) {
        let mut store = disk.open();
        let webhook = Webhook::start(&self.0, SECRET.parse().unwrap(), &store).unwrap();
        store.unfinished().unwrap();
        (store, webhook)
    }

    fn set_down(&self, is_down: bool) {
        self.1.lock().unwrap().is_down = is_down;
    }

    /// Waits for so many accepted or refused posts, and gives each in short.
    fn posts(&self, is_accepted: bool, count: usize) -> Vec<String> {
        let short = |body: &Value| {
            let words = ["type", "name", "reason"].into_iter().filter_map(|it| body[it].as_str());
            words.collect::<Vec<_>>().join(" ")
        };
        let posts = || -> Vec<_> {
            let state = self.1.lock().unwrap();
            state.posts.iter().filter(|it| it.0 == is_accepted).map(|it| short(&it.1)).collect()
        };
        eventually("the posts", || posts().len() >= count);
        posts()
    }
}

fn answer(stream: TcpStream, state: &Mutex<Received>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let size = head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(size.unwrap_or(0)))?;
    let mut state = state.lock().unwrap();
    let is_accepted = !state.is_down;
    state.posts.push((is_accepted, body));
    let status = if is_accepted { 200 } else { 500 };
    write!(&stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
}

struct Log(Box<dyn LogFile>, Position);

impl Log {
    fn create(store: &mut DiskStore, header: &Header) -> Self {
        let mut start = Vec::new();
        let position = log::write_header(header, &mut start);
        Self(store.create(header, &start).unwrap(), position)
    }

    fn add(&mut self, record: &Record<'_>) {
        let mut bytes = Vec::new();
        self.1.write(record, &mut bytes);
        self.0.append(&bytes).unwrap();
    }

    fn frame(&mut self, joiner: Option<&str>, presence: Presence) {
        let mut bytes = Vec::new();
        let mut frame = FrameWriter::new(self.1.frames, &mut bytes);
        joiner.inspect(|&it| frame.join(Seat(0), &Player { name: it.into(), ..Player::default() }));
        frame.presence(Seat(0), presence);
        self.add(&Record::Frame(&bytes));
    }

    fn end(mut self) {
        self.add(&Record::End(End { reason: EndReason::Stopped, outcome: None }));
    }
}

fn cursors(disk: &TestDisk) -> usize {
    fs::read_dir(disk.path().join("webhooks")).unwrap().count()
}

#[test]
fn each_join_has_one_leave_and_a_silence_is_neither() {
    let (disk, backend) = (TestDisk::new(), Backend::new());
    let (mut store, _webhook) = backend.start(&disk);
    let mut log = Log::create(&mut store, &header("r", 1));
    for presence in [Presence::Live, Presence::Silent, Presence::CatchingUp, Presence::Live] {
        log.frame(None, presence);
    }
    assert_eq!(backend.posts(true, 2), ["match.started", "player.joined player-1"]);
    log.frame(None, Presence::Left(LeaveReason::TimedOut));
    log.frame(None, Presence::CatchingUp);
    log.add(&Record::Memo(Memo::Goodbye { seat: Some(Seat(0)), state: None, outcome: None }));
    log.add(&Record::Memo(Memo::Returned(Seat(0))));
    log.frame(None, Presence::Left(LeaveReason::Quit));
    log.frame(Some("bo"), Presence::Live);
    log.add(&Record::Memo(Memo::Kicked("bo".into())));
    log.frame(Some("cy"), Presence::Live);
    log.frame(Some("di"), Presence::Live);
    log.add(&Record::Memo(Memo::Goodbye { seat: Some(Seat(200)), state: None, outcome: None }));
    log.end();
    let expected = [
        "player.left player-1 timed_out",
        "player.joined player-1",
        "player.left player-1 quit",
        "player.joined player-1",
        "player.left player-1 quit",
        "player.joined bo",
        "player.left bo removed",
        "player.joined cy",
        "player.left cy replaced",
        "player.joined di",
        "player.left di match_ended",
        "match.ended",
    ];
    assert_eq!(backend.posts(true, 14)[2..], expected);
    eventually("the cursor to go", || cursors(&disk) == 0);
}

#[test]
fn a_backlog_longer_than_memory_holds_outlasts_a_restart_and_older_matches_are_not_posted() {
    let (disk, backend) = (TestDisk::new(), Backend::new());
    disk.add_old_log(&header("before", 100), true);
    backend.set_down(true);
    let (mut store, webhook) = backend.start(&disk);
    (0..30).for_each(|number| Log::create(&mut store, &header("r", number)).end());
    backend.posts(false, 8);
    webhook.flush(Duration::from_secs(60));
    drop((webhook, store));
    backend.set_down(false);
    let _running = backend.start(&disk);
    eventually("the cursors to go", || cursors(&disk) == 0);
    assert_eq!(backend.posts(true, 30), ["match.ended"; 30]);
}

#[test]
fn a_match_that_began_without_a_webhook_is_posted_from_its_start_and_a_restart_repeats_nothing() {
    let (disk, backend) = (TestDisk::new(), Backend::new());
    Log::create(&mut disk.start().0, &header("r", 1)).frame(None, Presence::Live);
    for _ in 0..2 {
        let (store, webhook) = backend.start(&disk);
        webhook.flush(Duration::from_secs(60));
        drop((webhook, store));
        assert_eq!(backend.posts(true, 0), ["match.started", "player.joined player-1"]);
    }
}

#[test]
fn an_event_waits_until_its_log_is_on_the_disk() {
    let (disk, backend) = (TestDisk::new(), Backend::new());
    let (mut store, webhook) = backend.start(&disk);
    let hang = disk.hang(|call, path| call == Call::Sync && is_log(path));
    Log::create(&mut store, &header("r", 1)).frame(None, Presence::Live);
    webhook.flush(Duration::from_secs(1));
    assert_eq!(backend.posts(true, 0), [""; 0]);
    drop(hang);
    assert_eq!(backend.posts(true, 2).len(), 2);
}

#[test]
fn retention_ends_the_retries_and_that_is_counted() {
    let (disk, backend, old) = (TestDisk::new(), Backend::new(), header("r", 1));
    backend.set_down(true);
    let (mut store, _webhook) = backend.start(&disk);
    store.create(&old, &log_bytes(&old).0).unwrap().append(&log_bytes(&old).1).unwrap();
    let stats = store.webhook_cursors();
    eventually("the failure", || stats.stats().retrying == 1);
    disk.backdate(&old);
    eventually("the deletion", || store.delete_older_than(DAY).unwrap() == 1);
    eventually("the count", || stats.stats().retrying == 0);
    assert_eq!((stats.stats().abandoned, cursors(&disk)), (1, 0));
}

#[test]
fn a_log_that_is_damaged_or_could_not_be_made_leaves_no_cursor() {
    let (disk, backend) = (TestDisk::new(), Backend::new());
    let (mut store, _webhook) = backend.start(&disk);
    let mut log = Log::create(&mut store, &header("r", 1));
    log.frame(None, Presence::Live);
    log.0.append(b"no record").unwrap();
    eventually("the count", || store.webhook_cursors().stats().abandoned == 1);
    disk.set_fault(|call, path| match call == Call::Write && is_log(path) {
        true => Err(io::ErrorKind::StorageFull.into()),
        false => Ok(()),
    });
    assert!(store.create(&header("r", 2), b"a header").is_err());
    eventually("the cursors to go", || cursors(&disk) == 0);
    assert_eq!(backend.posts(true, 2), ["match.started", "player.joined player-1"]);
}

#[test]
fn retries_double_up_to_five_minutes_and_are_spread() {
    let seconds = [0, 1, 2, 8, 9, u32::MAX].map(|it| delivery::backoff(it, 0).as_secs());
    assert_eq!(seconds, [1, 2, 4, 256, 300, 300]);
    assert_eq!(delivery::backoff(9, 999).as_secs(), 225);
}

#[test]
fn a_signature_is_that_of_the_reference_library_however_the_secret_was_saved() {
    // From the Python package `standardwebhooks`.
    let signature = "v1,DlzYYEqJj4cmTeq712xf+uQVV6lQWngyeDc/QaT/y90=";
    let sign = |text: &str| {
        text.parse::<WebhookSecrets>()
            .map(|it| it.sign("msg_1", 1_800_000_000, r#"{"name":"Zoë"}"#))
    };
    for text in [SECRET, SECRET.trim_end_matches('='), &format!("\u{feff}{SECRET} \r\n")] {
        assert_eq!(sign(text).unwrap(), signature);
    }
    assert_eq!(sign(&format!("{SECRET},\n{SECRET}")).unwrap(), format!("{signature} {signature}"));
    for text in ["", "whsec_", "whsec_a!", &SECRET[6..], &format!("{SECRET} ").repeat(9)] {
        assert!(sign(text).is_err(), "{text}");
    }
}

#[test]
fn a_webhook_needs_a_url_and_a_store_whose_server_has_not_started() {
    let disk = TestDisk::new();
    let start =
        |url: &str, store: &DiskStore| Webhook::start(url, SECRET.parse().unwrap(), store).is_ok();
    for url in [
        "",
        "localhost/a",
        "ftp://localhost",
        "http://",
        "http://localhost:99999",
        "http://local host",
    ] {
        assert!(!start(url, &disk.open()), "{url}");
    }
    assert!(start("https://me:pw@[::1]/a?b", &disk.open()));
    assert!(!start("http://localhost", &disk.start().0));
}
