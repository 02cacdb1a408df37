//! `/v1/rooms`: booking rooms, looking at them, and acting on them.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use framelock_protocol::Seat;
use framelock_protocol::token::from_base64;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::reply::{Failure, Reply};
use super::scheduler::Work;
use super::{Api, MAX_BODY, streaming};
use crate::booking::{BookingRequest, checked_player};
use crate::control::{Booked, ControlError, PageRequest};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    #[serde(default)]
    after: String,
    limit: Option<usize>,
    player: Option<String>,
}

impl From<Page> for PageRequest {
    fn from(Page { after, limit, player }: Page) -> Self {
        Self { after, limit, player }
    }
}

/// Of a booking, only what may be long.
#[derive(Deserialize)]
struct LongPart<'a> {
    #[serde(borrow)]
    origin: &'a RawValue,
}

pub(super) async fn book(api: State<Api>, Json(body): Json<Box<RawValue>>) -> Response {
    let origin = serde_json::from_str(body.get()).map_or(0, |it: LongPart| it.origin.get().len());
    if body.get().len() - origin > MAX_BODY {
        let cause = format!("a booking has at most {MAX_BODY} bytes beside its origin");
        return Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause).into_response();
    }
    let request: BookingRequest = match Json::from_bytes(body.get().as_bytes()) {
        Ok(Json(request)) => request,
        Err(rejection) => return rejection.into_response(),
    };
    match api.run_steps(|control| control.book(request)).await {
        Ok(Booked::Created(room)) => (StatusCode::CREATED, Json(room)).into_response(),
        Ok(Booked::Existing(known)) => Json(known).into_response(),
        Err(failure) => failure.into_response(),
    }
}

pub(super) async fn list(api: State<Api>, Query(page): Query<Page>) -> Result<Response, Failure> {
    let page = api.run(Work::Rooms, |control| control.rooms(&page.into())).await??;
    let fields = [("next", page.next.clone().into())];
    let rooms = page.map(|room| Ok(room.to_string().into()));
    streaming::json_list(&api, Work::Rooms, "rooms", rooms, &fields).await
}

pub(super) async fn inspect(api: State<Api>, Path(room): Path<String>) -> Reply {
    Ok(Json(api.run(Work::Rooms, move |control| control.room(&room)).await??))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kick {
    name: String,
}

pub(super) async fn kick(
    api: State<Api>,
    Path(room): Path<String>,
    Json(kick): Json<Kick>,
) -> Reply {
    api.run_steps(|control| control.kick(room, kick.name)).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mute {
    name: String,
    muted: bool,
}

pub(super) async fn mute(
    api: State<Api>,
    Path(room): Path<String>,
    Json(mute): Json<Mute>,
) -> Reply {
    api.run_steps(move |control| control.mute(room, mute.name, mute.muted)).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Substitute {
    seat: u8,
    name: String,
    team: Option<u8>,
    #[serde(default)]
    loadout: String,
}

pub(super) async fn substitute(
    api: State<Api>,
    Path(room): Path<String>,
    Json(Substitute { seat, name, team, loadout }): Json<Substitute>,
) -> Reply {
    let (seat, player) = (Seat(seat), checked_player(&name, 0, &loadout)?);
    Ok(Json(
        api.run(Work::Rooms, move |control| control.substitute(&room, seat, player, team))
            .await??,
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pause {
    paused: bool,
}

pub(super) async fn pause(api: State<Api>, room: Path<String>, Json(pause): Json<Pause>) -> Reply {
    Ok(Json(api.run(Work::Rooms, move |control| control.pause(&room, pause.paused)).await??))
}

pub(super) async fn end(api: State<Api>, Path(room): Path<String>) -> Reply {
    api.run_steps(|control| control.end(room)).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Command {
    text: Option<String>,
    bytes: Option<String>,
    number: Option<u32>,
}

pub(super) async fn command(
    api: State<Api>,
    Path(room): Path<String>,
    Json(Command { text, bytes, number }): Json<Command>,
) -> Reply {
    let payload = match (text, bytes) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(bytes)) => from_base64("the bytes field", &bytes)?,
        _ => return Err(ControlError::invalid("give either text or bytes").into()),
    };
    Ok(Json(api.run(Work::Rooms, move |control| control.command(&room, number, payload)).await??))
}
