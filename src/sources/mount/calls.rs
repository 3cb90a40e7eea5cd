//! The calls that wait for a server, and whose a message is when the server does not say.
//!
//! On stdio a question or a log message names no call. It goes to a caller only if no other caller's
//! call can have raised it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::OwnedMutexGuard;

use super::inbox::{Event, Inbox, Question};
use crate::Error;

/// A server may go on with a cancelled call, and need never say that it has stopped.
const CANCELLED_MAY_RUN: Duration = Duration::from_secs(60);
const MAX_CANCELLED: usize = 1024;
const MAX_HELD_QUESTIONS: usize = 16;

/// Who a call is for. Our own requests, such as for the menu, have none.
pub(super) struct Origin {
    pub client: Option<u64>,
    /// Whether its tool has been seen to ask a question that names no call. Such calls take turns.
    pub asks: Arc<AtomicBool>,
    pub _turn: Option<OwnedMutexGuard<()>>,
}

#[derive(Default)]
pub(super) struct Calls {
    last_id: u64,
    open: HashMap<u64, (Arc<Inbox>, Option<Origin>)>,
    cancelled: VecDeque<(u64, Option<u64>, Instant)>,
    /// Questions, each with the calls that may have raised it.
    held: Vec<(Question, Vec<u64>)>,
    /// The ids of the questions that nobody will get.
    pub refused: Vec<String>,
}

impl Calls {
    pub fn open(&mut self, origin: Option<Origin>) -> (u64, Arc<Inbox>) {
        let inbox = Arc::<Inbox>::default();
        self.last_id += 1;
        self.open.insert(self.last_id, (inbox.clone(), origin));
        (self.last_id, inbox)
    }

    /// Says whether the call was waiting.
    pub fn finish(&mut self, id: u64, end: Event) -> bool {
        let Some((inbox, origin)) = self.open.remove(&id) else {
            self.cancelled.retain(|it| it.0 != id);
            return false;
        };
        inbox.put(end);
        self.rule_out(id, origin.is_some_and(|it| it.asks.load(Relaxed)));
        true
    }

    pub fn fail_all(&mut self, error: impl Fn() -> Error) {
        self.open
            .drain()
            .for_each(|(_, (inbox, _))| _ = inbox.put(Event::Failed(error())));
    }

    /// Says whether the call was waiting.
    pub fn cancel(&mut self, id: u64) -> bool {
        let Some((_, origin)) = self.open.remove(&id) else {
            return false;
        };
        if let Some(origin) = origin {
            self.cancelled
                .push_front((id, origin.client, Instant::now()));
            self.cancelled.truncate(MAX_CANCELLED);
        }
        self.rule_out(id, true);
        true
    }

    /// Says whether the call got it.
    pub fn tell(&self, id: u64, event: Event) -> bool {
        self.open
            .get(&id)
            .is_some_and(|(inbox, _)| inbox.put(event))
    }

    /// The call that a message without a name must be from, if there is just one.
    pub fn sole(&self) -> Option<u64> {
        let mut callers = self.callers();
        let (id, origin) = callers.next()?;
        (callers.next().is_none() && !self.has_cancelled_of_other(origin)).then_some(id)
    }

    pub fn ask(&mut self, id: u64, question: Question) {
        let question_id = question.id.clone();
        if !self.tell(id, Event::Question(question)) {
            self.refused.push(question_id);
        }
    }

    /// Holds a question until all but one of the calls that are open have ended without its answer.
    pub fn ask_whoever(&mut self, question: Question) {
        if self.held.len() >= MAX_HELD_QUESTIONS {
            return self.refused.push(question.id);
        }
        let suspects = self.callers().map(|(id, _)| id).collect();
        self.held.push((question, suspects));
        self.settle();
    }

    /// The server has taken its question back.
    pub fn withdraw(&mut self, id: &str) {
        self.held.retain(|(question, _)| question.id != id);
    }

    fn callers(&self) -> impl Iterator<Item = (u64, &Origin)> {
        self.open
            .iter()
            .filter_map(|(id, (_, origin))| Some((*id, origin.as_ref()?)))
    }

    fn has_cancelled_of_other(&self, origin: &Origin) -> bool {
        let mut recent = self
            .cancelled
            .iter()
            .take_while(|it| it.2.elapsed() < CANCELLED_MAY_RUN);
        recent.any(|(_, client, _)| client.is_none() || *client != origin.client)
    }

    fn rule_out(&mut self, id: u64, may_have_asked: bool) {
        if self.held.is_empty() {
            return;
        }
        for (question, mut suspects) in std::mem::take(&mut self.held) {
            if may_have_asked && suspects.contains(&id) {
                self.refuse(question, &suspects);
            } else {
                suspects.retain(|it| *it != id);
                self.held.push((question, suspects));
            }
        }
        self.settle();
    }

    fn settle(&mut self) {
        let questions = self.held.len();
        for (question, suspects) in std::mem::take(&mut self.held) {
            let origin = |id| self.open.get(&id).and_then(|(_, origin)| origin.as_ref());
            match suspects[..] {
                [id] if origin(id).is_some_and(|it| !self.has_cancelled_of_other(it)) => {
                    self.suspect(&suspects);
                    self.ask(id, question);
                }
                // With a question for each suspect, none would ever end.
                _ if suspects.len() <= questions => self.refuse(question, &suspects),
                _ => self.held.push((question, suspects)),
            }
        }
    }

    fn refuse(&mut self, question: Question, suspects: &[u64]) {
        self.suspect(suspects);
        self.refused.push(question.id);
    }

    fn suspect(&self, ids: &[u64]) {
        let origins = ids.iter().filter_map(|id| self.open.get(id)?.1.as_ref());
        origins.for_each(|origin| origin.asks.store(true, Relaxed));
    }
}
