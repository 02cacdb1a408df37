//! A room whose seats are filling.

use framelock_protocol::log::EndReason;
use framelock_protocol::message::{Close, Refusal, ToClient};

use super::Room;
use super::journal::Journal;
use super::play::{Past, Play};
use crate::context::Context;

impl Room {
    /// Begins the match if it is time, or empties a room whose match cannot begin.
    pub(super) fn gather(&mut self, cx: &mut Context) {
        let taken = self.members.iter().count();
        let has_lost_origin = self.header.origin.is_some()
            && self.members.origin_holders().next().is_none()
            && cx.config.host.is_none();
        if cx.has_host_left {
            self.turn_away(cx, &Close::Refused(Refusal::NoSuchMatch));
        } else if has_lost_origin {
            self.turn_away(cx, &Close::Refused(Refusal::NoOrigin));
        } else if taken > 0 && (taken == self.members.seats.len() || cx.now >= self.gather_until) {
            self.begin(cx);
        } else if taken == 0 && self.kept_until.is_some_and(|until| cx.now >= until) {
            self.end(cx, EndReason::Abandoned);
        }
    }

    /// Even a match that never began gets a log, so that its backend hears how it ended.
    pub(super) fn end(&mut self, cx: &mut Context, reason: EndReason) {
        if self.play.is_none() {
            self.begin(cx);
        }
        if let Some(play) = &mut self.play {
            play.close(cx, &self.members, reason);
        }
    }

    /// Fixes the header, starts the log, and tells the players to load.
    fn begin(&mut self, cx: &mut Context) {
        self.header.started_unix_ms = cx.unix_ms();
        for (seat, member) in self.members.seated() {
            self.header.players[seat.index()] = Some(member.player.clone());
        }
        match Journal::create(cx, &self.header) {
            Ok(mut journal) => {
                tracing::info!(game = self.header.game, "the match is loading");
                self.sanctions.memos().for_each(|memo| journal.memo(memo));
                self.play = Some(Play::new(cx, &self.header, journal, Past::new(&self.header)));
                let header = ToClient::Header(self.header.clone().into());
                self.members.everyone().for_each(|(_, member)| member.tell(&header));
            }
            Err(error) => {
                tracing::error!(%error, "cannot create the match's file");
                self.turn_away(cx, &Close::Refused(Refusal::Storage));
            }
        }
    }
}
