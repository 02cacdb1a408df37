//! Signing a post.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use framelock_protocol::token::from_base64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::WebhookError;

/// Each adds a signature to every post.
const MAX_SECRETS: usize = 8;
/// The fewest bytes that Standard Webhooks allows.
const ADVISED_SIZE: usize = 24;

/// The secrets with which a webhook signs.
///
/// It is parsed from `whsec_` and base64. During a rotation the text has several such secrets, up
/// to 8, with spaces, commas or line breaks between them.
#[derive(Clone)]
pub struct WebhookSecrets(Vec<Hmac<Sha256>>);

impl WebhookSecrets {
    /// The `webhook-signature` header.
    pub(super) fn sign(&self, id: &str, unix_seconds: u64, body: &str) -> String {
        let signed = format!("{id}.{unix_seconds}.{body}");
        let signatures = self.0.iter().map(|mac| {
            let tag = mac.clone().chain_update(&signed).finalize().into_bytes();
            format!("v1,{}", BASE64_STANDARD.encode(tag))
        });
        signatures.collect::<Vec<_>>().join(" ")
    }
}

impl FromStr for WebhookSecrets {
    type Err = WebhookError;

    fn from_str(text: &str) -> Result<Self, WebhookError> {
        let words = text.split(|it: char| it.is_whitespace() || it == ',' || it == '\u{feff}');
        let words: Vec<&str> =
            words.filter(|word| !word.is_empty()).take(MAX_SECRETS + 1).collect();
        if !(1..=MAX_SECRETS).contains(&words.len()) {
            return Err(WebhookError(format!("a webhook needs from 1 to {MAX_SECRETS} secrets")));
        }
        let parse = |word: &str| {
            let key =
                from_base64("", word.strip_prefix("whsec_")?).ok().filter(|it| !it.is_empty())?;
            if key.len() < ADVISED_SIZE {
                tracing::warn!("a webhook secret of under {ADVISED_SIZE} bytes can be guessed");
            }
            Hmac::new_from_slice(&key).ok()
        };
        let cause = "a webhook secret is whsec_ and then base64, with no quotes or other text";
        let macs = words.into_iter().map(parse).collect::<Option<_>>();
        macs.map(Self).ok_or_else(|| WebhookError(cause.into()))
    }
}

impl fmt::Debug for WebhookSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WebhookSecrets({})", self.0.len())
    }
}
