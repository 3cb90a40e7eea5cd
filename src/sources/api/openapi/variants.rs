//! Schemas that give an object further fields in some cases: the subtypes behind a discriminator,
//! and the branches of an `if`.

use std::collections::HashMap;
use std::ptr;

use super::Document;
use super::node::Node;
use super::view::View;

const MAX_VARIANTS: usize = 256;

pub(super) struct Variant<'d> {
    pub view: View<'d>,
    /// The value of the discriminator that selects a subtype.
    pub tag: Option<String>,
}

/// The name of the property that tells the subtypes of `view` apart.
pub(super) fn discriminator<'d>(view: &View<'d>) -> Option<&'d str> {
    let discriminator = view.get("discriminator");
    // In Swagger it is just the name.
    discriminator
        .text()
        .or(discriminator.at("propertyName").text())
}

pub(super) fn of<'d>(view: &View<'d>) -> Vec<Variant<'d>> {
    // With a `oneOf`, the subtypes are its branches already.
    let mut variants = match view.choices().next() {
        None => subtypes(view),
        Some(_) => Vec::new(),
    };
    let mut pending = conditional(view);
    let mut next = 0;
    while let Some(&schema) = pending.get(next).filter(|_| next < MAX_VARIANTS) {
        let view = View::new(view.document, &[schema]);
        pending.extend(conditional(&view));
        pending.extend(view.choices().flat_map(Node::items).take(MAX_VARIANTS));
        variants.push(Variant { view, tag: None });
        next += 1;
    }
    variants
}

fn conditional<'d>(view: &View<'d>) -> Vec<&'d Node> {
    let dependent = view.all("dependentSchemas").chain(view.all("dependencies"));
    let dependent = dependent.flat_map(Node::entries).map(|(_, schema)| schema);
    (view.all("then").chain(view.all("else")).chain(dependent))
        .take(MAX_VARIANTS)
        .collect()
}

fn subtypes<'d>(view: &View<'d>) -> Vec<Variant<'d>> {
    let document = view.document;
    let Some(&base) = view
        .parts
        .iter()
        .find(|part| part.get("discriminator").is_some())
    else {
        return Vec::new();
    };
    let named = document.named_schemas();
    let mapping = base.at("discriminator").at("mapping").entries();
    let mut tagged: Vec<_> = mapping
        .filter_map(|(tag, target)| {
            let target = target.text()?;
            let schema = named.get(target).or_else(|| {
                document
                    .target(target)
                    .ok()
                    .filter(|_| target.starts_with('#'))
            })?;
            Some((tag.to_owned(), schema))
        })
        .take(MAX_VARIANTS)
        .collect();
    for name in document.heirs_of(base).iter().take(MAX_VARIANTS) {
        let schema = named.at(name);
        if !tagged.iter().any(|(_, known)| ptr::eq(*known, schema)) {
            let stated = ["x-discriminator-value", "x-ms-discriminator-value"]
                .map(|key| schema.at(key).name());
            tagged.push((
                stated
                    .into_iter()
                    .flatten()
                    .next()
                    .unwrap_or_else(|| name.clone()),
                schema,
            ));
        }
    }
    // A value that is declared as one subtype cannot be its sibling.
    let (own, of_base) = (view.identity(), View::new(document, &[base]));
    let is_base = own.iter().all(|part| of_base.has(*part));
    let variants = tagged.into_iter().map(|(tag, schema)| Variant {
        view: View::new(document, &[schema]),
        tag: Some(tag),
    });
    variants
        .filter(|it| is_base || own.iter().all(|part| it.view.has(*part)))
        .collect()
}

impl Document {
    fn named_schemas(&self) -> &Node {
        match self.field(self.field(&self.root, "components"), "schemas") {
            Node::Null => self.field(&self.root, "definitions"),
            schemas => schemas,
        }
    }

    fn heirs_of(&self, base: &Node) -> &[String] {
        let all = self.heirs.get_or_init(|| {
            let mut heirs = HashMap::<_, Vec<_>>::new();
            for (name, schema) in self.named_schemas().entries() {
                let inherited = View::new(self, &[schema]).parts.into_iter().skip(1);
                for base in inherited.filter(|part| part.get("discriminator").is_some()) {
                    heirs
                        .entry(ptr::from_ref(base).addr())
                        .or_default()
                        .push(name.to_owned());
                }
            }
            heirs
        });
        all.get(&ptr::from_ref(base).addr())
            .map_or(&[], Vec::as_slice)
    }
}
