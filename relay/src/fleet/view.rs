//! The fleet as one relay saw it at its last heartbeat, and the choices that it makes from that.

use std::collections::BTreeSet;
use std::time::Duration;

use super::database::{Heartbeat, Ownership, Peer, RelayId, STALE, WARM_UP};
use crate::net::Routes;

/// The relays that one relay's rooms fall back to.
const MAX_FALLBACK_PEERS: usize = 16;

pub(crate) struct View {
    pub(crate) own: Heartbeat,
    /// The others that are alive.
    pub(crate) peers: Vec<Heartbeat>,
    /// With those whose match has ended, which still count against its limit.
    pub(crate) rooms_in_memory: usize,
    pub(crate) has_disk_fault: bool,
    /// The relays that have reached the database for long enough to adopt.
    warm: BTreeSet<RelayId>,
    has_database: bool,
}

impl View {
    pub(super) fn new(own: Heartbeat) -> Self {
        let (peers, rooms_in_memory, has_disk_fault, warm) = Default::default();
        Self { own, peers, rooms_in_memory, has_disk_fault, warm, has_database: true }
    }

    /// A relay whose disk fails says that it is full.
    pub(super) fn next_heartbeat(&mut self, leases: usize) -> Heartbeat {
        let rooms = leases.max(self.rooms_in_memory) as u32;
        self.own.rooms = if self.has_disk_fault { self.own.max_rooms } else { rooms };
        self.own.clone()
    }

    /// `None` if the database did not answer.
    pub(super) fn handle_peers(&mut self, all: Option<Vec<Peer>>) {
        self.has_database = all.is_some();
        let all = all.unwrap_or_default();
        let up_for = |least: Duration| all.iter().filter(move |it| it.uptime >= least);
        self.warm = up_for(WARM_UP).map(|it| it.heartbeat.id).collect();
        // After an outage the others need a moment to be back.
        let is_settled = up_for(STALE).any(|it| it.heartbeat.id == self.own.id);
        self.peers.retain(|old| !is_settled && all.iter().all(|it| it.heartbeat.id != old.id));
        self.peers.extend(all.into_iter().map(|it| it.heartbeat).filter(|it| it.id != self.own.id));
    }

    pub(crate) fn has_database(&self) -> bool {
        self.has_database
    }

    pub(super) fn is_warm(&self) -> bool {
        self.warm.contains(&self.own.id)
    }

    /// The relay for a booking, which may be this one, counted as having one more room. With no
    /// `region` it prefers its own.
    pub(crate) fn place(&mut self, region: Option<&str>, tried: &[RelayId]) -> Option<Heartbeat> {
        let near = self.own.region.clone();
        let all = [&mut self.own].into_iter().chain(&mut self.peers);
        let open = all.filter(|it| has_room(it) && !tried.contains(&it.id));
        let open = open.filter(|it| region.is_none_or(|region| it.region == region));
        open.min_by_key(|it| (it.region != near, load(it))).map(take_room)
    }

    /// The same among the others alone, in its own region if one there has room.
    pub(super) fn assign_near_peer(&mut self) -> Option<Heartbeat> {
        let open = self.peers.iter_mut().filter(|peer| has_room(peer));
        open.min_by_key(|peer| (peer.region != self.own.region, load(peer))).map(take_room)
    }

    /// The relay that should adopt a dead owner's match: one with room in that owner's region if
    /// there is one, and this relay before any other, since the match's clients are here. A full
    /// relay is better than none.
    pub(super) fn adopter(&mut self, found: &Ownership, may_be_self: bool) -> Option<RelayId> {
        let (own, old) = (self.own.id, found.owner_seen.as_ref().map(|(old, _)| old));
        let is_successor = old.is_some_and(|it| it.address.udp == self.own.address.udp);
        let all = [&mut self.own].into_iter().filter(|_| may_be_self).chain(&mut self.peers);
        let able = all.filter(|it| self.warm.contains(&it.id) || (it.id == own && is_successor));
        let able = able.filter(|it| !it.is_draining && it.id != found.owner);
        let is_far = |it: &Heartbeat| old.is_some_and(|old| old.region != it.region);
        let best = able.min_by_key(|it| (!has_room(it), is_far(it), it.id != own, load(it)));
        best.map(|it| take_room(it).id)
    }

    /// Its rooms fall back to the relays of its region that follow it by id, so that each relay's
    /// rooms go to other ones. Other regions count only if its own has no other relay.
    pub(super) fn routes(&self) -> Routes {
        let mut peers: Vec<_> = self.peers.iter().filter(|peer| !peer.is_draining).collect();
        if peers.iter().any(|peer| peer.region == self.own.region) {
            peers.retain(|peer| peer.region == self.own.region);
        }
        peers.sort_by_key(|peer| peer.id.0.wrapping_sub(self.own.id.0) as u64);
        let peers = peers.into_iter().take(MAX_FALLBACK_PEERS).map(|peer| peer.address.clone());
        Routes { own: self.own.address.clone(), peers: peers.collect() }
    }
}

pub(super) fn has_room(relay: &Heartbeat) -> bool {
    !relay.is_draining && relay.rooms < relay.max_rooms
}

/// Until the next heartbeat tells better.
fn take_room(relay: &mut Heartbeat) -> Heartbeat {
    relay.rooms = relay.rooms.saturating_add(1);
    relay.clone()
}

/// The share of its rooms that are in use, in fixed point.
fn load(relay: &Heartbeat) -> u64 {
    (u64::from(relay.rooms) << 32) / u64::from(relay.max_rooms.max(1))
}

#[cfg(test)]
mod tests {
    use framelock_protocol::fleet::RelayAddress;

    use super::super::database::Lease;
    use super::*;

    fn relay(id: i64, region: &str) -> Heartbeat {
        Heartbeat {
            id: RelayId(id),
            address: RelayAddress { udp: format!("relay{id}:1"), websocket: None },
            http: None,
            region: region.into(),
            rooms: 0,
            max_rooms: 2,
            is_draining: false,
        }
    }

    fn view(uptimes: [u64; 2]) -> View {
        let all =
            [relay(1, "eu"), relay(2, "us")].into_iter().zip(uptimes.map(Duration::from_secs));
        let mut view = View::new(relay(1, "eu"));
        view.handle_peers(Some(
            all.map(|(heartbeat, uptime)| Peer { heartbeat, uptime }).collect(),
        ));
        view
    }

    fn adopter(view: &mut View, old: Heartbeat) -> Option<i64> {
        let found = Ownership {
            lease: Lease::first("0".repeat(32).parse().unwrap()),
            room: "room".into(),
            owner: RelayId(9),
            owner_seen: Some((old, STALE)),
            moving_to: None,
            has_ended: false,
        };
        view.adopter(&found, true).map(|it| it.0)
    }

    #[test]
    fn a_match_is_adopted_in_its_region_while_that_has_room() {
        let mut view = view([9, 9]);
        assert_eq!([(); 5].map(|()| adopter(&mut view, relay(9, "us"))), [2, 2, 1, 1, 2].map(Some));
    }

    #[test]
    fn a_new_relay_adopts_only_from_the_one_whose_address_it_has() {
        assert_eq!(adopter(&mut view([0, 9]), relay(9, "eu")), Some(2));
        assert_eq!(adopter(&mut view([0, 0]), relay(9, "eu")), None);
        assert_eq!(adopter(&mut view([0, 9]), relay(1, "eu")), Some(1));
    }

    #[test]
    fn the_first_relay_back_after_an_outage_does_not_take_itself_for_the_only_one() {
        let mut view = view([9, 9]);
        view.handle_peers(None);
        for (uptime, peers) in [(Duration::ZERO, 1), (STALE, 0)] {
            view.handle_peers(Some(vec![Peer { heartbeat: relay(1, "eu"), uptime }]));
            assert_eq!(view.peers.len(), peers);
        }
    }

    #[test]
    fn rooms_that_have_ended_and_a_failing_disk_keep_bookings_away() {
        for (rooms_in_memory, has_disk_fault) in [(2, false), (0, true)] {
            let mut view = View { rooms_in_memory, has_disk_fault, ..view([9, 9]) };
            view.next_heartbeat(0);
            assert_eq!(view.place(None, &[]).unwrap().id, RelayId(2));
        }
    }
}
