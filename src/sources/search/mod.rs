//! The tools that replace a tool list that is too large: search, describe and call.

mod directory;
mod index;
mod terms;
pub(super) mod topics;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::directory::{Directory, Search};
use super::heading::Heading;
use super::source::{Group, shared_scopes};
use crate::{Annotations, Catalog, Context, Entry, Error, RawTool, Reply};

const SEARCH: &str = "search_operations";
pub(super) const DESCRIBE: &str = "describe_operation";
const READ: &str = "call_read_operation";
const WRITE: &str = "call_write_operation";
/// The names of the search tools, which no source may give to a tool of its own.
pub const TOOL_NAMES: [&str; 4] = [SEARCH, DESCRIBE, READ, WRITE];

pub(super) const HOW_TO_SEARCH: &str = "Most operations are not listed as tools. Find one with search_operations, and read its arguments with describe_operation, which names the tool that calls it.";

type Arguments = Map<String, Value>;

pub(super) fn tools(groups: &[Group], built_in: &[Arc<Entry>]) -> Vec<RawTool> {
    let offers = || groups.iter().flat_map(Group::offers);
    let built_in = built_in
        .iter()
        .filter(|tool| tool.is_listed())
        .map(|tool| Heading::of(tool));
    let directory = Arc::new(Directory::new(
        offers().map(|offer| offer.heading.clone()).collect(),
        built_in,
    ));
    let scopes = shared_scopes(offers()).unwrap_or_default();
    // Every caller sees the same description, so it must not name a group that some may not see.
    let open_groups = groups
        .iter()
        .filter(|group| group.offers().any(|offer| offer.needs_only(&scopes)));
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

fn search_tool(directory: Arc<Directory>, subject: &str) -> RawTool {
    let description = format!(
        "Finds operations of {subject} by what they do, best first. Start here, then get an operation's arguments from {DESCRIBE}."
    );
    let schema = json!({
        "type": "object",
        "properties": {
            "query": { "type": "string", "maxLength": 500, "description": "What you want to do, such as \"list open invoices\"." },
            "topic": { "type": "string", "maxLength": 200, "description": "Only operations of this topic; with no query, all of them. With neither, you get the topics." },
            "offset": { "type": "integer", "minimum": 0, "description": "How many matches to skip." },
            "limit": { "type": "integer", "minimum": 1, "maximum": 50, "description": "This many matches, each in full." },
        },
    });
    RawTool::new(
        SEARCH,
        description,
        schema,
        async move |arguments: Arguments, ctx: &Context| {
            let number = |name| {
                arguments
                    .get(name)
                    .and_then(Value::as_u64)
                    .map(|it| it as usize)
            };
            let search = Search {
                query: text(&arguments, "query").to_owned(),
                topic: text(&arguments, "topic").to_owned(),
                offset: number("offset").unwrap_or(0),
                limit: number("limit"),
            };
            let (directory, catalog, caller) = (
                directory.clone(),
                ctx.state::<Catalog>()?.clone(),
                ctx.caller().clone(),
            );
            ctx.compute(move |_| Reply::json(&directory.answer(&search, &catalog, &caller)))
                .await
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
            let catalog = ctx.state::<Catalog>()?;
            let operation = directory
                .find(text(&arguments, "name"), catalog, ctx.caller())?
                .clone();
            let tool = catalog.tool(&operation.name);
            let is_listed = tool.as_ref().is_some_and(|tool| tool.is_listed());
            let call_with = if is_listed {
                &operation.name
            } else {
                directory.caller_of(&operation)
            }
            .to_owned();
            ctx.compute(move |_| {
                Reply::json(&json!({
                    "name": operation.name,
                    "description": operation.description,
                    "call_with": call_with,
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
    let tool = RawTool::forwarding(
        name,
        description,
        schema,
        move |mut arguments: Arguments, ctx: &Context| {
            let operation = directory.find(text(&arguments, "name"), ctx.state()?, ctx.caller())?;
            if operation.read_only != reads {
                let kind = match (&*operation.method, operation.read_only) {
                    ("", true) => "read",
                    ("", false) => "write",
                    (method, _) => method,
                };
                let (name, caller) = (&operation.name, directory.caller_of(operation));
                return Err(Error::refuse(format!(
                    "{name} is a {kind}; call it with {caller}."
                )));
            }
            Ok((
                operation.name.clone(),
                arguments.shift_remove("arguments").unwrap_or_default(),
            ))
        },
    );
    tool.portable().annotations(annotations.open_world(true))
}

fn name_schema() -> Value {
    json!({ "type": "string", "description": "The operation's name." })
}

fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments
        .get(name)
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim()
}
