//! Posting what happens in matches to a backend.
//!
//! No room knows of it. `events` reads a match's log as it grows, `delivery` takes one match's
//! events in order to the `endpoint`, and `scheduler` gives each match its turns.

mod delivery;
mod endpoint;
mod events;
mod scheduler;
mod secrets;
#[cfg(test)]
mod tests;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::store::{DiskStore, WebhookCursors};
use endpoint::Endpoint;
use scheduler::{Message, Scheduler};
pub use secrets::WebhookSecrets;

/// Why a webhook cannot be set up. It never quotes the URL or a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookError(String);

impl std::fmt::Display for WebhookError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for WebhookError {}

/// Posts each match's start, end and desyncs, and its players' joins and leaves, until it is
/// dropped. Posts are signed as Standard Webhooks says, and sent at least once, across restarts.
pub struct Webhook {
    endpoint: Arc<Endpoint>,
    cursors: Arc<WebhookCursors>,
    scheduler: mpsc::Sender<Message>,
}

impl Webhook {
    /// Posts the events of the matches in `store` to an `http://` or `https://` URL. Call it before
    /// the [`Server`](crate::Server) is started with that store, so that it misses no match.
    pub fn start(
        url: &str,
        secrets: WebhookSecrets,
        store: &DiskStore,
    ) -> Result<Self, WebhookError> {
        let (endpoint, cursors) = (Arc::new(Endpoint::new(url, secrets)?), store.webhook_cursors());
        if !cursors.enable() {
            return Err(WebhookError("a store takes one webhook, before its server starts".into()));
        }
        let scheduler = Scheduler::start(endpoint.clone(), cursors.clone()).map_err(|error| {
            cursors.disable();
            WebhookError(format!("cannot start the webhook's thread: {error}"))
        })?;
        Ok(Self { endpoint, cursors, scheduler })
    }

    /// Signs with these from now on.
    pub fn set_secrets(&self, secrets: WebhookSecrets) {
        self.endpoint.set_secrets(secrets);
    }

    /// Waits until every event so far has been posted or waits for a retry, or until `timeout`.
    /// What is left is posted after the next start.
    pub fn flush(&self, timeout: Duration) {
        let (waiter, done) = mpsc::channel();
        let _ = self.scheduler.send(Message::Flush(waiter));
        let _ = done.recv_timeout(timeout);
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.cursors.disable();
        let _ = self.scheduler.send(Message::Stop);
    }
}
