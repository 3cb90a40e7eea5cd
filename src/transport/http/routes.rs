//! Which request gets which answer.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::http::{ConnectionType, Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use super::headers::{Headers, text};
use super::reply::{failure, json, set_header, typed};
use super::sse::{EventStream, event_response};
use super::{Site, body, guard, openapi, playground};
use crate::catalog::List;
use crate::protocol::{Mirror, Response, Revision};
use crate::seal::random;
use crate::server::{Event, Exchange, Peer};
use crate::tool::{Caller, Origin};

/// Clients retry a lost stream only a few times, so this must be long enough to span a restart.
const RECONNECT_AFTER: Duration = Duration::from_secs(5);

type Worker = Rc<Arc<Site>>;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Mcp,
    Invoke,
    Health,
    Ready,
    Metrics,
    OpenApi,
    Other,
}

impl Route {
    fn of(path: &str, mcp_path: &str) -> Self {
        match path.strip_suffix('/').unwrap_or(path) {
            path if path == mcp_path || path.is_empty() => Self::Mcp,
            path if path.starts_with("/invoke/") => Self::Invoke,
            "/health" => Self::Health,
            "/ready" => Self::Ready,
            "/metrics" => Self::Metrics,
            "/openapi.json" => Self::OpenApi,
            _ => Self::Other,
        }
    }

    fn methods(self) -> &'static str {
        match self {
            Self::Mcp => "GET, HEAD, POST",
            Self::Invoke => "POST",
            _ => "GET, HEAD",
        }
    }
}

/// The path below where the routes are mounted.
fn path_of(request: &HttpRequest) -> &str {
    request.match_info().unprocessed()
}

pub(super) async fn serve(
    site: Worker,
    request: ServiceRequest,
) -> actix_web::Result<ServiceResponse> {
    let (request, mut payload) = request.into_parts();
    let headers = Headers::of(&request);
    let mut response = match site.guard.check(&request, &headers) {
        Ok(is_cross_origin) => {
            let answered = answer(&site, &request, &headers, &mut payload).await;
            let mut response = answered.unwrap_or_else(|failure| site.to_http(failure));
            if is_cross_origin {
                guard::grant_cors(&request, &mut response);
            }
            response
        }
        Err(refusal) => site.to_http(refusal),
    };
    // The client then takes its next request to a server that is staying.
    if site.server.core().is_closing() {
        response
            .head_mut()
            .set_connection_type(ConnectionType::Close);
    }
    let response = body::close_if_unread(response, payload, &headers);
    Ok(ServiceResponse::new(request, response))
}

async fn answer(
    site: &Worker,
    request: &HttpRequest,
    headers: &Headers<'_>,
    payload: &mut Payload,
) -> Result<HttpResponse, Response> {
    let route = Route::of(path_of(request), &site.mcp_path);
    if let Some(response) = answer_openly(site, request, headers, route) {
        return Ok(response);
    }
    let caller = match site.auth.caller(headers.authorization).await {
        Ok(caller) => caller,
        Err(denial) => return Ok(site.deny(denial)),
    };
    let core = site.server.core();
    Ok(match (route, request.method()) {
        (Route::Mcp | Route::Invoke, &Method::POST) => {
            let body = site.read_body(payload, headers).await?;
            let origin = headers.call_origin(caller, request.peer_addr().map(|peer| peer.ip()));
            match route {
                Route::Mcp => post_mcp(site, request, headers, body, origin).await,
                _ => post_invoke(site, request, headers.takes_stream, body, origin).await,
            }
        }
        (Route::Mcp, &Method::GET) if headers.takes_stream => {
            open_stream(site, headers, caller).await
        }
        (Route::Metrics, _) => typed(
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            core.metrics_text(&caller),
        ),
        (Route::OpenApi, _) => {
            let menu =
                serde_json::from_slice(&core.catalog.snapshot().menu(List::Tools, &caller).json);
            let (about, menu) = (&core.about, menu.unwrap_or_default());
            json(
                openapi::document(&about.name, &about.version, &menu, site.auth.is_on())
                    .to_string(),
            )
        }
        _ => menu(site, headers, &caller),
    })
}

/// What needs no token: it neither lists nor runs anything.
fn answer_openly(
    site: &Site,
    request: &HttpRequest,
    headers: &Headers<'_>,
    route: Route,
) -> Option<HttpResponse> {
    let (method, path) = (request.method(), path_of(request));
    let is_read = matches!(*method, Method::GET | Method::HEAD);
    let wants_page = is_read && !headers.takes_json && !headers.takes_stream;
    // The page's links are relative, so under a prefix it must be loaded from below that prefix.
    if wants_page && path.is_empty() && !site.mcp_path.is_empty() {
        let below = format!(
            "./{}/",
            request.path().rsplit('/').next().unwrap_or_default()
        );
        return Some(
            HttpResponse::TemporaryRedirect()
                .insert_header((header::LOCATION, below))
                .finish(),
        );
    }
    if let Some(mut asset) = wants_page.then(|| playground::asset(path)).flatten() {
        asset
            .headers_mut()
            .append(header::VARY, HeaderValue::from_static("Accept"));
        return Some(asset);
    }
    Some(match (route, method) {
        (Route::Mcp | Route::Invoke, &Method::POST) => return None,
        (Route::Other, _) if let Some(metadata) = site.auth.metadata_at(path) => metadata,
        (Route::Other, _) => {
            let mcp = if site.mcp_path.is_empty() {
                "/"
            } else {
                &site.mcp_path
            };
            let message = format!(
                "No such route. MCP and the menu are at {mcp}; tools run at POST /invoke/<tool>."
            );
            site.to_http(failure(404, "not_found", &message))
        }
        (_, &Method::OPTIONS) => HttpResponse::NoContent()
            .insert_header((header::ALLOW, route.methods()))
            .finish(),
        _ if !is_read || route == Route::Invoke => {
            let message = format!("This route takes {}.", route.methods());
            let mut response = site.to_http(failure(405, "method_not_allowed", &message));
            set_header(&mut response, header::ALLOW, route.methods());
            response
        }
        (Route::Ready, _) if site.server.core().is_closing() => {
            site.to_http(failure(503, "closing", "The server is shutting down."))
        }
        (Route::Ready, _) if !site.auth.is_ready() => {
            let message = "The OAuth issuer's keys have not been fetched.";
            site.to_http(failure(503, "issuer_unavailable", message))
        }
        (Route::Health | Route::Ready, _) => json(r#"{"status":"ok"}"#),
        _ => return None,
    })
}

fn menu(site: &Site, headers: &Headers<'_>, caller: &Caller) -> HttpResponse {
    let snapshot = site.server.core().catalog.snapshot();
    let menu = snapshot.menu(List::Tools, caller);
    let is_cached = headers
        .if_none_match
        .is_some_and(|tags| tags == b"*" || memchr::memmem::find(tags, &menu.etag).is_some());
    let mut response = match is_cached {
        true => HttpResponse::new(StatusCode::NOT_MODIFIED),
        false => json(menu.json.clone()),
    };
    if let Ok(etag) = HeaderValue::from_maybe_shared(menu.etag.clone()) {
        response.headers_mut().insert(header::ETAG, etag);
    }
    response
        .headers_mut()
        .insert(header::VARY, HeaderValue::from_static("Accept"));
    if site.auth.is_on() {
        response.headers_mut().insert(
            header::CACHE_CONTROL,
            HeaderValue::from_static("private, no-cache"),
        );
    }
    response
}

async fn post_mcp(
    site: &Worker,
    request: &HttpRequest,
    headers: &Headers<'_>,
    body: Bytes,
    origin: Origin,
) -> HttpResponse {
    let (worker, request) = (site.clone(), request.clone());
    let (session, takes_stream) = (headers.session(), headers.takes_stream);
    let mut exchange = Exchange::new(|outbox| async move {
        // The exchange may outlive the borrow of the headers that the router read.
        let Headers {
            mcp_version: version,
            mcp_method: method,
            mcp_name: name,
            ..
        } = Headers::of(&request);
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
            origin,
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

async fn post_invoke(
    site: &Worker,
    request: &HttpRequest,
    takes_stream: bool,
    body: Bytes,
    origin: Origin,
) -> HttpResponse {
    let (worker, request) = (site.clone(), request.clone());
    let invoke = async move |outbox| {
        let tool = percent_decode_str(path_of(&request)["/invoke/".len()..].trim_end_matches('/'));
        let Ok(arguments) = simdutf8::basic::from_utf8(&body) else {
            return failure(400, "invalid_json", "The body is not valid UTF-8.");
        };
        let arguments = arguments.trim_start_matches('\u{feff}');
        worker
            .server
            .invoke(&tool.decode_utf8_lossy(), arguments, origin, outbox)
            .await
    };
    if !takes_stream {
        return site.to_http(invoke(None).await);
    }
    let mut exchange = Exchange::new(|outbox| async move { Some(invoke(Some(outbox)).await) });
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

/// A handshake client's stream of changes. Each event's id starts with the hash of the menus, so a
/// client that comes back says which it saw last.
async fn open_stream(site: &Site, headers: &Headers<'_>, caller: Caller) -> HttpResponse {
    if let Err(error) = Revision::from_header(headers.mcp_version) {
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
