//! Comparing the hashes that clients report, without understanding them.

use std::time::Duration;

use framelock_protocol::log::Record;
use framelock_protocol::message::StateHash;
use framelock_protocol::{FrameNumber, Hash, Seat, Time};

use super::journal::Journal;

/// How long a ballot waits for its last vote. One opens each second, so this bounds their number.
const VOTING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Ballots(Vec<Ballot>);

struct Ballot {
    frames: FrameNumber,
    /// How many votes are expected.
    electorate: usize,
    closes_at: Time,
    votes: Vec<(Seat, Hash)>,
}

impl Ballots {
    /// Starts taking votes on the state at `frames`.
    pub(super) fn open(&mut self, now: Time, frames: FrameNumber, electorate: usize) {
        if electorate > 0 && self.0.iter().all(|ballot| ballot.frames != frames) {
            let closes_at = now + VOTING_TIME;
            self.0.push(Ballot { frames, electorate, closes_at, votes: Vec::new() });
        }
    }

    /// Counts a seat's first vote on an open ballot, and ignores any other.
    pub(super) fn vote(&mut self, seat: Seat, state: StateHash) {
        if let Some(ballot) = self.0.iter_mut().find(|ballot| ballot.frames == state.frames)
            && ballot.votes.iter().all(|&(voter, _)| voter != seat)
        {
            ballot.votes.push((seat, state.hash));
        }
    }

    /// Logs the result of each ballot that is complete or has run out of time by `now`.
    pub(super) fn settle(&mut self, now: Time, journal: &mut Journal) {
        let is_over = |ballot: &mut Ballot| {
            ballot.votes.len() >= ballot.electorate || now >= ballot.closes_at
        };
        self.0.extract_if(.., is_over).for_each(|ballot| ballot.record(journal));
    }
}

impl Ballot {
    fn record(&self, journal: &mut Journal) {
        let Self { frames, electorate, ref votes, .. } = *self;
        let support = |hash| votes.iter().filter(|vote| vote.1 == hash).count();
        let mut hashes = votes.iter().map(|&(_, hash)| hash);
        let agreed = hashes.find(|&hash| 2 * support(hash) > electorate.max(votes.len()));
        if let Some(hash) = agreed {
            journal.push(&Record::Hash(StateHash { frames, hash }));
        }
        // Too few votes are no disagreement.
        if votes.iter().all(|&(_, hash)| hash == votes[0].1) {
            return;
        }
        for &(seat, hash) in votes.iter().filter(|&&(_, hash)| Some(hash) != agreed) {
            tracing::warn!(%seat, %frames, "a client's state differs from the others'");
            journal.push(&Record::Dissent(seat, StateHash { frames, hash }));
        }
    }
}
