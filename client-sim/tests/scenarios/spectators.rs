//! Those who watch.

use framelock::{Audience, CommandError, MessageError, PauseError};
use framelock_protocol::join::{Epoch, JoinRequest, Pace, Resume, Role};
use framelock_protocol::live::Uplink;
use framelock_protocol::message::{Close, ToRelay};

use crate::raw_client::{RawClient, request};
use crate::story::*;

fn spectator() -> Join {
    Join::new("room", "fan").spectate()
}

fn delayed(seconds: u64) -> Story {
    Story::new().filled_with(2, rtt(50), |join| join.spectator_delay(secs(seconds)))
}

fn watching(story: &mut Story, change: impl FnOnce(&mut JoinRequest)) -> RawClient {
    let (mut raw, mut request) = (RawClient::connect(story, "room"), request(2));
    request.role = Role::Spectator;
    change(&mut request);
    raw.say(story, &ToRelay::Join(request.into()));
    raw
}

#[test]
fn a_spectator_sees_the_same_match_and_changes_nothing_in_it() {
    let mut story = Story::new();
    story.seat(player(0, 2), lossy());
    let fan = story.join(spectator().predict(10), lossy());
    story.run_for(secs(1));
    story.seat(player(1, 2), lossy());
    story.until_status(fan, &Status::Live);
    story.client_mut(0).command(&note(1)).unwrap();
    story.client_mut(0).say(Audience::All, "tactics").unwrap();
    let client = story.client_mut(fan);
    assert_eq!((client.seat(), client.command(&note(2))), (None, Err(CommandError::NotAPlayer)));
    assert_eq!(client.say(Audience::All, "hi"), Err(MessageError::NotAPlayer));
    assert_eq!(client.pause(), Err(PauseError::NotAllowed));
    story.cut(fan, secs(12));
    story.run_for(secs(13));
    story.finish();
    let seen = |client| {
        story.events(client).iter().map(|it| (it.frame, it.what.clone())).collect::<Vec<_>>()
    };
    assert_eq!(seen(fan), seen(0));
    assert!(story.world.actors[fan].runner.trace.as_ref().unwrap().messages.is_empty());
}

#[test]
fn the_relay_expels_a_spectator_that_sends_input() {
    let mut story = Story::live(1, rtt(0));
    let mut raw = watching(&mut story, |_| {});
    raw.hold(&mut story, &[4, 0]);
    assert!(
        matches!(raw.closed, Some(Close::Violation(cause)) if cause.starts_with("only a player"))
    );
}

#[test]
fn a_spectator_creates_no_room_and_a_room_takes_only_so_many() {
    let mut story = Story::new();
    story.join(spectator(), rtt(10));
    assert_eq!(
        (story.ending(0), story.world.relay.rooms()),
        (Ending::Refused(Refusal::NoSuchRoom), 0)
    );

    story.seat(player(0, 1).spectators(1), rtt(10));
    let first = story.join(spectator(), rtt(10));
    story.until_status(first, &Status::Live);
    let second = story.join(spectator(), rtt(10));
    assert_eq!(story.ending(second), Ending::Refused(Refusal::NoMoreSpectators(1)));
    story.client_mut(first).leave();
    story.ending(first);
    let third = story.join(spectator(), rtt(10));
    story.until_status(third, &Status::Live);
}

#[test]
fn a_delayed_spectator_gets_an_old_snapshot_stays_behind_and_sees_the_end_at_its_own_pace() {
    let mut story = delayed(30);
    story.run_for(secs(70));
    let fan = story.join(spectator(), lossy());
    story.until_status(fan, &Status::Live);
    assert_eq!(story.stats(fan).simulated_from.0, 2100);
    story.run_for(secs(5));
    assert!((1800..1820).contains(&(story.closed() - story.frames(fan))));

    story.client_mut(0).command(&note(WIN)).unwrap();
    story.ending(0);
    story.watch(fan, secs(29), |runner| assert_eq!(runner.client.status(), Status::Live));
    assert!(matches!(story.ending(fan), Ending::Finished(_)));
    assert_eq!(story.frames(fan), story.frames(0));
    assert!(story.stats(fan).longest_stall < ms(150), "{:?}", story.stats(fan));
}

#[test]
fn a_spectator_who_comes_before_the_delay_has_passed_is_told_how_long_it_is() {
    let mut story = delayed(30);
    let fan = story.join(spectator(), rtt(50));
    story.run_for(secs(10));
    assert!(
        matches!(story.status(fan), Status::Starting(left) if (19..=20).contains(&left.as_secs()))
    );
}

#[test]
fn no_claim_and_no_download_gets_a_spectator_past_the_delay() {
    let mut story = delayed(20);
    story.run_for(secs(40));
    let (match_id, present) = (story.replay().header().match_id, FrameNumber(story.closed()));
    let pace =
        Pace { simulated: FrameNumber(0), step_micros: u32::MAX, until: FrameNumber(u32::MAX) };
    let mut raw = watching(&mut story, |request| {
        request.resume =
            Some(Resume { match_id, seat: None, epoch: Epoch(0), received: Some(present) });
        request.pace = Some(pace);
    });
    for round in 0..2000 {
        let mut plaintext = Vec::new();
        let received = FrameNumber(story.closed() - round % 1500);
        Uplink { received, missing: u32::MAX, copies: 10, ..Uplink::default() }
            .encode(&mut plaintext);
        raw.send(&mut story, &plaintext);
        raw.say(&mut story, &ToRelay::Behind(pace));
        assert!(raw.seen + 1200 <= story.closed());
    }
    assert!(raw.seen + 1203 > story.closed());

    for match_id in [None, Some(match_id)] {
        let mut raw = RawClient::connect(&mut story, "room");
        raw.say(
            &mut story,
            &ToRelay::Fetch {
                room: "room".into(),
                match_id,
                from: 0,
                token: None,
                features: Default::default(),
            },
        );
        assert_eq!(raw.closed, Some(Close::Refused(Refusal::Delayed)));
    }
    // Another route could lead to a worker that does not know the room.
    let mut raw = RawClient::connect(&mut story, "elsewhere");
    raw.say(
        &mut story,
        &ToRelay::Fetch {
            room: "room".into(),
            match_id: None,
            from: 0,
            token: None,
            features: Default::default(),
        },
    );
    assert!(matches!(raw.closed, Some(Close::Violation(_))));
}

#[test]
fn two_hundred_spectators_at_once_cause_one_snapshot_and_no_late_frame() {
    let mut story = Story::colony(50_000).filled_with(2, rtt(50), |join| join.desync_memory(0));
    story.run_for(secs(55));
    let before = story.world.counters().snapshots;
    for _ in 0..200 {
        let fan = story.join(spectator().desync_memory(0), rtt(50));
        story.world.actors[fan].link().step_cost = ms(1);
    }
    story.run_for(secs(4));
    for fan in 2..202 {
        assert_eq!((story.status(fan), story.stats(fan).simulated_from.0), (Status::Live, 3300));
    }
    assert_eq!((story.world.counters().snapshots - before, story.world.counters().slips), (1, 0));
    assert!((0..2).all(|player| story.stats(player).longest_stall < ms(35)));
}
