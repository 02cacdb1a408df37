//! The game loop that all the examples share. It does not know which kind of client it has.
//!
//! A bot stands in for the player's hands, and lines of text for the screen.

use std::error::Error;
use std::mem::discriminant;
use std::thread;
use std::time::Duration;

use framelock::{Bot, Client, Ending, FrameNumber, Rng, Smoother, Status, View};
use framelock_arena::{Arena, ArenaBot, Controls, Happening};

const LENGTH: FrameNumber = FrameNumber(180);
const REFRESH: Duration = Duration::from_micros(16_667);

pub(crate) type Failure = Box<dyn Error + Send + Sync>;

/// Plays for three seconds.
pub(crate) fn play(who: &str, client: &mut Client<Arena>) -> Result<(), Failure> {
    let (mut hands, mut controls) =
        (ArenaBot::new(Rng::new(who.len() as u64, 0)), Controls::default());
    let mut own_tank = Smoother::new(Duration::from_millis(60), 5.0);
    let mut shown = None;
    for refresh in 0.. {
        let update = client.update(&controls);
        if shown.replace(discriminant(&update.status)) != Some(discriminant(&update.status)) {
            println!("{who}: {:?}", update.status);
        }
        match update.status {
            Status::Ended(Ending::Left | Ending::MatchOver(_)) => break,
            Status::Ended(ending) => return Err(ending.into()),
            _ => {}
        }
        for cue in update.cues {
            if let Happening::Fired { shooter, .. } = cue.what {
                println!("{who}: a flash at the gun of seat {shooter}");
            }
        }
        let mut orders = Vec::new();
        if let Some(view) = &update.view {
            if let Some([x, y]) = locate(view, &mut own_tank).filter(|_| refresh % 60 == 0) {
                println!(
                    "{who}: at ({x:.1}, {y:.1}), input delay {:.0?}",
                    update.stats.input_delay
                );
            }
            controls = hands.act(view, &mut orders);
            if view.confirmed.simulation.frames() >= LENGTH {
                client.leave();
            }
        }
        if client.status() == Status::Live {
            orders.iter().try_for_each(|order| client.command(order))?;
        }
        thread::sleep(REFRESH);
    }
    Ok(())
}

/// Where to draw the player's own tank.
fn locate(view: &View<'_, Arena>, smoother: &mut Smoother<2>) -> Option<[f32; 2]> {
    smoother.place(view.own(), |arena| {
        let tank = &arena.tanks[view.seat.index()];
        tank.is_alive().then(|| tank.position.to_f32())
    })
}
