//! Puts into words what is lost when a choice at the root is published as one set of fields: each
//! variant's description, and the fields that go with it.

use serde_json::Value;

use super::walk::items;

/// Text for the descriptions of fields, by their names.
pub(super) fn describe_variants(branches: &[Value]) -> Vec<(String, String)> {
    let Some(tag) = tag_of(branches) else {
        // With no tag, a variant is known by a field that it alone requires.
        let describe = |branch: &Value| {
            let is_own = |name: &&str| {
                branches
                    .iter()
                    .filter(|it| it["properties"].get(name).is_some())
                    .count()
                    == 1
            };
            let name = required(branch).find(is_own)?;
            let text = describe(branch, name);
            (!text.is_empty()).then(|| (name.to_owned(), text))
        };
        return branches.iter().filter_map(describe).collect();
    };
    let lines = branches.iter().filter_map(|branch| {
        let (value, text) = (
            branch["properties"][tag]["enum"][0].as_str()?,
            describe(branch, tag),
        );
        (!text.is_empty()).then(|| format!("\n- {value}: {text}"))
    });
    let lines: String = lines.collect();
    if lines.is_empty() {
        return Vec::new();
    }
    vec![(tag.to_owned(), format!("One of:{lines}"))]
}

/// The field that has one fixed text in each branch.
fn tag_of(branches: &[Value]) -> Option<&str> {
    let is_fixed = |branch: &Value, name: &str| {
        matches!(
            items(&branch["properties"][name]["enum"]),
            [Value::String(_)]
        )
    };
    required(branches.first()?).find(|name| branches.iter().all(|branch| is_fixed(branch, name)))
}

fn required(branch: &Value) -> impl Iterator<Item = &str> {
    items(&branch["required"]).iter().filter_map(Value::as_str)
}

fn describe(branch: &Value, known_by: &str) -> String {
    let fields = branch["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    let (needed, optional): (Vec<_>, Vec<_>) =
        (fields.map(String::as_str).filter(|name| *name != known_by))
            .partition(|name| required(branch).any(|it| it == *name));
    let mut sentences: Vec<_> = branch["description"]
        .as_str()
        .map(str::to_owned)
        .into_iter()
        .collect();
    for (verb, names) in [("Needs", needed), ("Takes", optional)] {
        if !names.is_empty() {
            sentences.push(format!("{verb} `{}`.", names.join("`, `")));
        }
    }
    sentences.join(" ")
}
