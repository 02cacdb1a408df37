//! The stages of a match, and what takes it from one to the next.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::frame::Presence;
use framelock_protocol::log::{EndReason, Memo};

use super::member::{Member, Members, Place};
use super::pauses::Pause;
use super::play::Play;
use super::schedule::Schedule;
use crate::context::Context;

/// After a restart, how long the first player who is back waits for the rest. They dial 250 ms
/// apart at most, and the notice covers the remainder.
const RALLY_TIME: Duration = Duration::from_millis(150);
const RESUME_NOTICE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Waiting for the players to load, until then at the latest.
    Loading(Time),
    Ticking(Schedule),
    Paused(Pause),
    Held,
    /// Nobody is connected, or nobody who has caught up.
    Idle,
    /// Someone has caught up. Those who are expected back have until then.
    Rallying(Time),
    /// No more frames since then. The end record waits for the last hashes.
    Closing(EndReason, Time),
    /// The log has been complete since then.
    Over(EndReason, Time),
}

impl Play {
    pub(super) fn change_stage(&mut self, cx: &Context, members: &mut Members) {
        if self.end_if_due(cx, members) {
            return;
        }
        let (rate, next) = (self.rate, self.journal.frames());
        let start = |at| Stage::Ticking(Schedule::new(rate, next, at));
        let any = |is_so: &dyn Fn(&Member) -> bool| members.iter().any(is_so);
        let is_expected = |it: &Member| it.left.is_none() && it.presence(cx) != Presence::Live;
        self.stage = match self.stage {
            // The time for loading begins when there is something to load.
            Stage::Loading(_) if self.shelf.lacks_origin() => match members.origin_holders().next()
            {
                Some(_) => Stage::Loading(cx.now + cx.config.ready_timeout),
                None => return,
            },
            Stage::Loading(until)
                if any(&|member| member.is_playing() && member.has_loaded)
                    && (cx.now >= until
                        || !any(&|member| !member.has_loaded && !member.has_quit())) =>
            {
                start(cx.now + self.countdown)
            }
            Stage::Idle if !any(&|member| member.presence(cx) == Presence::Live) => return,
            Stage::Idle if any(&is_expected) => Stage::Rallying(cx.now + RALLY_TIME),
            Stage::Rallying(until) if any(&is_expected) && cx.now < until => return,
            Stage::Idle | Stage::Rallying(_) => start(cx.now + RESUME_NOTICE),
            Stage::Ticking(_) if self.is_held => Stage::Held,
            Stage::Held if !self.is_held => start(cx.now + self.countdown),
            Stage::Ticking(_) if any(&Member::is_playing) || self.sequencer.has_commands() => {
                self.active_at = cx.now;
                return;
            }
            Stage::Ticking(_) => Stage::Idle,
            Stage::Paused(pause)
                if cx.now >= pause.until
                    || members.seats[pause.by.index()].as_ref().is_some_and(Member::has_quit) =>
            {
                let left = self.pauses.charge(cx.now, pause);
                self.journal.memo(Memo::Unpaused(pause.by, left));
                if let Some((member, balance)) =
                    members.get(Place::Seat(pause.by)).zip(self.pauses.balance(pause.by))
                {
                    member.tell(&balance);
                }
                start(cx.now + self.countdown)
            }
            Stage::Paused(_) | Stage::Held if any(&Member::is_playing) => {
                self.active_at = cx.now;
                return;
            }
            _ => return,
        };
    }
}
