//! Questions that a handler puts to the client before it acts.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::arguments::Contract;
use super::context::Context;
use super::form;
use super::input::Input;
use super::jobs::Job;
use super::relay::OnAbandon;
use crate::error::{Cause, Error, Result};
use crate::protocol::Capability;
use crate::protocol::ids::fingerprint;

/// The [`Context`] of [`Tool::ask`](crate::Tool::ask), which can also put questions to the client.
///
/// A question that has no answer yet returns an error; pass it on with `?`. The client is asked,
/// and `ask` runs again from the top with the answer in place. To put several questions at once,
/// make each before the first `?`. Each needs a `key` of its own. An answer counts only for the
/// very question that was put: if the wording changes between runs, the client is asked again.
pub struct Questions {
    context: Context,
    /// Most calls ask nothing, and even empty maps take time to drop.
    pub(crate) round: LazyCell<RefCell<Round>>,
}

/// What has been asked and answered in one call.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Round {
    /// A hash of each question as it was put.
    pub(super) asked: BTreeMap<String, u64>,
    pub answers: BTreeMap<String, Value>,
    /// A hash of the last answer to each question that broke its rules.
    #[serde(default)]
    rejected: BTreeMap<String, u64>,
    /// What a relayed call needs in order to go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) carried: Option<Value>,
    #[serde(skip)]
    pub abandoned: OnAbandon,
    /// The requests that still need an answer.
    #[serde(skip)]
    pub open: BTreeMap<String, Value>,
    /// The kind of a question that this client could not be asked.
    #[serde(skip)]
    unaskable: Option<Capability>,
    #[serde(skip)]
    has_given_up: bool,
}

/// What the user did with a form.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer<T> {
    /// Filled it in.
    Accepted(T),
    /// Said no.
    Declined,
    /// Closed it without choosing.
    Cancelled,
}

/// A folder that the user has open in the client.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Root {
    /// A `file://` URI.
    pub uri: String,
    /// A name to show.
    pub name: Option<String>,
}

impl<T> Answer<T> {
    /// What the user filled in.
    ///
    /// # Errors
    /// A refusal, if the user declined or cancelled.
    pub fn accepted(self) -> Result<T> {
        match self {
            Self::Accepted(value) => Ok(value),
            Self::Declined | Self::Cancelled => Err(declined()),
        }
    }
}

fn declined() -> Error {
    Error::refuse("The user did not agree, or the client could not ask them, so nothing was done.")
}

impl Questions {
    pub(crate) fn new(context: Context) -> Self {
        Self {
            context,
            round: LazyCell::default(),
        }
    }

    pub(crate) fn for_job(&self, job: std::sync::Arc<Job>) -> Self {
        let questions = Self::new(self.context.for_job(job));
        questions.round.swap(&self.round);
        questions
    }

    /// For a call that has ended without becoming a job.
    pub(crate) fn take_back(&self, of_job: &Self) {
        self.round.swap(&of_job.round);
        self.keep_arguments_of(of_job);
    }

    /// Whether this client can answer questions of that kind. Asking one that it cannot is an error.
    pub fn can_answer(&self, capability: Capability) -> bool {
        self.capabilities.has(capability)
    }

    /// Asks the user for a yes.
    ///
    /// # Errors
    /// A refusal on anything but a yes.
    pub fn confirm(&self, key: &str, message: &str) -> Result<()> {
        #[derive(Deserialize, JsonSchema, garde::Validate)]
        struct Confirmation {
            /// Go ahead?
            // The box starts ticked, since some clients accept a form without sending its fields.
            #[serde(default = "yes")]
            #[garde(skip)]
            confirm: bool,
        }
        fn yes() -> bool {
            true
        }
        let answer = self.elicit::<Confirmation>(key, message)?.accepted()?;
        if answer.confirm {
            Ok(())
        } else {
            Err(declined())
        }
    }

    /// Shows the user a form made from `T`, whose fields are strings, numbers, booleans and enums.
    /// An answer that breaks `T`'s rules is asked for again.
    ///
    /// # Errors
    /// Until the client has answered.
    pub fn elicit<T: Input>(&self, key: &str, message: &str) -> Result<Answer<T>> {
        let contract = Contract::form::<T>();
        let form = contract.published();
        if let Some(field) = contract.nested_field() {
            return Err(format!("a form holds only plain fields, and `{field}` is nested").into());
        }
        let mut schema = json!({ "type": "object", "properties": form["properties"] });
        if let Some(required) = form.get("required") {
            schema["required"] = required.clone();
        }
        self.form(key, message, &schema, |content| contract.parse(content))
    }

    /// Shows the user a form whose schema is written by hand.
    ///
    /// # Errors
    /// Until the client has answered.
    pub fn elicit_with_schema(
        &self,
        key: &str,
        message: &str,
        schema: Value,
    ) -> Result<Answer<Map<String, Value>>> {
        let contract = Contract::written(schema);
        self.form(key, message, &contract.published(), |content| {
            contract.parse_untyped(content)
        })
    }

    /// Has the client's model answer `prompt`.
    ///
    /// # Errors
    /// Until the client has answered.
    pub fn sample(&self, key: &str, prompt: &str, max_tokens: u32) -> Result<String> {
        let message = json!({ "role": "user", "content": { "type": "text", "text": prompt } });
        let params = json!({ "messages": [message], "maxTokens": max_tokens });
        self.put(key, Capability::Sampling, params, |answer| {
            match &answer["content"] {
                Value::Array(blocks) => {
                    Ok(blocks.iter().filter_map(|it| it["text"].as_str()).collect())
                }
                block => Ok(String::deserialize(&block["text"])?),
            }
        })
    }

    /// Lists the folders that the user has open.
    ///
    /// # Errors
    /// Until the client has answered.
    pub fn roots(&self, key: &str) -> Result<Vec<Root>> {
        self.put(key, Capability::Roots, json!({}), |answer| {
            Ok(Vec::deserialize(&answer["roots"])?)
        })
    }

    fn form<T>(
        &self,
        key: &str,
        message: &str,
        schema: &Value,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Answer<T>> {
        let is_modern = self.capabilities.has_multi_select();
        let shown = if is_modern {
            schema.clone()
        } else {
            form::with_checkboxes(schema)
        };
        let content = |answer: &Value| match &answer["content"] {
            Value::Object(fields) if !is_modern => {
                form::from_checkboxes(schema, fields.clone()).to_string()
            }
            content => content.to_string(),
        };
        let params = json!({ "message": message, "requestedSchema": shown });
        self.put(
            key,
            Capability::Elicitation,
            params,
            |answer| match answer["action"].as_str() {
                Some("accept") => read(&content(answer)).map(Answer::Accepted),
                Some("decline") => Ok(Answer::Declined),
                Some("cancel") => Ok(Answer::Cancelled),
                _ => Err(Error::invalid(
                    "action",
                    "must be accept, decline or cancel",
                )),
            },
        )
    }

    fn put<T>(
        &self,
        key: &str,
        kind: Capability,
        mut params: Value,
        read: impl FnOnce(&Value) -> Result<T>,
    ) -> Result<T> {
        let mut round = self.round.borrow_mut();
        let hash = fingerprint(params.to_string());
        let is_same_question = round
            .asked
            .insert(key.to_owned(), hash)
            .is_none_or(|old| old == hash);
        match round
            .answers
            .get(key)
            .filter(|_| is_same_question)
            .map(read)
        {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(fault)) => {
                // A client that repeats a bad answer is most likely answering by itself.
                let answer = fingerprint(round.answers[key].to_string());
                if round.rejected.insert(key.to_owned(), answer) == Some(answer) {
                    round.has_given_up = true;
                    return Err(Error::refuse(format!(
                        "The client repeated an unusable answer, so nothing was done. {fault}"
                    )));
                }
                if let Some(Value::String(message)) = params.get_mut("message") {
                    *message = format!("{message}\n\n{fault}");
                }
            }
            None => {}
        }
        round.answers.remove(key);
        if !self.can_answer(kind) {
            round.unaskable = Some(kind);
            return Err(Error(Cause::CannotAnswer(kind)));
        }
        round.open.insert(
            key.to_owned(),
            json!({ "method": kind.method(), "params": params }),
        );
        Err(Error(Cause::Unanswered))
    }

    /// A question without an answer holds the call back even if `ask` swallowed its error.
    pub(crate) fn settle(&self, asked: Result<()>) -> Result<()> {
        let Some(round) = LazyCell::get(&self.round).map(RefCell::borrow) else {
            return asked;
        };
        match (round.unaskable, asked) {
            (Some(kind), _) => Err(Error(Cause::CannotAnswer(kind))),
            (None, Ok(())) if round.has_given_up => Err(declined()),
            (None, Ok(())) if !round.open.is_empty() => Err(Error(Cause::Unanswered)),
            (None, asked) => asked,
        }
    }
}

impl Deref for Questions {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
