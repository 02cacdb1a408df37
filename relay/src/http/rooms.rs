//! Looking at the rooms that have a match, and acting on them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, Query, State};
use framelock_protocol::limits::MAX_COMMAND;
use framelock_protocol::token::from_base64;
use framelock_protocol::{MatchId, check_name};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pending::{self, Sanction};
use super::reply::{Failure, Reply};
use super::{Api, catalog};
use crate::room::{Order, OrderError};

const MAX_PAGE: usize = 1000;
const USUAL_PAGE: usize = 100;
/// Longer than an end record waits for players. Only a late referee or the disk takes more.
const END_WAIT: Duration = Duration::from_secs(10);

/// Which part of a list is wanted.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    #[serde(default)]
    pub(super) after: String,
    limit: Option<usize>,
    pub(super) player: Option<String>,
}

impl Page {
    pub(super) fn limit(&self) -> Result<usize, Failure> {
        let limit = Some(self.limit.unwrap_or(USUAL_PAGE)).filter(|it| (1..=MAX_PAGE).contains(it));
        limit.ok_or_else(|| Failure::invalid(format!("the limit is 1 to {MAX_PAGE}")))
    }
}

pub(super) async fn list(State(api): State<Api>, Query(page): Query<Page>) -> Reply {
    let limit = page.limit()?;
    api.run(move |api| {
        let names = api.workers.iter().flat_map(|worker| {
            worker.with_relay(|relay, _| {
                relay.room_table().names(&page.after, page.player.as_deref(), limit + 1)
            })
        });
        let mut names: Vec<String> = names.collect();
        names.sort_unstable();
        let next = names.get(limit - 1).filter(|_| names.len() > limit);
        // One at a time, so that no frame waits for a whole page.
        let describe =
            |name: &String| api.worker_of(name).with_relay(|it, _| it.describe_room(name));
        let rooms: Vec<_> = names.iter().take(limit).filter_map(describe).collect();
        Ok(Json(json!({ "rooms": rooms, "next": next })))
    })
    .await
}

pub(super) async fn inspect(State(api): State<Api>, Path(room): Path<String>) -> Reply {
    api.run(move |api| {
        let description = api.worker_of(&room).with_relay(|relay, _| relay.describe_room(&room));
        Ok(Json(description.ok_or(OrderError::NoSuchRoom)?))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kick {
    name: String,
}

pub(super) async fn kick(api: State<Api>, room: Path<String>, Json(kick): Json<Kick>) -> Reply {
    check_name("the name", &kick.name)?;
    sanction(api, room, Sanction::Kick(kick.name)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mute {
    name: String,
    muted: bool,
}

pub(super) async fn mute(api: State<Api>, room: Path<String>, Json(mute): Json<Mute>) -> Reply {
    check_name("the name", &mute.name)?;
    sanction(api, room, Sanction::Mute(mute.name, mute.muted)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pause {
    paused: bool,
}

pub(super) async fn pause(api: State<Api>, room: Path<String>, Json(pause): Json<Pause>) -> Reply {
    order(api, room, Order::Hold(pause.paused)).await
}

/// It answers once the log is complete and in the feed, so that the backend can read both at once.
pub(super) async fn end(api: State<Api>, room: Path<String>) -> Reply {
    let room = order(api.clone(), room, Order::End).await?;
    let (id, began) = (match_of(&room)?, Instant::now());
    let is_written = move |api: &Api| {
        Ok(api
            .workers
            .iter()
            .all(|it| it.with_relay(|relay, _| !relay.room_table().is_unfinished(id))))
    };
    while !api.0.clone().run(is_written).await? && began.elapsed() < END_WAIT {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    // The match has ended even if this fails, and the feed's own loop reports that.
    let _ = api.0.run(|api| Ok(catalog::update(api)?)).await;
    Ok(room)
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
    room: Path<String>,
    Json(command): Json<Command>,
) -> Reply {
    let payload = match (command.text, command.bytes) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(bytes)) => from_base64("the bytes field", &bytes)?,
        _ => return Err(Failure::invalid("give either text or bytes")),
    };
    if payload.len() > MAX_COMMAND {
        let size = payload.len();
        return Err(Failure::invalid(format!(
            "the command is {size} bytes long; the limit is {MAX_COMMAND}"
        )));
    }
    order(api, room, Order::Command(command.number, payload)).await
}

async fn order(State(api): State<Api>, Path(room): Path<String>, order: Order) -> Reply {
    let work = move |api: &Api| {
        api.worker_of(&room).with_relay(|relay, now| relay.order(now, &room, order))
    };
    api.run(|api| Ok(Json(work(api)?))).await
}

async fn sanction(State(api): State<Api>, Path(room): Path<String>, sanction: Sanction) -> Reply {
    // So that the file has them in the room's order.
    let turn = Arc::clone(&api.booking).lock_owned().await;
    api.run(move |api| {
        let (_turn, worker) = (turn, api.worker_of(&room));
        let now_is =
            worker.with_relay(|relay, now| relay.order(now, &room, sanction.clone().into()))?;
        if now_is["state"] == "gathering" {
            pending::amend(&pending::path(&api.folder, &room, match_of(&now_is)?), &sanction)?;
        }
        Ok(Json(now_is))
    })
    .await
}

fn match_of(room: &Value) -> Result<MatchId, Failure> {
    Ok(room["match_id"].as_str().unwrap_or_default().parse()?)
}
