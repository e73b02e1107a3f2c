//! Who is calling, what they may see, and what they changed.

mod attempts;
pub mod audit;
mod authenticator;
mod grants;
pub mod oidc;
pub mod passwords;
mod who;

pub use attempts::Attempts;
pub use authenticator::{
    Authenticator, COOKIE, Credential, OWNER, check_origin, cookie_value, session_cookie,
};
pub use who::{Kind, Who};
