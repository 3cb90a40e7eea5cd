//! MCP's wire types. Nothing here does I/O.

mod in_place;
mod message;
mod mirror;
mod response;
mod revision;
mod session;
mod text;
mod uri_template;
mod value;

pub use message::LogLevel;
pub(crate) use message::{Message, Params, default_if_null, params_of};
pub(crate) use mirror::{Mirror, MirroredParam, check_header, check_plain_header, single_version};
pub(crate) use response::{Response, RpcError, Status, notification, push_json_string};
pub(crate) use revision::Revision;
pub use session::Capability;
pub(crate) use session::{Capabilities, Session};
pub(crate) use text::{Raw, Text, parse, string_end};
pub(crate) use uri_template::UriTemplate;
pub(crate) use value::parse_value;
