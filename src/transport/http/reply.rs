//! Converts the server's responses to HTTP responses.

use actix_web::HttpResponse;
use actix_web::body::{BoxBody, MessageBody};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use serde_json::json;

use super::Site;
use super::body::kept_with;
use crate::protocol::{Response, Status};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// An HTTP-level error, in the same JSON format as the errors of `/invoke`.
pub(super) fn failure(status: u16, code: &str, message: &str) -> Response {
    let body = json!({ "error": code, "message": message }).to_string();
    Response {
        status: Status::Code(status),
        ..Response::ok(body.into_bytes())
    }
}

pub(super) fn typed(content_type: &'static str, body: impl MessageBody + 'static) -> HttpResponse {
    let mut response = HttpResponse::with_body(StatusCode::OK, BoxBody::new(body));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn json(body: impl MessageBody + 'static) -> HttpResponse {
    typed("application/json", body)
}

pub(super) fn set_header(
    response: &mut HttpResponse,
    name: HeaderName,
    value: impl TryInto<HeaderValue>,
) {
    if let Ok(value) = value.try_into() {
        response.headers_mut().insert(name, value);
    }
}

impl Site {
    pub(super) fn to_http(
        &self,
        Response {
            body,
            status,
            session,
            hold,
        }: Response,
    ) -> HttpResponse {
        let mut response = match hold {
            Some(hold) => json(kept_with(body, *hold)),
            None => json(body),
        };
        if let Some(session) = session {
            set_header(&mut response, SESSION_ID, session.to_string());
        }
        if status != Status::OK {
            *response.status_mut() =
                StatusCode::from_u16(status.code()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            if let Some(challenge) = self.auth.challenge(&status) {
                set_header(&mut response, header::WWW_AUTHENTICATE, challenge);
            }
            if let Status::RetryAfter(_, seconds) = status {
                set_header(&mut response, header::RETRY_AFTER, seconds);
            }
        }
        response
    }
}
