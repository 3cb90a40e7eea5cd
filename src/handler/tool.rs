//! The trait that a tool file implements.

use std::pin::pin;
use std::time::Duration;

use serde_json::Value;

use super::annotations::Annotations;
use super::arguments::Contract;
use super::context::Context;
use super::entry::{Entry, Kind};
use super::input::Input;
use super::metadata::{Icon, Meta};
use super::names::name_of;
use super::output::IntoReply;
use super::questions::Questions;
use super::reply::Reply;
use super::state::State;
use crate::error::Result;

/// A validated input paired with a handler. Add it to the server with [`register!`](crate::register).
///
/// A handler stays on one thread, so its future need not be `Send`. It must not block that thread:
/// see [`Context::blocking`].
#[expect(
    async_fn_in_trait,
    reason = "handlers' futures are never sent between threads"
)]
pub trait Tool: 'static {
    /// The arguments. Its doc comment is the tool's description.
    type Input: Input;
    /// The result.
    type Output: IntoReply;

    /// The name that clients call; by default the struct's name in snake case.
    const NAME: Option<&'static str> = None;
    /// A name for people to read.
    const TITLE: Option<&'static str> = None;
    /// What a call does to the world.
    const ANNOTATIONS: Annotations = Annotations::UNKNOWN;
    /// How long a call may take; by default `MCP_TOOL_TIMEOUT_MS`.
    const TIMEOUT: Option<Duration> = None;
    /// Whether a call may outlast a client's patience. It then goes on as a job that the client asks
    /// after, and its `TIMEOUT` is an hour by default.
    const LONG_RUNNING: bool = false;
    /// How a long-running tool uses MCP's tasks extension.
    const TASKS: TaskUse = TaskUse::Offered;
    /// The OAuth scopes that a caller needs to see and call the tool.
    const SCOPES: &'static [&'static str] = &[];
    /// Whether slips with only one reading, such as `"5"` for `5`, are mended instead of refused.
    const REPAIR: bool = true;

    /// The `ui://` URI of a [resource](crate::Resource) whose HTML shows this tool's results, in clients that
    /// support MCP Apps.
    const APP: Option<&'static str> = None;

    /// Runs once for each call, with valid input, after every question has been answered.
    async fn call(input: Self::Input, context: &Context) -> Result<Self::Output>;

    /// Puts questions to the client, and stores their answers in `input`.
    ///
    /// This runs again for each round of answers, and the user may never answer, so it must change
    /// nothing. Side effects belong in [`call`](Self::call), which cannot ask.
    async fn ask(_input: &mut Self::Input, _questions: &Questions) -> Result<()> {
        Ok(())
    }

    /// Decides at start-up whether the tool is served.
    ///
    /// # Errors
    /// A refusal turns the tool off and is logged; any other error stops start-up.
    fn available(_state: &State) -> Result<()> {
        Ok(())
    }

    /// A JSON Schema to serve as written, and to enforce, in place of the derived one.
    fn input_schema() -> Option<Value> {
        None
    }

    /// Pictures that clients may show beside its name.
    fn icons() -> Vec<Icon> {
        Vec::new()
    }

    /// The `_meta` of its entry in the menu.
    fn meta() -> Meta {
        Meta::new()
    }
}

/// How a long-running tool uses MCP's tasks extension.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskUse {
    /// A client that has the extension gets a task, once the tool's questions are answered.
    Offered,
    /// The same, and other MCP clients are refused.
    Required,
    /// As `Offered`, but the task comes first, and the questions are put through it.
    AsksInside,
}

impl Entry {
    /// The tool `T`, for adding at run time.
    #[track_caller]
    pub fn tool<T: Tool>() -> Self {
        let (output_schema, wrap) = T::Output::shape();
        let mut contract = Contract::derived::<T::Input>().overridden(T::input_schema());
        contract.is_exact = !T::REPAIR;
        let entry = Self::new(
            Kind::Tool,
            name_of::<T>(T::NAME),
            contract,
            move |entry, json, questions| {
                let call = async move |input| T::call(input, questions).await?.into_reply(wrap);
                Box::pin(run_typed(entry, json, questions, T::ask, call))
            },
        );
        let entry = Self {
            annotations: T::ANNOTATIONS,
            timeout: T::TIMEOUT,
            is_long_running: T::LONG_RUNNING,
            tasks: T::TASKS,
            output_schema,
            ..entry
        };
        entry
            .declared(T::TITLE, T::SCOPES, T::icons(), T::meta())
            .shown_by(T::APP)
    }
}

/// The steps of every typed handler: check the arguments, pass the hooks, ask, and act.
pub(super) async fn run_typed<I: Input>(
    entry: &Entry,
    json: &str,
    questions: &Questions,
    ask: impl AsyncFnOnce(&mut I, &Questions) -> Result<()>,
    act: impl AsyncFnOnce(I) -> Result<Reply>,
) -> Result<Reply> {
    let mut input = entry
        .contract
        .parse_and_show(json, &|checked| questions.keep_arguments(checked))?;
    let rest = pin!(async move {
        questions.settle(ask(&mut input, questions).await)?;
        questions.has_acted.set(true);
        act(input).await
    });
    questions.through_hooks(entry, json, rest).await
}
