//! `confirm`: a tool that must not run on the model's word alone.

use serde_json::{Map, Value, json};

use crate::page::split_chars;
use crate::{Capability, Error, Questions, Result};

const SHOWN_CHARS: usize = 2_000;

/// The schema of the argument by which the model says that it has asked the user.
pub fn schema() -> Value {
    json!({ "type": "boolean", "description": "Must be true. Ask the user first." })
}

/// Adds that argument to a tool's schema, and gives its name.
pub fn add_argument(tool: &mut Value) -> String {
    let mut name = "confirm".to_owned();
    while tool["properties"].get(&name).is_some() {
        name.insert_str(0, "tool_");
    }
    tool["properties"][&name] = schema();
    match &mut tool["required"] {
        Value::Array(required) => required.push(json!(name)),
        required => *required = json!([name]),
    }
    name
}

/// Demands the argument, and then asks the person too, if the client can. `action` says what will be done.
///
/// # Errors
/// Unless both say yes.
pub fn ask(
    argument: &str,
    arguments: &Map<String, Value>,
    questions: &Questions,
    action: impl FnOnce() -> Result<String>,
) -> Result<()> {
    if arguments.get(argument) != Some(&true.into()) {
        return Err(Error::invalid(
            argument,
            "must be true; ask the user before you confirm",
        ));
    }
    ask_person(questions, action)
}

/// Asks the person, if the client can.
///
/// # Errors
/// If they do not say yes.
pub fn ask_person(questions: &Questions, action: impl FnOnce() -> Result<String>) -> Result<()> {
    if !questions.can_answer(Capability::Elicitation) {
        return Ok(());
    }
    let action = action()?;
    let message = match split_chars(&action, SHOWN_CHARS) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}\n[and {} more characters]", rest.chars().count()),
    };
    questions.confirm("toolrack.confirm", &message)
}
