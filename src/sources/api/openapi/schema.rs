//! From a description's schemas to self-contained JSON Schema of bounded size.
//!
//! A part that is cut off, because it is too deep or recursive, accepts any value of its type. So
//! making a schema smaller never causes a valid request to be refused.

use std::collections::HashSet;
use std::ptr;

use serde_json::{Map, Value, json};

use super::node::Node;
use super::view::View;
use super::{Document, constraints, hints};
use crate::extend::schema::{add_sentence, any_of};
use crate::sources::words;

/// Marks a file among the converted schemas.
pub(super) const FILE_FORMAT: &str = "binary";

const MAX_CHOICE_NESTING: usize = 6;

/// How much of the schemas is spelt out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Detail {
    /// Levels of objects below an argument.
    pub depth: usize,
    /// The length of an argument's description, and of a nested field's.
    pub prose: usize,
    pub nested_prose: usize,
    /// The longest `enum` that is listed.
    pub choices: usize,
}

pub(super) struct Converter<'d> {
    document: &'d Document,
    detail: Detail,
    /// How many more schemas may be visited. It bounds the work on schemas that branch without end.
    fuel: usize,
    /// The schemas that are being expanded, kept to detect recursion.
    open: Vec<Vec<*const Node>>,
}

/// Where in an operation's input a schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// 0 for a body, 1 for an argument, 2 for an argument's field.
    level: usize,
    /// The `oneOf` lists from which a branch has been taken for this value.
    taken: &'a [*const Node],
}

impl<'d> Converter<'d> {
    pub fn new(document: &'d Document, detail: Detail, fuel: usize) -> Self {
        Self {
            document,
            detail,
            fuel,
            open: Vec::new(),
        }
    }

    pub fn ran_out(&self) -> bool {
        self.fuel == 0
    }

    pub fn body(&mut self, schema: &'d Node) -> Value {
        self.value(&[schema], 0)
    }

    pub fn argument(&mut self, schema: &'d Node) -> Value {
        self.value(&[schema], 1)
    }

    /// Adds what `owner`, a parameter or a body, says of `schema`, which was made from `source`.
    pub fn describe(&self, schema: &mut Value, owner: &Node, source: &'d Node) {
        let own = schema
            .get("description")
            .and_then(Value::as_str)
            .map(str::to_owned);
        let stated = owner.at("description").text().unwrap_or_default();
        if self.detail.prose == 0 {
            return;
        }
        let stated = words::plain(stated, self.detail.prose);
        if !own
            .as_ref()
            .is_some_and(|own| own.contains(stated.trim_end_matches('.')))
            && !stated.is_empty()
        {
            schema["description"] = stated.as_str().into();
            if let Some(own) = own.filter(|own| !stated.contains(own)) {
                add_sentence(schema, &own);
            }
        }
        hints::add_example(schema, owner, &View::new(self.document, &[source]));
    }

    fn set_description(&self, schema: &mut Value, description: &Node, chars: usize) {
        let text = description
            .text()
            .filter(|_| chars > 0)
            .map(|text| words::plain(text, chars));
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            schema["description"] = text.into();
        }
    }

    pub(super) fn prose(&self, level: usize) -> usize {
        if level <= 1 {
            self.detail.prose
        } else {
            self.detail.nested_prose
        }
    }

    pub(super) fn value(&mut self, schemas: &[&'d Node], level: usize) -> Value {
        let view = View::new(self.document, schemas);
        let mut schema = self.convert(&view, Place { level, taken: &[] });
        self.explain(&mut schema, &view, level);
        schema
    }

    fn explain(&self, schema: &mut Value, view: &View, level: usize) {
        self.set_description(schema, view.get("description"), self.prose(level));
        if self.prose(level) > 0 {
            hints::add(schema, view);
        }
    }

    fn convert(&mut self, view: &View<'d>, place: Place) -> Value {
        self.fuel = self.fuel.saturating_sub(1);
        if view.is_only_null() {
            return json!({ "type": "null" });
        }
        if view.is_file() {
            return json!({ "type": "string", "format": FILE_FORMAT });
        }
        let identity = view.identity();
        let is_cut = self.ran_out()
            || self.open.len() > 24
            || (place.taken.is_empty() && !identity.is_empty() && self.open.contains(&identity));
        self.open.push(identity);
        let choice = view
            .choices()
            .find(|list| !place.taken.contains(&ptr::from_ref(*list)));
        let mut schema = match choice {
            Some(list) if !is_cut && place.taken.len() < MAX_CHOICE_NESTING => {
                self.choice(view, list, place)
            }
            // The branches may add any property, so none is named.
            Some(_) => self.single(view, place.level, true),
            None => self.single(view, place.level, is_cut),
        };
        self.open.pop();
        if view.is_nullable() {
            allow_null(&mut schema);
        }
        schema
    }

    /// Each branch is merged with what the branches share. `oneOf` becomes `anyOf`, because
    /// branches often overlap in real descriptions, and truncated ones always do.
    fn choice(&mut self, shared: &View<'d>, list: &'d Node, place: Place) -> Value {
        let taken = [place.taken, &[ptr::from_ref(list)]].concat();
        let (mut branches, mut seen, mut nullable) = (Vec::new(), HashSet::new(), false);
        for branch in list.items() {
            if self.ran_out() {
                return json!({});
            }
            let view = View::new(self.document, &[&[branch], &*shared.parts].concat());
            let mut schema = self.convert(
                &view,
                Place {
                    taken: &taken,
                    ..place
                },
            );
            // OpenAPI 3.0 has no null type, so generators write that branch as a bare `nullable`.
            if schema["type"] == "null" || (schema == json!({}) && branch.at("nullable").is_true())
            {
                nullable = true;
                continue;
            }
            if schema == json!({}) {
                return schema;
            }
            tag_branch(&mut schema, branch, shared.get("discriminator"));
            if schema.get("enum").is_some() {
                let meaning = branch.get("description").unwrap_or(branch.at("title"));
                self.set_description(&mut schema, meaning, self.detail.nested_prose);
            }
            let inner = schema
                .get_mut("anyOf")
                .and_then(Value::as_array_mut)
                .map(std::mem::take);
            branches.extend(
                inner
                    .unwrap_or_else(|| vec![schema])
                    .into_iter()
                    .filter(|branch| seen.insert(branch.to_string())),
            );
        }
        let mut schema = any_of(branches);
        if nullable {
            allow_null(&mut schema);
        }
        schema
    }

    fn single(&mut self, view: &View<'d>, level: usize, is_cut: bool) -> Value {
        let types = view.types();
        let mut schema = Map::new();
        match *types {
            [] => {}
            [kind] => drop(schema.insert("type".to_owned(), kind.into())),
            _ => drop(schema.insert("type".to_owned(), types.clone().into())),
        }
        constraints::add(view, &types, &mut schema);
        let choices = schema
            .get("enum")
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        if choices > self.detail.choices {
            schema.shift_remove("enum");
        }
        self.fuel = self.fuel.saturating_sub(choices / 1000);
        if types.contains(&"array") {
            // A tuple's members differ, so it takes any item.
            let is_tuple = view.all("prefixItems").next().is_some();
            let items: Vec<_> = view.all("items").filter(|_| !is_cut && !is_tuple).collect();
            let items = View::new(self.document, &items);
            let level = level.max(1);
            let mut item = self.convert(&items, Place { level, taken: &[] });
            // An object needs no description here, since its fields have their own.
            if item.get("type").is_some_and(|kind| kind != "object") {
                self.explain(&mut item, &items, level);
            }
            schema.insert("items".to_owned(), item);
        }
        if types.contains(&"object") && !is_cut && level <= self.detail.depth {
            self.add_properties(view, level + 1, &mut schema);
        }
        schema.into()
    }
}

/// Spells out the values of the discriminating property that lead to `branch`.
fn tag_branch(schema: &mut Value, branch: &Node, discriminator: &Node) {
    let (Some(property), Some(reference)) = (
        discriminator.at("propertyName").text(),
        branch.at("$ref").text(),
    ) else {
        return;
    };
    let name = |reference| str::rsplit(reference, '/').next();
    let mapped = discriminator
        .at("mapping")
        .entries()
        .filter(|(_, target)| target.text().and_then(name) == name(reference));
    let tags: Vec<_> = mapped.map(|(tag, _)| tag).collect();
    let field = schema
        .get_mut("properties")
        .and_then(|properties| properties.get_mut(property));
    if let Some(field) = field
        .filter(|field| !tags.is_empty() && field["type"] == "string" && field["enum"].is_null())
    {
        // The field's description applies only to this branch, and would mislead once the branches
        // are merged.
        *field = json!({ "type": "string", "enum": tags });
    }
}

pub(super) fn allow_null(schema: &mut Value) {
    if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_string()) {
        *kind = json!([kind]);
    }
    for (keyword, null) in [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", json!({ "type": "null" })),
    ] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword)
            && !choices.contains(&null)
        {
            choices.push(null);
        }
    }
}
