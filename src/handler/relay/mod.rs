//! Entries that another MCP server owns, and whose calls are passed on to it as text.

mod entry;
mod exchange;
mod result;

pub(crate) use self::entry::Foreign;
pub use self::entry::Relayed;
pub(crate) use self::exchange::OnAbandon;
pub use self::exchange::{Exchange, Resumed};
pub use self::result::{error_of, reply_of};
pub(crate) use self::result::{failed_result, without_mcp};
