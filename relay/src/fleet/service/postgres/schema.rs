//! Making the fleet's tables, and bringing them up to date.

use std::io;

use super::connection::Connection;

/// In order. A released one is never changed, and a new one must leave the tables usable by the
/// release before it, since the two run side by side in a deploy.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// Returns the fleet's secret. Relays that start at once take turns.
pub(crate) fn migrate(database: &mut Connection) -> io::Result<[u8; 32]> {
    // The number only names the lock.
    database.run(
        "BEGIN;
        SELECT pg_advisory_xact_lock(7381053929481);
        CREATE TABLE IF NOT EXISTS framelock_migrations (version bigint PRIMARY KEY)",
    )?;
    let state = "SELECT count(*), current_setting('server_encoding') FROM framelock_migrations";
    let state = database.query(state, &[])?.remove(0);
    if state.get::<_, &str>(1) != "UTF8" {
        return Err(io::Error::other("the database's encoding must be UTF8"));
    }
    for (version, script) in (1_i64..).zip(MIGRATIONS).skip(state.get::<_, i64>(0) as usize) {
        database.run(script)?;
        database.query("INSERT INTO framelock_migrations VALUES ($1)", &[&version])?;
    }
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(io::Error::other)?;
    database.query(
        "INSERT INTO framelock_fleet SELECT $1 WHERE NOT EXISTS (SELECT FROM framelock_fleet)",
        &[&&secret[..]],
    )?;
    let stored = database.query("SELECT secret FROM framelock_fleet", &[])?.remove(0);
    database.run("COMMIT")?;
    stored
        .get::<_, &[u8]>(0)
        .try_into()
        .map_err(|_| io::Error::other("the fleet's secret is damaged"))
}
