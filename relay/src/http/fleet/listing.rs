//! `GET /v1/rooms` for a whole fleet: one page from each relay, merged by name.

use std::collections::BTreeMap;
use std::io;

use axum::Json;
use axum::body::{Bytes, to_bytes};
use axum::extract::Query;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::peers::{Peers, unreachable};
use crate::control::PageRequest;
use crate::http::reply::Failure;
use crate::http::rooms::Page;

/// Relays that are asked at once.
const MAX_ASKED: usize = 8;

#[derive(Deserialize)]
struct Listed {
    rooms: Vec<Value>,
    next: Option<String>,
}

/// `own` is this relay's answer to the request.
pub(super) async fn merge(peers: &Peers, head: &Parts, own: Response) -> Result<Response, Failure> {
    let Some(Query(page)) =
        Query::<Page>::try_from_uri(&head.uri).ok().filter(|_| own.status().is_success())
    else {
        return Ok(own);
    };
    let (limit, others) =
        (PageRequest::from(page).limit()?, peers.fleet.member().view().peers.clone());
    let ask = |peer| async move {
        let answer = peers.forward(&peer, head, Bytes::new()).await?;
        answer.filter(|it| it.status().is_success()).ok_or_else(|| unreachable(&peer))
    };
    let others = stream::iter(others).map(ask).buffer_unordered(MAX_ASKED);
    let mut answers = stream::iter([Ok(own)]).chain(others);
    let (mut rooms, mut has_more) = (BTreeMap::new(), false);
    while let Some(answer) = answers.next().await {
        let bytes = to_bytes(answer?.into_body(), usize::MAX).await.map_err(io::Error::other)?;
        let listed: Listed = serde_json::from_slice(&bytes).map_err(io::Error::other)?;
        has_more |= listed.next.is_some();
        rooms.extend(
            listed.rooms.into_iter().filter_map(|it| Some((it["room"].as_str()?.to_owned(), it))),
        );
        while rooms.len() > limit {
            has_more |= rooms.pop_last().is_some();
        }
    }
    let next = rooms.last_key_value().filter(|_| has_more).map(|(name, _)| name);
    Ok(Json(json!({ "rooms": Vec::from_iter(rooms.values()), "next": next })).into_response())
}
