//! The room that the page and the bots play in.

use axum::http::header::CACHE_CONTROL;
use axum::routing::get;
use axum::{Json, Router};
use framelock_relay::Http;

pub(crate) const NAME: &str = "arena";
const SEATS_FOR_PEOPLE: u8 = 32;

pub(crate) fn seats(bots: u8) -> u8 {
    bots + SEATS_FOR_PEOPLE
}

pub(crate) fn bot_name(index: u8) -> String {
    format!("bot-{index}")
}

/// `/names` lists those that are in use. On a relay with no key, whoever joins with one of them
/// would take its player's seat, so the page asks first.
pub(crate) fn router(http: &Http, bots: u8) -> Router {
    let http = http.clone();
    let names = async move || {
        let room = http.room(NAME).await.unwrap_or_default();
        let players = room["players"].as_array().into_iter().flatten();
        let connected = players.filter(|player| !player["address"].is_null());
        let names = connected.filter_map(|player| player["name"].as_str().map(str::to_owned));
        ([(CACHE_CONTROL, "no-store")], Json(Vec::from_iter(names.chain((0..bots).map(bot_name)))))
    };
    Router::new().route("/names", get(names))
}
