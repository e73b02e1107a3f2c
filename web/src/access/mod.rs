//! Who is calling, what they may see, and what they changed.

mod attempts;
pub mod audit;
mod authenticator;
pub mod passwords;
mod who;

pub use attempts::Attempts;
pub use authenticator::{Authenticator, COOKIE, Credential, OWNER, check_origin};
pub use who::Who;
