//! Where the logs of ended matches go: an S3 bucket, or a folder. Each call blocks.

use std::io::{self, Write};
use std::time::Duration;

use framelock_protocol::MatchId;
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use url::Url;

/// Its callers try again, and a request for a download must not wait for minutes.
const RETRY_TIMEOUT: Duration = Duration::from_secs(3);
/// Logs being read at once. One more fails, so that an archive that hangs leaves threads free for
/// the feed and for orders.
const MAX_READS: usize = 16;

pub(super) struct Archive {
    store: Box<dyn ObjectStore>,
    prefix: Path,
    runtime: Handle,
    reads: Semaphore,
}

impl Archive {
    /// It does not reach the archive, so a relay can start while that is down.
    pub(super) fn open(url: &str, runtime: Handle) -> io::Result<Self> {
        let wrong =
            || io::Error::other("the archive must be like s3://BUCKET/PREFIX or file:///FOLDER");
        let url = Url::parse(url.trim()).ok().filter(|url| {
            url.username().is_empty() && url.query().is_none() && url.fragment().is_none()
        });
        let url = url.ok_or_else(wrong)?;
        let (store, prefix): (Box<dyn ObjectStore>, _) = match (url.scheme(), url.host_str()) {
            ("s3", Some(bucket)) => {
                let prefix = Path::from_url_path(url.path()).map_err(|_| wrong())?;
                (Box::new(s3(bucket).build().map_err(failure)?), prefix)
            }
            ("file", _) => {
                let folder = url.to_file_path().map_err(|()| wrong())?;
                let unusable =
                    |error| io::Error::other(format!("cannot use {}: {error}", folder.display()));
                std::fs::create_dir_all(&folder).map_err(unusable)?;
                let store = LocalFileSystem::new_with_prefix(&folder).map_err(failure)?;
                (Box::new(store.with_fsync(true)), Path::default())
            }
            _ => return Err(wrong()),
        };
        Ok(Self { store, prefix, runtime, reads: Semaphore::new(MAX_READS) })
    }

    fn path(&self, id: MatchId) -> Path {
        self.prefix.clone().join(format!("{id}.flk"))
    }

    pub(super) fn put(&self, id: MatchId, log: Vec<u8>) -> io::Result<()> {
        self.runtime.block_on(self.store.put(&self.path(id), log.into())).map(drop).map_err(failure)
    }

    /// False if it does not have the match.
    pub(super) fn copy_to(&self, id: MatchId, out: &mut impl Write) -> io::Result<bool> {
        let busy = |_| io::Error::new(io::ErrorKind::NotConnected, "the archive is busy");
        let _permit = self.reads.try_acquire().map_err(busy)?;
        self.runtime.block_on(async {
            let mut pieces = match self.store.get(&self.path(id)).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(false),
                found => found.map_err(failure)?.into_stream(),
            };
            while let Some(piece) = pieces.try_next().await.map_err(failure)? {
                out.write_all(&piece)?;
            }
            Ok(true)
        })
    }

    pub(super) fn delete(&self, id: MatchId) -> io::Result<()> {
        match self.runtime.block_on(self.store.delete(&self.path(id))) {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted.map_err(failure),
        }
    }
}

fn s3(bucket: &str) -> AmazonS3Builder {
    // The HTTP client takes the process's provider. One that is there already stays.
    let _ = crate::tls::provider().install_default();
    let retry =
        RetryConfig { max_retries: 2, retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() };
    let builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
    // As with Amazon's own tools, an endpoint that says `http://` is meant.
    let keys = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint];
    match keys
        .iter()
        .filter_map(|key| builder.get_config_value(key))
        .any(|it| it.starts_with("http://"))
    {
        true => builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true"),
        false => builder,
    }
}

/// A store's answer may quote the request with its session token, so only its code is kept.
fn failure(error: object_store::Error) -> io::Error {
    let text = error.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
    let cause = text.split('<').next().unwrap_or_default();
    io::Error::new(
        io::ErrorKind::NotConnected,
        format!("the archive: {cause}{}", code.unwrap_or_default()),
    )
}
