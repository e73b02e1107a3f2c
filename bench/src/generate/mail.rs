//! A Postfix relay: connections that deliver, are deferred or are turned away, with their lines interleaved.

use jiff::civil::DateTime;

use super::world::{Dice, address, domain, mailbox, name};

const CONNECTIONS_AT_ONCE: usize = 16;
const HOSTS: u64 = 30_000;
const MAILBOXES: u64 = 300_000;

#[derive(Default)]
pub struct Relay {
    /// For each connection, the lines still to come, last first.
    connections: Vec<Vec<String>>,
}

impl Relay {
    pub fn line(&mut self, dice: &mut Dice, time: DateTime, rare: Option<&str>) -> String {
        while self.connections.len() < CONNECTIONS_AT_ONCE {
            self.connections.push(connection(dice, time).into_iter().rev().collect());
        }
        let index = dice.usize(..self.connections.len());
        let text = match rare {
            Some(word) => format!("smtpd[2001]: warning: hostname {word}.example does not resolve"),
            None => self.connections[index].pop().expect("a connection without lines is dropped"),
        };
        self.connections.retain(|lines| !lines.is_empty());
        format!("{} mx1 postfix/{text}", time.strftime("%b %e %T"))
    }
}

fn connection(dice: &mut Dice, time: DateTime) -> Vec<String> {
    // Workers are replaced every few minutes.
    let epoch = time.hour() as u64 * 12 + time.minute() as u64 / 5;
    let mut process = |name: &str, sort: u64, workers: u64| {
        format!(
            "{name}[{}]",
            2000 + epoch * 900 + Dice::of(sort, epoch * 64 + dice.u64(..workers)).u64(..900)
        )
    };
    let smtpd = process("smtpd", 30, 24);
    let cleanup = process("cleanup", 31, 6);
    let smtp = process("smtp", 32, 20);
    let host = dice.zipf(HOSTS);
    let from = mailbox(Dice::of(33, host * 16 + dice.zipf(16)).u64(..MAILBOXES));
    let known = Dice::of(34, host).percent(80);
    let client = format!(
        "{}[{}]",
        if known { format!("mail.{}", domain(host)) } else { "unknown".into() },
        address(host)
    );

    let mut lines = vec![format!("{smtpd}: connect from {client}")];
    if !known && dice.percent(70) {
        let to = mailbox(dice.zipf(MAILBOXES));
        lines.push(format!(
            "{smtpd}: NOQUEUE: reject: RCPT from {client}: 450 4.7.25 Client host rejected: cannot find your \
             hostname; from=<{from}> to=<{to}> proto=ESMTP helo=<{}>",
            name(host)
        ));
        lines.push(format!("{smtpd}: disconnect from {client} ehlo=1 mail=1 rcpt=0/1 quit=1 commands=3/4"));
        return lines;
    }
    let id = dice.hex(10).to_uppercase();
    let recipients = if dice.percent(88) { 1 } else { 2 + dice.zipf(4) };
    let unique = match host % 3 {
        0 => format!("{}.{}", time.strftime("%Y%m%d%H%M%S"), dice.hex(10).to_uppercase()),
        1 => [8, 4, 4, 4, 12].map(|digits| dice.hex(digits)).join("-"),
        _ => dice.token(20),
    };
    let size = dice.around(20_000.0) as u64;
    let commands = 6 + recipients;
    lines.extend([
        format!("{smtpd}: {id}: client={client}"),
        format!("{cleanup}: {id}: message-id=<{unique}@{}>", domain(host)),
        format!("qmgr[1187]: {id}: from=<{from}>, size={size}, nrcpt={recipients} (queue active)"),
        format!(
            "{smtpd}: disconnect from {client} ehlo=2 starttls=1 mail=1 rcpt={recipients} data=1 quit=1 \
             commands={commands}"
        ),
    ]);
    lines.extend((0..recipients).map(|_| format!("{smtp}: {id}: {}", delivery(dice))));
    if !lines.iter().any(|line| line.contains("status=deferred")) {
        lines.push(format!("qmgr[1187]: {id}: removed"));
    }
    lines
}

fn delivery(dice: &mut Dice) -> String {
    let to = mailbox(dice.zipf(MAILBOXES));
    let site = to.rsplit('@').next().unwrap_or_default();
    let rank = site.bytes().fold(0, |sum: u64, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let relay = format!("mx.{site}[{}]", address(rank));
    let delays = [0.06, 0.01, 0.15, 0.3].map(|median| dice.around(median));
    let (dsn, status) = match dice.u8(..100) {
        0..4 => (
            "4.7.1",
            format!("deferred (host {relay} said: 451 4.7.1 Try again later (in reply to RCPT TO command))"),
        ),
        4..6 => (
            "5.1.1",
            format!(
                "bounced (host {relay} said: 550 5.1.1 <{to}>: User unknown (in reply to RCPT TO command))"
            ),
        ),
        _ if rank % 3 == 0 => ("2.0.0", "sent (250 2.0.0 Message accepted for delivery)".into()),
        _ => ("2.0.0", format!("sent (250 2.0.0 Ok: queued as {})", dice.hex(10).to_uppercase())),
    };
    let (delay, delays) = (delays.iter().sum::<f64>(), delays.map(|delay| format!("{delay:.2}")).join("/"));
    format!("to=<{to}>, relay={relay}:25, delay={delay:.2}, delays={delays}, dsn={dsn}, status={status}")
}
