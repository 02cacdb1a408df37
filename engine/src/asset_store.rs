//! Every version of a game's assets, so that a replay outlives a balance patch.

use std::path::{Path, PathBuf};
use std::{fs, io};

use framelock_protocol::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::transport::system_seed;
use crate::{EncodingError, Hash};

/// The name of the store that belongs to the replays in a folder.
const FOLDER: &str = "framelock-assets";

/// The hash by which rooms, bookings and replays know these assets.
///
/// ```
/// let hash = framelock::assets_hash(&[3_u8, 5, 8])?;
/// let booking = format!(r#"{{"room": "final", "game": "coins/1", "assets": "{hash}"}}"#);
/// # Ok::<(), framelock::EncodingError>(())
/// ```
pub fn assets_hash(assets: &impl Serialize) -> Result<Hash, EncodingError> {
    encode(assets).map(|bytes| Hash::of_bytes(&bytes))
}

fn encode(assets: &impl Serialize) -> Result<Vec<u8>, EncodingError> {
    codec::encode(assets).map_err(EncodingError::about("the assets do not encode"))
}

/// A folder of assets, each in a file that is named by its hash.
///
/// A replay names its assets by their hash, and a relay never has them. So [`put`](Self::put) the
/// assets of each version that you ship, and [`get`](Self::get) those that a replay asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssetStore {
    folder: PathBuf,
}

/// Why assets could not be stored or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AssetError {
    /// The file or its folder cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file's bytes do not have the hash in its name.
    #[error("{} is damaged: its bytes do not have that hash", .0.display())]
    Damaged(PathBuf),
    /// The file is sound, and was written by a build with another type of assets.
    #[error(
        "{} does not hold this build's type of assets, so the type has changed since",
        .0.display()
    )]
    OtherType(PathBuf),
    /// The assets cannot be encoded.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

impl AssetStore {
    /// The store in `folder`, which is created when something is put in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The store for the replay at `path`: the folder `framelock-assets` beside it. The
    /// `framelock-sim` tools look there.
    pub fn beside(path: impl AsRef<Path>) -> Self {
        Self::new(path.as_ref().with_file_name(FOLDER))
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Stores `assets` unless it has them, and returns their hash. Several processes may do so at
    /// once.
    pub fn put(&self, assets: &impl Serialize) -> Result<Hash, AssetError> {
        let bytes = encode(assets)?;
        let hash = Hash::of_bytes(&bytes);
        let path = self.path(hash);
        if !fs::read(&path).is_ok_and(|stored| stored == bytes) {
            self.write(&path, &bytes).map_err(|cause| AssetError::Io { path, cause })?;
        }
        Ok(hash)
    }

    /// The assets with this hash, such as a replay's [`Header::assets`](crate::Header::assets);
    /// `None` if it lacks them.
    pub fn get<A: Serialize + DeserializeOwned>(
        &self,
        hash: Hash,
    ) -> Result<Option<A>, AssetError> {
        let path = self.path(hash);
        let bytes = match fs::read(&path) {
            Ok(bytes) if Hash::of_bytes(&bytes) == hash => bytes,
            Ok(_) => return Err(AssetError::Damaged(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(AssetError::Io { path, cause }),
        };
        match codec::decode_state(&bytes) {
            Ok((assets, [])) if encode(&assets)? == bytes => Ok(Some(assets)),
            _ => Err(AssetError::OtherType(path)),
        }
    }

    fn path(&self, hash: Hash) -> PathBuf {
        self.folder.join(format!("{hash}.assets"))
    }

    /// Whole or not at all, since another process may be reading it.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let draft = self.folder.join(format!("{}.tmp", Hash::of_bytes(&system_seed()?)));
        let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    }
}
