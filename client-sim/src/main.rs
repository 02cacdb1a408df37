//! The `framelock-sim` command, playing the reference game.

fn main() -> std::process::ExitCode {
    framelock_sim::main_with_viewer::<framelock_arena::ArenaBot>(framelock_arena::Map::standard())
}
