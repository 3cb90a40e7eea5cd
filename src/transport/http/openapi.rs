//! `GET /openapi.json`: the `/invoke` routes as OpenAPI 3.1.

use serde_json::{Map, Value, json};

/// The statuses that a call can fail with: the name of each shared response, and its meaning.
const FAILURES: [(&str, &str, &str); 6] = [
    (
        "400",
        "Invalid",
        "The body is not JSON, or `issues` lists its bad fields.",
    ),
    ("422", "Refused", "The tool said no; `message` says why."),
    (
        "500",
        "Failed",
        "The tool failed; `message` refers to the server's log.",
    ),
    ("502", "UpstreamFailed", "An API behind the tool failed."),
    (
        "504",
        "TimedOut",
        "The tool, or an API behind it, ran out of time.",
    ),
    (
        "default",
        "Other",
        "The request was turned away before the tool ran.",
    ),
];

/// Describes every tool of `menu`, the body of `GET /mcp`.
pub(crate) fn document(name: &str, version: &str, menu: &Value, needs_token: bool) -> Value {
    let mut schemas = Map::new();
    let mut paths = Map::new();
    for tool in menu["tools"].as_array().into_iter().flatten() {
        let name = tool["name"].as_str().unwrap_or_default();
        let post = operation(name, tool, &mut schemas);
        paths.insert(format!("/invoke/{name}"), json!({ "post": post }));
    }
    schemas.insert("Content".into(), content_schema());
    schemas.insert("Failure".into(), failure_schema());
    let responses: Map<_, _> = FAILURES
        .iter()
        .map(|(_, name, meaning)| (name.to_string(), response(meaning, "Failure")))
        .collect();
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": name, "version": version },
        // Relative to this document, so it stays right under a prefix and behind a proxy.
        "servers": [{ "url": "." }],
        "paths": paths,
        "components": { "schemas": schemas, "responses": responses },
    });
    if needs_token {
        document["components"]["securitySchemes"] =
            json!({ "token": { "type": "http", "scheme": "bearer" } });
        document["security"] = json!([{ "token": [] }]);
    }
    document
}

fn operation(name: &str, tool: &Value, schemas: &mut Map<String, Value>) -> Value {
    // Named schemas give generated clients named types.
    let mut publish = |role: &str, schema: &Value| {
        let component = format!("{name}.{role}");
        let mut schema = schema.clone();
        rebase_references(&mut schema, &pointer(&component));
        schemas.insert(component.clone(), schema);
        component
    };
    let input = publish("input", &tool["inputSchema"]);
    let output = match tool.get("outputSchema") {
        Some(schema) => publish("output", schema),
        None => "Content".into(),
    };
    let mut operation = json!({
        "operationId": name,
        "summary": tool["title"].as_str().unwrap_or(name),
        "description": tool["description"].as_str().unwrap_or_default(),
        "requestBody": { "required": true, "content": json_body(&input) },
        "responses": { "200": response("The tool's result.", &output) },
    });
    for (status, name, _) in FAILURES {
        operation["responses"][status] =
            json!({ "$ref": format!("#/components/responses/{name}") });
    }
    if let Some(annotations) = tool.get("annotations") {
        operation["x-mcp-annotations"] = annotations.clone();
    }
    operation
}

/// In a tool's schema `#` is that schema; inside this document it would be the document.
fn rebase_references(schema: &mut Value, base: &str) {
    match schema {
        // `$id` starts a resource of its own, inside which `#` keeps its meaning.
        Value::Object(keywords) if keywords.get("$id").is_some_and(Value::is_string) => {}
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("$ref", Value::String(to)) if to == "#" || to.starts_with("#/") => {
                        to.replace_range(..1, base);
                    }
                    ("const" | "default" | "enum" | "examples", _) => {}
                    ("properties" | "$defs" | "definitions", Value::Object(named)) => named
                        .values_mut()
                        .for_each(|schema| rebase_references(schema, base)),
                    (_, value) => rebase_references(value, base),
                }
            }
        }
        Value::Array(schemas) => schemas
            .iter_mut()
            .for_each(|schema| rebase_references(schema, base)),
        _ => {}
    }
}

fn pointer(component: &str) -> String {
    format!("#/components/schemas/{component}")
}

fn json_body(component: &str) -> Value {
    json!({ "application/json": { "schema": { "$ref": pointer(component) } } })
}

fn response(description: &str, component: &str) -> Value {
    json!({ "description": description, "content": json_body(component) })
}

fn content_schema() -> Value {
    let text = json!({ "type": "string" });
    let block = json!({
        "type": "object",
        "required": ["type"],
        "properties": {
            "type": { "type": "string", "examples": ["text", "image", "audio", "resource"] },
            "text": text,
            "data": { "type": "string", "contentEncoding": "base64" },
            "mimeType": text,
        },
    });
    json!({
        "description": "The result of a tool with no output schema: MCP content blocks under \
            `content`, or JSON of the tool's own.",
        "type": "object",
        "properties": { "content": { "anyOf": [{ "type": "array", "items": block }, {}] } },
        "additionalProperties": true,
    })
}

fn failure_schema() -> Value {
    let text = json!({ "type": "string" });
    let issue = json!({
        "type": "object",
        "required": ["path", "message"],
        "properties": { "path": text, "message": text },
    });
    json!({
        "type": "object",
        "required": ["error"],
        "properties": { "error": text, "message": text, "issues": { "type": "array", "items": issue } },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_in_a_hand_written_schema_still_resolve() {
        let schema = json!({
            "type": "object",
            "$defs": { "place": { "type": "string" } },
            "properties": {
                "default": { "$ref": "#/$defs/place" },
                "note": { "const": { "$ref": "#/kept" } },
            },
        });
        let menu = json!({ "tools": [{ "name": "ship", "inputSchema": schema }] });
        let document = document("shop", "1", &menu, false);
        let fields = &document["components"]["schemas"]["ship.input"]["properties"];
        let target = fields["default"]["$ref"].as_str().unwrap();
        assert_eq!(
            document.pointer(&target[1..]),
            Some(&schema["$defs"]["place"])
        );
        assert_eq!(fields["note"], schema["properties"]["note"]);
    }
}
