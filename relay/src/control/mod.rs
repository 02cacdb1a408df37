//! What a backend can do: book, kick, mute, substitute, pause, end, list, and look up matches.
//!
//! A request that needs the disk does not wait for it. It returns a [`Step`], whose rest the
//! caller runs where it holds up nothing else.

mod booking_file;
mod error;
#[cfg(feature = "fleet")]
mod fleet_records;
mod keyed_lock;
mod records;
mod step;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::message::Refusal;
use framelock_protocol::{Entropy, MatchId, Player, Seat, check_name};
use serde_json::Value;

use crate::authority::Authority;
use crate::booking::BookingRequest;
use crate::booking::record::{self, Sanction};
use crate::counters::Counters;
use crate::fleet::FleetStatus;
use crate::net::{Gauges, Relays, RoomPage};
use crate::room::{Booking, Order, OrderError};
use crate::store::{DesyncReports, DiskFault, LogFile, StoreStatus, summarize};
pub(crate) use booking_file::SavedBooking;
pub(crate) use error::ControlError;
use keyed_lock::KeyedLock;
pub(crate) use records::{OutcomePage, Records};
pub(crate) use step::{Needs, Step, StepResult};

const MAX_PAGE: usize = 1000;
const DEFAULT_PAGE: usize = 100;
/// Longer than an end record waits for players. Only a late referee or the disk takes more.
const END_TIMEOUT: Duration = Duration::from_secs(10);

/// The control API of one server. Rooms and matches are JSON, as `openapi.json` describes them.
#[derive(Clone)]
pub(crate) struct Control {
    relays: Relays,
    store: Arc<dyn Records>,
    /// Held from looking for an id until its room is made, so that no id is used twice.
    ids: Arc<KeyedLock<MatchId>>,
    /// Held from a kick or a mute until it is in the booking's file, which keeps their order.
    rooms: Arc<KeyedLock<String>>,
}

pub(crate) enum Booked {
    Created(Value),
    /// The request was a repeat. This is its match as it is now.
    Existing(Value),
}

/// Which part of a list is wanted.
pub(crate) struct PageRequest {
    /// A cursor from the page before, or empty.
    pub(crate) after: String,
    pub(crate) limit: Option<usize>,
    pub(crate) player: Option<String>,
}

pub(crate) struct Status {
    pub(crate) counters: Counters,
    pub(crate) gauges: Gauges,
    pub(crate) store: StoreStatus,
    pub(crate) fleet: Option<FleetStatus>,
}

pub(crate) enum Health {
    /// It is reading the logs of the matches that it takes up. Requests about rooms wait for that.
    Starting,
    Ready,
    /// Its matches play on, but it should be given no new ones.
    Degraded(DiskFault),
    Draining,
}

impl Control {
    pub(crate) fn new(relays: Relays, store: Arc<dyn Records>) -> Self {
        Self { relays, store, ids: KeyedLock::new().into(), rooms: KeyedLock::new().into() }
    }

    /// Creates a room before its players come. With a match id it is safe to repeat.
    pub(crate) fn book(self, mut request: BookingRequest) -> StepResult<Booked> {
        let may_repeat = request.has_id();
        request.default_id(new_id()?);
        let (room, id) = request.precheck()?;
        if may_repeat && let Some(known) = self.running_match(id) {
            return repeated(&room, known).map(Step::Done);
        }
        Step::last(Needs::Write, move || {
            let _guard = self.ids.lock(id);
            if let Some(known) = may_repeat.then(|| self.read_match(id)).transpose()?.flatten() {
                return repeated(&room, known);
            }
            let booking = request.load(|origin| self.store.open_log(origin))?;
            self.create_room(booking, &request).map(Booked::Created)
        })
    }

    fn create_room(
        &self,
        booking: Booking,
        request: &BookingRequest,
    ) -> Result<Value, ControlError> {
        let (room, id) = (booking.room.clone(), booking.match_id);
        let (mut booking, mut created) = (Some(booking), Err(OrderError::NoSuchRoom));
        self.store.book(&room, id, &record::encode(request)?, &mut || {
            if let Some(booking) = booking.take() {
                created = self.relays.with_owner(&room, |relay, now| relay.book(now, booking));
            }
            created.is_ok()
        })?;
        Ok(created?)
    }

    pub(crate) fn kick(self, room: String, name: String) -> StepResult<Value> {
        check_name("the name", &name)?;
        self.sanction(room, Sanction::Kick(name))
    }

    pub(crate) fn mute(self, room: String, name: String, is_muted: bool) -> StepResult<Value> {
        check_name("the name", &name)?;
        self.sanction(room, Sanction::Mute(name, is_muted))
    }

    /// It takes effect at once. A running match logs it. A room that is still filling has only its
    /// booking's file.
    fn sanction(self, room: String, sanction: Sanction) -> StepResult<Value> {
        let description = self.order(&room, sanction.clone().into())?;
        if !is_filling(&description) {
            return Ok(Step::Done(description));
        }
        Step::last(Needs::Write, move || {
            let _guard = self.rooms.lock(room.clone());
            // Again, so that the room ends as its file does if a mute and an unmute have crossed.
            if let Sanction::Mute(..) = sanction {
                self.order(&room, sanction.clone().into())?;
            }
            self.store.extend_booking(
                &room,
                id_of(&description)?,
                &record::encode_sanction(&sanction)?,
            )?;
            Ok(description)
        })
    }

    pub(crate) fn pause(&self, room: &str, is_paused: bool) -> Result<Value, ControlError> {
        self.order(room, Order::Hold(is_paused))
    }

    /// Puts a system command into a frame. With a number it is safe to repeat.
    pub(crate) fn command(
        &self,
        room: &str,
        number: Option<u32>,
        payload: Vec<u8>,
    ) -> Result<Value, ControlError> {
        self.order(room, Order::command(number, payload).map_err(ControlError::Invalid)?)
    }

    /// Reserves a seat that was left for another player. It is safe to repeat.
    pub(crate) fn substitute(
        &self,
        room: &str,
        seat: Seat,
        player: Player,
        team: Option<u8>,
    ) -> Result<Value, ControlError> {
        self.order(room, Order::Substitute(seat, player, team))
    }

    /// It is done once the log is complete and in the feed, so that the caller can read both.
    pub(crate) fn end(self, room: String) -> StepResult<Value> {
        let (description, deadline) =
            (self.order(&room, Order::End)?, Instant::now() + END_TIMEOUT);
        let id = id_of(&description)?;
        poll(description, move || {
            let is_written =
                self.relays.with_owner(&room, |relay, _| !relay.room_table().is_unfinished(id));
            if is_written {
                self.store.handle_ended(&room, id);
            }
            // The match has ended even if the disk is late, and the store reports that itself.
            is_written && !self.store.is_adding_to_feed(&room, id) || Instant::now() >= deadline
        })
    }

    fn order(&self, room: &str, order: Order) -> Result<Value, ControlError> {
        Ok(self.relays.with_owner(room, |relay, now| relay.order(now, room, order))?)
    }

    pub(crate) fn room(&self, room: &str) -> Result<Value, ControlError> {
        self.relays.describe_room(room).ok_or(ControlError::NotFound(Refusal::NoSuchRoom))
    }

    /// The live rooms, by name.
    pub(crate) fn rooms(&self, page: &PageRequest) -> Result<RoomPage, ControlError> {
        Ok(self.relays.page(&page.after, page.player.as_deref(), page.limit()?))
    }

    /// The ended matches, in the feed's order.
    pub(crate) fn outcomes(self, page: PageRequest) -> StepResult<OutcomePage> {
        let foreign = || ControlError::invalid("this relay did not give that cursor");
        let limit = page.limit()?;
        let after = if page.after.is_empty() { Ok(0) } else { page.after.parse() };
        let after = after.map_err(|_| foreign())?;
        Step::last(Needs::Read, move || {
            self.store.outcomes(after, limit, page.player.as_deref())?.ok_or_else(foreign)
        })
    }

    /// It changes whenever the feed grows. It does not block.
    pub(crate) fn watch_feed(&self) -> tokio::sync::watch::Receiver<()> {
        self.store.watch_feed()
    }

    /// A match as its log has it once it has ended, and before that as its room does.
    pub(crate) fn find_match(self, id: MatchId) -> StepResult<Value> {
        match self.running_match(id) {
            Some(room) => Ok(Step::Done(room)),
            None => Step::last(Needs::Read, move || self.read_match(id)?.ok_or(NO_MATCH)),
        }
    }

    /// A match's log, as far as it has got. Reading it may block.
    pub(crate) fn log(self, id: MatchId) -> StepResult<Box<dyn LogFile>> {
        Step::last(Needs::Read, move || self.store.open_log(id)?.ok_or_else(|| self.no_log(id)))
    }

    /// Reading them may block.
    pub(crate) fn desync_reports(self, id: MatchId) -> StepResult<DesyncReports> {
        Step::last(Needs::Read, move || {
            Ok(summarize(self.store.open_log(id)?.ok_or_else(|| self.no_log(id))?)?.reports)
        })
    }

    /// Whether a match's log has records that its file does not have yet.
    pub(crate) fn has_unwritten(&self, room: &str, id: MatchId) -> bool {
        self.relays.with_owner(room, |relay, _| {
            relay.room_table().get(id).is_some_and(|it| it.has_unwritten())
        })
    }

    pub(crate) fn running_match(&self, id: MatchId) -> Option<Value> {
        self.relays.describe_match(id).filter(|room| room["state"] != "ended")
    }

    fn read_match(&self, id: MatchId) -> io::Result<Option<Value>> {
        let live = self.relays.describe_match(id);
        if live.as_ref().is_some_and(|room| room["state"] != "ended") {
            return Ok(live);
        }
        let logged = self
            .store
            .open_log(id)?
            .map(summarize)
            .transpose()?
            .filter(|it| it.has_ended || live.is_none());
        Ok(logged.map(|summary| summary.entry).or(live))
    }

    fn no_log(&self, id: MatchId) -> ControlError {
        let is_known = self.relays.describe_match(id).is_some();
        if is_known { ControlError::Conflict("the match has not begun") } else { NO_MATCH }
    }

    /// Hands the matches that have ended to the store, for the feed. Call it often.
    pub(crate) fn collect_ended(&self) {
        let ended = self.relays.with_each(|relay| relay.take_ended().matches);
        ended.flatten().for_each(|(room, id)| self.store.handle_ended(&room, id));
    }

    /// Blocks until the feed has every match that has ended.
    pub(crate) fn update_feed(&self) -> io::Result<()> {
        self.collect_ended();
        self.store.update_feed()
    }

    /// A worker whose loop hangs keeps this from returning.
    pub(crate) fn health(&self) -> Health {
        if self.relays.is_starting() {
            return Health::Starting;
        }
        match self.relays.gauges().is_draining {
            true => Health::Draining,
            false => self.store.status().0.fault.map_or(Health::Ready, Health::Degraded),
        }
    }

    pub(crate) fn status(&self) -> Status {
        let (counters, gauges) = (self.relays.counters(), self.relays.gauges());
        let (store, fleet) = self.store.status();
        Status { counters, gauges, store, fleet }
    }

    /// What checks tokens now; `None` on a relay with no key.
    pub(crate) fn authority(&self) -> Option<Arc<dyn Authority>> {
        self.relays.with_any(|relay| relay.authority())
    }
}

impl PageRequest {
    pub(crate) fn limit(&self) -> Result<usize, ControlError> {
        match self.limit.unwrap_or(DEFAULT_PAGE) {
            limit @ 1..=MAX_PAGE => Ok(limit),
            _ => Err(ControlError::invalid(format!("the limit is 1 to {MAX_PAGE}"))),
        }
    }
}

const NO_MATCH: ControlError = ControlError::NotFound(Refusal::NoSuchMatch);

/// Gives `result` once `is_done`.
fn poll(result: Value, is_done: impl Fn() -> bool + Send + 'static) -> StepResult<Value> {
    if is_done() {
        Ok(Step::Done(result))
    } else {
        Step::next(Needs::Pause, || poll(result, is_done))
    }
}

fn new_id() -> io::Result<MatchId> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(io::Error::other)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(MatchId::new(now.as_millis() as u64, &mut Entropy::new(seed)))
}

fn repeated(room: &str, known: Value) -> Result<Booked, ControlError> {
    match known["room"] == room {
        true => Ok(Booked::Existing(known)),
        false => Err(ControlError::Conflict("that match id is another room's")),
    }
}

fn is_filling(room: &Value) -> bool {
    room["state"] == "gathering"
}

fn id_of(room: &Value) -> Result<MatchId, ControlError> {
    Ok(room["match_id"].as_str().unwrap_or_default().parse()?)
}
