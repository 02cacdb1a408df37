//! What a client asks for when it connects.

use std::ffi::c_char;

use framelock::{Join, Pausers, Seat, Voting};
use framelock_foreign::{JoinOptions, PlayerOptions, Role};

use crate::error::{Result, invalid};
use crate::pointers::{optional_text, read_sized, slice, text};
use crate::rules::CRules;

/// The client plays, unless its token says otherwise.
pub const FL_ROLE_PLAYER: u8 = 0;
/// It watches without a seat.
pub const FL_ROLE_SPECTATOR: u8 = 1;
/// It runs the game without a seat, as the room's authority.
pub const FL_ROLE_REFEREE: u8 = 2;

/// When states differ, most players are right.
pub const FL_VOTING_MAJORITY: u8 = 0;
/// Each team has one vote.
pub const FL_VOTING_TEAMS: u8 = 1;
/// Only the referee decides.
pub const FL_VOTING_REFEREE: u8 = 2;

/// One player at this machine.
#[repr(C)]
pub struct fl_local_player {
    /// The same name takes its seat back, even from a new process. It may be null with a token.
    pub name: *const c_char,
    /// For a relay that has keys: a token from your backend, or a ticket.
    pub token: *const c_char,
    /// Their team.
    pub team: u8,
    /// Up to 128 bytes that the game finds in their fl_player.
    pub loadout: *const u8,
    /// How many.
    pub loadout_size: usize,
}

/// Which room to join and as whom. From `seats` on, it describes the room to create if there is none.
#[repr(C)]
pub struct fl_join {
    /// sizeof(fl_join).
    pub size: usize,
    /// The room's name.
    pub room: *const c_char,
    /// Player 0.
    pub player: fl_local_player,
    /// For couch play: up to 7 more, who are numbered from 1.
    pub local_players: *const fl_local_player,
    /// How many.
    pub local_player_count: usize,
    /// One of FL_ROLE_*.
    pub role: u8,
    /// The most frames by which the predicted timeline runs ahead; 0 for pure lockstep.
    pub predict: u8,
    /// Whether the other players are drawn from the predicted timeline too.
    pub dead_reckon: bool,
    /// Whether to catch up by frames alone, and so get every event of the match.
    pub without_snapshots: bool,
    /// Whether the client stays FL_STATUS_LOADING until fl_client_ready().
    pub wait_for_loading: bool,
    /// The longest instant replay, up to a minute; 0 for 7 s.
    pub instant_replay_ms: u32,
    /// How long to keep trying a silent relay; 0 for 30 s.
    pub timeout_ms: u32,
    /// How long one update may spend on fast-forwarding; 0 for 8 ms.
    pub catch_up_budget_ms: u32,
    /// For a local client or a host: a folder to write the match to as it is played.
    pub record_in: *const c_char,
    /// How many players the room is for; 0 for 2.
    pub seats: u8,
    /// Logic frames a second; 0 for the game's.
    pub tick_rate: u16,
    /// The wait before frame 0, and after a pause.
    pub countdown_ms: u32,
    /// Up to 4 KiB that the game finds in its fl_setup.
    pub options: *const u8,
    /// How many.
    pub options_size: usize,
    /// Whether `seed` counts. Otherwise the relay draws one.
    pub has_seed: bool,
    /// For the match's generator.
    pub seed: u64,
    /// Frames to a datagram; 0 for 1.
    pub send_interval: u8,
    /// If not 0, each frame waits this long at most for every live player's input.
    pub strict_ms: u32,
    /// If not 0, each player may pause for this long in all.
    pub pause_ms: u32,
    /// Whether only the player in `pauser` may.
    pub has_one_pauser: bool,
    /// That seat.
    pub pauser: u8,
    /// One of FL_VOTING_*.
    pub voting: u8,
    /// Whether `spectators` counts. Otherwise 1,000 may watch.
    pub limits_spectators: bool,
    /// How many may watch at once.
    pub spectators: u16,
    /// How far the relay keeps them behind the players.
    pub spectator_delay_ms: u32,
    /// Whether a new name may take a seat that was left.
    pub takes_substitutes: bool,
    /// How long such a seat is kept for a player who timed out.
    pub substitute_wait_ms: u32,
    /// The bytes of a .flk file, for the match to go on from.
    pub saved_game: *const u8,
    /// How many.
    pub saved_game_size: usize,
    /// The frame to go on from; 0 for the file's end.
    pub saved_game_at: u32,
}

impl fl_local_player {
    unsafe fn read(&self) -> Result<PlayerOptions> {
        unsafe {
            let token = optional_text(self.token, "token")?.map(str::to_owned);
            let name =
                if token.is_some() && self.name.is_null() { "" } else { text(self.name, "name")? };
            let loadout = slice(self.loadout, self.loadout_size, "loadout")?.to_vec();
            Ok(PlayerOptions { name: name.into(), token, team: self.team, loadout })
        }
    }
}

fn unless_zero<T: Default + PartialEq>(value: T) -> Option<T> {
    Some(value).filter(|it| *it != T::default())
}

pub(crate) unsafe fn read(join: *const fl_join, rules: &CRules) -> Result<Join> {
    let it = unsafe { read_sized(join, "join") }?;
    let others = unsafe { slice(it.local_players, it.local_player_count, "local_players") }?;
    let saved_game = unsafe { slice(it.saved_game, it.saved_game_size, "saved_game") }?;
    let options = JoinOptions {
        room: unsafe { text(it.room, "room") }?.into(),
        player: unsafe { it.player.read() }?,
        local_players: others.iter().map(|it| unsafe { it.read() }).collect::<Result<_>>()?,
        role: match it.role {
            FL_ROLE_PLAYER => Role::Player,
            FL_ROLE_SPECTATOR => Role::Spectator,
            FL_ROLE_REFEREE => Role::Referee,
            other => return Err(invalid(format!("`role` cannot be {other}"))),
        },
        predict: it.predict,
        dead_reckon: it.dead_reckon,
        without_snapshots: it.without_snapshots,
        wait_for_loading: it.wait_for_loading,
        instant_replay_ms: unless_zero(it.instant_replay_ms),
        timeout_ms: unless_zero(it.timeout_ms),
        catch_up_budget_ms: unless_zero(it.catch_up_budget_ms),
        record_in: unsafe { optional_text(it.record_in, "record_in") }?.map(str::to_owned),
        seats: unless_zero(it.seats),
        tick_rate: unless_zero(it.tick_rate),
        countdown_ms: unless_zero(it.countdown_ms),
        options: unsafe { slice(it.options, it.options_size, "options") }?.to_vec(),
        seed: it.has_seed.then(|| it.seed.to_string()),
        send_interval: unless_zero(it.send_interval),
        strict_ms: unless_zero(it.strict_ms),
        pausers: match (it.pause_ms, it.has_one_pauser) {
            (0, _) => Pausers::Nobody,
            (_, true) => Pausers::Only(Seat(it.pauser)),
            (_, false) => Pausers::Anyone,
        },
        pause_ms: it.pause_ms,
        voting: match it.voting {
            FL_VOTING_MAJORITY => Voting::Majority,
            FL_VOTING_TEAMS => Voting::Teams,
            FL_VOTING_REFEREE => Voting::Referee,
            other => return Err(invalid(format!("`voting` cannot be {other}"))),
        },
        spectators: it.limits_spectators.then_some(it.spectators),
        spectator_delay_ms: it.spectator_delay_ms,
        substitutes_ms: it.takes_substitutes.then_some(it.substitute_wait_ms),
        saved_game: unless_zero(saved_game.to_vec()),
        saved_game_at: unless_zero(it.saved_game_at),
    };
    options.into_join(rules).map_err(invalid)
}
