//! A player without a person. Unlike the AI in the rules, it plays from outside, by commands.

use framelock::{Bot, Rng, View};

use crate::tick::Tick;
use crate::{Moba, Order, ai, unit};

/// A bot that looks at the screen about twice a second, and does what the AI would.
pub struct Laner(Rng);

impl Bot for Laner {
    type Game = Moba;
    const TEAMS: u8 = 2;

    fn new(rng: Rng) -> Self {
        Self(rng)
    }

    fn act(&mut self, view: &View<'_, Moba>, commands: &mut Vec<Order>) {
        let (game, seen) = (view.own().current, view.own().simulation);
        let tick = Tick { now: seen.frames(), rate: seen.tick_rate(), content: seen.assets() };
        if let Some(hero) = game.hero_of(view.seat).filter(|_| self.0.chance(2, tick.rate.hz())) {
            commands.extend(ai::shop(game, hero, tick.content));
            commands.extend(ai::decide(game, hero, &unit::index(&game.units), tick, &mut self.0));
        }
    }

    fn corrupt(game: &mut Moba) {
        game.heroes[0].kills += 1;
    }
}
