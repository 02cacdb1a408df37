//! The settings of a relay in a fleet, and `import`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use framelock_relay::{FleetAddresses, Imported};
use serde_json::json;
use url::Url;

use crate::paths;

#[derive(Args)]
#[command(next_help_heading = "In a fleet")]
pub(crate) struct FleetSettings {
    /// Join the fleet in this database: postgres://USER:PASSWORD@HOST/DATABASE. Other users can
    /// see a flag, so prefer the variable
    #[arg(
        long,
        env = "FRAMELOCK_FLEET",
        value_name = "URL",
        hide_env_values = true,
        hide_default_value = true
    )]
    pub(crate) fleet: Option<String>,
    /// Keep ended matches in s3://BUCKET/PREFIX, with the usual AWS_* variables, or in
    /// file:///FOLDER [default: in the database]
    #[arg(long, env = "FRAMELOCK_ARCHIVE", value_name = "URL")]
    pub(crate) archive: Option<String>,
    /// Where players reach this relay by UDP [default: the bound address]
    #[arg(long, env = "FRAMELOCK_ADVERTISE", value_name = "HOST:PORT", value_parser = host_and_port)]
    advertise: Option<String>,
    /// Where browsers reach it, or `none` [default: ws:// and /ws, on the port of --http]
    #[arg(long, env = "FRAMELOCK_ADVERTISE_WEBSOCKET", value_name = "URL", value_parser = websocket)]
    advertise_websocket: Option<String>,
    /// Where the other relays reach its --http [default: http://, on that port]
    #[arg(long, env = "FRAMELOCK_ADVERTISE_HTTP", value_name = "URL", value_parser = |text: &str| url(text, "http"))]
    advertise_http: Option<String>,
    /// The name by which a booking can ask for this relay and those near it
    #[arg(long, env = "FRAMELOCK_REGION", value_name = "NAME", value_parser = region)]
    pub(crate) region: Option<String>,
}

/// Copy a lone relay's matches, outcomes and bookings into a fleet. Stop that relay first. Its
/// folder keeps them, and it is safe to run this again
#[derive(Args)]
#[command(
    after_help = "Example:\n  framelock-relay import --data matches --fleet postgres://framelock@localhost/framelock"
)]
pub(crate) struct Import {
    /// The relay's data folder
    #[arg(long, value_name = "DIR", value_parser = paths::parser())]
    data: PathBuf,
    /// The fleet's database
    #[arg(long, env = "FRAMELOCK_FLEET", value_name = "URL", hide_env_values = true)]
    fleet: String,
    /// The fleet's archive, if it has one
    #[arg(long, env = "FRAMELOCK_ARCHIVE", value_name = "URL")]
    archive: Option<String>,
}

/// The longest that fits a redirect.
const MAX_ADDRESS: usize = 200;
const NONE: &str = "none";

/// A name is not looked up, since it may resolve only where the players are.
fn host_and_port(text: &str) -> Result<String, String> {
    let is_usable = text.rsplit_once(':').is_some_and(|(host, port)| {
        let is_unspecified = text.parse().is_ok_and(|it: SocketAddr| it.ip().is_unspecified());
        url::Host::parse(host).is_ok()
            && port.parse::<u16>().is_ok_and(|it| it > 0)
            && !is_unspecified
    });
    (is_usable && text.len() <= MAX_ADDRESS)
        .then(|| text.to_owned())
        .ok_or("expected the HOST:PORT that players dial".into())
}

fn url(text: &str, scheme: &str) -> Result<String, String> {
    let url =
        Url::parse(text).ok().filter(|it| [scheme, &format!("{scheme}s")].contains(&it.scheme()));
    let url = url.filter(|it| it.password().is_none() && it.as_str().len() <= MAX_ADDRESS);
    url.map(String::from)
        .ok_or(format!("expected a {scheme}:// or {scheme}s:// URL of at most {MAX_ADDRESS} bytes"))
}

fn websocket(text: &str) -> Result<String, String> {
    if text == NONE { Ok(text.into()) } else { url(text, "ws") }
}

fn region(text: &str) -> Result<String, String> {
    let is_name = (1..=64).contains(&text.len()) && !text.contains(char::is_control);
    is_name.then(|| text.to_owned()).ok_or("expected a name of 1 to 64 bytes".into())
}

impl FleetSettings {
    pub(crate) fn check(&self, listen: SocketAddr, http: Option<SocketAddr>) -> Result<(), String> {
        let Self { fleet, archive, advertise, advertise_websocket, advertise_http, region } = self;
        let needs_fleet = [archive, advertise, advertise_websocket, advertise_http, region];
        match fleet {
            None if needs_fleet.iter().any(|it| it.is_some()) => {
                Err("--archive, --advertise and --region need --fleet".into())
            }
            Some(_) if http.is_none() => {
                Err("--fleet needs --http, by which the relays pass requests to each other".into())
            }
            Some(_) if listen.ip().is_unspecified() && advertise.is_none() => Err(format!(
                "nobody can dial {listen}; say where players reach this relay with --advertise"
            )),
            _ => Ok(()),
        }
    }

    /// What is advertised for a relay that is bound to these addresses.
    pub(crate) fn addresses(&self, bound: SocketAddr, http: SocketAddr) -> FleetAddresses {
        let udp = self.advertise.clone().unwrap_or(bound.to_string());
        let public = format!("{}:{}", udp.rsplit_once(':').unwrap_or_default().0, http.port());
        let http = if http.ip().is_unspecified() { public } else { http.to_string() };
        let websocket = self.advertise_websocket.clone().unwrap_or(format!("ws://{http}/ws"));
        FleetAddresses {
            udp,
            websocket: Some(websocket).filter(|it| it != NONE),
            http: self.advertise_http.clone().unwrap_or(format!("http://{http}")),
        }
    }
}

impl Import {
    pub(crate) fn run(&self, json: bool) -> Result<(), String> {
        let failed = |cause| format!("cannot import {}: {cause}", self.data.display());
        self.data.read_dir().map_err(failed)?;
        let imported = framelock_relay::import(&self.data, &self.fleet, self.archive.as_deref());
        let Imported { ended, open, skipped, damaged } = imported.map_err(failed)?;
        let text = format!(
            "imported {ended} ended and {open} open matches; skipped {skipped} whose id or room the fleet has"
        );
        crate::print(json, &json!({ "ended": ended, "open": open, "skipped": skipped }), &text)
            .map_err(|error| error.to_string())?;
        damaged.is_empty().then_some(()).ok_or(format!("left out {}", damaged.join("; ")))
    }
}
