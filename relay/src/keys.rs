//! The key file: what a backend signs tokens with, and what the relay proves itself with.

use std::fmt;

use framelock_protocol::link::public_key;
use framelock_protocol::token::{Claims, Token, from_base64, to_base64};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::authority::Authority;

/// Each is tried on a token, so there are few.
const MAX_KEYS: usize = 8;
const MIN_TOKEN_SECRET: usize = 32;
const JWT_HEADER: &[u8] = br#"{"typ":"JWT","alg":"HS256"}"#;

/// A relay's keys, newest first. New tokens are signed with the newest, and all are honoured.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys(Vec<Key>);

#[derive(Clone, PartialEq, Eq)]
struct Key {
    token_secret: String,
    secret: [u8; 32],
    public: [u8; 32],
}

#[derive(Serialize, Deserialize)]
struct File {
    keys: Vec<Stored>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    token_secret: String,
    relay_key: String,
    relay_secret: String,
}

/// Why a key file cannot be used. It never quotes the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyError(String);

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for KeyError {}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|key| to_base64(&key.public))).finish()
    }
}

impl Keys {
    /// One key, from 64 secret random bytes.
    pub fn generate(random: [[u8; 32]; 2]) -> Self {
        let [token_secret, secret] = random;
        Self(vec![Key {
            token_secret: to_base64(&token_secret),
            secret,
            public: public_key(&secret),
        }])
    }

    /// A new key, and after it the newest `kept` of these, 7 at most.
    pub fn rotated(&self, random: [[u8; 32]; 2], kept: usize) -> Self {
        let mut keys = Self::generate(random);
        keys.0.extend(self.0.iter().take(kept.min(MAX_KEYS - 1)).cloned());
        keys
    }

    /// Reads a key file.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        let file: File =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                KeyError(format!(
                    "it is not a key file: see line {}, column {}",
                    error.line(),
                    error.column()
                ))
            })?;
        if !(1..=MAX_KEYS).contains(&file.keys.len()) {
            return Err(KeyError(format!(
                "a key file has 1 to {MAX_KEYS} keys, not {}",
                file.keys.len()
            )));
        }
        let key = |(number, Stored { token_secret, relay_key, relay_secret })| {
            let flaw = |cause: &str| KeyError(format!("key {number}: {cause}"));
            let secret = from_base64("", &relay_secret).ok().and_then(|it| it.try_into().ok());
            let secret = secret.ok_or_else(|| flaw("relay_secret is not 32 bytes in base64url"))?;
            let public = public_key(&secret);
            if to_base64(&public) != relay_key {
                return Err(flaw("relay_key is not the public key of relay_secret"));
            }
            if token_secret.len() < MIN_TOKEN_SECRET {
                return Err(flaw("token_secret is shorter than 32 bytes"));
            }
            Ok(Key { token_secret, secret, public })
        };
        (1..).zip(file.keys).map(key).collect::<Result<_, _>>().map(Self)
    }

    /// The key file, secrets and all.
    pub fn to_file(&self) -> String {
        let store = |key: &Key| Stored {
            token_secret: key.token_secret.clone(),
            relay_key: to_base64(&key.public),
            relay_secret: to_base64(&key.secret),
        };
        let file = File { keys: self.0.iter().map(store).collect() };
        serde_json::to_string_pretty(&file).expect("strings always encode") + "\n"
    }

    /// A token with these claims, whose `relay_key` it fills in.
    pub fn token(&self, claims: Claims) -> String {
        self.sign(claims).0
    }
}

impl Key {
    /// HS256 of a JWT's first two parts. A JWT library would need a feature that chooses the
    /// cryptography for the whole program, the game included.
    fn mac(&self, message: &str) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(self.token_secret.as_bytes());
        mac.expect("HMAC takes a key of any size").chain_update(message)
    }
}

impl Authority for Keys {
    fn secret(&self, hint: [u8; 4]) -> Option<&[u8; 32]> {
        self.0.iter().find(|key| key.public.starts_with(&hint)).map(|key| &key.secret)
    }

    fn is_genuine(&self, token: &Token) -> bool {
        let Some((message, signature)) = token.0.rsplit_once('.') else { return false };
        let Ok(signature) = from_base64("", signature) else { return false };
        // It compares in constant time, and refuses a signature that is cut short.
        self.0.iter().any(|key| key.mac(message).verify_slice(&signature).is_ok())
    }

    fn sign(&self, mut claims: Claims) -> Token {
        claims.relay_key = to_base64(&self.0[0].public);
        let payload = serde_json::to_vec(&claims).expect("claims always encode");
        let message = format!("{}.{}", to_base64(JWT_HEADER), to_base64(&payload));
        let signature = self.0[0].mac(&message).finalize().into_bytes();
        Token(format!("{message}.{}", to_base64(&signature)))
    }
}
