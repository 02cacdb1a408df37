//! The keys that a handshake ends with, one for each direction.
//!
//! `snow` would keep each behind a pointer of its own. Here they lie inside the link, so that a
//! relay can load them ahead of their use. The nonces are those of the Noise specification.

#[cfg(not(target_family = "wasm"))]
pub(super) use native::{Key, split};
#[cfg(target_family = "wasm")]
pub(super) use portable::{Key, split};

/// The bytes of the authentication tag, which follows the ciphertext.
pub(super) const TAG: usize = 16;

#[cfg(not(target_family = "wasm"))]
mod native {
    use ring::aead::{AES_256_GCM, Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
    use snow::HandshakeState;

    use super::TAG;
    use crate::link::noise::Suite;

    pub(in crate::link) struct Key(LessSafeKey, Suite);

    /// The keys for sending and for receiving; `None` if the handshake has not finished.
    pub(in crate::link) fn split(suite: Suite, mut noise: HandshakeState) -> Option<[Key; 2]> {
        let algorithm = match suite {
            Suite::AesGcm => &AES_256_GCM,
            Suite::ChaChaPoly => &CHACHA20_POLY1305,
        };
        let (first, second) =
            noise.is_handshake_finished().then(|| noise.dangerously_get_raw_split())?;
        let key = |bytes: [u8; 32]| {
            Some(Key(LessSafeKey::new(UnboundKey::new(algorithm, &bytes).ok()?), suite))
        };
        let (sending, receiving) =
            if noise.is_initiator() { (first, second) } else { (second, first) };
        Some([key(sending)?, key(receiving)?])
    }

    impl Key {
        /// Fills `sealed`, which is longer than `plaintext` by a tag. No `number` may be used twice.
        pub(in crate::link) fn seal(&self, number: u64, plaintext: &[u8], sealed: &mut [u8]) {
            let (body, tag) = sealed.split_at_mut(plaintext.len());
            body.copy_from_slice(plaintext);
            let made = self.0.seal_in_place_separate_tag(self.nonce(number), Aad::empty(), body);
            tag.copy_from_slice(made.expect("a datagram is short").as_ref());
        }

        /// Fills `plaintext`, which is shorter than `sealed` by a tag. False for a forgery.
        pub(in crate::link) fn open(
            &self,
            number: u64,
            sealed: &[u8],
            plaintext: &mut [u8],
        ) -> bool {
            let Some((body, &tag)) = sealed.split_last_chunk::<TAG>() else { return false };
            plaintext.copy_from_slice(body);
            let nonce = self.nonce(number);
            self.0
                .open_in_place_separate_tag(nonce, Aad::empty(), tag.into(), plaintext, 0..)
                .is_ok()
        }

        fn nonce(&self, number: u64) -> Nonce {
            let mut nonce = [0; 12];
            nonce[4..].copy_from_slice(&match self.1 {
                Suite::AesGcm => number.to_be_bytes(),
                Suite::ChaChaPoly => number.to_le_bytes(),
            });
            Nonce::assume_unique_for_key(nonce)
        }
    }
}

/// The same, where there is no `ring`.
#[cfg(any(test, target_family = "wasm"))]
mod portable {
    use std::sync::Arc;

    use snow::{HandshakeState, StatelessTransportState};

    use crate::link::noise::Suite;

    pub(in crate::link) struct Key(Arc<StatelessTransportState>);

    pub(in crate::link) fn split(_: Suite, noise: HandshakeState) -> Option<[Key; 2]> {
        let keys = Arc::new(noise.into_stateless_transport_mode().ok()?);
        Some([Key(Arc::clone(&keys)), Key(keys)])
    }

    impl Key {
        pub(in crate::link) fn seal(&self, number: u64, plaintext: &[u8], sealed: &mut [u8]) {
            self.0.write_message(number, plaintext, sealed).expect("there is room for the tag");
        }

        pub(in crate::link) fn open(
            &self,
            number: u64,
            sealed: &[u8],
            plaintext: &mut [u8],
        ) -> bool {
            self.0.read_message(number, sealed, plaintext).is_ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Entropy;
    use crate::link::noise::Suite;

    #[test]
    fn our_keys_and_those_of_snow_open_each_others_datagrams() {
        for suite in [Suite::AesGcm, Suite::ChaChaPoly] {
            let (entropy, mut hello) = (&mut Entropy::new([1; 32]), [0; 128]);
            let mut ends =
                [suite.initiator(&[], None, entropy), suite.responder(&[], None, entropy)];
            for from in [0, 1] {
                let size = ends[from].write_message(&[], &mut hello).unwrap();
                ends[1 - from].read_message(&hello[..size], &mut [0; 128]).unwrap();
            }
            let [initiator, responder] = ends;
            let ours = native::split(suite, initiator).unwrap();
            let theirs = portable::split(suite, responder).unwrap();

            let (number, mut sealed, mut opened) = (0x0102_0304_0506, [0; 2 + TAG], [0; 2]);
            ours[0].seal(number, b"up", &mut sealed);
            assert!(theirs[1].open(number, &sealed, &mut opened) && opened == *b"up");
            theirs[0].seal(number, b"dn", &mut sealed);
            assert!(ours[1].open(number, &sealed, &mut opened) && opened == *b"dn");
            assert!(!ours[1].open(number + 1, &sealed, &mut opened));
            assert!(!ours[0].open(number, &sealed, &mut opened));
        }
    }
}
