//! What goes wrong in a trial.

use std::time::Duration;

use anyhow::{Context, Result};
use framelock::transport::Time;
use framelock::{Bot, Game, Rng, Status};
use framelock_protocol::join::Role;
use framelock_relay::{MemoryStore, Store};

use super::Totals;
use super::participant::Participant;
use crate::disk::{DiskFaults, SimulatedDisk};
use crate::world::World;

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
    NewRoundTrip,
    UdpBlock,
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
enum RelayHealth {
    Up,
    DownUntil(Time),
    /// It came back then, when this many frames were closed, and has closed no other yet.
    Back(Time, u64),
}

/// Chooses the faults of one trial, and heals those of the relay and its disk.
pub(super) struct FaultInjector {
    rng: Rng,
    store: MemoryStore,
    disk: SimulatedDisk,
    /// How long a call takes while the disk has no fault.
    disk_delay: Duration,
    /// When the disk's fault is over, or a stall that kept the relay from it.
    disk_healed_at: Time,
    relay: RelayHealth,
    /// No fault begins before then.
    calm_until: Time,
    may_desync: bool,
    totals: Totals,
}

impl FaultInjector {
    /// Starts a relay in `world`, on a simulated disk that holds `store`.
    pub(super) fn start<G: Game>(
        seed: u64,
        world: &mut World<G>,
        store: MemoryStore,
    ) -> Result<Self> {
        let (mut rng, disk) = (Rng::new(seed, 2), SimulatedDisk::new(store.clone()));
        world.start_relay_on(&disk)?;
        Ok(Self {
            disk_delay: Duration::from_millis(rng.below(40).saturating_sub(20).into()),
            may_desync: rng.chance(1, 2),
            rng,
            store,
            disk,
            disk_healed_at: Time::ZERO,
            relay: RelayHealth::Up,
            calm_until: Time::ZERO,
            totals: Totals::default(),
        })
    }

    pub(super) fn may_desync(&self) -> bool {
        self.may_desync
    }

    pub(super) fn disk_healed_at(&self) -> Time {
        self.disk_healed_at
    }

    /// What it has counted: faults, kills of the relay, and how soon matches resumed.
    pub(super) fn into_totals(self) -> Totals {
        self.totals
    }

    /// Lets time pass, brings a killed relay back, and times how soon its match goes on.
    pub(super) fn run_for<G: Game>(
        &mut self,
        world: &mut World<G>,
        participants: &[Participant],
        length: Duration,
    ) -> Result<()> {
        if world.now >= self.disk_healed_at {
            self.disk.state().faults =
                DiskFaults { delay: self.disk_delay, ..DiskFaults::default() };
        }
        match self.relay {
            RelayHealth::DownUntil(until) if world.now >= until => {
                world.start_relay_on(&self.disk).context("the relay did not restart")?;
                // With a player away or a pause on, the wait would say nothing of the relay.
                let is_fair = players(participants).all(|it| it.healed_at <= until);
                let back = RelayHealth::Back(world.now, world.counters().frames);
                self.relay = if is_fair { back } else { RelayHealth::Up };
            }
            RelayHealth::Back(since, closed) => {
                if world.run_until(length, |world| world.counters().frames > closed) {
                    self.totals.resumes.push(world.now.since(since));
                    self.relay = RelayHealth::Up;
                }
            }
            _ => _ = world.run_until(length, |_| false),
        }
        Ok(())
    }

    /// Picks a fault, and begins it if that is possible now.
    pub(super) fn inject<B: Bot>(
        &mut self,
        world: &mut World<B::Game>,
        participants: &mut [Participant],
    ) -> Result<()> {
        use Fault::*;
        let faults = [
            Outage,
            UplinkOutage,
            DownlinkOutage,
            Freeze,
            Restart,
            NewAddress,
            NewRoundTrip,
            UdpBlock,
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
        let part = self.rng.below(participants.len() as u32) as usize;
        // Some outlast the heartbeat timeout.
        let longest = if self.rng.chance(1, 5) { 14_000 } else { 2_000 };
        let length = Duration::from_millis(self.rng.below(longest).into());
        let (now, address) = (world.now, world.new_address());
        // Two long faults in a row would rightly use up a client's patience.
        let is_rested = now >= participants[part].healed_at + Duration::from_secs(1);
        let is_possible = match fault {
            Desync => self.can_catch_desync(world, participants, part),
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
        let actor = participants[part].actor().filter(|&it| !world.actors[it].is_killed());
        let Some(index) = actor.filter(|_| is_rested && is_possible && now >= self.calm_until)
        else {
            return Ok(());
        };
        tracing::info!(part, ?fault, ?length, at = ?now.since(Time::ZERO), "fault");
        self.totals.faults += 1;
        let (actor, until) = (&mut world.actors[index], now + length);
        match fault {
            Outage => actor.link().cut_until(until),
            UplinkOutage => actor.link().up.cut_until = until,
            DownlinkOutage => actor.link().down.cut_until = until,
            Freeze => actor.wake_at = until,
            Restart => actor.kill(),
            NewAddress => actor.link().address = address,
            NewRoundTrip => {
                actor.link().conditions.round_trip =
                    Duration::from_millis(self.rng.below(900).into());
            }
            // It stays so until this fault comes again, since a WebSocket can carry the rest.
            UdpBlock => {
                let conditions = &mut actor.link().conditions;
                conditions.blocks_udp = conditions.has_websocket && !conditions.blocks_udp;
            }
            RelayStall => {
                world.relay_frozen_until = now + length / 8;
                self.disk_healed_at = self.disk_healed_at.max(world.relay_frozen_until);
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
            RelayKill => return self.kill_relay(world, length / 2),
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
                participants[part].planted.push(frame);
                self.calm_until = now + DESYNC_CALM;
                return Ok(());
            }
        }
        participants[part].healed_at = until;
        Ok(())
    }

    /// A referee is never wrong, and a player is only found out by others who are there. In a
    /// room of two it must also be told before its states expire, which heavy loss can prevent.
    fn can_catch_desync<G: Game>(
        &self,
        world: &World<G>,
        participants: &[Participant],
        part: usize,
    ) -> bool {
        let actor = |it: &Participant| it.actor().map(|index| &world.actors[index]);
        let is_well = |it: &Participant| {
            world.now >= it.healed_at + Duration::from_secs(1)
                && actor(it).is_some_and(|it| it.runner.client.status() == Status::Live)
        };
        let is_quick = |it: &Participant| {
            actor(it).is_some_and(|it| {
                let link = it.link().conditions;
                link.loss <= 15.0 && link.round_trip <= Duration::from_millis(300)
            })
        };
        let count = players(participants).count();
        self.may_desync
            && (count > 2 || (count == 2 && players(participants).all(is_quick)))
            && participants[part].role != Role::Referee
            && participants[part].planted.len() < 3
            && players(participants).chain([&participants[part]]).all(is_well)
    }

    /// Its last write, which no client has seen, may be whole, torn or missing.
    fn kill_relay<G: Game>(&mut self, world: &mut World<G>, length: Duration) -> Result<()> {
        let before = self.store.unfinished()?.pop().map(|(_, file)| file.size());
        world.kill_relay();
        if let Some((before, (_, mut file))) = before.zip(self.store.unfinished()?.pop()) {
            let written = self.rng.below((file.size() - before) as u32 + 1);
            file.truncate(before + u64::from(written))?;
        }
        self.relay = RelayHealth::DownUntil(world.now + length);
        self.totals.relay_kills += 1;
        Ok(())
    }
}

fn players(participants: &[Participant]) -> impl Iterator<Item = &Participant> {
    participants.iter().filter(|it| it.role == Role::Player)
}
