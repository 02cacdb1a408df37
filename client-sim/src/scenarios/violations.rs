//! A seated client that breaks the protocol or lies. It may hurt only itself.

use framelock::{Audience, Hash, Outcome, Player, Rng, RoomSettings, Sight};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, Dial, Link, Packet};
use framelock_protocol::live::{Inputs, Uplink};
use framelock_protocol::log::{LogReader, Record};
use framelock_protocol::message::{Close, JoinRequest, StateHash, ToClient, ToRelay};
use framelock_protocol::{Entropy, InputBytes};

use super::story::*;
use crate::network::Wire;

/// A client written by hand, on a link with no delay.
struct Rogue {
    wire: Wire,
    link: Link,
    closed: Option<Close>,
    heard: Vec<ToClient>,
}

fn request(seats: u8) -> JoinRequest {
    let mut settings = RoomSettings::default();
    settings.seats = seats;
    JoinRequest {
        room: "room".into(),
        player: Player { name: "rogue".into(), ..Player::default() },
        game: Ledger::ID.into(),
        assets: Hash::of(&0_u8).unwrap(),
        settings,
        seed: None,
        instance: [1; 8],
        resume: None,
    }
}

impl Rogue {
    fn connect(story: &mut Story, room: &str) -> Self {
        let wire = story.wire(rtt(0));
        let mut dial = Dial::new(link::route(room), false, &mut Entropy::new([9; 32]));
        loop {
            wire.state().up.send(story.now, &rtt(0), dial.hello());
            story.wait(ms(1));
            let answer = wire.state().down.receive(story.now).unwrap();
            if let Answer::Accepted(link) = dial.handle(story.now, &answer).unwrap() {
                return Self { wire, link: *link, closed: None, heard: Vec::new() };
            }
        }
    }

    /// A match of `honest` clients and, in the last seat, a rogue.
    fn among(honest: usize) -> (Story, Self) {
        let mut story = Story::new();
        (0..honest).for_each(|index| _ = story.seat(player(index, honest + 1), rtt(20)));
        let mut rogue = Self::connect(&mut story, "room");
        rogue.say(&mut story, &ToRelay::Join(request(2).into()));
        rogue.say(&mut story, &ToRelay::Ready);
        story.until_status(0, &Status::Live);
        (story, rogue)
    }

    fn say(&mut self, story: &mut Story, message: &ToRelay) {
        self.link.send_message(message);
        self.exchange(story);
    }

    fn send(&mut self, story: &mut Story, plaintext: &[u8]) {
        self.link
            .send_live(plaintext, |sealed| self.wire.state().up.send(story.now, &rtt(0), sealed));
        self.exchange(story);
    }

    fn hold(&mut self, story: &mut Story, input: &[u8]) {
        let changes = [(FrameNumber(0), InputBytes::new(input).unwrap())].into_iter().collect();
        let inputs = Some(Inputs { changes, ..Inputs::default() });
        let mut plaintext = Vec::new();
        Uplink { inputs, ..Uplink::default() }.encode(&mut plaintext);
        self.send(story, &plaintext);
    }

    fn exchange(&mut self, story: &mut Story) {
        self.link.flush(story.now, |sealed| self.wire.state().up.send(story.now, &rtt(0), sealed));
        story.wait(ms(2));
        while let Some(datagram) = self.wire.state().down.receive(story.now) {
            if let Ok(Packet::Close(reason)) =
                self.link.open(story.now, &datagram, &mut [0; MAX_DATAGRAM])
            {
                self.closed = Some(reason);
            }
        }
        self.heard.extend(std::iter::from_fn(|| self.link.next_message::<ToClient>().ok()?));
    }
}

fn command(number: u32, frame: u32, payload: Vec<u8>) -> ToRelay {
    ToRelay::Command { number, frame: FrameNumber(frame), sight: Sight::default(), payload }
}

fn false_state(frames: u32) -> StateHash {
    StateHash { frames: FrameNumber(frames), hash: Hash::of(&"false").unwrap() }
}

#[test]
fn an_input_that_does_not_decode_is_neutral_and_such_a_command_is_skipped() {
    let (mut story, mut rogue) = Rogue::among(2);
    for input in [&[4, 0][..], &[0xff; 9], &[5, 0], &[5, 0, 0]] {
        rogue.hold(&mut story, input);
        story.wait(ms(100));
    }
    let terabyte = vec![1, 253, 0, 0, 0, 0, 0, 1, 0, 0];
    for (number, payload) in (0..).zip([vec![1, 0], terabyte, vec![], vec![2, 0, 0], vec![3, 0]]) {
        rogue.say(&mut story, &command(number, 0, payload));
    }
    story.finish();
    let held = story.events(0).iter().filter_map(|event| match event.what {
        Line::Held(Seat(2), id) => Some(id),
        _ => None,
    });
    assert_eq!(held.collect::<Vec<_>>(), [4, 0, 5, 0]);
    assert_eq!(story.commands(0, 2), [1, 3]);
}

#[test]
fn breaking_a_limit_closes_only_that_connection_and_says_why() {
    let flood = (0..257).map(|number| command(number, u32::MAX, vec![1, 0])).collect();
    let cases = [
        (vec![command(0, 0, vec![0; 8193])], "a command is over the size limit"),
        (vec![ToRelay::Say(Audience::All, vec![0; 1025])], "a side message is over the size limit"),
        (vec![command(1, 0, vec![1, 0])], "a command's number leaves a gap"),
        (vec![command(0, 0, vec![0; 17_000])], "a message is over the size limit"),
        (flood, "more commands were sent than the window allows"),
        (vec![ToRelay::Join(request(2).into())], "a seated client sent a second request"),
    ];
    for (messages, cause) in cases {
        let (mut story, mut rogue) = Rogue::among(1);
        messages.iter().for_each(|message| rogue.say(&mut story, message));
        assert_eq!(rogue.closed, Some(Close::Violation(cause.into())));
        story.finish();
        assert_eq!(story.presences(0, 1).last().unwrap().1, Presence::Left(LeaveReason::Removed));
        assert!(story.client(0).stats().longest_stall < ms(35));
    }
}

#[test]
fn the_relay_checks_a_join_for_itself() {
    let cases = [
        ("room", request(0), "a room has 1 to 128 seats, not 0"),
        ("another route", request(2), "the handshake's route is not the room's"),
    ];
    for (route, request, cause) in cases {
        let mut story = Story::new();
        let mut rogue = Rogue::connect(&mut story, route);
        rogue.say(&mut story, &ToRelay::Join(request.into()));
        assert_eq!(rogue.closed, Some(Close::Refused(Refusal::Invalid(cause.into()))));
        assert_eq!(story.relay.rooms(), 0);
    }
}

#[test]
fn authentic_nonsense_spoils_no_match() {
    let (mut story, mut rogue) = Rogue::among(2);
    let mut rng = Rng::new(5, 5);
    for _ in 0..20_000 {
        // Small and extreme bytes get furthest into the parser.
        let mut byte = || [0, 1, 2, 0x0f, 0xff, rng.below(256) as u8][rng.below(6) as usize];
        let mut plaintext: Vec<u8> = (0..1 + byte() % 24).map(|_| byte()).collect();
        plaintext[0] &= 0x7f;
        rogue.send(&mut story, &plaintext);
    }
    assert!(
        (5_000..19_900).contains(&story.relay.counters().malformed),
        "{:?}",
        story.relay.counters()
    );
    story.finish();
    assert!(story.client(0).stats().longest_stall < ms(35));
}

#[test]
fn a_false_hash_is_logged_as_dissent_and_the_majoritys_as_agreed() {
    let (mut story, mut rogue) = Rogue::among(2);
    while story.closed() < 60 {
        rogue.hold(&mut story, &[]);
    }
    rogue.say(&mut story, &ToRelay::Hash(false_state(60)));
    story.finish();

    let file = story.store.files().remove(0);
    let records: Vec<_> = LogReader::open(&file).unwrap().1.flatten().collect();
    assert!(records.contains(&Record::Dissent(Seat(2), false_state(60))));
    assert!(records.iter().any(|it| matches!(it, Record::Hash(state) if state.frames.0 == 60)));
}

#[test]
fn one_players_false_outcome_neither_ends_the_match_nor_stands() {
    let (mut story, mut rogue) = Rogue::among(1);
    story.wait(secs(1));
    let outcome = Some(Outcome { winners: vec![Seat(1)], ..Outcome::default() });
    rogue.say(&mut story, &ToRelay::Goodbye { state: Some(false_state(30)), outcome });
    story.finish();
    let replay = story.replay();
    assert_eq!((replay.end_reason(), replay.outcome()), (Some(EndReason::Disputed), None));
}

#[test]
fn a_fetch_from_past_the_end_gets_the_size_and_no_bytes() {
    let mut story = Story::live(1, rtt(0));
    story.finish();
    let mut rogue = Rogue::connect(&mut story, "room");
    rogue.say(&mut story, &ToRelay::Fetch { room: "room".into(), match_id: None, from: u64::MAX });
    let size = story.replay().bytes().len() as u64;
    assert_eq!(rogue.heard, [ToClient::File { size, bytes: Vec::new() }]);
}

#[test]
fn the_relay_holds_a_client_to_the_rate_of_messages_and_the_rule_for_pauses() {
    let (mut story, mut rogue) = Rogue::among(1);
    rogue.say(&mut story, &ToRelay::SetPaused(true));
    for _ in 0..500 {
        rogue.say(&mut story, &ToRelay::Say(Audience::All, vec![0; 896]));
    }
    story.wait(secs(1));
    let heard = story.actors[0].runner.diary.as_ref().unwrap().messages.len();
    assert!((16..=20).contains(&heard), "{heard}");
    assert_eq!(
        (story.relay.counters().overflow as usize, story.status(0)),
        (500 - heard, Status::Live)
    );
}
