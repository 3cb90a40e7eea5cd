//! Runs a handler until its questions are answered.
//!
//! Each round is a whole call. A stateless client gets the questions as a result and calls again,
//! carrying the earlier answers under seal. A handshake client gets them as requests on the
//! stream, and we call again ourselves. The handler cannot tell the two apart.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::core::{Core, Server};
use super::failure::rpc_error;
use super::request::Request;
use super::seal::Broken;
use super::sessions::Slot;
use crate::error::{Cause, Error, Result};
use crate::handler::{Context, Entry, Questions, Reply, Round, TaskUse};
use crate::protocol::ids::random;
use crate::protocol::{Response, RpcError, notification, parse_value};

/// Long enough for a person to read a form. It does not count against the tool's timeout.
pub(super) const TIME_TO_ANSWER: Duration = Duration::from_secs(600);
/// Stops a client that keeps giving a bad answer.
pub(super) const MAX_ROUNDS: usize = 32;

/// Why a request has no reply.
pub(super) enum Halt {
    Failed(Error),
    Malformed(RpcError),
    /// The members of an `input_required` result.
    InputRequired(String),
    /// The call goes on as the task with this id.
    Task(Box<str>),
}

impl Halt {
    pub(super) fn into_response(
        self,
        core: &Core,
        request: &Request<'_>,
    ) -> Result<Response, RpcError> {
        match self {
            Self::Failed(error) => Err(rpc_error(&error, request)),
            Self::Malformed(error) => Err(error),
            Self::Task(id) => core.announce_task(&id, request),
            Self::InputRequired(members) => {
                Ok(Response::result(request.id, members.len(), |out| {
                    out.extend(members.as_bytes())
                }))
            }
        }
    }
}

impl Server {
    pub(super) async fn run(
        &self,
        entry: &Entry,
        arguments: &str,
        request: &Request<'_>,
    ) -> Result<Reply, Halt> {
        let questions = self.context_of(request);
        let mut ending = self
            .0
            .ending(entry.kind, &entry.name, arguments, &questions);
        let (entry, arguments) = match entry.forward {
            Some(_) => Box::pin(self.0.destination(entry, arguments, &questions)).await,
            None => (entry, arguments),
        };
        if entry.foreign.is_some()
            && let Some(meta) = request.meta_text()
        {
            questions.request_meta.get_or_init(|| meta);
        }
        let result = self.run_rounds(entry, arguments, request, &questions).await;
        match &result {
            Ok(reply) => ending.tell(Ok(reply)),
            Err(Halt::Failed(Error(Cause::Running { .. }))) if entry.is_long_running => {
                ending.postpone()
            }
            Err(Halt::Failed(error)) => ending.tell(Err(error)),
            Err(Halt::Malformed(_)) => ending.tell(Err(&no_usable_answer())),
            Err(Halt::InputRequired(_) | Halt::Task(_)) => ending.postpone(),
        }
        result
    }

    pub(super) fn context_of(&self, request: &Request<'_>) -> Questions {
        let capabilities = request
            .capabilities(&self.0.about)
            .in_revision(request.revision);
        Questions::new(Context::new(
            self.0.clone(),
            request.requester(),
            request.listener(),
            capabilities,
        ))
    }

    async fn run_rounds(
        &self,
        entry: &Entry,
        arguments: &str,
        request: &Request<'_>,
        questions: &Questions,
    ) -> Result<Reply, Halt> {
        let is_stateless = request.revision.is_stateless();
        if is_stateless
            && (request.params.request_state.is_some() || request.params.input_responses.is_some())
        {
            questions
                .round
                .replace(self.resume(arguments, request).map_err(Halt::Malformed)?);
        }
        let is_task = entry.is_long_running && is_stateless && questions.capabilities.has_tasks();
        if entry.is_long_running && entry.tasks == TaskUse::Required && !is_task {
            // The handshake revisions have no error for a missing capability.
            return Err(if is_stateless {
                Halt::Malformed(RpcError::needs_tasks())
            } else {
                Halt::Failed(Error::refuse(
                    "This tool runs only as a task. Use a client that has MCP's tasks extension.",
                ))
            });
        }
        for _ in 0..MAX_ROUNDS {
            request
                .peer
                .outbox
                .outlives_connection
                .set(!is_stateless && request.peer.mirror.is_some());
            let result = if entry.is_long_running {
                Box::pin(self.call_long(entry, arguments, questions, is_task)).await
            } else {
                self.0.call(entry, arguments, questions).await
            };
            match result {
                Err(Error(Cause::Running { job, .. })) if is_task => return Err(Halt::Task(job)),
                Err(Error(Cause::Unanswered)) if !questions.round.borrow().open.is_empty() => {}
                result => return result.map_err(Halt::Failed),
            }
            let mut round = questions.round.take();
            if is_stateless {
                round.abandoned.disarm();
                return Err(Halt::InputRequired(
                    self.suspend(&round, arguments, request),
                ));
            }
            // Nothing has been done yet, so a client that hangs up now loses nothing.
            request.peer.outbox.outlives_connection.set(false);
            Box::pin(self.ask_on_stream(&mut round, request))
                .await
                .map_err(Halt::Failed)?;
            questions.round.replace(round);
        }
        Err(Halt::Failed(no_usable_answer()))
    }

    fn suspend(&self, round: &Round, arguments: &str, request: &Request<'_>) -> String {
        let expires = SystemTime::now() + TIME_TO_ANSWER;
        let state = self.0.seal.close(
            json!(round).to_string().as_bytes(),
            &purpose(arguments, request),
            expires,
        );
        let requests = json!(round.open);
        format!(
            r#""resultType":"input_required","inputRequests":{requests},"requestState":"{state}","_meta":{{{}}}"#,
            self.0.server_info
        )
    }

    fn resume(&self, arguments: &str, request: &Request<'_>) -> Result<Round, RpcError> {
        let mut round = match &request.params.request_state {
            Some(state) => (self.0.seal.open(state, &purpose(arguments, request)))
                .and_then(|state| serde_json::from_slice(&state).map_err(|_| Broken::Forged))
                .map_err(|broken| {
                    let cause = match broken {
                        Broken::Expired => "has expired",
                        Broken::Forged => {
                            "was not issued by this server for this caller and request"
                        }
                    };
                    RpcError::invalid_params(format!(
                        "`requestState` {cause}; start the call again without it"
                    ))
                })?,
            None => Round::default(),
        };
        if let Some(answers) = &request.params.input_responses {
            let answers: BTreeMap<String, Value> = parse_value(answers)
                .and_then(serde_json::from_value)
                .map_err(|error| {
                    RpcError::invalid_params(format!("Invalid `inputResponses`: {error}"))
                })?;
            round.answers.extend(answers);
        }
        Ok(round)
    }

    async fn ask_on_stream(&self, round: &mut Round, request: &Request<'_>) -> Result<()> {
        let _stream = self.0.limits.streams.take()?;
        let client = request
            .peer
            .client()
            .ok_or_else(|| Error::unexpected("only a session can declare capabilities"))?;
        let unanswered = |why: &str| Error::refuse(format!("{why}, so nothing was done."));
        let ids: Vec<_> = round
            .open
            .iter()
            .map(|_| format!("{:032x}", random()))
            .collect();
        let answers = std::iter::zip(&ids, std::mem::take(&mut round.open)).map(|(id, (key, question))| {
            let answer = self.0.sessions.expect(client.clone(), Slot::Question(json!(id).to_string()));
            let message = json!({ "jsonrpc": "2.0", "id": id, "method": question["method"], "params": question["params"] });
            request.peer.outbox.push(message.to_string().into_bytes());
            async move {
                let answer = answer.await.flatten();
                answer.map(|answer| (key, answer)).ok_or_else(|| unanswered("The client refused the question"))
            }
        });
        let answers = tokio::select! {
            biased;
            answers = try_join_all(answers) => answers,
            () = self.0.closed() => Err(unanswered("The server stopped before the answer came")),
            () = tokio::time::sleep(TIME_TO_ANSWER) => Err(unanswered("The client did not answer in time")),
        };
        // Otherwise the user would be left with forms that lead nowhere.
        for id in ids.iter().filter(|_| answers.is_err()) {
            request.peer.outbox.push(notification(
                "notifications/cancelled",
                json!({ "requestId": id }),
            ));
        }
        answers.map(|answers| round.answers.extend(answers))
    }
}

pub(super) fn no_usable_answer() -> Error {
    Error::refuse("The client gave no usable answer, so nothing was done.")
}

/// What sealed state is good for: this caller making this very request.
fn purpose(arguments: &str, request: &Request<'_>) -> String {
    let mut arguments = parse_value(arguments).unwrap_or_else(|_| json!({}));
    arguments.sort_all_objects();
    let (name, uri) = (
        request.params.name.as_deref(),
        request.params.uri.as_deref(),
    );
    json!([
        request.peer.requester.caller.subject(),
        request.method,
        name,
        uri,
        arguments
    ])
    .to_string()
}
