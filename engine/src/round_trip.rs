//! Making sure that an input or a command arrives as it was given.
//!
//! Some serde attributes lose data in an encoding with no field names, and no error says so.

use std::any::type_name;
use std::fmt::{self, Debug, Write};
use std::hash::{DefaultHasher, Hash, Hasher};

use framelock_protocol::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::EncodingError;

const SKIPPED: &str = "a field is probably left out by `#[serde(skip)]` or \
    `#[serde(skip_serializing_if)]`, or changed by a `Serialize` that rounds";
/// Bytes of a value that an error shows.
const MAX_SHOWN: usize = 200;

/// Appends the bytes of `value`, which is the game's `what`, if they decode to the same value.
pub(crate) fn encode<T>(what: &str, value: &T, out: &mut Vec<u8>) -> Result<(), EncodingError>
where
    T: Debug + Serialize + DeserializeOwned,
{
    let fail =
        |how: fmt::Arguments<'_>| EncodingError(format!("the {what} `{}` {how}", type_name::<T>()));
    let start = out.len();
    codec::encode_into(value, out)
        .map_err(|error| fail(format_args!("does not encode: {error}")))?;
    match codec::decode::<T>(&out[start..]) {
        Ok((back, [])) if fingerprint(&back) == fingerprint(value) => Ok(()),
        Ok((back, _)) => Err(fail(format_args!(
            "does not survive its own encoding: {} arrives as {}; {SKIPPED}",
            shown(value),
            shown(&back)
        ))),
        Err(error) if error.needs_field_names() => {
            Err(fail(format_args!("does not decode: {error}")))
        }
        Err(error) => Err(fail(format_args!("does not decode ({error}); {SKIPPED}"))),
    }
}

/// Inputs and commands need not be `PartialEq`, so they are compared by what `Debug` shows. The
/// order of its pieces does not count, since two equal hash maps may differ in that.
fn fingerprint(value: &impl Debug) -> u64 {
    struct Sum(u64);

    impl Write for Sum {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            let mut hasher = DefaultHasher::new();
            piece.hash(&mut hasher);
            self.0 = self.0.wrapping_add(hasher.finish());
            Ok(())
        }
    }

    let mut sum = Sum(0);
    // A `Debug` that fails does so for both values.
    let _ = write!(sum, "{value:?}");
    sum.0
}

fn shown(value: &impl Debug) -> String {
    let mut text = format!("{value:?}");
    if text.len() > MAX_SHOWN {
        text.truncate(text.floor_char_boundary(MAX_SHOWN));
        text.push_str("...");
    }
    text
}
