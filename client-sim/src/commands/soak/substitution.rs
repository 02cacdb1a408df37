//! Replacing one player of a trial with a new name.

use framelock::{Game, Player, Seat, Status};

use super::participant::Participant;
use super::room::ROOM;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// The room gives the seat to whoever comes.
    Rule,
    /// The backend names who gets it.
    Order,
}

/// One that is under way. Each step can be repeated, since a killed relay may have lost it.
pub(super) struct Substitution {
    pub(super) part: usize,
    method: Method,
    seat: Seat,
    former_name: String,
}

impl Substitution {
    /// Kills a live player who has a client to themselves, and renames the participant.
    pub(super) fn begin<G: Game>(
        method: Method,
        world: &mut World<G>,
        (part, participant): (usize, &mut Participant),
    ) -> Option<Self> {
        let actor = &mut world.actors[participant.actor()?];
        let &[seat] = actor.runner.client.seats() else { return None };
        if actor.is_killed() || actor.runner.client.status() != Status::Live {
            return None;
        }
        tracing::info!(part, ?method, "substituting a player");
        actor.kill();
        let name = format!("substitute-{part}");
        Some(Self {
            part,
            method,
            seat,
            former_name: std::mem::replace(&mut participant.name, name),
        })
    }

    /// Does what a backend would. True if the substitute can now have the seat.
    pub(super) fn free_seat<G: Game>(&self, world: &mut World<G>, name: &str) -> bool {
        let room = world.backend().and_then(|it| it.kick(ROOM, &self.former_name));
        let players = room.iter().filter_map(|room| room["players"].as_array()).flatten();
        let mut holder = players.filter(|it| it["seat"] == self.seat.0);
        match (holder.next(), self.method) {
            (None, _) => false,
            (Some(holder), Method::Rule) => holder["replaceable"] == true || holder["name"] == name,
            (Some(_), Method::Order) => {
                let player = Player { name: name.to_owned(), ..Player::default() };
                world.backend().and_then(|it| it.substitute(ROOM, self.seat, player)).is_ok()
            }
        }
    }

    /// Whether the substitute is live in the seat. One who was refused is stopped, to try again.
    pub(super) fn is_done<G: Game>(&self, world: &mut World<G>, participant: &Participant) -> bool {
        let Some(actor) = participant.actor().map(|index| &mut world.actors[index]) else {
            return false;
        };
        if actor.runner.has_ended() && actor.runner.client.seat().is_none() {
            actor.kill();
        }
        let client = &actor.runner.client;
        !actor.is_killed() && client.status() == Status::Live && client.seat() == Some(self.seat)
    }
}
