//! The backend's URL, and one post to it.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use ureq::http::{Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol};

use super::events::Event;
use super::{WebhookError, WebhookSecrets};
use crate::store::lock;

/// Posts that are under way at once. The other matches wait for their turn.
pub(super) const MAX_POSTS: usize = 64;
/// For a whole post, with its answer.
const TIMEOUT: Duration = Duration::from_secs(15);
/// Bytes that are read of an answer's body, so that its connection can be used again.
const MAX_ANSWER: u64 = 64 * 1024;

pub(super) struct Endpoint {
    /// It may hold a password, so it is never logged.
    url: Uri,
    agent: Agent,
    secrets: Mutex<WebhookSecrets>,
}

pub(super) struct Failure {
    pub(super) cause: String,
    /// How long the backend has asked to be left alone.
    pub(super) retry_after: Duration,
}

impl Endpoint {
    pub(super) fn new(url: &str, secrets: WebhookSecrets) -> Result<Self, WebhookError> {
        let url = url.trim().parse().ok().filter(is_usable).ok_or_else(|| {
            WebhookError("a webhook's URL must be like https://example.com/path".into())
        })?;
        let provider = Arc::new(crate::tls::provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let proxy = Proxy::try_from_env().filter(|it| !is_loopback(&url) && !it.is_no_proxy(&url));
        if proxy
            .as_ref()
            .is_some_and(|it| !matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))
        {
            return Err(WebhookError(
                "a webhook cannot use the SOCKS proxy in the environment".into(),
            ));
        }
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy)
            .user_agent(concat!("framelock-relay/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(MAX_POSTS)
            .max_idle_connections_per_host(MAX_POSTS);
        Ok(Self { url, agent: config.build().new_agent(), secrets: secrets.into() })
    }

    pub(super) fn set_secrets(&self, secrets: WebhookSecrets) {
        *lock(&self.secrets) = secrets;
    }

    /// It blocks until the backend has answered.
    pub(super) fn post(&self, Event { id, body, .. }: &Event) -> Result<(), Failure> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signature = lock(&self.secrets).sign(id, now, body);
        let request = (self.agent.post(&self.url).content_type("application/json"))
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature);
        let mut answer = request.send(body).map_err(|error| match error {
            ureq::Error::BadUri(_) => Failure::new("the URL cannot be used"),
            error => Failure::new(error),
        })?;
        let _ = answer.body_mut().with_config().limit(MAX_ANSWER).read_to_vec();
        if answer.status().is_success() {
            return Ok(());
        }
        let seconds =
            answer.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Err(Failure {
            cause: format!("the backend answered {}", answer.status()),
            retry_after: Duration::from_secs(seconds.unwrap_or(0)),
        })
    }
}

impl Failure {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry_after: Duration::ZERO }
    }
}

/// `Uri` takes a port that is no number for none.
fn is_usable(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    matches!(url.scheme_str(), Some("http" | "https"))
        && !host.is_empty()
        && (url.port().is_some() || url.authority().is_some_and(|it| it.as_str().ends_with(host)))
}

/// A proxy would take that for its own machine.
fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}
