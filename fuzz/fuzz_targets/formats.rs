//! Any text may be given to any format, and to `auto`. Seed the corpus with `parsers/tests/fixtures` and `cases`.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_model::FormatOptions;
use logweir_parsers::{Clock, Detection, Parsed, Parser, Wanted, detect, formats};

const ARRIVAL_MS: u64 = 1_800_000_000_000;

static PARSERS: LazyLock<Vec<Parser>> = LazyLock::new(|| {
    let log_format = |text: &str| FormatOptions { log_format: Some(text.into()), ..FormatOptions::default() };
    let pattern = Some(r"(?<word>\w+) (?<level>\w+)".to_owned());
    let own = [
        log_format(r#"$remote_addr - $remote_user [$time_local] "$request" $status $uri $request_time"#),
        log_format(r#"%h %{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t "%r" %s %>s"#),
        FormatOptions { format: Some("container".into()), pattern, ..FormatOptions::default() },
    ];
    let built_in = formats()[1..].iter().map(|format| Parser::new(&FormatOptions::default(), format, ""));
    built_in.chain(own.iter().map(|options| Parser::new(options, "", ""))).map(Result::unwrap).collect()
});

fn check(parser: &Parser, event: &[u8]) {
    let mut clock = Clock::default();
    clock.set_reference(ARRIVAL_MS);
    let mut all = Parsed::default();
    let mut one = Parsed::default();
    parser.parse(event, &mut clock.clone(), &mut all);
    let names = Vec::from_iter(all.fields(event).take(20).map(|(name, _)| name.to_owned()));
    for name in &names {
        assert!(all.span(event, name).is_none_or(|span| event.get(span).is_some()), "the span of {name}");
        parser.parse_wanted(event, &Wanted::new(&[name]), &mut clock.clone(), &mut one);
        assert_eq!(one.get(event, name), all.get(event, name), "{name} in {}", parser.format());
        assert_eq!((one.time_us(), one.key(event)), (all.time_us(), all.key(event)), "{}", parser.format());
    }
    parser.drop_fields(event, &names);
}

fuzz_target!(|text: &[u8]| {
    let options = FormatOptions::default();
    let format = detect(&options, text);
    let mut by_line = Detection::default();
    text.split_inclusive(|byte| *byte == b'\n').for_each(|line| by_line.add(&options, line));
    assert!(text.is_empty() || by_line.format == format);

    let detected = Parser::new(&options, &format, "").unwrap();
    for parser in PARSERS.iter().chain([&detected]) {
        parser.splitter().events(text).iter().take(4).for_each(|event| check(parser, &event.bytes));
    }
});
