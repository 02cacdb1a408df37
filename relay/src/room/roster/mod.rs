//! Who is in a room: who may join, who holds each place, and whether they are there.

mod holder;
mod sanctions;
mod seating;
mod side_messages;
mod substitutes;

use framelock_protocol::frame::{Entry, LeaveReason};
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::live::Uplink;
use framelock_protocol::log::{Memo, Record};
use framelock_protocol::message::{Audience, Close, Refusal, SideMessage, StateHash, ToClient};
use framelock_protocol::{FrameNumber, Hash, Header, Malformed, Outcome, Player, Seat, Time};

pub(crate) use holder::Arrival;
pub(super) use holder::{ExtraSeats, Holder};
pub(super) use substitutes::Play;

use super::action::Action;
use super::context::{Context, LinkId};
use super::place::{Place, PlaceMap};
use crate::authority::ticket;
use sanctions::Sanctions;
use seating::Seating;
use side_messages::SideMessages;
use substitutes::Substitutes;

/// Tickets signed between two frames, so that new keys delay none in a crowded room.
const TICKETS_AT_ONCE: usize = 16;

pub(super) struct Roster {
    /// A spectator is forgotten with its connection.
    holders: PlaceMap<Holder>,
    /// For a match with an origin: who had each seat there.
    former_names: Vec<Option<String>>,
    sanctions: Sanctions,
    substitutes: Substitutes,
    side_messages: SideMessages,
    /// When a spectator or the referee was last cut off. It may come back for its last frames.
    observer_lost_at: Option<Time>,
    /// After a restart, the players who are not back by then have timed out.
    expected_until: Time,
}

impl Roster {
    pub(super) fn new(
        seats: u8,
        former_names: Vec<Option<String>>,
        substitute_wait_ms: Option<u32>,
    ) -> Self {
        Self {
            holders: PlaceMap::new(seats),
            former_names,
            sanctions: Sanctions::default(),
            substitutes: Substitutes::new(substitute_wait_ms),
            side_messages: SideMessages::new(seats),
            observer_lost_at: None,
            expected_until: Time::NEVER,
        }
    }

    /// That of a match whose log is about to be applied: everyone in its header has a seat.
    pub(super) fn of(header: &Header) -> Self {
        let mut roster = Self::new(header.settings.seats, Vec::new(), None);
        for (seat, player) in (0..header.settings.seats).map(Seat).zip(&header.players) {
            *roster.holders.slot(Place::Seat(seat)) = player.clone().map(Holder::new);
        }
        roster
    }

    pub(super) fn get(&self, place: Place) -> Option<&Holder> {
        self.holders.get(place)
    }

    pub(super) fn link(&self, place: Place) -> Option<LinkId> {
        self.get(place)?.link()
    }

    /// The further seats on the link of `place`.
    pub(super) fn extra_seats(&self, place: Place) -> ExtraSeats {
        self.get(place).into_iter().flat_map(Holder::extra_seats).copied().collect()
    }

    /// The place by which the room knows the link that carries `place`.
    pub(super) fn first_place(&self, place: Place) -> Place {
        let holder = self.get(place).filter(|holder| holder.is_connected());
        holder.and_then(Holder::first_seat).map_or(place, Place::Seat)
    }

    /// Sends a message. It is lost if the place has no connection.
    pub(super) fn tell(&self, cx: &mut Context<'_>, place: Place, message: &ToClient) {
        if let Some(link) = self.link(place) {
            cx.links.send_message(link, message);
        }
    }

    /// One holder for each client, which leaves out the extra players.
    pub(super) fn everyone(&self) -> impl Iterator<Item = (Place, &Holder)> {
        self.holders.iter().filter(|(_, holder)| holder.first_seat().is_none())
    }

    pub(super) fn seated(&self) -> impl Iterator<Item = (Seat, &Holder)> + Clone {
        self.holders.seats()
    }

    pub(super) fn players(&self) -> impl Iterator<Item = &Holder> + Clone {
        self.seated().map(|(_, holder)| holder)
    }

    /// The referee, and one player for each link.
    pub(super) fn voters(&self) -> impl Iterator<Item = (Place, &Holder)> {
        self.everyone().take_while(|(place, _)| !place.is_spectator())
    }

    pub(super) fn spectators(&self) -> impl Iterator<Item = &Holder> {
        self.everyone().filter(|(place, _)| place.is_spectator()).map(|(_, holder)| holder)
    }

    /// The connected players and referee who brought the state that the match begins with.
    pub(super) fn origin_holders(&self) -> impl Iterator<Item = Place> {
        self.voters().filter(|(_, holder)| holder.has_origin()).map(|(place, _)| place)
    }

    pub(super) fn places_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Place> {
        self.holders.iter().filter(move |(_, it)| it.player().name == name).map(|(place, _)| place)
    }

    pub(super) fn prefetch(&self) {
        self.holders.prefetch_seats();
    }

    pub(super) fn sanctions(&self) -> &Sanctions {
        &self.sanctions
    }

    pub(super) fn substitutes(&self) -> &Substitutes {
        &self.substitutes
    }

    pub(super) fn observer_lost_at(&self) -> Option<Time> {
        self.observer_lost_at
    }

    pub(super) fn seating<'a>(&'a self, header: &'a Header) -> Seating<'a> {
        let Self { holders, former_names, sanctions, substitutes, .. } = self;
        Seating { header, holders, former_names, sanctions, substitutes }
    }

    /// The places that a client may have, one for each of its players. `assets` is `None` while the
    /// room takes any.
    pub(super) fn choose_places(
        &self,
        cx: &Context<'_>,
        (header, assets, play): (&Header, Option<Hash>, Option<Play<'_>>),
        arrival: &Arrival,
    ) -> Result<Vec<Place>, Close> {
        let request = &arrival.request;
        let found = if request.game != header.game {
            Err(Refusal::OtherGame { room: header.game.clone(), client: request.game.clone() })
        } else if request.players().any(|player| self.sanctions.is_kicked(&player.name)) {
            Err(Refusal::Kicked)
        } else if let Some(room) = assets.filter(|&assets| assets != request.assets) {
            Err(Refusal::OtherAssets { room, client: request.assets })
        } else if request.resume.is_none() && !request.accepts_origin(header.origin) {
            Err(Refusal::OtherOrigin)
        } else {
            self.seating(header).find(cx.env, request, play)
        };
        let places =
            found.map_err(|it| Close::Refused(it.for_client(request.extension.features)))?;
        for (&place, player) in places.iter().zip(request.players()) {
            let own = self
                .get(place)
                .filter(|it| place.seat().is_none() || it.player().name == player.name);
            own.map_or(Ok(()), |holder| holder.check_successor(arrival))?;
        }
        Ok(places)
    }

    /// Whether `request` takes the place over from another process.
    pub(super) fn is_takeover(&self, place: Place, request: &JoinRequest) -> bool {
        self.get(place).is_some_and(|holder| holder.is_replaced_by(request))
    }

    /// What the log of a running match must say of this player's join, if anything.
    pub(super) fn memo_for(
        &self,
        header: &Header,
        (place, player): (Place, &Player),
        request: &JoinRequest,
    ) -> Option<Memo> {
        let seat = place.seat()?;
        let seating = self.seating(header);
        if seating.owner(seat).is_none_or(|owner| owner.name != player.name) {
            let newcomer = || seating.on_team(seat, player.clone(), None);
            return Some(Memo::Seated(
                seat,
                self.substitutes.reserved(seat).cloned().unwrap_or_else(newcomer),
            ));
        }
        self.get(place)?.is_returning(request).then_some(Memo::Returned(seat))
    }

    /// Makes a client's players the holders of the places that they were given. Returns what the
    /// log must say of their sharing a link, if that is new.
    pub(super) fn connect(
        &mut self,
        now: Time,
        (header, has_frames): (&Header, bool),
        places: &[Place],
        arrival: &Arrival,
    ) -> Option<Record<'static>> {
        let extras: ExtraSeats = places[1..].iter().filter_map(|place| place.seat()).collect();
        let (has_origin, mut is_new) = (brings_origin(&arrival.request, header), false);
        for (&place, wanted) in places.iter().zip(arrival.request.players()) {
            let holder = self.holders.slot(place).get_or_insert_with(|| {
                let reserved = place.seat().and_then(|seat| header.players[seat.index()].as_ref());
                Holder::new(
                    reserved
                        .inspect(|it| warn_if_overridden(place, it, wanted))
                        .unwrap_or(wanted)
                        .clone(),
                )
            });
            if place == Place::Referee {
                holder.rename(wanted.clone());
            }
            let first_seat = places[0].seat().filter(|_| place != places[0]);
            let extras = if first_seat.is_none() { extras.clone() } else { ExtraSeats::new() };
            holder.connect(now, (arrival, extras), has_origin, has_frames);
            is_new |= holder.first_seat() != first_seat;
        }
        places[0].seat().filter(|_| is_new).map(|first| Record::SharedLink(first, extras.to_vec()))
    }

    /// Returns the connection that the place had, if any. It must be its link's first.
    pub(super) fn disconnect(&mut self, now: Time, place: Place, reason: &Close) -> Option<LinkId> {
        let (link, left) = (self.link(place)?, leave_reason(reason));
        self.update_link(place, |holder| {
            holder.disconnect(left);
            if !place.is_spectator() {
                tracing::info!(%place, player = holder.player().name, ?reason, "disconnected");
            }
        });
        if place.seat().is_none() && left == LeaveReason::TimedOut && *reason != Close::Replaced {
            self.observer_lost_at = Some(now);
        }
        Some(link)
    }

    /// Opens a place that has no connection.
    pub(super) fn vacate(&mut self, place: Place) {
        self.holders.remove(place);
    }

    pub(super) fn handle_uplink(&mut self, now: Time, place: Place, uplink: &Uplink<'_>) {
        self.update(place, |holder| holder.handle_uplink(now, uplink));
    }

    pub(super) fn handle_ready(&mut self, place: Place) {
        self.update_link(place, Holder::handle_ready);
    }

    pub(super) fn handle_leave_at(&mut self, place: Place, frame: FrameNumber) {
        self.update_link(place, |holder| holder.handle_leave_at(frame));
    }

    pub(super) fn handle_suspend(&mut self, place: Place) {
        self.update_link(place, Holder::handle_suspend);
    }

    /// The client has reported the state after this many frames.
    pub(super) fn handle_state(&mut self, place: Place, frames: FrameNumber) {
        self.update(place, |holder| holder.handle_state(frames));
    }

    pub(super) fn handle_result(&mut self, place: Place, result: Option<(StateHash, Outcome)>) {
        self.update(place, |holder| holder.set_result(result));
    }

    /// The memos for a voter's goodbye. Without an outcome it repeats the result given earlier.
    pub(super) fn goodbye(
        &self,
        place: Place,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
    ) -> Vec<Memo> {
        let Some(holder) = self.get(place).filter(|_| !place.is_spectator()) else {
            return Vec::new();
        };
        let (finished_at, outcome) = state.zip(outcome).or(holder.result().cloned()).unzip();
        let own = Memo::Goodbye { seat: place.seat(), state: finished_at.or(state), outcome };
        let extra = |&seat| Memo::Goodbye { seat: Some(seat), state: None, outcome: None };
        [own].into_iter().chain(holder.extra_seats().iter().map(extra)).collect()
    }

    /// Passes a side message on at once, unless its sender is muted.
    pub(super) fn handle_side_message(
        &mut self,
        cx: &mut Context<'_>,
        seat: Seat,
        audience: Audience,
        bytes: Vec<u8>,
    ) {
        let sender = self.holders.get(Place::Seat(seat)).map(Holder::player);
        if let Some(sender) = sender.filter(|it| !self.sanctions.is_muted(&it.name)) {
            let message = SideMessage { seat, name: sender.name.clone(), audience, bytes };
            self.side_messages.send(cx, &self.holders, (message, sender.team));
        }
    }

    /// Frame `number` is about to close.
    pub(super) fn handle_frame_due(&mut self, cx: &Context<'_>, number: FrameNumber) {
        self.holders.seats_mut().for_each(|(_, holder)| holder.leave_if_due(cx, number));
    }

    pub(super) fn time_out_absent(&mut self, now: Time) {
        if now >= self.expected_until {
            self.expected_until = Time::NEVER;
            self.holders.seats_mut().for_each(|(_, holder)| holder.time_out_if_absent());
        }
    }

    /// Gives each client a token with which it can come back to this match.
    pub(super) fn issue_tickets(&mut self, cx: &Context<'_>, header: &Header) -> Vec<Action> {
        let Some(authority) = &cx.env.authority else { return Vec::new() };
        let owed = self.holders.iter_mut().filter_map(|(place, holder)| {
            holder.claim_ticket(cx.env.key_generation).then_some(place)
        });
        let owed: Vec<Place> = owed.take(TICKETS_AT_ONCE).collect();
        let issue = |place: Place| {
            let role = match place {
                Place::Seat(_) => Role::Player,
                Place::Referee => Role::Referee,
                Place::Spectator(_) => Role::Spectator,
            };
            let claims = ticket(cx.env.unix_time(cx.now), header, self.get(place)?.player(), role);
            let (token, extras) =
                (authority.sign(claims), self.extra_seats(self.first_place(place)));
            let message = match extras.iter().position(|&seat| Place::Seat(seat) == place) {
                Some(index) => ToClient::ExtraTicket(index as u8 + 1, token),
                None => ToClient::Ticket(token),
            };
            Some(Action::Tell(place, message))
        };
        owed.into_iter().filter_map(issue).collect()
    }

    /// What a new log must hold of all that came before it.
    pub(super) fn records(&self) -> Vec<Record<'static>> {
        let shared = self.seated().filter(|(_, holder)| !holder.extra_seats().is_empty());
        let shared = shared.map(|(seat, it)| Record::SharedLink(seat, it.extra_seats().to_vec()));
        let sanctions = self.sanctions.memos().into_iter().map(Record::Memo);
        let has_open_seats = self.seated().count() < self.former_names.len();
        let former = has_open_seats.then(|| Record::FormerNames(self.former_names.clone()));
        sanctions.chain(self.substitutes.record()).chain(shared).chain(former).collect()
    }

    pub(super) fn apply_entry(&mut self, number: FrameNumber, seat: Seat, entry: &Entry<'_>) {
        let place = Place::Seat(seat);
        match entry {
            Entry::Join(player) => {
                self.holders.slot(place).get_or_insert_with(|| Holder::new(player.clone()));
            }
            Entry::Presence(it) => self.update(place, |holder| holder.apply_presence(number, *it)),
            _ => {}
        }
    }

    /// Any record but a frame. One about a seat that nobody has is of no consequence.
    pub(super) fn apply(&mut self, header: &Header, record: &Record<'_>) -> Result<(), Malformed> {
        match record {
            Record::Memo(Memo::Seated(seat, player)) | Record::Reservation(seat, player)
                if seat.0 >= header.settings.seats || player.check().is_err() =>
            {
                return Err(Malformed("a latecomer's seat or name is out of bounds"));
            }
            Record::Memo(memo) => self.apply_memo(memo),
            Record::FormerNames(names) => self.former_names.clone_from(names),
            Record::SubstituteWait(ms) => self.substitutes.apply_wait(*ms),
            Record::Reservation(seat, player) => {
                let is_new =
                    self.seating(header).owner(*seat).is_none_or(|it| it.name != player.name);
                self.substitutes.apply_reservation(*seat, is_new.then_some(player));
            }
            Record::SharedLink(first, extras) if first.0 < header.settings.seats => {
                for &seat in extras {
                    self.update(Place::Seat(seat), |holder| holder.apply_first_seat(Some(*first)));
                }
                self.update(Place::Seat(*first), |holder| holder.apply_first_seat(None));
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_memo(&mut self, memo: &Memo) {
        match memo {
            Memo::Seated(seat, player) => {
                *self.holders.slot(Place::Seat(*seat)) = Some(Holder::new(player.clone()));
                self.substitutes.apply_seated(*seat);
            }
            Memo::Goodbye { seat, state, outcome } => {
                let place = seat.map_or(Place::Referee, Place::Seat);
                // The log does not name the referee, but its result counts.
                if place == Place::Referee && outcome.is_some() {
                    self.holders.slot(place).get_or_insert_with(|| Holder::new(Player::default()));
                }
                self.update(place, |holder| holder.apply_goodbye(*state, outcome.clone()));
            }
            Memo::Returned(seat) => self.update(Place::Seat(*seat), Holder::apply_return),
            _ => self.apply_sanction(memo),
        }
    }

    /// A kick or a mute. They can come before the match has a log, which then begins with them.
    pub(super) fn apply_sanction(&mut self, memo: &Memo) {
        self.sanctions.apply(memo);
        if let Memo::Kicked(name) = memo {
            let kicked = self.holders.iter_mut().filter(|(_, it)| it.player().name == *name);
            kicked.for_each(|(_, holder)| holder.apply_kick());
        }
    }

    /// After a restart, once the log has been applied. `hashed` is its last hash's frame.
    pub(super) fn resume(
        &mut self,
        cx: &Context<'_>,
        hashed: FrameNumber,
        has_arrived: impl Fn(Seat) -> bool,
    ) {
        self.holders.seats_mut().for_each(|(seat, it)| it.resume(has_arrived(seat), hashed));
        self.observer_lost_at = Some(cx.now);
        self.expected_until = cx.now + cx.env.config.heartbeat_timeout;
    }

    fn update(&mut self, place: Place, change: impl FnOnce(&mut Holder)) {
        if let Some(holder) = self.holders.get_mut(place) {
            change(holder);
        }
    }

    /// Changes the holder of `place`, and those who share its link.
    fn update_link(&mut self, place: Place, change: impl Fn(&mut Holder)) {
        let extras = self.extra_seats(place).into_iter().map(Place::Seat);
        [place].into_iter().chain(extras).for_each(|place| self.update(place, &change));
    }
}

fn warn_if_overridden(place: Place, reserved: &Player, Player { team, loadout, .. }: &Player) {
    if (*team != 0 && *team != reserved.team)
        || (!loadout.is_empty() && *loadout != reserved.loadout)
    {
        let news = "a reserved seat keeps its booking's team and loadout, and not the join's";
        tracing::warn!(%place, player = reserved.name, "{news}");
    }
}

pub(super) fn leave_reason(reason: &Close) -> LeaveReason {
    match reason {
        Close::Done => LeaveReason::Quit,
        Close::TimedOut | Close::Stalled | Close::Replaced | Close::Suspended | Close::Moved(_) => {
            LeaveReason::TimedOut
        }
        Close::Refused(_) | Close::Violation(_) => LeaveReason::Removed,
        Close::Diverged => LeaveReason::Diverged,
    }
}

/// Whether the client has the state that the match begins with.
pub(super) fn brings_origin(request: &JoinRequest, header: &Header) -> bool {
    request.origin.as_ref().is_some_and(|(origin, _)| Some(*origin) == header.origin)
}
