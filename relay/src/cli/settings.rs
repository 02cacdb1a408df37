//! What `serve` can be told. Each setting is a flag, a variable and a key of the file at once.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use framelock_relay::{Config, WebhookError, WebhookSecrets};

use crate::fleet::FleetSettings;
use crate::paths;

#[derive(Args)]
pub(crate) struct Settings {
    /// The UDP address to listen on; port 0 picks a free one
    #[arg(long, env = "FRAMELOCK_LISTEN", value_name = "HOST:PORT", value_parser = address)]
    pub(crate) listen: SocketAddr,
    /// The folder for matches, created if need be
    #[arg(long, env = "FRAMELOCK_DATA", value_name = "DIR", value_parser = paths::parser())]
    pub(crate) data: PathBuf,
    /// The TCP address for browsers (/ws), /healthz, /metrics and /v1 [default: none]
    #[arg(long, env = "FRAMELOCK_HTTP", value_name = "HOST:PORT", value_parser = address)]
    pub(crate) http: Option<SocketAddr>,
    /// A TOML file with any of these settings. A flag or a variable overrides it
    #[arg(long, env = "FRAMELOCK_CONFIG", value_name = "FILE", value_parser = paths::parser())]
    config: Option<PathBuf>,
    /// The file from `keygen`. With it, every client needs a token
    #[arg(long, env = "FRAMELOCK_KEY", value_name = "FILE", value_parser = paths::parser())]
    pub(crate) key: Option<PathBuf>,
    /// Refuse tokens whose `aud` claim does not name this [default: ignore the claim]
    #[arg(long, env = "FRAMELOCK_AUDIENCE", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    audience: Option<String>,
    /// Refuse rooms that the backend has not created over HTTP
    #[arg(long, env = "FRAMELOCK_BACKEND_ROOMS_ONLY", value_parser = BoolishValueParser::new())]
    pub(crate) backend_rooms_only: bool,
    /// Post each match's start, end and desyncs, and players' joins and leaves, to this URL
    #[arg(
        long,
        env = "FRAMELOCK_WEBHOOK",
        value_name = "URL",
        hide_env_values = true,
        hide_default_value = true
    )]
    pub(crate) webhook: Option<String>,
    /// What the posts are signed with: whsec_ and base64. Other users can see a flag, so prefer
    /// the variable or a file
    #[arg(
        long,
        env = "FRAMELOCK_WEBHOOK_SECRET",
        value_name = "SECRET",
        hide_env_values = true,
        hide_default_value = true
    )]
    webhook_secret: Option<String>,
    /// A file that holds that secret
    #[arg(long, env = "FRAMELOCK_WEBHOOK_SECRET_FILE", value_name = "FILE", value_parser = paths::parser())]
    pub(crate) webhook_secret_file: Option<PathBuf>,
    /// Take a WebSocket client's address from X-Forwarded-For. Only the proxy may reach --http
    #[arg(long, env = "FRAMELOCK_BEHIND_PROXY", value_parser = BoolishValueParser::new())]
    behind_proxy: bool,
    /// As --behind-proxy, for proxies that add this many addresses to X-Forwarded-For
    #[arg(long, env = "FRAMELOCK_TRUSTED_PROXIES", value_name = "N", value_parser = clap::value_parser!(u8).range(0..=16))]
    trusted_proxies: Option<u8>,
    /// How long an HTTP connection waits for its next request. Keep it above your load
    /// balancer's [default: 620]
    #[arg(long, env = "FRAMELOCK_HTTP_IDLE_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    http_idle_timeout: Option<Duration>,
    /// How logs are written to standard error
    #[arg(long, env = "FRAMELOCK_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,
    /// After SIGTERM, how long matches may go on. The rest resume after a restart
    #[arg(long, env = "FRAMELOCK_DRAIN_TIMEOUT", value_name = "SECONDS", default_value = "20", value_parser = |text: &str| duration(text, 0.0, 86_400.0, "seconds"))]
    pub(crate) drain_timeout: Duration,
    /// Delete matches this long after their end [default: never]
    #[arg(long, env = "FRAMELOCK_RETENTION_DAYS", value_name = "DAYS", value_parser = days)]
    pub(crate) retention_days: Option<Duration>,
    /// Listen beyond loopback with no key, although anyone can then take any name's seat
    #[arg(long, env = "FRAMELOCK_OPEN", value_parser = BoolishValueParser::new())]
    pub(crate) open: bool,
    /// Threads that own rooms [default: one a core]
    #[arg(long, env = "FRAMELOCK_WORKERS", value_name = "N")]
    pub(crate) workers: Option<NonZero<usize>>,
    /// The wait for seats to fill, and again for players to load [default: 30]
    #[arg(long, env = "FRAMELOCK_READY_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    ready_timeout: Option<Duration>,
    /// Silence after which a player's input turns neutral [default: 0.5]
    #[arg(long, env = "FRAMELOCK_SILENCE_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    silence_timeout: Option<Duration>,
    /// Silence after which a player is disconnected [default: 10]
    #[arg(long, env = "FRAMELOCK_HEARTBEAT_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    heartbeat_timeout: Option<Duration>,
    /// How long a match that nobody plays is kept [default: 600]
    #[arg(long, env = "FRAMELOCK_ABANDON_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    abandon_timeout: Option<Duration>,
    /// Rooms in all [default: 16384]
    #[arg(long, env = "FRAMELOCK_MAX_ROOMS", value_name = "N")]
    max_rooms: Option<NonZero<usize>>,
    /// Connections in all [default: 65536]
    #[arg(long, env = "FRAMELOCK_MAX_CONNECTIONS", value_name = "N")]
    max_connections: Option<NonZero<usize>>,
    /// Handshakes a second in all [default: 1000]
    #[arg(long, env = "FRAMELOCK_MAX_HANDSHAKES", value_name = "N")]
    max_handshakes: Option<NonZero<u32>>,
    /// Rooms that one address has created. Loopback is exempt from the limits for an address
    /// unless one of them is set [default: 16]
    #[arg(long, env = "FRAMELOCK_MAX_ROOMS_PER_ADDRESS", value_name = "N")]
    max_rooms_per_address: Option<NonZero<usize>>,
    /// Connections from one address [default: 256]
    #[arg(long, env = "FRAMELOCK_MAX_CONNECTIONS_PER_ADDRESS", value_name = "N")]
    max_connections_per_address: Option<NonZero<usize>>,
    /// Handshakes a second from one address [default: 64]
    #[arg(long, env = "FRAMELOCK_MAX_HANDSHAKES_PER_ADDRESS", value_name = "N")]
    max_handshakes_per_address: Option<NonZero<u32>>,
    /// Memory for each match's log while the disk refuses it; past that the match goes on
    /// unrecorded [default: 32]
    #[arg(long, env = "FRAMELOCK_LOG_BUFFER", value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=1024))]
    log_buffer: Option<u16>,
    #[command(flatten)]
    pub(crate) fleet: FleetSettings,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses =
        text.to_socket_addrs().map_err(|error| format!("{error}; expected HOST:PORT"))?;
    // Where a name has both kinds, IPv4 is the one that every client can reach.
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    // A client that has nothing new to say speaks every 0.1 s.
    duration(text, 0.2, 86_400.0, "seconds")
}

fn days(text: &str) -> Result<Duration, String> {
    duration(text, 0.001, 36_500.0, "days").map(|days| days * 86_400)
}

fn duration(text: &str, least: f64, most: f64, unit: &str) -> Result<Duration, String> {
    let number = text.parse().ok().filter(|number| (least..=most).contains(number));
    let expected = || format!("expected a number of {unit} from {least} to {most}");
    number.map(Duration::from_secs_f64).ok_or_else(expected)
}

impl Settings {
    pub(crate) fn config(&self) -> Config {
        let mut config = Config::default();
        config.ready_timeout = self.ready_timeout.unwrap_or(config.ready_timeout);
        config.silence_timeout = self.silence_timeout.unwrap_or(config.silence_timeout);
        config.heartbeat_timeout = self.heartbeat_timeout.unwrap_or(config.heartbeat_timeout);
        config.abandon_timeout = self.abandon_timeout.unwrap_or(config.abandon_timeout);
        config.max_rooms = self.max_rooms.map_or(config.max_rooms, NonZero::get);
        config.log_buffer = self.log_buffer.map_or(config.log_buffer, |mib| usize::from(mib) << 20);
        config.max_connections = self.max_connections.map_or(config.max_connections, NonZero::get);
        config.handshake_rate = self.max_handshakes.unwrap_or(config.handshake_rate);
        config.backend_rooms_only = self.backend_rooms_only;
        config.audience.clone_from(&self.audience);
        config.behind_proxy = self.behind_proxy;
        config.trusted_proxies = self.trusted_proxies.unwrap_or(config.trusted_proxies);
        config.http_idle_timeout = self.http_idle_timeout.unwrap_or(config.http_idle_timeout);
        let (rooms, connections) = (self.max_rooms_per_address, self.max_connections_per_address);
        let (each, handshakes) = (&mut config.per_address, self.max_handshakes_per_address);
        each.rooms = rooms.map_or(each.rooms, NonZero::get);
        each.connections = connections.map_or(each.connections, NonZero::get);
        each.handshake_rate = handshakes.unwrap_or(each.handshake_rate);
        each.spares_loopback = rooms.or(connections).is_none() && handshakes.is_none();
        config
    }

    /// Not a flag's parser, whose errors would quote the value.
    pub(crate) fn webhook_secrets(&self) -> Result<WebhookSecrets, String> {
        let parse = |text: &str| text.parse().map_err(|error: WebhookError| error.to_string());
        match &self.webhook_secret_file {
            Some(file) => (paths::read_text(file).and_then(|text| parse(&text)))
                .map_err(|cause| format!("--webhook-secret-file: {cause}")),
            None => parse(self.webhook_secret.as_deref().unwrap_or_default()),
        }
    }

    /// What no single setting shows.
    pub(crate) fn check(&self) -> Result<(), String> {
        let mut addresses = [self.listen].into_iter().chain(self.http);
        let public = addresses.find(|address| !address.ip().to_canonical().is_loopback());
        let Config { silence_timeout, heartbeat_timeout, .. } = self.config();
        let secrets = (self.webhook_secret.is_some(), self.webhook_secret_file.is_some());
        match (public, &self.key) {
            (Some(address), None) if !self.open => Err(format!(
                "{address} is not a loopback address, and with no --key anyone could take any seat; \
                 pass --open if that is what you want"
            )),
            (_, Some(_)) if self.open => Err("--open is for a relay with no --key".into()),
            (_, None) if self.audience.is_some() => {
                Err("--audience needs --key, or no token is ever checked".into())
            }
            _ if self.backend_rooms_only && self.http.is_none() => {
                Err("--backend-rooms-only needs --http, or no room could ever be created".into())
            }
            _ if secrets == (true, true) => {
                Err("give either --webhook-secret or --webhook-secret-file".into())
            }
            _ if self.webhook.is_some() && secrets == (false, false) => {
                Err("--webhook needs --webhook-secret or --webhook-secret-file".into())
            }
            _ if self.webhook.is_none() && secrets != (false, false) => {
                Err("a webhook's secret needs --webhook, or nothing is posted".into())
            }
            _ if self.behind_proxy && self.trusted_proxies == Some(0) => {
                Err("--behind-proxy trusts a proxy, and --trusted-proxies is 0".into())
            }
            _ if silence_timeout > heartbeat_timeout && self.silence_timeout.is_some() => {
                Err("--silence-timeout is longer than --heartbeat-timeout".into())
            }
            _ => self.fleet.check(self.listen, self.http),
        }
    }
}
