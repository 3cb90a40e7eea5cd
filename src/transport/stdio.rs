//! MCP over standard input and output: one message a line.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde_json::value::RawValue;
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::budget::{Hold, Lane, UNCOUNTED_BYTES};
use crate::error::{Error, Result};
use crate::handler::{Caller, Requester};
use crate::protocol::{Capabilities, Response, Revision, RpcError, Session, Status};
use crate::server::{Event, Exchange, Peer, Server, weigh};

/// While this much output is waiting to be written, no request is read and handlers are paused.
const MAX_UNWRITTEN_BYTES: usize = 16 << 20;
/// The wait for memory is short, because it also delays the cancellations and responses on later
/// lines.
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const READ_BUFFER_BYTES: usize = 64 << 10;

/// A process has one standard input, so this is not the state of any one server.
static IS_READING: AtomicBool = AtomicBool::new(false);

/// Whether a thread may still be blocked on standard input.
pub(crate) fn is_reading() -> bool {
    IS_READING.load(Relaxed)
}

/// The client's two pipes, out of reach of the rest of the process.
pub(crate) struct Pipes {
    input: Box<dyn AsyncRead + Unpin>,
    output: Box<dyn AsyncWrite + Unpin>,
}

impl Pipes {
    /// From here on, `println!` and child processes write to stderr and read nothing.
    #[cfg(unix)]
    pub(crate) fn take() -> io::Result<Self> {
        use std::os::fd::AsFd;
        let input = io::stdin().as_fd().try_clone_to_owned()?;
        let output = io::stdout().as_fd().try_clone_to_owned()?;
        // Some parents hand over non-blocking pipes, and these are used from blocking threads.
        [&input, &output]
            .into_iter()
            .try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, false))?;
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self {
            input: Box::new(File::from_std(input.into())),
            output: Box::new(File::from_std(output.into())),
        })
    }

    #[cfg(not(unix))]
    pub(crate) fn take() -> io::Result<Self> {
        Ok(Self {
            input: Box::new(tokio::io::stdin()),
            output: Box::new(tokio::io::stdout()),
        })
    }
}

struct Connection {
    server: Server,
    /// The connection is the session, so its id never changes.
    session: Cell<Session>,
    unwritten: RefCell<Vec<u8>>,
    is_finished: Cell<bool>,
    has_output: Notify,
    has_room: Notify,
}

/// Serves until the input ends or a signal comes, and then until the running calls have finished.
pub(crate) async fn serve(server: Server, pipes: Pipes) -> Result<()> {
    let session = Session {
        id: 0,
        revision: Revision::ASSUMED,
        capabilities: Capabilities::default(),
        menus: 0,
    };
    let connection = Rc::new(Connection {
        server,
        session: session.into(),
        unwritten: RefCell::default(),
        is_finished: false.into(),
        has_output: Notify::new(),
        has_room: Notify::new(),
    });
    let reading = async {
        let mut running = JoinSet::new();
        tokio::select! {
            read = connection.read(pipes.input, &mut running) => read?,
            () = super::stop_signal()? => {}
        }
        connection.server.close();
        while running.join_next().await.is_some() {}
        connection.is_finished.set(true);
        connection.has_output.notify_one();
        Ok(())
    };
    let served = async { tokio::try_join!(reading, connection.write(pipes.output)) };
    tokio::select! {
        served = served => match served {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        },
        error = super::second_signal(&connection.server) => error,
    }
}

impl Connection {
    async fn read(
        self: &Rc<Self>,
        input: impl AsyncRead + Unpin,
        running: &mut JoinSet<()>,
    ) -> io::Result<()> {
        let limit = self.server.core().settings.max_request_bytes;
        let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, input);
        let mut is_watching = false;
        IS_READING.store(true, Relaxed);
        loop {
            self.room().await;
            let mut line = Vec::new();
            // Room for a line of exactly the limit, with CRLF.
            let mut bounded = (&mut input).take((limit as u64).saturating_add(2));
            if bounded.read_until(b'\n', &mut line).await? == 0 {
                IS_READING.store(false, Relaxed);
                return Ok(());
            }
            if line.trim_ascii_end().len() > limit
                || (bounded.limit() == 0 && !line.ends_with(b"\n"))
            {
                let error = RpcError::invalid_request(format!(
                    "a line may have {limit} bytes (MCP_MAX_REQUEST_BYTES)"
                ));
                self.send(&Response::error(None, error).body);
                while !line.is_empty() && !line.ends_with(b"\n") {
                    line.clear();
                    (&mut input)
                        .take(READ_BUFFER_BYTES as u64)
                        .read_until(b'\n', &mut line)
                        .await?;
                }
            } else if !line.trim_ascii().is_empty() {
                match self.admit(&line).await {
                    Ok(hold) => self.start(self.exchange(line, hold), running),
                    Err(error) => self.send(&Response::error(id_of(&line), error).body),
                }
            }
            // The hash of the lists is nonzero only after `initialize`.
            if self.session.get().menus != 0 && !std::mem::replace(&mut is_watching, true) {
                self.start(
                    self.server
                        .watch(Some(self.session.get()), None, Caller::default()),
                    running,
                );
            }
        }
    }

    /// Waits for the memory that serving `line` takes, as an HTTP body does.
    async fn admit(&self, line: &[u8]) -> Result<Option<Hold>, RpcError> {
        let core = self.server.core();
        let weight = weigh(line, &core.settings)
            .map_err(|excess| RpcError::invalid_request(format!("a line {excess}")))?;
        if weight <= UNCOUNTED_BYTES {
            return Ok(None);
        }
        let mut hold = core.budget().empty_hold();
        let covered = hold
            .cover(weight, Lane::Request, Instant::now() + LONGEST_WAIT)
            .await;
        covered.map_err(|busy| {
            RpcError::turned_away(Status::OVERLOADED, Error::busy(busy).to_string())
        })?;
        Ok(Some(hold))
    }

    fn exchange(&self, line: Vec<u8>, hold: Option<Hold>) -> Exchange {
        let (server, session) = (self.server.clone(), Some(self.session.get()));
        Exchange::new(|outbox| async move {
            let _hold = hold;
            let peer = Peer {
                requester: Requester::default(),
                session,
                mirror: None,
                outbox: &outbox,
                takes_stream: true,
            };
            server.dispatch(&line, &peer).await
        })
    }

    /// Most exchanges end at once; only the others get a task.
    fn start(self: &Rc<Self>, mut exchange: Exchange, running: &mut JoinSet<()>) {
        if self.relay(&mut exchange).now_or_never().is_none() {
            while running.try_join_next().is_some() {}
            let connection = self.clone();
            running.spawn_local(async move { connection.relay(&mut exchange).await });
        }
    }

    async fn relay(&self, exchange: &mut Exchange) {
        let response = loop {
            match exchange.next().await {
                Event::Message(message) => self.send(&message),
                Event::End(Some(response)) => break response,
                Event::End(None) => return,
            }
            self.room().await;
        };
        if let Some(session) = response.session {
            self.session.set(Session { id: 0, ..*session });
        }
        // A large reply stays counted against the budget while it waits for the client to read.
        if response.hold.is_some() {
            self.room().await;
        }
        self.send(&response.body);
    }

    fn send(&self, message: &[u8]) {
        let mut unwritten = self.unwritten.borrow_mut();
        if unwritten.is_empty() {
            self.has_output.notify_one();
        }
        if !message.is_empty() {
            unwritten.extend_from_slice(message);
            unwritten.push(b'\n');
        }
    }

    async fn room(&self) {
        while self.unwritten.borrow().len() > MAX_UNWRITTEN_BYTES {
            self.has_room.notified().await;
        }
    }

    async fn write(&self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        loop {
            let lines = self.unwritten.take();
            self.has_room.notify_waiters();
            if !lines.is_empty() {
                output.write_all(&lines).await?;
                output.flush().await?;
            } else if self.is_finished.get() {
                return Ok(());
            } else {
                self.has_output.notified().await;
            }
        }
    }
}

/// The id of a request that is refused before it is parsed. Without it, the client would wait
/// forever for a response.
fn id_of(line: &[u8]) -> Option<&str> {
    #[derive(serde::Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let id = serde_json::from_slice::<Request>(line).ok()?.id.get();
    id.starts_with(|first: char| matches!(first, '"' | '-' | '0'..='9'))
        .then_some(id)
}
