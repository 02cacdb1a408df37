//! A further player on one client.

use framelock_protocol::join::ExtraPlayer;
use framelock_protocol::token::Token;

use crate::{ConnectError, Player};

/// A further player on the same machine, with a seat of their own. See
/// [`Join::local_player`](crate::Join::local_player).
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("couch", "split screen", "guest"))]
pub struct LocalPlayer {
    player: Player,
    token: Option<Token>,
}

impl LocalPlayer {
    /// A player with this name, on team 0.
    pub fn new(name: impl Into<String>) -> Self {
        Self { player: Player { name: name.into(), ..Player::default() }, token: None }
    }

    /// As [`Join::team`](crate::Join::team).
    pub fn team(mut self, team: u8) -> Self {
        self.player.team = team;
        self
    }

    /// As [`Join::loadout`](crate::Join::loadout).
    pub fn loadout(mut self, loadout: impl Into<Vec<u8>>) -> Self {
        self.player.loadout = loadout.into();
        self
    }

    /// For a relay that has keys: this player's own token or ticket. Its name replaces the one
    /// given here.
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.token = Some(Token(token.as_ref().trim().to_owned()));
        self
    }

    pub(super) fn request(&self) -> Result<ExtraPlayer, ConnectError> {
        let mut player = self.player.clone();
        if let Some(token) = &self.token {
            token.claims().and_then(|it| it.impose(&mut player)).map_err(ConnectError::Token)?;
        }
        Ok(ExtraPlayer { player, token: self.token.clone(), seat: None })
    }
}
