//! The state that a booked room goes on from: a keyframe of a stored match, or of a file.

use std::io;
use std::ops::Range;

use framelock_protocol::frame::Entries;
use framelock_protocol::log::{self, LONG_TAIL, Record, SavedGame, SeatHolders};
use framelock_protocol::snapshot::{self, Label, Trust};
use framelock_protocol::token::{from_base64, to_base64};
use framelock_protocol::{FrameNumber, Header, MatchId, Player};
use serde::{Deserialize, Serialize};

use super::BookingError;
use crate::store::scan::{header_of, scan};
use crate::store::{LogFile, MemoryStore, Store};

/// Retractions that are looked at, so that a file's cost stays linear. A relay writes far fewer.
const MAX_RETRACTIONS: usize = 4096;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OriginRequest {
    match_id: Option<String>,
    /// A `.flk` file in base64.
    file: Option<String>,
    /// The last keyframe at this frame or before it is taken.
    frame: Option<u32>,
    /// Whether a keyframe counts that a player gave while alone. Unless it is said, such a last one
    /// is an error in a match of several.
    unverified: Option<bool>,
}

impl OriginRequest {
    /// Reads the state. From then on the request holds it, and no longer needs the match's log.
    pub(super) fn load(
        &mut self,
        open_log: impl FnOnce(MatchId) -> io::Result<Option<Box<dyn LogFile>>>,
    ) -> Result<SavedGame, BookingError> {
        let mut log = match (&self.match_id, &self.file) {
            (Some(id), None) => open_log(id.parse()?)?.ok_or(BookingError::NoSuchOrigin)?,
            (None, Some(file)) => in_memory(&from_base64("the origin's file", file)?)?,
            _ => return Err(BookingError::invalid("give the origin either a match_id or a file")),
        };
        let saved =
            last_keyframe(&mut *log, FrameNumber(self.frame.unwrap_or(u32::MAX)), self.unverified)?;
        saved.header().check()?;
        *self = Self {
            match_id: None,
            file: Some(to_base64(&saved.to_file())),
            frame: None,
            unverified: None,
        };
        Ok(saved)
    }
}

fn in_memory(file: &[u8]) -> Result<Box<dyn LogFile>, BookingError> {
    let (header, _) = log::read_header(file).map_err(unusable)?;
    Ok(MemoryStore::default().create(&header, file)?)
}

fn last_keyframe(
    log: &mut dyn LogFile,
    limit: FrameNumber,
    takes_unverified: Option<bool>,
) -> Result<SavedGame, BookingError> {
    let (header, start) = header_of(log).map_err(unreadable)?;
    let (mut holders, mut retractions) = (SeatHolders::new(&header), Vec::new());
    let mut keyframes: Vec<(Label, Range<u64>)> = Vec::new();
    let scanned = scan(log, start, |record, after| {
        match record {
            Record::Frame(frame) => {
                let number = after.frames.back(1);
                for entry in Entries::new(number, header.settings.seats, frame) {
                    entry.map(|(seat, entry)| holders.apply(number, seat, entry))?;
                }
            }
            Record::Keyframe(label, snapshot) if label.state.frames <= limit => {
                let end = after.offset - LONG_TAIL as u64;
                keyframes.push((label, end - snapshot.len() as u64..end));
            }
            Record::Retraction(it) if retractions.len() < MAX_RETRACTIONS => retractions.push(it),
            _ => {}
        }
        Ok(())
    });
    scanned.map_err(unreadable)?;
    let valid = keyframes.into_iter().filter(|it| !retractions.iter().any(|by| by.voids(it.0)));
    let valid =
        valid.filter(|it| it.0.trust != Trust::Unverified || takes_unverified != Some(false));
    let Some((Label { state, trust }, place)) = valid.max_by_key(|it| it.0.state.frames) else {
        return Err(BookingError::invalid(
            "the origin has no keyframe that early; `replay save` makes a file for any frame",
        ));
    };
    let had_several = holders.all().iter().filter(|it| it.has_played).count() > 1;
    if trust == Trust::Unverified && had_several && takes_unverified.is_none() {
        return Err(BookingError::invalid(format!(
            "the origin's keyframe at frame {} is the word of one client alone; set \
             `unverified` to true to take it, or to false for the last verified one",
            state.frames
        )));
    }
    let mut snapshot = vec![0; (place.end - place.start) as usize];
    log.read_at(place.start, &mut snapshot)?;
    snapshot::unpack(&snapshot, state.hash).map_err(unusable)?;
    Ok(SavedGame::new(&header, players_at(&header, &holders, state.frames), (state, snapshot)))
}

/// Who has each seat in the state at `frames`.
fn players_at(header: &Header, holders: &SeatHolders, frames: FrameNumber) -> Vec<Option<Player>> {
    let mut players = header.players.clone();
    for holder in holders.all().iter().filter(|holder| holder.from < frames) {
        players[holder.seat.index()] = Some(holder.player.clone());
    }
    players
}

/// Only an error of the system is the disk's fault.
fn unreadable(error: io::Error) -> BookingError {
    if error.raw_os_error().is_some() { error.into() } else { unusable(error) }
}

fn unusable(cause: impl std::fmt::Display) -> BookingError {
    BookingError::invalid(format!("the origin cannot be used: {cause}"))
}
