//! The log of a match that is being taken over, while its players give the tail.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use framelock_protocol::fleet::{TagKey, TailPiece};
use framelock_protocol::frame::{Entries, Entry, Presence};
use framelock_protocol::join::Epoch;
use framelock_protocol::log::{LogReader, Memo, Position, Record};
use framelock_protocol::{FrameNumber, Header, Malformed, Seat, Time};

use crate::net::Tails;

/// How long it waits for the first player, who may be on the way from another relay.
const FIRST_WAIT: Duration = Duration::from_millis(1500);
/// From then on: how long for a player who has not come, and for one who is still sending.
const ARRIVAL_WAIT: Duration = Duration::from_millis(500);
const UPLOAD_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Adoption {
    header: Header,
    bytes: Vec<u8>,
    end: Position,
    epoch: Epoch,
    /// Whether the log says that there are no more frames.
    is_closed: bool,
    /// The players whom the log shows as present, and who may so have more of it.
    awaited: BTreeSet<String>,
    first_polled_at: Option<Time>,
    first_arrived_at: Option<Time>,
}

impl Adoption {
    /// Reads a log, and cuts off a last record that is not whole.
    pub(super) fn new(mut bytes: Vec<u8>) -> io::Result<Self> {
        let (header, mut reader) = LogReader::open(&bytes).map_err(io::Error::other)?;
        let seated = (0..).map(Seat).zip(header.players.clone());
        let mut names: BTreeMap<_, _> =
            seated.filter_map(|(seat, it)| Some((seat, it?.name))).collect();
        let (mut epoch, mut is_closed, mut present) = (Epoch::default(), false, BTreeSet::new());
        while let (number, Some(record)) = (LogReader::position(&reader).frames, reader.next()) {
            match record.map_err(io::Error::other)? {
                Record::Frame(frame) => {
                    for (seat, entry) in
                        Entries::new(number, header.settings.seats, frame).flatten()
                    {
                        match entry {
                            Entry::Join(player) => _ = names.insert(seat, player.name),
                            Entry::Presence(Presence::Left(_)) => _ = present.remove(&seat),
                            Entry::Presence(_) => _ = present.insert(seat),
                            _ => {}
                        }
                    }
                }
                Record::Memo(Memo::Reopened(next)) => epoch = next,
                Record::Memo(Memo::Stopped) | Record::End(_) => is_closed = true,
                _ => {}
            }
        }
        let end = LogReader::position(&reader);
        // Before the first frame, the log shows nobody.
        names.retain(|seat, _| present.contains(seat) || end.frames == header.first_frame());
        bytes.truncate(end.offset as usize);
        Ok(Self {
            header,
            bytes,
            end,
            epoch,
            is_closed,
            awaited: names.into_values().collect(),
            first_polled_at: None,
            first_arrived_at: None,
        })
    }

    pub(super) fn room(&self) -> &str {
        &self.header.room
    }

    pub(super) fn size(&self) -> u64 {
        self.end.offset
    }

    /// Where the tail begins.
    pub(super) fn end(&self) -> (Epoch, FrameNumber) {
        (self.epoch, self.end.frames)
    }

    /// Adds the frames that the old owner is proved to have closed. True once it waits no longer.
    pub(super) fn handle_tails(&mut self, now: Time, secret: &[u8; 32], tails: Tails) -> bool {
        let key = TagKey::new(secret, self.header.match_id, self.epoch);
        for piece in tails.pieces.iter().filter(|_| !self.is_closed).collect::<Vec<_>>() {
            if !key.verifies(piece) || self.append(piece).is_err() {
                let match_id = self.header.match_id;
                tracing::warn!(%match_id, "a client gave frames that the match never had");
            }
        }
        let is_coming = tails.giving.iter().any(|name| self.awaited.contains(name));
        let done = tails.done.iter().filter(|&name| self.awaited.remove(name)).count();
        if is_coming || done > 0 {
            self.first_arrived_at.get_or_insert(now);
        }
        let deadline = match self.first_arrived_at {
            None => *self.first_polled_at.get_or_insert(now) + FIRST_WAIT,
            Some(at) => at + if is_coming { UPLOAD_WAIT } else { ARRIVAL_WAIT },
        };
        self.is_closed || self.awaited.is_empty() || now >= deadline
    }

    fn append(&mut self, piece: &TailPiece) -> Result<(), Malformed> {
        for frame in piece.run().frames() {
            let (number, frame) = frame?;
            if number != self.end.frames {
                continue;
            }
            // The record that gave a newcomer the seat may have been lost with the frame.
            for entry in Entries::new(number, self.header.settings.seats, frame) {
                if let (seat, Entry::Join(player)) = entry? {
                    self.end.write(&Record::Memo(Memo::Seated(seat, player)), &mut self.bytes);
                }
            }
            self.end.write(&Record::Frame(frame), &mut self.bytes);
        }
        Ok(())
    }

    pub(super) fn into_log(self) -> (Header, Vec<u8>) {
        (self.header, self.bytes)
    }
}
