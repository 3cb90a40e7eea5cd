//! Rights from a claim, the forms of particular issuers, named keys, and scopes from the config file.

use serde_json::{Value, json};

use crate::api_support::{Folder, assert_has};
use crate::support::{Server, answer, failure_of, toolrack};
use crate::team_support::{Issuer, status_and, text_of, wait_for_status};

const RULES: &str = "[scopes]\ngreeter = 'payroll.read'\n";

fn configured(folder: &Folder, config: &str) -> std::process::Command {
    let mut command = toolrack();
    command
        .current_dir(&folder.0)
        .env("MCP_CONFIG", folder.write("my.toml", config));
    command
}

fn greeting(server: &Server, token: &str) -> reqwest::RequestBuilder {
    server
        .post("/invoke/greeter")
        .bearer_auth(token)
        .json(&json!({ "name": "Ada" }))
}

async fn greet(server: &Server, token: &str) -> (u16, String) {
    status_and("www-authenticate", greeting(server, token)).await
}

#[tokio::test]
async fn with_a_rights_claim_a_scope_grants_nothing() {
    let (issuer, folder) = (Issuer::start(), Folder::new());
    for (claim, holding) in [
        ("roles", json!({ "roles": ["payroll.read"] })),
        (
            "realm_access.roles",
            json!({ "realm_access": { "roles": ["payroll.read"] } }),
        ),
        (
            "resource_access.my.app.roles",
            json!({ "resource_access": { "my.app": { "roles": ["payroll.read"] } } }),
        ),
        (
            "https://acme.example/role",
            json!({ "https://acme.example/role": "payroll.read" }),
        ),
    ] {
        let server = Server::start(
            issuer
                .protect(&mut configured(&folder, RULES))
                .env("MCP_OAUTH_RIGHTS_CLAIM", claim),
        );
        assert_eq!(
            greet(&server, &issuer.token(holding)).await.0,
            200,
            "{claim}"
        );
        let (status, challenge) = greet(
            &server,
            &issuer.token(json!({ "scope": "payroll.read", claim: "not payroll.read" })),
        )
        .await;
        assert_eq!(status, 403);
        assert!(
            !challenge.contains("payroll") && !greet(&server, "bad").await.1.contains("payroll")
        );
    }
}

#[tokio::test]
async fn entras_scopes_are_asked_for_with_their_application() {
    let (issuer, folder) = (Issuer::start(), Folder::new());
    let server = Server::start(
        issuer
            .protect(&mut configured(&folder, RULES))
            .env("MCP_OAUTH_REQUIRED_SCOPES", "api://app/use"),
    );
    let token = |scopes: &str| issuer.token(json!({ "scope": null, "scp": scopes }));
    assert_has(
        greet(&server, "bad").await.1,
        &[r#"scope="api://app/payroll.read api://app/use""#],
    );
    assert_has(
        greet(&server, &token("use")).await.1,
        &["insufficient_scope", r#"scope="api://app/payroll.read""#],
    );
    assert_eq!(greet(&server, &token("use payroll.read")).await.0, 200);
}

#[tokio::test]
async fn a_token_without_an_audience_needs_a_named_client() {
    let issuer = Issuer::start();
    let server = Server::start(
        issuer
            .protect(&mut toolrack())
            .env("MCP_OAUTH_CLIENT_IDS", "ours,also"),
    );
    for (audience, client, kind, status) in [
        (Value::Null, "also", "access", 200),
        (Value::Null, "theirs", "access", 401),
        (Value::Null, "ours", "id", 401),
        (json!("elsewhere"), "ours", "access", 401),
        (json!(7), "ours", "access", 401),
        (json!([]), "ours", "access", 401),
    ] {
        let token =
            issuer.token(json!({ "aud": audience, "client_id": client, "token_use": kind }));
        assert_eq!(
            greet(&server, &token).await.0,
            status,
            "{audience} {client} {kind}"
        );
    }
}

#[tokio::test]
async fn named_keys_hold_their_own_scopes_and_a_save_takes_them_away() {
    let folder = Folder::new();
    let keys = "[keys.support]\nenv = 'A'\nscopes = 'payroll.read'\n[keys.intern]\nenv = 'B'\n";
    let config = format!("{RULES}'workspace*' = 'files'\n{keys}");
    let server = Server::start(configured(&folder, &config).envs([("A", "key-a"), ("B", "key-b")]));
    for (key, status) in [("key-a", 200), ("key-b", 403), ("key-c", 401)] {
        assert_eq!(greet(&server, key).await.0, status);
    }
    server.process.log_line("support");
    assert!(
        !text_of(server.get("/mcp").bearer_auth("key-b"))
            .await
            .contains("greeter")
    );
    assert_eq!(
        answer(
            server
                .stateless("resources/read", json!({ "uri": "workspace://config" }))
                .bearer_auth("key-a")
        )
        .await
        .0,
        403
    );

    folder.write(
        "my.toml",
        "[scopes]\ngreter = 'payroll.read'\n[keys.intern]\nenv = 'B'\n[keys.new]\nenv = 'UNSET'",
    );
    server.process.log_line("the previous scopes hold too");
    assert_eq!(
        (
            greet(&server, "key-a").await.0,
            greet(&server, "key-b").await.0
        ),
        (401, 403)
    );
    folder.write("my.toml", "[keys.intern]\nenv = 'B'");
    wait_for_status(200, greeting(&server, "key-b")).await;
    assert_eq!(greet(&server, "key-a").await.0, 401);

    assert_has(
        failure_of(configured(&folder, keys).envs([("A", "same"), ("B", "same")])),
        &["my.toml:2", "also the key of `intern`"],
    );
    assert_has(
        failure_of(configured(&folder, keys).envs([("A", "a"), ("B", "b"), ("MCP_API_KEY", "b")])),
        &["holds every scope"],
    );
    assert_has(
        failure_of(configured(&folder, "[scopes]\ngreter = 'a'").arg("check")),
        &["`greter` matches nothing", "greeter"],
    );
}
