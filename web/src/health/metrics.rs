//! The survey in Prometheus's text format.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::io::Write;

use logweir_model::Log;
use logweir_peer::FileReport;
use logweir_store::retention::Sums;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::survey::{Survey, lag_bytes};
use crate::call::Call;
use crate::error::Result;

type Labels = Vec<(&'static str, String)>;

/// The metrics of one scrape.
#[derive(Debug, Default)]
struct Metrics {
    families: Vec<Family>,
    /// How many commits there were, and the seconds that they took. `None`: no master answers.
    commits: Option<(u64, f64)>,
}

#[derive(Debug)]
struct Family {
    name: &'static str,
    help: &'static str,
    series: BTreeMap<Labels, u64>,
}

pub fn metrics(call: &Call, out: &mut dyn Write) -> Result<()> {
    let survey = Survey::begin(call).with_masters(call, true).with_totals(call, false);
    // A counter that is not known is left out.
    if call.app.config.api && survey.store_trouble.is_none() {
        out.write_all(crate::watch::counters_text(&call.app).unwrap_or_default().as_bytes())?;
    }
    let mut metrics = Metrics::of(&survey);
    let held = [(Labels::new(), call.app.engine.held_bytes() as u64)];
    metrics.add("read_memory_bytes", "How much of --read-memory queries and tails hold.", held);
    Ok(out.write_all(metrics.into_text().as_bytes())?)
}

impl Metrics {
    fn of(survey: &Survey) -> Metrics {
        let mut metrics = Metrics::default();
        metrics.add_servers_and_agents(survey);
        metrics.add_logs(survey);
        metrics.add_files(survey);
        metrics
    }

    /// Samples with the same labels are added up.
    fn add(
        &mut self,
        name: &'static str,
        help: &'static str,
        samples: impl IntoIterator<Item = (Labels, u64)>,
    ) {
        let mut series = BTreeMap::new();
        for (labels, value) in samples {
            *series.entry(labels).or_default() += value;
        }
        self.families.push(Family { name, help, series });
    }

    fn add_servers_and_agents(&mut self, survey: &Survey) {
        let is_up = survey.store_trouble.is_none() && survey.table_damage.is_none();
        let help = "Whether the store answers, and its own tables are sound.";
        self.add("store_up", help, [(Labels::new(), is_up.into())]);
        // A master may have the address of one that has failed over, which comes later and must not be hidden.
        let masters = super::masters::list(survey).into_iter().map(|master| (master.address, master.up));
        let masters = std::collections::BTreeMap::from_iter(masters);
        let masters = masters.into_iter().map(|(address, is_up)| (vec![("master", address)], is_up.into()));
        self.add("master_up", "Whether the master answers.", masters);
        let agents = survey.agents().filter(|agent| !agent.record.revoked);
        let agents = agents.map(|agent| (vec![("agent", agent.name.into())], agent.is_connected().into()));
        self.add("agent_connected", "Whether the agent is connected to its master.", agents);
        let agents = survey.agents().filter(|agent| agent.is_connected());
        let agents =
            agents.map(|agent| (vec![("agent", agent.name.into())], (!agent.is_unresponsive()).into()));
        self.add("agent_answers", "Whether a connected agent answers. If not, its lag is unknown.", agents);
        let spools = survey.reports().map(|report| (Labels::new(), report.spool_bytes));
        self.add("spool_bytes", "Size of the masters' hourly files.", spools);
        let commits = survey.reports().map(|report| (report.commits, report.commit_seconds));
        self.commits = commits.reduce(|one, other| (one.0 + other.0, one.1 + other.1));
    }

    fn add_logs(&mut self, survey: &Survey) {
        let logs = Vec::from_iter(survey.logs());
        let labels = |log: &Log| vec![("log", log.name.to_string())];
        // A counter that is not known is left out, since a 0 would look like a fall.
        let counts = |count: fn(&Sums) -> u64| {
            logs.iter().filter_map(move |(log, totals)| Some((labels(log), count(&totals.ever?))))
        };
        self.add("events_total", "Events stored.", counts(|sums| sums.events));
        self.add("unparsed_total", "Events that did not fit their format.", counts(|sums| sums.unparsed));
        self.add("gaps_total", "Gap notices stored.", counts(|sums| sums.gaps));
        self.add("log_bytes_total", "Raw bytes stored.", counts(|sums| sums.raw_bytes));
        let damaged = logs.iter().map(|(log, _)| (labels(log), survey.view.damage_of(log.id).count() as u64));
        self.add("damaged_parts", "Stored parts that are known to be damaged.", damaged);
        let held = survey.held();
        let held = logs.iter().map(|(log, _)| (labels(log), held.contains_key(&log.id).into()));
        self.add("log_held", "Whether a master holds the log's agents back.", held);
    }

    fn add_files(&mut self, survey: &Survey) {
        let labels = |log: &Log, agent: &str| vec![("log", log.name.to_string()), ("agent", agent.into())];
        let of_files = |value: fn(&FileReport) -> u64| {
            survey.files().map(move |(log, file)| (labels(log, &file.agent), value(file)))
        };
        self.add("lag_bytes", "Bytes in files that are not stored yet.", of_files(lag_bytes));
        let unreadable = of_files(|file| (file.state == "unreadable").into());
        self.add("unreadable_files", "Files that the agent cannot read.", unreadable);
        let present = survey.files().filter(|(_, file)| !matches!(&*file.state, "deleted" | "missing"));
        let present = HashSet::<_>::from_iter(present.map(|(log, file)| (log.id, &file.agent, &file.path)));
        let streams = survey
            .lanes()
            .flat_map(|(log, lane)| lane.streams.iter().map(move |stream| (log, stream)))
            .filter(|(log, stream)| present.contains(&(log.id, &stream.agent, &stream.path)))
            .map(|(log, stream)| {
                ([labels(log, &stream.agent), vec![("path", stream.path.clone())]].concat(), stream.bytes)
            });
        self.add("stream_bytes_total", "Bytes received since the master started.", streams);
    }

    fn into_text(self) -> String {
        let mut registry = Registry::with_prefix("logweir");
        let mut text = String::new();
        registry.register_collector(Box::new(self));
        text::encode_registry(&mut text, &registry).expect("text can be written to memory");
        text
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        for Family { name, help, series } in &self.families {
            let kind = if name.ends_with("_total") { MetricType::Counter } else { MetricType::Gauge };
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            // Counters too are written as gauges are. The library would add `_total` to their samples alone, as
            // OpenMetrics does, and Prometheus's older format wants it in the TYPE line as well.
            for (labels, value) in series {
                match labels.is_empty() {
                    true => family.encode_gauge(value)?,
                    false => family.encode_family(labels)?.encode_gauge(value)?,
                }
            }
        }
        let help = "Time taken by commits to the store.";
        let mut family = encoder.encode_descriptor("commit_seconds", help, None, MetricType::Histogram)?;
        self.commits.map_or(Ok(()), |(count, seconds)| {
            family.encode_histogram::<NoLabelSet>(seconds, count, &[(f64::INFINITY, count)], None)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::trouble::tests::survey;

    #[test]
    fn a_path_stays_inside_its_label() {
        let text = Metrics::of(&survey(&[], serde_json::json!({ "path": "/a\"} 1\n\\" }))).into_text();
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
