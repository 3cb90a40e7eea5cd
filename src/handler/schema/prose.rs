//! Saying in a description what a client would drop from the schema. Codex shows its model no
//! limit, pattern, format or default, and Gemini refuses an `enum` of anything but strings.

use serde_json::{Map, Value};

use super::walk::for_each_child;

/// Codex drops every description of a larger schema, so there the nested fields get no new one.
const SMALL_SCHEMA_BYTES: usize = 3_500;
const LONGEST_QUOTED: usize = 200;
/// Each limit's keyword, and the words before and after its value.
const LIMITS: [(&str, &str, &str); 9] = [
    ("minimum", "At least", ""),
    ("exclusiveMinimum", "More than", ""),
    ("maximum", "At most", ""),
    ("exclusiveMaximum", "Less than", ""),
    ("multipleOf", "A multiple of", ""),
    ("minLength", "At least", " characters"),
    ("maxLength", "At most", " characters"),
    ("minItems", "At least", " items"),
    ("maxItems", "At most", " items"),
];

/// Adds `sentence` to the end of the schema's description.
pub fn add_sentence(schema: &mut Value, sentence: &str) {
    if let Value::Object(keywords) = schema {
        add(keywords, sentence);
    }
}

/// Tells the model the name that an argument has in the API or the type behind the tool.
pub fn note_real_name(schema: &mut Value, name: &str) {
    add_sentence(schema, &format!("Sent as `{name}`."));
}

/// The values as JSON, separated by commas.
pub fn list_choices(choices: &[Value]) -> String {
    let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
    choices.join(", ")
}

pub(super) fn restate_limits(root: &mut Value) {
    let is_small = root.to_string().len() <= SMALL_SCHEMA_BYTES;
    if let Value::Object(root) = root {
        for_each_child(root, |argument| restate(argument, true, is_small));
    }
}

fn restate(schema: &mut Value, is_argument: bool, is_small: bool) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let is_described = keywords.contains_key("description");
    if let Some(Value::Array(choices)) = keywords.get("enum")
        && !choices.iter().all(Value::is_string)
    {
        let sentence = match &choices[..] {
            [only] => format!("Must be {only}."),
            all => format!("One of: {}.", list_choices(all)),
        };
        keywords.shift_remove("enum");
        add(keywords, &sentence);
    }
    if is_argument || is_small || is_described {
        for sentence in limits(keywords) {
            add(keywords, &sentence);
        }
    }
    let stays_argument = is_argument && !keywords.contains_key("properties");
    for_each_child(keywords, |child| restate(child, stays_argument, is_small));
}

/// A sentence for each limit that the description does not mention already.
fn limits(keywords: &Map<String, Value>) -> Vec<String> {
    let text = |keyword: &str| keywords.get(keyword).and_then(Value::as_str);
    let said = text("description").unwrap_or_default();
    let mut sentences = Vec::new();
    for (keyword, before, unit) in LIMITS {
        let Some(limit) = keywords.get(keyword).and_then(Value::as_f64) else {
            continue;
        };
        let figure = limit.to_string();
        let mut figures = said.split(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | '-'));
        if !goes_without_saying(keyword, limit)
            && !figures.any(|it| it.trim_end_matches('.') == figure)
        {
            sentences.push(format!("{before} {figure}{unit}."));
        }
    }
    let default = keywords.get("default").map(Value::to_string);
    let quoted = [
        ("Format", text("format")),
        ("Pattern", text("pattern")),
        (
            "Default",
            default.as_deref().filter(|_| !said.contains("efault")),
        ),
    ];
    for (label, value) in quoted {
        if let Some(value) = value.filter(|it| it.len() <= LONGEST_QUOTED) {
            sentences.push(format!("{label}: `{value}`."));
        }
    }
    sentences
}

/// The range of an integer type, or a rule against an empty value, would only be noise.
fn goes_without_saying(keyword: &str, limit: f64) -> bool {
    match keyword {
        "minLength" | "minItems" => limit <= 1.0,
        "minimum" if limit == 0.0 => true,
        _ => limit.abs() >= f64::from(i32::MAX),
    }
}

fn add(keywords: &mut Map<String, Value>, sentence: &str) {
    let said = keywords.get("description").and_then(Value::as_str);
    let said = said.unwrap_or_default().trim_end();
    let gap = match said.chars().next_back() {
        None => "",
        Some(_) if said.contains('\n') => "\n",
        Some('.' | '!' | '?' | '…' | ':' | '。') => " ",
        Some(_) => ". ",
    };
    keywords.insert(
        "description".into(),
        format!("{said}{gap}{sentence}").into(),
    );
}
