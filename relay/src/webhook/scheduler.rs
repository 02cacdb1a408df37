//! The thread that looks at each match in turn, and gives those with news to the posting threads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::delivery::{Delivery, Progress};
use super::endpoint::{Endpoint, MAX_POSTS};
use crate::store::{LogName, Pool, WebhookCursors};

/// How often each live match's log is read.
const INTERVAL: Duration = Duration::from_millis(250);
/// Matches in memory. The cursors of further ones wait on the disk until half as many are left.
const MAX_MATCHES: usize = if cfg!(test) { 8 } else { 100_000 };
/// Failures are logged at most this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub(super) enum Message {
    Returned(Box<Delivery>, Progress),
    /// It is dropped when nothing is being posted.
    Flush(Sender<()>),
    Stop,
}

pub(super) struct Scheduler {
    endpoint: Arc<Endpoint>,
    cursors: Arc<WebhookCursors>,
    /// Each match has at most one job in it.
    pool: Pool,
    returns: Sender<Message>,
    /// With the time of each one's next turn.
    waiting: BTreeMap<LogName, (Instant, Box<Delivery>)>,
    posting: BTreeSet<LogName>,
    /// Whether the disk may have cursors of matches that are in neither.
    has_unlisted: bool,
    warn_after: Instant,
}

impl Scheduler {
    pub(super) fn start(
        endpoint: Arc<Endpoint>,
        cursors: Arc<WebhookCursors>,
    ) -> io::Result<Sender<Message>> {
        let (sender, messages) = mpsc::channel();
        let scheduler = Self {
            endpoint,
            cursors,
            pool: Pool::new("webhook-post", MAX_POSTS),
            returns: sender.clone(),
            waiting: BTreeMap::new(),
            posting: BTreeSet::new(),
            has_unlisted: true,
            warn_after: Instant::now(),
        };
        thread::Builder::new().name("webhook".into()).spawn(move || scheduler.run(&messages))?;
        Ok(sender)
    }

    fn run(mut self, messages: &Receiver<Message>) {
        let mut flushes = Vec::new();
        loop {
            if self.cursors.is_active() {
                self.add_matches();
                self.start_posts();
            }
            if self.posting.is_empty() {
                flushes.clear();
            }
            let next_turn = Instant::now() + INTERVAL;
            while let Some(left) = next_turn.checked_duration_since(Instant::now())
                && let Ok(message) = messages.recv_timeout(left)
            {
                match message {
                    Message::Returned(delivery, progress) => self.handle_return(delivery, progress),
                    Message::Flush(waiter) => {
                        flushes.push(waiter);
                        break;
                    }
                    Message::Stop => return,
                }
            }
        }
    }

    fn add_matches(&mut self) {
        for name in self.cursors.take_added() {
            // An id can be booked again once its match has been deleted.
            if self.waiting.remove(&name).is_some_and(|(_, it)| it.is_failing()) {
                self.cursors.stats().retrying -= 1;
            }
            self.add(name);
        }
        if self.has_unlisted && self.waiting.len() + self.posting.len() <= MAX_MATCHES / 2 {
            self.has_unlisted = false;
            if let Err(error) = Arc::clone(&self.cursors).list(|name| self.add(name)) {
                self.has_unlisted = true;
                self.warn("", &format!("cannot list the matches: {error}"));
            }
        }
    }

    fn add(&mut self, name: LogName) {
        if self.waiting.contains_key(&name) || self.posting.contains(&name) {
            return;
        }
        // The limit on rooms bounds the live ones.
        if self.waiting.len() + self.posting.len() < MAX_MATCHES || self.cursors.is_open(&name) {
            self.waiting.insert(name.clone(), (Instant::now(), Delivery::new(name).into()));
        } else {
            self.has_unlisted = true;
        }
    }

    fn start_posts(&mut self) {
        let now = Instant::now();
        let has_work = |_: &LogName, (due, delivery): &mut (Instant, Box<Delivery>)| {
            *due <= now && delivery.has_work(&self.cursors)
        };
        for (name, (_, mut delivery)) in self.waiting.extract_if(.., has_work) {
            self.posting.insert(name);
            let (cursors, endpoint) = (Arc::clone(&self.cursors), Arc::clone(&self.endpoint));
            let returns = self.returns.clone();
            self.pool.spawn(move || {
                let was_failing = delivery.is_failing();
                let progress = delivery.run(&cursors, &endpoint, getrandom::u32().unwrap_or(0));
                let is_failing = delivery.is_failing() && !matches!(progress, Progress::Finished);
                let mut stats = cursors.stats();
                stats.retrying = stats.retrying + u64::from(is_failing) - u64::from(was_failing);
                let _ = returns.send(Message::Returned(delivery, progress));
            });
        }
    }

    fn handle_return(&mut self, delivery: Box<Delivery>, progress: Progress) {
        let name = delivery.name().clone();
        self.posting.remove(&name);
        let wait = match progress {
            Progress::UpToDate => Duration::ZERO,
            Progress::Failed(cause, wait) => {
                self.warn(&name.to_string(), &cause);
                wait
            }
            Progress::Finished => return,
        };
        self.waiting.insert(name, (Instant::now() + wait, delivery));
    }

    fn warn(&mut self, name: &str, cause: &str) {
        if Instant::now() >= self.warn_after {
            self.warn_after = Instant::now() + WARNING_INTERVAL;
            let matches = self.cursors.stats().retrying;
            tracing::warn!(name, cause, matches, "a webhook post failed, and will be tried again");
        }
    }
}
