//! What authors use: the [`Tool`] trait, registration, the context, errors and results.

mod annotations;
pub(crate) mod arguments;
mod caller;
mod content;
mod context;
mod entry;
pub(crate) mod error;
mod outbox;
mod questions;
mod raw;
mod register;
mod reply;
pub(crate) mod schema;
mod state;
mod stats;
mod stop;
mod typed;

pub use annotations::Annotations;
pub use caller::Caller;
pub use content::Content;
pub use context::Context;
pub(crate) use context::{Host, Listener, LogFilter, Origin};
pub(crate) use entry::Running;
pub use entry::{Entry, Kind};
pub(crate) use outbox::Outbox;
pub(crate) use questions::Round;
pub use questions::{Answer, Questions, Root};
pub use raw::RawTool;
pub use register::Registration;
pub(crate) use register::name_of;
pub use reply::{IntoReply, Reply};
pub use state::State;
pub(crate) use stats::{LATENCY_BOUNDS, Stats};
pub use stop::Stop;
pub(crate) use typed::prepare;
pub use typed::{Input, Tool};
