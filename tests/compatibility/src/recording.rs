//! A story as a release played it, and its two replays against today's code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::meaning::{self, Facts};
use crate::network::{self, Direction, Sent};
use crate::peers::{RealClients, RealRelay, RecordedClients, RecordedRelay};
use crate::story::{Given, Story};
use crate::wire::live::Uplink;
use crate::wire::{self, Packet};

/// How many frames a client's timing may move an input or a command from the release's choice.
const FRAME_TOLERANCE: u32 = 2;

/// Every packet of a story, and what came of them at both ends.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    story: Story,
    given: Given,
    transcript: Vec<Sent>,
    shown: Facts,
    logged: Facts,
}

impl Recording {
    /// Plays each story between this checkout's clients and its relay.
    pub fn make_all() -> [Self; 2] {
        let (open, log) = Self::make(Story::Open, Given::default());
        [open, Self::make(Story::Keyed, Given::keyed(log)).0]
    }

    fn make(story: Story, given: Given) -> (Self, Vec<u8>) {
        let (mut clients, mut relay) = (RealClients::new(story, &given), RealRelay::new(&given));
        let transcript = network::run(story, &mut clients, &mut relay);
        let (shown, logged) = (clients.shown, relay.logged());
        (Self { story, given, transcript, shown, logged }, relay.log())
    }

    /// Reads a recording's file.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        wire::decode(bytes)
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        wire::encode(self)
    }

    /// Which story it is of.
    pub fn story(&self) -> Story {
        self.story
    }

    /// What the release's relay told its clients, and logged.
    pub fn released_relay(&self) -> Facts {
        &meaning::of(self.story, &self.transcript, Direction::Down) | &self.logged
    }

    /// What today's relay tells the release's clients, and logs.
    pub fn todays_relay(&self) -> Facts {
        let mut relay = RealRelay::new(&self.given);
        let mut clients = RecordedClients::new(&self.transcript);
        let transcript = network::run(self.story, &mut clients, &mut relay);
        &meaning::of(self.story, &transcript, Direction::Down) | &relay.logged()
    }

    /// What the release's clients told its relay, and showed their games.
    pub fn released_clients(&self) -> Facts {
        &meaning::of(self.story, &self.transcript, Direction::Up) | &self.shown
    }

    /// What today's clients tell the release's relay, and show their games.
    pub fn todays_clients(&self) -> Facts {
        let mut clients = RealClients::new(self.story, &self.given);
        let mut relay = RecordedRelay::new(&self.transcript);
        let transcript = network::run(self.story, &mut clients, &mut relay);
        let mut facts = &meaning::of(self.story, &transcript, Direction::Up) | &clients.shown;
        let released = target_frames(&self.transcript);
        for (action, frame) in target_frames(&transcript) {
            if released.get(&action).is_some_and(|it| it.abs_diff(frame) > FRAME_TOLERANCE) {
                facts.insert(format!("{action} is for frame {frame}, not {}", released[&action]));
            }
        }
        facts
    }
}

/// The frame that each input and command was first sent for.
fn target_frames(transcript: &[Sent]) -> BTreeMap<String, u32> {
    let mut frames = BTreeMap::new();
    for Sent { client, direction, packet, .. } in transcript {
        let (Direction::Up, Packet::Live(bytes)) = (direction, packet) else { continue };
        let Uplink { inputs, commands, .. } = Uplink::decode(bytes);
        for (frame, input) in inputs {
            frames.entry(format!("client {client}'s input {input:?}")).or_insert(frame);
        }
        for (number, frame, _) in commands {
            frames.entry(format!("client {client}'s command {number}")).or_insert(frame);
        }
    }
    frames
}
