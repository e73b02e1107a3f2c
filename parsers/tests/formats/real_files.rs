//! Public logs from real software, kept beside the checkout. `tests/run` runs these tests if they are there.

use std::collections::BTreeMap;
use std::path::Path;

use logweir_parsers::PreviewEvent;
use serde_json::{Value, json};

use crate::{assert_fields, assert_variants_parse_alike, read_at, time};

const NOW: &str = "2026-12-25T00:00:00Z";

/// A file, its events, and how many of them do not parse. Its folder is its format.
#[rustfmt::skip]
const FILES: &[(&str, usize, usize)] = &[
    ("access/apache-combined-10k.log", 10_000, 0), ("access/apache-small.log", 5, 0),
    ("access/nginx-shop.log", 1000, 0), ("access/nginx-small.log", 8, 0), ("access/one-bad-line.log", 3, 1),
    ("container/cri-containerd.log", 7, 0), ("container/cri-crio.log", 5, 0),
    ("container/docker-compose.log", 22, 0), ("container/docker-json-file.log", 6, 0),
    ("java/invalid-utf8.log", 1, 0), ("java/kafka-controller.log", 803, 0), ("java/kafka-server.log", 706, 0),
    ("java/spring.log", 20, 0), ("java/tomcat.log", 28, 0),
    // The published results lack the fourth, dated Jul 10.
    ("java/traces.log", 4, 0),
    ("json/bunyan.log", 10, 0), ("json/caddy.log", 4, 0), ("json/ecs.log", 5, 0), ("json/journald.log", 2, 0),
    ("json/prometheus.log", 33, 0), ("json/rust-tracing.log", 5, 0), ("json/truncated.log", 5, 1),
    ("logfmt/grafana.log", 5, 0), ("logfmt/logrus.log", 5, 0),
    ("mail/postfix-deferred.log", 56, 0), ("mail/postfix-mail.log", 2252, 0), ("mail/postfix-mail.log.1", 5282, 0),
    // Thirteen lines are fragments of messages.
    ("mail/postfix-messages.log", 188, 13),
    ("mail/postfix-queue-id-reuse.log", 603, 0), ("mail/postfix-zimbra-amavis.log", 74, 0), ("mail/sendmail.log", 10, 0),
    ("python/cloud-init.log", 1228, 0), ("python/java-python-traces.log", 6, 0),
    ("python/neutron-dhcp-agent.log", 4261, 0), ("python/vdsm.log", 5, 0),
    ("syslog/dst-fallback.log", 10, 0), ("syslog/french-month.log", 1, 0), ("syslog/macos-multiline.log", 7, 0),
    ("syslog/odd-headers.log", 17, 1), ("syslog/out-of-order.log", 13, 0),
    // Events are whole lines, and no line of this file but the first opens a message.
    ("syslog/rfc3164-unframed.log", 1, 0),
    ("syslog/rfc5424-no-pri.log", 3, 0), ("syslog/rfc5424-rsyslog.log", 9, 0),
    ("syslog/ubuntu-syslog.log", 6559, 0), ("syslog/year-rollover.log", 5, 0),
    ("web-error/apache-error.log", 4, 0), ("web-error/nginx-error.log", 6, 0),
];

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/logs");

fn text(name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(Path::new(FOLDER).join(name)).unwrap()).into_owned()
}

fn events(name: &str, with: Value) -> Vec<PreviewEvent> {
    read_at(NOW, text(name), with).events
}

fn json_lines(name: &str) -> Vec<Value> {
    text(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs the public logs"]
fn every_file_is_detected_and_parsed() {
    for &(name, count, unparsed) in FILES {
        let preview = read_at(NOW, text(name), json!({}));
        let failed = preview.events.iter().filter(|event| !event.parsed).count();
        assert_eq!(
            (&*preview.format, preview.events.len(), failed),
            (name.split('/').next().unwrap(), count, unparsed),
            "{name}"
        );
        let timeless = preview.events.iter().filter(|event| event.parsed && event.time_us.is_none()).count();
        assert!(timeless == 0 || name.contains("traces") || name.contains("postfix-messages"), "{name}");
    }
}

#[test]
#[ignore = "needs the public logs"]
fn files_as_people_save_them_parse_the_same() {
    for (name, ..) in FILES {
        let clean: String = text(name).lines().take(300).map(|line| format!("{line}\n")).collect();
        assert_variants_parse_alike(NOW, name, &clean);
    }
}

#[test]
#[ignore = "needs the public logs"]
fn a_sample_may_start_at_any_line() {
    for (name, ..) in FILES.iter().filter(|(_, count, _)| *count > 500) {
        let text = text(name);
        let starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        for start in starts[..starts.len() - 50].iter().step_by(starts.len() / 12) {
            let format = logweir_parsers::detect(&Default::default(), &text.as_bytes()[*start..]);
            assert!(name.starts_with(&format), "{name} from byte {start} is {format}");
        }
    }
}

#[test]
#[ignore = "needs the public logs"]
fn the_apache_log_gives_the_counted_answers() {
    let events = events("access/apache-combined-10k.log", json!({}));
    let tally = |name: &str| {
        let mut counts = BTreeMap::<String, usize>::new();
        events.iter().for_each(|event| {
            *counts.entry(event.fields[name].to_string().replace('"', "")).or_default() += 1
        });
        counts
    };
    let statuses =
        json!({"200": 9126, "206": 45, "301": 164, "304": 445, "403": 2, "404": 213, "416": 2, "500": 3});
    assert_eq!(json!(tally("status")), statuses);
    let (paths, clients) = (tally("path"), tally("client"));
    assert_eq!([paths["/favicon.ico"], paths["/"], paths["/style2.css"]], [807, 575, 546]);
    assert_eq!((clients["66.249.73.135"], clients.len()), (482, 1753));
    assert_eq!(
        events.iter().map(|event| event.fields["bytes"].as_i64().unwrap()).sum::<i64>(),
        2_747_282_740
    );
    let mut times: Vec<String> = events.iter().map(time).collect();
    times.sort();
    assert_eq!(times.iter().filter(|time| time.starts_with("2015-05-18T12")).count(), 120);
    assert_eq!([&times[0], &times[9999]], ["2015-05-17T10:05:00Z", "2015-05-20T21:05:59Z"]);
}

#[test]
#[ignore = "needs the public logs"]
fn published_results_agree() {
    let access = &[
        ("remoteIp", "client"),
        ("requestMethod", "method"),
        ("requestUrl", "path"),
        ("status", "status"),
        ("responseSize", "bytes"),
    ][..];
    let error = &[
        ("client", "client"),
        ("level", "level"),
        ("pid", "pid"),
        ("module", "module"),
        ("server", "server"),
        ("request", "request"),
    ][..];
    let tomcat = &[("module", "thread"), ("source", "logger")][..];
    for (stem, names) in [
        ("access/nginx-small", access),
        ("access/apache-small", access),
        ("web-error/nginx-error", error),
        ("web-error/apache-error", error),
        ("java/tomcat", tomcat),
    ] {
        let (expected, mut compared) = (text(&format!("{stem}.expected.yaml")), 0);
        for (entry, event) in expected.split("\n  - ").skip(1).zip(events(&format!("{stem}.log"), json!({})))
        {
            // Where the other parser found no time, its results are wrong.
            let entry = if entry.contains("timestamp: now") { "" } else { entry };
            for (key, value) in entry.lines().filter_map(|line| line.trim().split_once(": ")) {
                if key == "timestamp" {
                    assert_eq!(
                        time(&event),
                        value.parse::<jiff::Timestamp>().unwrap().to_string(),
                        "{}",
                        event.raw
                    );
                } else if let Some((_, name)) = names.iter().find(|(theirs, _)| *theirs == key) {
                    let ours = event.fields[*name]
                        .as_f64()
                        .map_or(event.fields[*name].to_string(), |number| format!("{number:.1}"));
                    assert_eq!(ours.trim_matches('"'), value.trim_matches('"'), "{}", event.raw);
                    compared += 1;
                }
            }
        }
        assert!(compared > 8, "{stem}");
    }
}

#[test]
#[ignore = "needs the public logs"]
fn postfix_messages_agree_with_published_results() {
    let events = events("mail/postfix-messages.log", json!({}));
    for (event, expected) in events.iter().zip(json_lines("mail/postfix-messages.expected.jsonl")) {
        for (theirs, ours) in
            [("postfix_queueid", "id"), ("postfix_status", "status"), ("postfix_client_ip", "client")]
        {
            let value = &expected["fields"][theirs];
            // A client is read only where a message says "from".
            if !value.is_null() && value != "NOQUEUE" && (ours != "client" || event.fields.contains_key(ours))
            {
                assert_fields(event, &json!({ours: value}));
            }
        }
    }
}

#[test]
#[ignore = "needs the public logs"]
fn sendmail_deliveries_agree_with_published_results() {
    let events = events("mail/sendmail.log", json!({"year": 2016, "timezone": "+09:00"}));
    let deliveries: Vec<_> = events.iter().filter(|event| event.fields.contains_key("status")).collect();
    let expected = json_lines("mail/sendmail.expected.jsonl");
    assert_eq!(deliveries.len(), expected.len());
    let bare = |address: &Value| address.as_str().unwrap().replace(['<', '>'], "");
    for (event, expected) in deliveries.iter().zip(&expected) {
        let to: Vec<String> = expected["to"].as_array().unwrap().iter().map(bare).collect();
        assert_fields(
            event,
            &json!({"id": expected["qid"], "mta": expected["mta"], "to": to.join(","), "dsn": expected["dsn"], "delay": expected["delay_in_sec"]}),
        );
        assert!(
            expected["status_canonical"]
                .as_str()
                .unwrap()
                .starts_with(event.fields["status"].as_str().unwrap())
        );
    }
    assert_eq!(events[1].time_us, expected[0]["time"].as_i64().map(|seconds| seconds * 1_000_000));
    assert_fields(
        &events[1],
        &json!({"from": bare(&expected[0]["from"]), "message_id": bare(&expected[0]["msgid"]), "client": "64.233.187.27"}),
    );
}

#[test]
#[ignore = "needs the public logs"]
fn times_rise_through_a_repeated_hour_and_a_new_year() {
    let dst = events("syslog/dst-fallback.log", json!({"year": 2024, "timezone": "America/Los_Angeles"}));
    assert!(dst.is_sorted_by_key(|event| event.time_us));
    assert_eq!([time(&dst[4]), time(&dst[5])], ["2024-11-03T08:59:14Z", "2024-11-03T09:24:56Z"]);
    let rollover = events("syslog/year-rollover.log", json!({}));
    assert_eq!([time(&rollover[0]), time(&rollover[4])], ["2025-11-03T09:23:38Z", "2026-02-03T09:23:38Z"]);
}
