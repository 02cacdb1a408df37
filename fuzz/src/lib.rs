//! What each fuzz target does with its bytes. None may panic, whatever they are.

mod files;
mod room;
#[cfg(test)]
mod tests;

use framelock_protocol::frame::Entries;
use framelock_protocol::link::{Dial, Gate};
use framelock_protocol::live::{Downlink, Uplink};
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::token::{Token, to_base64};
use framelock_protocol::{Entropy, FrameNumber, Player, Time, codec};
use framelock_relay::Keys;

pub use files::{log, snapshot};
pub use room::room;

/// Datagrams, messages, tokens and key files. The first byte says which.
pub fn packets(bytes: &[u8]) {
    let Some((kind, bytes)) = bytes.split_first() else { return };
    let entries = |number, frame| Entries::new(number, 128, frame).for_each(drop);
    match kind % 8 {
        0 => {
            let (Ok(uplink), mut again) = (Uplink::decode(bytes), Vec::new()) else { return };
            uplink.encode(&mut again);
            assert_eq!(Uplink::decode(&again), Ok(uplink));
        }
        1 => {
            let frames = Downlink::decode(bytes).into_iter().flat_map(|it| it.frames.frames());
            frames.flatten().for_each(|(number, frame)| entries(number, frame));
        }
        2 => entries(FrameNumber(u32::MAX), bytes),
        3 => drop(codec::decode::<ToRelay>(bytes)),
        4 => drop((codec::decode::<ToClient>(bytes), codec::decode::<Close>(bytes))),
        5 => drop(Gate::new(Entropy::new([0; 32])).screen(Time::ZERO, room::address(0), bytes)),
        6 => {
            let mut dial = Dial::new(0, false, None, &mut Entropy::new([0; 32]));
            let attempt = dial.hello()[8..16].to_vec();
            let (head, body) = bytes.split_at(bytes.len().min(2));
            drop(dial.handle(Time::ZERO, &[head, &attempt, body].concat()));
        }
        _ => {
            let text = String::from_utf8_lossy(bytes);
            drop(Keys::parse(&text));
            for token in [text.into_owned(), format!("a.{}.c", to_base64(bytes))] {
                let Ok(claims) = Token(token).claims() else { continue };
                drop((
                    claims.relay_key(),
                    claims.match_id(),
                    claims.impose(&mut Player::default()),
                ));
            }
        }
    }
}

/// Cuts bytes into pieces, each with a byte that says what it is and one that says how long.
fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, size], rest) = bytes.split_first_chunk()?;
        let (piece, rest) = rest.split_at(rest.len().min(size.into()));
        bytes = rest;
        Some((kind, piece))
    })
}
