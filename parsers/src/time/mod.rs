//! From a time as written to an instant: `stamp` reads it, and `clock` supplies what it leaves out.

mod clock;
mod rules;
mod stamp;
mod zone;

pub use clock::Clock;
pub(crate) use rules::{TimeRules, scan_strftime};
pub use rules::{check_zone_sign, is_known_zone};
pub(crate) use stamp::WrittenTime;
pub use zone::unknown_zone_warning;
