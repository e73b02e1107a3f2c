//! Paths and query strings, percent-encoded.

use std::fmt::{self, Display, Write};

/// A path below some base, with its parameters.
#[derive(Clone, Debug, Default)]
pub struct Address {
    path: String,
    parameters: Vec<(String, String)>,
}

impl Address {
    pub fn new(path: &str) -> Address {
        Address { path: path.into(), parameters: Vec::new() }
    }

    /// Puts `name` in the place of `{name}`, as one segment whatever characters it holds.
    pub fn named(mut self, name: impl Display) -> Address {
        self.path = self.path.replace("{name}", &Encoded(&name.to_string()).to_string());
        self
    }

    /// Adds a parameter, unless its value is empty.
    pub fn with(mut self, name: &str, value: impl Display) -> Address {
        let value = value.to_string();
        if !value.is_empty() {
            self.parameters.push((name.into(), value));
        }
        self
    }

    pub fn maybe(self, name: &str, value: Option<impl Display>) -> Address {
        value.into_iter().fold(self, |address, value| address.with(name, value))
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.parameters.iter().enumerate().try_for_each(|(index, (name, value))| {
            write!(f, "{}{name}={}", if index == 0 { '?' } else { '&' }, Encoded(value))
        })
    }
}

struct Encoded<'a>(&'a str);

impl Display for Encoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bytes().try_for_each(|byte| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            true => f.write_char(byte.into()),
            false => write!(f, "%{byte:02X}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_cannot_break_out_of_their_place() {
        let address = Address::new("logs/{name}").named("shop/a").with("q", "a&b=é +#").with("empty", "");
        assert_eq!(
            address.maybe("n", Some(1)).maybe("none", None::<u8>).to_string(),
            "logs/shop%2Fa?q=a%26b%3D%C3%A9%20%2B%23&n=1"
        );
    }
}
