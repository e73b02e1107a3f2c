//! Log formats: from an event's bytes to its time, key and typed fields.
//!
//! A [`Parser`] is built once from a log's options and what [`detect`] made of the file. It fills a reused
//! [`Parsed`], for the commonest formats without allocating. A [`Clock`] per stream completes times that lack a year or a zone.
//!
//! A change that reads any stored line differently must raise [`logweir_model::PARSER_VERSION`].
//!
//! ```
//! use logweir_parsers::{Clock, Parsed, Parser, Value, detect};
//!
//! let line = b"192.0.2.1 - - [02/Jan/2024:03:04:05 +0100] \"GET /a?b HTTP/1.1\" 200 12\n";
//! let parser = Parser::new(&Default::default(), &detect(&Default::default(), line), "UTC").unwrap();
//! let mut parsed = Parsed::default();
//! parser.parse(line, &mut Clock::default(), &mut parsed);
//! assert_eq!(parsed.get(line, "path"), Some(Value::Text(b"/a")));
//! assert_eq!(parsed.time_us(), Some(1_704_161_045_000_000));
//! ```

mod continuation;
mod csv;
mod detect;
mod dropping;
mod field;
mod formats;
mod joined;
mod located;
mod matcher;
mod pairs;
mod parsed;
mod parser;
mod pattern;
mod preview;
mod quantity;
mod runs;
mod sink;
mod template;
mod text;
mod text_pairs;
mod time;
mod value;

pub use continuation::Continuation;
pub use detect::{Detection, detect, needs_detection, reads_alike};
pub use field::{FieldName, Wanted};
pub use formats::{format_name, formats};
pub use located::Located;
pub use logweir_model::Level;
pub use pairs::names_a_time;
pub use parsed::Parsed;
pub use parser::{Parser, check};
pub use preview::{Preview, PreviewEvent, preview};
pub use quantity::quantity;
pub use runs::{parse_again, separate_events};
pub use time::{Clock, check_zone_sign, is_known_zone, unknown_zone_warning};
pub use value::Value;
