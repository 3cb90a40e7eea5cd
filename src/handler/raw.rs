//! Tools whose schema is data, for those that are only known at run time.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::annotations::Annotations;
use super::arguments::Contract;
use super::context::Context;
use super::entry::{Entry, Kind};
use super::metadata::Icon;
use super::questions::Questions;
use super::reply::Reply;
use crate::error::{Error, Result};

const MAX_BYTES_ON_WORKER: usize = 64 << 10;

/// A tool made at run time, for [`Catalog::add`](crate::Catalog::add). Its handler gets arguments
/// that have been checked against its schema.
///
/// ```
/// use serde_json::json;
/// use toolrack::{RawTool, Reply};
///
/// let schema = json!({ "type": "object", "properties": { "word": { "type": "string" } } });
/// let echo = RawTool::new("echo", "Says it back.", schema, async |arguments, _| Reply::json(&arguments));
/// ```
#[must_use]
pub struct RawTool(pub(super) Entry);

impl RawTool {
    /// A tool whose JSON Schema is served as written.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        handler: impl AsyncFn(Map<String, Value>, &Context) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self::with_contract(
            name.into(),
            description.into(),
            Contract::written(schema),
            handler,
        )
    }

    /// A tool that keeps no schema until it is called, as most operations of a large API never are.
    pub fn lazy(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Fn() -> Value + Send + Sync + 'static,
        handler: impl AsyncFn(Map<String, Value>, &Context) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self::with_contract(
            name.into(),
            description.into(),
            Contract::lazy(schema),
            handler,
        )
    }

    /// A tool that stands for a call of another: `choose` gives that tool's name and arguments. The
    /// call is then that tool's alone, with its questions, progress, hooks and line in the log.
    pub fn forwarding(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        choose: impl Fn(Map<String, Value>, &Context) -> Result<(String, Value)>
        + Clone
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let forward = Arc::new(choose.clone());
        // This runs only for a call that could not be forwarded, and finds the reason again.
        let mut tool = Self::new(
            name,
            description,
            schema,
            async move |arguments, context| {
                let (tool, arguments) = choose(arguments, context)?;
                context.call(&tool, arguments).await
            },
        );
        tool.0.forward = Some(forward);
        tool
    }

    fn with_contract(
        name: String,
        description: String,
        contract: Contract,
        handler: impl AsyncFn(Map<String, Value>, &Context) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        let handler = Arc::new(handler);
        let entry = Entry::new(Kind::Tool, name, contract, move |entry, json, context| {
            let handler = handler.clone();
            Box::pin(async move {
                let arguments = entry.parse_untyped(json, context).await?;
                context.keep_arguments(&arguments);
                let act = std::pin::pin!(async {
                    if let Some(ask) = &entry.ask {
                        context.settle(ask(&arguments, context))?;
                    }
                    context.has_acted.set(true);
                    handler(arguments, context).await
                });
                context.through_hooks(entry, json, act).await
            })
        });
        Self(Entry {
            description,
            ..entry
        })
    }

    /// Serves the schema in the plain form that every client accepts. The original is enforced.
    pub fn portable(mut self) -> Self {
        self.0.contract_mut().is_portable = true;
        self
    }

    /// Lists a shorter schema than the one that is enforced, with `note` after the description.
    pub fn shortened(mut self, schema: Value, note: &str) -> Self {
        self.0.short_schema = Some(schema);
        self.0.description.push_str(note);
        self
    }

    /// A name for people to read.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.0.title = Some(title.into());
        self
    }

    /// What a call does to the world.
    pub fn annotations(mut self, annotations: Annotations) -> Self {
        self.0.annotations = annotations;
        self
    }

    /// How long a call may take.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = Some(timeout);
        self
    }

    /// The OAuth scopes that a caller needs to see and call the tool.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// As [`Tool::LONG_RUNNING`](crate::Tool::LONG_RUNNING).
    pub fn long_running(mut self, is_long_running: bool) -> Self {
        self.0.is_long_running = is_long_running;
        self
    }

    /// As [`Tool::ask`](crate::Tool::ask): it runs before the handler, maybe several times.
    pub fn asking(
        mut self,
        ask: impl Fn(&Map<String, Value>, &Questions) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.0.ask = Some(Arc::new(ask));
        self
    }

    /// Keeps the tool out of the menu. It can still be called by name.
    pub fn unlisted(mut self) -> Self {
        self.0.is_listed = false;
        self
    }

    /// Marks a tool that leads to others, so that `MCP_TOOLS` need not name it.
    pub fn gateway(mut self) -> Self {
        self.0.is_gateway = true;
        self
    }

    /// Whether slips with only one reading, such as `"5"` for `5`, are mended. They are by default.
    pub fn repair(mut self, repair: bool) -> Self {
        self.0.contract_mut().is_exact = !repair;
        self
    }

    /// The schema of its structured results.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.0.output_schema = Some(schema);
        self
    }

    /// Adds a picture that clients may show beside its name.
    pub fn icon(mut self, icon: Icon) -> Self {
        self.0.icons.push(icon);
        self
    }

    /// Adds a member to the `_meta` of its entry in the menu.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.meta.insert(key.into(), value.into());
        self
    }

    /// The tool as a catalog will hold it.
    pub fn entry(&self) -> &Entry {
        &self.0
    }
}

impl Entry {
    pub(crate) async fn choose_destination(
        &self,
        json: &str,
        context: &Context,
    ) -> Result<(String, Value)> {
        let choose = self
            .forward
            .as_ref()
            .ok_or_else(|| Error::unexpected("it forwards nothing"))?;
        choose(self.parse_untyped(json, context).await?, context)
    }

    /// Compiling a schema, or checking long arguments against it, would hold up the worker.
    async fn parse_untyped(&self, json: &str, context: &Context) -> Result<Map<String, Value>> {
        let is_short = json.len() <= MAX_BYTES_ON_WORKER;
        if is_short && self.contract.is_compiled() {
            return self.contract.parse_untyped(json);
        }
        let (contract, json) = (self.contract.clone(), json.to_owned());
        let parse = move |_: &_| contract.parse_untyped(&json);
        if is_short {
            context.blocking(parse).await
        } else {
            context.compute(parse).await
        }
    }
}

impl From<RawTool> for Entry {
    fn from(tool: RawTool) -> Self {
        tool.0
    }
}
