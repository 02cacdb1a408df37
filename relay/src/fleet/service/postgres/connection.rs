//! Connections to PostgreSQL, whose calls block. One that fails is opened again by the next call.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url;
use crate::store::lock;

/// For a call, with connecting. A relay must be back well within `WARM_UP` of its database.
const TIMEOUT: Duration = Duration::from_secs(2);
/// For one that moves a whole log.
const BULK_TIMEOUT: Duration = Duration::from_secs(60);
/// Connections for HTTP requests and downloads. A further call waits for one, and then fails.
const MAX_SHARED: usize = 4;

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Which database, and how to reach it.
pub(crate) struct Target {
    config: Config,
    tls: MakeRustlsConnect,
    runtime: Handle,
}

pub(crate) struct Connection {
    target: Arc<Target>,
    open: Option<Open>,
}

struct Open {
    client: Client,
    statements: BTreeMap<&'static str, Statement>,
    task: AbortHandle,
}

/// A few that threads take in turn.
pub(crate) struct Connections {
    idle: Mutex<Vec<Connection>>,
    returned: Condvar,
}

impl Target {
    pub(crate) fn new(url: &str, runtime: Handle) -> io::Result<Arc<Self>> {
        let (config, tls) = url::parse(url)?;
        Ok(Arc::new(Self { config, tls: MakeRustlsConnect::new(tls), runtime }))
    }

    async fn open(&self) -> Result<Open, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        let task = self.runtime.spawn(connection).abort_handle();
        let open = Open { client, statements: BTreeMap::new(), task };
        // A statement that we have given up on must not run on for ever, and the leases rely on
        // row locks that wait and then look again.
        let settings = "SET statement_timeout = '60s';
            SET idle_in_transaction_session_timeout = '10s';
            SET default_transaction_isolation = 'read committed';
            SET client_min_messages = warning";
        open.client.batch_execute(settings).await.map(|()| open)
    }
}

impl Connection {
    pub(crate) fn new(target: &Arc<Target>) -> Self {
        Self { target: Arc::clone(target), open: None }
    }

    pub(super) fn query(&mut self, sql: &'static str, values: Values<'_>) -> io::Result<Vec<Row>> {
        self.call(TIMEOUT, async |open| open.query(sql, values).await)
    }

    pub(super) fn query_bulk(
        &mut self,
        sql: &'static str,
        values: Values<'_>,
    ) -> io::Result<Vec<Row>> {
        self.call(BULK_TIMEOUT, async |open| open.query(sql, values).await)
    }

    /// Runs statements that have no parameters.
    pub(super) fn run(&mut self, script: &str) -> io::Result<()> {
        self.call(BULK_TIMEOUT, async |open| open.client.batch_execute(script).await)
    }

    fn call<T>(
        &mut self,
        timeout: Duration,
        work: impl AsyncFnOnce(&mut Open) -> Result<T, tokio_postgres::Error>,
    ) -> io::Result<T> {
        let (target, open) = (&self.target, self.open.take().filter(|it| !it.client.is_closed()));
        let (open, result) = target.runtime.block_on(async {
            let mut open = match open {
                Some(open) => open,
                None => within(TIMEOUT, target.open()).await?,
            };
            within(timeout, work(&mut open)).await.map(|result| (open, result))
        })?;
        self.open = Some(open);
        Ok(result)
    }
}

async fn within<T>(
    timeout: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> io::Result<T> {
    let cause = match tokio::time::timeout(timeout, call).await {
        Ok(Ok(result)) => return Ok(result),
        // A server's details may quote a row, with its secret.
        Ok(Err(error)) => match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        },
        Err(_) => "it does not answer".into(),
    };
    Err(io::Error::new(io::ErrorKind::NotConnected, format!("the fleet's database: {cause}")))
}

impl Open {
    async fn query(
        &mut self,
        sql: &'static str,
        values: Values<'_>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql, self.client.prepare(sql).await?);
        }
        self.client.query(&self.statements[sql], values).await
    }
}

impl Drop for Open {
    /// It would otherwise wait for the answers of a server that hangs.
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Connections {
    pub(crate) fn new(target: &Arc<Target>) -> Self {
        let idle = (0..MAX_SHARED).map(|_| Connection::new(target)).collect();
        Self { idle: Mutex::new(idle), returned: Condvar::new() }
    }

    pub(crate) fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> io::Result<T>,
    ) -> io::Result<T> {
        let waited =
            self.returned.wait_timeout_while(lock(&self.idle), TIMEOUT, |it| it.is_empty());
        let taken = waited.unwrap_or_else(PoisonError::into_inner).0.pop();
        let busy = || io::Error::new(io::ErrorKind::NotConnected, "the fleet's database is busy");
        let mut connection = taken.ok_or_else(busy)?;
        let result = work(&mut connection);
        lock(&self.idle).push(connection);
        self.returned.notify_one();
        result
    }
}
