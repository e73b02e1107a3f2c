use super::*;

fn splitter(boundary: Boundary) -> Splitter {
    Splitter::new(boundary, None).unwrap()
}

fn split<'a>(splitter: &Splitter, mut text: &'a str) -> Vec<&'a str> {
    let mut events = Vec::new();
    while !text.is_empty() {
        let event;
        (event, text) = text.split_at(splitter.first_event_len(text.as_bytes()));
        events.push(event);
    }
    events
}

const TRACES: &[&str] = &[
    "\u{feff}2024-01-02 03:04:05,678 ERROR failed\njava.io.IOException: x\n\tat a.B.c(B.java:1)\nCaused by: a.BError: 2024-01-02 03:04:05\n\t... 3 more\n",
    "java.lang.IllegalStateException: bare\n\tat a.B.c(B.java:1)\n",
    "Traceback (most recent call last):\n  File \"a.py\", line 1\n    f()\nKeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"a.py\", line 2\nValueError\n",
    "\n",
    "Jan 02, 2024 3:04:05 AM a.B run\r\nSEVERE: two lines\r\n",
    "WARNING:root:no time\nDate: 2024-01-02 03:04:05\n",
    "[main] INFO a.B - thread first\n",
    "\x1b[32m03:04:05.678\x1b[0m coloured\n",
    "Exception in thread \"main\" java.lang.Error\n",
    "Thread-1::INFO::2024-01-02 03:04:05,678::a::x\n",
];
const DATED: &[&str] = &[
    "Jan  2 03:04:05 host a: one\n\tindented 03:04:05\nand not, since 03:04:05\n",
    "<14>1 - host a - - - two\n",
    "août 19 11:08:37 host a: three\n",
    " \r\n",
    "[Tue Jan 02 03:04:05.678 2024] [error] four\n",
    "2024/01/02 03:04:05 [error] five\n#0 index.php\n",
];
const CONTAINER: &[&str] = &[
    "2024-01-02T03:04:05Z stdout P a\n2024-01-02T03:04:05Z stdout P b\n2024-01-02T03:04:05Z stdout F c\n",
    "2024-01-02T03:04:05Z stdout P the other stream interrupts\n",
    "2024-01-02T03:04:05Z stderr F d\n",
    "{\"log\":\"a\\\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n{\"log\":\"b\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n",
    "{\"log\":\"c\\\\\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n",
];
const YAML: &[&str] = &["a: 1\n", "---\na: |\n  ---\n----: x\n", "\n", "--- # c\r\na: 3\r\n---\r\n"];

fn cases() -> [(Splitter, &'static [&'static str]); 6] {
    [
        (splitter(Boundary::Line), &["a\n", "\n", " b\n"]),
        (splitter(Boundary::Trace), TRACES),
        (splitter(Boundary::Dated), DATED),
        (splitter(Boundary::Container), CONTAINER),
        (splitter(Boundary::Yaml), YAML),
        (Splitter::new(Boundary::Line, Some(r"^>\w$")).unwrap(), &["x\ny\n", ">a\r\n>bb\n", "\n", ">c\n"]),
    ]
}

#[test]
fn each_rule_finds_its_events() {
    for (splitter, events) in cases() {
        assert_eq!(split(&splitter, &events.concat()), events);
    }
}

#[test]
fn text_cut_as_it_grows_splits_as_it_does_whole() {
    for (seed, (splitter, events)) in (0..200).flat_map(|seed| cases().map(|case| (seed, case))) {
        let (mut random, text) = (fastrand::Rng::with_seed(seed), events.concat());
        let (mut sent, mut written, mut found) = (0, 0, Vec::new());
        while written < text.len() {
            written = text.len().min(written + random.usize(1..80));
            let len = splitter.complete_len(&text.as_bytes()[sent..written]);
            found.extend(split(&splitter, &text[sent..sent + len]));
            sent += len;
        }
        let held = split(&splitter, &text[sent..]);
        assert!(held.len() <= 1, "seed {seed} holds back {held:?}");
        assert_eq!([found, held].concat(), events, "seed {seed}");
    }
}

#[test]
fn a_cautious_cut_is_never_inside_an_event() {
    for events in [&TRACES[..1], &TRACES[4..], DATED, CONTAINER, &YAML[1..]] {
        let text = events.concat();
        let ends: Vec<usize> = (0..=events.len()).map(|count| events[..count].concat().len()).collect();
        for written in 0..=text.len() {
            let len = Splitter::cautious().complete_len(&text.as_bytes()[..written]);
            assert!(ends.contains(&len), "cut after {:?}", &text[..len]);
        }
    }
    assert_eq!(Splitter::cautious().complete_len(b"plain\ntext\n more\n"), 6);
}

#[test]
fn the_shortcut_for_full_times_agrees_with_the_rule() {
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut line = random.choice([*b"2024-01-02 03:04:05 a", *b"Jan  2 03:04:05 abcde"]).unwrap();
        line[random.usize(..line.len())] = random.choice(*b" \n[:a1-\x1b").unwrap();
        let first = visible_text(&line[..line_len(&line)]);
        assert!(!heading::opens_with_full_time(&line) || heading::is_dated(first), "seed {seed}");
    }
}

#[test]
fn names_and_expressions_are_checked() {
    for boundary in Boundary::ALL {
        assert_eq!(boundary.name().parse(), Ok(boundary));
    }
    assert!("future".parse::<Boundary>().is_err());
    assert!(Splitter::new(Boundary::Line, Some("(")).unwrap_err().0.starts_with("bad --multiline-start"));
}
