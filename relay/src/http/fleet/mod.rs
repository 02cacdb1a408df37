//! In a fleet: taking each request to the relay that has its room, or that should get it.

mod listing;
mod peers;

use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::extract::{MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use framelock_protocol::{MatchId, check_name};

pub(super) use peers::Peers;

use super::reply::Failure;
use super::scheduler::Work;
use super::{Api, MAX_BODY, MAX_ORIGIN};
use crate::booking::BookingRequest;
use crate::fleet::{Database, Heartbeat, Stage};
use crate::net::{Lookup, Purpose};

/// How long a request waits for its room to be moved or adopted.
const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// What a request is about.
#[derive(Clone)]
enum Subject {
    Room(String),
    Match(MatchId),
    /// With the id that makes it safe to repeat, and the region.
    Booking(Option<MatchId>, Option<String>),
}

enum Location {
    /// It is here, or on no relay.
    Here,
    Peer(Heartbeat),
    /// It is between two relays.
    Moving,
}

pub(super) async fn route(
    State(api): State<Api>,
    (path, params): (MatchedPath, RawPathParams),
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let Some(peers) = &api.peers else { return Ok(next.run(request).await) };
    let (head, body) = request.into_parts();
    let is_booking = path.as_str() == "/v1/rooms" && head.method == Method::POST;
    let too_large =
        |_| Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is too long, or was cut short");
    let body = to_bytes(body, MAX_BODY + if is_booking { MAX_ORIGIN } else { 0 })
        .await
        .map_err(too_large)?;
    // What cannot be parsed is for this relay's own handler to refuse.
    let subject = match (path.as_str(), params.iter().next()) {
        _ if peers::is_forwarded(&head.headers) => None,
        _ if is_booking => serde_json::from_slice(&body).ok().map(|it: BookingRequest| {
            Subject::Booking(it.given_id(), it.region().map(str::to_owned))
        }),
        ("/v1/rooms", _) => {
            let own = next.run(Request::from_parts(head.clone(), body.into())).await;
            return listing::merge(peers, &head, own).await;
        }
        ("/v1/matches/{id}", Some((_, id))) => id.parse().ok().map(Subject::Match),
        (_, Some(("room", room))) => {
            check_name("", room).ok().map(|()| Subject::Room(room.to_owned()))
        }
        _ => None,
    };
    let room = params.iter().find(|(name, _)| *name == "room").map(|(_, room)| room.to_owned());
    let call = Call { api: &api, peers, head, body, next, room };
    match subject {
        Some(subject) => call.deliver(subject).await,
        None => call.answer_here().await,
    }
}

struct Call<'a> {
    api: &'a Api,
    peers: &'a Peers,
    head: Parts,
    body: Bytes,
    next: Next,
    room: Option<String>,
}

impl Call<'_> {
    /// It is sent again only if it is known to have had no effect.
    async fn deliver(&self, subject: Subject) -> Result<Response, Failure> {
        let deadline = Instant::now() + TIMEOUT;
        while Instant::now() < deadline {
            let answer = match self.locate(&subject).await? {
                Location::Here => Some(self.answer_here().await?),
                Location::Peer(peer) => {
                    self.peers.forward(&peer, &self.head, self.body.clone()).await?
                }
                Location::Moving => None,
            };
            if let Some(answer) = answer
                && !self.has_missed(&subject, answer.status()).await?
            {
                return Ok(answer);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        Err(Failure::unavailable("the room's relay does not answer; try again"))
    }

    /// Whether this status came because the room had just moved.
    async fn has_missed(&self, subject: &Subject, status: StatusCode) -> Result<bool, Failure> {
        let (room, id) = match (subject, status) {
            (Subject::Room(room), StatusCode::NOT_FOUND) => (room.clone(), None),
            (Subject::Match(id), StatusCode::NOT_FOUND) => (String::new(), Some(*id)),
            _ => return Ok(false),
        };
        Ok(self.look_up(room, id).await?.is_some())
    }

    async fn locate(&self, subject: &Subject) -> Result<Location, Failure> {
        let (room, id) = match subject.clone() {
            Subject::Room(room) => (room, None),
            Subject::Match(id) => (String::new(), Some(id)),
            Subject::Booking(id, _) => (String::new(), id),
        };
        // Its own rooms need no database.
        let name = room.clone();
        let is_here = self.api.run(Work::Rooms, move |control| {
            id.map_or_else(|| control.room(&name).is_ok(), |id| control.running_match(id).is_some())
        });
        let found = match is_here.await? {
            true => Some(Location::Here),
            false if room.is_empty() && id.is_none() => None,
            false => self.look_up(room, id).await?,
        };
        let (None, Subject::Booking(_, region)) = (&found, subject) else {
            return Ok(found.unwrap_or(Location::Here));
        };
        let member = self.peers.fleet.member();
        let chosen = member.view().place(region.as_deref()).ok_or_else(|| {
            Failure::unavailable(region.as_ref().map_or("no relay has room".into(), |it| {
                format!("no relay in the region {it:?} has room")
            }))
        })?;
        Ok(if chosen.id == member.id { Location::Here } else { Location::Peer(chosen) })
    }

    /// `None` if no relay has the match in play. Asking for a dead relay's has it adopted.
    async fn look_up(
        &self,
        room: String,
        id: Option<MatchId>,
    ) -> Result<Option<Location>, Failure> {
        let fleet = self.peers.fleet.clone();
        let find = move |_| fleet.storage().connections.with(|it| it.find(&room, id));
        let Some(found) = self.api.run(Work::Read, find).await??.filter(|it| !it.has_ended) else {
            return Ok(None);
        };
        let (member, match_id) = (self.peers.fleet.member(), found.lease.match_id);
        if found.owner == member.id
            && member.store.leases.get(match_id).is_some_and(|it| it.stage == Stage::Live)
        {
            return Ok(Some(Location::Here));
        }
        if let Some(owner) = found.live_owner().filter(|it| it.id != member.id) {
            return Ok(Some(Location::Peer(owner.clone())));
        }
        member.requests().insert(Lookup {
            room: found.room,
            match_id: Some(match_id),
            purpose: Purpose::Join,
        });
        self.peers.fleet.wake();
        Ok(Some(Location::Moving))
    }

    /// The answer to an order waits until the database has it, so that it outlasts this relay.
    async fn answer_here(&self) -> Result<Response, Failure> {
        let answer = self
            .next
            .clone()
            .run(Request::from_parts(self.head.clone(), self.body.clone().into()))
            .await;
        if let Some(room) = self
            .room
            .clone()
            .filter(|_| self.head.method == Method::POST && answer.status().is_success())
        {
            let fleet = self.peers.fleet.clone();
            // It has taken effect, whether or not the database answers.
            _ = self
                .api
                .run(Work::Write, move |control| {
                    let id = control.room(&room).ok()?["match_id"].as_str()?.parse().ok()?;
                    let deadline = Instant::now() + RETRY_INTERVAL;
                    while control.has_unwritten(&room, id) && Instant::now() < deadline {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                    fleet.wait_for_database(id).ok()
                })
                .await;
        }
        Ok(answer)
    }
}
