//! A game whose `step` panics.

use framelock::{Events, Frame, ReplayError, Rng, Setup, StepPanic};
use framelock_protocol::message::ToRelay;
use serde::{Deserialize, Serialize};

use crate::raw_client::RawClient;
use crate::story::*;

/// Its two numbers are equal, except halfway through a step.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fragile(u32, u32);

/// It makes only a prediction panic.
const ONLY_GUESSED: u8 = 9;

impl Game for Fragile {
    const ID: &'static str = "fragile/1";
    type Input = u8;
    type Command = String;
    type Event = u32;
    /// The frame in which it panics.
    type Assets = u32;

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        self.0 += 1;
        events.emit(frame.number().0);
        assert!(frame.number().0 != *frame.assets(), "no unit\n{}", self.0);
        assert!(*frame.input(Seat(0)) != ONLY_GUESSED || frame.predicted_for().is_none());
        assert!(frame.commands().is_empty(), "cannot {}", frame.commands()[0].command);
        self.1 += 1;
    }
}

fn panic_of(ending: Ending) -> StepPanic {
    let Ending::Panicked(panic) = ending else { panic!("{ending:?}") };
    panic
}

#[test]
fn every_client_ends_with_the_frame_its_inputs_and_the_message_and_so_does_the_replay() {
    let mut story = Story::<Fragile>::of(700).filled_with(3, lossy(), |join| join.predict(20));
    story.hold(1, 42);
    story.run_to_frame(650);
    story.freeze(2, secs(5));
    let panic = panic_of(story.ending(0));
    assert_eq!((panic.frame.0, &*panic.message), (700, "no unit\n701"));
    assert!(panic.inputs.starts_with("seat 0 held 0; seat 1 held 42"), "{panic}");
    assert!(panic.to_string().starts_with("the game panicked in frame 700: no unit 701"));
    let (state, last) = (story.state(0), story.events(0).last().unwrap());
    assert_eq!((state.0, last.what), (state.1, 699), "a half-stepped state is shown");
    assert!(story.client(0).view().unwrap().confirmed.simulation.save().is_err());

    // The backend sees it while the match lasts, also after a restart, and so does a rejoin.
    story.restart_relay(ms(100));
    let room: serde_json::Value =
        serde_json::from_str(&story.backend().room("room").unwrap()).unwrap();
    let reported = &room["panics"][0];
    assert_eq!(
        (&reported["frame"], &reported["inputs"]),
        (&700.into(), &panic.inputs.clone().into())
    );
    let back = story.rejoin(0);
    for client in [1, back, 2] {
        assert_eq!(panic_of(story.ending(client)), panic);
    }
    story.run_for(secs(3));
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
    let logged =
        story.records(|it| if let Record::Panic(report) = it { Some(report.panic) } else { None });
    assert_eq!(logged, std::slice::from_ref(&panic));

    let mut playback = story.replay().play::<Fragile>(700).unwrap();
    for _ in 0..2 {
        let sought = playback.seek(FrameNumber(701));
        assert!(matches!(sought, Err(ReplayError::Panicked(it)) if it == panic));
    }
    assert_eq!((playback.simulation().game().0, playback.simulation().game().1), (700, 700));
}

#[test]
fn a_panic_in_a_guess_only_pauses_the_prediction() {
    let mut story = Story::<Fragile>::of(u32::MAX).filled_with(2, rtt(200), |it| it.predict(30));
    let lead = |story: &Story<Fragile>| {
        story.client(0).view().map(|it| it.own().current.0 - it.confirmed.current.0)
    };
    story.hold(0, ONLY_GUESSED);
    story.run_for(ms(300));
    assert_eq!((story.status(0), lead(&story)), (Status::Live, Some(0)));
    story.hold(0, 0);
    story.run_for(secs(3));
    assert!(lead(&story) > Some(10));
    story.finish();
}

#[test]
fn local_play_and_a_watched_replay_end_the_same_way() {
    let run = |mut client: Client<Fragile>| loop {
        if let Status::Ended(ending) = client.update(&5).status {
            let state = client.view().unwrap().confirmed.current;
            assert_eq!(state.0, state.1);
            break (panic_of(ending), client.recording().unwrap());
        }
        std::thread::sleep(ms(2));
    };
    let mut client = Client::local(Join::new("r", "ada").seats(1), u32::MAX).unwrap();
    client.command(&"é".repeat(4000)).unwrap();
    let (panic, replay) = run(client);
    assert!(panic.message.starts_with("cannot éé") && panic.inputs.starts_with("seat 0 gave \"éé"));
    assert_eq!((run(Client::replay(&replay, u32::MAX).unwrap()).0, replay.frames().0), (panic, 1));
    let records = framelock_protocol::log::LogReader::open(replay.bytes()).unwrap().1;
    let sizes = records.filter_map(|it| {
        if let Ok(Record::Panic(it)) = it { Some(it.panic.message.len()) } else { None }
    });
    assert_eq!(sizes.collect::<Vec<_>>(), [1023]);
}

#[test]
fn a_player_gets_one_report_into_the_log_and_none_over_the_limit() {
    let (mut story, mut raw) = RawClient::among(1);
    for message in ["a".into(), "b".into(), "c".repeat(1025)] {
        raw.say(
            &mut story,
            &ToRelay::Panic(StepPanic::new(FrameNumber(1), message, String::new())),
        );
    }
    story.run_for(ms(50));
    let logged =
        story.records(|it| if let Record::Panic(it) = it { Some(it.panic.message) } else { None });
    assert_eq!((logged, raw.closed.is_some()), (vec!["a".into()], true));
}
