//! `/v1/matches` and `/v1/outcomes`: finding and downloading matches.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use framelock_protocol::MatchId;

use super::reply::{Failure, Reply};
use super::rooms::Page;
use super::scheduler::Work;
use super::{Api, streaming};

pub(super) async fn list(api: State<Api>, Query(page): Query<Page>) -> Result<Response, Failure> {
    let page = api.run_steps(|control| control.outcomes(page.into())).await?;
    let fields = [("next", page.next.to_string().into()), ("more", page.has_more.into())];
    streaming::json_list(&api, Work::Download, "matches", page, &fields).await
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
