//! The client for any [`Rules`]. [`Client`](crate::Client) is its typed form, and documents it.

use std::time::Duration;

use framelock_protocol::limits::{MAX_COMMAND, MAX_SIDE_MESSAGE};

use super::clip::Clip;
use super::context::UpdateContext;
#[cfg(feature = "host")]
use super::host::Host;
use super::offline::Offline;
use super::online::Online;
use super::replay_controls::limit_speed;
use super::scene::Scene;
use super::{CommandError, ConnectError, Drawing, Join, MessageError, PauseError, Stats, Status};
use crate::event_log::EventLog;
use crate::replay::ReplayRunner;
use crate::rules::Rules;
use crate::transport::{self, Transport};
use crate::{Audience, Desync, Event, FrameNumber, Header, Replay, ReplayError, Seat, SideMessage};

pub struct UntypedClient<R: Rules> {
    mode: Mode<R>,
    context: UpdateContext<R>,
    /// How many play on it.
    players: usize,
    /// What the game has asked for. It takes effect at the next update.
    drawing: Drawing,
    /// Dropped after `mode`, so that it receives our goodbye.
    #[cfg(feature = "host")]
    host: Option<Host>,
}

enum Mode<R: Rules> {
    Online(Box<Online<R>>),
    Offline(Box<Offline<R>>),
}

impl<R: Rules> UntypedClient<R> {
    pub fn connect(address: &str, join: Join, rules: R) -> Result<Self, ConnectError> {
        #[cfg(not(target_family = "wasm"))]
        let transport = transport::Sockets::new([address])?;
        #[cfg(target_family = "wasm")]
        let transport = transport::WebSocket::new(address)
            .map_err(|cause| ConnectError::Address { address: address.to_owned(), cause })?;
        Self::with_transport(Box::new(transport), join, rules)
    }

    pub fn with_transport(
        transport: Box<dyn Transport>,
        join: Join,
        rules: R,
    ) -> Result<Self, ConnectError> {
        let online = Online::new(transport, &join, rules.clone())?;
        Ok(Self::new(Mode::Online(Box::new(online)), rules, join.drawing, join.players()))
    }

    #[cfg(feature = "host")]
    pub fn host(address: &str, join: Join, rules: R) -> Result<Self, ConnectError> {
        let host = Host::start(address, &join)?;
        let client = Self::connect(&host.own_address().to_string(), join, rules)?;
        Ok(Self { host: Some(host), ..client })
    }

    pub fn local(join: Join, rules: R) -> Result<Self, ConnectError> {
        let offline = Offline::play(&join, &rules)?;
        Ok(Self::new(Mode::Offline(Box::new(offline)), rules, join.drawing, join.players()))
    }

    pub fn replay(runner: ReplayRunner<R>) -> Self {
        let rules = runner.state().rules().clone();
        Self::new(Mode::Offline(Box::new(Offline::watch(runner))), rules, Drawing::default(), 1)
    }

    fn new(mode: Mode<R>, rules: R, drawing: Drawing, players: usize) -> Self {
        Self {
            mode,
            context: UpdateContext::new(rules, drawing),
            players,
            drawing,
            #[cfg(feature = "host")]
            host: None,
        }
    }

    pub fn update(&mut self, inputs: &[R::Input]) {
        let inputs = &inputs[..inputs.len().min(self.players)];
        self.context.begin(self.drawing);
        match &mut self.mode {
            Mode::Online(online) => online.update(inputs, &mut self.context),
            Mode::Offline(offline) => offline.update(inputs, &mut self.context),
        }
        self.context.sight = self.scene().map(|scene| scene.sight()).unwrap_or_default();
    }

    /// Those of the last update, as with the next three.
    pub fn events(&self) -> &EventLog<R::Event> {
        &self.context.events
    }

    pub fn cues(&self) -> &[Event<R::Event>] {
        self.context.cues.fired()
    }

    pub fn messages(&self) -> &[SideMessage] {
        &self.context.messages
    }

    pub fn has_jumped(&self) -> bool {
        self.context.has_jumped
    }

    pub fn drawing_mut(&mut self) -> &mut Drawing {
        &mut self.drawing
    }

    pub fn status(&self) -> Status {
        match &self.mode {
            Mode::Online(online) => online.status(),
            Mode::Offline(offline) => offline.status(),
        }
    }

    pub fn scene(&self) -> Option<Scene<'_, R>> {
        match &self.mode {
            Mode::Online(online) => online.scene(self.context.drawing),
            Mode::Offline(offline) => Some(offline.scene(self.context.drawing)),
        }
    }

    pub fn seats(&self) -> &[Seat] {
        match &self.mode {
            Mode::Online(online) => online.session().seats().numbers(),
            Mode::Offline(offline) => offline.seats(),
        }
    }

    pub fn instant_replay(&self, length: Duration) -> Option<Clip<R>> {
        let (history, present) = match &self.mode {
            Mode::Online(online) => online.history(),
            Mode::Offline(offline) => offline.history(),
        }?;
        let seat = self.seats().first().copied().unwrap_or_default();
        Clip::new(history, present, present.tick_rate().frames_in(length), (seat, self.drawing))
    }

    pub fn header(&self) -> Option<&Header> {
        match &self.mode {
            Mode::Online(online) => online.session().frames().header(),
            Mode::Offline(offline) => Some(offline.header()),
        }
    }

    /// With the commands of one player, or of all.
    pub fn stats(&self, player: Option<usize>) -> Stats {
        let mut stats = match &self.mode {
            Mode::Online(online) => online.stats(),
            Mode::Offline(offline) => offline.stats(),
        };
        for player in player.map_or(0..=self.players - 1, |it| it..=it) {
            let (sent, applied) = match &self.mode {
                Mode::Online(online) => online.session().seats().command_counts(player),
                Mode::Offline(offline) => offline.command_counts(player),
            };
            stats.commands_sent += sent;
            stats.commands_applied += applied;
        }
        stats
    }

    pub fn ticket(&self, player: usize) -> Option<&str> {
        match &self.mode {
            Mode::Online(online) => online.session().holder().ticket(player),
            Mode::Offline(_) => None,
        }
    }

    pub fn desyncs(&self) -> &[Desync] {
        match &self.mode {
            Mode::Online(online) => online.desyncs(),
            Mode::Offline(_) => &[],
        }
    }

    pub fn recording(&mut self) -> Option<Replay> {
        match &self.mode {
            Mode::Offline(offline) => offline.recording(),
            #[cfg(feature = "host")]
            Mode::Online(online) => {
                self.host.as_mut()?.recording(online.session().frames().header()?)
            }
            #[cfg(not(feature = "host"))]
            Mode::Online(_) => None,
        }
    }

    #[cfg(feature = "host")]
    pub fn host_address(&self) -> Option<std::net::SocketAddr> {
        self.host.as_ref().map(Host::address)
    }

    /// `encode` is called only if there is such a player.
    pub fn command(
        &mut self,
        player: usize,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<(), crate::EncodingError>,
    ) -> Result<(), CommandError> {
        if player >= self.players {
            return Err(CommandError::NoSuchPlayer(player));
        }
        let mut payload = Vec::new();
        encode(&mut payload)?;
        if payload.len() > MAX_COMMAND {
            return Err(CommandError::TooLarge(payload.len()));
        }
        match &mut self.mode {
            Mode::Online(online) => online.command(player, self.context.sight, payload),
            Mode::Offline(offline) => offline.command(player, self.context.sight, payload),
        }
    }

    pub fn say(&mut self, audience: Audience, bytes: &[u8]) -> Result<(), MessageError> {
        match &mut self.mode {
            _ if bytes.len() > MAX_SIDE_MESSAGE => Err(MessageError::TooLarge(bytes.len())),
            Mode::Online(online) => online.say(audience, bytes),
            Mode::Offline(offline) => offline.say(audience, bytes),
        }
    }

    pub fn ready(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.ready(),
            Mode::Offline(offline) => offline.ready(),
        }
    }

    pub fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        match &mut self.mode {
            Mode::Online(online) => online.set_paused(is_paused),
            Mode::Offline(offline) => offline.set_paused(is_paused),
        }
    }

    pub fn set_suspended(&mut self, is_suspended: bool) {
        match &mut self.mode {
            Mode::Online(online) => online.set_suspended(is_suspended),
            Mode::Offline(offline) => offline.set_suspended(is_suspended),
        }
    }

    pub fn leave(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.leave(),
            Mode::Offline(offline) => offline.leave(),
        }
    }

    pub fn leave_at(&mut self, frames: FrameNumber) {
        match &mut self.mode {
            Mode::Online(online) => online.leave_at(frames),
            Mode::Offline(offline) => offline.leave_at(frames),
        }
    }

    /// `None` unless it shows a replay.
    pub fn seek(&mut self, frames: FrameNumber) -> Option<Result<(), ReplayError>> {
        Some(self.shown_replay()?.seek(frames))
    }

    /// `None` unless it shows a replay.
    pub fn set_speed(&mut self, speed: f64) -> Option<()> {
        self.shown_replay().map(|replay| replay.set_speed(limit_speed(speed)))
    }

    pub(super) fn shown_replay(&mut self) -> Option<&mut Offline<R>> {
        match &mut self.mode {
            Mode::Offline(offline) if offline.is_replay() => Some(offline),
            _ => None,
        }
    }

    pub fn plant_desync(
        &mut self,
        frame: FrameNumber,
        change: impl FnOnce(&mut R::State) + Send + Sync + 'static,
    ) {
        self.context.fault = Some((frame, Box::new(change)));
    }
}
