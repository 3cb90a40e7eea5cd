//! What a description allows can be sent, and the model is told what a client would drop.

use serde_json::{Value, json};

use crate::api_support::{Wrapped, assert_has, one, with_body};

fn to(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// One write whose body is the schema `Body`.
fn writing(schemas: Value) -> Wrapped {
    let mut description = one("PUT /x", with_body("application/json", to("Body")));
    description["components"]["schemas"] = schemas;
    Wrapped::new(&description)
}

async fn assert_arrives(api: &Wrapped, body: Value) {
    let seen = api.sent("op", body.clone()).await;
    assert_eq!(serde_json::from_slice::<Value>(&seen.body).unwrap(), body);
}

#[tokio::test]
async fn subtypes_and_conditional_fields_are_offered_and_sent() {
    let subtype = |field: &str| json!({ "allOf": [to("Body"), { "properties": { field: { "type": "integer" } }, "required": [field] }] });
    let base = json!({
        "properties": { "kind": { "type": "string" }, "tows": to("Body") },
        "discriminator": { "propertyName": "kind", "mapping": { "van": "Van" } },
        "if": { "required": ["tows"] },
        "then": { "properties": { "hitch": { "type": "boolean" } } },
    });
    let api = writing(json!({ "Body": base, "Van": subtype("load"), "Bike": subtype("gears") }));
    assert_eq!(
        api.arguments("op").await,
        ["kind", "tows", "load", "gears", "hitch"]
    );
    assert_has(
        api.schema("op").await.to_string(),
        &["Subtypes: van, Bike.", "For `kind` van."],
    );
    assert_arrives(
        &api,
        json!({ "kind": "van", "load": 9, "hitch": true, "tows": { "kind": "Bike", "gears": 3 } }),
    )
    .await;
    assert_has(
        api.refused("op", json!({ "load": "much" })).await,
        &["load: must be of type integer"],
    );
}

#[tokio::test]
async fn a_read_only_field_goes_through() {
    let set_by_api = json!({ "type": "string", "readOnly": true });
    let base = json!({ "properties": { "id": set_by_api, "type": set_by_api, "user": set_by_api }, "required": ["id"] });
    let own =
        json!({ "properties": { "type": { "enum": ["squad"] }, "users": {}, "lead": to("Base") } });
    let api = writing(json!({ "Base": base, "Body": { "allOf": [to("Base"), own] } }));
    assert_eq!(api.arguments("op").await, ["type", "users", "lead"]);
    assert_arrives(&api, json!({ "id": "s1", "type": "squad", "user": null, "lead": { "id": "u1", "type": "user" } })).await;
}

#[tokio::test]
async fn an_extra_key_goes_through_unless_it_is_forbidden_or_a_typo() {
    let block = json!({ "properties": { "colour": {}, "heading_1": {} } });
    let closed = json!({ "properties": { "a": {} }, "additionalProperties": false });
    let api = writing(json!({ "Body": { "properties": { "block": block, "closed": closed } } }));
    assert_arrives(
        &api,
        json!({ "block": { "divider": {}, "heading_2": 1, "colours": 1, "colour": 2 } }),
    )
    .await;
    for typo in ["color", "Colour", "coluor"] {
        assert_has(
            api.refused("op", json!({ "block": { typo: 1 } })).await,
            &["did you mean `colour`"],
        );
    }
    assert_has(
        api.refused("op", json!({ "closed": { "zzz": 1 } })).await,
        &["closed.zzz: "],
    );
    for key in ["blocks", "zzz"] {
        assert_has(
            api.refused("op", json!({ key: 1 })).await,
            &["`other_fields`"],
        );
        let seen = api.sent("op", json!({ "other_fields": { key: 1 } })).await;
        assert_eq!(seen.text(), json!({ key: 1 }).to_string());
    }
}

#[tokio::test]
async fn what_clients_drop_is_said_in_prose() {
    let parameters = json!([
        { "name": "n", "in": "query", "description": "Size", "schema": { "type": "integer", "minimum": 2, "maximum": 50, "default": 10 } },
        { "name": "level", "in": "query", "description": "Zone.", "schema": { "enum": [1, 2], "description": "1 is county." } },
        { "name": "月", "in": "query", "examples": { "a": { "value": 202603 } }, "schema": { "type": "string", "pattern": "^2" } },
        { "name": "at", "in": "query", "schema": { "items": { "type": "integer", "format": "unix-time" }, "maxItems": 3 } },
    ]);
    let api = Wrapped::new(&one("GET /x", json!({ "parameters": parameters })));
    let fields = api.schema("op").await["properties"].take();
    for (field, prose) in [
        (&fields["n"], "Size. At least 2. At most 50. Default: `10`."),
        (&fields["level"], "Zone. 1 is county. One of: 1, 2."),
        (
            &fields["value"],
            "Example: \"202603\". Sent as `月`. Pattern: `^2`.",
        ),
        (&fields["at"], "At most 3 items."),
        (&fields["at"]["items"], "Format: `unix-time`."),
    ] {
        assert_eq!(
            (&field["description"], field.get("enum")),
            (&json!(prose), None)
        );
    }
    api.refused("op", json!({ "level": 3 })).await;
    assert_eq!(
        api.sent("op", json!({ "value": 202603 })).await.line,
        "GET /x?%E6%9C%88=202603"
    );
}
