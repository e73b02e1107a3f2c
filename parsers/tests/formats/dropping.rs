//! `--drop`

use logweir_parsers::Parser;

#[track_caller]
fn check(format: &str, fields: &[&str], event: &str, expected: &str) {
    let fields: Vec<String> = fields.iter().map(|field| field.to_string()).collect();
    let parser = Parser::new(&Default::default(), format, "").unwrap();
    let dropped = parser.drop_fields(event.as_bytes(), &fields);
    assert_eq!(String::from_utf8_lossy(&dropped), expected);
    assert_eq!(parser.drop_fields(&dropped, &fields), dropped, "dropping twice changes nothing more");
}

#[test]
fn a_dropped_value_leaves_a_well_formed_event() {
    check(
        "access",
        &["client", "query", "user_agent"],
        "::1 - - [02/Jan/2024:03:04:05 +0000] \"GET /a?t=1 HTTP/1.1\" 200 1 \"r\" \"x y\"\r\n",
        "- - - [02/Jan/2024:03:04:05 +0000] \"GET /a?- HTTP/1.1\" 200 1 \"r\" \"-\"\r\n",
    );
    check(
        "json",
        &["user", "message"],
        r#"{"user":{"a":"\"","b":[1]},"username":1,"msg":"m","user":2}"#,
        r#"{"user":{"a":null,"b":null},"username":1,"msg":null,"user":null}"#,
    );
    check("logfmt", &["a"], r#"a="x y" b=1"#, "a= b=1");
    check(
        "mail",
        &["to"],
        "Jan  2 03:04:05 h sendmail[1]: AB12CD: to=<a@b>,<c@d>, stat=Sent",
        "Jan  2 03:04:05 h sendmail[1]: AB12CD: to=-, stat=Sent",
    );
    check("mail-yaml", &["to"], "uniq: 1\nrcpts:\n- a@b\n- c@d\nmta: m\n", "uniq: 1\nrcpts:\n-\nmta: m\n");
    check("json", &["a"], r#"{"a":"cut"#, r#"{"a":"cut"#);
}

#[test]
fn a_value_is_dropped_from_within_a_containers_pieces() {
    let docker = |log: &str| {
        format!("{{\"log\":\"{log}\",\"stream\":\"stdout\",\"time\":\"2024-01-02T03:04:05Z\"}}\n")
    };
    check(
        "container",
        &["token"],
        &(docker(r#"{\"a\":\"\u00e9\",\"token\":\"sec"#) + &docker(r#"ret\",\"b\":1}\n"#)),
        &(docker(r#"{\"a\":\"\u00e9\",\"token\":null"#) + &docker(r#",\"b\":1}\n"#)),
    );
}

#[test]
fn extra_fields_can_be_dropped() {
    check(
        "access",
        &["request_time", "token"],
        r#"::1 - - [02/Jan/2024:03:04:05 +0000] "GET / HTTP/1.1" 200 1 "-" "-" rt=0.5 token="s""#,
        r#"::1 - - [02/Jan/2024:03:04:05 +0000] "GET / HTTP/1.1" 200 1 "-" "-" rt=- token="-""#,
    );
}

#[test]
fn values_are_dropped_from_each_event_of_an_interleaved_stretch() {
    let stretch = |lines: [&str; 3]| lines.map(|line| format!("2024-01-02T03:04:05Z {line}\n")).concat();
    check(
        "container",
        &["token"],
        &stretch([r#"stdout P {"token":"sec"#, r#"stderr F {"token":"x"}"#, r#"stdout F ret","b":1}"#]),
        &stretch([r#"stdout P {"token":null"#, r#"stderr F {"token":null}"#, r#"stdout F ,"b":1}"#]),
    );
}
