//! A report that reads only some columns of its blocks is the one that whole lines give.

use fastrand::Rng;
use serde_json::json;

use crate::world::{START_MS, World, access_line, public_log};

const FIELDS: [&str; 10] =
    ["client", "user", "method", "path", "query", "protocol", "status", "bytes", "referer", "user_agent"];
const ODDITIES: [&str; 12] = [
    " ",
    "\"",
    "\\",
    "\\\"",
    "?",
    "[",
    "] ",
    ", 10.0.0.9",
    "-",
    "\r",
    "é",
    " [01/Mar/2021:00:00:00 +0000] \"GET /t\" 200 1 ",
];

fn odd_lines(random: &mut Rng) -> Vec<u8> {
    let mut text = Vec::new();
    for second in 0..400 {
        let (client, path) =
            (format!("10.0.0.{}", random.u8(..5)), format!("/{}?a={}", random.u8(..9), random.u8(..3)));
        let common =
            access_line(&client, START_MS - second * 1000, &path, random.u16(200..203), random.u64(..9));
        let tail = ["", " \"-\" \"curl\"", " \"http://a/\" \"a b\" 0.25"][random.usize(..3)];
        let mut line = format!("{}{tail}", common.trim_end()).into_bytes();
        for _ in 0..random.u8(..3) {
            let at = random.usize(..=line.len());
            line.splice(at..at, ODDITIES[random.usize(..ODDITIES.len())].bytes());
        }
        text.extend(line);
        text.push(b'\n');
    }
    text
}

fn check(world: &World, q: &str, by: &str, case: &str) {
    let rows = |q: String| world.stats(json!({ "q": q, "by": by, "every": "1d", "top": 10_000 })).all("row");
    // Only whole lines can be tested against a regex, and this one passes them all.
    let (from_columns, from_lines) = (rows(q.into()), rows(format!("{q} /./")));
    assert!(from_columns.len() > 1, "{case}: {q} by {by}");
    assert_eq!(from_columns, from_lines, "{case}: {q} by {by}");
}

#[test]
fn odd_lines_are_counted_as_by_a_plain_scan() {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let world = World::with_file("access", odd_lines(random));
        for field in FIELDS {
            let q = ["", "bytes>3", "-client=10.0.0.1", "user_agent=curl"][random.usize(..4)];
            check(&world, q, &format!("status,{field}"), &format!("seed {seed}"));
        }
    }
}

#[test]
#[ignore = "needs the public logs"]
fn real_lines_are_counted_as_by_a_plain_scan() {
    let bytes = public_log("access/apache-combined-10k.log");
    let world = World::with_file("access", bytes);
    for field in ["path", "client", "user_agent"] {
        check(&world, "", field, "apache");
    }
}

#[test]
fn other_formats_see_whole_lines() {
    let line = |number| access_line(&format!("bytes={number}"), START_MS, "/", 200, 1);
    let mut world = World::new();
    world.reading().options.pattern = Some(r"^bytes=(?P<bytes>\d+)".into());
    let texts = [crate::world::text("web1", "access", START_MS, (0..20).map(line).collect::<String>())];
    world.put(1, &texts, logweir_ingester::Upto::End);
    check(&world, "", "bytes", "a pattern");
}
