//! The connections that have a place in a room.

use framelock_protocol::link::ConnectionId;
use framelock_protocol::live::Downlink;
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::{Features, Malformed, Time};
use slotmap::SlotMap;

use super::RoomKey;
use super::connection::Connection;
use super::outbox::Outbox;
use crate::room::{LinkId, LinkQuality, LinkStatus, Links, Place};

#[derive(Default)]
pub(super) struct ConnectionTable {
    /// Boxed, so that finding one to prefetch does not wait for its memory.
    connections: SlotMap<LinkId, Box<Connection>>,
    /// The relay picks these keys, so a quick hash is safe.
    routes: foldhash::HashMap<ConnectionId, Route>,
    /// Those that a room has closed during the call under way.
    closed: Vec<(LinkId, Close)>,
    /// For encoding one datagram at a time.
    scratch: Vec<u8>,
}

/// Where a connection's datagrams go.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) link: LinkId,
    pub(super) room: RoomKey,
    pub(super) place: Place,
}

/// How far a room's clients are from moving to another relay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Followers {
    /// One of them cannot follow.
    Unable,
    Unready,
    Ready,
}

/// The table as a room sees it.
pub(super) struct TableLinks<'a> {
    now: Time,
    table: &'a mut ConnectionTable,
    outbox: &'a mut Outbox,
}

impl ConnectionTable {
    pub(super) fn len(&self) -> usize {
        self.routes.len()
    }

    pub(super) fn contains(&self, id: ConnectionId) -> bool {
        self.routes.contains_key(&id)
    }

    /// It gets no datagrams until it is given a [`place`](Self::place).
    pub(super) fn insert(&mut self, connection: Connection) -> LinkId {
        self.connections.insert(Box::new(connection))
    }

    /// Does nothing if it has been closed already.
    pub(super) fn place(&mut self, link: LinkId, room: RoomKey, place: Place) {
        if let Some(connection) = self.connections.get(link) {
            self.routes.insert(connection.link().id(), Route { link, room, place });
        }
    }

    /// `None` once it has been closed.
    pub(super) fn get_mut(&mut self, link: LinkId) -> Option<&mut Connection> {
        self.connections.get_mut(link).map(Box::as_mut)
    }

    /// `None` unless the datagram is for a connection that has a place.
    pub(super) fn route(&self, datagram: &[u8]) -> Option<Route> {
        self.routes.get(&ConnectionId::of(datagram)?).copied()
    }

    pub(super) fn prefetch_for_receiving(&self, link: LinkId) {
        self.connections.get(link).into_iter().for_each(|it| it.prefetch_for_receiving());
    }

    /// Queues a message for those of `links` that follow fleets. Their room sends it.
    pub(super) fn tell_followers(
        &mut self,
        links: impl Iterator<Item = LinkId>,
        message: &ToClient,
    ) {
        for link in links {
            let follower = self.get_mut(link).filter(|it| it.features().has(Features::FLEET));
            follower.into_iter().for_each(|it| it.tell(message));
        }
    }

    pub(super) fn followers(&self, links: impl Iterator<Item = LinkId>) -> Followers {
        let each = links.filter_map(|link| self.connections.get(link)).map(|it| {
            match (it.features().has(Features::FLEET), it.is_ready_to_move()) {
                (false, _) => Followers::Unable,
                (true, false) => Followers::Unready,
                (true, true) => Followers::Ready,
            }
        });
        each.min().unwrap_or(Followers::Ready)
    }

    /// Removes a connection that its room has closed.
    pub(super) fn pop_closed(&mut self) -> Option<(Connection, Close)> {
        loop {
            let (link, reason) = self.closed.pop()?;
            if let Some(connection) = self.connections.remove(link) {
                self.routes.remove(&connection.link().id());
                return Some((*connection, reason));
            }
        }
    }

    pub(super) fn links<'a>(&'a mut self, now: Time, outbox: &'a mut Outbox) -> TableLinks<'a> {
        TableLinks { now, table: self, outbox }
    }
}

impl Links for TableLinks<'_> {
    fn status(&self, link: LinkId) -> LinkStatus {
        let link = self.table.connections[link].link();
        LinkStatus {
            heard_at: link.heard_at(),
            is_streaming: link.is_streaming(),
            is_fast: link.is_fast(),
            is_stalled: link.is_stalled(),
        }
    }

    fn prefetch_status(&self, link: LinkId) {
        self.table.connections[link].link().prefetch_status();
    }

    fn prefetch_for_sending(&self, link: LinkId) {
        self.table.connections[link].prefetch_for_sending();
    }

    fn quality(&self, link: LinkId) -> LinkQuality {
        let connection = &self.table.connections[link];
        let link = connection.link();
        LinkQuality {
            address: connection.address(),
            copies_wanted: link.copies_wanted(),
            loss: link.loss(),
            round_trip_ms: link.round_trip_ms(),
        }
    }

    fn capacity(&self, link: LinkId) -> usize {
        self.table.connections[link].link().capacity()
    }

    fn wants_bulk(&self, link: LinkId) -> bool {
        self.table.connections[link].wants_bulk()
    }

    fn is_reliable(&self, link: LinkId) -> bool {
        self.table.connections[link].is_reliable()
    }

    fn is_congested(&self, link: LinkId) -> bool {
        self.table.connections[link].link().is_congested()
    }

    fn next_message(&mut self, link: LinkId) -> Result<Option<ToRelay>, Malformed> {
        self.table.connections[link].next_message()
    }

    fn send_message(&mut self, link: LinkId, message: &ToClient) {
        self.table.connections[link].link_mut().send_message(message);
    }

    fn send_live(&mut self, link: LinkId, downlink: &Downlink<'_>) {
        downlink.encode(&mut self.table.scratch);
        self.table.connections[link].send_live(self.outbox, &self.table.scratch);
    }

    fn flush(&mut self, link: LinkId) {
        self.table.connections[link].flush(self.now, self.outbox);
    }

    fn expect_upload(&mut self, link: LinkId, is_expected: bool) {
        self.table.connections[link].expect_upload(is_expected);
    }

    fn close(&mut self, link: LinkId, reason: Close) {
        self.table.closed.push((link, reason));
    }
}
