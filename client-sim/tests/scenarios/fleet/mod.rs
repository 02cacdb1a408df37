//! A fleet: matches that are routed to their relay, and that outlive it.

mod faults;
mod forgery;
mod world;

use framelock::Pausers;
use framelock_relay::DatabaseLink;

use crate::story::*;
use world::{Fleet, address, commands};

/// Every player gives the commands `ids`, 20 ms apart.
fn give(fleet: &mut Fleet, ids: std::ops::Range<u32>) {
    for id in ids {
        fleet.playing().for_each(|it| _ = it.runner.client.command(&note(id)));
        fleet.run_for(ms(20));
    }
}

fn jumps(fleet: &Fleet) -> u32 {
    fleet.clients.iter().map(|it| it.runner.trace.as_ref().unwrap().jumps).sum()
}

/// A client that cannot follow a room, as one of the first release cannot.
fn join_fixed(fleet: &mut Fleet, relay: usize, join: Join) -> usize {
    let socket = fleet.socket(relay, rtt(20));
    socket.state().follows_fleets = false;
    fleet.join_with(socket, join)
}

fn ending(fleet: &mut Fleet, client: usize) -> Ending {
    fleet.until(|it| it.clients[client].runner.has_ended());
    let Status::Ended(ending) = fleet.client(client).status() else { unreachable!() };
    ending
}

#[test]
fn players_who_dial_different_relays_at_once_meet_in_one_room() {
    let mut fleet = Fleet::new(1);
    (0..3).for_each(|index| _ = fleet.join(index, player(index, 3), rtt(40)));
    fleet.until_live();
    assert_eq!(fleet.owners("room").len(), 1);
    fleet.finish(1);
    // The name is free again, on any relay.
    (0..2).for_each(|index| _ = fleet.join(2 - index, player(index, 2), rtt(40)));
    fleet.finish(2);
}

#[test]
fn a_client_that_cannot_follow_plays_on_the_owner_and_is_told_its_address_elsewhere() {
    let mut fleet = Fleet::new(1);
    join_fixed(&mut fleet, 1, player(0, 2));
    fleet.run_for(secs(1));
    let lost = join_fixed(&mut fleet, 0, player(1, 2));
    let cause = format!("the room is on another relay; connect to {}", address(1));
    assert_eq!(ending(&mut fleet, lost), Ending::Refused(Refusal::Invalid(cause)));
    join_fixed(&mut fleet, 1, player(1, 2));
    fleet.finish(1);
}

#[test]
fn a_dead_relays_match_goes_on_within_three_seconds_and_loses_no_frame_or_command() {
    for (seed, link) in (0..12).zip([rtt(20), rtt(100), lossy()].into_iter().cycle()) {
        let mut fleet = Fleet::live(seed, 4, link);
        fleet.run_for(ms(23 * seed));
        give(&mut fleet, 0..20);
        fleet.relays[0].member = None;
        give(&mut fleet, 20..40);
        fleet.run_for(secs(4));
        let stall = fleet.take_stall();
        let replay = fleet.finish(1).remove(0);
        assert!(stall > secs(1) && stall < secs(3), "{seed}: {stall:?}");
        assert_eq!((jumps(&fleet), fleet.database.adoptions()), (0, 1), "{seed}");
        assert!((0..4).all(|seat| commands(&replay, seat) == Vec::from_iter(0..40)), "{seed}");
    }
}

#[test]
fn a_relay_that_comes_back_at_once_goes_on_with_its_match_even_for_a_client_that_cannot_follow() {
    let mut fleet = Fleet::new(1);
    fleet.join(0, player(0, 2), rtt(40));
    join_fixed(&mut fleet, 0, player(1, 2));
    fleet.until_live();
    fleet.run_for(secs(1));
    fleet.restart_relay(0);
    fleet.run_for(secs(4));
    assert!(fleet.take_stall() < secs(3) && fleet.owners("room") == [0]);
    fleet.finish(1);
}

#[test]
fn a_fallback_that_has_just_started_gives_the_match_to_an_older_relay() {
    for new in [1, 2] {
        let mut fleet = Fleet::live(1, 3, rtt(40));
        fleet.relays[0].member = None;
        fleet.run_for(ms(500));
        fleet.restart_relay(new);
        fleet.run_for(secs(4));
        assert!(fleet.take_stall() < secs(3) && fleet.owners("room") == [3 - new]);
        assert_eq!(jumps(&fleet), 0);
    }
}

#[test]
fn a_client_whose_match_no_relay_can_adopt_gives_up() {
    let mut fleet = Fleet::live(1, 1, rtt(40));
    fleet.set_database(DatabaseLink::Down);
    fleet.relays[0].member = None;
    assert!(matches!(ending(&mut fleet, 0), Ending::Unreachable(_)));
}

#[test]
fn a_kick_a_pause_a_spectator_and_a_referee_carry_over() {
    let mut fleet = Fleet::new(1);
    let join = |index| player(index, 3).pausing(Pausers::Anyone, secs(100));
    for index in 0..3 {
        fleet.join(0, join(index), rtt(40));
        fleet.run_for(ms(500));
    }
    fleet.join(1, join(7).spectate(), rtt(40));
    fleet.join(2, join(8).referee(), rtt(40));
    fleet.until_live();
    fleet.backend(0, |it| it.kick("room", "p2")).unwrap().unwrap();
    fleet.client(0).pause().unwrap();
    fleet.run_for(secs(1));
    fleet.relays[0].member = None;
    fleet.run_for(secs(4));
    assert!(matches!(fleet.client(1).status(), Status::Paused { by: Seat(0), .. }));
    let owner = fleet.owners("room")[0];
    let room = fleet.backend(owner, |it| it.room("room")).unwrap().unwrap();
    assert_eq!((&room["spectators"], &room["referee"]), (&1.into(), &"p8".into()));
    let kicked = fleet.join(1, join(2), rtt(40));
    assert_eq!(ending(&mut fleet, kicked), Ending::Refused(Refusal::Kicked));
    fleet.client(0).unpause().unwrap();
    fleet.until_live();
    fleet.client(0).command(&note(WIN)).unwrap();
    assert!([0, 1, 3, 4].iter().all(|&it| matches!(ending(&mut fleet, it), Ending::Finished(_))));
}

#[test]
fn a_drain_stalls_for_250_ms_and_two_round_trips_at_most_and_all_relays_can_be_replaced() {
    for round_trip in [10, 80, 200] {
        let mut fleet = Fleet::live(round_trip, 4, rtt(round_trip));
        fleet.take_stall();
        for old in 0..3 {
            fleet.start_relay();
            fleet.relays[old].is_draining = true;
            give(&mut fleet, 150 * old as u32..150 * (old as u32 + 1));
            assert!(fleet.relays[old].member.is_none());
        }
        let stall = fleet.take_stall();
        assert!(stall <= ms(250 + 2 * round_trip), "{round_trip}: {stall:?}");
        let replay = fleet.finish(1).remove(0);
        assert_eq!((jumps(&fleet), fleet.database.adoptions()), (0, 0));
        assert!((0..4).all(|seat| commands(&replay, seat) == Vec::from_iter(0..450)));
    }
}

#[test]
fn a_room_that_is_still_filling_moves_in_a_drain_and_is_made_again_after_a_death() {
    for is_drain in [true, false] {
        let mut fleet = Fleet::new(1);
        fleet.join(0, player(0, 2), rtt(40));
        fleet.run_for(secs(1));
        fleet.relays[0].is_draining = true;
        fleet.relays[0].member.take_if(|_| !is_drain);
        fleet.run_for(secs(4));
        assert_eq!((fleet.relays[0].member.is_none(), fleet.owners("room").len()), (true, 1));
        fleet.join(1, player(1, 2), rtt(40));
        assert_eq!(fleet.finish(1)[0].header().players.iter().flatten().count(), 2);
    }
}

#[test]
fn a_drain_leaves_a_room_whose_client_cannot_follow_and_sends_new_rooms_elsewhere() {
    let mut fleet = Fleet::new(1);
    join_fixed(&mut fleet, 0, player(0, 1));
    fleet.until_live();
    fleet.relays[0].is_draining = true;
    fleet.join(0, Join::new("other", "p").seats(1), rtt(20));
    fleet.run_for(secs(10));
    assert!(fleet.owners("room") == [0] && matches!(fleet.owners("other")[..], [1 | 2]));
    fleet.finish(2);
}

#[test]
fn a_drain_waits_for_a_player_who_cannot_follow_and_is_reconnecting() {
    let mut fleet = Fleet::new(1);
    fleet.join(0, player(0, 2), rtt(20));
    join_fixed(&mut fleet, 0, player(1, 2));
    fleet.until_live();
    fleet.clients[1].socket.state().cut_until = fleet.now + secs(25);
    fleet.run_for(secs(20));
    fleet.relays[0].is_draining = true;
    fleet.run_for(secs(10));
    assert_eq!((fleet.owners("room"), fleet.client(1).status()), (vec![0], Status::Live));
}

#[test]
fn a_client_that_comes_while_a_move_is_prepared_is_told_of_it() {
    let mut fleet = Fleet::live(1, 1, rtt(200));
    fleet.relays[0].is_draining = true;
    fleet.run_for(ms(300));
    fleet.join(0, player(7, 1).spectate(), rtt(20));
    fleet.run_for(secs(1));
    assert!(fleet.relays[0].member.is_none());
}

#[test]
fn without_the_database_no_frame_is_late_new_rooms_are_refused_and_nothing_is_adopted() {
    let mut fleet = Fleet::live(1, 2, rtt(40));
    fleet.take_stall();
    fleet.set_database(DatabaseLink::Down);
    give(&mut fleet, 0..3000);
    assert!(fleet.take_stall() < ms(60));
    let new = fleet.join(1, Join::new("other", "p"), rtt(20));
    assert_eq!(ending(&mut fleet, new), Ending::Refused(Refusal::FleetUnavailable));
    // The owner is the last to be back, and meanwhile somebody asks for its room.
    (1..3).for_each(|relay| fleet.relays[relay].database = DatabaseLink::Up);
    fleet.run_for(ms(500));
    fleet.join(1, player(7, 2).spectate(), rtt(20));
    fleet.run_for(secs(2));
    fleet.set_database(DatabaseLink::Up);
    let replay = fleet.finish(1).remove(0);
    assert_eq!((fleet.database.adoptions(), commands(&replay, 1).len()), (0, 3000));
}

#[test]
fn a_relay_that_dies_while_the_database_is_down_is_made_up_for_by_its_players() {
    let mut fleet = Fleet::live(1, 2, rtt(40));
    fleet.set_database(DatabaseLink::Down);
    give(&mut fleet, 0..500);
    fleet.relays[0].member = None;
    fleet.run_for(secs(20));
    fleet.set_database(DatabaseLink::Up);
    let replay = fleet.finish(1).remove(0);
    assert_eq!((jumps(&fleet), commands(&replay, 0).len()), (0, 500));
}

#[test]
fn a_frozen_owner_that_wakes_writes_nothing_and_its_last_player_joins_the_others() {
    let mut fleet = Fleet::live(1, 3, rtt(40));
    // This one sleeps through it all, and wakes to the old owner.
    fleet.clients[2].is_killed = true;
    fleet.relays[0].frozen_until = fleet.now + secs(5);
    give(&mut fleet, 0..250);
    assert_eq!(fleet.owners("room").len(), 2);
    fleet.clients[2].is_killed = false;
    fleet.run_for(secs(1));
    assert!(matches!(fleet.owners("room")[..], [1 | 2]));
    assert_eq!(commands(&fleet.finish(1)[0], 0), Vec::from_iter(0..250));
}

#[test]
fn a_client_with_a_bad_link_does_not_take_the_room_from_its_owner() {
    let mut fleet = Fleet::live(1, 2, rtt(40));
    for cut in (500..3000).step_by(130) {
        fleet.clients[0].socket.state().cut_until = fleet.now + ms(cut);
        fleet.run_for(ms(cut + 1500));
        assert_eq!(fleet.client(0).status(), Status::Live, "{cut}");
    }
    assert_eq!((fleet.owners("room"), fleet.database.adoptions()), (vec![0], 0));
}

#[test]
fn a_match_that_nobody_asks_for_still_reaches_the_feed() {
    let mut fleet = Fleet::live(1, 1, rtt(40));
    (fleet.relays[0].member, fleet.clients[0].is_killed) = (None, true);
    fleet.run_for(secs(290));
    assert_eq!(fleet.database.adoptions(), 0);
    fleet.run_for(secs(620));
    let replay = Replay::from_bytes(fleet.database.ended_logs().remove(0)).unwrap();
    assert_eq!(replay.end_reason(), Some(EndReason::Abandoned));
}

#[test]
fn tags_cost_eight_bytes_a_datagram() {
    let mut fleet = Fleet::new(1);
    let clients = [join_fixed(&mut fleet, 0, player(0, 2)), fleet.join(0, player(1, 2), rtt(20))];
    fleet.run_for(secs(5));
    clients.iter().for_each(|&it| fleet.clients[it].socket.state().bytes_down = 0);
    fleet.run_for(secs(10));
    let [plain, tagged] = clients.map(|it| fleet.clients[it].socket.state().bytes_down as f64);
    let frames = 10.0 * f64::from(fleet.client(0).header().unwrap().settings.tick_rate.hz());
    assert!((7.5..8.5).contains(&((tagged - plain) / frames)), "{plain} {tagged}");
}
