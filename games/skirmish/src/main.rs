//! The whole `framelock-sim` command line, playing Skirmish.

fn main() -> std::process::ExitCode {
    let tools = framelock_sim::Tools::<skirmish::General>::new(skirmish::Terrain::standard());
    tools.with_viewer().with_asset_store().main()
}
