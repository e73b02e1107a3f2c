//! Signing in through OpenID Connect, by the authorization code flow with PKCE.
//!
//! | Piece | Job |
//! | --- | --- |
//! | `provider` | Talks to the provider |
//! | `flow` | The two addresses that a browser passes on its way there and back |
//! | `people` | Keeps each sign-in, and asks the provider about it again and again |
//! | `sealed` | Encrypts what must be kept outside this process |

pub mod flow;
pub mod people;
mod provider;
mod sealed;

pub use provider::{Config, Provider};
