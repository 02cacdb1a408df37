//! How late a frame comes when datagrams are lost: repeated, as we do, or resent by KCP.

use std::time::Duration;

use anyhow::Result;
use framelock::transport::Time;
use framelock::{Rng, TickRate};
use framelock_sim::internals::{
    Conditions, Measure, PLAYERS, Path, ROUND_TRIP_MS, Row, Trial, percentile,
};

use crate::plain_kcp::PlainKcp;
use crate::plot::Plot;
use crate::report::Report;

const LOSSES: [f64; 7] = [0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 30.0];
const FIGURE: &str = "ms that a frame is late, p99";

pub(crate) fn measure(trial: &Trial, report: &mut Report) -> Result<()> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for loss in LOSSES {
        let (mut repeated, resent) = (trial.lateness(loss)?, over_kcp(trial, loss)?);
        repeated.value = (repeated.value * 1e3 / f64::from(TickRate::default().hz())).round();
        let link = format!("{ROUND_TRIP_MS} ms, {loss} % loss");
        report.add([Row::new(FIGURE, &link, repeated), Row::new("  over KCP", &link, resent)])?;
        ours.push((loss, repeated.value));
        theirs.push((loss, resent.value));
    }
    let lines = vec![("Framelock", ours), ("KCP at its fastest", theirs)];
    report.plot("lateness.svg", &Plot { x: "% loss each way", y: FIGURE, lines })
}

/// Both ends flush every millisecond, which is sooner than KCP's own timer can.
fn over_kcp(trial: &Trial, loss: f64) -> Result<Measure> {
    let (link, rate) = (Conditions::new(ROUND_TRIP_MS, 0, loss), TickRate::default());
    let mut lateness = Vec::new();
    for player in 0..PLAYERS as u64 {
        let [mut up, mut down] =
            [0, 1].map(|way| Path::new(Rng::new(trial.seed, 2 * player + way)));
        let (mut relay, mut client) = (PlainKcp::new(1), PlainKcp::new(1));
        let (mut sent_at, mut received) = (Vec::new(), 0);
        for ms in 0..trial.length.as_millis() as u64 {
            let now = Time::ZERO + Duration::from_millis(ms);
            while let Some(datagram) = up.receive(now) {
                relay.receive(&datagram)?;
            }
            let is_due = now >= Time::ZERO + rate.duration_of(sent_at.len() as u32);
            sent_at.extend(is_due.then_some(ms));
            relay
                .send(now, is_due.then_some(&[0; 8]), |datagram| down.send(now, &link, datagram))?;
            while let Some(datagram) = down.receive(now) {
                let frames = &sent_at[received..][..client.receive(&datagram)? as usize];
                lateness.extend(frames.iter().map(|at| (ms - at - ROUND_TRIP_MS / 2) as f64));
                received += frames.len();
            }
            client.send(now, None, |datagram| up.send(now, &link, datagram))?;
        }
    }
    Ok(percentile(lateness, 99.0))
}

#[test]
fn kcp_is_on_time_without_loss_and_a_round_trip_late_with_it() {
    let trial = Trial { length: Duration::from_secs(10), seed: 1 };
    assert_eq!(over_kcp(&trial, 0.0).unwrap().value, 0.0);
    assert!((100.0..300.0).contains(&over_kcp(&trial, 5.0).unwrap().value));
}
