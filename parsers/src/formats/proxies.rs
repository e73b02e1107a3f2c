//! The access logs of proxies and load balancers.

use super::lines::{Lines, lines};
use super::{Format, Keys, STRONG, access, application, has, syslog};
use crate::sink::FieldSink;

const REQUESTS: Format =
    Format { keys: Keys::Named, tallied: &["status", "method"], summed: &["bytes"], ..Format::BASE };

/// `option httplog` and `option tcplog`, within syslog or on their own.
pub static HAPROXY: Format = Format {
    name: "haproxy",
    keys: Keys::Open(&[
        "level",
        "message",
        "host",
        "program",
        "pid",
        "facility",
        "msgid",
        "client",
        "method",
        "path",
        "query",
        "protocol",
        "status",
        "bytes",
        "request_time",
        "frontend",
        "backend",
        "server",
        "termination",
        "queue_time",
        "connect_time",
        "upstream_time",
    ]),
    boundary: logweir_model::Boundary::Indented,
    parse: parse_haproxy,
    weight: |line, parsed| has(line, parsed, "frontend") * STRONG,
    refines: Some("syslog"),
    ..REQUESTS
};

macro_rules! haproxy_start {
    () => {
        r"^(?<client>\S+):\d+ \[(?<time>[^\]]+)\] (?<frontend>[^ ~]+)~? (?<backend>[^ /]+)/(?<server>\S+) "
    };
}

static HAPROXY_REQUEST: Lines = Lines::new(
    &[
        concat!(
            haproxy_start!(),
            r"-?\d+/(?<queue_time_ms>-?\d+)/(?<connect_time_ms>-?\d+)/(?<upstream_time_ms>-?\d+)/\+?(?<request_time_ms>\d+) ",
            r#"(?<status>-?\d+) \+?(?<bytes>\d+) \S+ \S+ (?<termination>\S{4}) [\d/+]+ [\d/]+ "#,
            r#"(?:\{(?<request_headers>[^}]*)\} )?(?:\{(?<response_headers>[^}]*)\} )?"(?<request>[^"\n]*)"#
        ),
        concat!(
            haproxy_start!(),
            r"(?<queue_time_ms>-?\d+)/(?<connect_time_ms>-?\d+)/\+?(?<request_time_ms>\d+) \+?(?<bytes>\d+) (?<termination>\S\S) "
        ),
        r"^(?<client>\S+):\d+ \[(?<time>[^\]]+)\] (?<frontend>[^ /]+)/\S+: (?<cause>.+)",
    ],
    &[],
);

fn parse_haproxy(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let Some(line) = syslog::read(text, sink) else {
        return parse_bare_haproxy(text, sink) || application::parse(text, sink);
    };
    // HAProxy's own time has no zone.
    let exact = sink.stamp.filter(|stamp| stamp.offset_s.is_some());
    HAPROXY_REQUEST.parse(line.message, sink);
    sink.stamp = exact.or(sink.stamp);
    true
}

pub fn parse_bare_haproxy(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    HAPROXY_REQUEST.parse(text, sink)
}

/// The default format, and Istio's longer one. Envoy's own messages may stand between them.
pub static ENVOY: Format = Format {
    name: "envoy",
    parse: |text, sink| parse_envoy_request(text, sink) || application::parse(text, sink),
    weight: |line, parsed| has(line, parsed, "bytes_received") * STRONG,
    ..REQUESTS
};

pub fn parse_envoy_request(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    ENVOY_REQUEST.parse(text, sink)
}

static ENVOY_REQUEST: Lines = Lines::new(
    &[concat!(
        r#"^\[(?<time>[^\]]+)\] "(?<request>[^"]*)" (?<status>\d+) (?<flags>\S+) (?:(?<details>\S+) \S+ "(?<cause>[^"]*)" )?"#,
        r#"(?<bytes_received>\d+) (?<bytes>\d+) (?<request_time_ms>\d+) (?<upstream_time_ms>\S+) "#,
        r#""(?<forwarded_for>(?<client>[^",]*)[^"]*)" "(?<user_agent>.*)" "(?<request_id>[^"]*)" "(?<vhost>[^"]*)" "#,
        r#""(?<upstream>[^"]*)"(?: (?<cluster>\S+) \S+ \S+ (?<client_2>\S+))?"#
    )],
    &[],
);

/// The combined format, with a count, a router, a server and a duration after it.
pub static TRAEFIK: Format = Format {
    name: "traefik",
    parse: |text, sink| {
        static END: Lines = Lines::new(
            &[
                r#"" (?<request_count>\d+) "(?<router>[^"]*)" "(?<upstream>[^"]*)" (?<request_time_ms>\d+)ms$"#,
            ],
            &[],
        );
        let fits = access::parse(text, sink);
        END.parse(text, sink);
        fits
    },
    weight: |line, parsed| has(line, parsed, "request_count") * STRONG,
    refines: Some("access"),
    ..REQUESTS
};

/// Application and Classic Load Balancers. The classic kind has no type in front, and no trace id.
pub static ALB: Format = Format {
    name: "alb",
    parse: lines!([concat!(
        r"^(?:(?<type>[a-z0-9]+) )?(?<time>\d{4}-\S+Z) (?<balancer>\S+) (?<client>\S+):\d+ (?<upstream>\S+) ",
        r"(?<request_time_sum>\S+ (?<upstream_time_sum>\S+) \S+) (?<status>\S+) (?<upstream_status>\S+) ",
        r#"(?<bytes_received>\d+) (?<bytes>\d+) "(?<request>[^"]*)"(?: "(?<user_agent>(?:[^"\\]|\\.)*)")?"#,
        r#"(?: (?<cipher>\S+) (?<tls>\S+))?(?: (?<target_group>\S+) "(?<request_id>[^"]*)")?"#
    )]),
    ..REQUESTS
};
