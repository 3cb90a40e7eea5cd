//! Building a [`Node`] from the YAML parser's events. Going through serde is much slower, and on a
//! large description parsing is nearly all of start-up.

use std::collections::{HashMap, HashSet};

use serde_json::Number;
use serde_saphyr::granit_parser::{self, Event, Parser};

use super::node::Node;

const MAX_DEPTH: usize = 128;
/// The total size that anchors and aliases may copy. A few lines of them can expand to gigabytes.
const MAX_COPIED_BYTES: usize = 64 << 20;

#[derive(Clone)]
struct Measured {
    node: Node,
    bytes: usize,
    depth: usize,
}

/// A list or a map that is being read.
#[derive(Default)]
struct Open {
    /// Where its members start among the pending ones.
    start: usize,
    anchor: usize,
    bytes: usize,
    depth: usize,
}

/// The first document of `text`.
pub(super) fn parse(text: &str) -> Result<Node, String> {
    let options = granit_parser::options! { emit_comments: false };
    let (mut open, mut members) = (Vec::<Open>::new(), Vec::new());
    let (mut anchors, mut copied) = (HashMap::<_, Measured>::new(), 0);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| error.to_string())?;
        let fail = |problem: &str| format!("{problem} at line {}", span.start.line());
        let (anchor, value) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let is_text =
                    !style.is_plain() || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let bytes = size_of::<Node>() + value.len();
                let node = (!is_text)
                    .then(|| typed(&value))
                    .flatten()
                    .unwrap_or_else(|| Node::Text(value.into()));
                (
                    anchor_id,
                    Measured {
                        node,
                        bytes,
                        depth: 0,
                    },
                )
            }
            Event::SequenceStart {
                anchor_id: anchor, ..
            }
            | Event::MappingStart {
                anchor_id: anchor, ..
            } => {
                open.push(Open {
                    start: members.len(),
                    anchor,
                    ..Open::default()
                });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open {
                    start,
                    anchor,
                    bytes,
                    depth,
                } = open.pop().unwrap_or_default();
                let node = match event {
                    Event::SequenceEnd { .. } => Node::List(members.drain(start..).collect()),
                    _ => map(members.drain(start..)),
                };
                (
                    anchor,
                    Measured {
                        node,
                        bytes: bytes + size_of::<Node>(),
                        depth: depth + 1,
                    },
                )
            }
            Event::Alias { anchor_id, .. } => {
                let value = anchors
                    .get(&anchor_id)
                    .ok_or_else(|| fail("an alias stands inside its own anchor"))?;
                copied += value.bytes;
                (0, value.clone())
            }
            _ => continue,
        };
        if anchor != 0 {
            copied += value.bytes;
            anchors.insert(anchor, value.clone());
        }
        if copied > MAX_COPIED_BYTES {
            return Err(fail("aliases expand to more than 64 MB"));
        }
        if value.depth > MAX_DEPTH {
            return Err(fail("nesting is too deep"));
        }
        let Some(parent) = open.last_mut() else {
            return Ok(value.node);
        };
        parent.bytes += value.bytes;
        parent.depth = parent.depth.max(value.depth);
        members.push(value.node);
    }
    Ok(Node::Null)
}

/// What an unquoted scalar is, if not text. OpenAPI limits YAML to JSON's types, so `no`, `007`
/// and dates stay text.
fn typed(scalar: &str) -> Option<Node> {
    let node = match scalar {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Node::Null),
        "true" => return Some(Node::Bool(true)),
        "false" => return Some(Node::Bool(false)),
        "True" | "TRUE" => Node::Bool(true),
        "False" | "FALSE" => Node::Bool(false),
        _ if scalar.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
            Node::Number(scalar.parse::<Number>().ok()?)
        }
        _ => return None,
    };
    // Where the schema wants a string, `3.10` is not `3.1`.
    Some(match node.name().is_some_and(|name| name == scalar) {
        true => node,
        false => Node::Spelt(Box::new((node, scalar.into()))),
    })
}

/// A map from its keys and values in turn. `<<` brings in the entries of other maps.
fn map(mut members: impl ExactSizeIterator<Item = Node>) -> Node {
    let (mut entries, mut bases) = (Vec::with_capacity(members.len() / 2), Vec::new());
    while let (Some(key), Some(value)) = (members.next(), members.next()) {
        match key {
            Node::Text(key) if &*key == "<<" => bases.push(value),
            Node::Text(key) => entries.push((key, value)),
            // Status codes are often left unquoted.
            key => {
                let key = key.name().unwrap_or_else(|| key.to_value().to_string());
                entries.push((key.into(), value));
            }
        }
    }
    if !bases.is_empty() {
        let mut taken: HashSet<Box<str>> = entries.iter().map(|(key, _)| key.clone()).collect();
        let inherited = bases.iter().flat_map(Node::items).flat_map(Node::entries);
        let inherited = inherited.filter(|(key, _)| taken.insert((*key).into()));
        entries.splice(
            ..0,
            inherited.map(|(key, value)| (key.into(), value.clone())),
        );
    }
    Node::map(entries)
}
