//! Where a client is in a room, and a table with a value for each such place.

use std::fmt;

use framelock_protocol::Seat;
use framelock_protocol::cache::prefetch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Seat(Seat),
    Referee,
    Spectator(u16),
}

impl Place {
    pub(super) fn seat(self) -> Option<Seat> {
        match self {
            Self::Seat(seat) => Some(seat),
            _ => None,
        }
    }

    pub(super) fn is_spectator(self) -> bool {
        matches!(self, Self::Spectator(_))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seat(seat) => write!(f, "seat {seat}"),
            Self::Referee => f.write_str("referee"),
            Self::Spectator(_) => f.write_str("spectator"),
        }
    }
}

/// One array, in the order in which it is iterated: the seats, the referee, the spectators.
pub(super) struct PlaceMap<T> {
    seats: u8,
    slots: Vec<Option<T>>,
}

impl<T> PlaceMap<T> {
    pub(super) fn new(seats: u8) -> Self {
        Self { seats, slots: Vec::new() }
    }

    /// `None` also for a seat that the room does not have.
    pub(super) fn get(&self, place: Place) -> Option<&T> {
        self.slots.get(self.index(place)?)?.as_ref()
    }

    pub(super) fn get_mut(&mut self, place: Place) -> Option<&mut T> {
        let index = self.index(place)?;
        self.slots.get_mut(index)?.as_mut()
    }

    /// A seat must be one that the room has.
    pub(super) fn slot(&mut self, place: Place) -> &mut Option<T> {
        let index = self.index(place).expect("the seat was checked");
        if self.slots.is_empty() {
            self.slots.reserve_exact(self.seats.into());
        }
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        &mut self.slots[index]
    }

    pub(super) fn remove(&mut self, place: Place) -> Option<T> {
        let index = self.index(place)?;
        self.slots.get_mut(index)?.take()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Place, &T)> + Clone {
        let (seats, slots) = (self.seats, self.slots.iter().enumerate());
        slots.filter_map(move |(index, slot)| Some((place_at(seats, index), slot.as_ref()?)))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (Place, &mut T)> {
        let (seats, slots) = (self.seats, self.slots.iter_mut().enumerate());
        slots.filter_map(move |(index, slot)| Some((place_at(seats, index), slot.as_mut()?)))
    }

    pub(super) fn prefetch_seats(&self) {
        prefetch(&self.slots[..self.slots.len().min(self.seats.into())]);
    }

    /// The values of the seats alone.
    pub(super) fn seats(&self) -> impl Iterator<Item = (Seat, &T)> + Clone {
        let slots = (0..self.seats).map(Seat).zip(&self.slots);
        slots.filter_map(|(seat, slot)| Some((seat, slot.as_ref()?)))
    }

    pub(super) fn seats_mut(&mut self) -> impl Iterator<Item = (Seat, &mut T)> {
        let slots = (0..self.seats).map(Seat).zip(&mut self.slots);
        slots.filter_map(|(seat, slot)| Some((seat, slot.as_mut()?)))
    }

    fn index(&self, place: Place) -> Option<usize> {
        match place {
            Place::Seat(seat) => (seat.0 < self.seats).then_some(seat.index()),
            Place::Referee => Some(self.seats.into()),
            Place::Spectator(index) => Some(usize::from(self.seats) + 1 + usize::from(index)),
        }
    }
}

fn place_at(seats: u8, index: usize) -> Place {
    match index.checked_sub(seats.into()) {
        None => Place::Seat(Seat(index as u8)),
        Some(0) => Place::Referee,
        Some(after) => Place::Spectator((after - 1) as u16),
    }
}
