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

// A module imports only from those above it.
mod budget;
mod ids;
mod protocol;

mod tool;

mod config;
mod logging;
pub mod page;
mod seal;

mod completion;
mod prompt;
mod resource;

mod catalog;
pub mod net;
pub mod workspace;

pub mod api;
mod oauth;
pub mod toolbox;

mod server;

pub mod testing;
mod transport;

mod cli;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

pub use catalog::Catalog;
pub use completion::Completion;
pub use prompt::Prompt;
pub use protocol::{Capability, LogLevel};
pub use resource::Resource;
pub use server::{About, Builder, Call, Server};
pub use tool::error::{Error, Issue, Result};
pub use tool::{
    Annotations, Answer, Caller, Content, Context, Entry, Input, IntoReply, Kind, Questions,
    RawTool, Reply, Root, State, Stop, Tool,
};
pub use transport::http::Routes;

/// What a tool, prompt or resource file needs.
pub mod prelude {
    pub use garde::Validate;
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::json;

    pub use crate::{
        Annotations, Answer, Completion, Content, Context, Error, LogLevel, Prompt, Questions,
        Reply, Resource, Result, State, Tool, register,
    };
}

#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::tool::Registration;
}

/// Compiles and runs the Rust code in the manual.
#[cfg(doctest)]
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
}
