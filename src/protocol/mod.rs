//! MCP's wire types. Nothing here does I/O.

pub(crate) mod ids;
pub(crate) mod json;
mod message;
mod mirror;
mod response;
mod revision;
mod session;
mod timestamp;
mod uri_template;
mod value;

pub use json::string_end;
pub(crate) use json::{Raw, Text, parse, push_json_string};
pub use message::LogLevel;
pub(crate) use message::{Message, Params, default_if_null, params_of};
pub(crate) use mirror::{Mirror, MirroredParam, check_header, check_plain_header, single_version};
pub(crate) use response::{Response, RpcError, Status, notification};
pub(crate) use revision::Revision;
pub use session::Capability;
pub(crate) use session::TASKS_EXTENSION;
pub(crate) use session::{Capabilities, Declared, MAX_EXTENSIONS, Session};
pub(crate) use timestamp::Timestamp;
pub(crate) use uri_template::UriTemplate;
pub(crate) use value::parse_value;
