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
            .call_by_name(
                Kind::Tool,
                tool,
                &arguments.to_string(),
                &questions,
                Via::Code,
            )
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
            .call_by_name(Kind::Tool, tool, arguments, &questions, Via::Invoke(self))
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

/// Where a call by name comes from.
#[derive(Clone, Copy)]
pub(crate) enum Via<'a> {
    /// Code in this process, which waits however long the call takes.
    Code,
    /// A test, with a way to answer a question, given its key and its request.
    Test(&'a dyn Fn(&str, &Value) -> Result<Value>),
    /// `/invoke`, where a long call becomes a job.
    Invoke(&'a Server),
}

impl Core {
    pub(crate) async fn call_by_name(
        &self,
        kind: Kind,
        name: &str,
        arguments: &str,
        questions: &Questions,
        via: Via<'_>,
    ) -> Result<Reply> {
        let mut ending = self.ending(kind, name, arguments, questions);
        let mut is_long = false;
        let result = async {
            if self.catalog.is_filling() {
                Box::pin(self.catalog.wait_for_tool(name)).await;
            }
            let found = self.look_up(kind, name, questions.caller())?;
            let (entry, arguments) = match found.forward {
                Some(_) => Box::pin(self.destination(&found, arguments, questions)).await,
                None => (&*found, arguments),
            };
            is_long = entry.is_long_running;
            if is_long && let Via::Invoke(server) = via {
                return Box::pin(server.call_long(entry, arguments, questions, false)).await;
            }
            for _ in 0..MAX_ROUNDS {
                match (self.call(entry, arguments, questions).await, via) {
                    (Err(Error(Cause::Unanswered)), Via::Test(answer)) => {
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
        match &result {
            Err(Error(Cause::Running { .. })) if is_long => ending.postpone(),
            result => ending.tell(result.as_ref()),
        }
        result
    }
}
