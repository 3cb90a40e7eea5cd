//! Dispatch and the one call path. Nothing here knows which transport a request came by.

mod about;
mod call_path;
mod core;
mod dispatch;
mod ending;
mod exchange;
mod failure;
mod handler_methods;
mod hook;
mod limits;
mod long_calls;
mod question_rounds;
mod request;
mod respond;
pub(crate) mod seal;
mod sessions;
mod subscriptions;
mod tasks;
mod unless;
mod without_mcp;

pub use self::about::About;
pub(crate) use self::core::Parts;
pub use self::core::{Load, Server};
pub(crate) use self::ending::EndHook;
pub use self::ending::Ended;
pub(crate) use self::exchange::{Event, Exchange};
pub(crate) use self::failure::failure_json;
pub use self::hook::Call;
pub(crate) use self::hook::Hook;
pub(crate) use self::limits::{COPIES_OF_A_MESSAGE, weigh};
pub(crate) use self::request::Peer;
pub(crate) use self::unless::unless;
pub(crate) use self::without_mcp::Via;
