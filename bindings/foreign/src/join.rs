//! A [`Join`] as plain data.

use std::time::Duration;

use framelock::untyped::Rules;
use framelock::{FrameNumber, Join, LocalPlayer, Pausers, Voting};
use serde::Deserialize;

/// Each field is the method of [`Join`] with that name. Times are in milliseconds.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[allow(missing_docs, reason = "`Join` documents them")]
pub struct JoinOptions {
    pub room: String,
    pub player: PlayerOptions,
    pub local_players: Vec<PlayerOptions>,
    pub role: Role,
    pub predict: u8,
    pub dead_reckon: bool,
    pub without_snapshots: bool,
    pub wait_for_loading: bool,
    pub instant_replay_ms: Option<u32>,
    pub timeout_ms: Option<u32>,
    pub catch_up_budget_ms: Option<u32>,
    pub record_in: Option<String>,
    pub seats: Option<u8>,
    pub tick_rate: Option<u16>,
    pub countdown_ms: Option<u32>,
    pub options: Vec<u8>,
    /// In decimal, since JSON's numbers are too short for it.
    pub seed: Option<String>,
    pub send_interval: Option<u8>,
    pub strict_ms: Option<u32>,
    pub pausers: Pausers,
    pub pause_ms: u32,
    pub voting: Voting,
    pub spectators: Option<u16>,
    pub spectator_delay_ms: u32,
    pub substitutes_ms: Option<u32>,
    /// A `.flk` file to go on from, at this frame or else at its end.
    pub saved_game: Option<Vec<u8>>,
    pub saved_game_at: Option<u32>,
}

/// One player at this machine.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "`LocalPlayer` documents them")]
pub struct PlayerOptions {
    pub name: String,
    pub token: Option<String>,
    pub team: u8,
    pub loadout: Vec<u8>,
}

/// What a client does in a match.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// It plays, unless its token says otherwise.
    #[default]
    Player,
    /// See [`Join::spectate`].
    Spectator,
    /// See [`Join::referee`].
    Referee,
}

impl JoinOptions {
    /// `rules` run the saved game, if there is one.
    pub fn into_join(self, rules: &impl Rules) -> Result<Join, String> {
        fn set<T>(join: Join, value: Option<T>, method: impl FnOnce(Join, T) -> Join) -> Join {
            match value {
                Some(value) => method(join, value),
                None => join,
            }
        }
        let ms = |ms: u32| Duration::from_millis(ms.into());
        let seed = self
            .seed
            .map(|it| it.parse().map_err(|_| format!("the seed {it} is not a 64-bit number")));
        let PlayerOptions { name, token, team, loadout } = self.player;
        let mut join = Join::new(self.room, name).team(team).loadout(loadout).predict(self.predict);
        join = join.options(self.options).pausing(self.pausers, ms(self.pause_ms));
        join = join.voting(self.voting).spectator_delay(ms(self.spectator_delay_ms));
        join = self.local_players.into_iter().map(local_player).fold(join, Join::local_player);
        join = set(join, token, Join::token);
        join = set(join, seed.transpose()?, Join::seed);
        join = set(join, self.record_in, Join::record_in);
        join = set(join, self.seats, Join::seats);
        join = set(join, self.tick_rate, Join::tick_rate);
        join = set(join, self.send_interval, Join::send_interval);
        join = set(join, self.spectators, Join::spectators);
        type Timed = fn(Join, Duration) -> Join;
        type Switch = fn(Join) -> Join;
        let times: [(_, Timed); 6] = [
            (self.instant_replay_ms, Join::instant_replay),
            (self.timeout_ms, Join::patience),
            (self.catch_up_budget_ms, Join::catch_up_budget),
            (self.countdown_ms, Join::countdown),
            (self.strict_ms, Join::strict_timeout),
            (self.substitutes_ms, Join::substitutes),
        ];
        join = times.into_iter().fold(join, |join, (time, method)| set(join, time.map(ms), method));
        let switches: [(_, Switch); 5] = [
            (self.role == Role::Spectator, Join::spectate),
            (self.role == Role::Referee, Join::referee),
            (self.dead_reckon, Join::dead_reckon),
            (self.without_snapshots, Join::without_snapshots),
            (self.wait_for_loading, Join::wait_for_loading),
        ];
        join = switches.into_iter().filter(|it| it.0).fold(join, |join, (_, method)| method(join));
        let Some(file) = self.saved_game else { return Ok(join) };
        let mut runner = crate::play(&file, rules)?;
        let at = FrameNumber(self.saved_game_at.unwrap_or(u32::MAX));
        runner.seek(at).map_err(|error| error.to_string())?;
        join.continuing_untyped(&runner).map_err(|error| error.to_string())
    }
}

fn local_player(PlayerOptions { name, token, team, loadout }: PlayerOptions) -> LocalPlayer {
    token.into_iter().fold(LocalPlayer::new(name).team(team).loadout(loadout), LocalPlayer::token)
}
