//! How a match's files are named.

use std::fmt::{self, Write};

use framelock_protocol::MatchId;

/// Characters of a file's name that come from its room's name.
const MAX_SLUG: usize = 48;

/// `ROOM-MATCHID`, with which each of a match's files begins. Names sort by their id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogName {
    pub(super) id: MatchId,
    /// See [`slug`]. Long room names can share one.
    pub(super) slug: String,
}

impl LogName {
    pub(crate) fn new(room: &str, id: MatchId) -> Self {
        Self { id, slug: slug(room) }
    }

    /// `None` unless `stem` is exactly what the name displays as.
    pub(super) fn parse(stem: &str) -> Option<Self> {
        let (slug, id) = stem.rsplit_once('-')?;
        let is_lowercase = !id.bytes().any(|byte| byte.is_ascii_uppercase());
        Some(Self { id: id.parse().ok().filter(|_| is_lowercase)?, slug: slug.to_owned() })
    }
}

impl fmt::Display for LogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.slug, self.id)
    }
}

/// A room's name with nothing that a file system or a shell gives a meaning to.
pub(super) fn slug(room: &str) -> String {
    let mut slug = String::new();
    for byte in room.bytes() {
        if slug.len() + 3 > MAX_SLUG {
            break;
        }
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => slug.push(byte.into()),
            b'-' if !slug.is_empty() => slug.push('-'),
            _ => write!(slug, "%{byte:02X}").expect("writing to a string cannot fail"),
        }
    }
    slug
}
