//! The whole `framelock-sim` command line, playing the MOBA. `MOBA_DATA` names a folder to read its
//! data files from, in place of those that are built in.

use std::process::ExitCode;

use moba::{Content, Laner};

fn main() -> ExitCode {
    match std::env::var_os("MOBA_DATA").map_or_else(|| Ok(Content::standard()), Content::load) {
        Ok(content) => {
            framelock_sim::Tools::<Laner>::new(content).with_viewer().with_asset_store().main()
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
