//! Getting a seat, and starting together.

use framelock::ConnectError;
use framelock_protocol::link::PROTOCOL_VERSION;

use crate::story::*;

#[test]
fn everyone_counts_down_to_one_instant_whatever_their_link() {
    let mut story = Story::new();
    for (index, round_trip) in [10, 150, 400].into_iter().enumerate() {
        let client = story.seat(player(index, 3).countdown(secs(3)), rtt(round_trip));
        story.world.actors[client].draw_at(500);
    }
    story.run_for(secs(2));
    let lefts = [0, 1, 2].map(|client| match story.status(client) {
        Status::Starting(left) => left,
        other => panic!("{other:?}"),
    });
    let took = story.until(|world| world.relay.counters().frames > 0);
    assert!(lefts.iter().all(|left| left.abs_diff(took) < ms(5)), "{lefts:?} {took:?}");
    story.finish();
    assert!((0..3).all(|seat| story.presences(0, seat)[0] == (0, Presence::Live)));
}

#[test]
fn a_client_has_the_setup_before_it_loads_and_nothing_ticks_until_all_have() {
    let mut story = Story::new();
    story.seat(player(0, 2).options([1, 2]).tick_rate(30), rtt(50));
    story.run_for(secs(5));
    assert_eq!(story.status(0), Status::WaitingForPlayers);
    story.join(player(1, 9).team(3).loadout("axe").wait_for_loading(), rtt(50));
    story.until_status(1, &Status::Loading);

    let header = story.client(1).header().unwrap().clone();
    let settings = &header.settings;
    assert_eq!(
        (settings.seats, settings.tick_rate.hz(), &settings.options[..]),
        (2, 30, &[1, 2][..])
    );
    let own = header.players[1].clone().unwrap();
    assert_eq!((&own.name[..], own.team, &own.loadout[..]), ("p1", 3, &b"axe"[..]));
    // It loads without drawing, for longer than the heartbeat timeout.
    story.freeze(1, secs(15));
    story.run_for(secs(15));
    assert_eq!(story.closed(), 0);
    story.client_mut(1).ready();
    assert!(story.until_status(0, &Status::Live) < secs(1));
    story.finish();
}

#[test]
fn the_rest_start_without_one_who_never_loads_and_the_seat_stays_open() {
    let mut story = Story::new();
    story.seat(player(0, 2), rtt(50));
    story.seat(player(1, 2).wait_for_loading(), rtt(50));
    assert_eq!(story.until_status(0, &Status::Live).as_secs(), 30);
    story.run_for(secs(5));
    assert_eq!(story.presences(0, 1), []);

    story.client_mut(1).ready();
    story.until_status(1, &Status::Live);
    story.finish();
    assert!(story.presences(0, 1).iter().any(|&(_, presence)| presence == Presence::Live));
}

#[test]
fn one_who_arrives_after_the_ready_timeout_joins_in_a_frame() {
    let mut story = Story::new();
    story.seat(player(0, 2), rtt(50));
    story.until_status(0, &Status::Live);
    story.run_for(secs(3));
    story.join(player(1, 2), rtt(50));
    story.run_for(secs(1));
    story.finish();
    let joined = Line::Joined(Seat(1), "p1".into());
    assert!(story.frame_of(0, &joined) > Some(180));
    assert_eq!(story.frame_of(0, &joined), story.frame_of(1, &joined));
}

#[test]
fn a_seat_given_up_before_the_match_goes_to_the_next_player() {
    let mut story = Story::new();
    story.seat(player(0, 3), rtt(50));
    story.seat(player(1, 3), rtt(50));
    story.client_mut(0).leave();
    assert_eq!(story.ending(0), Ending::Left);
    story.seat(player(2, 3), rtt(50));
    story.seat(player(3, 3), rtt(50));
    assert_eq!(story.client(2).seat(), Some(Seat(0)));
    story.finish();
}

#[test]
fn a_room_that_empties_before_its_match_leaves_nothing_behind() {
    let mut story = Story::new();
    story.seat(player(0, 2), rtt(50));
    story.crash(0);
    story.run_for(secs(11));
    assert_eq!((story.world.relay.rooms(), story.store.files().len()), (0, 0));
}

#[test]
fn everyone_sees_a_leave_on_the_same_frame() {
    for frame in [0, 300] {
        let mut story = Story::new();
        let leaver = story.seat(player(0, 3), lossy());
        story.client_mut(leaver).leave_at(FrameNumber(frame));
        story.join(player(1, 3), rtt(10));
        story.join(player(2, 3), Conditions::new(300, 30, 10.0));
        assert_eq!(story.ending(leaver), Ending::Left);
        story.finish();
        let left = Line::Presence(Seat(0), Presence::Left(LeaveReason::Quit));
        assert_eq!([1, 2].map(|client| story.frame_of(client, &left)), [Some(frame); 2]);
    }
}

#[test]
fn a_dropped_client_leaves_at_once() {
    let mut story = Story::live(2, rtt(50));
    story.world.actors.pop();
    story.run_for(ms(300));
    assert_eq!(story.presences(0, 1)[1].1, Presence::Left(LeaveReason::Quit));
}

#[test]
fn other_rules_or_assets_are_refused_with_both_named() {
    let mut story = Story::live(1, rtt(50));
    let wire = story.world.wire(rtt(50));
    let map = framelock_arena::Map::standard();
    let mut arena =
        Client::<framelock_arena::Arena>::with_transport(wire.clone(), player(0, 1), map).unwrap();
    assert_eq!(
        run_to_end(&mut story, &wire, &mut arena).to_string(),
        r#"refused: the room plays "ledger/1", and this client plays "arena/1""#
    );

    let wire = story.world.wire(rtt(50));
    let mut modded = Client::<Ledger>::with_transport(wire.clone(), player(0, 1), 1).unwrap();
    let Ending::Refused(Refusal::OtherAssets { room, client }) =
        run_to_end(&mut story, &wire, &mut modded)
    else {
        panic!("{:?}", modded.status())
    };
    assert_eq!([room, client], [0_u8, 1].map(|assets| framelock::Hash::of(&assets).unwrap()));
    assert_eq!(story.status(0), Status::Live, "a refused join does not take the seat");
}

fn run_to_end<G: Game>(
    story: &mut Story,
    wire: &framelock_sim::internals::Wire,
    client: &mut Client<G>,
) -> Ending {
    for _ in 0..100 {
        story.run_for(ms(10));
        wire.state().now = story.world.now;
        if let Status::Ended(ending) = client.update(&Default::default()).status {
            return ending;
        }
    }
    panic!("{:?}", client.status())
}

#[test]
fn another_protocol_version_is_refused_with_both_named() {
    let mut story = Story::new();
    story.join(player(0, 1), rtt(50));
    story.until(|world| world.actors[0].link().up.bytes > 0);
    let later = story.world.now + ms(25);
    // The relay answers a hello from the future; the client is then shown a relay from the past.
    let mut hello = story.world.actors[0].link().up.receive(later).unwrap();
    hello[6..8].copy_from_slice(&999_u16.to_le_bytes());
    let (now, address) = (story.world.now, story.world.new_address());
    story.world.relay.handle(now, address, &hello);
    let mut answer = story.world.relay.send(|datagrams| datagrams.next().unwrap().1.to_vec());
    assert_eq!(answer[10..], *[PROTOCOL_VERSION.to_le_bytes(); 2].as_flattened());
    answer[10..].copy_from_slice(&[7, 0, 9, 0]);
    story.world.actors[0].link().down.send(now, &rtt(0), &answer);
    assert_eq!(
        story.ending(0).to_string(),
        "refused: this client speaks protocol version 1, and the relay versions 7 to 9"
    );
}

#[test]
fn a_full_room_refuses_one_more() {
    let mut story = Story::live(2, rtt(50));
    let late = story.join(player(2, 2), lossy());
    assert_eq!(story.ending(late), Ending::Refused(Refusal::RoomFull { seats: 2 }));
    story.finish();
}

#[test]
fn a_join_outside_the_limits_fails_before_any_datagram() {
    let cases = [
        (Join::new("", "a"), "the room's name is empty"),
        (Join::new("r", "x".repeat(65)), "the player's name is 65 bytes long; the limit is 64"),
        (Join::new("r", "a\nb"), "the player's name holds a control character"),
        (Join::new("r", "a").seats(129), "a room has 1 to 128 seats, not 129"),
        (Join::new("r", "a").tick_rate(0), "the tick rate is 0, not 1 to 144"),
    ];
    for (join, message) in cases {
        let error = Story::new().world.start(join, rtt(0)).err().unwrap();
        assert!(matches!(error, ConnectError::Invalid(_)));
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn rooms_do_not_mix() {
    let mut story = Story::new();
    for room in ["a", "b", "../名前"] {
        let client = story.seat(Join::new(room, "same name").seats(1), rtt(20));
        story.client_mut(client).command(&note(client as u32)).unwrap();
    }
    story.run_for(secs(2));
    assert!((0..3).all(|client| story.commands(client, 0) == [client as u32]));
    assert_eq!(story.store.files().len(), 3);
}

#[test]
fn a_host_that_sleeps_while_the_seats_fill_keeps_its_room_and_its_seat() {
    let mut story = Story::new();
    let mut config = framelock_relay::Config::default();
    config.host = Some(("room".into(), "p0".into()));
    story.world.relay = framelock_relay::Relay::new(config, story.store.clone(), [1; 32], secs(1));
    story.seat(player(0, 3), rtt(0));
    story.client_mut(0).suspend();
    story.run_for(secs(15));
    story.seat(player(1, 3), rtt(50));
    story.client_mut(0).resume();
    story.seat(player(2, 3), rtt(50));
    story.until_status(0, &Status::Live);
    assert_eq!([0, 1, 2].map(|it| story.client(it).seat().unwrap().0), [0, 1, 2]);
    story.finish();
}
