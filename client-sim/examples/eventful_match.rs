//! Records a match in which much goes wrong, to try the replay viewer with: `eventful_match FILE`.
//!
//! It has teams, awkward names, a lost link, a pause, a restart of the relay, a substitute, a desync
//! that is outvoted, and one that the vote cannot settle.

use std::time::Duration;

use anyhow::{Context, Result};
use framelock::{Join, Pausers};
use framelock_arena::{Arena, ArenaBot, Map};
use framelock_protocol::log::{LogReader, Record, write_header};
use framelock_sim::testing::{Harness, Network};

const NAMES: [&str; 4] = [
    "ada",
    "<img src=x onerror=alert(1)>",
    "שלום עולם, שם ארוך מאוד מאוד מאוד",
    "a name that goes on and on, for as long as the relay lets a name",
];
/// It ends any isolation around it, and then turns all further text right to left.
const REVERSING_NAME: &str = "cy\u{2069}\u{202e}";

fn main() -> Result<()> {
    let file = std::env::args_os().nth(1).context("usage: eventful_match FILE")?;
    let (seconds, network) = (Duration::from_secs, Network::new().round_trip_ms(120));
    let mut game = Harness::<Arena>::new(Map::standard());
    for (team, name) in [0, 1, 0, 1].into_iter().zip(NAMES) {
        let join = Join::new("<b>den</b>", name).seats(4).team(team).substitutes(seconds(60));
        game.join_bot::<ArenaBot>(join.pausing(Pausers::Anyone, seconds(30)), network);
        game.run_for(Duration::from_millis(300));
    }
    game.run_to_frame(200);
    game.cut(1, seconds(2));
    game.run_to_frame(500);
    game.client_mut(0).pause()?;
    game.run_for(seconds(2));
    game.client_mut(0).unpause()?;
    game.plant_desync(2, 650, |arena| arena.tanks[0].kills += 7);
    game.run_to_frame(900);
    game.restart_relay(seconds(1));
    game.run_to_frame(1100);
    game.client_mut(3).leave();
    game.run_for(seconds(2));
    let substitute = game.join_bot::<ArenaBot>(Join::new("<b>den</b>", REVERSING_NAME), network);
    game.run_to_frame(1500);
    game.client_mut(substitute).leave();
    game.client_mut(2).leave();
    game.plant_desync(0, 1700, |arena| arena.tanks[1].deaths += 5);
    game.run_to_frame(2000);
    Ok(std::fs::write(file, with_dispute(game.replay().bytes(), "ada")?)?)
}

/// A client sees by itself that a planted desync is its own fault. A game that differs between
/// platforms gives it no such clue, and this makes its report what it would then be.
fn with_dispute(log: &[u8], client: &str) -> Result<Vec<u8>> {
    let ((header, records), mut out) = (LogReader::open(log)?, Vec::new());
    let mut position = write_header(&header, &mut out);
    for record in records {
        let mut record = record?;
        if let Record::Desync(report) = &mut record {
            report.is_at_fault &= report.client != client;
        }
        position.write(&record, &mut out);
    }
    Ok(out)
}
