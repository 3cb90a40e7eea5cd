//! Builds a worker's HTTP service as actix-web's `HttpServer` does, but on our own [`Connection`],
//! which `HttpServer` has no way to use.

use std::future::ready;
use std::rc::Rc;
use std::sync::Weak;
use std::time::Duration;

use actix_http::HttpService;
use actix_http::error::DispatchError;
use actix_server::GracefulShutdownSignal;
use actix_service::{ServiceFactory, ServiceFactoryExt, fn_service, map_config};
use actix_web::App;
use actix_web::dev::AppConfig;
use actix_web::web::ServiceConfig;
use tokio::net::TcpStream;

use super::socket::Connection;
use super::write_queue::WriteQueue;

/// Longer than proxies keep an idle connection, so that they never write to one that we just closed.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// Gives a client that is still sending time to read an early error response. Closing at once would
/// reset the connection.
const LINGER: Duration = Duration::from_secs(1);

/// Each connection holds a reference to `token`.
pub fn http_service(
    mount: impl FnOnce(&mut ServiceConfig, Rc<WriteQueue>),
    request_timeout: Duration,
    token: Weak<()>,
    stopping: GracefulShutdownSignal,
) -> impl ServiceFactory<TcpStream, Config = (), Response = (), Error = DispatchError, InitError = ()>
{
    let writes = Rc::<WriteQueue>::default();
    let app = App::new().configure(|app| mount(app, writes.clone()));
    let http = HttpService::build()
        .h1_allow_half_closed(false)
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(request_timeout)
        .client_disconnect_timeout(LINGER)
        .graceful_shutdown_signal(move || {
            let stopping = stopping.clone();
            async move { stopping.notified().await }
        })
        .on_connect_ext(|connection: &Connection, data| drop(data.insert(connection.gate.clone())))
        .h1(map_config(app, |()| AppConfig::default()));
    fn_service(move |stream: TcpStream| {
        // This fails only if the client has gone, which the first read will show.
        let _ = stream.set_nodelay(true);
        let peer = stream.peer_addr().ok();
        ready(Ok((
            Connection::new(stream, writes.clone(), token.upgrade()),
            peer,
        )))
    })
    .and_then(http)
}
