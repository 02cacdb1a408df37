//! Taking one match's events to the backend, in order.

use std::io;
use std::time::Duration;

use super::endpoint::{Endpoint, Failure};
use super::events::{Event, EventReader};
use crate::store::{LogName, WebhookCursors};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// A log also looks damaged for a moment while it is made, or cut back after a failed append.
const TRIES_FOR_DAMAGE: u32 = if cfg!(test) { 2 } else { 6 };

pub(super) struct Delivery {
    name: LogName,
    /// How many events the backend has accepted; `None` until the cursor has been read.
    accepted: Option<u64>,
    /// It is dropped while the backend fails, so that a long backlog takes little memory.
    reader: Option<EventReader>,
    next: Option<Event>,
    /// In a row.
    failures: u32,
    damaged_reads: u32,
}

pub(super) enum Progress {
    /// All that the log has so far was accepted.
    UpToDate,
    /// With the wait before the next try.
    Failed(String, Duration),
    /// The match needs no more posts.
    Finished,
}

impl Delivery {
    pub(super) fn new(name: LogName) -> Self {
        Self { name, accepted: None, reader: None, next: None, failures: 0, damaged_reads: 0 }
    }

    pub(super) fn name(&self) -> &LogName {
        &self.name
    }

    pub(super) fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// Whether [`run`](Self::run) has anything to do. It reads only what the log has gained.
    pub(super) fn has_work(&mut self, cursors: &WebhookCursors) -> bool {
        self.reader.is_none() || !matches!(self.read_next(cursors), Ok(true)) || self.next.is_some()
    }

    /// Posts events until there are no more or one fails. `random` spreads the retries.
    pub(super) fn run(
        &mut self,
        cursors: &WebhookCursors,
        endpoint: &Endpoint,
        random: u32,
    ) -> Progress {
        self.post_all(cursors, endpoint).unwrap_or_else(|Failure { cause, retry_after }| {
            cursors.stats().failed += 1;
            let wait = backoff(self.failures, random).max(retry_after.min(LONGEST_RETRY));
            (self.reader, self.failures) = (None, self.failures.saturating_add(1));
            Progress::Failed(cause, wait)
        })
    }

    fn post_all(
        &mut self,
        cursors: &WebhookCursors,
        endpoint: &Endpoint,
    ) -> Result<Progress, Failure> {
        let unreadable = |error| Failure::new(format!("cannot read the match: {error}"));
        while cursors.is_active() {
            let read = self.read_next(cursors);
            let is_damaged = read.as_ref().is_err_and(|it| it.raw_os_error().is_none());
            self.damaged_reads = if is_damaged { self.damaged_reads + 1 } else { 0 };
            match read {
                Ok(true) => {}
                Ok(false) => return Ok(self.handle_missing_log(cursors)),
                Err(error) if self.damaged_reads >= TRIES_FOR_DAMAGE => {
                    return Ok(self.abandon(cursors, &error.to_string()));
                }
                Err(error) => return Err(unreadable(error)),
            }
            let Some(event) = &self.next else { break };
            if !cursors.sync_log(&self.name).map_err(unreadable)? {
                return Ok(self.handle_missing_log(cursors));
            }
            endpoint.post(event)?;
            cursors.stats().accepted += 1;
            if event.is_last {
                cursors.remove(&self.name);
                return Ok(Progress::Finished);
            }
            let accepted = event.number + 1;
            cursors.save(&self.name, accepted);
            (self.accepted, self.next, self.failures) = (Some(accepted), None, 0);
        }
        self.failures = 0;
        Ok(Progress::UpToDate)
    }

    /// Fills `next`, if the log has another event. False if there is no log.
    fn read_next(&mut self, cursors: &WebhookCursors) -> io::Result<bool> {
        let accepted = self.accepted.map_or_else(|| cursors.load(&self.name), Ok)?;
        self.accepted = Some(accepted);
        while self.next.is_none() {
            let Some(mut log) = cursors.open_log(&self.name)? else { return Ok(false) };
            let mut reader = self.reader.take().map_or_else(|| EventReader::new(&mut *log), Ok)?;
            let event = reader.next(log)?;
            self.reader = Some(reader);
            let Some(event) = event else { break };
            // Even a cursor that is wrong must not hide the end.
            self.next = (event.number >= accepted || event.is_last).then_some(event);
        }
        Ok(true)
    }

    fn handle_missing_log(&mut self, cursors: &WebhookCursors) -> Progress {
        // A booked match gets its cursor just before its log.
        if cursors.is_open(&self.name) {
            return Progress::UpToDate;
        }
        match cursors.exists(&self.name) {
            true => self.abandon(cursors, "its log was deleted"),
            // Another relay of the fleet has the match, and posts its events.
            false => Progress::Finished,
        }
    }

    fn abandon(&self, cursors: &WebhookCursors, cause: &str) -> Progress {
        tracing::error!(name = %self.name, cause, "the rest of a match's events cannot be posted");
        cursors.stats().abandoned += 1;
        cursors.remove(&self.name);
        Progress::Finished
    }
}

/// It doubles with each failure, less a random part of up to a quarter.
pub(super) fn backoff(earlier_failures: u32, random: u32) -> Duration {
    let longest =
        FIRST_RETRY.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(LONGEST_RETRY);
    longest - longest / 4000 * (random % 1000)
}
