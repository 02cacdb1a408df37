//! Unpredictable bytes, derived from a seed that the caller supplies.

/// A cryptographically secure random generator: BLAKE3's output stream, keyed by a secret seed.
///
/// Real programs seed it from the operating system, and tests from a number.
pub struct Entropy(blake3::OutputReader);

impl Entropy {
    /// A generator whose output is as secret as `seed`.
    pub fn new(seed: [u8; 32]) -> Self {
        Self(blake3::Hasher::new_keyed(&seed).finalize_xof())
    }

    /// The next `N` bytes.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    /// An independent generator.
    pub fn fork(&mut self) -> Self {
        Self::new(self.bytes())
    }

    pub(crate) fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill(bytes);
    }
}
