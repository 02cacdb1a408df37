//! A data folder of ended matches, as a relay with no index leaves it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use framelock::{Hash, Player, Rng, RoomSettings};
use framelock_protocol::log::{self, End, EndReason, Record};
use framelock_protocol::{Header, MatchId};
use serde_json::json;

const SEATS: u8 = 10;
/// The accounts from which each match's players are drawn.
const ACCOUNTS: u32 = 100_000;
/// The matches that are looked up, and how many of them each player who is looked up has.
pub(super) const WANTED: u32 = 100;
pub(super) const MATCHES_OF_A_PLAYER: u32 = 10;

/// `count` matches, among which the wanted ones are spread evenly.
#[derive(Clone, Copy)]
pub(super) struct History {
    pub(super) count: u32,
}

impl History {
    /// The number of a wanted match.
    pub(super) fn wanted(self, index: u32) -> u32 {
        index % WANTED * (self.count / WANTED)
    }

    pub(super) fn wanted_player(index: u32) -> String {
        format!("{:05}-wanted", index % (WANTED / MATCHES_OF_A_PLAYER) * 9973)
    }

    /// Random, which is the worst order for an index.
    pub(super) fn id(number: u32) -> Result<MatchId> {
        let mut rng = Rng::new(1, number.into());
        Ok([(); 4].map(|()| format!("{:08x}", rng.next_u32())).concat().parse()?)
    }

    /// Writes the logs of the matches with these numbers, and their feed.
    pub(super) fn write(self, folder: &Path, numbers: impl Iterator<Item = u32>) -> Result<()> {
        let mut feed = BufWriter::new(File::create(folder.join("outcomes.jsonl"))?);
        let yesterday = SystemTime::now() - Duration::from_secs(86_400);
        for number in numbers {
            let (header, mut bytes) = (self.header(number)?, Vec::new());
            let end = End { reason: EndReason::EveryoneLeft, outcome: None };
            log::write_header(&header, &mut bytes).write(&Record::End(end), &mut bytes);
            let mut file =
                File::create(folder.join(format!("{}-{}.flk", header.room, header.match_id)))?;
            file.write_all(&bytes)?;
            file.set_modified(yesterday)?;
            writeln!(feed, "{}", outcome(&header))?;
        }
        Ok(feed.flush()?)
    }

    fn header(self, number: u32) -> Result<Header> {
        let (mut settings, mut rng) = (RoomSettings::default(), Rng::new(2, number.into()));
        settings.seats = SEATS;
        let (room, assets) = (format!("room-{number}"), Hash::of_bytes(&[]));
        let mut header =
            Header::new(Self::id(number)?, room, "bench/1".into(), assets, settings, 0);
        let mut names = [(); SEATS as usize].map(|()| format!("{:05}-player", rng.below(ACCOUNTS)));
        let index = number / (self.count / WANTED);
        if self.wanted(index) == number {
            names[0] = Self::wanted_player(index);
        }
        header.players = names.map(|name| Some(Player { name, ..Player::default() })).into();
        Ok(header)
    }
}

fn outcome(header: &Header) -> serde_json::Value {
    let players = header.players.iter().flatten().enumerate();
    let players =
        players.map(|(seat, it)| json!({ "seat": seat, "name": it.name, "team": it.team }));
    json!({
        "room": header.room,
        "match_id": header.match_id.to_string(),
        "game": header.game,
        "state": "ended",
        "frames": 0,
        "tick_rate": header.settings.tick_rate,
        "seats": SEATS,
        "players": players.collect::<Vec<_>>(),
        "desync_reports": 0,
        "started_unix_ms": header.started_unix_ms,
        "status": EndReason::EveryoneLeft,
        "outcome": null,
    })
}
