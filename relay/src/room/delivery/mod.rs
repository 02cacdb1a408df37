//! What each connection is sent, and when: live frames, catch-up, snapshots and heartbeats.

mod feed;
mod spectator_delay;
mod subscriber;
mod view;

use framelock_protocol::join::{Epoch, Pace, Welcome, WelcomeExtension};
use framelock_protocol::live::Uplink;
use framelock_protocol::message::{Close, ToClient};
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{Features, FrameNumber, Header, Time};

pub(super) use feed::Feed;
pub(super) use subscriber::BUSY_INTERVAL;

use super::context::Context;
use super::log::{Log, Snapshot};
use super::place::{Place, PlaceMap};
use super::roster::{Arrival, Holder, Roster, brings_origin};
use super::tick::{Schedule, Tick};
use spectator_delay::SpectatorDelay;
use subscriber::{HEARTBEAT, Subscriber};
use view::MatchView;

pub(super) struct Delivery {
    subscribers: PlaceMap<Subscriber>,
    publisher: Publisher,
    /// The schedule that the clients were last told of.
    announced: Option<Schedule>,
}

/// Which of the closed frames may be sent.
struct Publisher {
    /// The closed frames whose time to be sent has come.
    published: FrameNumber,
    send_interval: u32,
    delay: Option<Box<SpectatorDelay>>,
}

impl Delivery {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            subscribers: PlaceMap::new(header.settings.seats),
            publisher: Publisher::new(header),
            announced: None,
        }
    }

    /// The settings have changed while the room fills.
    pub(super) fn handle_header(&mut self, header: &Header) {
        self.publisher = Publisher::new(header);
    }

    pub(super) fn prefetch(&self) {
        self.subscribers.prefetch_seats();
    }

    pub(super) fn prefetch_links(&self, cx: &Context<'_>) {
        self.subscribers.seats().for_each(|(_, it)| cx.links.prefetch_status(it.link()));
    }

    pub(super) fn feeds(&self) -> impl Iterator<Item = (Place, &Feed)> {
        self.subscribers.iter().map(|(place, subscriber)| (place, subscriber.feed()))
    }

    pub(super) fn feed(&self, place: Place) -> Option<&Feed> {
        self.subscribers.get(place).map(Subscriber::feed)
    }

    /// The frames that a client may know of.
    pub(super) fn visible(&self, log: &Log, place: Place) -> FrameNumber {
        self.publisher.delay_for(place).map_or(log.frames(), SpectatorDelay::released)
    }

    /// When the spectators are next due a frame, if the match itself no longer sets the pace.
    pub(super) fn deadline(&self, log: &Log) -> Time {
        self.publisher.delay.as_ref().map_or(Time::NEVER, |delay| delay.deadline(log.frames()))
    }

    /// The connections that should be closed, and why.
    pub(super) fn failures(&self, cx: &Context<'_>) -> Vec<(Place, Close)> {
        self.subscribers.iter().filter_map(|(place, it)| Some((place, it.failure(cx)?))).collect()
    }

    /// Whether an uplink should be ignored, since its sender had yet to hear of a fork.
    pub(super) fn predates_fork(&self, place: Place, uplink: &Uplink<'_>) -> bool {
        self.subscribers.get(place).is_some_and(|subscriber| subscriber.predates_fork(uplink))
    }

    /// Welcomes a client, and returns the frame from which it is sent the match. `running` is
    /// `None`, here and below, until the match begins.
    pub(super) fn subscribe(
        &mut self,
        cx: &mut Context<'_>,
        (header, running): (&Header, Option<(&Log, &Tick)>),
        places: &[Place],
        Arrival { link, request, .. }: &Arrival,
    ) -> FrameNumber {
        let (place, first) = (places[0], header.first_frame());
        let next_command = |seat| running.map_or(0, |(_, tick)| tick.seat(seat).next_command());
        let extras = places[1..].iter().filter_map(|place| place.seat());
        let is_extended = request.extension.features != Features::default();
        let mut welcome = Welcome {
            seat: place.seat(),
            next_command: place.seat().map_or(0, next_command),
            closed: first,
            epoch: Epoch::default(),
            is_forked: false,
            extension: WelcomeExtension {
                features: if is_extended { Features::ALL } else { Features::default() },
                extra_seats: extras.map(|seat| (seat, next_command(seat))).collect(),
            },
        };
        let (mut received, mut pace) = (request.resume.and_then(|it| it.received), request.pace);
        if let Some((log, _)) = running {
            (welcome.closed, welcome.epoch) = (self.visible(log, place), log.epoch());
            if let Some((resume, frames)) = request.resume.zip(received)
                && !log.includes(resume.epoch, frames)
            {
                tracing::warn!(%place, frames = frames.0, "a client saw frames that the log has lost");
                (welcome.is_forked, received) = (true, None);
                pace.iter_mut().for_each(|pace| pace.simulated = first);
            }
        }
        let from = received.unwrap_or(first).clamp(first, welcome.closed);
        let has_state =
            received.is_some() || header.origin.is_none() || brings_origin(request, header);
        let is_tagged = cx.env.fleet_secret.is_some()
            && request.extension.features.has(Features::FLEET)
            && !place.is_spectator();
        let feed = Feed::new(from..welcome.closed, (has_state, is_tagged), pace, request.partial);
        let was_forked = welcome.is_forked && welcome.closed > FrameNumber(0);
        *self.subscribers.slot(place) = Some(Subscriber::new(cx, *link, feed, was_forked));
        cx.links.send_message(*link, &ToClient::Welcome(welcome));
        from
    }

    pub(super) fn unsubscribe(&mut self, place: Place) {
        self.subscribers.remove(place);
    }

    pub(super) fn handle_uplink(
        &mut self,
        cx: &mut Context<'_>,
        running: Option<(&Log, &Tick)>,
        place: Place,
        uplink: &Uplink<'_>,
    ) {
        if let Some(subscriber) = self.subscribers.get_mut(place) {
            let live = running.map(|running| self.publisher.live_view(cx.now, running));
            let view = live.map(|live| self.publisher.view(cx.now, live, place));
            subscriber.handle_uplink(cx, uplink, view);
        }
    }

    pub(super) fn handle_transit(&mut self, place: Place, transit_ms: i16) {
        self.update(place, |subscriber| subscriber.handle_transit(transit_ms));
    }

    pub(super) fn handle_suspend(&mut self, place: Place) {
        self.update(place, Subscriber::handle_suspend);
    }

    /// The client is behind, and would take a snapshot; or no snapshot is worth sending it.
    pub(super) fn set_wish(&mut self, place: Place, wish: Option<Pace>) {
        self.update(place, |subscriber| subscriber.feed_mut().set_wish(wish));
    }

    pub(super) fn queue_snapshot(&mut self, place: Place, snapshot: Snapshot, purpose: Purpose) {
        self.update(place, |subscriber| subscriber.feed_mut().queue_snapshot(snapshot, purpose));
    }

    /// Takes note of the frames that have closed, and of the clients that have caught up.
    pub(super) fn advance(
        &mut self,
        cx: &Context<'_>,
        log: &mut Log,
        tick: &Tick,
        roster: &Roster,
    ) {
        let has_changed =
            std::mem::replace(&mut self.announced, tick.schedule()) != tick.schedule();
        for (place, subscriber) in self.subscribers.iter_mut() {
            if has_changed {
                subscriber.announce_schedule();
            }
            if roster.get(place).is_some_and(Holder::is_caught_up) {
                subscriber.feed_mut().handle_caught_up();
            }
        }
        let Publisher { published, send_interval, delay } = &mut self.publisher;
        if log.frames().since(*published) >= *send_interval || tick.next_closing() == Time::NEVER {
            *published = log.frames();
        }
        if let Some(delay) = delay {
            delay.advance(cx, log, tick, roster.spectators().next().is_some());
        }
    }

    /// Sends each client what it should get now, and returns when to do so again at the latest.
    pub(super) fn send(
        &mut self,
        cx: &mut Context<'_>,
        running: Option<(&mut Log, &Tick)>,
    ) -> Time {
        let (mut log, tick) = running.unzip();
        // The players' frames leave first, and every client's before anyone's catch-up.
        let live = log.as_deref().zip(tick).map(|it| self.publisher.live_view(cx.now, it));
        let delayed =
            live.zip(self.publisher.delay.as_deref()).map(|(live, it)| it.view(cx.now, live));
        let mut subscribers = self.subscribers.iter_mut().peekable();
        while let Some((place, subscriber)) = subscribers.next() {
            subscribers
                .peek()
                .into_iter()
                .for_each(|(_, next)| cx.links.prefetch_for_sending(next.link()));
            let view = delayed.as_ref().filter(|_| place.is_spectator()).or(live.as_ref());
            subscriber.send_live(cx, view);
        }
        drop(subscribers);
        let mut wait = HEARTBEAT;
        for (_, subscriber) in self.subscribers.iter_mut() {
            wait = wait.min(subscriber.send_stream(cx, log.as_deref_mut()));
        }
        cx.now + wait
    }

    /// Moves one client's stream along.
    pub(super) fn send_stream(
        &mut self,
        cx: &mut Context<'_>,
        log: Option<&mut Log>,
        place: Place,
    ) {
        self.update(place, |subscriber| _ = subscriber.send_stream(cx, log));
    }

    fn update(&mut self, place: Place, change: impl FnOnce(&mut Subscriber)) {
        if let Some(subscriber) = self.subscribers.get_mut(place) {
            change(subscriber);
        }
    }
}

impl Publisher {
    fn new(header: &Header) -> Self {
        Self {
            published: header.first_frame(),
            send_interval: header.settings.send_interval.into(),
            delay: SpectatorDelay::new(header).map(Box::new),
        }
    }

    fn delay_for(&self, place: Place) -> Option<&SpectatorDelay> {
        self.delay.as_deref().filter(|_| place.is_spectator())
    }

    fn live_view<'a>(&self, now: Time, (log, tick): (&'a Log, &Tick)) -> MatchView<'a> {
        MatchView {
            recent: log.recent(),
            tags: log.tags(),
            closed: log.frames(),
            published: self.published,
            send_interval: self.send_interval,
            match_time: tick.schedule().map(|schedule| schedule.match_time(now)),
            halt: tick.halt(now),
            end: tick.end_reason(),
        }
    }

    fn view<'a>(&'a self, now: Time, live: MatchView<'a>, place: Place) -> MatchView<'a> {
        self.delay_for(place).map_or(live, |delay| delay.view(now, live))
    }
}
