//! `null`, `""` and `[]` never make a write do something else than it was asked to.

use serde_json::{Value, json};

use crate::api_support::{Wrapped, assert_has, one, openapi, with_body};

fn items() -> Wrapped {
    let parameter =
        |name: &str, schema: Value| json!({ "name": name, "in": "query", "schema": schema });
    let operation = |id: &str| {
        json!({ "operationId": id, "parameters": [
            parameter("owner", json!({ "type": "string", "format": "uuid" })),
            parameter("state", json!({ "enum": ["open"] })),
            parameter("limit", json!({ "type": "integer" })),
            parameter("team", json!({ "type": ["string", "null"] })),
            parameter("id", json!({ "type": "array" })),
            parameter("filter", json!({ "type": "object" })),
            { "name": "deep", "in": "query", "style": "deepObject" },
        ] })
    };
    Wrapped::new(&openapi(
        json!({ "/items": { "get": operation("read"), "delete": operation("drop") } }),
    ))
}

#[tokio::test]
async fn a_blank_filter_is_left_out_of_a_read_and_refused_in_a_write() {
    let api = items();
    for (name, blank) in [
        ("owner", json!("")),
        ("owner", json!(null)),
        ("state", json!("")),
        ("limit", json!("")),
        ("team", json!(null)),
        ("id", json!([])),
        ("filter", json!({})),
        ("filter", json!({ "tag": [] })),
    ] {
        assert_eq!(
            api.sent("read", json!({ name: blank })).await.line,
            "GET /items"
        );
        assert_has(
            api.refused("drop", json!({ name: blank })).await,
            &[&format!("{name}: "), "leave"],
        );
    }
    for blank in [
        json!({}),
        json!({ "ids": [] }),
        json!({ "a": { "b": null } }),
    ] {
        assert_has(
            api.refused("drop", json!({ "deep": blank })).await,
            &["deep: "],
        );
    }
    assert_eq!(
        api.sent("drop", json!({ "team": "", "response_fields": null }))
            .await
            .line,
        "DELETE /items?team="
    );
}

#[tokio::test]
async fn a_required_value_is_sent_or_refused() {
    let list =
        json!({ "name": "q", "in": "query", "required": true, "schema": { "type": "array" } });
    let api = Wrapped::new(&one("GET /x", json!({ "parameters": [list] })));
    api.refused("op", json!({ "q": [] })).await;

    for (media_type, value, query) in [
        ("application/x-www-form-urlencoded", json!({}), None),
        (
            "application/x-www-form-urlencoded",
            json!({ "a": 1, "b": [] }),
            None,
        ),
        (
            "application/x-www-form-urlencoded",
            json!({ "a": [1, "&"] }),
            Some("a=1&a=%26"),
        ),
        ("application/json", json!([1]), Some("%5B1%5D")),
        ("text/plain", json!("$.a[0]"), Some("%24.a%5B0%5D")),
    ] {
        let whole = json!({ "name": "q", "in": "querystring", "required": true, "content": { media_type: {} } });
        let api = Wrapped::new(&one("DELETE /x", json!({ "parameters": [whole] })));
        match query {
            Some(query) => assert_eq!(
                api.sent("op", json!({ "q": value })).await.line,
                format!("DELETE /x?{query}")
            ),
            None => assert_has(api.refused("op", json!({ "q": value })).await, &["q: "]),
        }
    }
}

#[tokio::test]
async fn a_field_is_cleared_where_that_is_valid_and_refused_elsewhere() {
    let schema = json!({ "properties": {
        "assignee": { "type": "string" },
        "due": { "type": "string", "format": "date", "pattern": r"^(\d{4}-\d\d-\d\d)?$" },
        "code": { "type": "string", "pattern": r"^\d+$" },
        "owner": { "properties": { "team": { "type": "integer" } } },
        "tags": { "type": "array" },
    } });
    let api = Wrapped::new(&one(
        "PATCH /x",
        with_body("application/merge-patch+json", schema.clone()),
    ));
    let cleared = json!({ "assignee": null, "due": "", "owner": { "team": null }, "tags": [] });
    assert_eq!(
        api.sent("op", cleared.clone()).await.text(),
        cleared.to_string()
    );
    assert_has(
        api.schema("op").await["properties"]["assignee"].to_string(),
        &["null to clear it", "leave it out to keep it"],
    );

    let api = Wrapped::new(&one(
        "PATCH /x",
        with_body("application/json", schema.clone()),
    ));
    let message = api
        .refused(
            "op",
            json!({ "assignee": null, "code": "", "owner": { "team": null } }),
        )
        .await;
    assert_has(
        message,
        &[
            "assignee: cannot be null",
            "code: cannot be \"\"",
            "owner.team: ",
            "leave the field out",
        ],
    );

    let api = Wrapped::new(&one(
        "PATCH /x",
        with_body("application/x-www-form-urlencoded", schema),
    ));
    assert_has(
        api.refused("op", json!({ "tags": [] })).await,
        &["tags: ", "leave it out"],
    );
}
