//! Who and from where, in the messages that OpenSSH's server writes to syslog.

use super::lines::Lines;
use crate::field::Field;
use crate::sink::FieldSink;

/// A client chooses its user's name, which may hold ` from ADDRESS`. So the address is the last one.
static MESSAGES: Lines = Lines::new(
    &[
        r"^(?:Accepted|Failed|Postponed|Partial) \S+ for (?:invalid user )?(?<user>.*) from (?<client>\S+) port (?<port>\d+)",
        r"^(?:error: )?maximum authentication attempts exceeded for (?:invalid user )?(?<user>.*) from (?<client>\S+) port (?<port>\d+)",
        r"^(?:Invalid|Illegal) user (?<user>.*) from (?<client>\S+)(?: port (?<port>\d+))?",
        r"^(?:Disconnected from|Disconnecting|Connection (?:closed|reset) by) (?:invalid |authenticating )?user (?<user>.*) (?<client>\S+) port (?<port>\d+)",
        r"^User (?<user>.*) from (?<client>\S+) not allowed",
        r"^(?:pam_\w+\(\S+\): authentication failure|PAM \d+ more authentication failures?);.*? rhost=(?<client>\S*)(?: +user=(?<user>\S+))?",
        r"^pam_\w+\(\S+\): session \w+ for user (?<user>[^ (]+)",
        r"^[^\x22]*?\b(?:from|by|with) (?<client>[0-9a-f]*[.:][0-9a-f.:]*[0-9a-f])(?: port (?<port>\d+)|:|$| )",
    ],
    &[],
);

#[inline]
pub fn read(program: &[u8], message: &[u8], sink: &mut FieldSink<'_>) {
    let is_wanted = sink.wants_any(Field::Client.bit() | Field::User.bit() | crate::field::OTHER_BIT);
    if is_wanted && matches!(program, b"sshd" | b"sshd-session" | b"sshd-auth") {
        MESSAGES.parse(message, sink);
    }
}
