//! `assets`, and how the other commands keep and find the assets of a replay.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use framelock::{AssetError, AssetStore, Game, Hash, Replay, assets_hash};
use serde_json::json;

use crate::output::Output;

/// [`AssetStore::get`], which only assets that are `Deserialize` have.
pub(crate) type Loader<G> =
    fn(&AssetStore, Hash) -> Result<Option<<G as Game>::Assets>, AssetError>;

/// Print the hash of this build's assets, which a booking needs to pin them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim assets --store")]
pub(super) struct Command {
    /// Also put them in the asset store, for the replays that will be played with them
    #[arg(long)]
    store: bool,
}

/// This build's assets, and those of earlier builds if the game has opted in.
pub(super) struct AssetLibrary<G: Game> {
    pub(super) own: Arc<G::Assets>,
    pub(super) store: AssetStore,
    pub(super) loader: Option<Loader<G>>,
}

impl Command {
    pub(super) fn run<G: Game>(self, library: &AssetLibrary<G>, output: Output) -> Result<()> {
        let hash = match self.store {
            true => library.store.put(&*library.own)?,
            false => assets_hash(&*library.own)?,
        };
        output.result(&json!({ "game": G::ID, "assets": hash.to_string() }), hash)
    }
}

impl<G: Game> AssetLibrary<G> {
    /// The assets with which to run the replay in `file`. Without a store those are our own, and
    /// running it says if they are wrong.
    pub(super) fn for_replay(&self, file: &Path, replay: &Replay) -> Result<Arc<G::Assets>> {
        let (header, stores) = (replay.header(), [AssetStore::beside(file), self.store.clone()]);
        // A booked match that nobody came to names no assets.
        let is_unplayed = header.assets == Hash::of_bytes(&[]) && replay.frames().0 == 0;
        let is_playable = header.game == G::ID && !is_unplayed;
        let Some(load) = self.loader.filter(|_| is_playable) else {
            return Ok(Arc::clone(&self.own));
        };
        let ours = assets_hash(&*self.own)?;
        if header.assets == ours {
            return Ok(Arc::clone(&self.own));
        }
        // A damaged copy in one store does not hide a sound one in the other.
        let found = stores.iter().filter_map(|store| load(store, header.assets).transpose());
        match found.reduce(Result::or) {
            Some(assets) => Ok(Arc::new(assets?)),
            None => bail!(
                "the match was played with assets that hash to {}, and this build's hash to \
                 {ours}; they are not in {} or {}, so name their folder with --asset-store",
                header.assets,
                stores[0].folder().display(),
                stores[1].folder().display(),
            ),
        }
    }

    /// Before a match whose replay goes elsewhere.
    pub(super) fn keep_own(&self) {
        if self.loader.is_some() {
            keep::<G>(&self.store, &self.own);
        }
    }

    /// After saving `replay` in `file`: puts its assets beside it, if we have them.
    pub(super) fn keep_beside(&self, file: &Path, replay: &Replay) {
        if self.loader.is_some()
            && file.is_file()
            && let Ok(assets) = self.for_replay(file, replay)
            && assets_hash(&*assets) == Ok(replay.header().assets)
        {
            keep::<G>(&AssetStore::beside(file), &assets);
        }
    }
}

/// A failure does not stop the command, whose match matters more.
pub(super) fn keep<G: Game>(store: &AssetStore, assets: &G::Assets) {
    if let Err(error) = store.put(assets) {
        tracing::warn!(%error, "cannot keep the assets, so the replay may not outlive a patch");
    }
}
