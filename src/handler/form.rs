//! Forms for clients older than 2025-11-25, which have no field that takes several choices. Each
//! choice becomes a checkbox.

use serde_json::{Map, Value, json};

use super::schema::items;

/// The value and the label of each choice of a multi-select field.
fn choices(field: &Value) -> impl Iterator<Item = (&str, &str)> {
    let plain = items(&field["items"]["enum"])
        .iter()
        .map(|value| (value, value));
    let titled = items(&field["items"]["anyOf"])
        .iter()
        .map(|it| (&it["const"], it.get("title").unwrap_or(&it["const"])));
    plain
        .chain(titled)
        .filter_map(|(value, label)| Some((value.as_str()?, label.as_str()?)))
}

fn multi_selects(form: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let fields = form["properties"].as_object().into_iter().flatten();
    fields.filter(|(_, field)| field["type"] == "array")
}

pub(super) fn with_checkboxes(form: &Value) -> Value {
    let (mut plain, mut fields) = (form.clone(), Map::new());
    for (name, field) in form["properties"].as_object().into_iter().flatten() {
        if field["type"] != "array" {
            fields.insert(name.clone(), field.clone());
            continue;
        }
        for (value, label) in choices(field) {
            let title = format!("{}: {label}", field["title"].as_str().unwrap_or(name));
            let is_default = items(&field["default"]).contains(&value.into());
            let mut checkbox = json!({ "type": "boolean", "title": title, "default": is_default });
            if let Some(description) = field.get("description") {
                checkbox["description"] = description.clone();
            }
            fields.insert(format!("{name}.{value}"), checkbox);
        }
        if let Some(Value::Array(required)) = plain.get_mut("required") {
            required.retain(|it| it != name);
        }
    }
    plain["properties"] = fields.into();
    plain
}

/// The answer to the original form, from the answer to its checkboxes.
pub(super) fn from_checkboxes(form: &Value, mut answer: Map<String, Value>) -> Value {
    for (name, field) in multi_selects(form) {
        let mut is_ticked = |value: &str| match answer.shift_remove(&format!("{name}.{value}")) {
            Some(ticked) => ticked == true,
            None => items(&field["default"]).contains(&value.into()),
        };
        let ticked: Vec<_> = choices(field)
            .map(|(value, _)| value)
            .filter(|value| is_ticked(value))
            .collect();
        if !ticked.is_empty()
            || items(&form["required"]).contains(&json!(name))
            || field.get("default").is_some()
        {
            answer.insert(name.clone(), ticked.into());
        }
    }
    answer.into()
}
