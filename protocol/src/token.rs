//! What a studio's backend says about a client: a JWT, signed with HS256.
//!
//! Only a relay can check the signature. A client reads the claims to learn the relay's key.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::header::check_size;
use crate::join::Role;
use crate::limits::MAX_TOKEN;
use crate::{InvalidValue, MatchId, Player};

/// A token, or a ticket. It is a secret, so `Debug` does not show it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token(pub String);

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// A token's payload. Other claims are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claims {
    /// The client's name.
    pub sub: String,
    /// The room that it may enter. An admin's token needs none.
    #[serde(default)]
    pub room: String,
    /// What it may do.
    #[serde(default)]
    pub role: Access,
    /// Seconds since 1970 from which it is refused.
    pub exp: f64,
    /// Seconds since 1970 before which it is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nbf: Option<f64>,
    /// The relay's public key, in base64url.
    #[serde(default)]
    pub relay_key: String,
    /// The one match that it is for, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_id: Option<String>,
    /// The player's team, whatever the client asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<u8>,
    /// The player's loadout in base64url, whatever the client asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loadout: Option<String>,
}

/// What a token allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Access {
    /// A seat.
    #[default]
    Player,
    /// Watching.
    Spectator,
    /// Refereeing.
    Referee,
    /// The HTTP interface, and every download. No place in a room.
    Admin,
}

impl Access {
    /// The role in a room that it gives.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Player => Some(Role::Player),
            Self::Spectator => Some(Role::Spectator),
            Self::Referee => Some(Role::Referee),
            Self::Admin => None,
        }
    }
}

impl Token {
    /// What it says, which anyone could have written.
    pub fn claims(&self) -> Result<Claims, InvalidValue> {
        check_size("the token", self.0.len(), MAX_TOKEN)?;
        let [_, payload, _] = self.0.split('.').collect::<Vec<_>>()[..] else {
            return Err(InvalidValue(
                "the token is not a JWT: three parts with dots between".into(),
            ));
        };
        let payload = from_base64("the token's payload", payload)?;
        serde_json::from_slice(&payload).map_err(|_| InvalidValue(flaw_in(&payload)))
    }

    /// Whether its header names the one algorithm that a relay takes.
    pub fn is_hs256(&self) -> bool {
        let header = self.0.split('.').next().and_then(|it| from_base64("", it).ok());
        let header = header.and_then(|it| serde_json::from_slice::<Value>(&it).ok());
        header.is_some_and(|it| it["alg"] == "HS256")
    }
}

/// Names the claim, and quotes none: the parser's own message could show a secret.
fn flaw_in(payload: &[u8]) -> String {
    let Ok(Value::Object(claims)) = serde_json::from_slice(payload) else {
        return "the token's payload is not a JSON object".into();
    };
    if let Some(name) = ["sub", "exp"].into_iter().find(|&name| !claims.contains_key(name)) {
        return format!("the token has no `{name}` claim");
    }
    let is_wrong = |(name, value): &(&String, &Value)| {
        let mut alone = json!({ "sub": "", "exp": 0 });
        alone[name] = (*value).clone();
        Claims::deserialize(alone).is_err()
    };
    match claims.iter().find(is_wrong) {
        Some((name, _)) => format!("the token's `{name}` claim has the wrong type or value"),
        None => "the token has a claim twice".into(),
    }
}

impl Claims {
    /// For a player, until `exp` in seconds since 1970.
    pub fn new(sub: impl Into<String>, room: impl Into<String>, exp: f64) -> Self {
        Self {
            sub: sub.into(),
            room: room.into(),
            role: Access::Player,
            exp,
            nbf: None,
            relay_key: String::new(),
            match_id: None,
            team: None,
            loadout: None,
        }
    }

    /// The key with which a client makes sure that it speaks to the right relay.
    pub fn relay_key(&self) -> Result<[u8; 32], InvalidValue> {
        let key = from_base64("the token's relay_key", &self.relay_key)?.try_into();
        key.map_err(|_| InvalidValue("the token has no relay_key of 32 bytes".into()))
    }

    /// The one match that it is for, if it names one.
    pub fn match_id(&self) -> Result<Option<MatchId>, InvalidValue> {
        self.match_id.as_deref().map(str::parse).transpose()
    }

    /// Replaces what a client says of itself with what the token does.
    pub fn impose(&self, player: &mut Player) -> Result<(), InvalidValue> {
        player.name.clone_from(&self.sub);
        player.team = self.team.unwrap_or(player.team);
        if let Some(loadout) = &self.loadout {
            player.loadout = from_base64("the token's loadout", loadout)?;
        }
        player.check()
    }
}

/// Base64url with no padding, as in a JWT.
pub fn to_base64(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// Reads base64url, or plain base64, padded or not. `what` begins the error.
pub fn from_base64(what: &str, text: &str) -> Result<Vec<u8>, InvalidValue> {
    let text = text.trim_end_matches('=').replace('+', "-").replace('/', "_");
    URL_SAFE_NO_PAD.decode(text).map_err(|_| InvalidValue(format!("{what} is not base64url")))
}
