//! Watching a recorded match: the file that is named, or the one that the `local` example left.

mod window;

use framelock::{Client, Replay};
use framelock_arena::Map;

fn main() -> Result<(), window::Failure> {
    let file = std::env::args().nth(1).unwrap_or("local.flk".into());
    let mut client = Client::replay(&Replay::open(file)?, Map::standard())?;
    window::play("replay", &mut client)
}
