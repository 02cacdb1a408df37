//! What each bot says about itself.

use anyhow::Result;
use framelock::{Desync, Ending, Game, Status};
use serde_json::{Value, json};

use crate::output::{Output, print_diagnostic};
use crate::runner::Runner;

pub(super) struct NamedBot<G: Game> {
    /// Its place among the bots of this process.
    pub(super) index: usize,
    pub(super) room: String,
    /// One for each of its players.
    pub(super) names: Vec<String>,
    pub(super) runner: Runner<G>,
}

impl<G: Game> NamedBot<G> {
    pub(super) fn say_what_it_waits_for(&self, relay: &str) {
        match self.runner.client.status() {
            Status::Connecting => print_diagnostic(format_args!("no answer from {relay} yet")),
            Status::WaitingForPlayers => {
                print_diagnostic(format_args!("waiting for more players in room {:?}", self.room));
            }
            _ => {}
        }
    }

    /// Prints how each of its players ended, and returns whether that was as planned.
    pub(super) fn report(&self, output: Output) -> Result<bool> {
        (0..self.names.len())
            .try_fold(true, |all, player| Ok(self.report_player(player, output)? && all))
    }

    fn report_player(&self, player: usize, output: Output) -> Result<bool> {
        let (Self { room, runner, .. }, name) = (self, &self.names[player]);
        let (frames, hash) = match runner.result() {
            Ok(result) => result,
            Err(error) => {
                print_diagnostic(format_args!(
                    "error: {name:?} stopped at frame {}: {error}",
                    runner.frames()
                ));
                return Ok(false);
            }
        };
        let (seat, stats, desyncs) = (
            runner.client.seats().get(player),
            runner.client.stats_for(player),
            runner.client.desyncs(),
        );
        let stall = stats.longest_stall.as_millis();
        let json = json!({
            "name": name,
            "room": room,
            "seat": seat,
            "frames": frames,
            "hash": hash.to_string(),
            "commands_sent": stats.commands_sent,
            "commands_applied": stats.commands_applied,
            "longest_stall_ms": stall,
            "reconnects": stats.reconnects,
            "transport": runner.transport.map(|kind| kind.to_string()),
            "rollbacks": stats.rollbacks,
            "simulated_from": stats.simulated_from,
            "desyncs": desyncs.iter().map(desync_json).collect::<Vec<_>>(),
        });
        let seat = seat.map_or("no seat".into(), |seat| format!("seat {seat}"));
        let mut text = format!(
            "{name}: {seat}, frame {frames}, hash {hash}, {} of {} commands applied, \
             longest stall {stall} ms, {} reconnects, {} rollbacks, simulated from frame {}",
            stats.commands_applied,
            stats.commands_sent,
            stats.reconnects,
            stats.rollbacks,
            stats.simulated_from
        );
        text.extend(desyncs.iter().map(|desync| format!("\n  {desync}")));
        output.result(&json, text)?;
        // A match that ends under a player takes their last commands with it.
        let has_lost_some = stats.commands_applied < stats.commands_sent
            && runner.client.status() == Status::Ended(Ending::Left);
        if has_lost_some {
            print_diagnostic(format_args!(
                "error: {name:?} left before all of its commands had landed"
            ));
        }
        let is_in_doubt = desyncs.last().is_some_and(|desync| !desync.is_repaired);
        if is_in_doubt {
            print_diagnostic(format_args!(
                "error: {name:?} ended on a state that the others do not share"
            ));
        }
        Ok(!has_lost_some && !is_in_doubt)
    }
}

fn desync_json(Desync { finding, is_repaired, .. }: &Desync) -> Value {
    json!({
        "frame": finding.frame,
        "last_frame": finding.last_frame,
        "fields": finding.fields.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "repaired": is_repaired,
    })
}
