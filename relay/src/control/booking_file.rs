//! `ROOM-MATCHID.booking`: what a restart needs of a booked room until its match has a log.
//!
//! The first line is the backend's request, with the state of its origin if it has one. Each later
//! line is a kick or a mute.

use std::io;
use std::time::Duration;

use framelock_protocol::{MatchId, Time};
use serde::{Deserialize, Serialize};

use crate::booking::BookingRequest;
use crate::net::Relay;
use crate::room::{Booking, Order};
use crate::store::{BackendStore, DiskStore, StoredBooking};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Sanction {
    Kick(String),
    Mute(String, bool),
}

impl From<Sanction> for Order {
    fn from(sanction: Sanction) -> Self {
        match sanction {
            Sanction::Kick(name) => Self::Kick(name),
            Sanction::Mute(name, is_muted) => Self::Mute(name, is_muted),
        }
    }
}

/// A room that was still filling when the last relay stopped.
pub(crate) struct SavedBooking {
    booking: Booking,
    sanctions: Vec<Sanction>,
    age: Duration,
}

pub(super) fn save(
    store: &BackendStore,
    booking: &Booking,
    request: &BookingRequest,
) -> io::Result<()> {
    let line = serde_json::to_string(request)? + "\n";
    store.save_booking(&booking.room, booking.match_id, line.as_bytes())
}

pub(super) fn add_sanction(
    store: &BackendStore,
    room: &str,
    id: MatchId,
    sanction: &Sanction,
) -> io::Result<()> {
    // The newline in front ends a line that a full disk tore.
    store.extend_booking(room, id, format!("\n{}", serde_json::to_string(sanction)?).as_bytes())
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
        let mut lines = file.bytes.split(|&byte| byte == b'\n');
        let mut request: BookingRequest = serde_json::from_slice(lines.next().unwrap_or_default())?;
        let booking = request.load(|_| Ok(None)).map_err(io::Error::other)?;
        if !file.is_named_for(&booking.room, booking.match_id) {
            return Err(io::Error::other("it is not under its own name"));
        }
        let sanctions = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { booking, sanctions, age: file.age })
    }

    pub(crate) fn room(&self) -> &str {
        &self.booking.room
    }

    pub(crate) fn restore(self, relay: &mut Relay, now: Time) {
        let room = self.booking.room.clone();
        relay.rebook(now, self.booking, self.age);
        for sanction in self.sanctions {
            // It was refused before too, or the room has expired.
            let _ = relay.order(now, &room, sanction.into());
        }
    }
}
