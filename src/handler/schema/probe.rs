//! Asks a type's `Deserialize` for what schemars leaves out: whether a `null` means more than an
//! absent field, and the aliases of an enum's variants.
//!
//! A probe leads the type down one path of keys, notes what it asks for there, and then fails.

use std::any::type_name;
use std::cell::RefCell;
use std::mem::discriminant;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor,
};
use serde_json::{Map, Value};

use super::walk::{ALIASES, BRANCHES, KEEPS_NULL, items};

/// A key of an object, or `None` for an item of a list.
type Step = Option<String>;
pub(super) type Look = fn(&[Step]) -> Seen;

#[derive(Default)]
pub(super) struct Seen {
    /// The Rust type at the end of the path. It is unknown below `flatten` and in tagged enums.
    type_name: Option<&'static str>,
    /// The names that an enum takes, grouped by variant.
    variants: Vec<Vec<&'static str>>,
}

pub(super) fn look<T: DeserializeOwned>(path: &[Step]) -> Seen {
    let seen = RefCell::default();
    let _ = T::deserialize(Probe { path, seen: &seen });
    seen.into_inner()
}

/// Marks the nulls that must be published, and lists the aliases of enums.
pub(super) fn annotate(schema: &mut Value, path: &mut Vec<Step>, look: Look) {
    let required = items(&schema["required"]).to_vec();
    let mut visit = |child: &mut Value, step: Step, is_optional: bool| {
        path.push(step);
        annotate(child, path, look);
        if takes(child, &Value::is_null)
            && child.get("x-mcp-header").is_none()
            && !(is_optional && is_plain_option(child, &look(path)))
        {
            child[KEEPS_NULL] = true.into();
        }
        if takes(child, &Value::is_string) {
            note_aliases(child, &look(path));
        }
        path.pop();
    };
    for (key, field) in schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        visit(
            field,
            Some(key.clone()),
            !required.iter().any(|it| it == key),
        );
    }
    for (keyword, step) in [
        ("items", None),
        ("additionalProperties", Some(String::new())),
    ] {
        if let Some(child) = schema.get_mut(keyword).filter(|child| child.is_object()) {
            visit(child, step, false);
        }
    }
    for keyword in BRANCHES {
        for branch in schema
            .get_mut(keyword)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            annotate(branch, path, look);
        }
    }
}

/// Whether the schema or one of its branches names such a constant. The type `null` is one.
fn takes(schema: &Value, is_wanted: &dyn Fn(&Value) -> bool) -> bool {
    let has_null = schema["type"] == "null" || items(&schema["type"]).contains(&"null".into());
    (has_null && is_wanted(&Value::Null))
        || items(&schema["enum"])
            .iter()
            .chain(schema.get("const"))
            .any(is_wanted)
        || BRANCHES
            .iter()
            .flat_map(|it| items(&schema[it]))
            .any(|branch| takes(branch, is_wanted))
}

/// Whether `null` and an absent field are the same to the type.
fn is_plain_option(schema: &Value, seen: &Seen) -> bool {
    let option = type_name::<Option<()>>().trim_end_matches("()>");
    match seen.type_name {
        Some(name) => name
            .strip_prefix(option)
            .is_some_and(|inner| !inner.starts_with(option)),
        // A field that tells the two apart needs `#[serde(default)]`, which a plain one does not.
        None => schema.get("default").is_none(),
    }
}

fn note_aliases(schema: &mut Value, seen: &Seen) {
    let mut aliases = Map::new();
    for names in &seen.variants {
        let (listed, others): (Vec<&str>, Vec<&str>) = names
            .iter()
            .partition(|name| takes(schema, &|it| it == *name));
        if let Some(listed) = listed.first() {
            aliases.extend(
                others
                    .into_iter()
                    .map(|alias| (alias.into(), (*listed).into())),
            );
        }
    }
    if !aliases.is_empty() {
        schema[ALIASES] = aliases.into();
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [Step],
    seen: &'a RefCell<Seen>,
}

fn stop<T>() -> Result<T, Error> {
    Err(Error::custom("the probe has ended"))
}

impl Probe<'_> {
    fn descend<'de, S: DeserializeSeed<'de>, T>(self, seed: S) -> Result<T, Error> {
        let (path, name) = (&self.path[1..], type_name::<S::Value>());
        // serde holds what it cannot place yet in a private type called `Content`.
        let is_buffered = name.starts_with("serde") && name.contains("Content");
        if !is_buffered {
            if path.is_empty() {
                self.seen.borrow_mut().type_name = Some(name);
            }
            let _ = seed.deserialize(Probe { path, ..self });
        }
        stop()
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.path.first() {
            Some(Some(_)) => visitor.visit_map(self),
            Some(None) => visitor.visit_seq(self),
            None => stop(),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.path.is_empty() {
            return stop();
        }
        visitor.visit_enum(Variants {
            names,
            seen: self.seen,
        })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> de::MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        seed.deserialize(StrDeserializer::new(
            self.path[0].as_deref().unwrap_or_default(),
        ))
        .map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.descend(seed)
    }
}

impl<'de> de::SeqAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.descend(seed)
    }
}

struct Variants<'a> {
    names: &'static [&'static str],
    seen: &'a RefCell<Seen>,
}

impl<'de> de::EnumAccess<'de> for Variants<'_> {
    type Error = Error;
    type Variant = <StrDeserializer<'static, Error> as de::EnumAccess<'de>>::Variant;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        _: S,
    ) -> Result<(S::Value, Self::Variant), Error> {
        stop()
    }

    /// A derived enum reads a name into a private enum that has a variant for each of its own.
    fn variant<V: Deserialize<'de>>(self) -> Result<(V, Self::Variant), Error> {
        let variant = |name| {
            V::deserialize(StrDeserializer::<Error>::new(name))
                .ok()
                .map(|it| discriminant(&it))
        };
        let groups = self.names.chunk_by(|a, b| variant(a) == variant(b));
        self.seen.borrow_mut().variants = groups.map(<[_]>::to_vec).collect();
        stop()
    }
}
