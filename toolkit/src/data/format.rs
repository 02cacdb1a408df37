//! What differs between the three formats. This is the only module that names their libraries.

use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;

use serde::de::{DeserializeOwned, DeserializeSeed, Error};
use serde::{Deserialize, Deserializer};

use super::exact::Reader;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Toml,
    Ron,
    Json,
}

pub(super) struct Fault {
    /// The line and the column.
    pub(super) place: Option<(u32, u32)>,
    pub(super) message: String,
}

impl Format {
    pub(super) fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_ascii_lowercase().to_str()? {
            "toml" => Some(Self::Toml),
            "ron" => Some(Self::Ron),
            "json" | "jsonc" => Some(Self::Json),
            _ => None,
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(self, mut text: String) -> Result<T, Fault> {
        if let Self::Json = self {
            // It writes spaces over them, so places stay as they were. What it cannot finish,
            // the parser reports with its place.
            let _ = json_strip_comments::strip(&mut text);
        }
        let reader = Reader::new(self, &text);
        let seed = reader.wrap(PhantomData::<T>);
        let parsed = match self {
            Self::Toml => (toml::Deserializer::parse(&text).and_then(|it| seed.deserialize(it)))
                .map_err(|error| Fault {
                    place: error.span().and_then(|span| text.get(..span.start)).map(place_after),
                    message: error.message().to_owned(),
                }),
            Self::Ron => {
                ron::Options::default().from_str_seed(&text, seed).map_err(|error| Fault {
                    place: Some((error.span.end.line as u32, error.span.end.col as u32)),
                    message: error.code.to_string(),
                })
            }
            Self::Json => {
                let mut json = serde_json::Deserializer::from_str(&text);
                let value =
                    seed.deserialize(&mut json).and_then(|value| json.end().map(|()| value));
                value.map_err(|error| {
                    let (line, column, whole) = (error.line(), error.column(), error.to_string());
                    let message =
                        whole.trim_end_matches(&format!(" at line {line} column {column}"));
                    let place = (line > 0).then(|| json_place(&text, &error));
                    Fault { place, message: message.to_owned() }
                })
            }
        };
        // The parsers would give the place that they have read on to.
        parsed.map_err(|fault| match reader.bad_number().and_then(|start| text.get(..start)) {
            Some(before) => Fault { place: Some(place_after(before)), ..fault },
            None => fault,
        })
    }

    /// Where the next value is written in `text`.
    pub(super) fn literal<'de, D: Deserializer<'de>>(
        self,
        text: &str,
        deserializer: D,
    ) -> Result<Range<usize>, D::Error> {
        let span = |part: &str| {
            let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
            start..start + part.len()
        };
        Ok(match self {
            Self::Toml => {
                let value = toml::Spanned::<toml::Value>::deserialize(deserializer)?;
                if value.get_ref().is_table() {
                    return Err(D::Error::custom(
                        "expected a number, and found a table; a key with a dot needs quotes",
                    ));
                }
                value.span()
            }
            Self::Ron => span(<&ron::value::RawValue>::deserialize(deserializer)?.trim().get_ron()),
            Self::Json => span(<&serde_json::value::RawValue>::deserialize(deserializer)?.get()),
        })
    }
}

/// The parser reads past a closing bracket before it reports a mistake in the last value before it.
fn json_place(text: &str, error: &serde_json::Error) -> (u32, u32) {
    let start: usize = text.split_inclusive('\n').take(error.line() - 1).map(str::len).sum();
    let read = &text[..text.floor_char_boundary(start + error.column())];
    let read = match read.strip_suffix([']', '}']) {
        Some(before) if error.is_data() => before.trim_end(),
        _ => read,
    };
    let (line, column) = place_after(read);
    (line, (column - 1).max(1))
}

/// The line and the column of what follows this text.
pub(super) fn place_after(text: &str) -> (u32, u32) {
    let line = text.rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() as u32 + 1, line.chars().count() as u32 + 1)
}
