//! Faults drawn from a seed. After each the fleet is healed, and in the end every match must be one
//! log that its players agree with.

use framelock_relay::DatabaseLink;

use super::world::{Fleet, commands};
use super::{give, jumps};
use crate::story::*;

const ROOMS: usize = 3;
const SEATS: usize = 3;

/// True if the fault may undo play: an owner goes on while another relay has its match.
fn inject(fleet: &mut Fleet, relay: usize) -> bool {
    let length = ms(fleet.rng.below(6000).into());
    match fleet.rng.below(8) {
        0 => fleet.relays[relay].member = None,
        1 => fleet.relays[relay].is_draining = true,
        2 => fleet.relays[relay].frozen_until = fleet.now + length,
        3 => fleet.set_database(DatabaseLink::Down),
        4 => {
            let every = 2 + fleet.rng.below(40);
            fleet.set_database(DatabaseLink::LosesReplies(every));
            fleet.relays[relay].is_draining = true;
            return true;
        }
        5 => {
            fleet.relays[relay].database = DatabaseLink::Down;
            let client = fleet.rng.below(fleet.clients.len() as u32) as usize;
            fleet.clients[client].socket.state().cut_until = fleet.now + length / 2;
            return true;
        }
        6 => {
            fleet.set_database(DatabaseLink::Down);
            fleet.run_for(length / 2);
            fleet.relays[relay].member = None;
        }
        _ => {
            fleet.relays[relay].is_draining = true;
            fleet.run_for(length / 20);
            fleet.relays[relay].member = None;
        }
    }
    false
}

fn run(seed: u64) {
    let mut fleet = Fleet::new(seed);
    for index in 0..ROOMS * SEATS {
        let link =
            [rtt(10), rtt(60), rtt(150), Conditions::new(80, 10, 2.0)][fleet.rng.below(4) as usize];
        let join =
            Join::new(format!("room{}", index / SEATS), format!("p{index}")).seats(SEATS as u8);
        let given = fleet.rng.below(3) as usize;
        fleet.join(given, join, link);
    }
    fleet.until_live();
    let (mut given, mut may_rewind) = (0, false);
    for _ in 0..3 {
        let room = format!("room{}", fleet.rng.below(ROOMS as u32));
        let owner = fleet.owners(&room)[0];
        fleet.start_relay();
        give(&mut fleet, given..given + 30);
        may_rewind |= inject(&mut fleet, owner);
        let count = 30 + fleet.rng.below(200);
        give(&mut fleet, given + 30..given + count);
        given += count;
        fleet.set_database(DatabaseLink::Up);
        fleet.run_for(secs(7));
        fleet.until_live();
    }
    assert_eq!(fleet.playing().count(), ROOMS * SEATS);
    let replays = fleet.finish(ROOMS);
    assert!(may_rewind || jumps(&fleet) == 0);
    for ids in replays.iter().flat_map(|it| (0..SEATS as u8).map(|seat| commands(it, seat))) {
        assert!(ids.is_sorted_by(|a, b| a < b), "a command landed twice");
        assert!(jumps(&fleet) > 0 || ids.len() == given as usize, "a command was lost");
    }
}

fn run_all(seeds: std::ops::Range<u64>) {
    let failed: Vec<_> =
        seeds.filter(|&seed| std::panic::catch_unwind(|| run(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0]);
}

#[test]
fn matches_survive_the_faults_of_24_seeds() {
    run_all(0..24);
}

#[test]
#[ignore = "it takes minutes, so .ci/slow runs it"]
fn matches_survive_the_faults_of_1000_seeds() {
    run_all(0..1000);
}
