//! The whole `framelock-sim` command line, playing Skirmish.

fn main() -> std::process::ExitCode {
    framelock_sim::main::<skirmish::General>(skirmish::Terrain::standard())
}
