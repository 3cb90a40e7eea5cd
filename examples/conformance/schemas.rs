//! Tools whose hand-written schemas must be served as written.

use toolrack::RawTool;
use toolrack::prelude::*;

pub fn all() -> [RawTool; 2] {
    let text = json!({ "type": "string" });
    let contact = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": { "street": text, "city": text },
            },
        },
        "properties": {
            "name": text,
            "address": { "$ref": "#/$defs/address" },
            "contactMethod": { "type": "string", "enum": ["phone", "email"] },
            "phone": text,
            "email": text,
        },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": {
            "properties": { "contactMethod": { "const": "phone" } },
            "required": ["contactMethod"],
        },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    });
    let mirrored = json!({
        "type": "object",
        "properties": { "region": { "type": "string", "x-mcp-header": "Region" } },
    });
    let echo = |name, description, schema| {
        RawTool::new(name, description, schema, async |arguments, _| {
            Reply::json(&arguments)
        })
    };
    [
        echo(
            "json_schema_2020_12_tool",
            "Tool with JSON Schema 2020-12 features",
            contact,
        ),
        echo(
            "test_custom_headers",
            "Has an argument that is mirrored in a header.",
            mirrored,
        ),
    ]
}
