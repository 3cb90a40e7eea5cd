//! Reading a request's body within the limits on size and time.

use actix_web::dev::Payload;
use bytes::Bytes;
use futures_util::StreamExt;

use super::Site;
use super::headers::{Headers, text};
use super::reply::failure;
use crate::protocol::Response;
use crate::server::{failure_json, unless};

impl Site {
    pub(super) async fn read_body(
        &self,
        payload: Payload,
        headers: &Headers<'_>,
    ) -> Result<Bytes, Response> {
        if headers
            .content_encoding
            .is_some_and(|encoding| encoding != b"identity")
        {
            return Err(failure(
                415,
                "unsupported_encoding",
                "Send the body uncompressed.",
            ));
        }
        let length = text(headers.content_length).and_then(|length| length.parse().ok());
        let body = unless(self.collect(payload, length), || {
            tokio::time::sleep(self.request_timeout)
        });
        body.await.unwrap_or_else(|| {
            Err(failure(
                408,
                "request_timeout",
                "The body did not arrive in time (MCP_REQUEST_TIMEOUT_MS).",
            ))
        })
    }

    async fn collect(
        &self,
        mut payload: Payload,
        length: Option<usize>,
    ) -> Result<Bytes, Response> {
        let limit = self.server.core().settings.max_request_bytes.get();
        let too_large = || {
            failure(
                413,
                "too_large",
                &format!("A body may have {limit} bytes (MCP_MAX_REQUEST_BYTES)."),
            )
        };
        if length.is_some_and(|length| length > limit) {
            return Err(too_large());
        }
        let mut body = Vec::new();
        let mut share = None;
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|error| {
                failure(400, "bad_request", &format!("The body is broken: {error}."))
            })?;
            if body.is_empty() && Some(chunk.len()) == length {
                return Ok(chunk);
            }
            if body.len() + chunk.len() > limit {
                return Err(too_large());
            }
            let share = share.get_or_insert_with(|| self.arriving_bytes.empty_share());
            share
                .grow(chunk.len())
                .map_err(|error| failure_json(&error))?;
            body.reserve(length.unwrap_or(0).saturating_sub(body.len()));
            body.extend_from_slice(&chunk);
        }
        Ok(body.into())
    }
}
