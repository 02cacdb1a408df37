//! Reading one page of the feed.

use std::collections::VecDeque;
use std::io;

use serde_json::Value;

use super::feed::FeedReader;
use super::index::Index;

/// Bytes that are read for one page. It then ends early, and says that there is more.
const MAX_READ: u64 = 8 << 20;

/// An iterator over outcomes as JSON. It reads each when it is asked to, so it holds little.
pub(crate) struct FeedPage {
    feed: FeedReader,
    /// The offset and the size of each outcome that is left.
    lines: VecDeque<(u64, usize)>,
    /// The cursor of the next page.
    pub(crate) next: u64,
    /// Whether the next page can be asked for at once.
    pub(crate) has_more: bool,
}

impl FeedPage {
    /// Whether the feed has nothing to give from its cursor on.
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty() && !self.has_more
    }
}

impl Iterator for FeedPage {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.lines.pop_front().map(|(offset, size)| self.feed.read(offset, size))
    }
}

/// Up to `limit` outcomes from the cursor `after` on; `None` if `after` is no cursor.
pub(super) fn read(
    feed: FeedReader,
    index: &Index,
    after: u64,
    limit: usize,
    player: Option<&str>,
) -> io::Result<Option<FeedPage>> {
    if after > 0 && !feed.has_before(after, b"\n")? {
        return Ok(None);
    }
    // The index gives a player's lines as far as it has got, and the rest are read in turn.
    let indexed = player.and_then(|name| player_lines(&feed, index, name, after, limit));
    let (offsets, rest) = indexed.unwrap_or((Vec::new(), after));
    let found = offsets.into_iter().filter_map(|offset| feed.lines(offset).next());
    let (mut lines, mut next, mut read, mut has_more) = (VecDeque::new(), rest, 0, false);
    for line in found.chain(feed.lines(rest)) {
        let line = line?;
        if lines.len() == limit || read >= MAX_READ {
            (next, has_more) = (line.offset, true);
            break;
        }
        (next, read) = (next.max(line.end()), read + line.bytes.len() as u64);
        if line.outcome().is_some_and(|it| player.is_none_or(|name| seats(&it, name))) {
            lines.push_back((line.offset, line.bytes.trim_ascii_end().len()));
        }
    }
    Ok(Some(FeedPage { feed, lines, next, has_more }))
}

/// The offsets of a player's first `limit` lines, and the offset from which to read on. `None` if
/// the index cannot be used.
fn player_lines(
    feed: &FeedReader,
    index: &Index,
    name: &str,
    after: u64,
    limit: usize,
) -> Option<(Vec<u64>, u64)> {
    let progress = index.progress().ok()?;
    feed.has_before(progress.feed_end, &progress.last_line).ok()?.then_some(())?;
    let mut offsets = index.lines_with_player(name, after..progress.feed_end, limit + 1).ok()?;
    let rest = offsets.get(limit).copied().unwrap_or(progress.feed_end.max(after));
    offsets.truncate(limit);
    Some((offsets, rest))
}

fn seats(outcome: &Value, name: &str) -> bool {
    let lists = ["players", "holders"].into_iter().filter_map(|list| outcome[list].as_array());
    lists.flatten().any(|it| it["name"] == name)
}
