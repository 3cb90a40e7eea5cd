//! One build of the server, running on a private port, and both ends of its control socket.
//!
//! The server gets this socket, `lifeline`, as its stdin. It writes its port there once it is up,
//! and shuts down when the other end closes. So it also exits when `dev` is killed.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::time::timeout;

use super::process::Group;
use crate::cli::{Failure, Result};

const START_LIMIT: Duration = Duration::from_secs(60);

/// Each relayed request holds one of these, so a server is retired only after its last answer.
pub(super) struct Backend {
    pub(super) address: SocketAddr,
    _lifeline: UnixStream,
}

/// Starts a server, and returns once it is ready for requests.
pub(super) async fn start(mut command: Command) -> Result<(Backend, Group)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let mut lifeline = UnixStream::from_std(ours)?;
    command.stdin(OwnedFd::from(theirs));
    let mut process = Group::spawn(command)?;
    let ready = async {
        tokio::select! {
            Ok(port) = lifeline.read_u16() => Ok(port),
            status = process.wait() => Err(Failure::from(format!("it stopped at start-up ({})", status?))),
        }
    };
    let port = timeout(START_LIMIT, ready).await.map_err(|_| {
        Failure::from(format!(
            "it was not ready after {} s",
            START_LIMIT.as_secs()
        ))
    })??;
    let address = (Ipv4Addr::LOCALHOST, port).into();
    Ok((
        Backend {
            address,
            _lifeline: lifeline,
        },
        process,
    ))
}

/// Runs in the server: opens the private port, reports it, and stops when `dev` closes the socket.
pub(super) fn open_private_port() -> io::Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut lifeline =
        std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A tool that reads stdin must not block on the control socket.
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    lifeline.write_all(&listener.local_addr()?.port().to_be_bytes())?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        kill_process(getpid(), Signal::TERM)
    });
    Ok(listener)
}
