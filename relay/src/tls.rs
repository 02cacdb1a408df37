//! The cryptography behind the TLS connections that the relay makes.

use rustls::crypto::CryptoProvider;

pub(crate) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "the other provider needs more than Rust to build everywhere")]
    rustls::crypto::ring::default_provider()
}
