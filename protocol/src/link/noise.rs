//! Sets up `snow`, with the caller's entropy in place of the system's.

use std::sync::Mutex;

use snow::params::{CipherChoice, DHChoice, HashChoice};
#[cfg(target_family = "wasm")]
use snow::resolvers::DefaultResolver as Symmetric;
#[cfg(not(target_family = "wasm"))]
use snow::resolvers::RingResolver as Symmetric;
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};

use crate::Entropy;

/// A Noise cipher suite. The client chooses one, and the relay supports them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suite {
    ChaChaPoly = 1,
    AesGcm = 2,
}

impl Suite {
    pub(super) fn from_code(code: u8) -> Option<Self> {
        [Self::ChaChaPoly, Self::AesGcm].into_iter().find(|&suite| suite as u8 == code)
    }

    /// AES costs the relay less, but is slow on a client that has no AES instructions.
    pub(super) fn fastest_here() -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let aes = std::arch::is_x86_feature_detected!("aes");
        #[cfg(target_arch = "aarch64")]
        let aes = std::arch::is_aarch64_feature_detected!("aes");
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        let aes = false;
        if aes { Self::AesGcm } else { Self::ChaChaPoly }
    }

    /// With the relay's public key the pattern is NK, and without it NN.
    pub(super) fn initiator(
        self,
        prologue: &[u8],
        key: Option<&[u8; 32]>,
        entropy: &mut Entropy,
    ) -> HandshakeState {
        let mut builder = self.builder(prologue, key.is_some(), entropy);
        if let Some(key) = key {
            builder = builder.remote_public_key(key).expect("the key is set once");
        }
        builder.build_initiator().expect("the suite is compiled in")
    }

    pub(super) fn responder(
        self,
        prologue: &[u8],
        secret: Option<&[u8; 32]>,
        entropy: &mut Entropy,
    ) -> HandshakeState {
        let mut builder = self.builder(prologue, secret.is_some(), entropy);
        if let Some(secret) = secret {
            builder = builder.local_private_key(secret).expect("the key is set once");
        }
        builder.build_responder().expect("the suite is compiled in")
    }

    fn builder<'a>(self, prologue: &'a [u8], is_keyed: bool, entropy: &mut Entropy) -> Builder<'a> {
        let pattern = if is_keyed { "NK" } else { "NN" };
        let cipher = match self {
            Self::ChaChaPoly => "ChaChaPoly",
            Self::AesGcm => "AESGCM",
        };
        let name = format!("Noise_{pattern}_25519_{cipher}_SHA256");
        let resolver = Box::new(Resolver(Mutex::new(entropy.fork())));
        Builder::with_resolver(name.parse().expect("the name is valid"), resolver)
            .prologue(prologue)
            .expect("the prologue is set once")
    }
}

/// The X25519 public key that belongs to a relay's private key.
pub fn public_key(secret: &[u8; 32]) -> [u8; 32] {
    let mut pair = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("it is compiled in");
    pair.set(secret);
    pair.pubkey().try_into().expect("an X25519 key has 32 bytes")
}

struct Resolver(Mutex<Entropy>);

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Generator(self.0.lock().ok()?.fork())))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        Symmetric.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        Symmetric.resolve_cipher(choice)
    }
}

struct Generator(Entropy);

impl Random for Generator {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        self.0.fill(bytes);
        Ok(())
    }
}
