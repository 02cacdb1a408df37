//! Handshakes with every endpoint, staggered as in Happy Eyeballs (RFC 8305).

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::link::{Answer, Dial, Link};
use framelock_protocol::message::Refusal;

use crate::transport::Endpoint;

/// How long an attempt has to itself before the next begins beside it.
const STAGGER: Duration = Duration::from_millis(250);
/// Between hellos to an endpoint that has not answered.
const HELLO_INTERVAL: Duration = Duration::from_millis(250);
/// The first hellos follow each other faster, since one that got no answer was most likely lost.
const QUICK_HELLOS: u32 = 6;
const QUICK_HELLO_INTERVAL: Duration = Duration::from_millis(80);
/// How long an attempt that has had no answer still counts as promising.
const ANSWER_WAIT: Duration = Duration::from_millis(1500);

/// The attempts of one outage.
#[derive(Default)]
pub(super) struct Dialer {
    attempts: Vec<Attempt>,
    next_attempt_at: Time,
    /// Whether an endpoint has yet to get its attempt.
    has_untried: bool,
}

struct Attempt {
    endpoint: Endpoint,
    dial: Dial,
    began: Time,
    challenged_at: Option<Time>,
    next_hello_at: Time,
    hellos: u32,
}

/// How an attempt has ended.
pub(super) enum Outcome {
    /// With the time that it took.
    Accepted(Endpoint, Box<Link>, Duration),
    Refused(Endpoint, Refusal),
}

impl Dialer {
    /// Begins the next attempt if it is time, and hands over the hellos that are due.
    pub(super) fn advance(
        &mut self,
        now: Time,
        endpoints: &[Endpoint],
        new_dial: impl FnOnce() -> Dial,
        mut send: impl FnMut(Endpoint, &[u8]),
    ) {
        self.attempts.retain(|attempt| endpoints.contains(&attempt.endpoint));
        let is_untried = |&it: &Endpoint| self.attempts.iter().all(|tried| tried.endpoint != it);
        let untried = endpoints.iter().copied().find(is_untried);
        self.has_untried = untried.is_some();
        if let Some(endpoint) = untried
            && (now >= self.next_attempt_at || self.attempts.is_empty())
        {
            self.next_attempt_at = now + STAGGER;
            self.attempts.push(Attempt {
                endpoint,
                dial: new_dial(),
                began: now,
                challenged_at: None,
                next_hello_at: now,
                hellos: 0,
            });
        }
        for attempt in self.attempts.iter_mut().filter(|it| now >= it.next_hello_at) {
            attempt.hellos += 1;
            let is_quick = attempt.hellos < QUICK_HELLOS;
            attempt.next_hello_at =
                now + if is_quick { QUICK_HELLO_INTERVAL } else { HELLO_INTERVAL };
            send(attempt.endpoint, attempt.dial.hello());
        }
    }

    /// Takes a handshake datagram. It names its attempt, so it may come from any address.
    pub(super) fn handle_answer(&mut self, now: Time, datagram: &[u8]) -> Option<Outcome> {
        let mut attempts = self.attempts.iter_mut();
        let (answer, attempt) =
            attempts.find_map(|it| Some((it.dial.handle(now, datagram).ok()?, it)))?;
        let took = now.since(attempt.began);
        match answer {
            Answer::Challenged => {
                // It is about to win, unless its next datagrams are lost.
                if attempt.challenged_at.replace(now).is_none() {
                    self.next_attempt_at = self.next_attempt_at.max(now + took.min(STAGGER) * 2);
                }
                (attempt.next_hello_at, attempt.hellos) = (now, 0);
                None
            }
            Answer::Accepted(mut link) => {
                link.guess_round_trip(
                    now,
                    now.since(attempt.challenged_at.unwrap_or(attempt.began)),
                );
                Some(Outcome::Accepted(attempt.endpoint, link, took))
            }
            Answer::Refused(refusal) => Some(Outcome::Refused(attempt.endpoint, refusal)),
        }
    }

    /// Whether every endpoint has had a fair time to answer, and none has.
    pub(super) fn is_hopeless(&self, now: Time) -> bool {
        let is_silent =
            |it: &Attempt| now.since(it.challenged_at.unwrap_or(it.began)) >= ANSWER_WAIT;
        !self.has_untried && self.attempts.iter().all(is_silent)
    }
}
