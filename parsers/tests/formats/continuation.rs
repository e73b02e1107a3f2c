//! Events that are cut between frames.

use logweir_model::{Flags, Level};
use logweir_parsers::{Clock, Continuation, Parsed, Parser, Wanted};
use serde_json::{Value, json};

const ARRIVAL_MS: u64 = 1_718_452_800_000;
/// 2024-01-02T03:04:05Z
const TIME_US: i64 = 1_704_164_645_000_000;
const JAVA: &str = "2024-01-02 03:04:05 WARN [main] a.B - failed\njava.io.IOException: x\n";
const FRAME: &str = "\tat a.B.c(B.java:1)\n";
const SYSLOG: &str = "<11>Jan  2 03:04:05 host a[1]: failed\n";
const YAML: &str = "---\ndate: '20240102030405'\nuniq: 1\n";
const ACCESS: &str = "::1 - - [02/Jan/2024:03:04:05 +0000] \"GET / HTTP/1.1\" 200 1\n";

fn parser(format: &str) -> Parser {
    Parser::new(&Default::default(), format, "UTC").unwrap()
}

/// What is made of the last of `frames`. A frame without a line end was cut by its sender.
fn follow(format: &str, frames: &[&str]) -> Continuation {
    let mut last = Continuation::default();
    let mut was_cut = false;
    for frame in frames {
        last = parser(format).continuation(&last.open, frame.as_bytes(), was_cut, ARRIVAL_MS);
        was_cut = !frame.ends_with('\n');
    }
    last
}

/// `expected` has the line and the level of each rest in the last frame.
#[track_caller]
fn check(format: &str, frames: &[&str], expected: &[(u32, Option<Level>)]) {
    let rests = follow(format, frames).rests;
    assert_eq!(Vec::from_iter(rests.iter().map(|rest| (rest.line, rest.level))), expected);
    assert!(rests.iter().all(|rest| rest.time_us == Some(TIME_US)), "{rests:?}");
}

#[test]
fn a_rest_takes_the_time_and_level_of_its_event() {
    let warn = Some(Level::Warn);
    check("java", &[JAVA, FRAME], &[(0, warn)]);
    check("java", &[JAVA, FRAME, "\n", FRAME, "Caused by: a.BError\n"], &[(0, warn)]);
    check("java", &[JAVA, "\tat a.B", ".c(B.java:1)\n"], &[(0, warn)]);
    check("java", &[JAVA, "\nDuring handling of the above exception:\n"], &[(1, warn)]);
    check(
        "java",
        &[JAVA, &[FRAME, &JAVA.replace("WARN", "INFO")].concat(), FRAME],
        &[(0, Some(Level::Info))],
    );
    check("java", &["Jan 02, 2024 3:04:05 AM a.B c\n", "SEVERE: x\n", FRAME], &[(0, Some(Level::Error))]);
    check("syslog", &[SYSLOG, "  more\n"], &[(0, Some(Level::Error))]);
    check("mail-yaml", &[YAML, "from: a@b\n"], &[(0, None)]);
    check("logfmt", &["time=2024-01-02T03:04:05Z level=warn a=b", "c\n"], &[(0, warn)]);
}

#[test]
fn a_new_event_is_no_rest() {
    check("java", &[JAVA, JAVA], &[]);
    check("java", &[JAVA, FRAME, "java.lang.IllegalStateException: bare\n"], &[]);
    check("java", &[JAVA, "KeyError: 'a'\n", "Traceback (most recent call last):\n"], &[]);
    check("mail-yaml", &[YAML, "---\n"], &[]);
    check("mail-yaml", &[&[YAML, "---\n"].concat(), "uniq: 2\n"], &[]);
    check("access", &[ACCESS, "  does not parse\n"], &[]);
    check("syslog", &["does not parse\n", "nor does this\n"], &[]);
}

#[test]
fn a_full_frame_that_ended_with_its_event_leaves_no_flag() {
    let open = follow("java", &[JAVA]).open;
    let continued =
        |text: &str| parser("java").continuation(&open, text.as_bytes(), true, ARRIVAL_MS).continued;
    assert!(continued(FRAME));
    assert!(!continued(JAVA));
    assert!(follow("json", &["{\"a\":\"cut", " here\"}\n"]).continued);
}

#[test]
fn each_stream_of_a_container_goes_on_by_itself() {
    let cri =
        |lines: &[&str]| String::from_iter(lines.iter().map(|line| format!("2024-01-02T03:04:05Z {line}\n")));
    let head = cri(&["stdout P ERROR a", "stderr P WARN x"]);
    let (error, warn) = (Some(Level::Error), Some(Level::Warn));
    check("container", &[&head, &cri(&["stderr F y", "stderr F z", "stdout F b"])], &[(2, error), (0, warn)]);
    check("container", &[&head, &cri(&["stderr F y"]), &cri(&["stderr F z", "stdout F b"])], &[(1, error)]);
    check("container", &[&head, &cri(&["stdout F b"]), &cri(&["stdout F c"])], &[]);
}

#[test]
fn a_rest_keeps_its_own_fields_beside_the_level() {
    let fields = |format: &str, level, text: &str| {
        let mut parsed = Parsed::default();
        parser(format).parse_flagged(
            text.as_bytes(),
            Flags::rest(level),
            &Wanted::all(),
            &mut Clock::default(),
            &mut parsed,
        );
        assert!(parsed.is_parsed());
        Value::from(parsed.to_json(text.as_bytes()))
    };
    assert_eq!(fields("java", Some(Level::Warn), FRAME), json!({"level": "warn", "message": FRAME.trim()}));
    assert_eq!(fields("syslog", Some(Level::Error), " more\n"), json!({"level": "error", "message": "more"}));
    assert_eq!(fields("mail-yaml", None, "from: a@b\n"), json!({"from": "a@b"}));
}
