//! The newest frames with their tags, kept for a relay that adopts the match from a dead one.

use std::collections::VecDeque;

use framelock_protocol::fleet::{MAX_TAIL, MAX_TAIL_PIECE, Tag, TailPiece};
use framelock_protocol::frame::FrameRun;

use crate::FrameNumber;

/// Frames that are kept, and likewise tags. The oldest goes first, as it does at [`MAX_TAIL`].
const MAX_KEPT: usize = 1024;

/// It keeps nothing until it is given a tag, which only a fleet sends.
#[derive(Default)]
pub(super) struct Tail {
    first: FrameNumber,
    bytes: VecDeque<u8>,
    sizes: VecDeque<usize>,
    /// Each with the frame that it stands before, in order. Some may be for frames yet to come.
    tags: VecDeque<(FrameNumber, Tag)>,
}

impl Tail {
    pub(super) fn handle_tag(&mut self, frames: FrameNumber, tag: Tag) {
        if let Err(index) = self.tags.binary_search_by_key(&frames, |&(at, _)| at) {
            self.tags.insert(index, (frames, tag));
        }
        if self.tags.len() > MAX_KEPT {
            self.tags.pop_front();
        }
    }

    /// Takes the next frame. After a jump it starts anew.
    pub(super) fn push(&mut self, number: FrameNumber, frame: &[u8]) {
        if self.tags.is_empty() {
            return;
        }
        if number != self.end() {
            *self = Self { first: number, tags: std::mem::take(&mut self.tags), ..Self::default() };
        }
        self.bytes.extend(frame);
        self.sizes.push_back(frame.len());
        while self.sizes.len() > MAX_KEPT || self.bytes.len() + self.sizes.len() > MAX_TAIL {
            self.bytes.drain(..self.sizes.pop_front().unwrap_or_default());
            self.first = self.first + 1;
        }
    }

    fn end(&self) -> FrameNumber {
        self.first + self.sizes.len() as u32
    }

    /// The frames from `from` on, as far as it can prove them. They may begin earlier.
    pub(super) fn pieces(&mut self, from: FrameNumber) -> Vec<TailPiece> {
        let kept = self.first..=self.end();
        let tags: Vec<_> = self.tags.iter().filter(|(at, _)| kept.contains(at)).collect();
        let Some(start) = tags.iter().rposition(|(at, _)| *at <= from) else { return Vec::new() };
        let mut rest = &*self.bytes.make_contiguous();
        let frames = self.sizes.iter().filter_map(|&size| rest.split_off(..size));
        let mut frames = frames.skip(tags[start].0.since(self.first) as usize);
        let mut pieces: Vec<TailPiece> = Vec::new();
        for pair in tags[start..].windows(2) {
            let (&(first, before), &(end, after)) = (pair[0], pair[1]);
            let mut bytes = Vec::new();
            let between = frames.by_ref().take(end.since(first) as usize);
            between.for_each(|frame| FrameRun::push(&mut bytes, frame));
            match pieces.last_mut() {
                _ if bytes.len() > MAX_TAIL_PIECE => break,
                Some(last) if last.bytes.len() + bytes.len() <= MAX_TAIL_PIECE => {
                    last.bytes.extend(bytes);
                    last.after = after;
                }
                _ => pieces.push(TailPiece { first, before, bytes, after }),
            }
        }
        pieces
    }
}

#[cfg(test)]
mod tests {
    use framelock_protocol::fleet::TagKey;
    use framelock_protocol::join::Epoch;

    use super::*;

    /// A tail that was given `count` frames of `size` bytes, and every third tag.
    fn tail(count: u32, size: usize) -> (Tail, TagKey) {
        let key = TagKey::new(&[1; 32], "0".repeat(32).parse().unwrap(), Epoch(0));
        let (mut tail, mut tag) = (Tail::default(), Tag::default());
        tail.handle_tag(FrameNumber(0), tag);
        for number in (0..count).map(FrameNumber) {
            let frame = vec![number.0 as u8; size];
            tag = key.next(tag, number, &frame);
            if number.0 % 3 == 2 {
                tail.handle_tag(number + 1, tag);
            }
            tail.push(number, &frame);
        }
        (tail, key)
    }

    fn proven((mut tail, key): (Tail, TagKey), from: u32) -> Vec<u32> {
        let pieces = tail.pieces(FrameNumber(from));
        assert!(pieces.iter().all(|it| key.verifies(it) && it.bytes.len() <= MAX_TAIL_PIECE));
        pieces.iter().flat_map(|it| it.run().frames()).map(|it| it.unwrap().0.0).collect()
    }

    #[test]
    fn it_gives_the_frames_from_the_tag_before_those_wanted_to_its_last_tag() {
        assert_eq!(proven(tail(11, 5), 4), [3, 4, 5, 6, 7, 8]);
        assert_eq!(proven(tail(30, 2000), 0), Vec::from_iter(0..30));
    }

    #[test]
    fn it_gives_nothing_of_frames_that_it_has_dropped_or_cannot_send() {
        assert_eq!(proven(tail(3000, 0), 10), [0; 0]);
        assert_eq!(proven(tail(3000, 0), 2997), [2997, 2998, 2999]);
        assert_eq!(proven(tail(90, 1000), 3), [0; 0]);
        assert_eq!(proven(tail(3, 6000), 0), [0; 0]);
    }
}
