//! What a wrapped call puts in its body.

use serde_json::{Value, json};

use crate::api_support::{Wrapped, assert_has, one, swagger, with_body};
use crate::support::answer;

#[tokio::test]
async fn a_form_nests_deep_objects_by_brackets() {
    let properties = json!({ "name": { "type": "string" }, "meta": { "type": "object" }, "plain": { "type": "object" }, "tags": { "type": "array" } });
    let form = "application/x-www-form-urlencoded";
    let mut operation = with_body(form, json!({ "properties": properties }));
    operation["requestBody"]["content"][form]["encoding"] =
        json!({ "meta": { "style": "deepObject", "explode": true } });
    let api = Wrapped::new(&one("POST /x", operation));
    let arguments = json!({ "name": "a&b=c", "meta": { "k": "v", "a&": { "b": [{ "c": 1 }] } }, "plain": { "k": 1 }, "tags": [1, 2] });
    let seen = api.sent("op", arguments).await;
    assert_eq!(seen.header("content-type"), Some(form));
    assert_eq!(
        seen.text(),
        "name=a%26b%3Dc&meta%5Bk%5D=v&meta%5Ba%26%5D%5Bb%5D%5B0%5D%5Bc%5D=1&plain=%7B%22k%22%3A1%7D&tags=1&tags=2"
    );
}

#[tokio::test]
async fn one_name_in_path_and_body_is_two_arguments() {
    let schema = json!({ "properties": { "id": { "type": "integer" }, "response_fields": { "type": "string" } } });
    let api = Wrapped::new(&one(
        "PUT /things/{id}",
        with_body("application/json", schema),
    ));
    let seen = api.sent("op", json!({ "id": "old", "body_id": 2, "response_fields": "own", "tool_response_fields": ["a"] })).await;
    assert_eq!(
        (&*seen.line, &*seen.text()),
        ("PUT /things/old", r#"{"id":2,"response_fields":"own"}"#)
    );
}

#[tokio::test]
async fn a_body_that_has_no_fields_is_sent_bare() {
    for (media_type, schema, body, sent) in [
        (
            "application/json",
            json!({ "type": "array" }),
            json!([1, "a"]),
            r#"[1,"a"]"#,
        ),
        (
            "application/json",
            json!({ "type": "string" }),
            json!("X"),
            r#""X""#,
        ),
        (
            "application/merge-patch+json",
            json!({ "type": "object" }),
            json!({ "a": null }),
            r#"{"a":null}"#,
        ),
        (
            "text/plain",
            json!({ "type": "string" }),
            json!("é\n"),
            "é\n",
        ),
        (
            "application/xml",
            json!({ "properties": { "a": {} } }),
            json!("<a/>"),
            "<a/>",
        ),
    ] {
        let api = Wrapped::new(&one("POST /x", with_body(media_type, schema)));
        assert_eq!(api.arguments("op").await, ["body"]);
        let seen = api.sent("op", json!({ "body": body })).await;
        assert_eq!(
            (seen.header("content-type"), &*seen.text()),
            (Some(media_type), sent)
        );
    }
}

#[tokio::test]
async fn a_file_is_a_real_part_with_a_name_and_a_type() {
    let properties =
        json!({ "note": { "type": "string" }, "file": { "type": "string", "format": "binary" } });
    let form_data = json!([{ "name": "note", "in": "formData", "type": "string" }, { "name": "file", "in": "formData", "type": "file" }]);
    for description in [
        one(
            "POST /x",
            with_body("multipart/form-data", json!({ "properties": properties })),
        ),
        swagger("POST", json!({ "parameters": form_data })),
    ] {
        let api = Wrapped::new(&description);
        let file = json!({ "content": "iVBORwD/", "encoding": "base64", "filename": "a.png" });
        let seen = api.sent("op", json!({ "note": "hi", "file": file })).await;
        let boundary = seen
            .header("content-type")
            .unwrap()
            .strip_prefix("multipart/form-data; boundary=")
            .unwrap();
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhi\r\n\
             --{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\n"
        );
        assert_eq!(
            seen.body,
            [
                head.as_bytes(),
                b"\x89PNG\0\xff",
                format!("\r\n--{boundary}--\r\n").as_bytes()
            ]
            .concat()
        );

        let text = api.sent("op", json!({ "file": { "content": "é", "filename": "a\r\nX: y", "content_type": "text/csv" } })).await.text();
        assert!(
            text.contains("Content-Type: text/csv\r\n\r\né\r\n") && !text.contains("\r\nX: y"),
            "{text}"
        );
        assert_has(
            api.refused(
                "op",
                json!({ "file": { "content": "?", "encoding": "base64" } }),
            )
            .await,
            &["file: ", "base64"],
        );
    }
}

#[tokio::test]
async fn a_body_with_a_multipart_twin_is_json_until_a_file_is_given() {
    let mut operation = with_body(
        "application/json",
        json!({ "properties": { "text": { "type": "string" } } }),
    );
    let files = json!({ "type": "array", "items": { "contentMediaType": "image/*" } });
    operation["requestBody"]["content"]["multipart/form-data"]["schema"] =
        json!({ "properties": { "files[]": files } });
    let api = Wrapped::new(&one("POST /x", operation));
    assert_eq!(
        api.sent("op", json!({ "text": "hi" })).await.text(),
        r#"{"text":"hi"}"#
    );
    let seen = api
        .sent(
            "op",
            json!({ "text": "hi", "files": [{ "content": "1" }, { "content": "2" }] }),
        )
        .await;
    assert_eq!(
        seen.text().matches(r#"name="files[]"; filename="#).count(),
        2
    );
}

#[tokio::test]
async fn an_octet_stream_body_is_the_bytes() {
    let api = Wrapped::new(&one(
        "PUT /x",
        with_body("application/octet-stream", json!({})),
    ));
    let seen = api
        .sent(
            "op",
            json!({ "body": { "content": "AP+A", "encoding": "base64" } }),
        )
        .await;
    assert_eq!(
        (seen.header("content-type"), &*seen.body),
        (Some("application/octet-stream"), &[0, 255, 128][..])
    );
    assert_eq!(
        api.sent("op", json!({ "body": { "content": "AP+A" } }))
            .await
            .text(),
        "AP+A"
    );
}

fn tasks() -> Wrapped {
    let properties = json!({
        "id": { "type": "integer", "readOnly": true },
        "title": { "type": "string" },
        "size": { "type": "integer", "format": "int64" },
        "due": { "type": "string", "format": "date", "nullable": true },
        "state": { "type": ["string", "null"], "enum": ["open", "done"] },
        "owner": { "properties": { "id": { "readOnly": true }, "team": { "oneOf": [{ "type": "integer" }, { "type": "null" }] } }, "required": ["id"] },
    });
    Wrapped::new(&one(
        "PATCH /x",
        with_body(
            "application/json",
            json!({ "properties": properties, "required": ["id", "title"] }),
        ),
    ))
}

#[tokio::test]
async fn read_only_fields_are_neither_offered_nor_required() {
    let schema = tasks().schema("op").await;
    assert_eq!(
        (&schema["properties"]["id"], &schema["required"]),
        (&Value::Null, &json!(["title"]))
    );
    assert_eq!(schema["properties"]["owner"].get("required"), None);
}

#[tokio::test]
async fn null_is_sent_where_it_is_allowed_and_large_integers_are_exact() {
    let api = tasks();
    let seen = api
        .sent(
            "op",
            json!({ "title": "", "due": null, "state": null, "owner": { "team": null } }),
        )
        .await;
    assert_eq!(
        seen.text(),
        r#"{"title":"","due":null,"state":null,"owner":{"team":null}}"#
    );
    assert_has(
        api.sent(
            "op",
            json!({ "title": "t", "size": 9_007_199_254_740_993_u64 }),
        )
        .await
        .text(),
        &[":9007199254740993}"],
    );
}

#[tokio::test]
async fn bad_arguments_are_refused_before_anything_is_sent() {
    let message = tasks()
        .refused(
            "op",
            json!({ "size": "big", "state": "closed", "ownr": "2027-01-01" }),
        )
        .await;
    assert_has(
        message,
        &["title: is required", "size: ", "state: ", "`owner`"],
    );
}

#[tokio::test]
async fn an_optional_body_is_sent_whole_or_not_at_all() {
    let schema = json!({ "properties": { "a": {}, "b": {} }, "required": ["a"], "additionalProperties": true });
    let mut operation = with_body("application/json", schema);
    operation["requestBody"]["required"] = json!(false);
    let api = Wrapped::new(&one("POST /x", operation));
    let seen = api.sent("op", json!({})).await;
    assert_eq!(
        (seen.header("content-length"), seen.header("content-type")),
        (Some("0"), None)
    );
    assert_has(
        api.refused("op", json!({ "b": 1 })).await,
        &["a: is required"],
    );
    assert_eq!(
        api.sent("op", json!({ "a": 1, "other_fields": { "c": 2 } }))
            .await
            .text(),
        r#"{"a":1,"c":2}"#
    );
}

#[tokio::test]
async fn an_integer_arrives_with_every_digit_or_not_at_all() {
    let properties = json!({ "id": { "type": "integer" }, "mass": { "type": "number" }, "meta": { "type": "object" } });
    let body = with_body("application/json", json!({ "properties": properties }));
    let api = Wrapped::new(&one("POST /x", body));
    for (arguments, path) in [
        (r#"{"id":89014103211118510720}"#, "id"),
        (r#"{"id":"89014103211118510720"}"#, "id"),
        (r#"{"id":9007199254740993.0}"#, "id"),
        (r#"{"meta":{"ids":[-9223372036854775809]}}"#, "meta.ids[0]"),
    ] {
        let (status, failure) = answer(api.server.post("/invoke/op").body(arguments)).await;
        assert_eq!((status, &failure["issues"][0]["path"]), (400, &json!(path)));
        assert_has(failure["message"].to_string(), &["64 bits"]);
    }
    for arguments in [
        json!({ "id": u64::MAX, "mass": 6.02e23 }),
        json!({ "id": u64::MAX, "meta": { "atoms": 6.02e23, "sim": "a,89014103211118510720" } }),
    ] {
        let seen = api.sent("op", arguments.clone()).await;
        let arrived: Value = serde_json::from_slice(&seen.body).unwrap();
        assert_eq!(arrived, arguments);
    }
    let long_fraction = r#"{"meta":{"a":1e20,"b":0.100000000000000000000}}"#;
    assert_eq!(
        answer(api.server.post("/invoke/op").body(long_fraction))
            .await
            .0,
        200
    );
}

#[tokio::test]
async fn a_multipart_body_takes_a_file_wherever_it_has_no_other_type() {
    let file = json!({ "content": "hi", "filename": "a.txt" });
    for (schema, arguments, name) in [
        (
            json!({}),
            json!({ "body": { "up": file, "note": "x" } }),
            "up",
        ),
        (
            json!({ "type": "array" }),
            json!({ "body": { "up": [file] } }),
            "up",
        ),
        (
            json!({ "type": "string", "format": "binary" }),
            json!({ "body": file }),
            "file",
        ),
        (
            json!({ "properties": { "up": {} } }),
            json!({ "up": file }),
            "up",
        ),
        (
            json!({ "properties": { "up": { "items": {} } } }),
            json!({ "up": [file] }),
            "up",
        ),
        (
            json!({ "properties": { "a": { "type": "string" } } }),
            json!({ "other_fields": { "up": file } }),
            "up",
        ),
    ] {
        let api = Wrapped::new(&one("POST /x", with_body("multipart/form-data", schema)));
        let seen = api.sent("op", arguments).await;
        assert_has(
            seen.header("content-type").unwrap(),
            &["multipart/form-data; boundary="],
        );
        let part = format!(
            "name=\"{name}\"; filename=\"a.txt\"\r\nContent-Type: text/plain\r\n\r\nhi\r\n"
        );
        assert_has(seen.text(), &[&part]);
    }
    let typed = json!({ "properties": { "meta": { "type": "object" } } });
    let api = Wrapped::new(&one("POST /x", with_body("multipart/related", typed)));
    let seen = api.sent("op", json!({ "meta": file })).await;
    assert_has(
        seen.header("content-type").unwrap(),
        &["multipart/related; boundary="],
    );
    assert_has(seen.text(), &[&file.to_string()]);
}
