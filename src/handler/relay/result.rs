//! Another server's answer as ours.

use serde_json::Value;

use crate::error::{Cause, Error, Result};
use crate::handler::schema::items;
use crate::handler::{Kind, Meta, Reply};
use crate::protocol::{Capability, Members, members, parse_value, push_member};

/// The result that has these members. What describes the hop is left out, and the rest stays text.
///
/// # Errors
/// If the result says that the tool failed, or is no result of that kind.
pub fn reply_of(kind: Kind, result: &Members<'_>) -> Result<Reply> {
    let reply = verbatim(kind, result)?;
    if kind != Kind::Tool
        || !result
            .iter()
            .any(|(key, value)| &**key == "isError" && &**value == "true")
    {
        return Ok(reply);
    }
    let mut whole = "{".to_owned();
    result
        .iter()
        .for_each(|(key, value)| push_member(&mut whole, key, value));
    whole.push('}');
    let parsed = parse_value(&whole).unwrap_or_default();
    let texts: Vec<_> = items(&parsed["content"])
        .iter()
        .filter_map(|it| it["text"].as_str())
        .collect();
    let message = if texts.is_empty() {
        "The tool failed.".to_owned()
    } else {
        texts.join("\n")
    };
    Err(Error(Cause::RelayedResult(Box::new((message, whole)))))
}

fn verbatim(kind: Kind, result: &Members<'_>) -> Result<Reply> {
    let list_key = ["content", "messages", "contents"][kind as usize];
    let size: usize = result
        .iter()
        .map(|(key, value)| key.len() + value.len() + 4)
        .sum();
    let (mut text, mut list, mut meta) = (String::with_capacity(size + 16), "[]", Meta::new());
    text.push('{');
    for (key, value) in result {
        match &**key {
            "resultType" | "ttlMs" | "cacheScope" => {}
            "_meta" => {
                let shown = members(value)
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| &**key != "io.modelcontextprotocol/serverInfo");
                meta.extend(
                    shown.filter_map(|(key, value)| {
                        Some((key.to_string(), parse_value(&value).ok()?))
                    }),
                );
            }
            key if key == list_key => list = value,
            key => push_member(&mut text, key, value),
        }
    }
    if !list.starts_with('[') {
        return Err(Error::upstream(format!(
            "The server behind this {} gave a `{list_key}` that is not a list.",
            kind.name()
        )));
    }
    push_member(&mut text, list_key, list);
    text.push('}');
    Ok(Reply::verbatim(text, meta))
}

/// The result that [`reply_of`] made an error of.
pub(crate) fn failed_result(result: &str) -> Reply {
    verbatim(Kind::Tool, &members(result).unwrap_or_default())
        .unwrap_or_else(|error| Reply::text(error.to_string()))
}

/// What `/invoke` gives for a tool's result: the structured part with any other blocks, or the blocks.
pub(crate) fn without_mcp(result: &str) -> String {
    let result = members(result).unwrap_or_default();
    let member = |wanted| {
        result
            .iter()
            .find(|(key, _)| &**key == wanted)
            .map(|(_, value)| &**value)
    };
    let blocks = member("content").unwrap_or("[]");
    let mut text = "{".to_owned();
    match member("structuredContent").filter(|it| *it != "null") {
        None => push_member(&mut text, "content", blocks),
        Some(structured) => {
            match members(structured) {
                Some(fields) => fields
                    .iter()
                    .for_each(|(key, value)| push_member(&mut text, key, value)),
                None => push_member(&mut text, "result", structured),
            }
            if !only_repeats(blocks, structured) {
                push_member(&mut text, "_content", blocks);
            }
        }
    }
    text + "}"
}

/// Most servers send a structured result a second time, as text.
fn only_repeats(blocks: &str, structured: &str) -> bool {
    let (blocks, structured) = (
        parse_value(blocks).unwrap_or_default(),
        parse_value(structured).unwrap_or_default(),
    );
    let is_same = |value: &Value| {
        *value == structured
            || structured
                .as_object()
                .is_some_and(|it| it.values().any(|field| field == value))
    };
    items(&blocks).iter().all(|block| {
        (block["text"].as_str()).is_some_and(|text| {
            is_same(&block["text"]) || parse_value(text).is_ok_and(|it| is_same(&it))
        })
    })
}

/// A JSON-RPC error, given as text. One that the two eras spell differently is put in the client's.
pub fn error_of(error: &str) -> Error {
    let error = parse_value(error).unwrap_or_default();
    let message = error["message"]
        .as_str()
        .unwrap_or("The server gave no reason.")
        .to_owned();
    let data = &error["data"];
    let lacking = Capability::ALL
        .into_iter()
        .find(|it| data["requiredCapabilities"].get(it.name()).is_some());
    Error(
        match (
            error["code"].as_i64().and_then(|code| code.try_into().ok()),
            lacking,
        ) {
            (Some(-32021), Some(capability)) => Cause::CannotAnswer(capability),
            (Some(-32002), _) => Cause::NotFound(message),
            (Some(-32602), _) if data["uri"].is_string() => Cause::NotFound(message),
            // These are about our request, and the client would take them to be about its own.
            (None | Some(-32022..=-32020 | -32700 | -32601..=-32600), _) => {
                Cause::Upstream(message)
            }
            (Some(code), _) => Cause::RelayedError(Box::new((code, message, data.clone()))),
        },
    )
}
