//! The fields of an imported object: which are listed, which are accepted but not listed, and which
//! are required.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::schema::Converter;
use super::variants;
use super::view::{Property, View};
use crate::extend::schema::{UNLISTED, add_sentence, is_unlisted, merge_fields};

impl<'d> Converter<'d> {
    pub(super) fn add_properties(
        &mut self,
        view: &View<'d>,
        level: usize,
        schema: &mut Map<String, Value>,
    ) {
        let listed: HashSet<_> = view.required().collect();
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for property in view.properties() {
            let Property {
                name,
                schemas,
                read_only,
            } = &property;
            // `required: true` on the property itself is a common slip.
            let is_required =
                listed.contains(name) || schemas.iter().any(|it| it.at("required").is_true());
            if is_required && *read_only == 0 {
                required.push(*name);
            }
            properties.insert((*name).to_owned(), self.property(&property, level));
        }
        let names_any = !properties.is_empty();
        self.add_variants(view, level, &mut properties);
        for name in view.required().filter(|_| names_any) {
            if !properties.contains_key(name) {
                properties.insert(name.to_owned(), json!({}));
                required.push(name);
            }
        }
        let others = match view.all("additionalProperties").next() {
            _ if view.all("patternProperties").next().is_some() => Some(json!(true)),
            Some(others) if others.is_map() => Some(self.value(&[others], level)),
            Some(flag) => flag.flag().map(Value::from),
            None => None,
        };
        if !properties.is_empty() {
            schema.insert("properties".to_owned(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".to_owned(), required.into());
        }
        schema.extend(others.map(|others| ("additionalProperties".to_owned(), others)));
    }

    /// A read-only field is accepted, since callers send back records that they have read, but it
    /// is not listed. A nested `id` is listed, since it is how one record refers to another.
    fn property(&mut self, property: &Property<'d>, level: usize) -> Value {
        let names_a_record = level > 1 && property.name.eq_ignore_ascii_case("id");
        if property.read_only < property.schemas.len() || names_a_record {
            return self.value(&property.schemas, level);
        }
        json!({ UNLISTED: true })
    }

    /// Offers the fields of subtypes and of conditional branches, none of them as required.
    fn add_variants(&mut self, view: &View<'d>, level: usize, properties: &mut Map<String, Value>) {
        let (mut added, mut tags) = (Vec::new(), Vec::new());
        let mut owners = HashMap::<_, Vec<_>>::new();
        let variants = variants::of(view);
        for variant in &variants {
            tags.extend(variant.tag.as_deref());
            for property in variant.view.properties() {
                if self.ran_out()
                    || properties
                        .get(property.name)
                        .is_some_and(|it| !is_unlisted(it))
                {
                    continue;
                }
                added.push((property.name.to_owned(), self.property(&property, level)));
                owners
                    .entry(property.name)
                    .or_default()
                    .extend(variant.tag.as_deref());
            }
        }
        let mut added = merge_fields(added);
        if let Some(name) =
            variants::discriminator(view).filter(|_| !tags.is_empty() && self.prose(level) > 0)
        {
            for (field, schema) in &mut added {
                let owners = &owners[field.as_str()];
                if (1..tags.len()).contains(&owners.len()) {
                    add_sentence(schema, &format!("For `{name}` {:.200}.", owners.join(", ")));
                }
            }
            if let Some(tag) = properties
                .get_mut(name)
                .filter(|tag| tag.get("enum").is_none())
            {
                add_sentence(tag, &format!("Subtypes: {:.600}.", tags.join(", ")));
            }
        }
        properties.extend(added);
    }
}
