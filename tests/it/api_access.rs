//! Where a call and its credential go, and how a description is fetched.

use serde_json::{Value, json};

use crate::api_support::{Folder, KEY, Mock, Wrapped, assert_has, http, ok_json, one, openapi};
use crate::support::{failure_of, toolrack};

fn with_schemes(mut description: Value, schemes: Value) -> Value {
    description["components"]["securitySchemes"] = schemes;
    description
}

/// An API at `main` whose first operation is served at `other`.
fn two_servers(main: &str, other: &str) -> Value {
    let mut description = openapi(json!({
        "/upload": { "get": { "operationId": "upload", "servers": [{ "url": other }] } },
        "/new": { "get": { "operationId": "new", "servers": [{ "url": format!("{main}/v2") }] } },
        "/open": { "get": { "operationId": "open", "security": [] } },
    }));
    description["servers"] = json!([{ "url": format!("{main}/v1") }]);
    description
}

#[tokio::test]
async fn the_credential_reaches_only_origins_that_the_operator_named() {
    let other = Mock::start();
    let serve = |settings: &str| {
        Wrapped::start(|folder, main, command| {
            folder.write("api.json", two_servers(&main.url, &other.url).to_string());
            let config = format!(
                "[api.a]\nopenapi = 'api.json'\nauth = {{ env = 'KEY' }}\n{settings}\n\
                 [api.a.tools.mine]\ndescription = 'Mine.'\nendpoint = 'GET /mine'"
            );
            command
                .arg("--config")
                .arg(folder.write("toolrack.toml", config));
        })
    };
    let bearer = format!("Bearer {KEY}");
    let api = serve("");
    for (tool, line, credential) in [
        ("mine", "GET /v1/mine", Some(&*bearer)),
        ("new", "GET /v2/new", Some(&*bearer)),
        ("open", "GET /v1/open", None),
    ] {
        let seen = api.sent(tool, json!({})).await;
        assert_eq!(
            (&*seen.line, seen.header("authorization")),
            (line, credential)
        );
    }
    api.server.invoke("upload", json!({})).await;
    assert_eq!(other.seen()[0].header("authorization"), None);

    let api = serve(&format!("servers = '{}'", other.url));
    api.server.invoke("upload", json!({})).await;
    assert_eq!(other.seen()[0].header("authorization"), Some(&*bearer));
}

#[tokio::test]
async fn a_base_url_that_overrules_an_operations_server_says_so() {
    let description = two_servers("http://127.0.0.1:1", "http://127.0.0.1:2");
    let api = Wrapped::new(&description);
    assert_eq!(api.sent("upload", json!({})).await.line, "GET /upload");
    assert_eq!(api.sent("new", json!({})).await.line, "GET /v2/new");
    api.server
        .process
        .log_line("the description puts this at http://127.0.0.1:2/");
    assert_has(
        Wrapped::check(&description, &["--base-url", "http://127.0.0.1:3/a/v1"]),
        &[
            "--api-server)\n    upload ",
            "Calls http://127.0.0.1:3/a/v2 with no credential\n    new ",
        ],
    );
}

#[test]
fn a_server_variable_is_the_text_that_was_written() {
    let folder = Folder::new();
    let yaml = "servers: [{ url: 'http://127.0.0.1:1/{v}', variables: { v: { default: 2.10 } } }]\npaths: { /x: { get: {} } }";
    let output = toolrack()
        .args(["check", "--openapi"])
        .arg(folder.write("api.yaml", yaml))
        .output();
    assert_has(
        String::from_utf8(output.unwrap().stdout).unwrap(),
        &[":1/2.10 "],
    );
}

#[tokio::test]
async fn each_of_two_keys_goes_in_its_place() {
    let key = |name: &str| json!({ "type": "apiKey", "in": "query", "name": name });
    let declared =
        ["key", "token"].map(|name| json!({ "name": name, "in": "query", "required": true }));
    for operation in [
        json!({ "security": [{ "t": [], "k": [] }] }),
        json!({ "parameters": declared }),
    ] {
        let description = with_schemes(
            one("GET /x", operation),
            json!({ "k": key("key"), "t": key("token") }),
        );
        for (variables, query) in [
            ("PAIR", "key=id%3Asecret"),
            (
                "PAIR,KEY",
                "key=id%3Asecret&token=s3cr3t%2Fkey%2B0123456789",
            ),
            (
                "t=PAIR,k=KEY",
                "key=s3cr3t%2Fkey%2B0123456789&token=id%3Asecret",
            ),
        ] {
            let api = Wrapped::with(&description, &["--api-key-env", variables]);
            assert_eq!(
                api.sent("op", json!({})).await.line,
                format!("GET /x?{query}")
            );
        }
        let report = Wrapped::check(
            &description,
            &["--base-url", "http://127.0.0.1:0", "--api-key-env", "KEY"],
        );
        assert_has(
            report,
            &["`t` (the query `token`) is required", "will not be sent"],
        );
    }
}

#[tokio::test]
async fn a_secret_is_not_sent_in_a_form_that_its_scheme_does_not_take() {
    for (scheme, variable, sent, warning) in [
        (
            json!({ "type": "oauth2" }),
            "PAIR",
            None,
            "takes an access token",
        ),
        (
            json!({ "type": "http", "scheme": "Digest" }),
            "PAIR",
            None,
            "digest authentication, which is not supported",
        ),
        (
            json!({ "type": "http", "scheme": "Token" }),
            "KEY",
            Some(format!("Token {KEY}")),
            "",
        ),
    ] {
        let description = with_schemes(
            one("GET /x", json!({ "security": [{ "s": [] }] })),
            json!({ "s": scheme }),
        );
        let api = Wrapped::with(&description, &["--api-key-env", variable]);
        assert_eq!(
            api.sent("op", json!({})).await.header("authorization"),
            sent.as_deref()
        );
        let report = Wrapped::check(
            &description,
            &[
                "--base-url",
                "http://127.0.0.1:0",
                "--api-key-env",
                variable,
            ],
        );
        assert_has(report, &[warning]);
    }
}

#[tokio::test]
async fn a_description_gets_the_credential_only_in_the_apis_own_origin() {
    let script = |host: &Mock| host.script([http("401 No", ""), ok_json(one("GET /x", json!({})))]);
    let api = Wrapped::start(|_, upstream, command| {
        script(upstream);
        command.args([
            "--openapi",
            &upstream.url,
            "--base-url",
            &upstream.url,
            "--api-key-env",
            "KEY",
        ]);
    });
    assert_eq!(api.server.tool_names().await, ["op"]);
    assert_eq!(
        api.upstream.seen()[1].header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );

    let host = Mock::start();
    script(&host);
    let options = [
        "check",
        "--openapi",
        &host.url,
        "--base-url",
        &api.upstream.url,
        "--api-key-env",
        "KEY",
    ];
    assert_has(
        failure_of(toolrack().args(options).env("KEY", KEY)),
        &["401", "same origin"],
    );
    assert!(
        host.seen()
            .iter()
            .all(|seen| seen.header("authorization").is_none())
    );
}

#[tokio::test]
async fn a_description_that_is_down_costs_only_its_own_tools_until_it_is_back() {
    let host = Mock::start();
    host.script((0..100).map(|_| http("404 Not Found", "")));
    let config = format!(
        "[api.down]\nopenapi = '{}'\nbase_url_env = 'BASE'\nprefix = 'late_'\nexclude = 'name:late_b'\n\
         [api.up]\nopenapi = 'api.json'\nbase_url_env = 'BASE'",
        host.url
    );
    let api = Wrapped::mapped(&config, &[("api.json", &one("GET /x", json!({})))]);
    api.server.process.log_line("down are missing");
    api.sent("op", json!({})).await;
    let check = ["check", "--config"];
    let path = api.folder.0.path().join("toolrack.toml");
    assert_has(
        failure_of(
            toolrack()
                .args(check)
                .arg(path)
                .env("BASE", &api.upstream.url),
        ),
        &["missing"],
    );

    let late =
        json!({ "/a": { "get": { "operationId": "a" } }, "/b": { "get": { "operationId": "b" } } });
    host.script([ok_json(openapi(late))]);
    api.server.process.log_line("2 found, 1 served");
    api.sent("late_a", json!({})).await;
}

#[test]
fn check_fails_where_serve_would() {
    let folder = Folder::new();
    let config = |name: &str| {
        let text = format!(
            "[api.a]\nbase_url = 'http://127.0.0.1:0'\n[api.a.tools.{name}]\ndescription = 'Hi.'\nendpoint = 'GET /'"
        );
        let mut command = toolrack();
        command
            .args(["check", "--config"])
            .arg(folder.write("toolrack.toml", text));
        command
    };
    assert_has(failure_of(&mut config("greeter")), &["two tools are named"]);
    assert_has(
        failure_of(config("hi").env("MCP_HTTP_HOST", "0.0.0.0")),
        &["MCP_API_KEY"],
    );
}
