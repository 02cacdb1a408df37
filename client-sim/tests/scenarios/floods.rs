//! The limits on a connection, on an address and on the relay.

use std::io;
use std::net::SocketAddr;

use framelock::Rng;
use framelock::transport::Time;
use framelock_protocol::Entropy;
use framelock_protocol::link::{self, Dial};
use framelock_protocol::message::{Close, ToRelay};
use framelock_relay::{Config, Header, LogFile, MatchId, MemoryStore, Store};

use crate::raw_client::RawClient;
use crate::story::*;

fn limited(change: impl FnOnce(&mut Config)) -> Story {
    let mut story = Story::new();
    story.world.config.per_address.spares_loopback = false;
    change(&mut story.world.config);
    story.restart_relay(ms(0));
    story
}

/// Joins a room of its own, from the address 192.0.2.`host`.
fn alone(story: &mut Story, room: &str, host: u8) -> Result<usize, Ending> {
    let client = story.join(Join::new(room, "ada").seats(1), rtt(10));
    story.world.actors[client].link().address.set_ip([192, 0, 2, host].into());
    story.until(|it| {
        matches!(it.actors[client].runner.client.status(), Status::Live | Status::Ended(_))
    });
    if let Status::Ended(ending) = story.status(client) { Err(ending) } else { Ok(client) }
}

#[test]
fn each_limit_on_rooms_and_connections_lets_in_just_so_many_and_is_freed_again() {
    type Change = fn(&mut Config);
    let cases: [(Change, Refusal, bool); 4] = [
        (|it| it.max_rooms = 2, Refusal::RelayFull, false),
        (|it| it.max_connections = 2, Refusal::RelayFull, false),
        (|it| it.per_address.rooms = 2, Refusal::TooManyRooms, true),
        (|it| it.per_address.connections = 2, Refusal::TooManyConnections, true),
    ];
    for (change, refusal, is_per_address) in cases {
        let mut story = limited(change);
        assert!(alone(&mut story, "a", 1).is_ok() && alone(&mut story, "b", 1).is_ok());
        let began = story.world.now;
        assert_eq!(alone(&mut story, "c", 1), Err(Ending::Refused(refusal)));
        assert!(story.world.now.since(began) < ms(150));
        assert_eq!(alone(&mut story, "d", 2).is_ok(), is_per_address);
        story.client_mut(0).leave();
        story.ending(0);
        assert!(alone(&mut story, "e", 1).is_ok());
    }
}

#[test]
fn a_client_whose_own_dead_link_fills_the_limit_keeps_trying() {
    let mut story = limited(|config| config.max_connections = 1).filled(1, rtt(10));
    story.cut(0, secs(2));
    story.world.actors[0].link().address = story.world.new_address();
    story.run_for(secs(15));
    story.finish();
}

#[test]
fn a_draining_relay_takes_no_new_room_and_lets_a_player_back_into_an_old_one() {
    let mut story = Story::live(2, rtt(10));
    assert_eq!(story.world.relay.drain(), 1);
    assert_eq!(alone(&mut story, "new", 1), Err(Ending::Refused(Refusal::Draining)));
    story.crash(0);
    story.seat(player(0, 2), rtt(10));
    story.finish();
    assert_eq!(story.world.relay.drain(), 0);
}

#[test]
fn a_client_that_floods_is_held_to_its_upload_and_one_just_under_it_loses_nothing() {
    for (size, is_over) in [(160 - 22, false), (1000, true)] {
        let (mut story, mut raw) = RawClient::among(1);
        // 200 datagrams a second, for 20 s. Each is authentic and malformed.
        for _ in 0..4000 {
            raw.send(&mut story, &vec![0; size]);
            story.run_for(ms(3));
        }
        let counters = story.world.counters();
        assert_eq!(counters.over_rate > 0, is_over);
        assert!(counters.malformed * (size as u64 + 22) < 25 * 32 * 1024, "{counters:?}");
        story.finish();
        assert!(story.stats(0).longest_stall < ms(35));
    }
}

#[test]
fn a_client_that_never_acknowledges_costs_a_bounded_queue_and_is_dropped() {
    let (mut story, mut raw) = RawClient::among(1);
    raw.say(&mut story, &ToRelay::Ready);
    let grown = allocation_counter::measure(|| {
        for _ in 0..1000 {
            let _ = story.client_mut(0).say(framelock::Audience::All, [0; 1000]);
            raw.shout(&mut story);
            story.run_for(ms(500));
            story.world.actors[0].runner.trace.as_mut().unwrap().messages.clear();
        }
    });
    assert!(grown.bytes_current < 1_500_000, "{grown:?}");
    assert!(story.stats(0).longest_stall < ms(35));
}

#[test]
fn a_flood_of_handshakes_and_garbage_keeps_memory_flat_amplifies_nothing_and_keeps_nobody_out() {
    let mut story = limited(|_| {}).filled(2, rtt(20));
    let (mut entropy, mut rng, mut count) = (Entropy::new([3; 32]), Rng::new(1, 1), 0_u32);
    let mut flood = |story: &mut Story, rounds| {
        for _ in 0..rounds {
            count += 1;
            let from = SocketAddr::from((std::net::Ipv4Addr::from_bits(0x0a00_0000 + count), 9));
            let mut dial = Dial::new(link::route("room"), false, None, &mut entropy);
            let garbage: Vec<u8> = (0..rng.below(100)).map(|_| rng.next_u32() as u8).collect();
            let now = Time::ZERO + story.world.now.since(Time::ZERO + ms(20));
            story.world.relay.handle(now, from, &garbage);
            story.world.relay.handle(now, from, dial.hello());
            let answers: Vec<_> =
                story.world.relay.send(|all| all.map(|it| it.1.to_vec()).collect());
            assert!(answers.concat().len() < dial.hello().len());
            dial.handle(now, &answers[0]).ok().unwrap();
            story.world.relay.handle(now, from, dial.hello());
            story.run_for(ms(2));
        }
    };
    flood(&mut story, 5200);
    let grown = allocation_counter::measure(|| flood(&mut story, 2000)).bytes_current;
    assert!(grown < 300_000 && story.world.counters().handshakes > 7000, "{grown}");
    story.crash(0);
    let again = story.join(player(0, 2), rtt(20));
    flood(&mut story, 200);
    assert_eq!(story.status(again), Status::Live);
}

/// Keeps no match after its room has gone. A `DiskStore` frees its memory on other threads, where
/// this test would not see it.
struct Forgetful;

impl Store for Forgetful {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        MemoryStore::default().create(header, start)
    }

    fn find(&mut self, _: &str, _: Option<MatchId>, answer: framelock_relay::Answer) {
        answer(Ok(None));
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        Ok(Vec::new())
    }
}

#[test]
fn many_matches_opened_and_ended_leave_memory_flat() {
    let mut story = Story::new();
    story.world.start_relay(Forgetful).unwrap();
    let mut play = |matches: u32| {
        for index in 0..matches {
            let join = Join::new(index.to_string(), "ada").seats(1).tick_rate(10);
            story.world.start(join, rtt(0)).unwrap().runner.until(FrameNumber(1));
            story.until(|world| world.is_over());
            story.world.forget_actors();
        }
        story.run_for(secs(5));
        assert_eq!(story.world.relay.rooms(), 0);
    };
    play(50);
    // The bounded list of ended matches fills, since no feed empties it.
    let grown = allocation_counter::measure(|| play(500)).bytes_current;
    assert!(grown < 500 * 160, "{grown}");
    assert!(story.world.counters().frames >= 550);
}

#[test]
fn downloads_are_limited_and_one_that_takes_nothing_loses_its_place() {
    let mut story = Story::live(1, rtt(0));
    let fetch = |story: &mut Story| {
        let mut raw = RawClient::connect(story, "room");
        raw.say(
            story,
            &ToRelay::Fetch {
                room: "room".into(),
                match_id: None,
                from: 0,
                token: None,
                features: Default::default(),
            },
        );
        raw
    };
    story.world.config.heartbeat_timeout = secs(600);
    story.restart_relay(ms(0));
    let held: Vec<_> = (0..256).map(|_| fetch(&mut story)).collect();
    assert!(held.iter().all(|it| it.closed.is_none()));
    assert_eq!(fetch(&mut story).closed, Some(Close::Refused(Refusal::RelayFull)));
    story.run_for(secs(61));
    assert_eq!(fetch(&mut story).closed, None);
}

#[test]
fn a_drain_waits_for_the_end_record_of_a_match_that_everyone_has_left() {
    let mut story =
        Story::new().filled_with(1, rtt(10), |it| it.voting(framelock::Voting::Referee));
    story.client_mut(0).command(&note(WIN)).unwrap();
    story.ending(0);
    assert_eq!((story.world.relay.drain(), story.replay().end_reason()), (1, None));
    story.until(|world| world.relay.drain() == 0);
    assert!(story.replay().end_reason().is_some());
}
