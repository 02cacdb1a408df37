//! The statements for the feed of outcomes, and for the logs of ended matches.

use std::io;
use std::time::{Duration, SystemTime};

use framelock_protocol::MatchId;
use serde_json::Value;

use super::connection::Connection;
use crate::fleet::database::{Lease, join_chunks};

/// Bytes of outcomes in one page. It then ends early, and says that there is more.
const MAX_PAGE_BYTES: i64 = 1 << 20;
/// Bytes in each row of an ended match's log.
const PIECE: usize = 1 << 20;

/// Where a match's log is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Database,
    Archive,
}

pub(crate) struct Outcomes {
    pub(crate) entries: Vec<String>,
    pub(crate) next: u64,
    pub(crate) has_more: bool,
}

impl Location {
    fn name(self) -> &'static str {
        if self == Self::Archive { "archive" } else { "database" }
    }

    fn of(name: &str) -> Self {
        if name == Self::Archive.name() { Self::Archive } else { Self::Database }
    }
}

pub(super) fn key(id: MatchId) -> Vec<u8> {
    id.to_bytes().to_vec()
}

pub(super) fn match_id(key: &[u8]) -> io::Result<MatchId> {
    key.try_into().map(MatchId::from_bytes).map_err(|_| io::Error::other("a match's id is damaged"))
}

/// Everyone who had a seat. An outcome of the first release has no `holders`.
pub(super) fn players(entry: &Value) -> Vec<&str> {
    let lists = ["players", "holders"].into_iter().filter_map(|list| entry[list].as_array());
    let mut names: Vec<_> = lists.flatten().filter_map(|it| it["name"].as_str()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

pub(crate) fn last_outcome(database: &mut Connection) -> io::Result<u64> {
    let rows = database.query("SELECT last_outcome FROM framelock_fleet", &[])?;
    Ok(rows.first().map_or(0, |row| row.get::<_, i64>(0) as u64))
}

/// Up to `limit` outcomes after the position `after`; `None` if the feed has not got that far.
pub(crate) fn outcomes(
    database: &mut Connection,
    after: u64,
    limit: usize,
    player: Option<&str>,
) -> io::Result<Option<Outcomes>> {
    macro_rules! page {
        ($condition:literal) => {
            concat!(
                "SELECT position, CASE WHEN before < $4 THEN entry END FROM (
                    SELECT position, entry, sum(octet_length(entry)) OVER (ORDER BY position) - octet_length(entry) AS before
                    FROM (SELECT * FROM framelock_outcomes WHERE position > $1 AND position <= $2 ",
                $condition,
                " ORDER BY position LIMIT $3) AS found) AS page ORDER BY position"
            )
        };
    }
    let last = last_outcome(database)?;
    if after > last {
        return Ok(None);
    }
    let (from, to, most) = (after as i64, last as i64, limit as i64 + 1);
    let rows = match player {
        Some(name) => database.query(
            page!("AND players @> ARRAY[$5]"),
            &[&from, &to, &most, &MAX_PAGE_BYTES, &name],
        )?,
        None => database.query(page!(""), &[&from, &to, &most, &MAX_PAGE_BYTES])?,
    };
    let entries: Vec<String> = rows.iter().take(limit).map_while(|row| row.get(1)).collect();
    let next = rows.get(entries.len()).map(|row| row.get::<_, i64>(0) as u64 - 1);
    Ok(Some(Outcomes { entries, next: next.unwrap_or(last), has_more: next.is_some() }))
}

/// The match with this id, or else the room's latest, if it has a log.
pub(crate) fn locate(
    database: &mut Connection,
    room: Option<&str>,
    id: Option<MatchId>,
) -> io::Result<Option<(MatchId, Location)>> {
    macro_rules! locate {
        ($open:literal, $ended:literal) => {
            concat!(
                "SELECT id, 'database', NULL::bigint AS position FROM framelock_matches m
                WHERE EXISTS (SELECT FROM framelock_chunks WHERE match_id = m.id) AND ",
                $open,
                " UNION ALL SELECT match_id, log_is_in, position FROM framelock_outcomes
                WHERE log_is_in IS NOT NULL AND ",
                $ended,
                " ORDER BY position DESC NULLS FIRST LIMIT 1"
            )
        };
    }
    let by_id = locate!(
        "id = $1 AND room = coalesce($2, room)",
        "match_id = $1 AND room = coalesce($2, room)"
    );
    let rows = match id {
        Some(id) => database.query(by_id, &[&key(id), &room])?,
        None => database.query(locate!("room = $1 AND has_name", "room = $1"), &[&room])?,
    };
    rows.first().map(|row| Ok((match_id(row.get(0))?, Location::of(row.get(1))))).transpose()
}

/// It is empty if the database has none.
pub(crate) fn read_log(database: &mut Connection, id: MatchId) -> io::Result<Vec<u8>> {
    let sql = "SELECT lease, start, bytes FROM framelock_chunks WHERE match_id = $1 ORDER BY lease, start";
    let rows = database.query_bulk(sql, &[&key(id)])?;
    Ok(join_chunks(rows.iter().map(|row| (row.get(0), row.get::<_, i64>(1) as u64, row.get(2)))))
}

/// Adds a kick or a mute to a booking, if the match has one.
pub(crate) fn extend_booking(
    database: &mut Connection,
    lease: Lease,
    bytes: &[u8],
) -> io::Result<()> {
    let sql = "UPDATE framelock_matches SET booking = booking || $3 WHERE id = $1 AND lease = $2";
    database.query(sql, &[&key(lease.match_id), &lease.number, &bytes]).map(drop)
}

/// Gives up the lease of a match that has ended. Its many chunks are replaced by `log`, or by
/// nothing if that is in the archive.
pub(crate) fn close(database: &mut Connection, lease: Lease, log: Option<&[u8]>) -> io::Result<()> {
    let sql = "WITH closed AS (
            DELETE FROM framelock_matches WHERE id = $1 AND lease = $2 AND has_ended RETURNING id
        ), removed AS (
            DELETE FROM framelock_chunks WHERE match_id IN (SELECT id FROM closed)
        ), stored AS (
            INSERT INTO framelock_chunks SELECT id, $2 + 1, (number - 1) * $4, bytes
            FROM closed, unnest($3::bytea[]) WITH ORDINALITY AS piece (bytes, number)
        )
        UPDATE framelock_outcomes SET log_is_in = $5
        WHERE match_id IN (SELECT id FROM closed) AND log_is_in IS NOT NULL";
    let location = if log.is_some() { Location::Database } else { Location::Archive };
    let pieces: Vec<_> = log.unwrap_or_default().chunks(PIECE).collect();
    database
        .query_bulk(
            sql,
            &[&key(lease.match_id), &lease.number, &pieces, &(PIECE as i64), &location.name()],
        )
        .map(drop)
}

/// Whether the feed has this match. An id can be used again after retention, so more is compared.
pub(crate) fn has_outcome(
    database: &mut Connection,
    id: MatchId,
    entry: &Value,
) -> io::Result<bool> {
    let rows =
        database.query("SELECT entry FROM framelock_outcomes WHERE match_id = $1", &[&key(id)])?;
    let mut known = rows.iter().filter_map(|row| serde_json::from_str::<Value>(row.get(0)).ok());
    Ok(known.any(|it| ["room", "started_unix_ms"].iter().all(|&field| it[field] == entry[field])))
}

/// Adds a match that ended outside the fleet. `log` is empty unless it is to be in the database.
pub(crate) fn import(
    database: &mut Connection,
    (id, entry, ended_at): (MatchId, &Value, SystemTime),
    location: Option<Location>,
    log: &[u8],
) -> io::Result<()> {
    let sql = "WITH next AS (
            UPDATE framelock_fleet SET last_outcome = last_outcome + 1 RETURNING last_outcome
        ), stored AS (
            INSERT INTO framelock_chunks SELECT $1, 0, (number - 1) * $8, bytes
            FROM unnest($7::bytea[]) WITH ORDINALITY AS piece (bytes, number)
        )
        INSERT INTO framelock_outcomes SELECT last_outcome, $1, $2, $3, $4, $5, $6 FROM next";
    let (room, pieces) =
        (entry["room"].as_str().unwrap_or_default(), Vec::from_iter(log.chunks(PIECE)));
    let (location, size) = (location.map(Location::name), PIECE as i64);
    database
        .query_bulk(
            sql,
            &[
                &key(id),
                &room,
                &players(entry),
                &entry.to_string(),
                &ended_at,
                &location,
                &pieces,
                &size,
            ],
        )
        .map(drop)
}

/// Adds a match that has not ended, with no owner. False if its id is taken, or a booking's name.
pub(crate) fn import_open(
    database: &mut Connection,
    (id, room): (MatchId, &str),
    booking: Option<&[u8]>,
    log: &[u8],
) -> io::Result<bool> {
    let sql = "WITH created AS (
            INSERT INTO framelock_matches (id, room, owner, lease, booking, has_name)
            SELECT $1, $2, 0, 0, $3,
                $3::bytea IS NOT NULL OR NOT EXISTS (SELECT FROM framelock_matches WHERE room = $2 AND has_name)
            WHERE NOT EXISTS (SELECT FROM framelock_outcomes WHERE match_id = $1)
            ON CONFLICT DO NOTHING RETURNING id
        ), stored AS (
            INSERT INTO framelock_chunks SELECT id, 0, (number - 1) * $5, bytes
            FROM created, unnest($4::bytea[]) WITH ORDINALITY AS piece (bytes, number)
        )
        SELECT FROM created";
    let pieces = Vec::from_iter(log.chunks(PIECE));
    Ok(!database
        .query_bulk(sql, &[&key(id), &room, &booking, &pieces, &(PIECE as i64)])?
        .is_empty())
}

/// A few of the logs of matches that ended over `age` ago.
pub(crate) fn expired(
    database: &mut Connection,
    age: Duration,
    has_archive: bool,
) -> io::Result<Vec<(MatchId, Location)>> {
    let sql = "SELECT match_id, log_is_in FROM framelock_outcomes
        WHERE ended_at < now() - make_interval(secs => $1) AND log_is_in IS NOT NULL AND (log_is_in = 'database' OR $2)
            AND NOT EXISTS (SELECT FROM framelock_matches WHERE id = match_id)
        ORDER BY ended_at LIMIT 256";
    let rows = database.query_bulk(sql, &[&age.as_secs_f64(), &has_archive])?;
    rows.iter().map(|row| Ok((match_id(row.get(0))?, Location::of(row.get(1))))).collect()
}

/// False if another relay was quicker.
pub(crate) fn forget_log(
    database: &mut Connection,
    id: MatchId,
    age: Duration,
) -> io::Result<bool> {
    let sql = "WITH forgotten AS (
            UPDATE framelock_outcomes SET log_is_in = NULL
            WHERE match_id = $1 AND log_is_in IS NOT NULL AND ended_at < now() - make_interval(secs => $2)
            RETURNING match_id
        ), removed AS (
            DELETE FROM framelock_chunks WHERE match_id IN (SELECT match_id FROM forgotten)
        )
        SELECT FROM forgotten";
    Ok(!database.query_bulk(sql, &[&key(id), &age.as_secs_f64()])?.is_empty())
}

/// Forgets the relays that are long gone and own nothing.
pub(crate) fn forget_relays(database: &mut Connection) -> io::Result<()> {
    let sql = "DELETE FROM framelock_relays r WHERE heartbeat_at < now() - interval '1 hour'
        AND NOT EXISTS (SELECT FROM framelock_matches WHERE r.id IN (owner, moving_to))";
    database.query_bulk(sql, &[]).map(drop)
}
