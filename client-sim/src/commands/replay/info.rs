//! `replay info`: a match's header and sizes.

use std::fmt::Write;

use anyhow::Result;
use framelock::{FrameNumber, Header, Replay, SeatHolder};
use framelock_protocol::PanicReport;
use framelock_protocol::limits::MAX_PANIC_REPORTS;
use framelock_protocol::log::{self, LogReader, Memo, Record};
use serde_json::json;

use crate::output::Output;

/// What a pass over the records finds.
#[derive(Default)]
struct RecordCounts {
    panics: Vec<PanicReport>,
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
        panics,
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
    let mut seats = vec![Vec::new(); settings.seats.into()];
    replay.holders().iter().for_each(|holder| seats[holder.seat.index()].push(holder));
    let names: Vec<_> = seats.iter().map(|all| all.last().map(|it| &it.player.name)).collect();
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
        "holders": replay.holders().iter().map(SeatHolder::to_json).collect::<Vec<_>>(),
        "panics": panics.iter().map(PanicReport::to_json).collect::<Vec<_>>(),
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
    for (seat, holders) in seats.iter().enumerate() {
        let holders: Vec<String> = holders.iter().map(|it| describe(it, first)).collect();
        let holders = if holders.is_empty() { "open".into() } else { holders.join(", then ") };
        write!(text, "\nseat {seat:<3} {holders}")?;
    }
    for PanicReport { client, panic, .. } in &panics {
        write!(text, "\npanic    {client:?}: {panic}")?;
    }
    if let Some(outcome) = replay.outcome() {
        write!(text, "\noutcome  {outcome:?}")?;
    }
    output.result(&json, text)
}

fn describe(holder: &SeatHolder, first: FrameNumber) -> String {
    let from =
        if holder.from > first { format!(" from frame {}", holder.from) } else { String::new() };
    format!(
        "{:?}{from}{}",
        holder.player.name,
        if holder.has_played { "" } else { " (did not play)" }
    )
}

impl RecordCounts {
    fn of(replay: &Replay) -> Result<Self> {
        let (_, mut reader) = LogReader::open(replay.bytes())?;
        let header_bytes = reader.position().offset;
        let mut counts = Self { header_bytes, ..Self::default() };
        while let (before, Some(record)) = (reader.position(), reader.next()) {
            match record? {
                Record::Frame(_) => counts.frame_bytes += reader.position().offset - before.offset,
                Record::Panic(it) if counts.panics.len() < MAX_PANIC_REPORTS => {
                    counts.panics.push(it)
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
