//! What only the server around a relay can reach. The scenarios have the rest.

use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Answer, Dial, Link, Packet, route};
use framelock_protocol::live::{Downlink, Inputs, Uplink};
use framelock_protocol::log::LogReader;
use framelock_protocol::message::ToRelay;
use framelock_protocol::{Entropy, FrameNumber, Hash, MatchId, Player, RoomSettings, Time};

use super::Relay;
use crate::room::{Booking, Order};
use crate::{Config, Executor, Job, MemoryStore, Store};

const DAY: Duration = Duration::from_secs(86_400);

fn booked(config: Config, store: &MemoryStore) -> Relay {
    let mut relay = Relay::new(config, store.clone(), [0; 32], DAY);
    let settings = RoomSettings::default();
    let (room, game, players) = ("r".into(), "g".into(), vec![None; settings.seats.into()]);
    let match_id = MatchId::new(0, &mut Entropy::new([1; 32]));
    let booking = Booking {
        room,
        match_id,
        game,
        assets: None,
        settings,
        seed: None,
        players,
        has_tick_rate: true,
        substitute_wait_ms: None,
        origin: None,
    };
    assert!(relay.book(Time::ZERO, booking).is_ok());
    relay
}

#[test]
fn a_match_is_dated_by_the_corrected_clock() {
    let (mut store, now) = (MemoryStore::default(), Time::ZERO + Duration::from_secs(5));
    let mut relay = booked(Config::default(), &store);
    relay.set_date(now, 3 * DAY);
    assert!(relay.order(now, "r", Order::End).is_ok());
    assert_eq!(store.unfinished().unwrap()[0].0.started_unix_ms, 3 * 86_400_000);
}

#[test]
fn the_feed_hears_once_of_a_match_whose_log_fell_behind_for_good() {
    let store = MemoryStore::default();
    let mut relay = booked(Config { log_buffer: 1, ..Config::default() }, &store);
    for order in [Order::Kick("ada".into()), Order::End] {
        assert!(relay.order(Time::ZERO, "r", order).is_ok());
    }
    assert!(relay.take_ended().matches.is_empty());
    (0..3).for_each(|_| relay.send(|_| ()));
    assert_eq!(relay.take_ended().matches.len(), 1);
    assert!(!store.files()[0].windows(3).any(|it| it == b"ada"));
}

#[test]
fn workers_that_left_out_different_lengths_of_a_freeze_still_share_the_handshake_limit() {
    let (config, freeze) = (Config::default(), Duration::from_secs(6));
    let limits = super::ConnectionLimits::new(&config);
    for (now, left_out) in [(Time::ZERO + freeze, Duration::ZERO), (Time::ZERO, freeze)] {
        let storage = crate::store::Storage::inline(MemoryStore::default());
        let mut worker = Relay::with_limits(limits.clone(), config.clone(), storage, [0; 32], DAY);
        worker.handle_freeze(left_out);
        let mut dial = Dial::new(0, false, None, &mut Entropy::new([1; 32]));
        for _ in 0..2 {
            worker.handle(now, PLAYER, dial.hello());
            worker.advance(now);
            worker.send(|all| all.for_each(|(_, answer)| _ = dial.handle(now, answer)));
        }
        assert_eq!(worker.counters().handshakes, 1);
    }
}

impl Executor for Sender<Job> {
    fn spawn(&self, job: Job) {
        self.send(job).unwrap();
    }
}

/// A match of one player, on a relay whose disk calls return when the test says so.
struct Solo {
    relay: Relay,
    store: MemoryStore,
    disk_calls: Receiver<Job>,
    link: Link,
    now: Time,
    /// One past the newest frame that the player has been sent.
    seen: FrameNumber,
}

const PLAYER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 1);

impl Solo {
    fn playing() -> Self {
        let (store, (executor, disk_calls)) = (MemoryStore::default(), mpsc::channel());
        let mut relay =
            Relay::with_executor(Config::default(), (store.clone(), executor), [0; 32], DAY);
        let mut dial = Dial::new(route("r"), false, None, &mut Entropy::new([1; 32]));
        let mut link = loop {
            relay.handle(Time::ZERO, PLAYER, dial.hello());
            relay.advance(Time::ZERO);
            let answer = relay.send(|all| dial.handle(Time::ZERO, all.next().unwrap().1));
            if let Answer::Accepted(link) = answer.unwrap() {
                break *link;
            }
        };
        let mut settings = RoomSettings::default();
        settings.seats = 1;
        link.send_message(&ToRelay::Join(Box::new(JoinRequest {
            room: "r".into(),
            player: Player { name: "ada".into(), ..Player::default() },
            role: Role::Player,
            game: "g".into(),
            assets: Hash::of_bytes(&[]),
            settings,
            seed: None,
            origin: None,
            instance: [0; 8],
            resume: None,
            pace: None,
            partial: None,
            token: None,
            extension: Default::default(),
        })));
        let mut solo =
            Self { relay, store, disk_calls, link, now: Time::ZERO, seen: FrameNumber(0) };
        solo.speak();
        solo.link.send_message(&ToRelay::Ready);
        for _ in 0..500 {
            solo.speak();
            solo.now = solo.now + Duration::from_millis(10);
            solo.relay.advance(solo.now);
            solo.listen();
            solo.finish_disk_calls();
        }
        solo
    }

    fn speak(&mut self) {
        let mut uplink = Vec::new();
        Uplink { inputs: Some(Inputs::default()), ..Uplink::default() }.encode(&mut uplink);
        self.link.flush(self.now, |sealed| self.relay.handle(self.now, PLAYER, sealed));
        self.link.send_live(&uplink, |sealed| self.relay.handle(self.now, PLAYER, sealed));
    }

    fn listen(&mut self) {
        self.relay.send(|all| {
            for (_, sealed) in all {
                if let Ok(Packet::Live(bytes)) =
                    self.link.open(self.now, sealed, &mut [0; MAX_DATAGRAM])
                {
                    let frames = Downlink::decode(bytes).unwrap().frames.frames();
                    self.seen = frames.map(|it| it.unwrap().0 + 1).fold(self.seen, Ord::max);
                }
            }
        });
    }

    fn finish_disk_calls(&mut self) {
        while let Ok(call) = self.disk_calls.try_recv() {
            call();
            self.relay.handle_events(self.now);
            self.listen();
        }
    }

    fn logged(&self) -> FrameNumber {
        let file = self.store.files().remove(0);
        let (_, mut reader) = LogReader::open(&file).unwrap();
        reader.by_ref().for_each(drop);
        LogReader::position(&reader).frames
    }
}

#[test]
fn a_frame_that_an_order_closes_during_an_append_waits_for_the_next_one() {
    let mut solo = Solo::playing();
    let (before, tick) = (solo.logged(), Duration::from_micros(16_667));
    assert_eq!(solo.seen, before);
    assert!(before > FrameNumber(0));
    solo.now = solo.now + tick;
    solo.relay.advance(solo.now);
    solo.listen();
    let append_under_way = solo.disk_calls.try_recv().unwrap();

    solo.now = solo.now + tick;
    assert!(solo.relay.order(solo.now, "r", Order::Command(None, vec![1])).is_ok());
    assert_eq!(solo.relay.counters().frames, u64::from(before.0) + 2);
    append_under_way();
    solo.relay.handle_events(solo.now);
    solo.listen();
    assert_eq!([solo.logged(), solo.seen], [before + 1; 2]);
    solo.finish_disk_calls();
    assert_eq!([solo.logged(), solo.seen], [before + 2; 2]);
}
