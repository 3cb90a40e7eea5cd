//! The routes that hand a request to the server, and answer with JSON or a stream.

use std::rc::Rc;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use super::headers::{Headers, mirrored, path_of, text};
use super::reply::failure;
use super::sse::{EventStream, event_response};
use super::{Site, Worker};
use crate::handler::{Caller, Requester};
use crate::protocol::ids::random;
use crate::protocol::{Mirror, Response, Revision};
use crate::server::{Event, Exchange, Peer};

/// Clients retry a lost stream only a few times, so this must be long enough to span a restart.
const RECONNECT_AFTER: Duration = Duration::from_secs(5);

pub(super) async fn post_mcp(
    site: &Rc<Worker>,
    request: &HttpRequest,
    headers: &Headers<'_>,
    body: Bytes,
    requester: Requester,
) -> HttpResponse {
    let (worker, request) = (site.clone(), request.clone());
    let (session, takes_stream) = (headers.session(), headers.takes_stream);
    let mut exchange = Exchange::new(|outbox| async move {
        let [version, method, name] = mirrored(&request);
        let other = |name: &str| {
            request
                .headers()
                .get_all(name)
                .map(|it| it.as_bytes().to_vec())
                .reduce(|a, b| [a, b].join(&b','))
        };
        let mirror = Some(Mirror {
            version,
            method,
            name,
            other: &other,
        });
        let peer = Peer {
            requester,
            session,
            mirror,
            outbox: &outbox,
            takes_stream,
        };
        worker.server.dispatch(&body, &peer).await
    });
    match exchange.next().await {
        Event::End(Some(response)) => site.to_http(response),
        // A request must get JSON or a stream, so a cancelled one gets an empty stream.
        Event::End(None) if exchange.was_cancelled() => event_response(()),
        Event::End(None) => HttpResponse::new(StatusCode::ACCEPTED),
        Event::Message(first) => EventStream::new(&first, exchange).into_response(),
    }
}

pub(super) async fn post_invoke(
    site: &Rc<Worker>,
    request: &HttpRequest,
    takes_stream: bool,
    body: Bytes,
    requester: Requester,
) -> HttpResponse {
    let (worker, request) = (site.clone(), request.clone());
    let mut exchange = Exchange::new(|outbox| async move {
        let tool = percent_decode_str(path_of(&request)["/invoke/".len()..].trim_end_matches('/'));
        let Ok(arguments) = simdutf8::basic::from_utf8(&body) else {
            return Some(failure(400, "invalid_json", "The body is not valid UTF-8."));
        };
        let arguments = arguments.trim_start_matches('\u{feff}');
        let (tool, outbox) = (tool.decode_utf8_lossy(), takes_stream.then_some(outbox));
        Some(
            worker
                .server
                .invoke(&tool, arguments, requester, outbox)
                .await,
        )
    });
    let with_status = |response: Response| {
        [
            format!(r#"{{"status":{},"body":"#, response.status.code()).as_bytes(),
            &response.body,
            b"}",
        ]
        .concat()
    };
    match exchange.next().await {
        Event::End(response) => response.map_or_else(|| event_response(()), |it| site.to_http(it)),
        Event::Message(first) => EventStream::new(&first, exchange)
            .ending_with(with_status)
            .into_response(),
    }
}

/// Opens the notification stream for a client that used `initialize`. Each event id starts with a
/// hash of the tool, prompt and resource lists, so a client that reconnects tells us which lists it
/// saw last.
pub(super) async fn open_stream(
    site: &Site,
    request: &HttpRequest,
    headers: &Headers<'_>,
    caller: Caller,
) -> HttpResponse {
    let [version, ..] = mirrored(request);
    if let Err(error) = Revision::from_header(version) {
        return site.to_http(Response::error(None, error));
    }
    let session = headers.session();
    let resumed = text(headers.last_event_id)
        .and_then(|id| u64::from_str_radix(id.split('-').next()?, 16).ok());
    let mut exchange = site.server.watch(
        session,
        resumed.or(session.map(|it| it.menus)),
        caller.clone(),
    );
    if let Event::End(Some(refusal)) = exchange.next().await {
        return site.to_http(refusal);
    }
    let catalog = site.server.catalog().clone();
    let event_id = move || {
        format!(
            "{:x}-{:x}",
            catalog.snapshot().hash(&caller),
            random() as u64
        )
    };
    let mut response = EventStream::new(&[], exchange)
        .resumable(RECONNECT_AFTER, event_id)
        .into_response();
    response
        .headers_mut()
        .insert(header::VARY, HeaderValue::from_static("Accept"));
    response
}
