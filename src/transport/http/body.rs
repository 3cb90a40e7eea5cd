//! Reading a request's body within the limits on size and time.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use actix_web::HttpResponse;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::Payload;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};

use super::Worker;
use super::headers::{Headers, text};
use super::reply::failure;
use crate::protocol::Response;
use crate::server::{failure_json, unless};

/// A body up to this size is served however much memory the larger ones hold.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// Parsed, a JSON value of two bytes can take hundreds. So a body may hold one value for this many
/// bytes of the size limit.
const BYTES_FOR_EACH_VALUE: usize = 64;
const VALUES_ALWAYS_ALLOWED: usize = 1 << 17;

impl Worker {
    pub(super) async fn read_body(
        &self,
        payload: &mut Payload,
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
        let mut collecting = pin!(self.collect(payload, length));
        let mut body = collecting.as_mut().now_or_never();
        if body.is_none() {
            // actix polls a handler once before it decodes a body that came with the head, so only
            // one that is still missing after that needs a timer.
            self.batch.next_poll().await;
            body = unless(collecting, || tokio::time::sleep(self.request_timeout)).await;
        }
        let body = body.unwrap_or_else(|| {
            Err(failure(
                408,
                "request_timeout",
                "The body did not arrive in time (MCP_REQUEST_TIMEOUT_MS).",
            ))
        })?;
        let limit = self.server.core().settings.max_request_bytes.get();
        let limit = VALUES_ALWAYS_ALLOWED.max(limit / BYTES_FOR_EACH_VALUE);
        // The quick count, which looks inside strings too, clears nearly every body.
        let in_block = |block: &[u8]| {
            block
                .iter()
                .map(|byte| u8::from(starts_value(*byte)))
                .sum::<u8>()
        };
        let marks = || {
            body.chunks(128)
                .map(|block| usize::from(in_block(block)))
                .sum::<usize>()
        };
        if body.len() > limit && marks() > limit && count_values(&body) > limit {
            let message = format!(
                "A body may hold {limit} JSON values, and more with a higher MCP_MAX_REQUEST_BYTES."
            );
            return Err(failure(413, "too_large", &message));
        }
        Ok(body)
    }

    async fn collect(
        &self,
        payload: &mut Payload,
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
            if body.len() + chunk.len() > SMALL_BODY_BYTES {
                let share = share.get_or_insert_with(|| self.body_bytes.empty_share());
                share
                    .grow(chunk.len())
                    .map_err(|error| failure_json(&error))?;
            }
            // The stated length is believed only in proportion to what has come.
            if body.is_empty() {
                body.reserve(length.unwrap_or(0).min(chunk.len() * 16));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(match share {
            Some(share) => Bytes::from_owner(Keeping(body, share)),
            None => body.into(),
        })
    }
}

fn starts_value(byte: u8) -> bool {
    matches!(byte, b',' | b'[' | b'{')
}

/// The values inside the outermost one, and one more for each empty array or object.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut rest) = (0, json);
    while let Some((byte, after)) = rest.split_first() {
        count += usize::from(starts_value(*byte));
        rest = if *byte == b'"' {
            after_string(after)
        } else {
            after
        };
    }
    count
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// Has actix close the connection if the request's chunked body has not ended when the response
/// does. Were the payload dropped, actix would go on discarding chunks with no limit on time.
pub(super) fn close_if_unread(
    response: HttpResponse,
    payload: Payload,
    headers: &Headers<'_>,
) -> HttpResponse {
    if headers.content_length.is_some() || matches!(payload, Payload::None) {
        return response;
    }
    response.map_body(|_, body| BoxBody::new(Keeping(body, payload)))
}

/// A body, and something that must live as long as it does.
struct Keeping<B, T>(B, T);

impl<T> AsRef<[u8]> for Keeping<Vec<u8>, T> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl MessageBody for Keeping<BoxBody, Payload> {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.0.size()
    }

    fn poll_next(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.get_mut().0).poll_next(task)
    }
}
