//! The two sides of a story, each either real or played from a recording.

mod clients;
mod recorded;
mod relay;

pub(crate) use clients::RealClients;
pub(crate) use recorded::{RecordedClients, RecordedRelay};
pub(crate) use relay::RealRelay;

fn time(ms: u32) -> framelock_relay::Time {
    framelock_relay::Time::ZERO + std::time::Duration::from_millis(ms.into())
}
