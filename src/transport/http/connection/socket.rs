//! A client's socket, whose small writes wait in the worker's [`WriteQueue`].

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::gate::Gate;
use super::write_queue::{Deferred, WriteQueue};

/// Holding back more would cost more memory and delay than it saves.
const MAX_HELD_BYTES: usize = 8 << 10;

pub(super) struct Connection {
    socket: Rc<RefCell<Socket>>,
    writes: Rc<WriteQueue>,
    pub gate: Rc<Gate>,
}

struct Socket {
    stream: TcpStream,
    held: Vec<u8>,
    /// Whether the queue has yet to write `held`. The connection writes whatever the queue could
    /// not.
    is_deferred: bool,
    owner: Waker,
    /// Each connection holds a clone, so the reference count gives the number of connections.
    _counted: Option<Arc<()>>,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, writes: Rc<WriteQueue>, counted: Option<Arc<()>>) -> Self {
        let socket = Rc::new(RefCell::new(Socket {
            stream,
            held: Vec::new(),
            is_deferred: false,
            owner: Waker::noop().clone(),
            _counted: counted,
        }));
        Self {
            socket,
            writes,
            gate: Rc::default(),
        }
    }
}

impl Drop for Connection {
    /// After a parse error, actix drops the connection without a shutdown and assumes that its
    /// replies were sent, so any buffered bytes are written here.
    fn drop(&mut self) {
        if self.socket.borrow().held.is_empty() {
            return;
        }
        let socket = self.socket.clone();
        tokio::task::spawn_local(poll_fn(move |task| {
            socket.borrow_mut().poll_drain(task).map(drop)
        }));
    }
}

impl Socket {
    /// Writes the buffered bytes, and then returns the stream.
    fn poll_drain(&mut self, task: &mut Context<'_>) -> Poll<io::Result<Pin<&mut TcpStream>>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(task, &self.held))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                written => drop(self.held.drain(..written)),
            }
        }
        Poll::Ready(Ok(Pin::new(&mut self.stream)))
    }
}

impl Deferred for RefCell<Socket> {
    fn finish(&self) {
        let mut socket = self.borrow_mut();
        socket.is_deferred = false;
        let owner = socket.owner.clone();
        // If the socket is full or broken, the connection's own task finds out on its next flush.
        if let Poll::Ready(Err(_)) = socket.poll_drain(&mut Context::from_waker(&owner)) {
            owner.wake();
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let stream = &mut self.socket.borrow_mut().stream;
        self.gate.poll_read(task, buffer, |task, buffer| {
            Pin::new(&mut *stream).poll_read(task, buffer)
        })
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut socket = self.socket.borrow_mut();
        if socket.held.len() + bytes.len() > MAX_HELD_BYTES {
            return ready!(socket.poll_drain(task))?.poll_write(task, bytes);
        }
        socket.held.extend_from_slice(bytes);
        socket.owner.clone_from(task.waker());
        if !std::mem::replace(&mut socket.is_deferred, true) {
            self.writes.defer(self.socket.clone());
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.borrow_mut().poll_drain(task))?.poll_write_vectored(task, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.borrow().stream.is_write_vectored()
    }

    /// actix flushes after every write, so a flush must leave queued bytes for the queue to write.
    fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &mut *self.socket.borrow_mut() {
            socket if socket.is_deferred => Poll::Ready(Ok(())),
            socket => ready!(socket.poll_drain(task))?.poll_flush(task),
        }
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.socket.borrow_mut().poll_drain(task))?.poll_shutdown(task)
    }
}

#[cfg(test)]
mod tests {
    use socket2::SockRef;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;
    use tokio::task::{LocalSet, yield_now};

    use super::*;

    async fn connected() -> (Connection, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let stream = listener.accept().await.unwrap().0;
        stream.set_nodelay(true).unwrap();
        SockRef::from(&stream).set_send_buffer_size(4096).unwrap();
        stream.writable().await.unwrap();
        (Connection::new(stream, Rc::default(), None), client)
    }

    #[tokio::test]
    async fn a_held_reply_leaves_although_the_connection_is_dropped() {
        let test = async {
            let (mut connection, mut client) = connected().await;
            let mut sent = 0;
            // Write until the socket is so full that the queue cannot send everything.
            while connection.socket.borrow().held.is_empty() {
                sent += connection.write(&[0; 1000]).await.unwrap();
                while connection.socket.borrow().is_deferred {
                    yield_now().await;
                }
            }
            drop(connection);
            assert_eq!(client.read_to_end(&mut Vec::new()).await.unwrap(), sent);
        };
        LocalSet::new().run_until(test).await;
    }

    #[tokio::test]
    async fn writes_of_any_size_reach_a_slow_reader_once_and_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let sent: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
        let (mut connection, mut client) = connected().await;
        let writing = async {
            let mut rest = sent.as_slice();
            while !rest.is_empty() {
                let part = &rest[..random.usize(1..MAX_HELD_BYTES * 3 / 2).min(rest.len())];
                let written = match random.u8(..8) {
                    0 => connection.write_vectored(&[IoSlice::new(part)]).await,
                    _ => connection.write(part).await,
                };
                rest = &rest[written.unwrap()..];
                assert!(connection.socket.borrow().held.len() <= MAX_HELD_BYTES);
                if random.bool() {
                    yield_now().await;
                    connection.flush().await.unwrap();
                }
            }
            connection.shutdown().await.unwrap();
        };
        let reading = async {
            let (mut received, mut part) = (Vec::<u8>::new(), [0; 500]);
            while let length @ 1.. = client.read(&mut part).await.unwrap() {
                received.extend(&part[..length]);
                yield_now().await;
            }
            received
        };
        let both = async { tokio::join!(writing, reading).1 };
        assert!(LocalSet::new().run_until(both).await == sent);
    }
}
