//! `logweir check`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use logweir_api::logs::{CHECK, CheckLine, CheckRequest, Checked, Outcome};

use crate::api::{Api, Call};
use crate::output::{Output, inert, progress, say};
use crate::reading::answer::{self, Line};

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
        let call = Call::to(&CHECK).parameters(&CheckRequest { log: self.log, repair: self.repair });
        let waiting = progress::waiting("checking");
        let body = answer::buffered(api.open(call)?.into_body().into_reader());
        drop(waiting);
        // A closed pipe must not turn a failed check into a success, so the answer is read to its end.
        let mut tally = Tally::default();
        answer::read(body, &mut Output::new(std::io::sink(), false), |line, _| {
            let Line::Item(json) = line else { return Ok(()) };
            let line = answer::parse(json)?;
            let printed = match &line {
                CheckLine::Checked(checked) => {
                    tally.add(checked);
                    out.either(checked, describe(checked))
                }
                CheckLine::Unchecked(cause) => {
                    tally.unchecked += 1;
                    out.either(&line, format!("not checked: {cause}"))
                }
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

fn describe(Checked { log, removed, parts, events, findings, .. }: &Checked) -> String {
    let verdict =
        if findings.is_empty() { "no damage".into() } else { format!("{} damaged", findings.len()) };
    let details = findings.iter().map(|found| format!("\n  {}: {}", found.outcome, inert(&found.damage)));
    let kind = if *removed { "removed log" } else { "log" };
    format!(
        "{kind} {}: {events} events in {parts} parts, {verdict}{}",
        inert(log),
        details.collect::<String>()
    )
}

impl Tally {
    fn add(&mut self, checked: &Checked) {
        let count = |outcome| checked.findings.iter().filter(|found| found.outcome == outcome).count();
        self.damaged += count(Outcome::Damaged);
        self.lost += count(Outcome::Lost);
        self.without_checksums += checked.parts_without_checksums;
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
