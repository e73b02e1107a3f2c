//! What `auto` makes of a file, whole and as it grows.

use logweir_model::FormatOptions;
use logweir_parsers::{Detection, detect};

use crate::fixtures::{built_in_formats, fixture};

const JSON: &str = "{\"a\":1}\n";
const POSTFIX: &str = "Jan  2 03:04:05 mx postfix/qmgr[1]: AB12CD: removed\n";
const CRON: &str = "Jan  2 03:04:05 mx cron[1]: ran\n";
const JAVA: &str = "2024-01-02 03:04:05 WARN [main] a.B - x\n";
const FRAME: &str = "\tat a.B.c(B.java:1)\n";

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(detect(&FormatOptions::default(), text.as_bytes()), expected, "{text}");
}

#[test]
fn a_format_needs_good_evidence() {
    check(&(CRON.repeat(9) + POSTFIX), "syslog");
    check(&(CRON.repeat(2) + POSTFIX), "mail");
    check(&("prose\n".repeat(20) + JAVA), "plain");
    check(&(FRAME.repeat(500) + JAVA), "java");
    check(&(JSON.repeat(3) + "java.lang.Error\n" + &FRAME.repeat(100)), "json");
    check(&("# comment\n".repeat(500) + JSON), "json");
    check(&format!("{{\"a\":\"{}\"}}\n", "x".repeat(200_000)), "json");
    check("Hello, world, again\nand so on\nand on\nand on\n", "plain");
    check(&format!(" {JSON}"), "json");
    check("", "plain");
}

#[test]
fn only_the_first_two_hundred_lines_vote() {
    check(&(JAVA.repeat(200) + &JSON.repeat(1000)), "java");
    check(&("prose\n".repeat(133) + &JSON.repeat(67)), "json");
    check(&("prose\n".repeat(134) + &JSON.repeat(1000)), "plain");
}

#[test]
fn a_file_has_its_streams_format_until_it_shows_its_own() {
    let format = |inherited, text: &str| {
        let mut detection = Detection::default();
        detection.add(&FormatOptions::default(), text.as_bytes());
        detection.inherit(&FormatOptions::default(), inherited);
        detection.format
    };
    assert_eq!(format("java", "  order=77 user=ann\n  order=78 user=bob\n"), "java");
    assert_eq!(format("java", "order=77 user=ann\n"), "java");
    assert_eq!(format("java", "Caused by: a.BError\n"), "java");
    assert_eq!(format("syslog", &FRAME.repeat(50)), "syslog");
    assert_eq!(format("syslog", &["  {\"a\":1}\n".repeat(50), CRON.into()].concat()), "syslog");
    assert_eq!(format("java", "{\"msg\":\"a new format\"}\n"), "json");
    assert_eq!(format("mail-yaml", CRON), "syslog");
    assert_eq!(format("java", "level=info msg=new\n"), "logfmt");
    assert_eq!(format("json", &"prose\n".repeat(200)), "plain");
}

#[test]
fn a_file_gets_one_format_however_its_lines_arrive() {
    let options = FormatOptions::default();
    let samples = Vec::from_iter(built_in_formats().map(|format| fixture(format, "log")));
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let piece = |_| random.choice(&samples).unwrap().repeat(random.usize(1..30));
        let text = String::from_iter((0..3).map(piece));
        let mut lines = &Vec::from_iter(text.split_inclusive('\n'))[..];
        let mut detection = Detection::default();
        while !lines.is_empty() {
            let frame = lines.split_off(..random.usize(1..=lines.len().min(40))).unwrap();
            detection.add(&options, frame.concat().as_bytes());
            // As when the master restarts.
            detection.votes = serde_json::from_value(serde_json::json!(detection.votes)).unwrap();
        }
        assert_eq!(detection.format, detect(&options, text.as_bytes()), "seed {seed}");
    }
}
