//! An exchange as a stream of server-sent events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::body::{BodySize, MessageBody};
use actix_web::http::header::{self, HeaderName};
use bytes::Bytes;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use super::reply::{set_header, typed};
use crate::budget::Hold;
use crate::protocol::Response;
use crate::server::{Event, Exchange};

/// Shorter than the idle time of common proxies.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);
/// Events that are ready together go out together, up to about this size.
const CHUNK_BYTES: usize = 16 << 10;

pub(super) struct EventStream {
    exchange: Option<Exchange>,
    /// Events that are ready to go.
    chunk: Vec<u8>,
    /// Counts a large last event against the memory budget. actix drops the stream only after that
    /// event is sent.
    hold: Option<Box<Hold>>,
    /// Made when the stream first has to wait.
    keep_alive: Option<Interval>,
    last_event: fn(Response) -> Vec<u8>,
    event_id: Option<Box<dyn FnMut() -> String>>,
}

impl EventStream {
    /// `first` is the message that made the response a stream instead of plain JSON.
    pub(super) fn new(first: &[u8], exchange: Exchange) -> Self {
        let last_event = |response: Response| response.body;
        let mut stream = Self {
            exchange: Some(exchange),
            chunk: Vec::new(),
            hold: None,
            keep_alive: None,
            last_event,
            event_id: None,
        };
        stream.push(first);
        stream
    }

    /// Says how the response becomes the last event.
    pub(super) fn ending_with(self, last_event: fn(Response) -> Vec<u8>) -> Self {
        Self { last_event, ..self }
    }

    /// Asks the client to come back after `delay` if the stream ends, with the last id that it saw.
    pub(super) fn resumable(
        mut self,
        delay: Duration,
        event_id: impl FnMut() -> String + 'static,
    ) -> Self {
        self.chunk
            .extend(format!("retry: {}\n\n", delay.as_millis()).as_bytes());
        Self {
            event_id: Some(Box::new(event_id)),
            ..self
        }
    }

    pub(super) fn into_response(self) -> HttpResponse {
        event_response(self)
    }

    fn push(&mut self, message: &[u8]) {
        if message.is_empty() {
            return;
        }
        if let Some(event_id) = &mut self.event_id {
            self.chunk
                .extend(format!("id: {}\n", event_id()).as_bytes());
        }
        self.chunk.reserve(message.len() + 8);
        [b"data: ", message, b"\n\n"]
            .into_iter()
            .for_each(|part| self.chunk.extend_from_slice(part));
    }

    fn is_keep_alive_due(&mut self, task: &mut Context<'_>) -> bool {
        let timer = self.keep_alive.get_or_insert_with(|| {
            let mut timer =
                tokio::time::interval_at(Instant::now() + KEEP_ALIVE_EVERY, KEEP_ALIVE_EVERY);
            timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
            timer
        });
        timer.poll_tick(task).is_ready()
    }
}

pub(super) fn event_response(body: impl MessageBody + 'static) -> HttpResponse {
    let mut response = typed("text/event-stream", body);
    set_header(
        &mut response,
        header::CACHE_CONTROL,
        header::HeaderValue::from_static("no-cache"),
    );
    // nginx would otherwise hold events back.
    set_header(
        &mut response,
        HeaderName::from_static("x-accel-buffering"),
        header::HeaderValue::from_static("no"),
    );
    response
}

impl MessageBody for EventStream {
    type Error = Infallible;

    fn size(&self) -> BodySize {
        BodySize::Stream
    }

    fn poll_next(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Infallible>>> {
        let stream = self.get_mut();
        while let Some(exchange) = stream
            .exchange
            .as_mut()
            .filter(|_| stream.chunk.len() < CHUNK_BYTES)
        {
            match exchange.poll_next(task) {
                Poll::Ready(Event::Message(message)) => stream.push(&message),
                Poll::Ready(Event::End(mut response)) => {
                    stream.exchange = None;
                    stream.hold = response.as_mut().and_then(|it| it.hold.take());
                    stream.push(&response.map(stream.last_event).unwrap_or_default());
                }
                Poll::Pending if !stream.chunk.is_empty() => break,
                Poll::Pending if stream.is_keep_alive_due(task) => stream.chunk.extend(b":\n\n"),
                Poll::Pending => return Poll::Pending,
            }
        }
        let chunk = std::mem::take(&mut stream.chunk);
        Poll::Ready((!chunk.is_empty()).then(|| Ok(chunk.into())))
    }
}
