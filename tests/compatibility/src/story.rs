//! What the games do. A recording holds only for its story, so add a story and change none.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use framelock::{Audience, Client, FrameNumber, Join, Pausers, Replay};
use framelock_arena::{Arena, Controls, Map, Order};
use framelock_relay::{Access, Claims, Keys};
use serde::{Deserialize, Serialize};

use crate::network::Direction;
use crate::wire::link::RelayKey;

pub(crate) const ROOM: &str = "guard";
/// The byte of the room's hash that steers its datagrams.
pub(crate) const ROUTE: u8 = 183;
pub(crate) const UNIX_TIME: Duration = Duration::from_secs(1_767_225_600);
pub(crate) const LENGTH_MS: u32 = 9000;
/// When each client starts. Two play, the third watches or is refused, and the last downloads.
pub(crate) const STARTS_MS: [u32; 4] = [0, 100, 1500, 8000];
pub(crate) const DOWNLOADER: usize = 3;
const NAMES: [&str; 4] = ["ada", "bo", "cy", "ada"];

/// One match with everyone who takes part in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Story {
    /// With no key: commands, chat, lost frames, a pause, a reconnect, a refusal and a download.
    Open,
    /// With tokens, in a strict room that goes on from a save: a snapshot's upload and download,
    /// a spectator, a reconnect by ticket and a download.
    Keyed,
}

/// What a story begins with. The release makes it, and it is kept in the recording.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Given {
    pub(crate) key_file: Option<String>,
    pub(crate) tokens: Vec<String>,
    /// The replay to go on from.
    save: Vec<u8>,
}

impl Given {
    pub(crate) fn keyed(save: Vec<u8>) -> Self {
        let keys = Keys::generate([[1; 32], [2; 32]]);
        let token = |(name, role)| {
            let mut claims = Claims::new(name, ROOM, UNIX_TIME.as_secs_f64() + 60.0);
            claims.role = role;
            keys.token(claims)
        };
        let roles = [Access::Player, Access::Player, Access::Spectator, Access::Player];
        let tokens = NAMES.into_iter().zip(roles).map(token).collect();
        Self { key_file: Some(keys.to_file()), tokens, save }
    }

    pub(crate) fn relay_key(&self) -> Option<RelayKey> {
        let file: serde_json::Value = serde_json::from_str(self.key_file.as_ref()?).unwrap();
        let field = |name: &str| {
            let text = file["keys"][0][name].as_str().unwrap();
            BASE64_URL_SAFE_NO_PAD.decode(text).unwrap().try_into().unwrap()
        };
        Some(RelayKey { public: field("relay_key"), secret: field("relay_secret") })
    }
}

impl Story {
    /// The name of its recording in a release's folder.
    pub fn file_name(self) -> String {
        format!("{self:?}.packets").to_lowercase()
    }

    pub(crate) fn join(self, client: usize, given: &Given) -> Join {
        let join = Join::new(ROOM, NAMES[client]).team(client as u8).loadout([client as u8; 2]);
        let join = join.seats(2).tick_rate(20).seed(7).countdown(Duration::from_millis(300));
        let join = join.pausing(Pausers::Anyone, Duration::from_secs(10));
        match (self, client) {
            (Self::Open, 0) => join.predict(8),
            (Self::Open, _) => join,
            (Self::Keyed, 0) => {
                let save = Replay::from_bytes(given.save.clone()).unwrap();
                let mut playback = save.play::<Arena>(Map::standard()).unwrap();
                playback.seek(FrameNumber(40)).unwrap();
                join.strict().continuing(&playback).unwrap().token(&given.tokens[client])
            }
            (Self::Keyed, _) => join.token(&given.tokens[client]),
        }
    }

    /// Does what the game does at this moment, and returns the input that it holds.
    pub(crate) fn act(self, ms: u32, client: usize, game: &mut Client<Arena>) -> Controls {
        // Both end before the relay wants a keyframe, since it may ask any player for one.
        let last_frame = if self == Self::Open { 95 } else { 135 };
        match (self, client, ms) {
            _ if ms == STARTS_MS[client] => game.leave_at(FrameNumber(last_frame)),
            (_, 0, 1200 | 1210 | 2100) | (_, 1, 1700 | 4400) => {
                game.command(&Order::Fire { yaw: ms as u16, pitch: client as i8 }).unwrap();
            }
            (_, 0, 2600) => game.say(Audience::All, "good luck").unwrap(),
            (Self::Open, 1, 2700) => game.say(Audience::Team, "to my team").unwrap(),
            // Long enough that only heartbeats keep the links alive.
            (Self::Open, 0, 2800) => game.pause().unwrap(),
            (Self::Open, 0, 4200) => game.unpause().unwrap(),
            (_, 1, 4300) => game.suspend(),
            (_, 1, 4800) => game.resume(),
            _ => {}
        }
        // Each input lasts a second, and the last one much longer, as an idle player's does.
        let turn = ((ms + 500) / 1000).min(4) as u16 + client as u16;
        Controls { throttle: 100, steer: turn as i8 * 20, aim: turn * 9000 }
    }

    /// Whether the network loses a live datagram that is sent now.
    pub(crate) fn loses(self, ms: u32, client: usize, direction: Direction) -> bool {
        (self, client, direction) == (Self::Open, 0, Direction::Down) && (2000..2300).contains(&ms)
    }
}
