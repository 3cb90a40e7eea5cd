//! Upstream credentials that are fetched, read from a file, or the caller's own.

use std::process::Command;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::api_support::{Answer, Folder, Mock, assert_has, http, ok_json, one};
use crate::support::{Server, answer, example, toolrack};
use crate::team_support::Issuer;

const CLIENT: &str = "client_id_env = 'ID', env = 'SECRET'";

struct Setup {
    api: Mock,
    tokens: Mock,
    folder: Folder,
}

impl Setup {
    fn new() -> Self {
        Self {
            api: Mock::start(),
            tokens: Mock::start(),
            folder: Folder::new(),
        }
    }

    fn command(&self, config: &str) -> Command {
        let config = config.replace(
            "TOKENS",
            &format!("token_url = '{}/token', {CLIENT}", self.tokens.url),
        );
        let mut command = toolrack();
        command
            .current_dir(&self.folder.0)
            .env("MCP_CONFIG", self.folder.write("my.toml", config))
            .envs([("ID", "app"), ("SECRET", "hush/hush")]);
        command
    }

    /// An API with the write `go`.
    fn api(&self, auth: &str, more: &str) -> Command {
        self.command(&format!(
            "[api.it]\nbase_url = '{}'\nauth = {auth}\n[api.it.tools.go]\ndescription = 'Goes.'\nendpoint = 'POST /go/{{who}}'\ninputs = {{ who = 'string' }}\n{more}",
            self.api.url
        ))
    }

    fn sent(&self, header: &str) -> Vec<String> {
        self.api
            .seen()
            .iter()
            .map(|it| it.header(header).unwrap_or_default().to_owned())
            .collect()
    }
}

fn token(name: &str, seconds: u64) -> Answer {
    ok_json(
        json!({ "access_token": format!("{name}-7Kq2xW9vB4nM8pL3"), "token_type": "Bearer", "expires_in": seconds }),
    )
}

fn bearer(name: &str) -> String {
    format!("Bearer {name}-7Kq2xW9vB4nM8pL3")
}

async fn go(server: &Server, key: &str, who: &str) -> (u16, Value) {
    answer(
        server
            .post("/invoke/go")
            .bearer_auth(key)
            .json(&json!({ "who": who })),
    )
    .await
}

#[tokio::test]
async fn a_token_is_fetched_once_renewed_after_a_401_and_redacted() {
    let setup = Setup::new();
    setup
        .tokens
        .script([token("one", 600), token("two", 0), token("three", 600)]);
    let server = Server::start(&mut setup.api(
        "{ type = 'client_credentials', TOKENS, scopes = ['a', 'b'] }",
        "",
    ));
    join_all((0..20).map(|_| go(&server, "", "x"))).await;
    assert_eq!(setup.sent("authorization"), vec![bearer("one"); 20]);
    let [asked] = &setup.tokens.seen()[..] else {
        panic!("not one request for a token")
    };
    assert_eq!(
        (&*asked.text(), asked.header("authorization")),
        (
            "grant_type=client_credentials&scope=a+b",
            Some("Basic YXBwOmh1c2glMkZodXNo")
        )
    );

    setup.api.script([
        http("401 No", ""),
        ok_json(json!({ "saw": [bearer("one"), bearer("two")] })),
    ]);
    let (status, result) = go(&server, "", "x").await;
    assert!(
        status == 200 && !result.to_string().contains("7Kq2"),
        "{result}"
    );
    go(&server, "", "x").await;
    assert_eq!(
        setup.sent("authorization"),
        ["one", "two", "three"].map(bearer)
    );
}

#[tokio::test]
async fn a_failing_token_endpoint_is_named_and_nothing_is_sent() {
    let refusal =
        json!({ "error": "invalid_client", "error_description": "not hush/hush" }).to_string();
    for (scripted, expected) in [
        (http("401 No", refusal), "invalid_client: not [redacted]"),
        (Answer::HangUp, "could not be reached"),
        (Answer::Never, "did not answer in time"),
        (http("200 OK", "<html>"), "gave no bearer token"),
    ] {
        let setup = Setup::new();
        setup.tokens.script([scripted]);
        let server =
            Server::start(&mut setup.api("{ type = 'client_credentials', TOKENS }", "timeout = 2"));
        assert_has(
            go(&server, "", "x").await.1.to_string(),
            &["token endpoint", expected, "was not sent"],
        );
        assert!(setup.api.seen().is_empty());
    }
}

#[tokio::test]
async fn a_description_gives_the_token_url() {
    let setup = Setup::new();
    let mut description = one("get /things", json!({ "security": [{ "o": [] }] }));
    description["components"] = json!({ "securitySchemes": { "o": { "type": "oauth2", "flows": { "clientCredentials": { "tokenUrl": setup.tokens.url, "scopes": {} } } } } });
    setup.folder.write("api.json", description.to_string());
    setup.tokens.script([token("one", 600)]);
    let server = Server::start(&mut setup.command(&format!("[api.it]\nbase_url = '{}'\nopenapi = 'api.json'\nauth = {{ type = 'client_credentials', {CLIENT} }}", setup.api.url)));
    assert_eq!(server.invoke("op", json!({})).await.0, 200);
    assert_eq!(setup.sent("authorization"), [bearer("one")]);
}

#[tokio::test]
async fn each_caller_has_a_token_of_their_own_and_one_without_is_refused() {
    let (setup, issuer, people) = (Setup::new(), Issuer::start(), ["ada", "bob", "cy", "di"]);
    setup.tokens.script(people.map(|name| token(name, 600)));
    let server = Server::start(
        issuer
            .protect(&mut setup.api("{ type = 'token_exchange', TOKENS }", ""))
            .env("MCP_API_KEY", "shared"),
    );
    let own = people.map(|name| issuer.token(json!({ "sub": name })));
    for (name, token) in people.iter().zip(&own) {
        go(&server, token, name).await;
        assert_has(
            setup.tokens.seen()[0].text(),
            &["token-exchange", &format!("subject_token={token}")],
        );
    }
    let lanes = (0..40).map(async |lane| {
        for at in (lane..lane + 25).map(|it| it % people.len()) {
            assert_eq!(go(&server, &own[at], people[at]).await.0, 200);
        }
    });
    join_all(lanes).await;
    assert_has(
        go(&server, "shared", "x").await.1.to_string(),
        &["no access token"],
    );
    let seen = setup.api.seen();
    assert_eq!((seen.len(), setup.tokens.seen().len()), (1004, 0));
    for request in seen {
        assert_eq!(
            request.header("authorization").unwrap(),
            bearer(request.line.rsplit('/').next().unwrap())
        );
    }
}

#[tokio::test]
async fn a_header_names_the_caller_and_a_file_is_read_again() {
    let setup = Setup::new();
    setup.folder.write("current", "\u{feff}first\r\n");
    let auth = "[{ type = 'bearer', file = 'current' }, { type = 'subject', name = 'Sudo' }]";
    let mut command = setup.api(auth, "[keys.ada]\nenv = 'ADA'");
    let server = Server::start(command.envs([("ADA", "hers"), ("MCP_API_KEY", "shared")]));
    go(&server, "hers", "x").await;
    setup.folder.write("current", "second");
    setup.api.script([ok_json(json!({ "author": "ada" }))]);
    assert_has(
        go(&server, "hers", "x").await.1.to_string(),
        &[r#""author":"ada""#],
    );
    assert_has(
        go(&server, "shared", "x").await.1.to_string(),
        &["acts as its caller"],
    );
    let seen: Vec<_> = setup
        .api
        .seen()
        .iter()
        .map(|it| ["authorization", "sudo"].map(|name| it.header(name).unwrap().to_owned()))
        .collect();
    assert_eq!(seen, [["Bearer first", "ada"], ["Bearer second", "ada"]]);
    let read = async |path| {
        answer(
            server
                .post("/invoke/read_text_file")
                .bearer_auth("hers")
                .json(&json!({ "path": path })),
        )
        .await
        .0
    };
    assert_eq!((read("my.toml").await, read("current").await), (200, 422));
}

#[tokio::test]
async fn a_mounted_server_gets_the_same_kinds_of_credential() {
    let setup = Setup::new();
    let remote = Server::start(
        example("testbed").env("MCP_API_KEY", bearer("good").trim_start_matches("Bearer ")),
    );
    setup
        .tokens
        .script([token("stale", 600), token("good", 600)]);
    let auth = "[{ type = 'client_credentials', TOKENS }, { type = 'subject', name = 'X-User' }]";
    let config = format!(
        "[mcp.far]\nurl = '{}/mcp'\ninclude = 'read_header'\nauth = {auth}\n[keys.ada]\nenv = 'ADA'",
        remote.url
    );
    let server = Server::start(setup.command(&config).env("ADA", "hers"));
    let request = server
        .post("/invoke/far_read_header")
        .bearer_auth("hers")
        .json(&json!({ "name": "X-User" }));
    assert_eq!(answer(request).await.1["result"], "ada");
    assert_eq!(setup.tokens.seen().len(), 2);
}

#[tokio::test]
async fn the_person_is_shown_what_a_confirmed_call_will_send() {
    let setup = Setup::new();
    let server = Server::start(&mut setup.api(
        "{ type = 'query', name = 'key', env = 'SECRET' }",
        "confirm = true",
    ));
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    let mut params =
        json!({ "name": "go", "arguments": { "who": "bob", "confirm": true }, "_meta": meta });
    let asked = answer(server.stateless("tools/call", params.clone()))
        .await
        .1["result"]
        .take();
    assert_eq!(
        asked["inputRequests"]["toolrack.confirm"]["params"]["message"],
        format!("Send this?\n\nPOST {}/go/bob", setup.api.url)
    );
    params["requestState"] = asked["requestState"].clone();
    for (action, requests) in [("decline", 0), ("accept", 1)] {
        params["inputResponses"] = json!({ "toolrack.confirm": { "action": action } });
        answer(server.stateless("tools/call", params.clone())).await;
        assert_eq!(setup.api.seen().len(), requests);
    }
}
