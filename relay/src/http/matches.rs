//! `/v1/matches` and `/v1/outcomes`: finding and downloading matches.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use framelock_protocol::MatchId;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::reply::{Failure, Reply};
use super::scheduler::Work;
use super::{Api, streaming};
use crate::control::{ControlError, OutcomePage, PageRequest};

/// The most seconds that a request may wait for an outcome.
const MAX_WAIT: f64 = 300.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeedQuery {
    #[serde(default)]
    after: String,
    limit: Option<usize>,
    player: Option<String>,
    /// In seconds.
    #[serde(default)]
    wait: f64,
}

/// The first page that has an outcome, or an empty one when the wait is over.
async fn next_page(api: &Api, query: FeedQuery) -> Result<OutcomePage, Failure> {
    let FeedQuery { mut after, limit, player, wait } = query;
    if !(0.0..=MAX_WAIT).contains(&wait) {
        return Err(
            ControlError::invalid(format!("wait must be from 0 to {MAX_WAIT} seconds")).into()
        );
    }
    // Watched before the first read, so that no outcome falls between the two.
    let (mut feed, deadline) =
        (api.control.watch_feed(), Instant::now() + Duration::from_secs_f64(wait));
    let mut place = None;
    loop {
        let request = PageRequest { after, limit, player: player.clone() };
        let page = api.run_steps(|control| control.outcomes(request)).await?;
        if !page.is_empty || Instant::now() >= deadline {
            return Ok(page);
        }
        if place.is_none() {
            let taken = api.waiting_requests.try_acquire();
            place = Some(taken.map_err(|_| Failure::unavailable("too many requests are waiting"))?);
        }
        if !matches!(timeout_at(deadline, feed.changed()).await, Ok(Ok(()))) {
            return Ok(page);
        }
        after = page.next.to_string();
    }
}

pub(super) async fn list(
    api: State<Api>,
    Query(query): Query<FeedQuery>,
) -> Result<Response, Failure> {
    let page = next_page(&api, query).await?;
    let fields = [("next", page.next.to_string().into()), ("more", page.has_more.into())];
    streaming::json_list(&api, Work::Download, "matches", page.outcomes, &fields).await
}

pub(super) async fn inspect(api: State<Api>, Path(id): Path<String>) -> Reply {
    let id = id.parse()?;
    api.run_steps(move |control| control.find_match(id)).await.map(Json)
}

pub(super) async fn log(api: State<Api>, Path(id): Path<String>) -> Result<Response, Failure> {
    let id: MatchId = id.parse()?;
    let log = api.run_steps(move |control| control.log(id)).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_LENGTH, log.size().to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.flk\"")),
    ];
    let body = streaming::body(&api, Work::Download, streaming::file_pieces(log)).await?;
    Ok((headers, body).into_response())
}

pub(super) async fn desyncs(api: State<Api>, Path(id): Path<String>) -> Result<Response, Failure> {
    let id = id.parse()?;
    let reports = api.run_steps(move |control| control.desync_reports(id)).await?;
    let reports = reports.map(|report| Ok(serde_json::to_vec(&report?)?));
    streaming::json_list(&api, Work::Download, "reports", reports, &[]).await
}
