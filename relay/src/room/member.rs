//! Who is in a room. A seat's owner and the referee outlast any one connection.

use std::fmt;

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::message::{StateHash, ToClient};
use framelock_protocol::{FrameNumber, Outcome, Player, Seat, Time};

use super::connection::Connection;
use super::standing::Standing;
use super::voting::{Roll, Vote, are_several};
use crate::context::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Seat(Seat),
    Referee,
    Spectator(u16),
}

impl Place {
    pub(super) fn seat(self) -> Option<Seat> {
        match self {
            Self::Seat(seat) => Some(seat),
            _ => None,
        }
    }

    pub(super) fn is_spectator(self) -> bool {
        matches!(self, Self::Spectator(_))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seat(seat) => write!(f, "seat {seat}"),
            Self::Referee => f.write_str("referee"),
            Self::Spectator(_) => f.write_str("spectator"),
        }
    }
}

pub(super) struct Member {
    pub(super) player: Player,
    /// The client that holds the place, and the serial of its latest handshake. A relay that
    /// reopened the match does not know it.
    pub(super) instance: Option<[u8; 8]>,
    pub(super) serial: u64,
    pub(super) connection: Option<Connection>,
    /// Why the seat is empty. A client that quit may still be connected, for its last frames.
    /// Without a reason or a connection, it is expected back after a restart of the relay.
    pub(super) left: Option<LeaveReason>,
    pub(super) has_loaded: bool,
    /// Whether it said goodbye or was kicked, and so wants no more frames.
    pub(super) is_done: bool,
    /// The latest state that it reported.
    pub(super) reached: FrameNumber,
    pub(super) result: Option<(StateHash, Outcome)>,
    pub(super) standing: Standing,
    /// It is asked for no snapshot until then, since it failed to give one.
    pub(super) excused_until: Time,
}

impl Member {
    pub(super) fn new(player: Player) -> Self {
        Self {
            player,
            instance: None,
            serial: 0,
            connection: None,
            left: None,
            has_loaded: false,
            is_done: false,
            reached: FrameNumber(0),
            result: None,
            standing: Standing::default(),
            excused_until: Time::ZERO,
        }
    }

    /// Whether it is gone for good, on purpose or by a kick.
    pub(super) fn has_quit(&self) -> bool {
        self.left == Some(LeaveReason::Quit) || self.is_done
    }

    /// For a kick. What it reported no longer counts.
    pub(super) fn expel(&mut self) {
        (self.left, self.is_done, self.result) = (Some(LeaveReason::Removed), true, None);
        (self.reached, self.standing.is_disputing) = (FrameNumber(0), false);
    }

    pub(super) fn is_playing(&self) -> bool {
        self.connection.is_some() && self.left.is_none()
    }

    /// Whether it is playing, and has not said that it is going to sleep.
    pub(super) fn is_attending(&self) -> bool {
        self.is_playing() && self.connection.as_ref().is_some_and(|it| !it.is_suspended)
    }

    pub(super) fn presence(&self, cx: &Context) -> Presence {
        match (&self.connection, self.left) {
            (_, Some(reason)) => Presence::Left(reason),
            _ if !self.has_loaded => Presence::NotArrived,
            (Some(connection), None) => connection.presence(cx),
            (None, None) => Presence::Silent,
        }
    }

    pub(super) fn expect_snapshot(&mut self, is_expected: bool) {
        self.connection.iter_mut().for_each(|it| it.peer.meter.expect_snapshot(is_expected));
    }

    /// It is lost if there is no connection.
    pub(super) fn tell(&mut self, message: &ToClient) {
        if let Some(connection) = &mut self.connection {
            connection.peer.link.send_message(message);
        }
    }
}

/// `None` is an open place.
pub(super) struct Members {
    pub(super) seats: Vec<Option<Member>>,
    pub(super) referee: Option<Member>,
    /// Each has a connection, and is forgotten with it.
    pub(super) spectators: Vec<Option<Member>>,
    /// When a spectator or the referee was last cut off. It may come back for its last frames.
    pub(super) onlooker_lost_at: Option<Time>,
}

impl Members {
    pub(super) fn new(seats: u8) -> Self {
        let seats = (0..seats).map(|_| None).collect();
        Self { seats, referee: None, spectators: Vec::new(), onlooker_lost_at: None }
    }

    pub(super) fn slot(&mut self, place: Place) -> &mut Option<Member> {
        match place {
            Place::Seat(seat) => &mut self.seats[seat.index()],
            Place::Referee => &mut self.referee,
            Place::Spectator(index) => {
                if self.spectators.len() <= index.into() {
                    self.spectators.resize_with(usize::from(index) + 1, || None);
                }
                &mut self.spectators[usize::from(index)]
            }
        }
    }

    pub(super) fn get(&mut self, place: Place) -> Option<&mut Member> {
        self.slot(place).as_mut()
    }

    pub(super) fn connection(&mut self, place: Place) -> Option<&mut Connection> {
        self.get(place)?.connection.as_mut()
    }

    /// Every place, taken or open: the seats first.
    pub(super) fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let seats = (0..self.seats.len() as u8).map(|seat| Place::Seat(Seat(seat)));
        seats.chain([Place::Referee]).chain((0..self.spectators.len() as u16).map(Place::Spectator))
    }

    /// The players.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Member> + Clone {
        self.seats.iter().flatten()
    }

    pub(super) fn seated(&mut self) -> impl Iterator<Item = (Seat, &mut Member)> {
        (0..).map(Seat).zip(&mut self.seats).filter_map(|(seat, it)| Some((seat, it.as_mut()?)))
    }

    /// The players and the referee.
    pub(super) fn voters(&self) -> impl Iterator<Item = (Place, &Member)> {
        let slots = self.seats.iter().chain([&self.referee]);
        self.places().zip(slots).filter_map(|(place, it)| Some((place, it.as_ref()?)))
    }

    pub(super) fn everyone(&mut self) -> impl Iterator<Item = (Place, &mut Member)> {
        let places = self.places();
        let slots = self.seats.iter_mut().chain([&mut self.referee]).chain(&mut self.spectators);
        places.zip(slots).filter_map(|(place, it)| Some((place, it.as_mut()?)))
    }

    pub(super) fn connections(&mut self) -> impl Iterator<Item = (Place, &mut Connection)> {
        self.everyone().filter_map(|(place, it)| Some((place, it.connection.as_mut()?)))
    }

    /// The connected players and referee who brought the state that the match begins with.
    pub(super) fn origin_holders(&self) -> impl Iterator<Item = Place> {
        let has_it = |member: &Member| member.connection.as_ref().is_some_and(|it| it.has_origin);
        self.voters().filter(move |(_, member)| has_it(member)).map(|(place, _)| place)
    }

    pub(super) fn is_watched(&self) -> bool {
        self.spectators.iter().any(Option::is_some)
    }

    /// The voters for whom `entry` gives a vote, or the expectation of one.
    pub(super) fn roll<'a, T>(
        &'a self,
        entry: impl Fn(&'a Member) -> Option<Option<T>>,
    ) -> Roll<T> {
        let vote = |(place, member): (Place, &'a Member)| {
            Some(Vote { place, team: member.player.team, choice: entry(member)? })
        };
        let staying = self.iter().filter(|member| !member.has_quit() || entry(member).is_some());
        Roll {
            has_teams: are_several(staying.map(|member| member.player.team)),
            votes: self.voters().filter_map(vote).collect(),
        }
    }
}
