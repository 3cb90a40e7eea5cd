//! Published schemas: portable, and true to what is enforced and returned.

use serde_json::{Value, json};
use toolrack::extend::schema::Validator;

use crate::core_client::testbed;
use crate::support::{Server, toolrack};

pub async fn tool(server: &Server, name: &str) -> Value {
    server
        .menu()
        .await
        .into_iter()
        .find(|tool| tool["name"] == name)
        .unwrap()
}

#[tokio::test]
async fn derived_schemas_use_the_plainest_spelling() {
    let server = testbed();
    let flat = tool(&server, "flat").await;
    assert_eq!(flat["description"], "Takes plain fields, over two lines.");
    let fields = &flat["inputSchema"]["properties"];
    assert_eq!(flat["inputSchema"].get("required"), None);
    assert_eq!(fields["note"], json!({ "type": "string" }));
    assert_eq!(fields["format"], json!({ "type": "string" }));
    assert_eq!(
        fields["count"],
        json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
    );
    assert_eq!(
        fields["tags"],
        json!({ "type": "array", "items": { "type": "string" }, "maxItems": 3, "description": "At most 3 items." })
    );
    let description = "How to sort.\n- old: Oldest first.\n- new: Newest first.";
    assert_eq!(
        fields["order"],
        json!({ "type": "string", "enum": ["old", "new"], "description": description })
    );

    let fields = tool(&server, "nested").await["inputSchema"]["properties"].take();
    assert_eq!(fields["anything"], json!({}));
    assert_eq!(fields["address"]["properties"]["zip"]["minLength"], 4);
    assert_eq!(fields["point"]["items"]["type"], "integer");
    let child = &fields["tree"]["properties"]["children"]["items"];
    assert_eq!(
        child["properties"]["children"]["items"],
        json!({ "type": "object" })
    );

    let draw = tool(&server, "draw").await["inputSchema"].take();
    assert_eq!(
        draw["properties"]["kind"]["enum"],
        json!(["circle", "square"])
    );
    assert_eq!(
        (&draw["required"], draw.get("oneOf")),
        (&json!(["colour", "kind"]), None)
    );

    assert_eq!(
        tool(&server, "plain").await["inputSchema"],
        json!({ "type": "object", "properties": {} })
    );
    assert_eq!(
        tool(&server, "written").await["inputSchema"]["properties"]["even"]["$ref"],
        "#/$defs/even"
    );

    let shipped = Server::start(toolrack().env("MCP_ALLOW_WRITE", "true"))
        .menu()
        .await;
    for tool in server
        .menu()
        .await
        .iter()
        .chain(&shipped)
        .filter(|tool| tool["name"] != "written" && tool["name"] != "patch")
    {
        let schema = tool["inputSchema"].to_string();
        for hazard in [
            "\"$",
            "\"title\":\"",
            "\"null\"",
            ":null",
            "\"type\":[",
            "\"format\":\"uint",
            "prefixItems",
        ] {
            assert!(!schema.contains(hazard), "{hazard} in {schema}");
        }
    }
}

#[tokio::test]
async fn results_are_complete_in_each_half_and_fit_their_schema() {
    let server = testbed();
    for (name, arguments) in [
        (
            "flat",
            json!({ "big": 9_007_199_254_740_991_u64, "note": "\"\\\n\u{1}é".repeat(50) + &"\\".repeat(200) + &"x".repeat(200) }),
        ),
        (
            "nested",
            json!({ "tree": { "label": "a", "children": [{ "label": "b" }] }, "point": [1, 2] }),
        ),
        (
            "draw",
            json!({ "colour": "red", "kind": "circle", "radius": 1 }),
        ),
        ("maybe", json!({})),
        ("read_journal", json!({})),
    ] {
        let (result, schema) = (
            server.call(name, arguments).await,
            tool(&server, name).await["outputSchema"].take(),
        );
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(text, result["structuredContent"]);
        assert_eq!(schema["type"], "object");
        assert!(
            Validator::new(&schema).unwrap().is_valid(&text),
            "{text} against {schema}"
        );
    }
    assert_eq!(
        server.call("verbatim", json!({})).await["content"][0]["text"],
        r#"{ "exact": 1.10  }"#
    );
    let plain = tool(&server, "plain").await;
    assert_eq!(
        (plain.get("outputSchema"), &plain["title"]),
        (None, &json!("Plain text"))
    );
    assert_eq!(
        server
            .call("plain", json!({}))
            .await
            .get("structuredContent"),
        None
    );
}

#[tokio::test]
async fn a_large_integer_is_never_where_javascript_would_round_it() {
    let (server, arguments) = (testbed(), json!({ "big": u64::MAX }));
    let result = server.call("flat", arguments.clone()).await;
    assert_eq!(result["structuredContent"]["big"], u64::MAX.to_string());
    let schema = &tool(&server, "flat").await["outputSchema"];
    assert!(
        Validator::new(schema)
            .unwrap()
            .is_valid(&result["structuredContent"])
    );
    assert_eq!(server.invoke("flat", arguments).await.1["big"], u64::MAX);
}

/// Values on both sides of each limit of `schema`, and one of the wrong type.
fn boundary_values(schema: &Value) -> Vec<Value> {
    let around = |keyword: &str| {
        schema[keyword]
            .as_i64()
            .into_iter()
            .flat_map(|it| [it - 1, it, it + 1])
    };
    let sizes = |least, most| {
        around(least)
            .chain(around(most))
            .filter_map(|it| usize::try_from(it).ok())
            .filter(|it| *it < 100_000)
    };
    let mut values = vec![typical(schema)];
    match schema["type"].as_str() {
        Some("integer" | "number") => values.extend(
            around("minimum")
                .chain(around("maximum"))
                .map(Value::from)
                .chain([json!(1.5), json!("many")]),
        ),
        Some("string") => {
            values.extend(
                sizes("minLength", "maxLength")
                    .flat_map(|size| ["a", "é"].map(|it| json!(it.repeat(size)))),
            );
            values.extend(
                schema["enum"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .cloned()
                    .chain([json!(7.5)]),
            );
        }
        Some("array") => values.extend(
            sizes("minItems", "maxItems").map(|size| json!(vec![typical(&schema["items"]); size])),
        ),
        Some("object") => {
            for (key, field) in schema["properties"].as_object().into_iter().flatten() {
                let mut object = typical(schema);
                for value in boundary_values(field) {
                    object[key] = value;
                    values.push(object.clone());
                }
                object.as_object_mut().unwrap().remove(key);
                values.push(object);
            }
        }
        _ => {}
    }
    if schema.get("type").is_some() {
        values.push(if schema["type"] == "boolean" {
            json!([])
        } else {
            json!(true)
        });
    }
    values
}

fn typical(schema: &Value) -> Value {
    let least = |keyword: &str| schema[keyword].as_u64().unwrap_or(1);
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        _ if schema["oneOf"].is_array() => typical(&schema["oneOf"][0]),
        Some("integer" | "number") => json!(least("minimum")),
        Some("string") => json!("1".repeat(least("minLength") as usize)),
        Some("boolean") => json!(false),
        Some("array") => json!(vec![
            typical(&schema["items"]);
            schema["minItems"].as_u64().unwrap_or(0) as usize
        ]),
        Some("object") => (schema["required"].as_array().into_iter().flatten())
            .map(|key| key.as_str().unwrap())
            .map(|key| (key, typical(&schema["properties"][key])))
            .collect(),
        _ => json!(2),
    }
}

/// Fields whose text must also mean something, which no schema can state.
const MEANINGFUL_TEXT: [(&str, &str); 7] = [
    ("since", "127.0.0.1"),
    ("orderId", "ord_1"),
    ("time", "2027-01-01 12:00"),
    ("timezone", "UTC"),
    ("from", "UTC"),
    ("to", "UTC"),
    ("url", "http://127.0.0.1:9/"),
];

#[tokio::test]
async fn schema_and_validator_agree_at_every_boundary() {
    let root = tempfile::tempdir().unwrap();
    let shipped = Server::start(
        toolrack()
            .env("MCP_ALLOW_WRITE", "true")
            .env("MCP_WORKSPACE_ROOT", root.path()),
    );
    let testbed = testbed();
    let mut tools: Vec<_> = shipped
        .menu()
        .await
        .into_iter()
        .map(|tool| (&shipped, tool))
        .collect();
    for name in ["flat", "nested", "written", "unchecked"] {
        tools.push((&testbed, tool(&testbed, name).await));
    }
    let mut verdicts = [0, 0];
    for (server, tool) in tools {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let validator = Validator::new(schema).unwrap();
        for mut arguments in boundary_values(schema) {
            let is_valid = validator.is_valid(&arguments);
            for (key, meaningful) in MEANINGFUL_TEXT {
                if let Some(text) = arguments
                    .get_mut(key)
                    .filter(|it| is_valid && it.is_string())
                {
                    *text = json!(meaningful);
                }
            }
            let (_, body) = server.invoke(name, arguments.clone()).await;
            assert_eq!(
                body["error"] != "invalid_input",
                is_valid,
                "{name} with {:.200}: {body}",
                arguments.to_string()
            );
            // This key is dropped, but it sends the call down the careful path.
            if std::ptr::eq(server, &testbed)
                && let Some(fields) = arguments.as_object_mut()
            {
                fields.insert("wait_for_previous".into(), true.into());
                assert_eq!(server.invoke(name, arguments).await.1, body, "{name}");
            }
            verdicts[usize::from(is_valid)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 30), "{verdicts:?}");
}
