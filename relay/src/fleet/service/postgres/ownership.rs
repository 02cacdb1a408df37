//! The statements that decide who owns a match, and that store its log while it is played.

use std::io;
use std::time::Duration;

use framelock_protocol::MatchId;
use framelock_protocol::fleet::RelayAddress;
use tokio_postgres::Row;

use super::catalog::{self, key, match_id};
use super::connection::Connection;
use crate::fleet::database::{
    Chunk, Database, Heartbeat, Lease, Ownership, Peer, RelayId, STALE, Stored, WARM_UP,
};
use crate::store::{LogFile, summarize};

/// The row lock makes a claim wait for this statement, or this statement see the claim.
const SYNC: &str = "
    WITH heartbeat AS (
        INSERT INTO framelock_relays AS old (id, udp, websocket, http, region, rooms, max_rooms, is_draining)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE $1::bigint IS NOT NULL
        ON CONFLICT (id) DO UPDATE SET rooms = $6, is_draining = $8, heartbeat_at = now(),
            up_since = CASE WHEN old.heartbeat_at > now() - make_interval(secs => $9)
                THEN old.up_since ELSE now() END
    ), given AS (
        SELECT * FROM unnest($10::bytea[], $11::bigint[], $12::bigint[], $13::bytea[])
            AS given (id, lease, start, bytes)
    ), held AS (
        SELECT given.* FROM given JOIN framelock_matches m USING (id, lease) FOR SHARE OF m
    ), stored AS (
        INSERT INTO framelock_chunks AS old SELECT * FROM held WHERE bytes <> ''
        ON CONFLICT (match_id, lease, start) DO UPDATE SET bytes = excluded.bytes
            WHERE length(excluded.bytes) > length(old.bytes)
    )
    SELECT id, lease FROM given EXCEPT SELECT id, lease FROM held";

macro_rules! select_ownership {
    ($condition:literal) => {
        concat!(
            "SELECT r.*, m.id AS match_id, m.room, m.owner, m.lease, m.moving_to, m.has_ended,
                extract(epoch FROM now() - r.heartbeat_at)::float8 AS silence
            FROM framelock_matches m LEFT JOIN framelock_relays r ON r.id = m.owner WHERE ",
            $condition
        )
    };
}

impl Database for Connection {
    fn sync(&mut self, own: Option<&Heartbeat>, chunks: &[Chunk]) -> io::Result<Vec<Lease>> {
        let column = |of: fn(&Chunk) -> i64| chunks.iter().map(of).collect::<Vec<_>>();
        let lost = self.query(
            SYNC,
            &[
                &own.map(|it| it.id.0),
                &own.map(|it| &it.address.udp),
                &own.and_then(|it| it.address.websocket.as_ref()),
                &own.and_then(|it| it.http.as_ref()),
                &own.map(|it| &it.region),
                &own.map(|it| i64::from(it.rooms)),
                &own.map(|it| i64::from(it.max_rooms)),
                &own.map(|it| it.is_draining),
                &STALE.as_secs_f64(),
                &chunks.iter().map(|it| key(it.lease.match_id)).collect::<Vec<_>>(),
                &column(|it| it.lease.number),
                &column(|it| it.offset as i64),
                &chunks.iter().map(|it| &it.bytes).collect::<Vec<_>>(),
            ],
        )?;
        lost.iter()
            .map(|row| Ok(Lease { match_id: match_id(row.get(0))?, number: row.get(1) }))
            .collect()
    }

    fn peers(&mut self) -> io::Result<Vec<Peer>> {
        let rows = self.query(
            "SELECT *, extract(epoch FROM now() - up_since)::float8 AS uptime FROM framelock_relays
            WHERE heartbeat_at > now() - make_interval(secs => $1) ORDER BY id",
            &[&STALE.as_secs_f64()],
        )?;
        Ok(rows
            .iter()
            .map(|row| Peer { heartbeat: heartbeat(row), uptime: seconds(row.get("uptime")) })
            .collect())
    }

    fn find(&mut self, room: &str, id: Option<MatchId>) -> io::Result<Option<Ownership>> {
        let rows = match id {
            Some(id) => self.query(select_ownership!("m.id = $1"), &[&key(id)])?,
            None => self.query(select_ownership!("m.room = $1 AND m.has_name"), &[&room])?,
        };
        rows.first().map(ownership).transpose()
    }

    fn unattended(&mut self, owner: RelayId, abandoned: Duration) -> io::Result<Vec<Ownership>> {
        // A relay's row stays for as long as it owns a match.
        let sql = select_ownership!(
            "m.owner = $1 OR m.id = ANY (ARRAY (
                SELECT id FROM framelock_matches WHERE owner = ANY (ARRAY (
                    SELECT id FROM framelock_relays WHERE heartbeat_at < now() - make_interval(secs => $2)
                ) || 0::bigint) LIMIT 32))"
        );
        self.query(sql, &[&owner.0, &abandoned.as_secs_f64()])?.iter().map(ownership).collect()
    }

    fn create(
        &mut self,
        lease: Lease,
        room: &str,
        owner: RelayId,
        booking: Option<&[u8]>,
    ) -> io::Result<bool> {
        let sql = "INSERT INTO framelock_matches (id, lease, room, owner, booking)
            SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS (
                SELECT FROM framelock_outcomes WHERE match_id = $1 AND log_is_in IS NOT NULL)
            ON CONFLICT DO NOTHING RETURNING true";
        Ok(!self
            .query(sql, &[&key(lease.match_id), &lease.number, &room, &owner.0, &booking])?
            .is_empty())
    }

    fn claim(&mut self, lease: Lease, owner: RelayId) -> io::Result<Option<Lease>> {
        let sql = "WITH alive AS (
                SELECT * FROM framelock_relays WHERE heartbeat_at > now() - make_interval(secs => $4)
            )
            UPDATE framelock_matches SET lease = lease + 1, owner = $3, moving_to = NULL
            WHERE id = $1 AND lease = $2 AND (owner = $3
                OR owner NOT IN (SELECT id FROM alive)
                AND $3 IN (SELECT id FROM alive WHERE up_since <= now() - make_interval(secs => $5)
                    OR udp = (SELECT udp FROM framelock_relays WHERE id = owner)))
            RETURNING true";
        let (stale, warm_up) = (STALE.as_secs_f64(), WARM_UP.as_secs_f64());
        let claimed =
            self.query(sql, &[&key(lease.match_id), &lease.number, &owner.0, &stale, &warm_up])?;
        Ok(claimed.first().map(|_| lease.next()))
    }

    fn announce_move(&mut self, lease: Lease, to: Option<RelayId>) -> io::Result<()> {
        let sql = "UPDATE framelock_matches SET moving_to = $3 WHERE id = $1 AND lease = $2";
        self.query(sql, &[&key(lease.match_id), &lease.number, &to.map(|it| it.0)]).map(drop)
    }

    fn hand_over(&mut self, lease: Lease) -> io::Result<()> {
        let sql =
            "UPDATE framelock_matches SET lease = lease + 1, owner = coalesce(moving_to, owner)
            WHERE id = $1 AND lease = $2";
        self.query(sql, &[&key(lease.match_id), &lease.number]).map(drop)
    }

    fn load(&mut self, id: MatchId) -> io::Result<Stored> {
        let sql = "SELECT booking, extract(epoch FROM now() - created_at)::float8
            FROM framelock_matches WHERE id = $1 AND booking IS NOT NULL";
        let log = catalog::read_log(self, id)?;
        let booked = self.query(sql, &[&key(id)])?;
        Ok(Stored { booking: booked.first().map(|row| (row.get(0), seconds(row.get(1)))), log })
    }

    fn release_name(&mut self, lease: Lease) -> io::Result<()> {
        let sql = "UPDATE framelock_matches SET has_name = false WHERE id = $1 AND lease = $2";
        self.query(sql, &[&key(lease.match_id), &lease.number]).map(drop)
    }

    fn finish(&mut self, lease: Lease, log: Box<dyn LogFile>) -> io::Result<bool> {
        let sql = "WITH ended AS (
                UPDATE framelock_matches SET has_ended = true, has_name = false, booking = NULL
                WHERE id = $1 AND lease = $2 AND NOT has_ended RETURNING room
            ), next AS (
                UPDATE framelock_fleet SET last_outcome = last_outcome + 1
                WHERE EXISTS (SELECT FROM ended) RETURNING last_outcome
            ), added AS (
                INSERT INTO framelock_outcomes
                SELECT last_outcome, $1, room, $3, $4, now(), 'database' FROM next, ended
            )
            SELECT true FROM ended
            UNION ALL SELECT true FROM framelock_matches WHERE id = $1 AND lease = $2 AND has_ended";
        let entry = summarize(log)?.entry;
        let (players, text) = (catalog::players(&entry), entry.to_string());
        Ok(!self.query(sql, &[&key(lease.match_id), &lease.number, &players, &text])?.is_empty())
    }

    fn is_in_feed(&mut self, id: MatchId) -> io::Result<bool> {
        let sql = "SELECT FROM framelock_outcomes WHERE match_id = $1";
        Ok(!self.query(sql, &[&key(id)])?.is_empty())
    }

    fn delete(&mut self, lease: Lease) -> io::Result<()> {
        let sql = "DELETE FROM framelock_matches WHERE id = $1 AND lease = $2";
        self.query(sql, &[&key(lease.match_id), &lease.number]).map(drop)
    }
}

/// A clock that was set back gives a negative age.
fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn heartbeat(row: &Row) -> Heartbeat {
    Heartbeat {
        id: RelayId(row.get("id")),
        address: RelayAddress { udp: row.get("udp"), websocket: row.get("websocket") },
        http: row.get("http"),
        region: row.get("region"),
        rooms: row.get::<_, i64>("rooms") as u32,
        max_rooms: row.get::<_, i64>("max_rooms") as u32,
        is_draining: row.get("is_draining"),
    }
}

fn ownership(row: &Row) -> io::Result<Ownership> {
    Ok(Ownership {
        lease: Lease { match_id: match_id(row.get("match_id"))?, number: row.get("lease") },
        room: row.get("room"),
        owner: RelayId(row.get("owner")),
        owner_seen: row.get::<_, Option<f64>>("silence").map(|it| (heartbeat(row), seconds(it))),
        moving_to: row.get::<_, Option<i64>>("moving_to").map(RelayId),
        has_ended: row.get("has_ended"),
    })
}
