//! The owner of a seat, who outlasts any one connection.

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::message::StateHash;
use framelock_protocol::{FrameNumber, Outcome, Seat};

use super::connection::Connection;
use crate::context::Context;

pub(super) struct Member {
    /// The client that holds the seat, and the serial of its latest handshake.
    pub(super) instance: [u8; 8],
    pub(super) serial: u64,
    pub(super) connection: Option<Connection>,
    /// Why the seat is empty. A client that quit may still be connected, for its last frames.
    pub(super) left: Option<LeaveReason>,
    pub(super) has_loaded: bool,
    /// Whether it said goodbye, and so wants no more frames.
    pub(super) is_done: bool,
    /// The latest state that it reported.
    pub(super) reached: FrameNumber,
    pub(super) result: Option<(StateHash, Outcome)>,
}

impl Member {
    pub(super) fn new(instance: [u8; 8]) -> Self {
        Self {
            instance,
            serial: 0,
            connection: None,
            left: None,
            has_loaded: false,
            is_done: false,
            reached: FrameNumber(0),
            result: None,
        }
    }

    pub(super) fn has_quit(&self) -> bool {
        self.left == Some(LeaveReason::Quit)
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
            (Some(connection), None) if self.has_loaded => connection.presence(cx),
            _ => Presence::NotArrived,
        }
    }
}

/// A room's seats; `None` is an open one.
pub(super) struct Members(pub(super) Vec<Option<Member>>);

impl Members {
    pub(super) fn get(&mut self, seat: Seat) -> Option<&mut Member> {
        self.0[seat.index()].as_mut()
    }

    pub(super) fn connection(&mut self, seat: Seat) -> Option<&mut Connection> {
        self.get(seat)?.connection.as_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Member> + Clone {
        self.0.iter().flatten()
    }

    pub(super) fn seated(&mut self) -> impl Iterator<Item = (Seat, &mut Member)> {
        (0..).map(Seat).zip(&mut self.0).filter_map(|(seat, member)| Some((seat, member.as_mut()?)))
    }

    pub(super) fn connections(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.0.iter_mut().flatten().filter_map(|member| member.connection.as_mut())
    }

    /// The most reported result, and whether it has more for it than against it. Whoever
    /// played to its frame or past it without reporting it is against.
    pub(super) fn verdict(&self) -> Option<(&(StateHash, Outcome), bool)> {
        let results = self.iter().filter_map(|member| member.result.as_ref());
        let (support, result) = results
            .clone()
            .map(|result| (results.clone().filter(|&other| other == result).count(), result))
            .max_by_key(|&(support, _)| support)?;
        let witnesses = self
            .iter()
            .filter(|member| member.result.is_some() || member.reached >= result.0.frames);
        Some((result, 2 * support > witnesses.count()))
    }
}
