//! `ROOM-MATCHID.booking`: what a restart needs of a booked room until its match has a log.
//!
//! The first line is the backend's request, and each later one a kick or a mute.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use framelock_protocol::{MatchId, Time};
use serde::{Deserialize, Serialize};

use super::booking::NewRoom;
use crate::Relay;
use crate::room::{Booking, Order};
use crate::store::folder;

/// Bytes that are read of one. It has room for every name that a room can kick and mute.
const MAX_SIZE: u64 = 4 << 20;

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
pub(crate) struct Pending {
    pub(crate) booking: Booking,
    sanctions: Vec<Sanction>,
    age: Duration,
}

pub(super) fn path(folder: &Path, room: &str, id: MatchId) -> PathBuf {
    folder.join(folder::file_name(room, id)).with_extension(folder::BOOKING)
}

pub(super) fn save(path: &Path, request: &NewRoom) -> io::Result<()> {
    fs::write(path, serde_json::to_string(request)? + "\n").inspect_err(|_| forget(path))
}

/// A room that its players made has no file, and gets none.
pub(super) fn amend(path: &Path, sanction: &Sanction) -> io::Result<()> {
    match File::options().append(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        // The newline in front ends a line that a full disk tore.
        file => file?.write_all(format!("\n{}", serde_json::to_string(sanction)?).as_bytes()),
    }
}

/// One that stays is removed at the next start, since its match then has a log.
pub(super) fn forget(path: &Path) {
    let _ = fs::remove_file(path);
}

impl Pending {
    /// Oldest first. A file that cannot be used is logged and left as it is.
    pub(crate) fn all(folder: &Path) -> io::Result<Vec<Self>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_none_or(|it| it != folder::BOOKING) || !path.is_file() {
                continue;
            }
            let log = path.with_extension("flk");
            match log.metadata().map(|it| it.len()) {
                // The relay died while it made the log.
                Ok(0) => fs::remove_file(log)?,
                Ok(_) => {
                    forget(&path);
                    continue;
                }
                Err(_) => {}
            }
            match Self::read(folder, &path) {
                Ok(pending) => all.push(pending),
                Err(error) => {
                    tracing::error!(path = path.to_str(), %error, "cannot restore a booking")
                }
            }
        }
        all.sort_by_key(|it| std::cmp::Reverse(it.age));
        Ok(all)
    }

    fn read(folder: &Path, file: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(file)?.take(MAX_SIZE).read_to_end(&mut bytes)?;
        let mut lines = bytes.split(|&byte| byte == b'\n');
        let request: NewRoom = serde_json::from_slice(lines.next().unwrap_or_default())?;
        let booking = request.check().map_err(|it| io::Error::other(it.1))?;
        if path(folder, &booking.room, booking.match_id) != file {
            return Err(io::Error::other("it is not under its own name"));
        }
        let sanctions = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
        Ok(Self { booking, sanctions, age })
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
