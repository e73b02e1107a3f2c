//! Lines that are easy to read wrongly, without any sign that they were.

use logweir_parsers::{Clock, Parsed, Parser};
use serde_json::{Value, json};

use crate::{assert_fields, options, read, time};

#[track_caller]
fn check(line: &str, fields: Value) {
    assert_fields(&read(line).events[0], &fields);
}

#[test]
fn a_client_is_an_address_and_nothing_more() {
    for (head, client, user) in [
        ("[2001:db8::9]:4000 - -", "2001:db8::9", None),
        ("2001:db8::9:80 - -", "2001:db8::9:80", None),
        ("\"192.0.2.7\" - -", "192.0.2.7", None),
        ("shop.test:80 192.0.2.7:4000 - ann", "192.0.2.7", Some("ann")),
        ("192.0.2.7:4000 - ann lee", "192.0.2.7", Some("ann lee")),
        ("\"-\" 192.0.2.7 - -", "192.0.2.7", None),
        ("192.0.2.7 - [192.0.2.8, 192.0.2.9] - ann", "192.0.2.7", Some("ann")),
    ] {
        let line = format!("{head} [09/Mar/2024:10:15:00 +0000] \"GET / HTTP/1.1\" 200 5");
        check(&line, json!({"client": client, "user": user}));
    }
}

#[test]
fn a_level_is_read_on_its_own_scale() {
    for (line, level) in [
        (r#"{"severityNumber":13,"body":{"stringValue":"x"}}"#, Some("warn")),
        (r#"{"levelno":40}"#, Some("error")),
        (r#"{"level":40}"#, Some("warn")),
        (r#"{"level":40,"levelname":"ERROR"}"#, Some("error")),
        (r#"{"t":{"$date":"2024-03-09T10:15:00Z"},"s":"D2"}"#, Some("debug")),
        (r#"{"t":"2024-03-09T10:15:00Z","s":"E"}"#, None),
        (r#"{"error_severity":"LOG"}"#, Some("info")),
    ] {
        check(line, json!({"level": level}));
    }
}

#[test]
fn a_user_cannot_forge_the_address_in_an_ssh_message() {
    let check = |message: &str, fields| check(&format!("Mar  9 10:15:00 web1 sshd[7]: {message}"), fields);
    check(
        "Invalid user a from 10.0.0.1 port 1 from 192.0.2.7 port 22",
        json!({"user": "a from 10.0.0.1 port 1", "client": "192.0.2.7", "port": 22}),
    );
    check(
        "Connection closed by authenticating user root 2001:db8::9 port 22 [preauth]",
        json!({"user": "root", "client": "2001:db8::9"}),
    );
    check("Received disconnect from 192.0.2.7 port 22:11: Bye", json!({"user": null, "client": "192.0.2.7"}));
    check("Server listening on 0.0.0.0 port 22.", json!({"client": null}));
}

#[test]
fn springs_trace_id_is_not_the_thread() {
    let (trace, span) = ("803b448a0489f84084905d3093480352", "3425f23bb2432450");
    let line = |middle: &str| format!("2024-03-09T10:15:00.000Z  INFO {middle} a.b.Cart : saved");
    for middle in
        [format!("7 --- [shop] [exec-1] [{trace}-{span}]"), format!("[shop,{trace},{span}] 7 --- [exec-1]")]
    {
        check(
            &line(&middle),
            json!({"thread": "exec-1", "trace_id": trace, "span_id": span, "logger": "a.b.Cart"}),
        );
    }
    check(&line("7 --- [shop] [main] [      ]"), json!({"thread": "main", "trace_id": null}));
}

#[test]
fn a_number_after_a_time_is_an_offset_only_if_it_stands_alone() {
    for (rest, expected) in
        [("+07 x", "03:15:00"), ("-03: x", "13:15:00"), ("-12.5 C", "10:15:00"), ("+10% load", "10:15:00")]
    {
        assert_eq!(
            time(&read(format!("2024-03-09 10:15:00 {rest}")).events[0]),
            format!("2024-03-09T{expected}Z")
        );
    }
}

#[test]
fn a_zone_is_unknown_unless_it_is_the_logs_own() {
    let unknown = |zone: &str, with: Value, agent_zone| {
        let mut parsed = Parsed::default();
        let line = format!("2024-03-09 10:15:00 {zone} [7] LOG:  x");
        Parser::new(&options(with), "postgres", agent_zone).unwrap().parse(
            line.as_bytes(),
            &mut Clock::default(),
            &mut parsed,
        );
        parsed.unknown_zone()
    };
    assert_eq!(unknown("WIB", json!({}), "UTC"), Some("WIB"));
    assert_eq!(unknown("WIB", json!({}), "Asia/Jakarta"), None);
    assert_eq!(unknown("WIB", json!({"timezone": "+07:00"}), "UTC"), None);
    assert_eq!(unknown("CET", json!({}), "UTC"), None);
}

#[test]
fn csv_may_have_a_title_an_untitled_column_and_padded_rows() {
    let events = read("Report,,,\n,time,level,\n0,2024-03-09 10:15:00,WARN,\n").events;
    assert_eq!(json!(events[2].fields), json!({"time": "2024-03-09 10:15:00", "level": "warn"}));
}

#[test]
fn a_time_is_read_whole() {
    for line in [
        r#"{"date":"2024-03-19","time":"13:15:00"}"#,
        "time=13:15:00 date=2024-03-19",
        r#"{"time":202403191315}"#,
        "2024-03-19 01:15:00 pm [INFO] x",
        "[Nest] 1  - 19/03/2024, 1:15:00 pm   ERROR [App] boom",
        "[12] 2024-03-19 10:15:00 -03 LOG:  x",
    ] {
        assert_eq!(time(&read(line).events[0]), "2024-03-19T13:15:00Z", "{line}");
    }
    check("Mar 19 01:15:00 pm cron[1]: ran", json!({"host": "pm"}));
}

#[test]
fn names_are_told_from_what_stands_beside_them() {
    check("2024-03-09 10:15:01,123 - config - ERROR - c", json!({"level": "error", "logger": "config"}));
    check(
        "2024-03-09 10:15:00 UTC [1] bo@a.test@shop LOG:  x",
        json!({"user": "bo@a.test", "database": "shop"}),
    );
    check("2024-03-09 10:15:00 UTC:2001:db8::1(5341):bo@shop:[1]:LOG:  x", json!({"client": "2001:db8::1"}));
    let pm2 = read("2024-03-09T10:15:00: Error: boom\n2024-03-09T10:15:00:     at x (/a.js:1:1)\n").events;
    assert_eq!([pm2[0].fields.get("level"), pm2[1].fields.get("level")], [Some(&json!("error")), None]);
}

#[test]
fn w3c_lines_keep_their_layout_when_one_as_wide_follows() {
    let events = read(
        "#Fields: date time s-ip c-ip sc-status\n2024-03-09 10:15:00 10.0.0.1 192.0.2.7 500\n\
         #Fields: date time c-ip sc-status sc-bytes\n2024-03-09 10:16:00 192.0.2.8 200 404\n",
    )
    .events;
    assert_fields(&events[1], &json!({"client": "192.0.2.7", "status": 500}));
    assert_fields(&events[3], &json!({"client": "192.0.2.8", "status": 200}));
}
