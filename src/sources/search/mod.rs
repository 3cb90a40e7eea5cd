//! The tools that replace a tool list that is too large: search, describe and call.

mod index;
mod terms;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use self::index::Index;
use super::heading::Heading;
use super::source::{Group, Offer};
use super::values::LONGEST_CALL;
use super::words;
use crate::{Annotations, Catalog, Context, Error, RawTool, Reply, Result};

const SEARCH: &str = "search_operations";
const DESCRIBE: &str = "describe_operation";
const READ: &str = "call_read_operation";
const WRITE: &str = "call_write_operation";
/// The names of the search tools, which no source may give to a tool of its own.
pub const TOOL_NAMES: [&str; 4] = [SEARCH, DESCRIBE, READ, WRITE];

const DEFAULT_HITS: u64 = 8;
const TOPICS_SHOWN: usize = 40;

struct Directory {
    operations: Vec<Arc<Heading>>,
    /// Built by the first search.
    index: OnceLock<Index>,
}

type Arguments = Map<String, Value>;

pub(super) fn tools(groups: &[Group]) -> Vec<RawTool> {
    let offers = || groups.iter().flat_map(Group::offers);
    let directory = Arc::new(Directory {
        operations: offers().map(|offer| offer.heading.clone()).collect(),
        index: OnceLock::new(),
    });
    let scopes = shared_scopes(offers()).unwrap_or_default();
    // Every caller sees the same description, so it must not name a group that some may not see.
    let is_open = |offer: &Offer| {
        offer
            .tool
            .entry()
            .scopes()
            .iter()
            .all(|it| scopes.contains(it))
    };
    let open_groups = groups.iter().filter(|group| group.offers().any(is_open));
    let titles: Vec<_> = open_groups.take(10).map(|group| &*group.title).collect();
    let subject = if titles.is_empty() {
        "the API".to_owned()
    } else {
        titles.join(", ")
    };
    let lookups = [
        search_tool(Arc::clone(&directory), &subject),
        describe_tool(Arc::clone(&directory)),
    ];
    let lookups = lookups.map(|tool| tool.annotations(Annotations::READ_ONLY).scopes(&scopes));
    let calls = [true, false].into_iter().filter_map(|reads| {
        let scopes = shared_scopes(offers().filter(|it| it.heading.read_only == reads))?;
        Some(call_tool(Arc::clone(&directory), reads).scopes(scopes))
    });
    lookups.into_iter().chain(calls).collect()
}

/// The tool that a call of `tool` leads to, if `tool` is one of those that call another.
pub(super) fn called_through(tool: &str, arguments: &str) -> Option<String> {
    let arguments = serde_json::from_str(arguments).ok()?;
    (tool == READ || tool == WRITE).then(|| text(&arguments, "name").to_owned())
}

/// The scopes without which a caller could use none of `offers`. `None` if there are no offers.
fn shared_scopes<'a>(offers: impl Iterator<Item = &'a Offer>) -> Option<Vec<String>> {
    let of_each = offers.map(|offer| offer.tool.entry().scopes().to_vec());
    of_each.reduce(|mut shared, scopes| {
        shared.retain(|scope| scopes.contains(scope));
        shared
    })
}

fn search_tool(directory: Arc<Directory>, subject: &str) -> RawTool {
    let description = format!(
        "Finds operations of {subject} by what they do, best first. Start here, then get an operation's arguments from {DESCRIBE}."
    );
    let schema = json!({
        "type": "object",
        "properties": {
            "query": { "type": "string", "maxLength": 500, "description": "What you want to do, such as \"list open invoices\"." },
            "limit": { "type": "integer", "minimum": 1, "maximum": 50, "default": DEFAULT_HITS },
        },
        "required": ["query"],
    });
    RawTool::new(
        SEARCH,
        description,
        schema,
        async move |arguments: Arguments, ctx: &Context| {
            let limit = arguments
                .get("limit")
                .and_then(Value::as_u64)
                .unwrap_or(DEFAULT_HITS);
            let (ranking, query) = (directory.clone(), text(&arguments, "query").to_owned());
            let ranked = ctx.compute(move |_| Ok(ranking.rank(&query))).await?;
            directory.hits(ranked, limit as usize, ctx)
        },
    )
    .portable()
}

fn describe_tool(directory: Arc<Directory>) -> RawTool {
    let schema =
        json!({ "type": "object", "properties": { "name": name_schema() }, "required": ["name"] });
    let description = "Gives an operation's description, the schema of its arguments, and the tool that calls it.";
    RawTool::new(
        DESCRIBE,
        description,
        schema,
        async move |arguments: Arguments, ctx: &Context| {
            let operation = directory.find(text(&arguments, "name"), ctx)?.clone();
            let tool = ctx.state::<Catalog>()?.tool(&operation.name);
            ctx.compute(move |_| {
                Reply::json(&json!({
                    "name": operation.name,
                    "description": operation.description,
                    "call_with": caller_of(&operation),
                    "input_schema": tool.map(|tool| tool.input_schema()),
                }))
            })
            .await
        },
    )
    .portable()
}

/// The tool that calls reads, or the one that calls writes.
fn call_tool(directory: Arc<Directory>, reads: bool) -> RawTool {
    let (name, effect, annotations) = match reads {
        true => (READ, "only reads", Annotations::READ_ONLY),
        false => (
            WRITE,
            "creates, changes or deletes something",
            Annotations::DESTRUCTIVE,
        ),
    };
    let schema = json!({
        "type": "object",
        "properties": {
            "name": name_schema(),
            "arguments": { "type": ["object", "null"], "additionalProperties": true, "description": format!("As {DESCRIBE} lists them.") },
        },
        "required": ["name"],
    });
    let description = format!("Calls an operation that {effect}. Find it with {SEARCH}.");
    let tool = RawTool::new(
        name,
        description,
        schema,
        async move |mut arguments: Arguments, ctx: &Context| {
            let operation = directory.find(text(&arguments, "name"), ctx)?;
            if operation.read_only != reads {
                let kind = match (&*operation.method, operation.read_only) {
                    ("", true) => "read",
                    ("", false) => "write",
                    (method, _) => method,
                };
                let (name, caller) = (&operation.name, caller_of(operation));
                return Err(Error::refuse(format!(
                    "{name} is a {kind}; call it with {caller}."
                )));
            }
            ctx.call(
                &operation.name,
                arguments.shift_remove("arguments").unwrap_or_default(),
            )
            .await
        },
    );
    // The operation that is called has a deadline of its own.
    tool.portable()
        .annotations(annotations.open_world(true))
        .timeout(LONGEST_CALL)
}

fn name_schema() -> Value {
    json!({ "type": "string", "description": format!("The operation's name, from {SEARCH}.") })
}

fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments
        .get(name)
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim()
}

fn caller_of(operation: &Heading) -> &'static str {
    if operation.read_only { READ } else { WRITE }
}

/// Tells whether this call's caller may know of an operation.
fn visibility(ctx: &Context) -> Result<impl Fn(&&Arc<Heading>) -> bool> {
    let catalog = ctx.state::<Catalog>()?;
    Ok(move |operation: &&Arc<Heading>| catalog.allows(&operation.name, ctx.caller()))
}

impl Directory {
    fn find(&self, name: &str, ctx: &Context) -> Result<&Arc<Heading>> {
        let is_visible = visibility(ctx)?;
        self.operations
            .iter()
            .find(|operation| operation.name == name)
            .filter(&is_visible)
            .ok_or_else(|| {
                let names = self
                    .operations
                    .iter()
                    .filter(&is_visible)
                    .map(|operation| &*operation.name);
                let hint = words::suggestion(name, names);
                Error::refuse(format!(
                    "{SEARCH} knows no operation named `{name:.100}`{hint}"
                ))
            })
    }

    fn rank(&self, query: &str) -> Vec<usize> {
        let headings = || self.operations.iter().map(Arc::as_ref);
        self.index
            .get_or_init(|| Index::new(headings()))
            .rank(query)
    }

    fn hits(&self, ranked: Vec<usize>, limit: usize, ctx: &Context) -> Result<Reply> {
        let is_visible = visibility(ctx)?;
        let ranked = ranked
            .into_iter()
            .map(|position| &self.operations[position]);
        let hit = |heading: &Arc<Heading>| {
            let warning = if heading.deprecated {
                "Deprecated. "
            } else {
                ""
            };
            let summary = format!("{warning}{}", heading.summary);
            json!({ "name": heading.name, "endpoint": heading.endpoint(), "summary": summary, "call_with": caller_of(heading) })
        };
        let hits: Vec<_> = ranked.filter(&is_visible).take(limit).map(hit).collect();
        if !hits.is_empty() {
            return Reply::json(&json!({ "operations": hits }));
        }
        let topics = topics(self.operations.iter().filter(&is_visible));
        Reply::json(
            &json!({ "operations": [], "note": format!("Nothing matches. The main topics are: {topics}.") }),
        )
    }
}

/// The commonest tags, or first path segments where there are no tags.
fn topics<'a>(operations: impl Iterator<Item = &'a Arc<Heading>>) -> String {
    let mut counts = HashMap::new();
    for heading in operations {
        let topic = heading
            .tags
            .first()
            .map(String::as_str)
            .or_else(|| terms::resources(&heading.path).next());
        *counts.entry(topic.unwrap_or(&heading.name)).or_insert(0) += 1;
    }
    let mut topics: Vec<_> = counts.into_iter().collect();
    topics.sort_by_key(|&(topic, count)| (std::cmp::Reverse(count), topic));
    topics
        .into_iter()
        .take(TOPICS_SHOWN)
        .map(|(topic, _)| topic)
        .collect::<Vec<_>>()
        .join(", ")
}
