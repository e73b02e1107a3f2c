//! Telling the reader of `tail -f` when lines cannot arrive, since a quiet screen looks like a quiet log.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use logweir_api::health::{SUPPLY, Supply, SupplyRequest};
use logweir_model::first_few;

use crate::api::{Api, Call};

/// Also before the first time, so that agents can come back after a restart of the server.
const ASK_EVERY: Duration = Duration::from_secs(5);
/// Further changes at one time are only counted.
const CHANGES_NAMED_MAX: usize = 3;

/// Asks on a thread of its own until the receiver is dropped, so that an agent which hangs holds up no line.
pub fn watch(api: Api, log: &str) -> Receiver<Vec<Supply>> {
    let (answers, receiver) = mpsc::sync_channel(0);
    let request = SupplyRequest { log: log.into(), ..SupplyRequest::default() };
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(ASK_EVERY);
            // The tail itself says if the server is away, and an older one has no such route.
            let logs = api.ask(Call::to(&SUPPLY).parameters(&request)).map(|answer| answer.reply.logs);
            if answers.send(logs.unwrap_or_default()).is_err() {
                return;
            }
        }
    });
    receiver
}

/// The logs that the reader has been warned of, with the warning.
#[derive(Debug, Default)]
pub struct Told(BTreeMap<String, String>);

impl Told {
    /// What has changed since the last call.
    pub fn news(&mut self, logs: Vec<Supply>) -> Vec<String> {
        let news = Vec::from_iter(logs.into_iter().filter_map(|supply| self.change(supply)));
        first_few(news, CHANGES_NAMED_MAX, |more| {
            format!("warning: for {more} more logs, see `logweir status`")
        })
    }

    fn change(&mut self, Supply { log, state, reasons }: Supply) -> Option<String> {
        let effect = match &*state {
            "partial" => "some lines cannot arrive",
            "stopped" | "paused" => "no new lines can arrive",
            "flowing" | "open" => {
                return self.0.remove(&log).map(|_| format!("lines can arrive in {log} again"));
            }
            _ => return None,
        };
        let warning = format!("warning: {effect} in {log}: {}", reasons.join("; "));
        (self.0.insert(log, warning.clone()).as_ref() != Some(&warning)).then_some(warning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn supply(log: &str, state: &str, reason: &str) -> Supply {
        Supply { log: log.into(), state: state.into(), reasons: vec![reason.into()] }
    }

    #[test]
    fn each_change_is_told_once_and_what_is_not_known_is_no_recovery() {
        let mut told = Told::default();
        for (state, reason, news) in [
            ("flowing", "", ""),
            ("stopped", "a is offline", "warning: no new lines can arrive in app: a is offline"),
            ("stopped", "a is offline", ""),
            ("unknown", "", ""),
            ("partial", "b is offline", "warning: some lines cannot arrive in app: b is offline"),
            ("flowing", "", "lines can arrive in app again"),
            ("flowing", "", ""),
        ] {
            assert_eq!(told.news(vec![supply("app", state, reason)]).concat(), news);
        }
    }

    #[test]
    fn many_changes_are_counted() {
        let news =
            Told::default().news(Vec::from_iter((0..50).map(|n| supply(&n.to_string(), "paused", ""))));
        assert!(news.len() == 4 && news[3].contains("47 more logs"), "{news:?}");
    }
}
