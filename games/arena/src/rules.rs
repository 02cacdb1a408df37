//! The state, and what happens to it in a frame.

use framelock::math::{Fixed, Vec2, Vec3};
use framelock::{Entities, Events, Frame, FrameNumber, Game, Outcome, Presence, Rng, Seat, Setup};
use serde::{Deserialize, Serialize};

use crate::shooting::{self, Damage};
use crate::tank::{FULL_HEALTH, Pace, RADIUS};
use crate::{Controls, Life, Map, Order, Part, Tank};

const RESPAWN_SECONDS: u32 = 2;
const KIT_SECONDS: u32 = 10;
const KIT_HEALTH: i32 = 40;
/// Two tanks' centers stay this far apart.
const SPACING: Fixed = Fixed::from_int(3);

/// The whole state of a match.
///
/// The first byte of the match's options, if there is one, is the number of kills that wins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arena {
    /// One for each seat.
    pub tanks: Vec<Tank>,
    /// What destroyed tanks left behind.
    pub kits: Entities<RepairKit>,
    /// The kills that win; `None` for a match with no end.
    pub score_limit: Option<u32>,
}

/// It repairs the first damaged tank to drive over it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RepairKit {
    /// Where it lies.
    pub position: Vec2,
    /// The frame in which it vanishes.
    pub expires: FrameNumber,
}

/// What the presentation is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happening {
    /// A tank entered the field.
    Spawned(Seat),
    /// A gun fired.
    Fired {
        /// Whose.
        shooter: Seat,
        /// Where the shot began.
        from: Vec3,
        /// Where it ended.
        to: Vec3,
    },
    /// A shot hit.
    Hit {
        /// Whose shot.
        shooter: Seat,
        /// Whom it hit.
        target: Seat,
        /// Where.
        part: Part,
        /// The health that it took.
        damage: i32,
        /// Whether the damage was doubled.
        is_critical: bool,
    },
    /// A tank was destroyed.
    Destroyed {
        /// Who scored.
        shooter: Seat,
        /// Whose tank it was.
        target: Seat,
    },
    /// A tank took a repair kit.
    Repaired(Seat),
    /// A substitute took over a tank, with its score, from the player of this name.
    Substituted(Seat, String),
}

impl Game for Arena {
    const ID: &'static str = "arena/1";
    type Input = Controls;
    type Command = Order;
    type Event = Happening;
    type Assets = Map;

    fn new(setup: &Setup<'_, Self>, _: &mut Rng) -> Self {
        Self {
            tanks: setup.seats().map(|_| Tank::new(setup.tick_rate)).collect(),
            kits: Entities::new(),
            score_limit: setup.options.first().map(|&kills| kills.into()),
        }
    }

    fn step(&mut self, frame: &Frame<'_, Self>, rng: &mut Rng, events: &mut Events<Self>) {
        for (seat, former) in frame.substitutions() {
            events.emit(Happening::Substituted(*seat, former.name.clone()));
        }
        // All shots are judged before any does damage, so a low seat number wins no duels.
        let fire = |order| shooting::fire(&mut self.tanks, order, frame, rng, events);
        let hits: Vec<Damage> = frame.commands().iter().filter_map(fire).collect();
        for damage in hits {
            self.hurt(&damage, frame, events);
        }

        let pace = Pace::at(frame.tick_rate());
        for seat in frame.seats() {
            match (self.tanks[seat.index()].life, frame.presence(seat)) {
                (Life::Alive, Presence::Left(_)) => self.tanks[seat.index()].leave(frame.number()),
                (Life::Alive, _) => self.drive(seat, frame, pace),
                (Life::Waiting(until), Presence::Live) if frame.number() >= until => {
                    self.spawn(seat, frame.assets(), rng, events);
                }
                (Life::Waiting(_), _) => {}
            }
        }
        self.hand_out_kits(frame, events);

        for tank in self.tanks.iter_mut().filter(|tank| tank.is_alive()) {
            tank.record(frame.number() + 1);
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        let limit = self.score_limit?;
        let kills = self.tanks.iter().map(|tank| tank.kills);
        let best = kills.clone().max().filter(|&best| best >= limit)?;
        let leaders = (0..).map(Seat).zip(kills.clone()).filter(|&(_, kills)| kills == best);
        Some(Outcome {
            winners: leaders.map(|(seat, _)| seat).collect(),
            scores: kills.map(i64::from).collect(),
            ..Outcome::default()
        })
    }

    // A rollback may move where a shot ends, or reroll its damage. It is still one flash.
    fn is_same_cue(a: &Happening, b: &Happening) -> bool {
        use Happening::{Fired, Hit};
        match (a, b) {
            (Fired { shooter: a, .. }, Fired { shooter: b, .. }) => a == b,
            (Hit { shooter: a, target: x, .. }, Hit { shooter: b, target: y, .. }) => {
                (a, x) == (b, y)
            }
            _ => a == b,
        }
    }
}

impl Arena {
    fn hurt(&mut self, damage: &Damage, frame: &Frame<'_, Self>, events: &mut Events<Self>) {
        let &Damage { shooter, target, amount } = damage;
        let after = |seconds| frame.number() + seconds * frame.tick_rate().hz();
        let tank = &mut self.tanks[target.index()];
        if !tank.is_alive() {
            return;
        }
        tank.health -= amount;
        if tank.health <= 0 {
            tank.leave(after(RESPAWN_SECONDS));
            tank.deaths += 1;
            self.kits.insert(RepairKit { position: tank.position, expires: after(KIT_SECONDS) });
            self.tanks[shooter.index()].kills += 1;
            events.emit(Happening::Destroyed { shooter, target });
        }
    }

    fn drive(&mut self, seat: Seat, frame: &Frame<'_, Self>, pace: Pace) {
        let tank = &mut self.tanks[seat.index()];
        let (wish, from) = (tank.steer(frame.input(seat), pace), tank.position);
        // A blocked tank slides along the obstacle.
        let moves = [wish, Vec2::new(wish.x, Fixed::ZERO), Vec2::new(Fixed::ZERO, wish.y)];
        let mut places = moves.into_iter().map(|step| from + step);
        if let Some(place) = places.find(|&place| self.has_room(seat, place, frame.assets())) {
            self.tanks[seat.index()].position = place;
        }
    }

    /// Tries one place a frame, so a crowded field costs a moment and never a long search.
    fn spawn(&mut self, seat: Seat, map: &Map, rng: &mut Rng, events: &mut Events<Self>) {
        let across = -map.half_size..map.half_size;
        let place = Vec2::new(rng.fixed(across.clone()), rng.fixed(across));
        if self.has_room(seat, place, map) {
            self.tanks[seat.index()].enter(place, (-place).angle());
            events.emit(Happening::Spawned(seat));
        }
    }

    fn has_room(&self, seat: Seat, place: Vec2, map: &Map) -> bool {
        let near = place.x - SPACING..=place.x + SPACING;
        let is_in_the_way = |(index, other): (usize, &Tank)| {
            // In a crowd, most are ruled out by the first test, which is the cheapest.
            near.contains(&other.position.x)
                && (other.position - place).is_within(SPACING)
                && other.is_alive()
                && index != seat.index()
        };
        map.has_room(place, RADIUS) && !self.tanks.iter().enumerate().any(is_in_the_way)
    }

    fn hand_out_kits(&mut self, frame: &Frame<'_, Self>, events: &mut Events<Self>) {
        self.kits.retain(|_, kit| {
            let finder = frame.seats().zip(&mut self.tanks).find(|(_, tank)| {
                (tank.position - kit.position).is_within(RADIUS)
                    && (1..FULL_HEALTH).contains(&tank.health)
            });
            let Some((seat, tank)) = finder else { return frame.number() < kit.expires };
            tank.health = (tank.health + KIT_HEALTH).min(FULL_HEALTH);
            events.emit(Happening::Repaired(seat));
            false
        });
    }
}
