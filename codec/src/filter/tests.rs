use logweir_model::{Event, Flags, Run, Source, Stamp};
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::bytes::{bitmap, portable_bitmap};
use super::words::fold;
use super::*;

fn run_of(text: &str, millis: u64) -> Run {
    let event =
        Event { end: text.len() as u32, source: 0, flags: Flags(0), stamp: Stamp::at(millis), time_us: 0 };
    Run { text: text.into(), events: vec![event], sources: vec![Source::default()] }
}

fn may_hold(filter: &[u8], millis: u64, phrase: &str) -> bool {
    words_of(phrase, true, true)
        .iter()
        .all(|&word| check(&filter[locate(filter.len(), word)], Stamp::at(millis), word))
}

#[test]
fn a_word_starts_outside_other_words_and_after_escapes() {
    let check = |before: &[u8], after: &str, expected: bool| {
        let text = [before, after.as_bytes()].concat();
        assert_eq!(is_word_start(&text, before.len()), expected, "{}", text.escape_ascii());
    };
    for before in [
        "",
        "a_",
        "错",
        "\x1b[31m",
        "\x1b[1;31m",
        "\x1b[m",
        "\x1b[K",
        "\\u001b[0m",
        "#033[31m",
        "a\\n",
        "\\u003c",
    ] {
        check(before.as_bytes(), "error", true);
    }
    for before in ["t", "é", "я", "9", "[31m", "[m", "a;1m", "\\x", "\\nn", "\\u003"] {
        check(before.as_bytes(), "rror", false);
    }
    check(b"a\xff", "error", true);
    check(b"abc", "错误", true);
    assert!(is_word_end(b"ab\xc3", 2) && is_word_end(b"ab", 2) && !is_word_end("abé".as_bytes(), 2));
}

#[test]
fn characters_that_a_regex_takes_for_the_same_fold_alike() {
    for c in '\0'..'\u{1f200}' {
        let mut class = ClassUnicode::new([ClassUnicodeRange::new(c, c)]);
        class.case_fold_simple();
        for other in class.iter().flat_map(|range| range.start()..=range.end()) {
            assert_eq!(fold(c), fold(other), "{c:?} and {other:?}");
        }
        assert_eq!(fold(c).is_some(), is_word_char(c), "{c:?}");
    }
}

#[test]
fn a_filter_knows_words_and_addresses() {
    let filter =
        build(&run_of("\x1b[31mERROR\x1b[0m Ошибка 300\u{212a} from 10.1.2.3, 10.4.5.6 a\\nuſer_id", 7))
            .first;
    for phrase in ["error", "31merror", "ОШИБКА", "300k", "10.1.2.3", "USER", "from 10.1"] {
        assert!(may_hold(&filter, 7, phrase), "{phrase}");
    }
    for phrase in ["err", "ошибки", "10.1.5.6", "from nowhere"] {
        assert!(!may_hold(&filter, 7, phrase), "{phrase}");
    }
    assert_eq!(words_of("ab cd ef", false, false), words_of("cd", true, true));
}

#[test]
fn filters_are_small_and_rarely_wrong() {
    for count in [0, 50, 300, 2000, 40_000] {
        let text: String = (0..count).map(|number| format!("in{number} ")).collect();
        let filter = build(&run_of(&text, 1)).first;
        assert!(filter.len() <= 64 + count * 115 / 100, "{} bytes for {count} words", filter.len());
        assert!(may_hold(&filter, 1, &text));
        let wrong = (0..20_000).filter(|number| may_hold(&filter, 1, &format!("out{number}"))).count();
        assert!(wrong < 120, "{wrong} false positives with {count} words");
    }
}

#[test]
fn a_false_positive_does_not_repeat_in_a_run_with_the_same_words() {
    let text: String = (0..500).map(|number| format!("in{number} ")).collect();
    let (first, second) = (build(&run_of(&text, 1)).first, build(&run_of(&text, 2)).first);
    let absent = (0..20_000).map(|number| format!("out{number}"));
    assert!(absent.filter(|word| may_hold(&first, 1, word) && may_hold(&second, 2, word)).count() < 5);
}

#[test]
fn vector_and_portable_bitmaps_agree() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let chunk: Vec<u8> = (0..random.usize(..200)).map(|_| random.u8(..)).collect();
        let (low, single) = (random.u8(1..), random.u8(..));
        let class = [(low, random.u8(low..)), (single, single), (0, random.u8(..32))];
        assert_eq!(bitmap(&chunk, &class), portable_bitmap(&chunk, &class), "{chunk:?} {class:?}");
    }
}

#[test]
fn the_second_filter_refuses_nearly_all_that_the_first_lets_pass() {
    let run = run_of(&(0..3000).map(|number| format!("word{number} ")).collect::<String>(), 1);
    let (Filters { first, second }, seed) = (build(&run), run.events[0].stamp);
    let absent = (0..50_000).map(|number| words_of(&format!("other{number}"), true, true)[0]);
    let passed = Vec::from_iter(absent.filter(|&word| check(&first[locate(first.len(), word)], seed, word)));
    let passed_both =
        passed.iter().filter(|&&word| check_second(&second[locate(first.len(), word)], seed, word)).count();
    assert!(passed.len() > 100 && passed_both <= 5, "{} {passed_both}", passed.len());
}
