//! What must hold for any input, and the direct parsers against independent ones.

use logweir_parsers::{Clock, Parsed, Parser, Wanted, detect, formats};
use serde_json::{Map, Value, json};

use crate::fixtures::{built_in_formats, fixture};
use crate::{NOW, fields::cases, options, read_at};

fn damaged(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.usize(..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..5) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..bytes.len().min(at + random.usize(..9)))),
            _ => bytes.insert(at, random.choice(*b" \n\r\"'\\[]{}<>(),:=-|#*0Z\x1b\xff\0").unwrap()),
        }
    }
    bytes
}

fn stands_alone(event: &[u8], text: &[u8]) -> bool {
    let is_edge = |byte: Option<&u8>| !byte.is_some_and(u8::is_ascii_alphanumeric);
    (0..event.len()).any(|at| {
        event[at..].starts_with(text)
            && (is_edge(event[..at].last()) || is_edge(text.first()))
            && (is_edge(event.get(at + text.len())) || is_edge(text.last()))
    })
}

#[test]
fn damaged_events_keep_every_promise() {
    let own = cases().into_iter().map(|(format, text, ..)| (format.to_owned(), text.to_owned()));
    let cases = Vec::from_iter(own.chain(built_in_formats().flat_map(|format| {
        let text = fixture(format, "log");
        let format = detect(&Default::default(), text.as_bytes());
        read_at(NOW, &text, json!({})).events.into_iter().map(move |event| (format.clone(), event.raw))
    })));
    let (mut all, mut some) = (Parsed::default(), Parsed::default());
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (format, text) = random.choice(&cases).unwrap();
        let format = if random.u8(..5) == 0 { *random.choice(&formats()[1..]).unwrap() } else { format };
        let parser = Parser::new(&Default::default(), format, "").unwrap();
        let event = &damaged(text, &mut random)[..];
        let context = format!("seed {seed}, {format}: {}", event.escape_ascii());
        let mut clock = Clock::default();
        clock.set_reference(1_800_000_000_000);
        let run = std::panic::AssertUnwindSafe(|| {
            parser.splitter().complete_len(event);
            assert!(event.is_empty() || parser.splitter().first_event_len(event) > 0);
            parser.parse(event, &mut clock.clone(), &mut all);
            for (name, _) in all.fields(event) {
                parser.parse_wanted(event, &Wanted::new(&[name]), &mut clock.clone(), &mut some);
                assert_eq!(some.get(event, name), all.get(event, name), "{name}");
                assert_eq!((some.time_us(), some.key(event)), (all.time_us(), all.key(event)), "{name}");
                if let Some(text) = all.text(event, name).filter(|_| parser.is_verbatim(name)) {
                    let mut items = text.split(|byte| *byte == b',' && parser.is_list(name));
                    assert!(
                        items.all(|item| item.is_empty() || stands_alone(event, item)),
                        "{name} is not verbatim"
                    );
                }
            }
            let names: Vec<String> = all.fields(event).map(|(name, _)| name.to_owned()).collect();
            parser.drop_fields(event, &names);
        });
        assert!(std::panic::catch_unwind(run).is_ok(), "{context}");
    }
}

#[test]
fn access_agrees_with_its_regex_and_its_format_string() {
    let pattern = r#"^(?P<client>\S+) \S+ (?:-|(?P<user>\S+)) \[(?P<time>[^\]]+)\] "(?P<method>[A-Z]+) (?P<path>[^ ?]+)(?:\?(?P<query>\S*))? (?P<protocol>HTTP/[\d.]+)" (?P<status>\d{3}) (?P<bytes>\d+) "(?:-|(?P<referer>(?:[^"\\]|\\.)*))" "(?:-|(?P<user_agent>(?:[^"\\]|\\.)*))"$"#;
    let log_format = r#"%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i""#;
    let line = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = |bits: &[&str]| -> String {
            (0..random.usize(..30)).map(|_| *random.choice(bits).unwrap()).collect()
        };
        let (target, agent) =
            (text(&["a", "/", "?x", "[", "\\\"", "é"]), text(&["b", " ", "\\\"", "\\\\", "] "]));
        let (client, user) =
            (random.choice(["::1", "192.0.2.1", "a.test"]).unwrap(), random.choice(["-", "bo"]).unwrap());
        let at =
            jiff::Timestamp::from_second(random.i64(0..1_700_000_000)).unwrap().strftime("%d/%b/%Y:%T -0330");
        let (status, bytes) = (random.u16(100..600), random.u64(..1 << 40));
        format!("{client} - {user} [{at}] \"GET /{target} HTTP/1.1\" {status} {bytes} \"-\" \"a{agent}\"\n")
    };
    let text: String = (0..2000).map(line).collect();
    let direct = read_at(NOW, &text, json!({"format": "access"})).events;
    for (with, undoes_escapes) in
        [(json!({"pattern": pattern}), false), (json!({"log_format": log_format}), true)]
    {
        for (seed, (mut other, direct)) in
            read_at(NOW, &text, with).events.into_iter().zip(&direct).enumerate()
        {
            other.fields.remove("time");
            assert!(direct.parsed, "seed {seed}");
            let mut expected = direct.clone();
            // Only a format string undoes escapes.
            for (_, value) in expected.fields.iter_mut().filter(|_| undoes_escapes) {
                *value = value.as_str().map_or(value.clone(), |text| format!("\"{text}\"").parse().unwrap());
            }
            assert_eq!(other, expected, "seed {seed}");
        }
    }
}

fn random_object(random: &mut fastrand::Rng, prefix: &str, flat: &mut Map<String, Value>) -> Value {
    let text = |random: &mut fastrand::Rng| -> String {
        (0..random.usize(..40))
            .map(|_| random.choice(['a', 'a', '"', '\\', '\n', '\u{1}', '😀', '}']).unwrap())
            .collect()
    };
    let mut object = Map::new();
    for index in 0..random.usize(..6) {
        let key = format!("{}{index}", text(random).chars().take(5).collect::<String>());
        let name = format!("{prefix}{key}");
        let value = match random.u8(..6) {
            0 if prefix.len() < 40 => random_object(random, &format!("{name}."), flat),
            1 => json!(random.i64(..)),
            2 => json!(random.f64() * 10_f64.powi(random.i32(-30..30))),
            3 => json!(random.bool()),
            _ => json!(text(random)),
        };
        if !value.is_object() {
            flat.insert(name, value.clone());
        }
        object.insert(key, value);
    }
    object.into()
}

#[test]
fn json_agrees_with_serde() {
    let (parser, mut parsed) = (Parser::new(&options(json!({})), "json", "").unwrap(), Parsed::default());
    for seed in 0..3000 {
        let (mut random, mut flat) = (fastrand::Rng::with_seed(seed), Map::new());
        let object = random_object(&mut random, "", &mut flat);
        let text = if random.bool() { format!("{object}") } else { format!("{object:#}") }.into_bytes();
        parser.parse(&text, &mut Clock::default(), &mut parsed);
        assert_eq!((parsed.is_parsed(), parsed.to_json(&text)), (true, flat), "seed {seed}");
        parser.parse(&text[..random.usize(1..text.len())], &mut Clock::default(), &mut parsed);
        assert!(!parsed.is_parsed(), "seed {seed}, cut short");
    }
}

#[test]
fn deep_and_wide_json_is_bounded() {
    let deep = "{\"a\":".repeat(50_000) + "1" + &"}".repeat(50_000);
    let wide =
        format!("{{{}\"level\":\"warn\"}}", String::from_iter((0..20_000).map(|n| format!("\"k{n}\":1,"))));
    let events = read_at(NOW, format!("{deep}\n{wide}"), json!({})).events;
    assert_eq!((events[0].fields.len(), events[1].fields.len()), (1, 1001));
}
