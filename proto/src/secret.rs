//! Random secrets, and the hashes that are kept in their place.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::rand::{SecureRandom, SystemRandom};

const SECRET_BYTES: usize = 24;

/// 192 random bits as hex, which no shell or flag parser misreads.
pub fn new_secret() -> String {
    let mut bytes = [0; SECRET_BYTES];
    SystemRandom::new().fill(&mut bytes).expect("the system gives random bytes");
    hex(&bytes)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether it has the form of one of logweir's own.
pub fn is_secret(text: &str) -> bool {
    text.len() == 2 * SECRET_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A short name for the secret with this [`digest`], which gives nothing away.
pub fn short_id(digest: &str) -> String {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(digest).unwrap_or_default();
    hex(&bytes[..bytes.len().min(6)])
}

/// SHA-256, as text. Enough for random secrets and certificates; passwords need a slow hash.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()))
}
