//! What it takes to add a part to a server, such as a source of tools or a way to sign in.
//!
//! toolrack's own optional parts use the core only through this module and the crate's root.

mod protected;

pub use self::protected::Protected;
pub use crate::budget::{Budget, Busy, Hold, Lane};
pub use crate::catalog::{Introduction, Pattern, Restriction};
pub use crate::handler::{Stats, keep_token, kept_token, names};
pub use crate::protocol::string_end;
pub use crate::server::Load;
pub use crate::settings::address::{is_loopback, is_plain, is_secure};
pub use crate::transport::http::{Authenticator, Denial};

/// Reading, checking and describing JSON Schemas.
pub mod schema {
    pub use crate::handler::schema::{
        OPEN_OBJECTS, UNLISTED, Validator, add_sentence, any_of, check_schema, for_each_child,
        is_standard_format, is_unlisted, items, list_choices, merge_fields, note_real_name,
        portable,
    };
}

/// Serving what another MCP server owns.
pub mod relay {
    pub use crate::handler::apps::MIME_TYPE as APP_MIME_TYPE;
    pub use crate::handler::relay::{Exchange, Relayed, Resumed, error_of, reply_of};
    pub use crate::handler::schema::mirrored_params;
    pub use crate::protocol::{
        APPS_EXTENSION, Members, MirroredParam, Raw, Text, header_value, members, parse,
        parse_value, push_member,
    };
}
