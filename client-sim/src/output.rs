//! Results on standard output, as text or JSON, and progress on a terminal.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// Whoever read our output has gone, as `head` does. That is no failure.
#[derive(Debug)]
pub(crate) struct Closed;

impl Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for Closed {}

impl Output {
    /// Prints a result in the form that was asked for.
    pub fn result(self, json: &Value, text: impl Display) -> Result<()> {
        if self.json { print(json) } else { print(text) }
    }

    /// Prints a line that only a person wants.
    pub fn say(self, text: impl Display) -> Result<()> {
        if self.json { Ok(()) } else { print(text) }
    }
}

pub(crate) fn print(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        written => Ok(written?),
    }
}

/// A bar on standard error, drawn only if that is a terminal, and cleared when it is dropped.
pub fn progress(unit: &str, total: impl Into<u64>) -> ProgressBar {
    let template = format!("{{bar:40}} {{human_pos}}/{{human_len}} {unit}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    ProgressBar::new(total.into()).with_style(style)
}

/// Prints a line on standard error. If that fails there is nobody left to tell.
pub(crate) fn print_diagnostic(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
