//! Local play and replays, in virtual time.

use std::sync::Arc;

use framelock_protocol::limits::MAX_COMMAND;
use framelock_protocol::log::{LogReader, Record};
use framelock_relay::LocalRoom;
use serde::{Deserialize, Serialize};

use super::*;
use crate::event_log::EventLog;
use crate::typed_rules::TypedRules;
use crate::{Client, EndReason, Events, Frame, Game, Outcome, Rng, Seat, Setup, Voting};

/// It adds up the held input, and reports each command. The command 0 wins.
#[derive(Clone, Serialize, Deserialize)]
struct Sum(u32, bool);

impl Game for Sum {
    const ID: &'static str = "sum/1";
    const TICK_RATE: u16 = 20;
    type Input = u32;
    type Command = u32;
    type Event = u32;
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(0, false)
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        self.0 += frame.input(Seat(0));
        for issued in frame.commands() {
            self.1 |= issued.command == 0;
            events.emit(issued.command);
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        self.1.then(Outcome::default)
    }
}

struct Harness(Offline<TypedRules<Sum>>, UpdateContext<TypedRules<Sum>>);

fn rules() -> TypedRules<Sum> {
    TypedRules::new(())
}

impl Harness {
    fn play(join: Join) -> Self {
        Self(
            Offline::play(&join, &rules()).unwrap(),
            UpdateContext::new(rules(), Drawing::default()),
        )
    }

    fn watch(replay: &Replay) -> Self {
        Self(
            Offline::watch(replay.play(()).unwrap().into_runner()),
            UpdateContext::new(rules(), Drawing::default()),
        )
    }

    /// Holds `input` for so many updates of 10 ms, and returns their events.
    fn hold(&mut self, input: u32, updates: u32) -> Vec<u32> {
        self.1.begin(Drawing::default());
        (0..updates).for_each(|_| self.0.advance(Duration::from_millis(10), &[input], &mut self.1));
        self.1.events.events().iter().map(|event| event.what).collect()
    }

    fn command(&mut self, command: u32) {
        let payload = framelock_protocol::codec::encode(&command).unwrap();
        self.0.command(0, Sight::default(), payload).unwrap();
    }

    /// The frames and the sum.
    fn state(&self) -> (u32, u32) {
        let drawn = self.0.scene(Drawing::default()).confirmed.current;
        (drawn.frames().0, drawn.game().0)
    }
}

fn join() -> Join {
    Join::new("room", "ada")
}

#[test]
fn an_input_and_a_command_are_in_the_very_next_frame() {
    let mut client = Harness::play(join());
    client.hold(0, 100);
    client.command(7);
    assert_eq!((client.hold(3, 1), client.state()), (vec![7], (21, 3)));
    assert_eq!(client.1.cues.fired(), client.1.events.events());
}

#[test]
fn time_stands_while_loading_counting_down_paused_or_suspended_and_a_hitch_is_not_made_up() {
    let mut client = Harness::play(join().wait_for_loading().countdown(Duration::from_secs(1)));
    client.hold(1, 500);
    assert_eq!(client.0.status(), Status::Loading);
    client.0.is_loading = false;
    client.hold(1, 50);
    assert!(
        matches!(client.0.status(), Status::Starting(left) if left.as_millis().abs_diff(500) < 2)
    );
    client.hold(1, 148);
    for (is_paused, is_suspended) in [(true, false), (false, true)] {
        (client.0.is_paused, client.0.is_suspended) = (is_paused, is_suspended);
        client.hold(1, 500);
        assert_eq!(client.state(), (20, 20));
    }
    client.0.is_suspended = false;
    client.0.advance(Duration::from_secs(60), &[1], &mut client.1);
    assert_eq!(client.state(), (25, 25));
}

#[test]
fn the_recording_shows_the_same_match_whatever_its_viewer_does() {
    let mut played = Harness::play(join());
    played.hold(2, 250);
    (1..=500).for_each(|command| played.command(command));
    played.0.leave();
    assert_eq!(played.hold(5, 1), (1..=500).collect::<Vec<_>>());
    assert_eq!(played.0.status(), Status::Ended(Ending::Left));

    let mut watched = Harness::watch(&played.0.recording().unwrap());
    watched.command(0);
    assert_eq!((watched.hold(9, 100), watched.state()), (vec![], (20, 40)));
    assert_eq!((watched.hold(9, 900).len(), watched.state()), (500, played.state()));
    assert_eq!(watched.0.status(), Status::Ended(Ending::MatchOver(EndReason::EveryoneLeft)));
}

#[test]
fn an_outcome_is_in_the_file_and_ends_its_replay() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Harness::play(join().record_in(folder.path()));
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    client.hold(1, 148);
    let mut unfinished = Harness::watch(&Replay::open(&file).unwrap());
    unfinished.hold(0, 200);
    assert_eq!(
        (unfinished.state(), unfinished.0.status()),
        ((30, 30), Status::Ended(Ending::CutShort))
    );

    client.command(0);
    client.hold(1, 10);
    let replay = Replay::open(&file).unwrap();
    let mut watched = Harness::watch(&replay);
    watched.hold(0, 200);
    let finished = Status::Ended(Ending::Finished(Outcome::default()));
    assert_eq!([client.0.status(), watched.0.status()], [finished.clone(), finished]);
    assert_eq!(replay.end_reason(), Some(EndReason::Agreed));
}

#[test]
fn dropping_the_client_completes_its_file_and_a_bad_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    Harness::play(join().record_in(folder.path())).hold(1, 10);
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(Replay::open(&file).unwrap().end_reason(), Some(EndReason::EveryoneLeft));

    let error = Offline::play(&join().record_in(&file), &rules()).err().unwrap();
    assert!(error.to_string().starts_with(&format!("cannot record in {}", file.display())));
}

#[test]
fn a_replay_that_runs_differently_says_where() {
    let mut client = Harness::play(join());
    client.hold(1, 150);
    let Source::Played(local) = &mut client.0.source else { unreachable!() };
    local.game_mut().0 += 1;
    client.hold(1, 150);

    let mut watched = Harness::watch(&client.0.recording().unwrap());
    watched.hold(0, 300);
    assert_eq!(watched.0.status(), Status::Ended(Ending::Diverged(FrameNumber(40))));
}

#[test]
fn as_online_a_countdown_follows_a_pause_and_a_command_too_late_to_land_is_refused() {
    let mut client = Harness::play(join().countdown(Duration::from_secs(1)));
    client.hold(1, 198);
    [true, false].into_iter().for_each(|is_paused| client.0.set_paused(is_paused).unwrap());
    client.hold(1, 60);
    let left = Duration::from_millis(400);
    assert_eq!((client.state(), client.0.status()), ((20, 20), Status::Starting(left)));

    client.0.last_frame = FrameNumber(20);
    assert_eq!(client.0.command(0, Sight::default(), vec![1]), Err(CommandError::NotPlaying));
}

#[test]
fn the_time_spent_suspended_is_not_made_up() {
    let mut client = Harness::play(join());
    client.0.updated_at = Some(Instant::now() - Duration::from_secs(1));
    [true, false].into_iter().for_each(|is_suspended| client.0.set_suspended(is_suspended));
    client.0.update(&[1], &mut client.1);
    assert_eq!(client.state(), (0, 0));
}

#[test]
fn a_replay_seeks_both_ways_through_keyframes_and_plays_at_any_speed() {
    let mut client = Harness::play(join());
    client.hold(1, 3000);
    assert!(!client.0.is_replay());
    let mut watched = Harness::watch(&client.0.recording().unwrap());
    let frames = |client: &Harness| client.0.source.state().frames().0;

    for (to, keyframe) in [(450, 300), (120, 100), (7, 0), (9000, 500)] {
        watched.0.seek(FrameNumber(to)).unwrap();
        assert_eq!((frames(&watched), watched.0.stats().simulated_from.0), (to.min(600), keyframe));
        assert_eq!(watched.0.source.state().game().0, frames(&watched));
        watched.hold(0, 1);
        assert!(watched.1.has_jumped);
    }
    assert_eq!(watched.0.status(), Status::Ended(Ending::CutShort));

    for (speed, played) in [(4.0, 80), (0.5, 10), (-1.0, 0), (f64::NAN, 0)] {
        watched.0.seek(FrameNumber(0)).unwrap();
        watched.0.set_speed(speed);
        watched.hold(0, 100);
        assert_eq!((frames(&watched), watched.0.status()), (played, Status::Live), "{speed}");
    }
}

#[test]
fn a_local_match_goes_on_from_a_recording_and_its_own_recording_stands_alone() {
    let mut first = Harness::play(join());
    first.hold(1, 300);
    let mut playback = first.0.recording().unwrap().play::<Sum>(()).unwrap();
    playback.seek(FrameNumber(25)).unwrap();

    let mut second = Harness::play(join().continuing(&playback).unwrap());
    second.hold(2, 100);
    let simulation = second.0.source.state().clone();
    assert_eq!((simulation.frames().0, simulation.game().0), (45, 25 + 2 * 20));

    let mut again = second.0.recording().unwrap().play::<Sum>(()).unwrap();
    assert_eq!(again.simulation().frames().0, 25);
    while again.step().unwrap() {}
    assert_eq!(again.simulation().hash(), simulation.hash());
}

#[test]
fn no_setting_of_a_room_delays_local_play_or_withholds_its_outcome() {
    let minute = Duration::from_secs(60);
    let joins = [
        join().seats(1),
        join().seats(128).tick_rate(144).send_interval(20),
        join().strict().voting(Voting::Referee).spectator_delay(minute),
        join().tick_rate(1).voting(Voting::Teams).spectate(),
    ];
    for join in joins {
        let mut client = Harness::play(join.clone());
        client.hold(2, 600);
        let (frames, sum) = client.state();
        assert_eq!(sum, 2 * frames, "{join:?}");
        client.command(0);
        assert_eq!((client.hold(2, 200), client.state().0), (vec![0], frames + 1), "{join:?}");

        let replay = client.0.recording().unwrap();
        assert_eq!(replay.end_reason(), Some(EndReason::Agreed), "{join:?}");
        assert_eq!((replay.frames().0, replay.outcome()), (frames + 1, Some(&Outcome::default())));
    }
}

#[test]
fn a_frame_takes_its_whole_budget_of_commands_whatever_the_frames_before_it_took() {
    let mut client = Harness::play(join());
    for size in [MAX_COMMAND, MAX_COMMAND, 300, 300, 300, 300] {
        client.0.command(0, Sight::default(), vec![1; size]).unwrap();
    }
    let landed = [(); 4].map(|()| {
        client.hold(0, 4);
        client.hold(0, 1);
        client.0.command_counts(0).1
    });
    assert_eq!(landed, [1, 2, 5, 6]);
}

#[test]
fn leaving_at_any_frame_ends_the_recording_there_with_its_hash() {
    for last in [0, 7, 20] {
        let mut client = Harness::play(join().countdown(Duration::from_secs(1)));
        client.0.leave_at(FrameNumber(last));
        client.hold(1, 300);
        let replay = client.0.recording().unwrap();
        assert_eq!((replay.frames().0, replay.end_reason()), (last, Some(EndReason::EveryoneLeft)));
        let mut playback = replay.play::<Sum>(()).unwrap();
        while playback.step().unwrap() {}
        assert_eq!(playback.hashes_checked(), 1, "{last}");
    }
}

#[test]
fn a_new_name_goes_on_from_a_saved_game_in_seat_0() {
    let mut first = Harness::play(join());
    first.hold(1, 100);
    let mut playback = first.0.recording().unwrap().play::<Sum>(()).unwrap();
    playback.seek(FrameNumber(10)).unwrap();
    let second = Harness::play(Join::new("room", "bo").continuing(&playback).unwrap());
    assert_eq!(second.0.seats(), [Seat(0)]);
}

#[test]
fn a_local_match_ends_at_the_time_limit() {
    let mut local = LocalMatch::new(&join().tick_rate(1), &rules()).unwrap();
    let ending = std::iter::repeat_with(|| local.step(&mut EventLog::new())).find_map(Result::err);
    assert_eq!(ending, Some(Ending::MatchOver(EndReason::TimeLimit)));
    local.finish(&Ending::MatchOver(EndReason::TimeLimit));
    let replay = local.recording().unwrap();
    assert_eq!((replay.frames().0, replay.end_reason()), (86_400, Some(EndReason::TimeLimit)));
}

#[test]
fn a_large_state_gets_its_keyframe_at_any_tick_rate() {
    let state: Arc<[u8]> = vec![0; 2 << 20].into();
    let hash = crate::Hash::of_bytes(&state);
    for hz in [1, 10, 60] {
        let request = join().tick_rate(hz).request(&rules()).unwrap();
        let mut room = LocalRoom::new(request, None, [0; 32], Duration::ZERO);
        for second in 1..=14 {
            (0..hz).for_each(|_| _ = room.close_frame(&[], [].into_iter()).unwrap());
            let frames = FrameNumber(second * u32::from(hz));
            room.report_state(crate::StateHash { frames, hash }, Arc::clone(&state));
        }
        assert!(
            room.read_log(|log| LogReader::open(log)
                .unwrap()
                .1
                .any(|it| matches!(it, Ok(Record::Keyframe(..))))),
            "{hz} Hz"
        );
    }
}

#[test]
fn a_client_can_move_to_another_thread() {
    let client = Client::<Sum>::local(join(), ()).unwrap();
    assert_eq!(std::thread::spawn(move || client.seat()).join().unwrap(), Some(Seat(0)));
}
