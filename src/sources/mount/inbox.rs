//! What a server has sent for one call, on its way to the thread that serves the caller.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use tokio::sync::Notify;

use super::lock;
use crate::Error;

/// What may wait for one slow caller, apart from the answer.
const MAX_NEWS_BYTES: usize = 1 << 20;

/// Each text is JSON, as the server sent it.
pub(super) enum Event {
    Result(String),
    Error(String),
    Progress(String),
    Log(String),
    Question(Question),
    Failed(Error),
    /// The server has forgotten our session, and so has not run the call.
    Expired,
}

pub(super) struct Question {
    pub id: String,
    pub method: String,
    pub params: String,
}

impl Event {
    fn news_bytes(&self) -> usize {
        match self {
            Self::Progress(text)
            | Self::Log(text)
            | Self::Question(Question { params: text, .. }) => text.len() + 64,
            _ => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    events: Mutex<(VecDeque<Event>, usize)>,
    arrived: Notify,
    /// The runtime of whoever last waited.
    home: Mutex<Option<Handle>>,
}

impl Inbox {
    /// Says whether there was room, as there always is for the call's end.
    pub fn put(&self, event: Event) -> bool {
        let has_room = self.store(event);
        self.arrived.notify_one();
        has_room
    }

    fn store(&self, event: Event) -> bool {
        let (events, bytes) = &mut *lock(&self.events);
        if event.news_bytes() > 0 && *bytes > MAX_NEWS_BYTES {
            return false;
        }
        *bytes += event.news_bytes();
        events.push_back(event);
        true
    }

    pub fn take(&self) -> Option<Event> {
        let (events, bytes) = &mut *lock(&self.events);
        events
            .pop_front()
            .inspect(|event| *bytes -= event.news_bytes())
    }

    pub async fn next(&self) -> Event {
        *lock(&self.home) = Some(Handle::current());
        loop {
            match self.take() {
                Some(event) => return event,
                None => self.arrived.notified().await,
            }
        }
    }
}

/// Calls that have their answers and are yet to be woken. Waking them one by one from another thread
/// would cost a switch of threads for each, so one task on each worker wakes all of that worker's.
#[derive(Default)]
pub(super) struct Wakes(Vec<(Handle, Batch)>);

/// Wakes its calls when it is dropped, so that none is lost with a runtime that has stopped.
struct Batch(Vec<Arc<Inbox>>);

impl Drop for Batch {
    fn drop(&mut self) {
        self.0.iter().for_each(|inbox| inbox.arrived.notify_one());
    }
}

impl Wakes {
    pub fn put(&mut self, inbox: Arc<Inbox>, end: Event) {
        inbox.store(end);
        let Some(home) = lock(&inbox.home).take() else {
            return inbox.arrived.notify_one();
        };
        match self.0.iter_mut().find(|(known, _)| known.id() == home.id()) {
            Some((_, batch)) => batch.0.push(inbox),
            None => self.0.push((home, Batch(vec![inbox]))),
        }
    }

    pub fn wake(self) {
        for (home, batch) in self.0 {
            match batch.0.len() {
                1 => drop(batch),
                _ => _ = home.spawn(async { drop(batch) }),
            }
        }
    }
}
