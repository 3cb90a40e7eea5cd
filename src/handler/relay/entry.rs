//! Making an entry from another server's listing.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use crate::error::{Cause, Error, Result};
use crate::handler::arguments::Contract;
use crate::handler::schema::mirrored_params;
use crate::handler::{Annotations, Entry, Kind, Questions, RawTool, Reply};
use crate::protocol::{Raw, UriTemplate, parse, parse_value};

type Watch = dyn Fn(String) -> LocalBoxFuture<'static, ()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Foreign {
    listing: Value,
    pub watch: Option<Arc<Watch>>,
}

/// A tool, prompt or resource that is listed as another server lists it. Its handler gets the text of
/// a JSON object: the arguments as they were sent, or for a resource `{"uri": ...}`.
#[must_use]
pub struct Relayed(Entry);

impl Relayed {
    /// `name` takes the place of a tool's or prompt's own. For a resource it is the URI or template.
    ///
    /// # Errors
    /// Why clients could not use the listing.
    pub fn new(
        kind: Kind,
        name: String,
        listing: Value,
        handler: impl AsyncFn(&str, &Questions) -> Result<Reply> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        let schema = &listing["inputSchema"];
        if !listing["name"].is_string() {
            return Err("has no name".into());
        }
        if kind == Kind::Tool && schema["type"] != "object" {
            return Err("has an `inputSchema` whose type is not `object`".into());
        }
        mirrored_params(schema).map_err(|fault| format!("is invalid: {fault}"))?;
        let mut entry = passing_on(kind, name, Contract::written(schema.clone()), handler);
        if kind == Kind::Resource {
            entry.uri = Some(Ok(match listing.get("uriTemplate") {
                Some(_) => UriTemplate::foreign(&entry.name)?,
                None => UriTemplate::literal(&entry.name),
            }));
        }
        if listing["annotations"]["readOnlyHint"] == true {
            entry.annotations = Annotations::READ_ONLY;
        }
        entry.description = listing["description"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        entry.foreign = Some(Box::new(Foreign {
            listing,
            watch: None,
        }));
        Ok(Self(entry))
    }

    /// Who may use it, and how long a call may take.
    pub fn limited(mut self, scopes: &[String], timeout: Option<Duration>) -> Self {
        (self.0.scopes, self.0.timeout) = (scopes.to_vec(), timeout);
        self
    }

    /// Keeps it out of the lists.
    pub fn unlisted(mut self) -> Self {
        self.0.is_listed = false;
        self
    }

    /// `complete` gets a [`Completion`](crate::Completion) as JSON, and gives the result's `completion`.
    pub fn completed_by(
        mut self,
        complete: impl AsyncFn(&str, &Questions) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        let name = format!("{}:complete", self.0.name);
        self.0.completer =
            Some(passing_on(self.0.kind, name, Contract::written(Value::Null), complete).into());
        self
    }

    /// `watch` gets the URI whenever a client subscribes to the resource.
    pub fn watched_by(
        mut self,
        watch: impl Fn(String) -> LocalBoxFuture<'static, ()> + Send + Sync + 'static,
    ) -> Self {
        if let Some(foreign) = &mut self.0.foreign {
            foreign.watch = Some(Arc::new(watch));
        }
        self
    }
}

fn passing_on(
    kind: Kind,
    name: String,
    contract: Contract,
    handler: impl AsyncFn(&str, &Questions) -> Result<Reply> + Send + Sync + 'static,
) -> Entry {
    let handler = Arc::new(handler);
    Entry::new(kind, name, contract, move |entry, json, questions| {
        let handler = handler.clone();
        Box::pin(async move {
            let json = as_object(json)?;
            let act = std::pin::pin!(handler(json, questions));
            questions.through_hooks(entry, json, act).await
        })
    })
}

/// The text goes into a message of ours, so it must be one whole object and no more.
fn as_object(json: &str) -> Result<&str> {
    match json.trim_ascii() {
        "" | "null" => Ok("{}"),
        json if json.starts_with('{') && parse::<Raw>(json).is_ok() => Ok(json),
        json => Err(match parse_value(json) {
            Err(error) => Error(Cause::BadJson(error)),
            Ok(_) => Error::invalid("", "the arguments must be a JSON object"),
        }),
    }
}

impl Foreign {
    pub(in crate::handler) fn list(&self, entry: &Entry, schema: Value) -> Value {
        let mut listing = self.listing.clone();
        if entry.kind != Kind::Resource {
            listing["name"] = json!(entry.name);
        }
        if entry.kind == Kind::Tool {
            listing["inputSchema"] = schema;
            if !entry.description.is_empty() {
                listing["description"] = json!(entry.description);
            }
        }
        listing
    }
}

impl Entry {
    /// The page that shows the results of another server's tool.
    pub fn foreign_page(&self) -> Option<&str> {
        self.foreign.as_ref()?.listing["_meta"]["ui"]["resourceUri"].as_str()
    }
}

impl From<Relayed> for Entry {
    fn from(relayed: Relayed) -> Self {
        relayed.0
    }
}

impl From<Relayed> for RawTool {
    fn from(relayed: Relayed) -> Self {
        Self(relayed.0)
    }
}
