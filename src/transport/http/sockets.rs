//! Sockets, workers, and a shutdown that loses no call.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_server::ServerHandle;
use socket2::{Domain, SockRef, Socket, Type};
use tokio::time::sleep;

use super::Routes;
use super::connection::http_service;
use crate::error::{Result, StartError};
use crate::settings::{HttpSettings, ListenHost};

const BACKLOG: i32 = 4096;
/// Closing an idle connection loses a request that is just being written to it. In this time the
/// client either sends one, and gets a reply that closes the connection, or closes it itself.
const DRAIN_CONNECTIONS: Duration = Duration::from_millis(500);
/// The time allowed for TCP handshakes that are in progress to complete.
const LAST_HANDSHAKES: Duration = Duration::from_millis(20);
/// actix reports a pause before its accepting thread has acted on it.
const PAUSE_TAKES: Duration = Duration::from_millis(60);

/// Binds every address or none, so that a port which is busy on one loopback is not half served.
pub(crate) fn bind(settings: &HttpSettings) -> Result<Vec<TcpListener>, StartError> {
    settings.check()?;
    let port = settings.port;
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
        StartError::new(match error.kind() {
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
    socket.set_tcp_user_timeout(Some(Duration::from_millis(settings.request_timeout_ms)))?;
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
    // Starts fetching the OAuth issuer's keys, so that a bad setting shows in the log at once.
    routes.0.auth.is_ready();
    let server = routes.0.server.clone();
    // Each connection holds a clone, so the count of references is the count of connections.
    let connections = Arc::new(());
    let token = Arc::downgrade(&connections);
    let request_timeout = routes.0.request_timeout;
    let mut http = actix_server::Server::build()
        .shutdown_timeout(u32::MAX.into())
        .disable_signals();
    if let Some(workers) = settings.workers {
        http = http.workers(workers);
    }
    let stopping = http.graceful_shutdown_signal();
    let service = move || {
        let routes = routes.clone();
        let mount = move |app: &mut _, writes| routes.mount_with(app, writes);
        http_service(mount, request_timeout, token.clone(), stopping.clone())
    };
    for socket in &sockets {
        http = http.listen("http", socket.try_clone()?, service.clone())?;
    }
    let running = http.run();
    let handle = running.handle();
    let shutdown = async {
        stop.await;
        if let calls @ 1.. = server.core().calls_in_flight() {
            tracing::info!(calls, "stopping once the calls in flight have finished");
        }
        server.close();
        stop_accepting(&handle, &sockets).await;
        let is_unconnected = || Arc::strong_count(&connections) == 1;
        // A worker stops when its last connection closes, but a call from a client that used
        // `initialize` can outlive its connection.
        let calls_end = || wait_until(|| server.core().calls_in_flight() == 0, Duration::MAX);
        calls_end().await;
        wait_until(is_unconnected, DRAIN_CONNECTIONS).await;
        calls_end().await;
        // This closes the idle connections. The others are still receiving a body or sending a
        // reply.
        drop(handle.stop(true));
        wait_until(is_unconnected, request_timeout).await;
        calls_end().await;
        wait_until(is_unconnected, request_timeout).await;
    };
    tokio::select! {
        ended = running => Ok(ended?),
        () = shutdown => Ok(()),
        error = crate::transport::second_signal(&server) => error,
    }
}

/// Refuses new connections, which a proxy knows it can safely retry elsewhere. Closing a socket
/// resets the connections in its backlog, whose requests are already sent, so the backlog is
/// emptied first.
async fn stop_accepting(server: &ServerHandle, sockets: &[TcpListener]) {
    // If the system refuses either step, the shutdown goes on without it.
    #[cfg(target_os = "linux")]
    for socket in sockets {
        let _ = ignore_new_connections(socket);
    }
    sleep(LAST_HANDSHAKES).await;
    server.pause().await;
    sleep(PAUSE_TAKES).await;
    for socket in sockets {
        let _ = SockRef::from(socket).shutdown(Shutdown::Read);
    }
}

/// Drops the packet that opens a connection. The client sends it again and is then refused.
#[cfg(target_os = "linux")]
fn ignore_new_connections(socket: &TcpListener) -> io::Result<()> {
    use socket2::SockFilter;
    // Classic BPF, which is run on the TCP header.
    const LOAD_BYTE: u16 = 0x30;
    const JUMP_IF_ANY_SET: u16 = 0x45;
    const KEEP_BYTES: u16 = 0x06;
    const FLAGS_OFFSET: u32 = 13;
    const SYN: u32 = 0x02;
    SockRef::from(socket).attach_filter(&[
        SockFilter::new(LOAD_BYTE, 0, 0, FLAGS_OFFSET),
        SockFilter::new(JUMP_IF_ANY_SET, 0, 1, SYN),
        SockFilter::new(KEEP_BYTES, 0, 0, 0),
        SockFilter::new(KEEP_BYTES, 0, 0, u32::MAX),
    ])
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
