//! The fastest and least surprising way to give an AI agent tools.
//!
//! A tool pairs a validated input type with a handler, and registers itself:
//!
//! ```
//! use toolrack::prelude::*;
//!
//! /// Adds two whole numbers.
//! #[derive(Deserialize, JsonSchema, Validate)]
//! struct Input {
//!     #[garde(range(min = 0, max = 1000))]
//!     a: u32,
//!     #[garde(range(min = 0, max = 1000))]
//!     b: u32,
//! }
//!
//! #[derive(Serialize, JsonSchema)]
//! struct Output {
//!     sum: u32,
//! }
//!
//! struct Add;
//! register!(Add);
//!
//! impl Tool for Add {
//!     type Input = Input;
//!     type Output = Output;
//!
//!     async fn call(input: Input, _: &Context) -> Result<Output> {
//!         Ok(Output { sum: input.a + input.b })
//!     }
//! }
//!
//! let sum = toolrack::testing::call::<Add>(json!({ "a": 1, "b": 2 })).unwrap();
//! assert_eq!(sum, json!({ "sum": 3 }));
//! ```
//!
//! [`Builder::run`] serves what a program registers with the stock command line, and
//! [`Server::routes`] mounts it in an actix-web app. The derives name their own crates, so a program
//! also depends on `serde`, `schemars` and `garde`.

// A module imports only from those above it. First comes the core.
mod budget;
mod protocol;

mod error;
pub mod settings;

mod handler;

mod catalog;

mod server;

mod transport;

pub mod extend;

// The optional parts. They use only what the core makes public.
#[cfg(any(all(unix, feature = "dev"), feature = "scripts", feature = "mount"))]
mod child;
#[cfg(feature = "_https")]
mod http_client;
#[cfg(any(feature = "dev", feature = "sources"))]
mod watch;

#[cfg(feature = "audit")]
pub mod audit;
#[cfg(feature = "metrics")]
pub mod metrics;
#[cfg(feature = "oauth")]
pub mod oauth;
#[cfg(feature = "rate-limit")]
pub mod rate_limit;
#[cfg(feature = "toolbox")]
pub mod toolbox;

#[cfg(feature = "sources")]
pub mod sources;

// Only these put the parts together.
mod assembly;

mod cli;
pub mod testing;

#[cfg(all(any(fuzzing, test), feature = "default"))]
pub mod fuzzing;

pub use assembly::{Builder, Settings};
pub use catalog::Catalog;
/// For a program's [own flags](Builder::state_from_flags).
pub use clap;
pub use error::{Error, Issue, Refusal, Result, StartError};
pub use handler::{
    Annotations, Answer, Caller, Completion, Content, Context, Entry, Icon, Input, IntoReply, Kind,
    Meta, Prompt, Questions, RawTool, Reply, Resource, Root, State, Stop, Structured, TaskUse,
    Tool, page,
};
pub use protocol::{Capability, LogLevel};
pub use server::{About, Call, Ended, Server};
#[cfg(feature = "api")]
pub use sources::api;
#[cfg(feature = "toolbox")]
pub use toolbox::{files as workspace, net};
pub use toolrack_macros::tools;
pub use transport::http::Routes;

/// What a tool, prompt or resource file needs.
pub mod prelude {
    pub use garde::Validate;
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::json;

    pub use crate::{
        Annotations, Answer, Completion, Content, Context, Error, Icon, LogLevel, Meta, Prompt,
        Questions, Refusal, Reply, Resource, Result, State, Structured, Tool, register,
    };
}

#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::error::RefusalType;
    pub use crate::handler::{Notice, Registration};
}

/// Compiles and runs the Rust code in the manual.
#[cfg(all(doctest, feature = "default"))]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../.cursor/rules/writing-tools.mdc")]
    mod cursor_rule {}
    #[doc = include_str!("../docs/writing-tools.md")]
    mod writing_tools {}
    #[doc = include_str!("../docs/built-in-tools.md")]
    mod built_in_tools {}
    #[doc = include_str!("../docs/wrapping-apis.md")]
    mod wrapping_apis {}
    #[doc = include_str!("../docs/deploying.md")]
    mod deploying {}
    #[doc = include_str!("../docs/library.md")]
    mod library {}
    #[doc = include_str!("../tests/fixtures/released/manual.md")]
    mod released {}
}
