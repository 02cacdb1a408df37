//! What the results that clients report come to.

use framelock_protocol::log::{End, EndReason};
use framelock_protocol::snapshot::Trust;

use super::voting::{Roll, Rule};
use crate::room::place::Place;
use crate::room::roster::Roster;

/// `None` if there is neither a result nor a dispute. Whoever played to a result's frame or past
/// it without reporting it is against it.
pub(super) fn verdict(
    rule: Rule,
    roster: &Roster,
    is_disputed: bool,
    is_final: bool,
) -> Option<End> {
    let disputed = End { reason: EndReason::Disputed, outcome: None };
    let results: Vec<_> = roster.voters().filter_map(|(_, holder)| holder.result()).collect();
    let support = |result| results.iter().filter(|&other| other == result).count();
    let Some((commonest, _)) = results.iter().max_by_key(|&result| support(result)) else {
        return is_disputed.then_some(disputed);
    };
    let roll = Roll::of(roster, |place, holder| match holder.result() {
        Some(result) => Some(Some(Some(result))),
        None if holder.reached() >= commonest.frames => Some(Some(None)),
        None => (place == Place::Referee && holder.is_playing()).then_some(None),
    });
    Some(match rule.decide(&roll, is_final) {
        Some((Some(result), Trust::Refereed)) => {
            End { reason: EndReason::Refereed, outcome: Some((*result).clone()) }
        }
        Some((Some(result), _)) if !is_disputed => {
            End { reason: EndReason::Agreed, outcome: Some((*result).clone()) }
        }
        _ => disputed,
    })
}
