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

pub(crate) use json::push_json_string;
pub use json::{Members, Raw, Text, members, parse, push_member, string_end};
pub use message::LogLevel;
pub(crate) use message::{Message, Params, default_if_null, params_of};
pub(crate) use mirror::{Mirror, check_header, check_plain_header, single_version};
pub use mirror::{MirroredParam, header_value};
pub(crate) use response::{Response, RpcError, Status, notification};
pub(crate) use revision::Revision;
pub use session::APPS_EXTENSION;
pub use session::Capability;
pub(crate) use session::TASKS_EXTENSION;
pub(crate) use session::{Capabilities, Declared, MAX_EXTENSIONS, Session};
pub(crate) use timestamp::Timestamp;
pub(crate) use uri_template::UriTemplate;
pub use value::parse_value;
