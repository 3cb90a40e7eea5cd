//! What a server has sent for one call, on its way to the thread that serves the caller.

use std::collections::VecDeque;
use std::sync::Mutex;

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
}

impl Inbox {
    /// Says whether there was room, as there always is for the call's end.
    pub fn put(&self, event: Event) -> bool {
        let (events, bytes) = &mut *lock(&self.events);
        if event.news_bytes() > 0 && *bytes > MAX_NEWS_BYTES {
            return false;
        }
        *bytes += event.news_bytes();
        events.push_back(event);
        self.arrived.notify_one();
        true
    }

    pub fn take(&self) -> Option<Event> {
        let (events, bytes) = &mut *lock(&self.events);
        events
            .pop_front()
            .inspect(|event| *bytes -= event.news_bytes())
    }

    pub async fn next(&self) -> Event {
        loop {
            match self.take() {
                Some(event) => return event,
                None => self.arrived.notified().await,
            }
        }
    }
}
