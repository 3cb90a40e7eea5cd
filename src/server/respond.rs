//! What a revision adds to the members of a result.

use serde_json::Value;

use super::core::Core;
use super::request::Request;
use crate::handler::Meta;
use crate::protocol::Response;

impl Core {
    /// A complete result of about `size` bytes. `members` writes at least one member.
    pub(super) fn respond(
        &self,
        request: &Request<'_>,
        size: usize,
        meta: Option<Box<Meta>>,
        members: impl FnOnce(&mut Vec<u8>),
    ) -> Response {
        let is_stateless = request.revision.is_stateless();
        Response::result(request.id, size, |out| {
            members(out);
            if is_stateless {
                out.extend_from_slice(br#","resultType":"complete""#);
            } else if meta.is_none() {
                return;
            }
            out.extend_from_slice(br#","_meta":{"#);
            if let Some(meta) = meta {
                out.extend_from_slice(members_of(Value::from(*meta).to_string().as_bytes()));
                out.extend(is_stateless.then_some(b','));
            }
            if is_stateless {
                out.extend_from_slice(self.server_info.as_bytes());
            }
            out.push(b'}');
        })
    }
}

/// What lies between the braces of a serialised object.
pub(super) fn members_of(object: &[u8]) -> &[u8] {
    &object[1..object.len() - 1]
}

/// `ttlMs: 0` tells clients not to cache the result, since a rebuild can change it and asking again
/// is cheap. It is private, since a shared cache would hand it out without a token.
pub(super) fn write_cache_hints(out: &mut Vec<u8>, request: &Request<'_>) {
    if request.revision.is_stateless() {
        out.extend_from_slice(br#","ttlMs":0,"cacheScope":"private""#);
    }
}
