//! Times that leave something out.

use serde_json::{Value, json};

use crate::{NOW, read_at, time};

#[track_caller]
fn check(now: &str, with: Value, cases: &[(&str, &str)]) {
    let text: String = cases.iter().map(|(written, _)| format!("{written} host app[1]: x\n")).collect();
    let found: Vec<String> = read_at(now, text, with).events.iter().map(time).collect();
    assert_eq!(found, Vec::from_iter(cases.iter().map(|(_, instant)| *instant)));
}

#[test]
fn a_date_without_a_year_is_the_latest_that_is_not_ahead() {
    check(NOW, json!({}), &[("Jun 16 11:00:00", "2024-06-16T11:00:00Z")]);
    check(NOW, json!({}), &[("Jun 16 13:00:00", "2023-06-16T13:00:00Z")]);
    check("2027-06-01T00:00:00Z", json!({}), &[("Feb 29 01:00:00", "2024-02-29T01:00:00Z")]);
    check(
        "2024-12-31T23:00:00Z",
        json!({"timezone": "+09:00"}),
        &[("Jan  1 07:00:00", "2024-12-31T22:00:00Z")],
    );
}

#[test]
fn a_new_year_within_a_file_is_followed() {
    let cases = [("Dec 20 23:59:59", "2023-12-20T23:59:59Z"), ("Jan  1 00:00:00", "2024-01-01T00:00:00Z")];
    check(NOW, json!({}), &cases);
    check("2024-12-25T00:00:00Z", json!({}), &cases);
    check("2030-01-01T00:00:00Z", json!({"year": 2023}), &cases);
    // A device that boots with no clock does not move what was written just before.
    let booted = [("Dec 20 23:59:59", "2024-12-20T23:59:59Z"), cases[1]];
    check("2024-12-21T00:00:00Z", json!({}), &booted);
}

#[test]
fn the_repeated_hour_is_told_by_order_or_by_arrival() {
    let paris = || json!({"timezone": "Europe/Paris"});
    let cases = [
        ("Oct 29 02:10:00", "2023-10-29T00:10:00Z"),
        ("Oct 29 02:50:00", "2023-10-29T00:50:00Z"),
        ("Oct 29 02:49:59", "2023-10-29T00:49:59Z"),
        ("Oct 29 02:05:00", "2023-10-29T01:05:00Z"),
        ("Oct 29 02:55:00", "2023-10-29T01:55:00Z"),
        ("Oct 29 03:00:00", "2023-10-29T02:00:00Z"),
    ];
    check(NOW, paris(), &cases);
    check("2023-10-29T00:30:01Z", paris(), &[("Oct 29 02:30:00", "2023-10-29T00:30:00Z")]);
    check("2023-10-29T01:30:01Z", paris(), &[("Oct 29 02:30:00", "2023-10-29T01:30:00Z")]);
}

#[test]
fn a_time_that_cannot_be_is_no_time() {
    let cases = [
        ("2024-06-17T00:00:00Z", "-"),
        ("2023-02-29T00:00:00Z", "-"),
        ("1971-01-01T00:00:00Z", "1971-01-01T00:00:00Z"),
    ];
    check(NOW, json!({}), &cases);
}

#[test]
fn common_spellings_agree_with_the_calendar() {
    let spellings = [
        "%Y-%m-%dT%H:%M:%S%:z",
        "%Y/%m/%d %H:%M:%S %z",
        "%d/%b/%Y:%H:%M:%S %z",
        "%d-%^b-%Y %H:%M:%S%z",
        "%a, %d %b %Y %H:%M:%S %z",
        "%B %-d, %Y %-I:%M:%S %p %z",
        "%d.%m.%Y %H:%M:%S %z",
        "%s",
    ];
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let instant = jiff::Timestamp::from_second(random.i64(100_000_000..1_700_000_000)).unwrap();
        let offset = jiff::tz::Offset::from_seconds(random.i32(-48..56) * 900).unwrap();
        let written = instant.to_zoned(offset.to_time_zone()).strftime(random.choice(spellings).unwrap());
        let line = format!(r#"{{"time":"{written}"}}"#);
        let events = read_at(NOW, &line, json!({"format": "json"})).events;
        assert_eq!(time(&events[0]), instant.to_string(), "seed {seed}: {line}");
    }
}

#[track_caller]
fn check_application(cases: &[(&str, &str)]) {
    let text: String = cases.iter().map(|(written, _)| format!("{written} INFO started\n")).collect();
    let found: Vec<String> = read_at(NOW, text, json!({"format": "java"})).events.iter().map(time).collect();
    assert_eq!(found, Vec::from_iter(cases.iter().map(|(_, instant)| *instant)));
}

#[test]
fn the_day_is_told_from_the_month_only_by_evidence() {
    check_application(&[("03/04/2024 10:00:00", "-"), ("03/03/2024 10:00:00", "2024-03-03T10:00:00Z")]);
    check_application(&[
        ("03/12/2024 10:00:00", "2024-03-12T10:00:00Z"),
        ("3/13/2024 1:00:00 PM", "2024-03-13T13:00:00Z"),
    ]);
    check_application(&[
        ("13-03-2024 10:00:00", "2024-03-13T10:00:00Z"),
        ("01-04-2024 10:00:00", "2024-04-01T10:00:00Z"),
    ]);
    for written in ["03/04/2024 10:00:00", "04/03/2024 10:00:00"] {
        check("2024-04-03T10:00:01Z", json!({}), &[(written, "2024-04-03T10:00:00Z")]);
    }
}

#[test]
fn rarer_dates_and_named_zones_are_read() {
    check_application(&[
        ("2024年03月01日 10:00:00", "2024-03-01T10:00:00Z"),
        ("03-01 10:00:00.123", "2024-03-01T10:00:00.123Z"),
        ("2024-03-01 10:00:00.5 PST", "2024-03-01T18:00:00.5Z"),
        ("2024-03-01 10:00:00 GMT+2", "2024-03-01T08:00:00Z"),
        ("Fri Mar  1 10:00:00 CET 2024", "2024-03-01T09:00:00Z"),
    ]);
    let host = read_at(NOW, "Mar  1 10:00:00 WEST app[1]: x\n", json!({})).events;
    assert_eq!(time(&host[0]), "2024-03-01T10:00:00Z");
}
