//! One request as a transport sees it: any number of messages, then the response.

use std::rc::Rc;
use std::task::{Context, Poll};

use futures_util::future::{LocalBoxFuture, poll_fn};

use crate::handler::Outbox;
use crate::protocol::Response;

pub(crate) enum Event {
    Message(Vec<u8>),
    /// `None` if no response is due, as for a notification or a cancelled request.
    End(Option<Response>),
}

/// The request makes progress only while this is polled, so a slow reader slows its own handler
/// instead of piling up messages. Dropping it cancels the request.
pub(crate) struct Exchange {
    outbox: Rc<Outbox>,
    work: Option<LocalBoxFuture<'static, Option<Response>>>,
    response: Option<Response>,
}

impl Exchange {
    pub(crate) fn new<F>(work: impl FnOnce(Rc<Outbox>) -> F) -> Self
    where
        F: Future<Output = Option<Response>> + 'static,
    {
        let outbox = Rc::<Outbox>::default();
        // Allocating first lets the future, which is large, be built in place rather than copied.
        let work = Box::write(Box::new_uninit(), work(outbox.clone()));
        Self {
            work: Some(Box::into_pin(work)),
            outbox,
            response: None,
        }
    }

    pub(crate) fn poll_next(&mut self, task: &mut Context<'_>) -> Poll<Event> {
        loop {
            if let Some(message) = self.outbox.pop() {
                return Poll::Ready(Event::Message(message));
            }
            let Some(work) = &mut self.work else {
                return Poll::Ready(Event::End(self.response.take()));
            };
            match work.as_mut().poll(task) {
                Poll::Ready(response) => (self.work, self.response) = (None, response),
                Poll::Pending => {
                    return self
                        .outbox
                        .pop()
                        .map_or(Poll::Pending, |it| Event::Message(it).into());
                }
            }
        }
    }

    pub(crate) fn was_cancelled(&self) -> bool {
        self.outbox.was_cancelled.get()
    }

    pub(crate) async fn next(&mut self) -> Event {
        poll_fn(|task| self.poll_next(task)).await
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(work) = self
            .work
            .take()
            .filter(|_| self.outbox.outlives_connection.get())
        {
            // The call's own deadline bounds this task.
            tokio::task::spawn_local(work);
        }
    }
}
