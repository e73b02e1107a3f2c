//! An invite as one word: `logweir1,HOST:PORT,FINGERPRINT[.FINGERPRINT],SECRET`.

use std::fmt;
use std::str::FromStr;

use logweir_model::Invalid;

use crate::Target;

const PREFIX: &str = "logweir1";
const SECRET_DIGITS: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invite {
    pub target: Target,
    pub secret: String,
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX},{},{},{}", self.target.address, self.target.fingerprints.join("."), self.secret)
    }
}

impl FromStr for Invite {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Invite, Invalid> {
        match *text.trim_start_matches('\u{feff}').trim().split(',').collect::<Vec<_>>() {
            [PREFIX, address, fingerprints, secret] if secret.len() == SECRET_DIGITS => {
                Target::check_address(address)?;
                let fingerprints = fingerprints.split('.').map(String::from).collect();
                Ok(Invite { target: Target { address: address.into(), fingerprints }, secret: secret.into() })
            }
            _ => Err(Invalid(
                "this is not an invite, or it is cut short; copy the whole line that `logweir agents invite` prints"
                    .into(),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invite_reads_back_whole_or_not_at_all() {
        let target = Target { address: "[::1]:7041".into(), fingerprints: vec!["a".into(), "b".into()] };
        let invite = Invite { target, secret: crate::new_secret() };
        let text = invite.to_string();
        assert_eq!(format!("\u{feff}{text}\r\n").parse(), Ok(invite));
        assert!((0..text.len()).all(|cut| text[..cut].parse::<Invite>().is_err()));
    }
}
