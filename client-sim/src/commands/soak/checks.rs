//! What must be true after a match, whatever went wrong in it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use framelock::{Client, Desync, EndReason, FrameNumber, Game, Replay};
use framelock_protocol::codec;
use framelock_protocol::frame::{Entries, Entry};
use framelock_protocol::log::{LogReader, Record};

use super::participant::Participant;
use crate::commands::replay::{seek, verify};
use crate::world::Actor;

type Payloads = Vec<Vec<u8>>;

/// The commands that one process gave for one of its players.
struct Process {
    issued: Payloads,
    /// How many of them it saw in frames.
    seen: usize,
    /// Whether it was cut short, so that its last commands may rightly be missing.
    was_cut_short: bool,
}

/// Returns the match's frames and commands.
pub(super) fn check_match<G: Game>(
    actors: &[Actor<G>],
    participants: &[Participant],
    files: Vec<Vec<u8>>,
    assets: &Arc<G::Assets>,
) -> Result<(FrameNumber, u64)> {
    let count = files.len();
    let Ok([file]) = <[_; 1]>::try_from(files) else { bail!("the relay wrote {count} files") };
    let replay = Replay::from_bytes(file)?;
    let logged =
        commands_by_seat(&replay, participants.iter().any(|part| !part.planted.is_empty()))?;
    let mut expected = None;
    for (player, Participant { processes, planted, players, .. }) in participants.iter().enumerate()
    {
        let actors: Vec<_> = processes.iter().map(|&index| &actors[index]).collect();
        let about = || format!("client {player}");
        for desync in actors.iter().flat_map(|actor| actor.runner.client.desyncs()) {
            let Desync { finding, is_repaired, .. } = desync;
            let is_planted =
                planted.iter().any(|it| (finding.frame..=finding.last_frame).contains(it));
            ensure!(
                is_planted && *is_repaired,
                "client {player} had {desync}; planted: {planted:?}"
            );
        }
        if let Some(last) = actors.last().filter(|last| !last.is_killed()) {
            let result = last.runner.result().with_context(about)?;
            let verified = match expected {
                Some(verified) => verified,
                None => {
                    verify::<G>(&replay, assets, Some(result.0)).map(|it| (it.frames, it.hash))?
                }
            };
            ensure!(
                result == verified,
                "client {player} ended on {result:?}, the log on {verified:?}"
            );
            expected = Some(verified);
        }
        let seats = actors.iter().rev().map(|actor| actor.runner.client.seats());
        for (local, seat) in seats.flatten().take(*players).enumerate() {
            let processes = actors.iter().map(|actor| Process::of(actor, local));
            let processes = processes.collect::<Result<Vec<_>>>()?;
            exactly_once(&processes, &logged[seat.index()]).with_context(about)?;
        }
    }
    let last = verify::<G>(&replay, assets, None)?;
    let sought = seek::<G>(&replay, assets, None)?.simulation().hash()?;
    ensure!(sought == last.hash, "the keyframes lead to another state than the frames");
    let has_outcome = last.frames < replay.frames();
    ensure!(has_outcome || replay.end_reason().is_some(), "all left, but the log has no end");
    ensure!(replay.end_reason() != Some(EndReason::Disputed), "the match is marked as disputed");
    Ok((replay.frames(), logged.iter().map(|commands| commands.len() as u64).sum()))
}

/// An instant replay must lead to the state that its client has.
pub(super) fn check_instant_replay<G: Game>(client: &Client<G>, length: Duration) -> Result<bool> {
    let Some((mut replay, view)) = client.instant_replay(length).zip(client.view()) else {
        return Ok(false);
    };
    replay.update(length + Duration::from_secs(2));
    let (shown, live) = (replay.view().confirmed.simulation, view.confirmed.simulation);
    ensure!(shown.hash()? == live.hash()?, "an instant replay differs at frame {}", live.frames());
    Ok(true)
}

fn commands_by_seat(replay: &Replay, has_planted_desyncs: bool) -> Result<Vec<Payloads>> {
    let (header, mut reader) = LogReader::open(replay.bytes())?;
    let mut commands = vec![Vec::new(); header.players.len()];
    while let (number, Some(record)) = (reader.position().frames, reader.next()) {
        match record? {
            Record::Frame(frame) => {
                for entry in Entries::new(number, header.settings.seats, frame) {
                    if let (seat, Entry::Command(command)) = entry? {
                        commands[seat.index()].push(command.payload.to_vec());
                    }
                }
            }
            Record::Dissent(seat, state) if !has_planted_desyncs => {
                bail!("seat {seat} disagreed at frame {}", state.frames)
            }
            _ => {}
        }
    }
    Ok(commands)
}

impl Process {
    fn of<G: Game>(actor: &Actor<G>, player: usize) -> Result<Self> {
        let (client, trace) = (&actor.runner.client, &actor.runner.trace);
        let issued = trace
            .iter()
            .flat_map(|trace| &trace.commands)
            .filter(|it| it.0 == player)
            .map(|it| codec::encode(&it.1));
        let is_finished =
            client.view().is_some_and(|view| view.confirmed.current.outcome().is_some());
        Ok(Self {
            issued: issued.collect::<Result<_, _>>()?,
            seen: client.stats_for(player).commands_applied as usize,
            was_cut_short: actor.is_killed() || is_finished,
        })
    }
}

/// The log must hold each process's commands once and in order, one process after another.
fn exactly_once(processes: &[Process], logged: &[Vec<u8>]) -> Result<()> {
    let Some((process, later)) = processes.split_first() else {
        ensure!(logged.is_empty(), "the log has {} commands that nobody gave", logged.len());
        return Ok(());
    };
    let matching =
        process.issued.iter().zip(logged).take_while(|(given, logged)| given == logged).count();
    let least = if process.was_cut_short { process.seen } else { process.issued.len() };
    ensure!(process.seen >= least, "only {} of {least} commands came back", process.seen);
    ensure!(
        matching >= least,
        "command {matching} of {least} is missing or out of place in the log"
    );
    // Equal commands make it unclear where one process's end, so any split that works will do.
    let splits = (least..=matching).map(|landed| exactly_once(later, &logged[landed..]));
    splits.reduce(Result::or).expect("the range is not empty")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(processes: &[(&str, usize, bool)], logged: &str) -> bool {
        let payloads = |text: &str| text.bytes().map(|byte| vec![byte]).collect::<Vec<_>>();
        let process = |&(issued, seen, was_cut_short)| Process {
            issued: payloads(issued),
            seen,
            was_cut_short,
        };
        exactly_once(&processes.iter().map(process).collect::<Vec<_>>(), &payloads(logged)).is_ok()
    }

    #[test]
    fn a_lost_doubled_or_swapped_command_is_caught() {
        let process = [("abc", 3, false)];
        assert!(holds(&process, "abc"));
        for logged in ["ab", "ac", "abbc", "abcc", "acb", ""] {
            assert!(!holds(&process, logged), "{logged}");
        }
        assert!(!holds(&[("abc", 2, false)], "abc"));
    }

    #[test]
    fn a_killed_process_may_lose_only_the_commands_that_it_never_saw_land() {
        let processes = [("abc", 1, true), ("bx", 2, false)];
        for logged in ["abx", "abbx", "abcbx"] {
            assert!(holds(&processes, logged), "{logged}");
        }
        for logged in ["bx", "acbx", "abxc", "abcx"] {
            assert!(!holds(&processes, logged), "{logged}");
        }
    }
}
