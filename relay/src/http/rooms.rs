//! `/v1/rooms`: booking rooms, looking at them, and acting on them.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use framelock_protocol::token::from_base64;
use serde::Deserialize;
use serde_json::Value;

use super::reply::{Failure, Reply};
use super::scheduler::Work;
use super::{Api, streaming};
use crate::control::{Booked, BookingRequest, ControlError, PageRequest};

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

pub(super) async fn book(
    api: State<Api>,
    Json(request): Json<BookingRequest>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    Ok(match api.run_steps(|control| control.book(request)).await? {
        Booked::Created(room) => (StatusCode::CREATED, Json(room)),
        Booked::Existing(known) => (StatusCode::OK, Json(known)),
    })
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
