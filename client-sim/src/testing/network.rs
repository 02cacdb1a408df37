//! One client's network in a test.

use std::time::Duration;

use crate::network::Conditions;

/// The network between one client and the relay. Shares of datagrams are percentages, and apply in
/// each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Network(pub(super) Conditions);

impl Network {
    /// A perfect one.
    pub fn new() -> Self {
        Self::default()
    }

    /// The time for a datagram and its answer.
    pub fn round_trip_ms(self, ms: u16) -> Self {
        Self(Conditions { round_trip: Duration::from_millis(ms.into()), ..self.0 })
    }

    /// The round trip varies by up to this much either way.
    pub fn jitter_ms(self, ms: u16) -> Self {
        Self(Conditions { jitter: Duration::from_millis(ms.into()), ..self.0 })
    }

    /// The share of datagrams that are lost.
    pub fn loss(self, percent: f64) -> Self {
        Self(Conditions { loss: percent, ..self.0 })
    }

    /// Losses come in bursts of so many datagrams on average.
    pub fn loss_burst(self, length: u16) -> Self {
        Self(Conditions { loss_burst: (length > 1).then_some(length.into()), ..self.0 })
    }

    /// The share of datagrams that are held back, so that later ones overtake them.
    pub fn reordering(self, percent: f64) -> Self {
        Self(Conditions { reordering: percent, ..self.0 })
    }

    /// It carries so many kilobits a second, at least 1, and loses what would wait for longer than
    /// `queue_ms`.
    pub fn bandwidth(self, kilobits: u32, queue_ms: u16) -> Self {
        let bytes_per_second = Some(kilobits.max(1).saturating_mul(125));
        let queue = Some(Duration::from_millis(queue_ms.into()));
        Self(Conditions { bytes_per_second, queue, ..self.0 })
    }

    /// It drops all UDP, so the client falls back to the relay's WebSocket.
    pub fn block_udp(self) -> Self {
        Self(Conditions { blocks_udp: true, has_websocket: true, ..self.0 })
    }
}

#[doc(hidden)]
impl From<Conditions> for Network {
    fn from(conditions: Conditions) -> Self {
        Self(conditions)
    }
}
