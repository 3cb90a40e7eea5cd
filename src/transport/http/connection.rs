//! A client's socket, which lets a busy worker answer all that it has read before it writes.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Holding back a larger reply would cost more memory and delay than it saves.
const SMALL_REPLY_BYTES: usize = 8 << 10;

/// A reply that is ready in the turn that read its request is written in the connection's next turn.
/// To actix that looks like a full socket, so it offers the reply again.
pub(super) struct Connection {
    stream: TcpStream,
    has_just_read: bool,
    /// A copy of that reply, since on a broken chunk actix drops the connection instead.
    held: Vec<u8>,
    /// The count of its references is the count of connections.
    _counted: Option<Arc<()>>,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, counted: Option<Arc<()>>) -> Self {
        Self {
            stream,
            has_just_read: false,
            held: Vec::new(),
            _counted: counted,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.held.is_empty() {
            // actix too would have tried only once.
            let _ = self.stream.try_write(&self.held);
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // More input before the reply is out would make actix forget to close the connection.
        if !self.held.is_empty() {
            ready!(self.stream.poll_read_ready(task))?;
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        let read = ready!(Pin::new(&mut self.stream).poll_read(task, buffer));
        self.has_just_read = true;
        Poll::Ready(read)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let may_hold = std::mem::take(&mut self.has_just_read) && self.held.is_empty();
        self.held.clear();
        if may_hold && bytes.len() <= SMALL_REPLY_BYTES {
            self.held.extend_from_slice(bytes);
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        Pin::new(&mut self.stream).poll_write(task, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.held.clear();
        Pin::new(&mut self.stream).poll_write_vectored(task, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// actix ends each turn with this.
    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.has_just_read = false;
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_reply_waits_one_turn_and_leaves_before_more_is_read() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let mut connection = Connection::new(listener.accept().await.unwrap().0, None);
        client.write_all(b"12").await.unwrap();
        assert_eq!(connection.read_u8().await.unwrap(), b'1');

        connection.stream.writable().await.unwrap();
        assert!(connection.write(b"reply").now_or_never().is_none());
        assert!(connection.read_u8().now_or_never().is_none());
        assert_eq!(
            connection.write(b"reply").now_or_never().unwrap().unwrap(),
            5
        );
        assert_eq!(connection.read_u8().await.unwrap(), b'2');

        drop(connection);
        let mut received = String::new();
        client.read_to_string(&mut received).await.unwrap();
        assert_eq!(received, "reply");
    }
}
