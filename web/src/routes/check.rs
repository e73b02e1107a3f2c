//! Reading all that is stored, to find damage and to repair it.

use logweir_api::End;
use logweir_api::logs::{CheckLine, CheckRequest, Checked, Finding, Outcome};
use logweir_model::Log;
use logweir_query::Sink;

use crate::call::Call;
use crate::error::Result;
use crate::table::Lines;

pub fn check(call: &Call, request: CheckRequest, lines: &mut Lines<'_>) -> Result<End> {
    let view = call.app.catalog.fresh_view();
    let logs = match &request.log {
        Some(pattern) => call.who().select(&view, pattern)?,
        None => call.who().readable_logs(&view),
    };
    let mut send = |line: CheckLine| lines.send(&line).and_then(|()| lines.flush());
    if let Err(error) = call.app.events.verify_tables() {
        send(CheckLine::Unchecked(format!("the store's own tables: {error}")))?;
    }
    for log in &logs {
        send(match check_log(call, log, request.repair) {
            Ok(checked) => CheckLine::Checked(checked),
            Err(error) => CheckLine::Unchecked(format!("log {}: {error}", log.name)),
        })?;
    }
    Ok(End::default())
}

fn describe(finding: logweir_peer::Finding) -> Finding {
    let outcome = match finding.outcome() {
        logweir_peer::Outcome::Damaged => Outcome::Damaged,
        logweir_peer::Outcome::Repaired => Outcome::Repaired,
        logweir_peer::Outcome::Lost => Outcome::Lost,
    };
    Finding { damage: finding.damage, outcome }
}

fn check_log(call: &Call, log: &Log, repair: bool) -> Result<Checked> {
    let removed = call.app.catalog.view().removed_logs().any(|removed| removed.log.id == log.id);
    let mut all = Checked { log: log.name.to_string(), removed, ..Checked::default() };
    for (_, checked) in call.app.ask_about(log.id, |peer| peer.check(log.id, repair))? {
        all.parts += checked.parts;
        all.events += checked.events;
        all.parts_without_checksums += checked.parts_without_checksums;
        all.findings.extend(checked.findings.into_iter().map(describe));
    }
    if let repaired @ 1.. = all.findings.iter().filter(|found| found.outcome != Outcome::Damaged).count() {
        call.app.totals.invalidate(log.id);
        call.audit("repair log", &log.name.to_string(), &format!("{repaired} damaged parts or files"));
    }
    // Another server may have recorded or forgotten damage.
    if !all.findings.is_empty() {
        call.app.catalog.fresh_view();
    }
    Ok(all)
}
