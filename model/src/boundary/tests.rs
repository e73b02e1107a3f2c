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
    "panic: no\n\ngoroutine 1 [running]:\nmain.main()\n",
    "2024-01-02 03:04 no seconds\n",
    "Thread-1::INFO::2024-01-02 03:04:05,678::a::x\n",
];
const DATED: &[&str] = &[
    "Jan  2 03:04:05 host a: one\n\tindented 03:04:05\nand not, since 03:04:05\n",
    "<14>1 - host a - - - two\n",
    "28 <14>1 - host a - - - counted\n",
    "août 19 11:08:37 host a: three\n",
    " \r\n",
    "[Tue Jan 02 03:04:05.678 2024] [error] four\n",
    "2024/01/02 03:04:05 [error] five\n#0 index.php\n",
];
const CONTAINER: &[&str] = &[
    "2024-01-02T03:04:05Z stdout P a\n2024-01-02T03:04:05Z stdout P b\n2024-01-02T03:04:05Z stdout F c\n",
    "2024-01-02T03:04:05Z stderr F d\n",
    "2024-01-02T03:04:05Z stdout P e\n2024-01-02T03:04:05Z stderr F f\n2024-01-02T03:04:05Z stdout F g\n",
    "{\"log\":\"a\\\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n{\"log\":\"b\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n",
    "{\"log\":\"c\\\\\\n\",\"stream\":\"stdout\",\"time\":\"t\"}\n",
];
const SLOW_QUERIES: &[&str] = &[
    "# Time: 1\n# User@Host: a\nSELECT 1;\n",
    "# User@Host: b\n# Query_time: 2\nSELECT\n2;\n",
    "mysqld, Version: 8. started with:\nTcp port: 0\n",
];
const YAML: &[&str] = &["a: 1\n", "---\na: |\n  ---\n----: x\n", "\n", "--- # c\r\na: 3\r\n---\r\n"];

fn cases() -> [(Splitter, &'static [&'static str]); 9] {
    [
        (splitter(Boundary::Indented), &["{\n  \"a\": 1\n},\n", "info: a\n      b\n\n\tc\n", "]x\n"]),
        (splitter(Boundary::Csv), &["a,5\" disk\n", "\"b\n\"\"\n\",\"c\"\r\n", "\n", "d;\"\n\"\n"]),
        (splitter(Boundary::SlowQuery), SLOW_QUERIES),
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
    for events in [&TRACES[..1], &TRACES[4..9], &TRACES[10..], DATED, CONTAINER, &YAML[1..]] {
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

#[test]
fn short_and_blank_lines_are_cut_at_line_ends() {
    let lines = ["", "\n", "\r\n", " \n", "\u{feff}\n", "\x1b[0m\n", "[\n", "hello\n", "{\"log\":\",\n"];
    let splitters = cases().map(|(splitter, _)| splitter);
    for splitter in splitters.into_iter().chain([Splitter::cautious()]) {
        for text in lines.iter().flat_map(|first| lines.map(|second| [first, second, "hello\n"].concat())) {
            let complete = &text[..splitter.complete_len(text.as_bytes())];
            assert!(complete.is_empty() || complete.ends_with('\n'), "{text:?}");
            assert_eq!(split(&splitter, &text).concat(), text);
        }
    }
    assert_eq!(Splitter::cautious().complete_len(b"\nhello\nworld\n"), 7);
}

/// A line as CRI or Docker writes it.
fn piece(is_docker: bool, stream: &str, is_partial: bool, text: &str) -> String {
    if is_docker {
        let end = if is_partial { "" } else { "\\n" };
        format!("{{\"log\":\"{text}{end}\",\"stream\":\"{stream}\",\"time\":\"2024-01-02T03:04:05Z\"}}\n")
    } else {
        format!("2024-01-02T03:04:05Z {stream} {} {text}\n", if is_partial { 'P' } else { 'F' })
    }
}

#[test]
fn no_cut_is_inside_a_partial_line_of_either_stream() {
    let container = splitter(Boundary::Container);
    let others = [Splitter::cautious(), Splitter::new(Boundary::Line, Some("start")).unwrap()];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut text, mut is_open, mut closed_ends) = (String::new(), [false; 2], vec![0]);
        for _ in 0..30 {
            let stream = usize::from(random.u8(..4) == 0);
            is_open[stream] = random.u8(..3) == 0;
            let words = random
                .choice(["start", "about stderr P and stdout F", &"x".repeat(3000)])
                .unwrap()
                .to_owned();
            text += &piece(seed % 2 == 0, ["stdout", "stderr"][stream], is_open[stream], &words);
            if is_open == [false; 2] {
                closed_ends.push(text.len());
            }
            // The last event waits, since a trace may follow it.
            assert_eq!(
                Some(&container.complete_len(text.as_bytes())),
                closed_ends.iter().rfind(|end| **end < text.len()),
                "seed {seed}"
            );
            for splitter in others.iter().chain([&container]) {
                assert!(closed_ends.contains(&splitter.complete_len(text.as_bytes())), "seed {seed}");
                assert_eq!(
                    splitter.has_open_partial_line(text.as_bytes()),
                    is_open != [false; 2],
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn a_partial_line_is_open_until_its_last_piece_has_a_line_end() {
    let is_open = |text: &str| splitter(Boundary::Container).has_open_partial_line(text.as_bytes());
    assert!(is_open("t stdout P a"));
    assert!(is_open("t stdout P a\nt std"));
    assert!(is_open("t stdout P a\nt stdout F b"));
    assert!(!is_open("t stdout P a\nt stdout F b\n"));
    assert!(!is_open("t stdout F a"));
    assert!(!is_open("t stdout Put\n"));
    assert!(!Splitter::default().has_open_partial_line(b"t stdout P a\n"));
}

#[test]
fn interleaved_streams_are_separate_events_and_go_back_into_file_order() {
    for (seed, is_docker) in (0..200).zip([true, false].into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = String::new();
        let mut expected: Vec<(u32, String)> = Vec::new();
        let mut open: [Option<usize>; 2] = [None; 2];
        for line in 0..20 {
            let (stream, is_partial) = (random.usize(..2), random.bool());
            let piece = piece(is_docker, ["stdout", "stderr"][stream], is_partial, &line.to_string());
            let event = open[stream].unwrap_or_else(|| {
                expected.push((line, String::new()));
                expected.len() - 1
            });
            expected[event].1 += &piece;
            open[stream] = is_partial.then_some(event);
            text += &piece;
        }
        let splitter = splitter(Boundary::Container);
        let events = splitter.events(text.as_bytes()).into_iter();
        let found =
            Vec::from_iter(events.map(|event| (event.line, String::from_utf8(event.bytes.into()).unwrap())));
        assert_eq!(found, expected, "seed {seed}");
        for stretch in split(&splitter, &text).into_iter().map(str::as_bytes) {
            assert!(
                splitter.separate(stretch).is_none_or(|events| events.in_file_order() == stretch),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn with_an_own_rule_a_trace_stays_with_its_stream() {
    let splitter = Splitter::new(Boundary::Container, Some("ERROR|INFO")).unwrap();
    let text =
        "t stdout P ERROR a\nt stderr F INFO x\nt stdout F b INFO\nt stdout F  at c\nt stdout F INFO d\n";
    let events = Vec::from_iter(splitter.events(text.as_bytes()).into_iter().map(|event| event.bytes));
    let expected = [
        "t stdout P ERROR a\nt stdout F b INFO\nt stdout F  at c\n",
        "t stderr F INFO x\n",
        "t stdout F INFO d\n",
    ];
    assert_eq!(events, expected.map(str::as_bytes));
}

#[test]
fn a_cut_is_never_between_two_dividers() {
    assert_eq!(splitter(Boundary::Yaml).complete_len(b"a: 1\n---\n---\na: 2\n"), 5);
}

/// A program's events, each a list of its lines.
const PROGRAM: &[&[&str]] = &[
    &[
        "2024-01-02 03:04:05 ERROR failed",
        "java.io.IOException: x",
        "\tat a.B.c(B.java:1)",
        "Caused by: a.B: y",
        "\t... 3 more",
    ],
    &["java.lang.IllegalStateException: bare", "\tat a.B.c(B.java:1)"],
    &[
        "2024-01-02 03:04:05 ERROR 1 --- [main] a.B : failed",
        "",
        "java.lang.Error: no",
        "\tat a.B.c(B.java:7)",
        "",
    ],
    &["{\"msg\":\"up\"}"],
    &[
        "Traceback (most recent call last):",
        "  File \"a.py\", line 1",
        "shop.OutOfStock: 4",
        "",
        "During handling of the above exception, another exception occurred:",
        "",
        "Traceback (most recent call last):",
        "  File \"a.py\", line 2",
        "KeyError",
    ],
    &["plain words"],
    &[
        "panic: no",
        "[signal SIGSEGV]",
        "",
        "goroutine 1 [running]:",
        "main.(*a).b(0x1, {0x2})",
        "\t/a.go:1",
        "created by main.c",
        "\t/a.go:2",
        "exit status 2",
    ],
    &[
        "/app/a.js:3",
        "  throw error;",
        "  ^",
        "",
        "Error: boom",
        "    at f (/app/a.js:3:1) {",
        "  code: 4",
        "}",
        "",
        "Node.js v22.1.0",
    ],
    &[
        "Unhandled exception. System.Exception: a",
        " ---> System.IO.IOException: b",
        "   at A.B()",
        "--- End of stack trace from previous location ---",
        "   at A.C()",
    ],
    &["INFO: done"],
];

fn wrapped(runtime: usize, stream: &str, text: &str) -> String {
    let quoted = serde_json::to_string(text).unwrap();
    match runtime {
        0 => piece(true, stream, false, &quoted[1..quoted.len() - 1]),
        1 => piece(false, stream, false, text),
        _ => format!("{stream}-1  | {text}\n"),
    }
}

#[test]
fn a_trace_in_a_container_is_one_event_however_it_is_interleaved_and_cut() {
    let splitter = splitter(Boundary::Container);
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let runtime = seed as usize % 3;
        let (mut text, mut expected) = (String::new(), Vec::new());
        for lines in PROGRAM {
            let own = expected.len();
            expected.push(String::new());
            for (index, line) in lines.iter().enumerate() {
                // Only once a trace has begun does it wait for other streams.
                for _ in 0..if index >= 2 { random.usize(..3) } else { 0 } {
                    expected.push(wrapped(runtime, "stdout", random.choice(["other", "{\"a\":1}"]).unwrap()));
                    text += expected.last().unwrap();
                }
                expected[own] += &wrapped(runtime, "stderr", line);
                text += &wrapped(runtime, "stderr", line);
            }
        }
        let (mut sent, mut written, mut found) = (0, 0, Vec::new());
        while sent < text.len() {
            let was_whole = written == text.len();
            written = text.len().min(written + random.usize(1..300));
            let unsent = &text.as_bytes()[sent..written];
            let len = if was_whole { unsent.len() } else { splitter.complete_len(unsent) };
            let events = splitter.events(&unsent[..len]).into_iter();
            found.extend(events.map(|event| String::from_utf8(event.bytes.into()).unwrap()));
            sent += len;
        }
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn a_trace_in_a_container_goes_on_in_a_later_frame() {
    let splitter = splitter(Boundary::Container);
    let open = splitter.open_events(b"t stderr F panic: no\nt stdout F {}\n").events;
    let [(at, event)] = &open[..] else { panic!("{open:?}") };
    assert_eq!(event.line, 0);
    assert_eq!(
        splitter.sequel(*at, b"t stdout F x\nt stderr F goroutine 1 [running]:\n", false),
        Sequel::Rest(1)
    );
    assert_eq!(splitter.sequel(*at, b"t stdout F x\n", false), Sequel::StillOpen);
    assert_eq!(splitter.sequel(*at, b"t stderr F starting\n", false), Sequel::Ended);
}

#[test]
fn a_stray_quote_in_csv_takes_no_other_line() {
    let text = format!("a,\"b\n{}", "c,d\n".repeat(1001));
    assert_eq!(splitter(Boundary::Csv).complete_len(text.as_bytes()), text.len());
    assert_eq!(split(&splitter(Boundary::Csv), &text).len(), 1002);
}
