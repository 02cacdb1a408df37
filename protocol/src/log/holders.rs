//! Who held which seat when, added up from a match's frames.

use crate::frame::{Entry, Presence};
use crate::{FrameNumber, Header, Player, Seat};

/// One player's time in a seat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SeatHolder {
    /// The seat.
    pub seat: Seat,
    /// The player.
    pub player: Player,
    /// The frame in which they took it: the match's first, or that of their join.
    pub from: FrameNumber,
    /// The frame in which a substitute took it from them, if one did.
    pub until: Option<FrameNumber>,
    /// Whether they were ever live in it. A player for whom it was only reserved was not.
    pub has_played: bool,
}

impl SeatHolder {
    /// The `Holder` of the HTTP API and of `replay info`.
    #[doc(hidden)]
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "seat": self.seat,
            "name": self.player.name,
            "team": self.player.team,
            "from_frame": self.from,
            "until_frame": self.until,
            "played": self.has_played,
        })
    }
}

/// The holders so far.
#[derive(Clone, Debug)]
pub struct SeatHolders {
    all: Vec<SeatHolder>,
    /// For each seat, the index of its present holder.
    present: Vec<Option<usize>>,
}

impl SeatHolders {
    /// Those before the first frame.
    pub fn new(header: &Header) -> Self {
        let mut holders = Self { all: Vec::new(), present: vec![None; header.players.len()] };
        for (seat, player) in (0..=u8::MAX).map(Seat).zip(&header.players) {
            player.iter().for_each(|it| holders.seat(header.first_frame(), seat, it.clone()));
        }
        holders
    }

    /// Takes in an entry of frame `number`.
    pub fn apply(&mut self, number: FrameNumber, seat: Seat, entry: Entry<'_>) {
        match entry {
            Entry::Join(player) => self.seat(number, seat, player),
            Entry::Presence(Presence::Live) => {
                self.present[seat.index()].iter().for_each(|&it| self.all[it].has_played = true);
            }
            _ => {}
        }
    }

    /// All of them, in the order in which they came.
    pub fn all(&self) -> &[SeatHolder] {
        &self.all
    }

    /// Each seat's last holder; `None` for a seat that stayed open.
    pub fn last(&self) -> impl Iterator<Item = Option<&SeatHolder>> {
        self.present.iter().map(|index| index.map(|index| &self.all[index]))
    }

    fn seat(&mut self, from: FrameNumber, seat: Seat, player: Player) {
        if let Some(earlier) = self.present[seat.index()].replace(self.all.len()) {
            self.all[earlier].until = Some(from);
        }
        self.all.push(SeatHolder { seat, player, from, until: None, has_played: false });
    }
}
