//! `replay dump`: a match's records as text.

use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use framelock::{FrameNumber, Game, LogError, Replay, ReplayError, Seat};
use framelock_protocol::frame::{Entries, Entry, SYSTEM};
use framelock_protocol::log::{LogReader, Record, Retraction};
use framelock_protocol::snapshot::Label;
use framelock_protocol::{InputBytes, codec};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::output::Output;

pub(super) fn print<G: Game>(
    file: &Path,
    frames: &Range<FrameNumber>,
    output: Output,
) -> Result<()> {
    let bytes = match Replay::open(file) {
        Ok(replay) => replay.bytes().to_vec(),
        // What comes before the damage is worth seeing, and the error follows it.
        Err(ReplayError::Log(LogError::Damaged { .. } | LogError::UnknownRecord { .. })) => {
            std::fs::read(file)?
        }
        Err(error) => return Err(error.into()),
    };
    let (header, mut reader) = LogReader::open(&bytes)?;
    let mut inputs = vec![InputBytes::default(); SYSTEM.index() + 1];
    while let (frame, Some(record)) = (reader.position().frames, reader.next()) {
        let line = |seat: Option<Seat>, kind: &str, value: String| {
            if !frames.contains(&frame) {
                return Ok(());
            }
            let who = seat.map_or(String::new(), |seat| format!("seat {seat}"));
            let json = json!({ "frame": frame, "seat": seat, "kind": kind, "value": value });
            output.result(&json, format!("{frame:>7}  {who:<8}  {kind:<8}  {value}").trim_end())
        };
        match record? {
            _ if frame >= frames.end => break,
            Record::Frame([]) => line(None, "empty", String::new())?,
            Record::Frame(entries) => {
                for entry in Entries::new(frame, header.settings.seats, entries) {
                    let (seat, entry) =
                        entry.with_context(|| format!("frame {frame} is damaged"))?;
                    let held = &mut inputs[seat.index()];
                    let (kind, value) = describe::<G>(entry, held, header.game == G::ID);
                    line(Some(seat).filter(|&seat| seat != SYSTEM), kind, value)?;
                }
            }
            Record::Hash(Label { state, trust }) => {
                line(None, "hash", format!("{} at {}, {trust:?}", state.hash, state.frames))?
            }
            Record::Retraction(Retraction { after, through }) => line(
                None,
                "retract",
                format!("what is unverified after {after}, through {through}"),
            )?,
            Record::Dissent(seat, state) => {
                line(Some(seat), "dissent", format!("{} at {}", state.hash, state.frames))?;
            }
            Record::Note(seat, text) => {
                line(Some(seat), "note", text.replace(char::is_control, " "))?
            }
            Record::Keyframe(label, snapshot) => {
                let (size, at, trust) = (snapshot.len(), label.state.frames, label.trust);
                line(None, "keyframe", format!("{size} bytes at {at}, {trust:?}"))?
            }
            Record::Desync(report) => {
                line(report.seat, "desync", format!("{:?} {}", report.client, report.finding))?
            }
            Record::Memo(memo) => line(None, "memo", format!("{memo:?}"))?,
            Record::SubstituteWait(ms) => line(None, "rule", format!("substitutes after {ms} ms"))?,
            Record::Reservation(seat, player) => {
                line(Some(seat), "reserve", format!("{player:?}"))?
            }
            Record::FormerNames(names) => line(None, "former", format!("{names:?}"))?,
            Record::SharedLink(seat, extras) => line(Some(seat), "shared", format!("{extras:?}"))?,
            Record::Panic(report) => {
                line(report.seat, "panic", format!("{:?} {}", report.client, report.panic))?
            }
            Record::End(end) => line(None, "end", end.reason.to_string())?,
            Record::Unknown(kind, bytes) => {
                line(None, "unknown", format!("kind {kind}, {} bytes", bytes.len()))?
            }
        }
    }
    Ok(())
}

fn describe<G: Game>(
    entry: Entry<'_>,
    held: &mut InputBytes,
    is_ours: bool,
) -> (&'static str, String) {
    match entry {
        Entry::Join(player) => ("join", format!("{player:?}")),
        Entry::Presence(presence) => {
            *held = InputBytes::default();
            ("presence", format!("{presence:?}"))
        }
        Entry::Input(change) => {
            held.apply(change);
            ("input", decoded::<G::Input>(held, is_ours))
        }
        Entry::System(payload) => ("system", format!("\"{}\"", payload.escape_ascii())),
        Entry::Command(command) => {
            let what = decoded::<G::Command>(command.payload, is_ours);
            ("command", format!("{what}, seeing frame {:.2}", command.sight.others.to_f64()))
        }
    }
}

/// The value, or its bytes if they are another game's or do not decode.
fn decoded<T: DeserializeOwned + Debug>(bytes: &[u8], is_ours: bool) -> String {
    match codec::decode::<T>(bytes) {
        Ok((value, _)) if is_ours => format!("{value:?}"),
        _ => format!("{bytes:02x?}"),
    }
}
