//! Two players on one machine, with a split screen, and a replay of the last second at the end.
//!
//! Bots stand in for the players, and lines of text for the screen.

use std::error::Error;
use std::thread;
use std::time::Duration;

use framelock::{Bot, Client, Join, LocalPlayer, Rng};
use framelock_arena::{Arena, ArenaBot, Controls, Map};

const REFRESH: Duration = Duration::from_micros(16_667);

fn main() -> Result<(), Box<dyn Error>> {
    let join = Join::new("couch", "ada").local_player(LocalPlayer::new("bo"));
    let mut client = Client::<Arena>::local(join, Map::standard())?;
    let mut bots = [0, 1].map(|player| ArenaBot::new(Rng::new(1, player)));
    let mut controls = [Controls::default(), Controls::default()];
    while client.update_all(&controls).stats.frames_received.0 < 120 {
        for (player, bot) in bots.iter_mut().enumerate() {
            let (seat, mut orders) = (client.seats()[player], Vec::new());
            let view = client.view().ok_or("there is nothing to draw")?;
            controls[player] = bot.act(&view.for_seat(seat), &mut orders);
            orders.iter().try_for_each(|order| client.command_for(player, order))?;
        }
        thread::sleep(REFRESH);
    }

    let mut replay = client.instant_replay(Duration::from_secs(1)).ok_or("nothing has happened")?;
    replay.set_seat(client.seats()[1]);
    replay.set_speed(2.0);
    println!("frames {:?} again, as bo saw them", replay.frames());
    while !replay.is_over() {
        // The match goes on meanwhile.
        client.update_all(&controls);
        replay.update(REFRESH).iter().for_each(|event| println!("  {:?}", event.what));
        thread::sleep(REFRESH);
    }
    let view = replay.view();
    println!("bo's tank ends at {:?}", view.own().current.tanks[view.seat.index()].position);
    Ok(())
}
