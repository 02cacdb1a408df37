//! A client written by hand, on a link with no delay.

use framelock::{Hash, Player, RoomSettings};
use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, Dial, Link, Packet};
use framelock_protocol::live::{Downlink, Inputs, Uplink};
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::{Entropy, InputBytes};
use framelock_sim::internals::Wire;

use crate::story::*;

pub(crate) struct RawClient {
    wire: Wire,
    link: Link,
    pub closed: Option<Close>,
    pub heard: Vec<ToClient>,
    /// One past the newest frame that any datagram or message held.
    pub seen: u32,
}

pub(crate) fn request(seats: u8) -> JoinRequest {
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
        role: Role::Player,
        origin: None,
        pace: None,
        partial: None,
        token: None,
        extension: Default::default(),
    }
}

impl RawClient {
    pub(crate) fn connect(story: &mut Story, room: &str) -> Self {
        let wire = story.world.wire(rtt(0));
        let mut dial = Dial::new(link::route(room), false, None, &mut Entropy::new([9; 32]));
        loop {
            wire.state().up.send(story.world.now, &rtt(0), dial.hello());
            story.run_for(ms(1));
            let answer = wire.state().down.receive(story.world.now).unwrap();
            if let Answer::Accepted(link) = dial.handle(story.world.now, &answer).unwrap() {
                return Self { wire, link: *link, closed: None, heard: Vec::new(), seen: 0 };
            }
        }
    }

    /// A match of `honest` clients and, in the last seat, a raw client.
    pub(crate) fn among(honest: usize) -> (Story, Self) {
        let mut story = Story::new();
        (0..honest).for_each(|index| _ = story.seat(player(index, honest + 1), rtt(20)));
        let mut raw = Self::connect(&mut story, "room");
        raw.say(&mut story, &ToRelay::Join(request(2).into()));
        raw.say(&mut story, &ToRelay::Ready);
        story.until_status(0, &Status::Live);
        (story, raw)
    }

    pub(crate) fn say(&mut self, story: &mut Story, message: &ToRelay) {
        self.link.send_message(message);
        self.exchange(story);
        for _ in 0..200 {
            if self.link.is_streaming() && self.closed.is_none() {
                self.exchange(story);
            }
        }
    }

    pub(crate) fn send(&mut self, story: &mut Story, plaintext: &[u8]) {
        self.link.send_live(plaintext, |sealed| {
            self.wire.state().up.send(story.world.now, &rtt(0), sealed)
        });
        self.exchange(story);
    }

    pub(crate) fn hold(&mut self, story: &mut Story, input: &[u8]) {
        let changes = [(FrameNumber(0), InputBytes::new(input).unwrap())].into_iter().collect();
        let inputs = Some(Inputs { changes, ..Inputs::default() });
        let mut plaintext = Vec::new();
        Uplink { inputs, ..Uplink::default() }.encode(&mut plaintext);
        self.send(story, &plaintext);
    }

    /// Stays alive, and reads nothing.
    pub(crate) fn shout(&mut self, story: &mut Story) {
        let mut wire = self.wire.state();
        self.link.send_live(&[0, 0], |sealed| wire.up.send(story.world.now, &rtt(0), sealed));
        while wire.down.receive(story.world.now).is_some() {}
    }

    pub(crate) fn exchange(&mut self, story: &mut Story) {
        self.link.flush(story.world.now, |sealed| {
            self.wire.state().up.send(story.world.now, &rtt(0), sealed)
        });
        story.run_for(ms(2));
        while let Some(datagram) = self.wire.clone().state().down.receive(story.world.now) {
            match self.link.open(story.world.now, &datagram, &mut [0; MAX_DATAGRAM]) {
                Ok(Packet::Close(reason)) => self.closed = Some(reason),
                Ok(Packet::Live(bytes)) => self.see(Downlink::decode(bytes).unwrap().frames),
                _ => {}
            }
        }
        while let Ok(Some(message)) = self.link.next_message() {
            match &message {
                ToClient::Frames { first, bytes } => self.see(FrameRun { first: *first, bytes }),
                ToClient::Snapshot { label, .. } => self.seen = self.seen.max(label.state.frames.0),
                _ => {}
            }
            self.heard.push(message);
        }
    }

    fn see(&mut self, run: FrameRun) {
        self.seen = run.frames().flatten().fold(self.seen, |seen, (it, _)| seen.max(it.0 + 1));
    }
}
