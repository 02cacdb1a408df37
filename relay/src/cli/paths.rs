//! Paths as operators type them, and text files as their editors save them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::builder::{PathBufValueParser, TypedValueParser};

/// For a flag that names a file or a folder. No shell expands `--data=~/matches` or a variable.
pub(crate) fn parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| resolve(Path::new(""), &path))
}

/// `path` from the folder `base`, or from the home folder if it begins with `~`.
///
/// A release took `~` as a folder's name. Whatever it stored there stays in use.
pub(crate) fn resolve(base: &Path, path: &Path) -> Result<PathBuf, String> {
    let literal = base.join(path);
    let is_in_use = literal.is_file() || literal.read_dir().is_ok_and(|mut it| it.next().is_some());
    match path.strip_prefix("~") {
        Ok(rest) if !is_in_use => match env::home_dir() {
            Some(home) => Ok(home.join(rest)),
            None => Err("the path begins with ~, and this user has no home folder".into()),
        },
        _ => Ok(literal),
    }
}

pub(crate) fn warn_of_literal_tilde(path: &Path) {
    if path.iter().any(|name| name == "~") {
        tracing::warn!(
            path = path.to_str(),
            "using a folder named ~, since it holds this already; move it to use the home folder"
        );
    }
}

/// An error names the encoding, since the file looks right in the editor that saved it.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let encoding = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "UTF-32",
        // With a byte order mark, or with none and beginning in ASCII.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, ..] | [0, 1..=127, ..] => "UTF-16",
        _ => {
            return String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                format!("line {line} is not UTF-8; save the file as UTF-8")
            });
        }
    };
    Err(format!("the file is {encoding}; save it as UTF-8"))
}
