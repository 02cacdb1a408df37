//! The flags of `bots`, and the join that they make.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use framelock::{FrameNumber, Game, Join, LocalPlayer, Playback, Voting};
use framelock_protocol::limits::{MAX_LOCAL_PLAYERS, MAX_SPECTATOR_DELAY, MAX_SPECTATORS};
use framelock_protocol::token::{Access, Claims, Token};

use super::network_flags::NetworkFlags;
use crate::commands::assets::AssetLibrary;
use crate::commands::{self, replay};

/// Play in a room on a relay, and report each bot's last state
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    framelock-sim bots --relay localhost:7777 --room lobby --players 4 --frames 600")]
pub(in crate::commands) struct Bots {
    /// The relay: HOST:PORT for UDP, or a ws:// or wss:// URL. Repeat it to give fallbacks
    #[arg(long, required = true, value_name = "ADDRESS", value_parser = commands::address)]
    pub(super) relay: Vec<String>,
    /// The room. Whoever arrives first creates it, with their --players, --hz, --strict,
    /// --send-interval, --seed, --voting, --spectator-delay, --substitutes and --resume
    #[arg(long, value_parser = commands::name)]
    pub(super) room: String,
    /// Seats that must be ready before the start
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = commands::seats())]
    players: u8,
    /// Clients in this process, for each room [default: enough for P seats, or 1 with --spectate,
    /// --referee or --token]
    #[arg(long, value_name = "B", value_parser = clap::value_parser!(u16).range(1..=MAX_SPECTATORS.into()))]
    bots: Option<u16>,
    /// Players on each client, each with a seat, a name such as NAME-0, and a line in the report
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with_all = ["spectate", "referee"], value_parser = clap::value_parser!(u8).range(1..=MAX_LOCAL_PLAYERS as i64))]
    pub(super) local_players: u8,
    /// NAME for one bot, NAME-0, NAME-1... for several; the same name takes its seat back
    /// [default: unique]
    #[arg(long, value_parser = commands::name)]
    pub(super) name: Option<String>,
    /// Play until frame N, report the hash there, and leave [default: until interrupted]
    #[arg(long, value_name = "N")]
    pub(super) frames: Option<u32>,
    /// Fill this many rooms at once, named ROOM-0, ROOM-1...
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) rooms: u16,
    /// Logic frames a second [default: the game's own]
    #[arg(long, value_parser = commands::tick_rate())]
    hz: Option<u16>,
    /// Make each frame wait for every live player's input, for 5 s at most
    #[arg(long)]
    strict: bool,
    /// Frames to a datagram
    #[arg(long, value_name = "FRAMES", default_value_t = 1)]
    send_interval: u8,
    /// Run up to this many frames ahead of the confirmed ones, on guessed inputs
    #[arg(long, value_name = "FRAMES", default_value_t = 0)]
    predict: u8,
    /// The bots' team [default: each of the game's teams in turn]
    #[arg(long)]
    team: Option<u8>,
    /// The match's seed [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// A token for a relay that has keys. It names one player, and their role. Give one for each
    /// local player
    #[arg(
        long,
        env = "FRAMELOCK_TOKEN",
        hide_env_values = true,
        value_name = "T",
        conflicts_with = "rooms"
    )]
    pub(super) token: Vec<String>,
    /// Watch, without a seat
    #[arg(long, conflicts_with_all = ["referee", "resume"])]
    spectate: bool,
    /// Run the game without a seat, and settle its hashes and its outcome
    #[arg(long, conflicts_with = "bots")]
    referee: bool,
    /// Who decides when states differ, if no referee is connected
    #[arg(long, value_name = "RULE", default_value = "majority")]
    voting: Rule,
    /// Keep spectators this far behind the players
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, value_parser = |text: &str| commands::number(text, 0.0, MAX_SPECTATOR_DELAY.as_secs_f64()))]
    spectator_delay: f64,
    /// Let a new name take a seat that was left: at once after a goodbye, and so long after a
    /// timeout
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| commands::number(text, 0.0, 86_400.0))]
    substitutes: Option<f64>,
    /// Catch up by frames alone
    #[arg(long)]
    no_snapshot: bool,
    /// Go on from this recorded match, with its seats, tick rate and frame numbers
    #[arg(long, value_name = "FILE", conflicts_with_all = ["players", "hz", "seed"])]
    resume: Option<PathBuf>,
    /// The frame of that match to go on from [default: its last]
    #[arg(long, value_name = "N", requires = "resume")]
    at: Option<u32>,
    /// Plant a desync in the first bot: its step of frame N changes one field
    #[arg(long, value_name = "N")]
    pub(super) corrupt_at: Option<u32>,
    #[command(flatten)]
    pub(super) network: NetworkFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    /// More than half of the players
    Majority,
    /// The same, with at least half of each of two teams
    Teams,
    /// Only a referee
    Referee,
}

impl Bots {
    pub(super) fn is_playing(&self) -> bool {
        let access = self.claims(0).map(|claims| claims.role).unwrap_or_default();
        !self.spectate && !self.referee && access == Access::Player
    }

    /// A token that does not decode is reported by the client.
    pub(super) fn claims(&self, player: usize) -> Option<Claims> {
        Token(self.token.get(player)?.trim().to_owned()).claims().ok()
    }

    /// How many bots there are in each room.
    pub(super) fn bots<G: Game>(&self, origin: Option<&Playback<G>>) -> Result<usize> {
        let seats = origin.map_or(self.players.into(), |it| it.simulation().players().len());
        let each = usize::from(self.local_players);
        match self.bots {
            Some(bots) => Ok(bots.into()),
            None if !self.is_playing() || !self.token.is_empty() => Ok(1),
            None if seats.is_multiple_of(each) => Ok(seats / each),
            None => Err(commands::BadUsage(format!(
                "clients with {each} local players cannot fill {seats} seats; give --bots"
            ))
            .into()),
        }
    }

    /// The recorded match that a new room goes on from.
    pub(super) fn origin<G: Game>(&self, library: &AssetLibrary<G>) -> Result<Option<Playback<G>>> {
        let Some(file) = &self.resume else { return Ok(None) };
        let at = self.at.map(FrameNumber);
        replay::with_replay(file, library, |replay, assets| replay::seek(replay, assets, at))
            .map(Some)
    }

    /// For a client whose players have these names. `team` gives each the team that is its turn.
    pub(super) fn join(&self, room: &str, names: &[String], team: impl Fn(usize) -> u8) -> Join {
        let team = |player| self.team.unwrap_or_else(|| team(player));
        let voting = match self.voting {
            Rule::Majority => Voting::Majority,
            Rule::Teams => Voting::Teams,
            Rule::Referee => Voting::Referee,
        };
        let mut join = Join::new(room, &names[0])
            .team(team(0))
            .seats(self.players)
            .send_interval(self.send_interval)
            .predict(self.predict)
            .voting(voting)
            .spectator_delay(Duration::from_secs_f64(self.spectator_delay));
        if let Some(hz) = self.hz {
            join = join.tick_rate(hz);
        }
        if let Some(seed) = self.seed {
            join = join.seed(seed);
        }
        if let Some(seconds) = self.substitutes {
            join = join.substitutes(Duration::from_secs_f64(seconds));
        }
        join = self.token.first().into_iter().fold(join, Join::token);
        for (index, name) in names.iter().enumerate().skip(1) {
            let player = LocalPlayer::new(name).team(team(index));
            join = join
                .local_player(self.token.get(index).into_iter().fold(player, LocalPlayer::token));
        }
        let switches = [
            (self.strict, Join::strict as fn(Join) -> Join),
            (self.spectate, Join::spectate),
            (self.referee, Join::referee),
            (self.no_snapshot, Join::without_snapshots),
        ];
        switches.iter().filter(|(is_on, _)| *is_on).fold(join, |join, (_, apply)| apply(join))
    }
}
