//! A game that only reports what each frame held.

use framelock::{Bot, Events, Frame, Game, Outcome, Presence, Rng, Seat, Setup, Sight, View};
use serde::{Deserialize, Serialize};

/// The command that ends the game, with its sender as the winner.
pub(crate) const WIN: u32 = u32::MAX;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub steps: u32,
    digest: u32,
    held: Vec<u32>,
    winner: Option<Seat>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub id: u32,
    pub padding: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Line {
    Joined(Seat, String),
    /// With the name that had the seat before.
    Replaced(Seat, String),
    Presence(Seat, Presence),
    Held(Seat, u32),
    Command(Seat, u32, Sight),
}

pub(crate) fn note(id: u32) -> Note {
    Note { id, padding: Vec::new() }
}

pub(crate) fn padded(id: u32, size: usize) -> Note {
    Note { id, padding: vec![id as u8; size] }
}

impl Game for Ledger {
    const ID: &'static str = "ledger/1";
    type Input = Note;
    type Command = Note;
    type Event = Line;
    type Assets = u8;

    fn new(setup: &Setup<Self>, rng: &mut Rng) -> Self {
        Self { steps: 0, digest: rng.next_u32(), held: vec![0; setup.players.len()], winner: None }
    }

    fn step(&mut self, frame: &Frame<Self>, rng: &mut Rng, events: &mut Events<Self>) {
        self.steps += 1;
        for &seat in frame.joins() {
            events.emit(Line::Joined(seat, frame.player(seat).unwrap().name.clone()));
        }
        for (seat, former) in frame.substitutions() {
            events.emit(Line::Replaced(*seat, former.name.clone()));
        }
        for &(seat, presence) in frame.presence_changes() {
            events.emit(Line::Presence(seat, presence));
        }
        for seat in frame.seats() {
            let input = frame.input(seat);
            self.mix(input, rng);
            if std::mem::replace(&mut self.held[seat.index()], input.id) != input.id {
                events.emit(Line::Held(seat, input.id));
            }
        }
        for issued in frame.commands() {
            self.mix(&issued.command, rng);
            events.emit(Line::Command(issued.seat, issued.command.id, issued.sight));
            if issued.command.id == WIN {
                self.winner.get_or_insert(issued.seat);
            }
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        self.winner.map(|seat| Outcome { winners: vec![seat], ..Outcome::default() })
    }
}

impl Ledger {
    fn mix(&mut self, note: &Note, rng: &mut Rng) {
        let words = note.padding.iter().map(|&byte| byte.into()).chain([note.id, rng.next_u32()]);
        self.digest = words.fold(self.digest, |sum, word| sum.wrapping_mul(31).wrapping_add(word));
    }
}

/// Uses every size of input and command, and gives commands in bursts.
pub(crate) struct LedgerBot {
    rng: Rng,
    given: u32,
    input: Note,
}

impl Bot for LedgerBot {
    type Game = Ledger;

    fn new(mut rng: Rng) -> Self {
        Self { given: rng.below(1 << 30), rng, input: Note::default() }
    }

    fn act(&mut self, view: &View<Ledger>, commands: &mut Vec<Note>) -> Note {
        let hz = view.confirmed.simulation.tick_rate().hz();
        if self.rng.chance(1, 3) {
            self.input = padded(self.rng.below(200), self.rng.below(63) as usize);
        }
        if self.rng.chance(2, hz) {
            let (count, largest) =
                [(1, 10), (1, 10), (20, 10), (3, 400), (1, 8000)][self.rng.below(5) as usize];
            for _ in 0..count {
                self.given += 1;
                commands.push(padded(self.given, self.rng.below(largest) as usize));
            }
        }
        self.input.clone()
    }
}
