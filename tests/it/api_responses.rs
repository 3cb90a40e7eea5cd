//! What a wrapped call makes of the API's answer, or of its silence.

use serde_json::{Value, json};

use crate::api_support::{Answer, KEY, Mock, Wrapped, assert_has, http, ok_json, one, openapi};

fn description() -> Value {
    let declared = json!({ "200": { "content": { "application/json": { "schema": { "type": "integer" } } } } });
    openapi(
        json!({ "/x": { "get": { "operationId": "read", "responses": declared }, "post": { "operationId": "write" } } }),
    )
}

fn api() -> Wrapped {
    Wrapped::new(&description())
}

impl Wrapped {
    /// The MCP result of a read that is given `answer`.
    async fn given(&self, answer: Answer, arguments: Value) -> Value {
        self.upstream.script([answer]);
        self.server.call("read", arguments).await
    }

    async fn shaped(&self, answer: Answer) -> Value {
        self.invoked("read", json!({}), answer).await
    }
}

#[tokio::test]
async fn an_answer_without_a_body_says_so() {
    let api = api();
    let empty = api.shaped(http("204 No Content", "")).await;
    assert_eq!(
        empty,
        json!({ "status": 204, "note": "204 No Content. The response has no body." })
    );
    let created = api.shaped(http("201 Created\nLocation: /x/7", "")).await;
    assert_eq!(
        (&created["status"], &created["headers"]),
        (&json!(201), &json!({ "location": "/x/7" }))
    );
}

#[tokio::test]
async fn json_is_returned_digit_for_digit_whatever_its_declared_schema() {
    let api = api();
    assert_eq!(api.server.menu().await[0].get("outputSchema"), None);
    let result = api
        .given(
            ok_json(
                "\u{feff}[9007199254740993,\n 123456789012345678901234567890, 1.10, \"a \\\" b\"]",
            ),
            json!({}),
        )
        .await;
    assert_eq!(
        result["content"][0]["text"],
        r#"{"status":200,"body":[9007199254740993,123456789012345678901234567890,1.10,"a \" b"]}"#
    );
    assert_eq!(result.get("structuredContent"), None);
    assert_eq!(
        api.given(ok_json("{oops"), json!({})).await["content"][0]["text"],
        "{oops"
    );
}

#[tokio::test]
async fn text_images_and_other_files_each_come_as_what_they_are() {
    let api = api();
    let content = async |media_type: &str, body: &[u8]| {
        api.given(
            http(&format!("200 OK\nContent-Type: {media_type}"), body),
            json!({}),
        )
        .await["content"]
            .take()
    };
    assert_eq!(
        content("Text/Plain ; charset=\"ISO-8859-1\";", b"caf\xe9").await,
        json!([{ "type": "text", "text": "café" }])
    );
    assert_eq!(
        content("image/png; charset=latin1", b"\x89PNG").await,
        json!([{ "type": "image", "data": "iVBORw==", "mimeType": "image/png" }])
    );
    let pdf = &content("application/pdf", b"%PDF-1").await[0]["resource"];
    assert_eq!(
        (&pdf["blob"], &pdf["mimeType"]),
        (&json!("JVBERi0x"), &json!("application/pdf"))
    );
    assert_has(
        content("application/zip", &vec![0; 800_000])
            .await
            .to_string(),
        &["800000 bytes", "left out"],
    );
    let long = content("text/csv", "é".repeat(90_000).as_bytes()).await;
    assert!(long.to_string().chars().count() < 25_000);
    assert_has(long[1]["text"].to_string(), &["of 90000 characters"]);
}

#[tokio::test]
async fn a_large_answer_is_cut_to_a_page_of_valid_json() {
    let api = api();
    let items: Vec<_> = (0..10_000)
        .map(|id| json!({ "id": id, "text": "é".repeat(250) }))
        .collect();
    let result = api
        .given(
            ok_json(json!({ "items": items, "next": "cursor-2" })),
            json!({}),
        )
        .await;
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!((20_000..=25_000).contains(&text.chars().count()));
    let page: Value = serde_json::from_str(text).unwrap();
    let shown = page["body"]["items"].as_array().unwrap();
    assert_eq!(
        (&shown[..], &page["body"]["next"]),
        (&items[..shown.len()], &json!("cursor-2"))
    );
    assert_has(
        page["note"].to_string(),
        &[
            &format!("body.items shows the first {} of 10000 items", shown.len()),
            "response_fields",
        ],
    );
}

#[tokio::test]
async fn fields_are_selected_through_lists_and_a_wrong_guess_is_explained() {
    let api = api();
    let body = json!({ "items": [{ "id": 1, "by": { "name": "a", "age": 2 } }, { "id": 2, "by": null }], "total": 2, "a.b": 3 });
    let select = async |fields: Value| {
        api.invoked("read", json!({ "response_fields": fields }), ok_json(&body))
            .await
    };
    let selected = select(json!(["items[].by.name", "body.total", "a.b"])).await;
    assert_eq!(
        selected,
        json!({ "status": 200, "body": { "items": [{ "by": { "name": "a" } }, { "by": null }], "total": 2, "a.b": 3 } })
    );
    assert_has(
        select(json!(["id"])).await["note"].to_string(),
        &["No field matches id", "items.id"],
    );
}

#[tokio::test]
async fn paging_headers_are_in_the_result_and_cookies_are_not() {
    let head = "200 OK\nContent-Type: application/json\nLink: </x?p=2>; rel=next\nLink: </x?p=9>; rel=last\nX-Total-Count: 88\nRetry-After: 3\nSet-Cookie: s=1\nETag: \"v7\"";
    assert_eq!(
        api().shaped(http(head, "[]")).await["headers"],
        json!({ "etag": "\"v7\"", "link": "</x?p=2>; rel=next, </x?p=9>; rel=last", "retry-after": "3", "x-total-count": "88" })
    );
}

#[tokio::test]
async fn a_read_is_retried_a_few_times() {
    let api = api();
    api.upstream.script([
        http("503 Busy", ""),
        Answer::HangUp,
        http("429 Slow", ""),
        ok_json(7),
    ]);
    assert_eq!(api.server.invoke("read", json!({})).await.1["body"], 7);
    assert_eq!(api.upstream.seen().len(), 4);

    api.upstream
        .script((0..9).map(|_| http("500 Oops", "the disk is full")));
    assert_has(
        api.failure("read", json!({})).await,
        &["500", "the disk is full"],
    );
    assert_eq!(api.upstream.seen().len(), 4);

    api.upstream
        .script([http("404 Not Found", r#"{ "why": "gone" }"#)]);
    assert_has(
        api.failure("read", json!({})).await,
        &[r#"404 Not Found: {"why":"gone"}"#],
    );
    assert_eq!(api.upstream.seen().len(), 1);
}

#[tokio::test]
async fn retry_after_is_waited_for_unless_it_is_past_the_deadline() {
    let api = api();
    api.upstream.script([http("429 Slow\nRetry-After: 1", "")]);
    let started = std::time::Instant::now();
    assert_eq!(api.server.invoke("read", json!({})).await.0, 200);
    assert!(started.elapsed().as_secs() >= 1);
    assert_eq!(api.upstream.seen().len(), 2);

    for later in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        api.upstream
            .script([http(&format!("429 Slow\nRetry-After: {later}"), "")]);
        assert_has(
            api.failure("read", json!({})).await,
            &["429", &format!("retry-after: {later}")],
        );
        assert_eq!(api.upstream.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_write_is_never_retried_and_owns_up_to_doubt() {
    let api = Wrapped::with(
        &description(),
        &["--allow-writes", "--tool-timeout-ms", "2000"],
    );
    for (answer, is_in_doubt) in [
        (http("429 Slow", ""), false),
        (http("502 Bad", ""), true),
        (Answer::HangUp, true),
        (Answer::Never, true),
    ] {
        api.upstream.script([answer]);
        let message = api.failure("write", json!({})).await;
        assert_eq!(
            message.contains("may have taken effect"),
            is_in_doubt,
            "{message}"
        );
        assert_eq!(api.upstream.seen().len(), 1);
    }
}

#[tokio::test]
async fn redirects_are_followed_within_the_origin_only() {
    let (api, elsewhere) = (api(), Mock::start());
    let redirect = |status: &str, to: &str| http(&format!("{status} Moved\nLocation: {to}"), "");
    for (tool, status, second) in [
        ("read", "301", "GET /y"),
        ("write", "307", "POST /y"),
        ("write", "303", "GET /y"),
    ] {
        api.upstream.script([redirect(status, "y")]);
        let (_, result) = api.server.invoke(tool, json!({})).await;
        let note = result["note"].as_str().unwrap();
        assert_has(note, &[&format!("redirected to {}/y", api.upstream.url)]);
        assert_eq!(note.contains("may not have happened"), tool == "write");
        let seen = api.upstream.seen().remove(1);
        assert_eq!(
            (&*seen.line, seen.header("authorization")),
            (second, Some(&*format!("Bearer {KEY}")))
        );
    }
    api.upstream.script([redirect("302", &elsewhere.url)]);
    assert_has(
        api.failure("read", json!({})).await,
        &["not followed", &elsewhere.url],
    );
    assert!(elsewhere.seen().is_empty());

    // As a GET it would look like a write that worked.
    for status in ["301", "302"] {
        api.upstream.script([redirect(status, "/login")]);
        assert_has(
            api.failure("write", json!({})).await,
            &["redirected to /login", "may not have happened"],
        );
    }
    api.upstream.script((0..20).map(|_| redirect("302", "/x")));
    assert_has(api.failure("read", json!({})).await, &["not followed"]);
}

#[tokio::test]
async fn an_echoed_key_is_redacted_in_results_and_logs() {
    let mut description = description();
    description["components"]["securitySchemes"] =
        json!({ "key": { "type": "apiKey", "in": "query", "name": "key" } });
    let api = Wrapped::with(&description, &["--allow-writes", "--api-key-env", "KEY"]);
    let head = "200 OK\nContent-Type: application/json\nLink: </x?key=s3cr3t%2Fkey%2B0123456789>";
    let echoed = api
        .shaped(http(head, r#"{"key":"s3cr3t\/key+0123456789"}"#))
        .await;
    assert_eq!(
        echoed,
        json!({ "status": 200, "headers": { "link": "</x?key=[redacted]>" }, "note": "A credential in the answer is shown as [redacted].", "body": { "key": "[redacted]" } })
    );

    api.upstream
        .script([http("401 No", format!("bad key {KEY}")), Answer::HangUp]);
    assert_has(
        api.failure("write", json!({})).await,
        &["bad key [redacted]", "query `key`"],
    );
    assert!(!api.failure("write", json!({})).await.contains("s3cr3t"));
    api.server.process.log_line("write");
    assert!(!api.server.process.log().contains("s3cr3t"));
}

#[tokio::test]
async fn an_answer_past_the_limit_is_refused() {
    let api = api();
    api.upstream.script([Answer::Raw(
        b"HTTP/1.1 200 OK\r\nContent-Length: 900000000\r\n\r\n".to_vec(),
    )]);
    assert_has(api.failure("read", json!({})).await, &["more than 64 MB"]);
}

#[tokio::test]
async fn calls_share_a_connection_and_are_counted() {
    let api = Wrapped::with(&description(), &["--workers", "1"]);
    for _ in 0..5 {
        assert_eq!(api.sent("read", json!({})).await.connection, 0);
    }
    let metrics = api
        .server
        .get("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(
        metrics
            .lines()
            .any(|line| line.contains(r#"api="upstream""#) && line.ends_with(" 5")),
        "{metrics}"
    );
}

#[tokio::test]
async fn every_declared_header_is_shown_but_for_credentials() {
    let headers =
        json!({ "X-Shard": {}, "X-Page-Token": {}, "X-Auth-Token": {}, "Set-Cookie": {} });
    let api = Wrapped::new(&one(
        "GET /x",
        json!({ "responses": { "default": { "headers": headers } } }),
    ));
    let head =
        "200 OK\nX-Shard: 7\nX-Page-Token: p2\nX-Auth-Token: hush\nSet-Cookie: s=hush\nX-Other: 1";
    let result = api.invoked("op", json!({}), http(head, "[]")).await;
    assert_eq!(
        result["headers"],
        json!({ "x-page-token": "p2", "x-shard": "7" })
    );
    assert_has(result["note"].to_string(), &["x-auth-token", "set-cookie"]);
    assert!(!result.to_string().contains("hush"));
}

#[tokio::test]
async fn a_compressed_answer_is_whole_or_an_error() {
    use std::io::Read;
    let mut members = Vec::new();
    for half in ["[1,", "2]"] {
        let mut gzip = flate2::read::GzEncoder::new(half.as_bytes(), flate2::Compression::fast());
        gzip.read_to_end(&mut members).unwrap();
    }
    let (api, head) = (api(), "200 OK\nContent-Encoding: gzip");
    assert_eq!(
        api.shaped(http(head, &members)).await["body"],
        json!([1, 2])
    );
    for (head, body) in [
        (head, &members[..members.len() - 5]),
        ("200 OK\nContent-Encoding: zstd", &members),
    ] {
        assert_eq!(
            api.invoked("write", json!({}), http(head, body)).await["error"],
            "upstream_error"
        );
    }
}

#[tokio::test]
async fn the_apis_own_failure_is_not_counted_as_a_refusal() {
    let api = Wrapped::with(
        &description(),
        &["--allow-writes", "--tool-timeout-ms", "1000"],
    );
    for (answer, status, outcome) in [
        (http("409 Taken", ""), 422, "refused"),
        (http("500 Oops", ""), 502, "upstream_error"),
        (Answer::Never, 504, "upstream_timeout"),
    ] {
        api.upstream.script([answer]);
        let (code, result) = api.server.invoke("write", json!({})).await;
        assert_eq!((code, &result["error"]), (status, &json!(outcome)));
        api.server.process.log_line(outcome);
        let metrics = api.server.get("/metrics").send().await.unwrap();
        assert_has(
            metrics.text().await.unwrap(),
            &[&format!("outcome=\"{outcome}\"}} 1")],
        );
    }
}

/// The offset that a result's note gives for its next part.
fn next_offset(note: &str, argument: &str) -> Option<u64> {
    let digits = note.split_once(&format!(" {argument}="))?.1;
    digits
        .split(|it: char| !it.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[tokio::test]
async fn following_the_offset_gives_every_item_and_character_once() {
    let api = api();
    let items: Vec<_> = (0..300)
        .map(|id| json!({ "id": id, "text": "é".repeat(200) }))
        .collect();
    let log = "line \"é\"\n".repeat(9_000);
    let body = json!({ "next": "c2", "items": items, "job": { "id": 1, "log": log } });
    for (tool, argument) in [("read", "offset"), ("write", "response_offset")] {
        let (mut listed, mut logged, mut offset) = (Vec::new(), String::new(), Some(0));
        while let Some(at) = offset {
            let page = api
                .invoked(tool, json!({ argument: at }), ok_json(&body))
                .await;
            assert!(page.to_string().chars().count() <= 25_000);
            listed.extend(
                page["body"]["items"]
                    .as_array()
                    .cloned()
                    .unwrap_or_default(),
            );
            logged += page["body"]["job"]["log"].as_str().unwrap_or_default();
            let note = page["note"].as_str().unwrap();
            offset = next_offset(note, argument);
            assert_eq!(
                note.contains("before you follow a next link"),
                offset.is_some()
            );
            assert_eq!(
                note.contains("sends the request again"),
                offset.is_some() && tool == "write"
            );
        }
        assert!(listed == items && logged == log);
    }

    let (mut text, mut offset) = (String::new(), Some(0));
    while let Some(at) = offset {
        let page = api
            .given(
                http("200 OK\nContent-Type: text/plain", &log),
                json!({ "offset": at }),
            )
            .await;
        text += page["content"][0]["text"].as_str().unwrap();
        offset = next_offset(page["content"][1]["text"].as_str().unwrap(), "offset");
    }
    assert!(text == log);

    let past = api
        .invoked("read", json!({ "offset": 2 }), ok_json("[1,2]"))
        .await;
    assert_has(past["message"].to_string(), &["offset: is past the end"]);
    for arguments in [
        json!({ "response_offset": 5 }),
        json!({ "response_fields": ["uuid"] }),
    ] {
        assert_eq!(
            api.invoked("write", arguments, ok_json(r#"{"id":7}"#))
                .await["body"]["id"],
            7
        );
    }
    let long_refusal = || http("400 Bad", "x".repeat(4_000) + "the cause");
    let first = api.invoked("read", json!({}), long_refusal()).await;
    let offset = next_offset(first["message"].as_str().unwrap(), "offset");
    let rest = api
        .invoked("read", json!({ "offset": offset }), long_refusal())
        .await;
    assert_has(rest["message"].to_string(), &["the cause"]);
}
