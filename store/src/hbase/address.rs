//! Where the gateways are and how to speak to them, as `--store` gives it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use logweir_model::Invalid;
use logweir_model::units::Span;

/// The table prefix of an address that names none.
pub const PREFIX_DEFAULT: &str = "logweir";
const PREFIX_BYTES_MAX: usize = 100;
const TIMEOUT_DEFAULT: Span = Span(15_000);
const TIMEOUT_MAX: Span = Span(3_600_000);

/// The Thrift transport and protocol. They must match the gateway's `-framed` and `-compact`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wire {
    pub framed: bool,
    pub compact: bool,
}

impl Wire {
    pub(super) fn options(self) -> Vec<&'static str> {
        [self.framed.then_some("framed"), self.compact.then_some("compact")].into_iter().flatten().collect()
    }
}

/// `hbase://HOST:PORT[,HOST:PORT]...[/TABLE_PREFIX][?framed&compact&timeout=15s]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Each is `HOST:PORT`. There is at least one.
    pub gateways: Vec<String>,
    /// Every table's name starts with this and `_`. It may start with `NAMESPACE:`.
    pub prefix: String,
    pub wire: Wire,
    /// How long one request may take, its retries included.
    pub timeout: Duration,
}

fn is_gateway(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(host, port)| {
        let name = |text: &str, others: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        bracketed.map_or(name(host, ".-_"), |host| name(host, ":."))
            && port.parse().is_ok_and(|port: u16| port > 0)
    })
}

fn is_prefix(text: &str) -> bool {
    text.len() <= PREFIX_BYTES_MAX
        && text.splitn(2, ':').all(|word| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        })
}

impl FromStr for Address {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Address, Invalid> {
        let bad = |cure: &str| Invalid(format!("{text:?} is not an HBase address; {cure}"));
        let form = "write hbase://HOST:PORT[,HOST:PORT]...[/TABLE_PREFIX], with the Thrift gateway's port \
                    (usually 9090)";
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| bad(form))?;
        let (rest, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (gateways, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let gateways: Vec<String> = gateways.split(',').map(|gateway| gateway.trim().into()).collect();
        if !scheme.eq_ignore_ascii_case("hbase") || !gateways.iter().all(|gateway| is_gateway(gateway)) {
            return Err(bad(form));
        }
        let prefix =
            Some(prefix.trim_end_matches('/')).filter(|text| !text.is_empty()).unwrap_or(PREFIX_DEFAULT);
        if !is_prefix(prefix) {
            return Err(bad(&format!(
                "a table prefix is [NAMESPACE:]NAME, of up to {PREFIX_BYTES_MAX} letters, digits, '_', '-' and '.'"
            )));
        }
        let mut wire = Wire::default();
        let mut timeout = TIMEOUT_DEFAULT;
        for option in options.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "true")) {
                ("framed", on @ ("true" | "false")) => wire.framed = on == "true",
                ("compact", on @ ("true" | "false")) => wire.compact = on == "true",
                ("timeout", span) => timeout = span.parse().map_err(|error: Invalid| bad(&error.0))?,
                _ => return Err(bad("its options are framed, compact and timeout=SPAN, joined by &")),
            }
        }
        if timeout > TIMEOUT_MAX {
            return Err(bad(&format!("give a timeout of at most {TIMEOUT_MAX}")));
        }
        Ok(Address { gateways, prefix: prefix.into(), wire, timeout: timeout.duration() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hbase://{}/{}", self.gateways.join(","), self.prefix)?;
        let timeout = format!("timeout={}", Span(self.timeout.as_millis() as u64));
        let mut options: Vec<&str> = self.wire.options();
        if self.timeout != TIMEOUT_DEFAULT.duration() {
            options.push(&timeout);
        }
        if options.is_empty() { Ok(()) } else { write!(f, "?{}", options.join("&")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_and_prints() {
        for (text, printed) in [
            ("hbase://a:9090", "hbase://a:9090/logweir"),
            (" HBase://a:9090/ ", "hbase://a:9090/logweir"),
            (
                "hbase://a:1, [::1]:2/ops:logs?compact&framed=true",
                "hbase://a:1,[::1]:2/ops:logs?framed&compact",
            ),
            ("hbase://a:1?timeout=90s&framed=false", "hbase://a:1/logweir?timeout=90s"),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!(address.to_string(), printed);
            assert_eq!(printed.parse(), Ok(address));
        }
    }

    #[test]
    fn a_bad_address_names_the_cure() {
        for (text, cure) in [
            ("a:9090", "hbase://HOST:PORT"),
            ("http://a:9090", "hbase://HOST:PORT"),
            ("hbase://a", "usually 9090"),
            ("hbase://a:1,", "hbase://HOST:PORT"),
            ("hbase://a:70000", "hbase://HOST:PORT"),
            ("hbase://a:1/it's", "table prefix"),
            ("hbase://a:1/a:b:c", "table prefix"),
            ("hbase://a:1?zip", "framed, compact and timeout"),
            ("hbase://a:1?timeout=soon", "span of time"),
            ("hbase://a:1?timeout=9y", "at most 1h"),
        ] {
            let error = text.parse::<Address>().unwrap_err().0;
            assert!(error.contains(cure), "{error}");
        }
    }
}
