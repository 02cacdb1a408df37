//! Passing side messages on. They are never logged.

use framelock_protocol::TokenBucket;
use framelock_protocol::limits::{SIDE_MESSAGE_BURST, SIDE_MESSAGE_OVERHEAD, SIDE_MESSAGE_RATE};
use framelock_protocol::message::{SideMessage, ToClient};

use super::holder::Holder;
use crate::room::context::Context;
use crate::room::place::PlaceMap;

/// Each seat's limit.
pub(super) struct SideMessages(Vec<TokenBucket>);

impl SideMessages {
    pub(super) fn new(seats: u8) -> Self {
        // It saves up more than a client does, since a stalled stream delivers in a bunch.
        Self(vec![TokenBucket::new(SIDE_MESSAGE_RATE, 4 * SIDE_MESSAGE_BURST); seats.into()])
    }

    /// Sends the message of a player on `team`, once to each link that has someone of its audience.
    /// One over the sender's rate is dropped, and a congested receiver goes without.
    pub(super) fn send(
        &mut self,
        cx: &mut Context<'_>,
        holders: &PlaceMap<Holder>,
        (message, team): (SideMessage, u8),
    ) {
        let limit = &mut self.0[message.seat.index()];
        if !limit.is_open(cx.now) {
            return cx.env.counters.overflow += 1;
        }
        limit.spend(cx.now, message.bytes.len() + SIDE_MESSAGE_OVERHEAD);
        let (audience, said) = (message.audience, ToClient::Said(message));
        // A bit for the first seat of each link that has had it.
        let mut reached = 0_u128;
        for (seat, holder) in holders.seats() {
            let bit = 1 << holder.first_seat().unwrap_or(seat).0;
            let is_due =
                reached & bit == 0 && audience.includes(seat, holder.player().team == team);
            let Some(link) = holder.link().filter(|_| is_due) else { continue };
            reached |= bit;
            match cx.links.is_congested(link) {
                true => cx.env.counters.overflow += 1,
                false => cx.links.send_message(link, &said),
            }
        }
    }
}
