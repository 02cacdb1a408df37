//! TLS for `wss://`, with the system's roots.

use std::io;
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use rustls_platform_verifier::BuilderVerifierExt;

use super::connect::{MAX_UNSENT, Stream, Tcp};

/// The name that the relay's certificate must have.
#[derive(Clone)]
pub(super) struct Tls(ServerName<'static>);

impl Tls {
    pub(super) fn new(host: &str) -> Result<Self, String> {
        ServerName::try_from(host.to_owned()).map(Self).map_err(|error| error.to_string())
    }

    /// The handshake happens at the first write.
    pub(super) fn wrap(self, tcp: Tcp) -> io::Result<Box<dyn Stream>> {
        let connection = config().and_then(|config| ClientConnection::new(config, self.0));
        let mut connection = connection.map_err(io::Error::other)?;
        connection.set_buffer_limit(Some(MAX_UNSENT));
        Ok(Box::new(StreamOwned::new(connection, tcp)))
    }
}

impl Stream for StreamOwned<ClientConnection, Tcp> {
    fn tcp(&mut self) -> &mut Tcp {
        &mut self.sock
    }
}

/// It names its own provider of cryptography, and installs none for the process.
fn config() -> Result<Arc<ClientConfig>, rustls::Error> {
    static CONFIG: OnceLock<Result<Arc<ClientConfig>, rustls::Error>> = OnceLock::new();
    let config = CONFIG.get_or_init(|| {
        #[allow(deprecated, reason = "it lacks post-quantum keys, as does the link inside")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?;
        Ok(Arc::new(builder.with_no_client_auth()))
    });
    config.clone()
}
