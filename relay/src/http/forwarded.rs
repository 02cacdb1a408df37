//! Whose request it is, when proxies stand between the client and the relay.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use axum::http::{HeaderMap, StatusCode};

use super::reply::Failure;
use crate::config::Config;

const HEADER: &str = "x-forwarded-for";

/// The address that the limits count a request under. `peer` is the other end of its connection.
pub(super) fn client_address(
    config: &Config,
    peer: IpAddr,
    headers: &HeaderMap,
) -> Result<IpAddr, Failure> {
    let Some(skipped) = config.proxies().checked_sub(1) else {
        if headers.contains_key(HEADER) {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                tracing::warn!("a WebSocket came through a proxy, and --behind-proxy is off")
            });
        }
        return Ok(peer);
    };
    // Each proxy adds one address at the end. What stands before theirs is the client's own word,
    // and may be any bytes. Several lines of the header make one list.
    let lines = headers.get_all(HEADER).iter().rev();
    let mut entries = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
    entries.nth(skipped.into()).and_then(parse).ok_or_else(|| {
        let cause = match config.proxies() {
            1 => "the proxy gave no address in X-Forwarded-For".into(),
            count => format!(
                "X-Forwarded-For does not end in {count} addresses, one for each trusted proxy"
            ),
        };
        Failure::new(StatusCode::BAD_REQUEST, cause)
    })
}

/// Some proxies add the port.
fn parse(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry).ok()?.trim();
    let bare = entry.trim_matches(['[', ']']).parse().ok();
    bare.or_else(|| Some(entry.parse::<SocketAddr>().ok()?.ip()))
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    fn client(behind_proxy: bool, trusted_proxies: u8, lines: &[&[u8]]) -> String {
        let config = Config { behind_proxy, trusted_proxies, ..Config::default() };
        let mut headers = HeaderMap::new();
        for line in lines {
            headers.append(HEADER, HeaderValue::from_bytes(line).unwrap());
        }
        let address = client_address(&config, [127, 0, 0, 1].into(), &headers);
        address.map_or_else(|failure| failure.cause, |it| it.to_string())
    }

    #[test]
    fn the_client_is_as_far_from_the_end_as_there_are_proxies() {
        let list: &[&[u8]] = &[b"\xff, 192.0.2.1, [2001:db8::2]", b"192.0.2.3:99"];
        assert_eq!(client(false, 0, list), "127.0.0.1");
        assert_eq!(client(true, 0, list), "192.0.2.3");
        assert_eq!(client(true, 2, list), "2001:db8::2");
        assert_eq!(client(false, 3, list), "192.0.2.1");
        for count in [4, 5] {
            assert!(client(false, count, list).contains(&format!("{count} addresses")));
        }
    }
}
