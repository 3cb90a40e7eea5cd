//! The one form that tools, prompts and resources take inside the server.

use std::panic::Location;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::{Map, Value, json};

use super::annotations::Annotations;
use super::arguments::Contract;
use super::context::Context;
use super::metadata::{Icon, Meta};
use super::names;
use super::questions::Questions;
use super::relay::Foreign;
use super::reply::Reply;
use super::schema::{items, mirrored_params};
use super::stats::Stats;
use super::tool::TaskUse;
use crate::error::Result;
use crate::protocol::{MirroredParam, UriTemplate};

pub(crate) type Running<'a> = LocalBoxFuture<'a, Result<Reply>>;

/// What is left of a call once its arguments are checked.
pub(crate) type Act<'a> = std::pin::Pin<&'a mut (dyn Future<Output = Result<Reply>> + 'a)>;
/// Takes its own entry, and the arguments as JSON text.
type Handler = dyn for<'a> Fn(&'a Entry, &'a str, &'a Questions) -> Running<'a> + Send + Sync;

type Ask = dyn Fn(&Map<String, Value>, &Questions) -> Result<()> + Send + Sync;
/// Chooses the tool and the arguments that a call stands for.
type Forward = dyn Fn(Map<String, Value>, &Context) -> Result<(String, Value)> + Send + Sync;

/// The kinds of thing that a server offers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Something that the model calls.
    Tool,
    /// A message template that the user picks.
    Prompt,
    /// Data that the client reads by URI.
    Resource,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Tool, Self::Prompt, Self::Resource];

    /// `tool`, `prompt` or `resource`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        }
    }
}

/// A tool, prompt or resource, ready for a [`Catalog`](crate::Catalog).
#[derive(Clone)]
pub struct Entry {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) annotations: Annotations,
    pub(crate) timeout: Option<Duration>,
    pub(crate) scopes: Vec<String>,
    /// How many of the last scopes the catalog has added.
    pub(crate) added_scopes: usize,
    pub(crate) is_long_running: bool,
    pub(crate) tasks: TaskUse,
    pub(crate) is_listed: bool,
    /// It leads to other tools, so it is served even if `MCP_TOOLS` names only those.
    pub(crate) is_gateway: bool,
    pub(crate) icons: Vec<Icon>,
    pub(crate) meta: Meta,
    /// The Rust file that defines it.
    pub(crate) file: Option<&'static str>,
    pub(crate) contract: Arc<Contract>,
    pub(crate) output_schema: Option<Value>,
    /// The entry as a menu shows it, serialised when it is vetted.
    pub(crate) listing: String,
    pub(crate) mirrored: Vec<MirroredParam>,
    pub(crate) uri: Option<Result<UriTemplate, String>>,
    pub(crate) mime_type: Option<&'static str>,
    /// Completes the arguments of a prompt or a resource template.
    pub(crate) completer: Option<Box<Entry>>,
    pub(crate) handler: Arc<Handler>,
    pub(crate) forward: Option<Arc<Forward>>,
    /// The questions of a raw tool.
    pub(crate) ask: Option<Arc<Ask>>,
    /// What the menu shows in place of the whole input schema.
    pub(crate) short_schema: Option<Value>,
    /// Set if another server owns it.
    pub(crate) foreign: Option<Box<Foreign>>,
    /// Made by the first call: most operations of a large API never get one.
    pub(crate) stats: OnceLock<Arc<Stats>>,
}

impl Entry {
    pub(crate) fn new(
        kind: Kind,
        name: String,
        contract: Contract,
        handler: impl for<'a> Fn(&'a Self, &'a str, &'a Questions) -> Running<'a>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            kind,
            name,
            title: None,
            description: String::new(),
            annotations: Annotations::UNKNOWN,
            timeout: None,
            scopes: Vec::new(),
            added_scopes: 0,
            is_long_running: false,
            tasks: TaskUse::Offered,
            is_listed: true,
            is_gateway: false,
            icons: Vec::new(),
            meta: Meta::new(),
            file: None,
            contract: contract.into(),
            output_schema: None,
            listing: String::new(),
            mirrored: Vec::new(),
            uri: None,
            mime_type: None,
            completer: None,
            handler: Arc::new(handler),
            forward: None,
            ask: None,
            short_schema: None,
            foreign: None,
            stats: OnceLock::new(),
        }
    }

    /// Fills in what every typed handler declares. The description is the input's doc comment.
    #[track_caller]
    pub(crate) fn declared(
        mut self,
        title: Option<&str>,
        scopes: &[&str],
        icons: Vec<Icon>,
        meta: Meta,
    ) -> Self {
        (self.icons, self.meta) = (icons, meta);
        self.description = self.contract.description().to_owned();
        self.title = title.map(str::to_owned);
        self.scopes = scopes.iter().map(|scope| (*scope).to_owned()).collect();
        self.file = Some(Location::caller().file());
        self
    }

    /// Whether it is a tool, a prompt or a resource.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The name that clients call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URI of a resource, or its template.
    pub fn uri(&self) -> Option<&str> {
        self.template().map(UriTemplate::as_str)
    }

    /// What it tells the model that it does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The scopes that a caller needs to see and call it.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// The schema of its arguments, as clients get it.
    pub fn input_schema(&self) -> Value {
        self.contract.published()
    }

    /// Whether the menu shows it.
    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// The counts of its calls, if it has had any.
    pub fn stats(&self) -> Option<&Stats> {
        self.stats.get().map(Arc::as_ref)
    }

    /// Whether it says that it changes nothing, as prompts and resources always do.
    pub fn is_read_only(&self) -> bool {
        self.kind != Kind::Tool || self.annotations.is_read_only()
    }

    pub(super) fn contract_mut(&mut self) -> &mut Contract {
        Arc::get_mut(&mut self.contract)
            .expect("a contract is shared only once its entry is served")
    }

    pub(crate) fn template(&self) -> Option<&UriTemplate> {
        self.uri.as_ref()?.as_ref().ok()
    }

    /// Checks everything that would otherwise fail later, inside a client.
    pub(crate) fn vet(&mut self) -> Result<(), String> {
        if self.foreign.is_none() || self.kind == Kind::Tool {
            names::check(&self.name, false)
                .map_err(|rule| format!("has an illegal name; {rule}"))?;
        }
        if self.description.trim().is_empty() && self.foreign.is_none() {
            return Err("has no description; write a `///` comment on its input type".into());
        }
        let is_scope = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
        if let Some(scope) = self
            .scopes
            .iter()
            .find(|it| it.is_empty() || !it.chars().all(is_scope))
        {
            return Err(format!(
                "needs the illegal scope {scope:?}; list each scope by itself"
            ));
        }
        self.contract_mut().writes = !self.is_read_only();
        // An unlisted tool's schema is not built until it is called.
        if !self.is_listed {
            return Ok(());
        }
        let schema = match self.short_schema.take() {
            Some(schema) => schema,
            None if self.foreign.is_some() => self.contract.published(),
            None => self.contract.vet()?,
        };
        let invalid = |fault: &String| format!("is invalid: {fault}");
        self.mirrored = mirrored_params(&schema).map_err(|fault| invalid(&fault))?;
        if let Some(foreign) = &self.foreign {
            self.listing = foreign.list(self, schema).to_string();
            return Ok(());
        }
        if let Some(uri) = &self.uri {
            let mut variables = uri.as_ref().map_err(invalid)?.variables().iter();
            if let Some(name) = variables.find(|it| schema["properties"][it].is_null()) {
                return Err(format!("has no input field for `{{{name}}}` in its URI"));
            }
        }
        self.listing = self.list(schema).to_string();
        Ok(())
    }

    fn list(&self, schema: Value) -> Value {
        let mut listing = Map::new();
        let mut show = |key: &str, value: Value| {
            if !value.is_null() {
                listing.insert(key.to_owned(), value);
            }
        };
        show("name", json!(self.name));
        show("title", json!(self.title));
        show("description", json!(self.description));
        match self.kind {
            Kind::Tool => {
                show("inputSchema", schema);
                // Clients would throw away the note that a job is still running, for not fitting it.
                if !self.is_long_running {
                    show("outputSchema", json!(self.output_schema));
                }
                show("annotations", json!(self.annotations));
            }
            Kind::Prompt => show("arguments", prompt_arguments(&schema)),
            Kind::Resource => {
                let key = if self.is_template() {
                    "uriTemplate"
                } else {
                    "uri"
                };
                show(key, json!(self.template().map(UriTemplate::as_str)));
                show("mimeType", json!(self.mime_type));
            }
        }
        if !self.icons.is_empty() {
            show("icons", json!(self.icons));
        }
        if !self.meta.is_empty() {
            show("_meta", self.meta.clone().into());
        }
        listing.into()
    }

    pub(crate) fn is_template(&self) -> bool {
        self.template()
            .is_some_and(|uri| !uri.variables().is_empty())
    }
}

fn prompt_arguments(schema: &Value) -> Value {
    let required = items(&schema["required"]);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(name, property)| {
            let mut argument = json!({ "name": name, "required": required.contains(&json!(name)) });
            if let Some(description) = property.get("description") {
                argument["description"] = description.clone();
            }
            argument
        })
        .collect()
}
