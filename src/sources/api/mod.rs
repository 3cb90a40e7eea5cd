//! REST APIs as tools.
//!
//! An OpenAPI description or a mapping file needs no code. In a tool of your own, keep an
//! [`Upstream`] in the server's state and send it a [`Request`]: all three ways share this client.

mod assemble;
mod body;
mod clients;
mod input;
mod mapping;
pub(crate) mod openapi;
mod operation;
mod plan;
mod report;
mod security;
mod send;
mod settings;
mod shape;
#[cfg(feature = "mount")]
pub(super) mod signed;
mod source;
mod upstream;

pub use self::settings::Settings;
pub(crate) use self::source::Apis;
pub use self::upstream::{Auth, Request, Response, Upstream, env};
