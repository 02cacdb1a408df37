//! `ROOM-MATCHID.booking`: what a restart needs of a booked room until its match has a log.

use std::io;
use std::time::Duration;

use framelock_protocol::Time;

use crate::booking::record;
use crate::net::Relay;
use crate::room::{Booking, Order};
use crate::store::{BackendStore, DiskStore, StoredBooking};

/// A room that was still filling when the last relay stopped.
pub(crate) struct SavedBooking {
    booking: Booking,
    sanctions: Vec<Order>,
    age: Duration,
}

impl SavedBooking {
    /// The bookings of a store that has been claimed, oldest first. A file that cannot be used
    /// is logged and left as it is.
    pub(crate) fn all(store: &DiskStore) -> Vec<Self> {
        let parse = |file: StoredBooking| {
            let log = |error: &io::Error| {
                tracing::error!(name = file.name(), %error, "cannot restore a booking");
            };
            Self::parse(&file).inspect_err(log).ok()
        };
        let files = BackendStore::new(store).bookings();
        let mut all: Vec<_> = files.into_iter().filter_map(parse).collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.age));
        all
    }

    fn parse(file: &StoredBooking) -> io::Result<Self> {
        let (booking, sanctions) = record::decode(&file.bytes)?;
        if !file.is_named_for(&booking.room, booking.match_id) {
            return Err(io::Error::other("it is not under its own name"));
        }
        Ok(Self { booking, sanctions, age: file.age })
    }

    pub(crate) fn room(&self) -> &str {
        &self.booking.room
    }

    pub(crate) fn restore(self, relay: &mut Relay, now: Time) {
        relay.rebook(now, (self.booking, self.sanctions), self.age);
    }
}
