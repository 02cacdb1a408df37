//! The `framelock-sim` command, playing the reference game.

fn main() -> std::process::ExitCode {
    framelock_sim::main::<framelock_arena::ArenaBot>(framelock_arena::Map::standard())
}
