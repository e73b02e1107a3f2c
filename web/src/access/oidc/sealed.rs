//! Encrypting with a key that follows from the client's secret, which every web server has and the catalog has not.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::SystemRandom;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Key(LessSafeKey);

impl Key {
    /// What is sealed for one `purpose` does not open for another.
    pub fn new(secret: &str, purpose: &str) -> Key {
        let bytes = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), purpose.as_bytes());
        Key(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, bytes.as_ref()).expect("the key has 256 bits")))
    }

    pub fn seal(&self, value: &impl Serialize) -> String {
        let nonce: [u8; NONCE_LEN] =
            ring::rand::generate(&SystemRandom::new()).expect("the system has randomness").expose();
        let mut bytes = serde_json::to_vec(value).expect("it serialises");
        let sealed =
            self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes);
        sealed.expect("it is short enough");
        BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, sealed: &str) -> Option<T> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut()?;
        serde_json::from_slice(
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?,
        )
        .ok()
    }
}
