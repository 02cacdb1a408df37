//! Finding and downloading matches.

use std::fs::File;
use std::path::PathBuf;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use framelock_protocol::MatchId;
use framelock_protocol::message::Refusal;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::reply::{Failure, Reply};
use super::rooms::Page;
use super::{Api, catalog};
use crate::room::OrderError;
use crate::store::folder;

/// The ended matches, in the order in which they were catalogued.
pub(super) async fn list(State(api): State<Api>, Query(page): Query<Page>) -> Reply {
    let limit = page.limit()?;
    api.run(move |api| {
        let is_wanted = |entry: &Value| {
            let mut players = entry["players"].as_array().into_iter().flatten();
            page.player.as_ref().is_none_or(|name| players.any(|it| it["name"] == **name))
        };
        let after = if page.after.is_empty() { Some(0) } else { page.after.parse().ok() };
        let read = after.map(|after| catalog::read(&api.folder, after, limit, is_wanted));
        let page = read.transpose()?.flatten();
        let (matches, next, more) =
            page.ok_or_else(|| Failure::invalid("this relay did not give that cursor"))?;
        Ok(Json(json!({ "matches": matches, "next": next.to_string(), "more": more })))
    })
    .await
}

pub(super) async fn inspect(State(api): State<Api>, Path(id): Path<String>) -> Reply {
    let id = id.parse()?;
    api.run(move |api| Ok(Json(describe(api, id)?.ok_or_else(no_match)?))).await
}

/// A match as its log has it once it has ended, and before that as its room does.
pub(super) fn describe(api: &Api, id: MatchId) -> Result<Option<Value>, Failure> {
    let live = api.workers.iter().find_map(|it| it.with_relay(|relay, _| relay.describe_match(id)));
    if live.as_ref().is_some_and(|room| room["state"] != "ended") {
        return Ok(live);
    }
    let summary =
        path_of(api, id)?.map(|path| catalog::summarize(File::open(path)?)).transpose()?;
    Ok(match summary {
        Some(summary) if summary.has_ended || live.is_none() => Some(summary.entry),
        _ => live,
    })
}

pub(super) async fn log(
    State(api): State<Api>,
    Path(id): Path<String>,
) -> Result<Response, Failure> {
    let id: MatchId = id.parse()?;
    let file = api.run(move |api| open(api, id)).await?;
    // A match in play comes as far as it has got.
    let size = file.metadata()?.len();
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.flk\"")),
    ];
    let bytes = ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(size), 64 * 1024);
    Ok((headers, Body::from_stream(bytes)).into_response())
}

pub(super) async fn desyncs(State(api): State<Api>, Path(id): Path<String>) -> Reply {
    let id = id.parse()?;
    api.run(move |api| Ok(Json(json!({ "reports": catalog::summarize(open(api, id)?)?.reports }))))
        .await
}

fn open(api: &Api, id: MatchId) -> Result<File, Failure> {
    match path_of(api, id)? {
        Some(path) => Ok(File::open(path)?),
        None if describe(api, id)?.is_none() => Err(no_match()),
        None => Err(OrderError::Conflict("the match has not begun").into()),
    }
}

fn path_of(api: &Api, id: MatchId) -> Result<Option<PathBuf>, Failure> {
    Ok(folder::matches(&api.folder)?.find(|(found, _)| *found == id).map(|(_, path)| path))
}

fn no_match() -> Failure {
    Failure(StatusCode::NOT_FOUND, Refusal::NoSuchMatch.to_string())
}
