//! `replay info`: a match's header and sizes.

use std::fmt::Write;

use anyhow::Result;
use framelock::{Header, Replay};
use framelock_protocol::frame::{Entries, Entry};
use framelock_protocol::log::{self, LogReader, Memo, Record};
use serde_json::json;

use crate::output::Output;

/// What a pass over the records finds.
#[derive(Default)]
struct RecordCounts {
    /// Each seat's owner, whether in the header or in a later frame.
    names: Vec<Option<String>>,
    header_bytes: u64,
    frame_bytes: u64,
    hashes: u64,
    dissents: u64,
    desyncs: u64,
    restarts: u64,
    keyframes: u64,
    keyframe_bytes: u64,
}

pub(super) fn print(replay: &Replay, output: Output) -> Result<()> {
    let Header { match_id, room, game, assets, settings, seed, origin, .. } = replay.header();
    let RecordCounts {
        names,
        header_bytes,
        frame_bytes,
        hashes,
        dissents,
        desyncs,
        restarts,
        keyframes,
        keyframe_bytes,
    } = RecordCounts::of(replay)?;
    let (frames, rate, bytes) = (replay.frames(), settings.tick_rate, replay.bytes().len() as u64);
    let first = replay.header().first_frame();
    let length = frames.since(first);
    let seconds = rate.duration_of(length).as_secs_f64();
    let unix_ms = i64::try_from(replay.header().started_unix_ms).unwrap_or(i64::MAX);
    let started = jiff::Timestamp::from_millisecond(unix_ms).map(|time| format!("{time:.0}")).ok();
    let other_bytes = bytes - header_bytes - frame_bytes - keyframe_bytes;
    let json = json!({
        "match_id": match_id.to_string(),
        "format": log::FORMAT_VERSION,
        "room": room,
        "game": game,
        "assets": assets.to_string(),
        "seed": seed,
        "tick_rate": rate,
        "started": started,
        "players": names,
        "origin": origin.map(|origin| origin.match_id.to_string()),
        "first_frame": first,
        "frames": frames,
        "seconds": seconds,
        "hashes": hashes,
        "dissents": dissents,
        "desyncs": desyncs,
        "restarts": restarts,
        "keyframes": keyframes,
        "complete": replay.end_reason().is_some(),
        "end": replay.end_reason(),
        "outcome": replay.outcome(),
        "bytes": bytes,
        "header_bytes": header_bytes,
        "frame_bytes": frame_bytes,
        "keyframe_bytes": keyframe_bytes,
        "other_bytes": other_bytes,
    });
    let mut text = format!(
        "match    {match_id}, {}\nroom     {room:?}\ngame     {game:?}\nassets   {assets}\n\
         seed     {seed}\nstarted  {}\nlength   {length} frames at {rate}, {seconds:.1} s\n\
         hashes   {hashes} agreed, {dissents} dissenting\n\
         trouble  {desyncs} desync reports, {restarts} restarts of the relay\n\
         size     {bytes} bytes: {header_bytes} header, {frame_bytes} frames, \
         {keyframe_bytes} in {keyframes} keyframes, {other_bytes} other",
        super::ending(replay),
        started.as_deref().unwrap_or("unknown"),
    );
    if let Some(origin) = origin {
        write!(text, "\norigin   frame {first} of match {}", origin.match_id)?;
    }
    for (seat, name) in names.iter().enumerate() {
        write!(
            text,
            "\nseat {seat:<3} {}",
            name.as_ref().map_or("open".into(), |it| format!("{it:?}"))
        )?;
    }
    if let Some(outcome) = replay.outcome() {
        write!(text, "\noutcome  {outcome:?}")?;
    }
    output.result(&json, text)
}

impl RecordCounts {
    fn of(replay: &Replay) -> Result<Self> {
        let (header, mut reader) = LogReader::open(replay.bytes())?;
        let names = header.players.into_iter().map(|player| Some(player?.name)).collect();
        let header_bytes = reader.position().offset;
        let mut counts = Self { names, header_bytes, ..Self::default() };
        while let (before, Some(record)) = (reader.position(), reader.next()) {
            match record? {
                Record::Frame(frame) => {
                    counts.frame_bytes += reader.position().offset - before.offset;
                    for entry in Entries::new(before.frames, header.settings.seats, frame) {
                        if let (seat, Entry::Join(player)) = entry? {
                            counts.names[seat.index()] = Some(player.name);
                        }
                    }
                }
                Record::Hash(_) => counts.hashes += 1,
                Record::Dissent(..) => counts.dissents += 1,
                Record::Desync(_) => counts.desyncs += 1,
                Record::Memo(Memo::Reopened(_)) => counts.restarts += 1,
                Record::Keyframe(..) => {
                    counts.keyframes += 1;
                    counts.keyframe_bytes += reader.position().offset - before.offset;
                }
                _ => {}
            }
        }
        Ok(counts)
    }
}
