//! What a relay has done and dropped.

use std::ops::AddAssign;
use std::time::Duration;

use framelock_protocol::link::Rejected;

/// Totals since a relay started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames closed, in all rooms.
    pub frames: u64,
    /// Times that a room's schedule slipped because the relay itself was late.
    pub slips: u64,
    /// Datagrams dropped because they were in none of our formats.
    pub malformed: u64,
    /// Datagrams dropped because they named no connection, or failed authentication.
    pub unauthenticated: u64,
    /// Datagrams dropped because they had arrived before.
    pub duplicate: u64,
    /// Datagrams and side messages dropped at a limit, or because the socket refused them.
    pub overflow: u64,
    /// Datagrams dropped because their sender was over its rate, or that of handshakes.
    pub over_rate: u64,
    /// Datagrams that the system dropped because the socket's buffer was full. Only Linux tells.
    pub socket_drops: u64,
    /// States that clients gave: for keyframes, joiners, repairs and evidence.
    pub snapshots: u64,
    /// Times that a client's state was found to differ.
    pub desyncs: u64,
    /// Unfinished matches that were taken up from their logs.
    pub reopened: u64,
    /// Appends to a log that the disk refused. While they fail, that match is not durable.
    pub failed_writes: u64,
    /// Handshakes that were completed.
    pub handshakes: u64,
    /// Handshakes, joins and downloads that were refused with a reason.
    pub refusals: u64,
    /// Times that a player or a referee took their place back in a match under way.
    pub reconnects: u64,
    /// Datagrams received.
    pub datagrams_in: u64,
    /// Datagrams sent.
    pub datagrams_out: u64,
    /// UDP payload received.
    pub bytes_in: u64,
    /// UDP payload sent.
    pub bytes_out: u64,
    /// Frames by how late the relay closed them: a count for each of [`Counters::LATENESS`], and
    /// one for the rest. A frame that waited for a player is left out.
    pub lateness: [u64; 9],
    /// The lateness of those frames, added up.
    pub lateness_micros: u64,
}

impl Counters {
    /// The most lateness in each count of [`lateness`](Self::lateness), in microseconds.
    pub const LATENESS: [u64; 8] = [500, 1000, 2000, 4000, 8000, 16_000, 50_000, 250_000];

    pub(crate) fn time_frame(&mut self, lateness: Duration) {
        let micros = lateness.as_micros() as u64;
        self.lateness[Self::LATENESS.partition_point(|&most| most < micros)] += 1;
        self.lateness_micros += micros;
    }

    pub(crate) fn reject(&mut self, reason: Rejected) {
        *match reason {
            Rejected::Malformed => &mut self.malformed,
            Rejected::Forged => &mut self.unauthenticated,
            Rejected::Duplicate => &mut self.duplicate,
        } += 1;
    }
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        // Naming every field makes a new one a compile error here.
        macro_rules! add {
            ($($field:ident)*) => {
                let Self { $($field,)* lateness } = other;
                $(self.$field += $field;)*
                self.lateness.iter_mut().zip(lateness).for_each(|(sum, count)| *sum += count);
            };
        }
        add! {
            frames slips malformed unauthenticated duplicate overflow over_rate socket_drops snapshots desyncs
            reopened failed_writes handshakes refusals reconnects datagrams_in datagrams_out
            bytes_in bytes_out lateness_micros
        }
    }
}
