//! What goes wrong in a trial.

use std::time::Duration;

use anyhow::{Context, Result};
use framelock::transport::Time;
use framelock::{Bot, Status};
use framelock_protocol::join::Role;
use framelock_relay::Store;

use super::trial::Trial;
use crate::disk::DiskFaults;

/// No other fault begins this soon after a desync, since a lone player's state is not checked.
const DESYNC_CALM: Duration = Duration::from_secs(5);
/// The relay is not killed this soon after a fault of its disk. Its match may be undurable until
/// then, and would rightly lose frames.
const DISK_CALM: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Outage,
    UplinkOutage,
    DownlinkOutage,
    Freeze,
    Restart,
    NewAddress,
    RelayStall,
    RelayKill,
    Garbage,
    Suspension,
    Pause,
    Desync,
    SlowDisk,
    FailingDisk,
    HungDisk,
    FullDisk,
}

#[derive(Clone, Copy)]
pub(super) enum RelayHealth {
    Up,
    DownUntil(Time),
    /// It came back then, when this many frames were closed, and has closed no other yet.
    Back(Time, u64),
}

impl<B: Bot> Trial<B> {
    /// Lets time pass, brings a killed relay back, and times how soon its match goes on.
    pub(super) fn run_for(&mut self, length: Duration) -> Result<()> {
        if self.world.now >= self.disk_healed_at {
            self.disk.state().faults =
                DiskFaults { delay: self.disk_delay, ..DiskFaults::default() };
        }
        match self.relay {
            RelayHealth::DownUntil(until) if self.world.now >= until => {
                self.world.start_relay_on(&self.disk).context("the relay did not restart")?;
                // With a player away or a pause on, the wait would say nothing of the relay.
                let is_fair = self.parts[..self.players].iter().all(|it| it.healed_at <= until);
                let back = RelayHealth::Back(self.world.now, self.world.counters().frames);
                self.relay = if is_fair { back } else { RelayHealth::Up };
            }
            RelayHealth::Back(since, closed) => {
                if self.world.run_until(length, |world| world.counters().frames > closed) {
                    self.totals.resumes.push(self.world.now.since(since));
                    self.relay = RelayHealth::Up;
                }
            }
            _ => _ = self.world.run_until(length, |_| false),
        }
        Ok(())
    }

    /// Ends a suspension or a pause, if the process has one.
    pub(super) fn wake(&mut self, actor: usize) {
        let client = &mut self.world.actors[actor].runner.client;
        client.resume();
        if matches!(client.status(), Status::Paused { by, .. } if Some(by) == client.seat()) {
            // If it is refused or lost, the pause runs out by itself.
            let _ = client.unpause();
        }
    }

    pub(super) fn strike(&mut self) -> Result<()> {
        use Fault::*;
        let faults = [
            Outage,
            UplinkOutage,
            DownlinkOutage,
            Freeze,
            Restart,
            NewAddress,
            RelayStall,
            RelayKill,
            Garbage,
            Suspension,
            Pause,
            Desync,
            SlowDisk,
            FailingDisk,
            HungDisk,
            FullDisk,
        ];
        let fault = faults[self.rng.below(faults.len() as u32) as usize];
        let part = self.rng.below(self.parts.len() as u32) as usize;
        // Some outlast the heartbeat timeout.
        let longest = if self.rng.chance(1, 5) { 14_000 } else { 2_000 };
        let length = Duration::from_millis(self.rng.below(longest).into());
        let (now, address) = (self.world.now, self.world.new_address());
        // Two long faults in a row would rightly use up a client's patience.
        let is_rested = now >= self.parts[part].healed_at + Duration::from_secs(1);
        let is_possible = match fault {
            Desync => self.can_catch_desync(part),
            RelayKill if now < self.disk_healed_at + DISK_CALM => false,
            // A match whose file cannot be created is refused.
            SlowDisk | FailingDisk | HungDisk | FullDisk if self.store.files().is_empty() => false,
            SlowDisk | FailingDisk | HungDisk | FullDisk
                if now < self.disk_healed_at + DISK_CALM =>
            {
                false
            }
            _ => matches!(self.relay, RelayHealth::Up),
        };
        let actor = self.actor(part).filter(|&it| !self.world.actors[it].is_killed());
        let Some(index) = actor.filter(|_| is_rested && is_possible) else {
            return Ok(());
        };
        tracing::info!(part, ?fault, ?length, at = ?now.since(Time::ZERO), "fault");
        self.totals.faults += 1;
        let (actor, until) = (&mut self.world.actors[index], now + length);
        match fault {
            Outage => actor.link().cut_until(until),
            UplinkOutage => actor.link().up.cut_until = until,
            DownlinkOutage => actor.link().down.cut_until = until,
            Freeze => actor.wake_at = until,
            Restart => actor.kill(),
            NewAddress => actor.link().address = address,
            RelayStall => {
                self.world.relay_frozen_until = now + length / 8;
                self.disk_healed_at = self.disk_healed_at.max(self.world.relay_frozen_until);
            }
            SlowDisk | FailingDisk | HungDisk | FullDisk => {
                let slowness = Duration::from_millis(20 + u64::from(self.rng.below(400)));
                self.disk.state().faults = DiskFaults {
                    delay: if fault == SlowDisk { slowness } else { self.disk_delay },
                    is_hung: fault == HungDisk,
                    is_full: matches!(fault, FullDisk | FailingDisk),
                    is_unreadable: fault == FailingDisk,
                    fails_to_sync: fault == FailingDisk,
                    garbles_next_read: false,
                };
                self.disk_healed_at = until;
                return Ok(());
            }
            RelayKill => return self.kill_relay(length / 2),
            Suspension => actor.runner.client.suspend(),
            // A refusal is one more case to survive.
            Pause => drop(actor.runner.client.pause()),
            Garbage => {
                for _ in 0..100 {
                    let size = self.rng.below(80);
                    let bytes: Vec<u8> = (0..size).map(|_| self.rng.next_u32() as u8).collect();
                    let mut link = actor.link();
                    let conditions = link.conditions;
                    link.up.send(now, &conditions, &bytes);
                    link.down.send(now, &conditions, &bytes);
                }
            }
            Desync => {
                let frame = actor.runner.frames();
                actor.runner.client.plant_desync(frame, B::corrupt);
                self.parts[part].planted.push(frame);
                self.calm_until = now + DESYNC_CALM;
                return Ok(());
            }
        }
        self.parts[part].healed_at = until;
        Ok(())
    }

    /// A referee is never wrong, and a player is only found out by others who are there. In a
    /// room of two it must also be told before its states expire, which heavy loss can prevent.
    fn can_catch_desync(&self, part: usize) -> bool {
        let is_well = |it: usize| {
            self.world.now >= self.parts[it].healed_at + Duration::from_secs(1)
                && self
                    .actor(it)
                    .is_some_and(|it| self.world.actors[it].runner.client.status() == Status::Live)
        };
        let is_quick = |it: usize| {
            self.actor(it).is_some_and(|it| self.world.actors[it].link().conditions.loss <= 15.0)
        };
        self.may_desync
            && (self.players > 2 || (self.players == 2 && (0..2).all(is_quick)))
            && self.parts[part].role != Role::Referee
            && self.parts[part].planted.len() < 3
            && (0..self.players).chain([part]).all(is_well)
    }

    /// Its last write, which no client has seen, may be whole, torn or missing.
    fn kill_relay(&mut self, length: Duration) -> Result<()> {
        let before = self.store.unfinished()?.pop().map(|(_, file)| file.size());
        self.world.kill_relay();
        if let Some((before, (_, mut file))) = before.zip(self.store.unfinished()?.pop()) {
            let written = self.rng.below((file.size() - before) as u32 + 1);
            file.truncate(before + u64::from(written))?;
        }
        self.relay = RelayHealth::DownUntil(self.world.now + length);
        self.totals.relay_kills += 1;
        Ok(())
    }
}
