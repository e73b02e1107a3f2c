//! One event of each layout: its format, time and fields.

use serde_json::{Value, json};

use crate::{assert_fields, read, time};

const T: &str = "2024-01-02T03:04:05Z";
const T_MS: &str = "2024-01-02T03:04:05.678Z";

#[rustfmt::skip]
pub fn cases() -> Vec<(&'static str, &'static str, &'static str, Value)> {
    vec![
        ("access", r#"::1 - - [10/Oct/2000:13:55:36 -0700] "GET /a?b=1 HTTP/1.0" 200 -"#, "2000-10-10T20:55:36Z",
            json!({"client": "::1", "user": null, "path": "/a", "query": "b=1", "status": 200, "bytes": 0})),
        ("access", r#"a.test:443 192.0.2.1 - bo [02/Jan/2024:03:04:05 +0000] "GET / HTTP/2.0" 200 1 "-" "x \"y\"" "192.0.2.7, 192.0.2.8" rt=0.012 uct="0.001" status=1"#, T,
            json!({"vhost": "a.test:443", "client": "192.0.2.1", "user": "bo", "user_agent": r#"x \"y\""#, "forwarded_for": "192.0.2.7, 192.0.2.8", "request_time": 0.012, "uct": 0.001, "status": 200})),
        ("access", r#"192.0.2.1, 192.0.2.2 - - [2024-01-02T04:04:05+01:00] "\x16\x03" 400 0 "-" "-" 0.003"#, T,
            json!({"client": "192.0.2.1", "request": r"\x16\x03", "method": null, "request_time": 0.003})),
        ("web-error", "2024/01/02 03:04:05 [crit] 7#8: *9 stderr: \"a\n#0 b\", client: ::1, server: _, request: \"GET /a, b HTTP/1.1\", host: \"h\"", T,
            json!({"level": "fatal", "pid": 7, "connection": 9, "message": "stderr: \"a\n#0 b\"", "client": "::1", "path": "/a, b", "host": "h"})),
        ("web-error", "[Tue Jan 02 03:04:05.678000 2024] [proxy:error] [pid 1:tid 2] (70007)Timed out: [client 192.0.2.1:5678] AH01075: gave up, referer: http://a/", T_MS,
            json!({"module": "proxy", "thread": 2, "cause": "(70007)Timed out", "client": "192.0.2.1", "code": "AH01075", "message": "AH01075: gave up", "referer": "http://a/"})),
        ("syslog", "Jan  2 03:04:05 h sshd(pam)[12]: error: no\n\tmore", T,
            json!({"host": "h", "program": "sshd(pam)", "pid": 12, "level": "error", "message": "error: no\n\tmore"})),
        ("syslog", "2024-01-02T04:04:05+0100 h kernel: [1.2] usb", T, json!({"program": "kernel", "message": "[1.2] usb", "level": null})),
        ("syslog", "Jan  2 03:04:05 h daemon.warn dns[1]: x", T, json!({"facility": "daemon", "level": "warn", "program": "dns"})),
        ("syslog", r#"Jan  2 03:04:05 h nginx: ::1 - - [02/Jan/2024:03:04:09 +0000] "GET / HTTP/1.1" 200 1"#, T, json!({"program": "nginx"})),
        ("syslog", r#"<163>1 2024-01-02T03:04:05.678Z h app - ID7 [a@1 n="3" s="x\]y"][b@1 host="no"] hi"#, T_MS,
            json!({"facility": "local4", "level": "error", "host": "h", "pid": null, "msgid": "ID7", "n": 3, "s": "x]y", "message": "hi"})),
        ("mail", "Jan  2 03:04:05 mx postfix/smtp[1]: 4T5Xyz0Abcz9sWl: to=<a@b.test>, orig_to=<c@b.test>, relay=x[192.0.2.1]:25, delay=1.5, dsn=2.0.0, status=sent (250 Ok: queued as AB12CD)", T,
            json!({"id": "4T5Xyz0Abcz9sWl", "mta": "mx", "to": "a@b.test", "orig_to": "c@b.test", "relay": "x[192.0.2.1]:25", "delay": 1.5, "dsn": "2.0.0", "status": "sent", "reply": "250 Ok: queued as AB12CD", "queued_as": "AB12CD", "client": null})),
        ("mail", "Jan  2 03:04:05 mx postfix/qmgr[1]: 123456: from=<>, size=9, nrcpt=2 (queue active)", T, json!({"id": "123456", "from": "<>", "size": 9, "nrcpt": 2})),
        ("mail", r#"Jan  2 03:04:05 mx postfix/smtp[1]: AB12CD: to=<"x>, status=sent"@b.test>, dsn=5.1.1, status=bounced (no)"#, T, json!({"status": "bounced"})),
        ("mail", "Jan  2 03:04:05 mx postfix/smtpd[1]: NOQUEUE: reject: RCPT from h[2001:db8::1]: 550 5.1.1 <a@b.test>: unknown; from=<c@d.test> to=<a@b.test> proto=SMTP helo=<h>", T,
            json!({"id": null, "status": "rejected", "client": "2001:db8::1", "from": "c@d.test", "to": "a@b.test", "dsn": "5.1.1", "reply": "550 5.1.1 <a@b.test>: unknown"})),
        ("mail", "Jan  2 03:04:05 mx postfix/smtpd[1]: NOQUEUE: reject_warning: RCPT from h[192.0.2.1]: 553 no; from=<c@d.test> to=<a@b.test>", T, json!({"status": null})),
        ("mail", "Jan  2 03:04:05 mx sm-mta[1]: u31FFPtp032300: to=<a@b.test>,c@b.test, delay=1+00:00:15, dsn=2.0.0, stat=Sent (u31FFPtp032301 Message accepted for delivery)", T,
            json!({"to": "a@b.test,c@b.test", "delay": 86415, "status": "sent", "queued_as": "u31FFPtp032301"})),
        ("mail", "Jan  2 03:04:05 mx sm-mta[1]: u31FFPtp032300: ruleset=check_rcpt, arg1=<a@b.test>, relay=h [192.0.2.1] (may be forged), reject=550 5.7.1 denied", T,
            json!({"to": "a@b.test", "client": "192.0.2.1", "status": "rejected", "reply": "550 5.7.1 denied"})),
        ("mail-yaml", "---\ndate: '20110920013059'\nmta: mx1\nmsg: 'it''s\n  here'\nfromip: 192.0.2.1\nfrom: a@b.test # sender\nrcpts:\n- x@y.test\n- '<w@y.test>'\nuniq: 0012\nsize: 5", "2011-09-20T01:30:59Z",
            json!({"mta": "mx1", "message": "it's here", "client": "192.0.2.1", "from": "a@b.test", "to": "x@y.test,w@y.test", "id": "0012", "size": 5})),
        ("mail-yaml", "--- \n  uniq: \"u\"\n  rcpts: [a@b.test, \"c@b.test\"]\n  msg: |\n    Message-ID: <1@x>\n    from: no\n  date: 20240102030405\n...\n---", T,
            json!({"id": "u", "to": "a@b.test,c@b.test", "message": "Message-ID: <1@x>\nfrom: no", "message_id": "1@x", "from": null})),
        ("java", "2024-01-02T04:04:05.678+01:00  WARN 12 --- [shop] [ exec-1] c.e.Foo   : [x] bad", T_MS,
            json!({"level": "warn", "pid": 12, "thread": "exec-1", "logger": "c.e.Foo", "message": "[x] bad"})),
        ("java", "2024-01-02 03:04:05,678 [main] ERROR a.B - no: way\na.OuterException: x\n\tat a.B.c(B.java:1)\nCaused by: a.InnerError", T_MS,
            json!({"level": "error", "thread": "main", "logger": "a.B", "exception": "a.OuterException"})),
        ("java", "[2024-01-02T03:04:05,678][INFO ][o.e.n.Node   ] [n1] up", T_MS, json!({"level": "info", "logger": "o.e.n.Node", "message": "[n1] up"})),
        ("java", "INFO  [main] 2024-01-02 03:04:05,678 Daemon.java:507 - Host: x", T_MS, json!({"logger": "Daemon.java", "message": "Host: x"})),
        ("java", "24/01/02 03:04:05 INFO SparkContext: up", T, json!({"logger": "SparkContext", "message": "up"})),
        ("java", "240102 030405 148 INFO dfs.Node$A: up", T, json!({"pid": 148, "logger": "dfs.Node$A", "message": "up"})),
        ("java", "Jan 02, 2024 3:04:05 AM org.a.Foo start\nSEVERE: down", T, json!({"level": "error", "logger": "org.a.Foo", "message": "down"})),
        ("java", "E0102 03:04:05.678000  12 server.go:45] down", T_MS, json!({"level": "error", "logger": "server.go:45", "message": "down"})),
        ("python", "2024-01-02 03:04:05,678 - app.db - WARNING - slow - 3s", T_MS, json!({"level": "warn", "logger": "app.db", "message": "slow - 3s"})),
        ("python", "CRITICAL:root:no\nTraceback (most recent call last):\n  f()\nKeyError: 1\n\nAnd then:\n\nTraceback (most recent call last):\n  g()\nValueError", "-",
            json!({"level": "fatal", "logger": "root", "exception": "ValueError"})),
        ("python", "[2024-01-02 03:04:05 +0000] [12] [INFO] up", T, json!({"pid": 12, "message": "up"})),
        ("python", "[2024-01-02 03:04:05,678: INFO/MainProcess] up", T_MS, json!({"thread": "MainProcess", "message": "up"})),
        ("python", "[2024-01-02T03:04:05.678+0000] {task.py:12} INFO - up", T_MS, json!({"logger": "task.py", "message": "up"})),
        ("python", "2024-01-02 03:04:05.678 12 INFO nova.api [req-1a - -] up", T_MS, json!({"request_id": "req-1a", "message": "up"})),
        ("json", r#"{"a": {"b": -1.5e2, "c": [1, "]"], "d": null}, "ts": 1704164645.678, "msg": "\u00e9\ud83d\ude00\n", "level": 50, "n": 12345678901234567890, "ok": true}"#, T_MS,
            json!({"a.b": -150.0, "a.c": r#"[1, "]"]"#, "a.d": null, "message": "é😀\n", "level": "error", "n": "12345678901234567890", "ok": true})),
        ("json", r#"{"msg":"a","message":"b","level":400,"level_name":"ERROR","created":"2001-01-01T00:00:00Z","datetime":"2024-01-02T03:04:05Z"}"#, T, json!({"message": "b", "level": "error"})),
        ("logfmt", r#"t=2024-01-02T03:04:05Z lvl=eror msg="a=\"b\"" empty= n=007 status=503 cached"#, T,
            json!({"level": "error", "message": "a=\"b\"", "empty": null, "n": "007", "status": 503})),
        ("container", "2024-01-02T03:04:05Z stdout P {\"level\":\"error\",\"msg\":\"a\n2024-01-02T03:04:06Z stdout F b\",\"ts\":1e9}", T, json!({"stream": "stdout", "level": "error", "message": "ab"})),
        ("container", r#"{"log":"{\"msg\":\"caf\\u00e9\",\"n\":1}\n","stream":"stderr","time":"2024-01-02T03:04:05Z"}"#, T, json!({"stream": "stderr", "message": "café", "n": 1})),
        ("container", r#"2024-01-02T03:04:05Z stdout F ::1 - - [02/Jan/2024:03:04:09 +0000] "GET / HTTP/1.1" 502 1"#, T, json!({"status": 502})),
        ("container", r#"2024-01-02T03:04:05Z stdout F {"level":"error","cut"#, T, json!({"level": null, "message": r#"{"level":"error","cut"#})),
        ("container", "web-1  | WARNING:root:hot", "-", json!({"service": "web-1", "level": "warn", "message": "hot"})),
        ("plain", "2024-01-02 03:04:05 status installed libc", T, json!({"message": "2024-01-02 03:04:05 status installed libc"})),
        ("plain", "warning: unused variable", "-", json!({"level": null})),
    ]
}

#[test]
fn each_layout_is_detected_and_read() {
    for (format, text, at, fields) in cases() {
        let preview = read(text);
        assert_eq!((&*preview.format, preview.events.len()), (format, 1), "{text}");
        assert_eq!(time(&preview.events[0]), at, "{text}");
        assert_fields(&preview.events[0], &fields);
        assert_eq!(read(format!("{text}\n").repeat(30)).format, format, "many of {text}");
    }
}

#[test]
fn a_long_line_that_a_runtime_cut_is_whole_again() {
    let line = json!({"level": "warn", "msg": "é\"".repeat(25_000), "last": 1}).to_string() + "\n";
    let characters: Vec<char> = line.chars().collect();
    let pieces = || characters.chunks(16_384).map(String::from_iter);
    let docker = pieces().map(|log| json!({"log": log, "stream": "stdout", "time": T}).to_string() + "\n");
    let cri = pieces().map(|log| match log.ends_with('\n') {
        true => format!("{T} stdout F {log}"),
        false => format!("{T} stdout P {log}\n"),
    });
    for text in [String::from_iter(docker), String::from_iter(cri)] {
        let events = read(text.repeat(2)).events;
        assert_eq!(events.len(), 2);
        assert_fields(&events[1], &json!({"level": "warn", "message": "é\"".repeat(25_000), "last": 1}));
    }
}
