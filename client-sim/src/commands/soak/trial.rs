//! One seed's match: its players, their links, and what goes wrong.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::transport::Time;
use framelock::{Bot, FrameNumber, Game, Pausers, Rng, Status, Voting};
use framelock_protocol::join::Role;
use framelock_relay::MemoryStore;

use super::Totals;
use super::faults::RelayHealth;
use super::judge::judge;
use crate::Assets;
use crate::disk::SimulatedDisk;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::{Actor, World};

/// No fault begins in a match's last seconds, so that every command can land before its end.
const CALM_SECONDS: u32 = 4;
const PAUSE_TIME: Duration = Duration::from_secs(8);
/// Virtual time after which a match counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(300);

pub(super) struct Trial<B: Bot> {
    seed: u64,
    pub(super) world: World<B::Game>,
    pub(super) store: MemoryStore,
    pub(super) disk: SimulatedDisk,
    /// How long a call takes while the disk has no fault.
    pub(super) disk_delay: Duration,
    /// When the disk's fault is over, or a stall that kept the relay from it.
    pub(super) disk_healed_at: Time,
    pub(super) rng: Rng,
    hz: u16,
    send_interval: u8,
    /// For a strict room.
    strict_timeout: Option<Duration>,
    voting: Voting,
    spectator_delay: Duration,
    frames: FrameNumber,
    pub(super) players: usize,
    /// The players, then any referee and spectators.
    pub(super) parts: Vec<Part>,
    pub(super) relay: RelayHealth,
    /// No fault begins before then.
    pub(super) calm_until: Time,
    pub(super) may_desync: bool,
    pub(super) totals: Totals,
}

/// One client, through all its restarts.
pub(super) struct Part {
    pub(super) role: Role,
    /// The actors that were its processes, oldest first.
    pub(super) lives: Vec<usize>,
    /// When its fault is over. A killed process restarts then.
    pub(super) healed_at: Time,
    /// The frames in which a desync was planted in it.
    pub(super) planted: Vec<FrameNumber>,
}

pub(crate) fn run_seed<B: Bot>(seed: u64, assets: &Assets<B>) -> Result<Totals> {
    let (mut rng, store) = (Rng::new(seed, 1), MemoryStore::default());
    let most = if rng.chance(1, 8) { 16 } else { 5 };
    let players = 1 + rng.below(most) as usize;
    let hz = [10, 20, 30, 60, 60, 120, B::Game::TICK_RATE][rng.below(7) as usize];
    let send_interval = if rng.chance(1, 3) { 1 + rng.below(u32::from(hz) / 5) as u8 } else { 1 };
    let mut maybe = |longest| {
        rng.chance(1, 3).then(|| Duration::from_millis(200 + u64::from(rng.below(longest))))
    };
    let (strict_timeout, spectator_delay) = (maybe(5000), maybe(15_000).unwrap_or_default());
    let voting = if rng.chance(1, 4) { Voting::Teams } else { Voting::Majority };
    let mut roles = vec![Role::Player; players];
    roles.extend(rng.chance(1, 5).then_some(Role::Referee));
    roles.extend((0..rng.below(4) / 2).map(|_| Role::Spectator));
    tracing::info!(
        ?roles,
        hz,
        send_interval,
        ?strict_timeout,
        ?voting,
        ?spectator_delay,
        "the room"
    );
    let part = |role| Part { role, lives: Vec::new(), healed_at: Time::ZERO, planted: Vec::new() };
    let mut trial = Trial::<B> {
        seed,
        world: World::new(seed, Arc::clone(assets), store.clone()),
        disk: SimulatedDisk::new(store.clone()),
        disk_delay: Duration::from_millis(rng.below(40).saturating_sub(20).into()),
        disk_healed_at: Time::ZERO,
        store,
        hz,
        send_interval,
        strict_timeout,
        voting,
        spectator_delay,
        frames: FrameNumber(u32::from(hz) * 10 + rng.below(u32::from(hz) * 20)),
        may_desync: rng.chance(1, 2),
        rng,
        players,
        parts: roles.into_iter().map(part).collect(),
        relay: RelayHealth::Up,
        calm_until: Time::ZERO,
        totals: Totals::default(),
    };
    trial.world.start_relay_on(&trial.disk)?;
    trial.play()?;
    let Trial { world, parts, store, totals, .. } = trial;
    let stats = || world.actors.iter().map(|it| it.runner.client.stats());
    let (frames, commands) = judge(&world.actors, &parts, store.files(), assets)?;
    Ok(Totals {
        frames: frames.0.into(),
        commands,
        reconnects: stats().map(|it| u64::from(it.reconnects)).sum(),
        rollbacks: stats().map(|it| it.rollbacks).sum(),
        snapshot_joins: stats().filter(|it| it.simulated_from > FrameNumber(0)).count() as u64,
        desyncs: world.actors.iter().map(|it| it.runner.client.desyncs().len() as u64).sum(),
        ..totals
    })
}

impl<B: Bot> Trial<B> {
    fn play(&mut self) -> Result<()> {
        (0..self.players).try_for_each(|part| self.start(part))?;
        let calm_from = u64::from(self.frames.back(CALM_SECONDS * u32::from(self.hz)).0);
        let deadline = self.world.now + TIME_LIMIT;
        loop {
            let pause = Duration::from_millis(20 + u64::from(self.rng.below(200)));
            self.run_for(pause)?;
            ensure!(self.world.now < deadline, "the match hung: {:?}", self.statuses());
            // A process that started after the match's end would open a new one.
            let mut views = self.world.actors.iter().filter_map(|it| it.runner.client.view());
            let is_finished = views.any(|view| view.confirmed.current.outcome().is_some());
            let closed = self.world.counters().frames;
            let is_calm = closed >= calm_from || is_finished;
            let mut is_anyone_due_back = false;
            for part in 0..self.parts.len() {
                let is_healed = self.world.now >= self.parts[part].healed_at;
                let is_player = self.parts[part].role == Role::Player;
                match self.actor(part) {
                    Some(actor) if !self.world.actors[actor].is_killed() => {
                        if is_healed {
                            self.wake(actor);
                        }
                    }
                    _ if is_finished || (is_calm && !is_player) => {}
                    _ if is_healed && (is_player || (closed > 0 && self.rng.chance(1, 10))) => {
                        is_anyone_due_back = true;
                        self.start(part)?;
                    }
                    _ => is_anyone_due_back = true,
                }
            }
            self.send_latecomers_home();
            if self.world.is_over() && !is_anyone_due_back {
                // The end record may wait for the disk, and a moment for a referee that was killed.
                self.run_for(self.disk_healed_at.since(self.world.now))?;
                return self.run_for(Duration::from_secs(3));
            }
            if !is_calm && self.world.now >= self.calm_until && self.rng.chance(1, 10) {
                self.strike()?;
            }
        }
    }

    /// A referee or a spectator whom faults kept out until the match's end has missed it.
    fn send_latecomers_home(&mut self) {
        let actor = |part: usize| self.actor(part).map(|it| &self.world.actors[it]);
        if (0..self.players).filter_map(actor).any(|it| it.runner.has_ended()) {
            for part in &self.parts[self.players..] {
                let actor = part.lives.last().map(|&it| &mut self.world.actors[it]);
                actor
                    .into_iter()
                    .filter(|it| it.runner.client.header().is_none())
                    .for_each(Actor::kill);
            }
        }
    }

    fn start(&mut self, part: usize) -> Result<()> {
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
        tracing::info!(part, ?link, fps, clock_rate, predict, "starting a process");

        let mut join =
            crate::commands::join::<B>("soak", part as u8, self.players as u8, self.seed)
                .tick_rate(self.hz)
                .send_interval(self.send_interval)
                .pausing(Pausers::Anyone, PAUSE_TIME)
                .voting(self.voting)
                .spectator_delay(self.spectator_delay)
                .predict(predict);
        // Saving every state is most of a client's work, so only some do.
        if !self.may_desync || rng.chance(1, 2) {
            join = join.desync_memory(rng.below(100_000) as usize);
        }
        let role = self.parts[part].role;
        join = match role {
            Role::Player => join,
            Role::Referee => join.referee(),
            _ => join.spectate(),
        };
        if let Some(timeout) = self.strict_timeout {
            join = join.strict_timeout(timeout);
        }
        let actor = self.world.start(join, link)?;
        actor.runner.client.drawing_mut().dead_reckon = rng.chance(1, 4);
        actor.runner.until(self.frames).enable_trace();
        if role == Role::Player {
            actor.runner.play(bot::<B>(self.seed, index as u64));
        }
        actor.draw_at(fps);
        actor.link().clock_rate = clock_rate;
        self.parts[part].lives.push(index);
        Ok(())
    }

    /// A part's present process, once it has started.
    pub(super) fn actor(&self, part: usize) -> Option<usize> {
        self.parts[part].lives.last().copied()
    }

    fn statuses(&self) -> Vec<Status> {
        let actors = (0..self.parts.len()).filter_map(|part| self.actor(part));
        actors.map(|actor| self.world.actors[actor].runner.client.status()).collect()
    }
}
