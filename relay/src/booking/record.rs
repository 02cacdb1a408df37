//! A booking as it is stored until its match has a log.
//!
//! The first line is the backend's request, with the state of its origin if it has one. Each later
//! line is a kick or a mute.

use std::io;

use serde::{Deserialize, Serialize};

use super::BookingRequest;
use crate::room::{Booking, Order};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sanction {
    Kick(String),
    Mute(String, bool),
}

impl From<Sanction> for Order {
    fn from(sanction: Sanction) -> Self {
        match sanction {
            Sanction::Kick(name) => Self::Kick(name),
            Sanction::Mute(name, is_muted) => Self::Mute(name, is_muted),
        }
    }
}

pub(crate) fn encode(request: &BookingRequest) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string(request)? + "\n").into())
}

/// What is appended for it. The newline in front ends a line that a full disk tore.
pub(crate) fn encode_sanction(sanction: &Sanction) -> io::Result<Vec<u8>> {
    Ok(format!("\n{}", serde_json::to_string(sanction)?).into())
}

pub(crate) fn decode(bytes: &[u8]) -> io::Result<(Booking, Vec<Order>)> {
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let mut request: BookingRequest = serde_json::from_slice(lines.next().unwrap_or_default())?;
    let booking = request.load(|_| Ok(None)).map_err(io::Error::other)?;
    let sanctions = lines.filter_map(|line| serde_json::from_slice::<Sanction>(line).ok());
    Ok((booking, sanctions.map(Order::from).collect()))
}
