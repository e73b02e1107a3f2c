//! Passwords, kept as Argon2id hashes.

use std::time::Duration;

use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;

use crate::error::{Error, Result};

const CHARS_MIN: usize = 8;
const CHARS_MAX: usize = 1024;
const WAIT_MAX: Duration = Duration::from_secs(10);

/// A hash takes a core and 19 MiB, so they are made one at a time.
fn in_turn<T>(work: impl FnOnce(Argon2<'_>) -> T) -> Result<T> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.try_lock_for(WAIT_MAX);
    turn.map(|_turn| work(Argon2::default()))
        .ok_or_else(|| Error::over_limit("too many sign-ins at once; try again"))
}

pub fn hash(password: &str) -> Result<String> {
    if !(CHARS_MIN..=CHARS_MAX).contains(&password.chars().count()) {
        return Err(Error::invalid(format!(
            "a password takes {CHARS_MIN} to {CHARS_MAX} characters; give another, or none to have one made"
        )));
    }
    salted(password)
}

fn salted(password: &str) -> Result<String> {
    let salt = SaltString::from_b64(&logweir_proto::new_secret()).expect("hex is base64");
    in_turn(|argon2| {
        argon2.hash_password(password.as_bytes(), &salt).expect("the defaults are valid").to_string()
    })
}

/// Without a hash it takes just as long, so that the time does not tell which users exist.
pub fn verify(password: &str, hash: Option<&str>) -> Result<bool> {
    match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
        Some(hash) => in_turn(|argon2| argon2.verify_password(password.as_bytes(), &hash).is_ok()),
        None => salted(password).map(|_| false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_password_fits_its_hash() {
        let stored = hash("correct horse").unwrap();
        assert_ne!(stored, hash("correct horse").unwrap());
        assert_eq!(verify("correct horse", Some(&stored)), Ok(true));
        assert_eq!(verify("correct house", Some(&stored)), Ok(false));
        assert_eq!(verify("", None), Ok(false));
        assert!(hash("short").is_err());
    }
}
