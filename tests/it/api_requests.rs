//! What a wrapped call puts on the wire.

use serde_json::{Value, json};

use crate::api_support::{KEY, Wrapped, assert_has, one, openapi, with_body};
use crate::support::answer;

#[tokio::test]
async fn a_path_value_is_one_segment() {
    let api = Wrapped::new(&one("GET /files/{name}/raw", json!({})));
    for (name, sent) in [
        ("a b?x#y%é", "a%20b%3Fx%23y%25%C3%A9"),
        ("docs/a.md", "docs%2Fa.md"),
        ("%2e%2e", "%252e%252e"),
        ("{name}", "%7Bname%7D"),
    ] {
        assert_eq!(
            api.sent("op", json!({ "name": name })).await.line,
            format!("GET /files/{sent}/raw")
        );
    }
}

#[tokio::test]
async fn a_path_value_cannot_climb_to_another_resource() {
    let api = Wrapped::new(&one("DELETE /users/u1/keys/{k}", json!({})));
    for k in ["", ".", "..", "a/../b", "../x", r"..\x", "/", "./"] {
        assert_has(api.refused("op", json!({ "k": k })).await, &["k: ", "path"]);
    }
    assert_eq!(
        api.sent("op", json!({ "k": "a..b" })).await.line,
        "DELETE /users/u1/keys/a..b"
    );
}

#[tokio::test]
async fn lists_and_objects_follow_style_and_explode() {
    let (list, object) = (json!(["a,1", "b"]), json!({ "R": 1, "G": "x y" }));
    let cases = [
        ("path", "simple", false, "/a%2C1,b", "/R,1,G,x%20y"),
        ("path", "simple", true, "/a%2C1,b", "/R=1,G=x%20y"),
        ("path", "label", false, "/.a%2C1,b", "/.R,1,G,x%20y"),
        ("path", "label", true, "/.a%2C1.b", "/.R=1.G=x%20y"),
        ("path", "matrix", false, "/;p=a%2C1,b", "/;p=R,1,G,x%20y"),
        ("path", "matrix", true, "/;p=a%2C1;p=b", "/;R=1;G=x%20y"),
        ("query", "form", false, "?p=a%2C1,b", "?p=R,1,G,x%20y"),
        ("query", "form", true, "?p=a%2C1&p=b", "?R=1&G=x%20y"),
        (
            "query",
            "spaceDelimited",
            false,
            "?p=a%2C1%20b",
            "?p=R%201%20G%20x%20y",
        ),
        (
            "query",
            "pipeDelimited",
            false,
            "?p=a%2C1|b",
            "?p=R|1|G|x%20y",
        ),
        (
            "query",
            "deepObject",
            true,
            "?p[0]=a%2C1&p[1]=b",
            "?p[R]=1&p[G]=x%20y",
        ),
        ("header", "simple", false, "a,1,b", "R,1,G,x y"),
        ("header", "simple", true, "a,1,b", "R=1,G=x y"),
        ("cookie", "form", false, "p=a%2C1,b", "p=R,1,G,x%20y"),
        ("cookie", "form", true, "p=a%2C1; p=b", "R=1; G=x%20y"),
    ];
    let paths = cases.iter().enumerate().map(|(index, (place, style, explode, ..))| {
        let parameter = json!({ "name": "p", "in": place, "style": style, "explode": explode, "schema": {} });
        let path = format!("/{index}{}", if *place == "path" { "/{p}" } else { "" });
        (path, json!({ "get": { "operationId": format!("op{index}"), "parameters": [parameter] } }))
    });
    let api = Wrapped::new(&openapi(paths.collect()));
    for (index, (place, style, _, of_list, of_object)) in cases.into_iter().enumerate() {
        for (value, expected) in [(&list, of_list), (&object, of_object)] {
            let seen = api.sent(&format!("op{index}"), json!({ "p": value })).await;
            let sent = match place {
                "header" => seen.header("p"),
                "cookie" => seen.header("cookie"),
                _ => seen.line.strip_prefix(&format!("GET /{index}")),
            };
            assert_eq!(sent, Some(expected), "{place} {style}");
        }
    }
}

fn swagger(method: &str, operation: Value) -> Value {
    let paths = one(&format!("{method} /x"), operation)["paths"].take();
    json!({ "swagger": "2.0", "host": "api.invalid", "basePath": "/ignored", "paths": paths })
}

#[tokio::test]
async fn swagger_lists_follow_collection_format() {
    let list = |name: &str| json!({ "name": name, "in": "query", "type": "array", "items": { "type": "string" }, "collectionFormat": name });
    let mut parameters = ["csv", "ssv", "tsv", "pipes", "multi", "unsaid"].map(list);
    parameters[5]
        .as_object_mut()
        .unwrap()
        .remove("collectionFormat");
    let api = Wrapped::new(&swagger("GET", json!({ "parameters": parameters })));
    let arguments = parameters
        .iter()
        .map(|parameter| (parameter["name"].as_str().unwrap(), json!(["a,1", "b"])));
    assert_eq!(
        api.sent("op", arguments.collect()).await.line,
        "GET /x?csv=a%2C1,b&ssv=a%2C1%20b&tsv=a%2C1%09b&pipes=a%2C1|b&multi=a%2C1&multi=b&unsaid=a%2C1,b"
    );
}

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
        "name=a%26b%3Dc&meta[k]=v&meta[a%26][b][0][c]=1&plain=%7B%22k%22%3A1%7D&tags=1&tags=2"
    );
}

#[tokio::test]
async fn json_reserved_and_awkwardly_named_parameters_arrive_as_declared() {
    let parameters = json!([
        { "name": "$filter", "in": "query", "content": { "application/json": { "schema": { "type": "object" } } } },
        { "name": "to", "in": "query", "allowReserved": true, "schema": { "type": "string" } },
        { "name": "page[size]", "in": "query", "schema": { "type": "integer", "default": 5 } },
    ]);
    let api = Wrapped::new(&one(
        "GET /x?kind=fixed",
        json!({ "parameters": parameters }),
    ));
    let seen = api
        .sent(
            "op",
            json!({ "filter": { "a": 1 }, "to": "a/b:c?d,e&f#g", "page_size": 2 }),
        )
        .await;
    assert_eq!(
        seen.line,
        "GET /x?kind=fixed&$filter=%7B%22a%22%3A1%7D&to=a/b:c?d,e%26f%23g&page[size]=2"
    );
    assert_eq!(api.sent("op", json!({})).await.line, "GET /x?kind=fixed");
}

#[tokio::test]
async fn a_value_cannot_add_a_header_or_a_cookie() {
    let parameters = json!([{ "name": "X-Note", "in": "header" }, { "name": "c", "in": "cookie" }]);
    let api = Wrapped::new(&one("GET /x", json!({ "parameters": parameters })));
    assert_has(
        api.refused("op", json!({ "X-Note": "a\r\nX-Admin: 1" }))
            .await,
        &["X-Note: ", "line break"],
    );
    assert_eq!(
        api.sent("op", json!({ "c": "a; admin=1\n" }))
            .await
            .header("cookie"),
        Some("c=a%3B%20admin=1%0A")
    );
}

#[tokio::test]
async fn the_configured_credential_is_no_argument_and_cannot_be_overridden() {
    let parameters = json!([
        { "name": "Authorization", "in": "header", "required": true },
        { "name": "api_key", "in": "query", "required": true },
        { "name": "extra", "in": "query", "schema": { "type": "object" } },
    ]);
    let mut description = one("GET /x", json!({ "parameters": parameters }));
    description["components"] = json!({ "securitySchemes": { "key": { "type": "apiKey", "in": "query", "name": "api_key" } } });
    let api = Wrapped::new(&description);
    assert_eq!(api.arguments("op").await, ["extra"]);
    let seen = api
        .sent("op", json!({ "extra": { "api_key": "mine", "a": 1 } }))
        .await;
    assert_eq!(seen.line, "GET /x?a=1&api_key=s3cr3t%2Fkey%2B0123456789");
}

#[tokio::test]
async fn the_credential_goes_where_each_operation_says() {
    let secured =
        |scheme: &str| json!({ "get": { "operationId": scheme, "security": [{ scheme: [] }] } });
    let mut description = openapi(
        ["header", "cookie", "basic", "oauth"]
            .map(|scheme| (format!("/{scheme}"), secured(scheme)))
            .into_iter()
            .collect(),
    );
    description["components"]["securitySchemes"] = json!({
        "header": { "type": "apiKey", "in": "header", "name": "X-Key" },
        "cookie": { "type": "apiKey", "in": "cookie", "name": "sid" },
        "basic": { "type": "http", "scheme": "Basic" },
        "oauth": { "type": "oauth2" },
    });
    let api = Wrapped::new(&description);
    for (tool, header, value) in [
        ("header", "x-key", KEY.to_owned()),
        ("cookie", "cookie", format!("sid={KEY}")),
        (
            "basic",
            "authorization",
            "Basic czNjcjN0L2tleSswMTIzNDU2Nzg5Og==".to_owned(),
        ),
        ("oauth", "authorization", format!("Bearer {KEY}")),
    ] {
        let seen = api.sent(tool, json!({})).await;
        assert_eq!(seen.header(header), Some(&*value));
        assert_eq!(
            seen.header("authorization").is_some(),
            header == "authorization"
        );
    }
}

#[tokio::test]
async fn only_the_trace_of_the_callers_request_goes_upstream() {
    let api = Wrapped::start(|folder, upstream, command| {
        command
            .arg("--openapi")
            .arg(folder.write("api.json", one("GET /x", json!({})).to_string()));
        command.args(["--base-url", &format!("{}/v2/", upstream.url)]);
        command
            .env("MCP_API_KEY", "the-callers-own-token-0123456789")
            .env("API_KEY", KEY);
    });
    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let request = api
        .server
        .post("/invoke/op")
        .bearer_auth("the-callers-own-token-0123456789");
    assert_eq!(
        answer(request.header("traceparent", trace).header("cookie", "a=b"))
            .await
            .0,
        200
    );
    let seen = api.upstream.seen().remove(0);
    assert_eq!(seen.line, "GET /v2/x");
    assert_eq!(
        [
            seen.header("authorization"),
            seen.header("cookie"),
            seen.header("traceparent")
        ],
        [None, None, Some(trace)]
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
async fn read_only_fields_are_neither_shown_nor_required() {
    let schema = tasks().schema("op").await;
    assert_eq!(
        (&schema["properties"]["id"], &schema["required"]),
        (&Value::Null, &json!(["title"]))
    );
    assert_eq!(
        schema["properties"]["owner"],
        json!({ "type": "object", "properties": { "team": { "type": "integer" } } })
    );
}

#[tokio::test]
async fn null_is_sent_where_it_is_allowed_and_large_integers_are_exact() {
    let api = tasks();
    let seen = api.sent("op", json!({ "title": "", "size": null, "due": null, "state": null, "owner": { "team": null } })).await;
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
            json!({ "size": "big", "state": "closed", "deu": "2027-01-01" }),
        )
        .await;
    assert_has(
        message,
        &["title: is required", "size: ", "state: ", "`due`"],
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
async fn openapi_3_2_methods_and_whole_queries_are_served() {
    let query = json!({ "name": "q", "in": "querystring", "content": { "application/x-www-form-urlencoded": { "schema": { "type": "object" } } } });
    let item = json!({ "query": with_body("application/json", json!({ "properties": { "a": {} } })), "additionalOperations": { "COPY": { "parameters": [query] } } });
    let api = Wrapped::new(&openapi(json!({ "/x": item })));
    let seen = api.sent("query_x", json!({ "a": 1 })).await;
    assert_eq!((&*seen.line, &*seen.text()), ("QUERY /x", r#"{"a":1}"#));
    assert_eq!(
        api.sent("copy_x", json!({ "q": { "to": "y z" } }))
            .await
            .line,
        "COPY /x?to=y%20z"
    );
}
