//! A client that lives in the test's own process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::handler::{Outbox, RequestHeaders, Requester};
use crate::protocol::{Capabilities, Capability};
use crate::server::Via;
use crate::{Builder, Caller, Error, Kind, Reply, Result, Server, StartError};

/// Uses a server as a client would, with its state, hooks and scopes.
///
/// Each method that describes the client gives a new one on the same server, so several people can
/// take part in one test.
#[derive(Clone)]
pub struct Client {
    server: Server,
    caller: Caller,
    headers: Headers,
    /// `None` declines the question.
    answers: BTreeMap<String, Option<Value>>,
    progress: RefCell<Vec<Progress>>,
    questions: RefCell<Vec<String>>,
}

/// One report of a handler.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done.
    #[serde(rename = "progress")]
    pub done: f64,
    /// How much there is to do, if the handler said.
    pub total: Option<f64>,
    /// What it is doing.
    #[serde(default)]
    pub message: String,
}

#[derive(Clone, Default)]
struct Headers(BTreeMap<String, String>);

impl RequestHeaders for Headers {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_ascii_lowercase()).map(String::as_str)
    }
}

impl Client {
    /// Builds the server. Without [settings](Builder::settings) it has the defaults, whatever the
    /// `MCP_*` variables say.
    ///
    /// # Errors
    /// Those of [`Builder::build`].
    pub async fn new(mut builder: Builder) -> Result<Self, StartError> {
        builder.settings.get_or_insert_default();
        Ok(Self {
            server: builder.build().await?,
            caller: Caller::default(),
            headers: Headers::default(),
            answers: BTreeMap::new(),
            progress: RefCell::default(),
            questions: RefCell::default(),
        })
    }

    /// The server, for its state and its catalog.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// A client whose token names `subject` and holds only `scopes`.
    #[must_use]
    pub fn signed_in(&self, subject: &str, scopes: &[&str]) -> Self {
        let claims = Map::from_iter([("sub".into(), subject.into())]);
        let scopes = scopes.iter().map(|scope| (*scope).to_owned()).collect();
        Self {
            caller: Caller::from_token(subject.into(), scopes, claims),
            ..self.clone()
        }
    }

    /// A client that sends this header.
    #[must_use]
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client
            .headers
            .0
            .insert(name.to_ascii_lowercase(), value.into());
        client
    }

    /// A client that answers the question `key`: with a form's fields, a model's text, or a list of
    /// roots. One with no answers cannot be asked at all.
    #[must_use]
    pub fn answering(&self, key: &str, answer: Value) -> Self {
        self.with_answer(key, Some(answer))
    }

    /// A client whose user says yes to the confirmation `key`.
    #[must_use]
    pub fn confirming(&self, key: &str) -> Self {
        self.answering(key, json!({ "confirm": true }))
    }

    /// A client whose user declines the question `key`.
    #[must_use]
    pub fn declining(&self, key: &str) -> Self {
        self.with_answer(key, None)
    }

    fn with_answer(&self, key: &str, answer: Option<Value>) -> Self {
        let mut client = self.clone();
        client.answers.insert(key.into(), answer);
        client
    }

    /// The names of the tools that this client is shown.
    pub fn tools(&self) -> Vec<String> {
        self.server.catalog().tool_names(&self.caller)
    }

    /// Calls a tool, and gives what `/invoke` would.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self.run(Kind::Tool, tool, arguments).await?;
        Ok(serde_json::from_slice(&reply.into_json())?)
    }

    /// Gets a prompt, with a block for each message.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn prompt(&self, name: &str, arguments: Value) -> Result<Reply> {
        self.run(Kind::Prompt, name, arguments).await
    }

    /// Reads a resource.
    ///
    /// # Errors
    /// Those of the call, or that there is no such resource.
    pub async fn read(&self, uri: &str) -> Result<Reply> {
        let found = self.server.catalog().snapshot().resource_at(uri);
        let (resource, variables) =
            found.ok_or_else(|| Error::not_found(format!("No resource is at {uri}.")))?;
        self.run(Kind::Resource, resource.name(), variables.into())
            .await
    }

    /// The progress that this client's last call reported.
    pub fn progress(&self) -> Vec<Progress> {
        self.progress.borrow().clone()
    }

    /// The messages of the forms that this client's last call showed.
    pub fn questions(&self) -> Vec<String> {
        self.questions.borrow().clone()
    }

    async fn run(&self, kind: Kind, name: &str, arguments: Value) -> Result<Reply> {
        let requester = Requester {
            headers: Some(Rc::new(self.headers.clone())),
            ..Requester::new(self.caller.clone(), None, None)
        };
        let capabilities = if self.answers.is_empty() {
            Capabilities::default()
        } else {
            Capabilities::EVERY_QUESTION
        };
        let outbox = Rc::<Outbox>::default();
        let context = self
            .server
            .context(requester, Some(outbox.clone()), capabilities);
        self.questions.take();
        let (arguments, answer) = (arguments.to_string(), |key: &str, question: &Value| {
            self.answer(key, question)
        });
        let call =
            self.server
                .core()
                .call_by_name(kind, name, &arguments, &context, Via::Test(&answer));
        let result = tokio::task::LocalSet::new().run_until(call).await;
        let reports = std::iter::from_fn(|| outbox.pop()).map(|message| {
            Progress::deserialize(&serde_json::from_slice::<Value>(&message)?["params"])
        });
        self.progress.replace(reports.collect::<Result<_, _>>()?);
        result
    }

    fn answer(&self, key: &str, question: &Value) -> Result<Value> {
        let message = question["params"]["message"].as_str();
        self.questions
            .borrow_mut()
            .extend(message.map(str::to_owned));
        let unanswered = || {
            Error::unexpected(format!(
                "the test has no answer to the question `{key}`; give one with `answering`"
            ))
        };
        let is = |kind: Capability| question["method"] == kind.method();
        Ok(match self.answers.get(key).ok_or_else(unanswered)? {
            None => json!({ "action": "decline" }),
            Some(text) if is(Capability::Sampling) => {
                json!({ "content": { "type": "text", "text": text } })
            }
            Some(roots) if is(Capability::Roots) => json!({ "roots": roots }),
            Some(fields) => json!({ "action": "accept", "content": fields }),
        })
    }
}
