//! `serve`: starting the relay, and stopping it well.

use std::io::{self, IsTerminal};
use std::net::TcpListener;
use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::Args;
use framelock_relay::{Counters, DiskStore, Fleet, Http, Server, Webhook};
use serde_json::json;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

use crate::settings::{LogFormat, Settings};
use crate::signals::{Signal, Signals};
use crate::{file, keys, paths};

/// Log lines waiting to be written. More are dropped.
const MAX_LOG_LINES: usize = 8192;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// How long a relay that stops goes on posting to its webhook.
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn run(settings: &Settings, json: bool) -> Result<(), String> {
    if let Err(cause) = settings.check() {
        crate::misused(&cause);
    }
    let _flushes_on_drop = start_log(settings.log_format);
    file::warn_of_unknown_variables(&Settings::augment_args(clap::Command::new("serve")));
    settings.key.iter().chain([&settings.data]).for_each(|it| paths::warn_of_literal_tilde(it));
    #[cfg(unix)]
    raise_file_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    let served = runtime.block_on(serve(settings, json));
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

async fn serve(settings: &Settings, json: bool) -> Result<(), String> {
    let Settings { listen, data, http, .. } = settings;
    // A fleet's relay deletes its own copies, so they stay apart from a lone relay's matches.
    let data = &if settings.fleet.fleet.is_some() { data.join("fleet") } else { data.clone() };
    let mut config = settings.config();
    config.keys = settings.key.as_deref().map(keys::read).transpose()?;
    let unusable = |error| format!("cannot keep matches in {}: {error}", data.display());
    let store = DiskStore::open(data).map_err(unusable)?;
    let start_webhook = |url| {
        Webhook::start(url, settings.webhook_secrets()?, &store).map_err(|error| error.to_string())
    };
    let webhook = settings.webhook.as_deref().map(start_webhook).transpose()?;
    let bind = |address| {
        TcpListener::bind(address).map_err(|error| format!("cannot listen on {address}: {error}"))
    };
    let listener = http.map(bind).transpose()?;
    // Before the address is printed, so that whoever reads it can already stop us.
    let signals = Signals::catch().map_err(|error| format!("cannot catch signals: {error}"))?;
    let cores = || std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
    let workers = settings.workers.unwrap_or_else(cores);
    let http = listener
        .as_ref()
        .map(TcpListener::local_addr)
        .transpose()
        .map_err(|error| error.to_string())?;
    let fleet = join_fleet(settings, &store, data).await.map_err(|error| match error.kind() {
        io::ErrorKind::ResourceBusy => unusable(error),
        _ => format!("cannot join the fleet: {error}"),
    })?;
    let server = match fleet.as_ref().zip(http) {
        Some((fleet, http)) => Server::start_in_fleet(
            *listen,
            workers,
            &config,
            (fleet, |bound| settings.fleet.addresses(bound, http)),
        ),
        None => Server::start(*listen, workers, &config, &store),
    };
    let server = server.map_err(|error| match error.kind() {
        io::ErrorKind::ResourceBusy => unusable(error),
        _ => format!("cannot listen on {listen}: {error}"),
    })?;

    // A closed standard output is no reason to stop serving.
    let address = server.address();
    let _ =
        crate::print(json, &json!({ "listening": address }), &format!("listening on {address}"));
    if let Some((listener, address)) = listener.zip(http) {
        let http = fleet
            .as_ref()
            .map_or_else(|| Ok(Http::new(&server, &store)), |it| Http::in_fleet(&server, it));
        let http = http.map_err(|error| error.to_string())?;
        let _ = crate::print(json, &json!({ "http": address }), &format!("http on {address}"));
        tokio::spawn(async {
            let error = http.serve(listener).await;
            tracing::error!(%error, "the HTTP interface has stopped");
        });
    }
    let retention = async {
        if let Some(age) = settings.retention_days {
            delete_old_matches(&store, fleet.as_ref(), age).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        () = watch((&server, fleet.as_ref()), webhook.as_ref(), settings, signals) => {}
        () = retention => {}
    }
    let has_failed = fleet.as_ref().is_some_and(Fleet::has_stopped);
    fleet.iter().for_each(Fleet::stop);
    let totals = server.stop().map_err(|error| format!("the relay failed: {error}"))?;
    store.flush().map_err(|error| format!("the last frames may not be on the disk: {error}"))?;
    let flushed = fleet.iter().try_for_each(Fleet::flush);
    flushed.map_err(|error| format!("the last frames are only in {}: {error}", data.display()))?;
    if has_failed {
        return Err("one of the fleet's threads failed".into());
    }
    webhook.inspect(|it| it.flush(WEBHOOK_TIMEOUT));
    let Counters { frames, malformed, unauthenticated, overflow, .. } = totals;
    tracing::info!(frames, malformed, unauthenticated, overflow, "stopped");
    Ok(())
}

async fn join_fleet(
    settings: &Settings,
    store: &DiskStore,
    folder: &Path,
) -> io::Result<Option<Fleet>> {
    let Some(database) = settings.fleet.fleet.clone() else { return Ok(None) };
    let (archive, region) = (settings.fleet.archive.clone(), settings.fleet.region.clone());
    let (store, folder) = (store.clone(), folder.to_owned());
    let connect = move || {
        Fleet::connect(
            (&database, archive.as_deref()),
            &region.unwrap_or_default(),
            (&store, &folder),
        )
    };
    tokio::task::spawn_blocking(connect).await?.map(Some)
}

/// Returns when it is time to stop.
async fn watch(
    (server, fleet): (&Server, Option<&Fleet>),
    webhook: Option<&Webhook>,
    settings: &Settings,
    mut signals: Signals,
) {
    // The fleet first, so that it sends on the clients whom the server would now refuse.
    let drain = || fleet.map_or(0, Fleet::drain).max(server.drain());
    let mut drained_by = None;
    while !server.has_failed()
        && !fleet.is_some_and(Fleet::has_stopped)
        && drained_by.is_none_or(|it| drain() > 0 && Instant::now() < it)
    {
        match tokio::time::timeout(WATCH_INTERVAL, signals.next()).await {
            Ok(Signal::Drain) if drained_by.is_none() => {
                tracing::info!(matches = drain(), "draining: no new rooms from now on");
                drained_by = Some(Instant::now() + settings.drain_timeout);
            }
            Ok(Signal::Stop | Signal::Drain) => return,
            Ok(Signal::ReadKeys) => read_secrets_again(server, webhook, settings),
            Err(_) => {}
        }
    }
}

fn read_secrets_again(server: &Server, webhook: Option<&Webhook>, settings: &Settings) {
    match settings.key.as_deref().map(keys::read) {
        Some(Ok(keys)) => {
            server.set_keys(&keys);
            tracing::info!(?keys, "read the keys again");
        }
        Some(Err(error)) => tracing::error!(error, "keeping the keys as they were"),
        None => {}
    }
    if let Some(webhook) = webhook.filter(|_| settings.webhook_secret_file.is_some()) {
        match settings.webhook_secrets().map(|secrets| webhook.set_secrets(secrets)) {
            Ok(()) => tracing::info!("read the webhook's secrets again"),
            Err(error) => tracing::error!(error, "keeping the webhook's secrets as they were"),
        }
    }
}

async fn delete_old_matches(store: &DiskStore, fleet: Option<&Fleet>, age: Duration) {
    loop {
        let (store, fleet) = (store.clone(), fleet.cloned());
        let delete = move || {
            fleet.map_or_else(|| store.delete_older_than(age), |it| it.delete_older_than(age))
        };
        let deleted = tokio::task::spawn_blocking(delete).await;
        match deleted.unwrap_or_else(|error| Err(error.into())) {
            Ok(0) => {}
            Ok(matches) => tracing::info!(matches, "deleted old matches"),
            Err(error) => tracing::error!(%error, "cannot delete old matches"),
        }
        tokio::time::sleep(RETENTION_INTERVAL.min(age)).await;
    }
}

/// A standard error that is closed, full or unread must not stop the frames.
fn start_log(format: LogFormat) -> WorkerGuard {
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(MAX_LOG_LINES).finish(io::stderr());
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    // These would log URLs, headers and a statement's values, any of which may hold a secret.
    let quiet = ["ureq", "reqwest", "hyper_util", "h2", "object_store", "tokio_postgres"];
    let filter = quiet.iter().fold(filter, |filter, name| {
        filter.add_directive(format!("{name}=off").parse().expect("it is a directive"))
    });
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        .log_internal_errors(false)
        .with_target(false);
    match format {
        // A Windows console shows the escapes as text unless it is told otherwise.
        LogFormat::Text => log.with_ansi(cfg!(unix) && io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    guard
}

/// Each room keeps a file open, and the usual soft limit is 1,024.
#[cfg(unix)]
fn raise_file_limit() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    /// macOS has no hard limit, and may refuse a soft one above this, its `OPEN_MAX`.
    const MODEST: nix::sys::resource::rlim_t = 10_240;
    let raised = getrlimit(RLIMIT_NOFILE).and_then(|(soft, hard)| {
        setrlimit(RLIMIT_NOFILE, hard, hard)
            .or_else(|_| setrlimit(RLIMIT_NOFILE, soft.max(MODEST), hard))
    });
    if let Err(error) = raised {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
