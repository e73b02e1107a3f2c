//! A log's format options, checked and made ready to run.

use std::ops::ControlFlow;
use std::sync::Arc;

use logweir_model::envelope::{self, Envelope};
use logweir_model::{Boundary, Flags, FormatOptions, Invalid, Splitter, uncoloured, visible_text};

use crate::field::{self, Field, Wanted};
use crate::formats::table::Table;
use crate::formats::{Format, Keys, access, container, formats, plain, sent, split_columns};
use crate::parsed::{ByteSpan, Place};
use crate::pattern::Pattern;
use crate::sink::FieldSink;
use crate::template::Template;
use crate::text::{first_line, trimmed};
use crate::text_pairs::text_pairs;
use crate::time::{TimeRules, WrittenTime};
use crate::{Clock, Parsed, Value};

/// Far above the size at which events are split. It lets offsets be 32 bits.
const EVENT_BYTES_MAX: usize = 64 << 20;
const KEY_NAME_BYTES_MAX: usize = 200;

static PATTERN: Format =
    Format { name: "pattern", tallied: &["level", "status", "method"], summed: &["bytes"], ..Format::BASE };

#[derive(Clone, Debug)]
enum Method {
    BuiltIn,
    Table(Arc<Table>),
    Pattern(Arc<Pattern>),
    Template(Arc<Template>),
}

#[derive(Clone, Debug)]
pub struct Parser {
    format: &'static Format,
    method: Method,
    /// Adds fields to those of a built-in format.
    extra: Option<Arc<Pattern>>,
    /// Its events are in envelopes, and `format` is that of their bodies.
    is_enveloped: bool,
    is_journal: bool,
    splitter: Splitter,
    times: TimeRules,
    key: Option<String>,
    key_bit: u64,
    tallied: Vec<String>,
    summed: Vec<String>,
    indexed: Vec<String>,
}

/// Checks everything that a user can type about a format.
pub fn check(options: &FormatOptions) -> Result<(), Invalid> {
    if let Some(label) = &options.encoding
        && encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).is_none()
    {
        return Err(Invalid(format!(
            "unknown encoding {label:?}; use a name such as utf-8, utf-16le, latin1, shift_jis or gbk"
        )));
    }
    options.timezone.as_deref().map_or(Ok(()), crate::time::check_zone_sign)?;
    let parser = Parser::new(options, "", "")?;
    match (&options.key, &parser.method) {
        (Some(key), _) if key.is_empty() || key.len() > KEY_NAME_BYTES_MAX => {
            Err(Invalid(format!("--key must be the name of a field, of 1 to {KEY_NAME_BYTES_MAX} bytes")))
        }
        (Some(key), Method::Pattern(pattern)) if !pattern.has_field(key) => {
            Err(Invalid(format!("--key {key:?} is not a field of the pattern; add a group (?P<{key}>...)")))
        }
        _ => Ok(()),
    }
}

fn choose(options: &FormatOptions, detected: &str) -> Result<(&'static Format, Method), Invalid> {
    let named = options.format.as_deref().filter(|name| *name != "auto");
    let pattern = options.pattern.as_deref().filter(|pattern| !pattern.is_empty());
    let log_format = options.log_format.as_deref().filter(|text| !text.is_empty());
    let (detected, columns) = split_columns(detected);
    let built_in = |format: &'static Format| {
        let table = Table::new(format, columns).filter(|_| format.name == detected);
        (format, table.map_or(Method::BuiltIn, |table| Method::Table(Arc::new(table))))
    };
    match (named, pattern, log_format) {
        (_, Some(_), Some(_)) => Err(Invalid("--pattern and --log-format conflict; give one of them".into())),
        (None | Some("pattern"), Some(pattern), None) => {
            Ok((&PATTERN, Method::Pattern(Arc::new(Pattern::new(pattern)?))))
        }
        (None | Some("access"), None, Some(text)) => {
            Ok((&access::FORMAT, Method::Template(Arc::new(Template::new(text)?))))
        }
        (Some(name), None, Some(_)) => {
            Err(Invalid(format!("--log-format describes access logs, not {name}; use --format access")))
        }
        (Some(name), _, None) => Format::named(name).map(built_in).ok_or_else(|| {
            Invalid(format!("unknown format {name:?}; use --pattern, or one of {}", formats().join(", ")))
        }),
        (None, None, None) => {
            Ok(built_in(sent::format_of(detected).or(Format::named(detected)).unwrap_or(&plain::FORMAT)))
        }
    }
}

impl Parser {
    /// `detected` is what [`detect`](crate::detect) said, and `zone` is the agent's. The options override
    /// both. An unknown `detected` is `plain`, and an unknown `zone` is UTC.
    pub fn new(options: &FormatOptions, detected: &str, zone: &str) -> Result<Parser, Invalid> {
        let (format, method) = choose(options, detected)?;
        let pattern = options.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let extra =
            pattern.filter(|_| !matches!(method, Method::Pattern(_))).map(Pattern::new).transpose()?;
        let own = |names: &[&str]| -> Vec<String> {
            let exists =
                |name: &&&str| !matches!(&method, Method::Pattern(pattern) if !pattern.has_field(name));
            names.iter().filter(exists).map(|name| name.to_string()).collect()
        };
        let mut tallied = own(format.tallied);
        tallied.extend(options.key.clone().filter(|key| !tallied.contains(key)));
        let is_enveloped = envelope::is_format(detected);
        let splitter = Splitter::new(format.boundary, options.multiline_start.as_deref())?;
        Ok(Parser {
            format,
            is_enveloped,
            is_journal: detected == envelope::JOURNAL_FORMAT,
            splitter: if is_enveloped { Splitter::enveloped() } else { splitter },
            times: TimeRules::new(options, zone)?,
            key: options.key.clone(),
            key_bit: options.key.as_deref().map_or(0, field::bit_of),
            tallied,
            summed: own(format.summed),
            indexed: own(format.indexed),
            method,
            extra: extra.map(Arc::new),
        })
    }

    /// The format's name, or `pattern`.
    pub fn format(&self) -> &str {
        self.format.name
    }

    pub(crate) fn built_in(&self) -> &'static Format {
        self.format
    }

    pub fn splitter(&self) -> &Splitter {
        &self.splitter
    }

    pub fn boundary(&self) -> Boundary {
        self.format.boundary
    }

    /// An event without any envelope.
    #[inline]
    pub fn body<'a>(&self, event: &'a [u8]) -> &'a [u8] {
        if self.is_enveloped { Envelope::of(event).body } else { event }
    }

    /// Fields of few distinct values, worth counting at ingest.
    pub fn tallied(&self) -> &[String] {
        &self.tallied
    }

    /// Fields worth adding up at ingest.
    pub fn summed(&self) -> &[String] {
        &self.summed
    }

    /// Fields that are indexed without `--index`.
    pub fn indexed(&self) -> &[String] {
        &self.indexed
    }

    /// Whether the field's text is always in the event, with no letter or digit touching either end.
    /// For a list, that holds for each item. Colour codes do not count as part of the event.
    pub fn is_verbatim(&self, field: &str) -> bool {
        let is_only_sought = matches!(self.format.keys, Keys::Fixed(_)) && self.seeks_in_text(field);
        matches!(self.method, Method::BuiltIn)
            && !self.is_enveloped
            && (self.format.verbatim.contains(&field) || is_only_sought)
            && !self.extra.as_ref().is_some_and(|pattern| pattern.has_field(field))
    }

    /// Whether a query looks among [`Parser::each_text_pair`] for this name, in an event that has no such field.
    pub fn seeks_in_text(&self, name: &str) -> bool {
        let is_given = match (&self.method, &self.format.keys) {
            (Method::Pattern(pattern), _) => pattern.has_field(name),
            (_, Keys::Named) => true,
            (_, Keys::Fixed(given) | Keys::Open(given)) => given.contains(&name),
        };
        !is_given && !name.starts_with('@') && !self.extra.as_ref().is_some_and(|extra| extra.has_field(name))
    }

    /// Whether no field of an event lies inside its message.
    pub fn keeps_message_whole(&self) -> bool {
        matches!(self.format.name, "json" | "logfmt") && self.extra.is_none() && !self.is_enveloped
    }

    /// Whether its messages hold SQL statements.
    pub fn is_of_database(&self) -> bool {
        matches!(self.format.name, "postgres" | "postgres-csv" | "mysql-slow")
    }

    /// Visits each `name=value` and `"name": value` of an event's message, and then of all its text, since a heading may
    /// have some. `parsed` must have the message.
    pub fn each_text_pair(
        &self,
        event: &[u8],
        parsed: &Parsed,
        mut visit: impl FnMut(&[u8], &[u8]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let message = match parsed.get(event, Field::Message.name()) {
            Some(Value::Text(message)) => Some(message),
            _ => None,
        };
        // What a runtime wraps around a program's line is not the program's.
        let whole = (message.is_none() || self.format.name != container::FORMAT.name)
            .then(|| trimmed(self.body(event)));
        [message, whole].into_iter().flatten().try_for_each(|text| {
            text_pairs(&uncoloured(text)).try_for_each(|(name, value)| visit(name, value))
        })
    }

    /// Whether the field holds items joined by commas, each of which should match and be indexed alone.
    pub fn is_list(&self, field: &str) -> bool {
        self.format.lists.contains(&field)
    }

    /// Shows `clock` the end of the `text` that is about to be parsed. Without it, a year-old November is
    /// dated this year although the February after it is too. Call it after [`Clock::set_reference`].
    pub fn look_ahead(&self, text: &[u8], clock: &mut Clock) {
        let text = text.trim_ascii_end();
        clock.expect(None, &Clock::default());
        let Some(last_line) = memchr::memrchr(b'\n', text).map(|end| &text[end + 1..]) else { return };
        let mut parsed = Parsed::default();
        let mut ahead = clock.clone();
        self.parse_wanted(last_line, &Wanted::default(), &mut ahead, &mut parsed);
        clock.expect(parsed.time_us, &ahead);
    }

    /// Parses an event's exact bytes into `out`.
    #[inline]
    pub fn parse(&self, event: &[u8], clock: &mut Clock, out: &mut Parsed) {
        self.parse_wanted(event, &field::ALL, clock, out);
    }

    /// Like [`Parser::parse`], but may leave out the fields that are not wanted.
    #[inline]
    pub fn parse_wanted(&self, event: &[u8], wanted: &Wanted, clock: &mut Clock, out: &mut Parsed) {
        self.parse_flagged(event, Flags::default(), wanted, clock, out);
    }

    /// Like [`Parser::parse_wanted`], for an event that may be the rest of another. A rest always counts as parsed.
    /// It has its event's level, and no time of its own.
    pub fn parse_flagged(
        &self,
        event: &[u8],
        flags: Flags,
        wanted: &Wanted,
        clock: &mut Clock,
        out: &mut Parsed,
    ) {
        out.clear();
        let event = &event[..event.len().min(EVENT_BYTES_MAX)];
        let envelope = self.is_enveloped.then(|| Envelope::of(event));
        let body = envelope.map_or(event, |envelope| envelope.body);
        let text = trimmed(body);
        // The pattern needs the message, under whichever name the event has it.
        let wanted = if self.extra.is_some() { &field::ALL } else { wanted };
        let mut sink = FieldSink {
            base: event,
            place: Place::Event,
            out,
            wanted,
            bits: wanted.bits | self.key_bit,
            lengths: wanted.lengths | self.key.as_ref().map_or(0, |key| field::length_bit(key.as_bytes())),
            key: self.key.as_deref(),
            times: &self.times,
            stamp: None,
            named: 0,
        };
        let fits = text.is_empty()
            || match &self.method {
                Method::BuiltIn => (self.format.parse)(text, &mut sink),
                Method::Table(table) => table.parse(text, &mut sink),
                Method::Template(template) => template.parse(text, &mut sink).is_some(),
                Method::Pattern(pattern) => pattern.parse(visible_text(body), &mut sink),
            };
        if let Some(pattern) = self.extra.as_ref().filter(|_| fits) {
            pattern.add_to_message(text, &mut sink);
        }
        if !fits {
            sink.out.clear();
            sink.stamp = None;
        }
        if flags.is_rest() {
            if !fits {
                sink.text(Field::Message, text);
            }
            if let Some(level) = flags.inherited_level() {
                sink.replace_level(event, level);
            }
        } else if !fits && envelope.is_none() {
            return;
        }
        if let Some(envelope) = &envelope {
            sent::add_fields(event, envelope, self.is_journal, &mut sink);
            sink.stamp = envelope.time_us().map(WrittenTime::at_epoch).or(sink.stamp);
        }
        let stamp = match sink.stamp {
            _ if flags.is_rest() => None,
            None if self.times.has_format() => self.times.find_own(first_line(text)),
            stamp => stamp,
        };
        out.parsed = fits || flags.is_rest();
        out.time_us = stamp.and_then(|stamp| clock.resolve(stamp, &self.times));
        if let Some(name) = stamp.and_then(|stamp| stamp.unknown_zone).filter(|_| !self.times.is_zone_given) {
            out.unknown_zone =
                out.time_us.filter(|time_us| !self.times.is_called(name, *time_us)).map(|_| name);
        }
        if let Some(key) = &self.key {
            choose_key(key, event, out);
        }
    }
}

fn choose_key(name: &str, event: &[u8], out: &mut Parsed) {
    let mut key = std::mem::take(&mut out.work);
    key.clear();
    match out.get(event, name) {
        Some(crate::Value::Text(text)) => key.extend(text.iter().take(64)),
        Some(number @ (crate::Value::Int(_) | crate::Value::Float(_))) => _ = number.text(&mut key),
        Some(flag) => key.extend_from_slice(flag.text(&mut Vec::new())),
        None => {}
    }
    let start = out.scratch.len() as u32;
    out.scratch.extend_from_slice(&key);
    out.chosen_key = Some(ByteSpan { place: Place::Scratch, start, end: out.scratch.len() as u32 });
    out.work = key;
}
