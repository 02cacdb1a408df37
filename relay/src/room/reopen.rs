//! Making a room from its log, after a restart.

use std::io;

use framelock_protocol::frame::{Entries, Entry, LeaveReason, Presence};
use framelock_protocol::join::Epoch;
use framelock_protocol::log::{EndReason, Memo, Position, Record};
use framelock_protocol::snapshot::Trust;
use framelock_protocol::{FrameNumber, Header, Malformed, Player, Seat};

use super::Room;
use super::journal::{Index, Journal, snapshot_offset};
use super::member::{Member, Members, Place};
use super::play::{Past, Play};
use super::sanctions::Sanctions;
use super::shelf::{Body, Snapshot};
use super::stage::Stage;
use crate::LogFile;
use crate::context::Context;
use crate::store::scan::{header_of, scan};

/// What a pass over a log finds.
struct Recollection {
    past: Past,
    members: Members,
    index: Index,
    agreed: FrameNumber,
    unverified: FrameNumber,
    paused_by: Option<Seat>,
    is_held: bool,
    is_stopped: bool,
    sanctions: Sanctions,
    end: Option<EndReason>,
}

impl Room {
    /// A torn tail is cut off. A file with any other flaw is an error, and is left as it is.
    pub(crate) fn reopen(cx: &mut Context, mut file: Box<dyn LogFile>) -> io::Result<Self> {
        let (header, start) = header_of(&mut *file)?;
        let mut found = Recollection::new(&header, start);
        let end = scan(&mut *file, start, |record, after| found.take(&header, record, after))?;
        let mut room = Self::with(cx, header, found.members);
        if let torn @ 1.. = file.size() - end.offset {
            let frames = end.frames;
            tracing::warn!(parent: &room.span, bytes = torn, frames = frames.0, "dropped the log's torn tail");
            file.truncate(end.offset)?;
        }
        for (seat, member) in room.members.seated() {
            let presence = found.past.sequencer.lane(seat).presence;
            member.has_loaded = presence != Presence::NotArrived;
            if member.left.is_none() && member.has_loaded {
                member.reached = member.reached.max(found.agreed);
            }
            member.standing.since = room.header.first_frame();
            if found.sanctions.kicked.contains(&member.player.name) {
                member.expel();
            }
        }

        let journal = Journal::open(cx, &room.header, file, end, found.index);
        let mut play = Play::new(cx, &room.header, journal, found.past);
        let pause = found.paused_by.and_then(|seat| play.pauses.begin(cx.now, seat));
        play.stage = match (found.end, pause) {
            (Some(reason), _) => Stage::Over(reason, cx.now),
            _ if found.is_stopped => Stage::Closing(EndReason::Stopped, cx.now),
            (None, Some(pause)) => Stage::Paused(pause),
            (None, None) if end.frames > start.frames => Stage::Idle,
            (None, None) => play.stage,
        };
        play.ballots.unverified = found.unverified;
        play.journal.is_sealed = found.end.is_some();
        if found.end.is_none() {
            let epoch = Epoch(u64::from_le_bytes(cx.entropy.bytes()));
            play.epochs.begin(epoch, end.frames);
            play.journal.memo(Memo::Reopened(epoch));
            cx.counters.reopened += 1;
            tracing::info!(parent: &room.span, frames = end.frames.0, "reopened the match");
        }
        play.is_held = found.is_held;
        (room.play, room.sanctions) = (Some(play), found.sanctions);
        room.members.onlooker_lost_at = Some(cx.now);
        room.expected_until = cx.now + cx.config.heartbeat_timeout;
        Ok(room)
    }
}

impl Recollection {
    fn new(header: &Header, start: Position) -> Self {
        let mut members = Members::new(header.settings.seats);
        members.seats = header.players.iter().map(|it| it.clone().map(Member::new)).collect();
        Self {
            past: Past::new(header),
            members,
            index: Index::new(start),
            agreed: FrameNumber(0),
            unverified: FrameNumber(0),
            paused_by: None,
            is_held: false,
            is_stopped: false,
            sanctions: Sanctions::default(),
            end: None,
        }
    }

    fn take(
        &mut self,
        header: &Header,
        record: Record<'_>,
        after: Position,
    ) -> Result<(), Malformed> {
        match record {
            Record::Frame(frame) => {
                self.index.add(frame, after);
                for entry in Entries::new(after.frames.back(1), header.settings.seats, frame) {
                    let (seat, entry) = entry?;
                    self.take_entry(seat, entry);
                }
            }
            Record::Keyframe(label, _) if label.state.frames > after.frames => {
                return Err(Malformed("a keyframe comes before its frame"));
            }
            Record::Keyframe(label, snapshot) => self.past.shelf.put_logged(Snapshot {
                label,
                size: snapshot.len() as u32,
                body: Body::Log(snapshot_offset(after, snapshot)),
                position: Position::default(),
            }),
            Record::Hash(label) => {
                self.agreed = self.agreed.max(label.state.frames);
                if label.trust == Trust::Unverified {
                    self.unverified = self.unverified.max(label.state.frames);
                }
            }
            Record::Retraction(retraction) => self.past.shelf.retract(retraction),
            Record::Desync(_) => self.past.reports = self.past.reports.saturating_add(1),
            Record::Memo(Memo::Ordered(payload)) => {
                self.past.sequencer.system.take(None, &payload).map_err(Malformed)?;
            }
            Record::Memo(Memo::Seated(seat, player)) => {
                let slot =
                    self.members.seats.get_mut(seat.index()).filter(|_| player.check().is_ok());
                *slot.ok_or(Malformed("a latecomer's seat or name is out of bounds"))? =
                    Some(Member::new(player.clone()));
                self.past.sequencer.lane(seat).joining = Some(player);
            }
            Record::Memo(Memo::Reopened(epoch)) => self.past.epochs.begin(epoch, after.frames),
            Record::Memo(Memo::Held(is_held)) => self.is_held = is_held,
            Record::Memo(Memo::Stopped) => self.is_stopped = true,
            Record::Memo(memo @ (Memo::Kicked(_) | Memo::Muted(..))) => {
                _ = self.sanctions.apply(&memo)
            }
            Record::Memo(memo) => self.take_members_memo(memo),
            Record::End(end) => self.end = Some(end.reason),
            Record::Dissent(..) | Record::Note(..) | Record::Unknown(..) => {}
        }
        Ok(())
    }

    fn take_entry(&mut self, seat: Seat, entry: Entry<'_>) {
        if let Entry::System(_) = entry {
            return drop(self.past.sequencer.system.land());
        }
        self.past.sequencer.lane(seat).recall(&entry);
        match (entry, &mut self.members.seats[seat.index()]) {
            (Entry::Join(player), slot @ None) => *slot = Some(Member::new(player)),
            (Entry::Presence(presence), Some(member)) if !member.is_done => {
                member.left =
                    if let Presence::Left(reason) = presence { Some(reason) } else { None };
            }
            _ => {}
        }
    }

    /// One about a seat that nobody has is of no consequence.
    fn take_members_memo(&mut self, memo: Memo) {
        let place = match memo {
            Memo::Goodbye { seat: None, outcome: Some(_), .. } => {
                self.members.referee = Some(Member::new(Player::default()));
                Place::Referee
            }
            Memo::Goodbye { seat: Some(seat), .. }
            | Memo::Returned(seat)
            | Memo::Paused(seat)
            | Memo::Unpaused(seat, _)
            | Memo::Disputing(seat, _) => match seat.index() < self.members.seats.len() {
                true => Place::Seat(seat),
                false => return,
            },
            _ => return,
        };
        let Some(member) = self.members.get(place) else { return };
        match memo {
            Memo::Goodbye { state, outcome, .. } => {
                member.reached = member.reached.max(state.map(|it| it.frames).unwrap_or_default());
                member.result = state.zip(outcome).or(member.result.take());
                (member.is_done, member.left) = (true, Some(LeaveReason::Quit));
            }
            Memo::Returned(_) => (member.is_done, member.left) = (false, None),
            Memo::Paused(seat) => self.paused_by = Some(seat),
            Memo::Unpaused(seat, left) => {
                self.past.pauses.recall(seat, left);
                self.paused_by = None;
            }
            Memo::Disputing(_, is_disputing) => member.standing.is_disputing = is_disputing,
            _ => {}
        }
    }
}
