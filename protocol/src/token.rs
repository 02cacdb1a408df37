//! Tokens, with which a studio's backend authorizes a client. Each is a JWT, signed with HS256.
//!
//! Only a relay can check the signature. A client reads the claims to learn the relay's key.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::header::check_size;
use crate::join::Role;
use crate::limits::MAX_TOKEN;
use crate::{InvalidValue, MatchId, Player};

/// A token from the backend, or a reconnect ticket from the relay. It is a secret, so `Debug` does
/// not show it.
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
    /// The room that the client may enter. An admin's token needs none.
    #[serde(default)]
    pub room: String,
    /// What the client may do.
    #[serde(default)]
    pub role: Access,
    /// When the token expires, in seconds since 1970.
    pub exp: f64,
    /// When the token becomes valid, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nbf: Option<f64>,
    /// The services that the token is for. A claim that is one text reads as a list of one, and
    /// one of any other shape as naming nobody.
    #[serde(default, deserialize_with = "audiences", skip_serializing_if = "Option::is_none")]
    pub aud: Option<Vec<String>>,
    /// The relay's public key, in base64url.
    #[serde(default)]
    pub relay_key: String,
    /// The only match that the token is valid for, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_id: Option<String>,
    /// The player's team. It overrides the one that the client asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<u8>,
    /// The player's loadout, in base64url. It overrides the one that the client asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loadout: Option<String>,
}

/// No shape is an error, since a relay with no audience ignores the claim.
fn audiences<'de, D: Deserializer<'de>>(claim: D) -> Result<Option<Vec<String>>, D::Error> {
    let entries = match Value::deserialize(claim)? {
        Value::Null => return Ok(None),
        Value::Array(entries) => entries,
        one => vec![one],
    };
    Ok(Some(entries.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
}

/// What a token allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[doc(alias = "Permission")]
pub enum Access {
    /// Playing in a seat.
    #[default]
    Player,
    /// Watching.
    Spectator,
    /// Refereeing.
    Referee,
    /// Using the HTTP interface and downloading any match, but not joining a room.
    Admin,
}

impl Access {
    /// The role that this access gives in a room; `None` for an admin.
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
    /// Decodes the claims without checking the signature, so anyone could have written them.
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

    /// Whether the JWT header names HS256, the only algorithm that a relay accepts, and demands
    /// no extension of it.
    pub fn is_hs256(&self) -> bool {
        let header = self.0.split('.').next().and_then(|it| from_base64("", it).ok());
        let header = header.and_then(|it| serde_json::from_slice::<Value>(&it).ok());
        // RFC 7797's `b64`, when true, only restates the default.
        let is_plain =
            |it: &Value| it["crit"].is_null() || it["crit"] == json!(["b64"]) && it["b64"] == true;
        header.is_some_and(|it| it["alg"] == "HS256" && is_plain(&it))
    }
}

/// Says which claim is wrong without quoting its value. The parser's own message could leak a
/// secret.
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
    /// Claims for a player, which expire at `exp` seconds since 1970.
    pub fn new(sub: impl Into<String>, room: impl Into<String>, exp: f64) -> Self {
        Self {
            sub: sub.into(),
            room: room.into(),
            role: Access::Player,
            exp,
            nbf: None,
            aud: None,
            relay_key: String::new(),
            match_id: None,
            team: None,
            loadout: None,
        }
    }

    /// The public key with which a client authenticates the relay.
    pub fn relay_key(&self) -> Result<[u8; 32], InvalidValue> {
        let key = from_base64("the token's relay_key", &self.relay_key)?.try_into();
        key.map_err(|_| InvalidValue("the token has no relay_key of 32 bytes".into()))
    }

    /// The only match that the token is valid for, if it names one.
    pub fn match_id(&self) -> Result<Option<MatchId>, InvalidValue> {
        self.match_id.as_deref().map(str::parse).transpose()
    }

    /// Overrides the player's name with the token's, and the team and loadout if the token has
    /// them.
    #[doc(alias = "apply_to")]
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

/// Decodes base64url or plain base64, padded or not. The error message begins with `what`.
pub fn from_base64(what: &str, text: &str) -> Result<Vec<u8>, InvalidValue> {
    let text = text.trim_end_matches('=').replace('+', "-").replace('/', "_");
    URL_SAFE_NO_PAD.decode(text).map_err(|_| InvalidValue(format!("{what} is not base64url")))
}
