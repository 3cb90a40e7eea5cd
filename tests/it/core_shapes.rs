//! Types whose schema does not say all that serde and garde do.

use serde_json::json;

use crate::core_arguments::issues;
use crate::core_client::testbed;
use crate::core_schemas::tool;

#[tokio::test]
async fn a_published_limit_holds_where_garde_does_not_look() {
    let server = testbed();
    for (field, value, expected) in [
        ("limit", json!(5000), "limit: must be at most 100"),
        ("limit", json!("5000"), "limit: must be at most 100"),
        ("share", json!(101), "share: must be at most 100"),
        ("ratio", json!(1e39), "ratio: must be at most"),
        ("ratio", json!(-1e39), "ratio: must be at least"),
        ("since", json!("yesterday"), "since: must be an IP address"),
        ("urgency", json!("secret"), "urgency: must be one of"),
    ] {
        let mut arguments = json!({ "limit": 1, "query": "a" });
        arguments[field] = value;
        let found = issues(&server, "unchecked", arguments).await;
        assert!(
            matches!(&found[..], [only] if only.starts_with(expected)),
            "{found:?}"
        );
    }
    let contacts = json!({ "contacts": [{ "email": "nope", "site": "nope", "nick": "1" }] });
    assert_eq!(issues(&server, "patch", contacts).await.len(), 3);
    assert_eq!(
        issues(&server, "strict", json!({ "dry_run": true }))
            .await
            .len(),
        1
    );
}

#[tokio::test]
async fn an_alias_is_taken_and_held_to_its_fields_limits() {
    let server = testbed();
    let (_, body) = server
        .invoke(
            "unchecked",
            json!({ "per_page": "7", "q": "a", "urgency": "minor" }),
        )
        .await;
    assert_eq!(
        json!([body["limit"], body["query"], body["urgency"]]),
        json!([7, "a", "low"]),
        "{body}"
    );
    assert_eq!(
        issues(&server, "unchecked", json!({ "q": "a", "per_page": 101 })).await,
        ["limit: must be at most 100"]
    );
    let both = issues(
        &server,
        "unchecked",
        json!({ "q": "a", "query": "b", "limit": 1 }),
    )
    .await;
    assert!(
        both[0].starts_with("q: is another name for `query`"),
        "{both:?}"
    );

    let contacts = vec![json!({ "mail": "a@b.example" }); 500];
    let (_, body) = server
        .invoke("patch", json!({ "contacts": contacts }))
        .await;
    assert_eq!(body["contacts"][499]["email"], "a@b.example", "{body}");
}

#[tokio::test]
async fn a_null_is_published_only_where_it_means_something() {
    let server = testbed();
    let fields = tool(&server, "patch").await["inputSchema"]["properties"].take();
    for name in ["owner", "due", "colour"] {
        assert_eq!(
            fields[name]["anyOf"][1],
            json!({ "type": "null" }),
            "{name}"
        );
        assert!(
            fields[name]["description"]
                .as_str()
                .unwrap()
                .contains("null")
        );
    }
    for name in ["title", "size"] {
        assert!(!fields[name].to_string().contains("null"), "{name}");
    }
    let (_, cleared) = server.invoke("patch", json!({ "owner": null })).await;
    assert_eq!(cleared.get("owner"), Some(&json!(null)));
}

#[tokio::test]
async fn a_flattened_enum_keeps_its_docs_and_required_fields() {
    let action = tool(&testbed(), "dispose").await["inputSchema"]["properties"]["action"].take();
    assert_eq!(
        action["description"],
        "One of:\n- archive: Hides it.\n- purge: THIS CANNOT BE UNDONE. Needs `reason`. Takes `notify`."
    );
}

#[tokio::test]
async fn no_schema_has_a_rule_that_would_make_a_client_throw() {
    let patch = tool(&testbed(), "patch").await;
    let output = patch["outputSchema"].to_string();
    assert!(
        !output.contains("\"pattern\"") && !output.contains("\"format\""),
        "{output}"
    );
    let nick = &patch["inputSchema"]["properties"]["contacts"]["items"]["properties"]["nick"];
    assert_eq!(
        *nick,
        json!({ "type": "string", "description": "Pattern: `(?i)^[a-z]+$`." })
    );
}
