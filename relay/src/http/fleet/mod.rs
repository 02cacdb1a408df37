//! In a fleet: taking each request to the relay that has its room, or that should get it.

mod listing;
mod peers;

use std::io;
use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::extract::{MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use framelock_protocol::{MatchId, check_name};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use peers::Peers;

use super::reply::{Declined, Failure};
use super::scheduler::Work;
use super::{Api, MAX_BODY, MAX_ORIGIN};
use crate::booking::BookingRequest;
use crate::control::Control;
use crate::fleet::{Database, Heartbeat, RelayId, Stage};
use crate::net::{Lookup, Purpose};

/// How long a request waits for its room to be moved or adopted.
const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// What a request is about.
enum Subject {
    Room(String),
    Match(MatchId),
    /// Its id makes it safe to repeat.
    Booking {
        room: String,
        id: Option<MatchId>,
        region: Option<String>,
    },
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
    let is_addressee = peers.is_addressee(&head.headers);
    if is_addressee == Some(false) {
        return Ok(peers::MISDIRECTED.into_response());
    }
    // What cannot be parsed is for this relay's own handler to refuse.
    let subject = match (path.as_str(), params.iter().next()) {
        _ if is_addressee.is_some() => None,
        _ if is_booking => serde_json::from_slice(&body).ok().and_then(|it: BookingRequest| {
            let (room, region) = (it.room()?.to_owned(), it.region().map(str::to_owned));
            Some(Subject::Booking { room, id: it.given_id(), region })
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
        None => match call.answer_here().await {
            answer if is_addressee.is_some() && is_declined(&answer) => {
                Ok(peers::MISDIRECTED.into_response())
            }
            answer => Ok(answer),
        },
    }
}

fn is_declined(answer: &Response) -> bool {
    answer.extensions().get::<Declined>().is_some()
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
        let (deadline, mut tried, mut missed) = (Instant::now() + TIMEOUT, Vec::new(), None);
        while Instant::now() < deadline {
            let answer = match self.locate(&subject, &tried).await? {
                Location::Here => {
                    let answer = Some(self.answer_here().await).filter(|it| !is_declined(it));
                    tried.extend(answer.is_none().then_some(self.peers.fleet.member().id));
                    answer
                }
                Location::Peer(peer) => {
                    let answer = self.peers.forward(&peer, &self.head, self.body.clone()).await?;
                    tried.extend(answer.is_none().then_some(peer.id));
                    missed = answer.is_none().then_some(peer);
                    answer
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
        let moving =
            || Failure::unavailable("the room is between two relays or two matches; try again");
        Err(missed.as_ref().map_or_else(moving, peers::unreachable))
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

    /// A booking does not go to the relays that have been `tried`.
    async fn locate(&self, subject: &Subject, tried: &[RelayId]) -> Result<Location, Failure> {
        let (room, id, region) = match subject {
            Subject::Room(room) => {
                return Ok(self.find(room, None).await?.unwrap_or(Location::Here));
            }
            Subject::Match(id) => {
                return Ok(self.find("", Some(*id)).await?.unwrap_or(Location::Here));
            }
            Subject::Booking { room, id, region } => (room, *id, region.as_deref()),
        };
        if id.is_some()
            && let Some(repeated) = self.find("", id).await?
        {
            return Ok(repeated);
        }
        if self.is_ending(room).await? {
            return Ok(Location::Moving);
        }
        let member = self.peers.fleet.member();
        let chosen = member.view().place(region, tried).ok_or_else(|| {
            let place = region.map(|it| format!(" in the region {it:?}")).unwrap_or_default();
            let cause = if tried.is_empty() { "" } else { " and answers at its --advertise-http" };
            Failure::unavailable(format!("no relay{place} has room{cause}"))
        })?;
        Ok(if chosen.id == member.id { Location::Here } else { Location::Peer(chosen) })
    }

    /// Whether a match that is over, or whose owner is dead, still has the room's name.
    async fn is_ending(&self, room: &str) -> Result<bool, Failure> {
        Ok(match self.look_up(room.to_owned(), None).await? {
            None => false,
            Some(Location::Moving) => true,
            Some(Location::Here) => !self.is_here(room, None).await?,
            Some(Location::Peer(owner)) => {
                let path = format!("/v1/rooms/{}", utf8_percent_encode(room, NON_ALPHANUMERIC));
                let mut head = self.head.clone();
                (head.method, head.uri) = (Method::GET, path.parse().map_err(io::Error::other)?);
                let answer = self.peers.forward(&owner, &head, Bytes::new()).await;
                !matches!(answer, Ok(Some(it)) if it.status().is_success())
            }
        })
    }

    /// Its own rooms need no database.
    async fn find(&self, room: &str, id: Option<MatchId>) -> Result<Option<Location>, Failure> {
        match self.is_here(room, id).await? {
            true => Ok(Some(Location::Here)),
            false => self.look_up(room.to_owned(), id).await,
        }
    }

    async fn is_here(&self, room: &str, id: Option<MatchId>) -> Result<bool, Failure> {
        let room = room.to_owned();
        let is_here = move |control: Control| {
            id.map_or_else(|| control.room(&room).is_ok(), |id| control.running_match(id).is_some())
        };
        self.api.run(Work::Rooms, is_here).await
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
    async fn answer_here(&self) -> Response {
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
        answer
    }
}
