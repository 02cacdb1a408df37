//! Side messages: passed on at once, and never logged.

use framelock_protocol::limits::{
    MAX_SIDE_MESSAGE, SIDE_MESSAGE_BURST, SIDE_MESSAGE_OVERHEAD, SIDE_MESSAGE_RATE,
};
use framelock_protocol::message::{Audience, SideMessage, ToClient};
use framelock_protocol::{Allowance, Malformed, Seat};

use super::Room;
use crate::context::Context;

/// A seat's allowance. It saves up more than a client's, since a stalled stream delivers
/// messages in a bunch.
pub(super) fn allowance() -> Allowance {
    Allowance::new(SIDE_MESSAGE_RATE, 4 * SIDE_MESSAGE_BURST)
}

impl Room {
    /// A message over the sender's rate is dropped, and a congested receiver goes without.
    pub(super) fn pass_on(
        &mut self,
        cx: &mut Context,
        seat: Seat,
        audience: Audience,
        bytes: Vec<u8>,
    ) -> Result<(), Malformed> {
        if bytes.len() > MAX_SIDE_MESSAGE {
            return Err(Malformed("a side message is over the size limit"));
        }
        let Some(sender) = &self.members.seats[seat.index()] else { return Ok(()) };
        if self.sanctions.muted.contains(&sender.player.name) {
            return Ok(());
        }
        let (name, team) = (sender.player.name.clone(), sender.player.team);
        let allowance = &mut self.side_allowances[seat.index()];
        if !allowance.is_open(cx.now) {
            cx.counters.overflow += 1;
            return Ok(());
        }
        allowance.spend(cx.now, bytes.len() + SIDE_MESSAGE_OVERHEAD);
        let said = ToClient::Said(SideMessage { seat, name, audience, bytes });
        for (to, member) in self.members.seated() {
            let is_ally = member.player.team == team;
            match member.connection.as_mut().filter(|_| audience.includes(to, is_ally)) {
                Some(connection) if connection.peer.link.is_congested() => {
                    cx.counters.overflow += 1;
                }
                Some(connection) => connection.peer.link.send_message(&said),
                None => {}
            }
        }
        // Not at once: a room of talkers then shares datagrams.
        self.deadline = self.deadline.map(|at| at.min(cx.now + super::BUSY_INTERVAL));
        Ok(())
    }
}
