//! `keygen` and `token`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use framelock_protocol::token::{Access, Claims};
use framelock_protocol::{InvalidValue, MatchId, check_name};
use framelock_relay::Keys;
use serde_json::json;

use crate::paths;

/// Make the keys with which tokens are signed and the relay proves itself
#[derive(Args)]
#[command(after_help = "Examples:\n  framelock-relay keygen --out relay.key\n  \
    framelock-relay keygen --out relay.key --rotate")]
pub(crate) struct Keygen {
    /// The file to create. Only its owner can read it, except on Windows, where it takes its
    /// folder's permissions
    #[arg(long, value_name = "FILE", value_parser = paths::parser())]
    out: PathBuf,
    /// Put a new key first in that file, which must exist
    #[arg(long)]
    rotate: bool,
    /// How many of the old keys are still honoured after that
    #[arg(long, value_name = "N", default_value_t = 1, requires = "rotate", value_parser = clap::value_parser!(u8).range(0..=7))]
    keep: u8,
}

/// Print a token, as a backend would make one
#[derive(Args)]
#[command(after_help = "Example:\n  framelock-relay token --key relay.key --room lobby --name ada")]
pub(crate) struct MakeToken {
    /// The file from `keygen`
    #[arg(long, env = "FRAMELOCK_KEY", value_name = "FILE", value_parser = paths::parser())]
    key: PathBuf,
    /// The room that it is for. An admin's is for all, and needs none
    #[arg(long, value_parser = name)]
    room: Option<String>,
    /// Who it is for
    #[arg(long, value_parser = name)]
    name: String,
    /// What it allows
    #[arg(long, default_value = "player")]
    role: Role,
    /// For how long it gets its holder in
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    ttl: u32,
    /// The one match that it is for [default: any in the room]
    #[arg(long = "match", value_name = "ID")]
    match_id: Option<MatchId>,
    /// The player's team [default: the client's choice]
    #[arg(long)]
    team: Option<u8>,
    /// The relay's own --audience, if it has one
    #[arg(long, env = "FRAMELOCK_AUDIENCE", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    audience: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Role {
    Player,
    Spectator,
    Referee,
    Admin,
}

fn name(text: &str) -> Result<String, InvalidValue> {
    check_name("the name", text).map(|()| text.to_owned())
}

pub(crate) fn read(path: &Path) -> Result<Keys, String> {
    let text = paths::read_text(path);
    let keys = text.and_then(|text| Keys::parse(&text).map_err(|error| error.to_string()));
    keys.map_err(|cause| format!("cannot use the key file {}: {cause}", path.display()))
}

impl Keygen {
    pub(crate) fn run(&self, json: bool) -> Result<(), String> {
        let (mut random, out) = ([[0; 32]; 2], self.out.display());
        getrandom::fill(random.as_flattened_mut())
            .map_err(|error| format!("no random numbers: {error}"))?;
        let written = if self.rotate {
            // A relay that reads it meanwhile gets the old file or the new, and never half.
            let keys = read(&self.out)?.rotated(random, self.keep.into());
            // A link stays a link.
            let file = self.out.canonicalize().unwrap_or_else(|_| self.out.clone());
            let draft = file.with_extension(format!("new-{}", std::process::id()));
            create(&draft, &keys)
                .and_then(|()| replace(&file, &draft).inspect_err(|_| _ = fs::remove_file(&draft)))
        } else {
            create(&self.out, &Keys::generate(random))
        };
        written.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                format!("{out} exists; pass --rotate to add a key to it")
            }
            _ => format!("cannot write {out}: {error}"),
        })?;
        crate::print(json, &json!({ "file": out.to_string() }), &format!("wrote {out}"))
            .map_err(|it| it.to_string())
    }
}

fn create(path: &Path, keys: &Keys) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    let written = file.write_all(keys.to_file().as_bytes()).and_then(|()| file.sync_all());
    written.inspect_err(|_| _ = fs::remove_file(path))
}

/// Keeps the owner and the mode, since the relay may run as another user than this command.
fn replace(path: &Path, draft: &Path) -> io::Result<()> {
    let old = fs::metadata(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        chown(draft, Some(old.uid()), Some(old.gid()))?;
    }
    // Windows does not replace a file that is read-only.
    #[cfg(windows)]
    {
        let mut writable = old.permissions();
        #[allow(clippy::permissions_set_readonly_false, reason = "it grants nobody access here")]
        writable.set_readonly(false);
        fs::set_permissions(path, writable)?;
    }
    fs::set_permissions(draft, old.permissions())?;
    fs::rename(draft, path)
}

impl MakeToken {
    pub(crate) fn run(self, json: bool) -> Result<(), String> {
        if self.room.is_none() && self.role != Role::Admin {
            crate::misused("--room is needed, except with --role admin");
        }
        let expires =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + u64::from(self.ttl);
        let mut claims = Claims::new(self.name, self.room.unwrap_or_default(), expires as f64);
        claims.role = match self.role {
            Role::Player => Access::Player,
            Role::Spectator => Access::Spectator,
            Role::Referee => Access::Referee,
            Role::Admin => Access::Admin,
        };
        (claims.match_id, claims.team) = (self.match_id.map(|id| id.to_string()), self.team);
        claims.aud = self.audience.map(|audience| vec![audience]);
        let token = read(&self.key)?.token(claims);
        crate::print(json, &json!({ "token": token, "expires": expires }), &token)
            .map_err(|it| it.to_string())
    }
}
