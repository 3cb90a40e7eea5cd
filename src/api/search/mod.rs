//! The tools that stand in for an API too large to list: search, describe and call.

mod index;
mod terms;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use self::index::Index;
use super::assemble::Api;
use super::operation::Operation;
use super::upstream::LONGEST_CALL;
use super::words;
use crate::catalog::Catalog;
use crate::tool::{Annotations, Context, RawTool, Reply};
use crate::{Error, Result};

const SEARCH: &str = "search_operations";
const DESCRIBE: &str = "describe_operation";
const READ: &str = "call_read_operation";
const WRITE: &str = "call_write_operation";
pub(super) const TOOL_NAMES: [&str; 4] = [SEARCH, DESCRIBE, READ, WRITE];

const DEFAULT_HITS: u64 = 8;
const TOPICS_SHOWN: usize = 40;

struct Directory {
    operations: Vec<Arc<Operation>>,
    /// Built by the first search.
    index: OnceLock<Index>,
}

type Arguments = Map<String, Value>;

pub(super) fn tools(apis: &[Api]) -> Vec<RawTool> {
    let operations = apis.iter().flat_map(Api::operations).cloned().collect();
    let directory = Arc::new(Directory {
        operations,
        index: OnceLock::new(),
    });
    let scopes = shared_scopes(directory.operations.iter());
    // The description is the same for every caller, so it names no API that one may not see.
    let is_open = |api: &&Api| {
        api.operations().any(|operation| {
            operation
                .policy
                .scopes
                .iter()
                .all(|scope| scopes.contains(scope))
        })
    };
    let titles: Vec<_> = apis
        .iter()
        .filter(is_open)
        .take(10)
        .map(Api::title)
        .collect();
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
    lookups
        .into_iter()
        .chain(
            [true, false]
                .into_iter()
                .filter_map(|reads| call_tool(Arc::clone(&directory), reads)),
        )
        .collect()
}

/// The scopes without which a caller could use none of `operations`.
fn shared_scopes<'a>(operations: impl Iterator<Item = &'a Arc<Operation>>) -> Vec<String> {
    let shared = operations
        .map(|operation| operation.policy.scopes.clone())
        .reduce(|mut shared, scopes| {
            shared.retain(|scope| scopes.contains(scope));
            shared
        });
    shared.unwrap_or_default()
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
            ctx.compute(move |_| {
                Reply::json(&json!({
                    "name": operation.heading.name,
                    "description": operation.heading.description,
                    "call_with": caller_of(&operation),
                    "input_schema": operation.published_schema(),
                }))
            })
            .await
        },
    )
    .portable()
}

/// The tool that calls reads, or the one that calls writes, if there is any such operation.
fn call_tool(directory: Arc<Directory>, reads: bool) -> Option<RawTool> {
    let mut callable = directory
        .operations
        .iter()
        .filter(|operation| operation.heading.reads() == reads)
        .peekable();
    callable.peek()?;
    let scopes = shared_scopes(callable);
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
            if operation.heading.reads() != reads {
                let heading = &operation.heading;
                return Err(Error::refuse(format!(
                    "{} is a {}; call it with {}.",
                    heading.name,
                    heading.method,
                    caller_of(operation)
                )));
            }
            ctx.call(
                &operation.heading.name,
                arguments.shift_remove("arguments").unwrap_or_default(),
            )
            .await
        },
    );
    // The operation that is called has a deadline of its own.
    Some(
        tool.portable()
            .annotations(annotations.open_world(true))
            .scopes(scopes)
            .timeout(LONGEST_CALL)
            .supports_dry_run(),
    )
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

fn caller_of(operation: &Operation) -> &'static str {
    if operation.heading.reads() {
        READ
    } else {
        WRITE
    }
}

/// Tells whether this call's caller may know of an operation.
fn visibility(ctx: &Context) -> Result<impl Fn(&&Arc<Operation>) -> bool> {
    let catalog = ctx.state::<Catalog>()?;
    Ok(move |operation: &&Arc<Operation>| catalog.allows(&operation.heading.name, ctx.caller()))
}

impl Directory {
    fn find(&self, name: &str, ctx: &Context) -> Result<&Arc<Operation>> {
        let is_visible = visibility(ctx)?;
        self.operations
            .iter()
            .find(|operation| operation.heading.name == name)
            .filter(&is_visible)
            .ok_or_else(|| {
                let names = self
                    .operations
                    .iter()
                    .filter(&is_visible)
                    .map(|operation| &*operation.heading.name);
                let hint = words::suggestion(name, names);
                Error::refuse(format!(
                    "{SEARCH} knows no operation named `{name:.100}`{hint}"
                ))
            })
    }

    fn rank(&self, query: &str) -> Vec<usize> {
        let headings = || self.operations.iter().map(|operation| &operation.heading);
        self.index
            .get_or_init(|| Index::new(headings()))
            .rank(query)
    }

    fn hits(&self, ranked: Vec<usize>, limit: usize, ctx: &Context) -> Result<Reply> {
        let is_visible = visibility(ctx)?;
        let ranked = ranked
            .into_iter()
            .map(|position| &self.operations[position]);
        let hit = |operation: &Arc<Operation>| {
            let heading = &operation.heading;
            let warning = if heading.deprecated {
                "Deprecated. "
            } else {
                ""
            };
            let summary = format!("{warning}{}", heading.summary);
            json!({ "name": heading.name, "endpoint": heading.endpoint(), "summary": summary, "call_with": caller_of(operation) })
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
fn topics<'a>(operations: impl Iterator<Item = &'a Arc<Operation>>) -> String {
    let mut counts = HashMap::new();
    for heading in operations.map(|operation| &operation.heading) {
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

#[cfg(test)]
mod tests;
