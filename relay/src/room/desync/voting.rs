//! The rules by which a room decides which state, or which outcome, is the true one.

use framelock_protocol::snapshot::Trust;
use framelock_protocol::{Seat, Voting};

use crate::room::place::Place;
use crate::room::roster::{Holder, Roster};

#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) voting: Voting,
    /// The seat of the player whose process runs the relay.
    pub(super) host: Option<Seat>,
}

/// Everyone whose vote is expected or has come.
pub(super) struct Roll<T> {
    pub(super) votes: Vec<Vote<T>>,
    /// Whether the match has two teams or more, present or not.
    pub(super) has_teams: bool,
}

pub(super) struct Vote<T> {
    pub(super) place: Place,
    pub(super) team: u8,
    /// `None` until it has come.
    pub(super) choice: Option<T>,
}

impl Rule {
    /// The choice that wins, if one does. Until `is_final`, missing votes may still come.
    pub(super) fn decide<T: PartialEq>(
        self,
        roll: &Roll<T>,
        is_final: bool,
    ) -> Option<(&T, Trust)> {
        match roll.vote_of(Place::Referee) {
            Some(Vote { choice: Some(choice), .. }) => return Some((choice, Trust::Refereed)),
            Some(_) if !is_final => return None,
            _ => {}
        }
        let players = roll.players().count();
        let winner = roll.choices().find(|choice| 2 * roll.backers(choice).count() > players);
        let winner = winner.filter(|choice| match self.voting {
            Voting::Majority => true,
            Voting::Teams => !roll.has_teams || roll.spans_teams(choice),
            _ => false,
        });
        let choice = winner.or_else(|| {
            let host = roll.vote_of(Place::Seat(self.host?))?;
            host.choice.as_ref().filter(|_| is_final || roll.is_complete())
        })?;
        let is_alone = roll.choices().count() == 1;
        Some((choice, if is_alone { Trust::Unverified } else { Trust::Agreed }))
    }
}

impl<T: PartialEq> Roll<T> {
    /// The voters for whom `entry` gives a vote, or the expectation of one.
    pub(super) fn of<'a>(
        roster: &'a Roster,
        entry: impl Fn(Place, &'a Holder) -> Option<Option<T>>,
    ) -> Self {
        let vote = |(place, holder): (Place, &'a Holder)| {
            Some(Vote { place, team: holder.player().team, choice: entry(place, holder)? })
        };
        let staying = roster.voters().filter(|&(place, it)| {
            place.seat().is_some() && (!it.has_quit() || entry(place, it).is_some())
        });
        Self {
            has_teams: are_several(staying.map(|(_, holder)| holder.player().team)),
            votes: roster.voters().filter_map(vote).collect(),
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.votes.iter().all(|vote| vote.choice.is_some())
    }

    pub(super) fn choices(&self) -> impl Iterator<Item = &T> {
        self.votes.iter().filter_map(|vote| vote.choice.as_ref())
    }

    pub(super) fn backers(&self, choice: &T) -> impl Iterator<Item = &Vote<T>> {
        self.votes.iter().filter(move |vote| vote.choice.as_ref() == Some(choice))
    }

    fn vote_of(&self, place: Place) -> Option<&Vote<T>> {
        self.votes.iter().find(|vote| vote.place == place)
    }

    fn players(&self) -> impl Iterator<Item = &Vote<T>> {
        self.votes.iter().filter(|vote| vote.place != Place::Referee)
    }

    /// Whether at least half of each of two teams back it.
    fn spans_teams(&self, choice: &T) -> bool {
        let has_half = |&team: &u8| {
            let backers = self.backers(choice).filter(|vote| vote.team == team).count();
            2 * backers >= self.players().filter(|vote| vote.team == team).count()
        };
        are_several(self.backers(choice).map(|vote| vote.team).filter(has_half))
    }
}

/// Whether they are not all one team.
fn are_several(mut teams: impl Iterator<Item = u8>) -> bool {
    teams.next().is_some_and(|first| teams.any(|team| team != first))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Teams are separated by spaces. A letter is a vote, `-` a missing one, and `R` marks the
    /// next vote as the referee's.
    fn decide(
        voting: Voting,
        host: Option<u8>,
        votes: &str,
        is_final: bool,
    ) -> Option<(char, Trust)> {
        let (mut roll, mut seat) = (Roll { votes: Vec::new(), has_teams: false }, 0);
        for (team, word) in (0..).zip(votes.split(' ')) {
            let referee = word.strip_prefix('R');
            roll.has_teams |= team > 0 && referee.is_none();
            for letter in referee.unwrap_or(word).chars() {
                let place =
                    if referee.is_some() { Place::Referee } else { Place::Seat(Seat(seat)) };
                roll.votes.push(Vote { place, team, choice: (letter != '-').then_some(letter) });
                seat += 1;
            }
        }
        let rule = Rule { voting, host: host.map(Seat) };
        rule.decide(&roll, is_final).map(|(&choice, trust)| (choice, trust))
    }

    #[test]
    fn a_majority_is_of_those_expected_and_not_of_those_heard() {
        let decide = |votes| decide(Voting::Majority, None, votes, true);
        assert_eq!(decide("aab"), Some(('a', Trust::Agreed)));
        assert_eq!(decide("aa-"), Some(('a', Trust::Agreed)));
        assert_eq!(decide("a"), Some(('a', Trust::Unverified)));
        for votes in ["ab", "a-", "aa--", "aabb", "abc"] {
            assert_eq!(decide(votes), None, "{votes}");
        }
    }

    #[test]
    fn one_team_cannot_outvote_the_other_even_with_a_mole() {
        let decide = |votes| decide(Voting::Teams, None, votes, true).map(|it| it.0);
        for votes in ["aaa bb", "aaa --", "aaaaa abbbb"] {
            assert_eq!(decide(votes), None, "{votes}");
        }
        for votes in ["aa ab", "aab aab", "a a b", "aab"] {
            assert_eq!(decide(votes), Some('a'), "{votes}");
        }
    }

    #[test]
    fn a_referee_is_waited_for_and_wins_under_every_rule() {
        for voting in [Voting::Majority, Voting::Teams, Voting::Referee] {
            assert_eq!(decide(voting, None, "aa aa Rb", false), Some(('b', Trust::Refereed)));
            assert_eq!(decide(voting, None, "aa aa R-", false), None);
        }
        assert_eq!(decide(Voting::Majority, None, "aa R-", true), Some(('a', Trust::Agreed)));
        assert_eq!(decide(Voting::Referee, None, "aa R-", true), None);
    }

    #[test]
    fn the_host_settles_only_what_the_rule_leaves_open() {
        let decide = |votes| decide(Voting::Majority, Some(0), votes, false).map(|it| it.0);
        assert_eq!([decide("ab"), decide("abb"), decide("ab-")], [Some('a'), Some('b'), None]);
    }
}
