//! The receiving half of a stream: it puts segments in order, and says what to acknowledge.

use std::collections::{BTreeMap, VecDeque};

use super::MIN_WINDOW;
use super::segment::{Kind, Receipt, Segment};

/// A segment beyond a gap is named in this many acknowledgements, since one that is lost would
/// have it sent again.
const ACKNOWLEDGEMENT_COPIES: u8 = 3;

pub(super) struct Receiver {
    /// The most segments that wait to be read, and again beyond a gap. More are dropped.
    window: u16,
    next: u32,
    ready: VecDeque<Vec<u8>>,
    early: BTreeMap<u32, Vec<u8>>,
    /// The last segment that came in order or twice. Its receipt covers all before it.
    latest: Option<Arrival>,
    /// Early segments, each with the copies of its acknowledgement that are left to send.
    unacknowledged: BTreeMap<u32, (u32, u8)>,
    has_news: bool,
}

/// A segment's number, and the time that it carried.
type Arrival = (u32, u32);

impl Receiver {
    pub(super) fn new(window: u16) -> Self {
        Self {
            window,
            next: 0,
            ready: VecDeque::new(),
            early: BTreeMap::new(),
            latest: None,
            unacknowledged: BTreeMap::new(),
            has_news: false,
        }
    }

    pub(super) fn receipt(&self) -> Receipt {
        // The window opens as the sender shows that it has use for one.
        let offered = (u32::from(MIN_WINDOW) + 2 * self.next).min(self.window.into());
        Receipt { next: self.next, window: offered as u16 - self.ready.len() as u16 }
    }

    pub(super) fn handle_data(&mut self, &Segment { number, time, data, .. }: &Segment<'_>) {
        self.has_news = true;
        if number >= self.next + u32::from(self.window) {
            return;
        }
        if number == self.next && self.early.is_empty() && self.receipt().window > 0 {
            self.ready.push_back(data.to_vec());
            self.next += 1;
        } else if number >= self.next {
            self.early.entry(number).or_insert_with(|| data.to_vec());
            self.release_early();
        }
        match number < self.next {
            true => self.latest = Some((number, time)),
            false => _ = self.unacknowledged.insert(number, (time, ACKNOWLEDGEMENT_COPIES)),
        }
    }

    pub(super) fn handle_window_request(&mut self) {
        self.has_news = true;
    }

    /// The data of the next segment.
    pub(super) fn pop(&mut self) -> Option<Vec<u8>> {
        let was_full = self.receipt().window == 0;
        let data = self.ready.pop_front()?;
        self.has_news |= was_full;
        self.release_early();
        Some(data)
    }

    /// Hands over the acknowledgements that are due.
    pub(super) fn flush(&mut self, mut send: impl FnMut(Segment<'_>)) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        let receipt = self.receipt();
        let segment = |kind, (number, time)| Segment { kind, receipt, time, number, data: &[] };
        match self.latest.take() {
            Some(latest) => send(segment(Kind::Acknowledgement, latest)),
            None if self.unacknowledged.is_empty() => send(segment(Kind::WindowSize, (0, 0))),
            None => {}
        }
        self.unacknowledged.retain(|&number, (time, copies)| {
            send(segment(Kind::Acknowledgement, (number, *time)));
            *copies -= 1;
            *copies > 0
        });
        if self.ready.is_empty() {
            self.ready.shrink_to(1);
        }
    }

    fn release_early(&mut self) {
        while self.receipt().window > 0
            && let Some(data) = self.early.remove(&self.next)
        {
            self.unacknowledged.remove(&self.next);
            self.ready.push_back(data);
            self.next += 1;
        }
    }
}
