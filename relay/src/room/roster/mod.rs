//! Who is in a room: who may join, who holds each place, and whether they are there.

mod holder;
mod sanctions;
mod seating;

use framelock_protocol::frame::{Entry, LeaveReason};
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::{SIDE_MESSAGE_BURST, SIDE_MESSAGE_OVERHEAD, SIDE_MESSAGE_RATE};
use framelock_protocol::live::Uplink;
use framelock_protocol::log::Memo;
use framelock_protocol::message::{Audience, Close, Refusal, SideMessage, StateHash, ToClient};
use framelock_protocol::{
    FrameNumber, Hash, Header, Malformed, Outcome, Player, Seat, Time, TokenBucket,
};

pub(crate) use holder::Arrival;
pub(super) use holder::Holder;

use super::action::Action;
use super::context::{Context, LinkId};
use super::place::{Place, PlaceMap};
use crate::authority::ticket;
use sanctions::Sanctions;
use seating::Seating;

/// Tickets signed between two frames, so that new keys delay none in a crowded room.
const TICKETS_AT_ONCE: usize = 16;

pub(super) struct Roster {
    /// A spectator is forgotten with its connection.
    holders: PlaceMap<Holder>,
    /// For a match with an origin: who had each seat there.
    former_names: Vec<Option<String>>,
    sanctions: Sanctions,
    /// Each seat's limit on side messages.
    side_limits: Vec<TokenBucket>,
    /// When a spectator or the referee was last cut off. It may come back for its last frames.
    observer_lost_at: Option<Time>,
    /// After a restart, the players who are not back by then have timed out.
    expected_until: Time,
}

impl Roster {
    pub(super) fn new(seats: u8, former_names: Vec<Option<String>>) -> Self {
        // It saves up more than a client does, since a stalled stream delivers in a bunch.
        let side_limit = TokenBucket::new(SIDE_MESSAGE_RATE, 4 * SIDE_MESSAGE_BURST);
        Self {
            holders: PlaceMap::new(seats),
            former_names,
            sanctions: Sanctions::default(),
            side_limits: vec![side_limit; seats.into()],
            observer_lost_at: None,
            expected_until: Time::NEVER,
        }
    }

    /// That of a match whose log is about to be applied: everyone in its header has a seat.
    pub(super) fn of(header: &Header) -> Self {
        let mut roster = Self::new(header.settings.seats, Vec::new());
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

    /// Sends a message. It is lost if the place has no connection.
    pub(super) fn tell(&self, cx: &mut Context<'_>, place: Place, message: &ToClient) {
        if let Some(link) = self.link(place) {
            cx.links.send_message(link, message);
        }
    }

    pub(super) fn everyone(&self) -> impl Iterator<Item = (Place, &Holder)> {
        self.holders.iter()
    }

    pub(super) fn seated(&self) -> impl Iterator<Item = (Seat, &Holder)> + Clone {
        self.holders.seats()
    }

    pub(super) fn players(&self) -> impl Iterator<Item = &Holder> + Clone {
        self.seated().map(|(_, holder)| holder)
    }

    /// The players and the referee.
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
        self.everyone().filter(move |(_, it)| it.player().name == name).map(|(place, _)| place)
    }

    /// Who has a seat, or for whom it is reserved.
    pub(super) fn owner<'a>(&'a self, header: &'a Header, seat: Seat) -> Option<&'a Player> {
        self.seating(header).owner(seat)
    }

    pub(super) fn prefetch(&self) {
        self.holders.prefetch_seats();
    }

    pub(super) fn sanctions(&self) -> &Sanctions {
        &self.sanctions
    }

    pub(super) fn observer_lost_at(&self) -> Option<Time> {
        self.observer_lost_at
    }

    fn seating<'a>(&'a self, header: &'a Header) -> Seating<'a> {
        Seating { header, holders: &self.holders, former_names: &self.former_names }
    }

    /// The place that a client may have. `assets` is `None` while the room takes any.
    pub(super) fn choose_place(
        &self,
        cx: &Context<'_>,
        (header, assets): (&Header, Option<Hash>),
        arrival: &Arrival,
    ) -> Result<Place, Close> {
        let request = &arrival.request;
        let found = if request.game != header.game {
            Err(Refusal::OtherGame { room: header.game.clone(), client: request.game.clone() })
        } else if self.sanctions.is_kicked(&request.player.name) {
            Err(Refusal::Kicked)
        } else if let Some(room) = assets.filter(|&assets| assets != request.assets) {
            Err(Refusal::OtherAssets { room, client: request.assets })
        } else {
            self.seating(header).find(cx.env, request)
        };
        let place = found.map_err(Close::Refused)?;
        self.get(place).map_or(Ok(()), |holder| holder.check_successor(arrival)).map(|()| place)
    }

    /// Whether `request` takes the place over from another process.
    pub(super) fn is_takeover(&self, place: Place, request: &JoinRequest) -> bool {
        self.get(place).is_some_and(|holder| holder.is_replaced_by(request))
    }

    /// What the log of a running match must say of this join, if anything.
    pub(super) fn memo_for(
        &self,
        header: &Header,
        place: Place,
        request: &JoinRequest,
    ) -> Option<Memo> {
        let seat = place.seat()?;
        match (self.get(place), &header.players[seat.index()]) {
            (None, None) => Some(Memo::Seated(seat, request.player.clone())),
            (Some(holder), _) if holder.is_returning(request) => Some(Memo::Returned(seat)),
            _ => None,
        }
    }

    /// Makes a client the holder of the place that it was given.
    pub(super) fn connect(
        &mut self,
        now: Time,
        (header, has_frames): (&Header, bool),
        place: Place,
        arrival: &Arrival,
    ) {
        let request = &arrival.request;
        let reserved = place.seat().and_then(|seat| header.players[seat.index()].as_ref());
        let player = reserved.unwrap_or(&request.player);
        let holder = self.holders.slot(place).get_or_insert_with(|| {
            let Player { team, loadout, .. } = &request.player;
            if (*team != 0 && *team != player.team)
                || (!loadout.is_empty() && *loadout != player.loadout)
            {
                let news =
                    "a reserved seat keeps its booking's team and loadout, and not the join's";
                tracing::warn!(%place, player = player.name, "{news}");
            }
            Holder::new(player.clone())
        });
        if place == Place::Referee {
            holder.rename(player.clone());
        }
        holder.connect(now, arrival, brings_origin(request, header), has_frames);
    }

    /// Returns the connection that the place had, if any.
    pub(super) fn disconnect(&mut self, now: Time, place: Place, reason: &Close) -> Option<LinkId> {
        let (holder, left) = (self.holders.get_mut(place)?, leave_reason(reason));
        let link = holder.disconnect(left)?;
        if place.seat().is_none() && left == LeaveReason::TimedOut && *reason != Close::Replaced {
            self.observer_lost_at = Some(now);
        }
        if !place.is_spectator() {
            tracing::info!(%place, player = holder.player().name, ?reason, "disconnected");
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
        self.update(place, Holder::handle_ready);
    }

    pub(super) fn handle_leave_at(&mut self, place: Place, frame: FrameNumber) {
        self.update(place, |holder| holder.handle_leave_at(frame));
    }

    pub(super) fn handle_suspend(&mut self, place: Place) {
        self.update(place, Holder::handle_suspend);
    }

    /// The client has reported the state after this many frames.
    pub(super) fn handle_state(&mut self, place: Place, frames: FrameNumber) {
        self.update(place, |holder| holder.handle_state(frames));
    }

    pub(super) fn handle_result(&mut self, place: Place, result: Option<(StateHash, Outcome)>) {
        self.update(place, |holder| holder.set_result(result));
    }

    /// The memo for a voter's goodbye. Without an outcome it repeats the result given earlier.
    pub(super) fn goodbye(
        &self,
        place: Place,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
    ) -> Option<Memo> {
        let holder = self.get(place).filter(|_| !place.is_spectator())?;
        let (finished_at, outcome) = state.zip(outcome).or(holder.result().cloned()).unzip();
        Some(Memo::Goodbye { seat: place.seat(), state: finished_at.or(state), outcome })
    }

    /// A side message is passed on at once, and never logged. One over the sender's rate is
    /// dropped, and a congested receiver goes without.
    pub(super) fn handle_side_message(
        &mut self,
        cx: &mut Context<'_>,
        seat: Seat,
        audience: Audience,
        bytes: Vec<u8>,
    ) -> Vec<Action> {
        let sender = self.holders.get(Place::Seat(seat)).map(Holder::player);
        let Some(sender) = sender.filter(|it| !self.sanctions.is_muted(&it.name)) else {
            return Vec::new();
        };
        let limit = &mut self.side_limits[seat.index()];
        if !limit.is_open(cx.now) {
            cx.env.counters.overflow += 1;
            return Vec::new();
        }
        limit.spend(cx.now, bytes.len() + SIDE_MESSAGE_OVERHEAD);
        let said = ToClient::Said(SideMessage { seat, name: sender.name.clone(), audience, bytes });
        let mut actions = Vec::new();
        for (to, holder) in self.holders.seats() {
            let is_ally = holder.player().team == sender.team;
            match holder.link().filter(|_| audience.includes(to, is_ally)) {
                Some(link) if cx.links.is_congested(link) => cx.env.counters.overflow += 1,
                Some(_) => actions.push(Action::Tell(Place::Seat(to), said.clone())),
                None => {}
            }
        }
        actions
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
            holder.claim_ticket(cx.env.key_generation).then_some((place, holder))
        });
        let issue = |(place, holder): (Place, &mut Holder)| {
            let role = match place {
                Place::Seat(_) => Role::Player,
                Place::Referee => Role::Referee,
                Place::Spectator(_) => Role::Spectator,
            };
            let claims = ticket(cx.env.unix_time(cx.now), header, holder.player(), role);
            Action::Tell(place, ToClient::Ticket(authority.sign(claims)))
        };
        owed.take(TICKETS_AT_ONCE).map(issue).collect()
    }

    pub(super) fn apply_entry(&mut self, seat: Seat, entry: &Entry<'_>) {
        let place = Place::Seat(seat);
        match entry {
            Entry::Join(player) => {
                self.holders.slot(place).get_or_insert_with(|| Holder::new(player.clone()));
            }
            Entry::Presence(presence) => self.update(place, |it| it.apply_presence(*presence)),
            _ => {}
        }
    }

    /// One about a seat that nobody has is of no consequence.
    pub(super) fn apply_memo(&mut self, memo: &Memo) -> Result<(), Malformed> {
        match memo {
            Memo::Seated(seat, player) => {
                if seat.index() >= self.side_limits.len() || player.check().is_err() {
                    return Err(Malformed("a latecomer's seat or name is out of bounds"));
                }
                *self.holders.slot(Place::Seat(*seat)) = Some(Holder::new(player.clone()));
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
        Ok(())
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
}

pub(super) fn leave_reason(reason: &Close) -> LeaveReason {
    match reason {
        Close::Done => LeaveReason::Quit,
        Close::TimedOut | Close::Stalled | Close::Replaced | Close::Suspended => {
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
