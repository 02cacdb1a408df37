//! Whether a client that is behind should get frames or a snapshot. Costs are in microseconds.

use framelock_protocol::FrameNumber;
use framelock_protocol::join::Pace;
use framelock_protocol::limits::SNAPSHOT_RATE;

use crate::room::delivery::Feed;
use crate::room::log::{Log, Snapshot};

/// What a snapshot must save a client that has a state, and that would miss events by it.
const WORTH_A_JUMP: u64 = 100_000;
/// What a new snapshot must save, beside its own transfers, for a player to be asked for it.
const WORTH_ASKING: u64 = 250_000;

/// The best of the snapshots that a client may be sent, which come newest first; `None` if frames
/// are cheaper. One that `must_jump` cannot do with frames alone.
pub(super) fn choose<'a>(
    (log, feed): (&Log, &Feed),
    usable: impl Iterator<Item = &'a Snapshot>,
    must_jump: bool,
) -> Option<&'a Snapshot> {
    let mut usable = usable.peekable();
    let is_cheaper = |it: &&Snapshot| {
        must_jump || saving(log, feed, it.frames()) > u64::from(it.size()) * feed.byte_micros()
    };
    let newest = usable.peek().copied().filter(is_cheaper);
    let begun = usable.find(|snapshot| feed.has_begun(snapshot.label().state));
    begun.filter(|it| must_jump || it.frames() > feed.streamed()).or(newest)
}

/// Whether a snapshot of the present state, of about `size` bytes, is worth asking a player for.
pub(super) fn is_worth_asking(log: &Log, feed: &Feed, size: u32) -> bool {
    let transfers = u64::from(size) * (feed.byte_micros() + u64::from(1_000_000 / SNAPSHOT_RATE));
    saving(log, feed, log.frames()) > WORTH_ASKING + transfers
}

/// What the frames before `frames` would still cost a client.
fn saving(log: &Log, feed: &Feed, frames: FrameNumber) -> u64 {
    let Some(Pace { simulated, step_micros, .. }) = feed.wish() else { return 0 };
    let steps = u64::from(frames.since(simulated)) * u64::from(step_micros);
    let cost =
        steps.saturating_add(log.size_of(frames.since(feed.streamed())) * feed.byte_micros());
    cost.saturating_sub(if simulated > log.first_frame() { WORTH_A_JUMP } else { 0 })
}
