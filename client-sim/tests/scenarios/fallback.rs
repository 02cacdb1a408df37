//! Networks that block UDP, and names with several relays behind them.

use std::sync::{Arc, Mutex};

use framelock::Download;
use framelock::transport::{Endpoint, Time, Transport, TransportKind};
use framelock_relay::{Config, MemoryStore, Relay};
use framelock_sim::internals::Wire;

use crate::story::*;

fn both(round_trip: u64) -> Conditions {
    Conditions { has_websocket: true, ..rtt(round_trip) }
}

fn no_udp(round_trip: u64) -> Conditions {
    Conditions { blocks_udp: true, ..both(round_trip) }
}

/// Client 0 gives a numbered command in each of `ids`, 50 ms apart.
fn give(story: &mut Story, ids: std::ops::Range<u32>) {
    for id in ids {
        story.client_mut(0).command(&note(id)).unwrap();
        story.run_for(ms(50));
    }
}

#[test]
fn udp_is_preferred_and_no_websocket_is_opened_beside_it() {
    for round_trip in [20, 200] {
        let story = Story::live(1, both(round_trip));
        assert_eq!(story.stats(0).transport, Some(TransportKind::Udp));
        assert!(story.world.actors[0].link().websocket.is_none());
    }
}

#[test]
fn with_udp_blocked_a_player_is_in_within_3_seconds() {
    let mut story = Story::new();
    story.join(player(0, 1), no_udp(200));
    assert!(story.until_status(0, &Status::Live) < secs(3));
    assert_eq!(story.stats(0).transport, Some(TransportKind::WebSocket));
    story.finish();
}

#[test]
fn udp_that_is_cut_costs_under_2_seconds_and_is_used_again_when_it_is_back() {
    let mut story = Story::live(2, both(100));
    give(&mut story, 0..20);
    story.world.actors[0].link().conditions = no_udp(100);
    give(&mut story, 20..120);
    assert_eq!(story.stats(0).transport, Some(TransportKind::WebSocket));
    story.world.actors[0].link().conditions = both(100);
    give(&mut story, 120..220);
    let (moved, other) = (story.stats(0), story.stats(1));
    assert_eq!((moved.transport, moved.reconnects), (Some(TransportKind::Udp), 1));
    assert!(story.world.actors[0].link().websocket.is_none());
    assert!(moved.longest_stall < secs(2) && other.longest_stall < ms(40), "{moved:?} {other:?}");
    story.finish();
    assert_eq!(story.commands(1, 0), (0..220).collect::<Vec<_>>());
}

#[test]
fn udp_that_works_in_one_direction_only_is_not_returned_to() {
    let mut story = Story::live(1, no_udp(60));
    story.world.actors[0].link().conditions = both(60);
    story.world.actors[0].link().down.cut_until = Time::NEVER;
    story.run_for(secs(10));
    let stats = story.stats(0);
    assert_eq!((stats.transport, stats.reconnects), (Some(TransportKind::WebSocket), 0));
    assert!(stats.longest_stall < ms(40), "{stats:?}");
}

#[test]
fn udp_that_keeps_failing_is_tried_less_and_less() {
    let mut story = Story::live(1, no_udp(60));
    let end = story.world.now + secs(120);
    while story.world.now < end {
        story.world.actors[0].link().conditions = both(60);
        let is_on = |kind| {
            move |world: &mut World<Ledger>| {
                world.actors[0].runner.client.stats().transport == Some(kind)
            }
        };
        story.until(is_on(TransportKind::Udp));
        story.world.actors[0].link().conditions = no_udp(60);
        story.until(is_on(TransportKind::WebSocket));
    }
    assert!(story.stats(0).reconnects <= 5, "{:?}", story.stats(0));
}

#[test]
fn a_websocket_gets_each_frame_once() {
    let mut story = Story::live(1, no_udp(60));
    let mut cost = |size: usize| {
        let sent =
            |story: &Story| story.world.actors[0].link().websocket.as_ref().unwrap().down.bytes;
        let before = sent(&story);
        for id in 0..20 {
            story.client_mut(0).command(&padded(id, size)).unwrap();
            story.run_for(ms(200));
        }
        sent(&story) - before
    };
    let (small, large) = (cost(0), cost(200));
    assert!((3800..4400).contains(&(large - small)), "{small} {large}");
}

#[test]
fn a_websocket_that_stalls_is_soon_live_again_with_little_waiting_in_it() {
    let mut story = Story::live(2, no_udp(60));
    story.run_for(secs(2));
    story.cut(0, secs(3));
    story.run_for(secs(1));
    story.world.actors[0].link().websocket.as_mut().unwrap().up.capture = Some(Vec::new());
    story.watch(0, secs(2), |runner| runner.inputs[0] = note(runner.inputs[0].id + 1));
    let sent = story.world.actors[0].link().websocket.as_mut().unwrap().up.capture.take().unwrap();
    let sealed = sent.iter().filter(|datagram| datagram[0] >= 0x80).count();
    assert!(sealed <= 10, "{sealed}");
    story.run_for(secs(1));
    assert_eq!(story.status(0), Status::Live);
    story.finish();
}

#[test]
fn a_download_falls_back_in_the_middle() {
    let mut story = Story::live(1, rtt(10));
    (0..20).for_each(|id| story.client_mut(0).command(&padded(id, 8000)).unwrap());
    story.run_for(secs(12));
    story.finish();
    let wire = story.world.wire(both(100));
    let mut download = Download::new(wire.clone(), "room", None).unwrap();
    let file = loop {
        story.run_for(ms(5));
        wire.state().now = story.world.now;
        wire.state().conditions.blocks_udp = download.progress().0 > 20_000;
        if let Some(file) = download.poll().unwrap() {
            break file;
        }
    };
    assert_eq!(file, story.store.files()[0]);
    assert!(wire.state().down.bytes < file.len() as u64);
}

/// A name with a second relay behind it, which has no matches and answers at once.
struct TwoRelays {
    wire: Wire,
    other: Arc<Mutex<Relay>>,
    answers: Vec<Vec<u8>>,
    is_other_first: bool,
}

impl TwoRelays {
    const OTHER: Endpoint = Endpoint { url: 1, ..Wire::UDP };
    const OTHER_SOURCE: Endpoint = Endpoint { url: 2, ..Wire::UDP };

    fn new(wire: Wire, is_other_first: bool) -> Self {
        let other = Relay::new(Config::default(), MemoryStore::default(), [9; 32], secs(1));
        Self { wire, other: Arc::new(other.into()), answers: Vec::new(), is_other_first }
    }
}

impl Transport for TwoRelays {
    fn now(&self) -> Time {
        self.wire.now()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.wire.seed()
    }

    fn receive(&mut self, _: &mut [u8]) -> Option<usize> {
        unreachable!()
    }

    fn send(&mut self, _: &[u8]) {
        unreachable!()
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        if self.is_other_first {
            vec![Self::OTHER, Wire::UDP]
        } else {
            vec![Wire::UDP, Self::OTHER]
        }
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        let Some(answer) = self.answers.pop() else { return self.wire.receive_from(buffer) };
        buffer[..answer.len()].copy_from_slice(&answer);
        // As a relay does that does not answer from the address that was called.
        Some((answer.len(), Self::OTHER_SOURCE))
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        if to != Self::OTHER && to != Self::OTHER_SOURCE {
            return self.wire.send_to(to, datagram);
        }
        let (now, mut other) = (self.now(), self.other.lock().unwrap());
        other.handle(now, self.wire.state().address, datagram);
        other.advance(now);
        other.send(|all| all.for_each(|(_, it)| self.answers.insert(0, it.to_vec())));
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.send_to(to, datagram);
    }
}

/// Starts a client behind such a name, and returns the other relay.
fn join_two(story: &mut Story, join: Join, is_other_first: bool) -> Arc<Mutex<Relay>> {
    let client = story.join(join.clone(), rtt(40));
    let transport = TwoRelays::new(story.world.actors[client].wire.clone(), is_other_first);
    let other = Arc::clone(&transport.other);
    *story.client_mut(client) =
        Client::with_transport(transport, join, story.assets.clone()).unwrap();
    other
}

#[test]
fn another_relays_no_such_match_does_not_end_a_player_whose_own_is_out_of_reach() {
    for outage in [ms(700), secs(8)] {
        let mut story = Story::new();
        let other = join_two(&mut story, player(0, 1), false);
        story.until_status(0, &Status::Live);
        story.cut(0, outage);
        story.run_for(outage + secs(2));
        assert_eq!(other.lock().unwrap().counters().refusals, 1);
        assert_eq!(story.status(0), Status::Live);
        story.finish();
    }
}

#[test]
fn a_spectator_finds_the_relay_that_has_the_room_or_is_refused_by_both() {
    let mut story = Story::live(1, rtt(40));
    join_two(&mut story, Join::new("room", "s").spectate(), true);
    story.until_status(1, &Status::Live);

    let began = story.world.now;
    join_two(&mut story, Join::new("elsewhere", "s").spectate(), true);
    assert_eq!(story.ending(2), Ending::Refused(Refusal::NoSuchRoom));
    assert!(story.world.now.since(began) < secs(1));
}

#[test]
fn a_refusal_stands_soon_if_the_other_addresses_never_answer() {
    let mut story = Story::new();
    join_two(&mut story, Join::new("room", "s").spectate(), true);
    story.cut(0, secs(60));
    assert_eq!(story.ending(0), Ending::Refused(Refusal::NoSuchRoom));
    assert!(story.world.now.since(Time::ZERO) < secs(2));
}
