//! Which tokens are let in, and what a client that has none is told.

use std::time::Instant;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jsonwebtoken::get_current_timestamp;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::api_support::assert_has;
use crate::core_client::tool_call;
use crate::support::{Server, answer, example, failure_of, rpc};
use crate::team_support::{ALL_SCOPES, Issuer, Key, PUBLIC_URL, jwt, status_and, wait_for_status};

const METADATA: &str =
    r#"resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp""#;

fn every_guarded_route(server: &Server) -> [RequestBuilder; 10] {
    let call = || tool_call("whoami", json!({}));
    [
        server.get("/mcp"),
        server.get("/").header("Accept", "application/json"),
        server.get("/mcp").header("Accept", "text/event-stream"),
        server.get("/metrics"),
        server.get("/openapi.json"),
        server.post("/invoke/whoami"),
        server.post("/").json(&rpc(1, "initialize", json!({}))),
        server.post("/mcp").json(&[rpc(1, "tools/call", call())]),
        server.stateless("tools/call", call()),
        server.stateless("subscriptions/listen", json!({ "notifications": {} })),
    ]
}

fn whoami(server: &Server, token: &str) -> RequestBuilder {
    server.post("/invoke/whoami").bearer_auth(token)
}

async fn challenge_to(request: RequestBuilder) -> (u16, String) {
    status_and("www-authenticate", request).await
}

#[tokio::test]
async fn a_client_with_no_token_is_told_where_to_sign_in() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    let expected = format!(r#"Bearer scope="{ALL_SCOPES}", {METADATA}"#);
    for request in every_guarded_route(&server) {
        assert_eq!(challenge_to(request).await, (401, expected.clone()));
    }
    let in_query = format!("/mcp?access_token={}", issuer.token(json!({})));
    assert_eq!(answer(server.get(&in_query)).await.0, 401);

    let metadata = json!({
        "resource": PUBLIC_URL,
        "authorization_servers": [issuer.name],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["drills", "expenses:approve", "expenses:read"],
    });
    for path in ["", "/mcp"] {
        let request = server.get(&format!("/.well-known/oauth-protected-resource{path}"));
        let request = request
            .header("Host", "mcp.example")
            .header("Origin", "https://mcp.example");
        assert_eq!(answer(request).await, (200, metadata.clone()));
    }
    for path in [
        "oauth-protected-resource/other",
        "oauth-authorization-server",
    ] {
        assert_eq!(
            answer(server.get(&format!("/.well-known/{path}"))).await.0,
            404
        );
    }
    assert_eq!(
        answer(server.get("/health").header("Host", "other.example"))
            .await
            .0,
        403
    );
}

#[tokio::test]
async fn below_a_prefix_the_metadata_is_below_it_too() {
    let server = Issuer::start().team(&[
        ("MCP_PUBLIC_URL", "HTTPS://MCP.example:443/agent/mcp/"),
        ("MCP_OAUTH_SCOPES", "api://team/all, openid"),
    ]);
    let expected = r#"Bearer scope="api://team/all openid", resource_metadata="https://mcp.example/agent/.well-known/oauth-protected-resource/mcp""#;
    assert_eq!(challenge_to(server.get("/mcp")).await.1, expected);
    for path in ["/mcp", "/agent/mcp"] {
        let request = server.get(&format!("/.well-known/oauth-protected-resource{path}"));
        assert_eq!(
            answer(request).await.1["resource"],
            "https://mcp.example/agent/mcp"
        );
    }
}

#[tokio::test]
async fn each_bad_token_is_refused_on_every_route_with_its_reason() {
    let issuer = Issuer::start();
    let (for_encryption, secret) = (Key::new("enc"), b"a secret that was published");
    let mut encryption_jwk = for_encryption.jwk();
    encryption_jwk["use"] = json!("enc");
    let secret_jwk = json!({ "kty": "oct", "k": BASE64.encode(secret) });
    issuer.publish(&[
        json!({ "kid": 1 }),
        encryption_jwk,
        secret_jwk,
        issuer.key.jwk(),
    ]);
    let server = issuer.team(&[]);

    let (now, claims) = (get_current_timestamp(), issuer.claims(json!({})));
    let good = issuer.key.sign(&claims);
    let encode = |part: &Value| BASE64.encode(part.to_string());
    let with_secret = |secret: &[u8]| {
        jwt(&json!({ "alg": "HS256" }), &claims, |text| {
            hmac_sha256::HMAC::mac(text, secret)
        })
    };
    let edited = encode(&issuer.claims(json!({ "sub": "root" })));
    let bad = [
        (issuer.token(json!({ "exp": now - 10 })), "expired"),
        (issuer.token(json!({ "nbf": now + 600 })), "not valid yet"),
        (
            issuer.token(json!({ "aud": "https://mcp.example/mcp2" })),
            "another audience",
        ),
        (issuer.token(json!({ "aud": [] })), "another audience"),
        (
            issuer.token(json!({ "iss": format!("{}/", issuer.name) })),
            "another issuer",
        ),
        (issuer.token(json!({ "aud": null })), "iss, aud and exp"),
        (issuer.token(json!({ "iss": null })), "iss, aud and exp"),
        (issuer.token(json!({ "exp": null })), "iss, aud and exp"),
        (issuer.token(json!({ "exp": "never" })), "iss, aud and exp"),
        (issuer.token(json!({ "sub": null })), "names nobody"),
        (
            issuer.token(json!({ "cnf": { "jkt": "x" } })),
            "bound to a key",
        ),
        (
            format!("{}.{}.", encode(&json!({ "alg": "none" })), encode(&claims)),
            "not a signed JWT",
        ),
        ("opaque".to_owned(), "not a signed JWT"),
        (
            good[..=good.rfind('.').unwrap()].to_owned(),
            "not signed by",
        ),
        (good.replace(&encode(&claims), &edited), "not signed by"),
        (Key::new("first").sign(&claims), "not signed by"),
        (for_encryption.sign(&claims), "not signed by"),
        (with_secret(secret), "not signed by"),
        (
            with_secret(issuer.key.jwk().to_string().as_bytes()),
            "not signed by",
        ),
    ];
    for request in every_guarded_route(&server) {
        let send = |token| challenge_to(request.try_clone().unwrap().bearer_auth(token));
        assert_eq!(send(&good).await, (200, String::new()));
        for (token, reason) in &bad {
            let (status, challenge) = send(token).await;
            assert_eq!(status, 401, "{reason}");
            assert_has(
                challenge,
                &[r#"Bearer error="invalid_token", "#, reason, METADATA],
            );
        }
    }
    server.process.log_line("The token is from another issuer.");
    assert!(!server.process.log().contains(&encode(&claims)));
}

#[tokio::test]
async fn tokens_are_taken_in_the_shapes_that_issuers_give_them() {
    let mut issuer = Issuer::start();
    issuer.publish(&[Key::new("other").jwk(), issuer.key.jwk()]);
    let server = issuer.team(&[
        ("MCP_OAUTH_AUDIENCE", "api://team"),
        ("MCP_OAUTH_REQUIRED_SCOPES", "drills"),
    ]);
    issuer.key.id = None;
    for mut changes in [
        json!({ "aud": ["https://other.example", PUBLIC_URL] }),
        json!({ "aud": format!("{PUBLIC_URL}/") }),
        json!({ "aud": "api://team" }),
        json!({ "scope": null, "scp": "openid drills" }),
        json!({ "scope": null, "scp": ["openid", "drills"] }),
        json!({ "exp": get_current_timestamp() as f64 + 600.5 }),
    ] {
        changes["email"] = json!("ada@example.com");
        let identity = json!({ "subject": "ada", "email": "ada@example.com" });
        let answered = answer(whoami(&server, &issuer.token(changes.clone()))).await;
        assert_eq!(answered, (200, identity), "{changes}");
    }
}

#[tokio::test]
async fn a_token_without_the_required_scopes_is_refused_on_every_route() {
    let issuer = Issuer::start();
    let server = issuer.team(&[("MCP_OAUTH_REQUIRED_SCOPES", "staff,mcp")]);
    let expected = format!(r#"Bearer error="insufficient_scope", scope="staff mcp", {METADATA}"#);
    let token = issuer.token(json!({ "scope": "mcp staffer" }));
    for request in every_guarded_route(&server) {
        assert_eq!(
            challenge_to(request.bearer_auth(&token)).await,
            (403, expected.clone())
        );
    }
}

#[tokio::test]
async fn a_token_that_has_been_let_in_still_expires() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    wait_for_status(200, server.get("/ready")).await;
    // The leeway for clocks gives it five seconds.
    let token = issuer.token(json!({ "exp": get_current_timestamp() }));
    assert_eq!(answer(whoami(&server, &token)).await.0, 200);
    wait_for_status(401, whoami(&server, &token)).await;
}

#[tokio::test]
async fn a_rotation_is_followed_and_unknown_keys_cannot_hurry_the_issuer() {
    let (issuer, started) = (Issuer::start(), Instant::now());
    let server = issuer.team(&[]);
    let old = issuer.token(json!({}));
    assert_eq!(answer(whoami(&server, &old)).await.0, 200);

    let (next, claims) = (Key::new("second"), issuer.claims(json!({})));
    issuer.publish(&[next.jwk()]);
    let strangers = (0..50).map(|n| whoami(&server, &Key::new(&n.to_string()).sign(&claims)));
    let answers = futures_util::future::join_all(strangers.map(answer)).await;
    assert!(answers.iter().all(|(status, _)| *status == 401));

    wait_for_status(200, whoami(&server, &next.sign(&claims))).await;
    assert_eq!(answer(whoami(&server, &old)).await.0, 401);
    assert!(issuer.key_fetches() <= 1 + started.elapsed().as_secs() / 5);
}

#[tokio::test]
async fn without_the_issuers_keys_nobody_is_let_in_until_they_come() {
    let issuer = Issuer::start();
    issuer.call_itself("https://other.example");
    let server = issuer.team(&[("MCP_API_KEY", "the operator's key")]);
    assert_has(
        server.process.log_line("cannot get the keys"),
        &["ERROR", "calls itself `https://other.example`"],
    );
    let token = issuer.token(json!({}));
    for request in every_guarded_route(&server) {
        let refusal = status_and("retry-after", request.bearer_auth(&token)).await;
        assert_eq!(refusal, (503, "5".into()));
    }
    assert_eq!(answer(server.get("/ready")).await.0, 503);
    assert_eq!(answer(server.get("/health")).await.0, 200);
    assert_eq!(answer(whoami(&server, "the operator's key")).await.0, 200);

    issuer.call_itself(&issuer.name);
    wait_for_status(200, server.get("/ready")).await;
    assert_eq!(answer(whoami(&server, &token)).await.0, 200);
}

#[test]
fn a_half_made_or_unsafe_setup_stops_start_up() {
    let (issuer, url) = (
        ("MCP_OAUTH_ISSUER", "http://127.0.0.1:0"),
        ("MCP_PUBLIC_URL", PUBLIC_URL),
    );
    for (settings, expected) in [
        (&[issuer][..], "needs MCP_PUBLIC_URL"),
        (&[url], "MCP_PUBLIC_URL lets other machines in"),
        (&[url, (issuer.0, " ")], "MCP_OAUTH_ISSUER is empty"),
        (
            &[url, (issuer.0, "ftp://127.0.0.1:0")],
            "must be the https:// URL",
        ),
        (
            &[issuer, (url.0, "http://mcp.example")],
            "must start with https://",
        ),
        (
            &[issuer, (url.0, "https://mcp.example/#x")],
            "no user, query or fragment",
        ),
        (&[("MCP_OAUTH_REQUIRED_SCOPES", "staff")], "--oauth-issuer"),
        (
            &[issuer, url, ("MCP_OAUTH_REQUIRED_SCOPES", ",")],
            "MCP_OAUTH_REQUIRED_SCOPES is empty",
        ),
        (&[issuer, url, ("MCP_OAUTH_SCOPES", "a\"b")], "no quote"),
    ] {
        let mut command = example("team");
        command
            .env("MCP_HTTP_PORT", "0")
            .envs(settings.iter().copied());
        assert_has(failure_of(&mut command), &[expected]);
    }
}

#[tokio::test]
async fn only_an_access_token_gets_in() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    for (changes, status) in [
        (json!({ "token_use": "access" }), 200),
        (json!({ "token_use": "id" }), 401),
        (json!({ "typ": "ID" }), 401),
        (json!({ "scope": null, "client_id": null }), 401),
    ] {
        let request = server
            .get("/mcp")
            .bearer_auth(issuer.token(changes.clone()));
        assert_eq!(answer(request).await.0, status, "{changes}");
    }
}
