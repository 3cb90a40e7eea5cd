//! Sockets, workers, and a shutdown that loses no call.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_web::{App, HttpServer};
use socket2::{Domain, SockRef, Socket, Type};
use tokio::time::sleep;

use super::Routes;
use crate::config::{HttpSettings, ListenHost};
use crate::tool::error::{Error, Result};

const BACKLOG: i32 = 4096;
/// Longer than proxies keep an idle connection, so that they never write to one that we just closed.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// In this time a busy connection gets a reply that closes it, instead of losing a request.
const DRAIN_CONNECTIONS: Duration = Duration::from_millis(250);
/// How long a reply may take to leave after the last call has ended.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Binds every address or none, so that a port which is busy on one loopback is not half served.
pub(crate) fn bind(settings: &HttpSettings) -> Result<Vec<TcpListener>> {
    let port = settings.port()?;
    let bound = match settings.host {
        ListenHost::Address(address) => listen(address, port, settings).map(|socket| vec![socket]),
        // A port that is free on one loopback may be taken on the other.
        ListenHost::BothLoopbacks if port == 0 => (0..16)
            .map(|_| bind_loopbacks(0, settings))
            .find(Result::is_ok)
            .unwrap_or_else(|| bind_loopbacks(0, settings)),
        ListenHost::BothLoopbacks => bind_loopbacks(port, settings),
    };
    bound.map_err(|error| {
        Error::refuse(match error.kind() {
            ErrorKind::AddrInUse => format!(
                "port {port} is already in use; stop the other program, or choose another with --port or MCP_HTTP_PORT"
            ),
            _ => format!("cannot listen on port {port}: {error}; check MCP_HTTP_HOST and MCP_HTTP_PORT"),
        })
    })
}

fn bind_loopbacks(port: u16, settings: &HttpSettings) -> io::Result<Vec<TcpListener>> {
    let v4 = listen(Ipv4Addr::LOCALHOST.into(), port, settings)?;
    match listen(
        Ipv6Addr::LOCALHOST.into(),
        v4.local_addr()?.port(),
        settings,
    ) {
        Ok(v6) => Ok(vec![v4, v6]),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
        // This machine has no IPv6.
        Err(_) => Ok(vec![v4]),
    }
}

fn listen(address: IpAddr, port: u16, settings: &HttpSettings) -> io::Result<TcpListener> {
    let address = SocketAddr::new(address, port);
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    // Connections inherit this, and the kernel then drops a client that has stopped reading.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(Duration::from_millis(
        settings.request_timeout_ms.get(),
    )))?;
    #[cfg(not(target_os = "linux"))]
    let _ = settings;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// Serves until `stop`, and then until the calls in flight have finished.
pub(crate) async fn serve(
    routes: Routes,
    sockets: Vec<TcpListener>,
    settings: &HttpSettings,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    allow_many_connections();
    let server = routes.0.server.clone();
    // Each connection holds a clone, so the count of references is the count of connections.
    let connections = Arc::new(());
    let token = Arc::downgrade(&connections);
    let request_timeout = routes.0.request_timeout;
    let mut http = HttpServer::new(move || App::new().configure(|app| routes.mount(app)))
        .on_connect(move |_, data| drop(data.insert(token.upgrade())))
        .tcp_nodelay(true)
        .h1_allow_half_closed(false)
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(request_timeout)
        .shutdown_timeout(u32::MAX.into())
        .disable_signals();
    if let Some(workers) = settings.workers {
        http = http.workers(workers.into());
    }
    for socket in &sockets {
        http = http.listen(socket.try_clone()?)?;
    }
    let running = http.run();
    let handle = running.handle();
    let shutdown = async {
        stop.await;
        tracing::info!(calls = server.core().calls_in_flight(), "shutting down");
        server.close();
        handle.pause().await;
        // New clients are now refused at once, which a proxy knows is safe to retry elsewhere.
        sockets
            .iter()
            .for_each(|socket| drop(SockRef::from(socket).shutdown(Shutdown::Read)));
        let is_unconnected = || Arc::strong_count(&connections) == 1;
        sleep(Duration::from_millis(20)).await;
        wait_until(is_unconnected, DRAIN_CONNECTIONS).await;
        wait_until(|| server.core().calls_in_flight() == 0, Duration::MAX).await;
        // actix would notice the end only at its next tick, up to a second later.
        drop(handle.stop(true));
        wait_until(is_unconnected, LAST_WRITES).await;
        wait_until(|| server.core().calls_in_flight() == 0, Duration::MAX).await;
    };
    let impatience = async {
        server.core().closed().await;
        crate::transport::stop_signal()?.await;
        Err(Error::refuse(
            "stopped by a second signal, with calls still running",
        ))
    };
    tokio::select! {
        ended = running => Ok(ended?),
        () = shutdown => Ok(()),
        error = impatience => error,
    }
}

async fn wait_until(is_done: impl Fn() -> bool, limit: Duration) {
    let started = std::time::Instant::now();
    while !is_done() && started.elapsed() < limit {
        sleep(Duration::from_millis(5)).await;
    }
}

/// The usual soft limit of 1,024 descriptors is below our own limit on streams.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.unwrap_or(u64::MAX).min(65_536);
        if current.is_some_and(|current| current < wanted) {
            // If the system says no, the lower limit still serves most uses.
            let _ = setrlimit(
                Resource::Nofile,
                Rlimit {
                    current: Some(wanted),
                    maximum,
                },
            );
        }
    }
}
