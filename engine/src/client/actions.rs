//! What a game asks of its client between two updates.

use framelock_protocol::codec;
use framelock_protocol::limits::{MAX_COMMAND, MAX_SIDE_MESSAGE};

use super::{Client, CommandError, MessageError, Mode, PauseError, ReplayControls};
use crate::{Audience, EncodingError, FrameNumber, Game};

impl<G: Game> Client<G> {
    /// Queues a command, stamped with what the last update showed. It will happen exactly once,
    /// after those before it, unless the client ends first.
    pub fn command(&mut self, command: &G::Command) -> Result<(), CommandError> {
        let payload =
            codec::encode(command).map_err(EncodingError::about("the command does not encode"))?;
        if payload.len() > MAX_COMMAND {
            return Err(CommandError::TooLarge(payload.len()));
        }
        match &mut self.mode {
            Mode::Online(online) => online.command(self.screen.sight, payload),
            Mode::Offline(offline) => offline.command(self.screen.sight, payload),
        }
    }

    /// Sends a side message of up to 1 KiB. It is outside the frames and the log, and flows
    /// while nothing ticks. Those who are connected get it once and in order.
    pub fn say(&mut self, audience: Audience, bytes: impl AsRef<[u8]>) -> Result<(), MessageError> {
        let bytes = bytes.as_ref();
        match &mut self.mode {
            _ if bytes.len() > MAX_SIDE_MESSAGE => Err(MessageError::TooLarge(bytes.len())),
            Mode::Online(online) if online.is_playing() => online.session.say(audience, bytes),
            Mode::Offline(offline) if offline.is_playing() => {
                offline.say(audience, bytes);
                Ok(())
            }
            _ => Err(MessageError::NotConnected),
        }
    }

    /// Says that the game has loaded. It is needed only after [`wait_for_loading`](crate::Join::wait_for_loading).
    pub fn ready(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.ready(),
            Mode::Offline(offline) => offline.is_loading = false,
        }
    }

    /// Asks to stop the match for everyone, as [`Join::pausing`](crate::Join::pausing) allows. The status says when
    /// it has. Alone and in a replay it is always allowed.
    pub fn pause(&mut self) -> Result<(), PauseError> {
        self.set_paused(true)
    }

    /// Ends this player's own pause. The match goes on after the room's countdown.
    pub fn unpause(&mut self) -> Result<(), PauseError> {
        self.set_paused(false)
    }

    fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        match &mut self.mode {
            Mode::Online(online) if online.is_playing() => online.session.set_paused(is_paused),
            Mode::Offline(offline) if offline.is_playing() => {
                offline.set_paused(is_paused);
                Ok(())
            }
            _ => Err(PauseError::NotPlaying),
        }
    }

    /// For an app that goes to the background: the seat turns silent at once, the socket is
    /// closed, and the client does nothing, and gives up on nothing, until it is resumed.
    pub fn suspend(&mut self) {
        self.set_suspended(true);
    }

    /// Undoes [`suspend`](Self::suspend): the client connects afresh and catches up.
    pub fn resume(&mut self) {
        self.set_suspended(false);
    }

    fn set_suspended(&mut self, is_suspended: bool) {
        match &mut self.mode {
            Mode::Online(online) => online.set_suspended(is_suspended),
            Mode::Offline(offline) => offline.set_suspended(is_suspended),
        }
    }

    /// Leaves the match once the queued commands have landed, for which it waits about 2 s at
    /// most. Keep updating until it has ended.
    pub fn leave(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.leave(),
            Mode::Offline(offline) => offline.leave(),
        }
    }

    /// Plays until the state at `frames`, and then leaves. The relay is told ahead, so if all
    /// players do this the match is exactly that long.
    pub fn leave_at(&mut self, frames: FrameNumber) {
        match &mut self.mode {
            Mode::Online(online) => online.leave_at(frames),
            Mode::Offline(offline) => offline.last_frame = frames,
        }
    }

    /// For a replay: its position and speed.
    pub fn replay_controls(&mut self) -> Option<ReplayControls<'_, G>> {
        match &mut self.mode {
            Mode::Online(_) => None,
            Mode::Offline(offline) => offline.controls(),
        }
    }

    /// For testing what a game does about a desync: calls `change` once, after this online
    /// client's step of `frame`.
    pub fn plant_desync(&mut self, frame: FrameNumber, change: fn(&mut G)) {
        self.screen.fault = Some((frame, change));
    }
}
