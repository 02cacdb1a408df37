//! Replies that are made piece by piece as the client reads, so that a slow one holds little.

use std::{io, iter};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::Value;

use super::Api;
use super::reply::Failure;
use super::scheduler::Work;
use crate::store::LogFile;

/// Bytes that are made at once, and the item that crosses this. A shorter reply goes out whole.
const PIECE: usize = 32 * 1024;

/// The bytes that a file has now. Making each piece may block.
pub(super) fn file_pieces(mut file: Box<dyn LogFile>) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    (0..file.size()).step_by(PIECE).map(move |offset| {
        let mut piece = vec![0; (file.size() - offset).min(PIECE as u64) as usize];
        file.read_at(offset, &mut piece).map(|()| piece)
    })
}

/// A JSON object: the list `key` of `items`, which are JSON already, and then `fields`.
pub(super) async fn json_list(
    api: &Api,
    work: Work,
    key: &str,
    items: impl Iterator<Item = io::Result<Vec<u8>>> + Send + 'static,
    fields: &[(&str, Value)],
) -> Result<Response, Failure> {
    let fields: String = fields.iter().map(|(key, value)| format!(",\"{key}\":{value}")).collect();
    let (head, tail) = (format!("{{\"{key}\":["), format!("]{fields}}}"));
    let items = items.enumerate().map(|(index, item)| {
        item.map(|item| if index == 0 { item } else { [b",".as_slice(), &item].concat() })
    });
    let parts = iter::once(Ok(head.into())).chain(items).chain([Ok(tail.into())]);
    let body = body(api, work, parts).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// A body of `parts`, which are made on the threads for `work`.
pub(super) async fn body<P>(api: &Api, work: Work, parts: P) -> Result<Body, Failure>
where
    P: Iterator<Item = io::Result<Vec<u8>>> + Send + 'static,
{
    let (first, rest) = next_piece(api, work, parts).await?;
    if rest.is_none() {
        return Ok(first.into());
    }
    let place = api.long_replies.clone().try_acquire_owned();
    let place = place.map_err(|_| Failure::unavailable("too many long replies are being read"))?;
    let next = move |(api, place, first, rest): (Api, _, Option<Vec<u8>>, Option<P>)| async move {
        let (piece, rest) = match (first, rest) {
            (Some(first), rest) => (first, rest),
            (None, Some(rest)) => {
                next_piece(&api, work, rest).await.map_err(|it| io::Error::other(it.cause))?
            }
            (None, None) => return io::Result::Ok(None),
        };
        Ok(Some((piece, (api, place, None, rest))))
    };
    Ok(Body::from_stream(stream::try_unfold((api.clone(), place, Some(first), rest), next)))
}

/// Also returns `parts`, unless it has ended.
async fn next_piece<P>(api: &Api, work: Work, mut parts: P) -> Result<(Vec<u8>, Option<P>), Failure>
where
    P: Iterator<Item = io::Result<Vec<u8>>> + Send + 'static,
{
    let fill = move || {
        let mut piece = Vec::new();
        while piece.len() < PIECE {
            let Some(part) = parts.next() else { return Ok((piece, None)) };
            piece.extend(part?);
        }
        piece.shrink_to_fit();
        io::Result::Ok((piece, Some(parts)))
    };
    Ok(api.scheduler.run(work, fill).await??)
}
