//! Playing alone, with no socket. It leaves its replay in `local.flk`.

mod window;

use framelock::{Client, Join};
use framelock_arena::Map;

fn main() -> Result<(), window::Failure> {
    let mut client = Client::local(Join::new("practice", "ada").seats(1), Map::standard())?;
    window::play("ada", &mut client)?;
    let recording = client.recording().ok_or("there is no recording")?;
    Ok(std::fs::write("local.flk", recording.bytes())?)
}
