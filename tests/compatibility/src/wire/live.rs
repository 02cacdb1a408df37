//! The released datagrams of live play.

use serde::{Deserialize, Serialize};

use super::{Reader, encode};

#[derive(Default)]
pub(crate) struct Uplink {
    pub(crate) missing: u64,
    pub(crate) ping: Option<u8>,
    /// The last frame that the inputs cover.
    pub(crate) through: Option<u32>,
    /// Each input with the first frame that it is for.
    pub(crate) inputs: Vec<(u32, Vec<u8>)>,
    /// Each command's number, frame and payload.
    pub(crate) commands: Vec<(u32, u32, Vec<u8>)>,
}

impl Uplink {
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        let (mut reader, mut uplink) = (Reader(bytes), Self::default());
        let (flags, received) = (reader.byte(), reader.varint() as u32);
        if flags & 1 != 0 {
            uplink.missing = reader.varint();
        }
        if flags & 2 != 0 {
            uplink.ping = Some(reader.byte());
        }
        if flags & 4 != 0 {
            let (through, _lead) = (reader.difference(received), reader.varint());
            uplink.through = Some(through);
            let mut input = Vec::new();
            for _ in 0..reader.byte() {
                let tag = reader.varint();
                apply_change(&mut input, tag, &mut reader);
                uplink.inputs.push((through - (tag >> 1) as u32, input.clone()));
            }
        }
        if flags & 8 != 0 {
            let mut number = reader.varint() as u32;
            while !reader.0.is_empty() {
                let (frame, _sight) =
                    (reader.difference(received), [reader.varint(), reader.varint()]);
                uplink.commands.push((number, frame, reader.blob().to_vec()));
                number += 1;
            }
        }
        assert!(reader.0.is_empty(), "the release refuses bytes after an uplink: {bytes:?}");
        uplink
    }
}

fn apply_change(input: &mut Vec<u8>, tag: u64, reader: &mut Reader<'_>) {
    if tag & 1 == 0 {
        return *input = reader.blob().to_vec();
    }
    let mask = reader.varint();
    (0..64).filter(|at| mask >> at & 1 == 1).for_each(|at| input[at] = reader.byte());
}

pub(crate) struct Downlink<'a> {
    pub(crate) report: Option<Report>,
    /// The first frame's number, and then the frames.
    run: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    clock: u64,
    pub(crate) match_time: Option<i64>,
    pub(crate) echo: Option<(u8, u32)>,
    pub(crate) transit_ms: Option<i16>,
    copies: u8,
    pub(crate) closed: u32,
    loss: u8,
    pub(crate) halt: Option<Halt>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Halt {
    Paused(u8, u32),
    Awaiting(u8),
    Held,
}

impl<'a> Downlink<'a> {
    pub(crate) fn decode(bytes: &'a [u8]) -> Self {
        let mut reader = Reader(bytes);
        let report = (reader.byte() & 1 != 0).then(|| reader.value());
        Self { report, run: reader.0 }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        // An option's tag is the same byte as the flag for a report.
        [&encode(&self.report), self.run].concat()
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = (u32, &'a [u8])> + use<'a> {
        let mut reader = Reader(self.run);
        let first = if self.run.is_empty() { 0 } else { reader.varint() as u32 };
        (first..).zip(reader.blobs())
    }
}
