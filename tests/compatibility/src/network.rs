//! Joins the clients to the relay in virtual time, and writes down what passes.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::story::{LENGTH_MS, STARTS_MS, Story};
use crate::wire::Packet;

const STEP_MS: u32 = 10;
const DELAY_MS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Direction {
    Up,
    Down,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) ms: u32,
    pub(crate) client: usize,
    pub(crate) direction: Direction,
    /// How many links the client had made by then.
    pub(crate) link: u8,
    pub(crate) is_lost: bool,
    pub(crate) packet: Packet,
}

/// The relay, or all of the clients. Each packet comes with its client's index.
pub(crate) trait Side {
    fn step(&mut self, ms: u32, arrived: Vec<(usize, Packet)>) -> Vec<(usize, Packet)>;
}

pub(crate) fn run(story: Story, clients: &mut dyn Side, relay: &mut dyn Side) -> Vec<Sent> {
    let mut ends = [End::new(Direction::Up, clients), End::new(Direction::Down, relay)];
    let mut transcript = Vec::new();
    for ms in (0..LENGTH_MS).step_by(STEP_MS as usize) {
        for (from, to) in [(0, 1), (1, 0)] {
            for sent in ends[from].step(story, ms) {
                ends[to].under_way.extend((!sent.is_lost).then(|| sent.clone()));
                transcript.push(sent);
            }
        }
    }
    transcript
}

struct End<'a> {
    side: &'a mut dyn Side,
    direction: Direction,
    under_way: VecDeque<Sent>,
    /// Each client's newest link that this end knows of. What comes on an older one is dropped.
    links: [u8; STARTS_MS.len()],
}

impl<'a> End<'a> {
    fn new(direction: Direction, side: &'a mut dyn Side) -> Self {
        Self { side, direction, under_way: VecDeque::new(), links: Default::default() }
    }

    fn step(&mut self, story: Story, ms: u32) -> Vec<Sent> {
        let mut arrived = Vec::new();
        while let Some(sent) = self.under_way.pop_front_if(|sent| sent.ms + DELAY_MS <= ms) {
            if sent.link >= self.links[sent.client] {
                self.links[sent.client] = sent.link;
                arrived.push((sent.client, sent.packet));
            }
        }
        let direction = self.direction;
        let describe = |(client, packet)| {
            let link: &mut u8 = &mut self.links[client];
            *link += u8::from(matches!(packet, Packet::Connected));
            let is_lost = matches!(packet, Packet::Live(_)) && story.loses(ms, client, direction);
            Sent { ms, client, direction, link: *link, is_lost, packet }
        };
        self.side.step(ms, arrived).into_iter().map(describe).collect()
    }
}
