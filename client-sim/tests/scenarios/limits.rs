//! A room's limits: just inside each works, and just past it is refused at once.

use framelock::Hash;
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::{MAX_COMMAND, MAX_INPUT, MAX_SEATS, MAX_SNAPSHOT, MAX_SPECTATORS};
use framelock_protocol::message::{Close, StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::{Found, Packer, Wanted};

use crate::raw_client::{RawClient, request};
use crate::story::*;

/// The cap is on the relay and all of its clients together.
fn within_megabytes(cap: u64, story: impl FnOnce()) {
    let peak = allocation_counter::measure(story).bytes_max;
    assert!(peak < cap << 20, "{peak}");
}

#[test]
fn a_room_seats_128_players() {
    within_megabytes(64, || {
        let (mut story, seats) = (Story::new(), MAX_SEATS.into());
        (0..seats).for_each(|index| _ = story.join(player(index, seats), rtt(0)));
        story.until_status(seats - 1, &Status::Live);
        let (began, extra) = (story.world.now, story.join(player(seats, seats), rtt(0)));
        assert_eq!(story.ending(extra), Ending::Refused(Refusal::RoomFull { seats: MAX_SEATS }));
        assert!(story.world.now.since(began) < ms(100));
        story.finish();
    });
}

#[test]
fn a_room_takes_1000_spectators() {
    within_megabytes(48, || {
        let mut story = Story::new();
        story.seat(player(0, 2), rtt(0));
        let mut watch = |index: u16| {
            let (role, instance) = (Role::Spectator, u64::from(index).to_le_bytes());
            let mut raw = RawClient::connect(&mut story, "room");
            raw.say(
                &mut story,
                &ToRelay::Join(JoinRequest { role, instance, ..request(2) }.into()),
            );
            raw.closed
        };
        assert!((0..MAX_SPECTATORS).all(|index| watch(index).is_none()));
        let refusal = Refusal::NoMoreSpectators(MAX_SPECTATORS);
        assert_eq!(watch(MAX_SPECTATORS), Some(Close::Refused(refusal)));
    });
}

#[test]
fn an_input_has_64_bytes_and_a_command_8_kib() {
    within_megabytes(2, || {
        let (mut story, mut raw) = RawClient::among(1);
        for (id, size) in [(7, MAX_INPUT), (8, MAX_INPUT + 1)] {
            // One change, at frame 0, to a note with this id.
            let head = [4, 0, 0, 0, 1, 0, size as u8, id, size as u8 - 2];
            raw.send(&mut story, &[&head, &vec![0; size - 2][..]].concat());
            story.run_for(ms(150));
        }
        assert!(story.frame_of(0, &Line::Held(Seat(1), 7)).is_some());
        assert_eq!(
            (story.frame_of(0, &Line::Held(Seat(1), 8)), story.world.counters().malformed),
            (None, 1)
        );
        for (number, size) in [(0, MAX_COMMAND), (1, MAX_COMMAND + 1)] {
            let payload = framelock_protocol::codec::encode(&padded(number, size - 4)).unwrap();
            let (frame, sight) = Default::default();
            assert_eq!((payload.len(), &raw.closed), (size, &None));
            raw.say(&mut story, &ToRelay::Command { number, frame, sight, payload });
            (0..3).for_each(|_| raw.exchange(&mut story));
        }
        assert!(matches!(raw.closed, Some(Close::Violation(_))));
        story.finish();
        assert_eq!(story.commands(0, 1), [0]);
    });
}

#[test]
fn a_snapshot_has_16_mib_and_the_relay_never_unpacks_it_whole() {
    for (size, kept) in [(MAX_SNAPSHOT, 1), (MAX_SNAPSHOT + 1, 0)] {
        let zeros = vec![0; size];
        let hash = Hash::of_bytes(&zeros);
        let mut pieces: Vec<_> = Packer::new(&zeros[..MAX_SNAPSHOT]).unwrap().collect();
        // `Packer` refuses the larger state, so its last piece is packed apart.
        pieces.pop();
        let whole = pieces.len() * 16_000;
        pieces.extend(Packer::new(&zeros[whole..]).unwrap());
        within_megabytes(2, || {
            let mut story = Story::new();
            let mut raw = RawClient::connect(&mut story, "room");
            for message in [ToRelay::Join(request(1).into()), ToRelay::Ready] {
                raw.say(&mut story, &message);
            }
            let (ticket, state) = until_wanted(&mut story, &mut raw, hash);
            raw.say(&mut story, &ToRelay::Offer(ticket, Some(Found { state, same: None })));
            pieces.into_iter().for_each(|it| raw.say(&mut story, &ToRelay::Piece(ticket, it)));
            raw.exchange(&mut story);
            assert!(raw.heard.contains(&ToClient::Want(ticket, None)));
            assert_eq!(story.world.counters().snapshots, kept);
        });
    }
}

/// Reports `hash` at each checkpoint, until the relay asks for that state.
fn until_wanted(story: &mut Story, raw: &mut RawClient, hash: Hash) -> (u32, StateHash) {
    for checkpoint in (60..3600).step_by(60) {
        while story.closed() < checkpoint {
            raw.hold(story, &[]);
            if let Some(&ToClient::Want(ticket, Some(Wanted::State(state)))) = raw.heard.last() {
                return (ticket, state);
            }
        }
        raw.say(story, &ToRelay::Hash(StateHash { frames: FrameNumber(checkpoint), hash }));
    }
    panic!("no snapshot was wanted");
}
