//! The client that a game holds.

mod follower;
mod join;
mod playout;
mod status;
mod view;

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::limits::MAX_INPUT;
use framelock_protocol::message::StateHash;
use framelock_protocol::{InputBytes, Time, codec};

pub use join::{ConnectError, Join};
pub use status::{CommandError, Ending, Stats, Status};
pub use view::{Update, View};

use crate::session::{Connector, Session};
use crate::simulation::hash_assets;
use crate::transport::{Transport, Udp};
use crate::{EncodingError, Events, FrameNumber, Game, Header, Seat, Sight, Simulation};
use follower::follow;
use playout::{Playout, Turn};

/// How long a leave waits for commands that are under way, and then for the relay's answer.
const LANDING_WAIT: Duration = Duration::from_secs(2);
const GOODBYE_WAIT: Duration = Duration::from_secs(5);
/// An outage after which "weak signal" becomes "reconnecting".
const RECONNECTING: Duration = Duration::from_millis(1600);

/// One player's place in a match. Call [`update`](Self::update) on every drawn frame.
///
/// It starts no thread and never blocks. It connects, keeps time with the relay, and reconnects
/// by itself. Dropping it leaves the match without waiting for the relay's answer.
pub struct Client<G: Game> {
    session: Session,
    assets: Arc<G::Assets>,
    playout: Option<Playout<G>>,
    events: Events<G>,
    /// The position, in frames, up to which inputs have been taken.
    input_position: f64,
    input_bytes: Vec<u8>,
    updated_at: Option<Time>,
    catch_up_budget: Duration,
    loading: Loading,
    last_frame: FrameNumber,
    phase: Phase,
}

#[derive(PartialEq)]
enum Loading {
    InProgress,
    /// The relay is told once the header has come.
    Finished,
    Announced,
}

enum Phase {
    Playing,
    /// It ends this way when the relay answers, or at this time.
    Leaving(Ending, Time),
    Ended(Ending),
}

impl<G: Game> Client<G> {
    /// Starts joining a room on the relay at `address`, given as `HOST:PORT`.
    ///
    /// It blocks only to resolve the name. Whether the relay answers shows in the status.
    pub fn connect(
        address: &str,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let unusable = |cause| ConnectError::Address { address: address.to_owned(), cause };
        Self::with_transport(Udp::new(address).map_err(unusable)?, join, assets)
    }

    /// As [`connect`](Self::connect), with another socket, clock and entropy than the system's.
    pub fn with_transport(
        transport: impl Transport + 'static,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let assets = assets.into();
        let request = join.request(G::ID, hash_assets::<G>(&assets)?)?;
        let connector = Connector::new(Box::new(transport), &join.room, join.patience);
        Ok(Self {
            session: Session::new(connector, request),
            assets,
            playout: None,
            events: Events::new(),
            input_position: f64::NEG_INFINITY,
            input_bytes: Vec::new(),
            updated_at: None,
            catch_up_budget: join.catch_up_budget,
            loading: if join.loads_itself { Loading::InProgress } else { Loading::Finished },
            last_frame: FrameNumber(u32::MAX),
            phase: Phase::Playing,
        })
    }

    /// Takes the input that the player holds now, talks to the relay, runs the frames that are
    /// due, and returns what to show.
    pub fn update(&mut self, input: &G::Input) -> Update<'_, G> {
        self.events.list.clear();
        let now = self.session.now();
        let elapsed = now.since(self.updated_at.replace(now).unwrap_or(now));
        if !matches!(self.phase, Phase::Ended(_))
            && let Err(ending) = self.work(now, elapsed, input)
        {
            self.phase = Phase::Ended(match &self.phase {
                // However the goodbye went, the reason for it stands.
                Phase::Leaving(reason, _) => reason.clone(),
                _ => ending,
            });
        }
        Update { status: self.status(), events: &self.events.list, view: self.view() }
    }

    /// Queues a command, stamped with what the last update showed. It will happen exactly once,
    /// after those before it, unless the client ends first.
    pub fn command(&mut self, command: &G::Command) -> Result<(), CommandError> {
        if !matches!(self.phase, Phase::Playing) {
            return Err(CommandError::NotPlaying);
        }
        let payload =
            codec::encode(command).map_err(EncodingError::about("the command does not encode"))?;
        self.session.command(self.sight(), payload)
    }

    /// Says that the game has loaded. It is needed only after [`Join::wait_for_loading`].
    pub fn ready(&mut self) {
        if self.loading == Loading::InProgress {
            self.loading = Loading::Finished;
        }
    }

    /// Leaves the match once the queued commands have landed. Keep updating until it has ended.
    pub fn leave(&mut self) {
        if matches!(self.phase, Phase::Playing) {
            self.say_goodbye(Ending::Left, LANDING_WAIT);
        }
    }

    /// Plays until the state at `frames`, and then leaves. The relay is told ahead, so if all
    /// players do this the match is exactly that long.
    pub fn leave_at(&mut self, frames: FrameNumber) {
        self.last_frame = frames;
        self.session.leave_at(frames);
    }

    /// Where the client stood at the last update.
    pub fn status(&self) -> Status {
        match &self.phase {
            Phase::Playing => self.playing_status(self.updated_at.unwrap_or_default()),
            Phase::Leaving(..) => Status::Leaving,
            Phase::Ended(ending) => Status::Ended(ending.clone()),
        }
    }

    /// What the last update gave to draw.
    pub fn view(&self) -> Option<View<'_, G>> {
        Some(self.playout.as_ref()?.view(self.seat()?))
    }

    /// The player's seat, once the relay has given one.
    pub fn seat(&self) -> Option<Seat> {
        self.session.seat()
    }

    /// The match's setup and id, once the seats are filled.
    pub fn header(&self) -> Option<&Header> {
        self.session.header()
    }

    /// Figures about the connection.
    pub fn stats(&self) -> Stats {
        self.session.stats()
    }

    fn playing_status(&self, now: Time) -> Status {
        match (self.session.outage(now), &self.playout) {
            _ if self.seat().is_none() => Status::Connecting,
            (Some(outage), _) if outage < RECONNECTING => Status::WeakSignal,
            (Some(_), _) => Status::Reconnecting,
            (None, None) => Status::WaitingForPlayers,
            (None, Some(_)) if self.loading == Loading::InProgress => Status::Loading,
            (None, Some(playout)) if playout.is_catching_up() => Status::CatchingUp {
                done: playout.simulation.frames(),
                total: self.session.closed(),
            },
            (None, Some(_)) if self.session.closed() > FrameNumber(0) => Status::Live,
            (None, Some(playout)) => match self.session.targets(now) {
                Some(targets) => {
                    let seconds = -targets.relay / f64::from(playout.simulation.tick_rate().hz());
                    Status::Starting(Duration::try_from_secs_f64(seconds).unwrap_or_default())
                }
                None => Status::WaitingForPlayers,
            },
        }
    }

    fn work(&mut self, now: Time, elapsed: Duration, input: &G::Input) -> Result<(), Ending> {
        self.session.receive(now, elapsed)?;
        match &self.phase {
            Phase::Leaving(ending, deadline) if now >= *deadline => return Err(ending.clone()),
            Phase::Playing => self.play(now, elapsed, input)?,
            _ => {}
        }
        self.session.send(now);
        Ok(())
    }

    fn play(&mut self, now: Time, elapsed: Duration, input: &G::Input) -> Result<(), Ending> {
        let Some(header) = self.session.header() else { return Ok(()) };
        // The input answers the screen that was drawn before this update.
        let sight = self.sight();
        let playout = self
            .playout
            .get_or_insert_with(|| Playout::new(Simulation::new(header, Arc::clone(&self.assets))));
        match self.loading {
            Loading::InProgress => return Ok(()),
            Loading::Finished => self.session.ready(),
            Loading::Announced => {}
        }
        self.loading = Loading::Announced;

        let end = self.session.end().filter(|&(frames, _)| frames < self.last_frame);
        let last = end.map_or(self.last_frame, |(frames, _)| frames);
        let turn = Turn { now, elapsed, deadline: now + self.catch_up_budget, last };
        playout.advance(turn, &mut self.session, &mut self.events)?;
        self.session.set_caught_up(!playout.is_catching_up());

        if let Some(outcome) = playout.simulation.game().outcome() {
            outcome.check().map_err(|invalid| EncodingError(invalid.to_string()))?;
            self.say_goodbye(Ending::Finished(outcome), Duration::ZERO);
        } else if playout.simulation.frames() < last {
            self.take_input(now, elapsed, input, sight)?;
        } else if let Some((_, reason)) = end {
            self.say_goodbye(Ending::MatchOver(reason), Duration::ZERO);
        } else {
            self.say_goodbye(Ending::Left, LANDING_WAIT);
        }
        Ok(())
    }

    /// Gives `input` to the frames whose time to be sent has come.
    fn take_input(
        &mut self,
        now: Time,
        elapsed: Duration,
        input: &G::Input,
        sight: Sight,
    ) -> Result<(), EncodingError> {
        self.input_bytes.clear();
        codec::encode_into(input, &mut self.input_bytes)
            .map_err(EncodingError::about("the input does not encode"))?;
        if G::is_firing(input) {
            self.input_bytes.extend(sight.to_stamp());
        }
        let size = self.input_bytes.len();
        let too_long =
            || EncodingError(format!("the input is {size} bytes long; the limit is {MAX_INPUT}"));
        let bytes = InputBytes::new(&self.input_bytes).ok_or_else(too_long)?;

        let Some((targets, playout)) = self.session.targets(now).zip(self.playout.as_ref()) else {
            return Ok(());
        };
        let elapsed = elapsed.as_secs_f64() * f64::from(playout.simulation.tick_rate().hz());
        let followed = follow(self.input_position.max(-1e9), elapsed, targets.input);
        let is_far = (followed - targets.input).abs() > playout.slack();
        // A relay that sends no frames may have stopped, and inputs cannot be taken back.
        let limit =
            f64::from(self.session.closed().0) + targets.input - targets.playout + playout.slack();
        self.input_position = if is_far { targets.input } else { followed }.min(limit);
        self.session.hold(&bytes, FrameNumber(self.input_position.ceil() as u32));
        Ok(())
    }

    fn sight(&self) -> Sight {
        Sight::at(self.playout.as_ref().map(Playout::time).unwrap_or_default())
    }

    fn say_goodbye(&mut self, ending: Ending, wait: Duration) {
        let simulation = self.playout.as_ref().map(|playout| &playout.simulation);
        let state = simulation
            .and_then(|it| Some(StateHash { frames: it.frames(), hash: it.hash().ok()? }));
        let outcome = match &ending {
            Ending::Finished(outcome) => Some(outcome.clone()),
            _ => None,
        };
        let latest = self.session.now() + wait;
        self.session.say_goodbye(state, outcome, latest);
        self.phase = Phase::Leaving(ending, latest + GOODBYE_WAIT);
    }
}

impl<G: Game> Drop for Client<G> {
    fn drop(&mut self) {
        // A game that crashes has not left on purpose, and may want its match back.
        if !std::thread::panicking() {
            self.session.hang_up();
        }
    }
}
