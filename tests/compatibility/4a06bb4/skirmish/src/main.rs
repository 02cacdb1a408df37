//! The whole `framelock-sim` command line, playing Skirmish.

fn main() -> std::process::ExitCode {
    framelock_sim::main_with_viewer::<skirmish::General>(skirmish::Terrain::standard())
}
