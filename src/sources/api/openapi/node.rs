//! A parsed description. It stays in memory so that schemas can be built on first use, so it is
//! kept more compactly than a `serde_json::Value`.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// Maps up to this size are searched in order.
const SMALL_MAP: usize = 16;

type Entry = (Box<str>, Node);

#[derive(Debug, Clone)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Number(Number),
    /// A YAML number or boolean, such as `2.10` or `True`, that JSON would spell another way.
    Spelt(Box<(Node, Box<str>)>),
    Text(Box<str>),
    List(Box<[Node]>),
    /// In document order; of two equal keys the later one counts.
    Map(Box<[Entry]>),
    LargeMap(Box<Indexed>),
}

#[derive(Debug, Clone)]
pub(super) struct Indexed {
    entries: Box<[Entry]>,
    by_key: Box<[usize]>,
}

impl Node {
    pub fn map(entries: Vec<Entry>) -> Self {
        if entries.len() <= SMALL_MAP {
            return Self::Map(entries.into());
        }
        let mut by_key: Box<[usize]> = (0..entries.len()).collect();
        by_key.sort_by_key(|&index| &entries[index].0);
        Self::LargeMap(Box::new(Indexed {
            entries: entries.into(),
            by_key,
        }))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let (name, value) = match self {
            Self::LargeMap(map) => {
                let after = map
                    .by_key
                    .partition_point(|&index| *map.entries[index].0 <= *key);
                &map.entries[map.by_key[after.checked_sub(1)?]]
            }
            _ => self.pairs().iter().rfind(|(name, _)| **name == *key)?,
        };
        (**name == *key).then_some(value)
    }

    /// The value of `key`, or null: what is missing reads as empty.
    pub fn at(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Self::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_) | Self::LargeMap(_))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.pairs().iter().map(|(key, value)| (&**key, value))
    }

    fn pairs(&self) -> &[Entry] {
        match self {
            Self::Map(entries) => entries,
            Self::LargeMap(map) => &map.entries,
            _ => &[],
        }
    }

    /// The items of a list. A lone value where a list belongs counts as a list of one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            lone => std::slice::from_ref(lone),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Any scalar as it was written, such as a version or a parameter called `404`.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(flag) => Some(flag.to_string()),
            Self::Spelt(spelt) => Some(spelt.1.to_string()),
            other => other.text().map(str::to_owned),
        }
    }

    /// A boolean, also when it is quoted or spelt as in YAML 1.1.
    pub fn flag(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::Spelt(spelt) => spelt.0.flag(),
            other => match other.text()?.to_ascii_lowercase().as_str() {
                "true" | "yes" => Some(true),
                "false" | "no" => Some(false),
                _ => None,
            },
        }
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    /// A number, also when it is quoted.
    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Spelt(spelt) => spelt.0.number(),
            other => other.text()?.parse().ok(),
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => number.clone().into(),
            Self::Spelt(spelt) => spelt.0.to_value(),
            Self::Text(text) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            map => map
                .entries()
                .map(|(key, value)| (key, value.to_value()))
                .collect(),
        }
    }

    /// Visits the text of every `$ref` in the tree.
    pub fn for_each_reference(&mut self, visit: &mut impl FnMut(&mut Box<str>)) {
        let entries = match self {
            Self::List(items) => {
                return items
                    .iter_mut()
                    .for_each(|item| item.for_each_reference(visit));
            }
            Self::Map(entries) => entries,
            Self::LargeMap(map) => &mut map.entries,
            _ => return,
        };
        for (key, value) in entries {
            match value {
                Self::Text(reference) if **key == *"$ref" => visit(reference),
                value => value.for_each_reference(visit),
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(Number::from_f64(number).map_or(Node::Null, Node::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Node, S::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Node, M::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Node::map)
    }
}
