//! The flags of `bots` that make its network worse.

use std::ops::Range;
use std::time::Duration;

use crate::commands;
use crate::network::{Conditions, Impairment};

const DAY: f64 = 86_400.0;

#[derive(clap::Args)]
#[command(next_help_heading = "A simulated bad network, for each bot")]
pub(super) struct NetworkFlags {
    /// Add this round trip
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = commands::milliseconds())]
    rtt: u64,
    /// Vary the round trip by up to this much either way
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = commands::milliseconds())]
    jitter: u64,
    /// Change the added round trip for good, so many seconds after the start
    #[arg(long, value_name = "SECONDS:MS", value_parser = round_trip_change)]
    rtt_change: Option<(Duration, Duration)>,
    /// Lose this share of the datagrams in each direction. On a WebSocket a loss is a delay
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = commands::percent)]
    loss: f64,
    /// Lose them in bursts of this many on average
    #[arg(long, value_name = "N", requires = "loss", value_parser = |text: &str| commands::number(text, 1.0, 1000.0))]
    loss_burst: Option<f64>,
    /// Carry at most this much in each direction, counting IP and UDP headers
    #[arg(long, value_name = "KBIT/S", value_parser = clap::value_parser!(u32).range(8..=10_000_000))]
    bandwidth: Option<u32>,
    /// How long a datagram may wait for that bandwidth before it is lost [default: 500]
    #[arg(long, value_name = "MS", requires = "bandwidth", value_parser = commands::milliseconds())]
    queue: Option<u64>,
    /// Drop all UDP: always, or from FROM seconds after the start, or from FROM to UNTIL
    #[arg(long, value_name = "FROM[-UNTIL]", num_args = 0..=1, default_missing_value = "0", value_parser = period)]
    block_udp: Option<Range<Duration>>,
}

impl NetworkFlags {
    /// `None` if no flag impairs anything.
    pub(super) fn impairment(&self) -> Option<Impairment> {
        let conditions = Conditions {
            loss_burst: self.loss_burst,
            bytes_per_second: self.bandwidth.map(|kilobits| kilobits * 125),
            queue: self.queue.map(Duration::from_millis),
            ..Conditions::new(self.rtt, self.jitter, self.loss)
        };
        let udp_blocked = self.block_udp.clone().unwrap_or_default();
        let impairment = Impairment { conditions, new_round_trip: self.rtt_change, udp_blocked };
        (impairment != Impairment::default()).then_some(impairment)
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    commands::number(text.trim(), 0.0, DAY).map(Duration::from_secs_f64)
}

fn round_trip_change(text: &str) -> Result<(Duration, Duration), String> {
    let (at, ms) = text.split_once(':').ok_or("expected SECONDS:MS, such as 10:800")?;
    Ok((seconds(at)?, Duration::from_secs_f64(commands::number(ms.trim(), 0.0, 10_000.0)? / 1e3)))
}

fn period(text: &str) -> Result<Range<Duration>, String> {
    let period = match text.split_once('-') {
        Some((from, until)) => seconds(from)?..seconds(until)?,
        None => seconds(text)?..Duration::MAX,
    };
    if period.is_empty() { Err("UNTIL must be after FROM".into()) } else { Ok(period) }
}
