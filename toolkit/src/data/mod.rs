//! A game's assets from TOML, RON or JSON files.
//!
//! A decimal becomes the nearest [`Fixed`](framelock::math::Fixed) straight from its digits, never
//! through a float. An [`Angle`](framelock::math::Angle) is written in degrees. A field that the
//! type does not have is an error, and so is a key that is given twice.
//!
//! [`assets_hash`](framelock::assets_hash) is of the value, so it is the same whatever the file's
//! format, line endings, spacing or comments.
//!
//! ```
//! use framelock::math::Fixed;
//!
//! #[derive(Debug, serde::Deserialize)]
//! struct Boots {
//!     speed: Fixed,
//! }
//!
//! let boots: Boots = framelock_toolkit::data::parse("boots.toml", "speed = 1.25")?;
//! assert_eq!(boots.speed, Fixed::from_ratio(5, 4));
//!
//! let error = framelock_toolkit::data::parse::<Boots>("boots.toml", "\nsped = 1.25").unwrap_err();
//! assert_eq!(error.to_string(), "boots.toml:2:8: unknown field `sped`");
//! # Ok::<(), framelock_toolkit::data::DataError>(())
//! ```

mod exact;
mod format;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use format::{Fault, Format};

const MAX_BYTES: u64 = 64 << 20;

/// Reads a file of up to 64 MiB. Its name must end in `.toml`, `.ron` or `.json`.
pub fn load<T: DeserializeOwned>(file: impl AsRef<Path>) -> Result<T, DataError> {
    let file = file.as_ref();
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error: io::Error| DataError::new(file, None, error))?;
    check_size(file, bytes.len())?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        let place = format::place_after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
        DataError::new(file, Some(place), "this is not UTF-8; save the file as UTF-8")
    })?;
    parse(file, text)
}

/// The same for text that you already have, as from `include_str!`. The file's name gives the
/// format, and appears in errors.
pub fn parse<T: DeserializeOwned>(file: impl AsRef<Path>, text: &str) -> Result<T, DataError> {
    let file = file.as_ref();
    check_size(file, text.len())?;
    let format = Format::of(file)
        .ok_or_else(|| DataError::new(file, None, "the name must end in .toml, .ron or .json"))?;
    // A string of several lines would otherwise keep the file's line endings.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    format.parse(text).map_err(|Fault { place, message }| DataError::new(file, place, message))
}

fn check_size(file: &Path, bytes: usize) -> Result<(), DataError> {
    match bytes as u64 > MAX_BYTES {
        true => Err(DataError::new(file, None, "it is larger than 64 MiB")),
        false => Ok(()),
    }
}

/// Why a data file could not be read. It prints as `file:line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct DataError {
    file: PathBuf,
    place: Option<(u32, u32)>,
    message: String,
}

impl DataError {
    fn new(file: &Path, place: Option<(u32, u32)>, message: impl ToString) -> Self {
        Self { file: file.to_owned(), place, message: message.to_string() }
    }

    /// The file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The line, counted from 1; `None` if the fault is in no one line.
    pub fn line(&self) -> Option<u32> {
        self.place.map(|(line, _)| line)
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some((line, column)) => {
                write!(f, "{}:{line}:{column}: {}", self.file.display(), self.message)
            }
            None => write!(f, "{}: {}", self.file.display(), self.message),
        }
    }
}
