use serde_json::{Value, json};

use super::import_bytes;
use crate::extend::schema::check_schema;

fn import(description: &Value) -> Vec<(String, Value)> {
    import_bytes(description.to_string().as_bytes()).unwrap()
}

/// The published arguments of an operation whose body is the schema `Body` of `schemas`.
fn arguments(schemas: Value) -> Value {
    let body = json!({ "content": { "application/json": { "schema": to("Body") } } });
    let description = json!({ "paths": { "/x": { "post": { "requestBody": body } } }, "components": { "schemas": schemas } });
    let (_, mut schema) = import(&description).remove(0);
    check_schema(&schema).unwrap();
    schema["properties"]
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !name.starts_with("response_"));
    schema
}

fn to(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn names(operations: &[(&str, &str)]) -> Vec<String> {
    let paths: Value = operations
        .iter()
        .map(|(path, id)| {
            (
                *path,
                json!({ "get": { "operationId": id, "tags": ["v1"] } }),
            )
        })
        .collect();
    import(&json!({ "paths": paths }))
        .into_iter()
        .map(|(name, _)| name)
        .collect()
}

#[test]
fn names_are_readable_and_short() {
    let long = "DeleteCustomersCustomerSubscriptionsSubscriptionExposedIdDiscount";
    let names = names(&[
        ("/a", "find pet/by.id"),
        ("/users/{id}", ""),
        ("/b", "取得"),
        ("/c", long),
        ("/d", "search_operations"),
    ]);
    assert_eq!(names[..3], ["find_pet_by_id", "get_users_by_id", "get_b"]);
    assert!(
        names[3].len() <= 48
            && names[3].starts_with("DeleteCustomers")
            && names[3].contains("IdDiscount_"),
        "{names:?}"
    );
    assert!(names[4].starts_with("search_operations_v1_"));
}

#[test]
fn names_stay_when_operations_are_added() {
    let (long, longer) = ("long".repeat(20), "long".repeat(21));
    let old = [("/a", "list"), ("/b", "list"), ("/c", "one"), ("/d", &long)];
    let new = [&[("/0", "list"), ("/1", "two"), ("/2", &longer)][..], &old].concat();
    assert_eq!(names(&new)[3..], names(&old));
}

#[test]
fn recursion_is_cut_with_a_plain_object() {
    let node = json!({ "properties": { "children": { "type": "array", "items": to("Body") }, "self": to("Loop") } });
    let schema = arguments(json!({ "Body": node, "Loop": { "allOf": [to("Loop")] } }));
    assert_eq!(
        schema["properties"],
        json!({ "children": { "type": "array", "items": { "type": "object" } }, "self": {} })
    );
}

#[test]
fn schemas_that_double_at_each_level_stay_small() {
    for keyword in ["properties", "allOf", "oneOf"] {
        let level = |depth: usize| match keyword {
            "properties" => {
                json!({ keyword: (0..10).map(|field| (field.to_string(), to(depth + 1))).collect::<Value>() })
            }
            _ => json!({ keyword: vec![to(depth + 1); 10], "properties": { "a": to(depth + 1) } }),
        };
        let mut schemas: Value = (0..40)
            .map(|depth| (depth.to_string(), level(depth)))
            .collect();
        schemas["Body"] =
            json!({ "properties": { "first": to(0), "last": { "type": "integer" } } });
        let schema = arguments(schemas);
        assert!(schema.to_string().len() < 25_000, "{keyword}");
        assert_eq!(
            schema["properties"]["last"],
            json!({ "type": "integer" }),
            "{keyword}"
        );
    }
}

#[test]
fn branches_at_the_root_are_merged() {
    let kind = |name: &str, field: &str| json!({ "allOf": [to("Body"), { "properties": { "kind": { "const": name }, field: { "type": "integer" } }, "required": [field] }] });
    let pet = json!({ "properties": { "kind": { "type": "string" } }, "required": ["kind"], "oneOf": [to("Cat"), to("Dog")] });
    let schema = arguments(
        json!({ "Body": pet, "Cat": kind("cat", "lives"), "Dog": kind("dog", "tricks") }),
    );
    let integer = json!({ "type": "integer" });
    assert_eq!(
        schema["properties"],
        json!({ "kind": { "type": "string", "enum": ["cat", "dog"] }, "lives": integer, "tricks": integer })
    );
    assert_eq!(schema["required"], json!(["kind"]));
}

#[test]
fn a_discriminator_lists_its_values_and_a_bare_nullable_branch_is_null() {
    let method = json!({ "properties": { "method": { "type": "string" }, "age": { "anyOf": [{ "type": "integer" }, { "nullable": true }] } } });
    let discriminator =
        json!({ "propertyName": "method", "mapping": { "code": "A", "link": to("B")["$ref"] } });
    let body = json!({ "oneOf": [to("A"), to("B")], "discriminator": discriminator });
    assert_eq!(
        arguments(json!({ "Body": body, "A": method, "B": method }))["properties"],
        json!({ "method": { "type": "string", "enum": ["code", "link"] }, "age": { "type": "integer", "description": "May be null." } })
    );
}

#[test]
fn one_huge_enum_does_not_cost_the_other_arguments_their_detail() {
    let owner = json!({ "type": "object", "properties": { "name": { "type": "string", "description": "In full." } } });
    let zone = json!({ "type": "integer", "enum": (0..9000).collect::<Vec<_>>() });
    let schema = arguments(json!({ "Body": { "properties": { "zone": zone, "owner": owner } } }));
    assert_eq!(
        schema["properties"],
        json!({ "zone": { "type": "integer", "description": "One of 9000 values, such as 0, 1, 2, 3, 4." }, "owner": owner })
    );
}

#[test]
fn common_slips_are_mended_or_dropped() {
    let properties = json!({
        "a": { "type": "String", "enum": [1, true, "x", "x"], "default": "y", "required": true },
        "b": { "type": "int", "minimum": "0", "exclusiveMinimum": true, "default": "5", "multipleOf": 0 },
        "c": { "type": "string", "pattern": "[", "maxLength": -1 },
        "d": { "type": "array", "description": 7 },
        "e": { "type": "string", "pattern": "/^a+$/" },
        "f": to("Missing"),
        "$ref": { "type": "boolean" },
    });
    let schema = arguments(json!({ "Body": { "properties": properties } }));
    let expected = json!({
        "a": { "type": "string", "enum": ["1", "true", "x"] },
        "b": { "type": "integer", "exclusiveMinimum": 0, "default": 5, "description": "More than 0. Default: `5`." },
        "c": { "type": "string", "description": "Pattern: `[`." },
        "d": { "type": "array", "items": {} },
        "e": { "type": "string", "pattern": "^a+$", "description": "Pattern: `^a+$`." },
        "f": {},
        "ref": { "type": "boolean", "description": "Sent as `$ref`." },
    });
    assert_eq!(
        (&schema["properties"], &schema["required"]),
        (&expected, &json!(["a"]))
    );
}

const YAML: &str = "\
swagger: 2.0
shared: &shared { in: query, name: replaced, type: string }
paths:
  /x:
    GET:
      parameters:
        - { <<: *shared, name: on, required: yes, enum: [NO, 007, 2024-01-01, off, 3.10, 1e3, True] }
      responses: { 200: { description: a, description: twice } }
";

#[test]
fn yaml_is_read_as_its_authors_mean_it() {
    let utf16: Vec<_> = format!("\u{feff}{YAML}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        YAML.into(),
        format!("\u{feff}{}", YAML.replace('\n', "\r\n")).into_bytes(),
        utf16,
    ] {
        let (_, schema) = import_bytes(&bytes).unwrap().remove(0);
        assert_eq!(
            schema["properties"]["on"]["enum"],
            json!(["NO", "007", "2024-01-01", "off", "3.10", "1e3", "True"])
        );
        assert_eq!(schema["required"], json!(["on"]));
    }
}

#[test]
fn what_is_no_description_is_refused_with_the_reason() {
    let laughs: String = (1..30)
        .map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1))
        .collect();
    for (text, reason) in [
        ("<html>Sign in</html>".to_owned(), "not an API description"),
        ("openapi: 4.0.0".to_owned(), "not supported"),
        ("{\"openapi\": ".to_owned(), "not valid JSON"),
        ("a: b: c".to_owned(), "line 1"),
        ("{\"a\":".repeat(10_000), "not valid JSON"),
        (
            format!("l0: &l0 {}\n{laughs}", "x".repeat(999)),
            "aliases expand",
        ),
        (format!("{}x", "- ".repeat(200)), "too deep"),
        ("a: &a [*a]".to_owned(), "its own anchor"),
    ] {
        let error = import_bytes(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn any_damage_to_a_description_leaves_valid_schemas() {
    let parameter =
        json!({ "name": "p", "in": "query", "style": "form", "required": true, "schema": to("A") });
    let content = json!({ "application/json": { "schema": to("A") }, "multipart/form-data": { "schema": to("B"), "encoding": { "f": { "contentType": "image/png" } } } });
    let whole = json!({
        "openapi": "3.0.0",
        "servers": [{ "url": "http://{h}", "variables": { "h": { "default": "localhost" } } }],
        "paths": { "/x/{id}": { "parameters": [parameter], "post": { "operationId": "a", "requestBody": { "content": content } } } },
        "components": { "schemas": {
            "A": { "type": "object", "required": ["n"], "oneOf": [to("B"), { "nullable": true }], "additionalProperties": to("B"),
                   "properties": { "n": { "type": ["integer", "null"], "enum": [1], "default": 1, "minimum": 0 } } },
            "B": { "allOf": [{ "properties": { "f": { "format": "binary" }, "l": { "items": to("A"), "minItems": 1, "pattern": "a" } } }] },
        } },
    });
    let junk = [
        json!(null),
        json!(true),
        json!(-1.5),
        json!("é{"),
        json!([]),
        json!([[null]]),
        json!({}),
        to("A"),
        json!({ "$ref": "#" }),
    ];
    let mut rng = fastrand::Rng::with_seed(9);
    let mut served = 0;
    for _ in 0..1500 {
        let mut description = whole.clone();
        for _ in 0..3 {
            *descend(&mut description, rng.usize(2..10), &mut rng) =
                junk[rng.usize(..junk.len())].clone();
        }
        for (_, schema) in import_bytes(description.to_string().as_bytes()).unwrap_or_default() {
            assert!(
                check_schema(&schema).is_ok(),
                "{schema}\nfrom {description}"
            );
            served += 1;
        }
    }
    assert!(served > 500, "{served}");
}

fn descend<'a>(value: &'a mut Value, steps: usize, rng: &mut fastrand::Rng) -> &'a mut Value {
    let width = value
        .as_array()
        .map(Vec::len)
        .or(value.as_object().map(serde_json::Map::len))
        .unwrap_or(0);
    if steps == 0 || width == 0 {
        return value;
    }
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(rng.usize(..width)).unwrap(),
        list => &mut list[rng.usize(..width)],
    };
    descend(child, steps - 1, rng)
}
