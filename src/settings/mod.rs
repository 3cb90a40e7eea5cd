//! The settings of the core. [`Settings`](crate::Settings) holds them beside those of each feature.
//!
//! Each field is also a flag and an environment variable, and its comment is the flag's help.

pub(crate) mod address;
mod http;
mod server;

pub use self::http::{HttpSettings, ListenHost};
pub(crate) use self::server::DEFAULT_PAGE_CHARS;
pub use self::server::{LogFormat, ServerSettings};
