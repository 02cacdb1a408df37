//! What a room does with its clients both while it fills and while its match runs.

use framelock_protocol::limits::{MAX_INQUIRY, MAX_SIDE_MESSAGE};
use framelock_protocol::live::Uplink;
use framelock_protocol::message::{Close, ToRelay};
use framelock_protocol::{FrameNumber, Header, Malformed};

use super::context::Context;
use super::place::Place;
use super::roster::{Arrival, Roster};

const NOT_A_PLAYER: Malformed = Malformed("only a player may give input, command, pause or talk");

/// Uplinks and messages have been checked by the functions below before a phase gets them.
pub(super) trait Phase {
    fn header(&self) -> &Header;

    fn roster(&self) -> &Roster;

    /// The first frame for which a place's input has not come.
    fn inputs_until(&self, place: Place) -> FrameNumber;

    /// Gives a client its places and welcomes it, or says why not. Returns the first.
    fn handle_join(&mut self, cx: &mut Context<'_>, arrival: &Arrival) -> Result<Place, Close>;

    /// Takes the uplink of the player in `place`. True if a frame was waiting for it.
    fn handle_uplink(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        uplink: &Uplink<'_>,
    ) -> Result<bool, Malformed>;

    fn handle_message(
        &mut self,
        cx: &mut Context<'_>,
        place: Place,
        message: ToRelay,
    ) -> Result<(), Malformed>;

    /// The client is going to sleep, and will come back on another connection.
    fn handle_suspend(&mut self, place: Place);

    /// Moves one client's stream along.
    fn send_stream(&mut self, cx: &mut Context<'_>, place: Place);

    /// Closes the link that carries a place, if it has one.
    fn disconnect(&mut self, cx: &mut Context<'_>, place: Place, reason: Close);

    fn disconnect_all(&mut self, cx: &mut Context<'_>, reason: &Close) {
        let places: Vec<Place> = self.roster().everyone().map(|(place, _)| place).collect();
        places.into_iter().for_each(|place| self.disconnect(cx, place, reason.clone()));
    }
}

/// Whether the client in `place` may send this, in any phase.
pub(super) fn check_uplink(place: Place, uplink: &Uplink<'_>) -> Result<(), Malformed> {
    let has_inputs = || uplink.inputs.as_ref().is_some_and(|inputs| !inputs.changes.is_empty());
    match place.seat().is_none() && (has_inputs() || !uplink.commands.is_empty()) {
        true => Err(NOT_A_PLAYER),
        false => Ok(()),
    }
}

/// Whether the client in `place` may send this, in any phase.
pub(super) fn check_message(place: Place, message: &ToRelay) -> Result<(), Malformed> {
    Err(Malformed(match message {
        ToRelay::Join(_) | ToRelay::Fetch { .. } => "a seated client sent a second request",
        ToRelay::Panic(panic) if panic.check().is_err() => "a panic's report is over its limits",
        ToRelay::Command { .. }
        | ToRelay::ExtraCommand { .. }
        | ToRelay::SetPaused(_)
        | ToRelay::Say(..)
            if place.seat().is_none() =>
        {
            NOT_A_PLAYER.0
        }
        ToRelay::Goodbye { outcome: Some(outcome), .. }
        | ToRelay::Conclude { outcome: Some(outcome), .. }
            if outcome.check().is_err() =>
        {
            "the outcome is over its limits"
        }
        ToRelay::Say(_, bytes) if bytes.len() > MAX_SIDE_MESSAGE => {
            "a side message is over the size limit"
        }
        ToRelay::Inquire(states) if states.len() > MAX_INQUIRY => {
            "an inquiry lists too many states"
        }
        ToRelay::Finding { finding, .. } if finding.check().is_err() => {
            "a finding is over its limits"
        }
        _ => return Ok(()),
    }))
}
