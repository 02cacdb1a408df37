//! GGRS with ten players, in virtual time over the network that our own matches have.
//!
//! It is spared what it can be: inputs are the arena's four bytes with no shots, and it compares
//! no hashes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::transport::Time;
use framelock::{Rng, TickRate};
use framelock_arena::Controls;
use framelock_sim::internals::{
    Conditions, FREEZES, LOSSES, Measure, PLAYERS, Path, ROUND_TRIP_MS, Row, Target, Trial,
    percentile,
};
use ggrs::{
    GgrsError, GgrsRequest, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder,
};

/// Its default prediction window, and about the widest that its input queue of 128 allows.
const WINDOWS: [usize; 2] = [8, 120];
/// For its handshakes.
const WARM_UP: Duration = Duration::from_secs(5);

struct Arena;

impl ggrs::Config for Arena {
    type Input = Controls;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

/// A path from each player to each other.
#[derive(Clone)]
struct Mesh(Arc<Mutex<(Time, Vec<Vec<Path>>)>>);

struct Socket {
    mesh: Mesh,
    link: Conditions,
    own: usize,
}

struct Player {
    session: P2PSession<Arena>,
    input: Controls,
    frozen_until: Time,
    stalls: u32,
    deepest_rollback: i32,
}

struct Match {
    mesh: Mesh,
    players: Vec<Player>,
    rng: Rng,
    ticks: u32,
}

/// `ours` is Framelock's traffic at each of the losses.
pub(crate) fn rows(trial: &Trial, ours: [[Measure; 2]; 2]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (loss, [ours, _]) in LOSSES.into_iter().zip(ours) {
        let (down, link) = (traffic(trial, loss)?, format!("{ROUND_TRIP_MS} ms, {loss} % loss"));
        rows.extend([
            Row::new("GGRS: a player's UDP payload down, B/s", &link, down),
            Row::new("  times Framelock's", &link, (down.value / ours.value, 1).into())
                .target(Target::AtLeast(20.0)),
        ]);
    }
    for (window, freeze) in WINDOWS.into_iter().flat_map(|window| FREEZES.map(|it| (window, it))) {
        let [stall, rollback] = stall(trial.seed, window, freeze)?;
        let setting = format!("a freeze of {freeze:?}, window {window}");
        rows.extend([
            Row::new("GGRS: seconds that the others stall", &setting, stall),
            Row::new("  frames in their deepest rollback", &setting, rollback),
        ]);
    }
    Ok(rows)
}

fn traffic(trial: &Trial, loss: f64) -> Result<Measure> {
    let mut game = Match::begin(trial.seed, WINDOWS[0], loss)?;
    let received = |game: &Match, own: usize| {
        game.mesh.lock().1.iter().map(|from| from[own].bytes).sum::<u64>()
    };
    let before: Vec<_> = (0..PLAYERS).map(|own| received(&game, own)).collect();
    game.play(trial.length)?;
    let rate =
        |own| ((received(&game, own) - before[own]) as f64 / trial.length.as_secs_f64()).round();
    Ok(percentile((0..PLAYERS).map(rate).collect(), 100.0))
}

/// The worst of the others: seconds in which it could not advance, and its deepest rollback.
fn stall(seed: u64, window: usize, freeze: Duration) -> Result<[Measure; 2]> {
    let mut game = Match::begin(seed, window, 0.0)?;
    game.players.iter_mut().for_each(|player| player.stalls = 0);
    game.players[0].frozen_until = game.mesh.lock().0 + freeze;
    game.play(freeze + WARM_UP)?;
    let worst =
        |of: fn(&Player) -> f64| percentile(game.players[1..].iter().map(of).collect(), 100.0);
    Ok([
        worst(|it| TickRate::default().duration_of(it.stalls).as_secs_f64()),
        worst(|it| it.deepest_rollback.into()),
    ])
}

impl Match {
    fn begin(seed: u64, window: usize, loss: f64) -> Result<Self> {
        let paths = |from| {
            (0..PLAYERS).map(|to| Path::new(Rng::new(seed, (from * PLAYERS + to) as u64))).collect()
        };
        let mesh = Mesh(Arc::new(Mutex::new((Time::ZERO, (0..PLAYERS).map(paths).collect()))));
        instant::Instant::set(Duration::ZERO);
        let link = Conditions::new(ROUND_TRIP_MS, 0, loss);
        let players =
            (0..PLAYERS).map(|own| Player::new(Socket { mesh: mesh.clone(), link, own }, window));
        let mut game = Self {
            players: players.collect::<Result<_>>()?,
            mesh,
            rng: Rng::new(seed, 0),
            ticks: 0,
        };
        game.play(WARM_UP)?;
        ensure!(game.players.iter().all(|it| it.session.current_frame() > 0), "GGRS did not begin");
        Ok(game)
    }

    fn play(&mut self, length: Duration) -> Result<()> {
        let rate = TickRate::default();
        for _ in 0..rate.frames_in(length) {
            self.ticks += 1;
            for (own, player) in self.players.iter_mut().enumerate() {
                // No two screens refresh in step.
                let elapsed = rate.duration_of(self.ticks) + Duration::from_millis(own as u64);
                instant::Instant::set(elapsed);
                self.mesh.lock().0 = Time::ZERO + elapsed;
                if Time::ZERO + elapsed >= player.frozen_until {
                    player.update(own, &mut self.rng)?;
                }
            }
        }
        Ok(())
    }
}

impl Player {
    fn new(socket: Socket, window: usize) -> Result<Self> {
        let mut builder =
            SessionBuilder::new().with_num_players(PLAYERS)?.with_max_prediction_window(window);
        for index in 0..PLAYERS {
            let kind =
                if index == socket.own { PlayerType::Local } else { PlayerType::Remote(index) };
            builder = builder.add_player(kind, index)?;
        }
        let session = builder.start_p2p_session(socket)?;
        Ok(Self {
            session,
            input: Controls::default(),
            frozen_until: Time::ZERO,
            stalls: 0,
            deepest_rollback: 0,
        })
    }

    fn update(&mut self, own: usize, rng: &mut Rng) -> Result<()> {
        if rng.chance(1, 10) {
            self.input =
                Controls { throttle: 127, steer: rng.next_u32() as i8, aim: rng.next_u32() as u16 };
        }
        let before = self.session.current_frame();
        self.session.add_local_input(own, self.input)?;
        let requests = match self.session.advance_frame() {
            Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => Vec::new(),
            requests => requests?,
        };
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(()), None),
                GgrsRequest::LoadGameState { frame, .. } => {
                    self.deepest_rollback = self.deepest_rollback.max(before - frame)
                }
                GgrsRequest::AdvanceFrame { .. } => {}
            }
        }
        self.session.events().for_each(drop);
        self.stalls += u32::from(self.session.current_frame() == before);
        Ok(())
    }
}

impl Mesh {
    fn lock(&self) -> MutexGuard<'_, (Time, Vec<Vec<Path>>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, &to: &usize) {
        let (now, paths) = &mut *self.mesh.lock();
        let datagram = ggrs_bincode::serialize(message).expect("a message always encodes");
        paths[self.own][to].send(*now, &self.link, &datagram);
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let ((now, paths), mut messages) = (&mut *self.mesh.lock(), Vec::new());
        for (from, paths) in paths.iter_mut().enumerate() {
            while let Some(datagram) = paths[self.own].receive(*now) {
                messages.push((
                    from,
                    ggrs_bincode::deserialize(&datagram).expect("nothing damages it"),
                ));
            }
        }
        messages
    }
}

#[test]
fn ggrs_stalls_only_for_a_freeze_and_its_timeout_runs_in_virtual_time() {
    let stall = |seconds| stall(1, WINDOWS[0], Duration::from_secs(seconds)).unwrap()[0].value;
    assert_eq!(stall(0), 0.0);
    assert!((1.8..2.2).contains(&stall(5)));
}
