//! How a failed call is reported, with and without MCP.

use serde_json::json;

use super::request::Request;
use crate::error::{Cause, Error};
use crate::protocol::{Response, RpcError};

pub(crate) fn failure_json(error: &Error) -> Response {
    let mut body = json!({ "error": error.code(), "message": error.to_string() });
    if let Cause::Running { job, .. } = &error.0 {
        body = json!({ "status": "running", "job": job, "message": error.to_string() });
    }
    if !error.issues().is_empty() {
        body["issues"] = json!(error.issues());
    }
    Response {
        status: error.status(),
        ..Response::ok(body.to_string().into_bytes())
    }
}

pub(super) fn is_protocol_error(error: &Error, request: &Request<'_>) -> bool {
    match error.0 {
        Cause::Forbidden(_)
        | Cause::Overloaded(_)
        | Cause::RateLimited(_)
        | Cause::RelayedError(_) => true,
        Cause::CannotAnswer(_) => request.revision.is_stateless(),
        _ => false,
    }
}

pub(super) fn rpc_error(error: &Error, request: &Request<'_>) -> RpcError {
    let message = error.to_string();
    match error.0 {
        Cause::CannotAnswer(capability) if request.revision.is_stateless() => {
            RpcError::missing_capability(capability, message)
        }
        Cause::RelayedError(ref error) => RpcError::relayed(error.0, message, error.2.clone()),
        _ if is_protocol_error(error, request) => RpcError::turned_away(error.status(), message),
        Cause::Unexpected(_)
        | Cause::Logged(..)
        | Cause::TimedOut(_)
        | Cause::Stopped(_)
        | Cause::Upstream(_)
        | Cause::UpstreamTimedOut(_) => RpcError::internal(message),
        _ => RpcError::invalid_params(message),
    }
}
