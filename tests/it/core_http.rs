//! The menu, `/invoke`, and the guards in front of them.

use reqwest::Method;
use serde_json::json;

use crate::core_client::testbed;
use crate::support::{Server, answer, example, rpc, toolrack};

#[tokio::test]
async fn greets_and_reverses() {
    let server = Server::start(&mut toolrack());
    let as_curl = server
        .post("/invoke/greeter")
        .header("Content-Type", "application/x-www-form-urlencoded");
    assert_eq!(
        answer(as_curl.body(r#"{"name":"Ada"}"#)).await,
        (200, json!({ "message": "Hello, Ada!" }))
    );

    let (status, refusal) = server.invoke("greeter", json!({ "name": "" })).await;
    assert_eq!((status, &refusal["error"]), (400, &json!("invalid_input")));
    assert_eq!(
        refusal["issues"],
        json!([{ "path": "name", "message": "must not be empty" }])
    );

    let long = "ab".repeat(200_000);
    for (text, reversed) in [
        ("abc", "cba"),
        ("e\u{301}🇳🇴👨‍👩‍👧x", "x👨‍👩‍👧🇳🇴e\u{301}"),
        (&long, &"ba".repeat(200_000)),
    ] {
        assert_eq!(
            server
                .invoke("reverseText", json!({ "text": text }))
                .await
                .1,
            json!({ "reversedText": reversed })
        );
    }
}

#[tokio::test]
async fn the_menu_is_sorted_and_has_an_etag_that_follows_it() {
    let server = testbed();
    assert!(server.tool_names().await.is_sorted());
    let first = server.get("/mcp").send().await.unwrap();
    assert_eq!(first.headers()["vary"], "Accept");
    let again = || {
        answer(
            server
                .get("/mcp")
                .header("If-None-Match", &first.headers()["etag"]),
        )
    };
    assert_eq!(again().await.0, 304);
    server.invoke("toggle", json!({})).await;
    assert_eq!(again().await.0, 200);
}

#[tokio::test]
async fn each_failure_has_its_status_and_code() {
    let server = Server::start(
        example("testbed")
            .env("MCP_MAX_REQUEST_BYTES", "30000")
            .env("MCP_TOOL_TIMEOUT_MS", "300"),
    );
    let deep = format!(
        r#"{{"anything":{}{}}}"#,
        "[".repeat(10_000),
        "]".repeat(10_000)
    );
    let post = |tool: &str| server.post(&format!("/invoke/{tool}"));
    for (request, status, code) in [
        (post("flat").body("{oops"), 400, "invalid_json"),
        (
            post("flat").body(b"{\"note\":\"\xff\"}".to_vec()),
            400,
            "invalid_json",
        ),
        (post("nested").body(deep), 400, "invalid_json"),
        (post("flat").body("[1]"), 400, "invalid_input"),
        (post("nope"), 404, "unknown_tool"),
        (server.get("/nope"), 404, "not_found"),
        (server.get("/invoke/flat"), 405, "method_not_allowed"),
        (
            server.request(Method::PUT, "/mcp"),
            405,
            "method_not_allowed",
        ),
        (post("flat").body(" ".repeat(30_001)), 413, "too_large"),
        (
            post("flat")
                .header("Transfer-Encoding", "chunked")
                .body(" ".repeat(40_000)),
            413,
            "too_large",
        ),
        (
            post("flat").header("Content-Encoding", "gzip"),
            415,
            "unsupported_encoding",
        ),
        (post("fail").body(r#"{"how":"refusal"}"#), 422, "refused"),
        (
            post("cancel").body(r#"{"order":"1"}"#),
            422,
            "input_required",
        ),
        (
            post("fail").body(r#"{"how":"error"}"#),
            500,
            "internal_error",
        ),
        (post("sleep").body(r#"{"ms":60000}"#), 504, "timeout"),
    ] {
        let (got, body) = answer(request).await;
        assert_eq!(
            (got, body["error"].as_str()),
            (status, Some(code)),
            "{body}"
        );
        assert!(
            body["message"]
                .as_str()
                .is_some_and(|message| message.len() > 10)
        );
    }
    let (_, unknown) = server.invoke("Nestd", json!({})).await;
    assert!(
        unknown["message"]
            .as_str()
            .unwrap()
            .contains("Did you mean `nested`?")
    );
}

#[tokio::test]
async fn an_unexpected_failure_is_logged_under_a_reference_and_hidden() {
    let server = testbed();
    for (how, detail) in [
        ("error", "the secret"),
        ("panic", "the secret"),
        ("blocking_panic", "the secret"),
        ("missing_state", "no shared state of type"),
        ("recursion", "too deeply"),
    ] {
        let (status, body) = server.invoke("fail", json!({ "how": how })).await;
        let message = body["message"].as_str().unwrap();
        assert!(status == 500 && !message.contains(detail), "{body}");
        let reference = message.trim_end_matches('.').rsplit(' ').next().unwrap();
        assert!(server.process.log_line(reference).contains(detail));
    }
    assert!(!server.process.log().contains("\nINFO forged"));
    assert_eq!(answer(server.get("/health")).await.0, 200);
}

#[tokio::test]
async fn a_call_is_one_log_line_without_its_arguments() {
    let server = Server::start(&mut toolrack());
    server
        .invoke("greeter", json!({ "name": "Confidential" }))
        .await;
    assert!(
        server
            .process
            .log_line("tool=greeter")
            .contains("outcome=ok ms=")
    );
    assert!(!server.process.log().contains("Confidential"));

    let quiet = Server::start(example("testbed").env("RUST_LOG", "warn"));
    quiet.invoke("plain", json!({})).await;
    quiet.invoke("fail", json!({ "how": "error" })).await;
    quiet.process.log_line("the secret");
    assert!(!quiet.process.log().contains("outcome="));
}

#[tokio::test]
async fn the_api_key_guards_whatever_lists_or_runs() {
    for variable in ["MCP_API_KEY", "SIMPLE_MCP_API_KEY"] {
        let server = Server::start(toolrack().env(variable, "sesame"));
        let guarded = || {
            [
                server.get("/mcp"),
                server.get("/").header("Accept", "application/json"),
                server.get("/openapi.json"),
                server.get("/metrics"),
                server.post("/invoke/greeter").body(r#"{"name":"Ada"}"#),
                server.post("/mcp").json(&rpc(1, "tools/list", json!({}))),
                server.post("/").json(&rpc(1, "tools/list", json!({}))),
            ]
        };
        let with_wrong_key = guarded().map(|request| request.bearer_auth("sesam"));
        for request in guarded().into_iter().chain(with_wrong_key) {
            let (status, body) = answer(request).await;
            assert_eq!((status, &body["error"]), (401, &json!("unauthorized")));
        }
        for request in guarded() {
            assert_eq!(
                request
                    .header("Authorization", "bearer sesame")
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
        assert_eq!(answer(server.get("/health")).await.0, 200);
        let (status, body) = answer(server.get("/.well-known/oauth-protected-resource")).await;
        assert!(status == 404 && body["error"].is_string());
        assert!(!server.process.log().contains("sesame"));
    }
}

#[tokio::test]
async fn a_web_page_cannot_drive_the_server_unless_it_is_listed() {
    let server = Server::start(
        toolrack()
            .env("MCP_ALLOWED_ORIGINS", "https://App.example/")
            .env("MCP_ALLOWED_HOSTS", "mcp.localhost,host.docker.internal:80"),
    );
    for path in ["/", "/mcp", "/health", "/invoke/greeter"] {
        for (header, value, setting) in [
            ("Host", "evil.example:8080", "MCP_ALLOWED_HOSTS"),
            ("Host", "localhost.evil.example", "MCP_ALLOWED_HOSTS"),
            ("Origin", "https://evil.example", "MCP_ALLOWED_ORIGINS"),
            ("Origin", "http://localhost:3", "MCP_ALLOWED_ORIGINS"),
            ("Origin", "null", "MCP_ALLOWED_ORIGINS"),
        ] {
            let (status, body) = answer(server.get(path).header(header, value)).await;
            assert!(
                status == 403 && body["message"].as_str().unwrap().contains(setting),
                "{value}: {body}"
            );
        }
    }
    for host in [
        "LOCALHOST:1",
        "[::1]:1",
        "MCP.localhost:443",
        "host.docker.internal",
    ] {
        assert_eq!(
            answer(server.get("/mcp").header("Host", host)).await.0,
            200,
            "{host}"
        );
    }
    let own = server
        .get("/mcp")
        .header("Origin", &server.url)
        .send()
        .await
        .unwrap();
    assert!(own.status() == 200 && !own.headers().contains_key("access-control-allow-origin"));

    let preflight = (server.request(Method::OPTIONS, "/mcp"))
        .header("Origin", "https://app.example")
        .header("Access-Control-Request-Method", "POST")
        .header("Access-Control-Request-Headers", "mcp-method");
    let granted = preflight.send().await.unwrap();
    assert_eq!(
        granted.headers()["access-control-allow-origin"],
        "https://app.example"
    );
    assert_eq!(
        granted.headers()["access-control-allow-headers"],
        "mcp-method"
    );
}

#[tokio::test]
async fn a_tunnel_needs_a_key() {
    let open = Server::start(&mut toolrack());
    for (header, value) in [
        ("Host", "a.tunnel.example"),
        ("Forwarded", "for=127.0.0.2"),
        ("X-Forwarded-Proto", "https"),
        ("CF-Connecting-IP", "127.0.0.2"),
        ("X-Real-IP", "127.0.0.2"),
        ("Via", "1.1 proxy"),
    ] {
        let (status, body) = answer(open.get("/mcp").header(header, value)).await;
        let message = body["message"].as_str().unwrap();
        assert!(
            status == 403
                && message.contains("MCP_API_KEY")
                && message.contains("MCP_ALLOWED_HOSTS"),
            "{header}: {body}"
        );
    }

    let tunnelled = |host: &str| {
        let mut command = toolrack();
        command.env("MCP_ALLOWED_HOSTS", format!("localhost, {host}"));
        command
    };
    for host in ["a.tunnel.example", "localhost.example", "192.0.2.1"] {
        assert!(crate::support::failure_of(&mut tunnelled(host)).contains("MCP_API_KEY"));
    }
    let keyed = Server::start(tunnelled("a.tunnel.example").env("MCP_API_KEY", "k"));
    let request = keyed
        .get("/mcp")
        .header("Host", "a.tunnel.example")
        .header("Via", "1.1 proxy");
    let (status, menu) = answer(request.bearer_auth("k")).await;
    assert!(status == 200 && !menu.to_string().contains("read_text_file"));
}
