//! An invite as one word: `logweir1,HOST:PORT,FINGERPRINT[.FINGERPRINT],SECRET`.
//!
//! Other masters may follow the fingerprints, each as `.@HOST:PORT.FINGERPRINT[.FINGERPRINT]` with `+` for the dots in its
//! address. An agent of the first release takes all those for fingerprints, and so joins the first master alone.

use std::fmt;
use std::str::FromStr;

use logweir_model::Invalid;

use crate::Target;

const PREFIX: &str = "logweir1";
const SECRET_DIGITS: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invite {
    pub target: Target,
    /// For when the first does not answer.
    pub others: Vec<Target>,
    pub secret: String,
}

impl Invite {
    pub fn masters(&self) -> Vec<Target> {
        [&self.target].into_iter().chain(&self.others).cloned().collect()
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX},{},{}", self.target.address, self.target.fingerprints.join("."))?;
        for other in &self.others {
            write!(f, ".@{}.{}", other.address.replace('.', "+"), other.fingerprints.join("."))?;
        }
        write!(f, ",{}", self.secret)
    }
}

fn target(address: &str, fingerprints: &str) -> Result<Target, Invalid> {
    Target::check_address(address)?;
    Ok(Target { address: address.into(), fingerprints: fingerprints.split('.').map(String::from).collect() })
}

impl FromStr for Invite {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Invite, Invalid> {
        match *text.trim_start_matches('\u{feff}').trim().split(',').collect::<Vec<_>>() {
            [PREFIX, address, masters, secret] if secret.len() == SECRET_DIGITS => {
                let mut masters = masters.split(".@");
                let first = target(address, masters.next().unwrap_or_default())?;
                let others = masters.map(|other| {
                    let (address, fingerprints) = other.split_once('.').unwrap_or((other, ""));
                    target(&address.replace('+', "."), fingerprints)
                });
                Ok(Invite { target: first, others: others.collect::<Result<_, _>>()?, secret: secret.into() })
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
        let first = target("[::1]:7041", "a.b").unwrap();
        for others in [Vec::new(), vec![target("m2.example.com:7041", "c.d").unwrap(), first.clone()]] {
            let invite = Invite { target: first.clone(), others, secret: crate::new_secret() };
            let text = invite.to_string();
            assert_eq!(format!("\u{feff}{text}\r\n").parse(), Ok(invite));
            assert!((0..text.len()).all(|cut| text[..cut].parse::<Invite>().is_err()));
        }
    }
}
