//! A log in each of several formats.

use std::ops::Range;

use logweir_tests::{Cli, append};

use crate::site::Site;

/// Enough for closed runs and an open one.
pub const EVENTS: u32 = 2300;

pub struct Sample {
    pub log: &'static str,
    /// For `logs add`.
    options: &'static str,
    /// It matches some events, by their fields where the format has any.
    pub query: &'static str,
    /// Options for `stats`.
    pub report: &'static str,
    event: fn(u32) -> Vec<u8>,
}

pub const SAMPLES: [Sample; 7] = [
    Sample {
        log: "shop/access",
        options: "--index client",
        query: "client=192.0.2.7 status=500",
        report: "--by status --sum bytes",
        event: |n| {
            let request =
                format!("\"GET /item/{n}?ref={} HTTP/1.1\" {}", n % 9, [200, 404, 500][n as usize % 3]);
            format!(
                "192.0.2.{} - - [01/May/2024:{} +0000] {request} {n} \"-\" \"curl/8.5\"\n",
                n % 50,
                clock(n)
            )
            .into()
        },
    },
    Sample {
        log: "shop/java",
        options: "",
        query: "level=error",
        report: "--by level --every 10m",
        event: |n| {
            let rest = match n % 20 {
                0 => {
                    "ERROR [main] shop.Cart - failed\r\njava.io.IOException: full\r\n\tat shop.Cart.add(Cart.java:7)"
                }
                _ => "INFO [main] shop.Cart - added",
            };
            format!("2024-05-01 {},{:03} {rest}\r\n", clock(n), n % 1000).into()
        },
    },
    Sample {
        log: "json",
        options: "--index user",
        query: "order.id>2250",
        report: "--by user --avg order.id",
        event: |n| {
            let fields = format!(r#""user":"u{}","order":{{"id":{n}}}"#, n % 7);
            format!("{{\"time\":\"2024-05-01T{}Z\",\"level\":\"info\",{fields}}}\n", clock(n)).into()
        },
    },
    Sample {
        log: "syslog",
        options: "--year 2024",
        query: "pid=107",
        report: "--by host",
        event: |n| {
            format!("May  1 {} host{} sshd[{}]: session {n} opened\n", clock(n), n % 3, 100 + n % 40).into()
        },
    },
    Sample {
        log: "container",
        options: "",
        query: "stream=stderr",
        report: "--by stream",
        event: |n| {
            let stream = if n % 25 == 0 { "stderr" } else { "stdout" };
            format!("2024-05-01T{}.000000001Z {stream} F level=info order={n}\n", clock(n)).into()
        },
    },
    Sample {
        log: "custom",
        options: r"--pattern '^(?P<time>\S+) <(?P<queue>\w+)> (?P<message>.*)'",
        query: "queue=q11",
        report: "--by queue",
        event: |n| format!("2024-05-01T{}Z <q{}> job {n}\n", clock(n), n % 30).into(),
    },
    Sample {
        log: "plain",
        options: "--format plain",
        query: "word17",
        report: "",
        event: |n| [format!("no time, word{} and a bad byte ", n % 60).as_bytes(), b"\xff\n"].concat(),
    },
];

impl Sample {
    pub fn append(&self, site: &Site, events: Range<u32>) {
        append(site.agent.path(&self.file()), self.text(events));
    }

    pub fn text(&self, events: Range<u32>) -> Vec<u8> {
        events.flat_map(self.event).collect()
    }

    /// The log must hold its first `count` events, byte for byte.
    #[track_caller]
    pub fn check_download(&self, cli: &Cli, count: u32) {
        let stored = cli.download(self.log);
        let written = self.text(0..count);
        assert!(stored == written, "{}: {} bytes stored, {} written", self.log, stored.len(), written.len());
    }

    fn file(&self) -> String {
        format!("{}.log", self.log)
    }
}

/// Collects [`EVENTS`] events of every sample, with a restart of the server between them: each log then has a
/// finished part and an open one.
pub fn collect(site: &mut Site) {
    for sample in &SAMPLES {
        sample.append(site, 0..EVENTS / 2);
        site.add_log(sample.log, &sample.file(), sample.options);
    }
    site.settle();
    site.stop_agent();
    site.server.stop();
    site.server.start();
    for sample in &SAMPLES {
        sample.append(site, EVENTS / 2..EVENTS);
    }
    site.agent.start();
    site.settle();
}

/// Events are a second apart.
fn clock(event: u32) -> String {
    format!("{:02}:{:02}:{:02}", 10 + event / 3600, event / 60 % 60, event % 60)
}
