//! One seed's match: its players, their links, and what goes wrong.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::transport::Time;
use framelock::{Bot, FrameNumber, Game, Pausers, Rng, Status, Voting};
use framelock_protocol::join::Role;
use framelock_relay::MemoryStore;

use super::Totals;
use super::checks::check_match;
use super::faults::FaultInjector;
use super::participant::Participant;
use crate::Assets;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::{Actor, World};

/// No fault begins in a match's last seconds, so that every command can land before its end.
const CALM_SECONDS: u32 = 4;
const PAUSE_TIME: Duration = Duration::from_secs(8);
/// Virtual time after which a match counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(300);

struct Trial<B: Bot> {
    seed: u64,
    world: World<B::Game>,
    faults: FaultInjector,
    rng: Rng,
    hz: u16,
    send_interval: u8,
    /// For a strict room.
    strict_timeout: Option<Duration>,
    voting: Voting,
    spectator_delay: Duration,
    frames: FrameNumber,
    players: usize,
    /// The players, then any referee and spectators.
    participants: Vec<Participant>,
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
    let part = |role| Participant {
        role,
        processes: Vec::new(),
        healed_at: Time::ZERO,
        planted: Vec::new(),
    };
    let mut world = World::new(seed, Arc::clone(assets), store.clone());
    let mut trial = Trial::<B> {
        seed,
        faults: FaultInjector::start(seed, &mut world, store.clone())?,
        world,
        hz,
        send_interval,
        strict_timeout,
        voting,
        spectator_delay,
        frames: FrameNumber(u32::from(hz) * 10 + rng.below(u32::from(hz) * 20)),
        rng,
        players,
        participants: roles.into_iter().map(part).collect(),
    };
    trial.play()?;
    let Trial { world, participants, faults, .. } = trial;
    let stats = || world.actors.iter().map(|it| it.runner.client.stats());
    let (frames, commands) = check_match(&world.actors, &participants, store.files(), assets)?;
    Ok(Totals {
        frames: frames.0.into(),
        commands,
        reconnects: stats().map(|it| u64::from(it.reconnects)).sum(),
        rollbacks: stats().map(|it| it.rollbacks).sum(),
        snapshot_joins: stats().filter(|it| it.simulated_from > FrameNumber(0)).count() as u64,
        desyncs: world.actors.iter().map(|it| it.runner.client.desyncs().len() as u64).sum(),
        ..faults.into_totals()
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
            for part in 0..self.participants.len() {
                let is_healed = self.world.now >= self.participants[part].healed_at;
                let is_player = self.participants[part].role == Role::Player;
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
            self.stop_latecomers();
            if self.world.is_over() && !is_anyone_due_back {
                // The end record may wait for the disk, and a moment for a referee that was killed.
                self.run_for(self.faults.disk_healed_at().since(self.world.now))?;
                return self.run_for(Duration::from_secs(3));
            }
            if !is_calm && self.rng.chance(1, 10) {
                self.faults.inject::<B>(&mut self.world, &mut self.participants)?;
            }
        }
    }

    fn run_for(&mut self, length: Duration) -> Result<()> {
        self.faults.run_for(&mut self.world, &self.participants, length)
    }

    /// Ends a suspension or a pause, if the process has one.
    fn wake(&mut self, actor: usize) {
        let client = &mut self.world.actors[actor].runner.client;
        client.resume();
        if matches!(client.status(), Status::Paused { by, .. } if Some(by) == client.seat()) {
            // If it is refused or lost, the pause runs out by itself.
            let _ = client.unpause();
        }
    }

    /// A referee or a spectator whom faults kept out until the match's end has missed it.
    fn stop_latecomers(&mut self) {
        let actor = |part: usize| self.actor(part).map(|it| &self.world.actors[it]);
        if (0..self.players).filter_map(actor).any(|it| it.runner.has_ended()) {
            for part in &self.participants[self.players..] {
                let actor = part.processes.last().map(|&it| &mut self.world.actors[it]);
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
        let has_websocket = rng.chance(1, 2);
        let link = Conditions {
            loss_burst: rng.chance(1, 4).then(|| f64::from(2 + rng.below(6))),
            bytes_per_second: rng.chance(1, 4).then(|| 64_000 << rng.below(6)),
            queue: Some(Duration::from_millis(50 << rng.below(6))),
            blocks_udp: has_websocket && rng.chance(1, 6),
            has_websocket,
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
        if !self.faults.may_desync() || rng.chance(1, 2) {
            join = join.desync_memory(rng.below(100_000) as usize);
        }
        let role = self.participants[part].role;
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
        self.participants[part].processes.push(index);
        Ok(())
    }

    /// A part's present process, once it has started.
    fn actor(&self, part: usize) -> Option<usize> {
        self.participants[part].actor()
    }

    fn statuses(&self) -> Vec<Status> {
        let actors = (0..self.participants.len()).filter_map(|part| self.actor(part));
        actors.map(|actor| self.world.actors[actor].runner.client.status()).collect()
    }
}
