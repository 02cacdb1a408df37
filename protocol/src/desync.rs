//! Messages and reports about a desync: a client whose state differs from the others'.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::header::check_size;
use crate::limits::{MAX_FIELD_TEXT, MAX_FIELDS};
use crate::{FrameNumber, Hash, Header, InvalidValue, Seat, check_name};

/// The relay's notice to a client that it has desynced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "DesyncNotice")]
pub struct Dissent {
    /// The frame of the state that differs.
    pub at: FrameNumber,
    /// The client's last state that is known to have been right.
    pub since: FrameNumber,
    /// The hash that won the vote or, if none won, the other players' hashes. It is empty if the
    /// game ended at this state on the client and the others played on.
    pub rivals: Vec<Hash>,
    /// Whether the client lost the vote. If false, the voting rule could not decide.
    pub is_outvoted: bool,
}

/// One value that differs between two states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The value's path in the state, such as `tanks[3].health`.
    pub path: String,
    /// The client's value.
    pub value: String,
    /// The correct value or, in a dispute, the other side's.
    pub expected: String,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, expected {}", self.path, self.value, self.expected)
    }
}

/// The diagnosis of a desync: the frame in which it began, and the fields that differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "DesyncDiagnosis")]
pub struct Finding {
    /// The first frame whose step differed. If only a range is known, the start of the range.
    pub frame: FrameNumber,
    /// The end of that range. It equals `frame` when the exact frame is known.
    pub last_frame: FrameNumber,
    /// The state from which `fields` are taken; `None` if there was none to compare with.
    pub compared_at: Option<FrameNumber>,
    /// The first fields that differ.
    pub fields: Vec<Field>,
    /// How many more fields differ.
    pub more_fields: u32,
}

impl Finding {
    /// A finding from hashes alone: the state was right at `since`, and wrong at `at`.
    #[doc(hidden)]
    pub fn between(since: FrameNumber, at: FrameNumber) -> Self {
        let last_frame = at.back(1);
        let frame = since.min(last_frame);
        Self { frame, last_frame, compared_at: None, fields: Vec::new(), more_fields: 0 }
    }

    /// Checks each field against its limit. Control characters are refused, as in a name.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        if self.frame > self.last_frame || self.fields.len() > MAX_FIELDS {
            return Err(InvalidValue("the finding's frames or fields are out of range".into()));
        }
        let mut texts = self.fields.iter().flat_map(|it| [&it.path, &it.value, &it.expected]);
        texts.try_for_each(|text| match text.chars().any(char::is_control) {
            true => Err(InvalidValue("a field holds a control character".into())),
            false => check_size("a field's text", text.len(), MAX_FIELD_TEXT),
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, last_frame, .. } = self;
        match frame == last_frame {
            true => write!(f, "in frame {frame}")?,
            false => write!(f, "in one of the frames from {frame} to {last_frame}")?,
        }
        match self.fields.split_first() {
            Some((first, [])) => write!(f, " ({first})"),
            Some((first, rest)) => {
                write!(
                    f,
                    " ({first}, and {} more)",
                    rest.len() as u64 + u64::from(self.more_fields)
                )
            }
            None => Ok(()),
        }
    }
}

/// A desync as the relay records it. The finding comes from the client, and is not verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "DesyncReport")]
pub struct Report {
    /// The client's name.
    pub client: String,
    /// Its seat; `None` for a spectator.
    pub seat: Option<Seat>,
    /// Whether this client is known to be the one that was wrong. If not, the match was in dispute.
    #[serde(rename = "at_fault")]
    pub is_at_fault: bool,
    /// Where and how the state went wrong.
    pub finding: Finding,
}

impl Report {
    /// Checks a report that came from a file.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_name("the client's name", &self.client)?;
        self.finding.check()
    }
}

/// A report that is saved as a file of its own, and so must name its match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedReport {
    /// The match's id, in hex.
    pub match_id: String,
    /// Its room.
    pub room: String,
    /// Its game.
    pub game: String,
    /// The report.
    pub desync: Report,
}

impl SavedReport {
    /// Wraps a report from the match with this header.
    pub fn new(header: &Header, desync: Report) -> Self {
        let (room, game) = (header.room.clone(), header.game.clone());
        Self { match_id: header.match_id.to_string(), room, game, desync }
    }
}
