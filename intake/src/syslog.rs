//! Syslog off the network. A message is kept as it came, whatever it holds, since syslog has no way to refuse one.

use logweir_model::envelope::{self, Fields};
use logweir_model::{FormatOptions, LogName, Protocol};
use logweir_parsers::{Clock, Parsed, Parser, Wanted};

use crate::Batch;
use crate::batch::cut_len;
use crate::limits::SYSLOG_BYTES_MAX;

const COUNT_DIGITS_MAX: usize = 8;

/// Puts each message into the stream of the host that it names.
pub struct Sorter {
    parser: Parser,
    wanted: Wanted,
    parsed: Parsed,
}

impl Default for Sorter {
    fn default() -> Sorter {
        let parser =
            Parser::new(&FormatOptions::default(), "syslog", "").expect("the default options are valid");
        Sorter { parser, wanted: Wanted::new(&["host"]), parsed: Parsed::default() }
    }
}

impl Sorter {
    pub fn new_batch(zone: &str) -> Batch {
        Batch::new("", envelope::SYSLOG_FORMAT, zone)
    }

    /// A message that names no host is `peer`'s.
    pub fn add(&mut self, message: &[u8], peer: &mut Peer, is_continued: bool, batch: &mut Batch) {
        let end = message.iter().rposition(|byte| !b"\0\r\n".contains(byte));
        let Some(message) = end.map(|end| &message[..=end]) else { return };
        if !is_continued {
            let mut clock = Clock::default();
            clock.set_reference(0);
            self.parser.parse_wanted(message, &self.wanted, &mut clock, &mut self.parsed);
            let host = self.parsed.text(message, "host").and_then(|host| str::from_utf8(host).ok());
            let host = host.filter(|host| *host == peer.host || LogName::check_word("a host", host).is_ok());
            peer.host.clear();
            peer.host.push_str(host.unwrap_or(&peer.address));
        }
        batch.set_stream(&peer.host, Protocol::Syslog.name());
        batch.write(None, &Fields::default(), message, is_continued);
    }
}

/// The other end of a connection, or the sender of a datagram.
pub struct Peer {
    address: String,
    /// That of its latest message.
    host: String,
}

impl Peer {
    pub fn new(address: std::net::IpAddr) -> Peer {
        // It stands where an agent's name would, which has no colons and starts with a letter or a digit.
        let address = match address.to_canonical() {
            std::net::IpAddr::V4(address) => address.to_string(),
            std::net::IpAddr::V6(address) => {
                address.segments().map(|segment| format!("{segment:x}")).join("-")
            }
        };
        Peer { host: address.clone(), address }
    }
}

/// Finds the messages in a connection's bytes. Each either has its length in front, or ends with a line feed or a NUL
/// (RFC 6587).
#[derive(Default)]
pub struct Framer {
    unread: Vec<u8>,
    /// Of a counted message, how much is still to be given.
    counted_left: usize,
    /// The start of the present message has been given.
    is_continued: bool,
    has_counted: bool,
}

/// The length that `text` announces, and what follows the space after it.
fn split_count(text: &[u8]) -> Option<(usize, &[u8])> {
    let digits = text.iter().take(COUNT_DIGITS_MAX).take_while(|byte| byte.is_ascii_digit()).count();
    let count = str::from_utf8(&text[..digits]).ok()?.parse().ok().filter(|_| text[0] != b'0')?;
    Some((count, text[digits..].strip_prefix(b" ")?))
}

impl Framer {
    /// `emit` gets each message, and whether it goes on from the one before because that was too long.
    pub fn push(&mut self, bytes: &[u8], mut emit: impl FnMut(&[u8], bool)) {
        let mut held = std::mem::take(&mut self.unread);
        let mut text = bytes;
        if !held.is_empty() {
            held.extend_from_slice(bytes);
            text = &held;
        }
        while self.next(&mut text, &mut emit) {}
        let unread_len = text.len();
        self.unread = if unread_len == held.len() && held.len() >= bytes.len() { held } else { text.into() };
    }

    pub fn has_unfinished(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Gives up waiting for the end of a message.
    pub fn flush(&mut self, mut emit: impl FnMut(&[u8], bool)) {
        if self.has_unfinished() {
            self.counted_left = self.counted_left.saturating_sub(self.unread.len());
            emit(&std::mem::take(&mut self.unread), self.is_continued);
            self.is_continued = self.counted_left > 0;
        }
    }

    /// False if more bytes are needed.
    fn next(&mut self, text: &mut &[u8], emit: &mut impl FnMut(&[u8], bool)) -> bool {
        // A line of text may start with a number too.
        let is_count = |(count, after): &(usize, &[u8])| {
            let next = after.get(*count..).and_then(split_count);
            self.has_counted
                || after.starts_with(b"<")
                || next.is_some_and(|(_, after)| after.starts_with(b"<"))
        };
        if self.counted_left == 0
            && !self.is_continued
            && let Some((count, after)) = split_count(text).filter(is_count)
        {
            self.counted_left = count;
            self.has_counted = true;
            *text = after;
        }
        let whole_len = match self.counted_left {
            0 => memchr::memchr2(b'\n', 0, text).map(|end| end + 1),
            count => Some(count).filter(|&count| count <= text.len()),
        };
        let len = match whole_len {
            Some(len) if len <= SYSLOG_BYTES_MAX => len,
            None if text.len() <= SYSLOG_BYTES_MAX => return false,
            _ => cut_len(text, SYSLOG_BYTES_MAX),
        };
        emit(text.split_off(..len).expect("it is no longer than the text"), self.is_continued);
        self.counted_left = self.counted_left.saturating_sub(len);
        self.is_continued = whole_len != Some(len);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(pieces: &mut dyn Iterator<Item = &[u8]>) -> Vec<String> {
        let mut found = Vec::<String>::new();
        let mut emit = |message: &[u8], is_continued: bool| {
            found.extend((!is_continued).then(String::new));
            *found.last_mut().unwrap() += str::from_utf8(message).unwrap();
        };
        let mut framer = Framer::default();
        pieces.for_each(|piece| framer.push(piece, &mut emit));
        framer.flush(emit);
        found
    }

    #[test]
    fn messages_do_not_depend_on_how_their_bytes_came() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let long = "é".repeat(if seed % 30 == 0 { SYSLOG_BYTES_MAX } else { 1 });
            let (mut stream, mut expected) = (String::new(), Vec::new());
            for _ in 0..6 {
                let (message, is_counted) = match random.usize(..5) {
                    0 => (format!("<13>one\n2 two{long}"), true),
                    1 => (format!("<13>{long}\n"), false),
                    2 => ("<14>python\0".into(), false),
                    3 => ("no priority\r\n".into(), false),
                    _ => ("<13>1 - - - - - -".into(), true),
                };
                stream += &if is_counted { format!("{} {message}", message.len()) } else { message.clone() };
                expected.push(message);
            }
            let size = random.usize(1..9) * long.len();
            assert!(messages(&mut stream.as_bytes().chunks(size)) == expected, "seed {seed}");
        }
    }

    #[test]
    fn a_malformed_message_does_not_take_its_neighbours() {
        let of = |stream: &str| messages(&mut [stream.as_bytes()].into_iter());
        assert_eq!(of("404 not found\n<13>a\n<13>cut"), ["404 not found\n", "<13>a\n", "<13>cut"]);
        assert_eq!(of("5 hello5 <13>a3 bye"), ["hello", "<13>a", "bye"]);
    }

    #[test]
    fn the_host_is_the_messages_or_else_the_peers_address() {
        let mut batch = Sorter::new_batch("UTC");
        let mut peer = Peer::new("::1".parse().unwrap());
        for message in ["<13>Dec 25 18:00:00 sw1 a: b\n", "<13>1 - fw.example app - - - b", "junk", "\n"] {
            Sorter::default().add(message.as_bytes(), &mut peer, false, &mut batch);
        }
        let hosts = Vec::from_iter(batch.into_pieces().into_iter().map(|piece| piece.origin.agent));
        assert_eq!(hosts, ["sw1", "fw.example", "0-0-0-0-0-0-0-1"]);
    }
}
