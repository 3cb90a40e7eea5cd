//! One build of the server, running on a private port, and both ends of its control socket.
//!
//! The server gets this socket, `lifeline`, as its stdin. It writes its port and tools there once it is up,
//! and shuts down when the other end closes. So it also exits when `dev` is killed.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::time::timeout;

use crate::child::Tree;
use crate::cli::{Failure, Result};

const START_LIMIT: Duration = Duration::from_secs(60);

/// Each relayed request holds one of these, so a server is retired only after its last answer.
pub(super) struct Backend {
    pub(super) address: SocketAddr,
    pub(super) tools: BTreeSet<String>,
    _lifeline: BufReader<UnixStream>,
}

/// Starts a server, and returns once it is ready for requests.
pub(super) async fn start(mut command: Command) -> Result<(Backend, Tree)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let mut lifeline = BufReader::new(UnixStream::from_std(ours)?);
    let mut report = String::new();
    command.stdin(OwnedFd::from(theirs));
    let mut process = Tree::spawn(command)?;
    let ready = async {
        tokio::select! {
            Ok(1..) = lifeline.read_line(&mut report) => Ok(()),
            status = process.wait() => Err(Failure::from(format!("it stopped at start-up ({})", status?))),
        }
    };
    timeout(START_LIMIT, ready).await.map_err(|_| {
        Failure::from(format!(
            "it was not ready after {} s",
            START_LIMIT.as_secs()
        ))
    })??;
    let (port, tools): (u16, _) = serde_json::from_str(&report)?;
    let address = (Ipv4Addr::LOCALHOST, port).into();
    Ok((
        Backend {
            address,
            tools,
            _lifeline: lifeline,
        },
        process,
    ))
}

/// Runs in the server: opens the private port, reports it, and stops when `dev` closes the socket.
pub(super) fn open_private_port(tools: &[String]) -> io::Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut lifeline =
        std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A tool that reads stdin must not block on the control socket.
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let report = serde_json::json!([listener.local_addr()?.port(), tools]);
    lifeline.write_all(format!("{report}\n").as_bytes())?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        kill_process(getpid(), Signal::TERM)
    });
    Ok(listener)
}
