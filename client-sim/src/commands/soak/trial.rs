//! One seed's match: its players, their links, and what goes wrong.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::transport::Time;
use framelock::{Bot, FrameNumber, Game, Join, LocalPlayer, Rng, Status, Voting};
use framelock_protocol::join::Role;
use framelock_relay::MemoryStore;

use super::Totals;
use super::checks::{check_instant_replay, check_match};
use super::faults::FaultInjector;
use super::participant::Participant;
use super::room::Room;
use super::substitution::{Method, Substitution};
use crate::Assets;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::{Actor, World};

/// No fault begins in a match's last seconds, so that every command can land before its end.
const CALM_SECONDS: u32 = 4;
/// Virtual time after which a match counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// The end of a match whose length is not yet settled.
const UNDECIDED: FrameNumber = FrameNumber(u32::MAX);

struct Trial<B: Bot> {
    room: Room,
    world: World<B::Game>,
    faults: FaultInjector,
    rng: Rng,
    /// For the choices about local players, substitutes, saved games and instant replays.
    features: Rng,
    first_frame: FrameNumber,
    /// Where everyone leaves. Nobody does before a substitution is done, since their seats would
    /// be free too.
    last_frame: FrameNumber,
    /// The clients that play.
    players: usize,
    /// Those, then any referee and spectators.
    participants: Vec<Participant>,
    substitution: Option<Substitution>,
    totals: Totals,
}

pub fn run_seed<B: Bot>(seed: u64, assets: &Assets<B>) -> Result<Totals> {
    let (mut rng, mut features, store) =
        (Rng::new(seed, 1), Rng::new(seed, 3), MemoryStore::default());
    let (room, participants) = plan::<B::Game>(seed, &mut rng, &mut features);
    let mut world = World::new(seed, Arc::clone(assets), store.clone());
    let faults = FaultInjector::start(seed, &mut world, store.clone())?;
    let first_frame = match features.chance(1, 6) {
        true => room.book_saved_game::<B>((&mut world, &store), &mut features)?,
        false => FrameNumber(0),
    };
    let length = u32::from(room.hz) * 10 + rng.below(u32::from(room.hz) * 20);
    let mut trial = Trial::<B> {
        last_frame: if room.substitution.is_some() { UNDECIDED } else { first_frame + length },
        players: participants.iter().filter(|it| it.role == Role::Player).count(),
        room,
        world,
        faults,
        rng,
        features,
        first_frame,
        participants,
        substitution: None,
        totals: Totals::default(),
    };
    trial.play()?;
    let Trial { world, participants, faults, mut totals, .. } = trial;
    let stats = || world.actors.iter().map(|it| it.runner.client.stats());
    let (frames, commands) = check_match(&world.actors, &participants, store.files(), assets)?;
    totals += Totals {
        frames: frames.since(first_frame).into(),
        commands,
        reconnects: stats().map(|it| u64::from(it.reconnects)).sum(),
        rollbacks: stats().map(|it| it.rollbacks).sum(),
        snapshot_joins: stats().filter(|it| it.simulated_from > first_frame).count() as u64,
        desyncs: world.actors.iter().map(|it| it.runner.client.desyncs().len() as u64).sum(),
        extra_players: participants.iter().map(|it| it.players as u64 - 1).sum(),
        saved_games: (first_frame > FrameNumber(0)).into(),
        ..faults.into_totals()
    };
    Ok(totals)
}

/// A game must be able to seat so many to pass.
const MAX_SEATS: u32 = 16;

fn plan<G: Game>(seed: u64, rng: &mut Rng, features: &mut Rng) -> (Room, Vec<Participant>) {
    let most = if rng.chance(1, 8) { MAX_SEATS } else { 5 };
    let players = 1 + rng.below(most) as usize;
    let hz = [10, 20, 30, 60, 60, 120, G::TICK_RATE][rng.below(7) as usize];
    let send_interval = if rng.chance(1, 3) { 1 + rng.below(u32::from(hz) / 5) as u8 } else { 1 };
    let mut maybe = |longest| {
        rng.chance(1, 3).then(|| Duration::from_millis(200 + u64::from(rng.below(longest))))
    };
    let (strict_timeout, spectator_delay) = (maybe(5000), maybe(15_000).unwrap_or_default());
    let voting = if rng.chance(1, 4) { Voting::Teams } else { Voting::Majority };
    let mut roles = vec![Role::Player; players];
    roles.extend(rng.chance(1, 5).then_some(Role::Referee));
    roles.extend((0..rng.below(4) / 2).map(|_| Role::Spectator));
    let has_couches = features.chance(1, 4);
    let mut spare_seats = MAX_SEATS as usize - players;
    let participant = |(part, role)| {
        // The first plays alone, so that someone can be substituted.
        let may_share = has_couches && part > 0 && role == Role::Player;
        let extras = if may_share { spare_seats.min(features.below(4) as usize) } else { 0 };
        spare_seats -= extras;
        Participant {
            role,
            name: format!("bot-{part}"),
            players: 1 + extras,
            processes: Vec::new(),
            healed_at: Time::ZERO,
            planted: Vec::new(),
        }
    };
    let participants: Vec<Participant> =
        roles.iter().copied().enumerate().map(participant).collect();
    let seats = participants[..players].iter().map(|it| it.players as u8).sum();
    let method = if features.chance(1, 2) { Method::Rule } else { Method::Order };
    let substitution = (players > 1 && features.chance(1, 4)).then_some(method);
    let room = Room {
        seed,
        seats,
        hz,
        send_interval,
        strict_timeout,
        voting,
        spectator_delay,
        substitution,
    };
    tracing::info!(?roles, ?room, "the room");
    (room, participants)
}

impl<B: Bot> Trial<B> {
    fn play(&mut self) -> Result<()> {
        (0..self.players).try_for_each(|part| self.start(part))?;
        let deadline = self.world.now + TIME_LIMIT;
        loop {
            let pause = Duration::from_millis(20 + u64::from(self.rng.below(200)));
            self.run_for(pause)?;
            ensure!(self.world.now < deadline, "the match hung: {:?}", self.statuses());
            self.world.actors.iter().try_for_each(|it| it.runner.check_game())?;
            // A process that started after the match's end would open a new one.
            let mut views = self.world.actors.iter().filter_map(|it| it.runner.client.view());
            let is_finished = views.any(|view| view.confirmed.current.outcome().is_some());
            let closed = self.world.counters().frames as u32;
            let calm_from = self.last_frame.back(CALM_SECONDS * u32::from(self.room.hz));
            let is_calm = self.first_frame + closed >= calm_from || is_finished;
            if !is_finished {
                self.substitute(self.first_frame + closed);
            }
            self.try_instant_replay()?;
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
                    _ if is_healed && !self.has_seat(part) => is_anyone_due_back = true,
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

    /// Begins the planned substitution at some time, and sets the match's end once it is done.
    fn substitute(&mut self, closed: FrameNumber) {
        let Some(method) = self.room.substitution.filter(|_| self.last_frame == UNDECIDED) else {
            return;
        };
        match &self.substitution {
            None if self.features.chance(1, 40) => {
                let part = self.features.below(self.players as u32) as usize;
                self.substitution = Substitution::begin(
                    method,
                    &mut self.world,
                    (part, &mut self.participants[part]),
                );
            }
            Some(it) if it.is_done(&mut self.world, &self.participants[it.part]) => {
                let length = u32::from(self.room.hz) * (2 * CALM_SECONDS + self.features.below(10));
                (self.substitution, self.last_frame) = (None, closed + length);
                self.totals.substitutions += 1;
                self.world.actors.iter_mut().for_each(|it| _ = it.runner.until(self.last_frame));
            }
            _ => {}
        }
    }

    /// False for a substitute whose seat is not free yet.
    fn has_seat(&mut self, part: usize) -> bool {
        let substitution = self.substitution.as_ref().filter(|it| it.part == part);
        substitution.is_none_or(|it| it.free_seat(&mut self.world, &self.participants[part].name))
    }

    /// Running the frames again would not repeat a planted desync.
    fn try_instant_replay(&mut self) -> Result<()> {
        let participant = self.features.pick(&self.participants).filter(|it| it.planted.is_empty());
        if let Some(actor) = participant.and_then(Participant::actor)
            && self.features.chance(1, 20)
        {
            let length = Duration::from_millis(self.features.below(9000).into());
            let is_shown = check_instant_replay(&self.world.actors[actor].runner.client, length)?;
            self.totals.instant_replays += u64::from(is_shown);
        }
        Ok(())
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
        let predict =
            if rng.chance(1, 3) { 0 } else { rng.below(u32::from(self.room.hz) / 2) as u8 };
        tracing::info!(part, ?link, fps, clock_rate, predict, "starting a process");

        let Participant { role, ref name, players, .. } = self.participants[part];
        let team = |player: usize| (part + player) as u8 % B::TEAMS.max(1);
        let extra = |player| LocalPlayer::new(format!("{name}+{player}")).team(team(player));
        let join = self.room.join(name).team(team(0)).predict(predict);
        let mut join = (1..players).map(extra).fold(join, Join::local_player);
        // Saving every state is most of a client's work, so only some do.
        if !self.faults.may_desync() || rng.chance(1, 2) {
            join = join.desync_memory(rng.below(100_000) as usize);
        }
        join = match role {
            Role::Player => join,
            Role::Referee => join.referee(),
            _ => join.spectate(),
        };
        let actor = self.world.start(join, link)?;
        actor.runner.client.drawing_mut().dead_reckon = rng.chance(1, 4);
        actor.runner.until(self.last_frame).enable_trace();
        if role == Role::Player {
            actor.runner.play(bot::<B>(self.room.seed, index as u64));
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
