//! Patterns, servers' format strings, keys, and the refusal of bad options.

use logweir_parsers::{Clock, Parsed, Parser, Wanted, check};
use serde_json::{Value, json};

use crate::{NOW, assert_fields, options, read_at, time};

#[track_caller]
fn check_line(with: Value, line: &str, fields: Value) {
    let events = read_at(NOW, format!("{line}\nnonsense"), with).events;
    assert_fields(&events[0], &fields);
    assert_eq!(time(&events[0]), "2024-01-02T03:04:05Z");
    assert!(!events[1].parsed);
}

#[test]
fn nginx_formats_name_the_fields() {
    check_line(
        json!({"log_format": "log_format timed escape=default '$remote_addr - $remote_user [$time_local] '\n  '\"$request\" $status $body_bytes_sent $upstream_addr $request_time $request_id $bytes_sent';"}),
        r#"::1 - a b [02/Jan/2024:03:04:05 +0000] "GET /\"a?b HTTP/1.1" 502 7 x:1, y:2 : z:3 0.250 0012 99"#,
        json!({"user": "a b", "path": "/\"a", "status": 502, "bytes": 7, "upstream_addr": "x:1, y:2 : z:3", "request_time": 0.25, "request_id": "0012", "bytes_sent": 99}),
    );
    check_line(
        json!({"log_format": "${msec}|$scheme://$host$uri$is_args$args|$status"}),
        "1704164645.000|https://a.test/b?c|200",
        json!({"scheme": "https", "vhost": "a.test", "path": "/b", "query": "c"}),
    );
}

#[test]
fn apache_formats_name_the_fields() {
    check_line(
        json!({"log_format": r#"LogFormat "%v:%p %h %l %u %t \"%r\" %>s %O \"%{User-Agent}i\" %D %{X-Request-ID}i" timed"#}),
        r#"a.test:80 ::1 - - [02/Jan/2024:04:04:05 +0100] "GET / HTTP/1.1" 200 7 "x y" 1500 r1"#,
        json!({"vhost": "a.test", "port": 80, "client": "::1", "user_agent": "x y", "request_time": 0.0015, "request_id": "r1"}),
    );
    check_line(
        json!({"log_format": "%{%d.%m.%Y %H:%M:%S}t %m %U%q %b 100%%"}),
        "02.01.2024 03:04:05 GET /a?b - 100%",
        json!({"method": "GET", "path": "/a", "query": "b", "bytes": 0}),
    );
}

#[test]
fn a_format_string_is_read_as_its_server_means_it() {
    check_line(
        json!({"log_format": r#"$time_iso8601 $uri $status "$http_user_agent" "$request_body""#}),
        r#"2024-01-02T03:04:05Z /my cart 200 "a \x22b\x22 \xC3\xA9" "{\"a\":\"\u00e9\"}""#,
        json!({"path": "/my cart", "status": 200, "user_agent": "a \"b\" é", "request_body": "{\"a\":\"é\"}"}),
    );
    for format in
        [r#"CustomLog "logs/access log" "%>s %t %s" "expr=true""#, r#"CustomLog /var/log/a "%>s %t %s""#]
    {
        let line = "500 [02/Jan/2024:03:04:05 +0000] 200";
        check_line(json!({"log_format": format}), line, json!({"status": 500, "first_status": 200}));
    }
    check_line(
        json!({"log_format": "%{%Y-%m-%d}t %{%T}t%{%z}t %h"}),
        "2024-01-02 04:04:05+0100 [::1]:80",
        json!({"client": "::1"}),
    );
}

#[test]
fn a_pattern_adds_fields_to_a_formats_message() {
    let events = |format, text| {
        read_at(NOW, text, json!({"format": format, "pattern": r"^order (?<order>\d+) by (?<thread>\w+)"}))
            .events
    };
    let java = events(
        "java",
        "2024-01-02 03:04:05 WARN [main] a.B - order 7 by ann\n\tat a.B.c(B.java:1)\nINFO other\n",
    );
    assert_eq!((java.len(), &*time(&java[0])), (2, "2024-01-02T03:04:05Z"));
    assert_fields(&java[0], &json!({"order": 7, "thread": "main", "level": "warn"}));
    assert_fields(&java[1], &json!({"order": null, "message": "other"}));
    assert_fields(
        &events("json", r#"{"msg":"order 8 by bo \"x\""}"#)[0],
        &json!({"order": 8, "thread": "bo"}),
    );

    let parser =
        Parser::new(&options(json!({"format": "syslog", "pattern": r"card (?<card>\d+)"})), "", "").unwrap();
    let dropped = parser.drop_fields(b"Jan  2 03:04:05 web1 pay: card 4242 ok", &["card".into()]);
    assert_eq!(&*dropped, b"Jan  2 03:04:05 web1 pay: card - ok");
}

#[test]
fn a_pattern_names_the_fields() {
    check_line(
        json!({"pattern": r"^(?P<time>\S+ \S+) (?P<level>\w) (?P<n>\d+) (?P<msg>.*)", "time_format": "%m/%d/%Y %H:%M:%S"}),
        "01/02/2024 03:04:05 W 12 café",
        json!({"level": "warn", "n": 12, "message": "café"}),
    );
    let with = json!({"pattern": r"^> (?P<message>.*)", "multiline_start": "^>"});
    let events = read_at(NOW, "> a\nb\n> c\n", with).events;
    assert_eq!(Vec::from_iter(events.iter().map(|event| &event.fields["message"])), ["a\nb", "c"]);
}

#[test]
fn the_key_is_the_chosen_field_or_the_level_or_the_status() {
    let key = |with: Value, line: &str| {
        let (parser, mut parsed) = (Parser::new(&options(with), "json", "").unwrap(), Parsed::default());
        parser.parse_wanted(line.as_bytes(), &Wanted::default(), &mut Clock::default(), &mut parsed);
        (String::from_utf8(parsed.key(line.as_bytes()).to_vec()).unwrap(), parsed.is_error())
    };
    assert_eq!(key(json!({}), r#"{"status":200,"level":"SEVERE"}"#), ("error".into(), true));
    assert_eq!(key(json!({}), r#"{"status":503}"#), ("503".into(), true));
    assert_eq!(key(json!({}), "{}"), ("-".into(), false));
    assert_eq!(key(json!({"key": "a.b"}), r#"{"a":{"b":7}}"#).0, "7");
    assert_eq!(key(json!({"key": "a"}), &format!(r#"{{"a":"{}"}}"#, "€".repeat(40))).0, "€".repeat(10));
}

#[test]
fn bad_options_are_refused_by_name() {
    for (with, message) in [
        (json!({"format": "xml"}), "unknown format"),
        (json!({"log_format": "%h", "pattern": "a"}), "conflict"),
        (json!({"format": "json", "pattern": "("}), "bad --pattern"),
        (json!({"format": "json", "log_format": "%h"}), "describes access logs"),
        (json!({"pattern": "("}), "bad --pattern"),
        (json!({"pattern": r"(\w{999}){999}"}), "bad --pattern"),
        (json!({"pattern": "(?P<a>.)", "key": "b"}), "not a field"),
        (json!({"log_format": "combined"}), "no variables"),
        (json!({"log_format": "%h %Z"}), "%Z is not"),
        (json!({"log_format": "$status$pid"}), "nothing divides $pid"),
        (json!({"multiline_start": "["}), "bad --multiline-start"),
        (json!({"time_format": "yyyy-MM-dd"}), "bad --time-format"),
        (json!({"timezone": "Mars/Base"}), "unknown time zone"),
        (json!({"year": 24}), "out of range"),
        (json!({"encoding": "none"}), "unknown encoding"),
    ] {
        let error = check(&options(with)).unwrap_err().0;
        assert!(error.contains(message), "{error}");
    }
}
