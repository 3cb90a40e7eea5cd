//! What models really send as arguments.

use serde_json::{Value, json};

use crate::core_client::testbed;
use crate::support::{Server, answer};

pub async fn issues(server: &Server, tool: &str, arguments: Value) -> Vec<String> {
    let (status, body) = server.invoke(tool, arguments).await;
    assert_eq!(status, 400, "{body}");
    let line = |issue: &Value| {
        format!(
            "{}: {}",
            issue["path"].as_str().unwrap(),
            issue["message"].as_str().unwrap()
        )
    };
    let mut lines: Vec<_> = body["issues"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn slips_with_one_reading_are_repaired() {
    let server = testbed();
    for (tool, field, sent, received) in [
        ("flat", "limit", json!("5"), json!(5)),
        ("flat", "limit", json!(5.0), json!(5)),
        ("flat", "limit", json!(""), json!(null)),
        ("flat", "note", json!(u64::MAX), json!(u64::MAX.to_string())),
        ("flat", "deep", json!("true"), json!(true)),
        ("flat", "deep", json!(null), json!(false)),
        ("flat", "tags", json!("[\"a\"]"), json!(["a"])),
        ("flat", "order", json!(""), json!(null)),
        ("flat", "code", json!(""), json!(null)),
        ("flat", "shortName", json!("日本語"), json!("日本語")),
        (
            "flat",
            "big",
            json!("9007199254740993"),
            json!(9_007_199_254_740_993_u64),
        ),
        ("flat", "wait_for_previous", json!(true), json!(null)),
        (
            "nested",
            "address",
            json!("{\"zip\":\"1234\"}"),
            json!({ "zip": "1234" }),
        ),
        ("nested", "scores", json!({ "a": "1" }), json!({ "a": 1 })),
        (
            "nested",
            "figure",
            json!({ "kind": "circle", "radius": "2" }),
            json!({ "kind": "circle", "radius": 2 }),
        ),
        ("nested", "anything", json!("5"), json!("5")),
        ("written", "even", json!("4"), json!(4)),
    ] {
        let (status, body) = server.invoke(tool, json!({ field: sent })).await;
        assert_eq!((status, &body[field]), (200, &received), "{field}: {body}");
    }
    for text in ["123", "{}", "", "null"] {
        // The limit sends the call down the path that repairs.
        assert_eq!(
            server
                .invoke("flat", json!({ "note": text, "limit": "1" }))
                .await
                .1["note"],
            text
        );
    }
}

#[tokio::test]
async fn nothing_is_dropped_from_a_write() {
    let server = testbed();
    // The quoted size sends the call down the path that repairs.
    let (_, cleared) = server
        .invoke("edit", json!({ "due": "", "size": "1" }))
        .await;
    assert_eq!(cleared["due"], "");
    assert_eq!(
        issues(
            &server,
            "edit",
            json!({ "owner": "", "size": "", "notify": null })
        )
        .await,
        [
            "notify: cannot be null; give a value, or leave the field out",
            r#"owner: cannot be ""; give a value, or leave the field out"#,
            r#"size: cannot be ""; give a value, or leave the field out"#,
        ]
    );
    assert_eq!(
        issues(
            &server,
            "maybe",
            json!({ "dry_run": true, "random_string": "" })
        )
        .await,
        ["dry_run: is not a known field; this tool takes no arguments"]
    );
}

#[tokio::test]
async fn no_arguments_are_an_empty_object() {
    let server = testbed();
    for body in ["", "null", " {} ", "\u{feff}{}\r\n"] {
        assert_eq!(
            answer(server.post("/invoke/flat").body(body)).await.0,
            200,
            "{body:?}"
        );
    }
    let (_, bare) = answer(server.stateless("tools/call", json!({ "name": "plain" }))).await;
    assert_eq!(bare["result"]["content"][0]["text"], "just text");
    for arguments in [json!(null), json!({ "random_string": "x" })] {
        assert_eq!(
            server.call("plain", arguments).await["content"][0]["text"],
            "just text"
        );
    }
    assert_eq!(server.call("plain", json!([1])).await["isError"], true);
}

#[tokio::test]
async fn every_bad_field_is_reported_by_its_wire_name() {
    let server = testbed();
    let arguments = json!({ "limit": 5.5, "shortName": "too long", "orderId": "7", "order": "up", "time_zone": "UTC" });
    assert_eq!(
        issues(&server, "flat", arguments.clone()).await,
        [
            "limit: must be of type integer, not number",
            r#"order: must be one of "old", "new""#,
            r#"orderId: value does not begin with "ord_""#,
            "shortName: must have at most 5 characters",
            "time_zone: is not a known field; did you mean `timezone`?",
        ]
    );
    let result = server.call("flat", arguments).await;
    assert!(result["isError"] == true && result.get("structuredContent").is_none());
    assert_eq!(
        result["content"][0]["text"]
            .as_str()
            .unwrap()
            .matches("\n- ")
            .count(),
        5
    );
}

#[tokio::test]
async fn a_rule_that_only_garde_knows_names_a_renamed_field_as_rust_does() {
    let server = testbed();
    let readers = json!([{ "mail": "a" }, { "mail": "b", "nick": "B" }]);
    for (arguments, expected) in [
        (
            json!({ "type": "a", "to": readers }),
            &["to[0].mail", "to[1].mail"][..],
        ),
        (
            json!({ "type": "é", "to": [], "labels": ["a", "é"], "box": "in" }),
            &["folder", "kind", "labels[1]"],
        ),
        (json!({ "type": "a", "to": [["b", null]] }), &["to[0]"]),
    ] {
        let issues = issues(&server, "letter", arguments).await;
        let paths: Vec<_> = issues
            .iter()
            .filter_map(|it| it.split(':').next())
            .collect();
        assert_eq!(paths, expected);
    }

    let readers = vec![json!({ "mail": "a@b.example", "nick": "日本語" }); 200];
    let arguments = json!({ "type": "memo", "to": readers, "labels": ["a"], "box": "/in" });
    assert_eq!(
        server.invoke("letter", arguments.clone()).await,
        (200, arguments)
    );
}

#[tokio::test]
async fn nested_input_is_held_to_the_schema() {
    let server = testbed();
    for (arguments, expected) in [
        (
            json!({ "address": { "zip": "12" } }),
            "address.zip: must have at least 4 characters",
        ),
        (
            json!({ "address": ["1234"] }),
            "address: must be of type object, not array",
        ),
        (
            json!({ "stops": [{ "zip": "1234" }, {}] }),
            "stops[1].zip: is required",
        ),
        (
            json!({ "address": { "zip": "1234", "zipp": 1 } }),
            "address.zipp: is not a known field; did you mean `zip`?",
        ),
        (
            json!({ "figure": { "kind": "square" } }),
            "figure.side: is required",
        ),
        (
            json!({ "tree": { "label": "", "children": [{ "label": 1.5 }] } }),
            "tree.children[0].label: must be of type string, not number",
        ),
        (
            json!({ "filter": "far too long" }),
            "filter: must have at most 8 characters",
        ),
    ] {
        assert_eq!(issues(&server, "nested", arguments).await, [expected]);
    }
    assert_eq!(
        issues(&server, "written", json!({ "even": 3 })).await,
        ["even: must be a multiple of 2"]
    );
    assert_eq!(
        issues(
            &server,
            "draw",
            json!({ "colour": "red", "kind": "circle", "side": 1 })
        )
        .await,
        ["radius: is required"]
    );
}

#[tokio::test]
async fn an_illegal_parameter_name_is_mapped_back() {
    let (_, body) = testbed()
        .invoke("nested", json!({ "filter": "a", "page_size": 2 }))
        .await;
    assert_eq!(
        (&body["$filter"], &body["page[size]"]),
        (&json!("a"), &json!(2))
    );
}

#[tokio::test]
async fn nothing_that_was_sent_is_dropped_or_changed_in_silence() {
    let server = testbed();
    for (tool, arguments, expected) in [
        (
            "draw",
            json!({ "colour": "", "kind": "circle", "radius": 1, "side": 2 }),
            "side: does not go with the variant",
        ),
        (
            "draw",
            json!({ "colour": "", "kind": "blob" }),
            r#"kind: must be one of "circle", "square""#,
        ),
        (
            "draw",
            json!({ "colour": "", "radius": 1 }),
            "kind: is required",
        ),
        (
            "nested",
            json!({ "page_size": 1, "page[size]": 2 }),
            "page_size: is not a known field",
        ),
    ] {
        let issues = issues(&server, tool, arguments).await;
        assert!(
            matches!(&issues[..], [only] if only.contains(expected)),
            "{issues:?}"
        );
    }
    let disguised = r#"{"anything":{"\u0024serde_json::private::RawValue":"[1]"}}"#;
    assert_eq!(
        answer(server.post("/invoke/nested").body(disguised))
            .await
            .0,
        400
    );
}

#[tokio::test]
async fn a_deep_recursive_choice_is_judged_promptly() {
    let server = testbed();
    for (leaf, status) in [(1, 200), (-1, 400)] {
        let rule = (0..40).fold(
            json!({ "op": "is", "value": leaf }),
            |rule, _| json!({ "of": rule, "op": "not" }),
        );
        assert_eq!(
            server.invoke("judge", json!({ "rule": rule })).await.0,
            status
        );
    }
}

#[tokio::test]
async fn a_schema_that_names_no_properties_passes_every_key_on() {
    let echo = toolrack::RawTool::new(
        "echo",
        "Echoes.",
        json!({ "type": "object" }),
        async |arguments, _| toolrack::Reply::json(&arguments),
    );
    let server = toolrack::Server::builder()
        .offer(echo)
        .build()
        .await
        .unwrap();
    assert_eq!(
        server.call("echo", json!({ "a": 1 })).await.unwrap(),
        json!({ "a": 1 })
    );
}
