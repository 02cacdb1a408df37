//! A `postgres://` URL, and how the connection is secured.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

/// A server on another machine must show a certificate for its name, unless the URL says
/// `sslmode=disable`. No error quotes the URL, which may hold a password.
pub(super) fn parse(url: &str) -> io::Result<(Config, ClientConfig)> {
    let url = url.trim();
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(invalid("it must be like postgres://USER:PASSWORD@HOST/DATABASE"));
    }
    // The library knows neither `verify-full` nor `sslrootcert`.
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut roots, mut rest) = (None, None, Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => {
                roots = Some(percent_decode_str(value).decode_utf8_lossy())
            }
            _ => rest.push(pair),
        }
    }
    let mut config: Config = format!("{base}?{}", rest.join("&")).parse().map_err(|_| {
        invalid("its port or one of its options is wrong; a password's special characters need %XX")
    })?;
    let is_local = config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    config.ssl_mode(match mode {
        Some("disable") => SslMode::Disable,
        None | Some("prefer") if roots.is_none() && is_local => SslMode::Disable,
        None | Some("prefer" | "require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => return Err(invalid("sslmode must be disable, require or verify-full")),
    });
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("framelock-relay");
    }
    let roots = roots.as_deref().filter(|&path| path != "system");
    let tls = tls(roots, config.get_ssl_mode() == SslMode::Require)?;
    Ok((config, tls))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn tls(roots: Option<&str>, is_used: bool) -> io::Result<ClientConfig> {
    let provider = Arc::new(crate::tls::provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let (builder, mut store) = (builder.map_err(io::Error::other)?, RootCertStore::empty());
    let builder = match roots {
        None if is_used => builder.with_platform_verifier().map_err(io::Error::other)?,
        None => builder.with_root_certificates(store),
        Some(path) => {
            let all = CertificateDer::pem_file_iter(path);
            let all = all.map_err(|error| invalid(&format!("cannot read sslrootcert: {error}")))?;
            if store.add_parsable_certificates(all.flatten()).0 == 0 {
                return Err(invalid("sslrootcert holds no certificate in PEM"));
            }
            builder.with_root_certificates(store)
        }
    };
    Ok(builder.with_no_client_auth())
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("the database's URL cannot be used: {cause}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_beyond_this_machine_unless_it_is_turned_off() {
        for (url, mode) in [
            ("postgres://u@localhost/db", SslMode::Disable),
            (" postgresql://u@[::1]:5/db?connect_timeout=3\r\n", SslMode::Disable),
            ("postgres://u@127.0.0.1/db?sslmode=verify-full", SslMode::Require),
            ("postgres://u@db.example/db", SslMode::Require),
            ("postgres://u@/db?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://u@localhost/db?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://u@localhost,db.example/db?sslmode=prefer", SslMode::Require),
            ("postgres://u@db.example/db?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(parse(url).unwrap().0.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn no_error_quotes_the_password() {
        for url in [
            "mysql://u:hunter2@h/db",
            "postgres://u:hunter2",
            "postgres://u:x?hunter2=@h:x/db",
            "postgres://u:hunter2@h/db?sslmode=hunter2",
        ] {
            let error = parse(url).map(drop).unwrap_err().to_string();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
