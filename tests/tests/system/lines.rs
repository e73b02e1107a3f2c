//! Where lines end, and bytes that are not clean text.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn a_line_written_in_halves_is_one_event() {
    let mut rig = Rig::new();
    for interrupt in [|_: &mut Rig| {}, Rig::restart_agent, |rig: &mut Rig| rig.server.start()] {
        let (whole, halved) = (rig.lines.take(1), rig.lines.take(1));
        append(&rig.file, whole.clone() + &halved[..20]);
        wait_until("the whole line", || rig.server.run("tail app -n 1") == whole);
        interrupt(&mut rig);
        rig.agent.wait_connected(&rig.server);
        append(&rig.file, &halved[20..]);
        rig.check();
        assert_eq!(count(&rig.server, "app"), rig.lines.count);
    }
}

#[test]
fn a_last_line_without_a_newline_comes_on_rotation_or_after_a_while() {
    let rig = Rig::new();
    for (text, directives) in [("one", "create"), ("two", "create, compress"), ("three", "copytruncate")] {
        append(&rig.file, text);
        logrotate(&rig.file, directives);
        wait_until(text, || rig.server.run("tail app -n 1").trim_end() == text);
    }
    append(&rig.file, "idle");
    wait_until("the idle line", || rig.server.run("tail app -n 1") == "idle\n");
    append(&rig.file, "\nnext\n");
    rig.settle();
    assert_eq!(
        column(&rig.server.json("search app --oldest-first"), "raw"),
        ["one", "two", "three", "idle", "next"]
    );
    assert!(rig.stored("app").ends_with("idle\nnext\n"));
}

#[test]
fn a_line_of_100_mib_is_split_and_flagged() {
    let rig = Rig::bare().collecting("app.log", "--format plain");
    let text = format!("before\n{}\nafter\n", "x".repeat(100 << 20));
    append(&rig.file, &text);
    assert!(rig.stored("app") == text);
    let last = rig.server.json("tail app -n 2");
    assert_eq!(last[0]["continued"], true);
    assert_eq!((last[1]["raw"].as_str(), last[1].get("continued")), (Some("after"), None));
    let peak = rig.agent.process().memory("VmHWM");
    assert!(peak < 80 << 20, "the agent held {peak} bytes, so its memory grows with the line");
}

#[test]
fn a_file_gives_the_same_events_however_it_was_saved() {
    let rig = Rig::bare();
    let clean =
        "time=2024-05-01T10:00:00Z level=warn user=Zoë\ntime=2024-05-01T10:00:01Z level=info user=Åsa\n";
    let utf16 =
        |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let (crlf, marked) = (clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"));
    let variants: [(&str, Vec<u8>, &str); 8] = [
        ("clean", clean.into(), ""),
        ("crlf", crlf.clone().into(), ""),
        ("bom", marked.clone().into(), ""),
        ("blank", format!("\n{}", clean.replace('\n', "\n\n")).into(), ""),
        ("little", utf16(format!("\u{feff}{crlf}"), u16::to_le_bytes), ""),
        ("big", utf16(marked, u16::to_be_bytes), ""),
        ("unmarked", utf16(clean.into(), u16::to_le_bytes), "--encoding utf-16le"),
        ("latin", clean.chars().map(|letter| letter as u8).collect(), "--encoding latin1"),
    ];
    let events = |log: &str| {
        let events = rig.server.json(&format!("search {log} user --oldest-first"));
        ["raw", "time", "fields"].map(|key| column(&events, key))
    };
    for (name, bytes, options) in &variants {
        // An odd cut, so that a character of two bytes is written in halves.
        append(rig.agent.path(name), &bytes[..31]);
        rig.add(name, name, options);
    }
    for (name, bytes, _) in &variants {
        append(rig.agent.path(name), &bytes[31..]);
        rig.server
            .feed(
                &format!(
                    "import imported/{name} - {}",
                    variants.iter().find(|variant| variant.0 == *name).unwrap().2
                ),
                bytes,
            )
            .ok();
    }
    rig.settle();
    let expected = events("clean");
    assert_eq!(expected[0], clean.lines().collect::<Vec<_>>());
    for (at, (name, bytes, _)) in variants.iter().enumerate() {
        for log in [name.to_string(), format!("imported/{name}")] {
            assert_eq!(events(&log), expected, "{log}");
            assert!(at > 3 || rig.server.download(&log) == *bytes, "{log}");
        }
    }
}

#[test]
fn bad_bytes_are_kept_and_stall_nothing() {
    let rig = Rig::new();
    let zeros = [&[0; 70_000][..], b"after a hole\n"].concat();
    let pieces: [&[u8]; 6] =
        [b"first\n", b"bad \xff\xfe\xc3 bytes\n", b"a \0 nul\n", b"lone \r return\n", &zeros, b"last\n"];
    for piece in pieces {
        append(&rig.file, piece);
        rig.settle();
    }
    assert!(rig.server.download("app") == pieces.concat());
    assert_eq!(rig.server.attempt("search app bytes").stdout, pieces[1]);
    assert!(rig.server.json("search app bytes")[0]["raw_base64"].is_string());
}

#[test]
fn the_hole_that_copytruncate_leaves_a_writer_without_append_hides_no_line() {
    use std::io::Write;
    let mut rig = Rig::new();
    let mut file = std::fs::File::create(&rig.file).unwrap();
    for _ in 0..3 {
        file.write_all(rig.lines.take(500).as_bytes()).unwrap();
        rig.settle();
        logrotate(&rig.file, "copytruncate");
    }
    rig.lines.assert_once(rig.stored("app").replace('\0', "").as_bytes());
}
