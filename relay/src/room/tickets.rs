//! Giving each client a ticket with which it can come back.

use framelock_protocol::join::Role;
use framelock_protocol::message::ToClient;

use super::Room;
use super::member::Place;
use crate::authority::ticket;
use crate::context::Context;

/// Tickets signed between two frames, so that new keys delay none in a crowded room.
const TICKETS_AT_ONCE: usize = 16;

impl Room {
    /// Only once the match has a log, since a restart forgets a room that has none.
    pub(super) fn hand_out_tickets(&mut self, cx: &Context) {
        if self.play.is_none() || cx.authority.is_none() {
            return;
        }
        let owed = self.members.everyone().filter_map(|(place, member)| {
            let connection = member.connection.as_mut()?;
            (connection.key_generation != cx.key_generation).then_some((
                place,
                &member.player,
                connection,
            ))
        });
        for (place, holder, connection) in owed.take(TICKETS_AT_ONCE) {
            let role = match place {
                Place::Seat(_) => Role::Player,
                Place::Referee => Role::Referee,
                Place::Spectator(_) => Role::Spectator,
            };
            connection.key_generation = cx.key_generation;
            if let Some(ticket) = ticket(cx, &self.header, holder, role) {
                connection.peer.link.send_message(&ToClient::Ticket(ticket));
            }
        }
    }
}
