//! Give an AI agent tools.

pub mod api;
pub mod net;
mod oauth;
pub mod page;
mod tool;
pub mod toolbox;
pub mod workspace;

pub use tool::error::{Error, Issue, Result};
