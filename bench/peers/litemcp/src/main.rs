//! The benchmark's tools on litemcp, by its cheapest route: validated arguments, borrowed as JSON.

use litemcp::prelude::*;
use serde_json::{Value, json};
use std::{env, error::Error};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let port: u16 = env::var("PORT")?.parse()?;
    ServerBuilder::new("litemcp", "0.0.0")
        .tool_typed(
            "greeter",
            "Generates a friendly greeting for a given name.",
            zod::object().field("name", zod::string().min(1)),
            |arguments| {
                let name = arguments["name"].as_str().ok_or("name is missing")?;
                Ok(object("message", format!("Hello, {name}!")))
            },
        )
        .tool_typed(
            "echo",
            "Answers with the text that it was given.",
            zod::object().field("text", zod::string()),
            |arguments| {
                let text = arguments["text"].as_str().ok_or("text is missing")?;
                Ok(object("text", text.to_owned()))
            },
        )
        .bind(&format!("127.0.0.1:{port}"))?
        .serve()?;
    Ok(())
}

/// Moves the text in, where `json!` would copy it.
fn object(key: &str, text: String) -> Value {
    let mut object = json!({});
    object[key] = Value::String(text);
    object
}
