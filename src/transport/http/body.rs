//! Reading a request's body within the limits on size, time and memory.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use actix_web::HttpResponse;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::Payload;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};

use super::Worker;
use super::headers::{Headers, text};
use super::reply::failure;
use crate::budget::{Hold, Lane, UNCOUNTED_BYTES};
use crate::error::Error;
use crate::protocol::Response;
use crate::server::{COPIES_OF_A_MESSAGE, failure_json, unless, weigh};

/// Clients give up after about this long.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The time that a body has spent waiting for memory, which does not count toward its timeout.
#[derive(Default)]
struct Delay {
    is_waiting: Cell<bool>,
    so_far: Cell<Duration>,
}

impl Delay {
    /// Completes once `limit` has passed, not counting the time spent waiting for memory.
    async fn timeout(&self, limit: Duration) {
        let started = Instant::now();
        tokio::time::sleep(limit).await;
        while self.is_waiting.get() || started.elapsed() < limit + self.so_far.get() {
            tokio::time::sleep(limit / 10).await;
        }
    }
}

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
        let delay = Delay::default();
        let mut collecting = pin!(self.collect(payload, length, &delay));
        let mut body = collecting.as_mut().now_or_never();
        if body.is_none() {
            // actix polls a handler once before it decodes a body that arrived with the headers, so
            // a timer is needed only if the body is still missing after that.
            self.writes.next_poll().await;
            body = unless(collecting, || delay.timeout(self.request_timeout)).await;
        }
        body.unwrap_or_else(|| {
            Err(failure(
                408,
                "request_timeout",
                "The body did not arrive in time (MCP_REQUEST_TIMEOUT_MS).",
            ))
        })
    }

    async fn collect(
        &self,
        payload: &mut Payload,
        length: Option<usize>,
        delay: &Delay,
    ) -> Result<Bytes, Response> {
        let limit = self.server.core().settings.max_request_bytes;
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
        let (mut parts, mut hold) = (Vec::new(), None);
        let body = loop {
            let Some(chunk) = payload.next().await else {
                break parts.into();
            };
            let chunk = chunk.map_err(|error| {
                failure(400, "bad_request", &format!("The body is broken: {error}."))
            })?;
            let size = parts.len() + chunk.len();
            if size > limit {
                return Err(too_large());
            }
            if parts.is_empty() && Some(size) == length {
                break chunk;
            }
            self.cover(&mut hold, size * COPIES_OF_A_MESSAGE, delay)
                .await?;
            // `Content-Length` may be false, so allocate only in proportion to what has arrived.
            if parts.is_empty() {
                parts.reserve(length.unwrap_or(0).min(chunk.len() * 16));
            }
            parts.extend_from_slice(&chunk);
        };
        let weight = weigh(&body, &self.server.core().settings)
            .map_err(|excess| failure(413, "too_large", &format!("A body {excess}.")))?;
        self.cover(&mut hold, weight, delay).await?;
        Ok(match hold {
            Some(hold) => kept_with(body, hold),
            None => body,
        })
    }

    async fn cover(
        &self,
        hold: &mut Option<Hold>,
        bytes: usize,
        delay: &Delay,
    ) -> Result<(), Response> {
        if bytes <= UNCOUNTED_BYTES {
            return Ok(());
        }
        let core = self.server.core();
        let hold = hold.get_or_insert_with(|| core.budget().empty_hold());
        if hold.try_cover(bytes, Lane::Request) {
            return Ok(());
        }
        let started = Instant::now();
        let deadline = started
            + core
                .tool_timeout()
                .min(LONGEST_WAIT)
                .saturating_sub(delay.so_far.get());
        delay.is_waiting.set(true);
        let covered = hold.cover(bytes, Lane::Request, deadline).await;
        delay.is_waiting.set(false);
        delay.so_far.update(|so_far| so_far + started.elapsed());
        covered.map_err(|busy| failure_json(&Error::busy(busy)))
    }
}

/// `bytes`, which count against the budget for as long as any part of them is alive.
pub(super) fn kept_with(bytes: impl AsRef<[u8]> + Send + 'static, hold: Hold) -> Bytes {
    Bytes::from_owner(Keeping(bytes, hold))
}

/// Makes actix close the connection if the request's chunked body has not ended when the response
/// does. If the payload were dropped, actix would keep discarding chunks with no timeout.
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

impl<B: AsRef<[u8]>> AsRef<[u8]> for Keeping<B, Hold> {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref()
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
