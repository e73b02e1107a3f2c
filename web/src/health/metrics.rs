//! The survey in Prometheus's text format.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use logweir_store::retention::Sums;

use super::survey::{Survey, lag_bytes};
use crate::call::Call;
use crate::error::Result;

pub fn metrics(call: &Call, out: &mut dyn Write) -> Result<()> {
    write(&Survey::begin(call).with_masters(call, true).with_totals(call, false), out)?;
    let held = [(String::new(), call.app.engine.held_bytes() as f64)];
    Ok(family(out, "read_memory_bytes", "How much of --read-memory queries and tails hold.", held)?)
}

fn labels(pairs: &[(&str, &str)]) -> String {
    let pair = |(name, value): &(&str, &str)| {
        format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    format!("{{{}}}", pairs.iter().map(pair).collect::<Vec<_>>().join(","))
}

/// Each sample has what follows the name. Those that have the same are added up.
fn family(
    out: &mut dyn Write,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, f64)>,
) -> io::Result<()> {
    let kind = match name.rsplit('_').next() {
        Some("total") => "counter",
        Some("seconds") => "summary",
        _ => "gauge",
    };
    let mut sums = BTreeMap::<String, f64>::new();
    for (series, value) in samples {
        *sums.entry(series).or_default() += value;
    }
    writeln!(out, "# HELP logweir_{name} {help}\n# TYPE logweir_{name} {kind}")?;
    sums.iter().try_for_each(|(series, value)| writeln!(out, "logweir_{name}{series} {value}"))
}

fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let is_up = survey.store_trouble.is_none() && survey.table_damage.is_none();
    family(
        out,
        "store_up",
        "Whether the store answers, and its own tables are sound.",
        [(String::new(), is_up.into())],
    )?;
    let masters = survey
        .masters
        .iter()
        .map(|master| (labels(&[("master", &master.address)]), master.report.is_ok().into()));
    family(out, "master_up", "Whether the master answers.", masters)?;
    let agents = survey.agents().filter(|agent| !agent.record.revoked);
    let agents = agents.map(|agent| (labels(&[("agent", agent.name)]), agent.is_connected().into()));
    family(out, "agent_connected", "Whether the agent is connected to its master.", agents)?;

    let spools = survey.reports().map(|report| (String::new(), report.spool_bytes as f64));
    family(out, "spool_bytes", "Size of the masters' hourly files.", spools)?;
    let commits = survey
        .reports()
        .flat_map(|report| [("_sum", report.commit_seconds), ("_count", report.commits as f64)]);
    family(
        out,
        "commit_seconds",
        "Time taken by commits to the store.",
        commits.map(|(end, value)| (end.into(), value)),
    )?;

    let logs: Vec<_> = survey
        .logs()
        .map(|(log, totals)| (log.id, labels(&[("log", &log.name.to_string())]), totals))
        .collect();
    // A counter that is not known is left out, since a 0 would look like a fall.
    let counts = |count: fn(&Sums) -> u64| {
        logs.iter().filter_map(move |(_, log, totals)| Some((log.clone(), count(&totals.ever?) as f64)))
    };
    family(out, "events_total", "Events stored.", counts(|sums| sums.events))?;
    family(out, "unparsed_total", "Events that did not fit their format.", counts(|sums| sums.unparsed))?;
    family(out, "gaps_total", "Gap notices stored.", counts(|sums| sums.gaps))?;
    family(out, "log_bytes_total", "Raw bytes stored.", counts(|sums| sums.raw_bytes))?;
    let damaged = logs.iter().map(|(id, log, _)| (log.clone(), survey.view.damage_of(*id).count() as f64));
    family(out, "damaged_parts", "Stored parts that are known to be damaged.", damaged)?;
    let held = survey.held();
    let held = logs.iter().map(|(id, log, _)| (log.clone(), held.contains_key(id).into()));
    family(out, "log_held", "Whether a master holds the log's agents back.", held)?;

    let files: Vec<_> = survey
        .files()
        .map(|(log, file)| (labels(&[("log", &log.name.to_string()), ("agent", &file.agent)]), file))
        .collect();
    let lags = files.iter().map(|(series, file)| (series.clone(), lag_bytes(file) as f64));
    family(out, "lag_bytes", "Bytes in files that are not stored yet.", lags)?;
    let unreadable = files.iter().map(|(series, file)| (series.clone(), (file.state == "unreadable").into()));
    family(out, "unreadable_files", "Files that the agent cannot read.", unreadable)?;
    let present = files.iter().filter(|(_, file)| !matches!(&*file.state, "deleted" | "missing"));
    let present = &HashSet::<_>::from_iter(present.map(|(_, file)| (file.log, &file.agent, &file.path)));
    let streams = survey.lanes().flat_map(|(log, lane)| {
        let streams =
            lane.streams.iter().filter(|stream| present.contains(&(log.id, &stream.agent, &stream.path)));
        streams.map(|stream| {
            let series =
                labels(&[("log", &log.name.to_string()), ("agent", &stream.agent), ("path", &stream.path)]);
            (series, stream.bytes as f64)
        })
    });
    family(out, "stream_bytes_total", "Bytes received since the master started.", streams)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::trouble::tests::survey;

    #[test]
    fn a_path_stays_inside_its_label() {
        let mut text = Vec::new();
        write(&survey(&[], serde_json::json!({ "path": "/a\"} 1\n\\" })), &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        for line in [
            r#"logweir_stream_bytes_total{log="bank/ledger",agent="bank",path="/a\"} 1\n\\"} 9"#,
            r#"logweir_lag_bytes{log="bank/ledger",agent="bank"} 5"#,
            "logweir_commit_seconds_count 0",
            "# TYPE logweir_gaps_total counter",
        ] {
            assert!(text.lines().any(|written| written == line), "{line} is not in {text}");
        }
    }
}
