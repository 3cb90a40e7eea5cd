//! How messages reach the server.

pub(crate) mod http;
pub(crate) mod stdio;

use crate::server::Server;
use crate::{Error, Result};

/// Ends on Ctrl-C or SIGTERM. The signals are caught from this call on, not from the first poll.
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        )
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (
        tokio::signal::windows::ctrl_c()?,
        tokio::signal::windows::ctrl_close()?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Ends, always with an error, on a signal that comes while the server is already closing.
async fn second_signal(server: &Server) -> Result<()> {
    server.core().closed().await;
    stop_signal()?.await;
    Err(Error::refuse(
        "stopped by a second signal, with calls still running",
    ))
}
