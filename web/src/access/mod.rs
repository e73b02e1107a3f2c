//! Who is calling, what they may see, and what they changed.

mod attempts;
pub mod audit;
mod door;
pub mod passwords;
mod who;

pub use attempts::Attempts;
pub use door::{COOKIE, Credential, Door, OWNER, check_origin};
pub use who::Who;
