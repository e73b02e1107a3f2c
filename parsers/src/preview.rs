//! Shows what options make of some text, without storing anything.

use logweir_model::{FormatOptions, Invalid, TextEvent, readable, visible_text};

use crate::text::trimmed;
use crate::{Clock, Parsed, Parser, check, detect};

#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    pub format: String,
    pub events: Vec<PreviewEvent>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PreviewEvent {
    pub time_us: Option<i64>,
    /// Without a byte order mark or the final line end.
    pub raw: String,
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub parsed: bool,
}

/// The events of `bytes`, as if they arrived at `reference_ms`. Blank lines are left out. UTF-16 with a
/// byte order mark, and text in `options.encoding`, is converted first.
pub fn preview(
    bytes: &[u8],
    options: &FormatOptions,
    zone: &str,
    reference_ms: u64,
) -> Result<Preview, Invalid> {
    check(options)?;
    let encoding =
        options.encoding.as_ref().and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    let text = encoding.unwrap_or(encoding_rs::UTF_8).decode(bytes).0;
    let text = text.as_bytes();
    let parser = Parser::new(options, &detect(options, text), zone)?;
    let mut clock = Clock::default();
    let mut parsed = Parsed::default();
    let mut events = Vec::new();
    clock.set_reference(reference_ms);
    parser.look_ahead(text, &mut clock);
    for TextEvent { bytes, .. } in parser.splitter().events(text) {
        let event = &*bytes;
        if !trimmed(event).is_empty() {
            parser.parse(event, &mut clock, &mut parsed);
            events.push(PreviewEvent {
                time_us: parsed.time_us(),
                raw: readable(visible_text(event), event).into_owned(),
                fields: parsed.to_json(event),
                parsed: parsed.is_parsed(),
            });
        }
    }
    Ok(Preview { format: parser.format().to_owned(), events })
}
