//! `replay fetch`: downloading a match from a relay.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result};
use framelock::transport::Sockets;
use framelock::{Download, Game, MatchId, Replay};
use serde_json::json;

use crate::commands::assets::AssetLibrary;
use crate::output::{Output, progress};
use crate::runner::POLL_INTERVAL;

pub(super) fn fetch<G: Game>(
    relay: &[String],
    room: &str,
    match_id: Option<MatchId>,
    token: Option<&str>,
    (out, library): (Option<PathBuf>, &AssetLibrary<G>),
    output: Output,
) -> Result<()> {
    let bytes = download(relay, room, match_id, token)?;
    let (header, _) = framelock_protocol::log::read_header(&bytes).context("the relay's file")?;
    let path = out.unwrap_or_else(|| format!("{}.flk", header.match_id).into());
    // Saved before it is checked: a damaged file is still evidence.
    save(&path, &bytes)?;
    let (file, size) = (path.display().to_string(), bytes.len());
    let replay = Replay::from_bytes(bytes).context(file.clone())?;
    library.keep_beside(&path, &replay);
    let json = json!({
        "match_id": header.match_id.to_string(),
        "file": file,
        "bytes": size,
        "frames": replay.frames(),
        "complete": replay.end_reason().is_some(),
    });
    let (frames, ending) = (replay.frames(), super::ending(&replay));
    output.result(&json, format!("saved {file}: {size} bytes, {frames} frames, {ending}"))
}

pub(crate) fn download(
    relay: &[impl AsRef<str>],
    room: &str,
    match_id: Option<MatchId>,
    token: Option<&str>,
) -> Result<Vec<u8>> {
    let mut download = Download::new(Sockets::new(relay)?, room, match_id)?;
    if let Some(token) = token {
        download = download.token(token)?;
    }
    let bar = progress("bytes", 0_u64);
    loop {
        if let Some(file) =
            download.poll().with_context(|| format!("cannot fetch from room {room:?}"))?
        {
            return Ok(file);
        }
        if let (done, Some(size)) = download.progress() {
            bar.set_length(size);
            bar.set_position(done);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// Writes a file whole or not at all, so that a failure spoils no older file of that name.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        if path.exists() && !path.is_file() {
            return Ok(std::fs::write(path, bytes)?);
        }
        let folder =
            path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file = tempfile::Builder::new().make_in(folder, create)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
