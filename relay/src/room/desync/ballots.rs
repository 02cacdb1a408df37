//! Comparing the hashes that clients report, without understanding them.

use std::collections::VecDeque;
use std::time::Duration;

use framelock_protocol::log::{Position, Record, Retraction};
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{Label, Trust};
use framelock_protocol::{FrameNumber, Hash, Time};

use super::voting::{Roll, Rule, Vote};
use crate::room::action::Action;
use crate::room::place::Place;

/// How long a ballot waits for its last vote.
const VOTING_TIME: Duration = Duration::from_secs(3);
/// How long it is kept, to judge late votes and to take corrected ones.
const KEPT_FOR: Duration = Duration::from_secs(6);
/// With this many, a client's claim that the game has finished opens no further one.
const MAX_BALLOTS: usize = 32;

pub(super) struct Ballots {
    rule: Rule,
    open: Vec<Ballot>,
    /// The states that more than one player vouches for, as far back as a spectator can be.
    agreed: VecDeque<StateHash>,
    memory: u32,
    latest: Option<Agreement>,
    /// The last state that the log has on one player's word.
    unverified: FrameNumber,
    /// The last state that the log has at all.
    hashed: FrameNumber,
    /// Until then there is nothing to settle.
    settle_at: Time,
}

/// An agreed state, and who can give a snapshot of it.
pub(in crate::room) struct Agreement {
    pub(in crate::room) label: Label,
    /// A position in the log, at its frame or before.
    pub(in crate::room) position: Position,
    pub(in crate::room) backers: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    State(Hash),
    /// The voter went past a frame at which another says that the game finished.
    PlayedOn,
}

struct Ballot {
    frames: FrameNumber,
    position: Position,
    opened: Time,
    is_on_outcome: bool,
    roll: Roll<Claim>,
    /// Those whose vote has yet to get its ruling.
    unjudged: Vec<Place>,
    decision: Option<(Claim, Trust)>,
    logged: Option<Label>,
    has_news: bool,
    is_final: bool,
}

/// What became of one vote.
pub(in crate::room) struct Ruling {
    pub(in crate::room) place: Place,
    pub(super) state: StateHash,
    /// How many voted alike, if the rule has decided for them.
    pub(super) winners: usize,
    /// `None` if it stands.
    pub(super) objection: Option<Objection>,
}

pub(super) struct Objection {
    pub(super) is_outvoted: bool,
    pub(super) rivals: Vec<Hash>,
    /// Who voted for those.
    pub(super) witnesses: Vec<Place>,
}

impl Ballots {
    /// It remembers the agreed states of the last `memory` frames.
    pub(super) fn new(rule: Rule, memory: u32) -> Self {
        Self {
            rule,
            open: Vec::new(),
            agreed: VecDeque::new(),
            memory,
            latest: None,
            unverified: FrameNumber(0),
            hashed: FrameNumber(0),
            settle_at: Time::NEVER,
        }
    }

    pub(super) fn rule(&self) -> Rule {
        self.rule
    }

    pub(super) fn latest(&self) -> Option<&Agreement> {
        self.latest.as_ref()
    }

    pub(super) fn unverified(&self) -> FrameNumber {
        self.unverified
    }

    pub(super) fn hashed(&self) -> FrameNumber {
        self.hashed
    }

    /// Starts taking votes on the state at the log's end.
    pub(super) fn open(&mut self, now: Time, position: Position, roll: Roll<Claim>) {
        if !self.has(position.frames) {
            self.settle_at = Time::ZERO;
            self.open.push(Ballot::new(now, position.frames, position, roll));
        }
    }

    /// Starts taking votes on a state in which a client says that the game finished.
    pub(super) fn open_on_outcome(&mut self, now: Time, frames: FrameNumber, roll: Roll<Claim>) {
        if !self.has(frames) && self.open.len() < MAX_BALLOTS {
            let ballot = Ballot::new(now, frames, Position::default(), roll);
            self.settle_at = Time::ZERO;
            self.open.push(Ballot { is_on_outcome: true, ..ballot });
        }
    }

    fn has(&self, frames: FrameNumber) -> bool {
        self.open.iter().any(|ballot| ballot.frames == frames)
    }

    /// Counts a vote. It replaces the voter's earlier one only while nothing is firmly decided.
    pub(super) fn vote(&mut self, place: Place, team: u8, state: StateHash) {
        self.settle_at = Time::ZERO;
        for ballot in &mut self.open {
            if ballot.frames == state.frames {
                ballot.take(Vote { place, team, choice: Some(Claim::State(state.hash)) });
            } else if ballot.is_on_outcome && ballot.frames < state.frames {
                ballot.take(Vote { place, team, choice: Some(Claim::PlayedOn) });
            }
        }
    }

    /// Whether a ruling on one of this voter's votes may still come.
    pub(super) fn is_pending(&self, place: Place) -> bool {
        self.open.iter().any(|ballot| !ballot.is_final && ballot.unjudged.contains(&place))
    }

    pub(super) fn apply_hash(&mut self, Label { state, trust }: Label) {
        self.hashed = self.hashed.max(state.frames);
        match trust {
            Trust::Unverified => self.unverified = self.unverified.max(state.frames),
            _ => self.agreed.push_back(state),
        }
        let oldest = state.frames.back(self.memory);
        while self.agreed.pop_front_if(|state| state.frames < oldest).is_some() {}
    }

    pub(super) fn apply_retraction(&mut self, retraction: Retraction) {
        self.latest.take_if(|latest| retraction.voids(latest.label));
    }

    /// Whether the state at `frames` may still be agreed.
    pub(super) fn is_undecided(&self, frames: FrameNumber) -> bool {
        self.open.iter().any(|it| it.frames == frames && !it.is_final && !it.is_firm())
    }

    pub(super) fn agreed_at(&self, frames: FrameNumber) -> Option<Hash> {
        self.agreed.iter().rev().find(|state| state.frames == frames).map(|state| state.hash)
    }

    /// The hashes to log for what can be decided by `now`, and a ruling for each vote that has one.
    pub(super) fn settle(&mut self, now: Time) -> (Vec<Action>, Vec<Ruling>) {
        let (mut actions, mut rulings) = (Vec::new(), Vec::new());
        if now < self.settle_at {
            return (actions, rulings);
        }
        for ballot in &mut self.open {
            let is_closing = !ballot.is_final && now >= ballot.opened + VOTING_TIME;
            ballot.is_final |= is_closing;
            if !std::mem::take(&mut ballot.has_news) && !is_closing {
                continue;
            }
            if !ballot.is_firm() {
                let decision = self.rule.decide(&ballot.roll, ballot.is_final);
                ballot.decision = decision.map(|(&claim, trust)| (claim, trust));
            }
            ballot.judge(&mut rulings);
            let Some((claim @ Claim::State(hash), trust)) = ballot.decision else { continue };
            let state = StateHash { frames: ballot.frames, hash };
            let label = Label { state, trust };
            if ballot.logged.replace(label) != Some(label) {
                actions.push(Action::Commit(Record::Hash(label)));
            }
            if self.latest.as_ref().is_none_or(|it| it.label.state.frames <= state.frames) {
                let backers = ballot.roll.backers(&claim).map(|vote| vote.place).collect();
                self.latest = Some(Agreement { label, position: ballot.position, backers });
            }
        }
        self.open.retain(|ballot| now < ballot.opened + KEPT_FOR);
        let next_step = |it: &Ballot| it.opened + if it.is_final { KEPT_FOR } else { VOTING_TIME };
        self.settle_at = self.open.iter().map(next_step).min().unwrap_or(Time::NEVER);
        (actions, rulings)
    }
}

impl Ballot {
    fn new(opened: Time, frames: FrameNumber, position: Position, roll: Roll<Claim>) -> Self {
        Self {
            frames,
            position,
            opened,
            is_on_outcome: false,
            roll,
            unjudged: Vec::new(),
            decision: None,
            logged: None,
            has_news: false,
            is_final: false,
        }
    }

    /// A lone player's word is not: a second player may still contradict it.
    fn is_firm(&self) -> bool {
        self.decision.is_some_and(|(_, trust)| trust > Trust::Unverified)
    }

    fn take(&mut self, vote: Vote<Claim>) {
        let (is_firm, place) = (self.is_firm(), vote.place);
        match self.roll.votes.iter_mut().find(|earlier| earlier.place == place) {
            Some(Vote { choice: Some(earlier), .. })
                if is_firm || [Some(*earlier), Some(Claim::PlayedOn)].contains(&vote.choice) =>
            {
                return;
            }
            Some(earlier) => *earlier = vote,
            None => self.roll.votes.push(vote),
        }
        self.has_news = true;
        match is_firm {
            true => self.unjudged.push(place),
            false => {
                let voted = self.roll.votes.iter().filter(|vote| vote.choice.is_some());
                self.unjudged.clear();
                self.unjudged.extend(voted.map(|vote| vote.place));
            }
        }
    }

    fn judge(&mut self, rulings: &mut Vec<Ruling>) {
        if self.decision.is_none() && !self.is_final && !self.roll.is_complete() {
            return;
        }
        for vote in self.roll.votes.iter().filter(|vote| self.unjudged.contains(&vote.place)) {
            let Some(own @ Claim::State(hash)) = vote.choice else { continue };
            let is_rival = |claim: Claim| {
                claim != own && self.decision.is_none_or(|(winner, _)| claim == winner)
            };
            let mut objection = None;
            for other in self.roll.votes.iter().filter(|other| other.choice.is_some_and(is_rival)) {
                let objection = objection.get_or_insert_with(|| Objection {
                    is_outvoted: self.decision.is_some(),
                    rivals: Vec::new(),
                    witnesses: Vec::new(),
                });
                objection.witnesses.push(other.place);
                if let Some(Claim::State(hash)) = other.choice
                    && !objection.rivals.contains(&hash)
                {
                    objection.rivals.push(hash);
                }
            }
            // A vote that met no other says nothing either way.
            let backers = self.roll.backers(&own).count();
            if objection.is_some() || self.is_firm() || backers > 1 {
                let state = StateHash { frames: self.frames, hash };
                let winners = if self.is_firm() && objection.is_none() { backers } else { 0 };
                rulings.push(Ruling { place: vote.place, state, winners, objection });
            }
        }
        self.unjudged.clear();
    }
}
