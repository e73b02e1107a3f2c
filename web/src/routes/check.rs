//! Reading all that is stored, to find damage and to repair it.

use std::io::Write;

use logweir_cluster::{Checked, Outcome};
use logweir_model::Log;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::error::Result;

#[derive(Deserialize)]
struct Request {
    log: Option<String>,
    #[serde(default)]
    repair: bool,
}

pub fn check(call: &Call, out: &mut dyn Write) -> Result<()> {
    let (request, view): (Request, _) = (call.parameters()?, call.app.catalog.fresh_view());
    let logs = match &request.log {
        Some(pattern) => call.who().select(&view, pattern)?,
        None => call.who().readable_logs(&view),
    };
    let mut send = |line: Value| writeln!(out, "{line}").and_then(|()| out.flush());
    if let Err(error) = call.app.events.verify_tables() {
        send(json!({ "unchecked": format!("the store's own tables: {error}") }))?;
    }
    for log in &logs {
        send(match check_log(call, log, request.repair) {
            Ok(checked) => {
                let mut line = json!(checked);
                line["log"] = json!(log.name);
                json!({ "checked": line })
            }
            Err(error) => json!({ "unchecked": format!("log {}: {error}", log.name) }),
        })?;
    }
    Ok(send(json!({ "end": {} }))?)
}

fn check_log(call: &Call, log: &Log, repair: bool) -> Result<Checked> {
    let mut all = Checked::default();
    for (_, checked) in call.app.ask_about(log.id, |peer| peer.check(log.id, repair))? {
        all.parts += checked.parts;
        all.events += checked.events;
        all.parts_without_checksums += checked.parts_without_checksums;
        all.findings.extend(checked.findings);
    }
    if let repaired @ 1.. = all.findings.iter().filter(|found| found.outcome != Outcome::Damaged).count() {
        call.app.totals.distrust(log.id);
        call.audit("repair log", &log.name.to_string(), &format!("{repaired} damaged parts or files"));
    }
    // Another server may have recorded or forgotten damage.
    if !all.findings.is_empty() {
        call.app.catalog.fresh_view();
    }
    Ok(all)
}
