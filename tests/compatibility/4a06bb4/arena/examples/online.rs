//! Playing on a relay: the one at the address that is named, or at `127.0.0.1:7777`.

mod window;

use framelock::{Client, Join};
use framelock_arena::Map;

fn main() -> Result<(), window::Failure> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7777".into());
    let join = Join::new("practice", "ada").seats(1).predict(24);
    let mut client = Client::connect(&address, join, Map::standard())?;
    window::play("ada", &mut client)
}
