//! The settings file. Its values become the defaults of the flags, and so are checked as those are.

use std::env;
use std::path::{Path, PathBuf};

use clap::{Arg, Command};
use toml::{Table, Value};

use crate::paths;

/// Gives `serve` the defaults in the file that its arguments or the environment name.
pub(crate) fn with_defaults(command: Command) -> Result<Command, String> {
    let matches = command.clone().ignore_errors(true).try_get_matches().ok();
    let path = matches
        .as_ref()
        .and_then(|it| it.subcommand_matches("serve")?.get_one::<PathBuf>("config"));
    let (Some(path), Some(serve)) = (path, command.find_subcommand("serve")) else {
        return Ok(command);
    };
    let defaults = read(path, serve).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(command.mut_subcommand("serve", |serve| {
        let set = |serve: Command, (id, value)| {
            serve.mut_arg(id, |arg| arg.default_value(value).required(false))
        };
        defaults.into_iter().fold(serve, set)
    }))
}

fn read(path: &Path, serve: &Command) -> Result<Vec<(String, String)>, String> {
    let text = paths::read_text(path)?;
    // The parser's own message would quote the line, which may hold a secret.
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let column = before.chars().rev().take_while(|&it| it != '\n').count() + 1;
        format!("line {}, column {column}: {}", before.split('\n').count(), error.message())
    })?;
    let mut defaults: Vec<(String, String)> = Vec::new();
    for (key, value) in table {
        let id = key.replace('-', "_");
        let Some(arg) = settings(serve).find(|arg| arg.get_id() == id.as_str()) else {
            let names = settings(serve).map(|arg| arg.get_id().as_str());
            return Err(match value {
                Value::Table(_) => {
                    format!("there is no section [{key}]: settings stand at the top")
                }
                _ => {
                    format!("there is no setting {key:?}; the nearest is {:?}", nearest(&id, names))
                }
            });
        };
        if defaults.iter().any(|(other, _)| *other == id) {
            return Err(format!("{id} is set twice"));
        }
        let text = match value {
            // A path is from the file, wherever the relay is started.
            Value::String(text)
                if ["data", "key", "webhook_secret_file"].contains(&&*id) && !text.is_empty() =>
            {
                if cfg!(windows) && text.contains(char::is_control) {
                    return Err(format!(
                        "{key} has a control character; put a path with backslashes in 'single quotes'"
                    ));
                }
                let resolved = paths::resolve(&path.with_file_name(""), text.as_ref());
                resolved.map_err(|cause| format!("{key}: {cause}"))?.to_string_lossy().into_owned()
            }
            Value::String(text) => text,
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => value.to_string(),
            other => {
                return Err(format!("{key} takes one value, and has a TOML {}", other.type_str()));
            }
        };
        check(arg, &text)?;
        defaults.push((id, text));
    }
    Ok(defaults)
}

fn settings(serve: &Command) -> impl Iterator<Item = &Arg> {
    serve.get_arguments().filter(|arg| arg.get_env().is_some() && arg.get_id() != "config")
}

/// Runs a flag's own parser on a value, with the key's name in any error.
fn check(arg: &Arg, value: &str) -> Result<(), String> {
    let id = arg.get_id().to_string();
    let alone = Arg::new("value").value_name(&id).value_parser(arg.get_value_parser().clone());
    let parsed = Command::new("file").arg(alone).try_get_matches_from(["file", "--", value]);
    parsed.map(drop).map_err(|error| {
        let message = error.to_string().replace(&format!("'[{id}]'"), &id);
        message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().to_owned()
    })
}

fn nearest<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> &'a str {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
    names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// Only a warning, since Kubernetes sets such variables for a service named after the relay.
pub(crate) fn warn_of_unknown_variables(serve: &Command) {
    let known = || serve.get_arguments().filter_map(|arg| arg.get_env()?.to_str());
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("FRAMELOCK_") && known().all(|it| it != name) {
            tracing::warn!(name, nearest = nearest(&name, known()), "no setting has this variable");
        }
    }
}
