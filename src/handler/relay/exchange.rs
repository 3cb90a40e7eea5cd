//! What passes between the client and another server while a call runs.

use std::cell::LazyCell;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Cause, Error};
use crate::handler::{LogFilter, Questions};
use crate::protocol::ids::fingerprint;
use crate::protocol::{Capability, LogLevel};

/// The client's side of a call that is passed on.
#[derive(Clone, Copy)]
pub struct Exchange<'a>(pub &'a Questions);

/// What the client brought back to a call.
#[derive(Default)]
pub struct Resumed {
    /// What was given to [`Exchange::ask`], or null.
    pub carried: Value,
    /// The answers, by the keys of their questions.
    pub answers: Map<String, Value>,
}

/// Runs when it is dropped, unless the call may still go on.
#[derive(Default)]
pub(crate) struct OnAbandon(Option<Box<dyn FnOnce()>>);

impl OnAbandon {
    pub(crate) fn disarm(&mut self) {
        self.0 = None;
    }
}

impl Drop for OnAbandon {
    fn drop(&mut self) {
        if let Some(run) = self.0.take() {
            run();
        }
    }
}

impl<'a> Exchange<'a> {
    /// The request's `_meta`, as JSON text.
    pub fn meta(self) -> Option<&'a str> {
        self.0.request_meta.get().map(AsRef::as_ref)
    }

    /// A number that is the same for the calls of one client, if that can be told.
    pub fn client(self) -> Option<u64> {
        match (self.0.listener.as_ref().map(|it| it.logs), self.0.address()) {
            (Some(LogFilter::Session(id)), _) => Some(id as u64),
            (_, None) => Some(0),
            _ => self.0.caller().subject().map(fingerprint),
        }
    }

    /// Passes on the parameters of a log message, if the client wants its level.
    pub fn log(self, mut params: Value) {
        if let Ok(level) = LogLevel::deserialize(&params["level"]) {
            params.as_object_mut().map(|it| it.shift_remove("_meta"));
            self.0.log_with(level, || params);
        }
    }

    /// Puts `requests`, each a `method` with `params`, to the client. Return the error: the handler runs
    /// again when the answers are there. `abandoned` runs if it becomes certain that they will not come.
    pub fn ask(
        self,
        requests: Map<String, Value>,
        carried: Value,
        abandoned: impl FnOnce() + 'static,
    ) -> Error {
        let abandoned = OnAbandon(Some(Box::new(abandoned)));
        for request in requests.values() {
            match Capability::ALL
                .into_iter()
                .find(|it| request["method"] == it.method())
            {
                Some(kind) if self.0.can_answer(kind) => {}
                Some(kind) => return Error(Cause::CannotAnswer(kind)),
                None => {
                    return Error::upstream(
                        "The server behind this tool asked a question of an unknown kind.",
                    );
                }
            }
        }
        let mut round = self.0.round.borrow_mut();
        round.open.extend(requests);
        (round.carried, round.abandoned) = (Some(carried), abandoned);
        Error(Cause::Unanswered)
    }

    /// Takes the answers to the last [`ask`](Self::ask).
    pub fn resume(self) -> Resumed {
        let Some(round) = LazyCell::get(&self.0.round) else {
            return Resumed::default();
        };
        let round = &mut *round.borrow_mut();
        round.abandoned.disarm();
        Resumed {
            carried: round.carried.take().unwrap_or_default(),
            answers: round
                .answers
                .extract_if(.., |key, _| !round.asked.contains_key(key))
                .collect(),
        }
    }
}
