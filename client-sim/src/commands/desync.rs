//! `desync explain`: a saved report, in words.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use framelock::{Finding, LogError, Replay, ReplayError};
use framelock_protocol::desync::{Report, SavedReport};
use framelock_protocol::log::{LogReader, Record};
use serde_json::json;

use crate::output::Output;

/// Far more than any report takes.
const MAX_REPORT: u64 = 1 << 20;

/// Read the reports that a relay saves when a client's state differs
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  framelock-sim desync explain matches/lobby-ID.desync-1.json")]
pub(super) enum Command {
    /// Name the client, the first frame that differs, and the fields; the match may be of any game
    #[command(
        after_help = "Examples:\n  framelock-sim desync explain matches/lobby-ID.desync-1.json\n  \
        framelock-sim desync explain match.flk"
    )]
    Explain {
        /// A .desync-N.json file from the relay's data folder, or a .flk file for all of its reports
        report: PathBuf,
    },
}

impl Command {
    pub(super) fn run(self, output: Output) -> Result<()> {
        let Self::Explain { report: path } = self;
        let reports = read(&path).with_context(|| path.display().to_string())?;
        if reports.is_empty() {
            output.say("no desync was reported in this match")?;
        }
        for (index, report) in reports.iter().enumerate() {
            if index > 0 {
                output.say("")?;
            }
            explain(report, output)?;
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<SavedReport>> {
    let replay = match Replay::open(path) {
        Err(ReplayError::Log(LogError::NotAMatch)) => {
            let mut text = Vec::new();
            File::open(path)?.take(MAX_REPORT).read_to_end(&mut text)?;
            let saved: SavedReport = serde_json::from_slice(&text)
                .context("this is neither a desync report nor a Framelock match")?;
            saved.desync.check()?;
            return Ok(vec![saved]);
        }
        replay => replay?,
    };
    let (header, records) = LogReader::open(replay.bytes())?;
    let reports = records.filter_map(|record| match record {
        Ok(Record::Desync(report)) => Some(SavedReport::new(&header, report)),
        _ => None,
    });
    Ok(reports.collect())
}

fn explain(saved: &SavedReport, output: Output) -> Result<()> {
    let SavedReport { match_id, room, game, desync } = saved;
    let Report { client, seat, is_at_fault, finding } = desync;
    let Finding { frame, last_frame, compared_at, fields, more_fields } = finding;
    let lines: Vec<String> = fields.iter().map(ToString::to_string).collect();
    let json = json!({
        "match_id": match_id,
        "room": room,
        "game": game,
        "client": client,
        "seat": seat,
        "at_fault": is_at_fault,
        "frame": frame,
        "last_frame": last_frame,
        "compared_at": compared_at,
        "fields": lines,
        "more_fields": more_fields,
    });
    let place = seat.map_or("a spectator".into(), |seat| format!("seat {seat}"));
    let mut text = format!(
        "match   {}, in room {room:?}, of {game:?}\nclient  {client:?}, {place}\nframe   ",
        match_id.escape_debug()
    );
    match frame == last_frame {
        true => write!(text, "{frame}: its step was the first that differed")?,
        false => {
            write!(text, "one from {frame} to {last_frame}: the evidence narrows it no further")?
        }
    }
    match compared_at {
        Some(at) if lines.is_empty() => write!(text, "\nfields  none shows in the state at {at}")?,
        Some(at) => write!(text, "\nfields  in the state at {at}:")?,
        None => write!(text, "\nfields  unknown: the two states were never compared")?,
    }
    text.extend(lines.iter().map(|line| format!("\n  {line}")));
    if *more_fields > 0 {
        write!(text, "\n  and {more_fields} more")?;
    }
    if !is_at_fault {
        text.push_str(
            "\nThe voting rule could not tell who was right: \"expected\" is the other side's.",
        );
    }
    output.result(&json, text)
}
