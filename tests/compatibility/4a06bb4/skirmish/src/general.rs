//! A player without a person. Unlike the AI in the rules, it plays from outside, by commands.

use framelock::{Bot, Rng, View};

use crate::{March, Skirmish};

/// Units in one order.
const SQUAD: usize = 60;

/// A bot that sends a squad of its idle units at an enemy, about twice a second.
pub struct General(Rng);

impl Bot for General {
    type Game = Skirmish;
    const TEAMS: u8 = 2;

    fn new(rng: Rng) -> Self {
        Self(rng)
    }

    fn act(&mut self, view: &View<'_, Skirmish>, commands: &mut Vec<March>) {
        let seen = view.own();
        if !self.0.chance(2, seen.simulation.tick_rate().hz()) {
            return;
        }
        let (units, team) = (seen.current.units.iter(), seen.current.teams[view.seat.index()]);
        let idle = units.clone().filter(|(_, it)| it.commander == Some(view.seat) && it.is_idle());
        let enemies: Vec<_> = units.filter(|(_, unit)| unit.team != team).collect();
        if let Some((_, enemy)) = self.0.pick(&enemies) {
            commands.push(March {
                units: idle.map(|(id, _)| id).take(SQUAD).collect(),
                to: [enemy.position.x, enemy.position.y].map(|axis| axis.to_int() as u16),
            });
        }
    }
}
