//! In every format, reading columns gives the answers that parsing every line gives.

use std::collections::BTreeMap;

use fastrand::Rng;
use logweir_ingester::{Text, Upto};
use logweir_model::Stamp;
use logweir_store::{Packing, Part};
use serde_json::{Value, json};

use crate::world::{START_MS, World, access_line, public_log, request, text, write_part};

#[rustfmt::skip]
const ODDITIES: [&str; 16] = [
    " ", "\"", "\\", "\\\"", "\\n", "?", "[", "] ", ", 10.0.0.9", "-", "\r", "é", "7", "0", "\x1b[31m", "\n",
];

/// The same texts in blocks of columns, and in plain blocks that can only be parsed.
struct Twins {
    columns: World,
    plain: World,
    /// The values that each field has.
    fields: BTreeMap<String, Vec<String>>,
    lines: Vec<String>,
}

impl Twins {
    fn new(texts: &[Text<'_>], pattern: Option<&str>) -> Twins {
        let [columns, plain] = [Packing::Columns, Packing::Plain].map(|packing| {
            let mut world = World::new();
            world.reading().options.pattern = pattern.map(Into::into);
            write_part(&*world.store.inner, Part { packing, ..world.part(1, texts) }, texts, Upto::End);
            world
        });
        let all = plain.search(json!({ "limit": 300, "fields": true }));
        let mut fields = BTreeMap::<String, Vec<String>>::new();
        for (name, value) in all.all("fields").iter().flat_map(|fields| fields.as_object().unwrap()) {
            fields
                .entry(name.clone())
                .or_default()
                .push(value.as_str().map_or(value.to_string(), Into::into));
        }
        fields
            .retain(|name, _| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)));
        fields.remove("count");
        fields.remove("time");
        fields.extend(
            [("@key", "-"), ("@agent", "web1"), ("absent", "x"), ("group", "1")]
                .map(|(name, value)| (name.into(), vec![value.into()])),
        );
        // What a query adds.
        let listed =
            plain.engine.fields(&plain.scope, &request(json!({ "added": true })), &mut |_| {}).unwrap();
        let added = listed
            .fields
            .into_iter()
            .filter(|field| field.from != "format" && !["count", "time"].contains(&&*field.name));
        fields.extend(added.map(|field| (field.name, field.examples)));
        let shapes = plain.stats(json!({ "by": "@pattern", "top": 5 })).all("row");
        fields.insert(
            "@pattern".into(),
            shapes.iter().map(|row| row["@pattern"].as_str().unwrap().into()).collect(),
        );
        Twins { columns, plain, fields, lines: all.texts("raw") }
    }

    fn term(&self, random: &mut Rng) -> String {
        let (name, values) = random.choice(&self.fields).unwrap();
        let value = random.choice(values).unwrap();
        let line = Vec::from_iter(random.choice(&self.lines).unwrap().chars());
        let start = random.usize(..line.len());
        let piece: String =
            line[start..].iter().take(random.usize(1..14)).filter(|c| !c.is_control()).collect();
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let in_regex = |c: char| {
            if c.is_ascii_alphanumeric() { c.to_string() } else { format!("\\x{{{:x}}}", c as u32) }
        };
        match random.u8(..8) {
            0 | 1 => format!("{name}={}", quoted(value)),
            2 if name != "level" => format!("{name}>={}", value.parse().unwrap_or(7.0)),
            2 | 3 => format!("{name}=\"\""),
            4 => format!("{name}~[0-4]"),
            5 => quoted(&format!("{}.", piece.to_uppercase()).trim_end_matches('.').replace('\u{feff}', "")),
            6 => format!("*{}x*", piece.replace(|c: char| !c.is_ascii_alphanumeric(), "")).replace("x*", "*"),
            _ => format!("/{}|zebra/", piece.chars().map(in_regex).collect::<String>()),
        }
    }

    /// Gives how many of the questions found some events and not all.
    fn check(&self, random: &mut Rng, questions: usize, case: &str) -> usize {
        let total = self.plain.count("");
        let mut telling = 0;
        for _ in 0..questions {
            let [one, other] = [0, 1].map(|_| self.term(random));
            let q = match random.u8(..6) {
                0 => format!("-{one}"),
                1 => format!("{one} or {other}"),
                2 => format!("{one} -{other}"),
                3 if random.bool() => format!(r"/(?P<group>\d)\d\b/ {one}"),
                3 => String::new(),
                _ => one,
            };
            let mut name = || random.choice(self.fields.keys()).unwrap().clone();
            let (by, other_by, measured) = (name(), name(), name());
            let report = match random.u8(..3) {
                0 => json!({ "q": q, "by": by, "sum": measured, "distinct": other_by }),
                1 => json!({ "q": q, "by": format!("{by},{other_by}"), "every": "1h" }),
                _ => json!({ "q": q, "percentiles": measured, "avg": by, "max": other_by, "ratio": other }),
            };
            let sort = if random.bool() { by } else { String::new() };
            let search = json!({ "q": q, "limit": random.choice([0, 3]).unwrap(), "sort": sort });
            let answers = |world: &World| -> Option<[Vec<Value>; 3]> {
                (world.accepts(&q) && world.accepts(&other)).then(|| {
                    let tail = world.tail(json!({ "q": q, "n": 5 })).all("position");
                    [
                        world.stats(report.clone()).all("row"),
                        world.search(search.clone()).all("position"),
                        tail,
                    ]
                })
            };
            let expected = answers(&self.plain);
            assert_eq!(answers(&self.columns), expected, "{case}: {report}");
            telling += usize::from(expected.is_some() && (1..total).contains(&self.plain.count(&q)));
        }
        assert_eq!(
            self.columns.patterns(json!({})).all("row"),
            self.plain.patterns(json!({})).all("row"),
            "{case}"
        );
        assert_eq!(self.columns.download(json!({})), self.plain.download(json!({})), "{case}");
        telling
    }
}

/// The sample again and again, as frames of two agents, with other digits and now and then some damage.
fn varied(format: &str, sample: &[u8], random: &mut Rng) -> Vec<Text<'static>> {
    let frame = |index| {
        let mut bytes = sample.to_vec();
        for _ in 0..random.u8(..6) {
            let at = random.usize(..bytes.len());
            match bytes[at..].iter().position(u8::is_ascii_digit) {
                Some(digit) if random.u8(..4) > 0 => bytes[at + digit] = random.u8(b'0'..=b'9'),
                _ => drop(bytes.splice(at..at, ODDITIES[random.usize(..ODDITIES.len())].bytes())),
            }
        }
        Text {
            stamp: Stamp::at(START_MS + index),
            ..text(["web1", "web2"][random.usize(..2)], format, NOW_MS, bytes)
        }
    };
    (0..25).map(frame).collect()
}

/// Later than every sample's times.
const NOW_MS: u64 = 1_800_000_000_000;

#[test]
fn every_format_is_answered_as_by_a_plain_scan() {
    let mut telling = 0;
    let formats = &logweir_parsers::formats()[1..];
    for (format, seed) in formats.iter().zip(0..) {
        let sample =
            std::fs::read(format!("{}/../parsers/tests/fixtures/{format}.log", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        // A table's columns come from its header.
        let detected = logweir_parsers::detect(&Default::default(), &sample);
        let format = if logweir_parsers::format_name(&detected) == *format { &detected } else { *format };
        let random = &mut Rng::with_seed(seed);
        telling += Twins::new(&varied(format, &sample, random), None).check(random, 25, format);
    }
    assert!(telling > formats.len() * 8, "{telling}");
}

#[test]
fn lines_of_several_formats_in_one_block_are_answered_as_by_a_plain_scan() {
    let docker = r#"{"log":"{\"level\":\"WARNING\",\"path\":\"/a\\\\b\",\"ms\":1.50,\"to\":\"a@b,c@d\"}\n","stream":"stdout","time":"2021-03-01T00:00:00.123456789Z"}"#;
    let interleaved = "2021-03-01T00:00:01Z stdout P level=info \n2021-03-01T00:00:02Z stderr F level=error\n2021-03-01T00:00:03Z stdout F ms=3\n";
    let mail =
        std::fs::read(format!("{}/../parsers/tests/fixtures/mail-yaml.log", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    for seed in 0..6 {
        let random = &mut Rng::with_seed(seed);
        let access = access_line("10.0.0.1", START_MS, "/a?b", 200, 12).repeat(4);
        let mut texts = [
            varied("container", format!("{docker}\n").as_bytes(), random),
            varied("container", if seed % 3 == 0 { interleaved } else { docker }.as_bytes(), random),
            varied("mail-yaml", &mail, random),
            varied("access", access.as_bytes(), random),
        ]
        .concat();
        random.shuffle(&mut texts);
        texts.iter_mut().zip(START_MS..).for_each(|(text, millis)| text.stamp = Stamp::at(millis));
        let pattern = (seed == 5).then_some(r"(?P<first>\d+)\D+(?P<rest>.*)");
        assert!(Twins::new(&texts, pattern).check(random, 40, &format!("seed {seed}")) > 5);
    }
}

#[test]
#[ignore = "needs the public logs"]
fn real_logs_are_answered_as_by_a_plain_scan() {
    let logs = [
        "access/nginx-shop.log",
        "java/kafka-server.log",
        "mail/postfix-queue-id-reuse.log",
        "python/cloud-init.log",
    ];
    for name in logs {
        let bytes = public_log(name);
        let format = logweir_parsers::detect(&Default::default(), &bytes);
        let texts = [Text { stamp: Stamp::at(START_MS), ..text("web1", &format, NOW_MS, bytes) }];
        assert!(Twins::new(&texts, None).check(&mut Rng::with_seed(1), 15, name) > 2, "{name}");
    }
}

#[test]
#[ignore = "needs the public logs"]
fn the_real_apache_log_takes_a_twentieth_of_its_size() {
    let bytes = public_log("access/apache-combined-10k.log");
    let part = World::new().put(1, &[text("web1", "access", START_MS, bytes.clone())], Upto::End);
    assert!(part.stored_bytes as f64 <= 0.055 * bytes.len() as f64, "{}", part.stored_bytes);
}
