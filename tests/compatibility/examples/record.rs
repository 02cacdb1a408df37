//! Writes this checkout's packets and values into the folder that is named, and prints their meaning.

use std::path::PathBuf;
use std::{env, fs, io};

use framelock_compatibility::{Recording, values};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).expect("name the release's folder"));
    for recording in Recording::make_all() {
        fs::write(folder.join(recording.story().file_name()), recording.to_bytes())?;
        for fact in &recording.released_relay() | &recording.released_clients() {
            println!("{:?}: {fact}", recording.story());
        }
    }
    fs::write(folder.join("values.txt"), values())
}
