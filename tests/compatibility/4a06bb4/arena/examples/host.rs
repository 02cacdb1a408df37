//! Hosting a match, with a guest on another thread. It leaves its replay in `matches/`.

mod window;

use std::thread;

use framelock::{Client, Join};
use framelock_arena::Map;

fn main() -> Result<(), window::Failure> {
    // To let other machines in, listen on "0.0.0.0:7777".
    let join = Join::new("den", "ada").predict(24).record_in("matches");
    let mut client = Client::host("127.0.0.1:0", join, Map::standard())?;

    let address = client.host_address().ok_or("a host has an address")?.to_string();
    let guest = thread::spawn(move || {
        let join = Join::new("den", "grace").predict(24);
        window::play("grace", &mut Client::connect(&address, join, Map::standard())?)
    });
    window::play("ada", &mut client)?;
    drop(client);
    guest.join().expect("the guest does not panic")
}
