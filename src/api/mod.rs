//! REST APIs as tools.
//!
//! An OpenAPI description or a mapping file needs no code. In a tool of your own, keep an
//! [`Upstream`] in the server's state and send it a [`Request`]: all three ways share this client.

mod assemble;
mod body;
mod clients;
mod filter;
mod input;
mod mapping;
mod menu;
pub(crate) mod openapi;
mod operation;
mod plan;
mod reload;
mod report;
mod search;
mod security;
mod settings;
mod shape;
mod sources;
mod upstream;
mod words;

pub(crate) use self::reload::mount;
pub(crate) use self::report::Report;
pub(crate) use self::settings::Settings;
pub(crate) use self::upstream::DryRun;
pub use self::upstream::{Auth, Request, Response, Upstream, env};
