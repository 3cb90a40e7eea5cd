//! Calling a tool without MCP: `/invoke`, the command line and tests.

use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::core::{Core, Server};
use super::failure::failure_json;
use super::question_rounds::{MAX_ROUNDS, no_usable_answer};
use crate::budget::UNCOUNTED_BYTES;
use crate::error::{Cause, Error, Result};
use crate::handler::{Context, Kind, Listener, LogFilter, Outbox, Questions, Reply, Requester};
use crate::protocol::{Capabilities, Response, Status};

impl Server {
    /// Calls a tool in this process, exactly as `POST /invoke/<tool>` would.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let questions = self.context(Requester::default(), None, Capabilities::default());
        let reply = self
            .0
            .call_by_name(Kind::Tool, tool, &arguments.to_string(), &questions, None)
            .await?;
        Ok(serde_json::from_slice(&reply.into_json())?)
    }

    /// The status and body of `/invoke`. Progress goes to `outbox`, if there is one.
    pub(crate) async fn invoke(
        &self,
        tool: &str,
        arguments: &str,
        requester: Requester,
        outbox: Option<Rc<Outbox>>,
    ) -> Response {
        let questions = self.context(requester, outbox, Capabilities::default());
        let mut response = match self
            .0
            .call_by_name(Kind::Tool, tool, arguments, &questions, None)
            .await
        {
            Ok(reply) => Response::ok(reply.into_json()),
            Err(error) => failure_json(&error),
        };
        if let Err(message) = self.0.count_reply(&mut response, UNCOUNTED_BYTES) {
            let body = json!({ "error": "overloaded", "message": message });
            response = Response::ok(body.to_string().into_bytes());
            response.status = Status::OVERLOADED;
        }
        response
    }

    pub(crate) fn context(
        &self,
        requester: Requester,
        outbox: Option<Rc<Outbox>>,
        capabilities: Capabilities,
    ) -> Questions {
        let listener = outbox.map(|outbox| Listener {
            outbox,
            progress_token: RawValue::from_string("0".into()).ok(),
            logs: LogFilter::Off,
        });
        Questions::new(Context::new(
            self.0.clone(),
            requester,
            listener,
            capabilities,
        ))
    }
}

/// Answers a question, given its key and its request.
type Answerer<'a> = &'a dyn Fn(&str, &Value) -> Result<Value>;

impl Core {
    pub(crate) async fn call_by_name(
        &self,
        kind: Kind,
        name: &str,
        arguments: &str,
        questions: &Questions,
        answer: Option<Answerer<'_>>,
    ) -> Result<Reply> {
        let mut ending = self.ending(kind, name, arguments, questions);
        let result = async {
            let entry = self.look_up(kind, name, questions.caller())?;
            for _ in 0..MAX_ROUNDS {
                match (self.call(&entry, arguments, questions).await, answer) {
                    (Err(Error(Cause::Unanswered)), Some(answer)) => {
                        let round = &mut *questions.round.borrow_mut();
                        for (key, question) in std::mem::take(&mut round.open) {
                            round.answers.insert(key.clone(), answer(&key, &question)?);
                        }
                    }
                    (result, _) => return result,
                }
            }
            Err(no_usable_answer())
        };
        let result = result.await;
        ending.tell(result.as_ref());
        result
    }
}
