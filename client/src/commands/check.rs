//! `logweir check`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::api::{Address, Api};
use crate::output::{Output, items, progress, say, text};
use crate::reading::answer;

#[derive(Debug, Args)]
pub struct Check {
    /// A log, or a glob such as 'shop/*' [default: all]
    log: Option<String>,
    /// Rebuild what can be rebuilt, and put gap notices in place of the rest
    #[arg(long)]
    repair: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Tally {
    damaged: usize,
    lost: usize,
    unchecked: usize,
    without_checksums: u64,
}

impl Check {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<ExitCode> {
        out.json = self.json;
        let address = Address::new("check").maybe("log", self.log).with("repair", self.repair);
        let waiting = progress::waiting("checking");
        let body = answer::buffered(api.open_post(&address)?.into_body().into_reader());
        drop(waiting);
        // A closed pipe must not turn a failed check into a success, so the answer is read to its end.
        let mut tally = Tally::default();
        answer::read(body, &mut Output::new(std::io::sink(), false), |line, _| {
            let printed = match (line.checked, line.unchecked) {
                (Some(checked), _) => {
                    tally.add(&checked);
                    out.either(&checked, describe(&checked))
                }
                (_, Some(cause)) => {
                    tally.unchecked += 1;
                    out.either(&json!({"unchecked": cause}), format!("not checked: {cause}"))
                }
                _ => Ok(()),
            };
            crate::output::unless_closed(printed.and_then(|()| out.flush())).map(drop)
        })?;
        tally.notices().for_each(say);
        Ok(if tally.damaged + tally.lost + tally.unchecked > 0 {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

fn describe(checked: &Value) -> String {
    let findings = items(&checked["findings"]);
    let verdict =
        if findings.is_empty() { "no damage".into() } else { format!("{} damaged", findings.len()) };
    let (log, events, parts) = (text(&checked["log"]), &checked["events"], &checked["parts"]);
    let details =
        findings.iter().map(|found| format!("\n  {}: {}", text(&found["outcome"]), text(&found["damage"])));
    format!("log {log}: {events} events in {parts} parts, {verdict}{}", details.collect::<String>())
}

impl Tally {
    fn add(&mut self, checked: &Value) {
        let count =
            |outcome| items(&checked["findings"]).iter().filter(|found| found["outcome"] == outcome).count();
        self.damaged += count("damaged");
        self.lost += count("lost");
        self.without_checksums += checked["parts_without_checksums"].as_u64().unwrap_or(0);
    }

    fn notices(&self) -> impl Iterator<Item = String> {
        let old_parts = format!(
            "warning: {} parts are from a release whose filters and indexes have no checksums, so only their lines \
             were verified; --repair rewrites them",
            self.without_checksums
        );
        let notices = [
            (self.without_checksums > 0, old_parts),
            (self.unchecked > 0, "some data could not be checked".into()),
            (
                self.damaged > 0,
                "stored data is damaged; restore a backup, or run `logweir check --repair` to rebuild what can be \
                 rebuilt and put gap notices in place of the rest"
                    .into(),
            ),
            (self.lost > 0, "some lines are lost, and gap notices now stand in their place".into()),
        ];
        notices.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice)
    }
}
