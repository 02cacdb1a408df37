//! One seed's match: its players, their links, and what goes wrong.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::transport::Time;
use framelock::{Bot, FrameNumber, Game, Pausers, Rng, Status};
use framelock_relay::MemoryStore;

use super::judge::judge;
use crate::Assets;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::World;

/// No fault begins in a match's last seconds, so that every command can land before its end.
const CALM_SECONDS: u32 = 4;
const PAUSE_TIME: Duration = Duration::from_secs(8);
/// Virtual time after which a match counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub(crate) frames: u64,
    pub(crate) commands: u64,
    pub(crate) faults: u64,
    pub(crate) reconnects: u64,
    pub(crate) rollbacks: u64,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        self.commands += other.commands;
        self.faults += other.faults;
        self.reconnects += other.reconnects;
        self.rollbacks += other.rollbacks;
    }
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Outage,
    UplinkOutage,
    DownlinkOutage,
    Freeze,
    Restart,
    NewAddress,
    RelayStall,
    Garbage,
    Suspension,
    Pause,
}

struct Trial<B: Bot> {
    seed: u64,
    world: World<B::Game>,
    rng: Rng,
    hz: u16,
    send_interval: u8,
    /// For a strict room.
    strict_timeout: Option<Duration>,
    frames: FrameNumber,
    /// For each player, the actors that were its processes, oldest first.
    lives: Vec<Vec<usize>>,
    /// For each player, when its fault is over. A killed process restarts then.
    healed_at: Vec<Time>,
    faults: u64,
}

pub(crate) fn run_seed<B: Bot>(seed: u64, assets: &Assets<B>) -> Result<Totals> {
    let (mut rng, store) = (Rng::new(seed, 1), MemoryStore::default());
    let most = if rng.chance(1, 8) { 16 } else { 5 };
    let players = 1 + rng.below(most) as usize;
    let hz = [10, 20, 30, 60, 60, 120, B::Game::TICK_RATE][rng.below(7) as usize];
    let send_interval = if rng.chance(1, 3) { 1 + rng.below(u32::from(hz) / 5) as u8 } else { 1 };
    let strict_timeout =
        rng.chance(1, 3).then(|| Duration::from_millis(200 + u64::from(rng.below(5000))));
    tracing::info!(players, hz, send_interval, ?strict_timeout, "the room");
    let mut trial = Trial::<B> {
        seed,
        world: World::new(seed, Arc::clone(assets), store.clone()),
        hz,
        send_interval,
        strict_timeout,
        frames: FrameNumber(u32::from(hz) * 10 + rng.below(u32::from(hz) * 20)),
        rng,
        lives: vec![Vec::new(); players],
        healed_at: vec![Time::ZERO; players],
        faults: 0,
    };
    trial.play()?;
    let Trial { world, lives, faults, .. } = trial;
    let stats = || world.actors.iter().map(|it| it.runner.client.stats());
    let reconnects = stats().map(|it| u64::from(it.reconnects)).sum();
    let rollbacks = stats().map(|it| it.rollbacks).sum();
    let (frames, commands) = judge(&world.actors, &lives, store.files(), assets)?;
    Ok(Totals { frames: frames.0.into(), commands, faults, reconnects, rollbacks })
}

impl<B: Bot> Trial<B> {
    fn play(&mut self) -> Result<()> {
        (0..self.lives.len()).try_for_each(|player| self.start(player))?;
        let calm_from = u64::from(self.frames.back(CALM_SECONDS * u32::from(self.hz)).0);
        let deadline = self.world.now + TIME_LIMIT;
        loop {
            let pause = Duration::from_millis(20 + u64::from(self.rng.below(200)));
            self.world.run_until(pause, |_| false);
            ensure!(self.world.now < deadline, "the match hung: {:?}", self.statuses());
            // A process that started after the game's own end would open a new match.
            let mut views = self.world.actors.iter().filter_map(|it| it.runner.client.view());
            let is_finished = views.any(|view| view.confirmed.current.outcome().is_some());
            let mut is_anyone_due_back = false;
            for player in 0..self.lives.len() {
                if self.world.now >= self.healed_at[player] {
                    self.wake(player);
                }
                if self.world.actors[self.actor(player)].is_killed() && !is_finished {
                    is_anyone_due_back = true;
                    if self.world.now >= self.healed_at[player] {
                        self.start(player)?;
                    }
                }
            }
            if self.world.is_over() && !is_anyone_due_back {
                return Ok(());
            }
            if self.world.relay.counters().frames < calm_from
                && !is_finished
                && self.rng.chance(1, 12)
            {
                self.strike();
            }
        }
    }

    fn start(&mut self, player: usize) -> Result<()> {
        let (rng, index) = (&mut self.rng, self.world.actors.len());
        let mut percent =
            |most: u32| if rng.chance(1, 4) { 0.0 } else { rng.below(most + 1).into() };
        let (loss, duplication, reordering) = (percent(25), percent(10), percent(10));
        let link = Conditions {
            duplication,
            reordering,
            max_datagram: rng.chance(1, 16).then_some(600),
            ..Conditions::new(rng.below(300).into(), rng.below(50).into(), loss)
        };
        let (fps, clock_rate) = (20 + rng.below(125), 0.99 + f64::from(rng.below(201)) / 1e4);
        let predict = if rng.chance(1, 3) { 0 } else { rng.below(u32::from(self.hz) / 2) as u8 };
        tracing::info!(player, ?link, fps, clock_rate, predict, "starting a process");

        let mut join =
            crate::commands::join::<B>("soak", player as u8, self.lives.len() as u8, self.seed)
                .tick_rate(self.hz)
                .send_interval(self.send_interval)
                .pausing(Pausers::Anyone, PAUSE_TIME)
                .predict(predict);
        if let Some(timeout) = self.strict_timeout {
            join = join.strict_timeout(timeout);
        }
        let actor = self.world.start(join, link)?;
        actor.runner.client.drawing_mut().dead_reckon = rng.chance(1, 4);
        actor.runner.play(bot::<B>(self.seed, index as u64)).until(self.frames).keep_diary();
        actor.draw_at(fps);
        actor.link().clock_rate = clock_rate;
        self.lives[player].push(index);
        Ok(())
    }

    /// Ends a suspension or a pause, if the player has one.
    fn wake(&mut self, player: usize) {
        let index = self.actor(player);
        let client = &mut self.world.actors[index].runner.client;
        client.resume();
        if matches!(client.status(), Status::Paused { by, .. } if Some(by) == client.seat()) {
            // If it is refused or lost, the pause runs out by itself.
            let _ = client.unpause();
        }
    }

    fn strike(&mut self) {
        use Fault::*;
        let faults = [
            Outage,
            UplinkOutage,
            DownlinkOutage,
            Freeze,
            Restart,
            NewAddress,
            RelayStall,
            Garbage,
            Suspension,
            Pause,
        ];
        let fault = faults[self.rng.below(faults.len() as u32) as usize];
        let player = self.rng.below(self.lives.len() as u32) as usize;
        // Some outlast the heartbeat timeout.
        let longest = if self.rng.chance(1, 5) { 14_000 } else { 2_000 };
        let length = Duration::from_millis(self.rng.below(longest).into());
        let (now, address, index) = (self.world.now, self.world.new_address(), self.actor(player));
        // Two long faults in a row would rightly use up a client's patience.
        if now < self.healed_at[player] + Duration::from_secs(1) {
            return;
        }
        tracing::info!(player, ?fault, ?length, at = ?now.since(Time::ZERO), "fault");
        let (actor, until) = (&mut self.world.actors[index], now + length);
        match fault {
            Outage => actor.link().cut_until(until),
            UplinkOutage => actor.link().up.cut_until = until,
            DownlinkOutage => actor.link().down.cut_until = until,
            Freeze => actor.wake_at = until,
            Restart => actor.kill(),
            NewAddress => actor.link().address = address,
            RelayStall => self.world.relay_frozen_until = now + length / 8,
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
        }
        self.healed_at[player] = until;
        self.faults += 1;
    }

    fn actor(&self, player: usize) -> usize {
        *self.lives[player].last().expect("every player has started")
    }

    fn statuses(&self) -> Vec<Status> {
        let actors = (0..self.lives.len()).map(|player| &self.world.actors[self.actor(player)]);
        actors.map(|actor| actor.runner.client.status()).collect()
    }
}
