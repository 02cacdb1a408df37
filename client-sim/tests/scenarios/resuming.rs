//! A recorded match that goes on as a new live one.

use framelock::{Playback, ReplayError};

use crate::story::*;

/// A match of three in which each gave a command and holds an input, stopped at frame 700.
fn recorded() -> Playback<Ledger> {
    let mut story = Story::live(3, rtt(20));
    for client in 0..3 {
        story.client_mut(client).command(&note(1)).unwrap();
        story.hold(client, note(5));
    }
    story.run_for(secs(15));
    story.finish();
    let mut playback = story.replay().play::<Ledger>(0).unwrap();
    playback.seek(FrameNumber(700)).unwrap();
    playback
}

#[test]
fn only_the_creator_needs_the_recording_and_old_names_get_their_seats() {
    let (playback, mut story) = (recorded(), Story::new());
    story.seat(player(2, 9).continuing(&playback).unwrap(), lossy());
    story.seat(player(1, 9), lossy());
    story.seat(Join::new("room", "stranger").predict(8), lossy());
    (0..3).for_each(|client| _ = story.until_status(client, &Status::Live));
    assert_eq!([0, 1, 2].map(|client| story.client(client).seat().unwrap().0), [2, 1, 0]);
    (0..3).for_each(|client| story.client_mut(client).command(&note(2)).unwrap());
    story.run_for(secs(20));
    story.restart_relay(ms(500));
    let fan = story.join(player(5, 9).spectate().without_snapshots(), lossy());
    story.finish();

    assert_eq!((0..3).map(|seat| story.commands(fan, seat)).collect::<Vec<_>>(), [[2]; 3]);
    assert_eq!(story.frame_of(fan, &Line::Held(Seat(0), 0)), Some(700));
    assert_eq!(story.frames(1), story.client(1).view().unwrap().confirmed.current.steps);
    let replay = story.replay();
    assert_eq!(replay.header().origin.unwrap().match_id, playback.replay().header().match_id);
    let mut again = replay.play::<Ledger>(0).unwrap();
    for (to, from, reached) in [(1700, 1620, 1700), (0, 700, 700)] {
        again.seek(FrameNumber(to)).unwrap();
        assert_eq!((again.simulated_from().0, again.simulation().frames().0), (from, reached));
    }
}

#[test]
fn a_match_whose_creator_vanishes_with_the_state_never_begins_and_says_so() {
    let (playback, mut story) = (recorded(), Story::new());
    story.seat(player(0, 3).continuing(&playback).unwrap(), rtt(20));
    story.seat(player(1, 3), rtt(20));
    story.crash(0);
    story.seat(player(2, 3), rtt(20));
    story.run_for(secs(35));
    assert_eq!(story.status(1), Status::WaitingForPlayers);
    assert_eq!(story.ending(1), Ending::MatchOver(EndReason::Abandoned));
    assert!(matches!(
        story.replay().play::<Ledger>(0),
        Err(ReplayError::NoOrigin(FrameNumber(700)))
    ));
}

#[test]
fn a_room_whose_creator_leaves_with_the_state_before_it_is_full_turns_the_others_away() {
    let (playback, mut story) = (recorded(), Story::new());
    story.seat(player(0, 3).continuing(&playback).unwrap(), rtt(20));
    story.seat(player(1, 3), rtt(20));
    story.client_mut(0).leave();
    assert_eq!(
        (story.ending(1), story.world.relay.rooms()),
        (Ending::Refused(Refusal::NoOrigin), 0)
    );
}
